"""What the LightningModule asks of an engine, and what all engines have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from npcbrain.brain.fields import Indices
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.engines.kernels import BETA2, EPSILON, shuffle
from npcbrain.training.models import (
    Dense,
    build_net,
    evaluate_module,
    layer_sizes,
    starting_weights,
)
from npcbrain.training.spec import FitSpec
from npcbrain.training.trainer import torch_threads
from npcbrain.workers import thread_map

SHUFFLED_ROWS = 1 << 22  # caps the order that is shuffled at one time at 16 MB


def table_for(data: TrainingData, spec: FitSpec) -> TrainingData:
    """The run's table with this fit's steps, and without the inputs that it drops."""
    return data.stepped(spec.settings.model.cuts).keeping(spec.settings.train.keep)


def first_weights(table: TrainingData, spec: FitSpec) -> Dense:
    if spec.initial:
        return spec.initial
    # The steps are part of this table, so they must not be counted again.
    return starting_weights(table, spec.settings.changed(cuts=None), spec.rows, spec.random(0))


def shuffled(spec: FitSpec, first_epoch: int, epochs: int) -> NDArray[np.int32]:
    """[epochs, rows]. It depends on neither the engine nor the length of a round."""
    order = np.empty((epochs, len(spec.rows)), np.int32)
    shuffle(order, np.uint64(spec.order_key), first_epoch, spec.rows.astype(np.int32))
    return order


class Engine(ABC):
    def __init__(self, data: TrainingData, specs: Sequence[FitSpec]) -> None:
        self.specs, self.spec, self.settings = specs, specs[0], specs[0].settings
        tables = {spec.columns: spec for spec in specs}
        made = {columns: table_for(data, spec) for columns, spec in tables.items()}
        self.tables = [made[spec.columns] for spec in specs]
        self.data = self.tables[0]  # Only the fused engine takes nets whose tables differ.
        self.nets = [
            build_net(data, spec.settings, first_weights(table, spec))
            for spec, table in zip(specs, self.tables, strict=True)
        ]
        self.model: nn.Module = self.nets[0]  # what holds the parameters that are trained
        self.sizes = layer_sizes(data, self.settings)
        # The velocity and Adam's mean squares, where the optimizer does not hold them.
        self.moments: list[Tensor] = []

    @abstractmethod
    def round_epochs(self) -> int:
        """The length of a round, as far as time and memory allow."""

    @abstractmethod
    def steps(self, epochs: int) -> int:
        """How many calls of `step` a round of so many epochs takes."""

    @abstractmethod
    def step(self, index: int) -> Tensor | None:
        """Gives a loss for Lightning to descend, or updates the weights itself and gives None."""

    @abstractmethod
    def setup(self, device: torch.device, rank: int, processes: int) -> None:
        """Once the model is on its device, and holds the weights to go on from."""

    def begin_round(self, first_epoch: int, epochs: int, learning: Sequence[bool]) -> None:
        """A net that is no longer `learning` may be left out."""
        self.first_epoch, self.epochs, self.learning = first_epoch, epochs, learning

    def matrices(self) -> list[nn.Parameter]:
        """The weights without the biases, from the first layer on."""
        return [parameter for parameter in self.model.parameters() if parameter.ndim == 2]

    def make_optimizer(self) -> torch.optim.Optimizer:
        """Where `step` makes no gradients, it only counts the steps for Lightning."""
        train, matrices = self.settings.train, self.matrices()
        others = [p for p in self.model.parameters() if not any(p is m for m in matrices)]
        groups: list[dict[str, Any]] = [{"params": matrices, "weight_decay": train.weight_decay}]
        groups += [{"params": others}] if others else []
        self.optimizer: torch.optim.Optimizer
        if train.optimizer == "adam":
            betas = train.momentum, BETA2
            self.optimizer = torch.optim.Adam(groups, train.lr or 0, betas, EPSILON)
        else:
            self.optimizer = torch.optim.SGD(groups, train.lr or 0, train.momentum)
        return self.optimizer

    def adjust_gradients(self) -> None:  # noqa: B027
        """Between the backward pass and the optimizer's step."""

    def dense(self, nets: Sequence[int]) -> list[Dense]:
        """A copy of those nets' layers, on the CPU."""
        layers = (self.nets[net].dense() for net in nets)
        return [[(w.cpu().clone(), b.cpu().clone()) for w, b in dense] for dense in layers]

    def evaluate(self, rows: Mapping[int, Indices]) -> dict[int, Metrics]:
        """Some nets, each on its own rows. One by one, so that a net's figures do not depend on
        its company."""

        def measure(net: int) -> Metrics:
            with torch_threads(1):  # Their number would change the rounding.
                return evaluate_module(self.nets[net], self.tables[net], rows[net])

        return dict(zip(rows, thread_map(measure, list(rows)), strict=True))
