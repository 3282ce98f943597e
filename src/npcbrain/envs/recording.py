"""Episodes as a table, and beside it the task that says what its columns are."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import Pick, result_names, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import ItemList, Record, with_all_items
from npcbrain.envs import RECORDED
from npcbrain.tasks.lists import first_field
from npcbrain.tasks.tables.writing import cells_of, write_rows

if TYPE_CHECKING:
    from npcbrain.envs.game import Game
    from npcbrain.envs.playing import Episodes

EPISODE = "episode"


def outline_of(game: Game) -> Record:
    """As much of a record as says what the game's own states and results are."""
    fields = [
        first_field(game.inputs[items.length].name, spec.name, spec)
        for items, own in game.fields.items()
        for spec in own
    ]
    inputs = with_all_items([*game.inputs, *fields], list(game.fields))
    lists = tuple(ItemList(items=items) for items in game.fields)
    return Record.model_construct(inputs=inputs, lists=lists, head=game.head)  # type: ignore[call-arg]


def write_recording(
    table: Path, record: Record, played: Episodes, picks: Mapping[str, str]
) -> tuple[Path, list[str]]:
    """Gives the task's file, and warnings. A task that is there already is left as it is.

    `picks` are the game's.
    """
    head, states = record.head, played.states[:, : len(record.inputs)]
    cells = cells_of(record, states)
    for spec, is_used in zip(record.inputs, record.there(states).any(axis=0), strict=True):
        if spec.item and not is_used:
            del cells[spec.name]
    names = [EPISODE, *cells, *result_names(head)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"A recording cannot have two columns called {twice[0]!r}. Rename one.")
    columns = [played.numbers.tolist(), *cells.values(), *head.columns(head.typed(played.results))]
    write_rows(table, [names, *zip(*columns, strict=True)])
    in_godot = any((folder / "project.godot").is_file() for folder in table.resolve().parents)
    if in_godot and table.suffix.lower() == ".csv":  # It would be imported as a translation.
        write_atomically(table.with_name(f"{table.name}.import"), '[remap]\n\nimporter="keep"\n')

    file, task = table.with_suffix(".yaml"), _task_text(table, record, picks)
    if not file.exists():
        write_atomically(file, task)
    elif file.read_bytes() != task.encode():
        return file, [f"{file} was there already, and is left as it is."]
    return file, []


def _entry(spec: Input) -> dict[str, Any]:
    entry = {"values": list(spec.values)} if spec.values else {"type": spec.type}
    return entry | ({"optional": True} if spec.optional else {})


def _task_text(table: Path, record: Record, picks: Mapping[str, str]) -> str:
    """It fixes the order and the kinds, which a table alone does not show."""
    task: dict[str, Any] = {"version": 2, "data": table.name, "episode": EPISODE}
    task["inputs"] = {spec.name: _entry(spec) for spec in record.given}
    for items in (each.items for each in record.lists):
        fields = {spec.name: _entry(spec) for spec in record.fields_of(items)}
        task["inputs"][record.inputs[items.length].name] = {"type": "list", "of": fields}
    for name, part, _, _ in sections(record.head):
        if isinstance(part, Pick) or name in picks:
            owner = record.inputs[part.of.length].name if isinstance(part, Pick) else picks[name]
            task.setdefault("picks", {})[name] = {"of": owner}
        elif not part.discrete:
            task["axes"] = {a.name: a.model_dump(include={"min", "max"}) for a in part.outputs}
        elif not part.exclusive:
            task["buttons"] = part.names
        elif name == "action":
            task |= {"target": name, "actions": part.names}
        else:
            task.setdefault("groups", {})[name] = part.names
    text: str = yaml.safe_dump(task, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return f"{RECORDED} Add rules as you like.\n{text}"
