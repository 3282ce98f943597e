"""What each moment should make of a memory.

A moment is judged from the memory that the export had before it, and each reading from the export's
own earlier ones. So a difference in rounding is never carried into the rest of a sequence.
"""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.brain.memory import advance
from npcbrain.brain.quantized import memory as whole_memory
from npcbrain.brain.quantized.rules import SUM_MAX, evaluate
from npcbrain.brain.record import Record
from npcbrain.export.build import Build
from npcbrain.export.verify.rounding import LAST_BITS
from npcbrain.export.verify.trial import Answers, Trial


@np.errstate(all="ignore")
def remembered(trial: Trial, answers: Answers, copies: list[Record]) -> Doubles:
    """[3, cases, state + memory]: the state and the memory after it; then the least and the most
    that rounding allows. The previous decision's slots are those from before; see `noted`."""
    build, record = trial.build, trial.build.record
    kind: Any = np.int64 if build.integer else np.float32
    earlier = np.roll(answers.memory, 1, axis=0)
    before = np.where(trial.starts[:, :1] > 0, trial.starts[:, 1:], earlier).astype(kind)
    inputs, size = trial.states.astype(kind), len(record.state)
    wanted = np.hstack([inputs, np.zeros((len(inputs), len(record.memory))), before])
    rows = np.flatnonzero(~np.isnan(inputs[:, build.recall.required]).any(axis=1))
    states: Any = answers.state[rows].astype(kind)
    before = before[rows]
    fresh, elapsed = before[:, 0] == 0, np.ones(len(rows), kind)
    wanted[rows, size] = 1
    if record.clock is not None:
        time = inputs[rows, record.clock]
        wanted[rows, size + 1] = time = time.clip(-SUM_MAX, SUM_MAX) if build.integer else time
        elapsed = np.where((time > before[:, 1]) & ~fresh, time - before[:, 1], 0)

    bounds = np.stack([wanted] * 3)
    for index, (spec, at) in enumerate(zip(record.memory, build.recall.places, strict=True)):
        place, slots = len(record.inputs) + index, before[:, at : at + spec.slots]
        tries: list[Doubles] = []
        room = np.zeros((len(rows), 1))
        for form in dict.fromkeys(each.memory[index] for each in (record, *copies)):
            args: list[Any]
            if build.whole:
                values, terms = build.whole.values(states), build.whole.form.formulas.values[place]
                form, args = build.whole.memory[index], [evaluate(term, values) for term in terms]
            else:
                args = [arg.evaluate(states) for arg in form.args]
            moments = zip(
                slots.tolist(),
                elapsed.tolist(),
                fresh.tolist(),
                *(x.tolist() for x in args),
                strict=True,
            )
            tries.append(np.reshape([_advanced(build, form, *x) for x in moments], (len(rows), -1)))
        if spec.op == "smooth":  # Its share is a power.
            sizes = np.abs(np.stack([args[0], slots[:, 0]]))
            room = LAST_BITS * np.where(sizes < 1e37, sizes, 0).sum(axis=0)[:, None] + 1e-37
        own = np.ix_(rows, np.r_[place, size + at : size + at + spec.slots])
        bounds[0][own] = tries[0]
        bounds[1][own], bounds[2][own] = np.min(tries, 0) - room, np.max(tries, 0) + room
    return bounds


def _advanced(
    build: Build, spec: Any, slots: list[Any], elapsed: Any, fresh: bool, *args: Any
) -> list[float]:
    if build.integer:
        read: float = whole_memory.advance(spec, slots, 0, args, elapsed, fresh)
        return [read, *slots]
    kept = array("f", slots)
    return [advance(spec, kept, 0, args, elapsed, fresh), *kept]


def noted(trial: Trial, memories: Doubles, results: Doubles) -> Doubles:
    """[3, cases, memory] with these decisions in them."""
    build, memories = trial.build, memories.copy()
    rows = ~np.isnan(trial.states[:, build.recall.required]).any(axis=1)
    kept = results if build.integer else results.astype(np.float32)
    for spec, at in zip(build.record.memory, build.recall.places, strict=True):
        if spec.op == "decided":
            memories[:, rows, at] = kept[rows, spec.result]
    return memories
