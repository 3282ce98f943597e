"""The search for a counter-example: a sample, and then evolution from its narrowest states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import Shortlist
from npcbrain.audit.proof.rules import in_range
from npcbrain.audit.solver import rounded
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Floats

_SAMPLES = 1024
_GENERATIONS, _PARENTS, _CHILDREN = 16, 24, 200


def children(
    found: Floats, ends: Any, span: Any, space: Space, random: np.random.Generator
) -> Floats:
    """Differential evolution, from states that are sorted with the best first.

    The children keep within the `ends` [2, state]. `span` [state] is the scale of a random nudge.
    """
    shape, column = (_CHILDREN, found.shape[1]), (_CHILDREN, 1)
    among = np.minimum(random.choice([_PARENTS, len(found)], _CHILDREN), len(found))
    parents, first, second = found[random.integers(among, size=(3, _CHILDREN))].astype(float)
    states = parents + np.nan_to_num(first - second) * random.uniform(-1, 1, column).clip(0)
    nudged = states + random.normal(size=shape) * span * 10 ** random.uniform(-3, 0.5, shape)
    changed = np.where(random.random(shape) < 0.5, first, nudged)
    states = np.where(random.random(shape) < random.uniform(0, 0.7, column) ** 2, changed, states)
    moved = np.where(space.whole, np.round(states), states).clip(*ends)
    return space.memories.settled(np.where(states == parents, parents, moved).astype(np.float32))


class Attack:
    """Keeps up to `examples` states that break the expectation, and some that nearly do."""

    def __init__(
        self,
        check: Check,
        space: Space,
        lawful: Node,
        examples: int,
        seed: int,
        bounds: Sequence[Any] = (),
    ) -> None:
        """It keeps to states that are `lawful`. `bounds` are the ends of each place, and then those
        of its usual values; by default the space's."""
        self.check, self.space, self.random = check, space, np.random.default_rng(seed)
        self.lawful, size = lawful, len(space.low)
        self.broken, self.close = Shortlist(examples, size), Shortlist(2 * _PARENTS, size)
        low, high, least, most = (
            x[:size].astype(float) for x in bounds or [space.low, space.high] * 2
        )
        self.ends = low, high
        # The part that is sampled: less `never`, and near the usual values where there is no bound.
        self.first = np.maximum(low, np.minimum(least, high - (most - least)))
        self.last = np.minimum(high, np.maximum(most, low + (most - least)))

    def sample(self) -> Floats:
        """States where `when` holds, spread evenly where that is feasible."""
        space, random, shape = self.space, self.random, (4 * _SAMPLES, len(self.first))
        states = self.first + random.random(shape) * (self.last - self.first + space.whole)
        states = rounded(states - space.whole / 2, self.first, self.last, space.whole)
        special = space.has_special & (random.random(shape) < 0.15)
        drawn = space.memories.settled(np.where(special, space.special, states).astype(np.float32))
        states = self._lawful(drawn)
        if len(states) < _SAMPLES // 8:
            aimed = space.meeting(self.check.expectation.when.tree, _SAMPLES // 2)
            states = self._lawful(np.concatenate([states, aimed, self.far(drawn)]))
        return states[:_SAMPLES]

    def far(self, states: Floats) -> Floats:
        """The same with some values at the ends of their ranges, or far out if there are none."""
        shares = self.random.uniform(0, 1, (len(states), 1))
        ends = np.where(self.random.random(states.shape) < 0.5, self.first, self.last)
        unbounded = (self.ends[0] < self.first) | (self.ends[1] > self.last)
        ends = np.where(unbounded, states * 10 ** (4 * shares), ends)
        moved = np.where(self.random.random(states.shape) < shares, ends, states)
        moved = np.where(self.space.whole, np.round(moved), moved).clip(*self.ends)
        return self.space.memories.settled(moved.astype(np.float32))

    def _lawful(self, states: Floats) -> Floats:
        """Those that a proof covers."""
        return in_range(self.space, states[self.lawful.evaluate(states)])

    def note(self, states: Floats) -> None:
        """Tries them. `decide` confirms each that is kept as broken."""
        if self.space.record.memory:
            states = np.concatenate([states, self.space.memories.settled(states)])
        if len(states := self._lawful(states)):
            check, made = self.check, self.check.brain.decide_many(states)
            margins = check.margins(states, made)
            self.broken.add(states, check.breaks(states, check.worst(made)), -margins)
            self.close.add(states, margins < np.inf, -margins)

    def descend(self) -> None:
        """It needs no derivative, so it sees steps, whole numbers and the edges of rules."""
        for _ in range(_GENERATIONS):
            if len(self.broken.states) == self.broken.room or not len(self.close.states):
                break
            span = self.last - self.first
            self.note(children(self.close.states, self.ends, span, self.space, self.random))
