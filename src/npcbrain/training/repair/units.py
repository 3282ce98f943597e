"""The last resort: hidden units that are on just where an expectation applies.

For actions and buttons, their weights are what interval bounds on the net call for. An axis is
held within its bounds by two further ReLU layers. Either way the net decides as before in every
state in which it broke no expectation, and plain interval bounds prove the result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import AxesHead, ChoiceHead, sections
from npcbrain.brain.limits import MAX_COLUMNS, MAX_LAYERS, MAX_WEIGHTS
from npcbrain.brain.network import Network
from npcbrain.brain.record import Layer, Record
from npcbrain.training.repair import regions
from npcbrain.training.repair.demands import Demand, axis_logit, axis_span, demands_of
from npcbrain.training.repair.regions import Box

_NOTE = "repair"  # among a brain's settings: its shape before it had these units
_SATURATED = 24.0  # A sigmoid of so much is 0 or 1 in float32, but for 4e-11.
_LEAD, _MOST_LIFT = 2.0, 1e6
_INSIDE = 2e-3  # of an axis's range: how far within a bound it is held
Dense = list[tuple[Doubles, Doubles]]


def with_units(record: Record, wanted: Sequence[int], most: int | None = None) -> Record | None:
    """For the `wanted` expectations. None without a hidden layer, or room under `most` weights."""
    if len(record.layers) == 1:
        return None
    demands = demands_of(record)
    conditions = [demand.when.tree for demand in demands[: max(wanted) + 1]]
    own = [demands[number].when.tree for number in wanted]
    rivals = [
        when
        for earlier, when in enumerate(conditions)
        if any(earlier < n and demands[n].opposes(demands[earlier], record.head) for n in wanted)
    ]
    seeing = regions.with_flags(regions.with_steps(record, own + rivals), own + rivals)
    try:
        lifted, held = _lifts(seeing, demands, wanted), _holds(seeing, [demands[n] for n in wanted])
    except regions.TooTangledError:
        return None
    if not all(np.abs(lift).max() < _MOST_LIFT for _, lift in lifted):
        return None
    gates = [box for box, _ in lifted] + [box for cells in held.values() for box, *_ in cells]
    if not gates:
        return None
    # A ReLU gate and its weight share the size, so that `learn` upsets neither.
    relu = record.layers[0].activation == "relu"
    height = 2.0 ** round(np.log2(max([1, *(np.abs(x).max() for _, x in lifted)])) / 2 * relu)
    layers = _gated(seeing, gates, height)
    for gate, (_, lift) in enumerate(lifted, record.layers[-2].units):
        layers[-1][0][:, gate] = lift / height
    activations = [layer.activation for layer in record.layers]
    if held:
        layers[-1:] = _clamping(seeing, *layers[-1], held, height)
        activations[-1:-1] = ["relu", "relu"]
    size = sum(weights.size + len(bias) for weights, bias in layers)
    if (
        size > (most or MAX_WEIGHTS)
        or len(layers) > MAX_LAYERS
        or len(seeing.derived) > MAX_COLUMNS
    ):
        return None
    note = {
        "units": [layer.units for layer in record.layers],
        "steps": [list(spec.steps) for spec in record.values],
        "for": [demands[number].when.text for number in wanted],
    }
    fields = {
        "layers": tuple(Layer.from_arrays(*a, f) for a, f in zip(layers, activations, strict=True)),
        "settings": record.settings | {_NOTE: note},
    }
    return Record.model_validate(dict(seeing) | fields)


def guarded(brain: Brain, most: int | None = None) -> Brain:
    """With units for all of its expectations, if it can have them."""
    record = with_units(brain.record, range(len(brain.record.expectations)), most)
    return Brain(record) if record else brain


def without_units(record: Record) -> Record:
    """The reverse of `with_units`, for training on."""
    note: Any = record.settings.get(_NOTE)
    try:
        layers, inputs = [], record.layers[0].inputs
        for layer, units in zip(record.layers, note["units"], strict=False):
            weights, bias = layer.arrays()
            layers.append(layer.with_arrays(weights[:units, :inputs], bias[:units]))
            inputs = units
        layers[-1] = layers[-1].model_copy(update={"activation": record.layers[-1].activation})
        settings = {key: value for key, value in record.settings.items() if key != _NOTE}
        bare = record.model_copy(update={"layers": tuple(layers), "settings": settings})
        pairs = zip(bare.values, note["steps"], strict=False)
        return regions.with_features(
            bare, [s.model_copy(update={"steps": tuple(at)}) for s, at in pairs]
        )
    except (TypeError, LookupError, ValueError):  # Settings are free notes.
        return record


def had_units(earlier: Brain | None, record: Record) -> list[int]:
    """The expectations of a record for which an earlier brain has units."""
    note = earlier.record.settings.get(_NOTE) if earlier else None
    texts = note.get("for") if isinstance(note, dict) else None
    pairs = enumerate(record.expectations if isinstance(texts, list) else ())
    return [number for number, each in pairs if each.when.text in texts]  # type: ignore[operator]


def _lifts(
    record: Record, demands: Sequence[Demand], wanted: Sequence[int]
) -> list[tuple[Box, Doubles]]:
    """What each box adds to the logits [outputs]. Of two that oppose, the earlier has its way."""
    network, found = Network(record), []
    weights, bias = network.layers[-1]
    low, high = _hidden_bounds(network)

    def most(rows: Doubles, shift: Any) -> Doubles:
        return np.asarray(np.maximum(rows * low, rows * high).sum(axis=-1) + shift)

    for number in wanted:
        demand, lift = demands[number], np.zeros(len(bias))
        for _, head, own, _ in network.sections:
            if isinstance(head, ChoiceHead):
                for action in np.flatnonzero(demand.barred[own]) + own.start:
                    lead = most(weights[action] - weights[own], bias[action] - bias[own]).max()
                    lift[action] = -(1.1 * lead + _LEAD)
            elif not isinstance(head, AxesHead):
                short = np.maximum(most(-weights, demand.low - bias), 0)
                over = np.maximum(most(weights, bias - demand.high), 0)
                signs = np.isfinite(demand.low) * 1.0 - np.isfinite(demand.high)
                lift[own] = (signs * (1.1 * (short + over) + _LEAD))[own]
        if lift.any():
            inside = regions.boxes(record, demand.when.tree)
            for earlier in demands[:number]:
                if demand.opposes(earlier, record.head):
                    inside = regions.without(inside, regions.boxes(record, earlier.when.tree))
            found += [(box, lift) for box in inside]
    return found


def _hidden_bounds(network: Network) -> tuple[Doubles, Doubles]:
    """Of the last hidden layer, over all states."""
    encoder = network.encoder
    ends = (
        np.array([encoder.low, encoder.high])[:, encoder.source] - encoder.offset
    ) * encoder.factor
    ends = np.where(encoder.kinds == "number", ends, [[-1], [1]])
    low, high = np.minimum(ends.min(axis=0), 0), np.maximum(ends.max(axis=0), 0)
    for depth, (weights, bias) in enumerate(network.layers[:-1]):
        middle, reach = weights @ (high + low) / 2 + bias, np.abs(weights) @ (high - low) / 2
        low, high = (network.activate(depth, middle + side * reach) for side in (-1, 1))
    return low, high


def _holds(record: Record, demands: Sequence[Demand]) -> dict[int, list[tuple[Box, float, float]]]:
    """For each axis that has bounds: boxes that do not overlap, and the ends of its logit there."""
    found, last = {}, sections(record.head)[-1]
    for output in range(last.outputs.start, last.outputs.stop) if last.name == "axes" else ():
        cells: list[tuple[list[Box], float, float]] = [([{}], -np.inf, np.inf)]
        for demand in demands:
            if np.isinf([demand.low[output], demand.high[output]]).all():
                continue
            inside, before, cells = regions.boxes(record, demand.when.tree), cells, []
            for own, low, high in before:
                ends = max(low, demand.low[output]), min(high, demand.high[output])
                if ends[0] > ends[1] or ends == (low, high):
                    cells.append((own, low, high))
                    continue
                cells += [
                    (regions.within(own, inside), *ends),
                    (regions.without(own, inside), low, high),
                ]
            cells = [cell for cell in cells if cell[0]]
            if len(cells) > regions.MOST_BOXES:
                raise regions.TooTangledError
        if bound := [(b, *ends) for own, *ends in cells for b in own if np.isfinite(ends).any()]:
            found[output] = bound
    return found  # type: ignore[return-value]


def _gated(record: Record, gates: Sequence[Box], height: float) -> Dense:
    """With a unit for each box in every hidden layer: `height` in the box, and 0 outside it."""
    layers, count = Network(record).layers, len(gates)
    signs = -2 * np.array([regions.misses(record, box) for box in gates])  # 1 inside, or ≤ −1
    signs[:, -1] += 1
    for depth, (weights, bias) in enumerate(layers):
        relu = record.layers[depth].activation == "relu"
        if depth:
            weights = np.pad(weights, [(0, 0), (0, count)])
            own = np.pad(np.eye(count), [(0, 0), (weights.shape[1] - count, 1)])
            if not relu:
                own = _SATURATED * (2 * own - np.eye(own.shape[1])[-1])
        else:
            own = signs * (height if relu else _SATURATED)
        own = own[: count * (depth + 1 < len(layers))]
        layers[depth] = np.vstack([weights, own[:, :-1]]), np.append(bias, own[:, -1])
    return layers


def _clamping(
    record: Record,
    weights: Doubles,
    bias: Doubles,
    held: dict[int, list[tuple[Box, float, float]]],
    height: float,
) -> Dense:
    """Three layers in place of the last, whose last inputs are the gates of `held`.

    An axis y becomes `high - relu(high - low - relu(y - low))`, where the gates set `low` and
    `high`. Any other output passes as `relu(y) - relu(-y)`.
    """
    outputs, count = len(bias), sum(map(len, held.values()))
    last = np.column_stack([weights, bias])
    gates = np.eye(last.shape[1])[-count - 1 : -1] / height
    ends = np.zeros((2, len(held), count + 1))  # low and high, from the gates and a bias
    gate = 0
    for turn, (output, cells) in enumerate(held.items()):
        axis: Any = record.head.outputs[output]
        span = axis.max - axis.min
        free = sorted(axis_logit(record, axis, x) for x in (axis.min - span, axis.max + span))
        ends[:, turn, -1] = free
        for _, low, high in cells:
            middle = np.clip((max(low, free[0]) + min(high, free[1])) / 2, *free)
            room = _INSIDE * axis_span(record, axis)
            inner = np.clip([min(low + room, middle), max(high - room, middle)], *free)
            ends[:, turn, gate] = inner - free
            gate += 1
    axes, through = list(held), 2 * outputs
    lows = ends[0] @ np.vstack([gates, np.eye(last.shape[1])[-1]])
    first = np.vstack([last, -last, last[axes] - lows, gates])
    second = np.eye(len(first), len(first) + 1)
    clamped = slice(through, through + len(axes))
    second[clamped] *= -1
    second[clamped, -count - 1 :] = ends[1] - ends[0]
    third = np.zeros((outputs, len(first) + 1))
    third[:, :through] = np.hstack([np.eye(outputs), -np.eye(outputs)])
    third[axes] = np.hstack([np.zeros((len(axes), through)), -np.eye(len(axes)), ends[1]])
    return [(block[:, :-1] + 0.0, block[:, -1] + 0.0) for block in (first, second, third)]
