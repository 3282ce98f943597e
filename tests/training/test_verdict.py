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
from npcbrain.cli import watch
from npcbrain.training.reporting.verdict import below_baselines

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
        ("a,b,do\n<1,<1,x\n>=1,>=1,x\n*,*,y\n", ["model.hidden=[1]", "train.epochs=1"], "follow"),
        (
            "a,do\n0,x\n1,y\n",
            ["train.repair=false", "task.expectations=[{when: a == 1, then: x}]"],
            "breaks 1 of 1 expectation",
        ),
    ],
    ids=["noise", "rows", "patterns", "expectation"],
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
    baselines = {"most_frequent": {"accuracy": 0.4}, "repeat_last": {"accuracy": repeating}}
    baselines["best_column"] = {"accuracy": column, "column": "x"}
    verdict = below_baselines({"accuracy": own, "rows": rows}, baselines, False, True, False)
    assert words in verdict if words else verdict is None


def test_axes_that_come_near_a_designers_rows_do_not_fail(train):
    told = train("x,steer\n0,0.1\n1,0.7\n2,-0.4\n3,0.2\n", "task.axes=steer")
    assert told.metrics["train"]["r2"] < told.metrics["baselines"]["best_column"]["r2"]
    assert told.metrics["verdict"] is None and told.out.startswith("Trained")


def test_after_a_repair_each_figure_names_its_own_net(train):
    wishes = "expectations: [{when: x + y / 9 >= 25, never: flee}, {when: x > 200, never: flee}]"
    table = pl.DataFrame({"x": X, "y": Y, "do": np.where(X < 40, "flee", "stab")})
    told = train(table, "train.epochs=30", task=wishes)
    assert told.metrics["saved_curves"]["train_accuracy"][-1] > 0.95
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


def test_rules_that_overrule_patterns_cost_no_accuracy(train, command, monkeypatch):
    task = """
inputs:
  dist: {type: float, min: 0, max: 20}
  stunned: {type: bool}
  stamina: {type: int, min: 0, max: 9}
actions: {slam: {requires: stamina > 3}, swipe: {}, walk: {}, wait: {}}
always: [{when: stunned, then: wait}]
"""
    told = train("dist,action\n<3,slam\n<3,swipe\n*,walk\n", task=task)
    fitted = "3 of 3 rows fitted, checked in every state"
    assert fitted in told.out and told.metrics["train_accuracy"] == 1
    loss = re.search(r"-> (\S+)", told.out)[1]
    assert re.search(rf"Loss saved brain [^%]* training {loss} ", told.words)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(watch, "sleep", interrupt)
    assert fitted in command("train", "task.yaml", *QUICK, "--watch", fails=True).out


def test_a_player_who_varies_is_not_told_of_contradictions(train):
    near, slips = X.round(-1), Y < 10
    table = pl.DataFrame({"near": near, "do": np.where((near < 45) ^ slips, "flee", "stab")})
    told = train(table, "train.epochs=30")
    assert told.metrics["contradictions"] and "warning" not in told.err
    assert "contradict each other" in train("a,do\n0,x\n0,y\n1,y\n2,x\n").err


def test_a_fine_copy_is_not_shown_as_a_value_of_the_task(train):
    action = np.select([Y < 20, X < 30], ["patrol", "stab"], "shoot")
    told = train(pl.DataFrame({"dist": np.where(Y < 20, 9999, X), "do": action}), "train.epochs=30")
    page = Path("run/report.html").read_text("utf-8")
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    assert Brain.load("run").record.derived and not data["derived"]
    assert "(fine" not in told.out + told.words and "some values of dist" in told.out
    assert data["inputs"][0]["max"] < 1000 < data["inputs"][0]["limits"][1]
