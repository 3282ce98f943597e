"""The kernel: a lower bound on a blend of a clause's rows, over each box. Above 0, it rules it out.

It is CROWN. Each unit lies between two lines, and a row is carried back through them to the
features, where its least value is exact. The lower lines' slopes (alpha), the multipliers of units
that have been cut (beta) and the blend are then improved by ascent. Any choice of them is sound.

Every sum may be off by its rounding error in float32. That is some 1e8 times the error of the
doubles here, and is taken a little too large, which covers those too.

Numba's cache notices a change only in this file: delete `__pycache__` after editing its parts.
"""

from __future__ import annotations

import math
from typing import Any

from numba import njit

from npcbrain.audit.proof.clauses import ROUNDING
from npcbrain.audit.proof.lanes import (
    LANES,
    fma,
    if_positive,
    least,
    load,
    most,
    size,
    splat,
    store,
    total,
)
from npcbrain.audit.proof.relaxation import (
    CHANGE,
    FEATURE,
    FEATURES,
    FIRST,
    FLAG,
    LEAKY,
    OTHER_CHANGE,
    OTHER_FEATURE,
    RELU,
    SWISH,
    X,
    activated,
    band,
    error,
    lay_path,
    part,
)

# The columns of `shape`, which has a row for the features and one for each layer. All units stand
# in one vector, each layer from START to STOP, which leaves room up to a multiple of LANES.
START, STOP, UNITS, WEIGHTS, TRANSPOSED, KIND, LIVE = range(7)
# The rows of `work`, each such a vector. A box keeps the first four; beta is NaN where not cut.
LOW, HIGH, KEPT_ALPHA, KEPT_BETA = range(4)
BIAS, SHIFT, WANTED, CENTRE, RADIUS, SIZE, ERROR, SLOPE, BELOW, ABOVE = range(4, 14)
ALPHA, LEAST_ALPHA, MOST_ALPHA, BETA, IS_CUT, SCALE, BASE = range(14, 21)
ON_SUM, ON_VALUE, SUM, VALUE, MEAN_SUM, MEAN_VALUE, FOR_ALPHA, FOR_BETA, WORK_ROWS = range(21, 30)
# The rows of `places`, each by coordinate. ABSENT is 0 for no, 1 for perhaps and 2 for certainly.
FROM, TO, ABSENT, MEAN, MEAN_ABSENT, SCORE, ON_PLACE, SWAY, STOPS, BEST_STOP, POINT = range(11)
PLACE_ROWS = 11
# The rows of `blend`, each by row of the clause.
KEPT, CONSTANT, SHARE, MEAN_ROW, FOR_SHARE, ROW_SCALE, BLEND_ROWS = range(7)
# The columns of `found`.
BOUND, ALLOWANCE, UNIT, UNIT_SCORE, UNIT_AT, FOUND_COLUMNS = range(6)

_ROUNDING = ROUNDING * 1.001
_HUGE = 1e37  # A sum of larger addends may overflow.


@part
def _combine(work: Any, row: int, live: Any, first: int, count: int, weights: Any, at: int,
             into: int, start: int, stop: int) -> None:  # fmt: skip
    """A vector times a matrix, of which only the rows of `count` live units are read."""
    for block in range(start, stop, LANES):
        sums = splat(0.0)
        for k in range(first, first + count):
            unit = live[k]
            place = at + (unit - first) * (stop - start) + block - start
            sums = fma(splat(work[row, unit]), load(weights, place), sums)
        store(work[into], block, sums)


@part
def _forward(
    shape: Any, weights: Any, work: Any, live: Any, layer: int, row: int, into: int
) -> None:
    own, below = shape[layer], shape[layer - 1]
    at = own[TRANSPOSED]
    _combine(work, row, live, below[START], below[LIVE], weights, at, into, own[START], own[STOP])


@part
def _carry_back(shape: Any, weights: Any, work: Any, live: Any, top: int) -> tuple[float, float]:
    """From factors on the values of a layer to those on the features. Gives the constant that the
    lines leave, and the part of it that allows for rounding."""
    constant = allowance = zero = splat(0.0)
    for layer in range(top, 0, -1):
        own, below = shape[layer], shape[layer - 1]
        for i in range(own[START], own[STOP], LANES):
            factor, beta = load(work[ON_VALUE], i), load(work[BETA], i)
            slope = if_positive(factor, load(work[ALPHA], i), load(work[SLOPE], i))
            shift = if_positive(factor, load(work[BELOW], i), load(work[ABOVE], i))
            edge = if_positive(beta, load(work[LOW], i), load(work[HIGH], i))
            on_sum = factor * slope - beta
            constant = fma(
                on_sum, load(work[BIAS], i), fma(beta, edge, fma(factor, shift, constant))
            )
            allowance = fma(size(on_sum), load(work[ERROR], i), allowance)
            store(work[ON_SUM], i, on_sum)
        at, start, stop = own[WEIGHTS], below[START], below[STOP]
        _combine(work, ON_SUM, live, own[START], own[LIVE], weights, at, ON_VALUE, start, stop)
    for i in range(0, shape[0, STOP], LANES):
        constant = fma(load(work[ON_VALUE], i), load(work[BASE], i), constant)
    return total(constant - allowance), total(allowance + zero)


@part
def _lowest(coding: Any, work: Any, places: Any, path: Any) -> float:
    """How far the factors on features and coordinates can fall from the box's low corner.

    It leaves each coordinate's best stop (-1 is its low end, -2 absent) and how much it sways.
    """
    factors, fall, stop = work[ON_VALUE], 0.0, 0
    for c in range(len(coding)):
        direct, low, end = places[ON_PLACE, c], places[FROM, c], int(places[STOPS, c])
        run = lowest = highest = 0.0
        best = -1
        for k in range(stop, end):
            run += factors[int(path[FEATURE, k])] * path[CHANGE, k]
            run += factors[int(path[OTHER_FEATURE, k])] * path[OTHER_CHANGE, k]
            value = run + direct * (path[X, k] - low)
            highest = max(highest, value)
            if value < lowest:
                lowest, best = value, k
        stop = end
        if places[ABSENT, c]:
            first, value = int(coding[c, FIRST]), min(direct * (places[TO, c] - low), 0.0)
            for feature in range(first, first + int(coding[c, FEATURES])):
                value -= factors[feature] * work[BASE, feature]
            value -= factors[int(coding[c, FLAG])]
            highest = max(highest, value) if places[ABSENT, c] == 1 else value
            if value < lowest or places[ABSENT, c] == 2:
                lowest, best = value, -2
        places[BEST_STOP, c], places[SWAY, c] = best, highest - lowest
        fall += lowest + direct * low
    return fall


@part
def _lay_features(shape: Any, coding: Any, cuts: Any, work: Any, live: Any, places: Any,
                  path: Any) -> None:  # fmt: skip
    """The box's paths, and the range of each feature."""
    stop, lows, highs, now = 0, work[LOW], work[HIGH], work[VALUE]
    for c in range(len(coding)):
        start, first = stop, int(coding[c, FIRST])
        stop = lay_path(coding[c], cuts, places[FROM, c], places[TO, c], work[BASE], path, stop)
        places[STOPS, c], places[ON_PLACE, c] = stop, 0
        for feature in range(first, first + int(coding[c, FEATURES])):
            now[feature] = lows[feature] = highs[feature] = work[BASE, feature]
        for k in range(start, stop):
            for row in (FEATURE, OTHER_FEATURE):
                if path[row + 1, k]:
                    feature = int(path[row, k])
                    now[feature] += path[row + 1, k]
                    lows[feature] = min(lows[feature], now[feature])
                    highs[feature] = max(highs[feature], now[feature])
        if places[ABSENT, c]:
            for feature in range(first, first + int(coding[c, FEATURES])):
                value = -1.0 if feature == coding[c, FLAG] else 0.0
                lows[feature], highs[feature] = (
                    min(lows[feature], value),
                    max(highs[feature], value),
                )
    shape[0, LIVE] = 0
    for feature in range(shape[0, UNITS]):
        _note(shape, work, live, 0, feature, lows[feature], highs[feature])


@part
def _note(shape: Any, work: Any, live: Any, layer: int, unit: int, low: float, high: float) -> None:
    """The range of a unit's value. One that is always 0, and has not been cut, is passed over."""
    work[CENTRE, unit], work[RADIUS, unit] = (low + high) / 2, (high - low) / 2
    work[SIZE, unit] = max(-low, high)
    if low or high or work[IS_CUT, unit]:
        live[shape[layer, START] + shape[layer, LIVE]] = unit
        shape[layer, LIVE] += 1


@part
def _intervals(shape: Any, weights: Any, work: Any, live: Any, layer: int, slack: float) -> bool:
    """A layer's rounding errors and first bounds. False if a sum may overflow.

    However n addends are ordered, no partial sum passes half of their sizes plus half of the total.
    Five more roundings are those of a feature, a product and a weight that an export has summed.
    """
    own, below = shape[layer], shape[layer - 1]
    steps = splat((below[LIVE] + 1) * _ROUNDING / (2 - 2 * (below[LIVE] + 6) * _ROUNDING))
    largest = zero = splat(0.0)
    for i in range(own[START], own[STOP], LANES):
        centre, radius = load(work[BIAS], i), zero
        sizes = size(centre)
        for k in range(below[START], below[START] + below[LIVE]):
            unit, width = live[k], own[STOP] - own[START]
            row = load(weights, own[TRANSPOSED] + (unit - below[START]) * width + i - own[START])
            centre = fma(splat(work[CENTRE, unit]), row, centre)
            radius = fma(splat(work[RADIUS, unit]), size(row), radius)
            sizes = fma(splat(work[SIZE, unit]), size(row), sizes)
        off = fma(steps, sizes + size(centre) + radius, load(work[SHIFT], i))
        off = fma(splat(5 * _ROUNDING + slack), sizes, off)
        store(work[ERROR], i, off)
        store(work[LOW], i, most(load(work[LOW], i), centre - radius - off))
        store(work[HIGH], i, least(load(work[HIGH], i), centre + radius + off))
        largest = largest + sizes
    return bool(total(largest) < _HUGE)


@part
def _tighten(shape: Any, weights: Any, coding: Any, work: Any, live: Any, places: Any, path: Any,
             sways: Any, layer: int, unit: int) -> None:  # fmt: skip
    """One unit's bounds by carrying it back, and which coordinates it owes its range to."""
    own, below = shape[layer], shape[layer - 1]
    at = own[WEIGHTS] + (unit - own[START]) * (below[STOP] - below[START]) - below[START]
    sign = 1.0 if work[LOW, unit] + work[HIGH, unit] > 0 else -1.0  # the likelier to settle it
    for turn in range(2):
        for i in range(below[START], below[STOP], LANES):
            store(work[ON_VALUE], i, splat(sign) * load(weights, at + i))
        bound = _carry_back(shape, weights, work, live, layer - 1)[0]
        bound += _lowest(coding, work, places, path) + sign * work[BIAS, unit] - work[ERROR, unit]
        row = LOW if sign > 0 else HIGH
        if bound > sign * work[row, unit]:
            work[row, unit] = sign * bound
        for c in range(len(coding)):
            sways[unit, c] = places[SWAY, c] + (sways[unit, c] if turn else 0.0)
        if own[KIND] <= LEAKY and bound >= 0:
            break
        sign = -sign


@part
def _relax(shape: Any, work: Any, live: Any, layer: int, unit: int, alpha: float) -> None:
    """Its lines: `SLOPE * sum + ABOVE` above, and `ALPHA * sum + BELOW` below."""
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
    _note(shape, work, live, layer, unit, first - off, last + off)


@part
def _bound_units(shape: Any, alphas: Any, weights: Any, coding: Any, work: Any, live: Any,
                 places: Any, path: Any, sways: Any) -> float:  # fmt: skip
    """Gives infinity if the cuts leave no state, minus infinity if nothing can be said, else 0."""
    last = len(shape) - 1
    for layer in range(1, last + 1):
        own = shape[layer]
        if not _intervals(shape, weights, work, live, layer, alphas[last] * (layer == last)):
            return -math.inf
        own[LIVE] = 0
        for unit in range(own[START], own[START] + own[UNITS]):
            bent = own[KIND] > LEAKY or work[LOW, unit] < 0 < work[HIGH, unit]
            if work[WANTED, unit] if layer == last else bent:
                _tighten(shape, weights, coding, work, live, places, path, sways, layer, unit)
            if work[LOW, unit] > work[HIGH, unit]:
                return math.inf
            if layer < last:
                _relax(shape, work, live, layer, unit, alphas[layer])
            else:  # It passes its sum on as it is.
                work[ALPHA, unit] = work[SLOPE, unit] = 1
                work[LEAST_ALPHA, unit] = work[MOST_ALPHA, unit] = 1
                _note(shape, work, live, layer, unit, -1.0, 1.0)
    return 0.0


@part
def _bound_blend(shape: Any, weights: Any, coding: Any, work: Any, live: Any, places: Any,
                 path: Any, sums: Any, direct: Any, blend: Any) -> tuple[float, float]:  # fmt: skip
    last = len(shape) - 1
    start, constant = shape[last, START], 0.0
    for i in range(start, shape[last, STOP], LANES):
        factors = splat(0.0)
        for row in range(len(sums)):
            factors = fma(splat(blend[SHARE, row]), load(sums[row], i - start), factors)
        store(work[ON_VALUE], i, factors)
    for c in range(direct.shape[1]):
        places[ON_PLACE, c] = 0
    for row in range(blend.shape[1]):
        share = blend[SHARE, row]
        if share:
            constant += share * blend[CONSTANT, row]
            for c in range(direct.shape[1]):
                places[ON_PLACE, c] += share * direct[row, c]
    bound, allowance = _carry_back(shape, weights, work, live, last)
    return bound + constant + _lowest(coding, work, places, path), allowance


@part
def _follow(shape: Any, weights: Any, coding: Any, work: Any, live: Any, places: Any, path: Any,
            weight: float) -> None:  # fmt: skip
    """Forward along the lines from the lowest point, which joins the running means."""
    stop, values = 0, work[VALUE]
    for i in range(0, shape[0, STOP], LANES):
        store(values, i, load(work[BASE], i))
    for c in range(len(coding)):
        best, first = int(places[BEST_STOP, c]), int(coding[c, FIRST])
        for k in range(stop, best + 1):
            values[int(path[FEATURE, k])] += path[CHANGE, k]
            values[int(path[OTHER_FEATURE, k])] += path[OTHER_CHANGE, k]
        stop, x = int(places[STOPS, c]), path[X, best] if best >= 0 else places[FROM, c]
        if best == -2:
            for feature in range(first, first + int(coding[c, FEATURES])):
                values[feature] = -1.0 if feature == coding[c, FLAG] else 0.0
            x = places[TO if places[ON_PLACE, c] < 0 else FROM, c]
        elif not places[SWAY, c]:
            x = (places[FROM, c] + places[TO, c]) / 2
        places[POINT, c] = x
        places[MEAN, c] = x * weight + (places[MEAN, c] * (1 - weight) if weight < 1 else 0.0)
        places[MEAN_ABSENT, c] += ((best == -2) - places[MEAN_ABSENT, c]) * weight
    new, old = splat(weight), splat(1 - weight)
    for layer in range(1, len(shape)):
        _forward(shape, weights, work, live, layer, VALUE, SUM)
        for i in range(shape[layer, START], shape[layer, STOP], LANES):
            z, factor = load(work[SUM], i) + load(work[BIAS], i), load(work[ON_VALUE], i)
            slope = if_positive(factor, load(work[ALPHA], i), load(work[SLOPE], i))
            value = fma(slope, z, if_positive(factor, load(work[BELOW], i), load(work[ABOVE], i)))
            store(values, i, value)
            store(work[MEAN_SUM], i, fma(new, z, old * load(work[MEAN_SUM], i)))
            store(work[MEAN_VALUE], i, fma(new, value, old * load(work[MEAN_VALUE], i)))


@part
def _ascend(shape: Any, work: Any, places: Any, sums: Any, direct: Any, blend: Any,
            gain: float) -> bool:  # fmt: skip
    """A step along the mean gradient that would gain so much if all were linear."""
    last, zero = len(shape) - 1, splat(0.0)
    hidden, squares = range(shape[1, START], shape[last, START], LANES), splat(0.0)
    for i in hidden:
        z, alpha, beta = load(work[MEAN_SUM], i), load(work[ALPHA], i), load(work[BETA], i)
        low, high, scale = load(work[LOW], i), load(work[HIGH], i), load(work[SCALE], i)
        room = if_positive(z, load(work[MOST_ALPHA], i) - alpha, alpha - load(work[LEAST_ALPHA], i))
        slope = if_positive(load(work[ON_VALUE], i), if_positive(room, z, zero), zero)
        edge = if_positive(beta, low, if_positive(zero - beta, high, least(most(z, low), high)))
        past = (edge - z) * load(work[IS_CUT], i)
        squares = fma(fma(slope, slope, past * past), scale, squares)
        store(work[FOR_ALPHA], i, slope * scale)
        store(work[FOR_BETA], i, past * scale)
    # The shares of the net's rows add up to 1, so only how they differ counts.
    norm, mean = total(squares), 0.0
    for row in range(blend.shape[1]):
        value = blend[CONSTANT, row]
        for c in range(direct.shape[1]):
            value += direct[row, c] * places[MEAN, c]
        if row < len(sums):
            for unit in range(shape[last, UNITS]):
                value += sums[row, unit] * work[MEAN_SUM, shape[last, START] + unit]
            mean += blend[SHARE, row] * value if blend[SHARE, row] else 0.0
        blend[MEAN_ROW, row] = value
    for row in range(blend.shape[1]):
        value = blend[MEAN_ROW, row] - mean * (row < len(sums))
        value = value if value > 0 or blend[SHARE, row] > 0 else 0.0
        blend[FOR_SHARE, row] = value * blend[ROW_SCALE, row]
        norm += value * blend[FOR_SHARE, row]
    if not 1e-12 < norm < math.inf:
        return False
    step, shares = splat(gain / norm), 0.0
    for i in hidden:
        factor, beta = load(work[ON_VALUE], i), load(work[BETA], i)
        change = if_positive(factor, step * load(work[FOR_ALPHA], i) / factor, zero)
        alpha = least(load(work[ALPHA], i) + change, load(work[MOST_ALPHA], i))
        store(work[ALPHA], i, most(alpha, load(work[LEAST_ALPHA], i)))
        moved = fma(step, load(work[FOR_BETA], i), beta)
        store(work[BETA], i, if_positive(zero - beta * moved, zero, moved))
    for row in range(blend.shape[1]):
        blend[SHARE, row] = max(blend[SHARE, row] + gain / norm * blend[FOR_SHARE, row], 0.0)
        shares += blend[SHARE, row] * (row < len(sums))
    for row in range(len(sums) if shares else 0):
        blend[SHARE, row] /= shares
    return True


@part
def _resume(shape: Any, work: Any, blend: Any) -> None:
    """From the multipliers that are kept."""
    for unit in range(shape[1, START], shape[len(shape) - 1, START]):
        alpha, beta = work[KEPT_ALPHA, unit], work[KEPT_BETA, unit]
        if alpha == alpha:
            work[ALPHA, unit] = min(max(alpha, work[LEAST_ALPHA, unit]), work[MOST_ALPHA, unit])
        work[BETA, unit] = beta if beta == beta else 0.0
    for row in range(blend.shape[1]):
        blend[SHARE, row] = blend[KEPT, row]


@part
def _keep(shape: Any, work: Any, blend: Any) -> None:
    for i in range(shape[1, START], shape[len(shape) - 1, START], LANES):
        store(work[KEPT_ALPHA], i, load(work[ALPHA], i))
        beta = if_positive(load(work[IS_CUT], i), load(work[BETA], i), splat(math.nan))
        store(work[KEPT_BETA], i, beta)
    for row in range(blend.shape[1]):
        blend[KEPT, row] = blend[SHARE, row]


@part
def _start_blend(shape: Any, work: Any, places: Any, sums: Any, direct: Any, blend: Any) -> bool:
    """Scales the rows, and gives those that count a share. False if none of the net's does."""
    last, shares, counting = len(shape) - 1, 0.0, 0
    for row in range(blend.shape[1]):
        reach = 1e-30
        for c in range(direct.shape[1]):
            reach += abs(direct[row, c]) * (places[TO, c] - places[FROM, c])
        for unit in range(shape[last, UNITS] if row < len(sums) else 0):
            at = shape[last, START] + unit
            reach += abs(sums[row, unit]) * (work[HIGH, at] - work[LOW, at]) * TUNE_ROW
        blend[ROW_SCALE, row] = 4 / reach**2
        if not blend[CONSTANT, row] > -math.inf:
            blend[KEPT, row] = 0
        elif row < len(sums):
            shares, counting = shares + blend[KEPT, row], counting + 1
    for row in range(len(sums)):
        if blend[CONSTANT, row] > -math.inf:
            blend[KEPT, row] = blend[KEPT, row] / shares if shares else 1 / counting
    return counting > 0


TUNE_ROW = 0.3


@part
def _score(
    shape: Any, alphas: Any, work: Any, places: Any, sways: Any, found: Any, tune: Any
) -> None:
    """What each unit's lines cost the bound, and each coordinate's part in that."""
    for c in range(places.shape[1]):
        places[SCORE, c] = 0
    for layer in range(1, len(shape) - 1):
        own = shape[layer]
        for unit in range(own[START], own[START] + own[UNITS]):
            low, high, factor = work[LOW, unit], work[HIGH, unit], work[ON_VALUE, unit]
            if not (own[KIND] > LEAKY or low < 0 < high):
                continue
            widest = work[ABOVE, unit] - work[BELOW, unit]
            z = min(max(work[MEAN_SUM, unit], low), high)
            line = work[SLOPE, unit] * z + work[ABOVE if factor < 0 else BELOW, unit]
            there = abs(line - activated(own[KIND], alphas[layer], z)[0])
            if factor > 0 and own[KIND] <= LEAKY:
                there, widest = 0.0, widest * tune[5]
            cost, sway = abs(factor) * (there * tune[6] + widest * (1 - tune[6])), 1e-300
            gain = abs(factor) * (there * tune[7] + widest * (1 - tune[7]))
            if gain > found[UNIT_SCORE]:
                found[UNIT], found[UNIT_SCORE] = unit, gain
                found[UNIT_AT] = 0.0 if own[KIND] <= LEAKY else (low + high) / 2
            for c in range(places.shape[1]):
                sway += sways[unit, c]
            for c in range(places.shape[1]):
                places[SCORE, c] += cost * sways[unit, c] / sway


@part
def _trim(work: Any, places: Any, path: Any, room: float) -> None:
    """Drops the ends of each range at which the blend lies more than `room` above its lowest."""
    factors, stop = work[ON_VALUE], 0
    for c in range(places.shape[1]):
        start, stop = stop, int(places[STOPS, c])
        if places[ABSENT, c] or places[SWAY, c] <= room:
            continue
        low, limit = places[FROM, c], room
        first, last = math.inf, -math.inf
        for turn in range(2):  # The first finds the lowest.
            run, before, previous, lowest = 0.0, 0.0, low, 0.0
            for k in range(start, stop):
                run += factors[int(path[FEATURE, k])] * path[CHANGE, k]
                run += factors[int(path[OTHER_FEATURE, k])] * path[OTHER_CHANGE, k]
                x = path[X, k]
                value = run + places[ON_PLACE, c] * (x - low)
                if turn and min(before, value) <= limit:
                    crossing = previous + (x - previous) * (limit - before) / (value - before)
                    first = min(first, previous if before <= limit else crossing)
                    last = max(last, x if value <= limit else crossing)
                before, previous, lowest = value, x, min(lowest, value)
            limit = lowest + room
        if first <= last:
            pad = 1e-12 * (places[TO, c] - low)
            places[FROM, c], places[TO, c] = max(low, first - pad), min(places[TO, c], last + pad)


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload,untyped-decorator]
def bound_boxes(shape: Any, alphas: Any, weights: Any, coding: Any, cuts: Any, work: Any, live: Any,
                path: Any, sways: Any, all_sums: Any, clause: Any, all_direct: Any, units: Any,
                all_places: Any, blends: Any, all_found: Any, tune: Any) -> None:  # fmt: skip
    """The last six have a row for each box. `shape`, `work`, `live`, `path`, `sways`: room."""
    for box in range(len(clause)):
        places, blend, found = all_places[box], blends[box], all_found[box]
        sums, direct = all_sums[clause[box]], all_direct[box]
        for i in range(0, work.shape[1], LANES):
            for row in range(KEPT_BETA + 1):
                store(work[row], i, load(units[box, row], i))
            is_cut = if_positive(
                size(load(work[KEPT_BETA], i)) + splat(1.0), splat(1.0), splat(0.0)
            )
            store(work[IS_CUT], i, is_cut)
            for row in (BETA, MEAN_SUM, MEAN_VALUE):
                store(work[row], i, splat(0.0))
        _lay_features(shape, coding, cuts, work, live, places, path)
        found[BOUND] = _bound_units(shape, alphas, weights, coding, work, live, places, path, sways)
        if found[BOUND]:
            continue
        has_rows = _start_blend(shape, work, places, sums, direct, blend)
        _resume(shape, work, blend)
        best = first = -math.inf
        pace, rounds = tune[1], int(tune[0])
        for turn in range(rounds):
            bound = _bound_blend(
                shape, weights, coding, work, live, places, path, sums, direct, blend
            )[0]
            if bound > best:
                best = bound
                _keep(shape, work, blend)
            else:
                pace *= tune[2]
            if best > 0:
                break
            _follow(shape, weights, coding, work, live, places, path, max(1 / (turn + 1), tune[3]))
            if (
                turn % 4 == 0
            ):  # It gives up where the last few steps gained little of what is missing.
                if best - first < -best * tune[4]:
                    break
                first = best
            gain = -best * pace if has_rows else 1.0
            if not _ascend(shape, work, places, sums, direct, blend, gain):
                break
        found[BOUND] = best
        if best > 0:
            continue
        _resume(shape, work, blend)
        best, found[ALLOWANCE] = _bound_blend(
            shape, weights, coding, work, live, places, path, sums, direct, blend
        )
        _score(shape, alphas, work, places, sways, found, tune)
        _trim(work, places, path, -best)
        for row in range(KEPT_BETA + 1):
            outward = (row == HIGH) - (row == LOW)
            for unit in range(shape[1, START], work.shape[1]):
                value = work[row, unit]
                units[box, row, unit] = value + outward * (
                    abs(value) * 2 * ROUNDING + 1e-37 * (value != 0)
                )
