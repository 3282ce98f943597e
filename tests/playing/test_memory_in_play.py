import pytest


def test_a_pole_with_no_speeds_asks_for_memory_and_is_then_balanced(command):
    play = "train", "env=toy_games:BlindPole-v0", "train.steps=70000", "--json"
    blind, remembering = command(*play).json, command(*play, "task.memory=auto").json
    assert "try task.memory=auto" in " ".join(blind["warnings"]) and blind["mean_reward"] < 150
    assert remembering["mean_reward"] > 400 and not remembering["warnings"]


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0"])
def test_a_game_that_hides_nothing_asks_for_none(command, env):
    found = command("train", f"env={env}", "train.steps=1000", "--json").json
    assert "memory" not in " ".join(found["warnings"])
