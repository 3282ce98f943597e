"""A task's actions, groups, buttons and axes, and what its tables say of each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import BOOLEAN_WORDS, Floats, find_name, fold, shortest
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    Group,
    Head,
    Pick,
    Section,
    SingleHead,
    joined,
    result_names,
    sections,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.tasks.inputs import extent
from npcbrain.tasks.patterns.results import named_actions
from npcbrain.tasks.roles import Roles
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import OPEN
from npcbrain.tasks.tables.spelling import is_target_name, is_value
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskAction, TaskAxis, TaskButton, TaskGroup, entry_for


def group_entry(task: Task, name: str) -> TaskGroup:
    """The plain `actions` are the group `action`."""
    plain = TaskGroup.model_construct(actions=task.actions if name == "action" else {})
    return task.groups.get(name, plain)


def entry_of(task: Task, section: Section, name: str) -> Any:
    """The task's entry for an output, if it has one."""
    if section.head.exclusive:
        return group_entry(task, section.name).actions.get(name)
    return entry_for(getattr(task, section.name), name)


def find_output(task: Task, place: str, name: str, names: list[str]) -> int:
    if (index := find_name(name, names)) is None:
        raise UserError(
            f"In {task.origin}, {place}: there is no {name!r}. {suggestion(name, names)}"
        )
    return index


def read_head(
    task: Task,
    roles: Roles,
    design: Table | None,
    examples: Table,
    weights: Floats,
    picks: list[Pick],
) -> Head:
    """As yet with no rules. `weights` are those of the examples."""
    heads: list[SingleHead] = [
        _choice(task, roles, name, design, examples) for name in roles.groups
    ]
    if task.fallback:
        actions = dict.fromkeys(name for head in heads for name in head.names)
        if not actions:
            raise UserError(f"In {task.origin}, only `actions` have a `fallback`. Remove it.")
        find_output(task, "fallback", task.fallback, list(actions))
    heads += picks
    if sum(head.units for head in heads) + len(roles.buttons + roles.axes) > MAX_CATEGORIES:
        raise UserError(f"The outputs are past the limit of {MAX_CATEGORIES}.")
    if roles.buttons:
        heads.append(buttons_of(task, roles.buttons))
    if roles.axes:
        axes = (_axis(task, name, design, examples, weights) for name in roles.axes)
        heads.append(AxesHead(axes=tuple(axes)))
    head = joined(heads) if roles.kind(task) == "mixed" else heads[0]
    for names in (head.names, result_names(head)):
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"In {task.origin}, two outputs are called {twice[0]!r}. Rename one.")
    return head


def buttons_of(task: Task, names: list[str]) -> ButtonsHead:
    entries = {name: entry_for(task.buttons, name) or TaskButton() for name in names}
    return ButtonsHead(
        buttons=[Button(name=n, threshold=e.threshold or 0.5) for n, e in entries.items()]
    )


def _choice(
    task: Task, roles: Roles, name: str, design: Table | None, examples: Table
) -> ActionsHead:
    """The likeliest fallback is the most frequent action, or that of a designer's last row, which
    says what to do when nothing else applies."""
    names, columns, table = (
        list(group_entry(task, name).actions),
        roles.groups[name],
        design or examples,
    )
    if len(columns) > 1:
        names = names or values.sorted_labels(columns, table, name)
        taken: Any = values.one_hot(table, names)
    else:
        said = named_actions(design, columns[0], names) if design else []
        if not names:
            played = values.labels(examples, columns[0]) if examples else []
            names = values.sorted_labels(said + played, table, columns[0])
        taken = [find_name(action, names) for action in said]
        if not design:
            taken = values.indices(table, columns[0], names, "not among the task's actions")
    likely = taken[::-1] if design else np.argsort(-np.bincount(taken), kind="stable")
    return choice_of(task, name, names, likely, roles.kind(task) == "mixed")


def choice_of(
    task: Task, name: str, names: list[str], likely: Iterable[int], mixed: bool
) -> ActionsHead:
    """Unless the task names its fallback, that is the first of `likely` with no rule."""
    group = group_entry(task, name)
    free = [
        n for n, own in enumerate(names) if not group.actions.get(own, TaskAction()).is_conditional
    ]
    named = group.fallback or task.fallback
    if named and (group.fallback or not mixed or find_name(named, names) is not None):
        if (fallback := find_output(task, "fallback", named, names)) not in free:
            raise UserError(
                f"In {task.origin}, the fallback {named!r} has a `requires` or a `cooldown`, but "
                "it must always be possible. Remove the rule, or choose another fallback."
            )
    elif free:
        fallback = next(int(index) for index in (*likely, *free) if index in free)
    else:
        raise UserError(
            f"In {task.origin}, every action has a `requires` or a `cooldown`, so none of "
            f"{listing(names)} can be the fallback. Add one that is always possible: `wait: {{}}`."
        )
    fields = {"actions": [Action(name=own) for own in names], "fallback": fallback}
    return Group(name=name, **fields) if mixed else ActionsHead(**fields)


def _axis(task: Task, name: str, design: Table | None, examples: Table, weights: Floats) -> Axis:
    entry = entry_for(task.axes, name) or TaskAxis()
    tables = [design.only(name, ~design.column(name).holding([OPEN])) if design else None, examples]
    parts = [
        values.within(t, name, values.numbers(t, name), entry.min, entry.max) for t in tables if t
    ]
    if not parts and None in (entry.min, entry.max):
        raise UserError(f"In {task.origin}, axes.{name}: give its `min` and `max`.")
    numbers = np.concatenate(parts or [np.zeros(1)])
    low, high = extent(
        np.append(numbers, [] if entry.rest is None else entry.rest), entry.min, entry.max
    )
    mean = shortest(np.average(numbers, weights=None if design else weights))
    rest = min(max(mean, low), high) if entry.rest is None else entry.rest
    if not low <= rest <= high:
        raise UserError(f"In {task.origin}, axes.{name}: rest must lie from {low:g} to {high:g}.")
    return Axis(name=name, min=low, max=high, rest=rest, offset=0, factor=1)


def inferred_outputs(task: Task, roles: Roles, inputs: Sequence[Input], head: Head) -> list[str]:
    """Sentences about what the task did not say."""
    found, fallbacks = [], []
    for name, part, _, _ in sections(head):
        columns, group = roles.groups.get(name, ()), group_entry(task, name)
        if isinstance(part, Pick):
            continue
        if not (group.actions if part.exclusive else getattr(task, name)):
            source = f" in column {columns[0]}" if len(columns) == 1 else ", one column each"
            found.append(f"{part.field}{source}: {listing(part.names, 30)}")
        if part.exclusive and not (task.fallback or group.fallback):
            owner = "" if name == "action" else f" of {name}"
            fallbacks.append(f"fallback{owner}: {part.text(*part.fallback_results)}")
    if not (task.declared_kinds or task.target) and len(roles.targets) == 1:
        # A table cannot show where its controls begin, so a hint is given where there may be more.
        flags = set(map(fold, head.names)) <= {"0", "1", *BOOLEAN_WORDS}
        kind, alike = ("buttons", "bool") if flags else ("axes", "float")
        if inputs[-1].type == alike and (flags or roles.axes):
            names = f"{inputs[-1].name},{roles.targets[0]}"
            found.append(f"(if more columns are controls, name them: task.{kind}=[{names}])")
    if offer := offer_of_target(task, roles, inputs, head):
        found.append(f"({offer})")
    return found + fallbacks


def offer_of_target(task: Task, roles: Roles, inputs: Sequence[Input], head: Head) -> str:
    """Where the table ends in numbers and has one column of words, that may be the target."""
    worded = [spec.name for spec in inputs if spec.values]
    named = any(is_target_name(name.partition(".")[0]) for name in roles.targets)
    has_words = roles.label and not all(map(is_value, head.names))
    if task.target or task.declared_kinds or named or has_words or len(worded) != 1:
        return ""
    value = f'"{worded[0]}"' if " " in worded[0] else worded[0]
    return f"if the words in {worded[0]} are the actions, say task.target={value}"
