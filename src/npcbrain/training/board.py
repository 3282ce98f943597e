"""What TensorBoard shows: a run per attempt as it trains, and a run for the finished brain."""

from __future__ import annotations

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer
from PIL import Image, ImageDraw, ImageFont
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from npcbrain.training.attempt import Attempt
from npcbrain.training.models import Net
from npcbrain.training.settings import Settings

BOARD_FOLDER = "tensorboard"
_HISTOGRAMS = 8  # per attempt


def _write_curves(writer: SummaryWriter, attempt: Attempt, first: int) -> None:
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
            self.writer = SummaryWriter(self.folder / re.sub(r"[^\w.-]+", "_", job.label))
            self.written = len(trainee.attempts[0].curves["epoch"]) if trainee.epoch else 0
            self.next_histogram = trainee.epoch
            self.after_round(trainer, trainee)

    def after_round(self, trainer: Trainer, trainee: Any) -> None:
        attempt = trainee.attempts[0]
        if self.writer and attempt.stopped != "diverged":
            _write_curves(self.writer, attempt, self.written)
            self.written = len(attempt.curves["epoch"])
            if not trainee.job.trial and (trainee.epoch >= self.next_histogram or trainee.finished):
                _write_weights(self.writer, attempt.layers, trainee.epoch)
                self.next_histogram = trainee.epoch + trainee.job.epochs / _HISTOGRAMS

    def on_train_end(self, *_: Any) -> None:
        if self.writer:
            self.writer.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()


def write_result(folder: Path, net: Net, settings: Settings, metrics: dict[str, Any]) -> None:
    """The graph, the hyperparameters and the confusion matrix of the brain that was kept."""
    side = "validation" if metrics["validation"] else "train"
    scores = metrics[side]
    with SummaryWriter(folder / BOARD_FOLDER / "brain") as writer:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            example = torch.zeros(1, net.dense()[0][0].shape[1])
            writer.add_graph(torch.nn.Sequential(net), example)
        flat = {"seed": settings.seed} | {
            f"{group}.{key}": value if isinstance(value, int | float | str) else str(value)
            for group in ("model", "train")
            for key, value in getattr(settings, group).model_dump(mode="json").items()
            if value is not None and key != "init"
        }
        results = {
            f"result/{side}_{key}": scores[key]
            for key in ("accuracy", "balanced_accuracy", "r2")
            if scores.get(key) is not None
        }
        for summary in hparams(flat, results):  # `add_hparams` would open a run of its own.
            writer._get_file_writer().add_summary(summary)
        for tag, value in results.items():
            writer.add_scalar(tag, value, 0)
        if "confusion" in scores:
            picture = confusion_picture(scores["names"], np.array(scores["confusion"]))
            writer.add_image(f"confusion/{side}", picture, dataformats="HWC")


def confusion_picture(names: list[str], counts: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """RGB [height, width, 3]. Drawn directly: a plotting library would outlast the training."""
    cell = int(np.clip(900 // len(names), 4, 72))
    font = ImageFont.load_default(min(16, max(cell // 3, 9)))
    # The built-in font has only Latin letters, so every name comes with its number.
    labels = [f"{i} {name[:18] if name.isascii() else ''}" for i, name in enumerate(names)]
    left, top = int(max(map(font.getlength, labels))) + 20, 56
    size = (max(left + cell * len(names) + 10, 400), top + cell * len(names) + 10)
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    draw.text((10, 6), "rows: the table's action; columns: the brain's", "black", font)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for (row, column), share in np.ndenumerate(shares):
        x, y = left + column * cell, top + row * cell
        colour = tuple(int(243 + share * (tone - 243)) for tone in (30, 90, 170))
        draw.rectangle((x, y, x + cell - 2, y + cell - 2), colour)
        middle = cell // 2
        if cell >= 24 and counts[row, column]:
            ink = "white" if share > 0.5 else "black"
            draw.text((x + middle, y + middle), str(counts[row, column]), ink, font, "mm")
        if cell >= 12 and row == column:
            draw.text((10, y + middle), labels[row], "black", font, "lm")
            draw.text((x + middle, top - 12), str(column), "black", font, "mm")
    return np.asarray(image)
