"""The LightningModule that every net and every engine goes through.

A Lightning epoch costs milliseconds, and an epoch of a designer's table a microsecond. So one
Lightning epoch is a *round* of as many epochs as suit the table, and the net is checked after each.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer
from numpy.typing import NDArray
from torch import Tensor, nn

from npcbrain.brain.fields import Indices
from npcbrain.training.attempt import Attempt, Job
from npcbrain.training.fused import Fused
from npcbrain.training.kernels import L1_SMOOTHING, shuffle
from npcbrain.training.lesson import Lesson, Measure
from npcbrain.training.models import Dense, build_net, count_weights, layer_sizes, starting_weights
from npcbrain.training.stack import Stack
from npcbrain.training.stacked_rule import StackedRule

_CHECKS, _TRIAL_CHECKS = 40, 4  # rounds per attempt, where the caps below allow
_SHUFFLED_ROWS = 1 << 22  # caps the order that is shuffled at one time at 16 MB
_ROUND_STEPS = 1000  # about a second of autograd
_STEP_WORK = 1 << 32  # rows × weights per fused step, so that Ctrl-C is heard within a second
_CHECKED_ROWS = 8192  # of the training rows, for the curves
_CHUNK_VALUES = 1 << 22
_TABLE = ("features", "targets", "which", "weights", "gains")


class Trainee(LightningModule):
    """Trains one job, or with the stacked engine several that differ only in their start."""

    # The table stays on the device, so a step needs nothing from the host. These are no buffers,
    # which DDP would broadcast at every step.
    features: Tensor
    targets: Tensor
    which: Tensor
    weights: Tensor
    gains: Tensor

    def __init__(self, lesson: Lesson, jobs: Sequence[Job], engine: str) -> None:
        super().__init__()
        self.lesson, self.jobs, self.job = lesson, jobs, jobs[0]
        job, settings = self.job, self.job.settings
        nets = [
            build_net(
                lesson, settings, starting_weights(lesson, settings, job.rows, each.random(0))
            )
            for each in jobs
        ]
        self.net = Stack(nets) if engine == "stacked" else nets[0]
        self.fused = Fused(nets[0], lesson, settings) if engine == "fused" else None
        self.by_rule = engine == "stacked" and settings.suits_stacked_rule
        self.automatic_optimization = not (self.fused or self.by_rule)
        self._place_table()
        self.keys = [np.uint64(each.random(1).integers(1 << 63)) for each in jobs]
        self.epoch = 0
        # Called once a round is judged. Lightning calls a callback's own hook before that.
        self.watchers: list[Callable[[Trainer, Trainee], None]] = []

        rows, self.batch = len(job.rows), settings.train.batch_size
        self.batches = -(-rows // self.batch)  # per epoch
        sizes = layer_sizes(lesson, settings)
        self.widest = max(sizes)
        self.chunk = max(1, _STEP_WORK // count_weights(sizes) // self.batch) * self.batch
        caps = [-(-job.epochs // (_TRIAL_CHECKS if job.trial else _CHECKS))]
        self.shuffled_epochs = max(1, _SHUFFLED_ROWS // (rows * len(jobs)))
        if not self.by_rule:  # which shuffles for each step, and not once for the round
            caps.append(self.shuffled_epochs)
            caps.append(self.chunk // rows if self.fused else _ROUND_STEPS // self.batches)
        if settings.train.early_stop and not job.trial:
            caps.append((settings.train.patience or 1) // 4)
        self.round_epochs = max(1, min(caps))
        self.steps = -(-rows // self.chunk) if self.fused else self.round_epochs * self.batches
        if self.by_rule:
            self.steps = -(-self.round_epochs // self.shuffled_epochs)

        self.checked = job.rows
        if rows > _CHECKED_ROWS and job.least_error is None:
            self.checked = np.sort(job.random(2).permutation(job.rows)[:_CHECKED_ROWS])
        self.attempts = [
            Attempt(layers, train, validation, train.loss)
            for layers, train, validation in self._examine()
        ]
        for attempt in self.attempts:
            attempt.plot(attempt.train, attempt.validation)

    def _place_table(self) -> None:
        for name in _TABLE:
            setattr(self, name, torch.from_numpy(getattr(self.lesson, name)).to(self.device))

    @property
    def warming_up(self) -> bool:
        """Most of a curve's fall is within the first round, so where the curve is shown, that round
        is cut at epochs 1, 2, 4 and so on. The net is only plotted there, and not judged."""
        shown = bool(self.watchers) and not (self.job.trial and self.job.start)
        return shown and self.epoch < min(self.round_epochs, self.job.epochs)

    @property
    def finished(self) -> bool:
        """Restarts end with the first that fits, so later ones in a stack do not hold them up."""
        for job, attempt in zip(self.jobs, self.attempts, strict=True):
            if not attempt.stopped:
                return self.epoch >= job.epochs
            if attempt.stopped == "fitted" and not job.ensemble:
                break
        return True

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.net(x)
        return result

    def train_dataloader(self) -> range:
        """A step needs only its number: the table is on the device already."""
        return range(self.steps)

    def configure_optimizers(self) -> torch.optim.SGD:
        train = self.job.settings.train
        matrices = self._matrices()
        others = [p for p in self.net.parameters() if not any(p is m for m in matrices)]
        groups: list[dict[str, Any]] = [{"params": matrices, "weight_decay": train.weight_decay}]
        groups += [{"params": others}] if others else []
        return torch.optim.SGD(groups, lr=train.lr or 0, momentum=train.momentum)

    def _matrices(self) -> list[nn.Parameter]:
        """The weights without the biases, from the first layer on."""
        dimensions = 3 if isinstance(self.net, Stack) else 2
        return [parameter for parameter in self.net.parameters() if parameter.ndim == dimensions]

    def _shuffled(self, first_epoch: int, epochs: int) -> NDArray[np.int32]:
        """[nets, epochs, rows]. It depends on neither the engine nor the length of a round."""
        rows = self.job.rows.astype(np.int32)
        orders = np.empty((len(self.jobs), epochs, len(rows)), np.int32)
        for order, key in zip(orders, self.keys, strict=True):
            shuffle(order, key, first_epoch, rows)
        return orders

    def on_train_start(self) -> None:
        self._place_table()
        self.rule = StackedRule(self) if self.by_rule else None

    def on_train_epoch_start(self) -> None:
        count = min(self.round_epochs, self.job.epochs - self.epoch)
        if self.warming_up:
            count = min(count, max(self.epoch, 1), self.round_epochs - self.epoch)
        self.rates = self.job.rates(self.epoch, count)
        if not self.rule:
            self.order = self._shuffled(self.epoch, count)
            self.device_order = torch.from_numpy(self.order).to(self.device)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        done = batch_idx * self.shuffled_epochs if self.rule else batch_idx // self.batches
        return -1 if done >= len(self.rates) else None  # The last round may be a shorter one.

    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        if self.fused:
            start = batch_idx * self.chunk
            self.fused.run(self.order[0, :, start : start + self.chunk], self.rates)
        elif self.rule:
            start = batch_idx * self.shuffled_epochs
            rates = self.rates[start : start + self.shuffled_epochs]
            self.rule.run(self._shuffled(self.epoch + start, len(rates)), rates)
        else:
            return self._batch_loss(batch_idx)
        return None

    def _batch_loss(self, batch_idx: int) -> Tensor:
        epoch, number = divmod(batch_idx, self.batches)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = float(self.rates[epoch])
        whole = self.device_order[:, epoch, number * self.batch : (number + 1) * self.batch]
        # Under DDP the processes share each batch, so their number does not change the result.
        processes = self.trainer.world_size
        rows = whole[:, self.global_rank :: processes]
        rows = rows if isinstance(self.net, Stack) else rows[0]
        x, targets = self.features[rows], self.targets[self.which[rows]]
        losses = self.lesson.row_losses(self.net(x, logits=True), x, targets, self.gains)
        return (self.weights[rows] * losses).sum() * (processes / whole.shape[1])

    @torch.no_grad()
    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Lightning's own clipping would take a stack for one net, and cut the penalty too."""
        train, nets = self.job.settings.train, len(self.jobs)
        if train.clip and not train.is_plain:
            gradients = [p.grad.view(nets, -1) for p in self.net.parameters() if p.grad is not None]
            shrink = (train.clip / torch.cat(gradients, 1).norm(dim=1, keepdim=True)).clamp(max=1)
            for gradient in gradients:
                gradient *= shrink
        first = self._matrices()[0]
        if train.l1 and first.grad is not None:
            first.grad += train.l1 * (first / L1_SMOOTHING).clamp(-1, 1)

    def on_train_epoch_end(self) -> None:
        self.epoch += len(self.rates)
        for job, attempt, seen in zip(self.jobs, self.attempts, self._examine(), strict=True):
            if not attempt.stopped:
                attempt.observe(job, self.epoch, *seen, judge=not self.warming_up)
        self.trainer.should_stop = self.finished
        for watcher in self.watchers:
            watcher(self.trainer, self)

    def _examine(self) -> list[tuple[Dense, Measure, Measure | None]]:
        net, held_out = self.net, self.job.held_out
        each = net.each_dense() if isinstance(net, Stack) else [net.dense()]
        layers = [[(w.cpu().clone(), b.cpu().clone()) for w, b in dense] for dense in each]
        validation = [None] * len(each) if held_out is None else self._measure(held_out)
        return list(zip(layers, self._measure(self.checked), validation, strict=True))

    def _measure(self, rows: Indices) -> list[Measure]:
        """One per net. The rows go through in chunks, which bounds the memory."""
        nets = len(self.jobs)

        def sums_of(chunk: Indices) -> Tensor:
            x = self.features[torch.from_numpy(chunk).to(self.features.device)]
            x = x.expand(nets, -1, -1) if isinstance(self.net, Stack) else x
            sums: Tensor = self.net(x, logits=True)
            return sums.cpu().reshape(nets, len(chunk), -1)

        return self.lesson.measure(sums_of, rows, max(1, _CHUNK_VALUES // (nets * self.widest)))

    def get_extra_state(self) -> dict[str, Any]:
        """Part of the state dict, so it reaches checkpoints and comes back from DDP's processes."""
        return {
            "epoch": self.epoch,
            "attempts": [attempt.as_plain() for attempt in self.attempts],
            "velocity": torch.from_numpy(self.fused.velocity) if self.fused else None,
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.epoch = state["epoch"]
        self.attempts = [Attempt.from_plain(plain) for plain in state["attempts"]]
        if self.fused and state["velocity"] is not None:
            self.fused.velocity[:] = state["velocity"].numpy()
