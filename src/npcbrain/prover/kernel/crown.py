"""Bounds on each unit's sum, by intervals and by carrying it back through the lines below it."""

from __future__ import annotations

import math
from typing import Any

from npcbrain.prover.kernel.features import lowest_fall, note_range
from npcbrain.prover.kernel.layout import LANES, LEAKY, RELU, ROUNDING, SWISH, Box
from npcbrain.prover.kernel.relaxation import activated, band, error
from npcbrain.prover.kernel.views import if_positive, inlined, part, splat, total

_ROUNDING = ROUNDING * 1.001
_HUGE = 1e37  # A sum of larger addends may overflow.


@part
def combine(units: Any, weights: Any, source: Any, target: Any) -> None:
    """What a layer's live units pass on: to the sums above, or to the factors below."""
    forward, width = target.start > source.start, target.stop - target.start
    matrix = weights[(target.transposed if forward else source.weights) - source.start * width]
    for i in range(0, width, LANES):
        added, into = splat(0.0), units[target.start + i].lanes
        for k in range(source.start, source.start + source.live):
            number = units[k].live
            added += units[number].value * matrix[number * width + i].lanes.value
        if forward:
            into.sum = added
        else:
            into.on_value = added


@part
def carry_back(box: Box, top: int) -> tuple[float, float]:
    """From factors on the values of a layer to those on the features. Gives the constant that the
    lines leave, and the part of it that allows for rounding."""
    constant = allowance = splat(0.0)
    for depth in range(top, 0, -1):
        layer = box.layers[depth]
        for i in range(layer.start, layer.stop, LANES):
            unit = box.units[i].lanes
            factor, beta = unit.on_value, unit.beta
            unit.value = on_sum = factor * if_positive(factor, unit.alpha, unit.slope) - beta
            constant += factor * if_positive(factor, unit.below, unit.above)
            constant += beta * if_positive(beta, unit.low, unit.high) + on_sum * unit.bias
            allowance += abs(on_sum) * unit.error
        combine(box.units, box.weights, layer, box.layers[depth - 1])
    for i in range(0, box.layers[0].stop, LANES):
        constant += box.units[i].lanes.on_value * box.units[i].lanes.base
    return total(constant - allowance), total(allowance)


@part
def _intervals(units: Any, weights: Any, below: Any, layer: Any) -> bool:
    """A layer's rounding errors and first bounds. False if a sum may overflow.

    However n addends are ordered, no partial sum passes half of their sizes plus half of the total.
    Five more roundings are those of a feature, a product and a weight that an export has summed.
    """
    width, largest = layer.stop - layer.start, splat(0.0)
    steps = (below.live + 1) * _ROUNDING / (2 - 2 * (below.live + 6) * _ROUNDING)
    for i in range(0, width, LANES):
        unit = units[layer.start + i].lanes
        centre, radius, sizes = unit.bias, splat(0.0), abs(unit.bias)
        for k in range(below.start, below.start + below.live):
            source = units[units[k].live]
            row = weights[layer.transposed + (units[k].live - below.start) * width + i].lanes.value
            centre += source.centre * row
            radius += source.radius * abs(row)
            sizes += (abs(source.centre) + source.radius) * abs(row)
        off = unit.least_error + steps * (sizes + abs(centre) + radius) + 5 * _ROUNDING * sizes
        unit.error = off
        unit.low = max(unit.low, centre - radius - off)
        unit.high = min(unit.high, centre + radius + off)
        largest += sizes
    return bool(total(largest) < _HUGE)


@inlined
def _tighten(box: Box, depth: int, number: int) -> None:
    """One unit's bounds by carrying it back, and which coordinates it owes its range to."""
    layer, below, unit = box.layers[depth], box.layers[depth - 1], box.units[number]
    width = below.stop - below.start
    row = box.weights[layer.weights + (number - layer.start) * width]
    sign = 1.0 if unit.low + unit.high > 0 else -1.0  # the side that is likelier to settle it
    for turn in range(2):
        for i in range(0, width, LANES):
            box.units[below.start + i].lanes.on_value = sign * row[i].lanes.value
        bound = carry_back(box, depth - 1)[0] + lowest_fall(box) + sign * unit.bias - unit.error
        if sign > 0 and bound > unit.low:
            unit.low = bound
        if sign < 0 and -bound < unit.high:
            unit.high = -bound
        for c in range(box.places.count):
            sway = box.sways[number, c]
            sway.value = box.places[c].sway + (sway.value if turn else 0.0)
        if unit.kind <= LEAKY and bound >= 0:
            break
        sign = -sign


@part
def is_bent(unit: Any) -> bool:
    return bool(unit.kind > LEAKY or unit.low < 0 < unit.high)


@inlined
def _relax(unit: Any) -> tuple[float, float]:
    """Lays its two lines, and gives the range of its value."""
    kind, leak, low, high = unit.kind, unit.leak, unit.low, unit.high
    if kind == RELU and not low < 0 < high:
        slope, below, above = 1.0 if high > 0 else 0.0, 0.0, 0.0
    else:
        slope, below, above = band(kind, leak, low, high)
    unit.slope = unit.alpha = unit.least_alpha = unit.most_alpha = slope
    if kind <= LEAKY and low < 0 < high and leak < 1:
        unit.least_alpha, unit.most_alpha, below = leak, 1, 0.0
        unit.alpha = 1.0 if high > -low else leak
    off = error(kind, leak, low, high)
    unit.below, unit.above = below - off, above + off
    unit.scale = 4 / ((high - low) ** 2 + 1e-60)
    first, last = activated(kind, leak, low)[0], activated(kind, leak, high)[0]
    if kind == SWISH and low < 0:
        first, last = -0.28, max(first, last)
    return first - off, last + off


@part
def bound_units(box: Box) -> float:
    """Gives infinity if the cuts leave no state, minus infinity if nothing can be said, else 0."""
    for depth in range(1, box.last + 1):
        layer = box.layers[depth]
        if not _intervals(box.units, box.weights, box.layers[depth - 1], layer):
            return -math.inf
        if depth == box.last:  # It passes its sums on as they are.
            break
        layer.live = 0
        for number in range(layer.start, layer.end):
            unit = box.units[number]
            if is_bent(unit):
                _tighten(box, depth, number)
            if unit.low > unit.high:
                return math.inf
            low, high = _relax(unit)
            note_range(box.units, layer, number, low, high)
    return 0.0
