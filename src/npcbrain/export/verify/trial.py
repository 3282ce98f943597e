"""What an export is asked, and what it answers. A driver reads and writes them as plain doubles.

In:   the numbers of steps and of cases; with learning, a table to load; the steps; the cases.
Out:  the self-test's result; with learning, whether the table fitted, and the table after the
      steps; each case's answer; from C and C#, the crowd's decisions.

A step is inputs, targets and a rate. A case is inputs, a mask, the current action, a margin, a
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
from npcbrain.brain.quantized.form import ONE
from npcbrain.export.build import Build

_STEPS = 8


@dataclass(frozen=True)
class Trial:
    build: Build
    states: Doubles  # [cases, inputs], as the export takes them
    allowed: Flags  # [cases, outputs]
    options: Doubles  # [cases, 4]: current, margin, temperature, random
    loaded: Doubles  # a table to learn from; if it does not fit, the trained one is used
    steps: Doubles  # [steps, inputs + targets + 1]
    distinct: int  # how many states there are before they come again

    def stream(self) -> Doubles:
        cases = np.column_stack([self.states, self.allowed, self.options])
        counts = [len(self.steps), len(cases)]
        return np.concatenate([counts, self.loaded, self.steps.ravel(), cases.ravel()])


@dataclass(frozen=True)
class Answers:
    self_test: bool
    fitted: bool
    table: Doubles  # after the steps
    plain: Doubles  # [cases, results]
    varied: Doubles  # [cases, results]
    scores: Doubles  # [cases, outputs]
    forbidden: Doubles  # [cases, outputs]
    in_range: Doubles  # [cases]
    fell_back: Doubles  # [cases]
    crowd: Doubles | None  # [cases, results]


def make_trial(build: Build, target: str, states: ArrayLike, least: int = 0) -> Trial:
    """Half the cases have a mask, and most a margin or a temperature. The states come again
    with other options until there are `least` cases."""
    rows = np.asarray(states, np.float64)
    if build.whole:
        rows = build.whole.whole_states(rows[~np.isnan(rows).any(axis=1)]).astype(np.float64)
    elif target == "jass":  # Its reals have no NaN and no infinity.
        rows = rows[np.isfinite(rows).all(axis=1)]
    distinct, random = len(rows), np.random.default_rng(0)
    rows = np.resize(rows, (max(distinct, least), rows.shape[1]))
    count, outputs = len(rows), len(build.output_names)
    allowed = (random.random((count, outputs)) < 0.6) | (random.random((count, 1)) < 0.5)
    options = np.zeros((count, 4))
    if build.chooses and target not in ("onnx", "sentis"):
        options = _options(build, count, random)
    loaded, steps = np.zeros(0), np.zeros((0, 0))
    if build.learn:
        loaded = build.table.numbers().astype(np.float64)
        steps = _steps(build, rows[random.integers(count, size=_STEPS)], random)
    return Trial(build, rows, allowed | (build.kind == "axes"), options, loaded, steps, distinct)


def _options(build: Build, count: int, random: np.random.Generator) -> Doubles:
    """Temperatures run from next to nothing, and many random numbers are at an edge."""
    drawn = random.uniform([0, 0, -3, 0], [len(build.output_names), 1, 1, 1], (count, 4))
    at_edge = random.random((count, 2)) < [0.1, 0.4]
    drawn[:, 2] = 10 ** np.where(at_edge[:, 0], random.choice([-9, 3], count), drawn[:, 2])
    drawn[:, 3] = np.where(at_edge[:, 1], random.choice([0, 0, 0, 1, 1, -1, 2], count), drawn[:, 3])
    drawn[:, 1:3] *= random.random((count, 2)) < [0.3, 0.6]
    scaled = np.ceil(drawn[:, 1:] * ONE) if build.integer else drawn[:, 1:].astype(np.float32)
    return np.column_stack([np.floor(drawn[:, 0]), scaled])


def _steps(build: Build, states: Doubles, random: np.random.Generator) -> Doubles:
    shape = (len(states), build.result_count)
    if isinstance(build.head, AxesHead):
        low, high = np.array([(axis.min, axis.max) for axis in build.head.axes]).T
        targets = low + (high - low) * random.uniform(-0.2, 1.2, shape)
    else:
        targets = random.integers(len(build.output_names) if build.chooses else 2, size=shape) * 1.0
    return np.column_stack([states, targets, np.full(len(states), build.record.learning.rate)])


def read_answers(trials: list[Trial], stream: Doubles, *, crowd: bool) -> list[Answers]:
    """Raises `ValueError` unless the stream holds exactly the trials' answers."""
    at = 0

    def take(*shape: int) -> Doubles:
        nonlocal at
        start, at = at, at + int(np.prod(shape))
        return stream[start:at].reshape(shape)

    answers = []
    for trial in trials:
        build, count = trial.build, len(trial.states)
        results, outputs = build.result_count, len(build.output_names)
        passed = bool(take(1)[0])
        fitted, table = (
            (bool(take(1)[0]), take(build.table.count)) if build.learn else (False, take(0))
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


def read_cases(builds: Sequence[Build], stream: Doubles) -> Iterator[list[Doubles]]:
    """For a driver in Python, where nothing learns: the states, masks and options of each."""
    for build in builds:
        inputs, outputs = len(build.input_names), len(build.output_names)
        end = 2 + int(stream[1]) * (inputs + outputs + 4)
        yield np.hsplit(stream[2:end].reshape(-1, inputs + outputs + 4), [inputs, inputs + outputs])
        stream = stream[end:]
