"""Each activation between two parallel lines."""

from __future__ import annotations

import math

from npcbrain.prover.kernel.layout import ELU, LEAKY, ROUNDING, SIGMOID, SIGMOID_ERROR, SWISH
from npcbrain.prover.kernel.views import part

# Between two of these, the derivative of each activation only rises or only falls.
_BENDS = (-16.0, -2.399357280515467, 0.0, 2.399357280515467, 16.0, math.inf)


@part
def activated(kind: int, leak: float, z: float) -> tuple[float, float]:
    """Its value and its derivative."""
    if kind in (SIGMOID, SWISH):
        gate = 1 / (1 + math.exp(-z))
        slope = gate * (1 - gate)
        return (gate, slope) if kind == SIGMOID else (z * gate, gate + z * slope)
    if z > 0:
        return z, 1.0
    if kind == ELU:
        return leak * math.expm1(z), leak * math.exp(z)
    return leak * z, leak


@part
def error(kind: int, leak: float, low: float, high: float) -> float:
    """How far an export's activation may be from the exact one."""
    if kind == SIGMOID:
        return SIGMOID_ERROR
    if kind == SWISH:
        return (SIGMOID_ERROR + ROUNDING) * max(-low, high)
    if low >= 0:
        return 0.0
    return leak * (4 * SIGMOID_ERROR if kind == ELU else -2 * ROUNDING * low)


@part
def band(kind: int, leak: float, low: float, high: float) -> tuple[float, float, float]:
    """The chord's slope, and the least and the most by which the activation lies above that."""
    first, last = activated(kind, leak, low)[0], activated(kind, leak, high)[0]
    slope = (last - first) / (high - low) if high > low else 0.0
    below = above = first - slope * low
    start = low
    for bend in _BENDS:
        if bend <= start or start >= high:
            continue
        left, right = start, min(bend, high)
        start = right
        value, tangent = activated(kind, leak, right)
        below, above = min(below, value - slope * right), max(above, value - slope * right)
        rises, fine = tangent > slope, min((right - left) / 64, 0.05)
        value, tangent = activated(kind, leak, left + 1e-300)
        if kind <= LEAKY or (tangent > slope) == rises:
            continue
        # Close in on the turn. From the left, the tangent then overshoots it.
        for _ in range(200):
            if right - left <= fine:
                break
            middle = (left + right) / 2
            there, steep = activated(kind, leak, middle)
            if (steep > slope) == rises:
                right = middle
            else:
                left, value, tangent = middle, there, steep
        turn = value - slope * left + (tangent - slope) * (right - left)
        below, above = min(below, turn), max(above, turn)
    room = 1e-14 * (max(-low, high) * (1 + leak) + (kind > LEAKY))  # for the rounding here
    return slope, below - room, above + room
