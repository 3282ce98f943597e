"""What the operators of rules give when each argument lies in a range. All arrays are [boxes].

Rounding to float32 keeps the order of numbers. So where an operator is monotone, its rounded values
at the ends are exactly the ends of its rounded values.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.expressions.tree import ARITHMETIC, FUNCTIONS
from npcbrain.brain.fields import Flags

Range = tuple[Any, Any]  # the lowest and the highest

_SMALLEST = float(np.finfo(np.float32).smallest_subnormal)
_TURNS = np.array([-np.inf, -_SMALLEST, 0, _SMALLEST, np.inf])[:, None]
_OPERATORS = ARITHMETIC | FUNCTIONS
_INEXACT = ("sin", "cos", "atan2", "hypot")  # Libraries differ in their last bits.
_LAST_BITS = 5e-7


def _tried(op: str, args: Sequence[Range]) -> list[Any]:
    """Points [points, boxes] of each argument, between which the operator is monotone."""
    turns = _TURNS if op in ("*", "/", "abs", "hypot", "atan2") else _TURNS[::4]
    points = [np.clip(turns, low, high) for low, high in args]
    if len(points) == 2:
        points = [np.repeat(points[0], len(turns), axis=0), np.tile(points[1], (len(turns), 1))]
    return points


def _wave(low: Any, high: Any, peak: float) -> Range:
    """Of a cosine that has been moved to peak there."""
    ends = np.cos(np.array([low, high]) - peak)
    near = 1e-9 + 1e-15 * np.maximum(abs(low), abs(high))

    def reaches(at: float) -> Flags:
        return np.asarray(np.ceil((low - near - at) / math.tau) * math.tau + at <= high + near)

    lowest = np.where(reaches(peak + math.pi), -1, ends.min(axis=0) - near)
    return lowest, np.where(reaches(peak), 1, ends.max(axis=0) + near)


def error(op: str, low: Any, high: Any) -> Any:
    """How far a result in this range may be from the exact one."""
    largest = np.maximum(abs(low), abs(high))
    if op in _INEXACT:
        return 2 * _LAST_BITS * (largest + (1e-11 if op == "hypot" else 1))
    return largest * 2.0**-23 + _SMALLEST


def value_range(op: str, args: Sequence[Range]) -> tuple[Any, Any, Flags]:
    """Its ends, and whether it may be NaN, in which case they are infinite."""
    values = _OPERATORS[op](*_tried(op, args))
    low, high = values.min(axis=0), values.max(axis=0)
    nan = np.isnan(low)
    if op in ("sin", "cos"):
        low, high = _wave(*args[0], math.pi / 2 if op == "sin" else 0.0)
    if op in _INEXACT:
        low, high = low - error(op, low, low) / 2, high + error(op, high, high) / 2
    if op in ("sin", "cos", "hypot"):
        low, high = (np.clip(x, *((0, np.inf) if op == "hypot" else (-1, 1))) for x in (low, high))
    nan |= np.isnan(low) | np.isnan(high)
    low, high = np.where(nan, -np.inf, low), np.where(nan, np.inf, high)
    return low.astype(np.float32).astype(float), high.astype(np.float32).astype(float), nan


def _spanned(values: Any) -> Range:
    return np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)


def _quotient(top: Range, bottom: Range) -> Range:
    """NaN where the bottom may be 0."""
    low, high = _spanned([x / y for x in top for y in bottom])
    return np.where(bottom[0] * bottom[1] > 0, low, np.nan), high


def _slopes(op: str, args: Sequence[Range]) -> list[Range]:
    """The range of its derivative by each argument. It is not finite where the operator jumps."""
    (low, high), (other_low, other_high) = x, y = args[0], args[-1]
    if op in ("+", "-"):
        return [(1, 1), (1, 1) if op == "+" else (-1, -1)]
    if op == "*":
        return [y, x]
    if op == "/":
        inverse = _quotient((1, 1), y)
        return [inverse, _quotient(_quotient((-high, -low), y), y)]
    if op == "abs":
        return [(np.where(low >= 0, 1, -1), np.where(high <= 0, -1, 1))]
    if op in ("min", "max"):
        under = (high <= other_low) * 1, ((low < other_high) | (high <= other_low)) * 1
        over = 1 - under[1], 1 - under[0]
        return [under, over] if op == "min" else [over, under]
    if op == "floor":
        flat = np.where(np.floor(low) == np.floor(high), 0.0, np.nan)
        return [(flat, flat)]
    if op == "sqrt":
        return [(0.5 / np.sqrt(high), 0.5 / np.sqrt(low))]
    if op in ("sin", "cos"):
        return [_wave(low, high, -math.pi / 2 if op == "cos" else 0.0)]
    points = _tried(op, args)
    length = np.hypot(*points)
    if op == "hypot":
        return [_spanned(np.where(length > 0, point / length, np.nan)) for point in points]
    jumps = (low < 0) & (high >= 0) & (other_low < 0)
    squares = np.where(jumps, 0, length.min(axis=0) ** 2), length.max(axis=0) ** 2
    return [_quotient(y, squares), _quotient((-high, -low), squares)]


def linearised(op: str, args: Sequence[Range]) -> tuple[list[Any], Any, Any]:
    """Slopes, a constant and a spread: the exact value is that near the line, if finite."""
    middles = [(low + high) / 2 for low, high in args]
    constant, spread, slopes = _OPERATORS[op](*middles), 0.0, []
    for (least, most), (low, high), middle in zip(_slopes(op, args), args, middles, strict=True):
        slopes.append((least + most) / 2 + 0 * middle)
        constant = constant - slopes[-1] * middle
        spread += abs(most - least) * (high - low) / 4 + 1e-14 * abs(slopes[-1] * middle)
    return slopes, constant, spread
