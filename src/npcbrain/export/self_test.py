"""The few decisions that an export carries, to check itself inside a user's engine."""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from random import Random
from typing import Any

import numpy as np

from npcbrain.brain.decision import Arithmetic, Decisions, decide_states, played
from npcbrain.brain.fields import Flags, shortest
from npcbrain.brain.heads import axes_of
from npcbrain.brain.inputs import Input
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.memory import NOTHING, Recall
from npcbrain.brain.network import Network
from npcbrain.brain.pooling import BARRED
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import usual

ROWS = 6
_CANDIDATES = 64


def self_test_rows(record: Record, whole: IntegerBrain | None) -> list[list[float]]:
    """Inputs, results, scores and what each memory read, with `NOTHING` where that is absent. They
    are one character's moments. A float export must meet each within 0.001 × (1 + its size)."""
    random = Random(0)  # Python promises this stream for good, as NumPy does not.
    specs = usual(record).inputs
    # A number that has fine copies usually lies in the window of the first.
    ranges = [(*record.windows(at), (spec.min, spec.max))[0] for at, spec in enumerate(specs)]
    drawn = [
        [_draw(spec, *ends, random.random()) for spec, ends in zip(specs, ranges, strict=True)]
        for _ in range(_CANDIDATES)
    ]
    inputs = np.array(list(dict.fromkeys(map(tuple, drawn))), np.float32)
    inputs = record.cleared(inputs)
    network, recall = Network(record), whole.layout if whole else Recall.of(record)
    memory: Any = whole.fresh() if whole else recall.fresh()
    optional = [spec.optional for spec in record.inputs]
    mode = whole or Arithmetic(record, network.sections)
    seen: Counter[str] = Counter()
    rows: list[list[float]] = []
    while len(rows) < ROWS and len(inputs):
        given = inputs[:16].copy() if recall.size else inputs.copy()
        if len(rows) == 2:  # The first row is also the usage, so it has every input.
            given[:, optional] = math.nan
        if record.clock is not None:
            is_frame = record.delta and specs[record.clock].type == "float"
            given[:, record.clock] = 0.25 if is_frame else len(rows)
        memories = [memory[:] for _ in given]
        if whole:
            moments = zip(memories, whole.whole_states(given).tolist(), strict=True)
            states = np.array([whole.read(*moment) for moment in moments])
            made, clear = whole.decide_many(states), np.ones(len(states), bool)
        else:
            moments = zip(memories, given.tolist(), strict=True)
            states = np.array([recall.read(*moment)[0] for moment in moments], np.float32)
            made = decide_states(record, network, states, None)
            clear = _clear(record, made)
        # Clear decisions first, and of those each different one before any comes again.
        kinds = list(map(str, zip(made.outputs.tolist(), made.rows.tolist(), strict=True)))
        ranks = [(not x, seen[kind]) for x, kind in zip(clear, kinds, strict=True)]
        best = ranks.index(min(ranks))
        if rows and not clear[best]:
            break
        seen[kinds[best]] += 1
        memory = memories[best]
        results = np.multiply(played(mode, made, best, partial(recall.roll, memory))[0], 1).tolist()
        recall.note(memory, results)
        own, readings = np.split(states[best], [len(optional)])
        rest = [
            *results,
            *made.scores[best].tolist(),
            *(x if x == x else NOTHING for x in readings.tolist()),
        ]
        if whole:
            rows.append([*own.tolist(), *rest])
        else:  # Five digits hide the last bits, in which machines differ.
            rows.append([*map(shortest, own), *(float(f"{round(x, 5):.5g}") + 0.0 for x in rest)])
        inputs = np.roll(inputs, -best - 1, 0) if recall.size else np.delete(inputs, best, 0)
    return rows


def _draw(spec: Input, low: float, high: float, share: float) -> float:
    if spec.type == "float":
        value = float(f"{low + share * (high - low):.3g}")
    else:
        value = float(np.floor(low + share * (high - low + 1)))
    return min(max(value, spec.min), spec.max)


def _clear(record: Record, made: Decisions) -> Flags:
    """Where rounding cannot change the decision."""
    logits = np.where(made.open, made.logits, -np.inf)
    margins = record.head.margins(logits, made.outputs)
    sizes = np.abs(made.logits) * (made.logits > BARRED)
    clear = (margins > 0.001 * (1 + sizes.max(axis=1, keepdims=True))).all(axis=1)
    if axes := axes_of(record.head):  # A score's error is multiplied by the factor.
        factors = np.abs([axis.factor for axis in axes])
        clear &= (1 + np.abs(made.outputs[:, -len(axes) :]) > 0.01 * factors).all(axis=1)
    return np.asarray(clear)
