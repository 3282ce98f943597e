"""Rules and derived values on whole numbers. Nothing is rounded, and nothing can overflow.

An input at scale 100 stands for hundredths, and a constant for the decimal that its author wrote.
Both sides of a comparison are brought to one scale by multiplication.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import numpy as np

from npcbrain.brain.expressions.formulas import Term
from npcbrain.brain.expressions.tree import ARITHMETIC, COMPARISONS, LOGIC, reduced
from npcbrain.brain.fields import Indices, shortest
from npcbrain.brain.guards import Clamp
from npcbrain.brain.items import Items

INT_MAX = 2**31 - 1  # and -INT_MAX is the lowest, so that every number can be negated
SUM_MAX = 2**30 - 1  # no sum or derived value passes it, so the difference of two fits as well
ABSENT = -INT_MAX  # of a value that is optional
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def divide(a: Any, b: Any) -> Indices:
    """Toward zero, for b above 0."""
    return np.asarray(np.sign(a) * (np.abs(a) // b))


_PAIRS: dict[str, Any] = {"and": np.logical_and, "or": np.logical_or}
_PAIRS |= {"min": np.minimum, "max": np.maximum, **ARITHMETIC, **COMPARISONS}
_PAIRS |= {"unless": lambda absent, value: np.where(absent, ABSENT, value)}
_PAIRS |= {"div": divide}
_SINGLES: dict[str, Any] = {"not": np.logical_not, "abs": np.abs}
_SINGLES |= {"absent": lambda x: x <= ABSENT, "flag": lambda holds: holds * 1}
_ON_FRACTIONS: dict[str, Any] = {"abs": abs, "min": min, "max": max, "floor": math.floor}
_ON_FRACTIONS |= ARITHMETIC


class InexactError(Exception):
    """Its argument is the function that whole numbers cannot work out."""


def evaluate(term: Term, values: Indices, items: Items | None = None) -> Any:
    """[rows, values] → [rows]; or [max, rows], if it reads one of the `items`."""
    if term.index is not None:
        column = items.column(values, term.index) if items else values[:, term.index]
        return column if term.value is None else np.clip(column, -term.value, term.value)
    if not term.args:
        return np.full(len(values), term.value if term.op == "number" else term.op == "true")
    args = [evaluate(arg, values, term.items or items) for arg in term.args]
    if term.items:
        return reduced(term.op, term.items.present(values).T & args[0], args[1], term.value)
    if term.op == "if":
        return np.where(*args)
    return _SINGLES[term.op](*args) if len(args) == 1 else reduce(_PAIRS[term.op], args)


@cache
def decimal(value: float) -> Fraction:
    """The decimal that a float32 was written as."""
    return Fraction(repr(shortest(value)))


def whole_rule(node: Term, scales: Sequence[int], reaches: Sequence[int]) -> Term:
    """`reaches` is the largest size of each input within its range, at its scale.

    Raises `OverflowError` if the rule can pass 32 bits within those ranges.
    """
    if node.op in LOGIC:
        return joined(node.op, [whole_rule(arg, scales, reaches) for arg in node.args])
    if node.op not in COMPARISONS:
        return node
    left, right = (_scaled(arg, scales, reaches) for arg in node.args)
    op: str = node.op
    if left[0].op == "number":
        left, right, op = right, left, MIRRORED[op]
    if left[0].op == "number":
        return settled(COMPARISONS[op](_fraction(left), _fraction(right)))
    if left == right:
        return settled(COMPARISONS[op](0, 0))
    if right[0].op == "number":
        comparison = against_constant(op, left[0], _fraction(right) * left[1])
    else:
        comparison = Term(op, _aligned(left, right)[0])
    if not any(arg.args for arg in comparison.args):
        return comparison
    return Term(op, _within(INT_MAX, comparison.args, reaches))


def whole_value(node: Term, scales: Sequence[int], reaches: Sequence[int]) -> tuple[Term, int, int]:
    """The term, its scale, and its largest size within the ranges. It never passes `SUM_MAX`,
    unless it is a plain input."""
    if node.op == "unless":
        term, scale, reach = whole_value(node.args[1], scales, reaches)
        return Term(node.op, (whole_rule(node.args[0], scales, reaches), term)), scale, reach
    term, scale = _scaled(node, scales, reaches)
    reach = _limited(term, reaches)[1]
    if term.index is None:
        [term] = _within(SUM_MAX, (term,), reaches)
    return term, scale, reach


def whole_bound(
    node: Term, scales: Sequence[int], reaches: Sequence[int], clamp: Clamp, axis_scale: int
) -> Term:
    """The last whole number that a clamp allows, at the scale of its axis."""
    term, scale = _scaled(node, scales, reaches)
    common = math.gcd(scale, axis_scale)
    term, divisor = times(term, axis_scale // common), scale // common
    # Of a bound b: floor(b) or ceil(b), and if it is strict, ceil(b) - 1 or floor(b) + 1.
    inward = 1 if clamp.strict else 0
    shift = -inward if clamp.upper else divisor - 1 + inward
    if term.op == "number":
        return number(fitted((term.value + shift) // divisor))
    term = Term("+", (term, number(shift))) if shift else term
    return _within(INT_MAX, (Term("floor", (term,), value=divisor),), reaches)[0]


def _within(most: int, terms: Sequence[Term], reaches: Sequence[int]) -> tuple[Term, ...]:
    """Raw inputs may lie far outside their ranges. Those that go into arithmetic are clamped, as
    far out as `most` allows."""
    for doublings in reversed(range(31)):
        limits = [min(max(reach, 1) << doublings, most) for reach in reaches]
        limited, sizes = zip(*(_limited(term, limits) for term in terms), strict=True)
        if max(sizes) <= most:
            return limited
    raise OverflowError


_Scaled = tuple[Term, int]  # a term and its scale: it stands for term / scale


def _scaled(node: Term, scales: Sequence[int], reaches: Sequence[int]) -> _Scaled:
    if node.index is not None:
        return node, scales[node.index]
    if node.value is not None:
        return _constant(decimal(node.value))
    if node.op == "flag":
        return Term("flag", (whole_rule(node.args[0], scales, reaches),)), 1
    if node.items:
        term, scale = _scaled(node.args[1], scales, reaches)
        return replace(node, args=(whole_rule(node.args[0], scales, reaches), term)), scale
    if node.op == "if":
        holds = whole_rule(node.args[0], scales, reaches)
        args, scale = _aligned(*(_scaled(arg, scales, reaches) for arg in node.args[1:]))
        return Term("if", (holds, *args)) if holds.args else args[holds.op == "false"], scale
    op, sides = node.op, [_scaled(arg, scales, reaches) for arg in node.args]
    if op == "/" and sides[1][0].op == "number":
        op, sides[1] = "*", _constant(reciprocal(_fraction(sides[1])))
    if op not in _ON_FRACTIONS:
        raise InexactError("a division by a value" if op == "/" else op)
    if all(term.op == "number" for term, _ in sides):
        return _constant(_ON_FRACTIONS[op](*map(_fraction, sides)))
    if op == "floor":
        return Term(op, (sides[0][0],), value=sides[0][1]), 1
    if op == "*":
        (left, first), (right, second) = sorted(sides, key=lambda side: side[0].op == "number")
        product = times(left, right.value) if right.op == "number" else Term("*", (left, right))
        return product, first * second
    args, scale = _aligned(*sides)
    return Term(op, args), scale


def _constant(value: Fraction) -> _Scaled:
    return number(value.numerator), value.denominator


def _fraction(constant: _Scaled) -> Fraction:
    return Fraction(constant[0].value or 0, constant[1])


def _aligned(*sides: _Scaled) -> tuple[tuple[Term, ...], int]:
    common = math.lcm(*(scale for _, scale in sides))
    return tuple(times(term, common // scale) for term, scale in sides), common


def fitted(number: int) -> int:
    return max(-INT_MAX, min(number, INT_MAX))


def reciprocal(value: Fraction) -> Fraction:
    """A division by 0 gives 0."""
    return 1 / value if value else value


def number(value: int) -> Term:
    return Term("number", value=value)


def remainder(term: Term, divisor: int) -> Term:
    """It has the sign of the term."""
    return Term("-", (term, times(Term("div", (term, number(divisor))), divisor)))


def floor_div(term: Term, divisor: int) -> Term:
    if divisor == 1:
        return term
    is_below = Term("flag", (Term("<", (remainder(term, divisor), number(0))),))
    return Term("-", (Term("div", (term, number(divisor))), is_below))


def times(term: Term, factor: int) -> Term:
    if term.op == "number":
        return number(term.value * factor)
    return term if factor == 1 else Term("*", (term, number(factor)))


def settled(holds: bool) -> Term:
    return Term("true" if holds else "false")


def joined(op: str, args: list[Term]) -> Term:
    """Without its settled conditions, of which compilers warn."""
    if op == "not":
        return Term(op, (args[0],)) if args[0].args else settled(args[0].op == "false")
    decisive = settled(op == "or")
    if decisive in args:
        return decisive
    unsettled = tuple(arg for arg in args if arg.args) or (settled(op == "and"),)
    return Term(op, unsettled) if len(unsettled) > 1 else unsettled[0]


def against_constant(op: str, term: Term, constant: Fraction) -> Term:
    """A whole number is above 2.5 exactly when it is above 2."""
    if op in ("==", "!=") and constant.denominator > 1:
        return settled(op == "!=")
    whole = math.floor(constant) if op in (">", "<=") else math.ceil(constant)
    if abs(whole) > INT_MAX:
        return settled(COMPARISONS[op](0, whole))
    return Term(op, (term, number(whole)))


def _limited(term: Term, limits: Sequence[int]) -> tuple[Term, int]:
    """With its inputs clamped; and the largest that it, or any part of it, can then be."""
    if term.index is not None:
        return replace(term, value=limits[term.index]), limits[term.index]
    if term.op in ("flag", "number"):  # A condition has limits of its own.
        return term, 1 if term.args else abs(term.value)
    if term.items:  # Of no item, the least is as large as any item's can be.
        own, size = _limited(term.args[1], limits)
        empty = {"sum": 0, "least": size, "most": -size}[term.op]
        size *= term.items.max if term.op == "sum" else 1
        return replace(term, args=(term.args[0], own), value=empty), size
    conditions, numbers = (term.args[:1], term.args[1:]) if term.op == "if" else ((), term.args)
    args, sizes = zip(*(_limited(arg, limits) for arg in numbers), strict=True)
    if term.op == "floor":  # Its value is the scale of its argument.
        return floor_div(args[0], term.value), max(*sizes, term.value)
    size = math.prod(sizes) if term.op == "*" else sum(sizes) if term.op in ("+", "-") else 0
    return Term(term.op, (*conditions, *args)), max(*sizes, size)
