"""The task that an import leaves, for the user to fill in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from npcbrain.brain.heads import ChoiceHead, sections
from npcbrain.brain.record import Record
from npcbrain.importing.outputs import Outputs


def starter_task(
    record: Record, inputs: Sequence[str], outputs: Outputs, frames: Mapping[str, int]
) -> str:
    """With the names alone, in the order of the graph's columns."""
    fields: dict[str, Any] = {"name": record.name, "inputs": {name: {} for name in inputs}}
    if max(frames.values()) > 1:
        fields["stack"] = dict(frames) if len({*frames.values()}) > 1 else max(frames.values())
    parts = sections(record.head)
    for name, head, _, _ in sorted(parts, key=lambda p: outputs.readings[p.results.start].columns):
        own: dict[str, Any] = {output.name: {} for output in head.outputs}
        if isinstance(head, ChoiceHead) and name != "action":
            fields.setdefault("groups", {})[name] = own
        else:
            fields[head.kind] = own
    return (
        "# Rename the inputs and outputs, but keep their order. Add ranges such as\n"
        "# {min: 0, max: 100}, and rules such as {requires: ammo > 0}. Then import the\n"
        "# policy again, with the same options and --task THIS_FILE.\n"
    ) + yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
