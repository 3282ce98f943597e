"""Play with exploration, kept as arrays to learn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.memory import Recall
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Memories
from npcbrain.envs.wiring import Wiring
from npcbrain.training.reinforce.policy import Policy

_HOLD = 50


@dataclass(frozen=True)
class Rollout:
    """Arrays are [steps, copies, ...]."""

    states: Floats
    features: Floats
    open: Flags
    taken: Floats
    rewards: Doubles
    ended: Flags
    truncated: Flags
    live: Flags  # the game heeded the decision
    cut_off: Floats  # [truncations, padded features]: of each one's last state, in order
    ahead: Floats  # [copies, padded features]: of the state after the last step


class Explorer:
    """Goes on where the last rollout ended. It notes the reward and length of each episode.

    Fresh noise in every step only trembles on the spot. While it is `lost`, a copy keeps its noise
    for up to `_HOLD` steps on average, and so gets somewhere.
    """

    def __init__(
        self, game: Game, policy: Policy, random: np.random.Generator, lost: bool = False
    ) -> None:
        record = policy.record
        self.game, self.policy = game, policy
        self.wiring = Wiring(record, game)
        self.memories = Memories(
            Recall(record.inputs, record.memory, record.clock, record.delta), game.count
        )
        self.step = game.reset(int(random.integers(1 << 30, 1 << 31)))
        self.states = self.memories.states(self.wiring.inputs(self.step.inputs), self.step.fresh)
        self.running = np.zeros((2, game.count))
        self.left_at = game.steps  # Nobody else has played since, while the game's steps are these.
        self.begin_round(random, lost)

    def begin_round(self, random: np.random.Generator, lost: bool) -> None:
        self.random = random
        self.holds = _HOLD ** np.linspace(1, 0, self.game.count) if lost else None
        self.rewards: list[float] = []
        self.lengths: list[float] = []

    def _noise(self, steps: int) -> Floats:
        """[steps, copies, outputs]"""
        noise = self.policy.noise(self.random, steps, self.game.count)
        if self.holds is None:
            return noise
        drawn = self.random.random(noise.shape[:2]) * self.holds < 1
        latest = np.maximum.accumulate(drawn * np.arange(steps)[:, None])
        return np.asarray(noise[latest, np.arange(self.game.count)])

    def collect(self, steps: int) -> Rollout:
        policy, wiring, memories = self.policy, self.wiring, self.memories
        rows, last_states = [], [self.states[:0]]
        for noise in self._noise(steps):
            states, live = self.states, ~self.step.idle
            tried = policy.explore(states, wiring.allowed(self.step.mask), noise)
            memories.note(tried.results)
            step = self.step = self.game.step(wiring.results(tried.results))
            rows.append((states, *tried[:3], step.rewards, step.ended, step.truncated, live))
            self.running += step.rewards, live
            if step.ended.any():
                self.rewards += self.running[0, step.ended & ~step.void].tolist()
                self.lengths += self.running[1, step.ended & ~step.void].tolist()
                self.running[:, step.ended] = 0
                if len(cut := np.flatnonzero(step.truncated)):
                    last_states.append(memories.peek(wiring.inputs(step.last), cut))
            self.states = memories.states(wiring.inputs(step.inputs), step.fresh)
        self.left_at = self.game.steps
        ends = policy.features(np.concatenate(last_states)), policy.features(self.states)
        return Rollout(*map(np.array, zip(*rows, strict=True)), *ends)  # type: ignore[call-arg]


def advantages(
    rollout: Rollout, values: Doubles, cut_off: Doubles, gamma: float, gae: float
) -> Doubles:
    """[steps, copies], from the critic's `values` [steps + 1, copies] and those of `cut_off`.

    An episode that was terminated has no future. One that was truncated has that of its last state.
    """
    future = np.where(rollout.ended, 0.0, values[1:])
    future[rollout.truncated] = cut_off
    found = np.asarray(rollout.rewards + gamma * future - values[:-1]) * rollout.live
    carried = gamma * gae * ~rollout.ended
    for step in reversed(range(len(found) - 1)):
        found[step] += carried[step] * found[step + 1]
    return np.asarray(found)
