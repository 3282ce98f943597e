"""The box around one state in which the decision is proved not to change."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import AXIS_TOLERANCE, Outcomes
from npcbrain.audit.proof.clauses import EVERYWHERE, Decider, number
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.search import Search
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.tree import Node, Rule, joined
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.heads import ButtonsHead, sections
from npcbrain.brain.record import Expectation

_SECONDS, _WORK = 3.0, 400  # for all tries together, and in boxes for each
_FINEST = 0.004  # share of its range by which a side is still moved


def _unchanged(brain: Brain, state: Floats) -> Expectation:
    outputs = brain.decide_many(state[None]).outputs
    names, taken = np.array(brain.output_names, object), Outcomes(brain).taken(outputs)[0]
    axes, results = getattr(brain.record.head, "axes", ()), outputs.ravel()
    never, limits = list[str](), []
    for each in sections(brain.record.head):
        never += [*names[each.outputs][~taken[each.outputs]]] * isinstance(each.head, ButtonsHead)
    for result, axis in enumerate(axes, len(results) - len(axes)):
        own, room = (
            Node(op="input", index=len(state) + result),
            AXIS_TOLERANCE * (axis.max - axis.min),
        )
        for op, end in ((">=", results[result] - room), ("<=", results[result] + room)):
            limits.append(
                Rule(text="", tree=joined(op, [own, number(np.clip(end, axis.min, axis.max))]))
            )
    return Expectation(
        when=EVERYWHERE, then=(*names[taken],), never=(*never,), then_axes=(*limits,)
    )


def steady_box(brain: Brain, state: Floats) -> dict[str, list[Any]] | None:
    """By name, the ends of each number, or a category's values, or `["absent"]`. An axis stays
    within a tenth of its range. None out of range, where rounding or a draw could change the
    decision, and where a guard holds an axis back.

    It is grown side by side for a few seconds at most, so a larger one may exist.
    """
    unchanged, size = _unchanged(brain, state), len(state)
    space = Space(brain.record).varying(range(size))
    check = Check(unchanged, Outcomes(brain), 0)
    problem = Problem(check, Decider(brain.record).clauses(unchanged), space, laws=())
    terms = problem.terms
    special = (state == space.special) | (np.isnan(state) & np.isnan(space.special))
    inside = (
        (state >= space.low) & (state <= space.high) & (~space.whole | (state == state.round()))
    )
    if not (special | inside).all():
        return None
    now = np.where(np.isnan(state), space.low, state).astype(float)
    limits = np.where(special, now, [space.low, space.high])  # [2, state]
    span, outward = np.ptp(problem.usual[:size], axis=1), np.array([[-1], [1]])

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
        search = Search(problem, low, high, 1, 0, descends=False)
        search.finish(_WORK)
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
