"""Holes, shadowed rows and idle rules, against the decisions in every state."""

import itertools
import json

import numpy as np
import pytest
from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain import Brain
from npcbrain.audit import regions
from npcbrain.audit.rows import check_rows
from npcbrain.audit.space import Space

SMALL = """
name: small
inputs:
  x: {type: int, min: 0, max: 5}
  y: {type: int, min: 0, max: 5, optional: true}
  z: {type: float, min: 0, max: 2}
  foe: {values: [rat, orc, elf]}
derived: {near: x < 2 or y < 2, side: 1 if z > 1 else -1}
actions: {a: {}, b: {requires: x > 1 or foe == orc}, c: {requires: z < 1.5 and not y > 3}}
always: [{when: x == 5 and foe == elf, then: c}]
"""
CELLS = [
    *("x < 2", "x >= 2", "x == 3", "x != 4", "x > 3", "y <= 2", "y > 2", "absent(y)", "y != 1"),
    *("z < 1", "z >= 1", "z > 1", "z <= 0.5", "foe == rat", "foe != rat", "foe in [orc, elf]"),
    *("near", "not near", "side == 1", "side == -1"),
]
STATES = np.array(
    [*itertools.product(range(6), [*range(6), np.nan], np.arange(9) / 4, range(-1, 3))], np.float32
)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_is_judged_as_by_going_through_every_state(seed):
    random = np.random.default_rng(seed)
    rows = [
        (list(random.choice(CELLS, random.integers(1, 3), False)), str(random.choice([*"aabc"])))
        for _ in range(random.integers(3, 16))
    ]
    record = designed(SMALL, rows)
    brain, found = Brain(record), check_rows(record, holes=1000)
    made = brain.decide_many(STATES)
    left = made.fell_back & (STATES[:, 3] >= 0)
    assert found.covered == (not left.any())
    assert [row.number - 2 for row in found.shadowed] == sorted(
        set(range(len(rows))) - set(made.rows[:, 0])
    )
    for hole in found.holes:
        named = [brain.state_names.index(name) for name in hole.example]
        alike = np.isclose(STATES[:, named], hole.state[named], equal_nan=True).all(axis=1)
        assert made.fell_back[alike & (STATES[:, 3] >= 0)].all()
        assert brain.decide(hole.state).fell_back
    json.dumps(found.as_dict(), allow_nan=False)


def test_a_hole_names_only_what_matters():
    found = check_rows(designed(SMALL, [(["z < 1"], "a"), (["z > 1.5"], "a"), (["x == 5"], "a")]))
    assert [hole.cells for hole in found.holes] == [{"x": "<=4", "z": "1..1.5"}]
    assert found.warnings() == ["No row covers x <=4, z 1..1.5."]


def test_a_range_that_is_not_declared_bounds_nothing():
    record = designed(SMALL, [(["x <= 5"], "a")])
    assert check_rows(record).covered
    guessed = [spec.model_copy(update={"declared": False}) for spec in record.inputs]
    found = check_rows(record.model_copy(update={"inputs": guessed}))
    assert [hole.cells for hole in found.holes] == [{"x": ">=6"}]


def test_two_columns_that_are_compared():
    rows = [(["x < y"], "a"), (["y <= x"], "a")]
    assert check_rows(designed(SMALL, rows)).holes[0].cells["x - y"] == "absent"
    assert check_rows(designed(SMALL, [*rows, (["absent(y)"], "a")])).covered


def test_what_cannot_be_told_is_said(monkeypatch):
    found = check_rows(designed(SMALL, [(["x * x < 9"], "a"), (["x >= 3"], "a")]))
    assert found.covered is None
    assert found.warnings() == ["It could not be told whether the rows cover every state."]
    monkeypatch.setattr(regions, "_MOST_DEPTH", -1)
    found = check_rows(designed(SMALL, [([], "a"), ([], "a")]))
    assert (found.covered, found.shadowed) == (None, [])


def test_a_shadowed_row_is_told_with_the_rows_that_take_its_states():
    rows = [(["x < 2"], "a"), (["z < 1"], "c"), (["x >= 2"], "b"), (["z > 1"], "a"), ([], "a")]
    (row, last) = check_rows(designed(SMALL, rows)).shadowed
    assert (row.number, row.by) == (5, ["small.csv, line 2", "small.csv, line 4"])
    assert last.number == 6


def test_a_last_row_for_what_is_out_of_range_is_not_shadowed():
    rows = [(["x > 7"], "a"), (["x >= 0"], "a"), ([], "a")]
    (row,) = check_rows(designed(SMALL, rows)).shadowed
    assert row.why == "within the declared ranges, no state meets its conditions"


def test_the_boss_and_the_tank():
    assert check_rows(designed(BOSS, BOSS_ROWS)).warnings() == []
    assert check_rows(designed(TANK, TANK_ROWS, hidden=[])).covered is False


def test_a_cooldown_leaves_a_hole_and_a_phase_does_not():
    rows = [(["phase == calm", "hp > 66"], "wait"), (["phase != calm"], "chase")]
    assert check_rows(designed(BOSS, rows)).covered
    found = check_rows(designed(BOSS, [([], "shoot")]))
    assert "since(action == shoot)" in found.holes[0].cells


def test_a_rule_that_its_own_cooldown_cancels():
    task = """
    name: commit
    inputs: {time: {type: float}, dist: {type: float, min: 0, max: 20}}
    clock: time
    actions: {walk: {}, slam: {requires: since(action == slam) > 6}}
    always: [{when: action == slam and held(action == slam) < 1.5, then: slam}]
    """
    (warning,) = check_rows(designed(task, [(["dist < 3"], "slam"), ([], "walk")])).warnings()
    assert "can never decide" in warning and "`lasts` and `cooldown`" in warning


def test_a_phase_that_is_never_reached_and_an_action_that_nothing_takes():
    task = BOSS.replace("{angry: hp <= 66}", "{angry: hp <= 66, desperate: hp <= 10}")
    task = task.replace("desperate: hp <= 33, ", "")
    found = check_rows(designed(task, BOSS_ROWS[2:]))
    assert found.unreached == ["phase desperate"]
    assert [row.number for row in found.shadowed] == [2]
    assert found.untaken == ["shoot"]


def test_drawn_states_keep_to_what_phases_and_durations_imply():
    record = designed(BOSS.replace("chase: {}", "chase: {lasts: 1}"), BOSS_ROWS)
    states, _ = next(Space(record, samples=3000).chunks())
    column = dict(zip(Brain(record).state_names, states.T, strict=True))
    slams, chases = column["slam goes on"] == 1, column["chase goes on"] == 1
    assert slams.any() and chases.any() and not (slams & chases).any()
    assert (column["previous action"][slams] == 3).all()
    assert not column["since(action == slam)"][slams].any() and not column["staggered"][slams].any()
    assert set(column["phase"]) == {0, 1, 2} and (column["hp"][column["phase"] == 0] > 66).all()
