"""What the rest of a state says of its memory, so that nothing asks about one that cannot occur.

`since(c)` is 0 just where c holds, and `held(c)` is 0 where it does not. `last(x)` is x while that
is present, and `change(x)` leads back to a value that x can have. With no previous action, it is
the first moment, and no memory has a past. An action goes on only if it was the last one, and a
phase has taken the step that was due.

Each of these is written once, as a `Tie`. A sample applies the ties, a search takes them as laws,
and the report's page follows them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.conditions import equals, negation
from npcbrain.brain.expressions.tree import Node, all_of, constant, input_at, joined, places_in
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.inputs import NEVER, Input, Memory
from npcbrain.brain.ranges import Range, allowed_ranges, tree_range
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import UNBOUNDED

STAGES = ("lasting", "phase", "earlier")
_TRIED = 32  # values of an unread place, in search of one that fits a memory
_ZERO = constant(0)

_Readings = Iterator[tuple[list[Node], Node | None]]  # conditions, and what is read where they hold


class Tie(NamedTuple):
    """Where `when` holds, the memory at `place` reads `value`. None is absent."""

    place: int
    when: Node
    value: Node | None
    is_certain: bool = True  # Otherwise it holds only if time passes, and a clock may stand still.

    @property
    def law(self) -> Node:
        own = input_at(self.place)
        reads = joined("==", [own, self.value]) if self.value else joined("absent", [own])
        return joined("or", [negation(self.when), reads])


def special_value(specs: Sequence[Input], place: int) -> float | None:
    """The one value that it can have beside its range: absent, never, or no action yet."""
    spec = specs[place]
    if spec.optional:
        return math.nan
    if not isinstance(spec, Memory):
        return None
    if spec.op == "since":
        return NEVER
    if spec.op == "decided" and spec.values:
        return spec.first
    source = spec.args[0].index if spec.op == "prev" else None
    return None if source is None else special_value(specs, source)


def same(first: Any, second: Any) -> Flags:
    """Equal, or both absent."""
    return np.asarray((first == second) | ((first != first) & (second != second)))


def memories_of(record: Record) -> dict[int, Memory]:
    """By their places in the state."""
    return dict(enumerate(record.memory, len(record.inputs)))


def durations(record: Record) -> dict[str, float]:
    """How long each action `lasts`, by the text of the `always` rule that keeps it going."""
    return {spec.text: spec.length for spec in record.memory if spec.op == "lasting"}


def steps_from(record: Record, phase: Memory, start: int) -> list[tuple[int, Node]]:
    """Each value that a phase can have next, with when it does. The last is to stay."""
    found, passed = [], [equals(place, start) for place in _earlier(record, phase)]
    for (own, to), holds in zip(phase.moves, phase.args, strict=True):
        if own == start:
            found.append((to, joined("and", [holds, *passed])))
            passed.append(negation(holds))
    return [*found, (start, all_of(passed))]


def _earlier(record: Record, phase: Memory) -> list[int]:
    """Where a state has the phase of the moment before, if any rule reads that."""
    pairs = memories_of(record).items()
    return [place for place, spec in pairs if (spec.op, spec.text) == ("earlier", phase.text)]


def ties(record: Record, ranges: list[Range], of_first_moment: bool = True) -> list[Tie]:
    """In the order of the state, whose places have those `ranges`."""
    memories, found = memories_of(record), []
    actions = [place for place, spec in memories.items() if spec.op == "decided" and spec.values]
    is_first = joined("or", [joined("<", [input_at(place), _ZERO]) for place in actions])
    for place, spec in memories.items():
        own = input_at(place)
        readings = list(_in_any_moment(record, place, spec, ranges))
        if actions and of_first_moment:
            readings += [([is_first, *when], value) for when, value in _at_first(record, spec)]
        found += [Tie(place, joined("and", when), value) for when, value in readings]
        if spec.op == "since":
            is_over = joined("and", [negation(spec.args[0]), joined("<=", [own, _ZERO])])
            found.append(Tie(place, is_over, constant(min(1, spec.max) or 1), record.clock is None))
    return found


def laws(record: Record) -> list[Node]:
    """Conditions that hold in every state that the audit or a proof is about."""
    found = [tie.law for tie in ties(record, allowed_ranges(record)) if tie.is_certain]
    return [record.valid_when.tree, *found] if record.valid_when else found


def _in_any_moment(record: Record, place: int, spec: Memory, ranges: list[Range]) -> _Readings:
    own, arg = input_at(place), spec.args[0] if spec.args else _ZERO
    is_absent = joined("absent", [arg])
    if spec.op == "since":
        yield [arg], _ZERO
    elif spec.op in ("held", "lasting"):
        yield [negation(arg)], _ZERO
    elif spec.op == "last":
        yield [negation(is_absent), *spec.args[1:]], arg
    elif spec.op == "smooth" and spec.optional:
        yield [negation(is_absent), joined("absent", [own])], arg
    elif spec.op == "change":
        if spec.optional:
            yield [is_absent], None
        least, most = tree_range(arg, ranges)
        if (size := max(-least, most)) < UNBOUNDED:
            room = size * 1e-6 if spec.type == "float" or size > 1e6 else 0  # for rounding
            before = joined("-", [arg, own])
            yield [joined("<", [before, constant(least - room)])], _ZERO
            yield [joined(">", [before, constant(most + room)])], _ZERO
    elif spec.op == "phase":
        steps = [steps_from(record, spec, start) for start in range(len(spec.values))]
        for start, ways in enumerate(steps):
            if _earlier(record, spec):
                yield from (([holds], constant(to)) for to, holds in ways)
                continue
            # It stands here, though no step leads here in this state. So it takes the next.
            arrivals = [holds for each in steps for to, holds in each if to == start]
            stuck = [equals(place, start), negation(joined("or", arrivals))]
            yield from (([*stuck, holds], constant(to)) for to, holds in ways[:-1])


def _at_first(record: Record, spec: Memory) -> _Readings:
    if spec.op == "since":
        yield [negation(spec.args[0])], constant(NEVER)
    elif spec.op == "phase":
        yield from (([holds], constant(to)) for to, holds in steps_from(record, spec, 0))
    elif spec.op in ("held", "lasting", "decided", "earlier"):
        yield [], constant(spec.first)
    else:
        arg, *conditions = spec.args
        is_known = joined("and", [negation(joined("absent", [arg])), *conditions])
        yield [is_known], _ZERO if spec.op == "change" else arg
        if spec.optional:
            yield [negation(is_known)], None


class Memories:
    """Applies the ties. `specs` have the ranges to draw from; only the places `read` vary."""

    def __init__(
        self, record: Record, specs: list[Input], read: Flags, ranges: list[Range]
    ) -> None:
        self.record, self.specs, self.read = record, specs, read
        # Such a memory varies and its arguments do not, so they are made to fit it instead.
        self.leading = {
            place: spec
            for place, spec in memories_of(record).items()
            if read[place] and not read[places_in(spec.args)].all()
        }
        self.ties = [tie for tie in ties(record, ranges) if tie.place not in self.leading]

    def settled(self, states: Floats) -> Floats:
        """With each memory as the rest of the state has it, where that leaves no choice."""
        states = self.record.cleared(states).copy()
        for place, spec in self.leading.items():
            if spec.is_timer:
                wanted = states[:, place] == 0 if spec.op == "since" else states[:, place] > 0
                self._fit(spec.args[0], wanted, states)
        for place, when, value, _ in self.ties:
            rows = when.evaluate(states)
            states[rows, place] = value.evaluate(states)[rows] if value else np.nan
        return states

    def _fit(self, condition: Node, wanted: Flags, states: Floats) -> None:
        for place in (place for place in places_in([condition]) if not self.read[place]):
            spec, rows = self.specs[place], np.flatnonzero(condition.evaluate(states) != wanted)
            values = np.linspace(spec.max, spec.min, _TRIED)
            tried = list(dict.fromkeys(values if spec.type == "float" else np.round(values)))
            for value in [*tried, np.nan] if spec.optional else tried:
                trial = states[rows]
                trial[:, place] = value
                fits = condition.evaluate(trial) == wanted[rows]
                states[rows[fits], place], rows = value, rows[~fits]
