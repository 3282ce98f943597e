"""Checkpoint files, which are written in one step and checked when they are read."""

from __future__ import annotations

import io
import zipfile
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from npcbrain.brain.errors import UserError
from npcbrain.brain.files import write_atomically

VERSION = 3  # Before it, a run's fits were stored by their position.


def load(file: Path) -> dict[str, Any]:
    """A run's own checkpoint."""
    checkpoint = _read(file)
    if not isinstance(checkpoint, dict) or "npcbrain" not in checkpoint:
        raise _damaged(file)
    if checkpoint["npcbrain"]["version"] > VERSION:
        raise UserError(f"{file} was written by a newer npcbrain. Upgrade npcbrain.")
    return checkpoint


def _read(file: Path) -> Any:
    """torch checks no checksum, so it is given a copy of what `zipfile` has read and checked."""
    content, copy = io.BytesIO(file.read_bytes()), io.BytesIO()
    try:
        with zipfile.ZipFile(content) as stored, zipfile.ZipFile(copy, "w") as checked:
            for name in stored.namelist():
                checked.writestr(name, stored.read(name))
        copy.seek(0)
        return torch.load(copy, map_location="cpu", weights_only=True)
    except Exception:  # Both raise nearly anything for a file that is not their own.
        raise _damaged(file) from None


def _damaged(file: Path) -> UserError:
    return UserError(f"{file} is damaged, or is no checkpoint. Train again.")


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writes in the temporary folder, from where a move may not be one step."""

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> Any:
        """Also the bare weights that come back from DDP's processes."""
        return _read(Path(path))

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(Path(path), buffer.getvalue())
