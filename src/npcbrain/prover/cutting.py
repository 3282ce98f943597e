"""Where to cut a box. No choice here can make a proof wrong, only slow.

A rule's constant comes first. Then it is the coordinate, or the unit, that costs the bound most.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Floats, Indices
from npcbrain.prover.problem import Problem
from npcbrain.prover.terms import NOWHERE, Cut, Reading, after

_SWAY_WORTH = 0.02  # of the range that a coordinate gives the blend, beside what the lines cost
_UNIT_WORTH = 1.6  # A cut through a unit removes its cost, and one through a coordinate about half.
_FEW_KINKS = 2  # for each input. Cutting so few soon leaves a linear net, which is solved exactly.
_ANY_WORTH = 1e-3  # so that every input that matters is cut in the end


def choose_cuts(
    problem: Problem,
    reading: Reading,
    rows: Indices,
    places: Any,
    found: Any,
    shares: Doubles,
    states: Floats,
    asked: Cut,
) -> Cut:
    """It gives -1 where rounding leaves nothing to gain.

    The boxes are `rows` of the reading. `places` and `found` are the kernel's tables of them, and
    `states` their likeliest counter-examples. `asked` is the cut that a rule asks for.
    """
    terms, every, size = problem.terms, np.arange(len(rows)), problem.terms.size

    def own(cut: Cut) -> Cut:
        return (
            cut
            if cut is NOWHERE
            else Cut(*(np.broadcast_to(x, len(reading.low))[rows] for x in cut))
        )

    asked = own(asked)
    for law, step in zip(problem.laws, problem.law_steps, strict=True):
        if (cut := reading.truth([step]).cut) is not NOWHERE:
            asked = asked.otherwise(own(cut).only(~law.evaluate(states)))

    missing = np.where((found.bound < 0) & np.isfinite(found.bound), -found.bound, 1.0)
    scores = np.nan_to_num(places.score + _SWAY_WORTH * places.sway)
    low, high = problem.warped(places.low), problem.warped(places.high)
    whole = problem.warped(terms.high) - problem.warped(terms.low)
    widths = np.nan_to_num((high - low) / whole)[:, :size] * problem.matters
    passed = np.zeros_like(widths)
    if terms.count > terms.free:  # What loose ties cost is shared out among the places they read.
        ties, spread = np.s_[:, terms.free :], np.fmin(reading.spread[rows], 1e39)
        spans, real = places.high - places.low, terms.at_states(states)[ties]
        linear = np.nansum(abs(reading.slopes[rows]) * spans[:, None], axis=2)
        is_outside = (real < places.low[ties]) | (real > places.high[ties])
        outside = np.where(is_outside, 1, 0.05 * reading.binds[rows])
        costs = np.minimum(
            np.nan_to_num(scores[ties] * 2 * spread / spans[ties], posinf=0), missing
        )
        costs += outside * missing * spread / (spread + linear / 2 + 1e-300)
        costs += sum(np.split(shares[:, problem.rows :], 2, axis=1)) * spread
        sources = terms.sources[terms.free :].astype(float)  # [ties, places]
        passed = costs / (widths @ sources.T + 1e-200) @ sources * widths
    scores[:, :size] += passed + _ANY_WORTH * missing * widths * (problem.influence + 0.01)

    inner = {c: own(reading.value(c).cut) for c in terms.seen}
    can_cut = places.low < places.high
    can_cut[:, size : terms.free] = False
    for c, cut in inner.items():
        can_cut[:, c] |= cut.coordinate >= 0
    scores = np.where(can_cut, scores, 0)
    best = scores.argmax(axis=1)
    middle = np.sinh((low[every, best] + high[every, best]) / 2)
    at = middle * problem.scale[best] + problem.centre[best]
    first, last = places.low[every, best], places.high[every, best]
    for c in np.unique(best).tolist():
        if c in terms.seen and len(steps := np.array(terms.seen[c].steps, np.float32)):
            start, stop = steps.searchsorted([first, last], side="right")
            at = np.where((best == c) & (start < stop), steps[(start + stop - 1) // 2], at)
    for edge in problem.usual[best, 0], after(problem.usual[best, 1]):
        # The usual values are parted from the rest first.
        at = np.where((best < size) & (first < edge) & (edge <= last), edge, at)
    chosen = Cut(best, at.astype(np.float32).clip(after(first), last)).only(scores[every, best] > 0)
    for c, cut in inner.items():
        chosen = cut.only(best == c).otherwise(chosen)
    for c in range(terms.free, terms.count):  # A rule's term is settled like the rule.
        if c not in terms.seen:
            asked = asked.otherwise(own(reading.value(c).cut))

    allowance, gain, kinks = found.allowance[:, 0], found.unit_score[:, 0], found.kinks[:, 0]
    few = (kinks > 0) & (kinks <= _FEW_KINKS * (widths > 0).sum(axis=1))
    worth = (_UNIT_WORTH * gain > scores[every, best]) | few
    chosen = Cut(found.unit[:, 0] + terms.count, found.unit_at[:, 0]).only(worth).otherwise(chosen)
    loose = (places.score + places.sway).sum(axis=1) + passed.sum(axis=1)
    hopeless = (loose < allowance / 4) & (missing[:, 0] < 2.5 * allowance)
    return asked.otherwise(chosen.only(~hopeless))
