"""A designer's table for a game, which says all that its task leaves out."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from npcbrain.brain.heads import ChoiceHead, Head, sections
from npcbrain.brain.inputs import Input
from npcbrain.envs.game import Game
from npcbrain.envs.outline import for_game, named_head, named_inputs
from npcbrain.tasks.dataset import Dataset, is_designed, load_dataset
from npcbrain.tasks.outputs import group_entry
from npcbrain.tasks.task import Task, TaskAction, TaskAxis, TaskButton, TaskGroup, TaskInput


def table_in(task: Task, game: Game) -> Dataset | None:
    """None unless the task's `data` is a designer's table. Plain examples are no part of play."""
    if not is_designed(task):
        return None
    head = named_head(task, game)
    inputs = {spec.name: _entry(spec) for spec in named_inputs(task, game)}
    dataset = load_dataset(task.model_copy(update={"inputs": inputs} | _outputs(task, head)))
    return replace(dataset, record=for_game(dataset.record, game))


def _entry(spec: Input) -> TaskInput:
    ranged = spec.declared and spec.type in ("int", "float")
    fields = {"type", "values", "optional", "net", *(("min", "max") if ranged else ())}
    return TaskInput(**spec.model_dump(include=fields))


def _outputs(task: Task, head: Head) -> dict[str, Any]:
    """A task's fields that name every output, and keep its rules."""
    fields: dict[str, Any] = {"groups": {}}
    for name, part, _, _ in sections(head):
        if isinstance(part, ChoiceHead):
            entry = group_entry(task, name)
            actions = entry.actions or {action.name: TaskAction() for action in part.actions}
            if name == "action":
                fields["actions"] = actions
            else:
                fields["groups"][name] = TaskGroup(actions=actions, fallback=entry.fallback)
        elif part.kind == "buttons":
            fields["buttons"] = task.buttons or {each.name: TaskButton() for each in part.buttons}
        else:
            fields["axes"] = {a.name: TaskAxis(min=a.min, max=a.max, rest=a.rest) for a in part.axes}
    return fields
