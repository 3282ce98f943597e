"""Which of a table's columns are inputs and which are targets, where the task does not say."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import fold
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import resembles_condition
from npcbrain.tasks.tables.spelling import is_target_name
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

MEMORY_CALL = re.compile(r"(prev|change|smooth|last|since|held)\(.*\)")
_MOST_NUMBERED_ACTIONS = 32  # An integer target with more values than this is a quantity.
_OUTCOME = re.compile(
    r"(is |episode |ep |step |total |cumulative |final )?"
    r"(rewards?|rew|returns?|dones?|terminals?|terminated|terminations?|truncated|truncations?"
    r"|timeouts|outcome|game over|奖励)( \d+)?"
)


@dataclass
class Roles:
    groups: dict[str, list[str]]  # of actions: a column of their names, or a 0/1 column each
    buttons: list[str]
    axes: list[str]
    picks: list[str] = field(default_factory=list)  # those that have a column
    inputs: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)  # neither inputs nor targets
    warnings: list[str] = field(default_factory=list)

    def kind(self, task: Task) -> str:
        """The `field` of the head."""
        kinds = ["actions" if name == "action" else "mixed" for name in self.groups]
        kinds += [kind for kind in ("buttons", "axes") if getattr(self, kind)]
        return kinds[0] if len(kinds) == 1 and not task.picks else "mixed"

    @property
    def targets(self) -> list[str]:
        parts = *self.groups.values(), self.picks, self.buttons, self.axes
        return [name for part in parts for name in part]

    @property
    def label(self) -> str | None:
        """The column that names the plain actions, if one does."""
        columns = self.groups.get("action", ())
        return columns[0] if len(columns) == 1 else None


def _matching(table: Table, name: str) -> list[str]:
    """A name keeps its spelling. `p1_*` gives the columns it matches, and `pos` its parts."""
    if table.has(name):
        return [name]
    return [own for own in table.names if fnmatchcase(fold(own), fold(name))] or table.parts(name)


def _expand(table: Table, names: Iterable[str]) -> list[str]:
    """Refuses an unknown name."""
    found = (own for name in names for own in _matching(table, name) or [table.own_name(name)])
    return list(dict.fromkeys(found))


def _words(name: str) -> str:
    """`nextState`, `next_state` and `next.state` alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("'", " prime ")
    return fold(re.sub(r"[\W_]", " ", spaced))


def is_named_later(name: str, names: Sequence[str]) -> bool:
    """Whether it is a reward, an episode's end or the next state. `next_waypoint` is a fair input,
    unless there is a `waypoint` among the `names` too."""
    words = _words(name)
    bare = fold(re.sub(r"\b(next|new|after|post|prime|tp1)\b", "", words))
    is_state = re.fullmatch(r"(states?|obs|observations?)( .*)?", bare)
    return bool(
        _OUTCOME.fullmatch(words) or (bare != words and (is_state or bare in map(_words, names)))
    )


def without_bookkeeping(task: Task, table: Table) -> tuple[Task, list[str]]:
    """The task, told of a log's columns that a game cannot pass: its episode's number, and what
    it wrote after the decision. Also gives sentences that say so. What the task names stays."""
    if task.inputs:
        return task, []
    said = fold(task.model_dump_json(exclude_defaults=True, exclude={"name", "data"}))
    free = [name for name in table.names if fold(name) not in said and name not in table.aside]
    targets = [
        own for name in (*task.target, *task.buttons, *task.axes) for own in _matching(table, name)
    ]
    targets = targets or [name for name in table.names if is_target_name(name.partition(".")[0])]
    last = max(map(table.index, targets), default=len(table.names))
    # Where the target stands first, the order of the columns is not that of time.
    after = table.names[last + 1 :] if last >= len(targets) else []
    later = [name for name in after if name in free and is_named_later(name, table.names)]
    found = [f"left out, since they follow the decision: {listing(later)}"] if later else []
    episode = task.episode or next((name for name in free[:-1] if fold(name) == "episode"), None)
    if episode != task.episode:
        found.append(f"an episode ends where the column {episode} changes")
    return task.model_copy(update={"ignore": (*task.ignore, *later), "episode": episode}), found


def assign_roles(task: Task, table: Table) -> Roles:
    def columns(names: Iterable[str | None]) -> set[str]:
        return set(map(table.own_name, filter(None, names)))

    ignored = [name for name in task.ignore if _matching(table, name) or not task.inputs]
    aside = columns([*_expand(table, ignored), task.weight])
    inputs = [
        name
        for name in _expand(table, task.inputs)
        if not task.ignore or table.own_name(name) not in aside
    ]
    aside |= columns([task.episode, *filter(table.has, [*task.derived, *task.states])])
    # Suggested rows spell out the memory.
    aside |= {n for n in table.lacked_by if MEMORY_CALL.fullmatch(n) or n.startswith("previous ")}
    clock = columns([task.clock])
    if inputs and task.clock and not clock <= columns(inputs):
        inputs.append(task.clock)
    taken = aside - clock | columns(inputs)
    free = [name for name in table.names if name not in taken and name not in table.aside]

    roles = _outputs(task, table, [name for name in free if name not in clock])
    targets = columns(roles.targets)
    if both := targets & columns(inputs):
        raise UserError(f"In {task.origin}, {min(both)!r} is both an input and a target.")
    roles.inputs = inputs or [name for name in free if name not in targets]
    if not (roles.inputs or any(map(table.has, task.derived))):  # A game may give the inputs.
        raise UserError(
            f"{table.paths[0]} has no input columns beside {listing(roles.targets)}. Separate its "
            "columns with commas, semicolons, tabs or spaces, or name the target with task.target."
        )
    for name, what in table.aside.items():
        if not task.inputs and name not in taken | targets:
            roles.warnings.append(f"The column {name!r} holds {what}, and was left out.")
    used = targets | columns(roles.inputs)
    roles.set_aside = [name for name in table.names if name not in used]
    return roles


def _outputs(task: Task, table: Table, free: list[str]) -> Roles:
    groups = {
        name: _expand(
            table,
            group.actions if _is_one_hot(table, group.actions) and not table.has(name) else [name],
        )
        for name, group in task.groups.items()
    }
    roles = Roles(groups, _expand(table, task.buttons), _expand(table, task.axes))
    is_unsaid = task.declared_kinds == ["picks"]
    roles.picks = list(filter(table.has, task.picks))
    named = list(map(table.own_name, roles.targets))
    if twice := [name for name in named if named.count(name) > 1]:
        raise UserError(f"In {task.origin}, the column {twice[0]!r} stands for two outputs.")
    free = [name for name in free if name not in named]
    rest = [name for name in _expand(table, task.target) if table.own_name(name) not in named]
    if not rest and is_unsaid:
        rest = [name for name in free if is_target_name(name)][:1]
    elif not rest and (task.actions or not named):
        if _is_one_hot(table, task.actions):
            rest = _expand(table, task.actions)
        elif not free:
            raise UserError(f"{table.paths[0]} has no column left for the action. Add one.")
        else:
            rest = [name for name in free if named and is_target_name(name)][:1]
            rest = rest or _default_targets(table, free, roles.warnings)

    if len(rest) > 1 and not task.kind and _are_apart(table, rest):
        for name in rest:
            if values.infer_type(table.column(name)) == "bool":
                roles.buttons.append(name)
            elif _infer_kind(table, [name]) == "axes":
                roles.axes.append(name)
            else:
                groups[name] = [name]
        if task.actions and "action" not in groups:
            raise UserError(
                f"In {task.origin}, several columns name actions. List each one's under `groups`."
            )
    elif rest:
        kind = task.kind or ("actions" if task.actions else _infer_kind(table, rest))
        (groups.setdefault("action", []) if kind == "actions" else getattr(roles, kind)).extend(
            rest
        )
    roles.groups = dict(sorted(groups.items(), key=lambda group: group[0] != "action"))
    return roles


def _is_one_hot(table: Table, actions: Collection[str]) -> bool:
    return sum(map(table.has, actions)) > len(actions) / 2


def _are_apart(table: Table, names: list[str]) -> bool:
    """Whether each target is an output of its own, as it would be alone. Flags go together, and
    so does a vector with a fraction in it."""
    columns = list(map(table.column, names))
    if all(values.as_marks(column) is not None for column in columns):
        return False
    kinds = set(map(values.infer_type, columns))
    vector = all(column.group for column in columns) and "float" in kinds
    return "category" in kinds or not (vector or kinds == {"bool"})


def _default_targets(table: Table, free: list[str], warnings: list[str]) -> list[str]:
    """The end of the table. One called `action` goes first in JSON, whose keys have no order, and
    where the end holds a designer's conditions."""
    named: dict[str, list[str]] = {}  # `action` → itself, or its parts
    for name in free:
        keys = name.split(".")
        depth = next((n for n, key in enumerate(keys, start=1) if is_target_name(key)), 0)
        if depth and not any(re.match(r"prev|last|next|old", fold(key)) for key in keys[:depth]):
            named.setdefault(".".join(keys[:depth]), []).append(name)
    likely, last = (
        min(reversed(named), key=lambda name: name.count("."), default=""),
        table.cells(free[-1]),
    )
    unordered = table.keyed or any(map(resembles_condition, last.words))
    if likely and free[-1] != likely and (unordered or free[-1] in named[likely]):
        return named[likely]
    targets = [name for name in free if last.group and table.cells(name).group == last.group]
    targets = targets or _closing_block(table, free) or free[-1:]
    if likely and named[likely][-1] not in targets:
        warnings.append(
            f"The target is taken from the end of the table ({listing(targets)}), so "
            f"{likely!r} is an input. If it is the target, say task.target={likely}."
        )
    return targets


def _closing_block(table: Table, names: list[str]) -> list[str]:
    """The last 0/1 columns, if they mark exactly one action in each row."""
    marks = earlier = np.zeros(len(table))
    nearly, best = list[str](), 0.8  # a block that would do so but for a few slips
    for count, name in enumerate(reversed(names[1:]), start=1):
        if name in table.lacked_by or (ticks := values.as_marks(table.column(name))) is None:
            break
        marks, earlier = marks + ticks, earlier + ticks if count > 1 else earlier
        exact = float((marks == 1).mean())
        if count > 1 and exact == 1:
            return names[-count:]
        # One-hot inputs before a rare yes/no target look much the same, and are no mistake.
        if count > 2 and exact > best and (earlier != 1).any():
            nearly, best = names[-count:], exact
    try:
        return values.one_hot(table, nearly).tolist() if nearly else []
    except UserError as error:
        fix = f"If {names[-1]!r} alone is the target, say task.target={names[-1]}."
        raise UserError(f"{error} {fix}") from None


def _infer_kind(table: Table, targets: list[str]) -> str:
    columns = list(map(table.column, targets))
    kinds = set(map(values.infer_type, columns))
    if len(columns) == 1:
        many = kinds == {"int"} and len(np.unique(columns[0].plain)) > _MOST_NUMBERED_ACTIONS
        padded = any(re.fullmatch(r"0\d+", text) for text in columns[0].texts)
        return "axes" if (many and not padded) or kinds == {"float"} else "actions"
    ticks = [found for found in map(values.as_marks, columns) if found is not None]
    if len(ticks) == len(columns):
        return "actions" if (np.sum(ticks, axis=0) == 1).all() else "buttons"
    return "buttons" if kinds == {"bool"} else "axes"
