"""A speaker sees a lamp and says a word. Both get a point if the listener then names the lamp."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Radio(ParallelEnv):
    possible_agents = ("speaker_0", "listener_0")

    def observation_space(self, agent):
        return spaces.Discrete(2 if agent == "speaker_0" else 3)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.has_spoken = [*self.possible_agents], False
        self.lamp = int(np.random.default_rng(seed).integers(2))
        return {"speaker_0": self.lamp, "listener_0": 2}, {}

    def step(self, actions):
        over, self.has_spoken = self.has_spoken, True
        seen = {"speaker_0": self.lamp, "listener_0": actions["speaker_0"]}
        shared = over and actions["listener_0"] == self.lamp, over, False
        return seen, *(dict.fromkeys(self.agents, each) for each in shared), {}


parallel_env = Radio
