"""A net whose weights lie in one flat array, as the kernels take them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from npcbrain.brain.fields import Floats
from npcbrain.training.engines import kernels
from npcbrain.training.engines.simd import LANES


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def zeros(*shape: int) -> Floats:
    """Aligned to a cache line, so that no vector straddles two."""
    return torch.zeros(shape).numpy()


def without_denormals(kernel: Any, *arguments: Any) -> None:
    """A velocity that dies away would turn denormal, which some processors handle slowly."""
    torch.set_flush_denormal(True)  # for this thread alone
    try:
        kernel(*arguments)
    finally:
        torch.set_flush_denormal(False)


class Packing:
    """Where each layer lies in the flat array. `wide` are the sizes with their padding."""

    def __init__(self, sizes: Sequence[int], wide: Sequence[int]) -> None:
        layout, self.length, self.units = [], 0, 0
        for shape, (across, down) in zip(pairwise(sizes), pairwise(wide), strict=True):
            bias = self.length + across * down
            layout.append((*shape, across, down, self.length, bias, self.units))
            self.length, self.units = bias + down, self.units + down
        self.sizes, self.layout = list(sizes), np.array(layout, np.int64)

    def views(self, flat: Any) -> list[tuple[Any, Any]]:
        """Each layer's weights [..., units, inputs] and bias, in an array or tensor [..., all]."""
        views = []
        for inputs, units, across, down, start, bias, _ in self.layout.tolist():
            matrix = flat[..., start:bias].reshape(*flat.shape[:-1], across, down)
            views.append((matrix[..., :inputs, :units].mT, flat[..., bias : bias + units]))
        return views


class FlatNet(Packing):
    """With all that a step on up to `rows` rows needs. `hidden` is a kernel's activation.

    `extra` is a further weight for each output, which the same optimizer trains.
    """

    def __init__(self, sizes: Sequence[int], hidden: int, rows: int) -> None:
        wide = list(map(padded, sizes))
        super().__init__(sizes, wide)
        self.hidden, self.tall, self.updates = hidden, padded(rows), 0
        self.weights, self.gradient = zeros(2, self.length + wide[-1])
        self.extra, self.extra_gradient = self.weights[self.length :], self.gradient[self.length :]
        self.moments = zeros(2, len(self.weights))  # the velocity, and Adam's mean squares
        values, deltas = zeros(2, self.tall * self.units)
        room = zeros(max(across * down for across, down in pairwise(wide)))
        self.arrays = self.weights, self.gradient, self.moments, values, deltas, room
        # [tall, padded outputs] each: the last layer's sums, and the loss's slopes by them
        self.outputs, self.deltas = (
            each[-self.tall * wide[-1] :].reshape(self.tall, -1) for each in (values, deltas)
        )

    def layers(self, flat: Any = None) -> list[tuple[Any, Any]]:
        """Views of the weights, or of their likes in `flat`."""
        return self.views(self.weights if flat is None else flat)

    def forward(self, rows: Floats) -> Floats:
        """[a multiple of `LANES` up to `tall`, padded inputs] → a view [rows, padded outputs]."""
        kernels.forward(self.arrays, self.layout, self.hidden, rows, self.tall)
        return np.asarray(self.outputs[: len(rows)])

    def backward(self, rows: Floats) -> None:
        """After `forward`: from `deltas` to `gradient`."""
        kernels.backward(self.arrays, self.layout, self.hidden, rows, self.tall)

    def adam(self, rate: float, clip: float, epsilon: float) -> None:
        """`clip_grad_norm_`, and then one step of `torch.optim.Adam`."""
        self.updates += 1
        optimizer = tuple(map(np.float32, (0.9, 0, 0, clip, epsilon)))
        without_denormals(kernels.descend, self.arrays, self.layout, optimizer, rate, self.updates)
