"""Where to cut a box. No choice here can make a proof wrong, only slow.

A rule's constant comes first. Then it is the coordinate, or the unit, that costs the bound most.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from npcbrain.audit.proof.kernel import layout
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.terms import NOWHERE, Cut, Reading, after
from npcbrain.brain.fields import Doubles, Floats, Indices

_SWAY_WORTH = 0.02  # of the range that a coordinate gives the blend, beside what the lines cost
_UNIT_WORTH = 1.6  # A cut through a unit removes its cost, and one through a coordinate about half.
_FEW_KINKS = 2  # for each input. Cutting so few soon leaves a linear net, which is solved exactly.
_ANY_WORTH = 1e-3  # so that every input that matters is cut in the end


class Bounded(NamedTuple):
    """Boxes that the kernel has not ruled out, with the likeliest counter-example of each."""

    low: Doubles
    high: Doubles
    shares: Doubles
    places: Doubles
    found: Doubles
    states: Floats


def choose_cuts(
    problem: Problem, reading: Reading, rows: Indices, boxes: Bounded, asked: Cut
) -> Cut:
    """The boxes are `rows` of the reading. It gives -1 where rounding leaves nothing to gain."""
    terms, every = problem.terms, np.arange(len(rows))

    def own(cut: Cut) -> Cut:
        return Cut(*(np.broadcast_to(x, len(reading.low))[rows] for x in cut))

    asked = own(asked)
    for law, step in zip(problem.laws, problem.law_steps, strict=True):
        if (cut := reading.truth([step]).cut) is not NOWHERE:
            asked = asked.otherwise(own(cut).only(~law.evaluate(boxes.states)))

    bound, allowance = boxes.found[:, layout.BOUND], boxes.found[:, layout.ALLOWANCE]
    missing = np.where((bound < 0) & np.isfinite(bound), -bound, 1.0)
    costs, sways = boxes.places[:, layout.SCORE], boxes.places[:, layout.SWAY]
    scores = np.nan_to_num(costs + _SWAY_WORTH * sways)
    low, high = problem.warped(boxes.low), problem.warped(boxes.high)
    whole = (problem.warped(terms.high) - problem.warped(terms.low))[: terms.size]
    widths = np.nan_to_num((high - low)[:, : terms.size] / whole) * problem.matters
    passed = _for_sources(problem, reading, rows, boxes, scores, widths, missing)
    influence = problem.net.influence[: terms.size] / (problem.net.influence.max() or 1)
    scores[:, : terms.size] += passed + _ANY_WORTH * missing[:, None] * widths * (influence + 0.01)

    cuts = {c: reading.value(c).cut for c in (*terms.seen, *range(terms.free, terms.count))}
    inner = {c: own(cut) for c, cut in cuts.items() if c in terms.seen and cut is not NOWHERE}
    can_cut = boxes.low < boxes.high
    can_cut[:, terms.size : terms.free] = False
    for c, cut in inner.items():
        can_cut[:, c] |= cut.coordinate >= 0
    scores = np.where(can_cut, scores, 0)
    best = scores.argmax(axis=1)
    ends = boxes.low[every, best], boxes.high[every, best]
    middle = np.sinh((low[every, best] + high[every, best]) / 2)
    at = middle * problem.scale[best] + problem.centre[best]
    for c in np.unique(best).tolist():
        if count := int(problem.net.coding[c, layout.CUTS]):
            steps = problem.net.cuts[int(problem.net.coding[c, layout.FIRST_CUT]) :][:count, 1]
            first, stop = (np.searchsorted(steps, end, side="right") for end in ends)
            at = np.where((best == c) & (first < stop), steps[(first + stop - 1) // 2], at)
        if c < terms.size and problem.wider[c]:  # The usual values are parted from the rest first.
            for edge in problem.usual[c, 0], after(problem.usual[c, 1]):
                at = np.where((best == c) & (ends[0] < edge) & (edge <= ends[1]), edge, at)
    at = at.astype(np.float32).clip(after(ends[0]), ends[1])
    chosen = Cut(best, at).only(scores[every, best] > 0)
    for c, cut in inner.items():
        chosen = cut.only(best == c).otherwise(chosen)
    for c in sorted(cuts.keys() - terms.seen.keys()):  # A rule's term is settled like the rule.
        asked = asked.otherwise(own(cuts[c]))

    unit = boxes.found[:, layout.UNIT].astype(np.int64) + terms.count
    by_unit = Cut(unit, boxes.found[:, layout.UNIT_AT].astype(np.float32).astype(float))
    gain = boxes.found[:, layout.UNIT_SCORE]
    kinks = boxes.found[:, layout.KINKS]
    few = (kinks > 0) & (kinks <= _FEW_KINKS * (widths > 0).sum(axis=1))
    worth = (_UNIT_WORTH * gain > scores[every, best]) | few
    chosen = by_unit.only(worth).otherwise(chosen)
    loose = (costs + sways).sum(axis=1) + passed.sum(axis=1)
    hopeless = (loose < allowance / 4) & (missing < 2.5 * allowance) & (not problem.reads_axes)
    return asked.otherwise(chosen.only(~hopeless))


def _for_sources(problem: Problem, reading: Reading, rows: Indices, boxes: Bounded, scores: Doubles,
                 widths: Doubles, missing: Doubles) -> Doubles:  # fmt: skip
    """[boxes, state]: what loose ties cost, shared out among the places that their terms read."""
    terms = problem.terms
    if terms.count == terms.free:
        return np.zeros_like(widths)
    low, high = boxes.low[:, terms.free :], boxes.high[:, terms.free :]
    spread = np.fmin(reading.spread[rows], 1e39)
    real = terms.at_states(boxes.states)[:, terms.free :]
    linear = np.nansum(abs(reading.slopes[rows]) * (boxes.high - boxes.low)[:, None], axis=2)
    outside = np.where((real < low) | (real > high), 1, 0.05 * reading.binds[rows])
    outside *= spread / (spread + linear / 2 + 1e-300)
    costs = np.nan_to_num(scores[:, terms.free :] * 2 * spread / (high - low), posinf=0)
    costs = np.minimum(costs, missing[:, None]) + outside * missing[:, None]
    costs += sum(np.split(boxes.shares[:, problem.rows :], 2, axis=1)) * spread
    sources = terms.sources[terms.free :].astype(float)  # [ties, state]
    return np.asarray(costs / (widths @ sources.T + 1e-200) @ sources * widths)
