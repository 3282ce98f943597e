"""What TensorBoard shows of each attempt as it trains."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from torch.utils.tensorboard import SummaryWriter

from npcbrain.training.attempt import Attempt, Job
from npcbrain.training.run_folder import BOARD_FOLDER

_HISTOGRAMS = 8  # per attempt


def run_name(job: Job) -> str:
    return re.sub(r"[^\w.-]+", "_", job.label)


def write_curves(writer: SummaryWriter, attempt: Attempt, first: int) -> None:
    for key, points in attempt.curves.items():
        if key != "epoch":
            side, measure = key.split("_")
            for epoch, value in zip(attempt.curves["epoch"][first:], points[first:], strict=True):
                writer.add_scalar(f"{measure}/{side}", value, epoch)


def _write_weights(writer: SummaryWriter, layers: Any, epoch: int) -> None:
    for number, (weights, bias) in enumerate(layers, start=1):
        writer.add_histogram(f"layer{number}/weights", weights, epoch, bins="sqrt")
        writer.add_histogram(f"layer{number}/bias", bias, epoch, bins="sqrt")


class Board(Callback):
    """Follows one fit. Of a stack, it follows the first net."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / BOARD_FOLDER
        self.writer: SummaryWriter | None = None

    def on_train_start(self, trainer: Trainer, trainee: Any) -> None:
        job = trainee.job
        if trainer.is_global_zero and not (job.trial and job.start):  # one fold per candidate
            self.writer = SummaryWriter(self.folder / run_name(job))
            self.written = len(trainee.attempts[0].curves["epoch"]) if trainee.epoch else 0
            self.next_histogram = trainee.epoch
            self.after_round(trainer, trainee)

    def after_round(self, trainer: Trainer, trainee: Any) -> None:
        attempt = trainee.attempts[0]
        if self.writer and attempt.stopped != "diverged":
            write_curves(self.writer, attempt, self.written)
            self.written = len(attempt.curves["epoch"])
            if not trainee.job.trial and (trainee.epoch >= self.next_histogram or trainee.finished):
                _write_weights(self.writer, attempt.layers, trainee.epoch)
                self.next_histogram = trainee.epoch + trainee.job.epochs / _HISTOGRAMS

    def on_train_end(self, *_: Any) -> None:
        if self.writer:
            self.writer.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
