"""A sample must reach what chance does not: equalities, thin bands and the ends of ranges."""

import numpy as np
import pytest
from made_brains import audit_text, category, in_run, make_brain, real, run, whole

from npcbrain.audit.space import Space
from npcbrain.audit.sweep import audit
from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.inputs import Input

SEES = Input(name="sees", type="bool", min=0, max=1)
INPUTS = [
    SEES,
    real("t", 0, 60),
    real("a", -100, 100),
    real("b", -100, 100),
    whole("gold", 2_000_000_000),
    whole("n", 1_000_000),
    real("ray", 0, 3.4028235e38),
    category("tool", "axe", "bow"),
]
NARROW = [
    "sees and t == 0",
    "not t",
    "t == 2.5",
    "t >= 60",
    "not (t > 0 or a < 100)",
    "a == b",
    "a == b and b == t and t == 7.123",
    "a + b == 0.5 and tool == bow",
    "2 * t - 1 == 4",
    "t > 10.0001 and t < 10.0002",
    "a > b and a < b + 0.0001",
    "a + b + t >= 260",
    "a * a + b * b < 0.0001",
    "t * t * t == 8",
    "gold == 1234567936",
    "gold == 7 and n == 123457",
    "gold == n",
    "2 < ray < 3",
    " and ".join(f"({name} == 1 or {name} == 2 or {name} == 3)" for name in "tabn"),
]


def always_a(inputs=INPUTS, **options):
    weights = np.zeros((3, sum(spec.width for spec in inputs)))
    return make_brain(inputs, weights=weights, bias=[2, 0, -2], **options)


@pytest.mark.parametrize("rule", NARROW)
def test_a_narrow_branch_of_valid_when_is_sampled_beside_a_wide_one(rule):
    space = Space(always_a(valid_when=f"({rule}) or 20 < t < 50").record, samples=500)
    states = np.concatenate([states for states, _ in space.chunks()])
    assert parse_rule(rule, INPUTS).holds(states).any()
    assert 200 < len(states) <= 500
    assert ((states >= space.low) & (states <= space.high)).all()
    assert (states[:, space.whole] % 1 == 0).all()


@pytest.mark.parametrize("rule", NARROW)
def test_a_narrow_expectation_and_a_narrow_requirement_are_met(rule):
    result = audit(always_a(expectations=[{"when": rule, "never": ("a",)}]), samples=500)
    assert (result["passed"], result["unmet"]) == (False, [])
    result = audit(always_a(requires=rule), samples=500)
    assert (result["never_chosen"], result["unmet"]) == (["c"], [])


def test_an_expectation_is_met_within_a_narrow_valid_when():
    wish = {"when": "b == 3 and sees", "never": ("a",)}
    result = audit(always_a(valid_when="a == b", expectations=[wish]), samples=500)
    cases = result["expectations"][0]["counter_examples"]
    assert {case["state"]["a"] for case in cases} == {3}


def test_both_halves_are_sampled_and_suggested(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rule = "(sees and t == 0) or (not sees and t > 0)"
    made = make_brain(INPUTS[:2], weights=[[9, 0], [0, 0], [0, 0]], bias=[0, 3, 0], valid_when=rule)
    in_run(tmp_path, made, [[0, 3], [0, 30]], [1, 1])
    result = run(capsys, "audit", tmp_path, "--suggest", 5, "--samples", 5000, "--json")[1]
    assert (result["chosen"]["a"], result["unmet"]) == (1, [])
    assert result["branches"][0] == {"branch": "sees and t == 0", "states": 1}
    assert {"sees": 1, "t": 0} in [row["state"] for row in result["suggestions"]["rows"]]
    listed = [tuple(case["state"].values()) for case in result["details"]["unseen"]]
    assert len(set(listed)) == 20


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"valid_when": "t < 5 or (sees and t == 70)"}, "sees and t == 70, in valid_when t < 5"),
        ({"valid_when": "t > 70"}, "valid_when held in none"),
        ({"requires": "a + b == 300"}, "requires a + b == 300"),
        ({"expectations": [{"when": "t > 70", "then": ("a",)}]}, "nothing was checked"),
        (
            {"expectations": [{"when": "not (t < 70 and tool != bow)", "then": ("a",)}]},
            "t >= 70, in the expectation when not",
        ),
    ],
)
def test_a_pass_says_what_it_never_met(options, said):
    text = audit_text(always_a(**options), 500)
    assert said in text
    assert text.endswith("\nPassed, but never met 1 condition.")
