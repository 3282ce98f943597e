"""A net whose weights lie in one flat array, as the kernels want them, and its optimiser."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from npcbrain.brain.fields import Floats
from npcbrain.training.engines.simd import LANES
from npcbrain.training.reinforce import kernels

TALL = 512  # the most rows that go through a net at once
_CLIP = 0.5  # the longest gradient


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def zeros(*shape: int) -> Floats:
    """It starts at a cache line, so that no vector straddles two."""
    room = np.zeros(np.prod(shape) + LANES, np.float32)
    return room[-room.ctypes.data // 4 % LANES :][: np.prod(shape)].reshape(shape)


class Mlp:
    """Hidden layers are ReLU or tanh. `extra` is a further weight for each output, which the same
    optimiser trains."""

    def __init__(self, sizes: Sequence[int], relu: bool, tall: int = TALL) -> None:
        self.sizes, self.relu, self.tall = list(sizes), relu, max(padded(tall), TALL)
        rows, at, units = [], 0, 0
        for inputs, outputs in pairwise(sizes):
            across, wide = padded(inputs), padded(outputs)
            rows.append((inputs, outputs, across, wide, at, at + across * wide, units))
            at, units = at + (across + 1) * wide, units + wide
        self.layout = np.array(rows, np.int64)
        self.weights, self.gradient = zeros(at + wide), zeros(at + wide)
        self.extra, self.extra_gradient = self.weights[at:], self.gradient[at:]
        self.moments, self.updates = zeros(2, at + wide), 0
        room = int((self.layout[:, 2] * self.layout[:, 3]).max())
        self.work = zeros(self.tall * units), zeros(self.tall * units), zeros(room)
        self.outputs, self.deltas = (
            x[-self.tall * wide :].reshape(-1, wide) for x in self.work[:2]
        )

    def layers(self, flat: Any = None) -> list[tuple[Any, Any]]:
        """Views of weights [units, inputs] and bias [units], or of their likes in `flat`."""
        flat = self.weights if flat is None else flat
        return [
            (flat[at:bias].reshape(across, wide)[:inputs, :units].T, flat[bias : bias + units])
            for inputs, units, across, wide, at, bias, _ in self.layout.tolist()
        ]

    def wider(self, moved: int, added: int) -> Mlp:
        """With `added` further inputs. The weights of the input `moved` go to the first of them."""
        inputs = self.sizes[0]
        other = Mlp([inputs + added, *self.sizes[1:]], self.relu, self.tall)
        for old, new in zip((self.weights, *self.moments), (other.weights, *other.moments)):  # noqa: B905
            for own, theirs in zip(self.layers(old), other.layers(new), strict=True):
                theirs[0][:, : own[0].shape[1]], theirs[1][:] = own
            first = other.layers(new)[0][0]
            first[:, [inputs, moved]] = first[:, [moved, inputs]]
            new[-len(self.extra) :] = old[-len(self.extra) :]
        other.updates = self.updates
        return other

    def randomise(self, random: np.random.Generator, last_gain: float) -> None:
        """Orthogonal weights, and no bias."""
        layers = self.layers()
        for number, (weights, _) in enumerate(layers, 1):
            drawn = random.normal(size=sorted(weights.shape, reverse=True))
            basis, triangle = np.linalg.qr(drawn)
            basis *= np.sign(np.diag(triangle)) * (last_gain if number == len(layers) else 2**0.5)
            weights[:] = basis if basis.shape == weights.shape else basis.T

    def forward(self, rows: Floats) -> Floats:
        """[a multiple of `LANES` up to `tall`, padded inputs] → a view [rows, padded outputs]."""
        kernels.forward(self.weights, self.layout, self.relu, rows, self.work[0], self.tall)
        return self.outputs[: len(rows)]

    def __call__(self, rows: Floats) -> Floats:
        """The same for any number of rows."""
        whole = np.zeros((padded(len(rows)), rows.shape[1]), np.float32)
        whole[: len(rows)] = rows
        starts = range(0, len(whole), self.tall)
        parts = [self.forward(whole[start : start + self.tall]).copy() for start in starts]
        return np.concatenate(parts)[: len(rows)]

    def backward(self, rows: Floats) -> None:
        """After `forward`, from the slopes of the outputs in `deltas` to `gradient`."""
        kernels.backward(
            self.weights, self.layout, self.relu, rows, self.work, self.tall, self.gradient
        )

    def descend(self, rate: float) -> None:
        self.updates += 1
        kernels.adam(self.weights, self.gradient, self.moments, self.updates, rate, _CLIP)
