"""An earlier brain's net, in a record that may have more inputs and other rules."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import rewritten
from npcbrain.brain.fields import Part, find_name
from npcbrain.brain.heads import result_names
from npcbrain.brain.record import Record
from npcbrain.envs.game import Game
from npcbrain.envs.wiring import Wiring
from npcbrain.tasks.scaling import with_copies_of

_Part = TypeVar("_Part", bound=Part)
_VIEW = ("type", "values", "optional", "net", "offset", "factor", "steps")  # of a value, by a net


def weights_by_value(record: Record) -> list[Any]:
    """The first layer's columns [units, features] for each of its values."""
    ends = np.cumsum([spec.width for spec in record.values])
    return np.split(record.layers[0].arrays()[0], ends[:-1], axis=1)


def sources(record: Record, earlier: Record) -> list[int | None]:
    """For each of its values, the earlier brain's of that name."""
    names = [spec.name for spec in earlier.values]
    return [find_name(spec.name, names) for spec in record.values]


def moved_up(part: Any, first: int, count: int) -> Any:
    """A part of a record, for a state that has `count` new places at `first`."""
    return rewritten(part, lambda x: x.index + count if x.index and x.index >= first else None)


def with_game_inputs(record: Record, game: Game) -> Record:
    """Those that it lacks come after its own, so its memory moves up in the state. Its layers do
    not fit yet."""
    if record.lists:
        return record
    used, taken = Wiring(record, game).columns, {spec.name for spec in record.values}
    more = [s for n, s in enumerate(game.inputs) if n not in used and s.name not in taken]
    wider: Record = moved_up(record, len(record.inputs), len(more))
    return wider.model_copy(update={"inputs": (*record.inputs, *more)})


def with_net_of(record: Record, earlier: Record, origin: str) -> Record:
    """It sees each value as the earlier net did. One that is new has no weight, so the decisions
    are as they were. `origin` names the record's task."""
    hidden = {layer.activation for layer in earlier.layers[:-1]}
    if earlier.head.units != len(earlier.head.outputs) or not (
        hidden <= {"relu"} or hidden == {"sigmoid"}
    ):
        raise UserError(
            f"The net of {earlier.name} cannot go on in play, which takes one unit for each output "
            "and layers that are all ReLU or all sigmoid. Record its play with `npcbrain record`, "
            "and train on that with model=mlp."
        )
    record, head, before = with_copies_of(record, earlier), record.head, earlier.head
    fault = f"{earlier.name} cannot go on under {origin}"
    outputs = [(sorted(x.names), x.field, len(result_names(x))) for x in (before, head)]
    if outputs[0] != outputs[1]:
        raise UserError(
            f"{fault}: its outputs are {listing(before.names)}, and the task's "
            f"{listing(head.names)}. Name them alike."
        )
    places = sources(record, earlier)
    for place, old in enumerate(earlier.values):
        if old.width and place not in places:
            raise UserError(f"{fault}, which lacks its {old.name!r}. Add that to the task.")

    values, blocks, known = [], [], weights_by_value(earlier)
    for spec, source in zip(record.values, places, strict=True):
        if source is None:
            values.append(spec)
            blocks.append(np.zeros((earlier.layers[0].units, spec.width)))
            continue
        old = earlier.values[source]
        has_own_range = spec.declared and not (old.values or spec.values)
        view = _VIEW if has_own_range else (*_VIEW, "min", "max", "declared")
        values.append(_with_fields(spec, old, view))
        blocks.append(known[source])
    layers, order = list(earlier.all_layers), list(map(before.names.index, head.names))
    if record.pools or earlier.pools:
        seen = [[x.name for x in each if x.net and not x.item] for each in (values, earlier.values)]
        if (
            seen[0] != seen[1]
            or before.names != head.names
            or record.learns_picks != earlier.learns_picks
        ):
            raise UserError(f"{fault}: with lists, its inputs and outputs must stay as they are.")
    else:
        layers[0] = layers[0].with_arrays(np.hstack(blocks), layers[0].bias)
        layers[-1] = layers[-1].with_arrays(*(array[order] for array in layers[-1].arrays()))
    olds = dict(zip(before.names, before.outputs, strict=True))
    for field, keys in (("axes", ("offset", "factor")), ("buttons", ("threshold",))):
        if parts := getattr(head, field, ()):
            kept = tuple(_with_fields(part, olds[part.name], keys) for part in parts)
            head = head.model_copy(update={field: kept})
    record = record.with_values(values).with_layers(layers, earlier.item_depth)
    record = record.model_copy(update={"head": head})
    return _with_fields(record, earlier, ("learning", "model", "summed"))


def _with_fields(part: _Part, other: Part, keys: tuple[str, ...]) -> _Part:
    return part.model_copy(update={key: getattr(other, key) for key in keys})
