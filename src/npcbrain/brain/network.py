"""The forward pass in NumPy.

Weights and raw inputs are float32; sums are float64, so that this is the reference against which
an export's own rounding is judged.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Doubles, Floats, float32
from npcbrain.brain.heads import sections
from npcbrain.brain.record import Activation, Layer, Record

MIXED: dict[str, Activation] = {"actions": "softmax", "buttons": "sigmoid", "axes": "linear"}


def activate(sums: Doubles, activation: Activation, alpha: float = 1.0) -> Doubles:
    """Along the last dimension."""
    if activation == "sigmoid":
        return np.asarray(np.exp(-np.logaddexp(0.0, -sums)))  # cannot overflow
    if activation == "relu":
        return np.maximum(sums, 0.0)
    if activation == "swish":
        return sums * activate(sums, "sigmoid")
    if activation == "elu":
        return np.where(sums > 0, sums, alpha * np.expm1(np.minimum(sums, 0.0)))
    if activation == "leaky_relu":
        return np.where(sums > 0, sums, alpha * sums)
    if activation == "softmax":
        powers = np.exp(sums - sums.max(axis=-1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
    return sums


def _doubles(layers: Iterable[Layer]) -> list[tuple[Doubles, Doubles]]:
    arrays = (layer.arrays() for layer in layers)
    return [(weights.astype(np.float64), bias.astype(np.float64)) for weights, bias in arrays]


class Network:
    def __init__(self, record: Record) -> None:
        self.record, self.encoder = record, Encoder(record)
        self.head, self.sections, self.names = record.head, sections(record.head), record.head.names
        self.activations = [layer.activation for layer in record.layers]
        self.alphas = [float32(layer.alpha or 1.0) for layer in record.layers]
        self.layers = _doubles(record.layers)
        self.item_layers = [_doubles(each.layers) for each in record.seen_lists]

    def logits(self, states: Floats) -> Doubles:
        """[rows, state], none broken → [rows, outputs], before the last activation."""
        return self.forward(self.encoder.features(states))

    def forward(self, values: Doubles) -> Doubles:
        """The same from the features. With no layers, all are 0."""
        if not self.layers:
            return np.zeros((*values.shape[:-1], len(self.head.outputs)))
        if not (layout := self.encoder.layout):
            return self.head.logits(self.sums(values))
        keys = [layout.keys(values, n, partial(self.key, n)) for n in range(len(layout.lists))]
        sums = self.sums(layout.pooled(values, keys, self.record.summed))
        return np.asarray(layout.logits(values, keys, sums))

    def key(self, number: int, values: Doubles) -> Doubles:
        """Of the items of one list."""
        for weights, bias in self.item_layers[number]:
            values = activate(values @ weights.T + bias, "relu")
        return values

    def sums(self, values: Doubles) -> Doubles:
        """Of the last layer."""
        for depth, (weights, bias) in enumerate(self.layers[:-1]):
            values = self.activate(depth, values @ weights.T + bias)
        weights, bias = self.layers[-1]
        return np.asarray(values @ weights.T + bias)

    def activate(self, depth: int, sums: Doubles) -> Doubles:
        return activate(sums, self.activations[depth], self.alphas[depth])

    def scores(self, logits: Doubles) -> Doubles:
        if not self.layers:
            return logits.copy()
        if self.activations[-1] != "mixed":
            return activate(logits, self.activations[-1])
        parts = [activate(logits[..., s.outputs], s.head.activation) for s in self.sections]
        return np.concatenate(parts, axis=-1)
