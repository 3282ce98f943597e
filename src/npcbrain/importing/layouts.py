"""The order in which a policy's columns hold its outputs: the game's, or else the task's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name
from npcbrain.brain.heads import Axis, ChoiceHead
from npcbrain.envs.wiring import Slot, slots
from npcbrain.tasks.outputs import group_entry
from npcbrain.tasks.task import Task, TaskAction, TaskAxis, TaskButton, TaskGroup

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

KINDS = ("actions", "buttons", "axes")


class Control(NamedTuple):
    """One number of a decision."""

    kind: str  # one of KINDS
    name: str


# Key by key, as an action space has them. A key holds controls of one kind.
Layout = list[list[Control]]


def controls_of(task: Task, fields: Sequence[str] = ()) -> list[Control]:
    """In the order of these fields, and then in that of a brain's head."""
    own = {
        "actions": [Control("actions", "action")] if task.actions else [],
        "groups": [Control("actions", name) for name in task.groups],
        "buttons": [Control("buttons", name) for name in task.buttons],
        "axes": [Control("axes", name) for name in task.axes],
    }
    return [each for field in dict.fromkeys([*fields, *own]) for each in own.get(field, ())]


def layout(task: Task, fields: Sequence[str] = ()) -> Layout:
    """With no game to tell the keys, each kind of control is one."""
    return [list(own) for _, own in groupby(controls_of(task, fields), lambda each: each.kind)]


def with_game(task: Task, game: Game) -> tuple[Task, dict[Control, str], dict[str, list[Control]]]:
    """The task with all that the game adds, the game's name of each control, and those by key."""
    from npcbrain.envs.spaces import Observations  # needs gymnasium

    theirs = slots(game.head)
    paired = _paired(task, game, theirs)
    fields: dict[str, Any] = {kind: dict(getattr(task, kind)) for kind in ("groups", *KINDS)}
    for control, slot in zip(paired, theirs, strict=True):
        kind, name = control
        if isinstance(slot.part, Axis):
            said = task.axes.get(name, TaskAxis()).model_dump(exclude_none=True)
            ends = slot.part.model_dump(include={"min", "max"} if said else {"min", "max", "rest"})
            fields[kind][name] = TaskAxis.model_construct(**ends | said)
        elif kind == "buttons":
            fields[kind].setdefault(name, TaskButton())
        elif not group_entry(task, name).actions:
            actions = dict.fromkeys(slot.choices, TaskAction())
            if name == "action":
                fields[kind] = actions
            else:
                group = task.groups.get(name) or TaskGroup(actions={})
                fields["groups"][name] = group.model_copy(update={"actions": actions})

    # A head has its groups first, wherever the space has them.
    starts = {
        keys: n
        for (keys, _), n in zip(game.kind.controls.parts, game.kind.controls.ends, strict=False)
    }
    by_key = {
        "_".join(map(str, keys)): paired[starts[keys] :][: math.prod(part.shape)]
        for keys, part in Observations(game.kind.controls.space).parts
    }
    names = {control: slot.name for control, slot in zip(paired, theirs, strict=True)}
    return task.model_copy(update=fields), names, by_key


def _paired(task: Task, game: Game, theirs: Sequence[Slot]) -> list[Control]:
    """For each of the game's: the task's of that name, or its next of that kind, or a new one."""
    names, found = [slot.name for slot in theirs], dict[int, Control]()
    for control in sorted(controls_of(task), key=lambda c: find_name(c.name, names) is None):
        size = len(group_entry(task, control.name).actions)
        free = [
            n for n in range(len(theirs)) if n not in found and _suits(control, size, theirs[n])
        ]
        if not free:
            raise UserError(
                f"{task.origin} does not fit {game.name}: none of the game's outputs "
                f"({listing(names)}) is left for {control.name!r} of its {control.kind}."
            )
        alike = [n for n in free if _kind(theirs[n]) == control.kind]
        named = find_name(control.name, names)
        found[named if named in free else (alike or free)[0]] = control
    return [found.get(n, Control(_kind(slot), slot.name)) for n, slot in enumerate(theirs)]


def _kind(slot: Slot) -> str:
    if isinstance(slot.part, ChoiceHead):
        return "actions"
    return "axes" if isinstance(slot.part, Axis) else "buttons"


def _suits(control: Control, size: int, slot: Slot) -> bool:
    """A button is as good as a choice of two."""
    if control.kind == "actions":
        return bool(slot.choices) and size in (0, len(slot.choices))
    return len(slot.choices) == (2 if control.kind == "buttons" else 0)
