"""Checkpoints that hold a whole run: the net in training, and the results of the fits before it."""

from __future__ import annotations

import io
import time
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically
from npcbrain.brain.storage import CHECKPOINT_FILE

VERSION = 2  # In 1, far-out values were clamped, and there was no Adam.
_PAUSE = 2.0  # seconds between checkpoints, at least
_DAMAGED = "is damaged, or is no checkpoint. Train again."


def load(file: Path) -> dict[str, Any]:
    """torch checks no checksum, so it is given a copy of what `zipfile` has read and checked."""
    content, copy = io.BytesIO(file.read_bytes()), io.BytesIO()
    try:
        with zipfile.ZipFile(content) as stored, zipfile.ZipFile(copy, "w") as checked:
            for name in stored.namelist():
                checked.writestr(name, stored.read(name))
        copy.seek(0)
        checkpoint: dict[str, Any] = torch.load(copy, map_location="cpu", weights_only=True)
    except Exception:  # Both raise nearly anything for a file that is not their own.
        raise UserError(f"{file} {_DAMAGED}") from None
    return checkpoint


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writes in the temporary folder, from where a move may not be one step."""

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load(Path(path))

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(Path(path), buffer.getvalue())


class RunCheckpoint(ModelCheckpoint):
    """Saves after a round, which is where a resumed run continues exactly as it would have."""

    def __init__(self, folder: Path, fingerprint: str, earlier: list[Any], wide: bool) -> None:
        name = Path(CHECKPOINT_FILE).stem
        super().__init__(folder, name, save_on_train_epoch_end=True, enable_version_counter=False)
        self.run = {
            "version": VERSION,
            "fingerprint": fingerprint,
            "journal": earlier,
            "wide": wide,
        }
        self.saved_at = -_PAUSE

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        super().on_train_start(trainer, module)
        self._last_global_step_saved = 0  # It serves every fit of a run, and each counts anew.

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        # All processes must take part in a save, so under DDP their clocks cannot decide it.
        due = time.monotonic() - self.saved_at >= _PAUSE or trainer.world_size > 1
        if (due or (module.finished and not module.spec.trial)) and not module.in_first_round:
            super().on_train_epoch_end(trainer, module)
            self.saved_at = time.monotonic()

    def teardown(self, *_: Any, **__: Any) -> None:
        """Lightning ties these to the fit's module, which DDP would pickle with the next fit."""
        for name in ("log", "log_dict"):
            vars(self).pop(name, None)

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["npcbrain"] = self.run


def earlier_fits(file: Path, fingerprint: str) -> tuple[list[Any], bool]:
    """The histories of the fits that came before the one in the checkpoint, and whether
    the run's search is a wide one."""
    checkpoint = load(file)
    if not isinstance(checkpoint, dict) or "npcbrain" not in checkpoint:
        raise UserError(f"{file} {_DAMAGED}")
    run = checkpoint["npcbrain"]
    if run["version"] > VERSION:
        raise UserError(f"{file} was written by a newer npcbrain. Upgrade npcbrain.")
    if run["fingerprint"] != fingerprint:
        raise UserError(
            f"{file} cannot be resumed, because the table or a setting has changed since. Only "
            "train.epochs, export and trainer.* may differ. Train again without resume."
        )
    return list(run["journal"]), run.get("wide", False)
