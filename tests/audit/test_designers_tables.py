"""The audit of tables whose rows are patterns."""

import itertools
import math

import numpy as np
import pytest
from designed_brains import guard, made, with_patterns
from random_brains import category, number

from npcbrain.audit.explain import describe, explain
from npcbrain.audit.findings import as_text
from npcbrain.audit.sweep import audit

INPUTS = (
    number("x", 0, 9, "int"),
    number("y", 0, 9, "int", optional=True),
    category("foe", "orc", "troll", "elf"),
)
STATES = list(itertools.product(range(10), [*range(10), math.nan], ["orc", "troll", "elf"]))


def random_rows(seed):
    """Each as its rule, its action, and the same rule in Python."""
    random = np.random.default_rng(seed)
    for _ in range(14):
        low, high, cut = *sorted(random.integers(10, size=2)), random.integers(10)
        cells = [
            [("x >= 0",) * 2, (f"{low} <= x <= {high}",) * 2, (f"x > {low}",) * 2],
            [("x >= 0",) * 2, (f"y < {cut}",) * 2, (f"y >= {cut}",) * 2, ("absent(y)", "y != y")],
            [("x >= 0",) * 2, ("(foe == 'orc' or foe == 'elf')",) * 2, ("foe == 'troll'",) * 2],
        ]
        text, python = zip(*(each[random.integers(len(each))] for each in cells), strict=True)
        yield (
            " and ".join(text),
            int(random.integers(3)),
            eval(f"lambda x, y, foe: {' and '.join(python)}"),
        )


def fits(cell, value):
    if cell is None or cell == "absent" or isinstance(value, str):
        return cell in (None, value) or (cell == "absent" and value != value)
    low, _, high = cell.partition("..")
    return eval(f"value {cell}") if cell[0] in "<>" else int(low) <= value <= int(high or low)


@pytest.mark.parametrize("seed", range(8))
def test_findings_are_those_of_going_through_the_rows_by_hand(tmp_path, seed):
    rows = list(random_rows(seed))
    brain = made(*INPUTS, actions={"a": None, "b": "x != 4", "c": None}, always=[("x == 0", "a")])
    brain = with_patterns(tmp_path, brain, *(row[:2] for row in rows))
    first = {
        state: next((n for n, row in enumerate(rows) if row[2](*state)), None) for state in STATES
    }
    shadowed = [
        {
            "place": f"line {n + 2}",
            "by": [f"line {m + 2}" for m in sorted({first[s] for s in STATES if row[2](*s)})],
        }
        for n, row in enumerate(rows)
        if n not in first.values()
    ]
    taught = {state: "abc"[rows[n][1]] for state, n in first.items() if n is not None and state[0]}
    uncovered = sum(state[0] > 0 for state in STATES) - len(taught)
    forbidden = sum(action == "b" and state[0] == 4 for state, action in taught.items())
    differing = sum(brain.decide(list(state)).action != action for state, action in taught.items())
    result = audit(brain)
    assert result["details"]["shadowed"] == shadowed
    assert result["uncovered"] == result["unseen"] == uncovered
    assert (result["wrong_states"], result["forbidden_states"]) == (
        differing - forbidden,
        forbidden,
    )
    holes = result["details"]["holes"]
    for state in (state for state, row in first.items() if state[0]):
        inside = any(all(map(fits, (hole.get(s.name) for s in INPUTS), state)) for hole in holes)
        assert inside == (first[state] is None)
    # A sample of three states comes to the same.
    sampled = audit(brain, limit=0, samples=3)
    assert sampled["details"]["shadowed"] == shadowed
    assert bool(sampled["uncovered"]) == bool(uncovered)


def test_a_point_between_two_rows_is_found_and_a_narrow_row_is_not_shadowed(tmp_path):
    rows = ["lost_for < 8", "lost_for > 8", "lost_for == 8 and health == 50.5"]
    rows += ["distance < 3", "distance > 1 and distance <= 2"]
    brain = with_patterns(tmp_path, guard(), *((row, 0) for row in rows))
    result = audit(brain, samples=500)
    assert [each["place"] for each in result["details"]["shadowed"]] == ["line 6"]
    assert {case["state"]["lost_for"] for case in result["details"]["uncovered"]} == {8}
    assert "line 6: its states go to line 2; line 3; line 4; line 5" in as_text(result)


def test_rows_on_a_derived_value_and_a_row_for_any_state(tmp_path):
    rows = ["absent(distance)", "0 <= distance < 5", "distance > 5", "0 == 0", "health > 50"]
    found = []
    for kept in (rows[:3], rows, [*rows[:3], "distance == 5", rows[3]]):
        result = audit(with_patterns(tmp_path, guard(), *((row, 0) for row in kept)), samples=200)
        holes = {case["derived"]["distance"] for case in result["details"]["uncovered"]}
        found.append((holes, [each["place"] for each in result["details"]["shadowed"]]))
    assert found == [({5}, []), (set(), ["line 6"]), (set(), ["line 6"])]


def test_an_explanation_names_the_first_row_that_covers_the_state(tmp_path):
    brain = made(*INPUTS, actions=dict.fromkeys("abc"))
    brain = with_patterns(tmp_path, brain, ("x > 7", 0), ("foe == orc", 2), ("x > 2", 1))
    assert "foe == orc → c (line 3)" in describe(explain(brain, np.float32([5, 0, 0])))
    assert "No row of the table covers it" in describe(explain(brain, np.float32([1, 0, 1])))
