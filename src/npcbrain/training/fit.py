"""Fits nets with Lightning's Trainer."""

from __future__ import annotations

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

from npcbrain.brain.errors import UserError
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.training.checkpoints import AtomicCheckpointIO, RunCheckpoint, earlier_fits, load
from npcbrain.training.data import TrainingData
from npcbrain.training.engines import fused, make_engine
from npcbrain.training.engines.hardware import Hardware, choose_hardware, fitted_together
from npcbrain.training.engines.workers import Workers, usable_cores
from npcbrain.training.history import History
from npcbrain.training.models import check_size, count_weights, layer_sizes
from npcbrain.training.module import BrainModule
from npcbrain.training.reporting.curves import LogCurves, make_logger
from npcbrain.training.reporting.progress import EpochBar
from npcbrain.training.spec import FitSpec

_THREADED_WORK = 1 << 22  # rows × weights per step, below which torch's threads only get in the way
_PLANNED = 16  # fits, and two more for each core
_LEAST_ROWS = 4000  # per round. With fewer, a worker would mostly hold Python's lock.
_COPIED_ROWS = 50_000  # Steps and dropped inputs copy the table, for each fit that goes ahead.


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
        has_copies = bool(data.record.fine_copies)
        if resume and has_copies and load(resume).get("npcbrain", {}).get("version") == 1:
            resume = None  # Its nets have no place for them, so the run begins again.
        self.data, self.folder, self.resume, self.progress = data, folder, resume, progress
        # Which fit comes next follows from the results so far, so replaying them finds the place.
        self.replay, wide = earlier_fits(resume, fingerprint) if resume else ([], False)
        self.wide = wide  # whether a search tries all combinations of its settings
        self.done: list[list[dict[str, Any]]] = []
        self.checkpoint = RunCheckpoint(folder, fingerprint, self.done, wide) if folder else None
        self.updates = 0
        self.hardware = Hardware("cpu", 1, "none")
        self.workers, self.threads = Workers(usable_cores()), torch.get_num_threads()
        self.expected: list[FitSpec] = []

    def widen(self, largest: FitSpec) -> None:
        """If a GPU takes even the largest of a search's nets into a launch with many others. A
        resumed run keeps to the search that it began, wherever it goes on."""
        sizes = layer_sizes(self.data, largest.settings)
        if (
            not (self.resume or self.replay)
            and choose_hardware(sizes, [largest]).engine == "triton"
        ):
            self.wide = True
            if self.checkpoint:
                self.checkpoint.run["wide"] = True

    @property
    def has_idle_cores(self) -> bool:
        return self.workers.cores > 1 and len(self.done) >= len(self.replay) and not self.wide

    def expect(self, specs: Sequence[FitSpec]) -> None:
        """The fits that will probably be asked for, in that order. Idle cores begin them, which
        changes no result. Call it within `looking_ahead`."""
        self.expected = list(specs)
        self._plan([])

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """torch keeps to one thread meanwhile: its own would compete with the workers, and their
        number would change its rounding."""
        with _torch_threads(1):
            try:
                yield
            finally:
                self.expect([])

    def fit(self, specs: Sequence[FitSpec]) -> Iterator[Fit]:
        """In their order and on demand, as many at once as the engine can take."""
        try:
            while specs:
                group = self._next_group(specs)
                if len(self.done) < len(self.replay):
                    replayed = self.replay[len(self.done)]  # It may have been grouped otherwise.
                    group, histories = specs[: len(replayed)], [*map(History.from_plain, replayed)]
                else:
                    self._plan(specs if self.hardware.engine == "fused" else [])
                    histories = self._train(group, self.hardware)
                specs = specs[len(group) :]
                if self.expected:
                    fitted = {spec.key for spec in group}
                    self.expected = [spec for spec in self.expected if spec.key not in fitted]
                self.done.append([history.as_plain() for history in histories])
                self.updates += sum(history.updates for history in histories)
                yield from map(Fit, group, histories)
        finally:
            self._plan([])

    def _next_group(self, specs: Sequence[FitSpec]) -> Sequence[FitSpec]:
        """Chooses the hardware for the first spec, and gives all that share its Lightning fit."""
        sizes = layer_sizes(self.data, specs[0].settings)
        check_size(sizes, specs[0].settings.model.max_weights)
        self.hardware = choose_hardware(sizes, specs)
        return fitted_together(self.hardware.engine, self.data, specs)

    def _plan(self, specs: Sequence[FitSpec]) -> None:
        """`specs` come before all that are expected."""
        most = _PLANNED + 2 * self.workers.cores if self.has_idle_cores else 0
        coming = filter(self._can_go_ahead, islice(chain(specs, self.expected), most))
        self.workers.plan({spec.key: fused.whole_descent(self.data, spec) for spec in coming})

    def _can_go_ahead(self, spec: FitSpec) -> bool:
        if spec.key is None or (spec.columns != (None, None) and len(self.data) > _COPIED_ROWS):
            return False
        if spec.round_epochs(spec.epochs) * len(spec.rows) < _LEAST_ROWS:
            return False
        sizes = layer_sizes(self.data, spec.settings)
        return (
            count_weights(sizes) <= MAX_WEIGHTS and choose_hardware(sizes, [spec]).engine == "fused"
        )

    def _train(self, specs: Sequence[FitSpec], hardware: Hardware) -> list[History]:
        weights = count_weights(layer_sizes(self.data, specs[0].settings))
        work = weights * specs[0].settings.train.batch_size * len(specs)
        small = hardware.engine == "fused" or work < _THREADED_WORK
        with _torch_threads(self.threads), _calm(one_thread=small):
            module = BrainModule(make_engine(hardware.engine, self.data, specs, self.workers))
            return self._run(module, hardware)

    def _run(self, module: BrainModule, hardware: Hardware) -> list[History]:
        resume, self.resume = self.resume, None
        if resume and _holds(state := load(resume)["state_dict"], module):
            module.load_state_dict(state)
        else:  # Other hardware groups the nets otherwise, so their fit begins again.
            resume = None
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
            logger=make_logger(self.folder, module.spec) or False,
            default_root_dir=self.folder,
            max_epochs=-1,
            enable_checkpointing=bool(self.checkpoint),
            enable_progress_bar=self.progress,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer.fit(module, ckpt_path=resume)
        return module.histories


def _holds(state: dict[str, Any], module: BrainModule) -> bool:
    own = module.state_dict()
    return own.keys() == state.keys() and len(state["_extra_state"]["attempts"]) == len(
        module.histories
    )


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _calm(one_thread: bool) -> Iterator[None]:
    """Silences Lightning's advice, and leaves the caller's process as it was."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with (
            _torch_threads(1 if one_thread else torch.get_num_threads()),
            warnings.catch_warnings(),
        ):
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
