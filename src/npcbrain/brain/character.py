"""One character of a brain: it owns the memory, so that the brain can stay shared."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from functools import partial
from random import SystemRandom
from typing import TYPE_CHECKING, Any

import numpy as np

from npcbrain.brain.decision import Decision
from npcbrain.brain.dice import MAX_SEED, MODULI, seeded
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import float32

if TYPE_CHECKING:
    from npcbrain.brain.brain import Brain, State


class Character:
    """`memory` is an array of numbers, laid out as in every export. A saved game can store it."""

    def __init__(
        self, brain: Brain, memory: Iterable[float] | None = None, seed: int | None = None
    ) -> None:
        self.brain = brain
        self.memory = brain.recall.fresh() if memory is None else self._loaded(memory)
        if seed is None and memory is None and brain.recall.slots.dice:
            seed = SystemRandom().randint(0, MAX_SEED)
        if seed is not None:
            self._set_dice(seeded(seed))

    def _set_dice(self, dice: Iterable[float]) -> None:
        if slots := self.brain.recall.slots.dice:
            self.memory[slots] = array("d", dice)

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
        dice = zip(saved[recall.slots.dice or slice(0)], MODULI, strict=False)
        if not recall.slots.fit(saved) or not all(0 <= part < end for part, end in dice):
            raise UserError(f"This memory holds other things than {name} remembers. {fix}")
        exact = recall.time_slots if recall.time_slots and recall.is_large(saved[1]) else []
        return array("d", (x if at in exact else float32(x) for at, x in enumerate(saved)))

    def reset(self, seed: int | None = None) -> None:
        """Forgets the past, as at the start of an episode. With no `seed`, the dice roll on."""
        slots = self.brain.recall.slots.dice or slice(0)
        dice = self.memory[slots].tolist() if seed is None else seeded(seed)
        self.memory[:] = self.brain.recall.fresh()
        self._set_dice(dice)

    def decide(self, state: State | None = None, /, **named: Any) -> Decision:
        """Like `Brain.decide`, for the game's inputs at the next moment."""
        brain, recall = self.brain, self.brain.recall
        if not recall.size:
            return brain.decide(state, **named)
        state, options = brain.split_options(state, named)
        memory = self.memory[:]  # A call that is refused must not count as a moment.
        inputs = brain.raw_inputs(state).tolist()
        if recall.clock is not None and recall.is_large(inputs[recall.clock]):
            inputs[recall.clock] = brain.unrounded(state, recall.clock)
        values, remembered = recall.read(memory, inputs)
        roll = partial(recall.roll, memory) if recall.slots.dice else None
        decision = brain.decide_state(np.array(values, np.float32), options, roll)
        if remembered:
            decision.in_range &= recall.is_sound(self.memory, inputs + values[len(inputs) :])
            recall.note(memory, decision.results)
            self.memory[:] = memory
        return decision
