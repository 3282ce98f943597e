"""The box around one state in which the decision is proved not to change."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import AXIS_TOLERANCE, Outcomes
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.tree import Rule, constant, input_at, joined
from npcbrain.brain.fields import Doubles, Floats, float32
from npcbrain.brain.heads import axes_of, result_sections
from npcbrain.brain.record import Expectation
from npcbrain.brain.unbounded import usual_range
from npcbrain.prover.clauses import EVERYWHERE, Decider
from npcbrain.prover.problem import Problem
from npcbrain.prover.search import Search

_SECONDS, _WORK = 3.0, 400  # for all tries together, and in boxes for each
_FINEST = 0.004  # share of its range by which a side is still moved


def _unchanged(brain: Brain, state: Floats) -> Expectation:
    outputs, head = brain.decide_many(state[None]).outputs, brain.record.head
    names, taken = np.array(head.names, object), head.taken(outputs)[0]
    never, limits = list[str](), []
    for result, (_, part, own, _) in enumerate(result_sections(head)):
        if part.discrete:
            never += [*names[own][~taken[own]]]
            continue
        (axis,) = axes_of(part)
        low, high = float32(axis.min), float32(axis.max)
        for op, share in ((">=", -AXIS_TOLERANCE), ("<=", AXIS_TOLERANCE)):
            end = np.clip(outputs[0, result] + share * (high - low), low, high)
            tree = joined(op, [input_at(len(state) + result), constant(float(end))])
            limits.append(Rule(text="", tree=tree))
    return Expectation(
        when=EVERYWHERE, then=(*names[taken],), never=(*never,), then_axes=(*limits,)
    )


def steady_box(brain: Brain, state: Floats) -> dict[str, list[Any]] | None:
    """By name, the ends of each number, or a category's values, or `["absent"]`. An axis stays
    within a tenth of its range. None with lists, out of range, and where rounding or a draw could
    change the decision.

    It is grown side by side for a few seconds at most, so a larger one may exist.
    """
    record, size = brain.record, len(state)
    if record.lists:
        return None
    space, check = (
        Space(record).varying(range(size)),
        Check(_unchanged(brain, state), Outcomes(brain), 0),
    )
    problem = Problem(record, EVERYWHERE.tree, Decider(record).clauses(check.expectation), laws=())
    terms = problem.terms
    special = (state == space.special) | (np.isnan(state) & np.isnan(space.special))
    inside = (
        (state >= space.low) & (state <= space.high) & (~space.whole | (state == state.round()))
    )
    if not (special | inside).all():
        return None
    now = np.where(np.isnan(state), space.low, state).astype(float)
    limits = np.where(special, now, [space.low, space.high])  # [2, state]
    span, outward = (
        np.ptp([usual_range(spec) for spec in space.specs], axis=1),
        np.array([[-1], [1]]),
    )

    digits = 10 ** (2 - np.floor(np.log10(np.maximum(span, 1e-30))))  # so that the ends read well
    digits = np.where(space.whole, 1, 10 * digits)

    def box(reach: Doubles) -> Floats:
        """[2, state] of shares of each range → the ends."""
        ends = outward * np.floor((outward * now + reach * span) * digits) / digits
        ends = np.where(outward * ends > outward * now, ends, now)
        return np.asarray(ends.clip(*limits), np.float32)

    def holds(ends: Floats) -> bool:
        low, high = terms.low.copy(), terms.high.copy()
        low[:size], high[:size] = ends
        for place, flag in terms.absences.items():
            low[flag] = high[flag] = np.isnan(state[place])
        search = Search(problem, low, high)
        while search.open and search.bounded < _WORK:
            suspects = search.advance(_WORK - search.bounded)
            if len(check.breaking(suspects)):
                return False
        return search.is_proved

    with np.errstate(all="ignore"):
        reach = np.zeros((2, size))
        if not holds(box(reach)):
            return None
        share, deadline = 0.0, time.monotonic() + _SECONDS
        for halvings in range(1, 9):  # all sides together, and then one after another
            if time.monotonic() < deadline and holds(box(reach + share + 0.5**halvings)):
                share += 0.5**halvings
        reach, steps = reach + share, np.ones((2, size))
        while (sides := np.argwhere(steps.T > _FINEST)).size and time.monotonic() < deadline:
            for place, side in sides:
                wider = reach.copy()
                wider[side, place] += steps[side, place]
                if (box(wider) == box(reach)).all() or time.monotonic() > deadline:
                    steps[side, place] = 0
                elif holds(box(wider)):
                    reach = wider
                steps[side, place] /= 2
    found: dict[str, list[Any]] = {}
    for spec, value, apart, (low, high) in zip(
        space.specs, state, special, box(reach).T.tolist(), strict=True
    ):
        values = (
            [value] if apart else range(int(low), int(high) + 1) if spec.values else [low, high]
        )
        found[spec.name] = [spec.display(float(x)) for x in values]
    return found
