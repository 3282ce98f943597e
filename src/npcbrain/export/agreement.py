"""How closely the integer form of a brain follows the float brain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.brain import Brain
from npcbrain.brain.heads import axes_of
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.quantized.rules import INT_MAX
from npcbrain.export.verify.states import border_states, inside_states

AXIS_ROOM = 0.005  # of an axis's range


@dataclass(frozen=True)
class Agreement:
    states: int
    same: int  # the same rows, actions and buttons, and every axis within `AXIS_ROOM`

    def __str__(self) -> str:
        return f"{self.same:,} of {self.states:,}"


def agreements(whole: IntegerBrain, examples: ArrayLike | None) -> dict[str, Agreement]:
    """By the words for each set of states."""
    record, scales = whole.record, whole.scales
    inside = inside_states(record)
    sets = {"states in range": inside}
    if record.rows:
        # Those that both modes can be given: float32, whole at their scales, and within 32 bits.
        edges = np.rint(border_states(record, inside, scales) * scales)
        edges = edges[~(abs(edges) >= INT_MAX).any(axis=1)] / scales
        sets["states at the borders of its rows"] = edges.astype(np.float32)
    if examples is not None:
        sets["training rows"] = np.asarray(examples)
    return {name: agreement(whole, states) for name, states in sets.items() if len(states)}


def agreement(whole: IntegerBrain, states: ArrayLike) -> Agreement:
    """`states` is [rows, state] of raw values. Rows with a NaN that is not absent are left out."""
    rows = np.asarray(states, np.float64)
    rows = rows[(~np.isnan(rows) | [spec.optional for spec in whole.record.state]).all(axis=1)]
    floats, wholes = (
        Brain(whole.record).decide_many(rows),
        whole.decide_many(whole.whole_states(rows)),
    )
    wanted, got = np.column_stack([floats.outputs]), np.column_stack([wholes.outputs])
    same = got == wanted
    if axes := axes_of(whole.record.head):
        scales, own = np.array([axis.scale for axis in whole.form.axes]), slice(-len(axes), None)
        room = np.array([AXIS_ROOM * (axis.max - axis.min) for axis in axes]) + 1 / scales
        same[:, own] = np.abs(got[:, own] / scales - wanted[:, own]) <= room
    return Agreement(len(rows), int((same & (floats.rows == wholes.rows)).all(axis=1).sum()))
