"""What each moment should make of a memory.

A moment is judged from the memory that the export had before it, and each reading from the export's
own earlier ones. So a difference in rounding is never carried into the rest of a sequence.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.memory import advance
from npcbrain.brain.quantized import memory as whole_memory
from npcbrain.brain.quantized.rules import evaluate
from npcbrain.brain.record import Record
from npcbrain.export.build import Build
from npcbrain.export.verify.rounding import LAST_BITS
from npcbrain.export.verify.trial import Answers, Trial


def _before(trial: Trial, answers: Answers) -> Doubles:
    """[cases, memory]: what each moment began with."""
    earlier = np.roll(answers.memory, 1, axis=0)
    return np.where(trial.starts[:, :1] > 0, trial.starts[:, 1:], earlier)


def sound(trial: Trial, answers: Answers) -> Flags:
    """[cases]: where neither the memory nor the clock takes a moment out of range."""
    recall, memories = trial.build.recall, _before(trial, answers).tolist()
    if trial.build.integer:
        return np.array([recall.slots.fit(kept) for kept in memories])
    moments = zip(memories, answers.state.tolist(), strict=True)
    return np.array([recall.is_sound(*moment, trial.takes_doubles) for moment in moments])


@np.errstate(all="ignore")
def remembered(trial: Trial, answers: Answers, copies: list[Record]) -> Doubles:
    """[3, cases, state + memory]: the state and the memory after it; then the least and the most
    that rounding allows. The previous decision's slots are those from before; see `noted`."""
    build, record, recall = trial.build, trial.build.record, trial.build.recall
    kind: Any = np.int64 if build.integer else np.float32
    before = _before(trial, answers)
    inputs, size = trial.states.astype(kind), len(record.state)
    wanted = np.hstack([inputs, np.zeros((len(inputs), len(record.memory))), before])
    rows = np.flatnonzero(~np.isnan(inputs[:, recall.required]).any(axis=1))
    states: Any = answers.state[rows].astype(kind)
    memories = before[rows].astype(np.int64 if build.integer else np.float64).tolist()
    fresh = [recall.slots.begin(kept) for kept in memories]
    ticks = [*map(partial(_tick, trial), memories, inputs[rows].tolist(), fresh)]
    wanted[rows, size:] = before = np.reshape(memories, (len(rows), -1))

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
            moments = zip(slots.tolist(), ticks, fresh, *(x.tolist() for x in args), strict=True)
            tries.append(np.reshape([_advanced(build, form, *x) for x in moments], (len(rows), -1)))
        if trial.takes_doubles and not answers.has_doubles and not build.integer:  # a 32-bit Lua
            tries.append(tries[0].astype(np.float32).astype(np.float64))
        if spec.op == "smooth":  # Its share is a power.
            sizes = np.abs(np.stack([args[0], slots[:, 0]]))
            room = LAST_BITS * np.where(sizes < 1e37, sizes, 0).sum(axis=0)[:, None] + 1e-37
        own = np.ix_(rows, np.r_[place, size + at : size + at + spec.slots])
        bounds[0][own] = tries[0]
        bounds[1][own], bounds[2][own] = np.min(tries, 0) - room, np.max(tries, 0) + room
    return bounds


def _tick(trial: Trial, kept: list[Any], inputs: list[Any], fresh: bool) -> Any:
    recall = trial.build.recall
    if not trial.build.integer:
        return recall.tick(kept, inputs, fresh, trial.takes_doubles)
    return 1 if recall.clock is None else whole_memory.tick(kept, inputs[recall.clock], fresh)


def _advanced(
    build: Build, spec: Any, kept: list[Any], tick: Any, fresh: bool, *args: Any
) -> list[float]:
    step: Any = whole_memory.advance if build.integer else advance
    return [step(spec, kept, 0, args, tick, fresh), *kept]


def noted(trial: Trial, memories: Doubles, results: Doubles) -> Doubles:
    """[3, cases, memory] with these decisions in them."""
    build, memories = trial.build, memories.copy()
    rows = ~np.isnan(trial.states[:, build.recall.required]).any(axis=1)
    kept = results if build.integer else results.astype(np.float32)
    for spec, at in zip(build.record.memory, build.recall.places, strict=True):
        if spec.op == "decided":
            memories[:, rows, at] = kept[rows, spec.result]
    return memories
