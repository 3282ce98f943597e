"""How closely the integer form of a brain follows the float brain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.brain import Brain
from npcbrain.brain.heads import AxesHead
from npcbrain.brain.quantized.decision import IntegerBrain

AXIS_ROOM = 0.005  # of an axis's range


@dataclass(frozen=True)
class Agreement:
    states: int
    same: int  # the same action, the same buttons, or every axis within `AXIS_ROOM`

    def __str__(self) -> str:
        return f"{self.same:,} of {self.states:,}"


def agreement(whole: IntegerBrain, states: ArrayLike) -> Agreement:
    """`states` is [rows, inputs] of raw game values. Rows with a NaN are left out."""
    rows = np.asarray(states, np.float64)
    rows = rows[~np.isnan(rows).any(axis=1)]
    wanted = Brain(whole.record).decide_many(rows).outputs
    got = whole.decide_many(whole.whole_states(rows)).outputs
    head = whole.record.head
    if isinstance(head, AxesHead):
        scales = np.array([axis.scale for axis in whole.form.axes])
        room = np.array([AXIS_ROOM * (axis.max - axis.min) for axis in head.axes]) + 1 / scales
        same = np.abs(got / scales - wanted) <= room
    else:
        same = got == wanted
    return Agreement(len(rows), int(same.all(axis=tuple(range(1, same.ndim))).sum()))
