"""Activations and the like, in floats and in integers. `brain/quantized/` is the reference."""

from npcbrain.brain.quantized.decision import TAIL_END, TAIL_STEP
from npcbrain.export.build import Dense
from npcbrain.export.program.terms import b, dialect, inlined, routine, s, whole


@routine
def clamp(x: float, low: float, high: float) -> float:
    raised = x if x > low else low
    return raised if raised < high else high


@routine
def tail(t: float) -> float:
    """sigmoid(-t) for t from 0, by a straight line between the table's entries."""
    held = (t if t < TAIL_END else TAIL_END - 1) if dialect.vectorises else t
    index = whole(held / TAIL_STEP)
    part = held % TAIL_STEP
    if not dialect.vectorises and t >= TAIL_END:
        return 0.0
    fine = s.TAIL_TABLE[index] * (TAIL_STEP - part) + s.TAIL_TABLE[index + 1] * part
    return (fine + 8 * TAIL_STEP) / (16 * TAIL_STEP)


# For floats, each language has a native of this name.
@routine
def decay(t: float) -> float:
    """exp(-t) for t from 0."""
    low = tail(t)
    return low * s.ONE / (s.ONE - low)


@routine
def sigmoid(z: float) -> float:
    if b.integer:
        return tail(-z) if z < 0 else s.ONE - tail(z)
    return 1.0 / (1.0 + decay(z))


@inlined
def activated(layer: Dense, total: float) -> float:
    if layer.activation == "sigmoid":
        return sigmoid(total / layer.divisor)
    if layer.activation == "relu":
        return total / layer.divisor if total > 0 else 0.0
    return total / layer.divisor


@inlined
def slope(layer: Dense, value: float) -> float:
    """Of the activation, where it gave this value."""
    if layer.activation == "sigmoid":
        return value * (1 - value)
    return 1.0 if value > 0 else 0.0
