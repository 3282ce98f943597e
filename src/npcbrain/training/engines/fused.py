"""The fused engine: many updates per Lightning step, made to the module's own parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from npcbrain.brain.fields import Floats
from npcbrain.brain.network import MIXED
from npcbrain.training.data import TrainingData
from npcbrain.training.engines import kernels
from npcbrain.training.engines.engine import Engine
from npcbrain.training.engines.simd import LANES
from npcbrain.training.models import count_weights
from npcbrain.training.spec import FitSpec

_STEP_WORK = 1 << 32  # rows × weights per step, so that Ctrl-C is heard within a second
_CODES = {
    "linear": kernels.LINEAR,
    "sigmoid": kernels.SIGMOID,
    "relu": kernels.RELU,
    "softmax": kernels.SOFTMAX,
    "mixed": kernels.MIXED,
}


def _padded(size: int, step: int = LANES) -> int:
    return -(-size // step) * step


def _zeros(*shape: int) -> Floats:
    """Aligned to a cache line, so that no vector straddles two."""
    return torch.zeros(shape).numpy()


class Fused(Engine):
    def __init__(self, data: TrainingData, specs: Sequence[FitSpec]) -> None:
        super().__init__(data, specs)
        (self.net,), settings = self.nets, self.settings
        batch = settings.train.batch_size
        self.step_rows = max(1, _STEP_WORK // count_weights(self.sizes) // batch) * batch
        layout, weights, values = [], 0, 0
        for weight, _ in self.net.dense():
            units, inputs = weight.shape
            across, wide = _padded(inputs), _padded(units)
            layout.append((inputs, units, across, wide, weights, weights + across * wide, values))
            weights += (across + 1) * wide
            values += wide
        self.layout = np.array(layout, np.int64)
        self.packed = _zeros(weights)
        self.velocity: torch.Tensor = torch.zeros(weights)
        self.all_units = values
        if data.output == "softmax":
            self.packed[-wide:] = -1e30  # The padding then gets no share.
        slope = _CODES[data.output] if data.rule == "squared" else kernels.LINEAR
        self.kinds = (_CODES[settings.model.activation], _CODES[data.output], slope)
        self.competes = data.rule in ("winner", "glvq")
        targets, gains = (
            np.pad(a, ((0, 0), (0, wide - units))) for a in (data.targets, data.gains)
        )
        # The kernels read through pointers, so each array must lie row by row.
        spans = [(MIXED.get(head.kind, "linear"), own) for _, head, own, _ in data.sections]
        sections = np.array([(_CODES[kind], own.start, own.stop) for kind, own in spans], np.int64)
        arrays = (data.features, targets, data.which, data.weights, gains, sections)
        self.table = tuple(map(np.ascontiguousarray, arrays))

    def _views(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each layer's weights and bias inside `packed`, shaped as the module has them."""
        flat = torch.from_numpy(self.packed)
        return [
            (flat[start:bias].view(across, wide)[:inputs, :units].T, flat[bias : bias + units])
            for inputs, units, across, wide, start, bias, _ in self.layout.tolist()
        ]

    def most_epochs(self) -> int:
        return min(self.shuffled_epochs, self.step_rows // len(self.spec.rows))

    def steps(self, epochs: int) -> int:
        """A small table's whole round is one step, and a large table's one epoch is several."""
        return -(-len(self.spec.rows) // self.step_rows)

    def begin_round(self, first_epoch: int, epochs: int) -> None:
        super().begin_round(first_epoch, epochs)
        (self.order,) = self.shuffled(first_epoch, epochs)

    def step(self, index: int) -> None:
        order = self.order[:, index * self.step_rows : (index + 1) * self.step_rows]
        views = self._views()
        for view, layer in zip(views, self.net.dense(), strict=True):
            view[0].copy_(layer[0])
            view[1].copy_(layer[1])
        # A velocity that dies away would turn denormal, which some processors handle slowly.
        torch.set_flush_denormal(True)
        try:
            self._learn(np.ascontiguousarray(order), self.rates)
        finally:
            torch.set_flush_denormal(False)
        self.net.load_dense(views)

    def _learn(self, order: np.ndarray[Any, Any], rates: Floats) -> None:
        """The rows `order` [epochs, rows], at one rate per epoch."""
        model, train = self.settings.model, self.settings.train
        given = (self.table, order, rates)
        if self.competes:
            rule = (model.units_per_action, np.float32(model.margin), float(model.steepness))
            kernels.compete(self.packed, self.layout, rule, *given, _zeros(self.all_units))
        elif train.is_plain:
            kernels.by_example(
                self.packed, self.layout, self.kinds, *given, _zeros(2, self.all_units)
            )
        else:
            size = min(train.batch_size, order.shape[1])
            tall = _padded(size, kernels.TILE)
            across, wide = self.layout[:, kernels.WIDE_INPUTS], self.layout[:, kernels.WIDE_UNITS]
            batch, scratch = _zeros(tall, across[0]), _zeros(2, tall * self.all_units)
            room, downhill = _zeros((across * wide).max()), _zeros(len(self.packed))
            work = (batch, scratch, room, downhill, self.velocity.numpy())
            numbers = [train.momentum, train.weight_decay, train.l1, train.clip or np.inf]
            sgd = (size, *np.array(numbers, np.float32))
            kernels.by_batch(self.packed, self.layout, self.kinds, *given, work, sgd)
