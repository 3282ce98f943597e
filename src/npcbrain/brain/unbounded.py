"""Inputs that have no range, as an imported policy's may."""

import math

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.fields import Doubles, float32
from npcbrain.brain.inputs import NEVER, Input
from npcbrain.brain.record import Record

UNBOUNDED = 1e9  # The end of such a range. Sums of products with it stay finite in float32.
_DEVIATIONS = 3


def is_unbounded(spec: Input) -> bool:
    return not spec.declared and UNBOUNDED in (-spec.min, spec.max)


def usual_range(spec: Input) -> tuple[float, float]:
    """Where to draw its values: in its range, or else where its feature lies from −3 to 3."""
    if spec.is_timer and float32(spec.max) == NEVER:  # Its last step tells `never` from any time.
        return 0.0, math.ceil(1.1 * max([1.0, *spec.steps[:-1]]))
    if not is_unbounded(spec):
        return spec.min, spec.max
    reach = _DEVIATIONS / abs(spec.factor or 1.0)
    centre = min(max(spec.offset, spec.min), spec.max)
    low = centre - reach if spec.min == -UNBOUNDED else spec.min
    high = centre + reach if spec.max == UNBOUNDED else spec.max
    return (low, high) if spec.type == "float" else (low // 1, -(-high // 1))


def usual(record: Record) -> Record:
    """With each range cut back to the usual one, to draw states from."""
    ranges = [dict(zip(("min", "max"), usual_range(spec), strict=True)) for spec in record.values]
    pairs = zip(record.values, ranges, strict=True)
    return record.with_values([spec.model_copy(update=ends) for spec, ends in pairs])


def in_windows(
    record: Record, values: Doubles, low: ArrayLike, high: ArrayLike, random: np.random.Generator
) -> Doubles:
    """`values` [rows, state] drawn evenly would miss what a fine copy is there for. So each of a
    number's windows gets as many of the rows as its whole range does."""
    values = values.copy()
    for place, whole_range in enumerate(np.column_stack([low, high]).tolist()):
        if windows := record.windows(place):
            values[:, place] = random.uniform(
                *random.choice([*windows, whole_range], len(values)).T
            )
    return values
