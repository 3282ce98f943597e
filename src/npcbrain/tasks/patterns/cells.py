"""What one column of a designer's table says of its value."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.parser import parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Node, all_of, constant
from npcbrain.brain.fields import BOOLEAN_WORDS, FLOAT32_MAX, find_name, float32, fold
from npcbrain.brain.inputs import (
    ABSENT_WORDS,
    NEVER,
    NEVER_WORD,
    UNKNOWN_CATEGORY,
    Input,
    InputType,
)
from npcbrain.brain.limits import MAX_RULE_LENGTH
from npcbrain.tasks.tables.conditions import ANY, DATE, Bound, Tests, amount, parse, unquoted
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

Meaning = TypeVar("Meaning")
_COMMA = re.compile(r"(?<=\d),(?=\d)")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d?\d?([.,]\d{3})+(?!\d)")
_FRACTION = re.compile(r"([<>=≤≥]* ?)-?([1-9]\d*) ?/ ?(\d+)")
_AS_NAMES = "Mend the cell. If the column holds names, give the input `type: category` in a task."


def read_cells(table: Table, name: str, read: Callable[[str], Meaning]) -> list[Meaning]:
    """Each row's cell as `read` takes it, whose error gets the cell and its place put before it.
    In a file that lacks the column, the cells are `*`."""
    column = table.only(name, np.ones(len(table), bool)).column(name)
    if column.group and re.fullmatch(r"\{.*|\(.*\]|\[.*\)", column.form):
        raise UserError(
            f"{table.place(0)}, column {column.group!r}: its cells read as vectors. Write a range "
            "as [1..5), and several values as 1/5."
        )
    words = [ANY if lacks else column.text(row) for row, lacks in enumerate(table.lacks(name))]
    meanings = {}
    for word in dict.fromkeys(words):
        try:
            if len(word) > MAX_RULE_LENGTH:
                raise UserError(f"is past the limit of {MAX_RULE_LENGTH:,} characters.")
            meanings[word] = read(word)
        except UserError as error:
            table.refuse(
                name, np.array(words) == word, f"{repr(word[:60]) if word else 'the cell'} {error}"
            )
    return [meanings[word] for word in words]


class Conditions:
    """`kind` and `known` are the type and the values, as far as the task fixes them."""

    def __init__(
        self, task: Task, table: Table, name: str, kind: str | None, known: tuple[str, ...]
    ) -> None:
        self.table, self.name, self.kind, self.known = table, name, kind, known
        self.constants = set(map(fold, task.constants))
        self.names = self.constants.union(map(fold, [*table.names, *task.derived, *task.states]))
        self.tests = dict(read_cells(table, name, lambda word: (word, self._parse(word))))
        self.bounds = [
            bound for tests in self.tests.values() for way in tests.ways for bound in way
        ]
        self.amounts = {end: found for _, end in self.bounds if (found := amount(end))}
        units = (unit for _, unit in self.amounts.values() if unit and kind != "category")
        self.unit = next(units, "")

    def _parse(self, word: str) -> Tests:
        name = Tests([[Bound("", word)]])
        if not word or find_name(word, self.known) is not None:
            return name
        if DATE.fullmatch(word):
            raise UserError(
                "is a date, which a spreadsheet makes of 1-3 or 1/2. Format the column as text "
                "and type it again, or write 1..3 or `1 or 2`."
            )
        if self.kind == "category":
            tests = parse(word)
            return name if _is_ordered([bound for way in tests.ways for bound in way]) else tests
        with_commas = self.table.separator == ";"
        for found in _THOUSANDS.finditer(word):
            if "," in found[0] or with_commas or found[0].endswith(".000"):
                raise UserError(
                    "may have a decimal mark or may group thousands. Write its numbers without "
                    "thousands separators, and a list with a space after each comma."
                )
        if not _COMMA.search(word):
            return parse(word)
        readings = []  # with decimal commas, and as a list
        for text in (_COMMA.sub(".", word), word):
            with suppress(UserError):
                readings += [] if re.search(r"(?<!\.)\.\d+\.\d", text) else [parse(text)]
        if len(readings) < 2:
            return readings[0] if readings else parse(word)
        if re.fullmatch(r"[<>≤≥]\D*\d+,\d+\D*", word):
            return readings[0]
        if with_commas or self.kind:
            return readings[1 if self.kind == "int" else 0]
        raise UserError(
            "may have a decimal comma or may list numbers. Write a decimal point, or a space "
            "after the comma."
        )

    @property
    def says_absent(self) -> bool:
        return any(end and fold(end) in ABSENT_WORDS for _, end in self.bounds)

    def labels(self) -> list[str]:
        """The words that it has as values. After a sign, another value's name is no such word."""
        return [
            unquoted(end) for op, end in self.bounds if end and not (op and fold(end) in self.names)
        ]

    def inferred_type(self) -> InputType | None:
        """None if it says nothing of its value."""
        bounds = [bound for bound in self.bounds if fold(bound.end) not in ABSENT_WORDS]
        if not bounds:
            return "category" if "none" in map(fold, self.tests) else None
        named = (fold(end) in (self.names if op else self.constants) for op, end in bounds)
        if not (_is_ordered(bounds) or self.amounts or all(named)):
            return "category"
        numbers = {number for number, _ in self.amounts.values()}
        is_flag = numbers == {0, 1} or any(fold(end) in BOOLEAN_WORDS for end in self.amounts)
        is_plain = not (_is_ordered(bounds) or self.unit) and all(
            end in self.amounts for _, end in bounds
        )
        if is_flag and is_plain and numbers <= {0, 1}:
            return "bool"
        if self.unit in PARTS_OF_ONE or any(number % 1 for number in numbers):
            return "float"
        # Whoever goes on at 25 after 24, or lists numbers, is counting.
        tops, bottoms = (
            {
                self.amounts[end][0]
                for op, end in bounds
                if op in ("", "==", sign) and end in self.amounts
            }
            for sign in ("<=", ">=")
        )
        lists = (sum(not way[0].op for way in tests.ways) > 1 for tests in self.tests.values())
        return "int" if any(top + 1 in bottoms for top in tops) or any(lists) else "float"

    def trees(self, spec: Input, value: Node, scope: Scope) -> list[tuple[str, Node | None]]:
        """Each row's cell, and its condition if it has one."""
        tree_of = cache(partial(self._tree, spec, value, scope))

        def condition(word: str) -> tuple[str, Node | None]:
            tests, share = self.tests[word], None if spec.values else _FRACTION.fullmatch(word)
            if share and int(share[2]) < int(share[3]) and (share[1] or spec.type == "float"):
                raise UserError("may be a fraction or two values. Write a decimal, or `or`.")
            if not (ways := [all_of(list(map(tree_of, way))) for way in tests.ways]):
                return word, None
            tree = ways[0] if len(ways) == 1 else Node(op="or", args=ways)
            return word, Node(op="not", args=(tree,)) if tests.negated else tree

        return read_cells(self.table, self.name, condition)

    def _tree(self, spec: Input, value: Node, scope: Scope, bound: Bound) -> Node:
        op: Any = bound.op or "=="
        word, memory = fold(bound.end), getattr(spec, "op", None)
        code = find_name(unquoted(bound.end), spec.values)
        if code is None and spec.optional and word in ABSENT_WORDS and op in ("==", "!="):
            absent = Node(op="absent", args=(value,))
            return absent if op == "==" else Node(op="not", args=(absent,))
        if not word:
            raise UserError(
                "is empty. Write * for any value, or say `optional: true` of an input that may "
                "be absent."
            )
        if code is not None:
            other = constant(code)
        elif memory and spec.values and word == "none":
            other = constant(UNKNOWN_CATEGORY)
        elif memory == "since" and word == NEVER_WORD:
            op, other = {"==": ">=", "!=": "<"}.get(op, op), constant(NEVER)
        elif spec.values:
            named = scope.find(bound.end, outputs=False)
            if not named or not (peer := scope.category(named)):
                raise UserError(f"is not among the values. {suggestion(bound.end, spec.values)}")
            if peer.values != spec.values:
                raise UserError(f"needs {spec.name!r} and {peer.name!r} to list the same `values`.")
            other = named
        elif bound.end in self.amounts:
            other = constant(self._number(spec, op, bound.end))
        else:
            other = _expression(bound, scope)
        return Node(op=op, args=(value, other))

    def _number(self, spec: Input, op: str, end: str) -> float:
        number, unit = self.amounts[end]
        # A spreadsheet keeps a plain 25% as 0.25.
        is_share = not unit and self.unit in PARTS_OF_ONE and op == "==" and abs(number) <= 1
        if unit != self.unit and (unit or number) and not is_share:
            raise UserError(f"is not in {self.unit!r}, as other cells are. Give all one unit.")
        if abs(number) > FLOAT32_MAX:
            raise UserError("is too large for a 32-bit float.")
        number /= PARTS_OF_ONE.get(unit, 1)
        if unit in PARTS_OF_ONE and number % 1 and spec.type == "int":
            raise UserError(
                f"is {number:g}, but the input is a whole number. Leave out the {unit}."
            )
        if op == "==" and spec.type != "float" and number % 1:
            raise UserError("is not a whole number. Mend it, or make the input a float.")
        inside = float32(spec.min) <= float32(number) <= float32(spec.max)
        if op == "==" and spec.declared and not inside:
            raise UserError(f"is outside the declared range {spec.min:g} to {spec.max:g}.")
        return number


def _is_ordered(bounds: list[Bound]) -> bool:
    return any(bound.op.startswith(("<", ">")) for bound in bounds)


def _expression(bound: Bound, scope: Scope) -> Node:
    tree = scope.find(bound.end)
    if tree is None and bound.op and re.search(r"[-+*/(`]", bound.end):
        try:
            tree = parse_value(bound.end, scope)
        except UserError as error:
            raise UserError(f"cannot be read. {error}") from None
    if tree is None:
        if unit := re.fullmatch(r"[-+]?[0-9.]+ ?([^\W\d_]+)", bound.end):
            raise UserError(f"ends in {unit[1]!r}, which is no unit. Write the number alone.")
        if not bound.op:
            raise UserError(f"is no number, comparison (>2), range (1..3) or *. {_AS_NAMES}")
        hint = suggestion(bound.end, scope.names) if bound.end[0].isalpha() else _AS_NAMES
        raise UserError(f"compares with {bound.end!r}, which is no number or name. {hint}")
    if category := scope.category(tree):
        raise UserError(f"compares a number with the category {category.name!r}.")
    return tree
