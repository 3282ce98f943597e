"""Raising the bound on a blend of rows, by Polyak steps along a running mean of its gradients."""

from __future__ import annotations

import math

from npcbrain.prover.kernel.blend import bound_blend, follow, row_value
from npcbrain.prover.kernel.layout import LANES, Box
from npcbrain.prover.kernel.simplex import exact_blend
from npcbrain.prover.kernel.views import if_positive, part, splat, total

_STEPS = 33
_LOOSE = 0.3  # about the share of the last layer's intervals that its sums really fill


@part
def _hidden(box: Box) -> range:
    return range(box.layers[1].start, box.layers[box.last].start, LANES)


@part
def _ascend(box: Box, gain: float) -> bool:
    """A step along the mean gradient that would gain so much if all were linear."""
    blend, squares, mean = box.blend, splat(0.0), 0.0
    for i in _hidden(box):
        unit = box.units[i].lanes
        z, inside = unit.mean_sum, min(max(unit.mean_sum, unit.low), unit.high)
        room = if_positive(z, unit.most_alpha - unit.alpha, unit.alpha - unit.least_alpha)
        slope = if_positive(unit.on_value, if_positive(room, z, 0), 0)
        edge = if_positive(unit.beta, unit.low, if_positive(0 - unit.beta, unit.high, inside))
        past = (edge - z) * unit.is_cut
        squares += (slope * slope + past * past) * unit.scale
        unit.for_alpha, unit.for_beta = slope * unit.scale, past * unit.scale
    # The shares of the clause's rows add up to 1, so only how they differ counts.
    for row in range(blend.count):
        blend[row].gradient = row_value(box, row, True)
        if row < box.rows and blend[row].share:
            mean += blend[row].share * blend[row].gradient
    norm = total(squares)
    for row in range(blend.count):
        own = blend[row]
        value = own.gradient - mean if row < box.rows else own.gradient
        own.gradient = value if value > 0 or own.share > 0 else 0.0
        norm += own.gradient**2 * own.scale
    if not 1e-12 < norm < math.inf:
        return False
    step, shares = gain / norm, 0.0
    for i in _hidden(box):
        unit = box.units[i].lanes
        alpha = unit.alpha + if_positive(unit.on_value, step * unit.for_alpha / unit.on_value, 0)
        unit.alpha = max(min(alpha, unit.most_alpha), unit.least_alpha)
        moved = unit.beta + step * unit.for_beta
        unit.beta = if_positive(0 - unit.beta * moved, 0, moved)
    for row in range(blend.count):
        own = blend[row]
        own.share = max(own.share + step * own.gradient * own.scale, 0.0)
        shares += own.share if row < box.rows else 0.0
    for row in range(box.rows if shares else 0):
        blend[row].share /= shares
    return True


@part
def _resume(box: Box) -> None:
    """From the multipliers that are kept. A unit that has none yet has NaN."""
    for i in _hidden(box):
        unit = box.units[i].lanes
        kept = min(max(unit.kept_alpha, unit.least_alpha), unit.most_alpha)
        unit.alpha = if_positive(abs(unit.kept_alpha) + 1, kept, unit.alpha)
        unit.beta = if_positive(unit.is_cut, unit.kept_beta, 0)
    for row in range(box.blend.count):
        box.blend[row].share = box.blend[row].kept


@part
def _keep(box: Box) -> None:
    for i in _hidden(box):
        unit = box.units[i].lanes
        unit.kept_alpha, unit.kept_beta = unit.alpha, if_positive(unit.is_cut, unit.beta, math.nan)
    for row in range(box.blend.count):
        box.blend[row].kept = box.blend[row].share


@part
def _start_blend(box: Box) -> bool:
    """Scales the rows, and gives those that count a share. False if none of the clause's does."""
    last, shares, counting = box.layers[box.last], 0.0, 0
    for row in range(box.blend.count):
        own, reach = box.blend[row], 1e-30
        for c in range(box.direct.count):
            reach += abs(box.direct[row, c].value) * (box.places[c].high - box.places[c].low)
        for i in range(last.end - last.start if row < box.rows else 0):
            unit = box.units[last.start + i]
            reach += abs(box.sums[row, i].value) * (unit.high - unit.low) * _LOOSE
        own.scale = 4 / reach**2
        if not own.constant > -math.inf:
            own.kept = 0
        elif row < box.rows:
            shares, counting = shares + own.kept, counting + 1
    for row in range(box.rows):
        own = box.blend[row]
        if own.constant > -math.inf:
            own.kept = own.kept / shares if shares else 1 / counting
    return counting > 0


@part
def best_bound(box: Box) -> tuple[float, float]:
    """And its allowance for rounding. If it is not above 0, its factors are left in the tables."""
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
