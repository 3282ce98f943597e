"""Runs jobs through Lightning, and keeps the journal that lets a run resume."""

from __future__ import annotations

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

from npcbrain.training.attempt import Attempt, Job
from npcbrain.training.board import Board
from npcbrain.training.checkpoints import AtomicCheckpoints, Keeper, load, read_checkpoint
from npcbrain.training.hardware import Hardware, choose_hardware
from npcbrain.training.lesson import Lesson
from npcbrain.training.models import check_size, count_weights, layer_sizes
from npcbrain.training.progress import ProgressBar
from npcbrain.training.run_folder import CHECKPOINT_FILE
from npcbrain.training.trainee import Trainee

_THREADED_WORK = 1 << 22  # rows × weights per step, below which torch's threads only get in the way


class Coach:
    """With no folder it writes nothing."""

    def __init__(
        self,
        lesson: Lesson,
        folder: Path | None = None,
        fingerprint: str = "",
        resume: Path | None = None,
        progress: bool = False,
    ) -> None:
        self.lesson, self.folder, self.progress = lesson, folder, progress
        # The plan of a run is a function of its results, so replaying them finds the place again.
        self.replay = read_checkpoint(resume, fingerprint) if resume else []
        self.resume = resume
        self.journal: list[list[dict[str, Any]]] = []
        self.keeper = folder and Keeper(folder / CHECKPOINT_FILE, fingerprint, self.journal)
        self.updates = 0
        self.hardware = Hardware("cpu", 1, "none")

    def hardware_for(self, job: Job, nets: int) -> Hardware:
        sizes = layer_sizes(self.lesson, job.settings)
        check_size(sizes, job.settings.model.max_weights)
        return choose_hardware(job.settings, count_weights(sizes), nets, job.trial)

    def each(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Attempt]]:
        """Jobs that differ only in their start: all at once, or one by one on demand."""
        hardware = self.hardware_for(jobs[0], len(jobs))
        for group in [jobs] if hardware.engine == "stacked" else [[job] for job in jobs]:
            if len(self.journal) < len(self.replay):
                attempts = list(map(Attempt.from_plain, self.replay[len(self.journal)]))
            else:
                attempts = self._fit(group, hardware)
            self.journal.append([attempt.as_plain() for attempt in attempts])
            self.updates += sum(attempt.updates for attempt in attempts)
            self.hardware = hardware
            yield from zip(group, attempts, strict=True)

    def _fit(self, jobs: Sequence[Job], hardware: Hardware) -> list[Attempt]:
        job = jobs[0]
        work = count_weights(layer_sizes(self.lesson, job.settings)) * job.settings.train.batch_size
        with _calm(one_thread=hardware.engine == "fused" or work * len(jobs) < _THREADED_WORK):
            trainee = Trainee(self.lesson.keeping(job.settings.train.keep), jobs, hardware.engine)
            resume, self.resume = self.resume, None
            if resume:
                trainee.load_state_dict(load(resume)["state_dict"])
            if trainee.finished:
                return trainee.attempts
            callbacks: list[Callback] = [ProgressBar()] if self.progress else []
            if self.folder and self.keeper:
                board = Board(self.folder)
                callbacks += [board, self.keeper]
                trainee.watchers = [board.after_round, self.keeper.after_round]
            trainer = Trainer(
                accelerator=hardware.accelerator,
                devices=hardware.devices,
                strategy="ddp_spawn" if hardware.devices > 1 else "auto",
                # A run is one job on one machine, even inside a cluster's scheduler.
                plugins=[AtomicCheckpoints(), LightningEnvironment()],
                callbacks=callbacks,
                default_root_dir=self.folder,
                max_epochs=-1,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                use_distributed_sampler=False,
            )
            trainer.fit(trainee, ckpt_path=resume)
        return trainee.attempts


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
