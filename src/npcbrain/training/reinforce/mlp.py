"""The actor's and the critic's net."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np

from npcbrain.brain.fields import Floats
from npcbrain.brain.pooling import Pooling
from npcbrain.training.engines import kernels
from npcbrain.training.engines.flat_net import FlatNet, padded

TALL = 512  # the most rows that go through a net at once
_CLIP = 0.5  # the longest gradient
_EPSILON = 1e-5  # of Adam


class Mlp(FlatNet):
    """Hidden layers are ReLU or tanh."""

    def __init__(
        self, sizes: Sequence[int], relu: bool, tall: int = TALL, pooling: Pooling | None = None
    ) -> None:
        super().__init__(sizes, kernels.RELU if relu else kernels.TANH, max(tall, TALL), pooling)
        self.relu, self.inputs = relu, pooling.layout.width if pooling else sizes[0]
        self.first = len(self.layout) - len(sizes) + 1  # The layers before it are the lists'.

    def critic(self, hidden: Sequence[int]) -> Mlp:
        """One that reads the same features, and gives one number."""
        if not self.pooling:
            return Mlp([self.inputs, *hidden, 1], True, self.tall)
        layout = copy(self.pooling.layout)
        layout.picks, layout.others, layout.outputs = [], [0], 1
        return Mlp(
            [self.sizes[0], *hidden, 1], True, self.tall, self.pooling._replace(layout=layout)
        )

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
        if self.pooling and (depth := len(self.pooling.hidden)) > 1:
            for number, own in enumerate(self.pooling.layout.lists):
                _as_tents(layers[number * depth], layers[number * depth + 1], own.width, random)

    def __call__(self, rows: Floats) -> Floats:
        """`forward` for any number of rows."""
        whole = np.zeros((padded(len(rows)), rows.shape[1]), np.float32)
        whole[: len(rows)] = rows
        starts = range(0, len(whole), self.tall)
        parts = [self.forward(whole[start : start + self.tall]).copy() for start in starts]
        return np.concatenate(parts)[: len(rows)]

    def descend(self, rate: float) -> None:
        self.adam(rate, _CLIP, _EPSILON)


def _as_tents(
    first: tuple[Floats, Floats],
    second: tuple[Floats, Floats],
    width: int,
    random: np.random.Generator,
) -> None:
    """Makes each unit of an item's second layer answer only near a point, in a few of its features.

    A random unit grows without bound, so its maximum over the items tells of the farthest one.
    Tents tell where items are, as the cells of a grid do, and play learns to dodge much sooner.
    """
    (hinges, offsets), (weights, bias) = first, second
    if not (pairs := len(offsets) // 2):
        return
    # A pair of the first layer's units adds up to a feature's distance from a point.
    features, points = np.resize(random.permutation(width), pairs), random.normal(0, 0.3, pairs)
    hinges *= 0.1
    weights *= 0.1
    for side, sign in enumerate((1, -1)):
        units = 2 * np.arange(pairs) + side
        hinges[units, features], offsets[units] = sign, -sign * points
    offered = np.unique(features)
    for row in weights:
        chosen = random.permutation(offered)[: random.integers(2, 5)]
        for feature in chosen:
            pair = random.choice(np.flatnonzero(features == feature))
            row[2 * pair : 2 * pair + 2] = -4 * random.uniform(0.5, 1.5) / len(chosen)
    bias[:] = 1.5
