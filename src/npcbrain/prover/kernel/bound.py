"""The kernel: a lower bound on a blend of a clause's rows, over each box. Above 0, it rules it out.

It is CROWN. Each unit lies between two lines, and a row is carried back through them to the
features, where its least value is exact. The lower lines' slopes (alpha), the multipliers of units
that have been cut (beta) and the blend are then improved by ascent, and at last by the simplex
method. Any choice of them is sound.

Every sum may be off by its rounding error in float32. That is some 1e8 times the error of the
doubles here, and is taken a little too large, which covers those too.
"""

from __future__ import annotations

import math
import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core import event

from npcbrain.kernel_cache import cached
from npcbrain.prover.kernel.ascent import best_bound
from npcbrain.prover.kernel.crown import bound_units, is_bent
from npcbrain.prover.kernel.features import lay_features, trim
from npcbrain.prover.kernel.layout import LANES, LEAKY, TABLES, Box
from npcbrain.prover.kernel.relaxation import activated
from npcbrain.prover.kernel.views import box_at, if_positive, inlined, part


@part
def _score(box: Box) -> None:
    """The unit whose line costs the bound most, and each coordinate's part in all such costs."""
    found = box.found
    for number in range(box.layers[1].start, box.layers[box.last].start):
        unit = box.units[number]
        if not is_bent(unit):
            continue
        # How far the line is from the activation: at the lowest point, and at most.
        z, factor = min(max(unit.mean_sum, unit.low), unit.high), unit.on_value
        line = unit.slope * z + (unit.above if factor < 0 else unit.below)
        there, widest = abs(line - activated(unit.kind, unit.leak, z)[0]), unit.above - unit.below
        has_kink, sway = unit.kind <= LEAKY, 1e-300
        if factor > 0 and has_kink:  # The ascent has fitted its line.
            there, widest = 0.0, widest / 2
        # Where rows cancel on a unit, its line is in the way although it seems to cost nothing.
        gain = abs(factor) * (there + 1e-3 * widest) + 1e-9 * widest
        found.kinks += 1 if has_kink else math.inf
        if gain > found.unit_score:
            found.unit, found.unit_score = number, gain
            found.unit_at = 0.0 if has_kink else (unit.low + unit.high) / 2
        for c in range(box.places.count):
            sway += box.sways[number, c].value
        for c in range(box.places.count):
            share = box.sways[number, c].value / sway
            box.places[c].score += abs(factor) * (there + widest) / 2 * share


@part
def _copy_kept(source: Any, target: Any) -> None:
    for i in range(0, source.count, LANES):
        old, new = source[i].lanes, target[i].lanes
        new.low, new.high = old.low, old.high
        new.kept_alpha, new.kept_beta = old.kept_alpha, old.kept_beta


@inlined
def _bound_box(box: Box) -> None:
    found = box.found
    _copy_kept(box.kept, box.units)
    for i in range(0, box.units.count, LANES):
        unit = box.units[i].lanes
        unit.is_cut = if_positive(abs(unit.kept_beta) + 1, 1, 0)
        unit.beta = unit.mean_sum = 0
    lay_features(box)
    found.bound = bound_units(box)
    if found.bound:
        return
    found.bound, found.allowance = best_bound(box)
    if found.bound > 0:
        return
    _score(box)
    trim(box, -found.bound)
    _copy_kept(box.units, box.kept)


def _compiled(stamp: int) -> Any:
    """Numba's cache looks only at this file and at closures, so `stamp` stands for all the rest."""

    def bound_boxes(arrays: Any, count: int, last: int, rows: int) -> None:
        """`arrays` are the tables of a `Box`, for `count` boxes."""
        for number in range(count if stamp else 0):
            _bound_box(box_at(arrays, number, last, rows))  # type: ignore[call-arg]

    return cached(njit(bound_boxes, nogil=True, error_model="numpy", _nrt=False))  # type: ignore[call-overload]


_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
bound_boxes = _compiled(1 + zlib.crc32(_SOURCES))


class _Notice(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is bound_boxes:
            print("Compiling the prover, which is done only once…", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


@cache
def compile_kernel() -> None:
    """Loads it. The first time after installing, that takes some seconds."""
    with event.install_listener("numba:compile", _Notice()):
        bound_boxes((np.zeros((1, 1, 1)),) * len(TABLES), 0, 0, 0)
