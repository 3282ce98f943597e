"""A condition as a set of states, and the search for a state that is in some and in no others.

A *subject* is a number that conditions compare with constants, which cut its range into pieces. A
*box* has a set of pieces for some subjects, and a *point* one piece. A derived value counts as a
subject that is free of the rest. So a region that is found empty certainly is, while a point may
hold no state: `states` tries to find some.

Sets of pieces and sets of boxes are the bits of an `int`. The search is DPLL with backjumping. It
takes pieces at random, so many searches give states on every edge of a condition and within it.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import accumulate
from operator import or_, xor
from random import Random
from typing import Any

import numpy as np

from npcbrain.audit.conditions import negation
from npcbrain.audit.memories import ties
from npcbrain.audit.solver import Goal, rounded, solve
from npcbrain.brain.expressions.tree import COMPARISONS, Node, constant, input_at, joined, places_in
from npcbrain.brain.fields import FLOAT32_MAX, Floats, float32
from npcbrain.brain.inputs import UNKNOWN_CATEGORY
from npcbrain.brain.ranges import Range, allowed_ranges, tree_range
from npcbrain.brain.record import Record

Box = dict[int, int]  # by subject, its pieces
Point = dict[int, int]  # by subject, one piece
Aim = dict[int, Range]  # by subject, its first and last number

_MOST_STEPS = 1_000_000  # of all searches together; one may take half of those that are left
_LEAST_STEPS = 100  # of one search, when those are used up
_MOST_DEPTH = 500  # subjects in one search, which recurses
_ENDLESS = 9e11  # `allowed_ranges` ends a range that has no end just past this
_TRIES = 64  # times that the solver sets out for one point
_USUAL = 1000  # So far from 0 it looks for a value that has no range.
_TINY = float(np.finfo(np.float32).tiny)  # A game's processor may take smaller numbers for 0.
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NO, _YES = 0b01, 0b10  # the pieces of an `or`


class Undecided(Exception):
    """The search took too long."""


def bits(number: int) -> Iterator[int]:
    while number:
        yield (lowest := number & -number).bit_length() - 1
        number ^= lowest


def both(first: Box, second: Box) -> Box:
    return first | {key: first.get(key, -1) & pieces for key, pieces in second.items()}


@dataclass
class Subject:
    """With no `tree`, it is whether an `or` of several subjects holds (Tseitin's encoding)."""

    tree: Node | None
    cuts: set[float] = field(default_factory=set)
    # One from each piece, rising; of whole numbers, the first. Absent is one piece more.
    values: list[float] = field(default_factory=list)
    whole: bool = False
    pieces: int = _NO | _YES
    narrowing: int = 0  # the boxes that do not have all its pieces
    edges: dict[int, int] = field(default_factory=dict)  # where boxes begin or cease to lack one
    ways: int = 0  # of an `or`: the boxes that keep it from being false where a side holds
    meaning: int = 0  # those, and the box that keeps it from being true where none does

    @cached_property
    def lacking(self) -> list[int]:
        """For each piece, the boxes that do not have it."""
        changes = (self.edges.get(piece, 0) for piece in range(self.pieces.bit_length()))
        return list(accumulate(changes, xor))

    def compared(self, op: str, cut: float) -> int:
        below = (1 << bisect_left(self.values, cut)) - 1
        up_to, present = (1 << bisect_right(self.values, cut)) - 1, (1 << len(self.values)) - 1
        if op in ("<", "<="):
            return below if op == "<" else up_to
        if op in (">", ">="):
            return present ^ (up_to if op == ">" else below)
        return below ^ up_to if op == "==" else self.pieces ^ below ^ up_to

    def between(self, low: float, high: float) -> int:
        return self.compared(">=", low) & self.compared("<=", high) | self.absent

    @property
    def absent(self) -> int:
        return self.pieces >> len(self.values) << len(self.values)

    def value(self, piece: int) -> float:
        return self.values[piece] if piece < len(self.values) else math.nan

    def widened(self, piece: int, allowed: int) -> Range:
        """The span of a piece, and of the `allowed` ones beside it that lie in the same boxes."""
        if piece == len(self.values):  # absent
            return self.span(piece)
        alike = {n for n in bits(allowed & ~self.absent) if self.lacking[n] == self.lacking[piece]}
        first = last = piece
        while first - 1 in alike:
            first -= 1
        while last + 1 in alike:
            last += 1
        return self.span(first)[0], self.span(last)[1]

    def span(self, piece: int) -> Range:
        """The first and the last number of a piece."""
        value = self.value(piece)
        if value != value or (value in self.cuts and not self.whole):
            return value, value
        before = self.values[piece - 1] if piece else -FLOAT32_MAX
        after = self.values[piece + 1] if piece + 1 < len(self.values) else FLOAT32_MAX
        steps = [max(abs(end) * 2**-23, 1 if self.whole else _TINY) for end in (before, after)]
        first = value if self.whole else min(before + steps[0], value)
        return float32(first), float32(max(after - steps[1], value))


def _unfolded(node: Node) -> Node:
    """A comparison with an `if` or a flag, as conditions on each of its two sides."""
    for n, side in enumerate(node.args if node.op in COMPARISONS else ()):
        if side.op in ("if", "flag"):
            test, *numbers = side.args
            sides = zip((test, negation(test)), numbers or map(constant, (1, 0)), strict=True)
            ways = [
                joined("and", [taken, joined(node.op, [*node.args[:n], x, *node.args[n + 1 :]])])
                for taken, x in sides
            ]
            return joined("or", ways)
    return node


def _ranges(record: Record, declared: bool) -> list[Range]:
    """Where only the declared ranges bound an input, or nothing does."""
    inputs = [
        spec.model_copy(update={"net": False, "declared": declared and spec.declared})
        for spec in record.inputs
    ]
    return allowed_ranges(record.model_copy(update={"inputs": inputs, "derived": ()}))


class Regions:
    """`box` takes the `conditions`, their parts and what is joined from them. A search keeps to
    `valid_when`, and to the ties of memory. `ranges` [state, 2] default to the declared ones."""

    def __init__(self, record: Record, conditions: Iterable[Node], ranges: Any = None) -> None:
        self.record, self.subjects = record, list[Subject]()
        self._numbers: dict[Node | int, int] = {}
        self._boxes: list[Box] = []
        self._known: dict[tuple[int, bool], tuple[Node, Box]] = {}  # It keeps each `id` alive.
        self._random, self._steps = Random(0), _MOST_STEPS
        # How many subjects each box narrows, in binary: for each digit, the boxes that have a 1.
        self._counts: list[int] = []
        self._specs, anywhere = record.state, _ranges(record, declared=False)
        self.ranges = np.array(_ranges(record, True) if ranges is None else ranges, float).tolist()
        for condition in conditions:
            self._note(condition)
        laws = [record.valid_when.tree] if record.valid_when else []
        read = set(places_in([*laws, *(each.tree for each in self.subjects if each.tree)]))
        for tie in reversed(ties(record, anywhere)):
            if tie.is_certain and tie.place in read:
                laws.append(tie.law)
                read.update(places_in(laws[-1:]))
        for law in laws:
            self._note(law)
        laws += [law for each in self.subjects[:] for law in self._absence(each.tree)]

        self.in_range: Box = {}  # within the `ranges`
        self.listed: Box = {}  # no category has a value that is not listed
        for number, subject in enumerate(self.subjects):
            self._cut(number, subject, anywhere)
        self.usual = both(self.in_range, self.listed)
        self._impossible = 0
        for law in laws:
            self.rule_out(self.box(law, negated=True))

    def _leaf(self, node: Node) -> tuple[int, str, float]:
        """Its subject, and how that is compared with which constant."""
        op, left, right = str(node.op), node.args[0], node.args[-1]
        if op == "absent":
            right = constant(0)
        elif right.value is None and (left.value is not None or repr(left) > repr(right)):
            op, left, right = _MIRRORED[op], right, left
        if right.value is None:  # Two float32 differ by 0 only where they are equal.
            left = joined("-", [left, right])
        key = left if left.index is None else left.index
        if key not in self._numbers:
            self._numbers[key] = len(self.subjects)
            self.subjects.append(Subject(left))
        return self._numbers[key], op, float32(right.value or 0)

    def _note(self, node: Node) -> None:
        node = _unfolded(node)
        if node.op in ("and", "or", "not"):
            for arg in node.args:
                self._note(arg)
        else:
            number, op, cut = self._leaf(node)
            self.subjects[number].cuts.update(() if op == "absent" else (cut,))

    def _optional(self, tree: Node) -> list[Node]:
        places = (place for place in tree.operands() if self._specs[place].optional)
        return [joined("absent", [input_at(place)]) for place in places]

    def _absence(self, tree: Node | None) -> list[Node]:
        """A derived value is absent just where one of its operands is."""
        if not tree or not tree.args or any(node.op == "if" for node in tree.walk()):
            return []
        own, tests = joined("absent", [tree]), self._optional(tree)
        for test in tests:
            self._note(test)
        follows = [joined("or", [negation(test), own]) for test in tests]
        return [*follows, joined("or", [negation(own), *tests])]

    def _is_whole(self, tree: Node) -> bool:
        if tree.index is not None:
            return self._specs[tree.index].type != "float"
        if tree.op in ("+", "-", "*", "abs", "min", "max", "if"):
            return all(self._is_whole(arg) for arg in tree.args if not arg.is_condition)
        return tree.op in ("floor", "flag") or (tree.value is not None and not tree.value % 1)

    def _cut(self, number: int, subject: Subject, anywhere: list[Range]) -> None:
        tree = subject.tree
        assert tree
        (least, most), (low, high) = (
            (-FLOAT32_MAX if low < -_ENDLESS else low, FLOAT32_MAX if high > _ENDLESS else high)
            for low, high in (tree_range(tree, anywhere), tree_range(tree, self.ranges))
        )
        inputs, place = self.record.inputs, tree.index
        if is_category := place is not None and place < len(inputs) and inputs[place].values:
            least = low = UNKNOWN_CATEGORY
            subject.cuts.add(0)
        subject.cuts.update(end for end in (least, low, high, most) if abs(end) < FLOAT32_MAX)
        cuts, subject.whole = np.array(sorted(subject.cuts or [0]), float), self._is_whole(tree)
        outer = np.maximum(abs(cuts[[0, -1]]), 1) * [-1, 1] + cuts[[0, -1]]
        if subject.whole:
            above = np.nextafter(cuts.astype(np.float32), np.float32(FLOAT32_MAX))
            after = np.maximum(np.floor(cuts) + 1, np.floor(above))
            values = np.r_[np.floor(outer[0]), np.ceil(cuts), after]
        else:
            values = np.r_[outer, cuts, (cuts[1:] + cuts[:-1]) / 2]
        values = values[(values >= least) & (values <= most)]
        subject.values = sorted(set((values.astype(np.float32) + 0).tolist()))
        subject.pieces = (1 << len(subject.values) + bool(self._optional(tree))) - 1
        self.in_range[number] = subject.between(low, high)
        if is_category:
            self.listed[number] = subject.between(0, high)

    def box(self, node: Node, negated: bool = False) -> Box:
        """Where a condition holds, or where it does not."""
        key = id(node), negated
        if key not in self._known:
            self._known[key] = node, self._box(_unfolded(node), negated)
        return self._known[key][1]

    def _box(self, node: Node, negated: bool) -> Box:
        if node.op == "not":
            return self.box(node.args[0], not negated)
        if node.op not in ("and", "or"):
            number, op, cut = self._leaf(node)
            subject = self.subjects[number]
            pieces = subject.absent if op == "absent" else subject.compared(op, cut)
            return {number: subject.pieces ^ pieces if negated else pieces}
        parts, found = [self.box(arg, negated) for arg in node.args], Box()
        if (node.op == "and") != negated:
            for part in parts:
                found = both(found, part)
            return found
        if len({key for part in parts for key in part}) == 1 and all(parts):
            for part in parts:
                found = {key: found.get(key, 0) | pieces for key, pieces in part.items()}
            return found
        neither, number = self.box(node, not negated), len(self.subjects)
        self.subjects.append(subject := Subject(None))
        subject.ways = sum(self.add(part | {number: _NO}) for part in parts)
        subject.meaning = subject.ways | self.add(neither | {number: _YES})
        return {number: _YES}

    def add(self, box: Box) -> int:
        """The box as a set of one, for a search to avoid."""
        bit, count = 1 << len(self._boxes), 0
        self._boxes.append(box)
        for number, pieces in box.items():
            subject = self.subjects[number]
            if lacks := subject.pieces & ~pieces:
                subject.narrowing, count = subject.narrowing | bit, count + 1
                vars(subject).pop("lacking", None)
                for edge in bits(lacks ^ lacks << 1):
                    subject.edges[edge] = subject.edges.get(edge, 0) ^ bit
        self._counts += [0] * (count.bit_length() - len(self._counts))
        for digit in bits(count):
            self._counts[digit] |= bit
        return bit

    def rule_out(self, box: Box) -> None:
        """Every later search avoids it."""
        self._impossible |= self.add(box)

    def search(self, box: Box, avoided: int, within: Box) -> Point | int:
        """A point of both boxes that is in none of the `avoided`, or else those that leave none.

        A subject that the point leaves out may be anything `within`.
        """
        region = both(within, box)
        if not all(region.values()):
            return 0
        point, stop = Point(), self._steps - max(self._steps // 2, _LEAST_STEPS)

        def descend(first: list[int], near: int, barred: int, counts: list[int]) -> Point | int:
            """`near` has the boxes that hold the pieces of the `point` so far, and `counts` how
            many subjects each has yet to see. An `or` adds to the `barred` once it is asked."""
            self._steps -= 1
            if self._steps < stop or len(point) > _MOST_DEPTH:
                raise Undecided
            nearest = left = near & barred
            if covering := left & ~reduce(or_, counts, 0):
                return covering & -covering
            for digit in reversed(counts):  # As in unit propagation, the fewest subjects to go
                nearest = nearest & ~digit or nearest
            numbers = first or (self._boxes[next(bits(nearest))] if left else box)
            number = next((each for each in numbers if each not in point), None)
            if number is None:
                return point
            subject, needed = self.subjects[number], 0
            fewer, borrow = [], subject.narrowing
            for digit in counts:
                fewer.append(digit ^ borrow)
                borrow &= ~digit
            untried = pieces = region.get(number, subject.pieces)
            while untried:
                # At random, which halves what is left where rows are a staircase of thresholds.
                start = int(self._random.random() * untried.bit_length())
                piece = start + next(bits(untried >> start))
                if avoided and untried.bit_count() > 1:
                    # The boxes that cover a piece which few of them have are likely to cover more.
                    tried = piece, next(bits(untried)), untried.bit_length() - 1
                    piece = max(tried, key=lambda n: (left & subject.lacking[n]).bit_count())
                point[number] = piece
                rest = near & ~subject.lacking[piece]
                found = descend(first[1:], rest, barred | subject.meaning, fewer)
                if not isinstance(found, int):
                    return found
                shared = pieces  # The same boxes leave no point in any piece that they all have.
                for index in bits(found & subject.narrowing):
                    shared &= self._boxes[index][number]
                needed, untried = found if shared == pieces else needed | found, untried & ~shared
            del point[number]
            return needed

        # Only what leaves no choice comes first: a wide range would multiply all that follows.
        first = [n for n in box if region[n].bit_count() == 1 or not self.subjects[n].tree]
        return descend(first, -1, avoided | self._impossible, self._counts)

    def aims(self, box: Box, count: int) -> list[Aim]:
        """Up to so many, at random, among the `usual` states. Each is as wide as it can be, since
        an input that was pinned for no reason could not help a derived value to its place."""
        found, region = list[Aim](), both(self.usual, box)
        with suppress(Undecided):
            while len(found) < count and isinstance(point := self.search(box, 0, self.usual), dict):
                own = {n: piece for n, piece in point.items() if self.subjects[n].tree}
                found.append({n: self.subjects[n].widened(own[n], region[n]) for n in own})
        return found

    def around(self, point: Point, avoided: int, within: Box) -> Box:
        """A box around the point that meets none of the `avoided`, and names few subjects."""
        box = {number: 1 << piece for number, piece in point.items()}
        apart = {number: self.subjects[number].lacking[piece] for number, piece in point.items()}

        def free_pieces(number: int) -> int:
            near = avoided
            for other, boxes in apart.items():
                near &= -1 if other == number else ~boxes
            lacking = enumerate(self.subjects[number].lacking)
            return sum(1 << piece for piece, boxes in lacking if not near & ~boxes)

        def allowed(number: int) -> int:
            return within.get(number, self.subjects[number].pieces)

        # An `or` comes after its parts, and so is settled before them.
        for number in sorted(point, reverse=True):
            if not allowed(number) & ~free_pieces(number):
                del box[number], apart[number]
            avoided |= self.subjects[number].ways if number in box else 0
        for number in (number for number in list(box) if self.subjects[number].tree):
            subject, piece = self.subjects[number], point[number]
            free = free_pieces(number) & allowed(number) & ~subject.absent
            for step in (-1, 1) if free >> piece & 1 else ():
                near = piece + step
                while near >= 0 and free >> near & 1:
                    box[number] |= 1 << near
                    apart[number] &= subject.lacking[near]
                    near += step
        return {number: box[number] for number in sorted(box) if self.subjects[number].tree}

    def states(
        self, aims: Sequence[Aim], start: Floats, ends: Any, random: np.random.Generator
    ) -> Floats:
        """Those of the states that could be moved to the aims, each to the next in turn.

        A place that must move stays between its `ends` [2, state], or as near as its aim allows.
        """
        states, goals, turns = start.copy(), [], np.arange(len(start)) % len(aims)
        bounds = np.repeat(np.array(ends, float)[:, None], len(start), axis=1)
        whole = np.array([spec.type != "float" for spec in self._specs])
        for number in sorted(set().union(*aims)):
            tree = self.subjects[number].tree
            assert tree
            least, most = np.array([aim.get(number, (-np.inf, np.inf)) for aim in aims])[turns].T
            if tree.index is None:
                goals.append(Goal(tree, least, most))
                continue
            low, high = bounds[..., tree.index] = bounds[..., tree.index].clip(least, most)
            shares = random.uniform(-0.15, 1.15, len(start))  # Some are clipped to an end.
            drawn = rounded(low + shares * (high - low), low, high, whole[tree.index])
            states[:, tree.index] = np.where(least == -np.inf, states[:, tree.index], drawn)
        return solve(states, bounds, whole, goals, random)

    def state(self, point: Point) -> Floats | None:
        """[state]: a plain one at the point, unless none is found that gives its derived values."""
        low, high = np.transpose(self.ranges[: len(self._specs)])
        state, is_plain = np.clip(0, low, high).astype(np.float32), True
        for number, piece in point.items():
            if tree := self.subjects[number].tree:
                is_plain &= not places_in(tree.args)
                if tree.index is not None:
                    state[tree.index] = self.subjects[number].value(piece)
        if is_plain:
            return np.asarray(state)
        reach = [max(_USUAL, -spec.min, spec.max) for spec in self._specs]
        ends = np.clip([np.negative(reach), reach], low, high)
        aim = {n: self.subjects[n].span(at) for n, at in point.items() if self.subjects[n].tree}
        found = self.states([aim], np.tile(state, (_TRIES, 1)), ends, np.random.default_rng(0))
        return np.asarray(found[0]) if len(found) else None
