"""One step of the search: boxes are ruled out, or narrowed and cut in two."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.expectations import TINY, cut_at_tiny
from npcbrain.audit.proof.attack import SAMPLES, Attack
from npcbrain.audit.proof.cutting import Bounded, choose_cuts
from npcbrain.audit.proof.kernel import layout
from npcbrain.audit.proof.net import Net
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.terms import NOWHERE, Cut, Reading, after
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices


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


def together(parts: list[Boxes]) -> Boxes:
    return parts[0] if len(parts) == 1 else Boxes(*map(np.concatenate, zip(*parts, strict=True)))


class Outcome(NamedTuple):
    open: Boxes
    stuck: Boxes | None = None  # No cut can settle them, as rounding decides there.
    tried: Floats | None = None  # states that break it, or else the likeliest to
    skipped: tuple[int, ...] = ()  # coordinates of which some tiny values were left out
    bounded: int = 0


def step(problem: Problem, attack: Attack, sampled: Doubles, boxes: Boxes) -> Outcome:
    """`sampled` is [coordinates and units, states]. It changes the boxes that it is given."""
    terms, count = problem.terms, boxes.number
    tiny = [c for c, spec in terms.seen.items() if cut_at_tiny(spec)]
    reading = Reading(terms, boxes.low, boxes.high)
    possible, constants, direct, cut = _rows(problem, boxes, reading)
    slivers = (boxes.low[:, tiny] > 0) & (boxes.high[:, tiny] < TINY)
    skipped = tuple(np.compress(slivers[possible].any(axis=0), tiny).tolist())
    rows = np.flatnonzero(possible & ~slivers.any(axis=1))
    boxes = boxes if len(rows) == count else boxes.take(rows)

    places = np.zeros((len(rows), layout.PLACE_ROWS, terms.count))
    low, high = boxes.low.clip(-1e39, 1e39), boxes.high.clip(-1e39, 1e39)
    places[:, layout.FROM], places[:, layout.TO] = low, high
    places[:, layout.MEAN] = places[:, layout.POINT] = (low + high) / 2
    for c in (c for c, spec in terms.seen.items() if spec.optional):
        absent = reading.value(c).absent
        places[:, layout.ABSENT, c] = (np.zeros(count) + absent.may + absent.must)[rows]
    blends = np.zeros((len(rows), layout.BLEND_ROWS, problem.blended))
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
    if problem.reads_axes and isinstance(problem.net, Net):
        least, most = problem.net.axis_ranges(boxes.units)
        boxes.low[:, terms.axes] = np.fmax(boxes.low[:, terms.axes], least)
        boxes.high[:, terms.axes] = np.fmin(boxes.high[:, terms.axes], most)
        remains &= _rows(problem, boxes, Reading(terms, boxes.low, boxes.high))[0]
    terms.narrowed(boxes.low, boxes.high)
    remains &= (boxes.low <= boxes.high).all(axis=1)
    boxes, rows, places = boxes.take(remains), rows[remains], places[remains]
    if not boxes.number:
        return Outcome(boxes, skipped=skipped, bounded=count)

    states, corners = (_states(problem, boxes, places, row) for row in (layout.MEAN, layout.POINT))
    tried = attack.breaking(np.concatenate([states, corners]))
    if not len(tried):
        tried = states[np.argsort(attack.margins(states), kind="stable")[:4]]
    bounded = Bounded(boxes.low, boxes.high, boxes.shares, places, found[remains], states)
    cut = choose_cuts(problem, reading, rows, bounded, cut)
    stuck = cut.coordinate < 0
    return Outcome(_halves(problem, sampled, boxes, cut), boxes.take(stuck), tried, skipped, count)


def _rows(problem: Problem, boxes: Boxes, reading: Reading) -> tuple[Flags, Doubles, Doubles, Cut]:
    """Whether each box's clause is possible; the constant of each row, which is minus infinity
    unless it certainly counts, and its factors on coordinates; and a rule's cut."""
    terms = problem.terms
    constants = np.full((boxes.number, problem.blended), -np.inf)
    has_terms = any(row.term for each in problem.clauses for row in each.rows)
    wide = has_terms or terms.count > terms.free
    direct = np.zeros((boxes.number, problem.blended, terms.count * wide))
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


def _states(problem: Problem, boxes: Boxes, places: Doubles, row: int) -> Floats:
    terms = problem.terms
    points = np.where(terms.whole, np.round(places[:, row]), places[:, row])
    states = points.clip(boxes.low, boxes.high)[:, : terms.size].astype(np.float32)
    for place, flag in terms.absences.items():
        likely = (boxes.high[:, flag] > 0) & (places[:, layout.MEAN_ABSENT, place] > 0.5)
        states[likely | (boxes.low[:, flag] > 0), place] = np.nan
    return states


def _halves(problem: Problem, sampled: Doubles, boxes: Boxes, cut: Cut) -> Boxes:
    """A coordinate past the last is a unit."""
    rows = np.flatnonzero(cut.coordinate >= 0)
    coordinate, at, count = cut.coordinate[rows], cut.at[rows], problem.terms.count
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
    upper[:, : sampled.shape[1]] = sampled[coordinate[own]] >= at[own, None]
    bits = np.packbits(upper, axis=1)
    halves.samples[2 * own] &= ~bits
    halves.samples[2 * own + 1] &= bits
    return halves
