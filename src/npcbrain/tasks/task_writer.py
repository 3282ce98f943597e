"""A task file that spells out all that was inferred: for `npcbrain init`, and for a run folder."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from npcbrain.brain.heads import sections
from npcbrain.brain.inputs import Input
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.outputs import entry_of
from npcbrain.tasks.task import VERSION

_COMMENTS = {
    "version": """\
# A task: what the character perceives, what it can do, and the table that teaches it.
# Train it with: npcbrain train THIS_FILE""",
    "inputs": """
# The game passes the inputs in this order. Types: bool, int, float, category, list.
# Let `min` and `max`, or `values`, span all that can happen in the game: a net sees other values
# clamped, and the checks leave them out. Delete a line to leave that column out.""",
    "actions": "\n# A rule says when one is possible at all: {requires: health > 0}",
    "axes": "\n# Continuous controls. `rest` is taken when the brain cannot decide.",
    "fallback": "# Taken when nothing else can be. It has no `requires`.",
}
_OFFERS = {
    "always": "[{when: health < 1, then: ACTION}]  # decides ahead of the net",
    "valid_when": "health > 0  # the audit skips other states",
    "out_of_range": "fallback  # in place of clamping",
    "weight": "importance  # a column that says how much each row counts",
    "split": "time  # hold rows out by: rows, time, files or none",
    "balance": "none  # do not give rare actions more weight",
    "settings": "{model: competitive}  # as on the command line",
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, float) and data.is_integer() and abs(data) < 1e15:
            data = int(data)
        # Only double quotes keep a line break on one line, and an open bracket from reading on.
        if isinstance(data, str) and (not data.isprintable() or data.count("(") > data.count(")")):
            return self.represent_scalar("tag:yaml.org,2002:str", data, '"')
        return super().represent_data(data)


def _text(value: Any) -> str:
    """One line of YAML. It is dumped inside a list, which is then cut off again."""
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": math.inf}
    return str(yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options))[1:-2]


def _lines(key: str, value: Any, indent: str = "") -> Iterator[str]:
    """A mapping of mappings has a line for each."""
    if isinstance(value, Mapping) and any(isinstance(item, Mapping) for item in value.values()):
        yield f"{indent}{_text(key)}:"
        for name, item in value.items():
            yield from _lines(name, item, indent + "  ")
    else:
        yield f"{indent}{_text(key)}: {_text(value)}"


def task_lines(fields: Mapping[str, Any]) -> str:
    """A commented task file with those fields."""
    lines: list[str] = []
    for key, value in ({"version": VERSION} | dict(fields)).items():
        lines += filter(None, [_COMMENTS.get(key), *_lines(key, value)])
    offers = (f"# {key}: {offer}" for key, offer in _OFFERS.items() if key not in fields)
    return "\n".join([*lines, "", *offers, ""])


def _entry(spec: Input, with_range: bool) -> dict[str, Any]:
    own: dict[str, Any] = {"type": spec.type}
    if with_range and spec.type != "bool":
        own |= {"values": spec.values} if spec.values else {"min": spec.min, "max": spec.max}
    return own | ({"optional": True} if spec.optional else {})


def task_text(dataset: Dataset, home: Path | None = None) -> str:
    """For a run, it names each file in full. A task that is to be edited in the folder `home` names
    them from there, and declares the ranges and values that a table of examples shows."""
    task, record = dataset.task, dataset.record
    shows = home and not record.rows  # What was guessed of a designer's ranges stays a guess.

    def given(entry: Any, **options: Any) -> dict[str, Any]:
        return entry.model_dump(exclude_defaults=True, by_alias=True, **options) if entry else {}

    def path_of(file: Path) -> str:
        file = file.resolve()
        return Path(
            os.path.relpath(file, home) if home and file.anchor == home.anchor else file
        ).as_posix()

    fields: dict[str, Any] = {"name": task.name}
    for key, paths in (("data", task.paths), ("examples", task.example_paths)):
        if entries := getattr(task, key):
            names = list(map(path_of, (task.folder / e for e in entries) if home else paths()))
            fields[key] = names if names[1:] else names[0]
    fields["inputs"] = {}
    for place, spec in enumerate(record.given):
        is_shown = shows and dataset.table.has(spec.name) and place != record.clock
        fields["inputs"][spec.name] = _entry(spec, bool(is_shown)) | given(task.input(spec.name))
        if record.rows and spec.values and not task.input(spec.name).type:
            del fields["inputs"][spec.name]["type"]  # Declared, its cells would be no patterns.
    for items in (each.items for each in record.lists):
        entry = task.input(name := record.inputs[items.length].name)
        own: dict[str, Any] = {
            spec.name: _entry(spec, bool(shows)) | given(entry.of.get(spec.name))
            for spec in record.fields_of(items)
        }
        fields["inputs"][name] = given(entry) | {"type": "list", "max": items.max, "of": own}
    if dataset.roles.label:
        fields["target"] = dataset.roles.label
    for section in sections(record.head):
        if (head := section.head).field == "picks":
            fields.setdefault("picks", {})[section.name] = given(task.picks[section.name])
            continue
        outputs = {name: given(entry_of(task, section, name)) for name in head.names}
        if shows and not head.discrete:
            outputs = {
                axis.name: axis.model_dump(include={"min", "max", "rest"}) for axis in head.outputs
            }
        own = {head.field: outputs} | (
            {"fallback": head.text(*head.fallback_results)} if head.exclusive else {}
        )
        if head.exclusive and section.name != "action":
            fields.setdefault("groups", {})[section.name] = own
        else:
            fields |= own

    # The fields above say all that these do. Only a designer's table heeds unlisted columns.
    said = {*fields, "version", "target", "kind", "fallback", "groups", "env"}
    fields |= given(task, exclude=said if record.rows or task.chart else said | {"ignore"})
    if task.delta:
        fields["clock"] = {"delta": task.clock}
    if task.derived:
        fields["derived"] = {
            name: own if len(own) > 1 else own["is"] for name, own in fields["derived"].items()
        }
    return task_lines(fields)
