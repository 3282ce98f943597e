"""What the cells of a designer's table say of each input, and of each row."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import FLOAT32_MAX, find_name, fold, shortest
from npcbrain.brain.inputs import ABSENT_WORDS, NEVER, NEVER_WORD, UNKNOWN_CATEGORY, Input
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_ROWS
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
    words = (word for column in table.columns for word in column.words[:MAX_ROWS])
    if len(table) > MAX_ROWS or not (
        any(map(table.has, [*task.derived, *task.states])) or any(map(is_condition, words))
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
    if len(table) > MAX_ROWS:
        return False
    for name in [*inputs, *filter(table.has, [*task.derived, *task.states])]:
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
        if op and spec.values and fold(part) == "none":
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
