"""A designer's table, whose rows are patterns that each cover many states.

The constants in a value's column cut its range into a few *cells*, and the net sees only which cell
the value lies in. So the table is never expanded: a *case* is one cell of each value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.fields import FLOAT32_MAX, Flags, Floats, Indices, find_name, fold, shortest
from npcbrain.brain.inputs import ABSENT_WORDS, NEVER, NEVER_WORD, UNKNOWN_CATEGORY, Input
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_PATTERNS, MAX_STEPS
from npcbrain.tasks.derived import step_cuts
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.conditions import ANY, Bound, alternatives, bounds, is_condition
from npcbrain.tasks.tables.spelling import MISSING, PARTS_OF_ONE
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskInput, entry_for

# One cell of the table: any of these ways, in each of which all bounds hold. None is `*`.
Ways = list[list[Bound]] | None
_ABSENT = [Bound("absent", 0)]


def add_left_out_inputs(task: Task, table: Table) -> list[str]:
    """An input that the task describes in full needs no column: it is `*` in every row."""
    words = (word for column in table.columns for word in column.words[:MAX_PATTERNS])
    if len(table) > MAX_PATTERNS or not (
        any(map(table.has, task.derived)) or any(map(is_condition, words))
    ):
        return []
    named = set(map(fold, [*task.inputs, *task.derived, *task.ignore]))
    others = [fold(name) for name in table.names if fold(name) not in named]
    wanted = [name for name, entry in task.inputs.items() if entry.is_described]
    added = [
        name
        for name in dict.fromkeys([*wanted, *filter(None, [task.clock])])
        if not (table.has(name) or table.parts(name) or "*" in name)
        if not get_close_matches(fold(name), others, 1, 0.8)  # which is a slip of the pen
    ]
    table.names += added
    table.columns += [Column.of_word(len(table), ANY)] * len(added)
    return added


def has_patterns(task: Task, table: Table, inputs: Sequence[str]) -> bool:
    """Text that the task declares as a category stays one."""
    if len(table) > MAX_PATTERNS:
        return False
    for name in [*inputs, *filter(table.has, task.derived)]:
        entry = entry_for(task.inputs, name) or TaskInput()
        column = table.column(name, partial=True)
        if (entry.type == "category" and not entry.values) or column.nominal:
            continue
        known = set(map(fold, entry.values or column.words))
        for word in column.words:
            parts = set(map(fold, alternatives(word)))
            listed = len(parts) > 1 and (parts <= known or entry.type in ("int", "bool"))
            if (is_condition(word) or listed) and find_name(word, entry.values) is None:
                return True
    return False


class Cells:
    """One column of a designer's table."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        column = table.column(name, partial=True)
        lacked = np.isin(table.files, table.lacked_by.get(table.own_name(name), ()))
        self.words = [
            ANY if lacked[row] else f"{number:.15g}" if (word := column.word(row)) is None else word
            for row, number in enumerate(column.numbers)
        ]
        self.unit = ""

    def refuse(self, word: str, fault: str) -> NoReturn:
        values.refuse(self.table, self.name, np.array(self.words) == word, f"{word[:60]!r} {fault}")

    def describe(self, entry: TaskInput) -> Input:
        """The input, with a range that reaches past its constants where none is declared."""
        gaps = ("", *ABSENT_WORDS[1:] * bool(entry.optional))
        words = [
            word for word in dict.fromkeys(self.words) if word != ANY and fold(word) not in gaps
        ]
        worded = [w for w in words if not all(map(bounds, alternatives(w)))]
        common = {"name": self.name, "optional": bool(entry.optional), "net": entry.net}
        named = entry.type == "category" or (worded and not any(map(is_condition, words)))
        if entry.values or (named and entry.type in (None, "category")):
            known = entry.values or self._names([w for w in self.words if w not in (ANY, "")])
            fields = {"values": known, "declared": bool(entry.values), "max": len(known) - 1}
            return Input(type="category", min=0, **common, **fields)
        found = [bound for word in words for way in self._numbers(word) for bound in way]
        numbers, ops = [bound.number for bound in found], {bound.op for bound in found}
        kind = entry.type
        if not kind:
            counted = "==" in ops or any(len(way) > 1 for w in words for way in self._numbers(w))
            kind = "int" if counted and not any(x % 1 for x in numbers) else "float"
            flagged = ops == {"=="} and set(numbers) <= {0, 1} and entry.max is None
            kind = "float" if self.unit in PARTS_OF_ONE else "bool" if flagged else kind
        if kind == "bool":
            return Input(type=kind, min=0, max=1, **common)
        numbers += [end for end in (entry.min, entry.max) if end is not None]
        low, high = min(numbers, default=0.0), max(numbers, default=0.0)
        if ops - {"=="} or ANY in self.words:
            room = max(high - low, abs(high), abs(low)) or 1
            below = low < 0 or any(bound.op == "<" and bound.number == 0 for bound in found)
            low, high = low - room if below else 0, high + room
        ends = np.clip(
            [low if entry.min is None else entry.min, high if entry.max is None else entry.max],
            -FLOAT32_MAX,
            FLOAT32_MAX,
        )
        declared = None not in (entry.min, entry.max)
        return Input(
            type=kind, min=shortest(ends[0]), max=shortest(ends[1]), declared=declared, **common
        )

    def _names(self, words: list[str]) -> tuple[str, ...]:
        spelled: dict[str, str] = {}
        for word in words:
            for part in [word] if MISSING.fullmatch(word) else filter(None, alternatives(word)):
                spelled.setdefault(
                    fold(part.removeprefix("!=").strip()), part.removeprefix("!=").strip()
                )
        if not 0 < len(spelled) <= MAX_CATEGORIES:
            raise UserError(
                f"{self.table.paths[0]}, column {self.name!r} has {len(spelled)} values, and "
                f"a category has 1 to {MAX_CATEGORIES}. List its `values`, or leave it out."
            )
        return tuple(sorted(spelled.values(), key=values.natural))

    def _numbers(self, word: str) -> list[list[Bound]]:
        ways = []
        for part in alternatives(word):
            if not (way := bounds(part)):
                self.refuse(
                    word, "is no number, comparison (>2), range (1..3) or *. Mend the cell."
                )
            if len(way) == 2 and way[0].number > way[1].number:
                self.refuse(word, "is an empty range. Put its lower end first.")
            for _, number, unit in way:
                if unit and self.unit not in ("", unit):
                    self.refuse(word, f"is not in {self.unit!r}, as other cells are.")
                if abs(number) > FLOAT32_MAX:
                    self.refuse(word, "is too large for a 32-bit float.")
                self.unit = self.unit or unit
            ways.append([Bound(op, x / PARTS_OF_ONE.get(unit, 1)) for op, x, unit in way])
        return ways

    def read(self, spec: Input) -> list[Ways]:
        """For each row."""
        meanings = {word: self._ways(spec, word) for word in dict.fromkeys(self.words)}
        if self.unit in PARTS_OF_ONE:
            for word in meanings:
                if any(
                    b.number and not b.unit for p in alternatives(word) for b in bounds(p) or ()
                ):
                    self.refuse(word, f"is not in {self.unit!r}, as other cells are.")
        return [meanings[word] for word in self.words]

    def _ways(self, spec: Input, word: str) -> Ways:
        if (code := find_name(word, spec.values)) is not None:
            return [[Bound("==", code)]]
        if word == ANY:
            return None
        if not word and not spec.optional:
            fix = "Write * for any value, or say `optional: true` of an input that may be absent."
            values.refuse(
                self.table, self.name, np.array(self.words) == "", f"the cell is empty. {fix}"
            )
        return [way for part in alternatives(word) for way in self._way(spec, word, part)]

    def _way(self, spec: Input, word: str, part: str) -> list[list[Bound]]:
        op = getattr(spec, "op", "")
        name = part.removeprefix("!=").strip()
        if (code := find_name(name, spec.values)) is not None:
            return [[Bound("==" if name == part else "!=", code)]]
        if spec.optional and fold(part) in ABSENT_WORDS:
            return [_ABSENT]
        if op == "decided" and spec.values and fold(part) == "none":
            return [[Bound("==", UNKNOWN_CATEGORY)]]
        if op == "since" and fold(part) == NEVER_WORD:
            return [[Bound(">=", NEVER)]]
        if spec.values:
            self.refuse(word, f"is not among the values. {suggestion(name, spec.values)}")
        if not bounds(part):
            self._numbers(word)
        [way] = self._numbers(part)
        if way[0].op == "==":
            number = way[0].number
            if spec.type == "float" and "/" in word and not is_condition(word):
                self.refuse(word, "may be a fraction or two values. Write a decimal, or two rows.")
            if spec.type != "float" and number % 1:
                self.refuse(word, "is not a whole number. Mend it, or make the input a float.")
            if spec.declared and not np.float32(spec.min) <= np.float32(number) <= np.float32(
                spec.max
            ):
                self.refuse(word, f"is outside the declared range {spec.min:g} to {spec.max:g}.")
        return [way]


def condition(ways: Ways, value: Node) -> Node | None:
    def joined(op: Any, parts: list[Node]) -> Node:
        return parts[0] if len(parts) == 1 else Node(op=op, args=tuple(parts))

    def bound(op: Any, number: float) -> Node:
        constant = () if op == "absent" else (Node(op="number", value=number),)
        return Node(op=op, args=(value, *constant))

    return ways and joined("or", [joined("and", [bound(*b[:2]) for b in way]) for way in ways])  # type: ignore[return-value]


def all_of(text: str, conditions: Sequence[Node | None]) -> Rule:
    zero, parts = Node(op="number", value=0), tuple(filter(None, conditions))
    tree = Node(op="and", args=parts) if len(parts) > 1 else next(iter(parts), None)
    return Rule(text=text[:1000], tree=tree or Node(op="==", args=(zero, zero)))


@dataclass(frozen=True)
class Cases:
    """For each value of the record, its cells, and which rows cover each."""

    points: list[Floats]  # [cells]: a number from each
    covered: list[Flags]  # [cells, rows]

    @property
    def count(self) -> int:
        return math.prod(map(len, self.points))

    def numbered(self, numbers: Indices) -> Indices:
        """[cases] → [cases, values] of cells."""
        cases = np.zeros((len(numbers), len(self.points)), np.int64)
        for place, points in enumerate(self.points):
            if len(points) > 1:
                numbers, cases[:, place] = np.divmod(numbers, len(points))
        return cases

    def each_cell(self) -> Indices:
        """Cases that differ from the first in one value: one for each cell."""
        units = np.eye(len(self.points), dtype=np.int64)
        return np.concatenate(
            [np.outer(range(len(own)), unit) for own, unit in zip(self.points, units, strict=True)]
        )

    def values(self, cases: Indices) -> Floats:
        return np.column_stack(
            [own[cells] for own, cells in zip(self.points, cases.T, strict=True)]
        )

    def rows(self, cases: Indices) -> Flags:
        """[cases, rows]: which cover each."""
        found = np.ones((len(cases), self.covered[0].shape[1]), bool)
        for covered, cells in zip(self.covered, cases.T, strict=True):
            if not covered.all():
                found &= covered[cells]
        return found

    def draw(self, rows: Indices, random: np.random.Generator) -> Indices:
        """A case within each of these rows, or anywhere for -1."""
        columns = []
        for covered in self.covered:
            open_ = np.column_stack([covered, np.ones(len(covered), bool)]).T[rows]
            columns.append((random.random(open_.shape) + open_).argmax(axis=1))
        return np.column_stack(columns)


def cut_up(
    specs: Sequence[Input], columns: Sequence[list[Ways]], results: Floats
) -> tuple[list[Input], Cases]:
    """Each value with its steps, and with nothing else to show the net.

    A plain number gets a cell to itself where a wider row says otherwise of the numbers beside it.
    Elsewhere its cell reaches half way to the next, so that the net generalises from it.
    """
    exact = [
        _cells(spec, _cuts(spec, column), column)
        for spec, column in zip(specs, columns, strict=True)
    ]
    clash = (results[:, None] != results).any(axis=2)  # [rows, rows]
    meets = np.array([(covered.T * 1.0) @ covered > 0 for _, covered in exact])
    apart = (~meets).sum(axis=0)  # by how many values two rows are kept apart
    cut, parts = [], []
    for spec, column, own in zip(specs, columns, meets, strict=True):
        plain = np.array([_is_plain(ways) and not spec.values for ways in column])
        rivals = clash & ~plain & (apart - ~own == 0)
        loose = plain & ~rivals.any(axis=1)
        cuts = _cuts(spec, [ways for ways, on in zip(column, loose, strict=True) if not on])
        marks = {row: np.float32(column[row][0][0].number) for row in np.flatnonzero(plain)}  # type: ignore[index]
        for low, high in pairwise(sorted(set(marks.values()))):
            if spec.type != "bool" and not any(low < np.float32(at) <= high for at in cuts):
                cuts.append(shortest(max(low / 2 + high / 2, np.nextafter(low, high))))
        cuts.sort()
        if len(cuts) > MAX_STEPS:
            raise UserError(
                f"The table cuts {spec.name!r} in {len(cuts)} places; the limit is {MAX_STEPS}."
            )
        seen = any(ways is not None for ways in column)
        muted = {} if spec.type == "bool" else {"factor": 0.0}
        cut.append(spec.model_copy(update={"steps": tuple(cuts), "net": seen} | muted))
        points, covered = _cells(spec, cuts, column)
        for row in np.flatnonzero(loose * (spec.type != "bool")):
            cell = np.searchsorted(np.array(cuts, np.float32), marks[row], side="right")
            covered[:, row] = np.arange(len(points)) == cell
        parts.append((points, covered) if seen else (points[:1], covered[:1]))
    if not any(spec.net for spec in cut):
        raise UserError(f"Every cell of {listing(spec.name for spec in specs)} is {ANY}.")
    return cut, Cases(*map(list, zip(*parts, strict=True)))


def _is_plain(ways: Ways) -> bool:
    return ways is not None and [[bound.op for bound in way] for way in ways] == [["=="]]


def _cuts(spec: Input, column: Sequence[Ways]) -> list[float]:
    """An int that was only inferred is cut like a float, in case the game passes fractions."""
    like = (
        spec if spec.declared or spec.type != "int" else spec.model_copy(update={"type": "float"})
    )
    found = {
        cut
        for ways in filter(None, column)
        for way in ways
        for op, number, _ in way
        if op != "absent"
        for cut in step_cuts(like, op, min(number, spec.max) if number == NEVER else number)
    }
    return sorted(
        cut for cut in found if np.float32(spec.min) < np.float32(cut) <= np.float32(spec.max)
    )


def _cells(spec: Input, cuts: Sequence[float], column: Sequence[Ways]) -> tuple[Floats, Flags]:
    points = [0.0, 1.0] if spec.type == "bool" else [spec.min, *cuts]  # the lowest of each
    if spec.values:  # `*` also covers a value that the task does not list.
        points = [*range(len(spec.values)), UNKNOWN_CATEGORY]
    numbers = np.array([*points, *[np.nan] * spec.optional], np.float32)
    tested = numbers.copy()
    if getattr(spec, "op", "") == "since" and cuts and cuts[-1] == spec.max:
        tested[len(cuts)] = NEVER
    own = Node(op="input", index=0)
    return numbers, np.column_stack(
        [all_of("", [condition(ways, own)]).holds(tested[:, None]) for ways in column]
    )
