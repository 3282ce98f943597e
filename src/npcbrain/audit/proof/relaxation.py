"""Each unit between two lines, and each box as paths through the features. Parts of the kernel."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numba import njit

from npcbrain.audit.proof.clauses import ROUNDING, SIGMOID_ERROR

# No reference counts and no Python entry point: the caller owns every array.
part: Callable[[Any], Any] = njit(  # type: ignore[call-overload]
    no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=False
)

KINDS = ("relu", "leaky_relu", "sigmoid", "elu", "swish")
RELU, LEAKY, SIGMOID, ELU, SWISH = range(5)
# Between two of these, the derivative of each activation only rises or only falls.
_BENDS = (-16.0, -2.399357280515467, 0.0, 2.399357280515467, 16.0, math.inf)


@part
def activated(kind: int, alpha: float, z: float) -> tuple[float, float]:
    """Its value and its derivative."""
    if kind in (SIGMOID, SWISH):
        gate = 1 / (1 + math.exp(-z))
        slope = gate * (1 - gate)
        return (gate, slope) if kind == SIGMOID else (z * gate, gate + z * slope)
    if z > 0:
        return z, 1.0
    if kind == ELU:
        return alpha * math.expm1(z), alpha * math.exp(z)
    return alpha * z, alpha


@part
def error(kind: int, alpha: float, low: float, high: float) -> float:
    """How far an export's activation may be from the exact one."""
    if kind == SIGMOID:
        return SIGMOID_ERROR
    if kind == SWISH:
        return (SIGMOID_ERROR + ROUNDING) * max(-low, high)
    if low >= 0:
        return 0.0
    return alpha * (4 * SIGMOID_ERROR if kind == ELU else -2 * ROUNDING * low)


@part
def band(kind: int, alpha: float, low: float, high: float) -> tuple[float, float, float]:
    """The chord's slope, and the least and the most by which the activation lies above that."""
    first, last = activated(kind, alpha, low)[0], activated(kind, alpha, high)[0]
    slope = (last - first) / (high - low) if high > low else 0.0
    below = above = first - slope * low
    start = low
    for bend in _BENDS:
        if bend <= start or start >= high:
            continue
        left, right = start, min(bend, high)
        start = right
        value, tangent = activated(kind, alpha, right)
        below, above = min(below, value - slope * right), max(above, value - slope * right)
        rises, fine = tangent > slope, min((right - left) / 64, 0.05)
        value, tangent = activated(kind, alpha, left + 1e-300)
        if kind <= LEAKY or (tangent > slope) == rises:
            continue
        # Close in on the turn. From the left, the tangent then overshoots it.
        for _ in range(200):
            if right - left <= fine:
                break
            middle = (left + right) / 2
            there, steep = activated(kind, alpha, middle)
            if (steep > slope) == rises:
                right = middle
            else:
                left, value, tangent = middle, there, steep
        turn = value - slope * left + (tangent - slope) * (right - left)
        below, above = min(below, turn), max(above, turn)
    room = 1e-14 * (max(-low, high) * (1 + alpha) + (kind > LEAKY))  # for the rounding here
    return slope, below - room, above + room


# The columns of `coding`, which has a row for each coordinate. A hidden one has no features.
FIRST, FEATURES, CATEGORIES, FLAG, FIRST_CUT, CUTS, MIN, MAX, OFFSET, FACTOR = range(10)
# The rows of `path`. At each stop, a coordinate has the value X, and two features have changed.
X, FEATURE, CHANGE, OTHER_FEATURE, OTHER_CHANGE = range(5)


@part
def _stop(path: Any, stop: int, x: float, feature: float, change: float) -> int:
    path[X, stop], path[FEATURE, stop], path[CHANGE, stop] = x, feature, change
    path[OTHER_FEATURE, stop] = path[OTHER_CHANGE, stop] = 0
    return stop + 1


@part
def lay_path(code: Any, cuts: Any, low: float, high: float, base: Any, path: Any, stop: int) -> Any:
    """One coordinate's features at `low`, into `base`, and its stops from there up to `high`.

    Between two stops the features change evenly, or there is no value. Gives the next free stop.
    """
    first = int(code[FIRST])
    for feature in range(first, first + int(code[FEATURES])):
        base[feature] = 0
    if not code[FEATURES]:
        return _stop(path, stop, high, 0.0, 0.0)
    if code[FLAG]:
        base[int(code[FLAG])] = 1
    if code[CATEGORIES]:
        if low >= 0:
            base[first + int(low)] = 1
        for value in range(int(low) + 1, int(high) + 1):
            stop = _stop(path, stop, float(value), float(first + value), 1.0)
            if value > 0:
                path[OTHER_FEATURE, stop - 1], path[OTHER_CHANGE, stop - 1] = first + value - 1, -1
        return stop
    factor, least, most = code[FACTOR], code[MIN], code[MAX]
    held, end = min(max(low, least), most), min(max(high, least), most)
    base[first] = (held - code[OFFSET]) * factor
    if low < least < high:
        stop = _stop(path, stop, least, 0.0, 0.0)
    for step in range(int(code[CUTS])):
        feature = first + int(code[FEATURES] - code[CUTS]) + step
        before, cut = cuts[int(code[FIRST_CUT]) + step, 0], cuts[int(code[FIRST_CUT]) + step, 1]
        base[feature] = 1 if held >= cut else -1
        if held < cut <= end:
            before = max(before, held)
            stop = _stop(path, stop, before, float(first), (before - held) * factor)
            stop = _stop(path, stop, cut, float(first), (cut - before) * factor)
            path[OTHER_FEATURE, stop - 1], path[OTHER_CHANGE, stop - 1] = feature, 2
            held = cut
            low = cut
    if low < most < high:
        stop, held = _stop(path, stop, most, float(first), (end - held) * factor), end
    return _stop(path, stop, high, float(first), (end - held) * factor)
