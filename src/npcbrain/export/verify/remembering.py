"""What each moment should make of a memory.

A moment is judged from the memory that the export had before it, and each reading from the export's
own earlier ones. So a difference in rounding is never carried into the rest of a sequence.
"""

from __future__ import annotations

from itertools import repeat
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.brain.quantized.rules import evaluate
from npcbrain.export.verify.rounding import Rounding
from npcbrain.export.verify.trial import Answers, Trial

_LAST_BITS = 4e-7  # relative: about three steps of a float32


@np.errstate(all="ignore")
def remembered(trial: Trial, answers: Answers, before: Doubles, rounding: Rounding) -> Doubles:
    """[2, cases, state + memory]: the state and the memory after it, and how far each may be off.

    The dice and the previous decision are left as they were `before`.
    """
    whole, record, recall = trial.build.whole, trial.build.record, trial.build.recall
    inputs, size = trial.states.astype(np.int64 if whole else np.float32), len(record.state)
    given = np.hstack([inputs, np.zeros((len(inputs), len(record.memory))), before])
    memories = before.astype(np.int64 if whole else np.float64).tolist()
    fresh = [*map(recall.slots.begin, memories)]
    ticks = [*map(recall.tick, memories, inputs.tolist(), fresh, repeat(trial.takes_doubles))]
    wanted, room = np.hstack([given[:, :size], memories]), np.zeros(given.shape)

    values: Any = whole.values(answers.state.astype(np.int64)) if whole else rounding.states
    for place, (spec, at) in enumerate(
        zip(recall.memory, recall.places, strict=True), inputs.shape[1]
    ):
        args: list[Any] = [arg.evaluate(rounding.states) for arg in spec.args]
        if whole:
            args = [evaluate(term, values) for term in whole.form.formulas.values[place]]
        own = np.r_[place, size + at : size + at + spec.slots]
        slots, each = wanted[:, own[1:]], np.transpose(args).tolist() if args else repeat(())
        moments: Any = zip(
            slots.astype(inputs.dtype if whole else float).tolist(),
            each,
            ticks,
            fresh,
            strict=False,
        )
        wanted[:, own] = [[recall.advance(spec, x, 0, *moment), *x] for x, *moment in moments]
        if spec.op == "smooth" or any(map(rounding.is_inexact, spec.args[:1])):
            # The share of a smooth is a power. Its error is rounded again, as is that of a change.
            sizes = np.abs([args[0], slots[:, 0]])
            off = _LAST_BITS * np.where(sizes < 1e37, sizes, 0).sum(axis=0) + 1e-37
            off += np.nan_to_num(np.ptp(rounding.range_of(spec.args[0]), axis=0))
            room[:, own] = 0 if spec.args[0].is_condition else off[:, None]
    for echo, phase in recall.echoes.items():
        wanted[:, size + recall.places[echo]] = wanted[:, size + recall.places[phase]]
    if trial.takes_doubles and not (answers.has_doubles or whole):  # a 32-bit Lua
        room += np.nan_to_num(abs(wanted - wanted.astype(np.float32)))
    return np.stack([np.where(trial.skipped[:, None], given, wanted), room])


def noted(trial: Trial, memories: Doubles, results: Doubles, dice: Doubles) -> Doubles:
    """[cases, memory] with these decisions and dice in them."""
    recall, noted = trial.build.recall, memories.copy()
    kept = results if trial.build.whole else results.astype(np.float32)
    for spec, at in zip(recall.memory, recall.places, strict=True):
        if spec.op == "decided":
            noted[:, at] = kept[:, spec.result]
    noted[:, recall.slots.end :] = dice
    return np.where(trial.skipped[:, None], memories, noted)
