"""What an export is asked, and what it answers. A driver reads and writes them as plain doubles.

In:   the numbers of steps and of cases; with learning, a table to load; the steps; the cases.
Out:  the self-test's result; with learning, whether the table fitted, and the table after the
      steps; each case's answer; from C and C#, the crowd's decisions.

A step is a state, targets and a rate. A case is inputs, a mask, the current action of each group
(or one 0), a margin, a temperature and a random number. Its answer is the plain decision by the
trained weights, then the one with all options and the learned weights: its results, scores,
forbidden, in_range, fell_back, with a table the row's line or 0, and with `always` rules insisted.

With memory, the cases are the moments of one character, and the plain decision and the crowd each
get a copy of its memory. A case then ends in a flag and a memory: if the flag is set, the character
loads that, or if it begins with 0, is reset with its next number as the seed. An answer ends in the
state, the copy and the character's memory; and the crowd's decisions are followed by its memories.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.dice import seeded
from npcbrain.brain.fields import Doubles, Flags, Indices
from npcbrain.brain.heads import action_sets, sections
from npcbrain.brain.quantized.form import ONE
from npcbrain.brain.unbounded import is_unbounded, usual_range
from npcbrain.export.build import Build
from npcbrain.export.targets.onnx import undrawn
from npcbrain.export.verify.moments import moments

_STEPS = 8


@dataclass(frozen=True)
class Trial:
    build: Build
    states: Doubles  # [cases, inputs], as the export takes them
    allowed: Flags  # [cases, outputs]
    options: Doubles  # [cases, groups + 3]: current, margin, temperature, random
    loaded: Doubles  # a table to learn from; if it does not fit, the trained one is used
    steps: Doubles  # [steps, state + targets + 1]
    distinct: int  # how many states there are before they come again
    starts: Doubles  # [cases, 1 + memory]: the flag and the memory
    takes_doubles: bool  # the language passes a clock with 64 bits

    @property
    def skipped(self) -> Flags:
        """[cases]: a moment that is not remembered."""
        return np.asarray(np.isnan(self.states[:, self.build.recall.required]).any(axis=1))

    def stream(self) -> Doubles:
        cases = np.column_stack([self.states, self.allowed, self.options])
        cases = np.hstack([cases, self.starts]) if self.build.memory_count else cases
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
    in_range: Doubles  # [cases, 1]
    fell_back: Doubles  # [cases, 1]
    row: Doubles  # [cases, 1], or no column
    insisted: Doubles  # [cases, outputs], or no columns; so too the next without a memory
    state: Doubles  # [cases, state]
    plain_memory: Doubles  # [cases, memory], afterwards
    memory: Doubles
    crowd: Doubles | None  # [cases, results]
    crowd_memory: Doubles | None
    has_doubles: bool  # in which the runtime works out `hypot`


def make_trial(build: Build, target: str, states: ArrayLike, least: int = 0) -> Trial:
    """Half the cases have a mask, and most a margin or a temperature. The states come again
    with other options until there are `least` cases."""
    is_graph = target in ("onnx", "sentis")
    build = undrawn(build) if is_graph else build
    rows, record = np.asarray(states, np.float64), build.record
    absent = np.isnan(rows) & [spec.optional for spec in record.state]
    if build.integer:
        rows = rows[(absent | ~np.isnan(rows)).all(axis=1)]
    elif target == "jass":  # Its reals have no NaN and no infinity.
        rows = rows[(absent | np.isfinite(rows)).all(axis=1)]
    distinct, random = len(rows), np.random.default_rng(0)
    rows = np.resize(rows, (max(distinct, least), rows.shape[1]))
    if build.memory_count:
        inputs, starts = moments(build, rows, random)
        distinct = len(inputs)
    else:
        inputs = build.whole.whole_states(rows).astype(np.float64) if build.whole else rows
        starts = np.zeros((len(rows), 0))
    count, outputs = len(inputs), len(record.head.outputs)
    allowed = (random.random((count, outputs)) < 0.6) | (random.random((count, 1)) < 0.5)
    options = _options(build, count, random)
    if is_graph or not build.masks:
        options[:] = 0
    loaded, steps = np.zeros(0), np.zeros((0, 0))
    if build.learn:
        loaded = build.table.numbers().astype(np.float64)
        steps = _steps(build, rows[random.integers(len(rows), size=_STEPS)], random)
    allowed |= not record.head.discrete
    return Trial(
        build, inputs, allowed, options, loaded, steps, distinct, starts, target in ("lua", "js")
    )


def _options(build: Build, count: int, random: np.random.Generator) -> Doubles:
    """Temperatures run from next to nothing, and many random numbers are at an edge."""
    sizes = [own.stop - own.start for own in action_sets(build.record.head)]
    drawn = random.uniform([0, -3, 0], [bool(sizes), 1, 1], (count, 3))
    at_edge = random.random((count, 2)) < [0.1, 0.4]
    drawn[:, 1] = 10 ** np.where(at_edge[:, 0], random.choice([-9, 3], count), drawn[:, 1])
    drawn[:, 2] = np.where(at_edge[:, 1], random.choice([0, 0, 0, 1, 1, -1, 2], count), drawn[:, 2])
    drawn[:, :2] *= random.random((count, 2)) < [0.3, 0.6]
    scaled = np.ceil(drawn * ONE) if build.integer else drawn.astype(np.float32)
    return np.column_stack([random.integers(sizes or 1, size=(count, len(sizes) or 1)), scaled])


def _steps(build: Build, states: Doubles, random: np.random.Generator) -> Doubles:
    targets = []
    for _, head, _, _ in sections(build.record.head):
        even = np.zeros((len(states), len(head.outputs)))
        drawn = head.sample(even, even == 0, random)
        # Some of an axis's targets lie past its range.
        targets.append(drawn if head.discrete else drawn + 0.4 * (drawn - drawn.mean(axis=0)))
    for column, spec in zip(states.T, build.record.state, strict=False):
        if is_unbounded(spec):  # One step at its far end would wreck the weights.
            column[:] = column.clip(*usual_range(spec)).astype(np.float32)
    rates = np.full(len(states), build.record.learning.rate)
    return np.column_stack([states, *targets, rates])


def read_answers(
    trials: list[Trial], stream: Doubles, *, crowd: bool, has_doubles: bool
) -> list[Answers]:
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
        size = build.memory_count
        widths = [results, results, outputs, outputs, 1, 1, int(bool(build.record.rows))]
        widths.append(outputs if build.record.always else 0)
        widths += [len(build.record.state) if size else 0, size, size]
        parts = np.hsplit(take(count, sum(widths)), np.cumsum(widths[:-1]))
        many = [take(count, width) if crowd else None for width in (results, size)]
        fields: list[Any] = [passed, fitted, table, *parts, *many, has_doubles]
        answers.append(Answers(*fields))
    if at != len(stream):
        raise ValueError("the answers are too long")
    return answers


def read_cases(builds: Sequence[Build], stream: Doubles) -> Iterator[list[Doubles]]:
    """For a driver in Python, where nothing learns: inputs, masks, options and starts."""
    for build in builds:
        widths = [len(build.input_names), len(build.output_names), (len(build.groups) or 1) + 3]
        widths.append(build.memory_count + 1 if build.memory_count else 0)
        end = 2 + int(stream[1]) * sum(widths)
        yield np.hsplit(stream[2:end].reshape(-1, sum(widths)), np.cumsum(widths[:-1]))
        stream = stream[end:]


def begun(build: Build, starts: Doubles) -> Doubles:
    """`starts`, in which the memory of each reset is that of its seed."""
    starts = starts.copy()
    if dice := build.recall.slots.dice:
        for row in np.flatnonzero(starts[:, 0] > starts[:, 1]):
            seed, starts[row, 2] = int(starts[row, 2]), 0
            starts[row, 1:][dice] = seeded(seed)
    return starts


def in_waves(starts: Doubles, answer: Callable[[Indices, Doubles], Doubles]) -> Doubles:
    """For a driver that decides on many rows at once: every character's first moment, then every
    second one, and so on. `answer` takes the rows and their memories."""
    if not starts.shape[1]:
        return answer(np.arange(len(starts)), starts)
    size, rows = starts.shape[1] - 1, np.flatnonzero(starts[:, 0])
    first = answer(rows, starts[rows, 1:])
    answers = np.zeros((len(starts), first.shape[1]))
    answers[rows] = first
    while len(rows := rows[np.append(starts[1:, 0], 1)[rows] == 0] + 1):
        answers[rows] = answer(rows, answers[rows - 1, -size:])
    return answers
