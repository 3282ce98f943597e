"""One net's training: what it is to do, how far it has come, and when it should stop."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from npcbrain.brain.fields import Floats, Indices
from npcbrain.training.lesson import Measure
from npcbrain.training.models import Dense
from npcbrain.training.settings import Settings

_RUNAWAY = 1e4  # No weight on a scaled input has any business being larger.
_SETTLED = 0.01  # A net that fits with less loss per row than this is sure of its answers.


@dataclass(frozen=True)
class Job:
    label: str
    settings: Settings  # with nothing left to pick
    start: int  # with the seed, it fixes the starting weights and the order of the rows
    rows: Indices
    held_out: Indices | None = None
    least_error: float | None = None  # set where the aim is to fit every row that can be
    trial: bool = False  # one of many in a search: checked and logged less often
    ensemble: bool = False  # wanted for itself, even if an earlier start fits

    @property
    def epochs(self) -> int:
        return self.settings.train.epochs or 0

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.start, purpose])

    def rates(self, first: int, count: int) -> Floats:
        """The learning rate of `count` epochs from `first` on."""
        train = self.settings.train
        shares = np.ones(count)
        if train.schedule == "cosine":
            shares = 0.5 + 0.5 * np.cos(np.pi * np.arange(first, first + count) / self.epochs)
        return ((train.lr or 0) * shares).astype(np.float32)


@dataclass
class Attempt:
    """`layers`, `train` and `validation` are those of the epoch that is kept."""

    layers: Dense
    train: Measure
    validation: Measure | None
    loss_before: float
    kept_epoch: int = 0
    epoch: int = 0
    updates: int = 0
    best_loss: float = float("inf")
    progress_epoch: int = 0  # when the loss or the error last improved
    stopped: str = ""  # fitted, stalled or diverged; empty while epochs remain, or if they ran out
    curves: dict[str, list[float]] = field(default_factory=dict)

    def fits(self, job: Job) -> bool:
        return job.least_error is not None and self.train.net_error <= job.least_error + 1e-9

    def plot(self, train: Measure, validation: Measure | None) -> None:
        self.curves.setdefault("epoch", []).append(self.epoch)
        for name, measure in (("train", train), ("validation", validation)):
            for key in ("loss", "accuracy"):
                if measure and getattr(measure, key) is not None:
                    self.curves.setdefault(f"{name}_{key}", []).append(getattr(measure, key))

    def observe(
        self,
        job: Job,
        epoch: int,
        layers: Dense,
        train: Measure,
        validation: Measure | None,
        judge: bool = True,
    ) -> None:
        settings = job.settings.train
        self.updates += (epoch - self.epoch) * -(-len(job.rows) // settings.batch_size)
        self.epoch = epoch
        largest = float(np.max([float(weights.abs().max()) for weights, _ in layers]))
        limit = 1e30 if job.settings.model.name == "competitive" else _RUNAWAY
        if not (largest < limit and train.loss < 1e6 * (1 + self.loss_before)):  # NaN fails too
            self.stopped = "diverged"
            return
        self.plot(train, validation)
        if not judge:
            return

        now, kept = validation or train, self.validation or self.train
        better = (now.error, now.loss) <= (kept.error, kept.loss)
        if now.error < kept.error or now.loss < 0.99 * self.best_loss:
            self.progress_epoch, self.best_loss = epoch, min(now.loss, self.best_loss)
        stalled = settings.early_stop and epoch - self.progress_epoch >= (settings.patience or 1)
        # A falling rate ends at its best. At a constant rate the net wanders, so the best is kept.
        annealed = settings.schedule == "cosine" and epoch == job.epochs and validation is not None
        watching = settings.early_stop and (validation is not None or job.least_error is not None)
        if better or annealed or not watching or not self.kept_epoch:
            self.layers, self.train, self.validation = layers, train, validation
            self.kept_epoch = epoch
        if settings.early_stop and self.fits(job) and self.train.loss < _SETTLED:
            self.stopped = "fitted"
        elif stalled and epoch < job.epochs:
            self.stopped = "stalled"

    def as_plain(self) -> dict[str, Any]:
        """Only containers and tensors, which a checkpoint loads with `weights_only`."""
        validation = self.validation and asdict(self.validation)
        return vars(self) | {"train": asdict(self.train), "validation": validation}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Attempt:
        validation = plain["validation"] and Measure(**plain["validation"])
        measures: dict[str, Any] = {"train": Measure(**plain["train"]), "validation": validation}
        return cls(**plain | measures)
