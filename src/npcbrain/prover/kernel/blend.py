"""The bound on one blend of rows, and the point at which it is lowest."""

from __future__ import annotations

from npcbrain.prover.kernel.crown import carry_back, combine
from npcbrain.prover.kernel.features import lowest_fall
from npcbrain.prover.kernel.layout import LANES, Box
from npcbrain.prover.kernel.views import if_positive, part, splat


@part
def bound_blend(box: Box) -> tuple[float, float]:
    """With the multipliers as they are. Gives the bound, and its allowance for rounding."""
    constant = 0.0
    for i in range(0, box.sums.count, LANES):
        factors = splat(0.0)
        for row in range(box.rows):
            factors += box.blend[row].share * box.sums[row, i].lanes.value
        box.units[box.layers[box.last].start + i].lanes.on_value = factors
    for c in range(box.direct.count):
        box.places[c].factor = 0
    for row in range(box.blend.count):
        share = box.blend[row].share
        if share:
            constant += share * box.blend[row].constant
            for c in range(box.direct.count):
                box.places[c].factor += share * box.direct[row, c].value
    bound, allowance = carry_back(box, box.last)
    return bound + constant + lowest_fall(box), allowance


@part
def follow(box: Box, weight: float) -> None:
    """Forward along the lines from the lowest point, which joins the running means."""
    units = box.units
    for i in range(0, box.layers[0].stop, LANES):
        units[i].lanes.value = units[i].lanes.base
    for c in range(box.places.count):
        place, coding = box.places[c], box.coding[c]
        for k in range(place.start, place.best + 1):
            stop = box.path[k]
            units[stop.feature].value += stop.change
            units[stop.other].value += stop.other_change
        x = box.path[place.best].x if place.best >= 0 else place.low
        if place.best == -2:
            for feature in range(coding.first, coding.end):
                units[feature].value = -1.0 if feature == coding.flag else 0.0
            x = place.high if place.factor < 0 else place.low
        elif not place.sway and coding.first == coding.end:
            x = (place.low + place.high) / 2
        place.point, place.mean = x, x * weight + place.mean * (1 - weight)
        place.mean_absent += ((place.best == -2) - place.mean_absent) * weight
    for depth in range(1, box.last + 1):
        layer = box.layers[depth]
        combine(units, box.weights, box.layers[depth - 1], layer)
        for i in range(layer.start, layer.stop, LANES):
            unit = units[i].lanes
            unit.sum = z = unit.sum + unit.bias
            lower, upper = unit.alpha * z + unit.below, unit.slope * z + unit.above
            unit.value = if_positive(unit.on_value, lower, upper)
            unit.mean_sum = weight * z + (1 - weight) * unit.mean_sum


@part
def row_value(box: Box, row: int, at_mean: bool) -> float:
    """At the lowest point, or at the running mean of those."""
    value, last = float(box.blend[row].constant), box.layers[box.last]
    for c in range(box.direct.count):
        value += box.direct[row, c].value * (box.places[c].mean if at_mean else box.places[c].point)
    for i in range(last.end - last.start if row < box.rows else 0):
        unit = box.units[last.start + i]
        value += box.sums[row, i].value * (unit.mean_sum if at_mean else unit.sum)
    return value
