"""A task file that spells out all that was inferred: for `npcbrain init`, and for a run folder."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from npcbrain.brain.heads import AxesHead, ChoiceHead
from npcbrain.brain.inputs import Input
from npcbrain.tasks.dataset import Dataset, entry_for
from npcbrain.tasks.scaling import narrowed_inputs
from npcbrain.tasks.task import VERSION

_READING = ("sheet", "encoding", "header", "columns")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Only double quotes keep a line break on one line."""
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, None if data.isprintable() else '"'
        )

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
    entry = entry_for(dataset.task.inputs, spec.name)
    fields: dict[str, Any] = {"type": spec.type}
    if fix_ranges and spec.values:
        fields["values"] = spec.values
    elif fix_ranges and spec.type != "bool":
        fields |= {"min": spec.min, "max": spec.max}
    return fields | (entry.model_dump(exclude_defaults=True) if entry else {})


def task_text(dataset: Dataset, data: Sequence[str], fix_ranges: bool) -> str:
    """With `fix_ranges`, the ranges and values that the table shows become declared ones."""
    task, head, kind = dataset.task, dataset.head, dataset.roles.kind
    given = task.model_dump(exclude_defaults=True)
    # Declared, a range with far-out values would be taken as meant.
    narrowed = narrowed_inputs(dataset)[0] if fix_ranges else dataset.inputs

    def block(entries: Iterable[tuple[str, Any]]) -> list[str]:
        return [f"  {_text(name)}: {_text(entry)}" for name, entry in entries]

    def optional(key: str, example: str, comment: str) -> list[str]:
        line = f"{key}: {_text(given[key])}" if key in given else f"# {key}: {example}"
        return [f"{line:<38} # {comment}"]

    outputs = []
    for output in head.outputs:
        entry = entry_for(getattr(task, kind), output.name)
        outputs.append((output.name, entry.model_dump(exclude_defaults=True) if entry else {}))
    if isinstance(head, AxesHead) and fix_ranges:
        outputs = [(a.name, {"min": a.min, "max": a.max, "rest": a.rest}) for a in head.axes]
    first = dataset.inputs[0].name if dataset.inputs[0].name.isidentifier() else "health"
    lines = [
        "# A task: what the character perceives, what it can do, and the examples that teach it.",
        "# Train it with: npcbrain train THIS_FILE",
        f"version: {VERSION}",
        f"name: {_text(task.name)}",
        f"data: {_text(data[0] if len(data) == 1 else data)}  # from this file's folder",
        *(f"{key}: {_text(given[key])}" for key in _READING if key in given),
        "",
        "# The game passes the inputs in this order. Types: bool, int, float, category.",
        "# Widen min and max to all that can happen in the game: other values are clamped.",
        "# Delete a line to leave that column out.",
        "inputs:",
        *block(
            (spec.name, _input(spec, dataset, fix_ranges and spec == used))
            for spec, used in zip(dataset.inputs, narrowed, strict=True)
        ),
        "",
    ]
    if dataset.layout.target:
        lines += [f"target: {_text(dataset.layout.target)}  # the column that names the action"]
    if kind == "axes":
        lines += ["# Continuous controls. `rest` is taken when the brain cannot decide."]
    else:
        lines += [f"# A rule says when one is possible at all: {{requires: {first} > 0}}"]
    lines += [f"{kind}:", *block(outputs)]
    if isinstance(head, ChoiceHead):
        fallback = _text(head.actions[head.fallback].name)
        lines += [f"fallback: {fallback}  # taken when nothing else can be; it has no `requires`"]
    lines += [
        "",
        *optional("valid_when", f"{first} > 0", "the audit skips other states"),
        *optional("out_of_range", "fallback", "in place of clamping"),
        *optional("weight", "importance", "a column that says how much each row counts"),
        *optional("split", "time", "hold rows out by: rows, time, files or none"),
        *optional("balance", "none", "do not give rare actions more weight"),
        *optional("settings", "{model: competitive}", "as on the command line"),
        *(
            f"{key}: {_text(given[key])}"
            for key in ("accept", "scale", "expectations")
            if key in given
        ),
    ]
    return "\n".join(lines) + "\n"
