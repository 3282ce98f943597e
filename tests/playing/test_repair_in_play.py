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
        assert [proof["verdict"] for proof in metrics["proofs"]] == ["proved"]
        return told, metrics

    return play


def test_where_an_expectation_bars_the_best_way_play_finds_the_next_best(train):
    task = "actions: [a, b], expectations: [{when: at > 0.5 and at < 1.5, never: a}]"
    told, metrics = train("Fork", task)
    assert (metrics["repair"]["mean_reward_before"], metrics["mean_reward"]) == (3, 2)
    assert "it played on for" in told.out and "lowers the reward from 3 to 2" in told.err


def test_every_level_meets_an_expectation_that_costs_no_reward(train):
    task = "axes: [aim], expectations: [{when: at > 0.9, then: aim > 0.99}]"
    told, metrics = train("Chase", task, "levels=[easy,hard]")
    assert metrics["repair"]["expectations"][0]["before"] == "broken"
    assert metrics["mean_reward"] > 0.98 * metrics["repair"]["mean_reward_before"]
    assert "before the repair, the reward was" in told.out and "lowers the reward" not in told.err
    levels = [Brain.load(f"run/levels/{name}.json") for name in ("easy", "hard")]
    assert levels[0].record.net == levels[1].record.net
    seen = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    for brain in levels:
        assert (brain.decide_many(brain.replay(seen)).outputs[seen > 0.9] > 0.99).all()
