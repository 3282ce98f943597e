"""Comparing an export's answers with Python's.

In integer mode all must be equal. Otherwise a decision may differ only in a near tie: where moving
the logits by a relative `TOLERANCE` would give it; or where `rounding.py` has doubts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Arithmetic, Decisions, played, vary_results
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.heads import result_sections, sections
from npcbrain.brain.learning import learn
from npcbrain.brain.record import Record
from npcbrain.export.net import Net
from npcbrain.export.table import Table, with_layers
from npcbrain.export.verify.remembering import noted, remembered
from npcbrain.export.verify.rounding import Rounding
from npcbrain.export.verify.trial import Answers, Trial, begun

TOLERANCE = 1e-4


def judge(trial: Trial, answers: Answers) -> tuple[list[str], int]:
    """A sentence for each kind of fault, and the number of states that differ in a near tie."""
    build, record = trial.build, trial.build.record
    faults = [] if answers.self_test else ["Its self-test failed."]
    if build.learn:
        if not np.isfinite(answers.table).all():
            return [*faults, "Learning made weights that are not finite."], 0
        faults += _learning_faults(trial, answers)
        record = with_layers(record, answers.table)
    states = answers.state if build.memory_count else trial.states
    plain = _decide(trial, build.record, states, None)
    made = _decide(trial, record, states, trial.allowed)
    with np.errstate(over="ignore"):
        rounding = Rounding(record, states.astype(np.float32), has_doubles=answers.has_doubles)
    doubts, ties = rounding.doubts[:, None], np.zeros(len(states), bool)
    loaded = begun(build, trial.starts)
    memories = np.where(loaded[:, :1], loaded[:, 1:], np.roll(answers.memory, 1, axis=0))
    by_plain = _play(trial, plain, 0 * trial.options, memories)
    by_options = _play(trial, made, trial.options, memories)

    def check(what: str, got: Doubles, wanted: Any, room: Any = 0, excused: Any = doubts) -> None:
        got, wanted = np.column_stack([got]), np.column_stack([wanted]).astype(np.float64)
        right = np.isclose(got, wanted, rtol=0, atol=np.nan_to_num(room), equal_nan=True)
        ties[:] |= (~right & excused).any(axis=1)
        wrong = np.flatnonzero(~(right | excused).all(axis=1))
        if len(wrong):
            row = wrong[0]
            faults.append(
                f"{what} differ in {len(wrong):,} of {len(right):,} cases: for the inputs "
                f"{trial.states[row].tolist()} it gave {got[row].tolist()}, and Python "
                f"{wanted[row].tolist()}."
            )

    in_range, size = made.in_range, states.shape[1]
    if build.memory_count:
        after, room = remembered(trial, answers, memories, rounding)
        check("States", states, after[:, :size], room[:, :size])
        moments = memories.tolist(), states.tolist(), repeat(trial.takes_doubles)
        in_range = in_range & [*map(build.recall.is_sound, *moments)]
    for what, which, got, kept, wanted in (
        ("Decisions", "Memories", answers.plain, answers.plain_memory, by_plain),
        ("Crowd decisions", "Crowd memories", answers.crowd, answers.crowd_memory, by_plain),
        (
            "Decisions with options",
            "Memories with options",
            answers.varied,
            answers.memory,
            by_options,
        ),
    ):
        if got is None or kept is None:
            continue
        axis_room, near = _leeway(trial, wanted, got)
        check(what, got, wanted.results, axis_room, near | doubts)
        if build.memory_count:
            check(which, kept, noted(trial, after[:, size:], got, wanted.dice), room[:, size:])
    if record.rows:
        lines = np.array([*(row.line for row in record.rows.rows), 0])
        first = lines[np.where(made.rows < 0, len(lines) - 1, made.rows).min(axis=1, keepdims=True)]
        check("Rows", answers.row, first)
    check("Scores", answers.scores, made.scores, _score_room(trial, made))
    check("Rules", answers.forbidden, ~made.permitted)
    check("The in_range flags", answers.in_range, in_range)
    check("The fell_back flags", answers.fell_back, made.fell_back)
    if record.always:
        check("The `always` rules", answers.insisted, made.insisted)
    return faults, int(ties[: trial.distinct].sum())


def _decide(trial: Trial, record: Record, states: Doubles, allowed: Flags | None) -> Decisions:
    if trial.build.whole:
        mask = True if allowed is None else allowed
        return trial.build.whole.decide_many(np.nan_to_num(states).astype(np.int64), mask)
    return Brain(record).decide_many(states, allowed if record.head.discrete else None)


class _Played(NamedTuple):
    made: Decisions
    results: Doubles  # [cases, results]
    options: Doubles  # [cases, groups + 3], with what the dice of `sample` make of them
    dice: Doubles  # [cases, 3] afterwards, or no columns


def _play(trial: Trial, made: Decisions, options: Doubles, memories: Doubles) -> _Played:
    """Python's results under the options, with the dice that each case began with."""
    build, options, memories = trial.build, options.copy(), memories.copy()
    mode = build.whole or Arithmetic(build.record, sections(build.head))
    results = made.outputs.reshape(len(options), -1).astype(np.float64)
    for row in np.flatnonzero(options[:, -3:-1].any(axis=1) | build.record.has_dice).tolist():
        currents, rest = options[row, :-3].astype(int).tolist(), options[row, -3:].tolist()
        given = currents, *(map(int, rest) if build.integer else rest)
        roll = partial(build.recall.roll, memories[row])
        results[row], (_, *options[row, -3:]) = played(mode, made, row, roll, given)
    return _Played(made, results, options, memories[:, build.recall.slots.end :])


def _score_room(trial: Trial, made: Decisions) -> Doubles:
    """[cases, 1]: how far a score may be off. A linear one has no bound to be measured by."""
    record = trial.build.record
    if trial.build.whole:
        return np.zeros((len(made.scores), 1))
    is_linear = record.layers and record.activation_of(sections(record.head)[-1].head) == "linear"
    largest = np.abs(made.scores).max(axis=1, keepdims=True)
    return np.asarray(TOLERANCE * (1 + np.where(bool(is_linear), largest, 0)))


def _leeway(trial: Trial, python: _Played, got: Doubles) -> tuple[Doubles, Flags]:
    """Each [cases, results]: how far an axis may be off, and where the rest is a near tie."""
    record, wanted = trial.build.record, python.results
    room, excused = np.zeros(got.shape), np.zeros(got.shape, bool)
    mode, by_score = Arithmetic(record, sections(record.head)), _score_room(trial, python.made)
    for result, (_, head, own, at) in enumerate(result_sections(record.head)):
        if not head.discrete:
            room[:, at] = by_score * (abs(head.outputs[0].factor) + 0.01 * abs(wanted[:, at]))  # type: ignore[union-attr]
        elif not trial.build.whole:
            differs = (got != wanted)[:, result] & python.made.open[:, own].any(axis=1)
            for row in np.flatnonzero(differs).tolist():
                favoured = np.zeros(len(record.head.outputs), bool)
                favoured[own] = head.taken(
                    head.typed(got[[row], at]) if head.exclusive else got[[row], at]
                )
                tried = _favouring(mode, python, row, favoured)
                excused[row, result] = any(x[result] == got[row, result] for x in tried)
    return room, excused


def _favouring(mode: Arithmetic, python: _Played, row: int, output: Flags) -> Iterator[list[float]]:
    """A case's results if all rounding went in favour of one output, or against a button."""
    made = Decisions(*(array[[row]] for array in vars(python.made).values()))
    *currents, margin, temperature, random = python.options[row].tolist()
    push = np.where(output, TOLERANCE, -TOLERANCE) / 2
    made.logits[:] += push * (1 + np.abs(made.logits) + temperature)
    made.scores[:] += push * (1 + np.abs(made.scores))
    outputs = np.column_stack([mode.record.head.choose(made.logits, made.scores, made.open)])
    for nudge in (-TOLERANCE, TOLERANCE):
        options = margin + nudge if margin else 0, temperature, random
        yield vary_results(mode, replace(made, outputs=outputs), 0, [*map(int, currents)], *options)


def _learning_faults(trial: Trial, answers: Answers) -> list[str]:
    record = trial.build.record
    count = len(record.state)
    for step in trial.steps:
        target = step[count] if record.head.exclusive else step[count:-1]
        record = learn(record, step[:count].astype(np.float32), target, step[-1])
    wanted = Table(Net(record), stamped=True).numbers()
    faults = [] if answers.fitted else ["It refused its own weights."]
    # Each step's rounding is carried into the next.
    if not np.allclose(answers.table, wanted, rtol=10 * TOLERANCE, atol=TOLERANCE):
        worst = np.abs(answers.table - wanted).max()
        faults.append(f"After {len(trial.steps)} steps of learning a weight is off by {worst:.2g}.")
    return faults
