"""A task's actions, groups, buttons and axes, and what its table says of each."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.fields import Floats, Indices, find_name, shortest
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    ChoiceHead,
    Group,
    Head,
    SingleHead,
    joined,
    result_names,
)
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.tasks.roles import Roles
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskAxis, TaskButton, TaskGroup, entry_for

Array = np.ndarray[Any, Any]


def group_entry(task: Task, name: str) -> TaskGroup:
    """The plain `actions` are the group `action`. The task's fallback serves each that has it."""
    if name in task.groups:
        return task.groups[name]
    return TaskGroup.model_construct(actions=task.actions if name == "action" else {})


def entry_of(task: Task, section: str, head: SingleHead, name: str) -> Any:
    """The task's entry for an output, if it has one."""
    if isinstance(head, ChoiceHead):
        return group_entry(task, section).actions.get(name)
    return entry_for(getattr(task, head.kind), name)


def extent(numbers: Array, low: float | None, high: float | None) -> list[float]:
    return [
        shortest(numbers.min() if low is None else low),
        shortest(numbers.max() if high is None else high),
    ]


def read_outputs(task: Task, table: Table, roles: Roles, weights: Floats) -> tuple[Head, Array]:
    """The head, as yet with no rules, and the rows' targets."""
    parts: list[tuple[SingleHead, Array]] = [
        _read_actions(task, table, name, columns, roles.kind == "mixed")
        for name, columns in roles.groups.items()
    ]
    if roles.buttons:
        pressed = np.column_stack([values.marks(table, name) for name in roles.buttons])
        parts.append((buttons_of(task, roles.buttons), pressed))
    if roles.axes:
        given = {name: axis_values(task, table, name) for name in roles.axes}
        axes = tuple(axis_of(task, name, numbers, weights) for name, numbers in given.items())
        parts.append((AxesHead(axes=axes), np.column_stack([*given.values()]).astype(np.float32)))
    head = whole_head(task, roles, [head for head, _ in parts])
    if roles.kind != "mixed":
        return head, parts[0][1]
    return head, np.column_stack([targets for _, targets in parts]).astype(np.float32)


def buttons_of(task: Task, names: list[str]) -> ButtonsHead:
    entries = (entry_for(task.buttons, name) or TaskButton() for name in names)
    given = (entry.model_dump(include={"threshold"}, exclude_none=True) for entry in entries)
    buttons = (Button(name=name, **fields) for name, fields in zip(names, given, strict=True))
    return ButtonsHead(buttons=tuple(buttons))


def whole_head(task: Task, roles: Roles, heads: list[SingleHead]) -> Head:
    if task.fallback:
        if not roles.groups:
            raise UserError(f"In {task.origin}, only `actions` have a `fallback`. Remove it.")
        actions = (a.name for head in heads if isinstance(head, ChoiceHead) for a in head.actions)
        find_output(task, "fallback", task.fallback, list(dict.fromkeys(actions)))
    if roles.kind != "mixed":
        return heads[0]
    if (count := sum(len(head.outputs) for head in heads)) > MAX_CATEGORIES:
        raise UserError(f"{count} outputs are past the limit of {MAX_CATEGORIES}.")
    mixed = joined(heads)
    for names in ([output.name for output in mixed.outputs], result_names(mixed)):
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"In {task.origin}, two outputs are called {twice[0]!r}. Rename one.")
    return mixed


def _read_actions(
    task: Task, table: Table, name: str, columns: list[str], mixed: bool
) -> tuple[ActionsHead, Indices]:
    group = group_entry(task, name)
    if len(columns) == 1:
        names = list(group.actions) or values.sorted_labels(table, columns[0])
        labels = values.indices(table, columns[0], names, fix="not among the task's actions")
    else:
        names = list(group.actions) or sorted(columns, key=values.natural)
        labels = values.one_hot(table, names)
    by_use = np.argsort(-np.bincount(labels), kind="stable").tolist()
    return choice_of(task, name, names, by_use, mixed), labels


def choice_of(
    task: Task, name: str, names: list[str], likely: list[int], mixed: bool
) -> ActionsHead:
    """Unless the task names its fallback, that is the first of `likely` with no rule."""
    group = group_entry(task, name)
    free = [
        i
        for i, each in enumerate(names)
        if not getattr(group.actions.get(each), "is_conditional", 0)
    ]
    named = group.fallback or task.fallback
    if named and (group.fallback or not mixed or find_name(named, names) is not None):
        fallback = find_output(task, "fallback", named, names)
        if fallback not in free:
            raise UserError(
                f"In {task.origin}, the fallback {named!r} has a `requires` or a `cooldown`, but "
                "it must always be possible. Remove the rule, or choose another fallback."
            )
    elif not free:
        raise UserError(
            f"In {task.origin}, every action{f' of {name}' * mixed} has a `requires` or a "
            "`cooldown`, so none can be the fallback. Add an action that is always possible, such "
            "as `wait: {}`."
        )
    else:
        fallback = next(index for index in (*likely, *free) if index in free)
    actions = tuple(Action(name=each) for each in names)
    if mixed:
        return Group(name=name, actions=actions, fallback=fallback)
    return ActionsHead(actions=actions, fallback=fallback)


def axis_values(task: Task, table: Table, name: str) -> Array:
    entry = entry_for(task.axes, name) or TaskAxis()
    return values.within(table, name, entry.min, entry.max)


def axis_of(task: Task, name: str, numbers: Array, weights: Floats | None) -> Axis:
    entry = entry_for(task.axes, name) or TaskAxis()
    if not len(numbers):
        if None in (entry.min, entry.max):
            raise UserError(f"In {task.origin}, axes.{name}: give its `min` and `max`.")
        numbers, weights = np.zeros(1), None
    low, high = extent(numbers, entry.min, entry.max)
    rest = entry.rest
    if rest is None:
        rest = min(max(shortest(np.average(numbers, weights=weights)), low), high)
    elif entry.min is None or entry.max is None:
        low = min(low, rest) if entry.min is None else low
        high = max(high, rest) if entry.max is None else high
    if not low <= rest <= high:
        raise UserError(f"In {task.origin}, axes.{name}: rest must lie from {low:g} to {high:g}.")
    return Axis(name=name, min=low, max=high, rest=rest, offset=0, factor=1)


def find_output(task: Task, place: str, name: str, names: list[str]) -> int:
    index = find_name(name, names)
    if index is None:
        raise UserError(
            f"In {task.origin}, {place}: there is no {name!r}. {suggestion(name, names)}"
        )
    return index
