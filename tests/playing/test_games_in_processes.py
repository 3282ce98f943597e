"""A game in several processes: on this machine, and on a Ray cluster that loses a node."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from export_runtimes import runtime
from test_agent_node import godot_game

from npcbrain import Brain
from npcbrain.envs import open_game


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


@pytest.mark.parametrize(
    ("game", "half", "whole", "least"),
    [("CartPole-v1", 8192, 16384, 150), ("Pendulum-v1", 1664, 3328, -500)],
)
def test_a_run_beside_its_games_learns_and_resumes_to_the_same_brain(
    command, game, half, whole, least
):
    play = "train", f"env={game}", "train.processes=2", "--json"
    found = command(*play, f"train.steps={whole}", "hydra.run.dir=whole").json
    assert found["steps"] == whole and found["mean_reward"] > least
    command(*play, f"train.steps={half}", "hydra.run.dir=half")
    command(*play, "resume=half", f"train.steps={whole}")
    assert Brain.load("half").record.layers == Brain.load("whole").record.layers


def test_a_mistake_in_another_process_is_told(command):
    error = command("train", "env=Nothing-v0", "train.processes=2", fails=True).err
    assert "cannot be opened" in error and "Traceback" not in error


def test_a_run_on_ray_outlives_a_node(tmp_path):
    pytest.importorskip("ray")
    script = Path(__file__).with_name("two_ray_nodes.py")
    # With this file Ray does not ask which cloud it is in, and with that address it tells nobody.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "unused"}
    local = {"HOME": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | quiet | local,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    found = json.loads((tmp_path / "found.json").read_text())
    assert len(set(found["before"])) == 2 and found["after"] == [found["head"]] * 2
    assert found["steps"] == 16384 and found["mean_reward"] > 150
