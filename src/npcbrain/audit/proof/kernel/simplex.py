"""The best blend of rows, ties and cuts, which the ascent only comes near.

It is a game: the blend against a point in the box. The revised simplex method solves it, and each
column is the lowest point of the latest blend. The lower lines stay as they are.
"""

from __future__ import annotations

import math

from npcbrain.audit.proof.kernel.blend import bound_blend, follow, row_value
from npcbrain.audit.proof.kernel.lanes import part, width
from npcbrain.audit.proof.kernel.layout import (
    BETA,
    COLUMN,
    CONSTANT,
    HIGH,
    INVERSE,
    IS_CUT,
    KIND,
    LAST,
    LEAKY,
    LEVEL,
    LOW,
    POINT,
    PRICE,
    RATE,
    ROW_SCALE,
    SCALE,
    SHARE,
    SIDE,
    START,
    SUM,
    UNITS,
    WEIGHT,
    WHICH,
    Box,
)

_SHIFT = 8.0  # makes every payoff positive


@part
def _list_players(box: Box) -> int:
    """What can have a multiplier: a row (side 0), or a cut unit's low (1) or high (-1) bound."""
    shape, work, game, count = box.shape, box.work, box.game, 0
    for row in range(width(box.blend)):
        if box.blend[CONSTANT, row] > -math.inf and count < width(game):
            game[WHICH, count], game[SIDE, count] = row, 0
            game[WEIGHT, count], count = math.sqrt(box.blend[ROW_SCALE, row]), count + 1
    for layer in range(1, shape[0, LAST]):
        for unit in range(shape[layer, START], shape[layer, START] + shape[layer, UNITS]):
            for side in range(-1, 2 if work[IS_CUT, unit] else -1, 2):
                at_kink = (work[LOW, unit] >= 0) == (side > 0)
                if (at_kink or shape[layer, KIND] > LEAKY) and count < width(game):
                    game[WHICH, count], game[SIDE, count] = unit, side
                    game[WEIGHT, count], count = math.sqrt(work[SCALE, unit]), count + 1
    return count


@part
def _respond(box: Box, count: int) -> float:
    """The bound at the present prices. Its lowest point becomes the column."""
    work, game = box.work, box.game
    for j in range(count):
        if game[SIDE, j]:
            work[BETA, int(game[WHICH, j])] = 0
    for j in range(count):
        which, multiplier = int(game[WHICH, j]), max(game[PRICE, j], 0.0) * game[WEIGHT, j]
        if game[SIDE, j]:
            work[BETA, which] += game[SIDE, j] * multiplier
        else:
            box.blend[SHARE, which] = multiplier
    bound: float = bound_blend(box)[0]
    follow(box, 0.0)
    for j in range(count):
        which, side = int(game[WHICH, j]), game[SIDE, j]
        if side:
            value = side * (work[LOW if side > 0 else HIGH, which] - work[SUM, which])
        else:
            value = row_value(box, which, SUM, POINT)
        game[COLUMN, j] = value * game[WEIGHT, j] + _SHIFT
    return bound


@part
def exact_blend(box: Box) -> float:
    """A bound above 0 if it finds one, and else 0. It stops at a point that no blend rules out."""
    game, count = box.game, _list_players(box)
    if not 1 < count < width(game):
        return 0.0
    for j in range(count):
        game[PRICE, j], game[LEVEL, j] = 0, 1
        for i in range(count):
            game[INVERSE + i, j] = i == j
    for _ in range(8 * count + 8):
        cheapest, prices = 0, 0.0
        for j in range(count):
            cheapest = j if game[PRICE, j] < game[PRICE, cheapest] else cheapest
            prices += game[PRICE, j]
        if prices * _SHIFT >= 1:
            break
        gain = 1.0
        if game[PRICE, cheapest] < -1e-13:
            gain = 0.0
            for j in range(count):
                game[COLUMN, j] = j == cheapest
        else:
            bound: float = _respond(box, count)
            if bound > 0:
                return bound
        leaving, least = -1, math.inf
        for i in range(count):
            gain, rate = gain - game[PRICE, i] * game[COLUMN, i], 0.0
            for j in range(count):
                rate += game[INVERSE + i, j] * game[COLUMN, j]
            game[RATE, i] = rate
            if rate > 1e-11 and game[LEVEL, i] / rate < least:
                leaving, least = i, game[LEVEL, i] / rate
        if leaving < 0 or not gain > 1e-13:
            break
        for j in range(count):
            pivot = game[INVERSE + leaving, j] / game[RATE, leaving]
            game[PRICE, j] += gain * pivot
            game[LEVEL, j] = least if j == leaving else game[LEVEL, j] - least * game[RATE, j]
            for i in range(count):
                game[INVERSE + i, j] -= pivot * game[RATE, i]
            game[INVERSE + leaving, j] = pivot
    return 0.0
