"""DAgger in the duel, and in environments that know nothing of npcbrain."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from npcbrain import Brain, UserError
from npcbrain.cli.main import main
from npcbrain.games.dagger import dagger
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.teach import LIVING, teacher


def test_from_four_rows_the_npc_comes_to_agree_with_the_teacher(tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["duel", "teach", "--trials", "2", "--out", str(tmp_path), "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["starting_rows"], result["agreement"], result["converged"]) == (4, 1, True)
    assert result["states_visited"] >= 22
    assert 0 < result["labels"] < result["random_labels"]
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 1 + 4 + result["labels"]
    brain = Brain.load(tmp_path)
    assert sum(brain.decide(s).index == teacher(s) for s in LIVING) >= result["states_visited"]


def test_a_pupil_learns_to_balance_the_cart_pole():
    env = gymnasium.make("CartPole-v1", max_episode_steps=200)
    pupil = dagger(env, lambda o: int(o @ [0.02, 0.1, 1, 0.4] > 0), episodes=6)
    for seed in range(100, 103):
        observation, _ = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, _ = env.step(pupil(observation))
        assert not terminated


class Quiz(gymnasium.Env):
    """Shows random observations, and checks each action against its space."""

    def __init__(self, action_space):
        self.action_space = action_space
        self.observation_space = spaces.Dict(
            side=spaces.Discrete(2, start=5),
            rest=spaces.Tuple([spaces.MultiBinary(1), spaces.MultiDiscrete([2], start=[3])]),
        )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed or 1)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), 0, False, False, {}


@pytest.mark.parametrize(
    ("moves", "answer"),
    [
        (spaces.Discrete(3, start=-1), lambda a, b: a - b),
        (spaces.MultiDiscrete([2, 3], start=[1, 0]), lambda a, b: np.array([1 + a, 2 * b])),
        (spaces.MultiBinary(2), lambda a, b: np.array([a, 1 - b], np.int8)),
        (spaces.Box(0, 10, (2,)), lambda a, b: np.array([2 + 5 * a, 9 - 8 * b], np.float32)),
    ],
    ids=["discrete", "multi-discrete", "multi-binary", "box"],
)
def test_nested_observations_and_each_kind_of_action(moves, answer):
    def master(seen):
        return answer(seen["side"] - 5, seen["rest"][1][0] - 3)

    env = Quiz(moves)
    pupil = dagger(env, master, patience=1, max_steps=40)
    assert (pupil.converged, len(pupil.visited)) == (True, 8)
    for seen in (env.observation_space.sample() for _ in range(20)):
        assert np.abs(pupil(seen) - master(seen)).max() < 1


def test_what_does_not_fit_is_refused():
    with pytest.raises(UserError, match="bounded Box"):
        dagger(Quiz(spaces.Box(-np.inf, np.inf)), lambda seen: 0)
    with pytest.raises(UserError, match="The teacher chose 7"):
        dagger(Quiz(spaces.Discrete(2)), lambda seen: 7)
    with pytest.raises(UserError, match="3 inputs and 2 actions"):
        dagger(Quiz(spaces.Discrete(2)), lambda seen: 0, brain=Npc.load().brain)
