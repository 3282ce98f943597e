"""The fused engine: many updates per Lightning step, in a numba kernel, each net on a core."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import nn

from npcbrain.training.data import TrainingData
from npcbrain.training.engines import kernels, list_kernels
from npcbrain.training.engines.engine import SHUFFLED_ROWS, Engine, shuffled
from npcbrain.training.engines.flat_net import FlatNet, padded, without_denormals, zeros
from npcbrain.training.models import Net, count_weights, layer_sizes, pooling_of
from npcbrain.training.spec import FitSpec
from npcbrain.workers import thread_map

_STEP_WORK = 1 << 32  # rows × weights per net: about half a second, after which Ctrl-C is heard
_CODES = {
    "linear": kernels.LINEAR,
    "sigmoid": kernels.SIGMOID,
    "relu": kernels.RELU,
    "softmax": kernels.SOFTMAX,
    "mixed": kernels.MIXED,
}


def round_epochs(sizes: Sequence[int], spec: FitSpec) -> int:
    rows = min(SHUFFLED_ROWS, _STEP_WORK // count_weights(sizes))
    return spec.round_epochs(rows // len(spec.rows))


class _Learner:
    """One net as the kernels take it. It shares nothing, so any thread can drive it."""

    def __init__(self, data: TrainingData, spec: FitSpec, net: Net, flat: FlatNet) -> None:
        self.spec, self.net, self.flat = spec, net, flat
        model, train = spec.settings.model, spec.settings.train
        if data.output == "softmax" and not flat.lists:
            flat.weights[flat.layout[-1, kernels.BIAS] : flat.length] = -1e30  # for the padding
        self.views = flat.layers(torch.from_numpy(flat.weights))
        for (weights, bias), layer in zip(self.views, net.dense(), strict=True):
            weights[:], bias[:] = layer
        spare = ((0, 0), (0, flat.outputs.shape[1] - data.record.head.units))
        targets, gains = (np.pad(array, spare) for array in (data.targets, data.gains))
        spans = [
            (_CODES[head.activation], own.start, own.stop) for _, head, own, _ in data.sections
        ]
        output = _CODES[data.output]
        if data.clamped:
            output, spans[-1] = kernels.MIXED, (kernels.CLAMPED, *spans[-1][1:])
        arrays = data.features, targets, data.which, data.weights, gains, np.array(spans, np.int64)
        self.table = tuple(map(np.ascontiguousarray, arrays))  # The kernels read through pointers.

        slope = _CODES[data.output] if data.rule == "squared" else kernels.LINEAR
        self.rule: tuple[Any, ...] = (flat.hidden, output, slope)
        self.kernel = kernels.by_example if train.is_plain else kernels.by_batch
        if flat.lists:
            self.kernel = list_kernels.by_batch
        elif data.rule in ("winner", "glvq"):
            self.rule = (model.units_per_action, np.float32(model.margin), float(model.steepness))
            self.kernel = kernels.compete
        epsilon = kernels.EPSILON if train.optimizer == "adam" else 0
        clip = np.inf if train.is_plain else train.clip or np.inf
        numbers = train.momentum, train.weight_decay, train.l1, clip, epsilon
        self.optimizer = tuple(np.array(numbers, np.float32))
        self.batch = flat.lists or zeros(flat.tall, padded(flat.sizes[0]))

    def learn(self, first_epoch: int, epochs: int, part: int, parts: int) -> None:
        """Whole epochs, or else one of so many parts of an epoch."""
        spec, size = self.spec, self.spec.settings.train.batch_size
        batches = -(-len(spec.rows) // size)
        start, stop = batches * part // parts, batches * (part + 1) // parts
        order = shuffled(spec, first_epoch, epochs)[:, start * size : stop * size]
        arguments: list[Any] = [self.flat.arrays, self.flat.layout, self.rule, self.table]
        arguments += [np.ascontiguousarray(order), spec.rates(first_epoch, epochs)]
        if self.kernel in (kernels.by_batch, list_kernels.by_batch):
            arguments.append((self.batch, size, self.optimizer, first_epoch * batches + start))
        without_denormals(self.kernel, *arguments)
        self.net.load_dense(self.views)


class Fused(Engine):
    """Its nets may differ in all but their epochs and the length of their rounds."""

    def __init__(self, data: TrainingData, specs: Sequence[FitSpec]) -> None:
        super().__init__(data, specs)
        self.model, self.flats, self.epoch_work = nn.ModuleList(self.nets), [], 0
        for spec in specs:
            sizes, hidden = layer_sizes(data, spec.settings), spec.settings.model.activation
            batch = min(spec.settings.train.batch_size, len(spec.rows))
            self.flats.append(
                FlatNet(sizes, _CODES[hidden], batch, pooling_of(data, spec.settings))
            )
            self.epoch_work = max(self.epoch_work, count_weights(sizes) * len(spec.rows))
        self.moments = [torch.from_numpy(flat.moments) for flat in self.flats]

    def setup(self, device: torch.device, rank: int, processes: int) -> None:
        self.learners = list(map(_Learner, self.tables, self.specs, self.nets, self.flats))

    def round_epochs(self) -> int:
        return round_epochs(self.sizes, self.spec)

    def steps(self, epochs: int) -> int:
        """A small table's whole round is one step, and a large table's one epoch is several."""
        return -(-self.epoch_work // _STEP_WORK)

    def step(self, index: int) -> None:
        learners = list(compress(self.learners, self.learning))
        learners.sort(key=lambda each: -each.flat.length)  # so that the cores end together
        parts = self.steps(self.epochs)
        thread_map(lambda each: each.learn(self.first_epoch, self.epochs, index, parts), learners)
