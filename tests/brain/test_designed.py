"""Rows, dice, durations, phases and guards, against what a programmer would write by hand."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain import Brain, UserError

PLAIN = "name: a\ninputs: {x: {type: float, min: 0, max: 10}, hit: {type: bool}}\n"


def brain_of(task, rows, **net):
    return Brain(designed(PLAIN + task, rows, **net))


def played(brain, moments, seed=0):
    character = brain.spawn(seed=seed)
    return "".join(character.decide(moment).action[0] for moment in moments)


def test_rows_hold_for_any_value_and_pass_their_turn():
    rows = [(["x == 0"], "shoot"), (["x > 0"], "right"), ([], "left")]
    brain = brain_of("actions: {left: {}, right: {}, shoot: {requires: not hit}}", rows)
    states = [[0, 0], [0, 1], [1e-30, 0], [-5, 0], [3e38, 0]]
    wanted = [("shoot", 2), ("left", 4), ("right", 3), ("left", 4), ("right", 3)]
    for options in ({}, {"margin": 1, "current": "shoot"}, {"temperature": 9, "random": 0.9}):
        made = [brain.decide(state, **options) for state in states]
        assert [(each.action, each.row) for each in made] == wanted
        assert all(each.scores[each.action] == 1 for each in made)
    assert brain.decide_many(states).outputs.tolist() == [2, 0, 1, 0, 1]
    assert brain.decide([0, 0], allowed=["left", "right"]).row == 4
    nothing = brain.decide([0, 0], allowed=["right"])
    assert (nothing.action, nothing.row, nothing.fell_back) == ("left", None, True)


def test_the_net_chooses_only_what_a_row_leaves_open():
    rows = [(["x < 2"], "a"), (["x < 6"], ["b", "c"]), (["hit"], None)]
    brain = brain_of("actions: [a, b, c, d]", rows, hidden=[8], seed=3)
    states = np.column_stack([np.linspace(-5, 15, 200), np.arange(200) % 2]).astype("f")
    made = brain.decide_many(states)
    x, logits = states[:, 0], made.logits
    wanted = np.select([x < 2, x < 6], [0, 1 + logits[:, 1:3].argmax(1)], logits.argmax(1))
    assert made.outputs.tolist() == wanted.tolist() == [brain.decide(s).index for s in states]
    drawn = {brain.decide([3, 0], temperature=99, random=r).action for r in np.linspace(0, 1, 9)}
    assert drawn == {"b", "c"}


def test_chances_are_shared_among_what_is_allowed():
    rows = [([], {"a": 2000, "b": 3000, "c": 5000})]
    brain = brain_of("actions: {a: {}, b: {}, c: {requires: hit}}", rows)
    for hit, shares in ((1, [0.2, 0.3, 0.5]), (0, [0.4, 0.6])):
        drawn = played(brain, [[0, hit]] * 4000, seed=7)
        counts = [drawn.count(name) for name in "abc"[: len(shares)]]
        assert stats.chisquare(counts, np.multiply(shares, 4000)).pvalue > 0.01
        assert list(brain.decide([0, hit]).scores.values())[: len(shares)] == pytest.approx(shares)
    assert [brain.decide([0, 1], random=r).action for r in (0, 0.21, 0.6, 1)] == list("abcc")


def test_neighbouring_seeds_and_successive_rolls_are_unrelated():
    brain = brain_of("actions: [a, b]", [([], {"a": 5000, "b": 5000})])
    runs = [played(brain, [[0, 0]] * 3, seed) for seed in range(1600)]
    assert stats.chisquare(list(Counter(runs).values())).pvalue > 0.01
    pairs = Counter(one[0] + other[0] for one, other in pairwise(runs))
    assert len(pairs) == 4 and stats.chisquare(list(pairs.values())).pvalue > 0.01


def test_a_saved_game_goes_on_with_its_dice():
    brain, moment = Brain(designed(BOSS, BOSS_ROWS)), [0.6, 90, 5, 0]
    first = brain.spawn(seed=7)
    first.decide(moment)
    second = brain.spawn([float(f"{number:g}") for number in first.memory])
    taken = [[each.decide(moment).action for _ in range(40)] for each in (first, second)]
    assert taken[0] == taken[1] and set(taken[0]) == {"shoot", "chase"}
    assert list(brain.spawn(seed=0).memory) == [0] * brain.recall.size
    with pytest.raises(UserError, match="A seed is a whole number"):
        brain.spawn(seed=-1)


@pytest.mark.parametrize(
    ("slam", "moments", "wanted"),
    [
        ("lasts: 3, cooldown: 5", [[0, 0]] * 12, "ssswwwwwsssw"),
        ("lasts: 3", [[0, 0]] * 4 + [[9, 0]] * 4, "ssssssww"),
        ("cooldown: 2", [[0, 0]] * 7, "swwswws"),
        ("lasts: 3, requires: x < 1", [[0, 0], [2, 0], [9, 0], [2, 0]], "sssw"),
        ("lasts: 4, cooldown: 1, until: hit", [[0, 0], [0, 0], [0, 1], [0, 0]], "ssws"),
        ("until: hit", [[0, 0], [9, 0], [9, 0], [9, 1], [9, 0]], "sssww"),
        ("lasts: 4", [[0, 0], [10, 0], [9, 0]], "sww"),
    ],
)
def test_an_action_lasts_and_cools_down(slam, moments, wanted):
    task = f"actions: {{walk: {{}}, slam: {{{slam}}}}}\nalways: [{{when: x == 10, then: walk}}]"
    brain = brain_of(task, [(["x < 3"], "slam"), ([], "walk")])
    assert played(brain, moments) == wanted
    assert "".join("ws"[i] for i in brain.decide_many(brain.replay(moments)).outputs) == wanted


@pytest.mark.parametrize("rate", [10, 30, 60, 120])
@pytest.mark.parametrize("delta", [True, False])
def test_durations_take_whole_frames_by_either_clock(rate, delta):
    task = "actions: {walk: {}, slam: {lasts: 1.4, cooldown: 6}}\nclock: "
    brain = brain_of(task + ("{delta: x}" if delta else "x"), [([], "slam"), ([], "walk")])
    moments = [[(1 if delta else frame) / rate, 0] for frame in range(round(7.4 * rate) + 1)]
    assert played(brain, moments) == "s" * round(1.4 * rate) + "w" * (6 * rate) + "s"


def test_a_state_takes_one_step_before_each_decision_and_may_time_itself():
    task = """
constants: {low: 3}
derived: {gap: x - low, dazed_for: held(mood == dazed)}
states:
  mood:
    calm: {angry: gap < 0}
    angry: {dazed: gap < -2}
    dazed: {calm: dazed_for >= 2}
actions: [calm, angry, dazed]
"""
    brain = brain_of(task, [([f"mood == {name}"], name) for name in ("calm", "angry", "dazed")])
    moments = np.array([[5, 0], [0, 0], [0, 0], [5, 0], [5, 0], [5, 0], [5, 0], [2, 0]], "f")
    assert played(brain, moments) == "cadddcca"
    assert brain.decide_many(brain.replay(moments)).outputs.tolist() == [0, 1, 2, 2, 2, 0, 0, 1]


def test_expectations_hold_out_of_range_under_options_and_after_learning():
    task = "actions: [a, b, c]\nexpectations: [{when: x > 5, never: a}, {when: hit, then: [a, b]}]"
    brain, random = brain_of(task, [], hidden=[4]), np.random.default_rng(0)
    for _ in range(30):
        brain = brain.after_learning([9, 0], "a", 1.0)
    assert Brain(brain.record.unguarded).decide([9, 0]).action == "a"
    for x, draw in zip(random.uniform(5.1, 1000, 50), random.random(50), strict=True):
        for options in ({}, {"current": "a", "margin": 2}, {"temperature": 9, "random": draw}):
            assert brain.decide([x, 0], **options).action != "a"
            assert brain.decide([x, 1], **options).action == "b"
    assert brain.decide([9, 0], allowed=["a"]).action == "a"  # What is possible comes first.


def test_each_of_several_outputs_goes_to_its_own_row(tmp_path):
    Brain(designed(TANK, TANK_ROWS, hidden=[6])).save(tmp_path / "brain.json")
    tank, smoked = Brain.load(tmp_path), 0
    for seed in range(400):
        near = tank.spawn(seed=seed).decide(range=5, bearing=0, foe="tank")
        assert (near.groups["move"], near.axes, near.row) == ("retreat", {"turn": -1}, 2)
        smoked += near.buttons["smoke"]
    assert stats.binomtest(smoked, 400, 0.25).pvalue > 0.01
    far = tank.spawn().decide(range=48, bearing=2.4, foe="jeep")  # `burst` is out of reach.
    assert far.groups["move"] != "retreat" and far.groups["gun"] != "burst"
    assert far.buttons == {"smoke": False, "horn": True} and far.axes["turn"] >= 0.79999
    idle = tank.spawn().decide(range=35, bearing=0, foe="none")
    assert idle.groups["gun"] == "hold" and 0.2499 < idle.axes["turn"] < 0.25


def test_a_character_that_samples_draws_with_its_dice():
    brain = brain_of("actions: [a, b, c]\nsample: true", [], hidden=[])
    drawn, scores = played(brain, [[3, 0]] * 3000), brain.decide([3, 0]).scores
    counts = [drawn.count(name) for name in scores]
    assert stats.chisquare(counts, [3000 * share for share in scores.values()]).pvalue > 0.01
    assert drawn[:50] == played(brain, [[3, 0]] * 50) != played(brain, [[3, 0]] * 50, seed=1)


@pytest.mark.parametrize("rows", [BOSS_ROWS[:1] + BOSS_ROWS[2:], [(["hp > 50"], None)], []])
@pytest.mark.parametrize("more", ["", "out_of_range: fallback"])
def test_one_state_is_decided_as_it_is_among_many(rows, more):
    """One state takes a shortcut past NumPy, unless a guard, an open cell or the like has a say."""
    brain = Brain(designed(BOSS + more, rows, None if len(rows) > 1 else [4]))
    random, names = np.random.default_rng(0), np.array(brain.output_names)
    moments = random.choice([0, 1, 2, 20, 70, 200, np.nan], (300, 4), p=[0.16] * 6 + [0.04])
    moments[:, 3] %= 2
    states, masks = brain.replay(moments), random.random((300, 4)) < 0.8
    made = brain.decide_many(states, masks)
    for row, state in enumerate(states):
        one, turn = brain.decide(state, allowed=names[masks[row]].tolist()), made.rows[row, 0]
        assert (one.index, one.in_range) == (made.outputs[row], made.in_range[row])
        assert (one.fell_back, one.row) == (made.fell_back[row], turn + 2 if turn >= 0 else None)
        assert one.insisted == names[made.insisted[row]].tolist()
        assert list(one.scores.values()) == pytest.approx(made.scores[row])
    assert made.insisted.any() and made.barred.any() and len(set(made.outputs)) > 2
