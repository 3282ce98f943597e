"""How closely the integer form of a brain follows the float brain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.brain import Brain
from npcbrain.brain.integer import IntegerBrain

AXIS_ROOM = 0.005  # of an axis's range


@dataclass(frozen=True)
class Agreement:
    states: int
    same: int  # the same actions, the same buttons, and every axis within `AXIS_ROOM`

    def __str__(self) -> str:
        return f"{self.same:,} of {self.states:,}"


def agreement(whole: IntegerBrain, states: ArrayLike) -> Agreement:
    """`states` is [rows, state] of raw values. Rows with a NaN that is not absent are left out."""
    rows = np.asarray(states, np.float64)
    rows = rows[(~np.isnan(rows) | [spec.optional for spec in whole.record.state]).all(axis=1)]
    wanted = np.column_stack([Brain(whole.record).decide_many(rows).outputs])
    got = np.column_stack([whole.decide_many(whole.whole_states(rows)).outputs])
    same = got == wanted
    if axes := getattr(whole.record.head, "axes", ()):
        scales, own = np.array([axis.scale for axis in whole.form.axes]), slice(-len(axes), None)
        room = np.array([AXIS_ROOM * (axis.max - axis.min) for axis in axes]) + 1 / scales
        same[:, own] = np.abs(got[:, own] / scales - wanted[:, own]) <= room
    return Agreement(len(rows), int(same.all(axis=1).sum()))
