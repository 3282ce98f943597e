"""Games with several characters: PettingZoo's, programs and scenes."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from npcbrain import Brain
from npcbrain.training.reinforce.history import PlayHistory
from npcbrain.training.reinforce.league import enrol

LAMPS, NOUGHTS = "pettingzoo:zoo_games", "pettingzoo:pettingzoo.classic.tictactoe_v3"
BOXES = f"cmd:{sys.executable} -S {Path(__file__).with_name('line_match.py')}"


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
    assert "no side 'blue'. It has red_0, red_1, wild_0" in error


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


def test_a_run_learns_a_brain_for_each_policy_of_a_program_and_resumes_to_the_same(command):
    play = "train", f"env={BOXES}", "train.envs=4", "train.rollout=512", "--json"
    found = command(*play, "train.steps=8500", "hydra.run.dir=whole").json
    assert (found["side"], found["mean_reward"]) == ("hider", 1)  # in the box that is forbidden
    seeker = Brain.load("whole/sides/seeker")
    assert seeker.name == "line_match_seeker"
    assert [seeker.decide(box=box).action for box in (0, 1)] == ["a", "b"]
    assert len(found["sides"]["seeker"]["reward_curves"]["rating"]) == 2
    scored = "evaluate", "whole/sides/seeker", "--env", BOXES, "--episodes", "4", "--json"
    assert command(*scored, "--env-kwarg", "against=whole").json["mean_reward"] == -1
    command(*play, "train.steps=8192", "hydra.run.dir=half")
    command(*play, "resume=half", "train.steps=8500")
    assert Brain.load("half/sides/seeker").record.layers == seeker.record.layers
    assert "'dog', which is none of its" in command(*play, "env_kwargs.stray=true", fails=True).err


def test_a_brain_is_scored_with_the_allies_that_it_learned_with(command):
    game = f"{LAMPS}_radio"
    said = command("train", f"env={game}", "train.steps=30000").out
    assert "Trained zoo_games_radio_listener by play" in said
    brain = "outputs/zoo_games_radio/latest/sides/listener"
    assert command("evaluate", brain, "--env", game, "--json").json["mean_reward"] == 1
    shutil.copy(f"{brain}/brain.json", "alone.json")
    assert command("evaluate", "alone.json", "--env", game, "--json").json["mean_reward"] < 0.7


def scene(tmp_path, policies):
    """Godot RL Agents' protocol. Neighbours play each other, and the higher action wins."""
    info = {"n_agents": 4, "agent_policy_names": policies, "type": "env_info"}
    info |= {"observation_space": {"obs": {"size": [1], "space": "box"}}}
    info |= {"action_space": {"move": {"size": 3, "action_type": "discrete"}}}
    file = tmp_path / "scene"
    source = Path(__file__).with_name("socket_match.py").read_text()
    file.write_text(f"#!{sys.executable} -S\nINFO = {info!r}\n{source}")
    file.chmod(0o755)
    return f"env=godot:{file}"


@pytest.mark.parametrize(
    ("policies", "more"),
    [(["left", "right"] * 2, "train.processes=2"), (["all"] * 4, "env_kwargs.teams=2")],
)
def test_opponents_in_a_scene_play_past_selves(command, tmp_path, policies, more):
    found = command("train", scene(tmp_path, policies), more, "train.steps=4096", "--json").json
    for side in (found, *found.get("sides", {}).values()):
        assert side["shares"]["2"] == 1 and side["mean_reward"] == pytest.approx(1, abs=0.25)
        assert side["against"] == "random play" and side["reward_curves"]["rating"]
    assert len(found.get("sides", {})) == len(set(policies)) - 1


def test_a_rating_is_elos():
    """400 points are odds of 10 to 1."""
    history = PlayHistory()
    history.add_round(np.zeros(0))
    enrol(history, [100], [[1] * 10_000 + [0] * 1000])
    assert history.curves["rating"] == [pytest.approx(500, abs=1)]
