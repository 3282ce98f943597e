"""Activations and the functions of rules, in floats and in integers."""

from typing import Any

from npcbrain.brain.integer import TAIL_END, TAIL_STEP
from npcbrain.export.net import Dense
from npcbrain.export.program.terms import (
    atan2,
    b,
    dialect,
    hypot,
    inlined,
    is_nan,
    number,
    rounded,
    routine,
    s,
    sqrt,
    whole,
)


@routine
def clamp(x: float, low: float, high: float) -> float:
    """Within the range, both tests always go one way. NaN gives `low`."""
    raised = x if x >= low else low
    return high if raised > high else raised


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


# A JIT makes a branch of this test, which goes wrong half of the time. So it has a native.
@inlined
def relu(total: float, divisor: int) -> float:
    return total / divisor if total > 0 else 0.0


@inlined
def activated(layer: Dense, total: float) -> float:
    if layer.activation == "sigmoid":
        return sigmoid(total / layer.divisor)
    if layer.activation == "relu":
        return relu(total, layer.divisor)
    if layer.activation == "swish":
        return total * sigmoid(total)
    if layer.activation == "elu":
        return total if total > 0 else layer.alpha * (decay(-total) - 1.0)
    if layer.activation == "leaky_relu":
        return total if total > 0 else layer.alpha * total
    return total / layer.divisor


@inlined
def slope(layer: Dense, value: float) -> float:
    """Of the activation, where it gave this value."""
    if layer.activation == "sigmoid":
        return value * (1 - value)
    if layer.activation == "elu":
        return 1.0 if value > 0 else value + layer.alpha
    if layer.activation == "leaky_relu":
        return 1.0 if value > 0 else layer.alpha
    return 1.0 if value > 0 else 0.0


@inlined
def is_absent(x: float) -> bool:
    return x <= s.ABSENT if s.marks_absence else is_nan(x)


@routine
def flag(holds: bool) -> float:
    return 1.0 if holds else 0.0


@inlined
def as_result(down: bool) -> Any:
    return flag(down) if b.mixed else down


@routine
def either(holds: bool, x: float, y: float) -> float:
    return x if holds else y


@routine
def round_down(x: float) -> float:
    size = magnitude(x)
    # From 2^23 on, a 32-bit float is whole.
    if size < 8388608.0:
        below = number(whole(size))
        return below if x >= 0 else -below - flag(below < size)
    return x


@routine
def magnitude(x: float) -> float:
    return -x if x < 0 else x


@routine
def lesser(x: float, y: float) -> float:
    return x if x < y or (not s.marks_absence and is_nan(x)) else y


@routine
def greater(x: float, y: float) -> float:
    return x if x > y or (not s.marks_absence and is_nan(x)) else y


@routine
def quotient(x: float, y: float) -> float:
    """A division by 0 gives 0."""
    return 0.0 if y == 0 and (s.marks_absence or not is_nan(x)) else rounded(x / y)


@routine
def root(x: float) -> float:
    return 0.0 if x < 0 else rounded(sqrt(x))


@routine
def hypotenuse(x: float, y: float) -> float:
    return rounded(hypot(x, y))


@routine
def bearing(y: float, x: float) -> float:
    """atan2, where the sign of a zero does not count."""
    rise = 0.0 if y == 0 else y
    run = 0.0 if x == 0 else x
    return rounded(atan2(rise, run))
