"""The bound on one blend of rows, and the point at which it is lowest."""

from __future__ import annotations

from npcbrain.audit.proof.kernel.crown import carry_back, combine
from npcbrain.audit.proof.kernel.features import lowest_fall
from npcbrain.audit.proof.kernel.lanes import (
    fma,
    if_positive,
    load,
    part,
    splat,
    store,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ABOVE,
    ALPHA,
    BASE,
    BELOW,
    BEST_STOP,
    BIAS,
    CHANGE,
    CONSTANT,
    FEATURE,
    FEATURES,
    FIRST,
    FLAG,
    FROM,
    LANES,
    LAST,
    MEAN,
    MEAN_ABSENT,
    MEAN_SUM,
    ON_PLACE,
    ON_VALUE,
    OTHER_CHANGE,
    OTHER_FEATURE,
    POINT,
    ROWS,
    SHARE,
    SLOPE,
    START,
    STOP,
    STOPS,
    SUM,
    SWAY,
    TO,
    UNITS,
    VALUE,
    Box,
    X,
)


@part
def bound_blend(box: Box) -> tuple[float, float]:
    """With the multipliers as they are. Gives the bound, and its allowance for rounding."""
    shape, work, places, sums = box.shape, box.work, box.places, box.sums
    direct, blend = box.direct, box.blend
    last = shape[0, LAST]
    start, constant = shape[last, START], 0.0
    for i in range(start, shape[last, STOP], LANES):
        factors = splat(0.0)
        for row in range(shape[0, ROWS]):
            factors = fma(splat(blend[SHARE, row]), load(sums, row, i - start), factors)
        store(work, ON_VALUE, i, factors)
    for c in range(width(direct)):
        places[ON_PLACE, c] = 0
    for row in range(width(blend)):
        share = blend[SHARE, row]
        if share:
            constant += share * blend[CONSTANT, row]
            for c in range(width(direct)):
                places[ON_PLACE, c] += share * direct[row, c]
    bound, allowance = carry_back(box, last)
    return bound + constant + lowest_fall(box), allowance


@part
def follow(box: Box, weight: float) -> None:
    """Forward along the lines from the lowest point, which joins the running means."""
    shape, coding, work, path = box.shape, box.coding, box.work, box.path
    places = box.places
    stop = 0
    for i in range(0, shape[0, STOP], LANES):
        store(work, VALUE, i, load(work, BASE, i))
    for c in range(width(places)):
        best, first = int(places[BEST_STOP, c]), int(coding[c, FIRST])
        for k in range(stop, best + 1):
            work[VALUE, int(path[FEATURE, k])] += path[CHANGE, k]
            work[VALUE, int(path[OTHER_FEATURE, k])] += path[OTHER_CHANGE, k]
        stop, x = int(places[STOPS, c]), path[X, best] if best >= 0 else places[FROM, c]
        if best == -2:
            for feature in range(first, first + int(coding[c, FEATURES])):
                work[VALUE, feature] = -1.0 if feature == coding[c, FLAG] else 0.0
            x = places[TO if places[ON_PLACE, c] < 0 else FROM, c]
        elif not (places[SWAY, c] or coding[c, FEATURES]):
            x = (places[FROM, c] + places[TO, c]) / 2
        places[POINT, c] = x
        places[MEAN, c] = x * weight + (places[MEAN, c] * (1 - weight) if weight < 1 else 0.0)
        places[MEAN_ABSENT, c] += ((best == -2) - places[MEAN_ABSENT, c]) * weight
    new, old = splat(weight), splat(1 - weight)
    for layer in range(1, shape[0, LAST] + 1):
        combine(box, layer - 1, VALUE, layer, SUM)
        for i in range(shape[layer, START], shape[layer, STOP], LANES):
            z, factor = load(work, SUM, i) + load(work, BIAS, i), load(work, ON_VALUE, i)
            slope = if_positive(factor, load(work, ALPHA, i), load(work, SLOPE, i))
            value = fma(slope, z, if_positive(factor, load(work, BELOW, i), load(work, ABOVE, i)))
            store(work, VALUE, i, value)
            store(work, SUM, i, z)
            store(work, MEAN_SUM, i, fma(new, z, old * load(work, MEAN_SUM, i)))


@part
def row_value(box: Box, row: int, sums: int, point: int) -> float:
    """At that row of `work`, and that of `places`."""
    last, value = box.shape[0, LAST], float(box.blend[CONSTANT, row])
    for c in range(width(box.direct)):
        value += box.direct[row, c] * box.places[point, c]
    for unit in range(box.shape[last, UNITS] if row < box.shape[0, ROWS] else 0):
        value += box.sums[row, unit] * box.work[sums, box.shape[last, START] + unit]
    return value
