"""An ONNX policy becomes a brain, from top to bottom."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.learning import with_steady_rate
from npcbrain.brain.network import MIXED
from npcbrain.brain.record import Activation, Layer, Learning, Record
from npcbrain.envs.wiring import GAME_INPUTS, GAME_KEYS, GAME_OUTPUTS
from npcbrain.importing.check import check
from npcbrain.importing.graph import Graph
from npcbrain.importing.inputs import Inputs, outline, read_inputs
from npcbrain.importing.layers import Net
from npcbrain.importing.layouts import Layout, controls_of, layout, with_game
from npcbrain.importing.outputs import Outputs, describe, describe_columns, read_outputs
from npcbrain.importing.pairing import Listed, Pairing, describe_pairing, listed_inputs, pairings
from npcbrain.importing.starter import starter_task
from npcbrain.importing.sums import Sum, Units
from npcbrain.importing.trace import trace
from npcbrain.tasks.task import Task

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

_RATE = 0.005  # for learning in the game, at most
_WAYS = 12  # to wire a policy, at most


class Imported(NamedTuple):
    record: Record
    about: dict[str, Any]  # for `metrics.json`
    notes: list[str]
    starter: str  # a task that gives the same brain


def import_policy(
    file: Path,
    task: Task,
    outputs: Sequence[str] = (),
    kind: str | None = None,
    game: Game | None = None,
) -> list[Imported]:
    """A brain for each way to wire it, the likeliest first. With no game to judge, only that.

    `outputs` names the graph's, and `kind` says what they are, where the graph does not tell.
    """
    keys = [[control.name for control in controls_of(task, task.written)]]
    orders: list[Layout] = []
    noted: dict[str, Any] = {}
    if game:
        task, names, by_key = with_game(task, game)
        keys, orders = [list(by_key), *keys], [list(by_key.values())]
        noted = {GAME_INPUTS: len(game.inputs), GAME_OUTPUTS: [*map(names.get, controls_of(task))]}
    graph, units, columns = _traced(file, outputs, keys)
    if game and graph.is_rllib:  # It sorts the keys of a Dict.
        orders.append([by_key[key] for key in sorted(by_key)])
    orders += [layout(task, task.written), layout(task)]
    if len(outputs) > 1 and list(outputs) not in keys:  # The user has put them in a head's order.
        orders.reverse()
    readings = read_outputs(graph, units, columns, task, kind, orders, bool(game))
    listed = listed_inputs(graph, task, game)
    draws = graph.draws and not task.expectations if task.sample is None else task.sample

    def wired(made: Outputs, pairing: Pairing, raw_zeros: bool) -> Imported:
        net = Net(graph, units, [x for reading in made.readings for x in reading.sums])
        inputs = read_inputs(net, made.head, task, listed, pairing, raw_zeros)
        places = [one.place for one in listed] if game else _places(pairing, listed)
        settings = noted | ({GAME_KEYS: places} if places else {})
        record = _record(net, inputs, made, {"settings": settings, "sample": draws})
        frames = {feed.name: 1 + own[0].age for feed, own in pairing.items()}
        about = {
            "inputs": {feed.name: feed.width for feed in graph.observations},
            "frames": frames,
            "outputs": list(outputs) or graph.outputs,
            "head": describe(made.readings),
            "pairing": {
                "inputs": describe_pairing(pairing, listed),
                "outputs": describe_columns(made),
            },
            "check": check(graph, record, inputs, made),
        }
        # In a game with keys, x0 need not be the graph's first column.
        names = places if places and not game else [one.name for one in listed]
        return Imported(record, about, made.notes, starter_task(record, names, made, frames))

    try:
        blank = outline(task, listed, readings[0].head)
        fitting = pairings(graph, task, blank, listed, bool(game))
        is_stacked = any(own[0].age for own in fitting[0].values())
        # VecNormalize may lie inside VecFrameStack or around it.
        zeros = (False, True) if is_stacked and any(one.entry.mean for one in listed) else (False,)
        ways = product(readings, fitting, zeros)
        return [wired(*way) for way in islice(ways, _WAYS if game else 1)]
    except ValidationError as error:
        raise graph.refusal(f"it makes no sound brain ({explain_invalid(error)})") from None


def _places(pairing: Pairing, listed: Sequence[Listed]) -> list[str]:
    """Several feeds are most likely named after the keys of a game that is not at hand."""
    places = {
        name: f"{feed.name}_{number}"
        for feed, columns in pairing.items()
        for number, name in enumerate(dict.fromkeys(column.name for column in columns))
    }
    return [places.get(one.name, one.name) for one in listed] if len(pairing) > 1 else []


def _traced(
    file: Path, outputs: Sequence[str], keys: Sequence[Sequence[str]]
) -> tuple[Graph, Units, list[Sum]]:
    try:
        graph = Graph(file, outputs, keys)
        return graph, *trace(graph)
    except (UserError, OSError):
        raise
    except Exception as error:  # onnx and onnxruntime raise nearly anything for an unsound graph.
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"{file} is damaged, or onnxruntime cannot run it ({type(error).__name__}: {reason}). "
            "Export the policy again."
        ) from None


def _record(net: Net, inputs: Inputs, outputs: Outputs, more: dict[str, Any]) -> Record:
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
    return with_steady_rate(Record.model_validate(dict(inputs.record) | fields | more))
