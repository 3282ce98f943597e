"""Whole episodes, played by a brain or by the game's own player."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.heads import ChoiceHead, Head, sections
from npcbrain.brain.memory import Recall
from npcbrain.envs.game import Game
from npcbrain.envs.wiring import Wiring


class Memories:
    """One for each copy of a game, stepped as `Character` steps its own."""

    def __init__(self, recall: Recall, count: int) -> None:
        self.recall = recall
        self.kept = [recall.fresh() for _ in range(count)]
        self.remembered = [False] * count

    def states(self, inputs: Floats, fresh: Flags, needed: Flags | None = None) -> Floats:
        """[copies, inputs] → [copies, state], a moment further."""
        recall = self.recall
        if not recall.memory:
            return inputs
        states = np.zeros((len(inputs), inputs.shape[1] + len(recall.memory)), np.float32)
        for copy, row in enumerate(inputs.tolist()):
            if fresh[copy]:
                self.kept[copy] = recall.fresh()
            if needed is None or needed[copy]:
                states[copy], self.remembered[copy] = recall.read(self.kept[copy], row)
        return states

    def peek(self, inputs: Floats, copies: Indices) -> Floats:
        """The states that those copies would have next. Nothing is remembered."""
        rows = (self.recall.read(self.kept[n][:], inputs[n].tolist())[0] for n in copies)
        return np.array(list(rows), np.float32)

    def note(self, results: Doubles) -> None:
        if self.recall.memory:
            for kept, row, noted in zip(self.kept, results.tolist(), self.remembered, strict=True):
                if noted:
                    self.recall.note(kept, row)


@dataclass(frozen=True)
class Episodes:
    rewards: Doubles  # [episodes]
    lengths: Indices  # [episodes]
    states: Floats  # [moments, state], one episode after the other
    results: Doubles  # [moments, results]
    fault: BaseException | None = None  # what ended play early, in the middle of an episode

    @property
    def mean(self) -> float:
        return float(self.rewards.mean())

    @property
    def numbers(self) -> Indices:
        """[moments]: the episode of each."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def summary(self, head: Head) -> dict[str, Any]:
        """What `npcbrain evaluate --env --json` prints."""
        names = [output.name for output in head.outputs]
        shares: dict[str, float] = {}
        axes: dict[str, float] = {}
        for each in sections(head):
            own, called = each.of(self.results), names[each.outputs]
            if isinstance(each.head, ChoiceHead):
                own = own[:, None] == np.arange(len(called))
            means = dict(zip(called, own.mean(axis=0).tolist(), strict=True))
            (axes if each.head.kind == "axes" else shares).update(means)
        half = margin(self.rewards)
        return {
            "episodes": len(self.rewards),
            "mean_reward": self.mean,
            "mean_reward_interval": [self.mean - half, self.mean + half] if half < np.inf else None,
            "mean_steps": float(self.lengths.mean()),
            "shares": shares,
            "axes": axes,
            "switches": self._switches(head),
            "rewards": self.rewards.tolist(),
        }

    def _switches(self, head: Head) -> float:
        """The share of steps in which an action or button changes, or an axis by a tenth."""
        spans = [axis.max - axis.min for axis in getattr(head, "axes", ())]
        least = np.pad(spans, (self.results.shape[1] - len(spans), 0)) / 10
        moved = (np.abs(np.diff(self.results, axis=0)) > least).any(axis=1)
        within = np.diff(self.numbers) == 0
        return float(moved[within].mean()) if within.any() else 0.0


def standard_error(rewards: Doubles) -> float:
    return float(rewards.std(ddof=1) / math.sqrt(len(rewards))) if len(rewards) > 1 else math.inf


def margin(rewards: Doubles) -> float:
    """Half of the mean's 95% interval. Student's t is by its series from 5 episodes on."""
    n = max(len(rewards) - 1, 1)
    t = {1: 12.706, 2: 4.303, 3: 3.182}.get(n, 1.96 + 2.372 / n + 2.823 / n**2 + 2.556 / n**3)
    return t * standard_error(rewards)


def play(
    game: Game, brain: Brain | None, episodes: int, seed: int, salvage: bool = False
) -> Episodes:
    """Each copy has its own share of the episodes. Taking the first to end would favour the short.

    With no brain, the states and results are in the game's own terms. With `salvage`, Ctrl-C or a
    game that fails ends play, and what was played until then is given.
    """
    moments, fault = [], None
    try:
        for moment in _moments(game, brain, episodes, seed):
            moments.append(moment)
    except (Exception, KeyboardInterrupt) as error:
        if not (salvage and any(len(moment[0]) for moment in moments)):
            raise
        fault = error
    numbers, rewards, states, results = map(np.concatenate, zip(*moments, strict=True))
    which = np.unique(numbers, return_inverse=True)[1] if fault else numbers
    order = which.argsort(kind="stable")
    totals = np.bincount(which, rewards).astype(np.float64)
    return Episodes(totals, np.bincount(which), states[order], results[order], fault)


def _moments(
    game: Game, brain: Brain | None, episodes: int, seed: int
) -> Iterator[tuple[Indices, Doubles, Floats, Doubles]]:
    """For each step, of the copies that played it: the episode, reward, state and results."""
    if brain:
        wiring = Wiring(brain.record, game)
        memories = Memories(brain.recall, game.count)
    step, numbers = game.reset(seed), np.arange(game.count)
    while (needed := numbers < episodes).any():
        live = needed & ~step.idle
        if brain:
            states = memories.states(wiring.inputs(step.inputs), step.fresh, needed)
            outputs = brain.decide_many(states, wiring.allowed(step.mask)).outputs
            results = outputs.reshape(game.count, -1).astype(np.float64)
            memories.note(results)
            step = game.step(wiring.results(results), needed)
        else:
            states, step = step.inputs, game.step(None, needed)
            assert step.played is not None
            results = step.played
        yield numbers[live], step.rewards[live], states[live], results[live]
        numbers = numbers + game.count * step.ended
