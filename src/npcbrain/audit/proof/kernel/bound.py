"""The kernel: a lower bound on a blend of a clause's rows, over each box. Above 0, it rules it out.

It is CROWN. Each unit lies between two lines, and a row is carried back through them to the
features, where its least value is exact. The lower lines' slopes (alpha), the multipliers of units
that have been cut (beta) and the blend are then improved by ascent, and at last by the simplex
method. Any choice of them is sound.

Every sum may be off by its rounding error in float32. That is some 1e8 times the error of the
doubles here, and is taken a little too large, which covers those too.
"""

from __future__ import annotations

import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core import event

from npcbrain.audit.proof.clauses import ROUNDING, SIGMOID_ERROR
from npcbrain.audit.proof.kernel.ascent import best_bound
from npcbrain.audit.proof.kernel.crown import bound_units
from npcbrain.audit.proof.kernel.features import lay_features, trim
from npcbrain.audit.proof.kernel.lanes import (
    if_positive,
    inlined,
    load,
    size,
    splat,
    store,
    table,
    width,
)
from npcbrain.audit.proof.kernel.layout import (
    ALLOWANCE,
    BETA,
    BOUND,
    HIGH,
    IS_CUT,
    KEPT_BETA,
    LANES,
    LOW,
    MEAN_SUM,
    START,
    Box,
)
from npcbrain.audit.proof.kernel.scores import score
from npcbrain.kernel_cache import cached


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
    score(box)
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
                table(arrays.game, 0),
                table(arrays.direct, k),
                table(arrays.places, k),
                table(arrays.blend, k),
                table(arrays.found, k),
            )
            _bound_box(box, table(units, k))

    return cached(njit(bound_boxes, nogil=True, error_model="numpy", _nrt=False))  # type: ignore[call-overload]


_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
bound_boxes = _compiled(1 + zlib.crc32(_SOURCES + repr((ROUNDING, SIGMOID_ERROR)).encode()))


class _Notice(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is bound_boxes:
            print("Compiling the prover, which is done only once…", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


@cache
def compile_kernel() -> None:
    """Loads it. The first time after installing, that takes some seconds."""
    kinds = "d1 f1 d2 d2 d3 i2 d2 i1 d2 d2 d2 d3 d3 d3 d3 i1 f3"  # item types and dimensions
    types = {"d": np.float64, "f": np.float32, "i": np.int64}
    *arrays, clauses, units = (np.zeros((0,) * int(x[1]), types[x[0]]) for x in kinds.split())
    with event.install_listener("numba:compile", _Notice()):
        bound_boxes(Box(*arrays), clauses, units)
