"""One character of a brain: it owns the memory, so that the brain can stay shared."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from random import SystemRandom
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.decision import Decision
from npcbrain.brain.dice import MAX_SEED, MODULI
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, float32
from npcbrain.brain.memory import Given, given_in

if TYPE_CHECKING:
    from npcbrain.brain.brain import Brain, State


class Character:
    """`memory` is an array of numbers, laid out as in every export. A saved game can store it."""

    def __init__(
        self, brain: Brain, memory: Iterable[float] | None = None, seed: int | None = None
    ) -> None:
        self.brain = brain
        if memory is None and seed is None:
            seed = SystemRandom().randint(0, MAX_SEED)
        self.memory = brain.recall.fresh() if memory is None else self._loaded(memory)
        self._seed(seed)

    def _seed(self, seed: int | None) -> None:
        if seed is not None:
            end = self.brain.recall.slots.end
            self.memory[end:] = self.brain.recall.fresh(seed)[end:]

    def _loaded(self, memory: Iterable[float]) -> array[float]:
        name, recall = self.brain.name, self.brain.recall
        try:
            saved = array("d", list(memory))
        except TypeError:
            raise UserError("A memory is a list of numbers, as in `character.memory`.") from None
        fix = "It was saved with another brain, so spawn afresh."
        if len(saved) != recall.size:
            raise UserError(
                f"The memory of {name} has {recall.size} numbers, not {len(saved)}. {fix}"
            )
        dice = zip(saved[recall.slots.end :], MODULI, strict=False)
        if not recall.slots.fit(saved) or not all(0 <= part < end for part, end in dice):
            raise UserError(f"This memory holds other things than {name} remembers. {fix}")
        exact = recall.time_slots if recall.time_slots and recall.is_large(saved[1]) else []
        return array("d", (x if at in exact else float32(x) for at, x in enumerate(saved)))

    def reset(self, seed: int | None = None) -> None:
        """Forgets the past, as at the start of an episode. With no `seed`, the dice roll on."""
        self._seed(seed)
        for at in range(self.brain.recall.slots.end):
            self.memory[at] = 0

    def decide(self, state: State | None = None, /, **named: Any) -> Decision:
        """Like `Brain.decide`, for the game's inputs at the next moment."""
        if not self.brain.recall.size:
            return self.brain.decide(state, **named)
        return self._step(*self.brain.split_options(state, named))

    def play(self, inputs: ArrayLike, starts: Flags, given: Given | None) -> Iterator[Decision]:
        """Through consecutive moments [rows, inputs], of which `starts` marks those with no past.

        `given` replaces what some memories read.
        """
        for row, moment in enumerate(np.asarray(inputs, np.float64)):
            if starts[row]:
                self.reset()
            yield self._step(moment, {}, given_in(given, row))

    def _step(
        self, state: State, options: dict[str, Any], given: dict[int, float] | None = None
    ) -> Decision:
        brain, recall = self.brain, self.brain.recall
        memory = self.memory[:]  # A call that is refused must not count as a moment.
        inputs = brain.raw_inputs(state).tolist()
        if recall.clock is not None and recall.is_large(inputs[recall.clock]):
            inputs[recall.clock] = brain.unrounded(state, recall.clock)
        values, remembered = recall.read(memory, inputs, given)
        roll = partial(recall.roll, memory) if recall.slots.dice else None
        decision = brain.decide_state(np.array(values, np.float32), options, roll)
        if remembered:
            decision.in_range &= recall.is_sound(self.memory, inputs + values[len(inputs) :])
            recall.note(memory, decision.results)
            self.memory[:] = memory
        return decision
