"""Telling a designer's table from one of examples, and which of its columns is what. It need not
have one for each input or output."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name, fold
from npcbrain.brain.limits import MAX_ROWS, SMALL_TABLE
from npcbrain.tasks.roles import MEMORY_CALL, Roles, assign_roles
from npcbrain.tasks.tables.column import FEW_NUMBERS
from npcbrain.tasks.tables.conditions import (
    ANY,
    DASHES,
    DATE,
    OPEN,
    alternatives,
    is_condition,
    resembles_condition,
)
from npcbrain.tasks.tables.reading import NOTES
from npcbrain.tasks.tables.spelling import is_target_name
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskInput, entry_for

_GLANCE = 2000  # different words of a column
_CHANCE = re.compile(r"[^\W\d].*\d ?%\)? ?[/,|].*|[\d.,]+ ?%.*[/,|] ?[\d.,]+ ?%.*[^\W\d]")


@dataclass(frozen=True)
class Design:
    task: Task  # told of the columns that it left out
    table: Table  # with a column for each input and output
    roles: Roles
    values: dict[str, str]  # further columns of conditions, and what a rule calls each
    inferred: list[str]


def lacking(task: Task, table: Table, names: Iterable[str]) -> list[str]:
    """Those with no column, unless one has nearly that name, which is a slip of the pen."""
    outputs = [*task.target, *task.groups, *task.buttons, *task.axes]
    named = set(map(fold, [*task.inputs, *task.derived, *task.states, *task.ignore, *outputs]))
    others = set(map(fold, table.names)) - named
    return [
        name
        for name in dict.fromkeys(names)
        if table.has_header and not (table.has(name) or table.parts(name) or "*" in name)
        if not get_close_matches(fold(name), others, 1, 0.8)
    ]


def as_design(task: Task, given: Table) -> Design | None:
    """None for a table of examples."""
    inputs = lacking(task, given, filter(None, [*task.inputs, task.clock]))
    groups = [name for name, own in task.groups.items() if not any(map(given.has, own.actions))]
    outputs = lacking(task, given, [*groups, *task.buttons, *task.axes])
    table = given.filled(outputs, OPEN).filled(inputs, ANY)
    # Beside `examples`, the episode is a column of theirs.
    alone = task.model_copy(update={"episode": None}) if task.examples else task
    roles = assign_roles(alone, table)
    own = {name: name for name in (*task.derived, *task.states) if table.has(name)}
    spoken = [*task.ignore, *own, *filter(None, [task.weight, task.episode]), *table.aside]
    unlisted = [name for name in roles.set_aside if find_name(name, spoken) is None]
    telling = [*roles.inputs, *own, *(unlisted if inputs or len(table) <= SMALL_TABLE else ())]
    # Rows that speak of a derived value, but not of what it is worked out from, are no examples.
    abstract = own and set(inputs) - {task.clock}
    if not (task.examples or abstract or _has_signs(task, given, telling, roles.targets)):
        return None
    if len(table) > MAX_ROWS:
        raise UserError(
            f"{table.paths[0]} has cells such as * or >2, and {len(table):,} rows. The limit for "
            f"a designer's table is {MAX_ROWS:,}. If it is a recording and those cells are "
            "names, give their inputs `type: category` in a task."
        )
    if (task.lag or task.memory == "auto") and not task.examples:
        raise UserError(
            f"{table.paths[0]} has cells such as * or >2, so its rows are no moments of a "
            "recording. Leave out `lag` and `memory`, or name recordings under `examples`."
        )

    named = [*task.inputs, *task.target, *task.ignore, *own, *inputs, *table.aside]
    notes, joining, unheeded, inferred = (list[str]() for _ in range(4))
    weight = task.weight
    for name in (name for name in table.names if find_name(name, named) is None):
        earlier = fold(name).removeprefix("previous ")
        if earlier != fold(name) and earlier in map(fold, ["action", *roles.targets]):
            own[name] = "action" if earlier == fold(roles.label or "") else earlier
        elif MEMORY_CALL.fullmatch(name):
            own[name] = name
        elif task.inputs and name not in unlisted:
            continue
        elif NOTES.fullmatch(fold(name)):
            notes.append(name)
            inferred.append(f"left out as notes: {name}")
        elif fold(name) in ("chance", "probability") and not weight:
            weight = name
            inferred.append(f"rows with one condition are drawn by their {name}")
        elif task.inputs:  # Leaving out a column of conditions would change what each row says.
            words = _free_words(task, table, name)
            has_conditions = any(word in DASHES or resembles_condition(word) for word in words)
            (joining if has_conditions or set(task.inputs) <= set(inputs) else unheeded).append(
                name
            )
    told = {"weight": weight, "inputs": task.inputs | dict.fromkeys(joining, TaskInput())}
    roles = assign_roles(
        alone.model_copy(update=told | {"ignore": (*task.ignore, *notes, *own)}), table
    )
    if unheeded:
        roles.warnings.append(
            f"No row heeds {listing(unheeded)}, which the task's `inputs` lack. List each such "
            "column there, or under `ignore`."
        )
    if outputs:
        inferred.append(f"with no column, so ? in every row: {listing(outputs)}")
    task = task.model_copy(update=told | {"ignore": (*task.ignore, *notes)})
    if weight and (on := table.cells(weight).numbers != 0).any():  # 0 switches a row off.
        table = table.having(on)
    return Design(task, table, roles, own, inferred)


def _has_signs(task: Task, table: Table, inputs: list[str], targets: list[str]) -> bool:
    """`*`, `<3` and a chance say so anywhere. `0-24`, `any` and `<2x5` do so unless the table
    looks recorded, and `-`, `?` and `a/b` only in a short one with no measured numbers."""
    inputs, short = list(filter(table.has, inputs)), len(table) <= SMALL_TABLE
    names = set(map(fold, [*table.names, *task.inputs, *task.derived, *task.constants]))
    likely = faint = False
    for name in inputs:
        words = _free_words(task, table, name)
        known = set(map(fold, [*words, *task.input(name).values]))
        for word in words:
            compared = re.match(r"(?:[<>]=?|[=!]=?|[≤≥≠]) ?(\w+)(?!>)\b", word)
            if is_condition(word) or (compared and fold(compared[1]) in names):
                return True
            likely = likely or resembles_condition(word)
            if short and (
                word in (*DASHES, *task.constants) or DATE.fullmatch(word) or _joins(word, known)
            ):
                faint = True
    listed = task.hints().labels
    for name in filter(table.has, targets):
        column = table.cells(name)
        known = {*listed, *map(fold, column.words)}
        for word in (w[:200] for w in islice(column.words, _GLANCE) if fold(w) not in listed):
            if _CHANCE.fullmatch(word):
                return True
            faint = faint or word == OPEN or _joins(word, known)
        if entry_for(task.buttons, name) and any(text.endswith("%") for text in column.texts):
            faint = True
    if task.is_recording or not (likely or faint):
        return False
    measured = any(
        len(np.unique(table.cells(name).plain[:_GLANCE])) > FEW_NUMBERS for name in inputs
    )
    if short:
        return likely or not measured
    top = table.having(np.arange(min(len(table), 2 * MAX_ROWS)))
    return (
        likely and not measured and top.distinct_rows(inputs) >= 0.98 * len(top)
    )  # Play repeats itself.


def _free_words(task: Task, table: Table, name: str) -> list[str]:
    """Those of a column that neither the task nor the file declares to be names."""
    entry, column = task.input(name), table.cells(name)
    if (entry.type == "category" and not entry.values) or column.nominal or is_target_name(name):
        return []
    return [word for word in islice(column.words, _GLANCE) if find_name(word, entry.values) is None]


def _joins(word: str, known: set[str]) -> bool:
    """A slash is part of a name, unless it joins numbers or `known` values."""
    parts = alternatives(word[:200])[::2]
    return len(parts) > 1 and (
        all(map(str.isdecimal, parts)) or not known.isdisjoint(map(fold, parts))
    )
