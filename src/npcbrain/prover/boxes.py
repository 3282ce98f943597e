"""One step of the search: boxes are ruled out, or narrowed and cut in two."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.prover.cutting import choose_cuts
from npcbrain.prover.kernel import layout
from npcbrain.prover.margins import TINY, cut_at_tiny, margin
from npcbrain.prover.problem import Problem
from npcbrain.prover.terms import NOWHERE, Cut, Reading, after


class Boxes(NamedTuple):
    """Each may hold states that break the expectation by way of its clause."""

    clause: Indices
    low: Doubles  # [boxes, coordinates]
    high: Doubles
    units: Doubles  # [boxes, 4, units]: their bounds and multipliers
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
    halves: Boxes
    stuck: Boxes  # No cut can settle them, as rounding decides there.
    suspects: Floats  # the states that are likeliest to break it
    skipped: Any  # the coordinates of which some tiny values were left out


def step(problem: Problem, sampled: Doubles, boxes: Boxes) -> Outcome:
    """`sampled` is [coordinates and units, states]. It changes the boxes that it is given."""
    terms, reading = problem.terms, Reading(problem.terms, boxes.low, boxes.high)
    possible, constants, direct, asked = _rows(problem, boxes, reading)
    tiny = [c for c, spec in terms.seen.items() if cut_at_tiny(spec)]
    slivers = (boxes.low[:, tiny] > 0) & (boxes.high[:, tiny] < TINY)
    skipped = np.compress(slivers[possible].any(axis=0), tiny)
    rows = np.flatnonzero(possible & ~slivers.any(axis=1))
    boxes = boxes if len(rows) == boxes.number else boxes.take(rows)

    places, found = (
        layout.table(layout.Place, terms.count, len(rows)),
        layout.table(layout.Found, 1, len(rows)),
    )
    places.low[:], places.high[:] = boxes.low.clip(-1e39, 1e39), boxes.high.clip(-1e39, 1e39)
    places.mean[:] = places.point[:] = (places.low + places.high) / 2
    for c in (c for c, spec in terms.seen.items() if spec.optional):
        absent = reading.value(c).absent
        places.absent[:, c] = (np.zeros(len(possible), int) + absent.may + absent.must)[rows]
    blend = layout.table(layout.Blended, problem.blended, len(rows))
    blend.kept[:], blend.constant[:] = boxes.shares, constants[rows]
    if problem.net:
        tables = direct[rows], places.array, blend.array, found.array
        problem.net.bound(boxes.units, problem.sums[boxes.clause], *tables)
    boxes = boxes._replace(
        low=places.low, high=places.high, shares=blend.kept, bound=found.bound[:, 0]
    )
    terms.narrowed(boxes.low, boxes.high)
    remains = ~(boxes.bound > 0) & (boxes.low <= boxes.high).all(axis=1)
    means, corners = (
        _states(problem, boxes, x, places.mean_absent) for x in (places.mean, places.point)
    )
    cut = NOWHERE
    if remains.any():
        cut = choose_cuts(problem, reading, rows, places, found, blend.kept, means, asked)
    cut = Cut(*(np.broadcast_to(each, len(rows)) for each in cut.only(remains)))
    suspects = np.concatenate([means[remains], corners[remains]])[:, : len(problem.record.state)]
    stuck = boxes.take(remains & (cut.coordinate < 0))
    return Outcome(_halves(problem, sampled, boxes, cut), stuck, suspects, skipped)


def _rows(problem: Problem, boxes: Boxes, reading: Reading) -> tuple[Flags, Doubles, Doubles, Cut]:
    """Whether each box's clause is possible; the constant of each row, which is minus infinity
    unless it certainly counts, and its factors on coordinates; and a rule's cut."""
    terms = problem.terms
    constants = np.full((boxes.number, problem.blended), -np.inf)
    width = terms.count if problem.linked or terms.count > terms.free else 0
    direct = np.zeros((boxes.number, problem.blended, width))
    possible, cut = ~reading.empty & reading.truth(problem.law_steps).may, NOWHERE
    if problem.net and problem.linked:
        size, middles = len(problem.record.state), (boxes.low + boxes.high) / 2
        centres = _states(problem, boxes, middles, np.zeros_like(middles))
        centres[:, size:] = problem.net.results(centres[:, :size])
    for number in np.unique(boxes.clause).tolist():
        own, truth = boxes.clause == number, reading.truth(problem.clause_steps[number])
        possible &= truth.may | ~own
        cut, clause = cut.otherwise(truth.cut.only(own)), problem.clauses[number]
        for index, (_, constant, guard, link) in enumerate(clause.rows):
            counts = own
            if link:
                slope, constant = link.line(boxes.low[:, link.place], boxes.high[:, link.place])
                direct[own, index, link.place] = slope[own]
                rising = _would_rise(boxes, centres, link.place, clause.conditions[-1])
                counts = own & (rising == (link.sign > 0))
            truth = reading.truth([terms.add(guard)] if guard else [])
            np.copyto(constants[:, index], constant, where=counts & truth.must)
            cut = cut.otherwise(truth.cut.only(counts))
    if terms.count > terms.free:
        ties = np.eye(terms.count)[terms.free :] - reading.slopes
        direct[:, problem.rows :] = np.concatenate([ties, -ties], axis=1)
        ends = np.hstack([-reading.offset, reading.offset]) - np.tile(reading.spread, 2)
        constants[:, problem.rows :] = np.where(np.isfinite(ends), ends, -np.inf)
    return possible, constants, direct, cut


def _would_rise(boxes: Boxes, centres: Floats, place: int, broken: Node) -> Flags:
    """Whether the axis would have to rise, from what the net gives in the middle of each box.

    Only that one of its two links is used, since a blend of both would cancel out.
    """
    now, moved = centres[:, place], centres.copy()
    moved[:, place] += np.maximum(1e-3 * (boxes.high - boxes.low)[:, place], 1e-5 * abs(now))
    towards = now.clip(boxes.low[:, place], boxes.high[:, place]) - now
    slope = margin(broken, moved) - margin(broken, centres)
    return np.asarray(np.where(towards == 0, slope, towards) > 0)


def _states(problem: Problem, boxes: Boxes, points: Doubles, absent: Doubles) -> Floats:
    """[boxes, state and results] near the points. `absent` is how likely each value is to be."""
    terms = problem.terms
    points = np.where(terms.whole, np.round(points), points).clip(boxes.low, boxes.high)
    states = points[:, : terms.size].astype(np.float32)
    for place, flag in terms.absences.items():
        likely = (boxes.high[:, flag] > 0) & (absent[:, place] > 0.5)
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
        halves.units[2 * own + side, layout.BETA, unit] = 0
    own = np.flatnonzero(boxes.samples[rows].any(axis=1))
    for side, is_outside in enumerate((np.greater_equal, np.less)):
        outside = is_outside(sampled[coordinate[own]], at[own, None])
        halves.samples[2 * own + side] &= ~np.packbits(outside, axis=1)
    return halves
