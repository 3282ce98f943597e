"""Which column of a designer's table is what. It need not have one for each input or output."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name, fold
from npcbrain.brain.limits import MAX_ROWS
from npcbrain.tasks.patterns.results import OPEN
from npcbrain.tasks.patterns.signs import SMALL_TABLE, free_words, has_signs
from npcbrain.tasks.roles import MEMORY_CALL, Roles, assign_roles
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.conditions import ANY, DASHES, resembles_condition
from npcbrain.tasks.tables.margins import NOTES
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskInput


@dataclass(frozen=True)
class Design:
    task: Task  # told of the columns that it left out
    table: Table  # with a column for each input and output
    roles: Roles
    values: dict[str, str]  # further columns of conditions, and what a rule calls each
    added: list[str]  # the columns that the table lacked
    inferred: list[str]


def lacking(task: Task, table: Table, names: Iterable[str]) -> list[str]:
    """Those with no column, unless one has nearly that name, which is a slip of the pen."""
    outputs = [*task.target, *task.groups, *task.buttons, *task.axes]
    named = set(map(fold, [*task.inputs, *task.derived, *task.states, *task.ignore, *outputs]))
    others = [fold(name) for name in table.names if fold(name) not in named]
    return [
        name
        for name in dict.fromkeys(names)
        if table.has_header and not (table.has(name) or table.parts(name) or "*" in name)
        if not get_close_matches(fold(name), others, 1, 0.8)
    ]


def as_design(task: Task, table: Table) -> Design | None:
    """None for a table of examples."""
    inputs = lacking(task, table, [*task.inputs, *filter(None, [task.clock])])
    groups = [name for name, own in task.groups.items() if not any(map(table.has, own.actions))]
    outputs = lacking(task, table, [*groups, *task.buttons, *task.axes])
    table = table.with_columns(
        {name: Column.of_word(len(table), ANY) for name in inputs}
        | {name: Column.of_word(len(table), OPEN) for name in outputs}
    )
    warnings = list(table.warnings)
    about: dict[str, Any] = (
        {"episode": None} if task.examples else {}
    )  # which is a column of theirs
    roles = assign_roles(task.model_copy(update=about), replace(table, warnings=[]))
    own = {name: name for name in (*task.derived, *task.states) if table.has(name)}
    spoken = [*task.ignore, *own, *filter(None, [task.weight, task.episode]), *table.aside]
    free = [name for name in roles.set_aside if find_name(name, spoken) is None]
    telling = [name for name in roles.inputs if name not in inputs] + list(own)
    telling += free if inputs or len(table) <= SMALL_TABLE else []
    # Rows that speak of a derived value, but not of what it is worked out from, are no examples.
    abstract = bool(own and set(inputs) - {task.clock})
    targets = [name for name in roles.targets if name not in outputs]
    if not (task.examples or abstract or has_signs(task, table, telling, targets)):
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

    for name in (name for name in table.names if find_name(name, list(task.inputs)) is None):
        earlier = re.fullmatch("previous (.+)", name, re.IGNORECASE)
        if earlier and find_name(earlier[1], ["action", *roles.targets]) is not None:
            own[name] = (
                "action"
                if fold(earlier[1]) == fold(roles.targets[0]) and roles.labelled
                else earlier[1]
            )
        elif MEMORY_CALL.fullmatch(name) and find_name(name, [*task.ignore, *own]) is None:
            own[name] = name
    task, inferred = _told(task, table, [n for n in free if n not in own], inputs)
    table.warnings = warnings
    roles = assign_roles(task.model_copy(update=about | {"ignore": (*task.ignore, *own)}), table)
    if task.clock in inputs and task.clock not in task.inputs:
        roles.inputs.sort(key=lambda name: name == task.clock)
    left = [name for name in free if name in roles.set_aside and name not in (*own, *task.ignore)]
    if left := [name for name in left if name != task.weight]:
        warnings.append(
            f"No row heeds {listing(left)}, which the task's `inputs` lack. List each such column "
            "there, or under `ignore`."
        )
    inferred += [f"with no column, so ? in every row: {listing(outputs)}"] if outputs else []
    return Design(task, table, roles, own, inputs + outputs, inferred)


def _told(task: Task, table: Table, free: list[str], added: list[str]) -> tuple[Task, list[str]]:
    """With the columns of notes and of chances. Leaving out a column of conditions would change
    what each row says, so those join the `inputs`."""
    unnamed = free if task.inputs else [name for name in table.names if name not in table.aside]
    unnamed = [n for n in unnamed if find_name(n, [*task.target, *task.ignore, *added]) is None]
    notes = [name for name in unnamed if NOTES.fullmatch(fold(name))]
    changes: dict[str, Any] = {"ignore": (*task.ignore, *notes)}
    inferred = [f"left out as notes: {listing(notes)}"] if notes else []
    chances = [name for name in unnamed if fold(name) in ("chance", "probability")]
    if chances and not task.weight:
        changes["weight"] = chances[0]
        inferred.append(f"rows with one condition are drawn by their {chances[0]}")
    only_described = set(task.inputs) <= set(added)
    joining = [
        name
        for name in free
        if name not in (*notes, *chances)
        if only_described
        or any(w in DASHES or resembles_condition(w) for w in free_words(task, table, name))
    ]
    if task.inputs:
        changes["inputs"] = task.inputs | dict.fromkeys(joining, TaskInput())
    return task.model_copy(update=changes), inferred
