"""Play with exploration, kept as arrays to learn from."""

from __future__ import annotations

from concurrent.futures import Future
from itertools import repeat
from typing import NamedTuple

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Characters, free_results
from npcbrain.envs.several import Several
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
    cut_off: Floats  # [truncations, state]: each one's last, in order
    ahead: Floats  # [copies, state]: after the last step


class Explorer:
    """Each rollout goes on where the last one ended. It notes the reward and length of each
    episode of a round. Only the first `count` copies play."""

    def __init__(
        self, game: Game, policy: Policy, random: np.random.Generator, count: int | None = None
    ) -> None:
        self.game, self.policy, self.count = game, policy, count or game.count
        self.needed = np.arange(game.count) < self.count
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
        return self.characters.states(
            self.wiring.inputs(step.inputs), step.ended, self.seeds, self.needed
        )

    def begin_round(self, random: np.random.Generator, holds_noise: bool) -> None:
        """Fresh noise in every step only trembles on the spot. If it `holds_noise`, a copy keeps
        its own for up to `_HOLD` steps on average, and so gets somewhere."""
        self.random, self.holds_noise = random, holds_noise
        self.rewards: list[float] = []
        self.lengths: list[float] = []
        self._held: Floats | None = None

    def explore(self, steps: int, then: int = 0) -> Rollout:
        """So many steps of each copy. The next call will ask for those of `then`, if any."""
        noises = self.noise(steps)
        self._held = noises[-1]
        return self.collect(noises)

    def noise(self, steps: int) -> Floats:
        """[steps, copies, outputs]"""
        count, before = self.game.count, self._held
        noise = self.policy.noise(self.random, steps, count)
        if not self.holds_noise:
            return noise
        holds = _HOLD ** np.resize(np.linspace(1, 0, self.count), count)
        drawn = self.random.random((steps, count)) * holds < 1
        if before is not None:
            noise[0, ~drawn[0]] = before[~drawn[0]]
        latest = np.maximum.accumulate(np.where(drawn, np.arange(steps)[:, None], 0))
        return np.asarray(noise[latest, np.arange(count)])

    def collect(self, noises: Floats) -> Rollout:
        """A step for each of the `noises`."""
        policy, wiring, characters = self.policy, self.wiring, self.characters
        rows, last_states = [], [self.states[:0]]
        for noise in noises:
            states = self.states
            sample = policy.sample(states, wiring.allowed(self.step.mask, states), noise)
            if sample.ruled:
                results = characters.act(states, sample.ruled, sample.results)
            else:
                results = characters.remember(sample.results)
            step = self.step = self.game.step(wiring.results(results), self.needed)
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
        columns = [np.array(column)[:, : self.count] for column in zip(*rows, strict=True)]
        chose = free_results(policy.record.head, np.concatenate(columns[2])).any(axis=1)
        ends = np.concatenate(last_states), self.states[: self.count]
        return Rollout._make([*columns, chose.reshape(len(noises), -1), *ends])


class Explorers(Explorer):
    """One for each process of a game, in a thread of its own. So no process waits for another, and
    all play the next rollout while the learner works on the last. They play a copy of the policy,
    which is one rollout behind whatever the timing, so that a run repeats."""

    game: Several

    def __init__(
        self, game: Several, policy: Policy, random: np.random.Generator, count: int | None = None
    ) -> None:
        self.game, self.policy, parts = game, policy, game.parts
        each = count and -(-count // len(parts))
        self._each = list(
            game.threads.map(
                Explorer, parts, repeat(policy), random.spawn(len(parts)), repeat(each)
            )
        )
        self.count = sum(explorer.count for explorer in self._each)
        self._pending: list[Future[Rollout]] = []
        self.left_at = game.steps

    def begin_round(self, random: np.random.Generator, holds_noise: bool) -> None:
        super().begin_round(random, holds_noise)
        for explorer, own in zip(self._each, random.spawn(len(self._each)), strict=True):
            explorer.begin_round(own, holds_noise)

    def explore(self, steps: int, then: int = 0) -> Rollout:
        parts = [future.result() for future in self._pending or self._start(steps)]
        self.game.tally()
        self.left_at = self.game.steps
        self.rewards = [reward for explorer in self._each for reward in explorer.rewards]
        self.lengths = [length for explorer in self._each for length in explorer.lengths]
        self._pending = self._start(then) if then else []

        *columns, cut_off, ahead = zip(*parts, strict=True)
        # The truncations go by step, and within one by copy.
        order = np.concatenate([part.truncated.nonzero()[0] for part in parts]).argsort(stable=True)
        states = np.concatenate(columns[0], axis=1)
        features = self.policy.features(np.concatenate(states)).reshape(*states.shape[:2], -1)
        rest = (np.concatenate(column, axis=1) for column in columns[2:])
        ends = np.concatenate(cut_off)[order], np.concatenate(ahead)
        return Rollout._make([states, features, *rest, *ends])

    def _start(self, steps: int) -> list[Future[Rollout]]:
        for explorer in self._each:
            explorer.policy, explorer.game.limit = self.policy.snapshot(), self.game.limit
        return [self.game.threads.submit(explorer.explore, steps) for explorer in self._each]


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
