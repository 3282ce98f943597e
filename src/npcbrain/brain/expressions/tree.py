"""Rules and derived values as trees, and what they mean.

Inputs and constants are float32, and each result is worked out as a double and rounded to float32.
Division by 0 gives 0, and so does the root of a number below 0. An absent value is NaN: all that is
worked out from it is absent too, and a comparison with it is false, except `!=`.

The tree is typed: `and`, `or`, `not` and `flag` take conditions, all other operators take numbers,
and a category is its index. It reads only a state: a derived name stands in it as its own tree.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.fields import Flags, Floats, Number, Part, float32
from npcbrain.brain.limits import MAX_RULE_DEPTH, MAX_RULE_LENGTH

Op = Literal[
    "input", "number", "+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "and", "or", "not",
    "/", "abs", "min", "max", "sqrt", "hypot", "sin", "cos", "atan2", "absent", "flag",
    "floor", "if",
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


class Node(Part):
    """`input` has an `index` into the state, and `number` a `value`. `flag` is 1 where its
    condition holds and else 0; `absent` is the condition that its number is. `if` is its second
    argument where its first, a condition, holds, and else its third."""

    op: Op
    args: tuple[Node, ...] = ()
    index: int | None = Field(default=None, ge=0)
    value: Number | None = None

    @model_validator(mode="after")
    def _check(self) -> Node:
        count = ARGUMENTS.get(self.op, 2)
        if not (
            (len(self.args) == count or (self.op in ("and", "or") and len(self.args) > count))
            and (self.index is not None) == (self.op == "input")
            and (self.value is not None) == (self.op == "number")
            and all(
                arg.is_condition == (self.op in (*LOGIC, "flag") or (self.op, n) == ("if", 0))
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
        return sorted({node.index for node in self.walk() if node.index is not None})

    def operands(self) -> list[int]:
        """The places in the state that make this number absent where they are. Those under an
        `if` do so only while their side is taken."""
        if self.op == "flag":
            return []
        found = [self.index] if self.index is not None else []
        numbers = self.args[1:] if self.op == "if" else self.args
        return list(dict.fromkeys(found + [i for arg in numbers for i in arg.operands()]))

    def evaluate(self, states: Floats) -> Any:
        """[rows, state] → [rows] of flags or of float32."""
        with np.errstate(all="ignore"):
            result = _evaluate(self, np.asarray(states, np.float32))
        return np.broadcast_to(result, len(states))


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
    return sorted({node.index for tree in trees for node in tree.walk() if node.index is not None})


def _call(op: str, args: Sequence[Any]) -> Any:
    return np.asarray(FUNCTIONS[op](*(np.asarray(x, np.float64) for x in args)), np.float32)


def _evaluate(node: Node, states: Floats) -> Any:
    if node.op == "input":
        return states[:, node.index]
    if node.op == "number":
        return np.float32(node.value)
    first, *rest = (_evaluate(arg, states) for arg in node.args)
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
