"""A net whose weights lie in one flat array, as the kernels take them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.pooling import Pooling
from npcbrain.training.engines import kernels, list_kernels
from npcbrain.training.engines.simd import LANES


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def zeros(*shape: int) -> Floats:
    """Aligned to a cache line, so that no vector straddles two."""
    return torch.zeros(shape).numpy()


def without_denormals(kernel: Any, *arguments: Any) -> Any:
    """A velocity that dies away would turn denormal, which some processors handle slowly."""
    torch.set_flush_denormal(True)  # for this thread alone
    try:
        return kernel(*arguments)
    finally:
        torch.set_flush_denormal(False)


class Packing:
    """Where each layer lies in the flat array. `wide` are the sizes with their padding.

    The layers of a net's `items` come first.
    """

    def __init__(
        self, sizes: Sequence[int], wide: Sequence[int], items: Sequence[Sequence[int]] = ()
    ) -> None:
        layout, self.length, self.units = [], 0, 0
        shapes = [(pair, tuple(map(padded, pair))) for own in items for pair in pairwise(own)]
        for shape, (across, down) in [*shapes, *zip(pairwise(sizes), pairwise(wide), strict=True)]:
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


class Lists(NamedTuple):
    """What `list_kernels.py` needs beside a net. The first four are of its `pooling.Layout`."""

    shared: int
    places: Indices  # [lists, 3]
    picks: Indices  # [picks, 4]
    others: Indices
    depth: int  # layers of each list
    key: int
    is_sum: Floats  # [padded key]: 1 for a unit that is summed
    tall: int  # the most items of a batch, and so the room of each layer's values
    starts: Indices  # [lists, rows + 1]: where each row's items begin among all
    items: Floats  # [lists, tall × padded inputs]: what each list's first layer reads
    pooled: Floats  # [rows, padded inputs]: what the brain's own layers read
    slopes: Floats  # [padded key]
    logits: Floats  # [rows, padded outputs], as is the next
    deltas: Floats

    @classmethod
    def of(cls, pooling: Pooling, rows: int) -> Lists:
        layout, key, count = pooling.layout, pooling.key, len(pooling.layout.lists)
        tall = rows * max((own.max for own in layout.lists), default=1) + LANES
        across = max((padded(sizes[0]) for sizes in pooling.item_sizes), default=0)
        is_sum = np.isin(np.arange(padded(key)), range(key - pooling.summed, key))
        return cls(
            layout.shared,
            np.array(layout.lists, np.int64).reshape(-1, 3),
            np.array(layout.picks, np.int64).reshape(-1, 4),
            np.array(layout.others, np.int64),
            len(pooling.hidden),
            key,
            is_sum.astype(np.float32),
            tall,
            np.zeros((count, rows + 1), np.int64),
            zeros(count, tall * across),
            zeros(rows + 1, padded(pooling.ends[0])),
            zeros(padded(key)),
            *zeros(2, rows, padded(layout.outputs)),
        )


class FlatNet(Packing):
    """With all that a step on up to `rows` rows needs. `hidden` is a kernel's activation.

    `extra` is a further weight for each output, which the same optimizer trains.
    """

    def __init__(
        self, sizes: Sequence[int], hidden: int, rows: int, pooling: Pooling | None = None
    ) -> None:
        wide = list(map(padded, sizes))
        super().__init__(sizes, wide, pooling.item_sizes if pooling else ())
        self.hidden, self.tall, self.updates, self.pooling = hidden, padded(rows), 0, pooling
        self.lists = lists = Lists.of(pooling, self.tall) if pooling else None
        values, deltas = zeros(2, (lists.tall if lists else self.tall) * self.units)
        # [tall, padded outputs] each: the logits, and the loss's slopes by them
        self.outputs: Floats
        self.deltas: Floats
        self.outputs, self.deltas = (
            (lists.logits, lists.deltas)
            if lists
            else (each[-self.tall * wide[-1] :].reshape(self.tall, -1) for each in (values, deltas))
        )
        self.weights, self.gradient = zeros(2, self.length + self.outputs.shape[1])
        self.extra, self.extra_gradient = self.weights[self.length :], self.gradient[self.length :]
        self.moments = zeros(2, len(self.weights))  # the velocity, and Adam's mean squares
        room = zeros(max(self.layout[:, kernels.BIAS] - self.layout[:, kernels.WEIGHTS]))
        self.arrays = self.weights, self.gradient, self.moments, values, deltas, room

    def layers(self, flat: Any = None) -> list[tuple[Any, Any]]:
        """Views of the weights, or of their likes in `flat`."""
        return self.views(self.weights if flat is None else flat)

    def forward(self, rows: Floats) -> Floats:
        """[a multiple of `LANES` up to `tall`, padded inputs] → a view [rows, padded outputs]."""
        if self.lists:
            every = np.arange(len(rows), dtype=np.int32)
            list_kernels.forward(self.arrays, self.layout, self.hidden, self.lists, rows, every)
        else:
            kernels.forward(self.arrays, self.layout, self.hidden, rows, self.tall)
        return np.asarray(self.outputs[: len(rows)])

    def backward(self, rows: Floats) -> None:
        """After `forward`: from `deltas` to `gradient`."""
        if self.lists:
            list_kernels.backward(self.arrays, self.layout, self.hidden, self.lists, len(rows))
        else:
            kernels.backward(self.arrays, self.layout, self.hidden, rows, self.tall)

    def adam(self, rate: float, clip: float, epsilon: float) -> None:
        """`clip_grad_norm_`, and then one step of `torch.optim.Adam`."""
        self.updates += 1
        optimizer = tuple(map(np.float32, (0.9, 0, 0, clip, epsilon)))
        without_denormals(kernels.descend, self.arrays, self.layout, optimizer, rate, self.updates)
