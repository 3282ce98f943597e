"""The states that a brain can be asked about: all of them where that is feasible, else a sample."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record
from npcbrain.brain.rules import Rule

MAX_STATES = 20_000_000  # the most that are gone through one by one
SAMPLES = 200_000
PARTS = 10  # a sampled input's range is cut into so many cells
_FEW_VALUES = 32  # up to so many whole values, a sampled input keeps one cell for each
_CHUNK_VALUES = 1 << 18  # states × (inputs + outputs) in memory at once
_STRANGERS = 16  # rows among which `between` takes the nearest
_WHOLE_LIMIT = 1 << 24  # past it, float32 skips whole numbers


def value_count(spec: Input) -> int | None:
    """How many values an input can have; None for a range of floats."""
    if spec.min == spec.max:
        return 1
    if spec.type == "float" or max(-spec.min, spec.max) > _WHOLE_LIMIT:
        return None
    return math.floor(spec.max) - math.ceil(spec.min) + 1 or None


def first_value(spec: Input) -> float:
    return spec.min if spec.min == spec.max or not value_count(spec) else math.ceil(spec.min)


def rounded(values: Doubles, low: Doubles, high: Doubles) -> Floats:
    """[rows, columns], to four digits of each column's range, as a person would write them."""
    scale = 10 ** (3 - np.floor(np.log10(np.maximum(high - low, 1e-30))))
    return np.asarray(np.clip(np.round(values * scale) / scale, low, high), np.float32)


def row_hashes(numbers: Indices) -> NDArray[np.int64]:
    """[rows, columns] → [rows]."""
    factors = np.random.default_rng(0).integers(1 << 63, size=numbers.shape[1]) | 1
    return np.asarray(numbers @ factors)


class Space:
    def __init__(
        self, record: Record, limit: int = MAX_STATES, samples: int = SAMPLES, seed: int = 0
    ) -> None:
        self.record, self.samples, self.seed = record, samples, seed
        self.counts = [value_count(spec) for spec in record.inputs]
        # Before `valid_when` is applied; None where there is no end to them.
        self.size = None if None in self.counts else math.prod(filter(None, self.counts))
        self.exhaustive = self.size is not None and self.size <= limit
        self.low = np.array([first_value(spec) for spec in record.inputs], np.float32)
        self.high = np.array([spec.max for spec in record.inputs], np.float32)
        self.span = np.maximum(self.high.astype(np.float64) - self.low, 1e-30)
        self.whole = np.array([spec.type != "float" for spec in record.inputs])
        self.categories = np.array([bool(spec.values) for spec in record.inputs])
        # One cell per value, or else PARTS cells of equal width.
        self.exact = self.categories | [
            count is not None and (self.exhaustive or count <= _FEW_VALUES) for count in self.counts
        ]
        self.cell_counts = np.where(self.exact, [count or 0 for count in self.counts], PARTS)

    @property
    def total(self) -> int:
        """How many states `chunks` considers."""
        return self.size if self.exhaustive and self.size else self.samples

    def about(self) -> dict[str, Any]:
        """Which states these are, ready for JSON."""
        specs = self.record.inputs
        continuous = any(spec.type == "float" and spec.min < spec.max for spec in specs)
        return {
            "exhaustive": self.exhaustive,
            "continuous": continuous,
            "combinations": self.size,
            "valid_when": self.record.valid_when.text if self.record.valid_when else None,
        }

    def chunks(self) -> Iterator[tuple[Floats, int]]:
        """Valid states [rows, inputs] in bounded pieces, each with the count considered so far."""
        step = max(_CHUNK_VALUES // (len(self.low) + len(self.record.head.outputs)), 1)
        random = np.random.default_rng(self.seed)
        for start in range(0, self.total, step):
            stop = min(start + step, self.total)
            if self.exhaustive:
                states = self.numbered(np.arange(start, stop))
            else:
                states = self._draw(random, stop - start)
            yield states[self.valid(states)], stop

    def numbered(self, numbers: Indices) -> Floats:
        """The states of a finite space by their numbers. The last input changes fastest."""
        states = np.empty((len(numbers), len(self.low)), np.float32)
        for place in reversed(range(len(self.low))):
            numbers, states[:, place] = np.divmod(numbers, self.counts[place] or 1)
        return states + self.low

    def valid(self, states: Floats) -> Flags:
        rule = self.record.valid_when
        return rule.holds(states) if rule else np.ones(len(states), bool)

    def _draw(self, random: np.random.Generator, rows: int) -> Floats:
        shares = random.random((rows, len(self.low)))
        counts = np.array([count or 0 for count in self.counts])
        steps = np.where(counts, np.floor(shares * counts), shares * self.span)
        return self._rounded(self.low.astype(np.float64) + steps)

    def _rounded(self, states: Doubles) -> Floats:
        low, high = self.low.astype(np.float64), self.high.astype(np.float64)
        wholes = np.round(states).clip(low, np.maximum(np.floor(high), low))
        return np.where(self.whole, wholes, rounded(states, low, high)).astype(np.float32)

    def between(self, known: Floats, rows: int) -> Floats:
        """Valid states that each lie between a known one and another that is like it."""
        random = np.random.default_rng(self.seed)
        first = known[random.integers(len(known), size=rows)]
        second, least = first.copy(), np.full(rows, np.inf)
        for _ in range(_STRANGERS):
            other = known[random.integers(len(known), size=rows)]
            distances = self.distances(other, first)
            nearer = (distances > 0) & (distances < least)
            second[nearer], least[nearer] = other[nearer], distances[nearer]
        shares = random.random((rows, 1))
        shares = np.where(self.categories, random.random(first.shape) < shares, shares)
        states = self._rounded((1 - shares) * first + shares * second)
        return states[self.valid(states)]

    def near(self, rule: Rule, rows: int) -> Floats:
        """Valid states on, beside and between the numbers in a rule, which chance would miss."""
        random = np.random.default_rng(self.seed)
        states = self._draw(random, rows)
        trees = [rule.tree, *([self.record.valid_when.tree] if self.record.valid_when else [])]
        marks: dict[int, list[float]] = {}
        for comparison in (node for tree in trees for node in tree.walk() if node.is_condition):
            if not comparison.args[0].is_condition:
                numbers = [n.value for n in comparison.walk() if n.value is not None]
                for place in (n.index for n in comparison.walk() if n.index is not None):
                    marks.setdefault(place, []).extend(numbers)
        for place, numbers in marks.items():
            low, high = self.low[place], self.high[place]
            edges = np.unique(np.array([low, high, *numbers], np.float32).clip(low, high))
            gaps = random.integers(len(edges), size=rows)
            lengths = np.diff(edges.astype(np.float64), append=high)
            between = edges[gaps] + random.random(rows) * lengths[gaps]
            beside = np.concatenate([edges, np.nextafter(edges, low), np.nextafter(edges, high)])
            if self.whole[place]:
                beside, between = np.r_[np.floor(beside), np.ceil(beside)], np.round(between)
                high = max(np.floor(high), low)
            picked = np.where(random.random(rows) < 0.5, random.choice(beside, rows), between)
            states[:, place] = picked.clip(low, high)
        return states[self.valid(states)]

    def cells(self, states: Floats) -> Indices:
        """[rows, inputs] → the cell of each value. One out of range counts where it is clamped."""
        steps = np.nan_to_num(states.clip(self.low, self.high)) - self.low.astype(np.float64)
        cells = np.where(self.exact, np.round(steps), steps / self.span * PARTS)
        return np.asarray(cells.clip(0, self.cell_counts - 1).astype(np.int64))

    def keys(self, states: Floats) -> NDArray[np.int64]:
        """[rows]: a 64-bit hash that is equal for states in the same cells."""
        return row_hashes(self.cells(states))

    def distances(self, states: Floats, state: Floats) -> Doubles:
        """[rows]: the sum over the inputs of their difference as a share of their range.

        Two values of a category are 1 apart, and so is NaN from anything.
        """
        with np.errstate(invalid="ignore"):
            shares = np.abs(states.astype(np.float64) - state) / self.span
        shares = np.where(self.categories, states != state, np.fmin(shares, 1.0))
        return np.asarray(shares.sum(axis=1))
