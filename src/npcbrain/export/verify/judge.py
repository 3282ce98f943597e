"""Comparing an export's answers with Python's.

In integer mode all must be equal. Otherwise a decision may differ only in a near tie: where moving
the logits by a relative `TOLERANCE` would give it; or where `rounding.py` has doubts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Arithmetic, Decisions, played, vary_results
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.heads import AxesHead, ChoiceHead, result_outputs, sections
from npcbrain.brain.learning import learn
from npcbrain.brain.record import Record
from npcbrain.export.table import Table, with_layers
from npcbrain.export.verify.remembering import before, noted, remembered, sound
from npcbrain.export.verify.rounding import doubtful, nudged
from npcbrain.export.verify.trial import Answers, Trial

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
    copies = [] if build.integer else nudged(record, has_doubles=answers.has_doubles)
    with np.errstate(all="ignore"):
        doubts = doubtful(record, copies, states.astype(np.float32))
    ties, memories = np.zeros(len(states), bool), before(trial, answers)
    by_plain = _play(trial, plain, 0 * trial.options, memories)
    by_options = _play(trial, made, trial.options, memories)

    def check(
        what: str, got: Doubles, wanted: NDArray[Any], right: Flags, excused: Any = False
    ) -> None:
        right = right.reshape(len(right), -1)
        ties[:] |= (~right & excused).any(axis=1)
        wrong = np.flatnonzero(~(right | excused).all(axis=1))
        if len(wrong):
            row = wrong[0]
            faults.append(
                f"{what} differ in {len(wrong):,} of {len(right):,} cases: for the inputs "
                f"{trial.states[row].tolist()} it gave {got[row].tolist()}, and Python "
                f"{np.asarray(wanted[row], np.float64).tolist()}."
            )

    def check_within(what: str, got: Doubles, bounds: Doubles, excused: Any = False) -> None:
        wanted, low, high = bounds
        same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        check(what, got, wanted, same | ((got >= low) & (got <= high)), excused)

    if build.memory_count:
        readings, after = np.split(remembered(trial, answers, copies), [states.shape[1]], axis=2)
        check_within("States", states, readings)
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
        right, near = _compare(trial, wanted, got)
        check(what, got, wanted.results, right, near | doubts[:, None])
        if build.memory_count:  # In a doubtful moment, another row may have rolled.
            rolls = doubts[:, None] & record.has_chances
            check_within(which, kept, noted(trial, after, got, wanted.dice), rolls)
    if record.rows:
        lines = np.array([*(row.line for row in record.rows.rows), 0])
        first = lines[np.where(made.rows < 0, len(lines) - 1, made.rows).min(axis=1, keepdims=True)]
        check("Rows", answers.row, first, answers.row == first, doubts[:, None])
    close = np.abs(answers.scores - made.scores) <= _score_room(trial, made)
    check("Scores", answers.scores, made.scores, close, doubts[:, None])
    in_range = made.in_range & sound(trial, answers) if build.memory_count else made.in_range
    for what, flags, expected in (
        ("Rules", answers.forbidden, ~made.permitted),
        ("The in_range flags", answers.in_range, in_range),
        ("The fell_back flags", answers.fell_back, made.fell_back),
        *[("The `always` rules", answers.insisted, made.insisted)] * build.insists,
    ):
        check(what, flags, expected * 1.0, flags == expected, doubts[:, None])
    return faults, int(ties[: trial.distinct].sum())


def _decide(trial: Trial, record: Record, states: Doubles, allowed: Flags | None) -> Decisions:
    if trial.build.whole:
        mask = True if allowed is None else allowed
        return trial.build.whole.decide_many(np.nan_to_num(states).astype(np.int64), mask)
    return Brain(record).decide_many(states, allowed if trial.build.masks else None)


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
    return _Played(made, results, options, memories[:, build.recall.slots.dice or slice(0)])


def _score_room(trial: Trial, made: Decisions) -> Doubles:
    """[cases, 1]: how far a score may be off. A linear one has no bound to be measured by."""
    scoring = trial.build.parts[-1].scoring
    linear = bool(scoring and scoring.activation == "linear")
    size = 1 + np.abs(made.scores).max(axis=1, keepdims=True) * linear
    return np.asarray(size * (0.0 if trial.build.integer else TOLERANCE))


def _compare(trial: Trial, python: _Played, got: Doubles) -> tuple[Flags, Flags]:
    """Each [cases, results]: where `got` meets Python's results, and where it may differ."""
    build, wanted = trial.build, python.results
    right, excused = got == wanted, np.zeros(got.shape, bool)
    if build.integer:
        return right, excused
    mode, room = Arithmetic(build.record, sections(build.head)), _score_room(trial, python.made)
    for result, (head, own) in enumerate(result_outputs(build.head)):
        if isinstance(head, AxesHead):
            factor = abs(head.axes[own.start - mode.sections[-1].outputs.start].factor)
            within = room[:, 0] * (factor + 0.01 * np.abs(wanted[:, result]))
            right[:, result] = np.abs(got - wanted)[:, result] <= within
            continue
        for row in np.flatnonzero(~right[:, result] & python.made.open[:, own].any(axis=1)):
            taken = got[row, result]
            favoured = np.arange(len(build.output_names)) == (
                own.start + taken if isinstance(head, ChoiceHead) else own.start if taken else -1
            )
            tried = _favouring(mode, python, row, favoured)
            excused[row, result] = any(results[result] == taken for results in tried)
    return right, excused


def _favouring(mode: Arithmetic, python: _Played, row: int, output: Flags) -> Iterator[list[float]]:
    """A case's results if all rounding went in favour of one output, or against a button."""
    made = Decisions(*(array[[row]] for array in vars(python.made).values()))
    *currents, margin, temperature, random = python.options[row].tolist()
    push = np.where(output, TOLERANCE, -TOLERANCE) / 2
    made.logits[:] += push * (1 + np.abs(made.logits) + temperature)
    made.scores[:] += push * (1 + np.abs(made.scores))
    outputs = np.column_stack([mode.record.head.choose(made.logits, made.scores, made.open)])
    for nudge in (-TOLERANCE, TOLERANCE):
        options = margin and margin + nudge, temperature, random
        yield vary_results(mode, replace(made, outputs=outputs), 0, [*map(int, currents)], *options)


def _learning_faults(trial: Trial, answers: Answers) -> list[str]:
    build, record = trial.build, trial.build.record
    count = len(record.state)
    for step in trial.steps:
        target = step[count] if build.chooses else step[count:-1]
        record = learn(record, step[:count].astype(np.float32), target, step[-1])
    wanted = Table(record, None, stamped=True).numbers()
    faults = [] if answers.fitted else ["It refused its own weights."]
    # Each step's rounding is carried into the next.
    if not np.allclose(answers.table, wanted, rtol=10 * TOLERANCE, atol=TOLERANCE):
        worst = np.abs(answers.table - wanted).max()
        faults.append(f"After {len(trial.steps)} steps of learning a weight is off by {worst:.2g}.")
    return faults
