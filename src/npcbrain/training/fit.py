"""Fits nets with Lightning's Trainer."""

from __future__ import annotations

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

from npcbrain.brain.errors import UserError
from npcbrain.training.checkpoints import AtomicCheckpointIO, RunCheckpoint, earlier_fits, load
from npcbrain.training.data import TrainingData
from npcbrain.training.engines import make_engine
from npcbrain.training.engines.hardware import Hardware, choose_hardware
from npcbrain.training.history import History
from npcbrain.training.models import check_size, count_weights, layer_sizes
from npcbrain.training.module import BrainModule
from npcbrain.training.reporting.curves import LogCurves, make_logger
from npcbrain.training.reporting.progress import EpochBar
from npcbrain.training.spec import FitSpec

_THREADED_WORK = 1 << 22  # rows × weights per step, below which torch's threads only get in the way


class Diverged(UserError):
    pass


class Fit(NamedTuple):
    spec: FitSpec
    history: History

    def check(self) -> Fit:
        if self.history.stopped == "diverged":
            raise Diverged(
                f"Training diverged by epoch {self.history.epoch:,}: the weights or the loss ran "
                f"away at train.lr={self.spec.settings.train.lr:g}. No brain was written. Lower "
                "train.lr."
            )
        return self


class Fitter:
    """Makes all fits of a run. With no folder it writes nothing."""

    def __init__(
        self,
        data: TrainingData,
        folder: Path | None = None,
        fingerprint: str = "",
        resume: Path | None = None,
        progress: bool = False,
    ) -> None:
        self.data, self.folder, self.resume, self.progress = data, folder, resume, progress
        # Which fit comes next follows from the results so far, so replaying them finds the place.
        self.replay = earlier_fits(resume, fingerprint) if resume else []
        self.done: list[list[dict[str, Any]]] = []
        self.checkpoint = RunCheckpoint(folder, fingerprint, self.done) if folder else None
        self.updates = 0
        self.hardware = Hardware("cpu", 1, "none")

    def fit(self, specs: Sequence[FitSpec]) -> Iterator[Fit]:
        """Specs that differ only in their start: all at once, or one by one on demand."""
        settings = specs[0].settings
        sizes = layer_sizes(self.data, settings)
        check_size(sizes, settings.model.max_weights)
        weights = count_weights(sizes)
        hardware = self.hardware = choose_hardware(settings, weights, len(specs), specs[0].trial)
        for group in [specs] if hardware.engine == "stacked" else [[spec] for spec in specs]:
            if len(self.done) < len(self.replay):
                histories = list(map(History.from_plain, self.replay[len(self.done)]))
            else:
                work = weights * settings.train.batch_size * len(group)
                with _calm(one_thread=hardware.engine == "fused" or work < _THREADED_WORK):
                    histories = self._train(group, hardware)
            self.done.append([history.as_plain() for history in histories])
            self.updates += sum(history.updates for history in histories)
            yield from map(Fit, group, histories)

    def _train(self, specs: Sequence[FitSpec], hardware: Hardware) -> list[History]:
        settings = specs[0].settings
        data = self.data.stepped(settings.model.cuts).keeping(settings.train.keep)
        # The steps are part of these data, so the engine must not count them again.
        specs = [replace(spec, settings=spec.settings.changed(cuts=None)) for spec in specs]
        module = BrainModule(make_engine(hardware.engine, data, specs))
        resume, self.resume = self.resume, None
        if resume:
            module.load_state_dict(load(resume)["state_dict"])
        if module.finished:
            return module.histories
        callbacks: list[Callback] = [EpochBar()] if self.progress else []
        callbacks += [LogCurves(), self.checkpoint] if self.checkpoint else []
        trainer = Trainer(
            accelerator=hardware.accelerator,
            devices=hardware.devices,
            strategy="ddp_spawn" if hardware.devices > 1 else "auto",
            # A run is one job on one machine, even inside a cluster's scheduler.
            plugins=[AtomicCheckpointIO(), LightningEnvironment()],
            callbacks=callbacks,
            logger=make_logger(self.folder, specs[0]) or False,
            default_root_dir=self.folder,
            max_epochs=-1,
            enable_checkpointing=bool(self.checkpoint),
            enable_progress_bar=self.progress,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer.fit(module, ckpt_path=resume)
        return module.histories


@contextmanager
def _calm(one_thread: bool) -> Iterator[None]:
    """Silences Lightning's advice, and leaves the caller's process as it was."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels, threads = [logger.level for logger in loggers], torch.get_num_threads()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    if one_thread:
        torch.set_num_threads(1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning|torch")
            warnings.filterwarnings("ignore", category=RuntimeWarning)  # from a diverging net
            yield
    except SystemExit:  # Lightning's answer to Ctrl-C and to a kill, at times with status 0
        raise KeyboardInterrupt from None
    finally:
        torch.set_num_threads(threads)
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
