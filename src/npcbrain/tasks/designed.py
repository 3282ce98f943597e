"""From a designer's table of patterns to a record, its rules, and a state that stands for each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Pattern, first_patterns
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.heads import ChoiceHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record
from npcbrain.tasks.derived import with_ranges
from npcbrain.tasks.patterns import Cases, Cells, Ways, all_of, condition, cut_up
from npcbrain.tasks.tables import values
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
        # Where a row's action is forbidden, the next row has its turn.
        if (
            isinstance(record.head, ChoiceHead)
            and (action := record.head.actions[int(results[row, 0])]).requires
        ):
            parts.append(action.requires.tree)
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
        states[:, place] *= spec.op not in ("since", "held")  # Their constants give their range.
    record = with_ranges(task, record, states, [pattern.when for pattern in patterns])
    specs, cases = cut_up(record.values, columns, results)
    return record.with_values(specs), tuple(patterns), cases


def _spread(spec: Input, random: np.random.Generator, count: int) -> Floats:
    """Evenly over its range."""
    numbers = random.uniform(spec.min, spec.max, count)
    numbers = numbers if spec.type == "float" else numbers.round().clip(spec.min, spec.max)
    return np.where(random.random(count) < 0.2 * spec.optional, np.nan, numbers).astype(np.float32)


def representatives(
    record: Record, patterns: Sequence[Pattern], cases: Cases, table: Table
) -> tuple[Indices, Floats]:
    """The rows that were found to win somewhere, and such a state for each."""
    random, count = np.random.default_rng(0), max(_TRIES // len(patterns), 40)
    rows = np.repeat(np.arange(len(patterns)), count)
    cells, columns = cases.draw(rows, random), []
    for place, spec in enumerate(record.state):
        points = cases.points[place]
        low = points[cells[:, place]].astype(np.float64)
        ends = np.array([*spec.steps, spec.max, spec.max])[
            np.minimum(cells[:, place], len(spec.steps))
        ]
        inside = low if spec.type in ("bool", "category") else (low + ends) / 2
        numbers = (
            np.round(inside, 0 if spec.type != "float" else 3)
            if spec.net
            else _spread(spec, random, len(rows))
        )
        # A plain number, or the end of a range, is a better example than a cell's middle.
        named = [_constant(pattern.when.tree, place) for pattern in patterns]
        plain = np.array(named)[rows]
        numbers = np.where(
            np.isnan(plain),
            np.where(
                np.arange(len(rows)) % count < count / 2, numbers, low if spec.net else numbers
            ),
            plain,
        )
        columns.append(numbers)
    states = np.column_stack(columns).astype(np.float32)
    known = [
        (column != -1) | (not spec.values)
        for spec, column in zip(record.inputs, states.T, strict=False)
    ]
    won = np.flatnonzero((first_patterns(patterns, states) == rows) & np.all(known, axis=0))
    found, firsts = np.unique(rows[won], return_index=True)
    _check_possible(record, patterns, table, states[::count])
    return found, states[won[firsts]]


def _constant(tree: Node, place: int) -> float:
    """The number that a row's plain cell gives a part of the state, or NaN."""
    for node in tree.args if tree.op == "and" else (tree,):
        if node.op == "==" and node.args[0].index == place and node.args[1].value is not None:
            return node.args[1].value
    return np.nan


def _check_possible(
    record: Record, patterns: Sequence[Pattern], table: Table, states: Floats
) -> None:
    """As in any table, a row is refused whose plain cells alone forbid its action."""
    if not isinstance(record.head, ChoiceHead):
        return
    for row, pattern in enumerate(patterns):
        action = record.head.actions[int(pattern.results[0])]
        if rule := action.requires:
            cells = all_of(
                "",
                [
                    n
                    for n in pattern.when.tree.args
                    if n != rule.tree and pattern.when.tree.op == "and"
                ],
            )
            read = {node.index for node in rule.tree.walk() if node.index is not None}
            fixed = not any(np.isnan(_constant(cells.tree, place)) for place in read)
            if fixed and not rule.holds(states[row : row + 1])[0]:
                fault = (
                    f"the row takes {action.name!r}, which its rule ({rule.text}) forbids there."
                )
                column = record.table.target or action.name
                values.refuse(
                    table,
                    column,
                    np.arange(len(patterns)) == row,
                    f"{fault} Mend the row or the rule.",
                )
