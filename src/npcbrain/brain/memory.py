"""What a character remembers from one moment to the next. It is the reference for every export.

A memory is one array, laid out as `slots.py` says. Its numbers are float32. Only from the clock's
limit on do the clock and the timers keep all 64 bits, in the languages that pass them.

A moment lasts 1, or as long as the clock has run on since the last: never less than 0, and 0 at
first. A clock with `delta` tells that time itself. A moment in which an input is NaN that may not
be absent is not remembered, and reads all 0.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Mapping, MutableSequence, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.clock import MOST_COUNTED, Tick, Timing
from npcbrain.brain.dice import rolled, seeded
from npcbrain.brain.expressions.tree import as_function
from npcbrain.brain.fields import Flags, Floats, float32
from npcbrain.brain.inputs import NEVER, Input, Memory
from npcbrain.brain.record import Record
from npcbrain.brain.slots import Slots

NOTHING = -NEVER  # how an absent value is kept, since a saved game may have no NaN

Kept = MutableSequence[float]
Given = Mapping[int, tuple[Flags, Floats]]


def given_in(given: Given | None, row: int) -> dict[int, float]:
    return {place: float(own[row]) for place, (on, own) in (given or {}).items() if on[row]}


def advance(
    spec: Memory, kept: Kept, at: int, args: Sequence[Any], tick: Tick, fresh: bool
) -> float:
    """Moves one memory on by a moment, and gives what it reads. Its slots begin at `kept[at]`."""
    op, before = spec.op, kept[at]
    if op in ("decided", "earlier"):  # Its slot is filled later in the moment.
        return tick.rounded(spec.first) if fresh else before
    if op == "phase":
        phase = 0.0 if fresh else before
        ways = zip(spec.moves, args, strict=True)
        kept[at] = next((to for (start, to), holds in ways if start == phase and holds), phase)
        return kept[at]
    if op == "lasting":  # It keeps the time that the action has covered, and 0 once that is over.
        covered = tick.later(0.0 if fresh else before)
        goes_on = args[0] and covered < tick.rounded(spec.length)
        kept[at] = covered if goes_on else 0.0
        return float(goes_on)
    if op == "since":
        kept[at] = 0.0 if args[0] else tick.never if fresh else tick.later(before)
        return tick.rounded(kept[at])
    if op == "held":  # -1 is kept while the condition does not hold.
        kept[at] = -1.0 if not args[0] else 0.0 if fresh or before < 0 else tick.later(before)
        return max(tick.rounded(kept[at]), 0.0)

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
        share = float32(1 - 0.5 ** (tick.elapsed / float32(spec.length)))
        kept[at] = read = float32(before + float32(float32(now - before) * share))
    if spec.optional and read == NOTHING:
        return math.nan
    return float32(now - read) if op == "change" else read


class Recall:
    """Steps the memory of one brain. A memory that a game may store needs `Recall.of`."""

    advance = staticmethod(advance)

    def __init__(
        self,
        inputs: Sequence[Input],
        memory: Sequence[Memory],
        clock: int | None,
        delta: bool = False,
    ) -> None:
        self.memory, self.clock, self.delta = memory, clock, delta
        self.required = [n for n, x in enumerate(inputs) if not x.optional and x.item is None]
        self.slots, self.timing = Slots(inputs, memory, clock, stamped=False), Timing()
        phases = {spec.text: index for index, spec in enumerate(memory) if spec.op == "phase"}
        # Each memory that repeats a phase a moment later, and that phase.
        self.echoes = {
            i: phases[spec.text] for i, spec in enumerate(memory) if spec.op == "earlier"
        }
        self.arguments = [[as_function(arg) for arg in spec.args] for spec in memory]

    @classmethod
    def of(cls, record: Record, scales: Sequence[int] = ()) -> Recall:
        recall = cls(record.inputs, record.memory, record.clock, record.delta)
        recall.slots = Slots(
            record.inputs, record.memory, record.clock, record.stamped, scales, record.has_dice
        )
        recall.timing = Timing(record)
        return recall

    @property
    def size(self) -> int:
        return self.slots.size

    @property
    def places(self) -> list[int]:
        return self.slots.places

    @property
    def time_slots(self) -> list[int]:
        """Those that keep 64 bits from the clock's limit on."""
        pairs = zip(self.memory, self.places, strict=True)
        timers = [at for spec, at in pairs if spec.is_timer or spec.op == "lasting"]
        return [1, *timers] if self.timing.limit < math.inf else []

    def fresh(self, seed: int = 0) -> array[float]:
        """The memory of a character with no past."""
        dice = seeded(seed)[: self.size - self.slots.end]
        return array("d", [0] * self.slots.end + dice)

    def is_large(self, time: float) -> bool:
        return abs(float32(time)) >= self.timing.limit and self.timing.limit < math.inf

    def tick(self, kept: Kept, inputs: Sequence[float], fresh: bool, doubles: bool = True) -> Tick:
        """Moves the clock's slot on. Not every language passes the clock in `doubles`."""
        if self.clock is None:
            return Tick()
        time = inputs[self.clock]
        if self.delta:
            return Tick.lasting(0.0 if fresh else float32(time))
        in_doubles = doubles and self.is_large(time)
        earlier, kept[1] = kept[1], time if in_doubles else float32(time)
        return Tick.between(earlier, kept[1], fresh, in_doubles)

    def is_sound(self, before: Kept, state: Sequence[float], doubles: bool = True) -> bool:
        """Whether a moment's readings can be trusted. `before` is the memory that it began with."""
        timing = self.timing
        if not self.slots.fit(before) or MOST_COUNTED in (state[at] for at in timing.long_timers):
            return False
        if self.clock is None or not self.is_large(time := state[self.clock]):
            return True
        # A clock that stands still on a float32 was rounded before it was passed.
        is_rounded = bool(before[0]) and before[1] == time == float32(time)
        return doubles and not timing.subtracts and not is_rounded

    def read(
        self, kept: Kept, inputs: list[float], given: Mapping[int, float] | None = None
    ) -> tuple[list[float], bool]:
        """The state of this moment, and whether it is remembered. `given` replaces readings.

        The inputs are float32, but for the clock.
        """
        if not self.size or any(inputs[index] != inputs[index] for index in self.required):
            return inputs + [0.0] * len(self.memory), False
        state, fresh = list(inputs), self.slots.begin(kept)
        tick = self.tick(kept, inputs, fresh)
        if self.clock is not None:
            state[self.clock] = tick.rounded(state[self.clock])
        for spec, at, arguments in zip(self.memory, self.places, self.arguments, strict=True):
            read = self.advance(spec, kept, at, [f(state) for f in arguments], tick, fresh)
            state.append(given.get(len(state), read) if given else read)
        for echo, phase in self.echoes.items():
            kept[self.places[echo]] = kept[self.places[phase]]
        return state, True

    def roll(self, kept: Kept) -> int:
        """The next number of a character's dice."""
        assert self.slots.dice
        after, number = rolled(kept[self.slots.dice])
        for at, part in enumerate(after, self.slots.dice.start):
            kept[at] = part
        return number

    def note(self, kept: Kept, results: Sequence[float]) -> None:
        """After a moment that is remembered: what was decided in it."""
        for spec, at in zip(self.memory, self.places, strict=True):
            if spec.op == "decided":
                result = results[spec.result]
                kept[at] = result if isinstance(result, int) else float32(result)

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
        if self.echoes:  # They read what follows them, so no column can be worked out alone.
            memory = self.fresh()
            for row, start in zip(rows.tolist(), fresh, strict=True):
                memory = self.fresh() if start else memory
                states[row], _ = self.read(memory, inputs[row].tolist(), given_in(given, row))
                self.note(memory, results[row].tolist() if results is not None else [])
            return states
        ticks = [Tick()] * len(rows)
        if self.clock is not None and self.delta:
            ticks = list(map(Tick.lasting, np.where(fresh, 0, known[:, self.clock]).tolist()))
        elif self.clock is not None:
            times = known[:, self.clock].tolist()
            ticks = list(map(Tick.between, [0.0, *times], times, fresh.tolist()))
        for place, spec in enumerate(self.memory, inputs.shape[1]):
            if spec.op == "decided":
                earlier = np.roll(results[rows, spec.result], 1)
                known[:, place] = np.where(fresh, spec.first, earlier)
            else:
                kept = array("f", bytes(4 * spec.slots))
                columns = [arg.evaluate(known).tolist() for arg in spec.args]
                arguments = zip(*columns, strict=True) if columns else [()] * len(rows)
                moments = zip(arguments, ticks, fresh.tolist(), strict=True)
                known[:, place] = [advance(spec, kept, 0, *moment) for moment in moments]
            if given and place in given:
                spelled, own = given[place]
                known[:, place] = np.where(spelled[rows], own[rows], known[:, place])
        states[rows] = known
        return states
