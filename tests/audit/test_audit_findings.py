"""The audit's counts, against one decision at a time and against brains with known answers."""

import itertools
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from made_brains import KINDS, audit_text, category, in_run, make_brain, real, whole

from npcbrain import Brain, UserError
from npcbrain.audit import space
from npcbrain.audit.changes import changes
from npcbrain.audit.findings import as_text
from npcbrain.audit.suggest import suggestions
from npcbrain.audit.sweep import Audit, audit

FINITE = [whole("x", 3, -2), category("tool", "axe", "bow", "net"), whole("y", 4)]
GRID = list(itertools.product(range(-2, 4), range(3), range(5)))


def threshold(at, **options):
    """Takes `high` where x is above `at`, and else `low`."""
    inputs = options.pop("inputs", [real("x")])
    weights = np.zeros((2, len(inputs)))
    weights[1, 0] = 1
    return make_brain(inputs, names=("low", "high"), weights=weights, bias=[at, 0], **options)


@pytest.mark.parametrize("seed", range(5))
def test_counts_match_one_decision_at_a_time(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(space, "_CHUNK_VALUES", 50)  # many chunks
    options = {"requires": "x > 0", "valid_when": "y != 2"}
    wish = {"when": "tool == bow and y < 4", "then": ("a", "b")}
    random = np.random.default_rng(seed)
    rows = [GRID[n] for n in random.choice(len(GRID), 30, replace=False)]
    labels = random.integers(1, 3, 30)
    made = make_brain(FINITE, seed=seed, expectations=[wish], **options)
    brain = in_run(tmp_path, made, rows, labels)
    rival = make_brain(FINITE, seed=seed + 50, **options)
    result = audit(brain, rivals=[rival], show=3)

    valid = [state for state in GRID if state[2] != 2]
    decided = {state: brain.decide(state) for state in valid}
    overruled = close = 0
    for state, decision in decided.items():
        overruled += max(decision.logits, key=decision.logits.get) != decision.action
        scores = sorted(s for name, s in decision.scores.items() if name != "a" or state[0] > 0)
        close += scores[-1] - scores[-2] < 0.1
    assert result["exhaustive"]
    assert result["states"] == len(valid)
    assert result["unseen"] == len(set(valid) - set(rows))
    assert (result["illegal"], result["overruled"], result["close_calls"]) == (0, overruled, close)
    assert result["disagreements"] == sum(rival.decide(s).index != decided[s].index for s in valid)
    assert result["wrong_rows"] == sum(map(lambda s, n: brain.decide(s).index != n, rows, labels))
    assert result["chosen"] == {n: sum(d.action == n for d in decided.values()) for n in "abc"}
    broken = [s for s in valid if s[1] == 1 and s[2] < 4 and decided[s].action == "c"]
    assert result["expectations"][0]["broken"] == len(broken)
    assert result["passed"] == (not broken)
    assert len(result["details"]["unseen"]) == 3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "inputs", [FINITE, [*FINITE[:2], real("y", 0, 4)]], ids=["finite", "float"]
)
@pytest.mark.parametrize("with_table", [True, False])
def test_every_kind_of_brain_is_audited(tmp_path, kind, inputs, with_table):
    brain = make_brain(inputs, kind)
    if with_table:
        brain = in_run(tmp_path, brain, GRID[:40], brain.decide_many(GRID[:40]).outputs)
    result = audit(brain, rivals=[brain], samples=2000)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert (result["illegal"], result["disagreements"]) == (0, 0)
    assert (result["wrong_rows"], result["contradictions"]) == (
        (0, 0) if with_table else (None,) * 2
    )
    text = audit_text(brain, 2000)
    assert ("Went through all 90" if inputs is FINITE else "Sampled 2,000") in text
    assert ("no training rows" in text) != with_table


def test_an_impossible_action_fails_the_audit():
    class Lawless(Brain):
        def decide_many(self, states, allowed=None):
            made = super().decide_many(states, allowed)
            return replace(made, outputs=np.zeros_like(made.outputs))

    result = audit(Lawless(make_brain(FINITE, requires="x > 0").record))
    assert (result["illegal"], result["passed"]) == (3 * 3 * 5, False)
    assert result["never_chosen"] == ["b", "c"]


def test_ten_million_states_are_gone_through_in_bounded_memory():
    brain = threshold(6.5, inputs=[whole("x", 9), whole("y", 999), whole("z", 999)])
    tracemalloc.start()
    result = audit(brain)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result["exhaustive"]
    assert result["chosen"] == {"low": 7_000_000, "high": 3_000_000}
    assert peak < 40e6  # the states alone would take 120 MB


def test_too_many_states_are_sampled_evenly_and_repeatably():
    brain = threshold(6.5, inputs=[whole("x", 9), *(whole(f"y{n}", 999) for n in range(9))])
    result = audit(brain, samples=20_000)
    assert not result["exhaustive"]
    assert "too many" in audit_text(brain, 100)
    assert result["chosen"]["high"] / 20_000 == pytest.approx(0.3, abs=0.015)
    assert result == audit(brain, samples=20_000) != audit(brain, samples=20_000, seed=1)


@pytest.mark.parametrize("when", ["x == 0.75", "x > 0.75 and x < 0.7500005", "x >= 1"])
def test_a_sample_does_not_miss_a_narrow_expectation(when):
    result = audit(threshold(0.5, expectations=[{"when": when, "never": ("high",)}]), samples=500)
    assert not result["passed"]
    assert result["expectations"][0]["counter_examples"][0]["decision"] == "high"


def test_an_expectation_that_never_applies_is_pointed_out():
    brain = threshold(0.5, expectations=[{"when": "x > 5", "then": ("low",)}])
    assert "nothing was checked" in audit_text(brain, 500)


def test_with_buttons_all_of_then_must_be_down():
    wish = {"when": "x >= 0", "then": ("a", "b")}
    weights, bias = [[1], [-1], [0]], [-0.5, 2.5, 1]  # a from x = 1, b up to x = 2
    brain = make_brain([whole("x", 3)], "buttons", weights=weights, bias=bias, expectations=[wish])
    cases = audit(brain)["expectations"][0]["counter_examples"]
    assert [case["state"]["x"] for case in cases] == [0, 3]


def test_gaps_name_the_values_and_stretches_that_no_row_has(tmp_path):
    inputs = [real("x", 0, 100), whole("n", 5), category("tool", "axe", "bow"), whole("gold", 999)]
    rows = [[x, n, 0, 50 + 100 * n] for x in (5, 15, 55, 100) for n in (1, 2, 5)]
    brain = in_run(tmp_path, make_brain(inputs, valid_when="n > 0"), rows, [0] * len(rows))
    gaps = {g["input"]: g.get("ranges") or g["values"] for g in audit(brain, samples=2000)["gaps"]}
    assert gaps == {
        "x": [[20, 50], [60, 90]],
        "n": [[3, 4]],
        "tool": ["bow"],
        "gold": [[0, 99], [300, 499], [600, 999]],
    }


def test_contradicting_and_wrong_rows_are_given_with_their_lines(tmp_path):
    states, labels = [[0.0], [0.9], [-0.0], [0.2]], [0, 1, 1, 1]
    brain = in_run(tmp_path, threshold(0.5), states, labels, [3, 1, 2, 1], [False] * 3 + [True])
    result = audit(brain, samples=100)
    assert (result["contradictions"], result["wrong_rows"]) == (1, 2)  # not the held-out row
    assert "low ×3 (rows.csv, line 2); high ×2 (rows.csv, line 4)" in audit_text(brain, 100)


def test_axes_contradict_each_other_only_when_far_apart(tmp_path):
    brain = make_brain([real("x")], "axes", ["steer"])
    brain = in_run(tmp_path, brain, [[0], [0], [1], [1]], [[0.0], [0.1], [-0.5], [0.5]])
    assert audit(brain, samples=100)["contradictions"] == 1


def test_a_rule_that_leaves_no_valid_state_is_pointed_out():
    for inputs in (FINITE, [real("x")]):
        brain = make_brain(inputs, "competitive", valid_when="x > 9")
        assert "valid_when held in none" in audit_text(brain, 100)


def test_changes_are_found_and_counted():
    inputs = [whole("x", 9)]
    result = changes(threshold(6.5, inputs=inputs), threshold(3.5, inputs=inputs))
    assert result["moves"] == [{"old": "high", "new": "low", "states": 3}]
    assert [case["state"]["x"] for case in result["changes"]] == [4, 5, 6]


@pytest.mark.parametrize("kind", ["actions", "buttons", "axes"])
def test_the_same_brain_in_another_order_has_not_changed(kind):
    new = make_brain(FINITE, kind)
    weights, bias = new.record.layers[0].arrays()
    inputs = [FINITE[2], category("Tool", "net", "axe", "bow"), FINITE[0]]
    weights = weights[[2, 0, 1]][:, [4, 3, 1, 2, 0]]
    old = make_brain(inputs, kind, "cab", weights=weights, bias=bias[[2, 0, 1]])
    assert changes(new, old)["changed"] == 0
    assert changes(new, make_brain(inputs, kind, "abc", weights=weights))["changed"] > 0


def test_a_sample_does_not_miss_a_change_in_a_state_of_the_table(tmp_path):
    new = in_run(tmp_path, threshold(0.500002), [[0.500001], [0.500001], [0.9]], [0, 1, 1])
    result = changes(new, threshold(0.5), space.Space(new.record, samples=500))
    assert (result["changed"], result["table"]["changed"], result["table"]["states"]) == (0, 1, 2)


def test_a_forbidden_favourite_does_not_make_the_others_a_close_call():
    options = {"weights": np.zeros((3, 1)), "requires": "x > 0"}
    for bias, close in (([30, 5, 0], 0), ([30, 0.1, 0], 1)):
        record = make_brain([whole("x", 1)], bias=bias, **options).record
        layers = (record.layers[0].model_copy(update={"activation": "softmax"}),)
        assert audit(Brain(record.model_copy(update={"layers": layers})))["close_calls"] == close


def test_brains_of_different_tasks_are_not_compared():
    with pytest.raises(UserError, match="only the old one has the input 'tool'"):
        changes(make_brain(FINITE[:1]), make_brain(FINITE))
    with pytest.raises(UserError, match="one has axes"):
        changes(make_brain(FINITE), make_brain(FINITE, "axes"))


def test_suggestions_lie_apart_along_the_boundary_and_respect_expectations():
    inputs = [real("x"), real("y")]
    sweep = Audit(brain := threshold(0.5, inputs=inputs), space.Space(brain.record), doubts=2000)
    sweep.run()
    states, _ = suggestions(sweep, 4)
    assert np.abs(states[:, 0] - 0.5).max() < 0.02
    assert np.diff(np.sort(states[:, 1])).min() > 0.1

    brain = threshold(0.5, inputs=inputs, expectations=[{"when": "x > 0.9", "then": ("low",)}])
    sweep = Audit(brain, space.Space(brain.record, samples=2000), doubts=2000)
    sweep.run()
    (state,), (guess,) = suggestions(sweep, 1)
    assert (state[0] > 0.9, guess) == (True, 0)


def test_in_a_wide_space_suggestions_resemble_the_recorded_rows(tmp_path):
    inputs = [real(f"x{n}") for n in range(8)]
    rows = np.linspace(0, 1, 200)[:, None].repeat(8, axis=1)  # In play, all inputs move together.
    brain = in_run(tmp_path, threshold(0.5, inputs=inputs), rows, (rows[:, 0] > 0.5).astype(int))
    sweep = Audit(brain, space.Space(brain.record, samples=2000), doubts=2000)
    assert "No table fills so wide a space" in as_text(sweep.run())
    states, _ = suggestions(sweep, 5)
    assert np.ptp(states, axis=1).max() < 0.002
    assert states[0, 0] == pytest.approx(0.5, abs=0.01)


def test_a_state_that_has_a_row_is_never_suggested(tmp_path):
    wish = {"when": "x >= 0", "then": ("low",)}
    made = threshold(-1, inputs=[whole("x", 99)], expectations=[wish])
    brain = in_run(tmp_path, made, [[x] for x in range(0, 100, 2)], [1] * 50)
    sweep = Audit(brain, space.Space(brain.record, 10, 2000), doubts=5000)
    sweep.run()
    assert sorted(suggestions(sweep, 100)[0][:, 0]) == list(range(1, 100, 2))
