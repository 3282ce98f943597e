"""The reference engine: a loss per batch, torch's autograd, and `torch.optim`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from npcbrain.training.engines.engine import SHUFFLED_ROWS, Engine, shuffled
from npcbrain.training.engines.kernels import L1_SMOOTHING
from npcbrain.training.models import first_layers

_ROUND_STEPS = 1000  # about a second


class Autograd(Engine):
    def setup(self, device: torch.device, rank: int, processes: int) -> None:
        """The table follows the model to its device, so a step needs nothing from the host. It is
        no buffer of the model, which DDP would broadcast at every step."""
        data, self.rank, self.processes = self.data, rank, processes
        arrays = (data.features, data.targets, data.which, data.weights, data.gains)
        self.features, self.targets, self.which, self.weights, self.gains = (
            torch.from_numpy(array).to(device) for array in arrays
        )

    def round_epochs(self) -> int:
        room = SHUFFLED_ROWS // (len(self.spec.rows) * len(self.specs))
        return self.spec.round_epochs(min(room, _ROUND_STEPS // self.steps(1)))

    def steps(self, epochs: int) -> int:
        return epochs * -(-len(self.spec.rows) // self.settings.train.batch_size)

    def begin_round(self, first_epoch: int, epochs: int, learning: Sequence[bool]) -> None:
        super().begin_round(first_epoch, epochs, learning)
        self.rates = self.spec.rates(first_epoch, epochs)
        order = np.stack([shuffled(spec, first_epoch, epochs) for spec in self.specs])
        self.order = torch.from_numpy(order).to(self.features.device)  # [nets, epochs, rows]

    def sums(self, x: Tensor) -> Tensor:
        """[nets, rows, features] → the last layer's sums [nets, rows, units]."""
        sums: Tensor = self.model(x[0], logits=True)
        return sums[None]

    def step(self, index: int) -> Tensor | None:
        (epoch, number), size = divmod(index, self.steps(1)), self.settings.train.batch_size
        for group in self.optimizer.param_groups:
            group["lr"] = float(self.rates[epoch])
        batch = self.order[:, epoch, number * size : (number + 1) * size]  # [nets, rows]
        # Under DDP the processes share each batch, so their number does not change the result.
        rows = batch[:, self.rank :: self.processes]
        x, targets = self.features[rows], self.targets[self.which[rows]]
        losses = self.data.row_losses(self.sums(x), x, targets, self.gains)
        return (self.weights[rows] * losses).sum() * (self.processes / batch.shape[1])

    @torch.no_grad()
    def adjust_gradients(self) -> None:
        """Clipping, then the L1 penalty. Lightning's own clipping would take a stack for one net,
        and cut the penalty too."""
        train, nets = self.settings.train, len(self.nets)
        if train.clip and not train.is_plain:
            parameters = self.model.parameters()
            gradients = [p.grad.view(nets, -1) for p in parameters if p.grad is not None]
            shrink = (train.clip / torch.cat(gradients, 1).norm(dim=1, keepdim=True)).clamp(max=1)
            for gradient in gradients:
                gradient *= shrink
        for first in (self.matrices()[n] for n in first_layers(self.data, self.settings)):
            if train.l1 and first.grad is not None:
                first.grad += train.l1 * (first / L1_SMOOTHING).clamp(-1, 1)
