"""`brain/memory.py` in whole numbers. The layout is the same, and each slot has its value's scale.

An absent value is kept as `ABSENT`. Timers stop at `LONGEST`, and the clock wraps around.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from npcbrain.brain.clock import Tick
from npcbrain.brain.inputs import Memory
from npcbrain.brain.memory import Kept, Recall, advance
from npcbrain.brain.quantized.rules import ABSENT, INT_MAX, SUM_MAX

NEVER = INT_MAX
LONGEST = SUM_MAX - 1  # The net's view of a timer ends at `SUM_MAX`, which so means never.
# Formulas clamp what they read, so a difference of two times is sure only below this.
CLOCK_LIMIT = 2**28


def wrapped(time: Any) -> Any:
    """Its low 32 bits, as a cast in C gives them."""
    return (time + 2**31) % 2**32 - 2**31


def bounded(number: float) -> float:
    """So that the difference of two fits 32 bits."""
    return max(-SUM_MAX, min(number, SUM_MAX))


class WholeTick(Tick):
    never = NEVER

    @staticmethod
    def rounded(value: float) -> float:
        return int(value)

    def later(self, timer: float) -> float:
        return min(timer + self.elapsed, LONGEST)


class WholeRecall(Recall):
    """Each memory's `first` and `length` must be at its scale."""

    def tick(self, kept: Kept, inputs: Sequence[float], fresh: bool, doubles: bool = True) -> Tick:
        if self.clock is None:
            return WholeTick(1)
        elapsed = inputs[self.clock]
        if not self.delta:
            elapsed, kept[1] = wrapped(elapsed - kept[1]), elapsed
        return WholeTick(0 if fresh else max(elapsed, 0))

    def is_sound(self, before: Kept, state: Sequence[float], doubles: bool = True) -> bool:
        return self.slots.fit(before)

    @staticmethod
    def advance(
        spec: Memory, kept: Kept, at: int, args: Sequence[Any], tick: Tick, fresh: bool
    ) -> float:
        if spec.op not in ("last", "prev", "change"):
            is_never = spec.op == "since" and kept[at] == NEVER
            return advance(spec, kept, at, args, tick, fresh or is_never)
        now = args[0]
        if spec.op == "last":
            kept[at] = now if now > ABSENT and all(args[1:]) else ABSENT if fresh else kept[at]
            return kept[at]
        line = [now, *([now] * spec.slots if fresh else kept[at : at + spec.slots])]
        *kept[at : at + spec.slots], read = line
        if spec.op == "prev":
            return int(read)
        absent = spec.optional and min(now, read) <= ABSENT
        return ABSENT if absent else bounded(now) - bounded(read)
