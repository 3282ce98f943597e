"""Where decision trees would cut a table's numbers. Only the cuts are kept, not the trees.

A split must gain more nats than it takes to describe it: which column, and for a new cut, which
gap between two values. So a cut that is known already comes cheaper, and is used again.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from npcbrain.brain.fields import Doubles, Floats, Indices, shortest
from npcbrain.training.data import Array
from npcbrain.training.settings import Cut

_DEPTH = 40
_PATIENCE = 4  # splits in a row that do not pay: one threshold may matter only beside another
_CLOSE = 0.02  # An axis that is fitted to this share of its variance needs no finer cuts.
_LEAST_GAIN = 1e-6


class Split(NamedTuple):
    column: int
    low: float  # the neighbouring values on either side
    high: float
    gain: float
    price: float


def between(low: float, high: float, whole: bool) -> float:
    """A cut midway between neighbouring values. People set round thresholds, so it is the roundest
    number in the middle half of the gap."""
    low, high = float(low), float(high)
    middle, reach = (low + high) / 2, (high - low) / 4
    if whole:  # A step holds from its cut on, so between 24 and 25 it stands at 25.
        middle = float(np.ceil(middle))
    for decimals in range(9):
        cut = float(f"{middle:.{decimals}e}")
        if abs(cut - middle) <= reach and np.float32(low) < np.float32(cut) <= high:
            return shortest(cut)
    return shortest(high)


class CutFinder:
    """Grows a tree for each output. They share their cuts, and `gains` sums what each earns."""

    def __init__(
        self, columns: Floats, whole: Sequence[bool], known: Iterable[Cut], exact: bool
    ) -> None:
        """`columns` is [columns, rows], with NaN where a value is absent, and `whole` tells those
        of integers. With `exact`, a tree fits every row, whatever the price."""
        absent = np.isnan(columns)
        self.columns = np.where(absent, -np.inf, columns).astype(np.float64)
        self.whole, self.exact = whole, exact
        self.spans = np.ma.masked_array(self.columns, absent).ptp(axis=1).filled(0)
        # [columns, rows]: the net can tell rows of different cells apart with no new cut.
        self.cells = np.where(absent, -1, 0)
        for cells, column in zip(self.cells, self.columns, strict=True):
            if len(levels := np.unique(column[cells == 0])) == 2:  # A flag is its own step.
                cells += column == levels[1]
        self.gains: dict[Cut, float] = {}
        for cut in known:
            self._add(cut)

    def _add(self, cut: Cut) -> None:
        self.gains[cut] = 0
        self.cells[cut[0]] += self.columns[cut[0]] >= np.float32(cut[1])

    def grow(self, target: Array) -> None:
        """`target` is [rows]: actions or flags, or an axis as floats."""
        self.is_axis = target.dtype.kind == "f"
        self.target = target.astype(np.float64 if self.is_axis else np.int64)
        if self.is_axis:
            self.target = (self.target - self.target.mean()) / (self.target.std() or 1)
        order = np.argsort(self.columns, axis=1, kind="stable")
        for cut, gain in self._branch(order, _DEPTH, _PATIENCE)[1]:
            self.gains[cut] = self.gains.get(cut, 0) + gain

    def _branch(
        self, order: Indices, depth: int, patience: int
    ) -> tuple[float, list[tuple[Cut, float]]]:
        """What a tree on these rows gains beyond its price, and what each of its cuts gains.
        `order` is [columns, rows]: the rows, sorted by each column."""
        mixed = np.ptp(self.target[order[0]]) > 0
        split = self._best_split(order) if mixed and depth and patience else None
        if split is None:
            return 0, []
        worth = split.gain - (_LEAST_GAIN if self.exact else split.price)
        cut = self._cut(split)
        if cut and worth > 0 and cut not in self.gains:
            self._add(cut)
        cuts = [(cut, split.gain)] if cut else []
        patience = _PATIENCE if worth > 0 else patience - 1
        above = (self.columns[split.column] >= split.high)[order]
        for side in sorted([above, ~above], key=lambda side: -np.count_nonzero(side[0])):
            more, own = self._branch(order[side].reshape(len(order), -1), depth - 1, patience)
            worth, cuts = worth + more, cuts + own
        return (worth, cuts) if worth > 0 else (0, [])

    def _cut(self, split: Split) -> Cut | None:
        """None for a flag, and between absent and present."""
        column, low, high = split[:3]
        if low == -np.inf:
            return None
        for cut in self.gains:
            if cut[0] == column and low < float(np.float32(cut[1])) <= high:
                return cut
        below, above = self.cells[
            column, [np.argmax(self.columns[column] == x) for x in (low, high)]
        ]
        return (column, between(low, high, self.whole[column])) if below == above else None

    def _best_split(self, order: Indices) -> Split | None:
        width, count = order.shape
        values = np.take_along_axis(self.columns, order, axis=1)
        ends = np.ones(order.shape, bool)  # of the runs of equal values
        ends[:, :-1] = values[:, 1:] > values[:, :-1]
        column, place = np.nonzero(ends)  # [runs]
        inner = place < count - 1
        if not inner.any():
            return None
        below = self._run_sums(order, np.cumsum(ends) - ends.ravel()).cumsum(axis=1)
        total = below[:, [np.argmin(inner)]]  # The sums run on through all columns.
        column, place = column[inner], place[inner]
        below = below[:, inner] - total * column
        gains = self._fit(below) + self._fit(total - below) - self._fit(total)
        if self.is_axis:  # From squares to the log-likelihood of a bell curve.
            gains = -count / 2 * np.log1p(-gains / count / (self.target[order[0]].var() + _CLOSE))

        low, high = values[column, place], values[column, place + 1]
        is_new = (
            self.cells[column, order[column, place]] == self.cells[column, order[column, place + 1]]
        )
        odds = np.where(is_new, self.spans[column] / (high - low), 1)
        prices = np.log(width * np.minimum(odds, len(self.target))) + len(below) - 1
        best = np.argmax(gains - prices)
        if gains[best] < prices[best] and not self.exact:
            # Chance gains most on a few rows at an end, and nothing would be seen beyond those.
            best = np.argmax(gains * (place + 1) * (count - place - 1))
        return Split(int(column[best]), low[best], high[best], gains[best], prices[best])

    def _run_sums(self, order: Indices, runs: Indices) -> Doubles:
        """[sums, runs]: the count of each class that these rows have; or their count and sum."""
        target: Array = self.target[order].ravel()
        if self.is_axis:
            return np.array([np.bincount(runs), np.bincount(runs, target)])
        classes: Array = np.cumsum(np.bincount(target) > 0) - 1
        shape = (classes[-1] + 1, runs[-1] + 1)
        counts = np.bincount(classes[target] * shape[1] + runs, minlength=shape[0] * shape[1])
        return counts.reshape(shape).astype(np.float64)

    def _fit(self, sums: Doubles) -> Doubles:
        """[sums, leaves] → [leaves]: each one's log-likelihood, or the squares that it explains."""
        if self.is_axis:
            return np.asarray(sums[1] ** 2 / sums[0])
        rows = sums.sum(axis=0)
        return np.asarray((sums * np.log(np.maximum(sums, 1))).sum(axis=0) - rows * np.log(rows))
