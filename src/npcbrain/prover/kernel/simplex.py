"""The best blend of rows, ties and cuts, which the ascent only comes near.

With the lower lines fixed, that is a linear program. The revised simplex method solves it by column
generation: the prices are the multipliers, and each new column is the lowest point of their blend.
"""

from __future__ import annotations

import math
from typing import Any

from npcbrain.prover.kernel.blend import bound_blend, follow, row_value
from npcbrain.prover.kernel.layout import LEAKY, MULTIPLIERS, Box
from npcbrain.prover.kernel.views import part

_SHIFT = 8.0  # makes every entry of a column positive


@part
def _enlist(multipliers: Any, count: int, number: int, side: int, scale: float) -> int:
    if count == MULTIPLIERS:
        return count
    own = multipliers[count]
    own.number, own.side, own.weight, own.price, own.level = number, side, math.sqrt(scale), 0, 1
    return count + 1


@part
def _list_multipliers(box: Box) -> int:
    """One for each row that counts, and for each bound at which a unit has been cut."""
    count = 0
    for row in range(box.blend.count):
        if box.blend[row].constant > -math.inf:
            count = _enlist(box.multipliers, count, row, 0, box.blend[row].scale)
    for number in range(box.layers[1].start, box.layers[box.last].start):
        unit = box.units[number]
        for side in (-1, 1):
            if unit.is_cut and (unit.kind > LEAKY or (unit.low >= 0) == (side > 0)):
                count = _enlist(box.multipliers, count, number, side, unit.scale)
    return count


@part
def _new_column(box: Box, count: int) -> float:
    """Gives the bound at the present prices."""
    for j in range(count):
        if box.multipliers[j].side:
            box.units[box.multipliers[j].number].beta = 0
    for j in range(count):
        own = box.multipliers[j]
        multiplier = max(own.price, 0.0) * own.weight
        if own.side:
            box.units[own.number].beta += own.side * multiplier
        else:
            box.blend[own.number].share = multiplier
    bound: float = bound_blend(box)[0]
    follow(box, 0.0)
    for j in range(count):
        own = box.multipliers[j]
        if own.side:
            unit = box.units[own.number]
            value = unit.low - unit.sum if own.side > 0 else unit.sum - unit.high
        else:
            value = row_value(box, own.number, False)
        own.column = value * own.weight + _SHIFT
    return bound


@part
def exact_blend(box: Box) -> float:
    """A bound above 0 if it finds one, and else 0. It stops at a point that no blend rules out."""
    each, inverse, count = box.multipliers, box.inverse, _list_multipliers(box)
    if not 1 < count < MULTIPLIERS:
        return 0.0
    for j in range(count):
        for i in range(count):
            inverse[i, j].value = i == j
    for _ in range(8 * count + 8):
        cheapest, prices, gain = 0, 0.0, 1.0
        for j in range(count):
            cheapest = j if each[j].price < each[cheapest].price else cheapest
            prices += each[j].price
        if prices * _SHIFT >= 1:
            break
        if each[cheapest].price < -1e-13:  # Its slack enters the basis.
            gain = 0.0
            for j in range(count):
                each[j].column = j == cheapest
        else:
            bound: float = _new_column(box, count)
            if bound > 0:
                return bound
        leaving, least = -1, math.inf
        for i in range(count):
            own, rate = each[i], 0.0
            for j in range(count):
                rate += inverse[i, j].value * each[j].column
            gain, own.rate = gain - own.price * own.column, rate
            if rate > 1e-11 and own.level / rate < least:
                leaving, least = i, own.level / rate
        if leaving < 0 or not gain > 1e-13:
            break
        for j in range(count):
            own, pivot = each[j], inverse[leaving, j].value / each[leaving].rate
            own.price += gain * pivot
            own.level = least if j == leaving else own.level - least * own.rate
            for i in range(count):
                inverse[i, j].value -= pivot * each[i].rate
            inverse[leaving, j].value = pivot
    return 0.0
