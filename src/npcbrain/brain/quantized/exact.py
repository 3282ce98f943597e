"""Comparisons that hold for any 32-bit inputs, as the rows of a designer's table must.

`rules.py` clamps the inputs of a sum, which is wrong far outside their ranges. Here `abs`, `min`,
`max` and `if` become separate cases, each of them a sum. A sum is worked out in a high and a low
part that both fit, and is clamped only where the comparison is already settled.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product

from npcbrain.brain.expressions.formulas import Term
from npcbrain.brain.expressions.tree import COMPARISONS, LOGIC
from npcbrain.brain.quantized.rules import (
    INT_MAX,
    MIRRORED,
    InexactError,
    against_constant,
    decimal,
    floor_div,
    joined,
    number,
    reciprocal,
    remainder,
    settled,
    times,
    whole_value,
)

_MOST_CASES = 64
_ONE, _ZERO = number(1), number(0)
# The factor of each term that has a 32-bit value. That of `_ONE` is the constant. A term `square`
# has a sum's items as its value.
_Sum = dict[Term, Fraction]
_Case = tuple[list[Term], _Sum]  # where these conditions hold, a number is this sum


class Exact:
    def __init__(
        self, scales: Sequence[int], reaches: Sequence[int], derived: Mapping[int, Term]
    ) -> None:
        self.scales, self.reaches, self.derived = scales, reaches, derived

    def rule(self, node: Term) -> Term:
        """Raises `InexactError`, or `OverflowError` if the scales are too fine."""
        if node.op in LOGIC:
            return joined(node.op, [self.rule(arg) for arg in node.args])
        if node.op not in COMPARISONS:
            return node
        cases = self._cases(Term("-", node.args))
        return joined("or", [joined("and", [*when, _compared(node.op, x)]) for when, x in cases])

    def _cases(self, node: Term) -> list[_Case]:
        op, args = node.op, node.args
        if node.index is not None:
            if node.index in self.derived:
                return self._cases(self.derived[node.index])
            return [([], {node: Fraction(1, self.scales[node.index])})]
        if node.items:  # Its items are clamped, as in `rules.py`.
            term, scale, _ = whole_value(node, self.scales, self.reaches)
            return [([], {term: Fraction(1, scale)})]
        if op == "number":
            return [([], {_ONE: decimal(node.value)})]
        if op == "unless":  # The comparison has asked whether it is absent.
            return self._cases(args[1])
        if op == "flag":
            op, args = "if", (*args, _ONE, _ZERO)
        elif op == "abs":
            op, args = "if", (Term("<", (*args, _ZERO)), Term("-", (_ZERO, *args)), *args)
        elif op in ("min", "max"):
            op, args = "if", (Term("<" if op == "min" else ">", args), *args)
        if op == "if":
            holds = self.rule(args[0])
            sides = zip((holds, joined("not", [holds])), args[1:], strict=True)
            cases = [([taken, *when], x) for taken, arg in sides for when, x in self._cases(arg)]
        else:
            cases = [
                ([test for when, _ in parts for test in when], _applied(op, *(x for _, x in parts)))
                for parts in product(*map(self._cases, args))
            ]
        cases = [(when, x) for when, x in cases if not _contradicts(when)]
        if len(cases) > _MOST_CASES:
            raise InexactError("too many of abs, min, max and if")
        return cases


def _contradicts(conditions: list[Term]) -> bool:
    return any(joined("not", [test]) in conditions for test in conditions)


def _applied(op: str, first: _Sum, second: _Sum | None = None) -> _Sum:
    if op == "floor":
        return _floor(first)
    if second is None or op not in ("+", "-", "*", "/"):
        raise InexactError(op)
    if op in ("+", "-"):
        sign = Fraction(1 if op == "+" else -1)
        return {term: first.get(term, 0) + sign * second.get(term, 0) for term in first | second}
    if op == "*" and first.keys() == {_ONE}:
        first, second = second, first
    if second.keys() == {_ONE}:
        factor = second[_ONE] if op == "*" else reciprocal(second[_ONE])
        return {term: own * factor for term, own in first.items()}
    if op == "*" and first == second:
        return {Term("square", value=tuple(first.items())): Fraction(1)}
    raise InexactError("a product of two values" if op == "*" else "a division by a value")


def _in_wholes(total: _Sum) -> tuple[dict[Term, int], Fraction, Fraction]:
    """Whole factors with no common divisor, a constant, and a scale: the sum is those over it."""
    factors = {term: factor for term, factor in total.items() if factor and term != _ONE}
    if any(term.op == "square" for term in factors):
        raise InexactError("a square beside another value")
    common = math.gcd(*(factor.numerator for factor in factors.values())) or 1
    scale = Fraction(math.lcm(*(factor.denominator for factor in factors.values())), common)
    wholes = {term: int(factor * scale) for term, factor in factors.items()}
    return wholes, total.get(_ONE, 0) * scale, scale


def _floor(total: _Sum) -> _Sum:
    """Of x / d, where x is a sum: its terms' quotients, and what their remainders add up to."""
    d = math.lcm(*(factor.denominator for factor in total.values()))
    factors = {term: int(factor * d) for term, factor in total.items() if factor}
    if d == 1 or factors.keys() <= {_ONE}:
        return total if d == 1 else {_ONE: Fraction(factors[_ONE] // d)}
    _in_wholes(total)
    constant = factors.pop(_ONE, 0)
    if sum(map(abs, factors.values())) * d + abs(constant) > INT_MAX:
        raise OverflowError
    if [*factors.values(), constant] == [1, 0]:
        return {floor_div(next(iter(factors)), d): Fraction(1)}
    rests = _added([(remainder(term, d), k) for term, k in factors.items()], constant)
    quotients = {Term("div", (term, number(d))): Fraction(k) for term, k in factors.items()}
    return quotients | {floor_div(rests, d): Fraction(1)}


def _compared(op: str, total: _Sum) -> Term:
    """A sum against 0."""
    squares = {term: factor for term, factor in total.items() if factor and term.op == "square"}
    if squares and all(term in squares or term == _ONE or not total[term] for term in total):
        return _squares_compared(op, squares, total.get(_ONE, Fraction(0)))
    factors, constant, _ = _in_wholes(total)
    if not factors:
        return settled(COMPARISONS[op](constant, 0))
    if next(iter(factors.values())) < 0:
        op, factors, constant = MIRRORED[op], {x: -k for x, k in factors.items()}, -constant
    if len(factors) == 1:
        return against_constant(op, next(iter(factors)), -constant)
    if [*factors.values(), constant] == [1, -1, 0]:
        return Term(op, tuple(factors))
    return against_constant(op, _saturated(factors, math.ceil(abs(constant)) + 1), -constant)


def _squares_compared(op: str, squares: _Sum, constant: Fraction) -> Term:
    """As in `dx * dx + dy * dy < 25`: one that is too large alone settles it."""
    if len({factor > 0 for factor in squares.values()}) > 1:
        raise InexactError("a difference of squares")
    if next(iter(squares.values())) < 0:
        op, constant = MIRRORED[op], -constant
    roots, weights = [], []
    for square, factor in squares.items():
        factors, shift, scale = _in_wholes(dict(square.value))
        roots.append(({x: k * shift.denominator for x, k in factors.items()}, shift.numerator))
        weights.append(abs(factor) / (scale * shift.denominator) ** 2)
    common = math.lcm(*(weight.denominator for weight in weights))
    parts, size = [], 0
    for (factors, offset), weight in zip(roots, weights, strict=True):
        far = math.isqrt(math.floor(abs(constant) / weight)) + 1
        root = _clamp(_added([(_saturated(factors, far + abs(offset)), 1)], offset), far)
        parts.append((Term("*", (root, root)), int(weight * common)))
        size += far * far * int(weight * common)
    if size > INT_MAX:
        raise OverflowError
    return against_constant(op, _added(parts), -constant * common)


def _saturated(factors: dict[Term, int], reach: int) -> Term:
    """The sum where that is within ±`reach`, and else some number past it on the same side."""
    unit = math.lcm(*factors.values()) * len(factors)
    steps = (reach + unit * len(factors)) // unit + 1
    if (steps + len(factors) + 1) * unit + reach > INT_MAX:
        raise OverflowError
    if unit == 1:
        return _added([(_clamp(term, steps), k) for term, k in factors.items()])
    highs = [(Term("div", (x, number(unit // abs(k)))), k // abs(k)) for x, k in factors.items()]
    lows = [(remainder(x, unit // abs(k)), k) for x, k in factors.items()]
    return _added([(_clamp(_added(highs), steps), unit), *lows])


def _clamp(term: Term, limit: int) -> Term:
    return Term("min", (Term("max", (term, number(-limit))), number(limit)))


def _added(parts: Sequence[tuple[Term, int]], constant: int = 0) -> Term:
    def plus(total: Term, part: tuple[Term, int]) -> Term:
        term, factor = part
        if total == _ZERO and factor > 0:
            return times(term, factor)
        return Term("+" if factor > 0 else "-", (total, times(term, abs(factor))))

    return reduce(plus, [*parts, (_ONE, constant)] if constant else parts, _ZERO)
