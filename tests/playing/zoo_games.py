"""In parallel: each agent sees a lamp, and names it. The game is `pettingzoo:zoo_games`."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Lamps(ParallelEnv):
    """Two `red` agents share a point for each who is right. Each `wild` one is of another kind, and
    takes a point from both if it says 2. With `frail`, red_1 is out after a step."""

    metadata = {"name": "lamps"}  # noqa: RUF012

    def __init__(self, wild=0, frail=False):
        self.possible_agents, self.frail = ["red_0", "red_1", *["wild_0"][:wild]], frail

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(3 if agent == "wild_0" else 2)

    def reset(self, seed=None, options=None):
        self.agents, self.time, self.dice = [*self.possible_agents], 0, np.random.default_rng(seed)
        return self.look(), {}

    def look(self):
        self.lamps = {agent: int(self.dice.integers(2)) for agent in self.agents}
        return self.lamps

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        taken = actions.get("wild_0") == 2
        shared = sum(actions[a] == self.lamps[a] for a in self.agents if a != "wild_0") - taken
        rewards = {agent: taken if agent == "wild_0" else shared for agent in self.agents}
        out = {agent: self.frail and agent == "red_1" for agent in self.agents}
        self.time, seen = self.time + 1, self.look()
        cut = dict.fromkeys(self.agents, self.time == 4)
        self.agents = [agent for agent in self.agents if not (out[agent] or cut[agent])]
        return seen, rewards, out, cut, {}


parallel_env = Lamps
