"""Which of a table's columns are inputs and which are targets, where the task does not say."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import fold
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.tasks.hindsight import is_named_later
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.spelling import is_target_name
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

Kind = Literal["actions", "buttons", "axes", "mixed"]
MEMORY_CALL = re.compile(r"(prev|change|smooth|last|since|held)\(.*\)")
_MOST_NUMBERED_ACTIONS = 32  # an integer target with more values than this is a quantity


@dataclass(frozen=True)
class Roles:
    kind: Kind
    inputs: list[str]
    groups: dict[str, list[str]]  # of actions: a column of their names, or a 0/1 column each
    buttons: list[str]
    axes: list[str]
    set_aside: list[str]  # the columns that are neither inputs nor targets

    @property
    def targets(self) -> list[str]:
        return [name for part in (*self.groups.values(), self.buttons, self.axes) for name in part]

    @property
    def labelled(self) -> bool:
        """Whether there are plain actions, and one column names them."""
        return len(self.groups.get("action", ())) == 1


def expand(table: Table, names: Iterable[str]) -> list[str]:
    """Names keep the task's spelling. `p1_*` gives the columns it matches, and `pos` its parts."""
    found = []
    for name in names:
        matches = [own for own in table.names if fnmatchcase(fold(own), fold(name))]
        matches = matches or table.parts(name)
        if table.has(name) or not matches:
            table.own_name(name)  # refuses an unknown name
            matches = [name]
        found += matches
    return list(dict.fromkeys(found))


def without_bookkeeping(task: Task, table: Table) -> tuple[Task, list[str]]:
    """The task, told of a log's columns that a game cannot pass: its episode's number, and what
    it wrote after the decision. Also gives sentences that say so. What the task names stays."""
    if task.inputs:
        return task, []
    said = fold(task.model_dump_json(exclude_defaults=True, exclude={"name", "data"}))
    free = [name for name in table.names if fold(name) not in said and name not in table.aside]
    told = [*task.target, *task.buttons, *task.axes]
    told = expand(
        table, [name for name in told if table.has(name) or table.parts(name) or "*" in name]
    )
    targets = [table.own_name(name) for name in told]
    targets = targets or [name for name in table.names if is_target_name(name.partition(".")[0])]
    last = max(map(table.names.index, targets), default=len(table.names))
    # Where the target stands first, the order of the columns is not that of time.
    after = table.names[last + 1 :] if last >= len(targets) else []
    later = [name for name in after if name in free and is_named_later(name, table.names)]
    changes: dict[str, Any] = {"ignore": (*task.ignore, *later)} if later else {}
    found = [f"left out, since they follow the decision: {listing(later)}"] if later else []
    episode = next((name for name in free[:-1] if fold(name) == "episode"), None)
    if episode and not task.episode:
        changes["episode"] = episode
        found.append(f"an episode ends where the column {episode} changes")
    return task.model_copy(update=changes), found


def assign_roles(task: Task, table: Table) -> Roles:
    ignored = [
        name for name in task.ignore if table.has(name) or table.parts(name) or not task.inputs
    ]
    aside = expand(table, [*ignored, *filter(None, [task.weight])])
    inputs = expand(table, task.inputs)
    if task.ignore and inputs:
        left_out = set(map(table.own_name, aside))
        inputs = [name for name in inputs if table.own_name(name) not in left_out]
    aside += [*filter(None, [task.episode]), *filter(table.has, [*task.derived, *task.states])]
    # Suggested rows spell out the memory.
    aside += [n for n in table.lacked_by if MEMORY_CALL.fullmatch(n) or n.startswith("previous ")]
    if task.clock:
        clock = table.own_name(task.clock)
        aside = [name for name in aside if table.own_name(name) != clock]
        inputs += [task.clock] * bool(inputs and clock not in map(table.own_name, inputs))
    taken = set(map(table.own_name, [*aside, *inputs]))
    free = [name for name in table.names if name not in taken and name not in table.aside]

    outputs = _outputs(task, table, [name for name in free if not task.clock or name != clock])
    targets = outputs.targets
    if len(targets) > MAX_CATEGORIES:
        raise UserError(f"{len(targets)} outputs are past the limit of {MAX_CATEGORIES}.")
    own_targets = set(map(table.own_name, targets))
    if both := [name for name in inputs if table.own_name(name) in own_targets]:
        raise UserError(f"In {task.origin}, {both[0]!r} is both an input and a target.")
    inputs = inputs or [name for name in free if name not in own_targets]
    if not inputs:
        fix = "Separate its columns with commas, semicolons, tabs or spaces."
        if table.separator is None:
            fix = "Add what the character perceives, or name the target with task.target=COLUMN."
        raise UserError(f"{table.paths[0]} has no input columns beside {listing(targets)}. {fix}")
    if not task.inputs:
        table.warnings += [
            f"The column {name!r} holds {what}, and was left out."
            for name, what in table.aside.items()
            if name not in taken | own_targets
        ]
    used = own_targets | set(map(table.own_name, inputs))
    set_aside = [name for name in table.names if name not in used]
    return replace(outputs, inputs=inputs, set_aside=set_aside)


def _outputs(task: Task, table: Table, free: list[str]) -> Roles:
    buttons, axes = expand(table, task.buttons), expand(table, task.axes)
    groups = {
        name: expand(table, group.actions if _is_one_hot(table, group.actions, name) else [name])
        for name, group in task.groups.items()
    }
    named = [name for part in (*groups.values(), buttons, axes) for name in part]
    own = list(map(table.own_name, named))
    if twice := [name for name in own if own.count(name) > 1]:
        raise UserError(f"In {task.origin}, the column {twice[0]!r} stands for two outputs.")
    free = [name for name in free if name not in own]
    rest = [name for name in expand(table, task.target) if table.own_name(name) not in own]
    if not rest and (task.actions or not named):
        if _is_one_hot(table, task.actions):
            rest = expand(table, task.actions)
        elif free:
            rest = [name for name in free if named and is_target_name(name)][:1]
            rest = rest or _default_targets(table, free)
        else:
            raise UserError(f"{table.paths[0]} has no column left for the action. Add one.")
    kind = task.kind or ("actions" if task.actions else None)
    if len(rest) > 1 and task.kind is None and _are_apart(table, rest):
        for name in rest:
            if values.infer_type(table, name) == "bool":
                buttons.append(name)
            elif _infer_kind(table, [name]) == "axes":
                axes.append(name)
            else:
                groups[name] = [name]
        if task.actions and "action" not in groups:
            raise UserError(
                f"In {task.origin}, several columns name actions. List each one's under `groups`."
            )
    elif rest and (kind := kind or _infer_kind(table, rest)) == "actions":
        groups["action"] = rest
    else:
        (buttons if kind == "buttons" else axes).extend(rest)
    groups = dict(sorted(groups.items(), key=lambda group: group[0] != "action"))
    if len(groups) + bool(buttons) + bool(axes) > 1 or set(groups) - {"action"}:
        return Roles("mixed", [], groups, buttons, axes, [])
    only: Kind = "actions" if groups else "buttons" if buttons else "axes"
    return Roles(only, [], groups, buttons, axes, [])


def _is_one_hot(table: Table, actions: Collection[str], column: str | None = None) -> bool:
    return not (column and table.has(column)) and sum(map(table.has, actions)) > len(actions) / 2


def _are_apart(table: Table, names: list[str]) -> bool:
    """Whether each target is an output of its own, as it would be alone. Flags go together, and
    so does a vector with a fraction in it."""
    columns = [table.column(name) for name in names]
    if all(values.as_marks(column) is not None for column in columns):
        return False
    kinds = {values.infer_type(table, name) for name in names}
    vector = all(column.group for column in columns) and "float" in kinds
    return "category" in kinds or not (vector or kinds == {"bool"})


def _default_targets(table: Table, free: list[str]) -> list[str]:
    """The end of the table. In JSON, whose keys have no order, one called `action` goes first."""
    named: dict[str, list[str]] = {}  # `action` → itself, or its parts
    for name in free:
        keys = name.split(".")
        depth = next((n for n, key in enumerate(keys, start=1) if is_target_name(key)), 0)
        earlier = any(re.match(r"prev|last|next|old", fold(key)) for key in keys[:depth])
        if depth and not earlier:
            named.setdefault(".".join(keys[:depth]), []).append(name)
    likely = min(reversed(named), key=lambda name: name.count("."), default="")
    if likely and (table.keyed or (free[-1] in named[likely] and free[-1] != likely)):
        return named[likely]
    groups = {name: column.group for name, column in zip(table.names, table.columns, strict=True)}
    if group := groups[free[-1]]:
        targets = [name for name in free if groups[name] == group]
    else:
        targets = _closing_block(table, free) or free[-1:]
    if likely and named[likely][-1] not in targets:
        table.warnings.append(
            f"The target is taken from the end of the table ({listing(targets)}), so "
            f"{likely!r} is an input. If it is the target, say task.target={likely}."
        )
    return targets


def _closing_block(table: Table, names: list[str]) -> list[str]:
    """The last 0/1 columns, if they mark exactly one action in each row."""
    marks = np.zeros(len(table))
    nearly: list[str] = []  # a block that would do so but for a few slips
    best, last = 0.8, marks
    for count, name in enumerate(reversed(names[1:]), start=1):
        if name in table.lacked_by or (ticks := values.as_marks(table.column(name))) is None:
            break
        marks += ticks
        last = ticks if count == 1 else last
        exact = float((marks == 1).mean())
        if count > 1 and exact == 1:
            return names[-count:]
        # One-hot inputs before a rare yes/no target look much the same, and are no mistake.
        if count > 2 and exact > best and not (marks - last == 1).all():
            nearly, best = names[-count:], exact
    if nearly:
        try:
            values.one_hot(table, nearly)
        except UserError as error:
            raise UserError(
                f"{error} If {names[-1]!r} alone is the target, say task.target={names[-1]}."
            ) from None
    return []


def _infer_kind(table: Table, targets: list[str]) -> Literal["actions", "buttons", "axes"]:
    if len(targets) == 1:
        kind, column = values.infer_type(table, targets[0]), table.column(targets[0])
        quantities = table.quantities(targets[0])
        numbers = (quantities.column if quantities else column).numbers
        many = kind == "int" and len(np.unique(numbers)) > _MOST_NUMBERED_ACTIONS
        padded = any(text.startswith("0") and text.isdecimal() for text in set(column.spelled))
        return "axes" if (many and not padded) or kind == "float" else "actions"
    ticks = [
        found for name in targets if (found := values.as_marks(table.column(name))) is not None
    ]
    if len(ticks) == len(targets):
        return "actions" if (np.sum(ticks, axis=0) == 1).all() else "buttons"
    flags = all(values.infer_type(table, name) == "bool" for name in targets)
    return "buttons" if flags else "axes"
