"""Telling a designer's table from one of examples, whose labels may look like its cells."""

from __future__ import annotations

import re

import numpy as np

from npcbrain.brain.fields import find_name, fold
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.conditions import (
    DASHES,
    DATE,
    alternatives,
    is_condition,
    resembles_condition,
)
from npcbrain.tasks.tables.spelling import MISSING, is_target_name
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskInput, entry_for

SMALL_TABLE = 100  # Up to this many distinct states were written down, and not recorded.
_FEW_NUMBERS = 12  # A column with more different plain numbers was measured.
_REPEATS = 0.02  # A recording has a larger share of rows that came before.
_GLANCE = 2000  # different words of a column
_CHANCE = re.compile(r"[^\W\d].*[0-9] ?%\)? ?[/,|].*|[0-9.,]+ ?%.*[/,|] ?[0-9.,]+ ?%.*[^\W\d]")


def has_signs(task: Task, table: Table, inputs: list[str], targets: list[str]) -> bool:
    """`*`, `<3` and a chance say so anywhere. `0-24`, `any` and `<2x5` do so unless the table
    looks recorded, and `-`, `?` and `a/b` only in a short one with no measured numbers."""
    plain = (column.numbers[~np.isnan(column.numbers)] for column in map(table.cells, inputs))
    measured = any(len(np.unique(numbers[:_GLANCE])) > _FEW_NUMBERS for numbers in plain)
    short = len(table) <= SMALL_TABLE
    names = set(map(fold, [*table.names, *task.inputs, *task.derived, *task.constants]))
    likely = faint = False
    for name in inputs:
        words = free_words(task, table, name)
        if any(is_condition(word) or _compares(word, names) for word in words):
            return True
        likely = likely or any(map(resembles_condition, words))
        if short and not faint:
            entry = entry_for(task.inputs, name) or TaskInput()
            faint = any(_is_faint(word, words, entry, task) for word in words)
    listed = task.hints().labels
    for name in targets:
        words = [word for word in table.cells(name).words[:_GLANCE] if word not in listed]
        if any(len(word) < 200 and _CHANCE.fullmatch(word) for word in words):
            return True
        if entry_for(task.buttons, name) and any(word.endswith(("%", "?")) for word in words):
            faint = True
        faint |= any(word == "?" or ("/" in word and not MISSING.fullmatch(word)) for word in words)
    if task.is_recording or not (likely or faint):
        return False
    if short:
        return likely or not measured
    return likely and not measured and not _repeats_itself(list(map(table.cells, inputs)))


def free_words(task: Task, table: Table, name: str) -> list[str]:
    """Those of a column that neither the task nor the file declares to be names."""
    entry, column = entry_for(task.inputs, name) or TaskInput(), table.cells(name)
    if (entry.type == "category" and not entry.values) or column.nominal or is_target_name(name):
        return []
    return [word for word in column.words[:_GLANCE] if find_name(word, entry.values) is None]


def _compares(word: str, names: set[str]) -> bool:
    found = re.match(r"(?:[<>]=?|[=!]=|[≤≥≠]) ?(\w+)(?!>)\b", word)
    return bool(found and fold(found[1]) in names)


def _is_faint(word: str, column: list[str], entry: TaskInput, task: Task) -> bool:
    if word in DASHES or word in task.constants or DATE.fullmatch(word):
        return True
    parts = alternatives(word[:200])[::2]
    known = set(map(fold, [*column, *entry.values]))
    return len(parts) > 1 and (
        all(map(str.isdecimal, parts)) or not known.isdisjoint(map(fold, parts))
    )


def _repeats_itself(columns: list[Column]) -> bool:
    cells = [own for c in columns for own in (c.all_codes(), np.nan_to_num(c.numbers))]
    rows = np.column_stack(cells)[:20_000]
    return len(np.unique(rows, axis=0)) < (1 - _REPEATS) * len(rows)
