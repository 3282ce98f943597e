"""The LightningModule. Its engine makes the updates; see `engines/autograd.py` first.

A Lightning epoch costs milliseconds, and an epoch of a designer's table a microsecond. So one
Lightning epoch is a *round* of as many epochs as suit the table, each followed by an evaluation.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from npcbrain.training.data import Metrics
from npcbrain.training.engines.engine import Engine
from npcbrain.training.history import History
from npcbrain.training.models import Dense

_ROUNDS, _TRIAL_ROUNDS = 40, 4  # per fit, where the engine allows
_EVALUATED_ROWS = 8192  # of the training rows, for the curves


class BrainModule(LightningModule):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine, self.net, self.spec = engine, engine.model, engine.spec
        spec, train = self.spec, self.spec.settings.train
        caps = [-(-spec.epochs // (_TRIAL_ROUNDS if spec.trial else _ROUNDS)), engine.most_epochs()]
        if train.early_stop and not spec.trial:
            caps.append((train.patience or 1) // 4)
        self.round_epochs = max(1, min(caps))
        self.epoch = 0  # of the table; Lightning's `current_epoch` counts rounds

        self.evaluated = spec.rows
        if len(spec.rows) > _EVALUATED_ROWS and spec.least_error is None:
            self.evaluated = np.sort(spec.random(2).permutation(spec.rows)[:_EVALUATED_ROWS])
        self.histories = [History.begin(*start) for start in self._evaluate()]  # one per net

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.net(x)
        return result

    def configure_optimizers(self) -> torch.optim.SGD:
        return self.engine.make_optimizer()

    def train_dataloader(self) -> range:
        """A step needs only its number: the table is on the device already."""
        return range(self.engine.steps(self.round_epochs))

    def on_train_start(self) -> None:
        self.engine.setup(self.device, self.global_rank, self.trainer.world_size)

    def on_train_epoch_start(self) -> None:
        self.epochs_now = min(self.round_epochs, self.spec.epochs - self.epoch)
        if self.in_first_round:
            self.epochs_now = min(max(self.epoch, 1), self.round_epochs - self.epoch)
        self.engine.begin_round(self.epoch, self.epochs_now)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        return (
            -1 if batch_idx >= self.engine.steps(self.epochs_now) else None
        )  # A short round ends.

    def training_step(self, batch: Any, batch_idx: int) -> Tensor | None:
        return self.engine.step(batch_idx)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self.engine.adjust_gradients()

    def on_train_epoch_end(self) -> None:
        self.epoch += self.epochs_now
        for spec, history, now in zip(
            self.engine.specs, self.histories, self._evaluate(), strict=True
        ):
            if not history.stopped:
                history.observe(spec, self.epoch, *now, judge=not self.in_first_round)
        self.trainer.should_stop = self.finished

    @property
    def in_first_round(self) -> bool:
        """Most of a curve's fall is within the first round, so where curves are logged, that round
        is cut at epochs 1, 2, 4 and so on. The net is only plotted there, and not judged."""
        return self.logger is not None and self.epoch < self.round_epochs

    @property
    def finished(self) -> bool:
        """Restarts end with the first that fits, so later ones in a stack do not hold them up."""
        for spec, history in zip(self.engine.specs, self.histories, strict=True):
            if not history.stopped:
                return self.epoch >= spec.epochs
            if history.stopped == "fitted" and not spec.ensemble:
                break
        return True

    def _evaluate(self) -> list[tuple[Dense, Metrics, Metrics | None]]:
        """Per net: its layers, and its metrics on the training rows and on the held-out rows."""
        engine, held_out = self.engine, self.spec.held_out
        validation = [None] * len(engine.nets) if held_out is None else engine.evaluate(held_out)
        return list(zip(engine.dense(), engine.evaluate(self.evaluated), validation, strict=True))

    def get_extra_state(self) -> dict[str, Any]:
        """Part of the state dict, so it reaches checkpoints and comes back from DDP's processes."""
        histories = [history.as_plain() for history in self.histories]
        return {"epoch": self.epoch, "attempts": histories, "velocity": self.engine.velocity}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.epoch = state["epoch"]
        self.histories = [History.from_plain(plain) for plain in state["attempts"]]
        if self.engine.velocity is not None and state["velocity"] is not None:
            self.engine.velocity.copy_(state["velocity"])
