"""The states that a brain can be asked about: all of them where that is feasible, else a sample."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from npcbrain.audit.conditions import alternatives, holds
from npcbrain.audit.memories import STAGES, Memories, memories_of, same, special_value
from npcbrain.audit.regions import Regions
from npcbrain.audit.solver import rounded
from npcbrain.brain.expressions.tree import COMPARISONS, Node, input_at, joined, places_in
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.inputs import Input, Memory
from npcbrain.brain.ranges import FEW_WHOLE, Range, allowed_ranges
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import usual_range

MAX_STATES = 20_000_000  # the most that are gone through one by one
SAMPLES = 200_000
_CHUNK_VALUES = 1 << 18  # states × (inputs + outputs) in memory at once
_STRANGERS = 16  # rows among which `between` takes the nearest
_NARROW = 0.05  # A branch that holds in a smaller share of the states gets a sample of its own.
_AIMS = 16  # for a condition, and for each alternative within it
_LEAST_AIMED = 3  # states at each of them, however small the sample
_SPECIAL_SHARE = 0.15  # of a sample, at the least, has a value absent, never or none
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


def state_hashes(states: Any) -> Indices:
    """[rows, columns] → [rows]: 64 bits that are equal for equal rows of float32."""
    numbers = np.asarray(states, np.float32)
    canonical = np.where(np.isnan(numbers), np.float32(np.nan), numbers + np.float32(0))
    bits = canonical.view(np.int32).astype(np.int64)
    factors = np.random.default_rng(0).integers(1 << 63, size=bits.shape[1]) | 1
    return np.asarray((bits ^ (bits >> 16)) @ factors)  # A whole number's low bits are all 0.


def distinct(states: Floats) -> Indices:
    """The rows at which each state first stands, in their order."""
    return np.sort(np.unique(state_hashes(states), return_index=True)[1])


def _drawn_from(record: Record, place: int, allowed: Range, trees: list[Node]) -> Input:
    """A place with the range that the audit asks in. Where all that is allowed is too much, that is
    what the net tells apart, and a little past each constant that it is compared with."""
    spec, windows = record.state[place], record.windows(place)
    low, high, remembered = spec.min, spec.max, isinstance(spec, Memory)
    is_loose = remembered or (windows and not spec.factor)
    if spec.type in ("bool", "category") or (spec.bounded and not is_loose):
        return spec
    if remembered and spec.type == "int" and allowed[1] - allowed[0] < FEW_WHOLE:
        low, high = allowed
    elif spec.is_timer:
        low, high = usual_range(spec)
    elif windows and not spec.factor:
        low, high = min(ends[0] for ends in windows), max(ends[1] for ends in windows)
    sides = (node.args for tree in trees for node in tree.walk() if node.op in COMPARISONS)
    cuts = [b.value for pair in sides for a, b in (pair, pair[::-1]) if a.index == place]
    for cut in (cut for cut in [*cuts, *spec.steps] if cut is not None and abs(cut) < _WHOLE_LIMIT):
        if not (low < cut < high or (cut in (low, high) and not is_loose)):
            room = abs(cut) / 10 or 1
            low, high = min(low, cut - room), max(high, cut + room)
    low, high = np.clip([0 if spec.is_timer else low, high], *allowed).tolist()
    ends = (low, high) if spec.type == "float" else (math.floor(low), math.ceil(high))
    return spec.model_copy(update=dict(zip(("min", "max"), ends, strict=True)))


def _only_compared(place: int, trees: list[Node]) -> bool:
    """With constants, so that all values past the last of those are alike."""
    parents = (n for tree in trees for n in tree.walk() if any(x.index == place for x in n.args))
    return all(n.op in COMPARISONS and any(x.value is not None for x in n.args) for n in parents)


class Space:
    """A state has a place for each input and each memory, here all called inputs.

    One that the net, the rules and the `further` trees all leave unread keeps a single value.
    """

    def __init__(
        self,
        record: Record,
        limit: int = MAX_STATES,
        samples: int = SAMPLES,
        seed: int = 0,
        further: Iterable[Node] = (),
    ) -> None:
        self.record, self.limit, self.samples, self.seed = record, limit, samples, seed
        self.further = list(further)
        trees = [rule.tree for rule in record.rules] + self.further
        trees += [spec.tree for spec in record.derived if spec.net] + record.pick_trees
        trees += [input_at(each.items.length) for each in record.lists]
        allowed = allowed_ranges(record)[: len(record.state)]
        self.allowed = np.array(allowed)  # [state, 2]: what a proof covers
        self.specs = specs = [_drawn_from(record, *each, trees) for each in enumerate(allowed)]
        if record.lists:  # Rules name only the first item.
            specs[:] = record.with_values([*specs, *record.derived]).state
        self.read = np.array([spec.net for spec in specs])
        trees += [rule.tree for each in record.expectations for rule in each.on_axes]
        self.read[[place for place in places_in(trees) if place < len(specs)]] = True
        if record.rows or any(spec.op in STAGES for spec in record.memory):
            # Its memories share their sources: one last action ties every cooldown and duration.
            for place, spec in reversed(memories_of(record).items()):
                if self.read[place]:
                    trees += spec.args
                    self.read[places_in(spec.args)] = True
        self.low = np.array([first_value(spec) for spec in specs], np.float32)
        self.high = np.where(self.read, [spec.max for spec in specs], self.low).astype(np.float32)
        self.memories = Memories(record, specs, self.read, allowed)
        # Of the values within its range. Beside them, it may have one special value.
        self.counts = [value_count(s) if self.read[place] else 1 for place, s in enumerate(specs)]
        special = [special_value(specs, place) for place in range(len(specs))]
        self.has_special = self.read & [value is not None for value in special]
        self.special = np.array([np.inf if v is None else v for v in special], np.float32)
        self.sizes = [
            n and n + int(more) for n, more in zip(self.counts, self.has_special, strict=True)
        ]
        # Before `valid_when` is applied; None where there is no end to them.
        self.size = None if None in self.sizes else math.prod(filter(None, self.sizes))
        left_out = (self.allowed[:, 0] < self.low) | (self.allowed[:, 1] > self.high)
        whole = all(
            specs[place].values or _only_compared(place, trees)
            for place in np.flatnonzero(left_out & self.read).tolist()
            if place >= len(record.inputs)
        )
        self.exhaustive = (
            whole and not record.lists and self.size is not None and self.size <= limit
        )
        self.span = np.maximum(self.high.astype(np.float64) - self.low, 1e-30)
        self.whole = np.array([spec.type != "float" for spec in specs])
        self.categories = np.array([bool(spec.values) for spec in specs])
        self.probe_rows = min(samples // 10 + 1, 2_000_000 // len(self.low))

    def reading(self, trees: Iterable[Node]) -> Space:
        """The same space, in which all that these read varies too."""
        further = [*self.further, *trees]
        if len(further) == len(self.further):
            return self
        return Space(self.record, self.limit, self.samples, self.seed, further)

    def varying(self, places: Iterable[int]) -> Space:
        return self.reading(input_at(n) for n in places if not self.read[n])

    @property
    def total(self) -> int:
        """How many states `chunks` considers."""
        return self.size if self.exhaustive and self.size else self.samples

    def about(self) -> dict[str, Any]:
        """Which states these are, ready for JSON."""
        pairs = zip(self.specs, self.counts, strict=True)
        continuous = any(spec.type == "float" and count is None for spec, count in pairs)
        return {
            "exhaustive": self.exhaustive,
            "continuous": continuous,
            "combinations": self.size,
            "valid_when": self.record.valid_when.text if self.record.valid_when else None,
            "memory": [spec.name for spec in self.record.memory],
            "unread": [
                spec.name
                for spec, read in zip(self.specs, self.read, strict=True)
                if not (read or spec.item)
            ],
        }

    def chunks(self) -> Iterator[tuple[Floats, int]]:
        """Valid states [rows, inputs] in bounded pieces, each with the count considered so far."""
        step = max(_CHUNK_VALUES // (len(self.low) + len(self.record.head.outputs)), 1)
        random = np.random.default_rng(self.seed)
        total, aimed = self.total, self._in_narrow_branches()
        for start in range(len(aimed), total, step):
            stop = min(start + step, total)
            if self.exhaustive:
                states, possible = self.possible(self.numbered(np.arange(start, stop)))
                states = states[possible] if self.record.memory else states
            else:
                states = np.concatenate([aimed, self.draw(random, stop - start)])
                aimed = aimed[:0]
            yield states[self.valid(states)], stop

    def _in_narrow_branches(self) -> Floats:
        """Up to half a sample, in the branches of `valid_when` that an even one would miss."""
        rule, random = self.record.valid_when, np.random.default_rng(self.seed + 1)
        if rule and not self.exhaustive:
            ways = [rule.tree, *(where for _, where in alternatives(rule.tree))]
            trial = self.draw(random, 500)
            if narrow := [way for way in ways if way.evaluate(trial).mean() < _NARROW]:
                return self.meeting(joined("or", narrow), self.probe_rows)[: self.samples // 2]
        return self.low[None][:0]

    def numbered(self, numbers: Indices) -> Floats:
        """The states of a finite space by their numbers. The last input changes fastest."""
        states = np.empty((len(numbers), len(self.low)), np.float32)
        for place in reversed(range(len(self.low))):
            numbers, states[:, place] = np.divmod(numbers, self.sizes[place] or 1)
        if not self.has_special.any():
            return states + self.low
        return np.where(states == np.array(self.counts), self.special, states + self.low)

    def possible(self, states: Floats) -> tuple[Floats, Flags]:
        """The states with their unread places made to fit, and which of them can occur."""
        if not self.record.memory:
            return states, np.ones(len(states), bool)
        settled = self.memories.settled(states)
        possible = np.asarray(same(settled, states)[:, self.read].all(axis=1))
        return np.where(self.read, states, settled), possible

    def valid(self, states: Floats) -> Flags:
        rule = self.record.valid_when
        return rule.holds(states) if rule else np.ones(len(states), bool)

    def draw(self, random: np.random.Generator, rows: int) -> Floats:
        shares = random.random((rows, len(self.low)))
        counts = np.array([count or 0 for count in self.counts])
        steps = np.where(counts, np.floor(shares * counts), shares * self.span)
        values = self.low.astype(np.float64) + steps
        for place in range(len(self.low)):  # An even draw would miss what a fine copy is there for.
            if windows := self.record.windows(place):
                ends = np.array([*windows, (self.low[place], self.high[place])], np.float64)
                values[:, place] = random.uniform(*random.choice(ends, rows).T)
        states = self._rounded(values)
        if self.has_special.any():
            chances = np.maximum((counts > 0) / (counts + 1), _SPECIAL_SHARE) * self.has_special
            states = np.where(random.random(states.shape) < chances, self.special, states)
        return self.memories.settled(states)

    def _rounded(self, states: Doubles) -> Floats:
        return rounded(states, self.low.astype(float), self.high.astype(float), self.whole)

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
        apart = same(first, self.special) | same(second, self.special) | ~self.read
        nearer_one = np.where(shares > 0.5, second, first)  # so that absences stay together
        shares = np.where(self.categories, random.random(first.shape) < shares, shares)
        blends = self._rounded((1 - shares) * first + shares * second)
        states = self.memories.settled(np.where(apart, nearer_one, blends))
        return states[self.valid(states)]

    def meeting(self, condition: Node, rows: int) -> Floats:
        """Distinct valid states in each of its branches, many at its edges or a range's end."""
        random, ends = np.random.default_rng(self.seed), np.array([self.low, self.high], float)
        ranges = [  # What nothing reads may have to move too, for a memory of it to fit.
            (min(first_value(spec), special), max(spec.max, special))
            if abs(special) < np.inf
            else (first_value(spec), spec.max)
            for spec, special in zip(self.specs, self.special.tolist(), strict=True)
        ]
        regions = Regions(self.record, [condition], ranges)
        ways = [condition, *(where for _, where in alternatives(condition))]
        by_way = [regions.aims(regions.box(way), _AIMS) for way in ways]
        aims = [each[turn] for turn in range(_AIMS) for each in by_way if turn < len(each)]
        if not aims:
            return self.low[None][:0]
        states = self.draw(random, max(rows, _LEAST_AIMED * len(aims)))
        # From no value of a state at an end of its range, to all of them.
        at_end = random.random(states.shape) < random.uniform(-0.5, 1, (len(states), 1))
        corners = self._rounded(np.where(random.random(states.shape) < 0.5, -np.inf, np.inf))
        states = regions.states(aims, np.where(at_end, corners, states), ends, random)
        states = self.memories.settled(states)
        states = states[holds([condition], states) & self.valid(states)]
        return states[distinct(states)]

    def ordered(self, states: Floats) -> Floats:
        """With each list's items by their first field, so that like lists lie near each other."""
        states = states.copy()
        for items in (each.items for each in self.record.lists):
            own = items.of(states)
            order = np.where(items.present(states), own[..., 0], np.inf).argsort(kind="stable")
            states[:, items.room] = np.take_along_axis(own, order[..., None], 1).reshape(
                len(own), -1
            )
        return states

    def distances(self, states: Floats, state: Floats) -> Doubles:
        """[rows]: the sum over the inputs of their difference as a share of their range.

        Two values of a category are 1 apart, and so is absent or never from anything else.
        """
        with np.errstate(invalid="ignore"):
            shares = np.abs(states.astype(np.float64) - state) / self.span
        shares = np.where(self.categories, states != state, np.fmin(shares, 1.0))
        if self.has_special.any() or not self.read.all():
            shares[same(states, state) | ~self.read] = 0
        return np.asarray(shares.sum(axis=1))
