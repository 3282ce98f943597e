"""A character's memory, for every export. `brain/memory.py` is the reference."""

from __future__ import annotations

from typing import Any

from npcbrain.brain.quantized.memory import LONGEST
from npcbrain.brain.quantized.rules import INT_MAX, SUM_MAX
from npcbrain.export.program.arithmetic import clamp, flag, is_absent, lesser, magnitude
from npcbrain.export.program.terms import (
    Index,
    authored,
    b,
    inlined,
    inputs,
    is_nan,
    memory,
    number,
    results,
    rounded,
    routine,
    s,
)


@inlined
def is_own() -> bool:
    """Whether a memory has no past, or one that means to this brain what it meant when saved."""
    return memory[0] == 0 or memory[0] == 1 or (b.record.stamped and memory[0] == s.STAMP)


@routine
def sort_slots() -> None:
    """Those of a memory from a brain of version 2 lie in the order of the task's lines."""
    for k in range(len(b.recall.slots.swaps)):
        moved = memory[k]
        memory[k] = memory[s.SWAPS[k]]
        memory[s.SWAPS[k]] = moved


@routine
def ticks(earlier: float, time: float) -> float:
    """How far a clock that wraps around has run on. More than half a round counts as backwards."""
    if earlier < 0 and time > earlier + INT_MAX:
        return 0.0
    if time < 0 and earlier > time + INT_MAX + 1:
        return time + INT_MAX - earlier + INT_MAX + 2
    return time - earlier if time > earlier else 0.0


@routine
def recall() -> None:
    """Moves the memory on by a moment, and works out all that the brain knows in it."""
    s.sound = is_own()
    s.remembers = True
    for i in range(s.INPUT_COUNT):
        s.known[i] = inputs[i]
        if not b.lists:
            s.remembers &= s.OPTIONAL[i] > 0 or not is_nan(inputs[i])
    if b.lists:
        for i in range(len(b.record.given)):
            s.remembers &= s.OPTIONAL[i] > 0 or not is_nan(inputs[i])
    if not s.remembers:
        if b.remembers:
            for i in range(s.INPUT_COUNT, s.STATE_COUNT):
                s.known[i] = 0.0
        for stage in authored.stages:
            authored.derive(stage)
        return
    if b.recall.slots.swaps and memory[0] == 1:
        sort_slots()
    if b.remembers:
        fresh = memory[0] == 0 or not s.sound
    memory[0] = s.STAMP
    if b.record.delta and authored.is_timed:
        passed: Any = s.known[s.PLACES[b.record.clock]]
        longest: Any = passed if b.integer else (passed if passed < s.NEVER else s.NEVER)
        elapsed = longest if passed > 0 and not fresh else 0.0
    elif authored.has_clock:
        time = s.known[s.PLACES[b.record.clock]]
        if s.keeps_doubles:
            if is_large(time):
                # A clock that stands still on a 32-bit float was rounded before it was passed.
                s.sound &= fresh or s.clock != memory[1] or s.clock != time
                s.sound &= not b.recall.timing.subtracts
                time = s.clock
        elif s.watches_clock:
            s.sound &= not is_large(time)
        if authored.is_timed and b.integer:
            elapsed = 0.0 if fresh else ticks(memory[1], time)
        elif authored.is_timed:
            elapsed = rounded(time - memory[1]) if time > memory[1] and not fresh else 0.0
        if authored.has_float_timers:
            earlier = memory[1] if elapsed > 0 else time
        memory[1] = time
    for place in authored.memories:
        authored.derive(place)
        if authored.has_float_timers:
            authored.remember(place, fresh, elapsed, earlier, time)
        else:
            authored.remember(place, fresh, elapsed if authored.is_timed else 1.0)
    authored.derive(None)
    for each in authored.echoes:
        memory[each.earlier] = memory[each.phase]
    for place in authored.long_timers:
        s.sound &= s.known[s.PLACES[place]] != s.MOST_COUNTED


@inlined
def note(action: Index) -> None:
    """Remembers the decision."""
    if s.remembers:
        for each in authored.decided:
            if b.chooses:
                memory[each.slot] = number(action)
            elif b.kind == "buttons":
                memory[each.slot] = flag(results[each.result])
            else:
                memory[each.slot] = single(results[each.result])


@inlined
def single(x: float) -> float:
    return x if b.integer else rounded(x)


@inlined
def bounded(x: float) -> float:
    """So that the difference of two whole numbers fits."""
    return clamp(x, -SUM_MAX, SUM_MAX) if b.integer else x


@inlined
def is_large(time: float) -> bool:
    if b.integer:
        return time >= s.CLOCK_LIMIT or time <= -s.CLOCK_LIMIT
    return magnitude(time) >= s.CLOCK_LIMIT


@routine
def run_on(timer: float, elapsed: float, earlier: float, time: float) -> float:
    if s.keeps_doubles and is_large(rounded(time)):
        return timer + elapsed
    if timer > magnitude(time) and timer < s.NEVER:
        # Its digits are coarser than the clock's. The errors of rounding both ends cancel.
        return rounded(timer + rounded(rounded(timer + time) - rounded(timer + earlier)))
    return rounded(timer + elapsed)


@inlined
def later(timer: float, elapsed: float, earlier: float, time: float) -> float:
    step: Any = elapsed if authored.is_timed else 1.0
    if b.integer:
        return lesser(timer, LONGEST - step) + step
    if authored.has_float_timers:
        return run_on(timer, step, earlier, time)
    return rounded(timer + step)


@inlined
def reading(timer: float) -> float:
    return rounded(timer) if s.keeps_doubles else timer


@routine
def stored(x: float) -> float:
    """A memory holds no NaN, so that any saved game can store it."""
    return s.NOTHING if is_nan(x) else x


@routine
def restored(x: float) -> float:
    return s.ABSENT if x == s.NOTHING else x


@routine
def recall_prev(at: Index, count: int, now: float, fresh: bool) -> float:
    """What a number was so many moments ago, or else at the first."""
    carried = now
    for k in range(at, at + count):
        older = now if fresh else memory[k]
        memory[k] = carried
        carried = older
    return carried


@routine
def recall_change(at: Index, now: float, fresh: bool) -> float:
    before = recall_prev(at, 1, now, fresh)
    return single(bounded(now) - bounded(before))


@routine
def recall_optional_change(at: Index, now: float, fresh: bool) -> float:
    if s.marks_absence:
        before = recall_prev(at, 1, now, fresh)
    else:
        before = restored(recall_prev(at, 1, stored(now), fresh))
    return (
        s.ABSENT if is_absent(now) or is_absent(before) else single(bounded(now) - bounded(before))
    )


@routine
def recall_last(at: Index, now: float, holds: bool, fresh: bool) -> float:
    """What a number was when it was last present and a condition held."""
    if fresh:
        memory[at] = s.NOTHING
    if holds and (now > s.NOTHING if b.integer else now != s.NOTHING):
        memory[at] = now
    return memory[at]


@routine
def recall_smooth(at: Index, now: float, share: float, fresh: bool) -> float:
    """An average, of which this moment makes up a share. It skips those that are absent."""
    before = s.NOTHING if fresh else memory[at]
    if now == s.NOTHING:
        memory[at] = before
    elif before > s.NOTHING and before < s.NEVER:
        memory[at] = rounded(before + rounded(rounded(now - before) * share))
    else:
        memory[at] = now
    return memory[at]


@routine
def time_since(
    at: Index, holds: bool, fresh: bool, elapsed: float, earlier: float, time: float
) -> float:
    """The time since a condition held."""
    never = fresh or (b.integer and memory[at] == s.NEVER)
    longer: Any = s.NEVER if never else later(memory[at], elapsed, earlier, time)
    memory[at] = 0.0 if holds else longer
    return reading(memory[at])


@routine
def time_held(
    at: Index, holds: bool, fresh: bool, elapsed: float, earlier: float, time: float
) -> float:
    """For how long a condition has held. While it does not, the memory keeps -1."""
    begins = fresh or memory[at] < 0
    longer = 0.0 if begins else later(memory[at], elapsed, earlier, time)
    memory[at] = longer if holds else -1.0
    return reading(longer) if holds else 0.0


@routine
def lasting(
    at: Index, holds: bool, length: float, fresh: bool, elapsed: float, earlier: float, time: float
) -> float:
    """1 while an action goes on. The memory keeps the time that it has covered."""
    before = 0.0 if fresh else memory[at]
    covered = later(before, elapsed, earlier, time)
    goes_on = holds and covered < length
    memory[at] = covered if goes_on else 0.0
    return 1.0 if goes_on else 0.0
