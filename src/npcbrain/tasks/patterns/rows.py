"""From a designer's table of patterns to a record, its rules, and a state that stands for each."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Pattern, first_patterns
from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.heads import Action, ChoiceHead
from npcbrain.brain.inputs import NEVER, UNKNOWN_CATEGORY, Input
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record
from npcbrain.tasks.derived import with_ranges
from npcbrain.tasks.outputs import refuse_forbidden
from npcbrain.tasks.patterns.cases import Cases, cut_up
from npcbrain.tasks.patterns.cells import Cells, Ways, all_of, condition
from npcbrain.tasks.tables.conditions import ANY
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

_TRIES = 40_000  # states drawn in search of one per row


def read_patterns(
    task: Task, table: Table, record: Record, results: Floats
) -> tuple[Record, tuple[Pattern, ...], Cases]:
    """`results` is [rows, results]. The record gains its ranges and its steps."""
    if task.lag or task.memory == "auto":
        raise UserError(
            f"{table.paths[0]} has cells such as * or >2, so its rows are no moments of a "
            "recording. Leave out `lag` and `memory`."
        )
    trees = [Node(op="input", index=index) for index in range(len(record.state))]
    trees += [spec.tree for spec in record.derived]
    columns: list[list[Ways]] = []
    texts: list[list[str]] = [[] for _ in results]
    for spec in record.values:
        cells = Cells(table, spec.name) if table.has(spec.name) else None
        columns.append(cells.read(spec) if cells else [None] * len(results))
        for text, word in zip(texts, cells.words if cells else (), strict=False):
            if word != ANY and cells and not spec.net:
                cells.refuse(word, f"is about {spec.name!r}, which is hidden from the net.")
            text += [f"{spec.name}: {word or 'absent'}"] * (word != ANY)
    patterns = []
    for row, text in enumerate(texts):
        parts = [condition(column[row], tree) for column, tree in zip(columns, trees, strict=True)]
        action = (
            record.head.outputs[int(results[row, 0])]
            if isinstance(record.head, ChoiceHead)
            else None
        )
        if isinstance(action, Action) and (rule := action.requires):
            if _forbids(rule, all_of("", parts), len(record.state)):
                column, rows = record.table.target or action.name, np.arange(len(texts)) == row
                refuse_forbidden(table, column, rows, action.name, rule)
            parts.append(rule.tree)  # Where it is forbidden, the next row has its turn.
        when = all_of(", ".join(text) or "any state", parts)
        patterns.append(
            Pattern(when=when, results=results[row].tolist(), place=table.short_place(row))
        )

    random = np.random.default_rng(0)
    raw = np.column_stack([_spread(spec, random, 2000) for spec in record.inputs])
    played = results[random.integers(len(results), size=len(raw))]
    states = Recall(record.inputs, record.memory, None).recorded(
        raw, np.zeros(len(raw), bool), played
    )
    for place, spec in enumerate(record.memory, len(record.inputs)):
        states[:, place] *= not spec.is_timer  # Their constants give their range.
    record = with_ranges(task, record, states, [pattern.when for pattern in patterns])
    specs, cases = cut_up(record.values, columns, results)
    return record.with_values(specs), tuple(patterns), cases


def _spread(spec: Input, random: np.random.Generator, count: int) -> Floats:
    """Evenly over its range, in round numbers."""
    digits = 2 - math.floor(math.log10(spec.max - spec.min or 1)) if spec.type == "float" else 0
    numbers = random.uniform(spec.min, spec.max, count).round(digits).clip(spec.min, spec.max)
    return np.where(random.random(count) < 0.2 * spec.optional, np.nan, numbers).astype(np.float32)


def representatives(
    record: Record, patterns: Sequence[Pattern], cases: Cases
) -> tuple[Indices, Floats]:
    """The rows that were found to win somewhere, and such a state for each."""
    random, count = np.random.default_rng(0), max(_TRIES // len(patterns), 40)
    rows = np.repeat(np.arange(len(patterns)), count)
    early = np.arange(len(rows)) % count < count / 2
    states = np.empty((len(rows), len(record.state)), np.float32)
    for place, (spec, drawn) in enumerate(
        zip(record.state, cases.draw(rows, random).T, strict=False)
    ):
        numbers = cases.points[place][drawn] if spec.net else _spread(spec, random, len(rows))
        if spec.net and spec.type in (
            "int",
            "float",
        ):  # A stretch's middle reads better than its end.
            ends = np.array([*spec.steps, spec.max, spec.max])[drawn]
            ends = np.where(ends < NEVER, ends, numbers)
            middles = np.round((numbers + ends) / 2, 3 if spec.type == "float" else 0)
            numbers = np.where(early, middles, numbers)
        plain = np.array([_constant(pattern.when.tree, place) for pattern in patterns])[rows]
        states[:, place] = np.where(np.isnan(plain), numbers, plain)
    listed = [index for index, spec in enumerate(record.inputs) if spec.values]
    known = (states[:, listed] != UNKNOWN_CATEGORY).all(axis=1)
    won = np.flatnonzero((first_patterns(patterns, states) == rows) & known)
    found, firsts = np.unique(rows[won], return_index=True)
    return found, states[won[firsts]]


def _constant(tree: Node, place: int) -> float:
    """The number that a row's plain cell gives a part of the state, or NaN."""
    for node in tree.args if tree.op == "and" else (tree,):
        if node.op == "==" and node.args[0].index == place and node.args[1].value is not None:
            return node.args[1].value
    return np.nan


def _forbids(rule: Rule, cells: Rule, size: int) -> bool:
    """Whether a row's plain cells alone break the rule."""
    state = np.array([[_constant(cells.tree, place) for place in range(size)]], np.float32)
    read = [node.index for node in rule.tree.walk() if node.index is not None]
    return not (np.isnan(state[0, read]).any() or rule.holds(state)[0])
