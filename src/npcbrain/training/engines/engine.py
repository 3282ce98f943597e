"""What the LightningModule asks of an engine, and what all engines have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from npcbrain.brain.fields import Indices
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.engines.kernels import BETA2, EPSILON, shuffle
from npcbrain.training.models import Dense, build_net, layer_sizes, starting_weights
from npcbrain.training.spec import FitSpec

_SHUFFLED_ROWS = 1 << 22  # caps the order that is shuffled at one time at 16 MB
_EVALUATED_VALUES = 1 << 22  # nets × rows × units at one time


def table_for(data: TrainingData, spec: FitSpec) -> TrainingData:
    """The run's table with this fit's steps, and without the inputs that it drops."""
    return data.stepped(spec.settings.model.cuts).keeping(spec.settings.train.keep)


def first_weights(table: TrainingData, spec: FitSpec) -> Dense:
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
        self.shuffled_epochs = max(1, _SHUFFLED_ROWS // (len(self.spec.rows) * len(specs)))
        # [2, …]: the velocity and Adam's mean squares, where the optimizer does not hold them.
        self.moments: Tensor | None = None
        self.features = torch.from_numpy(self.data.features)

    @abstractmethod
    def round_epochs(self) -> int:
        """The length of a round, as far as time and memory allow."""

    @abstractmethod
    def steps(self, epochs: int) -> int:
        """How many calls of `step` a round of so many epochs takes."""

    @abstractmethod
    def step(self, index: int) -> Tensor | None:
        """Gives a loss for Lightning to descend, or updates the weights itself and gives None."""

    def setup(self, device: torch.device, rank: int, processes: int) -> None:
        """Once the model is on its device. The table follows it there, so a step needs nothing
        from the host. It is no buffer of the model, which DDP would broadcast at every step."""
        data, self.rank, self.processes = self.data, rank, processes
        arrays = (data.features, data.targets, data.which, data.weights, data.gains)
        self.features, self.targets, self.which, self.weights, self.gains = (
            torch.from_numpy(array).to(device) for array in arrays
        )

    def begin_round(self, first_epoch: int, epochs: int, learning: Sequence[bool] = ()) -> None:
        """A net that is no longer `learning` may be left out."""
        self.first_epoch, self.epochs = first_epoch, epochs
        self.learning = learning or [True] * len(self.specs)

    def shuffled(self, first_epoch: int, epochs: int) -> NDArray[np.int32]:
        """[nets, epochs, rows]."""
        return np.stack([shuffled(spec, first_epoch, epochs) for spec in self.specs])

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

    def sums(self, x: Tensor) -> Tensor:
        """[nets, rows, features] → the last layer's sums [nets, rows, units]."""
        sums: Tensor = self.model(x[0], logits=True)
        return sums[None]

    def dense(self, nets: Sequence[int]) -> list[Dense]:
        """A copy of those nets' layers, on the CPU."""
        layers = (self.nets[net].dense() for net in nets)
        return [[(w.cpu().clone(), b.cpu().clone()) for w, b in dense] for dense in layers]

    def evaluate(self, rows: Indices, nets: Sequence[int]) -> list[Metrics]:
        def sums_of(chunk: Indices) -> Tensor:
            x = self.features[torch.from_numpy(chunk).to(self.features.device)]
            return self.sums(x.expand(len(self.nets), -1, -1))[list(nets)].cpu()

        return self.data.evaluate(sums_of, rows, self.evaluated_rows(self.sizes, len(self.nets)))

    @staticmethod
    def evaluated_rows(sizes: Sequence[int], nets: int) -> int:
        return max(1, _EVALUATED_VALUES // (nets * max(sizes)))
