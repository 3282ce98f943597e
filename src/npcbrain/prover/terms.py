"""Boxes of states, and what rules and derived values come to in them.

A box has a range for each *coordinate*: each place of the state, and then each result that the net
gives; whether each optional place is absent; and each term that the net sees or a rule compares. So
it can be cut exactly where `distance < 5` or `a > b` turns. Such a term is also *tied* to what it
is made of, by a line.

An absent input still has a number, which nothing may depend on. That keeps ranges and ties simple.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.expressions import intervals
from npcbrain.brain.expressions.tree import (
    COMPARISONS,
    MIRRORED,
    Node,
    constant,
    input_at,
    joined,
    places_in,
)
from npcbrain.brain.fields import Doubles, Flags, Floats, float32
from npcbrain.brain.heads import axes_of, result_sections
from npcbrain.brain.ranges import allowed_ranges
from npcbrain.brain.record import Record

_KEEP_WHOLE = ("+", "-", "*", "abs", "min", "max", "if")


def after(values: Any, towards: float = np.inf) -> Any:
    """The next float32."""
    return np.nextafter(np.float32(values), np.float32(towards)).astype(float)


class Cut(NamedTuple):
    """Where to cut each box, so that one part lies below `at`. A coordinate of -1 is nowhere."""

    coordinate: Any = -1
    at: Any = 0.0

    def otherwise(self, other: Cut) -> Cut:
        if self is NOWHERE or other is NOWHERE:
            return other if self is NOWHERE else self
        own = self.coordinate >= 0
        return Cut(*(np.where(own, x, y) for x, y in zip(self, other, strict=True)))

    def only(self, where: Flags) -> Cut:
        return self if self is NOWHERE else Cut(np.where(where, self.coordinate, -1), self.at)


NOWHERE = Cut()


class Truth(NamedTuple):
    """Of a condition in each box, with a cut that helps to decide it."""

    may: Any
    must: Any
    cut: Cut = NOWHERE

    def negated(self) -> Truth:
        return Truth(~self.must, ~self.may, self.cut)


_FALSE = Truth(np.False_, np.False_)


def all_of(parts: Iterable[Truth]) -> Truth:
    may, must, cut = _FALSE.negated()
    for part in parts:
        may, must, cut = may & part.may, must & part.must, cut.otherwise(part.cut)
    return Truth(may, must, cut.only(may))


def _any_of(parts: Iterable[Truth]) -> Truth:
    return all_of(part.negated() for part in parts).negated()


class _Value(NamedTuple):
    low: Any
    high: Any
    absent: Truth = _FALSE
    cut: Cut = NOWHERE  # that helps to decide a flag in it, or whether it is absent


def _either(holds: Truth, one: _Value, other: _Value) -> _Value:
    low = np.minimum(np.where(holds.may, one.low, np.inf), np.where(holds.must, np.inf, other.low))
    highs = np.where(holds.may, one.high, -np.inf), np.where(holds.must, -np.inf, other.high)
    absent = _any_of([all_of([holds, one.absent]), all_of([holds.negated(), other.absent])])
    cut = holds.cut.otherwise(one.cut.only(holds.may)).otherwise(other.cut.only(~holds.must))
    return _Value(low, np.maximum(*highs), absent, cut)


class _Step(NamedTuple):
    op: str
    args: tuple[int, ...] = ()  # earlier steps
    value: Any = None  # an input's place, a number, or the one that a comparison is with

    @property
    def numbers(self) -> tuple[int, ...]:
        """Of a term, the arguments that are no condition."""
        return self.args[1:] if self.op in ("flag", "if") else self.args


class Terms:
    """The trees of one proof as steps, each worked out once."""

    def __init__(self, record: Record) -> None:
        specs, self.steps = record.state, list[_Step]()
        self._numbers: dict[_Step, int] = {}
        self._seen: dict[int, tuple[Node, int]] = {}
        self._whole: list[bool] = []  # by step
        self.coordinates: dict[int, int] = {}  # by step
        self.trees: list[Node] = []  # by coordinate
        self._ends: list[tuple[float, float]] = []
        ranges = allowed_ranges(record)[: len(specs)]
        axes = [(float32(axis.min), float32(axis.max)) for axis in axes_of(record.head)]
        # Of the results, only an axis is ever read.
        ranges += [(0, 0)] * (len(result_sections(record.head)) - len(axes)) + axes
        for place, (low, high) in enumerate(ranges):
            self._coordinate(self.add(tree := input_at(place)), tree, low, high)
            is_whole = place < len(specs) and specs[place].type != "float"
            self._whole[place] = is_whole and np.ceil(low) <= high
        self.size = len(ranges)
        self.absences = {}  # by place: a coordinate that is 1 where it is
        for place in (place for place, spec in enumerate(specs) if spec.optional):
            tree = joined("flag", [joined("absent", [self.trees[place]])])
            step = self._step(_Step("free", (), place))
            self.absences[place] = self._coordinate(step, tree, 0, 1)
        self.free = len(self.trees)  # So many coordinates are not worked out from others.
        self.seen = {place: spec for place, spec in enumerate(record.state) if spec.net}
        for spec in (spec for spec in record.derived if spec.net):
            tree = spec.tree
            while (coordinate := self.coordinate(tree)) in self.seen:
                tree = joined("+", [tree, constant(0)])
            self.seen[coordinate] = spec

    def _step(self, step: _Step) -> int:
        if step not in self._numbers:
            self._numbers[step] = len(self.steps)
            self.steps.append(step)
            kept = step.op in _KEEP_WHOLE and all(self._whole[arg] for arg in step.numbers)
            round_ = step.op == "number" and step.value.is_integer()
            self._whole.append(kept or round_ or step.op in ("flag", "free", "floor"))
        return self._numbers[step]

    def _coordinate(self, step: int, tree: Node, low: float = -np.inf, high: float = np.inf) -> int:
        if step not in self.coordinates:
            self.coordinates[step] = len(self.trees)
            self.trees.append(tree)
            self._ends.append((low, high))
        return self.coordinates[step]

    def coordinate(self, term: Node) -> int:
        return self._coordinate(self.add(term), term)

    def add(self, node: Node) -> int:
        """The step that works it out."""
        if id(node) not in self._seen:
            self._seen[id(node)] = node, self._step(self._translated(node))
        return self._seen[id(node)][1]

    def _translated(self, node: Node) -> _Step:
        if not node.args:
            return _Step(node.op, (), node.index if node.value is None else float32(node.value))
        args = tuple(map(self.add, node.args))
        if node.op not in COMPARISONS:
            return _Step(node.op, args)
        op, (left, right) = str(node.op), node.args
        if left.value is not None or (
            right.value is None and _Step("-", args[::-1]) in self._numbers
        ):
            op, left, right = MIRRORED[op], right, left
        if right.value is None:  # A difference of two floats has their order.
            left, right = joined("-", [left, right]), constant(0)
        self.coordinate(left)
        return _Step(op, (self.add(left),), float32(right.value or 0))

    def close(self) -> None:
        """After the last tree is added."""
        self.count, self.step_of = len(self.trees), list(self.coordinates)
        self.low, self.high = np.array(self._ends, float).T
        self.whole = np.array([self._whole[step] for step in self.coordinates])
        self.sources = np.zeros((self.count, self.size), bool)  # the places that each reads
        for coordinate, tree in enumerate(self.trees):
            self.sources[coordinate, places_in([tree])] = True
        self._tied = {step for step, at in self.coordinates.items() if at >= self.free}
        for step in reversed(range(len(self.steps))):  # and all that their lines are made of
            if step in self._tied:
                self._tied |= set(self.steps[step].numbers) - self.coordinates.keys()

    def at_states(self, states: Floats) -> Doubles:
        """[rows, state and results] → [rows, coordinates]."""
        more = (tree.evaluate(states) for tree in self.trees[self.size :])
        return np.column_stack([states, *more]).astype(float)

    def narrowed(self, low: Doubles, high: Doubles) -> None:
        """[boxes, coordinates]: to the values that each coordinate can have."""
        low[:] = np.where(self.whole, np.ceil(low), low.astype(np.float32))
        high[:] = np.where(self.whole, np.floor(high), high.astype(np.float32))


class Reading:
    """All terms in some boxes. It narrows `low` and `high`, both [boxes, coordinates], in place.

    A tied coordinate lies within `spread` of `slopes @ coordinates + offset`, if finite.
    """

    def __init__(self, terms: Terms, low: Doubles, high: Doubles) -> None:
        self.terms, self.low, self.high = terms, low, high
        ties = terms.count - terms.free
        self.slopes = np.zeros((len(low), ties, terms.count))
        self.offset, self.spread = np.zeros((2, len(low), ties))
        self.binds = np.zeros((len(low), ties), bool)  # Its range leaves out some of the term's.
        self._lines: dict[int, tuple[dict[int, Any], Any, Any]] = {}
        terms.narrowed(low, high)
        self.results: list[Any] = []
        for number, step in enumerate(terms.steps):
            self.results.append(self._result(step))
            if number in terms._tied:
                self._lines[number] = self._line(step, self.results[number])
            if (at := terms.coordinates.get(number, -1)) >= terms.free:
                self._meet(number, at)
        terms.narrowed(low, high)
        self.empty = np.asarray((low > high).any(axis=1))

    def truth(self, steps: Sequence[int]) -> Truth:
        """That all of these conditions hold."""
        may, must, cut = all_of(self.results[step] for step in steps)
        flags = np.zeros(len(self.low), bool)
        return Truth(may | flags, must | flags, cut)

    def value(self, coordinate: int) -> _Value:
        found: _Value = self.results[self.terms.step_of[coordinate]]
        return found

    def _result(self, step: _Step) -> _Value | Truth:
        op, args = step.op, [self.results[arg] for arg in step.args]
        if op in ("input", "free"):
            at = self.terms.coordinates[len(self.results)]
            absent = _FALSE
            if op == "input" and (flag := self.terms.absences.get(step.value)) is not None:
                may, must = self.high[:, flag] > 0, self.low[:, flag] > 0
                absent = Truth(may, must, Cut(flag, 1.0).only(may & ~must))
            return _Value(self.low[:, at], self.high[:, at], absent, absent.cut)
        if op == "number":
            return _Value(value := np.full(len(self.low), step.value), value)
        if op in ("and", "or"):
            return all_of(args) if op == "and" else _any_of(args)
        if op == "not":
            return Truth.negated(args[0])
        if op == "absent":
            return Truth(*args[0].absent)
        if op == "flag":
            ones = np.ones(len(self.low))
            return _Value(args[0].must * ones, args[0].may * ones, _FALSE, args[0].cut)
        if op == "if":
            return _either(*args)
        if op in COMPARISONS:
            return self._compared(step, args[0])
        low, high, nan = intervals.value_range(op, [arg[:2] for arg in args])
        absent = _any_of([*(arg.absent for arg in args), Truth(nan, np.False_)])
        return _Value(low, high, absent, args[0].cut.otherwise(args[-1].cut))

    def _compared(self, step: _Step, value: _Value) -> Truth:
        (low, high, absent, inner), op, number = value, step.op, step.value
        if op in ("==", "!="):
            may, must = (low <= number) & (number <= high), (low == number) & (high == number)
            at = np.where(low < number, number, after(number))
        else:
            may, must = (COMPARISONS[op](x, number) for x in (low, high)[:: 1 if "<" in op else -1])
            at = after(number) if op in ("<=", ">") else number
        cut = inner.otherwise(Cut(self.terms.coordinates[step.args[0]], at)).only(may & ~must)
        found = all_of([absent.negated(), Truth(may, must, cut)])
        return found.negated() if op == "!=" else found

    def _line(self, step: _Step, value: _Value) -> tuple[dict[int, Any], Any, Any]:
        """Slopes by coordinate, an offset and a spread."""
        middle, half = (value.low + value.high) / 2, (value.high - value.low) / 2
        if step.op in ("number", "flag"):
            return {}, middle, half
        if step.op == "if":  # It is one of its sides, once the condition is settled.
            may, must, _ = self.results[step.args[0]]
            factors, offset, spread = [must * 1.0, ~may * 1.0], 0, np.where(may & ~must, half, 0)
        else:
            ranges = [self.results[arg][:2] for arg in step.args]
            factors, offset, spread = intervals.linearised(step.op, ranges)
            spread = spread + intervals.error(step.op, value.low, value.high)
        slopes: dict[int, Any] = {}
        for factor, arg in zip(factors, step.numbers, strict=True):
            at = self.terms.coordinates.get(arg)
            inner, shift, loose = self._lines[arg] if at is None else ({at: 1}, 0, 0)
            offset, spread = offset + factor * shift, spread + abs(factor) * loose
            for at, slope in inner.items():
                slopes[at] = slopes.get(at, 0) + factor * slope
        good = (spread < half) & np.isfinite(offset)
        slopes = {at: np.where(good, slope, 0) for at, slope in slopes.items()}
        return slopes, np.where(good, offset, middle), np.where(good, spread, half)

    def _meet(self, step: int, at: int) -> None:
        """A term's range and its coordinate's narrow each other, and then what it is made of."""
        value, tie = self.results[step], at - self.terms.free
        low, high = self.low[:, at], self.high[:, at]
        self.binds[:, tie] = (low > value.low) | (high < value.high)
        np.maximum(low, value.low, out=low)
        np.minimum(high, value.high, out=high)
        self.results[step] = value._replace(low=low, high=high)
        slopes, offset, spread = self._lines[step]
        parts = {
            source: np.where(slope != 0, slope * [self.low[:, source], self.high[:, source]], 0)
            for source, slope in slopes.items()
        }
        spread = spread + 1e-14 * (abs(offset) + sum(abs(x).sum(axis=0) for x in parts.values()))
        self.offset[:, tie], self.spread[:, tie] = offset, spread
        # How far the line may rise from its lowest, and fall from its highest.
        rise = high + spread - offset - sum(part.min(axis=0) for part in parts.values())
        fall = spread + offset + sum(part.max(axis=0) for part in parts.values()) - low
        for source, slope in slopes.items():
            self.slopes[:, tie, source] = slope
            up, down = (
                np.where(slope > 0, x, y) / abs(slope) for x, y in ((rise, fall), (fall, rise))
            )
            least, most = self.low[:, source], self.high[:, source]
            ends = (most - down).astype(np.float32), (least + up).astype(np.float32)
            np.fmax(least, np.where(slope != 0, ends[0], np.nan), out=least)
            np.fmin(most, np.where(slope != 0, ends[1], np.nan), out=most)
