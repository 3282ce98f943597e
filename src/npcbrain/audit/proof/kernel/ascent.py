"""Raising the bound on a blend of rows, by Polyak steps along a running mean of its gradients."""

from __future__ import annotations

import math

from npcbrain.audit.proof.kernel.blend import bound_blend, follow, row_value
from npcbrain.audit.proof.kernel.lanes import (
    fma,
    if_positive,
    least,
    load,
    most,
    part,
    splat,
    store,
    total,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ALPHA,
    BETA,
    CONSTANT,
    FOR_ALPHA,
    FOR_BETA,
    FOR_SHARE,
    FROM,
    HIGH,
    IS_CUT,
    KEPT,
    KEPT_ALPHA,
    KEPT_BETA,
    LANES,
    LAST,
    LEAST_ALPHA,
    LOW,
    MEAN,
    MEAN_ROW,
    MEAN_SUM,
    MOST_ALPHA,
    ON_VALUE,
    ROW_SCALE,
    ROWS,
    SCALE,
    SHARE,
    START,
    TO,
    UNITS,
    Box,
)
from npcbrain.audit.proof.kernel.simplex import exact_blend

_STEPS = 33
_LOOSE = 0.3  # about the share of the last layer's intervals that its sums really fill


@part
def _ascend(box: Box, gain: float) -> bool:
    """A step along the mean gradient that would gain so much if all were linear."""
    shape, work, blend = box.shape, box.work, box.blend
    last, zero = shape[0, LAST], splat(0.0)
    hidden, squares = range(shape[1, START], shape[last, START], LANES), splat(0.0)
    for i in hidden:
        z, alpha, beta = load(work, MEAN_SUM, i), load(work, ALPHA, i), load(work, BETA, i)
        low, high, scale = load(work, LOW, i), load(work, HIGH, i), load(work, SCALE, i)
        room = if_positive(z, load(work, MOST_ALPHA, i) - alpha, alpha - load(work, LEAST_ALPHA, i))
        slope = if_positive(load(work, ON_VALUE, i), if_positive(room, z, zero), zero)
        edge = if_positive(beta, low, if_positive(zero - beta, high, least(most(z, low), high)))
        past = (edge - z) * load(work, IS_CUT, i)
        squares = fma(fma(slope, slope, past * past), scale, squares)
        store(work, FOR_ALPHA, i, slope * scale)
        store(work, FOR_BETA, i, past * scale)
    # The shares of the net's rows add up to 1, so only how they differ counts.
    norm, mean = total(squares), 0.0
    for row in range(width(blend)):
        value = row_value(box, row, MEAN_SUM, MEAN)
        if row < shape[0, ROWS] and blend[SHARE, row]:
            mean += blend[SHARE, row] * value
        blend[MEAN_ROW, row] = value
    for row in range(width(blend)):
        value = blend[MEAN_ROW, row] - mean * (row < shape[0, ROWS])
        value = value if value > 0 or blend[SHARE, row] > 0 else 0.0
        blend[FOR_SHARE, row] = value * blend[ROW_SCALE, row]
        norm += value * blend[FOR_SHARE, row]
    if not 1e-12 < norm < math.inf:
        return False
    step, shares = splat(gain / norm), 0.0
    for i in hidden:
        factor, beta = load(work, ON_VALUE, i), load(work, BETA, i)
        change = if_positive(factor, step * load(work, FOR_ALPHA, i) / factor, zero)
        alpha = least(load(work, ALPHA, i) + change, load(work, MOST_ALPHA, i))
        store(work, ALPHA, i, most(alpha, load(work, LEAST_ALPHA, i)))
        moved = fma(step, load(work, FOR_BETA, i), beta)
        store(work, BETA, i, if_positive(zero - beta * moved, zero, moved))
    for row in range(width(blend)):
        blend[SHARE, row] = max(blend[SHARE, row] + gain / norm * blend[FOR_SHARE, row], 0.0)
        shares += blend[SHARE, row] * (row < shape[0, ROWS])
    for row in range(shape[0, ROWS] if shares else 0):
        blend[SHARE, row] /= shares
    return True


@part
def _resume(box: Box) -> None:
    """From the multipliers that are kept."""
    shape, work, blend = box.shape, box.work, box.blend
    for unit in range(shape[1, START], shape[shape[0, LAST], START]):
        alpha, beta = work[KEPT_ALPHA, unit], work[KEPT_BETA, unit]
        if alpha == alpha:
            work[ALPHA, unit] = min(max(alpha, work[LEAST_ALPHA, unit]), work[MOST_ALPHA, unit])
        work[BETA, unit] = beta if beta == beta else 0.0
    for row in range(width(blend)):
        blend[SHARE, row] = blend[KEPT, row]


@part
def _keep(box: Box) -> None:
    shape, work, blend = box.shape, box.work, box.blend
    for i in range(shape[1, START], shape[shape[0, LAST], START], LANES):
        store(work, KEPT_ALPHA, i, load(work, ALPHA, i))
        beta = if_positive(load(work, IS_CUT, i), load(work, BETA, i), splat(math.nan))
        store(work, KEPT_BETA, i, beta)
    for row in range(width(blend)):
        blend[KEPT, row] = blend[SHARE, row]


@part
def _start_blend(box: Box) -> bool:
    """Scales the rows, and gives those that count a share. False if none of the net's does."""
    shape, work, places, sums = box.shape, box.work, box.places, box.sums
    direct, blend = box.direct, box.blend
    last, shares, counting = shape[0, LAST], 0.0, 0
    for row in range(width(blend)):
        reach = 1e-30
        for c in range(width(direct)):
            reach += abs(direct[row, c]) * (places[TO, c] - places[FROM, c])
        for unit in range(shape[last, UNITS] if row < shape[0, ROWS] else 0):
            at = shape[last, START] + unit
            reach += abs(sums[row, unit]) * (work[HIGH, at] - work[LOW, at]) * _LOOSE
        blend[ROW_SCALE, row] = 4 / reach**2
        if not blend[CONSTANT, row] > -math.inf:
            blend[KEPT, row] = 0
        elif row < shape[0, ROWS]:
            shares, counting = shares + blend[KEPT, row], counting + 1
    for row in range(shape[0, ROWS]):
        if blend[CONSTANT, row] > -math.inf:
            blend[KEPT, row] = blend[KEPT, row] / shares if shares else 1 / counting
    return counting > 0


@part
def best_bound(box: Box) -> tuple[float, float]:
    """And its allowance for rounding. If it is not above 0, its factors are left in `work`."""
    has_rows = _start_blend(box)
    _resume(box)
    best = earlier = -math.inf
    pace, beyond = 1.0, 0.0
    for turn in range(_STEPS):
        bound = bound_blend(box)[0]
        if bound > 0:
            return bound, 0.0
        follow(box, max(1 / (turn + 1), 0.15))
        if bound > best:
            best = bound
            _keep(box)
        else:
            pace *= 0.7
            if bound < 2 * best:
                _resume(box)
        if turn % 8 == 0:  # It gives up where the last steps gained little of what is missing.
            if best - earlier < -best / 20:
                break
            earlier = best
        beyond = beyond or -best / 10  # Aimed at 0 itself, it would never pass it.
        if not _ascend(box, (beyond - best) * pace if has_rows else 1.0):
            break
    _resume(box)
    bound = exact_blend(box)
    if bound > 0:
        return bound, 0.0
    _resume(box)
    best, allowance = bound_blend(box)
    return best, allowance
