"""What TensorBoard shows of each fit as it goes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from npcbrain.training.history import History
from npcbrain.training.run_folder import TENSORBOARD_FOLDER
from npcbrain.training.spec import FitSpec

_HISTOGRAMS = 8  # per fit
_PLOTTED_NETS = 16  # of those that are fitted side by side


def run_name(spec: FitSpec) -> str:
    return re.sub(r"[^\w.-]+", "_", spec.label)


def named_logger(folder: Path, name: str) -> TensorBoardLogger:
    return TensorBoardLogger(folder / TENSORBOARD_FOLDER, "", name, default_hp_metric=False)


def log_curves(logger: TensorBoardLogger, history: History, first: int = 0) -> None:
    """From the point `first` on. The curve `train_loss` has the tag `loss/train`."""
    curves = {"/".join(key.split("_")[::-1]): points for key, points in history.curves.items()}
    for index, epoch in list(enumerate(curves.pop("epoch", ())))[first:]:
        logger.log_metrics({tag: points[index] for tag, points in curves.items()}, int(epoch))


def log_histograms(logger: TensorBoardLogger, layers: Iterable[Iterable[Any]], step: int) -> None:
    """Of each layer's weights and bias."""
    for number, layer in enumerate(layers, start=1):
        for name, values in zip(("weights", "bias"), layer, strict=True):
            # `add_histogram` would wake BLAS's threads, which then spin on the cores that train.
            flat = np.asarray(values, np.float64).ravel()
            counts, edges = np.histogram(flat, "sqrt")
            figures = flat.min(), flat.max(), len(flat), flat.sum(), np.square(flat).sum()
            logger.experiment.add_histogram_raw(
                f"layer{number}/{name}", *figures, edges.tolist(), [0, *counts.tolist()], step
            )


class LogCurves(Callback):
    """Each net is a run of its own. Of a search's trial, only the first fold is logged."""

    def __init__(self, folder: Path | None, specs: Sequence[FitSpec]) -> None:
        nets = [net for net, spec in enumerate(specs) if not (spec.trial and spec.start)]
        self.loggers = {
            net: named_logger(folder, run_name(specs[net]))
            for net in nets[:_PLOTTED_NETS]
            if folder
        }

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.logged = [len(each.curves["epoch"]) if each.epoch else 0 for each in module.histories]
        self.next_histogram = module.epoch

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        """A callback's hook at a round's end would come before the module has evaluated it."""
        due = not module.spec.trial and (module.epoch >= self.next_histogram or module.finished)
        if due:
            self.next_histogram = module.epoch + module.spec.epochs / _HISTOGRAMS
        for net, logger in self.loggers.items():
            history = module.histories[net]
            log_curves(logger, history, self.logged[net])
            self.logged[net] = len(history.curves["epoch"])
            if due and history.stopped != "diverged":
                log_histograms(logger, history.layers, module.epoch)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self.on_train_epoch_start(trainer, module)
