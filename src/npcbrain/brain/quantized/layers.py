"""A net's weights in whole numbers, at scales at which no sum can overflow."""

from __future__ import annotations

import math

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, float32
from npcbrain.brain.heads import RiskHead
from npcbrain.brain.quantized.form import (
    ONE,
    QuantizedInput,
    QuantizedLayer,
)
from npcbrain.brain.quantized.rules import (
    SUM_MAX,
)
from npcbrain.brain.record import Record


def _features(record: Record, inputs: tuple[QuantizedInput, ...]) -> Doubles:
    """Rows of one value per feature: `unit` and `shift`, such that the float net's feature is
    `unit * whole + shift`; the lowest and highest whole value; the most that a step hides; and
    whether it is a number that may be absent."""
    columns: list[tuple[float, ...]] = []
    for spec, whole in zip(record.values, inputs, strict=True):
        factor, hidden = float32(spec.factor), (whole.step - 1) / 2
        middle = (whole.min + whole.centre * whole.step + hidden) / whole.scale
        highest = (whole.max - whole.min) // whole.step - whole.centre
        unit, shift = whole.step / whole.scale * factor, (middle - float32(spec.offset)) * factor
        number = unit, shift, -whole.centre, highest, hidden / whole.step, spec.optional
        if spec.net:
            columns += [(1, 0, 0, 1, 0, 0)] * len(spec.values) if spec.values else [number]
            columns += [(1, 0, -1, 1, 0, 0)] * (spec.optional + len(spec.steps))
    return np.array(columns, np.float64).T


def _extremes(
    weights: Doubles, bias: Doubles, low: Doubles, high: Doubles
) -> tuple[float, Doubles]:
    """The largest size that any partial sum can have, in any order; and each unit's highest sum."""
    ups = np.maximum(weights * low, weights * high).sum(axis=1)  # every range includes 0
    downs = np.minimum(weights * low, weights * high).sum(axis=1)
    size = max((ups + np.maximum(bias, 0)).max(), -(downs + np.minimum(bias, 0)).min())
    return float(size), ups + bias


def whole_layers(record: Record, inputs: tuple[QuantizedInput, ...]) -> tuple[QuantizedLayer, ...]:
    unit, shift, low, high, hidden, optional = _features(record, inputs)
    typical = np.abs(unit) * np.maximum(-low, high) / 2  # the usual size of each float value
    layers, head = [], record.head
    risk = head if isinstance(head, RiskHead) else None
    for depth, layer in enumerate(record.layers):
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
            following = record.layers[depth + 1].arrays()[0].astype(np.float64)
            divisor = math.ceil(scale / _relu_scale(following, highest / scale, typical))
            high = highest // divisor
            # Division drops half a step on average; add it before.
            whole_bias += min(divisor // 2, SUM_MAX - int(size))
            high, unit = high + 1, np.full(layer.units, divisor / scale)
        else:
            high, unit, typical = low + ONE, low + 1 / ONE, low + 0.5
        shift = low
        arrays = whole.astype(np.int64), whole_bias.astype(np.int64)
        layers.append(QuantizedLayer(*arrays, layer.activation, divisor))
    return tuple(layers)


def _relu_scale(following: Doubles, highest: Doubles, typical: Doubles) -> float:
    """The next layer's bits are shared by its weights and these values. This is the scale of the
    values at which the rounding of both does the same harm."""
    size = _extremes(following, np.zeros(len(following)), highest * 0, highest)[0]
    balance = math.sqrt((np.mean(following**2) + 1e-12) / (np.mean(typical**2) + 1e-12))
    scale = math.sqrt(SUM_MAX / max(size, 1.0) * balance)
    return max(min(scale, 2**22 / max(float(highest.sum()), 1.0)), 1.0)
