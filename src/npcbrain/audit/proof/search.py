"""Branch and bound: a box that cannot be ruled out is cut in two, until none is left."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.expectations import TINY, cut_at_tiny
from npcbrain.audit.proof.attack import SAMPLES, Attack
from npcbrain.audit.proof.cutting import Bounded, choose_cuts
from npcbrain.audit.proof.kernel import layout
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.terms import NOWHERE, Cut, Reading, after
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices

_MEMORY = 200 << 20  # Past so many bytes of open boxes it goes deep, and no longer wide.
_BATCHES = 16  # of a round. Each is a thread's job, so the result does not depend on their number.
_MOST_KEPT = 4096


class Boxes(NamedTuple):
    """Each may hold states that break the expectation by way of its clause."""

    clause: Indices
    low: Doubles  # [boxes, coordinates]
    high: Doubles
    units: Floats  # [boxes, 4, units]: their bounds and multipliers
    shares: Doubles  # [boxes, rows and ties]
    samples: Any  # [boxes, bytes]: a bit for each sampled state that lies in it
    bound: Doubles

    def take(self, rows: Any) -> Boxes:
        return Boxes(*(array[rows] for array in self))

    @property
    def number(self) -> int:
        return len(self.clause)


def _together(parts: list[Boxes]) -> Boxes:
    return parts[0] if len(parts) == 1 else Boxes(*map(np.concatenate, zip(*parts, strict=True)))


class _Outcome(NamedTuple):
    open: Boxes
    stuck: Boxes | None = None  # No cut can settle them, as rounding decides there.
    tried: Floats | None = None  # states that break it, or else the likeliest to
    skipped: tuple[int, ...] = ()  # coordinates of which some tiny values were left out
    bounded: int = 0


class Search:
    def __init__(
        self,
        problem: Problem,
        low: Doubles,
        high: Doubles,
        examples: int,
        seed: int,
        descends: bool = True,
    ) -> None:
        self.descends = descends
        self.problem, terms, net = problem, problem.terms, problem.net
        self.attack = Attack(problem, low, high, examples, seed)
        self.sampled = np.zeros((terms.count + net.size, 0))  # coordinates, then units
        self.blended = problem.rows + 2 * (terms.count - terms.free)
        count = len(problem.clauses)
        roots = Boxes(
            np.arange(count),
            np.tile(low, (count, 1)),
            np.tile(high, (count, 1)),
            net.fresh_units(count),
            np.zeros((count, self.blended)),
            np.full((count, SAMPLES // 8), 255, np.uint8),
            np.zeros(count),
        )
        self.open = deque([roots] * bool(count))
        self.stuck, self.is_stuck = roots.take(slice(0)), False
        self.stuck_samples = np.zeros(SAMPLES // 8, np.uint8)
        self.skipped: set[int] = set()
        self.bounded, self._next_descent, self._starts = 0, 256, list[Floats]()
        self._tiny = [c for c, spec in terms.seen.items() if cut_at_tiny(spec)]
        self._box_bytes = 16 * net.size + 16 * terms.count + 200
        # About 20 ms of work, in memory that stays in bounds.
        cost = len(net.weights) * max(net.size - 4 * 32, 64) + 300 * self.blended * terms.count
        self.batch = int(np.clip(2e9 // cost, 1, 512))

    def look(self, known: Floats | None) -> None:
        """For a counter-example, before any bound."""
        attack, problem = self.attack, self.problem
        states = attack.sample()
        sums = (np.pad(z, ((0, 0), (0, -z.shape[1] % 32))) for z in problem.net.sums(states))
        features = np.zeros((len(states), problem.net.starts[1]))
        self.sampled = np.hstack([problem.terms.at_states(states), features, *sums]).T.copy()
        given = [] if known is None else [known[problem.lawful(known)][: 16 * SAMPLES]]
        states = np.concatenate([*given, states, attack.far(states)])
        attack.descend(states) if self.descends else attack.note(states)

    @property
    def is_broken(self) -> bool:
        return bool(len(self.attack.broken.states))

    @property
    def is_over(self) -> bool:
        return self.is_broken or not self.open

    def share(self) -> float:
        """Of the sampled states, those in no open box. It is short of 1, as some box is."""
        parts = (np.bitwise_or.reduce(boxes.samples, axis=0) for boxes in self.open)
        bits = np.unpackbits(np.bitwise_or.reduce([self.stuck_samples, *parts], axis=0))
        count = self.sampled.shape[1]
        return min(1 - float(bits[:count].mean()), 1 - 1 / (count + 1)) if count else 0.0

    def left(self) -> tuple[Floats, Floats]:
        """The lows and highs [boxes, state] of those with the worst bounds."""
        parts, terms = [self.stuck, *self.open], self.problem.terms
        order = np.argsort(np.concatenate([x.bound for x in parts]), kind="stable")[:_MOST_KEPT]
        low, high = np.concatenate([np.stack([x.low, x.high]) for x in parts], axis=1)[:, order]
        for place, flag in terms.absences.items():
            low[low[:, flag] > 0, place] = high[low[:, flag] > 0, place] = np.nan
        return low[:, : terms.size].astype(np.float32), high[:, : terms.size].astype(np.float32)

    def advance(
        self, run: Callable[..., Iterable[Any]], is_late: Callable[[], bool], most: int
    ) -> None:
        """One round, of at most so many boxes. `run` is like `map`."""
        deep = sum(boxes.number for boxes in self.open) * self._box_bytes > _MEMORY
        take, put = (
            (self.open.pop, self.open.append) if deep else (self.open.popleft, self.open.appendleft)
        )
        batches: list[Boxes] = []
        while self.open and most > 0 and len(batches) < _BATCHES:
            parts, room = [], min(self.batch, most)
            while self.open and room:
                parts.append(take())
                if parts[-1].number > room:
                    put(parts[-1].take(slice(room, None)))
                    parts[-1] = parts[-1].take(slice(room))
                room -= parts[-1].number
            batches.append(_together(parts))
            most -= batches[-1].number

        def step(boxes: Boxes) -> _Outcome:
            with np.errstate(all="ignore"):
                return _Outcome(boxes) if is_late() else self._step(boxes)

        for outcome in run(step, batches[::-1] if deep else batches):
            self.open += [outcome.open] * bool(outcome.open.number)
            self.skipped.update(outcome.skipped)
            self.bounded += outcome.bounded
            self._starts += [] if outcome.tried is None else [outcome.tried]
            if outcome.stuck and outcome.stuck.number:
                self.is_stuck = True
                self.stuck_samples |= np.bitwise_or.reduce(outcome.stuck.samples, axis=0)
                if self.stuck.number < _MOST_KEPT:
                    self.stuck = _together([self.stuck, outcome.stuck])
            if outcome.tried is not None and len(self.attack.breaking(outcome.tried[:1])):
                self._next_descent = 0
        if self._starts and (
            self.bounded >= self._next_descent or (self.is_stuck and not self.open)
        ):
            starts, self._starts = np.concatenate(self._starts[-256:]), []
            self.attack.descend(starts, 0.05) if self.descends else self.attack.note(starts)
            self._next_descent = self.bounded + min(max(self.bounded, 1024), 100 * self.batch)

    def _step(self, boxes: Boxes) -> _Outcome:
        problem, terms, count = self.problem, self.problem.terms, boxes.number
        reading = Reading(terms, boxes.low, boxes.high)
        possible, constants, direct, cut = self._rows(boxes, reading)
        slivers = (boxes.low[:, self._tiny] > 0) & (boxes.high[:, self._tiny] < TINY)
        skipped = tuple(np.compress(slivers[possible].any(axis=0), self._tiny).tolist())
        rows = np.flatnonzero(possible & ~slivers.any(axis=1))
        boxes = boxes if len(rows) == count else boxes.take(rows)

        places = np.zeros((len(rows), layout.PLACE_ROWS, terms.count))
        low, high = boxes.low.clip(-1e39, 1e39), boxes.high.clip(-1e39, 1e39)
        places[:, layout.FROM], places[:, layout.TO] = low, high
        places[:, layout.MEAN] = places[:, layout.POINT] = (low + high) / 2
        for c in (c for c, spec in terms.seen.items() if spec.optional):
            absent = reading.value(c).absent
            places[:, layout.ABSENT, c] = (np.zeros(count) + absent.may + absent.must)[rows]
        blends = np.zeros((len(rows), layout.BLEND_ROWS, self.blended))
        blends[:, layout.KEPT], blends[:, layout.CONSTANT] = boxes.shares, constants[rows]
        found = np.zeros((len(rows), layout.FOUND_COLUMNS))
        problem.net.bound(
            problem.sums, boxes.clause, boxes.units, direct[rows], places, blends, found[:, None]
        )

        boxes = boxes._replace(
            low=places[:, layout.FROM].copy(),
            high=places[:, layout.TO].copy(),
            shares=blends[:, layout.KEPT],
            bound=found[:, layout.BOUND],
        )
        remains = ~(boxes.bound > 0)
        if problem.reads_axes:
            least, most = problem.net.axis_ranges(boxes.units)
            boxes.low[:, terms.axes] = np.fmax(boxes.low[:, terms.axes], least)
            boxes.high[:, terms.axes] = np.fmin(boxes.high[:, terms.axes], most)
            remains &= self._rows(boxes, Reading(terms, boxes.low, boxes.high))[0]
        terms.narrowed(boxes.low, boxes.high)
        remains &= (boxes.low <= boxes.high).all(axis=1)
        boxes, rows, places = boxes.take(remains), rows[remains], places[remains]
        if not boxes.number:
            return _Outcome(boxes, skipped=skipped, bounded=count)

        states, corners = (self._states(boxes, places, row) for row in (layout.MEAN, layout.POINT))
        tried = self.attack.breaking(np.concatenate([states, corners]))
        if not len(tried):
            tried = states[np.argsort(boxes.bound, kind="stable")[:: max(boxes.number // 16, 1)]]
        bounded = Bounded(boxes.low, boxes.high, boxes.shares, places, found[remains], states)
        cut = choose_cuts(problem, reading, rows, bounded, cut)
        stuck = cut.coordinate < 0
        return _Outcome(self._halves(boxes, cut), boxes.take(stuck), tried, skipped, count)

    def _rows(self, boxes: Boxes, reading: Reading) -> tuple[Flags, Doubles, Doubles, Cut]:
        """Whether each box's clause is possible; the constant of each row, which is minus infinity
        unless it certainly counts, and its factors on coordinates; and a rule's cut."""
        problem, terms = self.problem, self.problem.terms
        constants = np.full((boxes.number, self.blended), -np.inf)
        has_terms = any(row.term for each in problem.clauses for row in each.rows)
        wide = has_terms or terms.count > terms.free
        direct = np.zeros((boxes.number, self.blended, terms.count * wide))
        possible, cut = ~reading.empty & reading.truth(problem.law_steps).may, NOWHERE
        for number in np.unique(boxes.clause).tolist():
            own, truth = boxes.clause == number, reading.truth(problem.clause_steps[number])
            possible &= truth.may | ~own
            cut = cut.otherwise(truth.cut.only(own))
            parts = zip(problem.clauses[number].rows, problem.row_parts[number], strict=True)
            for index, (row, (guard, term)) in enumerate(parts):
                constant, counts = row.constant, own
                if guard is not None:
                    truth = reading.truth([guard])
                    counts, cut = own & truth.must, cut.otherwise(truth.cut.only(own))
                if term is not None:
                    constant -= row.slack * np.maximum(-boxes.low[:, term], boxes.high[:, term])
                    direct[own, index, term] = 1
                np.copyto(constants[:, index], constant, where=counts)
        if terms.count > terms.free:
            ties = np.eye(terms.count)[terms.free :] - reading.slopes
            direct[:, problem.rows :] = np.concatenate([ties, -ties], axis=1)
            ends = np.hstack([-reading.constant, reading.constant]) - np.tile(reading.spread, 2)
            constants[:, problem.rows :] = np.where(np.isfinite(ends), ends, -np.inf)
        return possible, constants, direct, cut

    def _states(self, boxes: Boxes, places: Doubles, row: int) -> Floats:
        terms = self.problem.terms
        points = np.where(terms.whole, np.round(places[:, row]), places[:, row])
        states = points.clip(boxes.low, boxes.high)[:, : terms.size].astype(np.float32)
        for place, flag in terms.absences.items():
            likely = (boxes.high[:, flag] > 0) & (places[:, layout.MEAN_ABSENT, place] > 0.5)
            states[likely | (boxes.low[:, flag] > 0), place] = np.nan
        return states

    def _halves(self, boxes: Boxes, cut: Cut) -> Boxes:
        """A coordinate past the last is a unit."""
        rows = np.flatnonzero(cut.coordinate >= 0)
        coordinate, at, count = cut.coordinate[rows], cut.at[rows], self.problem.terms.count
        halves = boxes.take(np.repeat(rows, 2))
        own = np.flatnonzero(coordinate < count)
        below, above = (2 * own, coordinate[own]), (2 * own + 1, coordinate[own])
        halves.high[below] = np.minimum(halves.high[below], after(at[own], -np.inf))
        halves.low[above] = np.maximum(halves.low[above], at[own])
        own = np.flatnonzero(coordinate >= count)
        for side, row in enumerate((layout.HIGH, layout.LOW)):
            unit = coordinate[own] - count
            halves.units[2 * own + side, row, unit] = at[own]
            halves.units[2 * own + side, layout.KEPT_BETA, unit] = 0
        own = np.flatnonzero(boxes.samples[rows].any(axis=1))
        upper = np.zeros((len(own), SAMPLES), bool)
        upper[:, : self.sampled.shape[1]] = self.sampled[coordinate[own]] >= at[own, None]
        bits = np.packbits(upper, axis=1)
        halves.samples[2 * own] &= ~bits
        halves.samples[2 * own + 1] &= bits
        return halves
