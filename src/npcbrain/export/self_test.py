"""The few decisions that an export carries, to check itself inside a user's engine."""

from __future__ import annotations

from collections import Counter
from random import Random

import numpy as np

from npcbrain.brain.decision import Decisions, decide_states
from npcbrain.brain.fields import Flags, shortest
from npcbrain.brain.heads import AxesHead, ButtonsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.network import Network
from npcbrain.brain.quantized.decision import IntegerBrain
from npcbrain.brain.record import Record

ROWS = 6
_CANDIDATES = 64


def self_test_rows(record: Record, whole: IntegerBrain | None) -> list[list[float]]:
    """Inputs, outputs and scores. A float export must meet each within 0.001 × (1 + its size)."""
    random = Random(0)  # Python promises this stream for good, as NumPy does not.
    drawn = [[_draw(spec, random.random()) for spec in record.inputs] for _ in range(_CANDIDATES)]
    states = np.array(list(dict.fromkeys(map(tuple, drawn))), np.float32)
    if whole:
        inputs = whole.whole_states(states)
        exact = whole.decide_many(inputs)
        rows = np.column_stack([inputs, exact.outputs, exact.scores]).tolist()
        outputs, clear = exact.outputs, np.ones(len(states), bool)
    else:
        made = decide_states(record, Network(record), states, None)
        # Five digits hide the last bits, in which machines differ.
        results = np.column_stack([made.outputs, made.scores]).tolist()
        rows = [
            [*map(shortest, state), *(float(f"{round(x, 5):.5g}") + 0.0 for x in result)]
            for state, result in zip(states, results, strict=True)
        ]
        outputs, clear = made.outputs, _clear(record, made)
    # Clear decisions first, and of those each different one before any comes again.
    seen: Counter[str] = Counter()
    ranks = []
    for output, is_clear in zip(outputs.tolist(), clear, strict=True):
        ranks.append((not is_clear, seen[str(output)]))
        seen[str(output)] += int(is_clear)
    order = sorted(range(len(rows)), key=ranks.__getitem__)
    return [rows[index] for index in order[: min(ROWS, int(clear.sum()) or 1)]]


def _draw(spec: Input, share: float) -> float:
    if spec.type == "float":
        value = float(f"{spec.min + share * (spec.max - spec.min):.3g}")
    else:
        value = float(np.floor(spec.min + share * (spec.max - spec.min + 1)))
    return min(max(value, spec.min), spec.max)


def _clear(record: Record, made: Decisions) -> Flags:
    """Where rounding cannot change the decision."""
    head = record.head
    if isinstance(head, AxesHead):
        factors = np.abs([axis.factor for axis in head.axes])
        return np.asarray((1 + np.abs(made.outputs) > 0.01 * factors).all(axis=1))
    if isinstance(head, ButtonsHead):
        gaps = np.abs(made.logits - [button.cut for button in head.buttons])
    else:
        rows = np.arange(len(made.logits))
        gaps = np.abs(made.logits - made.logits[rows, made.outputs][:, None])
        gaps[rows, made.outputs] = np.inf
    return np.asarray((gaps > 0.001 * (1 + np.abs(made.logits))).all(axis=1, where=made.permitted))
