"""What each moment should make of a memory.

A moment is judged from the memory that the export had before it, and each reading from the export's
own earlier ones. So a difference in rounding is never carried into the rest of a sequence.
"""

from __future__ import annotations

from itertools import repeat
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.quantized.rules import evaluate
from npcbrain.brain.record import Record
from npcbrain.export.verify.rounding import LAST_BITS
from npcbrain.export.verify.trial import Answers, Trial, begun


def before(trial: Trial, answers: Answers) -> Doubles:
    """[cases, memory]: what each moment began with."""
    earlier = np.roll(answers.memory, 1, axis=0)
    return np.where(trial.starts[:, :1] > 0, begun(trial.build, trial.starts)[:, 1:], earlier)


def sound(trial: Trial, answers: Answers) -> Flags:
    """[cases]: where neither the memory nor the clock takes a moment out of range."""
    recall, memories = trial.build.recall, before(trial, answers).tolist()
    moments = zip(memories, answers.state.tolist(), strict=True)
    return np.array([recall.is_sound(*moment, trial.takes_doubles) for moment in moments])


@np.errstate(all="ignore")
def remembered(trial: Trial, answers: Answers, copies: list[Record]) -> Doubles:
    """[3, cases, state + memory]: the state and the memory after it; then the least and the most
    that rounding allows. The previous decision's slots are those from before; see `noted`."""
    build, record, recall = trial.build, trial.build.record, trial.build.recall
    kind: Any = np.int64 if build.integer else np.float32
    kept = before(trial, answers)
    inputs, size = trial.states.astype(kind), len(record.state)
    wanted = np.hstack([inputs, np.zeros((len(inputs), len(record.memory))), kept])
    rows = np.flatnonzero(~np.isnan(inputs[:, recall.required]).any(axis=1))
    states: Any = answers.state[rows].astype(kind)
    memories = kept[rows].astype(np.int64 if build.integer else np.float64).tolist()
    fresh = [*map(recall.slots.begin, memories)]
    ticks = [*map(recall.tick, memories, inputs[rows].tolist(), fresh, repeat(trial.takes_doubles))]
    wanted[rows, size:] = kept = np.reshape(memories, (len(rows), -1))

    bounds = np.stack([wanted] * 3)
    for index, (spec, at) in enumerate(zip(record.memory, build.recall.places, strict=True)):
        place, slots = len(record.inputs) + index, kept[:, at : at + spec.slots]
        tries: list[Doubles] = []
        room = np.zeros((len(rows), 1))
        for form in dict.fromkeys(each.memory[index] for each in (record, *copies)):
            args: list[Any]
            if build.whole:
                values, terms = build.whole.values(states), build.whole.form.formulas.values[place]
                form, args = recall.memory[index], [evaluate(term, values) for term in terms]
            else:
                args = [arg.evaluate(states) for arg in form.args]
            given = np.transpose(args).tolist() if args else [()] * len(rows)
            moments = zip(slots.tolist(), given, ticks, fresh, strict=True)
            read = [
                [recall.advance(form, x, 0, own, tick, new), *x] for x, own, tick, new in moments
            ]
            tries.append(np.reshape(read, (len(rows), -1)))
        if trial.takes_doubles and not answers.has_doubles and not build.integer:  # a 32-bit Lua
            tries.append(tries[0].astype(np.float32).astype(np.float64))
        if spec.op == "smooth":  # Its share is a power.
            sizes = np.abs(np.stack([args[0], slots[:, 0]]))
            room = LAST_BITS * np.where(sizes < 1e37, sizes, 0).sum(axis=0)[:, None] + 1e-37
        own = np.ix_(rows, np.r_[place, size + at : size + at + spec.slots])
        bounds[0][own] = tries[0]
        bounds[1][own], bounds[2][own] = np.min(tries, 0) - room, np.max(tries, 0) + room
    for echo, phase in recall.echoes.items():
        bounds[:, rows, size + recall.places[echo]] = bounds[:, rows, size + recall.places[phase]]
    return bounds


def noted(trial: Trial, memories: Doubles, results: Doubles, dice: Doubles) -> Doubles:
    """[3, cases, memory] with these decisions and dice in them."""
    build, memories = trial.build, memories.copy()
    rows = ~np.isnan(trial.states[:, build.recall.required]).any(axis=1)
    kept = results if build.integer else results.astype(np.float32)
    for spec, at in zip(build.record.memory, build.recall.places, strict=True):
        if spec.op == "decided":
            memories[:, rows, at] = kept[rows, spec.result]
    if slots := build.recall.slots.dice:
        memories[:, rows, slots] = dice[rows]
    return memories
