"""The fused engine: many updates per Lightning step, made to the module's own parameters."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from npcbrain.brain.fields import Floats
from npcbrain.training import kernels
from npcbrain.training.lesson import Lesson
from npcbrain.training.models import Net
from npcbrain.training.settings import Settings
from npcbrain.training.simd import LANES

_CODES = {
    "linear": kernels.LINEAR,
    "sigmoid": kernels.SIGMOID,
    "relu": kernels.RELU,
    "softmax": kernels.SOFTMAX,
}


def _padded(size: int, step: int = LANES) -> int:
    return -(-size // step) * step


def _zeros(*shape: int) -> Floats:
    """Aligned to a cache line, so that no vector straddles two."""
    return torch.zeros(shape).numpy()


class Fused:
    def __init__(self, net: Net, lesson: Lesson, settings: Settings) -> None:
        self.net = net
        self.settings = settings
        self.softmax = lesson.output == "softmax"
        plan, weights, values = [], 0, 0
        for weight, _ in net.dense():
            units, inputs = weight.shape
            across, wide = _padded(inputs), _padded(units)
            plan.append((inputs, units, across, wide, weights, weights + across * wide, values))
            weights += (across + 1) * wide
            values += wide
        self.plan = np.array(plan, np.int64)
        self.packed = _zeros(weights)
        self.velocity = _zeros(weights)
        self.all_units = values
        if self.softmax:
            self.packed[-wide:] = -1e30  # The padding then gets no share.
        slope = _CODES[lesson.output] if lesson.rule == "squared" else kernels.LINEAR
        self.kinds = (_CODES[settings.model.activation], _CODES[lesson.output], slope)
        self.competes = lesson.rule in ("winner", "glvq")
        targets, gains = (
            np.pad(a, ((0, 0), (0, wide - units))) for a in (lesson.targets, lesson.gains)
        )
        # The kernels read through pointers, so each array must lie row by row.
        arrays = (lesson.features, targets, lesson.which, lesson.weights, gains)
        self.lesson = tuple(map(np.ascontiguousarray, arrays))

    def _views(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each layer's weights and bias inside `packed`, shaped as the module has them."""
        flat = torch.from_numpy(self.packed)
        return [
            (flat[start:bias].view(across, wide)[:inputs, :units].T, flat[bias : bias + units])
            for inputs, units, across, wide, start, bias, _ in self.plan.tolist()
        ]

    def run(self, order: np.ndarray[Any, Any], rates: Floats) -> None:
        """Learn the rows `order` [epochs, rows], at one rate per epoch."""
        views = self._views()
        for view, layer in zip(views, self.net.dense(), strict=True):
            view[0].copy_(layer[0])
            view[1].copy_(layer[1])
        # A velocity that dies away would turn denormal, which some processors handle slowly.
        torch.set_flush_denormal(True)
        try:
            self._learn(np.ascontiguousarray(order), rates)
        finally:
            torch.set_flush_denormal(False)
        self.net.load_dense(views)

    def _learn(self, order: np.ndarray[Any, Any], rates: Floats) -> None:
        model, train = self.settings.model, self.settings.train
        given = (self.lesson, order, rates)
        if self.competes:
            rule = (model.units_per_action, np.float32(model.margin), float(model.steepness))
            kernels.compete(self.packed, self.plan, rule, *given, _zeros(self.all_units))
        elif train.is_plain:
            kernels.by_example(
                self.packed, self.plan, self.kinds, *given, _zeros(2, self.all_units)
            )
        else:
            size = min(train.batch_size, order.shape[1])
            tall = _padded(size, kernels.TILE)
            across, wide = self.plan[:, kernels.WIDE_INPUTS], self.plan[:, kernels.WIDE_UNITS]
            batch, scratch = _zeros(tall, across[0]), _zeros(2, tall * self.all_units)
            room, downhill = _zeros((across * wide).max()), _zeros(len(self.packed))
            work = (batch, scratch, room, downhill, self.velocity)
            numbers = [train.momentum, train.weight_decay, train.l1, train.clip or np.inf]
            sgd = (size, *np.array(numbers, np.float32))
            kernels.by_batch(self.packed, self.plan, self.kinds, *given, work, sgd)
