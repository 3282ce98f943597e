"""Bounds on each unit's sum, by intervals and by carrying it back through the lines below it."""

from __future__ import annotations

import math

from npcbrain.audit.proof.clauses import ROUNDING
from npcbrain.audit.proof.kernel.features import lowest_fall, note_range
from npcbrain.audit.proof.kernel.lanes import (
    fma,
    if_positive,
    inlined,
    least,
    load,
    most,
    part,
    size,
    splat,
    store,
    total,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ABOVE,
    ALPHA,
    BASE,
    BELOW,
    BETA,
    BIAS,
    CENTRE,
    ERROR,
    HIGH,
    KIND,
    LANES,
    LAST,
    LEAKY,
    LEAST_ALPHA,
    LEAST_ERROR,
    LIVE,
    LOW,
    MOST_ALPHA,
    ON_SUM,
    ON_VALUE,
    RADIUS,
    RELU,
    SCALE,
    SIZE,
    SLOPE,
    START,
    STOP,
    SWAY,
    SWISH,
    TRANSPOSED,
    UNITS,
    WANTED,
    WEIGHTS,
    Box,
)
from npcbrain.audit.proof.kernel.relaxation import activated, band, error

_ROUNDING = ROUNDING * 1.001
_HUGE = 1e37  # A sum of larger addends may overflow.


@part
def combine(box: Box, source: int, row: int, target: int, into: int) -> None:
    """A row of one layer's live units, times the weights to the layer above or below."""
    shape, weights, work, live = box.shape, box.weights, box.work, box.live
    first, start, stop = shape[source, START], shape[target, START], shape[target, STOP]
    at = shape[target, TRANSPOSED] if target > source else shape[source, WEIGHTS]
    for i in range(start, stop, LANES):
        added = splat(0.0)
        for k in range(first, first + shape[source, LIVE]):
            place = at + (live[k] - first) * (stop - start) + i - start
            added = fma(splat(work[row, live[k]]), load(weights, 0, place), added)
        store(work, into, i, added)


@part
def carry_back(box: Box, top: int) -> tuple[float, float]:
    """From factors on the values of a layer to those on the features. Gives the constant that the
    lines leave, and the part of it that allows for rounding."""
    shape, work = box.shape, box.work
    constant = allowance = splat(0.0)
    for layer in range(top, 0, -1):
        for i in range(shape[layer, START], shape[layer, STOP], LANES):
            factor, beta = load(work, ON_VALUE, i), load(work, BETA, i)
            slope = if_positive(factor, load(work, ALPHA, i), load(work, SLOPE, i))
            shift = if_positive(factor, load(work, BELOW, i), load(work, ABOVE, i))
            edge = if_positive(beta, load(work, LOW, i), load(work, HIGH, i))
            on_sum = factor * slope - beta
            constant = fma(factor, shift, fma(beta, edge, constant))
            constant = fma(on_sum, load(work, BIAS, i), constant)
            allowance = fma(size(on_sum), load(work, ERROR, i), allowance)
            store(work, ON_SUM, i, on_sum)
        combine(box, layer, ON_SUM, layer - 1, ON_VALUE)
    for i in range(0, shape[0, STOP], LANES):
        constant = fma(load(work, ON_VALUE, i), load(work, BASE, i), constant)
    return total(constant - allowance), total(allowance)


@part
def _intervals(box: Box, layer: int, slack: float) -> bool:
    """A layer's rounding errors and first bounds. False if a sum may overflow.

    However n addends are ordered, no partial sum passes half of their sizes plus half of the total.
    Five more roundings are those of a feature, a product and a weight that an export has summed.
    """
    shape, weights, work, live = box.shape, box.weights, box.work, box.live
    first, count = shape[layer - 1, START], shape[layer - 1, LIVE]
    start, stop, at = shape[layer, START], shape[layer, STOP], shape[layer, TRANSPOSED]
    steps = splat((count + 1) * _ROUNDING / (2 - 2 * (count + 6) * _ROUNDING))
    largest = zero = splat(0.0)
    for i in range(start, stop, LANES):
        centre, radius = load(work, BIAS, i), zero
        sizes = size(centre)
        for k in range(first, first + count):
            unit = live[k]
            row = load(weights, 0, at + (unit - first) * (stop - start) + i - start)
            centre = fma(splat(work[CENTRE, unit]), row, centre)
            radius = fma(splat(work[RADIUS, unit]), size(row), radius)
            sizes = fma(splat(work[SIZE, unit]), size(row), sizes)
        off = fma(steps, sizes + size(centre) + radius, load(work, LEAST_ERROR, i))
        off = fma(splat(5 * _ROUNDING + slack), sizes, off)
        store(work, ERROR, i, off)
        store(work, LOW, i, most(load(work, LOW, i), centre - radius - off))
        store(work, HIGH, i, least(load(work, HIGH, i), centre + radius + off))
        largest = largest + sizes
    return bool(total(largest) < _HUGE)


@inlined
def _tighten(box: Box, layer: int, unit: int) -> None:
    """One unit's bounds by carrying it back, and which coordinates it owes its range to."""
    shape, weights, work, sways = box.shape, box.weights, box.work, box.sways
    places = box.places
    start, stop = shape[layer - 1, START], shape[layer - 1, STOP]
    at = shape[layer, WEIGHTS] + (unit - shape[layer, START]) * (stop - start) - start
    sign = 1.0 if work[LOW, unit] + work[HIGH, unit] > 0 else -1.0  # the likelier to settle it
    for turn in range(2):
        for i in range(start, stop, LANES):
            store(work, ON_VALUE, i, splat(sign) * load(weights, 0, at + i))
        bound = carry_back(box, layer - 1)[0] + lowest_fall(box)
        bound += sign * work[BIAS, unit] - work[ERROR, unit]
        row = LOW if sign > 0 else HIGH
        if bound > sign * work[row, unit]:
            work[row, unit] = sign * bound
        for c in range(width(places)):
            sways[unit, c] = places[SWAY, c] + (sways[unit, c] if turn else 0.0)
        if shape[layer, KIND] <= LEAKY and bound >= 0:
            break
        sign = -sign


@inlined
def _relax(box: Box, layer: int, unit: int, alpha: float) -> None:
    """Its lines: `SLOPE * sum + ABOVE` above, and `ALPHA * sum + BELOW` below."""
    shape, work = box.shape, box.work
    kind, low, high = shape[layer, KIND], work[LOW, unit], work[HIGH, unit]
    if kind == RELU and not low < 0 < high:
        slope, below, above = 1.0 * (high > 0), 0.0, 0.0
    else:
        slope, below, above = band(kind, alpha, low, high)
    lower = flattest = steepest = slope
    if kind <= LEAKY and low < 0 < high and alpha < 1:
        flattest, steepest, below = alpha, 1.0, 0.0
        lower = 1.0 if high > -low else alpha
    off = error(kind, alpha, low, high)
    work[SLOPE, unit], work[BELOW, unit], work[ABOVE, unit] = slope, below - off, above + off
    work[ALPHA, unit], work[LEAST_ALPHA, unit], work[MOST_ALPHA, unit] = lower, flattest, steepest
    work[SCALE, unit] = 4 / ((high - low) ** 2 + 1e-60)
    first, last = activated(kind, alpha, low)[0], activated(kind, alpha, high)[0]
    if kind == SWISH and low < 0:
        first, last = -0.28, max(first, last)
    note_range(box, layer, unit, first - off, last + off)


@part
def bound_units(box: Box) -> float:
    """Gives infinity if the cuts leave no state, minus infinity if nothing can be said, else 0."""
    shape, alphas, work = box.shape, box.alphas, box.work
    last = shape[0, LAST]
    for layer in range(1, last + 1):
        if not _intervals(box, layer, alphas[last] * (layer == last)):
            return -math.inf
        shape[layer, LIVE] = 0
        for unit in range(shape[layer, START], shape[layer, START] + shape[layer, UNITS]):
            bent = shape[layer, KIND] > LEAKY or work[LOW, unit] < 0 < work[HIGH, unit]
            if work[WANTED, unit] if layer == last else bent:
                _tighten(box, layer, unit)
            if work[LOW, unit] > work[HIGH, unit]:
                return math.inf
            if layer < last:
                _relax(box, layer, unit, alphas[layer])
            else:  # It passes its sum on as it is.
                work[ALPHA, unit] = work[SLOPE, unit] = 1
                work[LEAST_ALPHA, unit] = work[MOST_ALPHA, unit] = 1
                note_range(box, layer, unit, -1.0, 1.0)
    return 0.0
