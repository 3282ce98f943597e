"""The typed program as a tree: scalars, fixed arrays, loops, branches and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from npcbrain.brain.expressions.tree import COMPARISONS

# A number is a 32-bit float, or an integer in integer mode. An index is a place in an array, and a
# count any other size or offset: they differ only where a language counts places from 1.
Type = Literal["number", "index", "count", "bool", "void"]


@dataclass(frozen=True, eq=False)
class Variable:
    """What functions share.

    constant  fixed at export           state   scratch of one decision
    named     the same, and public      report  what the caller may read afterwards
    label     a name of the game's      lent    an array of the caller's, which is passed down
    """

    name: str
    kind: Literal["constant", "named", "label", "state", "report", "lent"]
    type: Type
    size: int = 0  # 0 for a scalar
    about: str = ""
    value: Any = None


@dataclass(frozen=True)
class Expr:
    """`op` is an operator, `if`, `item`, or one that has a `value`: a `literal`, a `variable`, and
    by name a `local`, a `call` or a `native` of the language. `text` is a kernel's own code."""

    op: str
    type: Type
    args: tuple[Expr, ...] = ()
    value: Any = None

    def __add__(self, other: Any) -> Expr:
        return operation("+", self, other)

    def __mul__(self, other: Any) -> Expr:
        return operation("*", self, other)

    def __getitem__(self, index: Any) -> Expr:
        return Expr("item", self.type, (self, typed(index)))

    def walk(self) -> list[Expr]:
        found = [self]
        for each in found:
            found += each.args
        return found


@dataclass(frozen=True)
class Statement:
    """`let`, `=` and the likes of `+=` have a place and a value. `for` has a counter, a start, a
    stop and a step; `if` a condition; `do` a call; and `return` at most one value."""

    op: str
    args: tuple[Expr, ...] = ()
    body: tuple[Statement, ...] = ()
    otherwise: tuple[Statement, ...] = ()
    note: str = ""


@dataclass
class Function:
    name: str
    parameters: list[Expr]  # the lent arrays that it needs, then its own scalars
    returns: Type
    body: tuple[Statement, ...]
    about: str
    uses: set[Variable] = field(default_factory=set)  # through its calls too, as is the next
    changes: set[Variable] = field(default_factory=set)


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """At any depth."""
    for statement in body:
        yield statement
        yield from statements(statement.body + statement.otherwise)


def expressions(body: Iterable[Statement]) -> Iterator[Expr]:
    return (part for each in statements(body) for arg in each.args for part in arg.walk())


def mapped(body: Iterable[Statement], change: Callable[[Expr], Expr]) -> Iterator[Statement]:
    """With each expression changed, from the leaves up."""

    def deep(e: Expr) -> Expr:
        return change(Expr(e.op, e.type, tuple(map(deep, e.args)), e.value) if e.args else e)

    for s in body:
        first, second = (tuple(mapped(part, change)) for part in (s.body, s.otherwise))
        yield Statement(s.op, tuple(map(deep, s.args)), first, second, s.note)


def local(name: str, kind: Type = "number") -> Expr:
    return Expr("local", kind, value=name)


def typed(value: Any, wanted: Type | None = None) -> Expr:
    """A Python value as a literal. A whole literal becomes a number where one is wanted."""
    kinds: dict[type, Type] = {bool: "bool", int: "count", float: "number"}
    made = value if isinstance(value, Expr) else Expr("literal", kinds[type(value)], value=value)
    if wanted == "number" and made.op == "literal":
        return replace(made, type="number")
    if wanted and len({{"index": "count"}.get(kind, kind) for kind in (wanted, made.type)}) > 1:
        raise TypeError(f"a {made.type} stands where a {wanted} is needed")
    return made


def split(position: Expr) -> tuple[Expr | None, int]:
    """An index or a count as a part that varies, and a constant."""
    if position.op == "literal":
        return None, position.value
    if position.op in ("+", "-") and position.args[1].op == "literal":
        return position.args[0], position.args[1].value * (1 if position.op == "+" else -1)
    return position, 0


def operation(op: str, first: Any, second: Any) -> Expr:
    """Without terms of 0 and factors of 1. Nothing is folded that would round differently."""
    left, right = typed(first), typed(second)
    kind: Type = "number" if "number" in (left.type, right.type) else "count"
    left, right = typed(left, kind), typed(right, kind)
    if op in COMPARISONS:
        return Expr(op, "bool", (left, right))
    if op == "+" and kind == "count":
        (a, m), (b, n) = split(left), split(right)
        kind = "index" if "index" in (left.type, right.type) else kind
        varying = Expr(op, kind, (a, b)) if a and b else a or b
        if varying is None:
            return typed(m + n)
        left, right = varying, typed(m + n)
    if right.op == "literal" and right.value == (op in "*/"):
        return left
    if right.op == "literal" and right.value < 0 and op in "+-":
        op, right = "-" if op == "+" else "+", replace(right, value=-right.value)
    return Expr(op, kind, (left, right))


def negated(condition: Expr) -> Expr:
    """`<` stays under its `not`, since NaN fails its opposite too."""
    if condition.op == "literal":
        return typed(not condition.value)
    if condition.op in ("==", "!="):
        return replace(condition, op="!=" if condition.op == "==" else "==")
    if condition.op in ("and", "or") and any(part.op == "not" for part in condition.args):
        return joined("or" if condition.op == "and" else "and", map(negated, condition.args))
    return condition.args[0] if condition.op == "not" else Expr("not", "bool", (condition,))


def joined(op: str, conditions: Iterable[Expr]) -> Expr:
    """By `and` or `or`, without those that are settled, of which compilers warn."""
    parts: list[Expr] = []
    for condition in conditions:
        if condition.op != "literal":
            parts += condition.args if condition.op == op else [condition]
        elif condition.value == (op == "or"):
            return condition
    parts = list(dict.fromkeys(parts))
    if len(parts) > 1:
        return Expr(op, "bool", tuple(parts))
    return parts[0] if parts else typed(op == "and")


def provided(condition: Expr, body: Sequence[Statement], note: str = "") -> list[Statement]:
    """An `if`, as far as there is anything to ask and to do."""
    if body and condition.op != "literal":
        return [Statement("if", (condition,), tuple(body), note=note)]
    return [replace(body[0], note=note), *body[1:]] if body and condition.value else []
