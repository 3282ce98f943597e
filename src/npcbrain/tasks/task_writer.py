"""A task file that spells out all that was inferred: for `npcbrain init`, and for a run folder."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from npcbrain.brain.heads import AxesHead, ChoiceHead, sections
from npcbrain.brain.inputs import Input
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.outputs import entry_of
from npcbrain.tasks.task import VERSION, entry_for

_READING = ("sheet", "encoding", "header", "columns", "chart")
_MOMENTS = ("episode", "clock", "memory", "lag", "constants")
_OF_EXAMPLES = """\
# Widen min and max to all that can happen in the game: other values are clamped.
# Delete a line to leave that column out."""
_OF_ROWS = """\
# The rows hold for any value. Give each input its `min` and `max`, or its `values`, so that
# the checks speak only of states that can happen."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Only double quotes keep a line break on one line, and an open bracket from reading on."""
        plain = data.isprintable() and data.count("(") <= data.count(")")
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if plain else '"')

    def represent_float(self, data: float) -> yaml.ScalarNode:
        whole = data.is_integer() and abs(data) < 1e15
        return self.represent_int(int(data)) if whole else super().represent_float(data)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(float, _Dumper.represent_float)


def _text(value: Any) -> str:
    """One line of YAML. It is dumped inside a list, which is then cut off again."""
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": math.inf}
    text: str = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options)
    return text[1:-2]


def _input(spec: Input, dataset: Dataset, fix_ranges: bool) -> dict[str, Any]:
    """A designer's rows hold for any value, so what was guessed of their ranges stays a guess."""
    entry = entry_for(dataset.task.inputs, spec.name)
    fields: dict[str, Any] = {"type": spec.type}
    if dataset.record.rows or not dataset.table.has(spec.name):
        fields = {} if spec.values else fields
    elif spec.values and fix_ranges:
        fields["values"] = spec.values
    elif fix_ranges and spec.type != "bool":
        fields |= {"min": spec.min, "max": spec.max}
    fields |= {"optional": True} if spec.optional else {}
    return fields | (entry.model_dump(exclude_defaults=True) if entry else {})


def task_text(dataset: Dataset, home: Path | None = None) -> str:
    """For a run, it names each file in full. A task that is to be edited in the folder `home` names
    them from there, and declares the ranges and values that a table of examples shows."""
    fix_ranges = home is not None
    task, record = dataset.task, dataset.record
    given = task.model_dump(exclude_defaults=True, by_alias=True)
    given |= {"clock": {"delta": task.clock}} if task.delta else {}

    def files(entries: Sequence[str], matches: list[Path]) -> str:
        paths = [
            path.resolve() for path in ([task.folder / e for e in entries] if home else matches)
        ]
        near = (os.path.relpath(p, home) if home and p.anchor == home.anchor else p for p in paths)
        names = [Path(path).as_posix() for path in near]
        return _text(names[0] if len(names) == 1 else names)

    derived = {
        k: {"is": v["is"]} | v if len(v) > 1 else v["is"]
        for k, v in given.get("derived", {}).items()
    }

    def block(entries: Iterable[tuple[str, Any]]) -> list[str]:
        return [f"  {_text(name)}: {_text(entry)}" for name, entry in entries]

    def optional(key: str, example: str, comment: str) -> list[str]:
        line = f"{key}: {_text(given[key])}" if key in given else f"# {key}: {example}"
        return [f"{line:<38} # {comment}"]

    ignored = task.ignore if record.rows or task.chart else ()
    states = [
        line
        for name, moves in given.get("states", {}).items()
        for line in (f"  {_text(name)}:", *(f"  {move}" for move in block(moves.items())))
    ]
    first = dataset.inputs[0].name if dataset.inputs[0].name.isidentifier() else "health"
    lines = [
        "# A task: what the character perceives, what it can do, and the examples that teach it.",
        "# Train it with: npcbrain train THIS_FILE",
        f"version: {VERSION}",
        f"name: {_text(task.name)}",
        f"data: {files(task.data, task.paths())}  # from this file's folder",
        *([f"examples: {files(task.examples, task.example_paths())}"] if task.examples else []),
        *([f"ignore: {_text(ignored)}"] if ignored else []),
        *(f"{key}: {_text(given[key])}" for key in _READING if key in given),
        "",
        "# The game passes the inputs in this order. Types: bool, int, float, category.",
        _OF_ROWS if record.rows else _OF_EXAMPLES,
        "inputs:",
        *block(
            (spec.name, _input(spec, dataset, fix_ranges and n != record.clock))
            for n, spec in enumerate(dataset.inputs)
        ),
        *(f"{key}: {_text(given[key])}" for key in _MOMENTS if key in given),
        *(["states:", *states] if states else []),
        *(["derived:", *block(derived.items())] if derived else []),
        "",
    ]
    if dataset.layout.target:
        lines += [f"target: {_text(dataset.layout.target)}  # the column that names the action"]
    if dataset.roles.kind != "axes":
        lines += [f"# A rule says when one is possible at all: {{requires: {first} > 0}}"]
    for name, head, _, _ in sections(dataset.head):
        entries = ((o.name, entry_of(task, name, head, o.name)) for o in head.outputs)
        outputs = [(own, e.model_dump(exclude_defaults=True) if e else {}) for own, e in entries]
        if isinstance(head, AxesHead):
            lines += ["# Continuous controls. `rest` is taken when the brain cannot decide."]
            if fix_ranges and not record.rows:
                outputs = [
                    (a.name, {"min": a.min, "max": a.max, "rest": a.rest}) for a in head.axes
                ]
        if not isinstance(head, ChoiceHead):
            lines += [f"{head.kind}:", *block(outputs)]
            continue
        fallback = _text(head.actions[head.fallback].name)
        own = ["actions:", *block(outputs), f"fallback: {fallback}"]
        if name == "action":
            own[-1] += "  # taken when nothing else can be; it has no `requires`"
            lines += own
        else:
            lines += ["groups:"] * ("groups:" not in lines)
            lines += [f"  {_text(name)}:", *(f"    {line}" for line in own)]
    lines += [
        "",
        *optional("always", f"[{{when: {first} < 1, then: ACTION}}]", "decides ahead of the net"),
        *optional("valid_when", f"{first} > 0", "the audit skips other states"),
        *optional("out_of_range", "fallback", "in place of clamping"),
        *optional("weight", "importance", "a column that says how much each row counts"),
        *optional("split", "time", "hold rows out by: rows, time, files or none"),
        *optional("balance", "none", "do not give rare actions more weight"),
        *optional("settings", "{model: competitive}", "as on the command line"),
        *(
            f"{key}: {_text(given[key])}"
            for key in ("accept", "scale", "sample", "expectations")
            if key in given
        ),
    ]
    return "\n".join(lines) + "\n"
