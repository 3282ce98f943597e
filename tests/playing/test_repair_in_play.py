"""A brain that learned by playing meets its expectations too."""

import json
from pathlib import Path

import numpy as np
import pytest
import toy_games  # noqa: F401

from npcbrain import Brain

SMALL = ["model.hidden=[16]", "train.rollout=512", "train.lr=0.003", "train.steps=6000"]


@pytest.fixture
def train(command, monkeypatch):
    monkeypatch.setattr("npcbrain.training.run_folder.report_on", lambda *_: None)
    monkeypatch.setattr("npcbrain.training.reinforce.levels._STEPS", 1)

    def play(game, task, *more):
        Path("task.yaml").write_text(f"{{inputs: [at], {task}}}")
        env = f"env=toy_games:{game}-v0"
        told = command("train", "task.yaml", env, *SMALL, *more, "hydra.run.dir=run")
        metrics = json.loads(Path("run/metrics.json").read_bytes())
        assert metrics["proofs"][0]["standing"] in ("proved", "held")
        return told, metrics

    return play


def test_where_an_expectation_bars_the_best_way_play_finds_the_next_best(train):
    task = "actions: [a, b], expectations: [{when: at > 0.5 and at < 1.5, never: a}]"
    _, metrics = train("Fork", task)
    assert metrics["mean_reward"] == 2  # The barred way pays 3.


def test_every_level_meets_an_expectation(train):
    task = "axes: [aim], expectations: [{when: at > 0.9, then: aim > 0.99}]"
    train("Chase", task, "levels=[easy,hard]")
    levels = [Brain.load(f"run/levels/{name}.json") for name in ("easy", "hard")]
    assert levels[0].record.net == levels[1].record.net
    seen = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    for brain in levels:
        assert (brain.decide_many(brain.replay(seen)).outputs[seen > 0.9] > 0.99).all()
