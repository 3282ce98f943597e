"""What expectations ask of a net's logits, in the states that are the net's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.decision import Decisions
from npcbrain.brain.expressions.tree import Node, places_in
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.guards import clamped, masked
from npcbrain.brain.heads import Axis, Button, ChoiceHead, result_outputs
from npcbrain.brain.record import Record
from npcbrain.tasks.guards import guard_of

_TRIED = 101  # values of an axis, for a condition that is no clamp
_FAR = 20.0  # the logit of a sigmoid's end


class Limits(NamedTuple):
    """[rows, outputs] each."""

    allowed: Flags  # of the actions, those that the net is free to take and may take
    low: Doubles  # the bounds of a button's or an axis's logit
    high: Doubles


def _axis_logit(record: Record, axis: Axis, value: Any) -> Any:
    level = (value - axis.offset) / (axis.factor or 1.0)
    if record.layers[-1].activation != "sigmoid":
        return level
    with np.errstate(all="ignore"):
        return np.clip(np.log(np.clip(level, 0, 1) / np.clip(1 - level, 0, 1)), -_FAR, _FAR)


def axis_span(record: Record, axis: Axis) -> float:
    """Its range in logits, at the slope that it has in the middle."""
    slope = abs(axis.factor or 1.0) / (4 if record.layers[-1].activation == "sigmoid" else 1)
    return (axis.max - axis.min) / slope or 1.0


def limits(record: Record, states: Floats, made: Decisions) -> Limits:
    """`made` are the decisions of the record, which has no guards."""
    pairs = [guard_of(record, each) for each in record.expectations]
    guards = [guard for guard, _ in pairs]
    left, pressed = masked(guards, record.head, states, made.permitted)
    allowed = made.open & left
    low, high = np.full(left.shape, -np.inf), np.full(left.shape, np.inf)
    for head, own in result_outputs(record.head):
        output = record.head.outputs[at := own.start]
        if isinstance(head, ChoiceHead):  # Where a row leaves only barred actions, none is better.
            stuck = ~allowed[:, own].any(axis=1)
            allowed[stuck, own] = made.open[stuck, own]
        elif isinstance(output, Button):
            low[pressed[:, at], at] = high[~left[:, at], at] = output.cut
        elif isinstance(output, Axis):
            for bounds, end in ((low, output.min), (high, output.max)):
                ends = np.full(len(states), end, np.float32)
                held = clamped(guards, at, output, states, ends)
                bounds[held != ends, at] = held[held != ends]
    for guard, conditions in pairs:
        rows = np.flatnonzero(guard.when.holds(states))
        for condition in conditions:
            given = np.column_stack([states[rows], made.outputs[rows]]).astype(np.float32)
            axes, least, most = _nearest_stretch(record, condition, given)
            low[rows, axes] = np.maximum(low[rows, axes], least)
            high[rows, axes] = np.minimum(high[rows, axes], most)
    for at, axis in enumerate(record.head.outputs):
        if isinstance(axis, Axis):
            values = np.array([low[:, at], high[:, at]])
            logits = np.where(
                np.isinf(values), values * (axis.factor or 1), _axis_logit(record, axis, values)
            )
            low[:, at], high[:, at] = logits[::-1] if axis.factor < 0 else logits
    asked = made.open & (low <= high)
    return Limits(allowed, np.where(asked, low, -np.inf), np.where(asked, high, np.inf))


def _nearest_stretch(record: Record, condition: Node, given: Floats) -> tuple[Any, Any, Any]:
    """[rows] each: the axis that has to move least for the condition to hold, all else being as
    `given` [rows, state and results], and the ends of the stretch in which it then does."""
    size, steps, rows = len(record.state), np.arange(_TRIED), np.arange(len(given))
    ways = [[np.full(len(given), end) for end in (2, -1, -np.inf, np.inf)]]  # If none does, no end.
    for place in (place for place in places_in([condition]) if place >= size):
        output = result_outputs(record.head)[place - size][1].start
        axis = record.head.outputs[output]
        assert isinstance(axis, Axis)
        values, tried = np.linspace(axis.min, axis.max, _TRIED), np.repeat(given, _TRIED, axis=0)
        tried[:, place] = np.tile(values, len(given))
        holds = condition.evaluate(tried).reshape(len(given), _TRIED)
        moves = np.where(holds, abs(values - given[:, [place]]) / (np.ptp(values) or 1), np.inf)
        nearest = moves.argmin(axis=1)[:, None]
        first = np.where(~holds & (steps < nearest), steps + 1, 0).max(axis=1)
        last = np.where(~holds & (steps > nearest), steps - 1, _TRIED - 1).min(axis=1)
        least = np.where(first > 0, values[first], -np.inf)
        most = np.where(last < _TRIED - 1, values[last], np.inf)
        ways.append([moves.min(axis=1), np.full(len(given), output), least, most])
    table = np.array(ways)  # [axes, 4, rows]
    _, axes, least, most = table[table[:, 0].argmin(axis=0), :, rows].T
    return axes.astype(int), least, most
