"""Rules as trees, and what they mean.

Inputs and constants are float32, and so is the result of each `+`, `-` and `*`. A comparison with
NaN is false, except `!=`. The tree is typed: `and`, `or` and `not` take conditions, all other
operators take numbers, and a category is its index.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.fields import Flags, Floats, Number, Part, float32
from npcbrain.brain.limits import MAX_RULE_DEPTH, MAX_RULE_LENGTH

Op = Literal["input", "number", "+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "and", "or", "not"]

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
LOGIC = ("and", "or", "not")


class Node(Part):
    """`input` has an `index` and `number` a `value`. `not` has one argument, `and` and `or` two
    or more, and the rest two."""

    op: Op
    args: tuple[Node, ...] = ()
    index: int | None = Field(default=None, ge=0)
    value: Number | None = None

    @model_validator(mode="after")
    def _check(self) -> Node:
        count = {"input": 0, "number": 0, "not": 1}.get(self.op, 2)
        if not (
            (len(self.args) == count or (self.op in ("and", "or") and len(self.args) > count))
            and (self.index is not None) == (self.op == "input")
            and (self.value is not None) == (self.op == "number")
            and all(arg.is_condition == (self.op in LOGIC) for arg in self.args)
        ):
            raise ValueError(f"{self.op!r} has the wrong arguments")
        return self

    @property
    def is_condition(self) -> bool:
        return self.op in COMPARISONS or self.op in LOGIC

    @property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    def walk(self) -> Iterator[Node]:
        """This node and all below it."""
        yield self
        for arg in self.args:
            yield from arg.walk()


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
        """[rows, inputs] of raw values → [rows]."""
        with np.errstate(all="ignore"):
            result = _evaluate(self.tree, np.asarray(states, np.float32))
        return np.broadcast_to(result, len(states))


def _evaluate(node: Node, states: Floats) -> Any:
    if node.op == "input":
        return states[:, node.index]
    if node.op == "number":
        return np.float32(node.value)
    first, *rest = (_evaluate(arg, states) for arg in node.args)
    if node.op == "not":
        return ~first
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
    if node.op == "not":
        return lambda state: not parts[0](state)
    if len(parts) > 2:
        gather = all if node.op == "and" else any
        return lambda state: gather(part(state) for part in parts)
    left, right = parts
    if node.op == "and":
        return lambda state: left(state) and right(state)
    if node.op == "or":
        return lambda state: left(state) or right(state)
    if node.op in COMPARISONS:
        compare = COMPARISONS[node.op]
        return lambda state: compare(left(state), right(state))
    combine = ARITHMETIC[node.op]
    return lambda state: float32(combine(left(state), right(state)))
