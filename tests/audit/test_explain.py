"""The nearest rows, and the smallest change that changes a decision."""

import json

import numpy as np
import pytest
from made_brains import KINDS, category, in_run, make_brain, real, whole

from npcbrain.audit.explain import describe, explain


def band(spec, low, high):
    """Takes a below `low`, c above `high`, and b between."""
    return make_brain([spec], weights=[[-1], [0], [1]], bias=[low, 0, -high])


@pytest.mark.parametrize(("start", "end", "action"), [(0.3, 0.25, "a"), (0.7, 0.75, "c")])
def test_a_float_moves_just_past_the_nearer_boundary(start, end, action):
    change = explain(band(real("x"), 0.25, 0.75), np.float32([start])).as_dict()["smallest_change"]
    assert change["to"] == pytest.approx(end, abs=1e-7)
    assert change["decision"] == action


def test_a_wide_integer_moves_to_the_first_value_that_changes_the_decision():
    brain = band(whole("gold", 1_000_000), 10.5, 654_321.5)
    assert explain(brain, np.float32([600_000])).as_dict()["smallest_change"]["to"] == 654_322


@pytest.mark.parametrize("seed", range(10))
def test_changes_match_trying_every_value(seed):
    inputs = [whole("x", 20), whole("y", 5, -5), whole("z", 1)]
    brain = make_brain(inputs, seed=seed, valid_when="x != 3")
    state = [4, 0, 1]
    action, expected = brain.decide(state).action, {}
    for place, spec in enumerate(inputs):
        for value in range(int(spec.min), int(spec.max) + 1):
            other = [*state[:place], value, *state[place + 1 :]]
            if other[0] != 3 and brain.decide(other).action != action:
                size = abs(value - state[place]) / (spec.max - spec.min)
                expected[spec.name] = min(size, expected.get(spec.name, 9))
    found = explain(brain, np.float32(state)).changes
    assert {change["input"]: change["size"] for change in found} == pytest.approx(expected)
    assert [change["size"] for change in found] == pytest.approx(sorted(expected.values()))


def test_nearness_is_measured_in_shares_of_each_range(tmp_path):
    inputs = [real("gold", 0, 1000), real("x"), category("tool", "axe", "bow", "net")]
    rows = [[500, 0.9, 0], [600, 0.5, 0], [500, 0.5, 1], [500, 0.5, 0]]
    brain = in_run(tmp_path, make_brain(inputs), rows, [0, 1, 2, 0], held_out=[False] * 3 + [True])
    nearest = explain(brain, np.float32([500, 0.5, 0])).nearest
    assert [row["place"][-1] for row in nearest] == ["3", "2", "4"]
    assert [row["table"] for row in nearest] == ["b", "a", "c"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("state", [[0.5, 1], [np.nan, 0], [np.inf, -1], [-7, 0.5]])
def test_any_state_of_any_brain_is_explained(kind, state):
    brain = make_brain([real("x", -5, 5), category("tool", "axe", "bow")], kind)
    explanation = explain(brain, np.float32(state))
    assert "unknown" in describe(explanation)
    found = json.loads(json.dumps(explanation.as_dict(), allow_nan=False))
    assert all(change["decision"] != found["decision"] for change in found["changes"])
