"""Lightning's Trainer, as every learner runs it: from a table or by play."""

from __future__ import annotations

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.loggers import Logger

from npcbrain.training.checkpoints import AtomicCheckpointIO


def run_trainer(
    module: LightningModule,
    *,
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[Logger] = (),
    folder: Path | None = None,
    accelerator: str = "cpu",
    devices: int = 1,
    resume: Path | None = None,
    threads: int = 1,
) -> None:
    """Fits until the module sets `trainer.should_stop`. Bars and checkpoints are callbacks."""
    with torch_threads(threads), _quiet_lightning():
        trainer = Trainer(
            accelerator=accelerator,
            devices=devices,
            strategy="ddp_spawn" if devices > 1 else "auto",
            # A run is one job on one machine, even inside a cluster's scheduler.
            plugins=[AtomicCheckpointIO(), LightningEnvironment()],
            callbacks=list(callbacks),
            logger=list(loggers) or False,
            default_root_dir=folder,
            max_epochs=-1,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer.fit(module, ckpt_path=resume)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Silences Lightning's advice, and leaves the caller's process as it was."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning|torch")
            warnings.filterwarnings("ignore", category=RuntimeWarning)  # from a diverging net
            yield
    except SystemExit:  # Lightning's answer to Ctrl-C and to a kill, at times with status 0
        raise KeyboardInterrupt from None
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
