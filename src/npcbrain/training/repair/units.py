"""The last resort: hidden units that are on just where an expectation applies.

For actions and buttons, their weights are what interval bounds on the net call for. An axis is
held within its bounds by two further ReLU layers. Either way the net decides as before in every
state in which it broke no expectation, and plain interval bounds prove the result.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import Axis, Button, ChoiceHead
from npcbrain.brain.limits import MAX_COLUMNS, MAX_LAYERS, MAX_WEIGHTS
from npcbrain.brain.network import Network
from npcbrain.brain.record import Layer, Record
from npcbrain.training.repair import regions
from npcbrain.training.repair.demands import Demand, axis_logit, axis_span, demands_of
from npcbrain.training.repair.regions import Box

_NOTE = "repair"  # among a brain's settings: its shape before it had these units
_SATURATED = 24.0  # A sigmoid of so much is 0 or 1 in float32, but for 4e-11.
_LEAD, _MOST_REACH = 2.0, 1e6
_INSIDE = 2e-3  # of an axis's range: how far within a bound it is held
Dense = list[tuple[Doubles, Doubles]]


def with_units(record: Record, wanted: Sequence[int], most: int | None = None) -> Record | None:
    """For the `wanted` expectations. None without a hidden layer, or room under `most` weights."""
    if len(record.layers) == 1:
        return None
    demands = demands_of(record)
    # Of two that oppose each other, the earlier has its way.
    whens = {
        n: [demands[n].when.tree, *(x.when.tree for x in demands[:n] if x.opposes(demands[n]))]
        for n in wanted
        if demands[n].has_fixed_part
    }
    conditions = [when for own in whens.values() for when in own]
    seeing = regions.with_flags(regions.with_steps(record, conditions), conditions)
    try:
        found = [
            (box, demands[n])
            for n, own in whens.items()
            for box in reduce(regions.without, (regions.boxes(seeing, when) for when in own))
        ]
    except regions.TooTangledError:
        return None
    reach = _reach(Network(seeing))
    if not found or not reach.max() < _MOST_REACH:
        return None
    gates, asking = zip(*found, strict=True)
    # A ReLU gate and its weights share the size, so that `learn` upsets neither.
    height = 2.0 ** round(np.log2(reach.max()) / 2) if record.layers[0].activation == "relu" else 1
    layers = _gated(seeing, gates, height)
    lifts = np.transpose([_signs(demand) * reach for demand in asking])
    layers[-1][0][:, -len(gates) :] = lifts / height + 0.0
    activations = [layer.activation for layer in record.layers]
    if holding := _holding(record, asking, np.column_stack(layers[-1]), reach, height):
        layers[-1:], activations[-1:-1] = holding, ["relu", "relu"]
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


def _reach(network: Network) -> Doubles:
    """[outputs]: more than an action can lead by, or a button or an axis be from its cut or 0."""
    (weights, bias), (low, high) = network.layers[-1], _hidden_bounds(network)

    def farthest(rows: Doubles, shift: Any) -> Doubles:
        middle, reach = rows @ (high + low) / 2 + shift, np.abs(rows) @ (high - low) / 2
        return np.asarray(np.abs(middle) + reach)

    found = farthest(weights, bias - [getattr(output, "cut", 0) for output in network.head.outputs])
    for _, head, own, _ in network.sections:
        if isinstance(head, ChoiceHead):  # Alike, so that the barred keep their order.
            pairs = zip(weights[own], bias[own], strict=True)
            found[own] = max(farthest(w - weights[own], b - bias[own]).max() for w, b in pairs)
    return 1.1 * found + _LEAD


def _signs(demand: Demand) -> Doubles:
    """[outputs]: -1 for a barred action and a button that stays up, and 1 for one that is down."""
    buttons = [isinstance(output, Button) for output in demand.record.head.outputs]
    pressed = np.isfinite(demand.low) * 1.0 - np.isfinite(demand.high)
    return np.asarray(pressed * buttons - demand.barred)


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


def _holding(
    record: Record, asking: Sequence[Demand], last: Doubles, reach: Doubles, height: float
) -> Dense:
    """Three layers in place of the `last` [outputs, inputs + 1], if an axis has bounds.

    The bounds cut an axis into spans. One layer tells how far the axis has come into each, and the
    next how much of each is left. The axis is then its top less all that is left. A gate empties
    the spans above its bound, and fills those below. Other outputs pass as `relu(y) - relu(-y)`.
    """
    outputs, count = len(last), len(asking)
    gates, one = np.split(np.eye(last.shape[1])[-count - 1 :], [count])
    come, spans, tops = [], [], {}
    for output, axis in enumerate(record.head.outputs):
        low, high = np.transpose([(each.low[output], each.high[output]) for each in asking])
        if not isinstance(axis, Axis) or np.isinf([low, high]).all():
            continue
        room = np.clip((high - low) / 2, 0, _INSIDE * axis_span(record, axis))
        low, high, wide = low + room, high - room, axis.max - axis.min
        ends = sorted(axis_logit(record, axis, x) for x in (axis.min - wide, axis.max + wide))
        tops[output] = ends[1]
        for start, stop in pairwise(np.unique(np.clip([*ends, *low, *high], *ends))):
            emptied = (high <= start) * (reach[output] + abs(start)) / height
            come.append(last[output] - start * one[0] - emptied @ gates)
            spans.append((output, stop - start, low >= stop))
    if not spans:
        return []
    first = np.vstack([last, -last, *come, gates / height])
    second = np.eye(len(first) - count, len(first) + 1)
    third = np.eye(outputs, len(second) + 1) - np.eye(outputs, len(second) + 1, outputs)
    for output, top in tops.items():
        third[output] = top * np.eye(len(second) + 1)[-1]
    for unit, (output, size, filled) in enumerate(spans, 2 * outputs):
        second[unit, unit], second[unit, -count - 1 :] = -1, np.append(-size * filled, size)
        third[output, unit] = -1
    return [(block[:, :-1] + 0.0, block[:, -1] + 0.0) for block in (first, second, third)]
