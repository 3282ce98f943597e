"""`brain/memory.py` in whole numbers. The layout is the same, and each slot has its value's scale.

An absent value is kept as `ABSENT`. Timers stop at `LONGEST`, and the clock wraps around.
"""

from __future__ import annotations

from collections.abc import MutableSequence, Sequence
from typing import Any

from npcbrain.brain.inputs import Memory
from npcbrain.brain.quantized.rules import ABSENT, INT_MAX, SUM_MAX

NEVER = INT_MAX
LONGEST = SUM_MAX - 1  # The net's view of a timer ends at `SUM_MAX`, which so means never.
# Formulas clamp what they read, so a difference of two times is sure only below this.
CLOCK_LIMIT = 2**28


def wrapped(time: Any) -> Any:
    """Its low 32 bits, as a cast in C gives them."""
    return (time + 2**31) % 2**32 - 2**31


def tick(kept: MutableSequence[int], time: int, fresh: bool) -> int:
    """Moves the clock's slot on, and gives the time that has passed."""
    earlier, kept[1] = kept[1], time
    return 0 if fresh else max(int(wrapped(time - earlier)), 0)


def bounded(number: int) -> int:
    """So that the difference of two fits 32 bits."""
    return max(-SUM_MAX, min(number, SUM_MAX))


def advance(
    spec: Memory,
    kept: MutableSequence[int],
    at: int,
    args: Sequence[Any],
    elapsed: int,
    fresh: bool,
) -> int:
    """Moves one memory on by a moment, and gives what it reads. `spec.first` is at its scale."""
    op, before = spec.op, kept[at]
    if op == "decided":
        return int(spec.first) if fresh else before
    longer = min(before + elapsed, LONGEST)
    if op == "since":
        kept[at] = 0 if args[0] else NEVER if fresh or before == NEVER else longer
        return kept[at]
    if op == "held":
        kept[at] = -1 if not args[0] else 0 if fresh or before < 0 else longer
        return max(kept[at], 0)

    now = args[0]
    if op == "last":
        kept[at] = now if now > ABSENT and all(args[1:]) else ABSENT if fresh else before
        return kept[at]
    line = [now, *([now] * spec.slots if fresh else kept[at : at + spec.slots])]
    *kept[at : at + spec.slots], read = line
    if op == "prev":
        return int(read)
    return ABSENT if spec.optional and min(now, read) <= ABSENT else bounded(now) - bounded(read)
