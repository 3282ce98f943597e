"""Whatever a game's numbers look like, the net can tell them apart."""

import gymnasium
import numpy as np
import polars as pl
import pytest
from gymnasium import spaces

from npcbrain import Brain

SMALL = ["model.hidden=[16]", "train.rollout=512", "train.lr=0.003", "hydra.run.dir=run", "--json"]


class Border(gymnasium.Env):
    """A distance from 0 to 10 wants action 1 below 5. The best play earns 20, and blind play 0."""

    action_space = spaces.Discrete(2)

    def __init__(self, nobody=None, after=0, unit=1, box=np.inf):
        self.observation_space = spaces.Box(-box, box, (1,))
        self.nobody, self.after, self.unit = nobody, after, unit

    def look(self):
        far = self.nobody and self.streak >= self.after and self.np_random.random() < 0.1
        self.distance = self.nobody if far else self.np_random.uniform(0, 10)
        return np.float32([self.distance * self.unit])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.streak = self.age = 0
        return self.look(), {}

    def step(self, action):
        right = action == (0 <= self.distance < 5)
        self.streak, self.age = (self.streak + 1) * right, self.age + 1
        return self.look(), 1.0 if right else -1.0, self.age == 20, False, {}


class Cell(Border):
    def __init__(self):
        self.observation_space = spaces.Discrete(300, start=-150)

    def look(self):
        self.distance = 0
        return -7


GAMES = {
    "Nobody": {"nobody": 9999},
    "Behind": {"nobody": -1e6},
    "Infinite": {"nobody": np.inf},
    "LateNobody": {"nobody": 9999, "after": 14},  # Random play never gets there.
    "WrongBox": {"unit": 60, "box": 1},
}
for name, options in GAMES.items():
    gymnasium.register(f"{name}-v0", Border, kwargs=options, disable_env_checker=True)
gymnasium.register("Cell-v0", Cell)


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("npcbrain.training.run_folder.report_on", lambda *_: None)


@pytest.mark.parametrize("name", GAMES)
def test_the_border_is_found_beside_a_stand_in_or_outside_the_box(command, name):
    metrics = command("train", f"env={name}-v0", "train.steps=16000", *SMALL).json
    assert metrics["mean_reward"] > 18
    brain, options = Brain.load("run"), GAMES[name]
    asked = [2, 8, options.get("nobody", 9)]
    assert [brain.decide([x * options.get("unit", 1)]).index for x in asked] == [1, 0, 0]


def test_a_run_that_gained_a_fine_copy_resumes_and_teaches_another(command):
    command("train", "env=LateNobody-v0", "train.steps=16000", *SMALL)
    assert Brain.load("run").record.windows(0)
    assert command("train", "resume=run", "train.steps=18000", "--json").json["mean_reward"] > 18
    more = "env=LateNobody-v0", "from=run", "task.inputs=[x0]", "train.steps=1000", "--json"
    assert command("train", *more).json["mean_reward"] > 18


def test_a_large_discrete_is_given_in_the_games_own_numbers(command):
    command("train", "env=Cell-v0", "train.steps=2000", *SMALL)
    brain = Brain.load("run")
    assert (brain.record.inputs[0].min, brain.decide([-7]).index) == (-150, 1)
    command("record", "--env", "Cell-v0", "--brain", "run", "--episodes", 1, "--out", "cell.csv")
    assert set(pl.read_csv("cell.csv")["x0"]) == {-7}
