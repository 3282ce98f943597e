"""The one way to fit a net to rows, and the cache of a run's fits."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import Callback, Trainer

from npcbrain.brain.errors import UserError
from npcbrain.brain.storage import CHECKPOINT_FILE
from npcbrain.progress import progress_bar
from npcbrain.training import checkpoints
from npcbrain.training.data import TrainingData
from npcbrain.training.engines.hardware import ENGINES, Hardware, choose_hardware, fitted_together
from npcbrain.training.history import History
from npcbrain.training.models import check_size, count_weights, layer_sizes, pooling_of
from npcbrain.training.module import BrainModule
from npcbrain.training.reporting.curves import LogCurves
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec
from npcbrain.training.trainer import run_trainer

_THREADED_WORK = 1 << 22  # rows × weights per step, below which torch's threads only get in the way
_PAUSE = 2.0  # seconds between checkpoints, at least
_QUIET = 2.0  # seconds of a run's training, before which it shows no bar
Key = tuple[str, int]  # of a fit: its spec's digest, and its epochs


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


class Fitter(Callback):
    """Makes all fits of a run, and keeps them in its checkpoint. With no folder it writes nothing.

    A fit is found by its content, so a resumed run may search in any order, or in another way.
    """

    def __init__(
        self, data: TrainingData, folder: Path | None = None, progress: bool = False
    ) -> None:
        self.data, self.folder, self.progress = data, folder, progress
        self.cache: dict[Key, History] = {}
        self.used: set[Key] = set()
        self.in_training: list[str] = []  # the engine, and its nets' digests
        self.fingerprint = ""  # of the run's table and settings
        self.checkpoint: Path | None = None  # which holds the nets that are `in_training`
        self.hardware = Hardware("cpu", 1, "none")
        self.threads = torch.get_num_threads()
        self.began, self.saved = time.monotonic(), -np.inf

    @property
    def updates(self) -> int:
        return sum(self.cache[key].updates for key in self.used)

    def begin(self, settings: Settings, resume: Path | None) -> None:
        """Names the run that the checkpoints belong to, and goes on from one if it is the same."""
        digest, data = hashlib.sha256(settings.fixed_json().encode()), self.data
        for array in (data.features, data.targets, data.which, data.weights):
            digest.update(np.ascontiguousarray(array).data)
        self.fingerprint = digest.hexdigest()
        run = checkpoints.load(resume)["npcbrain"] if resume else None
        if not run or run["version"] < checkpoints.VERSION:  # Older fits have no keys.
            return
        if run["fingerprint"] != self.fingerprint:
            raise UserError(
                f"{resume} cannot be resumed, because the table or a setting has changed since. "
                "Only train.epochs, export and trainer.* may differ. Train again without resume."
            )
        self.cache = {key: History.from_plain(plain) for key, plain in run["fits"].items()}
        self.checkpoint, self.in_training = resume, run["in_training"]

    def fit(self, specs: Sequence[FitSpec]) -> Iterator[Fit]:
        """In their order and on demand: from the cache, or else side by side with as many of the
        later ones as the engine can take."""
        keys = {spec: (spec.digest(self.data.weights), spec.epochs) for spec in specs}
        for spec, key in keys.items():
            if key not in self.cache:
                missing = [each for each in specs if keys[each] not in self.cache]
                sizes, pools = layer_sizes(self.data, spec.settings), self.data.record.pools
                self.hardware = choose_hardware(sizes, missing, pools)
                group = fitted_together(self.hardware.engine, self.data, missing)
                histories = self._train(group, [keys[each][0] for each in group])
                self.cache.update(zip([keys[each] for each in group], histories, strict=True))
            self.used.add(key)
            yield Fit(spec, self.cache[key])

    def fit_one(self, spec: FitSpec) -> History:
        """It raises if the net diverges."""
        return next(self.fit([spec])).check().history

    def _train(self, specs: Sequence[FitSpec], digests: list[str]) -> list[History]:
        hardware, work = self.hardware, 0
        for spec in specs:
            sizes = layer_sizes(self.data, spec.settings)
            check_size(sizes, spec.settings.model.max_weights, pooling_of(self.data, spec.settings))
            work += count_weights(sizes) * spec.settings.train.batch_size
        # The checkpoint's own nets go on, also for other epochs. Any others begin afresh.
        resume = self.checkpoint if self.in_training == [hardware.engine, *digests] else None
        self.checkpoint, self.in_training = None, [hardware.engine, *digests]
        module = BrainModule(ENGINES[hardware.engine](self.data, specs))
        if resume:
            module.load_state_dict(checkpoints.load(resume)["state_dict"])
        if not module.finished:
            curves = LogCurves(self.folder, specs)
            run_trainer(
                module,
                callbacks=[self, curves, _EpochBar(self.progress, self.began + _QUIET)],
                loggers=list(curves.loggers.values()),
                folder=self.folder,
                accelerator=hardware.accelerator,
                devices=hardware.devices,
                resume=resume,
                threads=1 if hardware.engine == "fused" or work < _THREADED_WORK else self.threads,
            )
        return module.histories

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        """Saves between rounds, which is where a resumed run goes on exactly as it would have."""
        # All processes must take part in a save, so under DDP their clocks cannot decide it.
        due = trainer.world_size > 1 or time.monotonic() - self.saved >= _PAUSE
        if due and not module.in_first_round:
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if not module.spec.trial:
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        if self.folder:
            trainer.save_checkpoint(self.folder / CHECKPOINT_FILE, weights_only=False)
            self.saved = time.monotonic()

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        del checkpoint["loops"]  # The module counts its own epochs, and no round is under way.
        checkpoint["npcbrain"] = {
            "version": checkpoints.VERSION,
            "fingerprint": self.fingerprint,
            "in_training": self.in_training,
            "fits": {key: history.as_plain() for key, history in self.cache.items()},
        }


class _EpochBar(Callback):
    """Counts the table's epochs of a whole fit, where Lightning's bar would count a round's steps.

    It shows from the time `due` on, so that many short fits show as one long fit does.
    """

    def __init__(self, shown: bool, due: float) -> None:
        self.shown, self.due = shown, due

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        label, others = module.spec.label, len(module.histories) - 1
        self.bar = progress_bar(
            f"{label}, and {others} more" if others else label,
            shown=self.shown and trainer.is_global_zero,
            total=module.spec.epochs,
            initial=module.epoch,
            delay=max(self.due - time.monotonic(), 0),
            bar_format="{desc} {percentage:3.0f}%|{bar:24}| epoch {n:.0f}/{total} "
            "[{elapsed}<{remaining}{postfix}]",
        )

    def on_train_batch_end(self, trainer: Trainer, module: Any, *step: Any) -> None:
        history = module.histories[0]
        side = "validation" if history.validation else "train"
        self.bar.set_postfix_str(f"{side} loss {history.curves[f'{side}_loss'][-1]:.4f}", False)
        share = (step[-1] + 1) / module.engine.steps(module.epochs_now)
        self.bar.update(module.epoch + share * module.epochs_now - self.bar.n)

    def on_fit_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "bar"):
            self.bar.close()
