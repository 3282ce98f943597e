"""What an export is asked, and what it answers. A driver reads and writes them as plain doubles.

In:   the numbers of lessons and of cases; with learning, a table to load; the lessons; the cases.
Out:  the self-test's result; with learning, whether the table fitted, and the table after the
      lessons; each case's answer; from C and C#, the crowd's decisions.

A lesson is inputs, targets and a rate. A case is inputs, a mask, the current action, a margin, a
temperature and a random number. Its answer is the plain decision by the trained weights, then the
one with all options and the learned weights: its outputs, scores, forbidden, in_range, fell_back.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.fields import Doubles, Flags
from npcbrain.brain.heads import AxesHead
from npcbrain.brain.integer_form import ONE
from npcbrain.export.plan import Plan

_LESSONS = 8


@dataclass(frozen=True)
class Trial:
    plan: Plan
    states: Doubles  # [cases, inputs], as the export takes them
    allowed: Flags  # [cases, outputs]
    options: Doubles  # [cases, 4]: current, margin, temperature, random
    loaded: Doubles  # a table to learn from; if it does not fit, the trained one is used
    lessons: Doubles  # [lessons, inputs + targets + 1]

    def stream(self) -> Doubles:
        cases = np.column_stack([self.states, self.allowed, self.options])
        counts = [len(self.lessons), len(cases)]
        return np.concatenate([counts, self.loaded, self.lessons.ravel(), cases.ravel()])


@dataclass(frozen=True)
class Answers:
    self_test: bool
    fitted: bool
    table: Doubles  # after the lessons
    plain: Doubles  # [cases, results]
    varied: Doubles  # [cases, results]
    scores: Doubles  # [cases, outputs]
    forbidden: Doubles  # [cases, outputs]
    in_range: Doubles  # [cases]
    fell_back: Doubles  # [cases]
    crowd: Doubles | None  # [cases, results]


def make_trial(plan: Plan, target: str, states: ArrayLike) -> Trial:
    """Half the cases have a mask, and half, in another order, a margin or a temperature."""
    rows = np.asarray(states, np.float64)
    if plan.whole:
        rows = plan.whole.whole_states(rows[~np.isnan(rows).any(axis=1)]).astype(np.float64)
    elif target == "jass":  # Its reals have no NaN and no infinity.
        rows = rows[np.isfinite(rows).all(axis=1)]
    random = np.random.default_rng(0)
    count, outputs = len(rows), len(plan.output_names)
    allowed = (random.random((count, outputs)) < 0.6) | (random.random((count, 1)) < 0.5)
    options = np.zeros((count, 4))
    if plan.chooses and target not in ("onnx", "sentis"):
        drawn = random.uniform([0, 0, 0.25, 0], [outputs, 1, 4, 1], (count, 4))
        drawn[:, 1:3] *= random.random((count, 2)) < 0.3
        scaled = np.floor(drawn[:, 1:] * ONE) if plan.integer else drawn[:, 1:].astype(np.float32)
        options = np.column_stack([np.floor(drawn[:, 0]), scaled])
    loaded, lessons = np.zeros(0), np.zeros((0, 0))
    if plan.learn:
        loaded = plan.table.numbers().astype(np.float64)
        lessons = _lessons(plan, rows[random.integers(count, size=_LESSONS)], random)
    return Trial(plan, rows, allowed | (plan.kind == "axes"), options, loaded, lessons)


def _lessons(plan: Plan, states: Doubles, random: np.random.Generator) -> Doubles:
    shape = (len(states), plan.result_count)
    if isinstance(plan.head, AxesHead):
        low, high = np.array([(axis.min, axis.max) for axis in plan.head.axes]).T
        targets = low + (high - low) * random.uniform(-0.2, 1.2, shape)
    else:
        targets = random.integers(len(plan.output_names) if plan.chooses else 2, size=shape) * 1.0
    return np.column_stack([states, targets, np.full(len(states), plan.record.learning.rate)])


def read_answers(trials: list[Trial], stream: Doubles, *, crowd: bool) -> list[Answers]:
    """Raises `ValueError` unless the stream holds exactly the trials' answers."""
    at = 0

    def take(*shape: int) -> Doubles:
        nonlocal at
        start, at = at, at + int(np.prod(shape))
        return stream[start:at].reshape(shape)

    answers = []
    for trial in trials:
        plan, count = trial.plan, len(trial.states)
        results, outputs = plan.result_count, len(plan.output_names)
        passed = bool(take(1)[0])
        fitted, table = (
            (bool(take(1)[0]), take(plan.table.count)) if plan.learn else (False, take(0))
        )
        cases = take(count, 2 * results + 2 * outputs + 2)
        parts = np.hsplit(cases[:, :-2], np.cumsum([results, results, outputs]))
        plain, varied, scores, forbidden = parts
        flags = cases[:, -2], cases[:, -1]
        many = take(count, results) if crowd else None
        answers.append(
            Answers(passed, fitted, table, plain, varied, scores, forbidden, *flags, many)
        )
    if at != len(stream):
        raise ValueError("the answers are too long")
    return answers


def read_cases(plans: Sequence[Plan], stream: Doubles) -> Iterator[list[Doubles]]:
    """For a driver in Python, where nothing learns: the states, masks and options of each."""
    for plan in plans:
        inputs, outputs = len(plan.input_names), len(plan.output_names)
        end = 2 + int(stream[1]) * (inputs + outputs + 4)
        yield np.hsplit(stream[2:end].reshape(-1, inputs + outputs + 4), [inputs, inputs + outputs])
        stream = stream[end:]
