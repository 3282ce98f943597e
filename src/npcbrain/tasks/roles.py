"""Which of a table's columns are inputs and which are targets, where the task does not say."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import fold
from npcbrain.tasks import values
from npcbrain.tasks.table import Table
from npcbrain.tasks.task import Task

Kind = Literal["actions", "buttons", "axes"]
_MOST_NUMBERED_ACTIONS = 32  # an integer target with more values than this is a quantity
_TARGET_NAMES = ("action", "decision", "label", "动作")


@dataclass(frozen=True)
class Roles:
    kind: Kind
    inputs: list[str]
    targets: list[str]  # one label column, or one column per output
    labelled: bool  # the one target column holds action names
    set_aside: list[str]  # the columns that are neither


def expand(table: Table, names: Iterable[str]) -> list[str]:
    """Names keep the task's spelling, and a pattern such as `p1_*` gives the columns it matches."""
    found = []
    for name in names:
        matches = [own for own in table.names if fnmatchcase(fold(own), fold(name))]
        if table.has(name) or not matches:
            table.own_name(name)  # refuses an unknown name
            matches = [name]
        found += matches
    return list(dict.fromkeys(found))


def assign_roles(task: Task, table: Table) -> Roles:
    ignored = [name for name in task.ignore if table.has(name) or not task.inputs]
    aside = expand(table, [*ignored, *filter(None, [task.weight])])
    inputs = expand(table, task.inputs)
    if task.ignore and inputs:
        left_out = set(map(table.own_name, aside))
        inputs = [name for name in inputs if table.own_name(name) not in left_out]
    taken = set(map(table.own_name, [*aside, *inputs]))
    free = [name for name in table.names if name not in taken]

    kind = task.kind or next((k for k in ("actions", "buttons", "axes") if getattr(task, k)), None)
    if task.buttons or task.axes:
        targets = expand(table, task.buttons or task.axes)
    elif task.target:
        targets = expand(table, task.target)
    elif sum(map(table.has, task.actions)) > len(task.actions) / 2:
        targets = expand(table, task.actions)
    elif free:
        targets = _closing_block(table, free) or free[-1:]
        likelier = [name for name in free if fold(name) in _TARGET_NAMES]
        if likelier and likelier[-1] not in targets:
            table.warnings.append(
                f"The target is taken from the end of the table ({listing(targets)}), so "
                f"{likelier[0]!r} is an input. If it is the target, say task.target={likelier[0]}."
            )
    else:
        raise UserError(f"{table.paths[0]} has no column left for the action. Add one.")
    kind = kind or _infer_kind(table, targets)

    own_targets = set(map(table.own_name, targets))
    if both := [name for name in inputs if table.own_name(name) in own_targets]:
        raise UserError(f"In {task.origin}, {both[0]!r} is both an input and a target.")
    inputs = inputs or [name for name in free if name not in own_targets]
    if not inputs:
        raise UserError(
            f"{table.paths[0]} has no input columns beside {listing(targets)}. Separate its "
            "columns with commas, semicolons, tabs or spaces."
        )
    used = own_targets | set(map(table.own_name, inputs))
    set_aside = [name for name in table.names if name not in used]
    return Roles(kind, inputs, targets, kind == "actions" and len(targets) == 1, set_aside)


def _closing_block(table: Table, names: list[str]) -> list[str]:
    """The last 0/1 columns, if they mark exactly one action in each row."""
    marks = np.zeros(len(table))
    nearly: list[str] = []  # a block that would do so but for a few slips
    best = 0.8
    for count, name in enumerate(reversed(names[1:]), start=1):
        if name in table.lacking or values.infer_type(table, name) != "bool":
            break
        marks += values.flags(table, name)
        exact = float((marks == 1).mean())
        if count > 1 and exact == 1:
            return names[-count:]
        # One-hot inputs before a rare yes/no target look much the same, and are no mistake.
        if count > 2 and exact > best and not (marks - values.flags(table, names[-1]) == 1).all():
            nearly, best = names[-count:], exact
    if nearly:
        try:
            values.one_hot(table, nearly)
        except UserError as error:
            raise UserError(
                f"{error} If {names[-1]!r} alone is the target, say task.target={names[-1]}."
            ) from None
    return []


def _infer_kind(table: Table, targets: list[str]) -> Kind:
    types = {values.infer_type(table, name) for name in targets}
    if len(targets) == 1:
        numbers = table.column(targets[0]).numbers
        many = types == {"int"} and len(np.unique(numbers)) > _MOST_NUMBERED_ACTIONS
        return "axes" if many or types == {"float"} else "actions"
    if types != {"bool"}:
        return "axes"
    marks = np.sum([values.flags(table, name) for name in targets], axis=0)
    return "actions" if (marks == 1).all() else "buttons"
