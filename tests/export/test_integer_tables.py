"""A designer's table in whole numbers, against fractions and against the float brain."""

import math
import random
from fractions import Fraction
from itertools import groupby

import numpy as np
import pytest
from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain import Brain, UserError
from npcbrain.brain.decision import played
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.quantized.form import ONE
from npcbrain.brain.quantized.rules import INT_MAX, evaluate
from npcbrain.export.agreement import agreements

THREE = """
name: three
inputs: {a: {type: float, min: 0, max: 10}, b: {type: float, max: 900}, n: {type: int, max: 100}}
derived: {gap: a - b}
actions: [other, fits]
"""


def one_row(cell, task=THREE):
    return designed(task, [([cell], "fits"), ([], "other")])


@pytest.mark.parametrize(
    "cell",
    [
        *("a < 0.0005", "b >= 1000000", "n == 3", "a < b", "n > a", "a == n", "gap > 5"),
        *("n < 0.3 * b", "a + b - n <= 2.5", "abs(gap) < n", "abs(a) + abs(b) > 7", "gap / 3 == 1"),
        *("max(a, n) - min(b, 4) != 2", "(a if n > 5 else 2 * b) >= n", "floor(a / 10) <= 1"),
        *("n - 2 * floor(n / 2) == 1", "floor(gap + 0.5) == n", "floor(1.5 * n) > b"),
        *("gap * gap + n * n < 25", "9 - (a - 1) * (a - 1) >= 0"),
    ],
)
def test_a_row_holds_for_any_32_bit_values_and_nothing_overflows(cell):
    whole, chance = IntegerBrain(one_row(cell)), random.Random(0)
    exact = cell.replace("gap", "(a - b)")
    for number in ("0.0005", "0.3", "2.5", "0.5", "1.5"):
        exact = exact.replace(f" {number}", f" F('{number}')").replace(
            f"({number}", f"(F('{number}')"
        )
    states = []
    for _ in range(1500):  # Far out, and then near where each pair of them is equal.
        size = chance.choice([0, 5, 1000, 10**6, INT_MAX])
        shared = Fraction(chance.randint(-size, size), chance.choice([1, *whole.scales]))
        near = [
            shared * chance.choice([1, 1, 1, 0, -1, 0.3]) + chance.randint(-5, 5) for _ in "abn"
        ]
        state = [
            round(x * scale) + chance.randint(-1, 1)
            for x, scale in zip(near, whole.scales, strict=True)
        ]
        states.append([max(-INT_MAX - 1, min(x, INT_MAX)) for x in state])
    code, names = compile(exact, "cell", "eval"), {"F": Fraction, "floor": math.floor}
    wanted = [
        eval(code, names | dict(zip("abn", map(Fraction, state, whole.scales), strict=True)))
        for state in states
    ]
    assert whole.decide_many(states).outputs.tolist() == wanted
    assert any(wanted) and not all(wanted)
    values = whole.values(np.array(states))
    for term in whole.form.formulas.conditions[0].walk():
        assert (
            -INT_MAX - 1 <= evaluate(term, values).min() <= evaluate(term, values).max() <= INT_MAX
        )


@pytest.mark.parametrize(
    ("cell", "scales", "message"),
    [
        ("a * b > 5", {}, r"cell 'a \* b > 5' exactly, since it has a product of two values"),
        ("a * a > b", {}, "a square beside another value"),
        ("a / b > 5", {}, "a division by a value"),
        ("a == 0.25", {"a": 10}, "the 0.25 in the cell 'a == 0.25' is no whole number"),
        ("a > 5000000", {"a": 1000}, "no whole number of 32 bits"),
        ("a < 0.00001 or a > 5000000", {}, "Give 'a' another --scale"),
    ],
)
def test_a_row_that_cannot_be_exact_is_refused_by_name(cell, scales, message):
    with pytest.raises(UserError, match=message):
        IntegerBrain(one_row(cell), scales)


@pytest.mark.parametrize(
    ("cell", "inside", "outside"), [("b < 0.0005", 0.0004, 0.0005), ("a > 5000000", 6e6, 4e6)]
)
def test_the_scale_follows_the_cells_as_well_as_the_range(cell, inside, outside):
    whole = IntegerBrain(one_row(cell))
    states = whole.whole_states([[inside] * 3, [outside] * 3])
    assert whole.decide_many(states).outputs.tolist() == [1, 0]


@pytest.mark.parametrize("rate", [30, 60, 144, 165])
def test_durations_come_out_right_to_a_frame(rate):
    whole = IntegerBrain(designed(BOSS, BOSS_ROWS))
    memory, [inputs] = whole.fresh(), whole.whole_states([[1 / rate, 50, 1, 0]])
    slams = [whole.step(memory, inputs) == [3] for _ in range(8 * rate)]
    runs = [len(list(run)) for _, run in groupby(slams)]
    assert slams[0] and runs[:2] == [math.ceil(round(1.4 * rate, 6)), 6 * rate]


@pytest.mark.parametrize("seed", [0, 7, 2**31 - 1])
def test_a_character_rolls_and_moves_as_the_float_one_does(seed):
    record, drawn = designed(BOSS, BOSS_ROWS), np.random.default_rng(0)
    whole, character = IntegerBrain(record), Brain(record).spawn(seed=seed)
    memory, taken = whole.fresh(seed), set()
    for step in range(400):
        distance = math.nan if step % 17 == 0 else drawn.integers(100) / 8
        moment = [drawn.integers(4) / 8, 100 - step // 4, distance, step % 23 == 0]
        taken.add(action := character.decide(moment).index)
        assert whole.step(memory, whole.whole_states([moment])[0]) == [action]
    assert memory[-3:] == character.memory[-3:].tolist() and len(taken) == 4


def test_scores_are_the_chances_and_a_strict_bound_is_one_unit_inside():
    whole = IntegerBrain(designed(TANK, TANK_ROWS, [4]), {"turn": 100, "bearing": 1000})
    size = len(whole.record.memory)
    states = [[5, 0, 1], [35, 0, 2], [46, 2.999, 1], [46, 1.5, 1], [46, 1.501, 1]]
    states = whole.whole_states(np.pad(states, [(0, 0), (0, size)]))
    states[:, 3:] = [INT_MAX * spec.is_timer for spec in whole.record.memory]
    made = whole.decide_many(states)
    assert made.scores[0, 3:7].tolist() == [0, ONE * 7 // 10, ONE * 3 // 10, ONE // 4]
    assert made.outputs[:2, -1].tolist() == [-100, 24]
    assert (made.outputs[2:, -1] >= [100, 50, 51]).all()


@pytest.mark.parametrize("options", [(0, 0), (2 * ONE, 0), (0, 9 * ONE)])
def test_expectations_hold_far_out_of_range_under_a_margin_or_a_temperature(options):
    task = THREE + "expectations: [{when: n > 5, never: other}, {when: a < 0, never: fits}]"
    whole, drawn = IntegerBrain(designed(task, hidden=[4])), np.random.default_rng(0)
    states = drawn.integers(-INT_MAX, INT_MAX, (400, 3)) >> drawn.integers(31, size=(400, 3))
    made, taken = whole.decide_many(states), set()
    for row, (a, _, n) in enumerate(states):
        [action], _ = played(whole, made, row, None, ([row % 2], *options, drawn.integers(ONE)))
        assert action == (1 if n > 5 else 0 if a < 0 else action)
        taken.add((n > 5, a < 0))
    assert len(taken) == 4


def test_a_tables_agreement_is_measured_where_its_rows_meet():
    [_, (name, found)] = agreements(IntegerBrain(designed(BOSS, BOSS_ROWS)), []).items()
    assert "borders of its rows" in name and found.same == found.states > 10
