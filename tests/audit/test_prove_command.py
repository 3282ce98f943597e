"""`npcbrain audit --prove`, and the box of `decide --explain`."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from made_brains import run
from proof_cases import expecting, random_brain, relayered
from random_brains import number, random_record

from npcbrain import Brain
from npcbrain.audit.explain import describe, explain
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof import prove
from npcbrain.audit.proof.steady import steady_box
from npcbrain.audit.space import Space
from npcbrain.brain.record import Layer

TRUE = {"when": "x > 1", "then": "walk"}
FALSE = {"when": "y > 0", "then": "walk"}


@pytest.fixture
def spike():
    """It walks, except that it jumps where x is within 1e-4 of 0.3. It never hides."""
    record = random_record(
        [number("x", -1, 9), number("y")], actions=dict.fromkeys(["walk", "jump", "hide"])
    )
    layers = [
        Layer.from_arrays([[5, 0], [-5, 0]], [3.7, -3.7], "relu"),
        Layer.from_arrays([[-1e4, -1e4]], [2], "relu"),
        Layer.from_arrays([[0], [1], [0]], [1, 0, 0], "softmax"),
    ]
    return relayered(record, layers)


def audit(capsys, folder, brain, *options):
    brain.save(folder / "brain.json")
    return run(capsys, "audit", folder, "--samples", 300, *options)


def test_a_state_that_the_sample_misses_fails_the_audit_and_decide_confirms_it(
    spike, tmp_path, capsys
):
    brain = expecting(spike, TRUE, FALSE)
    assert audit(capsys, tmp_path, brain)[0] == 0
    status, result, _ = audit(capsys, tmp_path, brain, "--prove", "--json")
    assert (status, result["passed"], result["broken_expectations"]) == (1, False, 1)
    assert [(x["verdict"], x["share"]) for x in result["proofs"]] == [
        ("proved", 1),
        ("broken", None),
    ]
    pairs = (f"{name}={value}" for name, value in result["proofs"][1]["state"].items())
    assert run(capsys, "decide", tmp_path, *pairs, "--json")[1]["action"] == "jump"
    text = audit(capsys, tmp_path, brain, "--prove")[1]
    assert "ok    When x > 1, then walk: proved for every value in range" in text
    assert "FAIL  When y > 0, then walk: broken in some state" in text


def test_an_action_is_never_chosen_only_if_that_is_proved(spike, tmp_path, capsys):
    status, result, _ = audit(capsys, tmp_path, Brain(spike), "--prove", "--json")
    found = {each["output"]: each["verdict"] for each in result["unreachable"]}
    assert (status, found) == (0, {"jump": "broken", "hide": "proved"})
    assert (result["proofs"], result["never_chosen"]) == ([], ["hide"])


def test_unknown_fails_only_a_strict_audit(spike, tmp_path, capsys):
    (tmp_path / "wishes.yaml").write_text(f"expectations: [{TRUE}]")
    options = "--prove", "--expect", tmp_path / "wishes.yaml", "--seconds", 0
    status, text, _ = audit(capsys, tmp_path, Brain(spike), *options)
    assert (status, text.splitlines()[-1]) == (0, "Passed, but left 1 expectation unproved.")
    status, result, _ = audit(capsys, tmp_path, Brain(spike), *options, "--strict", "--json")
    assert (status, result["proofs"][0]["verdict"]) == (1, "unknown")
    assert audit(capsys, tmp_path, Brain(spike), *options[:3], "--strict")[0] == 0


def test_an_expectation_that_applies_nowhere_is_a_warning(spike, tmp_path, capsys):
    brain = expecting(spike, {"when": "x > 9", "then": "hide"})
    assert "warn  When x > 9, then hide: no state" in audit(capsys, tmp_path, brain, "--prove")[1]


def test_it_proves_without_torch(spike, tmp_path):
    expecting(spike, TRUE).save(tmp_path / "brain.json")
    command = [sys.executable, "-X", "importtime", "-m", "npcbrain", "audit", tmp_path, "--prove"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "proved for every value" in done.stdout
    assert "torch" not in done.stderr


def test_more_work_proves_a_larger_share_and_threads_change_nothing():
    record = random_record([number(f"x{i}") for i in range(6)], axes=["s"], hidden=(48, 48), seed=3)
    wide = record.head.axes[0].model_copy(update={"min": -99, "max": 99})
    record = relayered(record, head=record.head.model_copy(update={"axes": (wide,)}))
    states = np.random.default_rng(0).choice([-9, 0, 9], (5000, 6))
    top = Brain(record).decide_many(states).outputs.max()
    brain = expecting(record, {"when": "1 > 0", "then": f"s < {top * 1.2}"})
    (little,), (alone,), (together,) = (
        prove(brain, work=work, jobs=jobs) for work, jobs in ((300, 1), (3000, 1), (3000, 3))
    )
    assert (alone.verdict, alone.boxes) == ("unknown", 3000)
    assert little.share < alone.share == together.share < 1
    assert np.array_equal(alone.search.left(), together.search.left())


def test_it_keeps_many_counter_examples_the_worst_first():
    brain = expecting(
        random_record([number("x"), number("y")], axes=["s"]), {"when": "x > 0", "then": "s < -0.5"}
    )
    (proof,) = prove(brain, work=100, examples=50)
    assert len(np.unique(proof.states, axis=0)) == 50
    assert (proof.states[:, 0] > 0).all()
    assert (np.diff(brain.decide_many(proof.states).outputs[:, 0]) <= 1e-12).all()


@pytest.mark.parametrize("seed", range(8))
def test_no_state_in_the_box_around_a_decision_decides_otherwise(seed):
    brain = Brain(random_brain(seed))
    space = Space(brain.record).varying(range(len(brain.state_names)))
    state = space.draw(np.random.default_rng(seed), 1)[0]
    box, values = steady_box(brain, state), []
    for spec in space.specs:
        own = [spec.raw(value) for value in box[spec.name]]
        values.append(own if spec.values or len(own) == 1 else np.arange(own[0], own[1] + 1))
    outputs = brain.decide_many(np.array([state, *itertools.product(*values)])).outputs
    assert not Outcomes(brain).differ(outputs, outputs[:1]).any()


def test_the_box_reaches_nearly_to_where_the_decision_changes(spike):
    explanation = explain(Brain(spike), np.float32([2, 0]))
    assert explanation.box == {"x": [pytest.approx(0.35, abs=0.05), 9], "y": [-9, 9]}
    assert "  y -9 to 9\n" in describe(explanation)
    assert explain(Brain(spike), np.float32([20, 0])).box is None
