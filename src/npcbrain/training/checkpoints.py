"""Checkpoints that hold a whole run: the net in training, and every attempt before it."""

from __future__ import annotations

import io
import time
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO

from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically

VERSION = 1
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


class AtomicCheckpoints(TorchCheckpointIO):
    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return load(Path(path))

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(Path(path), buffer.getvalue())


class Keeper(Callback):
    """Saves after a round, which is where a resumed run continues exactly as it would have."""

    def __init__(self, file: Path, fingerprint: str, journal: list[Any]) -> None:
        self.file, self.fingerprint, self.journal = file, fingerprint, journal
        self.saved_at = -_PAUSE

    def after_round(self, trainer: Trainer, trainee: Any) -> None:
        if trainee.warming_up:
            return
        due = time.monotonic() - self.saved_at >= _PAUSE
        # All processes must take part in a save, so under DDP their clocks cannot decide it.
        if due or trainer.world_size > 1 or (trainee.finished and not trainee.job.trial):
            trainer.save_checkpoint(self.file)
            self.saved_at = time.monotonic()

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        run = {"version": VERSION, "fingerprint": self.fingerprint, "journal": self.journal}
        checkpoint["npcbrain"] = run


def read_checkpoint(file: Path, fingerprint: str) -> list[Any]:
    """The journal of the fits that came before the one in the checkpoint."""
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
    return list(run["journal"])
