"""An ONNX policy becomes a brain, from top to bottom."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.learning import with_steady_rate
from npcbrain.brain.network import MIXED
from npcbrain.brain.record import Activation, Layer, Learning, Record
from npcbrain.importing.check import check
from npcbrain.importing.graph import Graph
from npcbrain.importing.inputs import Inputs, read_inputs
from npcbrain.importing.layers import Net
from npcbrain.importing.outputs import Outputs, describe, read_outputs
from npcbrain.importing.trace import trace
from npcbrain.tasks.task import Task

_RATE = 0.005  # for learning in the game, at most


class Imported(NamedTuple):
    record: Record
    about: dict[str, Any]  # for `metrics.json`
    notes: list[str]


def import_policy(
    file: Path, task: Task, outputs: Sequence[str] = (), kind: str | None = None
) -> Imported:
    """`outputs` names the graph's, and `kind` says what they are, where the graph does not tell."""
    try:
        graph = Graph(file, outputs)
        units, columns = trace(graph)
    except (UserError, OSError):
        raise
    except Exception as error:  # onnx and onnxruntime raise nearly anything for an unsound graph.
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"{file} is damaged, or onnxruntime cannot run it ({type(error).__name__}: {reason}). "
            "Export the policy again."
        ) from None
    made = read_outputs(graph, units, columns, task, kind)
    net = Net(graph, units, [x for reading in made.readings for x in reading.sums])
    try:
        inputs = read_inputs(net, made.head, task)
        record = _record(net, inputs, made)
    except ValidationError as error:
        raise graph.refusal(f"it makes no sound brain ({explain_invalid(error)})") from None
    notes = made.notes
    if not outputs and not made.squashed and graph.has_operator("continuous_actions", "Tanh"):
        notes.append(
            "ML-Agents' SAC leaves the tanh out of deterministic_continuous_actions. For the "
            "policy as it trained, add --output continuous_actions."
        )
    about = {
        "inputs": {feed.name: feed.width for feed in graph.of_role("observation")},
        "outputs": list(outputs) or graph.outputs,
        "head": describe(made.readings),
        "check": check(graph, record, inputs, made),
    }
    return Imported(record, about, notes)


def _record(net: Net, inputs: Inputs, outputs: Outputs) -> Record:
    kind = outputs.head.kind
    last: Activation = "sigmoid" if outputs.squashed else MIXED.get(kind, "mixed")
    first, *rest = net.layers
    layers = tuple(
        Layer.from_arrays(matrix[:, :-1], matrix[:, -1], activation or last, alpha)
        for matrix, activation, alpha in (
            first._replace(matrix=first.matrix @ inputs.features),
            *rest,
        )
    )
    squared = outputs.squashed or kind == "axes"
    learning = Learning(rule="squared" if squared else "cross_entropy", rate=_RATE)
    fields = {"model": "imported", "learning": learning, "layers": layers}
    return with_steady_rate(Record.model_validate(dict(inputs.record) | fields))
