"""`always` rules, steps, mixed heads and sampling."""

import math

import numpy as np
import pytest
import torch
from random_brains import category, flag, number, random_record

from npcbrain import Brain
from npcbrain.brain.encoding import Encoder

INPUTS = [number("x"), flag("armed")]
MIXED = {
    "groups": {
        "move": {"none": None, "left": None, "right": "x < 5"},
        "weapon": {"none": None, "bow": "armed"},
    },
    "buttons": {"jump": None, "fire": "armed"},
    "axes": ["turn"],
}


def test_the_first_always_rule_whose_action_is_allowed_decides():
    always = [("x < 0", "shoot"), ("x < 2", "flee")]
    actions = {"wait": None, "shoot": "armed", "flee": None}
    for seed in range(5):
        made = random_record(INPUTS, None, actions, always=always, seed=seed)
        brain = Brain(made.model_copy(update={"out_of_range": "fallback"}))
        assert brain.decide([-1, 1]).insisted == ["shoot"]
        assert brain.decide([-1, 0]).action == "flee"
        assert brain.decide([-1, 1], allowed=["wait", "flee"]).action == "flee"
        assert brain.decide([1, 1], current="wait", margin=9).action == "flee"
        assert brain.decide([1, 1], temperature=99, random=0).action == "flee"
        assert brain.after_learning([1, 1], "wait", 5).decide([1, 1]).action == "flee"
        far, broken = brain.decide([-99, 1]), brain.decide([-1, math.nan])
        assert (far.action, far.fell_back, far.in_range) == ("shoot", False, False)
        assert (broken.action, broken.fell_back) == ("wait", True)
        assert not brain.decide([2, 1]).insisted


def test_features_of_steps_and_of_absent_and_hidden_inputs():
    inputs = [
        number("x", 0, 10, optional=True, steps=(2, 10)),
        number("unseen", net=False, declared=False),
        category("foe", "orc", "elf", optional=True),
    ]
    encoder = Encoder(random_record(inputs, {"near": "x < 3"}, {"a": None}))
    states = np.array([[2, 99, 1], [np.nan, 0, np.nan], [20, 0, 0]], np.float32)
    wanted = [[-0.6, 1, 1, -1, 0, 1, 1, 1], [0, -1, 0, 0, 0, 0, -1, 0], [1, 1, 1, 1, 1, 0, 1, 0]]
    np.testing.assert_allclose(encoder.features(states), wanted, atol=1e-6)
    assert encoder.in_range(states).tolist() == [True, True, False]


def test_a_hidden_input_with_a_declared_range_counts_only_for_that():
    brain = Brain(
        random_record([number("x"), number("y", net=False)], None, {"a": None, "b": None})
    )
    near, far = brain.decide([1, 2]), brain.decide([1, 99])
    assert near.scores == pytest.approx(far.scores) and near.in_range and not far.in_range


def test_each_group_keeps_to_its_own_rules_and_fallback():
    brain = Brain(random_record(INPUTS, **MIXED, always=[("x > 8", "left"), ("x > 8", "fire")]))
    decision = brain.decide(x=9, armed=0)
    assert decision.groups == {"move": "left", "weapon": "none"}
    assert decision.forbidden == ["move.right", "weapon.bow", "fire"]
    assert not decision.buttons["fire"] and brain.decide(x=9, armed=1).buttons["fire"]
    scores = decision.scores
    assert scores["weapon.none"] + scores["weapon.bow"] == pytest.approx(1)
    assert decision.axes["turn"] == pytest.approx(np.clip(0.1 + scores["turn"] / 2, -1, 1))
    masked = brain.decide(x=0, armed=1, allowed=["bow"])
    assert masked.fell_back and masked.results[:4] == [0, 1, 0, 0]
    for current in ({"move": "right", "weapon": "bow"}, {"move": "none", "weapon": "none"}):
        assert brain.decide([0, 1], current=current, margin=1).groups == current
    assert brain.decide([math.nan, 1]).results == [0, 0, 0, 0, 0.25]


def test_one_random_number_samples_all_outputs_independently_by_their_scores():
    brain = Brain(random_record(INPUTS, **MIXED, seed=1))
    scores = brain.decide([1, 1]).scores
    draws = np.random.default_rng(0).random(4000)
    results = np.array([brain.decide([1, 1], temperature=1, random=r).results for r in draws])
    taken = np.column_stack([results[:, 0] == 1, results[:, 1:4]])
    chances = [scores[name] for name in ("move.left", "weapon.bow", "jump", "fire")]
    assert min(chances) > 0.05 and max(chances) < 0.95
    np.testing.assert_allclose(taken.mean(axis=0), chances, atol=0.025)
    np.testing.assert_allclose(np.corrcoef(taken.T), np.eye(4), atol=0.05)


def test_a_mixed_brain_learns_as_autograd_does():
    brain = Brain(random_record(INPUTS, **MIXED))
    state = np.array([3, 1], np.float32)
    tensors = [
        torch.tensor(array, requires_grad=True)
        for layer in brain.record.layers
        for array in layer.arrays()
    ]
    x = torch.tensor(Encoder(brain.record).features(state[None])[0]).float()
    sums = tensors[2] @ (tensors[0] @ x + tensors[1]).relu() + tensors[3]
    loss = -sums[:3].log_softmax(0)[2] - sums[3:5].log_softmax(0)[0]
    loss += torch.nn.BCEWithLogitsLoss(reduction="sum")(sums[5:7], torch.tensor([1.0, 0]))
    (loss + (sums[7] - 1) ** 2 / 2).backward()
    target = {"move": "right", "weapon": "none", "jump": True, "fire": False, "turn": 0.6}
    after = brain.after_learning(state, target, 0.1).record.layers
    for got, tensor in zip((a for layer in after for a in layer.arrays()), tensors, strict=True):
        np.testing.assert_allclose(got, (tensor - 0.1 * tensor.grad).detach(), atol=1e-5)


@pytest.mark.parametrize(
    "fields",
    [
        {"actions": {"a": None, "b": "prev(x) / 2 > 1"}},
        {"actions": {"a": None}, "always": [("armed", "a")], "derived": {"y": "x + 1"}},
        MIXED,
    ],
)
def test_a_brain_is_written_whole_and_as_the_latest_version(fields, tmp_path):
    brain = Brain(random_record(INPUTS, **fields))
    brain.save(tmp_path / "brain.json")
    assert '"version": 3' in (tmp_path / "brain.json").read_text()
    assert Brain.load(tmp_path).record == brain.record
