"""Rules and derived values as trees, and what they mean.

Inputs and constants are float32, and each result is worked out as a double and rounded to float32.
Division by 0 gives 0, and so does the root of a number below 0. An absent value is NaN: all that is
worked out from it is absent too, and a comparison with it is false, except `!=`.

The tree is typed: `and`, `or`, `not` and `flag` take conditions, all other operators take numbers,
and a category is its index. It reads only a state: a derived name stands in it as its own tree.

`sum`, `least` and `most` go through the items of a list, in order. Of no item, the sum is 0, the
least is above any number and the most below any: ±1e38.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.fields import Extended, Flags, Floats, Number, Part, float32
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_RULE_DEPTH, MAX_RULE_LENGTH

Op = Literal[
    "input", "number", "+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "and", "or", "not",
    "/", "abs", "min", "max", "sqrt", "hypot", "sin", "cos", "atan2", "absent", "flag",
    "floor", "if", "sum", "least", "most",
]  # fmt: skip

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
# By comparison, the one that says the same with its sides swapped.
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
REDUCTIONS = {"sum": 0.0, "least": float32(1e38), "most": float32(-1e38)}  # of no item
LOGIC = ("and", "or", "not")
# Of doubles. Adding 0 turns -0 into 0, so that no language's sign of zero turns an angle round.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "/": lambda x, y: np.where((y == 0) & (x == x), 0.0, np.divide(x, y)),
    "abs": np.abs,
    "floor": np.floor,
    "min": np.minimum,
    "max": np.maximum,
    "sqrt": lambda x: np.sqrt(np.maximum(x, 0.0)),
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "sin": np.sin,
    "cos": np.cos,
    "atan2": lambda y, x: np.arctan2(y + 0.0, x + 0.0),
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "not": np.logical_not,
    "absent": np.isnan,
    "flag": np.float32,
}
ARGUMENTS = {"input": 0, "number": 0, "if": 3} | dict.fromkeys(
    ("not", "abs", "floor", "sqrt", "sin", "cos", "absent", "flag"), 1
)  # The rest take two, and `and` and `or` also more.


class Node(Extended):
    """`input` has an `index` into the state, and `number` a `value`. `flag` is 1 where its
    condition holds and else 0; `absent` is the condition that its number is. `if` is its second
    argument where its first, a condition, holds, and else its third. A reduction takes its second
    argument of those `items` for which its first holds."""

    later = ("items",)

    op: Op
    args: tuple[Node, ...] = ()
    index: int | None = Field(default=None, ge=0)
    value: Number | None = None
    items: Items | None = None

    @model_validator(mode="after")
    def _check(self) -> Node:
        count, asks = ARGUMENTS.get(self.op, 2), self.op in ("if", *REDUCTIONS)
        if not (
            (len(self.args) == count or (self.op in ("and", "or") and len(self.args) > count))
            and (self.index is not None) == (self.op == "input")
            and (self.value is not None) == (self.op == "number")
            and (self.items is not None) == (self.op in REDUCTIONS)
            and all(
                arg.is_condition == (self.op in (*LOGIC, "flag") or (asks and n == 0))
                for n, arg in enumerate(self.args)
            )
        ):
            raise ValueError(f"{self.op!r} has the wrong arguments")
        return self

    @property
    def is_condition(self) -> bool:
        return self.op in COMPARISONS or self.op in (*LOGIC, "absent")

    @property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    def walk(self) -> Iterator[Node]:
        """This node and all below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def reads(self) -> list[int]:
        """Its places in the state, rising."""
        return places_in([self])

    @property
    def loose(self) -> set[int]:
        """The places that it reads outside of any reduction over them."""
        found = set().union(*(arg.loose for arg in self.args), {self.index} - {None})
        return found - set(self.items.fields) if self.items else found  # type: ignore[return-value]

    def operands(self) -> list[int]:
        """The places in the state that make this number absent where they are. Those under an
        `if` do so only while their side is taken."""
        if self.op == "flag" or self.items:
            return []
        found = [self.index] if self.index is not None else []
        numbers = self.args[1:] if self.op == "if" else self.args
        return list(dict.fromkeys(found + [i for arg in numbers for i in arg.operands()]))

    def evaluate(self, states: Floats, items: Items | None = None) -> Any:
        """[rows, state] → [rows] of flags or float32; or [max, rows], for each of the `items`."""
        with np.errstate(all="ignore"):
            result = _evaluate(self, np.asarray(states, np.float32), items)
        return np.broadcast_to(result, (items.max, len(states)) if items else len(states))


class Rule(Part):
    """The tree is the rule. The text is how its author wrote it, kept for messages."""

    text: str = Field(max_length=MAX_RULE_LENGTH)
    tree: Node

    @model_validator(mode="after")
    def _check(self) -> Rule:
        if not self.tree.is_condition or self.tree.depth > MAX_RULE_DEPTH:
            raise ValueError(f"a rule must be a condition at most {MAX_RULE_DEPTH} levels deep")
        return self

    def holds(self, states: Floats) -> Flags:
        """[rows, state] of raw values → [rows]."""
        return np.asarray(self.tree.evaluate(states))


Holds = Callable[[Rule, Any], Flags]  # `Rule.holds`, or the integer mode's


def all_of(conditions: Sequence[Node]) -> Node:
    if len(conditions) > 1:
        return Node(op="and", args=tuple(conditions))
    zero = Node(op="number", value=0)
    return conditions[0] if conditions else Node(op="==", args=(zero, zero))


def joined(op: Any, args: Iterable[Node]) -> Node:
    """Unchecked, so an `and` may have a single part."""
    return Node.model_construct(op=op, args=tuple(args))


def constant(value: float) -> Node:
    return Node.model_construct(op="number", value=float(value))


def input_at(place: int) -> Node:
    return Node.model_construct(op="input", index=place)


def places_in(trees: Iterable[Node]) -> list[int]:
    """The places of the state that any of them reads."""
    found: set[int] = set()
    for node in (node for tree in trees for node in tree.walk()):
        if items := node.items:
            fields = [place for place in places_in(node.args) if place in items.fields]
            found.update([items.length], *(range(x, items.room.stop, items.size) for x in fields))
        elif node.index is not None:
            found.add(node.index)
    return sorted(found)


def rewritten(part: Any, moved: Callable[[Node], int | None]) -> Any:
    """Any part of a record, in whose trees each node that is `moved` reads that place."""
    if isinstance(part, Node) and (place := moved(part)) is not None:
        return input_at(place)
    if isinstance(part, Part):
        return part.model_copy(update={name: rewritten(own, moved) for name, own in part})
    has_parts = isinstance(part, tuple) and part and isinstance(part[0], Part)
    return tuple(rewritten(own, moved) for own in part) if has_parts else part


def reduced(op: str, counted: Flags, numbers: Any, empty: Any) -> Any:
    """[items, rows] → [rows]. A sum is rounded after each item, and the others pass over NaN."""
    numbers = np.where(counted, numbers, empty)
    if op == "sum":
        return numbers.cumsum(axis=0)[-1]
    return (np.fmin if op == "least" else np.fmax).reduce(numbers, initial=empty)


def _call(op: str, args: Sequence[Any]) -> Any:
    return np.asarray(FUNCTIONS[op](*(np.asarray(x, np.float64) for x in args)), np.float32)


def _evaluate(node: Node, states: Floats, items: Items | None) -> Any:
    if node.index is not None:
        return items.column(states, node.index) if items else states[:, node.index]
    if node.op == "number":
        return np.float32(node.value)
    first, *rest = (_evaluate(arg, states, node.items or items) for arg in node.args)
    if node.items:
        counted = node.items.present(states).T & first
        return reduced(node.op, counted, rest[0], np.float32(REDUCTIONS[node.op]))
    if node.op in FUNCTIONS:
        return _call(node.op, [first, *rest])
    if node.op == "if":
        return np.where(first, *rest)
    if node.op in _UNARY:
        return _UNARY[node.op](first)
    combine = {**ARITHMETIC, **COMPARISONS, "and": operator.and_, "or": operator.or_}[node.op]
    for other in rest:
        first = combine(first, other)
    return first


def as_function(node: Node) -> Callable[[Sequence[float]], Any]:
    """The same meaning for one state of float32 values, where NumPy's overhead would dominate."""
    if node.index is not None:
        return operator.itemgetter(node.index)
    if node.value is not None:
        constant = float32(node.value)
        return lambda state: constant
    if node.items:
        return lambda state: float(node.evaluate(np.array([state]))[0])
    parts = [as_function(arg) for arg in node.args]
    if node.op in FUNCTIONS:
        quietly = np.errstate(all="ignore")(_call)
        return lambda state: float(quietly(node.op, [part(state) for part in parts]))
    if node.op == "if":
        holds, one, other = parts
        return lambda state: one(state) if holds(state) else other(state)
    if len(parts) == 1:
        only = {"not": operator.not_, "absent": lambda x: x != x, "flag": float}[node.op]
        return lambda state: only(parts[0](state))
    if len(parts) > 2:
        gather = all if node.op == "and" else any
        return lambda state: gather(part(state) for part in parts)
    left, right = parts
    if node.op == "and":
        return lambda state: left(state) and right(state)
    if node.op == "or":
        return lambda state: left(state) or right(state)
    if node.op in COMPARISONS:
        compare, place, number = COMPARISONS[node.op], node.args[0].index, node.args[1].value
        if place is not None and number is not None:  # Nearly every cell of a table is one.
            limit = float32(number)
            return lambda state: compare(state[place], limit)
        return lambda state: compare(left(state), right(state))
    combine = ARITHMETIC[node.op]
    return lambda state: float32(combine(left(state), right(state)))
