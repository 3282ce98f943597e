"""Play with exploration, kept as arrays to learn from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Characters, free_results
from npcbrain.envs.wiring import Wiring
from npcbrain.training.reinforce.policy import Policy

_HOLD = 50  # steps


class Rollout(NamedTuple):
    """Arrays are [steps, copies, ...]."""

    states: Floats
    features: Floats
    open: Flags
    taken: Floats
    rewards: Doubles
    ended: Flags
    truncated: Flags
    chose: Flags  # the net had a choice
    cut_off: Floats  # [truncations, padded features]: of each one's last state, in order
    ahead: Floats  # [copies, padded features]: of the state after the last step


class Explorer:
    """Each rollout goes on where the last one ended. It notes the reward and length of each
    episode of a round."""

    def __init__(self, game: Game, policy: Policy, random: np.random.Generator) -> None:
        self.game, self.policy = game, policy
        self.wiring = Wiring(policy.record, game)
        self.characters = Characters(policy.rules.record, game.count)
        seed = int(random.integers(1 << 30, 1 << 31))
        self.step, self.seeds = game.reset(seed), seed + np.arange(game.count)
        self.states = self._next_states()
        self.running = np.zeros((2, game.count))  # the reward and length of each copy's episode
        self.left_at = game.steps  # Nobody else has played since, while the game's steps are these.
        self.begin_round(random, False)

    def _next_states(self) -> Floats:
        step = self.step
        self.seeds += self.game.count * step.ended
        return self.characters.states(self.wiring.inputs(step.inputs), step.ended, self.seeds)

    def begin_round(self, random: np.random.Generator, holds_noise: bool) -> None:
        """Fresh noise in every step only trembles on the spot. If it `holds_noise`, a copy keeps
        its own for up to `_HOLD` steps on average, and so gets somewhere."""
        self.random, self.holds_noise = random, holds_noise
        self.rewards: list[float] = []
        self.lengths: list[float] = []

    def _noise(self, steps: int) -> Floats:
        """[steps, copies, outputs]"""
        count = self.game.count
        noise = self.policy.noise(self.random, steps, count)
        if not self.holds_noise:
            return noise
        drawn = self.random.random((steps, count)) * _HOLD ** np.linspace(1, 0, count) < 1
        latest = np.maximum.accumulate(np.where(drawn, np.arange(steps)[:, None], 0))
        return np.asarray(noise[latest, np.arange(count)])

    def collect(self, steps: int) -> Rollout:
        policy, wiring, characters = self.policy, self.wiring, self.characters
        rows, last_states = [], [self.states[:0]]
        for noise in self._noise(steps):
            states = self.states
            sample = policy.sample(states, wiring.allowed(self.step.mask, states), noise)
            if sample.ruled:
                results = characters.act(states, sample.ruled, sample.results)
            else:
                results = characters.remember(sample.results)
            step = self.step = self.game.step(wiring.results(results))
            rows.append((states, *sample[:3], step.rewards, step.ended, step.truncated))
            self.running[0] += step.rewards
            self.running[1] += 1
            if step.ended.any():
                rewards, lengths = self.running[:, step.ended & ~step.void].tolist()
                self.rewards += rewards
                self.lengths += lengths
                self.running[:, step.ended] = 0
                if len(cut := np.flatnonzero(step.truncated)):
                    last_states.append(characters.peek(wiring.inputs(step.last), cut))
            self.states = self._next_states()
        self.left_at = self.game.steps
        columns = [np.array(column) for column in zip(*rows, strict=True)]
        chose = free_results(policy.record.head, np.concatenate(columns[2])).any(axis=1)
        ends = policy.features(np.concatenate(last_states)), policy.features(self.states)
        return Rollout._make([*columns, chose.reshape(steps, -1), *ends])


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
    found = np.asarray(rollout.rewards + gamma * future - values[:-1])
    carried = gamma * np.where(rollout.chose[1:], gae, 1) * ~rollout.ended[:-1]
    for step in reversed(range(len(found) - 1)):
        found[step] += carried[step] * found[step + 1]
    return found
