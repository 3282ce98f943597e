"""Rules on whole numbers. They are exact: nothing is rounded, and nothing can overflow.

An input at scale 100 stands for hundredths, and a constant for the decimal that its author wrote.
Both sides of a comparison are brought to one scale by multiplication.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from npcbrain.brain.expressions.tree import ARITHMETIC, COMPARISONS, LOGIC, Node
from npcbrain.brain.fields import Indices, shortest

INT_MAX = 2**31 - 1  # and -INT_MAX is the lowest, so that every number can be negated
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


@dataclass(frozen=True)
class Term:
    """Like a rule's `Node`, with the further conditions `true` and `false`.

    An input with a `value` is first clamped to ± that value.
    """

    op: str
    args: tuple[Term, ...] = ()
    index: int | None = None
    value: int | None = None

    def walk(self) -> Iterator[Term]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def evaluate(self, states: Indices) -> Any:
        """[rows, inputs] → [rows], or one value for all rows."""
        if self.index is not None:
            column = states[:, self.index]
            return column if self.value is None else np.clip(column, -self.value, self.value)
        if not self.args:
            return self.value if self.op == "number" else self.op == "true"
        values = [arg.evaluate(states) for arg in self.args]
        if self.op == "not":
            return np.logical_not(values[0])
        logic: dict[str, Any] = {"and": np.logical_and, "or": np.logical_or}
        return reduce({**ARITHMETIC, **COMPARISONS, **logic}[self.op], values)


def decimal(value: float) -> Fraction:
    """The decimal that a float32 was written as."""
    return Fraction(repr(shortest(value)))


def whole_rule(node: Node, scales: Sequence[int], reaches: Sequence[int]) -> Term:
    """`reaches` is the largest size of each input within its range, at its scale.

    Raises `OverflowError` if the rule can pass 32 bits within those ranges.
    """
    if node.op in LOGIC:
        return _joined(node.op, [whole_rule(arg, scales, reaches) for arg in node.args])
    left, right = (_scaled(arg, scales) for arg in node.args)
    op: str = node.op
    if left[0].op == "number":
        left, right, op = right, left, _MIRRORED[op]
    if left[0].op == "number":
        return _settled(COMPARISONS[op](_fraction(left), _fraction(right)))
    if left == right:
        return _settled(COMPARISONS[op](0, 0))
    if right[0].op == "number":
        comparison = _against_constant(op, left[0], _fraction(right) * left[1])
    else:
        comparison = Term(op, _aligned(left, right)[0])
    if not any(arg.args for arg in comparison.args):
        return comparison
    # Rules read raw inputs, which may lie far outside their ranges. Those that go into arithmetic
    # are clamped, as far out as 32 bits allow.
    for doublings in reversed(range(31)):
        limits = [min(max(reach, 1) << doublings, INT_MAX) for reach in reaches]
        limited = _limited(comparison, limits)
        if all(_size(term) <= INT_MAX for arg in limited.args for term in arg.walk()):
            return limited
    raise OverflowError


_Scaled = tuple[Term, int]  # a term and its scale: it stands for term / scale


def _scaled(node: Node, scales: Sequence[int]) -> _Scaled:
    if node.index is not None:
        return Term("input", index=node.index), scales[node.index]
    if node.value is not None:
        return _constant(decimal(node.value))
    left, right = (_scaled(arg, scales) for arg in node.args)
    if left[0].op == right[0].op == "number":
        return _constant(ARITHMETIC[node.op](_fraction(left), _fraction(right)))
    if node.op == "*":
        return Term("*", (left[0], right[0])), left[1] * right[1]
    args, scale = _aligned(left, right)
    return Term(node.op, args), scale


def _constant(value: Fraction) -> _Scaled:
    return Term("number", value=value.numerator), value.denominator


def _fraction(constant: _Scaled) -> Fraction:
    return Fraction(constant[0].value or 0, constant[1])


def _aligned(*sides: _Scaled) -> tuple[tuple[Term, ...], int]:
    common = math.lcm(*(scale for _, scale in sides))
    return tuple(_times(term, common // scale) for term, scale in sides), common


def _times(term: Term, factor: int) -> Term:
    if term.op == "number":
        return Term("number", value=(term.value or 0) * factor)
    return term if factor == 1 else Term("*", (term, Term("number", value=factor)))


def _settled(holds: bool) -> Term:
    return Term("true" if holds else "false")


def _joined(op: str, args: list[Term]) -> Term:
    """Without its settled conditions, of which compilers warn."""
    if op == "not":
        return Term(op, (args[0],)) if args[0].args else _settled(args[0].op == "false")
    decisive = _settled(op == "or")
    if decisive in args:
        return decisive
    unsettled = tuple(arg for arg in args if arg.args) or (_settled(op == "and"),)
    return Term(op, unsettled) if len(unsettled) > 1 else unsettled[0]


def _against_constant(op: str, term: Term, constant: Fraction) -> Term:
    """A whole number is above 2.5 exactly when it is above 2."""
    if op in ("==", "!=") and constant.denominator > 1:
        return _settled(op == "!=")
    whole = math.floor(constant) if op in (">", "<=") else math.ceil(constant)
    if abs(whole) > INT_MAX:
        return _settled(COMPARISONS[op](0, whole))
    return Term(op, (term, Term("number", value=whole)))


def _limited(term: Term, limits: Sequence[int]) -> Term:
    if term.index is not None:
        return replace(term, value=limits[term.index])
    return replace(term, args=tuple(_limited(arg, limits) for arg in term.args))


def _size(term: Term) -> int:
    if not term.args:
        return abs(term.value or 0)
    left, right = map(_size, term.args)
    return left * right if term.op == "*" else left + right
