"""One net's fit so far: its curves, its best weights, and early stopping."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from npcbrain.training.data import Metrics
from npcbrain.training.models import Dense
from npcbrain.training.spec import FitSpec

_RUNAWAY = 1e4  # No weight on a scaled input has any business being larger.
_SETTLED = 0.01  # A net that fits with less loss per row than this is sure of its answers.


@dataclass
class History:
    """`layers`, `train` and `validation` are those of the epoch that is kept."""

    layers: Dense
    train: Metrics
    validation: Metrics | None
    loss_before: float
    kept_epoch: int = 0
    epoch: int = 0
    updates: int = 0
    best_loss: float = float("inf")
    progress_epoch: int = 0  # when the loss or the error last improved
    stopped: str = ""  # fitted, stalled or diverged; empty while epochs remain, or if they ran out
    curves: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def begin(cls, layers: Dense, train: Metrics, validation: Metrics | None) -> History:
        history = cls(layers, train, validation, train.loss)
        history._plot(train, validation)
        return history

    def fits(self, spec: FitSpec) -> bool:
        return spec.least_error is not None and self.train.net_error <= spec.least_error + 1e-9

    def _plot(self, train: Metrics, validation: Metrics | None) -> None:
        self.curves.setdefault("epoch", []).append(self.epoch)
        for name, measure in (("train", train), ("validation", validation)):
            for key in ("loss", "accuracy"):
                if measure and getattr(measure, key) is not None:
                    self.curves.setdefault(f"{name}_{key}", []).append(getattr(measure, key))

    def observe(
        self,
        spec: FitSpec,
        epoch: int,
        layers: Dense,
        train: Metrics,
        validation: Metrics | None,
        judge: bool = True,
    ) -> None:
        settings = spec.settings.train
        self.updates += (epoch - self.epoch) * -(-len(spec.rows) // settings.batch_size)
        self.epoch = epoch
        largest = float(np.max([float(weights.abs().max()) for weights, _ in layers]))
        limit = 1e30 if spec.settings.model.name == "competitive" else _RUNAWAY
        if not (largest < limit and train.loss < 1e6 * (1 + self.loss_before)):  # NaN fails too
            self.stopped = "diverged"
            return
        self._plot(train, validation)
        if not judge:
            return

        now, kept = validation or train, self.validation or self.train
        better = (now.error, now.loss) <= (kept.error, kept.loss)
        if now.error < kept.error or now.loss < 0.99 * self.best_loss:
            self.progress_epoch, self.best_loss = epoch, min(now.loss, self.best_loss)
        stalled = settings.early_stop and epoch - self.progress_epoch >= (settings.patience or 1)
        # A falling rate ends at its best. At a constant rate the net wanders, so the best is kept.
        annealed = settings.schedule == "cosine" and epoch == spec.epochs and validation is not None
        watching = settings.early_stop and (validation is not None or spec.least_error is not None)
        if better or annealed or not watching or not self.kept_epoch:
            self.layers, self.train, self.validation = layers, train, validation
            self.kept_epoch = epoch
        if settings.early_stop and self.fits(spec) and self.train.loss < _SETTLED:
            self.stopped = "fitted"
        elif stalled and epoch < spec.epochs:
            self.stopped = "stalled"

    def as_plain(self) -> dict[str, Any]:
        """Only containers and tensors, which a checkpoint loads with `weights_only`."""
        validation = self.validation and asdict(self.validation)
        return vars(self) | {"train": asdict(self.train), "validation": validation}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> History:
        validation = plain["validation"] and Metrics(**plain["validation"])
        measures: dict[str, Any] = {"train": Metrics(**plain["train"]), "validation": validation}
        return cls(**plain | measures)
