"""The fused engine: many updates per Lightning step, in a numba kernel, on any free core."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.network import MIXED
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.engines import kernels
from npcbrain.training.engines.engine import Engine, first_weights, shuffled, table_for
from npcbrain.training.engines.simd import LANES
from npcbrain.training.engines.workers import Job, Progress, Workers
from npcbrain.training.models import Dense, count_weights, layer_sizes
from npcbrain.training.spec import FitSpec

# Rows × weights. After a step Ctrl-C is heard, and after a slice a worker may change its job.
_STEP_WORK, _SLICE_WORK = 1 << 32, 1 << 28
_ROUND_ROWS = 1 << 22  # caps a round's order at 16 MB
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


def _rows_in(work: int, sizes: Sequence[int], spec: FitSpec) -> int:
    """In whole batches."""
    batch = spec.settings.train.batch_size
    return max(1, work // count_weights(sizes) // batch) * batch


def round_epochs(sizes: Sequence[int], spec: FitSpec) -> int:
    return spec.round_epochs(min(_ROUND_ROWS, _rows_in(_STEP_WORK, sizes, spec)) // len(spec.rows))


class Packing:
    """Where each layer lies in the kernels' one flat array."""

    def __init__(self, sizes: Sequence[int], padded: Sequence[int] | None = None) -> None:
        layout, self.weights, self.units = [], 0, 0
        shapes = zip(pairwise(sizes), pairwise(padded or map(_padded, sizes)), strict=True)
        for (inputs, units), (across, wide) in shapes:
            start = self.weights
            layout.append((inputs, units, across, wide, start, start + across * wide, self.units))
            self.weights += (across + 1) * wide
            self.units += wide
        self.layout = np.array(layout, np.int64)

    def views(self, flat: Floats) -> list[tuple[Floats, Floats]]:
        """Each layer's weights and bias, shaped as the module has them."""
        return [
            (flat[start:bias].reshape(across, wide)[:inputs, :units].T, flat[bias : bias + units])
            for inputs, units, across, wide, start, bias, _ in self.layout.tolist()
        ]


class Descent:
    """One net's weights on their way down. It shares nothing, so any thread can drive it."""

    def __init__(self, data: TrainingData, spec: FitSpec, layers: Dense) -> None:
        self.spec, model, train = spec, spec.settings.model, spec.settings.train
        self.sizes = layer_sizes(data, spec.settings.changed(cuts=None))
        packing = Packing(self.sizes)
        self.layout, self.state = packing.layout, _zeros(3, packing.weights)
        self.packed, self.moments = self.state[0], self.state[1:]
        across, wide = self.layout[:, kernels.WIDE_INPUTS], self.layout[:, kernels.WIDE_UNITS]
        if data.output == "softmax":
            self.packed[-wide[-1] :] = -1e30  # The padding then gets no share.
        for view, layer in zip(packing.views(self.packed), layers, strict=True):
            view[0][:], view[1][:] = layer[0].numpy(), layer[1].numpy()
        spare = ((0, 0), (0, wide[-1] - self.sizes[-1]))
        targets, gains = (np.pad(array, spare) for array in (data.targets, data.gains))
        # The kernels read through pointers, so each array must lie row by row.
        spans = [(MIXED.get(head.kind, "linear"), own) for _, head, own, _ in data.sections]
        sections = np.array([(_CODES[kind], own.start, own.stop) for kind, own in spans], np.int64)
        arrays = (data.features, targets, data.which, data.weights, gains, sections)
        self.table = tuple(map(np.ascontiguousarray, arrays))

        slope = _CODES[data.output] if data.rule == "squared" else kernels.LINEAR
        self.rule: tuple[Any, ...] = (_CODES[model.activation], _CODES[data.output], slope)
        self.work: tuple[Any, ...]
        self.sgd: tuple[Any, ...] = ()
        if data.rule in ("winner", "glvq"):
            self.rule = (model.units_per_action, np.float32(model.margin), float(model.steepness))
            self.kernel, self.work = kernels.compete, (_zeros(packing.units),)
        elif train.is_plain:
            self.kernel, self.work = kernels.by_example, (_zeros(2, packing.units),)
        else:
            size = min(train.batch_size, len(spec.rows))
            tall = _padded(size, kernels.TILE)
            batch, scratch = _zeros(tall, across[0]), _zeros(2, tall * packing.units)
            room, downhill = _zeros((across * wide).max()), _zeros(packing.weights)
            numbers = [train.momentum, train.weight_decay, train.l1, train.clip or np.inf]
            self.sgd = (size, *np.array(numbers, np.float32), train.optimizer == "adam")
            self.kernel = kernels.by_batch
            self.work = ((batch, scratch, room, downhill, self.moments),)

    def rounds(self, epoch: int = 0) -> Iterator[Progress]:
        """From that epoch on. It gives its state wherever a round can end, plotted or not."""
        spec, rows, batch = self.spec, len(self.spec.rows), self.spec.settings.train.batch_size
        length, most = round_epochs(self.sizes, spec), _rows_in(_SLICE_WORK, self.sizes, spec)
        at_once = max(1, most // rows)  # epochs; of a large table, a slice is part of one
        while epoch < spec.epochs:
            end = epoch + spec.next_round(epoch, length, plotted=True)
            for first in range(epoch, end, at_once):
                epochs = min(at_once, end - first)
                order, rates = shuffled(spec, first, epochs), spec.rates(first, epochs)
                for start in range(0, rows, most):
                    updates = first * -(-rows // batch) + start // batch
                    part = np.ascontiguousarray(order[:, start : start + most])
                    self._learn(part, rates, updates)
                    shown = (first + epochs - 1) * rows + min(start + most, rows)
                    yield Progress(shown, self.state.copy() if shown == end * rows else None)
            epoch = end

    def _learn(self, order: np.ndarray[Any, Any], rates: Floats, updates: int) -> None:
        """The rows `order` [epochs, rows], at one rate per epoch, after so many updates."""
        work = (*self.work, (*self.sgd, updates)) if self.sgd else self.work
        # A velocity that dies away would turn denormal, which some processors handle slowly.
        torch.set_flush_denormal(True)  # for this thread alone
        try:
            self.kernel(self.packed, self.layout, self.rule, self.table, order, rates, *work)
        finally:
            torch.set_flush_denormal(False)


def whole_descent(data: TrainingData, spec: FitSpec) -> Iterator[Progress]:
    """For a fit that has not been asked for yet. Nothing is done before its first item."""
    table = table_for(data, spec)
    yield from Descent(table, spec, first_weights(table, spec)).rounds()


class Fused(Engine):
    """Its nets need only have rounds of the same length."""

    def __init__(
        self, data: TrainingData, specs: Sequence[FitSpec], workers: Workers | None = None
    ) -> None:
        super().__init__(data, specs)
        self.workers = workers or Workers(1)
        self.model = self.nets[0] if len(specs) == 1 else nn.ModuleList(self.nets)
        self.all_sizes = [layer_sizes(data, spec.settings) for spec in specs]
        self.packings = list(map(Packing, self.all_sizes))
        lengths = [packing.weights for packing in self.packings]
        self.moments: Tensor = torch.zeros(2, sum(lengths))
        self.own_moments = [each.numpy() for each in self.moments.split(lengths, dim=1)]
        self.jobs: list[Job] = []
        self.shown = [0] * len(specs)

    def round_epochs(self) -> int:
        return round_epochs(self.sizes, self.spec)

    def steps(self, epochs: int) -> int:
        """A small table's whole round is one step, and a large table's one epoch is several."""
        rows = sum(len(spec.rows) for spec in self.specs) * epochs
        return -(-rows // _rows_in(_STEP_WORK, self.sizes, self.spec))

    def begin_round(self, first_epoch: int, epochs: int, learning: Sequence[bool] = ()) -> None:
        super().begin_round(first_epoch, epochs, learning)
        if not self.jobs:  # Only now are a checkpoint's weights in place.
            for net, spec in enumerate(self.specs):
                key = spec.key if self.workers.planned and not first_epoch else None
                self.jobs.append(self.workers.claim(key, self._descent(net, first_epoch)))
        for job, wanted in zip(self.jobs, self.learning, strict=True):
            if not wanted:
                self.workers.drop(job)

    def _descent(self, net: int, epoch: int) -> Iterator[Progress]:
        descent = Descent(self.tables[net], self.specs[net], self.nets[net].dense())
        descent.moments[:] = self.own_moments[net]
        yield from descent.rounds(epoch)

    def step(self, index: int) -> None:
        for net in np.flatnonzero(self.learning).tolist():
            rows, state = len(self.specs[net].rows), None
            part = self.epochs * rows * (index + 1) // self.steps(self.epochs)
            while self.shown[net] < self.first_epoch * rows + part:
                self.shown[net], state = self.workers.take(self.jobs[net])
            if state is not None:
                views = self.packings[net].views(state[0])
                self.nets[net].load_dense([tuple(map(torch.from_numpy, view)) for view in views])  # type: ignore[misc]
                self.own_moments[net][:] = state[1:]

    def evaluate(self, rows: Indices, nets: Sequence[int]) -> list[Metrics]:
        """One by one, so that a net's figures do not depend on its company."""
        return [self._evaluate(net, rows) for net in nets]

    def _evaluate(self, net: int, rows: Indices) -> Metrics:
        table = self.tables[net]

        def sums_of(chunk: Indices) -> Tensor:
            sums: Tensor = self.nets[net](torch.from_numpy(table.features[chunk]), logits=True)
            return sums[None]

        return table.evaluate(sums_of, rows, self.evaluated_rows(self.all_sizes[net], 1))[0]
