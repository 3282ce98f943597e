"""Play with exploration, kept as arrays to learn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Characters, free_results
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
    chose: Flags  # and the net had a choice in it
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
        self.characters = Characters(policy.blank, game.count)
        seed = int(random.integers(1 << 30, 1 << 31))
        self.step, self.seeds = game.reset(seed), seed + np.arange(game.count)
        self.states = self._next_states()
        self.running = np.zeros((2, game.count))
        self.left_at = game.steps  # Nobody else has played since, while the game's steps are these.
        self.begin_round(random, lost)

    def _next_states(self) -> Floats:
        step = self.step
        self.seeds += self.game.count * step.ended
        return self.characters.states(self.wiring.inputs(step.inputs), step.fresh, self.seeds)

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
        policy, wiring, characters = self.policy, self.wiring, self.characters
        rows, last_states = [], [self.states[:0]]
        for noise in self._noise(steps):
            states, live = self.states, ~self.step.idle
            tried = policy.explore(states, wiring.allowed(self.step.mask), noise)
            characters.settle(tried.results, tried.ruled)
            step = self.step = self.game.step(wiring.results(tried.results))
            rows.append((states, *tried[:3], step.rewards, step.ended, step.truncated, live))
            self.running += step.rewards, live
            if step.ended.any():
                self.rewards += self.running[0, step.ended & ~step.void].tolist()
                self.lengths += self.running[1, step.ended & ~step.void].tolist()
                self.running[:, step.ended] = 0
                if len(cut := np.flatnonzero(step.truncated)):
                    last_states.append(characters.peek(wiring.inputs(step.last), cut))
            self.states = self._next_states()
        self.left_at = self.game.steps
        ends = policy.features(np.concatenate(last_states)), policy.features(self.states)
        columns = [np.array(column) for column in zip(*rows, strict=True)]
        open_, live = columns[2], columns[-1]
        free = free_results(policy.record.head, np.concatenate(open_)).any(axis=1)
        return Rollout(*columns, live & free.reshape(live.shape), *ends)  # type: ignore[call-arg]


def advantages(
    rollout: Rollout, values: Doubles, cut_off: Doubles, gamma: float, gae: float
) -> Doubles:
    """[steps, copies], from the critic's `values` [steps + 1, copies] and those of `cut_off`.

    An episode that was terminated has no future. One that was truncated has that of its last state.
    Steps in which the net had no choice count in full for the choice that led to them, so λ fades
    by choices.
    """
    future = np.where(rollout.ended, 0.0, values[1:])
    future[rollout.truncated] = cut_off
    found = np.asarray(rollout.rewards + gamma * future - values[:-1]) * rollout.live
    carried = gamma * np.where(rollout.chose[1:], gae, 1) * ~rollout.ended[:-1]
    for step in reversed(range(len(found) - 1)):
        found[step] += carried[step] * found[step + 1]
    return np.asarray(found)
