"""What a character remembers from one moment to the next. It is the reference for every export.

A memory is one array of float32, which is all 0 while there is no past. It holds 1 once there is;
then the clock's last time, if there is a clock; then the slots of each `Memory` in order.

A moment lasts 1, or as long as the clock has run on since the last: never less than 0, and 0 at
first. A moment in which an input is NaN that may not be absent is not remembered, and reads all 0.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping, MutableSequence, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from npcbrain.brain.expressions.tree import as_function
from npcbrain.brain.fields import Flags, Floats, float32
from npcbrain.brain.inputs import NEVER as NEVER
from npcbrain.brain.inputs import Input, Memory

NOTHING = -NEVER  # how an absent value is kept, since a saved game may have no NaN

Slots = MutableSequence[float]
Given = Mapping[int, tuple[Flags, Floats]]


def advance(
    spec: Memory, kept: Slots, at: int, args: Sequence[Any], elapsed: float, fresh: bool
) -> float:
    """Moves one memory on by a moment, and gives what it reads. Its slots begin at `kept[at]`."""
    op, before = spec.op, kept[at]
    if op == "decided":  # Its slot is filled after the decision.
        return float32(spec.first) if fresh else before
    if op == "since":
        kept[at] = 0.0 if args[0] else NEVER if fresh else before + elapsed
        return kept[at]
    if op == "held":  # -1 is kept while the condition does not hold.
        kept[at] = -1.0 if not args[0] else 0.0 if fresh or before < 0 else before + elapsed
        return max(kept[at], 0.0)

    now = args[0]
    absent = spec.optional and now != now
    if op in ("prev", "change"):
        last = at + spec.slots - 1
        stored = NOTHING if absent else now
        read = stored if fresh else kept[last]
        for slot in range(last, at, -1):
            kept[slot] = stored if fresh else kept[slot - 1]
        kept[at] = stored
    elif absent or (op == "last" and not all(args[1:])):
        kept[at] = read = NOTHING if fresh else before
    elif op == "last" or fresh or not abs(before) < NEVER:
        kept[at] = read = now
    else:
        share = float32(1 - 0.5 ** (elapsed / float32(spec.length)))
        kept[at] = before + float32(float32(now - before) * share)
        read = kept[at]
    if spec.optional and read == NOTHING:
        return math.nan
    return float32(now - read) if op == "change" else read


class Recall:
    """Steps the memory of one brain."""

    def __init__(
        self, inputs: Sequence[Input], memory: Sequence[Memory], clock: int | None
    ) -> None:
        self.memory, self.clock = memory, clock
        self.required = [index for index, spec in enumerate(inputs) if not spec.optional]
        *self.places, end = accumulate((m.slots for m in memory), initial=1 + (clock is not None))
        self.size = end if memory else 0
        self._arguments = [[as_function(arg) for arg in spec.args] for spec in memory]

    def fresh(self) -> array[float]:
        return array("f", bytes(4 * self.size))

    def read(
        self, kept: Slots, inputs: list[float], given: Mapping[int, float] | None = None
    ) -> tuple[list[float], bool]:
        """The state of this moment, and whether it is remembered. `given` replaces readings."""
        if not self.memory or any(inputs[index] != inputs[index] for index in self.required):
            return inputs + [0.0] * len(self.memory), False
        state, fresh, elapsed = list(inputs), not kept[0], 1.0
        kept[0] = 1.0
        if self.clock is not None:
            passed, kept[1] = float32(inputs[self.clock] - kept[1]), inputs[self.clock]
            elapsed = passed if passed > 0 and not fresh else 0.0
        for spec, at, arguments in zip(self.memory, self.places, self._arguments, strict=True):
            read = advance(spec, kept, at, [f(state) for f in arguments], elapsed, fresh)
            state.append(given.get(len(state), read) if given else read)
        return state, True

    def note(self, kept: Slots, results: Sequence[float]) -> None:
        """After a moment that is remembered: what was decided in it."""
        for spec, at in zip(self.memory, self.places, strict=True):
            if spec.op == "decided":
                kept[at] = results[spec.result]

    def recorded(
        self, inputs: Floats, starts: Flags, results: Any, given: Given | None = None
    ) -> Floats:
        """The states [rows, state] of moments whose decisions `results` [rows, results] are known.

        `starts` marks each row that has no past. `given` has the columns, by their place in the
        state, that a table spells out: in which rows, and their values.
        """
        states = np.zeros((len(inputs), inputs.shape[1] + len(self.memory)), np.float32)
        states[:, : inputs.shape[1]] = inputs
        rows = np.flatnonzero(~np.isnan(inputs[:, self.required]).any(axis=1))
        known = states[rows]
        fresh = np.diff(np.cumsum(starts)[rows], prepend=-1) > 0
        elapsed = np.ones(len(rows), np.float32)
        if self.clock is not None:
            with np.errstate(all="ignore"):
                passed = np.diff(known[:, self.clock], prepend=np.float32(0))
            elapsed = np.where((passed > 0) & ~fresh, passed, 0)
        for place, spec in enumerate(self.memory, inputs.shape[1]):
            if spec.op == "decided":
                earlier = np.roll(results[rows, spec.result], 1)
                known[:, place] = np.where(fresh, spec.first, earlier)
            else:
                kept = array("f", bytes(4 * spec.slots))
                columns = zip(*(arg.evaluate(known).tolist() for arg in spec.args), strict=True)
                moments = zip(columns, elapsed.tolist(), fresh.tolist(), strict=True)
                known[:, place] = [advance(spec, kept, 0, *moment) for moment in moments]
            if given and place in given:
                spelled, own = given[place]
                known[:, place] = np.where(spelled[rows], own[rows], known[:, place])
        states[rows] = known
        return states
