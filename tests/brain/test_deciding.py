import itertools
import math
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from npcbrain import Brain, UserError
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.inputs import Input
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.record import Layer, Record
from npcbrain.nets.bpn import BPN

X = Input(name="x", type="float", min=0, max=10)
KIND = Input(name="kind", type="category", min=0, max=1, values=("elf", "orc"))
NPC_STATES = list(itertools.product(range(3), range(2), range(2), range(3)))


def make(head, weights, bias, activation="sigmoid", inputs=(X,), **more):
    rule = {"softmax": "cross_entropy"}.get(activation, "squared")
    layers = [Layer.from_arrays(weights, bias, activation)]
    fields = {"name": "test", "model": "bpn", "inputs": inputs, "head": head, "layers": layers}
    return Brain(Record.model_validate(fields | {"learning": {"rule": rule, "rate": 1}} | more))


def three_actions(bias, requires="x >= 0", **more):
    actions = [{"name": "a", "requires": parse_rule(requires, [X])}, {"name": "b"}, {"name": "c"}]
    return make({"kind": "actions", "actions": actions, "fallback": 2}, [[0]] * 3, bias, **more)


def test_the_npc_takes_no_impossible_action_in_any_state(npc_run):
    for health, knife, gun, ammo in NPC_STATES:
        decision = npc_run.brain.decide(health=health, knife=knife, gun=gun, ammo=ammo)
        possible = {"shoot": gun and ammo, "knife_attack": knife, "reload": gun and not ammo}
        assert possible.get(decision.action, True)
        assert decision.forbidden == [name for name, holds in possible.items() if not holds]
        assert decision.in_range


def test_too_much_ammo_acts_as_the_most_there_can_be(npc_run):
    plenty, most = (npc_run.brain.decide([2, 0, 1, ammo]) for ammo in (10, 2))
    assert (plenty.action, plenty.in_range, plenty.fell_back) == ("shoot", False, False)
    assert plenty.scores == pytest.approx(most.scores)


def test_a_tie_goes_to_the_first_and_saturation_makes_none():
    assert three_actions([1, 1, 1]).decide([1]).action == "a"
    saturated = three_actions([50, 60, 55]).decide([1])
    assert set(saturated.scores.values()) == {1.0}
    assert saturated.action == "b"


def test_rules_see_the_raw_value_and_not_the_clamped_one():
    brain = three_actions([3, 2, 1], requires="x <= 10")
    assert [brain.decide([x]).action for x in (10, 11, math.inf)] == ["a", "b", "b"]


def test_when_the_fallback_is_taken():
    brain = three_actions([3, 2, 1])
    for decision in (
        brain.decide([math.nan]),
        brain.decide([1], allowed=[]),
        brain.decide([-1], allowed=["a"]),
        three_actions([3, 2, 1], out_of_range="fallback").decide([11]),
    ):
        assert (decision.action, decision.fell_back) == ("c", True)
    assert brain.decide([1], allowed=[False, True, True]).action == "b"


def test_a_margin_keeps_the_current_action_only_while_it_is_allowed():
    brain = three_actions([0, 0.2, -9])  # scores of 0.5 and 0.55
    assert brain.decide([1], current="a", margin=0.06).action == "a"
    assert brain.decide([1], current="a", margin=0.04).action == "b"
    assert brain.decide([-1], current="a", margin=1).action == "b"


def test_a_temperature_samples_the_softmax_of_the_allowed_actions():
    brain, draws = three_actions([1, 2, 0]), (np.arange(500) + 0.5) / 500
    for x, logits in ((1, [1.0, 2, 0]), (-1, [-math.inf, 2, 0])):
        taken = [brain.decide([x], temperature=2, random=draw).index for draw in draws]
        wanted = torch.softmax(torch.tensor(logits) / 2, 0).numpy()
        assert np.bincount(taken, minlength=3) / 500 == pytest.approx(wanted, abs=0.003)


@pytest.mark.parametrize(
    "allowed", [[0, 1, 2], {0, 2}, ["a", 1, 1], [1, math.nan, 1], 1, [[1], []]]
)
def test_a_mask_that_is_neither_names_nor_flags_is_refused(allowed):
    brain = three_actions([3, 2, 1])
    whole = IntegerBrain(brain.record)
    for decide in (brain.decide_many, whole.decide_many):
        with pytest.raises(UserError, match="needs names, or a flag each for a, b, c"):
            decide([[1]], allowed)
    with pytest.raises(UserError, match="needs names, or a flag each"):
        brain.decide([1], allowed=allowed)


@pytest.mark.parametrize(
    "allowed", [[0, 1, 1], np.array([0.0, 1, 1]), {"b", "c"}, {"a": False, "b": True}, "b"]
)
def test_a_mask_may_be_flags_or_names(allowed):
    assert three_actions([3, 2, 1]).decide([1], allowed=allowed).action == "b"


@pytest.mark.parametrize(
    ("rate", "message"),
    [(math.nan, "finite number"), (math.inf, "finite"), ("fast", "finite"), (1e300, "Lower it")],
)
def test_a_rate_that_cannot_be_used_is_named(rate, message):
    with pytest.raises(UserError, match=message):
        three_actions([3, 2, 1]).after_learning([1], "b", rate)


def test_buttons_follow_their_own_threshold_and_rule():
    buttons = [
        {"name": "jump", "requires": parse_rule("x > 1", [X])},
        {"name": "fire", "threshold": 0.9},
        {"name": "duck"},
    ]
    brain = make({"kind": "buttons", "buttons": buttons}, [[0], [1], [0]], [1, 0, 0])
    assert brain.decide([2]).buttons == {"jump": True, "fire": False, "duck": False}
    assert brain.decide([3]).buttons == {"jump": True, "fire": True, "duck": False}
    assert not any(brain.decide([1]).buttons.values())
    assert not any(brain.decide([math.nan]).buttons.values())


def test_an_axis_is_mapped_and_clamped_and_rests_on_nan():
    axis = {"name": "steer", "min": -1, "max": 1, "rest": 0.25, "offset": -1, "factor": 0.5}
    brain = make({"kind": "axes", "axes": [axis]}, [[1]], [0], "linear")
    assert [brain.decide([x]).axes["steer"] for x in (1, 9, math.nan)] == [-0.5, 1, 0.25]


def test_a_category_goes_by_name_or_index_and_an_unknown_one_is_out_of_range():
    head = {"kind": "actions", "actions": [{"name": n} for n in "abc"], "fallback": 0}
    brain = make(head, [[2, 0], [0, 2], [0, 0]], [0, 0, 1], inputs=[KIND])
    assert brain.decide(kind="ORC").action == brain.decide([1]).action == "b"
    for unknown in ("troll", 2, 0.5, -1):
        decision = brain.decide(kind=unknown)
        assert (decision.action, decision.in_range) == ("c", False)


@given(st.integers(0, 10**6), st.sampled_from(["sigmoid", "relu"]), st.integers(0, 3))
def test_one_state_many_states_and_torch_agree(seed, activation, depth):
    random = np.random.default_rng(seed)
    sizes = [3, *random.integers(1, 9, depth).tolist(), 4]
    arrays = [
        (random.normal(size=(units, inputs)).astype("f"), random.normal(size=units).astype("f"))
        for inputs, units in itertools.pairwise(sizes)
    ]
    kinds = [activation] * depth + ["softmax"]
    layers = [Layer.from_arrays(*pair, kind) for pair, kind in zip(arrays, kinds, strict=True)]
    head = {"kind": "actions", "actions": [{"name": n} for n in "abcd"], "fallback": 0}
    inputs = [X.model_copy(update={"offset": 5, "factor": 0.25}), KIND]
    brain = make(head, *arrays[-1], "softmax", inputs, layers=layers)
    states = np.column_stack([random.uniform(-2, 12, 12), random.integers(0, 3, 12)]).astype("f")

    net = BPN(sizes, activation, "softmax")
    net.load_dense([tuple(map(torch.from_numpy, pair)) for pair in arrays])
    x, kind = states.T
    features = np.column_stack([(x.clip(0, 10) - 5) / 4, kind == 0, kind == 1]).astype("f")
    wanted = net(torch.from_numpy(features)).detach().numpy()
    assert brain.decide_many(states).scores == pytest.approx(wanted, abs=1e-5)
    singly = [list(brain.decide(state).scores.values()) for state in states]
    assert singly == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("state", "told"),
    [
        ({"health": 1, "knife": 0, "gun": 1}, "also needs a value for ammo"),
        ({"helth": 1, "knife": 0, "gun": 1, "ammo": 1}, "Did you mean 'health'"),
        ({"health": "lots", "knife": 0, "gun": 1, "ammo": 1}, "'health' needs a number"),
        ([1, 0, 1], "takes 4 inputs"),
        ([1, None, 1, 1], "'knife' needs true or false"),
    ],
)
def test_a_wrong_state_is_explained(npc_run, state, told):
    with pytest.raises(UserError, match=told):
        npc_run.brain.decide(state)


def test_a_brain_can_go_to_another_process(npc_run):
    assert pickle.loads(pickle.dumps(npc_run.brain)).record == npc_run.brain.record
