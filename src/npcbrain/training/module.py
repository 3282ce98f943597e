"""The LightningModule. Its engine makes the updates; see `engines/autograd.py` first.

A Lightning epoch costs milliseconds, and an epoch of a designer's table a microsecond. So one
Lightning epoch is a *round* of as many epochs as suit the table, each followed by an evaluation.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from npcbrain.brain.fields import Indices
from npcbrain.training.data import Metrics
from npcbrain.training.engines.engine import Engine
from npcbrain.training.history import History
from npcbrain.training.models import Dense
from npcbrain.training.spec import FitSpec

_EVALUATED_ROWS = 2048  # of the training rows, for the curves


def _sample(spec: FitSpec) -> Indices:
    if len(spec.rows) <= _EVALUATED_ROWS or spec.least_error is not None:
        return spec.rows
    return np.sort(spec.random(2).permutation(spec.rows)[:_EVALUATED_ROWS])


class BrainModule(LightningModule):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine, self.net, self.spec = engine, engine.model, engine.spec
        self.round_epochs = engine.round_epochs()
        self.epoch = 0  # of the table; Lightning's `current_epoch` counts rounds

        samples: dict[int, Indices] = {}  # Nets that share their rows are evaluated together.
        for spec in engine.specs:
            if id(spec.rows) not in samples:
                samples[id(spec.rows)] = _sample(spec)
        self.evaluated = [samples[id(spec.rows)] for spec in engine.specs]
        everyone = range(len(engine.specs))
        self.histories = [History.begin(*start) for start in self._evaluate(everyone)]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.engine.make_optimizer()

    def train_dataloader(self) -> range:
        """A step needs only its number: the table is on the device already."""
        return range(self.engine.steps(self.round_epochs))

    def on_train_start(self) -> None:
        self.engine.setup(self.device, self.global_rank, self.trainer.world_size)

    def on_train_epoch_start(self) -> None:
        self.epochs_now = self.spec.next_round(self.epoch, self.round_epochs, self.plotted)
        learning = [not history.stopped for history in self.histories]
        self.engine.begin_round(self.epoch, self.epochs_now, learning)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        is_over = batch_idx >= self.engine.steps(self.epochs_now)  # in a short round
        return -1 if is_over else None

    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        return self.engine.step(batch_idx)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self.engine.adjust_gradients()

    def on_train_epoch_end(self) -> None:
        self.epoch += self.epochs_now
        nets = [net for net, history in enumerate(self.histories) if not history.stopped]
        for net, now in zip(nets, self._evaluate(nets), strict=True):
            spec = self.engine.specs[net]
            self.histories[net].observe(spec, self.epoch, *now, judge=not self.in_first_round)
        self.trainer.should_stop = self.finished

    @property
    def plotted(self) -> bool:
        return self.logger is not None and not self.spec.trial

    @property
    def in_first_round(self) -> bool:
        """Where that round is cut short for the curves, the net is not judged."""
        return self.plotted and self.epoch < self.round_epochs

    @property
    def finished(self) -> bool:
        """Restarts end with the first that fits, so later ones in a stack do not hold them up."""
        for history in self.histories:
            if not history.stopped:
                return self.epoch >= self.spec.epochs
            if history.stopped == "fitted":
                break
        return True

    def _evaluate(self, nets: Sequence[int]) -> list[tuple[Dense, Metrics, Metrics | None]]:
        """Per net: its layers, and its metrics on its training rows and on its held-out rows."""
        train = self.engine.evaluate({net: self.evaluated[net] for net in nets})
        held_out = {net: self.engine.specs[net].held_out for net in nets}
        validation = self.engine.evaluate(
            {net: rows for net, rows in held_out.items() if rows is not None}
        )
        layers = zip(nets, self.engine.dense(nets), strict=True)
        return [(dense, train[net], validation.get(net)) for net, dense in layers]

    def get_extra_state(self) -> dict[str, Any]:
        """Part of the state dict, so it reaches checkpoints and comes back from DDP's processes."""
        histories = [history.as_plain() for history in self.histories]
        return {"epoch": self.epoch, "histories": histories, "moments": self.engine.moments}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.epoch = state["epoch"]
        self.histories = [History.from_plain(plain) for plain in state["histories"]]
        for own, stored in zip(self.engine.moments, state["moments"], strict=True):
            own.copy_(stored)
