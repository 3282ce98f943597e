"""What the rest of a state says of its memory, so that the audit asks in none that cannot occur.

Only what is certain is applied, given that time passes. `since(c)` is 0 just where c holds, and
`held(c)` is 0 where it does not. `last(x)` is x while that is present, and `change(x)` leads back
to a value that x can have. With no previous action, it is the first moment, and no memory has a
past. An action goes on only if it was the last one, and a phase has taken the step that was due.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.audit.branches import joined, places_in
from npcbrain.brain.expressions.tree import Node, all_of
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.memory import NEVER
from npcbrain.brain.ranges import Range, tree_range
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import UNBOUNDED

_TRIED = 32  # values of an unread place, in search of one that fits a memory
STAGES = ("lasting", "phase", "earlier")


def special_value(specs: Sequence[Input], place: int) -> float | None:
    """The one value that it can have beside its range: absent, never, or no action yet."""
    spec = specs[place]
    if spec.optional:
        return math.nan
    if not isinstance(spec, Memory) or spec.op in ("held", "change", "smooth", *STAGES):
        return None
    if spec.op == "since":
        return NEVER
    if spec.op == "decided":
        return spec.first if spec.values else None
    source = spec.args[0].index
    return None if source is None else special_value(specs, source)


def same(first: Any, second: Any) -> Flags:
    """Equal, or both absent."""
    return np.asarray((first == second) | ((first != first) & (second != second)))


def equals(place: int, value: float) -> Node:
    return joined("==", [Node(op="input", index=place), Node(op="number", value=value)])


def earlier_place(record: Record, phase: Memory) -> int | None:
    """Where a state has the phase of the moment before, if any rule reads that."""
    places = enumerate(record.memory, len(record.inputs))
    return next((p for p, s in places if (s.op, s.text) == ("earlier", phase.text)), None)


def steps_from(phase: Memory, start: int) -> list[tuple[int, Node]]:
    """Each value that a phase can have next, with when it does. The last is to stay."""
    found, passed = [], list[Node]()
    for (own, to), holds in zip(phase.moves, phase.args, strict=True):
        if own == start:
            found.append((to, joined("and", [holds, *passed])))
            passed.append(joined("not", [holds]))
    return [*found, (start, all_of(passed))]


def laws_of(record: Record, place: int, time_passes: bool = False) -> list[Node]:
    """Conditions that hold of a memory in every state. A game's clock may stand still."""
    spec, zero = record.memory[place - len(record.inputs)], equals(place, 0)
    if spec.op in ("held", "lasting"):
        return [joined("or", [spec.args[0], zero])]
    if spec.op == "since" and record.clock is not None and not time_passes:
        return [joined("or", [joined("not", [spec.args[0]]), zero])]
    if spec.op == "since":
        ways = [spec.args[0], zero], [joined("not", [spec.args[0]]), joined(">", zero.args)]
        return [joined("or", [joined("and", way) for way in ways])]
    if spec.op != "phase":
        return []
    earlier, steps = earlier_place(record, spec), []
    for start in range(len(spec.values)):
        before = [] if earlier is None else [equals(earlier, start)]
        steps += [[equals(place, to), holds, *before] for to, holds in steps_from(spec, start)]
    return [joined("or", [joined("and", step) for step in steps])]


class Memories:
    """`low` and `high` are [state]. `read` marks the places that the audit varies."""

    def __init__(
        self, record: Record, low: Floats, high: Floats, read: Flags, allowed: list[Range]
    ) -> None:
        self.specs, self.low, self.high, self.read = record.state, low, high, read
        self.record = record
        self.places = dict(enumerate(record.memory, len(record.inputs)))
        decided = (p for p, spec in self.places.items() if spec.op == "decided" and spec.values)
        self.actions = [place for place in decided if read[place]]
        # Those whose arguments vary as they do. An unread argument is made to fit instead.
        self.tied = [p for p, spec in self.places.items() if read[places_in(spec.args)].all()]
        phases = (place for place, spec in self.places.items() if spec.op == "phase")
        self._laws = {place: laws_of(record, place)[0] for place in phases}
        self.before: dict[int, Range] = {}  # by `change`: the range of its number a moment ago
        for place, spec in self.places.items():
            if spec.op == "change":
                least, most = tree_range(spec.args[0], allowed)
                size = max(-least, most)
                room = size * 1e-6 if spec.type == "float" or size > 1e6 else 0  # for rounding
                if size < UNBOUNDED:
                    self.before[place] = least - room, most + room

    def settled(self, states: Floats) -> Floats:
        """With each memory as the rest of the state has it, where that leaves no choice."""
        if not self.places:
            return states
        states = states.copy()
        first = np.asarray((states[:, self.actions] < 0).any(axis=1))
        for place, spec in self.places.items():
            if place in self.tied or not self.read[place]:
                states[:, place] = self._reading(place, spec, states, first)
            elif spec.is_timer or spec.op == "lasting":
                self._fit_arguments(place, spec, states)
        return states

    def _reading(self, place: int, spec: Memory, states: Floats, first: Flags) -> Any:
        now, high = states[:, place], self.high[place]
        if spec.op == "decided":
            return np.where(first, spec.first, now)
        if spec.op == "earlier":
            return np.where(first, 0, now)
        if spec.op == "phase":
            return self._phase(place, spec, states, first)
        value, *conditions = (arg.evaluate(states) for arg in spec.args)
        if spec.op == "since":
            tick = 10 ** np.floor(np.log10(max(high, 1e-30) / 1000))
            soon = min(1 if spec.type == "int" else tick, high) or NEVER
            return np.where(value, 0, np.where(first, NEVER, np.where(now > 0, now, soon)))
        if spec.op in ("held", "lasting"):
            return np.where(value & ~first, now, 0)
        absent = np.isnan(value)
        if spec.op == "change":
            least, most = self.before.get(place, (-np.inf, np.inf))
            possible = ~(value - now < least) & ~(value - now > most)
            return np.where(absent, value, np.where(first | ~possible, 0, now))
        if spec.op == "last":
            renewed = np.all([~absent, *conditions], axis=0)
            return np.where(renewed, value, np.where(first, np.nan, now))
        begins = ~absent & np.isnan(now) & (spec.op == "smooth")
        return np.where(first | begins, value, now)

    def _phase(self, place: int, spec: Memory, states: Floats, first: Flags) -> Any:
        earlier, now = earlier_place(self.record, spec), states[:, place]
        before = np.where(first, 0, now) if earlier is None else states[:, earlier]
        after = before.copy()
        for (start, to), holds in reversed(list(zip(spec.moves, spec.args, strict=True))):
            after[(before == start) & holds.evaluate(states)] = to
        return np.where(self._laws[place].evaluate(states) & ~first, now, after)

    def _fit_arguments(self, place: int, spec: Memory, states: Floats) -> None:
        condition = spec.args[0]
        wanted = states[:, place] == 0 if spec.op == "since" else states[:, place] > 0
        for other in places_in([condition]):
            if self.read[other]:
                continue
            low, high, kind = self.low[other], self.high[other], self.specs[other].type
            values = np.linspace(high, low, _TRIED)
            tried = dict.fromkeys(values if kind == "float" else np.round(values))
            rows = np.flatnonzero(condition.evaluate(states) != wanted)
            for value in [*tried, *[np.nan] * self.specs[other].optional]:
                trial = states[rows]
                trial[:, other] = value
                fits = condition.evaluate(trial) == wanted[rows]
                states[rows[fits], other], rows = value, rows[~fits]

    def laws(self, condition: Node) -> list[Node]:
        """For the solver: how each memory that a condition reads is tied."""
        tied = (place for place in places_in([condition]) if place in self.tied)
        return [law for place in tied for law in laws_of(self.record, place, time_passes=True)]
