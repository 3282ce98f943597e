"""The terminal, `--watch`, the report and TensorBoard tell one story of a run, and a true one."""

import html
import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from npcbrain import Brain
from npcbrain.brain.scoring import Score
from npcbrain.training.assess import below_baselines

QUICK = ["model.hidden=[16]", "train.l1=0", "train.weight_decay=1e-4", "model.encoding=plain"]
QUICK += ["train.restarts=1", "hydra.run.dir=run"]
X, Y = np.random.default_rng(0).uniform(0, 100, (2, 400))


@pytest.fixture
def train(command):
    """Gives what was printed, with the run's `metrics` and the `words` of its report."""

    def run(table, *overrides, task=""):
        Path("rows.csv").write_text(table if isinstance(table, str) else table.write_csv())
        Path("task.yaml").write_text(f"data: rows.csv\n{task}")
        told = command("train", "task.yaml", *QUICK, *overrides)
        told.metrics = json.loads(Path("run/metrics.json").read_bytes())
        body = Path("run/report.html").read_text("utf-8").split("</head>")[1].split("<script")[0]
        told.words = html.unescape(" ".join(re.sub(r"<.*?>", " ", body).split()))
        return told

    return run


@pytest.mark.parametrize(
    ("table", "overrides", "words"),
    [
        (
            pl.DataFrame({"x": X, "do": np.where(Y < 65, "wait", "go")}),
            ["train.epochs=30"],
            "no better than always giving one answer",
        ),
        ("a,b,do\n0,0,x\n0,1,y\n1,0,y\n1,1,x\n2,2,z\n", ["model.hidden=[]"], "rows wrong"),
        (
            "a,do\n0,x\n1,y\n",
            ["train.repair=false", "task.expectations=[{when: a == 1, then: x}]"],
            "breaks 1 of 1 expectation",
        ),
    ],
    ids=["noise", "rows", "expectation"],
)
def test_a_brain_that_fails_says_so_first(train, command, table, overrides, words):
    told = train(table, *overrides)
    verdict = told.metrics["verdict"]
    assert words in verdict and told.out.startswith(verdict)
    assert "Trained" not in told.out and "checked" not in told.out and "✓" not in told.words
    assert re.search(rf"✕ [\w ]+ {re.escape(verdict)}", told.words)
    audited = command("audit", "run", "--samples", 99, fails="breaks" in verdict)
    assert verdict in audited.out.splitlines()[0]


@pytest.mark.parametrize(
    ("own", "rows", "column", "repeating", "words"),
    [
        (0.975, 80, 0.9875, 0, None),  # one row apart
        (0.975, 8000, 0.9875, 0, "worse than the column 'x'"),
        (0.42, 80, 0.4, 0, "no better than always"),
        (0.88, 8000, 0.5, 0.97, None),
        (0.55, 8000, 0.5, 0.97, "far worse than repeating"),
    ],
)
def test_only_a_gap_beyond_noise_is_a_verdict(own, rows, column, repeating, words):
    baselines = {"most_frequent": Score(accuracy=0.4), "repeat_last": Score(accuracy=repeating)}
    baselines["best_column"] = Score(accuracy=column, column="x")
    verdict = below_baselines(Score(accuracy=own, rows=rows), baselines, False, True, False)
    assert words in verdict if words else verdict is None


def test_axes_that_come_near_a_designers_rows_do_not_fail(train):
    told = train("x,steer\n0,0.1\n1,0.7\n2,-0.4\n3,0.2\n", "task.axes=steer")
    assert told.metrics["train"]["r2"] < told.metrics["baselines"]["best_column"]["r2"]
    assert told.metrics["verdict"] is None and told.out.startswith("Trained")


def test_an_expectation_that_only_its_rule_holds_is_nowhere_called_proved(command):
    Path("rows.csv").write_text("x,do\n<3,stab\n*,flee\n")
    wish = "task.expectations=[{when: x < 1, never: stab}]"
    assert "proved     0 of 1" in command("train", "rows.csv", wish, "hydra.run.dir=run").out
    words = " ".join(re.sub(r"<.*?>", " ", Path("run/report.html").read_text("utf-8")).split())
    assert "0 of 1 expectations proved; 1 held by a rule" in words
    assert "0 of 1 proved, 1 held by a rule" in command("export", "run", "--to", "lua").out


def test_after_a_repair_each_figure_names_its_own_net(train):
    wishes = "expectations: [{when: x + y / 9 >= 25, never: flee}, {when: x > 200, never: flee}]"
    table = pl.DataFrame({"x": X, "y": Y, "do": np.where(X < 40, "flee", "stab")})
    table = table.filter(abs(X + Y / 9 - 19) > 6)  # which leaves the net room to keep clear of 25
    told = train(table, "train.epochs=30", task=wishes)
    assert (told.metrics["saved_curves"] or told.metrics["curves"])["train_accuracy"][-1] > 0.95
    assert told.metrics["train_accuracy"] < 0.87
    assert told.metrics["verdict"] is None  # It was told to leave those rows.
    assert "Accuracy before the repair" in told.words and "Accuracy saved brain" not in told.words
    assert re.search(r"loss .* before the repair", told.out)
    assert "proved     1 of 2" in told.out and "1 of 2 expectations proved" in told.words
    assert "unused     When x > 200" in told.out
    (kept,) = Path("run/tensorboard").glob("kept_*")
    shown = EventAccumulator(str(kept)).Reload().Histograms("layer1/weights")[-1].histogram_value
    weights = Brain.load("run").record.layers[0].arrays()[0]
    assert (shown.num, shown.sum) == (weights.size, pytest.approx(weights.sum(), abs=1e-3))
