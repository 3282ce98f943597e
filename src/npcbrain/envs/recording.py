"""Episodes as a table, and beside it the task that says what its columns are."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import Head, result_names, sections
from npcbrain.brain.inputs import Input
from npcbrain.envs import RECORDED
from npcbrain.tasks.tables.writing import write_rows

if TYPE_CHECKING:
    from npcbrain.envs.playing import Episodes

EPISODE = "episode"


def write_recording(
    table: Path, inputs: Sequence[Input], head: Head, played: Episodes
) -> tuple[Path, list[str]]:
    """Gives the task's file, and warnings. A task that is there already is left as it is."""
    names = [EPISODE, *(spec.name for spec in inputs), *result_names(head)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"A recording cannot have two columns called {twice[0]!r}. Rename one.")
    columns: list[list[Any]] = [played.numbers.tolist()]
    for spec, values in zip(inputs, played.states.T.tolist(), strict=False):
        columns.append([spec.display(x) if x == x else "" for x in values])
    columns += head.columns(head.typed(played.results))
    write_rows(table, [names, *zip(*columns, strict=True)])
    in_godot = any((folder / "project.godot").is_file() for folder in table.resolve().parents)
    if in_godot and table.suffix.lower() == ".csv":  # It would be imported as a translation.
        write_atomically(table.with_name(f"{table.name}.import"), '[remap]\n\nimporter="keep"\n')

    file, task = table.with_suffix(".yaml"), _task_text(table, inputs, head)
    if not file.exists():
        write_atomically(file, task)
    elif file.read_bytes() != task.encode():
        return file, [f"{file} was there already, and is left as it is."]
    return file, []


def _task_text(table: Path, inputs: Sequence[Input], head: Head) -> str:
    """It fixes the order and the kinds, which a table alone does not show."""
    task: dict[str, Any] = {"version": 2, "data": table.name, "episode": EPISODE, "inputs": {}}
    for spec in inputs:
        entry = {"values": list(spec.values)} if spec.values else {"type": spec.type}
        task["inputs"][spec.name] = entry | ({"optional": True} if spec.optional else {})
    for name, part, _, _ in sections(head):
        if not part.discrete:
            task["axes"] = {a.name: a.model_dump(include={"min", "max"}) for a in part.outputs}
        elif not part.exclusive:
            task["buttons"] = part.names
        elif name == "action":
            task |= {"target": name, "actions": part.names}
        else:
            task.setdefault("groups", {})[name] = part.names
    text: str = yaml.safe_dump(task, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return f"{RECORDED} Add rules as you like.\n{text}"
