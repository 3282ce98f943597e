"""A net's weights in whole numbers, at scales at which no sum can overflow."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Floats, float32
from npcbrain.brain.heads import RiskHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.pooling import Layout
from npcbrain.brain.quantized.form import (
    ONE,
    QuantizedInput,
    QuantizedLayer,
    QuantizedQuery,
)
from npcbrain.brain.quantized.rules import (
    SUM_MAX,
)
from npcbrain.brain.record import Layer, Record

_KEY_SUM = 2**17  # the most that the units of a key add up to, which leaves a query 13 bits


class _Values(NamedTuple):
    """What a layer reads. The float net's value is `unit * whole + shift`. Each is [values]."""

    unit: Doubles
    shift: Doubles
    low: Doubles  # whole values, as is the next
    high: Doubles
    hidden: Doubles  # the most that a step hides
    optional: Doubles  # It is a number that may be absent.
    typical: Doubles  # the usual size of the float


def _features(specs: Sequence[Input], inputs: Sequence[QuantizedInput]) -> _Values:
    columns: list[tuple[float, ...]] = []
    for spec, whole in zip(specs, inputs, strict=True):
        factor, hidden = float32(spec.factor), (whole.step - 1) / 2
        middle = (whole.min + whole.centre * whole.step + hidden) / whole.scale
        highest = (whole.max - whole.min) // whole.step - whole.centre
        unit, shift = whole.step / whole.scale * factor, (middle - float32(spec.offset)) * factor
        number = unit, shift, -whole.centre, highest, hidden / whole.step, spec.optional
        if spec.width:
            columns += [(1, 0, 0, 1, 0, 0)] * len(spec.values) if spec.values else [number]
            columns += [(1, 0, -1, 1, 0, 0)] * (spec.optional + len(spec.steps))
    rows = np.reshape(columns, (-1, 6)).astype(np.float64).T
    return _Values._make([*rows, np.abs(rows[0]) * np.maximum(-rows[2], rows[3]) / 2])


def _extremes(
    weights: Doubles, bias: Doubles, low: Doubles, high: Doubles
) -> tuple[float, Doubles]:
    """The largest size that any partial sum can have, in any order; and each unit's highest sum."""
    ups = np.maximum(weights * low, weights * high).sum(axis=1)  # every range includes 0
    downs = np.minimum(weights * low, weights * high).sum(axis=1)
    size = max((ups + np.maximum(bias, 0)).max(), -(downs + np.minimum(bias, 0)).min())
    return float(size), ups + bias


def whole_layers(
    record: Record, inputs: tuple[QuantizedInput, ...]
) -> tuple[tuple[QuantizedLayer, ...], tuple[QuantizedQuery, ...]]:
    shared, layout = _features(record.values, inputs), Layout(record)
    layers, keys, pooled = list[QuantizedLayer](), [], []
    for number, each in enumerate(record.seen_lists):
        fields = _features(record.fields_of(each.items), [inputs[n] for n in each.items.fields])
        start = layout.shared + number * record.key
        following = record.layers[0].arrays()[0][:, start : start + record.key]
        is_picked = any(pick.of == number for pick in layout.picks)
        own, key = _net(record, each.layers, _joined(fields, shared), following, is_picked)
        is_summed = np.arange(record.key) >= record.key - record.summed
        layers += own
        keys.append(key)
        pooled.append(key._replace(high=key.high * np.where(is_summed, each.items.max, 1)))
    own, sums = _net(record, record.layers, _joined(shared, *pooled))
    queries, start = [], len(layout.others)
    for key in (keys[pick.of] for pick in layout.picks if pick.of >= 0):
        step = math.ceil(sums.high[start : start + record.key] @ key.high / SUM_MAX) or 1
        divisor = round(own[-1].divisor / (step * key.unit[0]))
        queries.append(QuantizedQuery(step, min(max(divisor, 1), SUM_MAX)))
        start += record.key
    return (*layers, *own), tuple(queries)


def _joined(*parts: _Values) -> _Values:
    return _Values._make(map(np.concatenate, zip(*parts, strict=True)))


def _net(
    record: Record,
    given: Sequence[Layer],
    values: _Values,
    reader: Floats | None = None,
    is_picked: bool = False,
) -> tuple[list[QuantizedLayer], _Values]:
    """With what it gives: keys, which the weights of a `reader` take, or else the last sums."""
    unit, shift, low, high, hidden, optional, typical = values
    layers, head = [], record.head
    risk = head if isinstance(head, RiskHead) else None
    readers: list[Any] = [*(layer.arrays()[0] for layer in given[1:]), reader]
    for depth, (layer, following) in enumerate(zip(given, readers, strict=True)):
        original, bias = (array.astype(np.float64) for array in layer.arrays())
        weights = original * unit * (high > low)
        shifted = bias + (original * shift).sum(axis=1)
        for number in np.flatnonzero(optional) if depth == 0 else ():
            # Its shift counts only while it is present, which the next feature tells by ±1.
            half = original[:, number] * shift[number] / 2
            weights[:, number + 1] += half
            shifted -= half
        sizes = np.maximum(-low, high)
        if risk:
            shifted -= float32(risk.tolerance) + (np.abs(weights) * hidden).sum(axis=1)
        # Rounding moves each weight by at most a half, which `room` leaves space for.
        room = SUM_MAX - 2 * (sizes.sum() + 1)
        scale = room / max(_extremes(weights, shifted, low, high)[0], 1.0)
        if scale < ONE:
            raise UserError(
                f"Layer {depth + 1} of {record.name} has sums too large for the integer mode's 32 "
                "bits. Scale the inputs, or train a net with fewer or narrower layers."
            )
        divisor = int(scale // ONE)
        scale = divisor * ONE
        whole, whole_bias = np.rint(weights * scale), np.rint(shifted * scale)
        if risk:
            # Round down by all that rounding can add, so that a sum on the threshold refuses.
            excess = (np.abs(whole - weights * scale) * sizes).sum(axis=1)
            whole_bias = np.floor(shifted * scale - excess)
        size, highest = _extremes(whole, whole_bias, low, high)
        assert size <= SUM_MAX

        low = np.zeros(layer.units)
        if layer.activation == "relu":
            typical = np.sqrt((((original * typical) ** 2).sum(axis=1) + bias**2) / 2)
            highest = np.maximum(highest, 0)
            wanted = _relu_scale(following.astype(np.float64), highest / scale, typical)
            divisor = math.ceil(scale / wanted)
            if is_picked and following is reader:
                divisor = math.ceil(highest.sum() / _KEY_SUM) or 1
            high = highest // divisor
            # Division drops half a step on average; add it before.
            whole_bias += min(divisor // 2, SUM_MAX - int(size))
            high, unit = high + 1, np.full(layer.units, divisor / scale)
        elif following is None:
            high = np.abs(whole) @ sizes + np.abs(whole_bias)
        else:
            high, unit, typical = low + ONE, low + 1 / ONE, low + 0.5
        shift = low
        arrays = whole.astype(np.int64), whole_bias.astype(np.int64)
        layers.append(QuantizedLayer(*arrays, layer.activation, divisor))
    return layers, _Values(unit, shift, low, high, low, low, typical)


def _relu_scale(following: Doubles, highest: Doubles, typical: Doubles) -> float:
    """The next layer's bits are shared by its weights and these values. This is the scale of the
    values at which the rounding of both does the same harm."""
    size = _extremes(following, np.zeros(len(following)), highest * 0, highest)[0]
    balance = math.sqrt((np.mean(following**2) + 1e-12) / (np.mean(typical**2) + 1e-12))
    scale = math.sqrt(SUM_MAX / max(size, 1.0) * balance)
    return max(min(scale, 2**22 / max(float(highest.sum()), 1.0)), 1.0)
