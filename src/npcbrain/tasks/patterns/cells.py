"""What one column of a designer's table says of its value."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.expressions.parser import parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Node, all_of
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
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import ANY, DATE, Bound, Tests, amount, parse, unquoted
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE
from npcbrain.tasks.tables.table import Table

_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")
_THOUSANDS = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,2}([.,][0-9]{3})+(?![0-9])")
_FRACTION = re.compile(r"([<>=≤≥]* ?)-?([1-9][0-9]*) ?/ ?([0-9]+)")
_AS_NAMES = "Mend the cell. If the column holds names, give the input `type: category` in a task."


class Cells:
    """A column's cells as they were typed. In a file that lacks the column, they are `*`."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        column = table.column(name, partial=True)
        lacked = np.isin(table.files, table.lacked_by.get(table.own_name(name), ()))
        typed = zip(column.all_codes().tolist(), column.all_spelled(), column.numbers, strict=True)
        self.words = [
            ANY if lacks else column.words[code] if code >= 0 else spelled or f"{number:.15g}"
            for lacks, (code, spelled, number) in zip(lacked, typed, strict=True)
        ]
        self.distinct = list(dict.fromkeys(self.words))
        if re.fullmatch(r"\{.*|\(.*\]|\[.*\)", column.form):
            raise UserError(
                f"{table.place(0, column.group)}: its cells read as vectors. Write a range as "
                "[1..5), and several values as 1/5."
            )

    @contextmanager
    def at(self, word: str) -> Iterator[None]:
        """Puts the cell and its place before the cause of an error."""
        try:
            yield
        except UserError as error:
            rows = np.array([own == word for own in self.words])
            cell = repr(word[:60]) if word else "the cell"
            values.refuse(self.table, self.name, rows, f"{cell} {error}")


class Conditions(Cells):
    """`kind` and `known` are the type and the values, as far as the task fixes them."""

    def __init__(self, table: Table, name: str, kind: str | None, known: tuple[str, ...]) -> None:
        super().__init__(table, name)
        self.kind = "category" if known else kind
        self.tests: dict[str, Tests] = {}
        for word in self.distinct:
            with self.at(word):
                named = not word or find_name(word, known) is not None
                self.tests[word] = Tests([[Bound("", word)]]) if named else self._parse(word)
        ends = {bound.end for tests in self.tests.values() for bound in tests.bounds}
        self.amounts = {end: found for end in ends if (found := amount(end))}
        units = (self.amounts[end][1] for _, (_, end) in self.bounds() if end in self.amounts)
        self.unit = "" if self.kind == "category" else next(filter(None, units), "")

    def bounds(self) -> Iterator[tuple[str, Bound]]:
        return ((word, bound) for word, tests in self.tests.items() for bound in tests.bounds)

    def _parse(self, word: str) -> Tests:
        if len(word) > MAX_RULE_LENGTH:
            raise UserError(f"is past the limit of {MAX_RULE_LENGTH:,} characters.")
        if DATE.fullmatch(word):
            raise UserError(
                "is a date, which a spreadsheet makes of 1-3 or 1/2. Format the column as text "
                "and type it again, or write 1..3 or `1 or 2`."
            )
        if self.kind == "category":
            tests = parse(word)
            ordered = any(bound.op[:1] in ("<", ">") for bound in tests.bounds)
            return Tests([[Bound("", word)]]) if ordered else tests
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
                tests = parse(text)
                if not any(re.search(r"\.[0-9]+\.", bound.end) for bound in tests.bounds):
                    readings.append(tests)
        if len(readings) < 2:
            return readings[0] if readings else parse(word)
        if self.kind == "int" and not re.fullmatch(r"[<>≤≥]\D*\d+,\d+\D*", word):
            return readings[1]
        if with_commas or self.kind or re.fullmatch(r"[<>≤≥]\D*\d+,\d+\D*", word):
            return readings[0]
        raise UserError(
            "may have a decimal comma or may list numbers. Write a decimal point, or a space "
            "after the comma."
        )

    @property
    def says_absent(self) -> bool:
        return any(fold(bound.end) in ABSENT_WORDS[1:] for _, bound in self.bounds())

    def labels(self, names: Collection[str]) -> list[str]:
        """The words that it has as values. After a sign, one of `names` is not such a word."""
        ends = (end for _, (op, end) in self.bounds() if not (op and fold(end) in names))
        return list(dict.fromkeys(filter(None, map(unquoted, ends))))

    def inferred_type(self, names: Collection[str], constants: Collection[str]) -> InputType | None:
        """None if it says nothing of its value."""
        bounds = [bound for _, bound in self.bounds() if fold(bound.end) not in ABSENT_WORDS]
        if not bounds:
            return "category" if any(fold(word) == "none" for word in self.tests) else None
        named = (fold(end) in (names if op else constants) for op, end in bounds)
        ordered = any(op[:1] in ("<", ">") for op, _ in bounds)
        if not (ordered or self.amounts or all(named)):
            return "category"
        numbers = {number for number, _ in self.amounts.values()}
        if all(op in ("", "==", "!=") and end in self.amounts for op, end in bounds):
            worded = any(fold(end) in BOOLEAN_WORDS for end in self.amounts)
            if not self.unit and (numbers == {0, 1} or (worded and numbers <= {0, 1})):
                return "bool"
        if self.unit in PARTS_OF_ONE or any(number % 1 for number in numbers):
            return "float"
        # Whoever goes on at 25 after 24, or lists numbers, is counting.
        tops, bottoms = (
            {self.amounts[end][0] for op, end in bounds if op in ops and end in self.amounts}
            for ops in (("", "==", "<="), ("", "==", ">="))
        )
        lists = (t for t in self.tests.values() if sum(not bound.op for bound in t.bounds) > 1)
        return "int" if any(top + 1 in bottoms for top in tops) or any(lists) else "float"

    def trees(self, spec: Input, value: Node, scope: Scope) -> dict[str, Node]:
        """The condition of each cell that has one."""
        found, tree_of = {}, cache(partial(self._tree, spec, value, scope))
        for word, tests in self.tests.items():
            with self.at(word):
                share = None if spec.values else _FRACTION.fullmatch(word)
                if share and int(share[2]) < int(share[3]) and (share[1] or spec.type == "float"):
                    raise UserError("may be a fraction or two values. Write a decimal, or `or`.")
                ways = [all_of(list(map(tree_of, way))) for way in tests.ways]
            if ways:
                tree = ways[0] if len(ways) == 1 else Node(op="or", args=tuple(ways))
                found[word] = Node(op="not", args=(tree,)) if tests.negated else tree
        return found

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
            other = _constant(code)
        elif memory and spec.values and word == "none":
            other = _constant(UNKNOWN_CATEGORY)
        elif memory == "since" and word == NEVER_WORD:
            op, other = {"==": ">=", "!=": "<"}.get(op, op), _constant(NEVER)
        elif spec.values:
            named = scope.find(bound.end, outputs=False)
            if not named or not (peer := scope.category(named)):
                raise UserError(f"is not among the values. {suggestion(bound.end, spec.values)}")
            if peer.values != spec.values:
                raise UserError(f"needs {spec.name!r} and {peer.name!r} to list the same `values`.")
            other = named
        elif bound.end in self.amounts:
            other = _constant(self._number(spec, op, bound.end))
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


@lru_cache(4096)
def _constant(value: float) -> Node:
    return Node(op="number", value=value)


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
