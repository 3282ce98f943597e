"""One character of a brain: it owns the memory, so that the brain can stay shared."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from npcbrain.brain.decision import Decision
from npcbrain.brain.errors import UserError

if TYPE_CHECKING:
    from npcbrain.brain.brain import Brain, State


class Character:
    """`memory` is an array of float32, laid out as in every export. A saved game can store it."""

    def __init__(self, brain: Brain, memory: Iterable[float] | None = None) -> None:
        self.brain = brain
        try:
            self.memory = brain.recall.fresh() if memory is None else array("f", memory)
        except TypeError:
            raise UserError("A memory is a list of numbers, as in `character.memory`.") from None
        if len(self.memory) != brain.recall.size:
            raise UserError(
                f"The memory of {brain.name} has {brain.recall.size} numbers, not "
                f"{len(self.memory)}. It was saved with another brain, so spawn afresh."
            )

    def reset(self) -> None:
        """Forgets the past, as at the start of an episode."""
        self.memory[:] = self.brain.recall.fresh()

    def decide(self, state: State | None = None, /, **named: Any) -> Decision:
        """Like `Brain.decide`, for the game's inputs at the next moment."""
        brain, recall = self.brain, self.brain.recall
        if not recall.memory:
            return brain.decide(state, **named)
        state, options = brain.split_options(state, named)
        memory = self.memory[:]  # A call that is refused must not count as a moment.
        values, remembered = recall.read(memory, brain.raw_inputs(state).tolist())
        decision = brain.decide(np.array(values, np.float32), **options)
        if remembered:
            recall.note(memory, decision.results)
            self.memory[:] = memory
        return decision
