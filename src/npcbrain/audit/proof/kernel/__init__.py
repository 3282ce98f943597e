"""The kernel: a lower bound on a blend of a clause's rows, over each box. Above 0, it rules it out.

It is CROWN. Each unit lies between two lines, and a row is carried back through them to the
features, where its least value is exact. The lower lines' slopes (alpha), the multipliers of units
that have been cut (beta) and the blend are then improved by ascent. Any choice of them is sound.

Every sum may be off by its rounding error in float32. That is some 1e8 times the error of the
doubles here, and is taken a little too large, which covers those too.
"""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

from numba import njit

from npcbrain.audit.proof.clauses import ROUNDING, SIGMOID_ERROR
from npcbrain.audit.proof.kernel.ascent import best_bound
from npcbrain.audit.proof.kernel.crown import bound_units
from npcbrain.audit.proof.kernel.features import lay_features, trim
from npcbrain.audit.proof.kernel.lanes import (
    LANES,
    if_positive,
    inlined,
    load,
    part,
    size,
    splat,
    store,
    table,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ABOVE,
    ALLOWANCE,
    BELOW,
    BETA,
    BOUND,
    HIGH,
    IS_CUT,
    KEPT_BETA,
    KIND,
    LAST,
    LEAKY,
    LOW,
    MEAN_SUM,
    ON_VALUE,
    SCORE,
    SLOPE,
    START,
    UNIT,
    UNIT_AT,
    UNIT_SCORE,
    UNITS,
    Box,
)
from npcbrain.audit.proof.kernel.relaxation import activated


@part
def _score(box: Box) -> None:
    """The unit whose line costs the bound most, and each coordinate's part in all such costs."""
    shape, alphas, work, sways = box.shape, box.alphas, box.work, box.sways
    places, found = box.places, box.found
    for layer in range(1, shape[0, LAST]):
        kind = shape[layer, KIND]
        for unit in range(shape[layer, START], shape[layer, START] + shape[layer, UNITS]):
            low, high, factor = work[LOW, unit], work[HIGH, unit], work[ON_VALUE, unit]
            if not (kind > LEAKY or low < 0 < high):
                continue
            # How far the line is from the activation: at the lowest point, and at most.
            z = min(max(work[MEAN_SUM, unit], low), high)
            widest = work[ABOVE, unit] - work[BELOW, unit]
            line = work[SLOPE, unit] * z + (work[ABOVE, unit] if factor < 0 else work[BELOW, unit])
            there = abs(line - activated(kind, alphas[layer], z)[0])
            if factor > 0 and kind <= LEAKY:  # The ascent has fitted its line.
                there, widest = 0.0, widest / 2
            if abs(factor) * there > found[UNIT_SCORE]:
                found[UNIT], found[UNIT_SCORE] = unit, abs(factor) * there
                found[UNIT_AT] = 0.0 if kind <= LEAKY else (low + high) / 2
            sway = 1e-300
            for c in range(width(places)):
                sway += sways[unit, c]
            for c in range(width(places)):
                places[SCORE, c] += abs(factor) * (there + widest) / 2 * (sways[unit, c] / sway)


@inlined
def _bound_box(box: Box, units: Any) -> None:
    work, found, one = box.work, box.found, splat(1.0)
    for i in range(0, width(work), LANES):
        for row in range(KEPT_BETA + 1):
            store(work, row, i, load(units, row, i))
        store(work, IS_CUT, i, if_positive(size(load(work, KEPT_BETA, i)) + one, one, one - one))
        store(work, BETA, i, one - one)
        store(work, MEAN_SUM, i, one - one)
    lay_features(box)
    found[BOUND] = bound_units(box)
    if found[BOUND]:
        return
    found[BOUND], found[ALLOWANCE] = best_bound(box)
    if found[BOUND] > 0:
        return
    _score(box)
    trim(box, -found[BOUND])
    for row in range(KEPT_BETA + 1):  # As float32, so the bounds are rounded outwards.
        outward = (row == HIGH) - (row == LOW)
        for unit in range(box.shape[1, START], width(work)):
            room = abs(work[row, unit]) * 2 * ROUNDING + 1e-37 * (work[row, unit] != 0)
            units[row, unit] = work[row, unit] + outward * room


def _compiled(stamp: int) -> Any:
    """Numba's cache looks only at this file and at closures, so `stamp` stands for all the rest."""

    def bound_boxes(arrays: Box, clauses: Any, units: Any) -> None:
        """`clauses`, `units` and the last four arrays have a row per box, and `sums` per clause."""
        for k in range(len(clauses) if stamp else 0):
            box = Box(
                table(arrays.alphas, 0),
                table(arrays.weights, 0),
                table(arrays.coding, 0),
                table(arrays.cuts, 0),
                table(arrays.sums, clauses[k]),
                table(arrays.shape, 0),
                table(arrays.work, 0),
                table(arrays.live, 0),
                table(arrays.path, 0),
                table(arrays.sways, 0),
                table(arrays.direct, k),
                table(arrays.places, k),
                table(arrays.blend, k),
                table(arrays.found, k),
            )
            _bound_box(box, table(units, k))

    return njit(bound_boxes, cache=True, nogil=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
bound_boxes = _compiled(1 + zlib.crc32(_SOURCES + repr((ROUNDING, SIGMOID_ERROR)).encode()))
