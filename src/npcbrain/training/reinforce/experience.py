"""The steps that the replay learner keeps."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from npcbrain.brain.fields import Floats, Indices
from npcbrain.training.engines.flat_net import padded
from npcbrain.training.engines.replay_kernels import ENDED, UNKNOWN
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.rollout import Rollout

_ROWS = 1 << 15, 1 << 19  # at least, and at most
_MOST_VALUES = 1 << 24  # of all their features
_STORED = "states", "open", "taken", "rewards", "following"


class Experience:
    """A row is a state, with what was done in it and the row `following`, as far as that is known.
    When it is full, the older half goes."""

    def __init__(self, policy: Policy) -> None:
        self.policy, wide, outputs = policy, padded(policy.actor.inputs), len(policy.cuts)
        rows = int(np.clip(_MOST_VALUES // wide, *_ROWS))
        self.states = np.zeros((rows, len(policy.record.state)), np.float32)
        self.features = np.zeros((rows, wide), np.float32)
        self.open, self.taken = np.zeros((rows, outputs), bool), np.zeros((rows, outputs), "f")
        self.rewards, self.following = np.zeros(rows), np.zeros(rows, np.int64)
        self.count = 0
        self.waiting: Indices | None = None  # the rows in which the copies stand now

    @property
    def steps(self) -> tuple[Any, ...]:
        return self.features, self.open, self.taken, self.rewards, self.following

    def add(self, rollout: Rollout) -> None:
        if self.count + 3 * rollout.ended.size > len(self.states):
            self._halve()
        first = self._new(rollout.states[0]) if self.waiting is None else self.waiting
        fresh = self._new(np.concatenate([*rollout.states[1:], rollout.ahead, rollout.cut_off]))
        later, cut_off = np.split(fresh, [rollout.ended.size])
        later = later.reshape(rollout.ended.shape)
        rows, following = np.vstack([first, later[:-1]]), np.where(rollout.ended, ENDED, later)
        following[rollout.truncated], self.waiting = cut_off, later[-1]
        self.open[rows], self.taken[rows] = rollout.open, rollout.taken
        self.rewards[rows], self.following[rows] = rollout.rewards, following

    def _new(self, states: Floats) -> Indices:
        """The game's mask is known only once something is done in a state."""
        rows, policy = slice(self.count, self.count + len(states)), self.policy
        self.states[rows], self.features[rows] = states, policy.features(states)
        self.open[rows] = True if policy.is_free else policy.rules.decide_many(states).open
        self.following[rows], self.count = UNKNOWN, rows.stop
        return np.arange(rows.start, rows.stop)

    def _halve(self) -> None:
        gone, self.count = self.count // 2, self.count - self.count // 2
        for array in (self.states, *self.steps):
            array[: self.count] = array[gone : gone + self.count]
        self.following[self.following >= 0] -= gone
        self.waiting = None if self.waiting is None else self.waiting - gone

    def encode(self) -> None:
        """After the scales have moved."""
        self.features[: self.count] = self.policy.features(self.states[: self.count])

    def draw(self, random: np.random.Generator, batches: int, size: int) -> Indices:
        """[batches, size], of which half are among the latest tenth."""
        recent = max(1000, self.count // 10)
        spans = np.repeat([self.count, min(recent, self.count)], size // 2)
        rows = self.count - 1 - (random.random((batches, size)) * spans).astype(np.int64)
        while (unknown := self.following[rows] == UNKNOWN).any():
            rows[unknown] = random.integers(self.count, size=unknown.sum())
        return np.asarray(rows)

    def state(self) -> dict[str, Any]:
        return {name: torch.tensor(getattr(self, name)[: self.count]) for name in _STORED}

    def load_state(self, state: dict[str, Any]) -> None:
        self.count = len(state["states"])
        for name in _STORED:
            getattr(self, name)[: self.count] = state[name].numpy()
