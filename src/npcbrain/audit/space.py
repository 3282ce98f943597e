"""The states that a brain can be asked about: all of them where that is feasible, else a sample."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npcbrain.audit.branches import branches, holds, plain
from npcbrain.audit.solver import rounded, solve
from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.heads import output_rules
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record

MAX_STATES = 20_000_000  # the most that are gone through one by one
SAMPLES = 200_000
PARTS = 10  # a sampled input's range is cut into so many cells
_FEW_VALUES = 32  # up to so many whole values, a sampled input keeps one cell for each
_CHUNK_VALUES = 1 << 18  # states × (inputs + outputs) in memory at once
_STRANGERS = 16  # rows among which `between` takes the nearest
_NARROW = 0.05  # A branch that holds in a smaller share of the states gets a sample of its own.
_LEAST_AIMED = 48  # states aimed at one branch, however small the sample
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


def row_hashes(numbers: Indices) -> NDArray[np.int64]:
    """[rows, columns] → [rows]."""
    factors = np.random.default_rng(0).integers(1 << 63, size=numbers.shape[1]) | 1
    return np.asarray(numbers @ factors)


def state_hashes(states: Floats) -> NDArray[np.int64]:
    """[rows]: equal for equal states."""
    bits = (states + np.float32(0)).view(np.int32).astype(np.int64)
    return row_hashes(bits ^ (bits >> 16))  # A whole number's low bits are all 0.


def distinct(states: Floats) -> Indices:
    """The rows at which each state first stands, in their order."""
    return np.sort(np.unique(state_hashes(states), return_index=True)[1])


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
        self.probe_rows = min(samples // 10 + 1, 2_000_000 // len(self.low))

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
        total, aimed = self.total, self._in_narrow_branches
        for start in range(len(aimed), total, step):
            stop = min(start + step, total)
            if self.exhaustive:
                states = self.numbered(np.arange(start, stop))
            else:
                states = np.concatenate([aimed, self._draw(random, stop - start)])
                aimed = aimed[:0]
            yield states[self.valid(states)], stop

    @cached_property
    def _in_narrow_branches(self) -> Floats:
        """Distinct states in the branches of `valid_when` that an even sample would miss."""
        found, rule = [np.empty((0, len(self.low)), np.float32)], self.record.valid_when
        if rule and not self.exhaustive:
            random = np.random.default_rng(self.seed + 1)
            trial = self._draw(random, 500)
            narrow = [each for each in branches(rule.tree) if holds(each, trial).mean() < _NARROW]
            for branch in narrow:
                rows = max(self.probe_rows // len(narrow), _LEAST_AIMED)
                found.append(solve(self, branch, self._draw(random, rows), random))
        # The branches take turns, so that each keeps its share of at most half the sample.
        turns = np.concatenate([np.arange(len(states)) for states in found])
        states = np.concatenate(found)[turns.argsort(kind="stable")]
        return states[distinct(states)[: self.samples // 2]]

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

    def probes(self) -> Iterator[Floats]:
        """What a sample needs besides: each expectation, and both sides of each `requires`."""
        if self.exhaustive:
            return
        for expectation in self.record.expectations:
            yield self.near(expectation.when, self.probe_rows)
        rules = {rule.text: rule for rule in output_rules(self.record.head) if rule}
        for rule in rules.values():
            for side in (rule.tree, plain(rule.tree, negated=True)):
                yield self._meeting(side, self.probe_rows // (4 * len(rules)))

    def near(self, rule: Rule, rows: int) -> Floats:
        """Distinct valid states in each branch of a rule, many at its edges or a range's end."""
        return self._meeting(rule.tree, rows)

    def _meeting(self, condition: Node, rows: int) -> Floats:
        random, valid_when = np.random.default_rng(self.seed), self.record.valid_when
        ways = branches(condition, *([valid_when.tree] if valid_when else []))
        ends, found = np.array([self.low, self.high], np.float64), []
        ends = np.where(self.whole, self._rounded(ends), ends).astype(np.float32)
        for branch in ways:
            states = self._draw(random, max(rows // len(ways), _LEAST_AIMED))
            # From no value of a state at an end of its range, to all of them.
            at_end = random.random(states.shape) < random.uniform(-0.5, 1, (len(states), 1))
            states = np.where(at_end, np.where(random.random(states.shape) < 0.5, *ends), states)
            found.append(solve(self, branch, states, random, restless=0.5))
        states = np.concatenate(found)
        return states[distinct(states)]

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
