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
from npcbrain.training.engines.kernels import shuffle
from npcbrain.training.models import Dense, build_net, layer_sizes, starting_weights
from npcbrain.training.spec import FitSpec

_SHUFFLED_ROWS = 1 << 22  # caps the order that is shuffled at one time at 16 MB
_EVALUATED_VALUES = 1 << 22  # nets × rows × units at one time


class Engine(ABC):
    def __init__(self, data: TrainingData, specs: Sequence[FitSpec]) -> None:
        self.data, self.specs, self.spec = data, specs, specs[0]
        self.settings = settings = self.spec.settings
        self.nets = [
            build_net(data, settings, starting_weights(data, settings, spec.rows, spec.random(0)))
            for spec in specs
        ]
        self.model: nn.Module = self.nets[0]  # what holds the parameters that are trained
        self.sizes = layer_sizes(data, settings)
        self.shuffled_epochs = max(1, _SHUFFLED_ROWS // (len(self.spec.rows) * len(specs)))
        self.velocity: Tensor | None = None  # momentum that the optimizer does not hold
        self._keys = [np.uint64(spec.random(1).integers(1 << 63)) for spec in specs]
        self.features = torch.from_numpy(data.features)

    @abstractmethod
    def most_epochs(self) -> int:
        """How many fit into one round, by time and by memory."""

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

    def begin_round(self, first_epoch: int, epochs: int) -> None:
        self.first_epoch, self.rates = first_epoch, self.spec.rates(first_epoch, epochs)

    def shuffled(self, first_epoch: int, epochs: int) -> NDArray[np.int32]:
        """[nets, epochs, rows]. It depends on neither the engine nor the length of a round."""
        rows = self.spec.rows.astype(np.int32)
        orders = np.empty((len(self.specs), epochs, len(rows)), np.int32)
        for order, key in zip(orders, self._keys, strict=True):
            shuffle(order, key, first_epoch, rows)
        return orders

    def matrices(self) -> list[nn.Parameter]:
        """The weights without the biases, from the first layer on."""
        return [parameter for parameter in self.model.parameters() if parameter.ndim == 2]

    def make_optimizer(self) -> torch.optim.SGD:
        """Where `step` makes no gradients, it only counts the steps for Lightning."""
        train, matrices = self.settings.train, self.matrices()
        others = [p for p in self.model.parameters() if not any(p is m for m in matrices)]
        groups: list[dict[str, Any]] = [{"params": matrices, "weight_decay": train.weight_decay}]
        groups += [{"params": others}] if others else []
        self.optimizer = torch.optim.SGD(groups, lr=train.lr or 0, momentum=train.momentum)
        return self.optimizer

    def adjust_gradients(self) -> None:  # noqa: B027
        """Between the backward pass and the optimizer's step."""

    def sums(self, x: Tensor) -> Tensor:
        """[nets, rows, features] → the last layer's sums [nets, rows, units]."""
        sums: Tensor = self.model(x[0], logits=True)
        return sums[None]

    def dense(self) -> list[Dense]:
        """A copy of each net's layers, on the CPU."""
        return [[(w.cpu().clone(), b.cpu().clone()) for w, b in net.dense()] for net in self.nets]

    def evaluate(self, rows: Indices) -> list[Metrics]:
        """One per net."""
        nets = len(self.nets)

        def sums_of(chunk: Indices) -> Tensor:
            x = self.features[torch.from_numpy(chunk).to(self.features.device)]
            return self.sums(x.expand(nets, -1, -1)).cpu()

        step = max(1, _EVALUATED_VALUES // (nets * max(self.sizes)))
        return self.data.evaluate(sums_of, rows, step)
