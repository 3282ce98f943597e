"""PettingZoo's games, in turns and in parallel; and several processes of one game."""

from pathlib import Path

import numpy as np
import pytest
from export_runtimes import runtime
from test_agent_node import godot_game

from npcbrain import Brain
from npcbrain.envs import open_game
from npcbrain.training.reinforce.history import PlayHistory
from npcbrain.training.reinforce.league import enrol

LAMPS, NOUGHTS = "pettingzoo:zoo_games", "pettingzoo:pettingzoo.classic.tictactoe_v3"


def test_allies_share_the_brain_in_learning_and_in_its_score(command):
    found = command("train", f"env={LAMPS}", "train.steps=4000", "--json").json
    assert found["mean_reward"] == 8 and "rating" not in found["reward_curves"]
    assert found["baselines"]["random"] == pytest.approx(4, abs=0.6)
    frail = command(
        "evaluate", found["folder"], "--env", LAMPS, "--env-kwarg", "frail=true", "--json"
    )
    assert set(frail.json["rewards"]) == {2, 5}


def test_another_kind_learns_as_a_side_and_is_then_given_as_a_fixed_brain(command):
    play = "train", f"env={LAMPS}", "env_kwargs.wild=1", "train.steps=4000", "--json"
    assert command(*play, "env_kwargs.side=wild", "hydra.run.dir=wild").json["mean_reward"] == 4
    assert command(*play, "env_kwargs.against=wild").json["mean_reward"] == 4
    error = command(*play, "env_kwargs.side=blue", fails=True).err
    assert "no side 'blue'. Its agents are red_0, red_1, wild_0" in error


def test_opponents_play_their_past_selves_and_a_run_resumes_to_the_same_brain(command):
    play = "train", f"env={NOUGHTS}", "--json"
    found = command(*play, "train.steps=20000", "hydra.run.dir=whole").json
    ratings = found["reward_curves"]["rating"]
    assert ratings[-1] > ratings[0] + 50 and found["mean_reward"] > 0.6
    assert "<h2>Rating</h2>" in Path("whole/report.html").read_text("utf-8")
    command(*play, "train.steps=8192", "hydra.run.dir=half")
    command(*play, "resume=half", "train.steps=20000")
    assert Brain.load("half").record.layers == Brain.load("whole").record.layers
    itself = command(
        "evaluate", "whole", "--env", NOUGHTS, "--env-kwarg", "against=whole", "--json"
    )
    assert abs(itself.json["mean_reward"]) < 0.1


def test_a_rating_is_elos():
    """400 points are odds of 10 to 1."""
    history = PlayHistory()
    history.add_round(np.zeros(0))
    enrol(history, [100], [[1] * 10_000 + [0] * 1000])
    assert history.curves["rating"] == [pytest.approx(500, abs=1)]


def test_two_processes_are_two_games_in_one(tmp_path, monkeypatch):
    runtime("Godot 4")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))
    name, steps = f"godot:{godot_game(tmp_path)[0]}", []
    actions = np.array([[1, 0, 0, -0.25], [2, 1, 1, 0.5]])
    for processes in (1, 2):
        with open_game(name, 0, 0, processes=processes) as game:
            game.reset(0)
            steps.append([game.step(np.tile(actions, (processes, 1))) for _ in range(5)])
            assert (game.count, game.steps, game.has_ended) == (2 * processes, 10 * processes, True)
    for one, two in zip(*steps, strict=True):
        np.testing.assert_equal([np.concatenate([x, x]) for x in one], list(two))
