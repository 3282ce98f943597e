"""The algebra in which a graph is traced: each number is a weighted sum of units, and a bias.

A unit is an input, or a function of sums. What no brain can compute becomes an opaque unit, which
does no harm unless a decision turns out to depend on it. So a deviation that is multiplied by 0
drops out, and so does the denominator of a softmax, which is the same for all of its actions.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.fields import Doubles, Indices

OPAQUE = ("opaque", "denominator")
_EPSILON = 1e-5  # at most this is added to a probability to keep its logarithm finite
_NO_LIMIT = 1e30  # exporters write float32's largest number for a side that is not clipped


@dataclass(frozen=True, eq=False)
class Sum:
    units: Indices  # rising
    weights: Doubles  # none is 0
    bias: float

    @property
    def is_constant(self) -> bool:
        return not len(self.units)

    @property
    def key(self) -> tuple[bytes, bytes, float]:
        return self.units.tobytes(), self.weights.tobytes(), self.bias

    def __add__(self, other: Sum | float) -> Sum:
        if isinstance(other, Sum) and not other.is_constant:
            return total([self, other])
        shift = other.bias if isinstance(other, Sum) else other
        return Sum(self.units, self.weights, self.bias + shift)

    def __sub__(self, other: Sum | float) -> Sum:
        return self + other * -1.0

    def __mul__(self, factor: float) -> Sum:
        if not factor:
            return constant(0.0)
        return Sum(self.units, self.weights * factor, self.bias * factor)

    def part(self, kept: Any, bias: float) -> Sum:
        return Sum(self.units[kept], self.weights[kept], bias)


def constant(value: float) -> Sum:
    return Sum(np.zeros(0, np.int64), np.zeros(0), float(value))


def alone(unit: int) -> Sum:
    return Sum(np.array([unit]), np.ones(1), 0.0)


def total(sums: Sequence[Sum]) -> Sum:
    units, places = np.unique(np.concatenate([each.units for each in sums]), return_inverse=True)
    weights = np.bincount(places, np.concatenate([each.weights for each in sums]), len(units))
    bias = sum(each.bias for each in sums)
    return Sum(units, weights.astype(np.float64), 0.0).part(weights != 0, bias)


def units_of(sums: Iterable[Sum]) -> Indices:
    return np.unique(np.concatenate([np.zeros(0, np.int64), *(each.units for each in sums)]))


def as_matrix(sums: Sequence[Sum], units: Indices) -> Doubles:
    """[sums, units + 1], with the bias last."""
    matrix = np.zeros((len(sums), len(units) + 1))
    for row, each in zip(matrix, sums, strict=True):
        row[units.searchsorted(each.units)], row[-1] = each.weights, each.bias
    return matrix


def from_matrix(matrix: Doubles, units: Indices) -> list[Sum]:
    return [Sum(units, row[:-1], 0.0).part(row[:-1] != 0, float(row[-1])) for row in matrix]


class Unit(NamedTuple):
    """kind                 its value

    input                the graph's column `numbers[0]`
    is                   1 where its source, an input, equals `numbers[0]`
    sigmoid, relu, swish of its source; so are exp, and elu and leaky_relu with an alpha
    clip                 its source, kept between the two `numbers`
    above                1 where its source is above 0
    choice               the place of the largest of its sources
    denominator          the logarithm of what a softmax divides by
    opaque               what the operator `reason` gives
    """

    kind: str
    sources: tuple[Sum, ...] = ()
    numbers: tuple[float, ...] = ()
    reason: str = ""


class Units(list[Unit]):
    """All units of one graph, each after those that it reads. The inputs come first."""

    def __init__(self, inputs: int) -> None:
        super().__init__(Unit("input", numbers=(column,)) for column in range(inputs))
        self._numbers: dict[Any, int] = {}
        self._opaque: list[int] = []
        # Of an input, as it enters a layer: the graph's own normalisation, as (weight, bias).
        self.scales: dict[int, tuple[float, float]] = {}

    def make(self, kind: str, *sources: Sum, numbers: tuple[float, ...] = ()) -> Sum:
        key = (kind, numbers, *(each.key for each in sources))
        if key not in self._numbers:
            self._numbers[key] = len(self)
            if kind in OPAQUE:
                self._opaque.append(len(self))
            self.append(Unit(kind, sources, numbers, ("Softmax" if kind in OPAQUE else "")))
        return alone(self._numbers[key])

    def first_reason(self, operator: str, sums: Iterable[Sum]) -> str:
        """The operator to blame: this one, unless an earlier one has made its operands opaque."""
        earlier = np.intersect1d(units_of(sums), self._opaque).astype(np.int64)
        return next((self[n].reason for n in earlier if self[n].kind == "opaque"), operator)

    def opaque(self, operator: str, *operands: Sum) -> Sum:
        reason = self.first_reason(operator, operands) if operands else operator
        self._opaque.append(len(self))
        self.append(Unit("opaque", reason=reason))
        return alone(len(self) - 1)

    def opaque_part(self, x: Sum) -> Sum:
        return x.part(np.isin(x.units, self._opaque), 0.0)

    def only(self, x: Sum, *kinds: str) -> Unit | None:
        """The unit of a sum that has but one, if it is of such a kind."""
        unit = self[x.units[0]] if len(x.units) == 1 else None
        return unit if unit and unit.kind in kinds else None

    def column(self, x: Sum) -> int | None:
        """The input that a sum only scales, shifts and clips."""
        unit = self.only(x, "input", "clip")
        if unit and unit.sources:
            return self.column(unit.sources[0])
        return int(unit.numbers[0]) if unit else None

    def clip(self, x: Sum, low: float, high: float) -> Sum:
        """The scale of a single unit moves outside the clip, and two clips in a row become one."""
        low, high = (y if abs(y) < _NO_LIMIT else math.copysign(math.inf, y) for y in (low, high))
        if x.is_constant or low >= high:
            return constant(min(max(x.bias, low), high))
        if (low, high) == (-math.inf, math.inf):
            return x
        if len(x.units) > 1:
            return self.make("clip", x, numbers=(low, high))
        weight, source = float(x.weights[0]), alone(x.units[0])
        low, high = sorted((end - x.bias) / weight for end in (low, high))
        if inner := self.only(x, "clip"):
            source, (low, high) = inner.sources[0], np.clip(inner.numbers, low, high).tolist()
        return self.make("clip", source, numbers=(low, high)) * weight + x.bias

    def multiply(self, x: Sum, y: Sum) -> Sum:
        for first, second in ((x, y), (y, x)):
            if second.is_constant:
                return first * second.bias
        for first, second in ((x, y), (y, x)):
            if (gate := self.only(second, "sigmoid")) and not second.bias:
                (z,) = gate.sources
                ratio = first.weights[0] / z.weights[0]
                given, wanted = np.append(first.weights, first.bias), np.append(z.weights, z.bias)
                if np.array_equal(first.units, z.units) and np.allclose(
                    given, wanted * ratio, 1e-9, 0
                ):
                    return self.make("swish", z) * float(ratio * second.weights[0])
        return self.opaque("Mul", x, y)

    def divide(self, x: Sum, y: Sum) -> Sum:
        if y.is_constant and y.bias:
            return x * (1 / y.bias)
        if (exponent := self.exponent(x)) and self._sums_powers(y):
            return self.make("exp", exponent - self.make("denominator", y))
        return self.opaque("Div", x, y)

    def log(self, x: Sum) -> Sum:
        if x.is_constant:
            return constant(np.log(x.bias))
        if exponent := self.exponent(x):
            return exponent
        return self.make("denominator", x) if self._sums_powers(x) else self.opaque("Log", x)

    def exponent(self, x: Sum) -> Sum | None:
        """The logarithm of a power, such as a softmax's probability."""
        power = self.only(x, "exp")
        if power and x.weights[0] > 0 and abs(x.bias) <= _EPSILON:
            return power.sources[0] + math.log(x.weights[0])
        return None

    def _sums_powers(self, x: Sum) -> bool:
        return not x.is_constant and all(self[n].kind == "exp" for n in x.units)

    def log_softmax(self, row: Sequence[Sum]) -> list[Sum]:
        denominator = self.make("denominator", *row)
        return [x - denominator for x in row]

    def equals(self, x: Sum, y: Sum) -> Sum:
        x, y = (y, x) if x.is_constant else (x, y)
        plain = self.only(x, "input") and (x.weights[0], x.bias) == (1, 0)
        if plain and y.is_constant and y.bias >= 0 and y.bias.is_integer():
            return self.make("is", x, numbers=(y.bias,))
        return self.opaque("Equal", x, y)
