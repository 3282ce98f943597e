"""The settings that are left open: what a table gets by its size."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.heads import AxesHead
from npcbrain.training.lesson import Lesson
from npcbrain.training.models import Dense
from npcbrain.training.settings import Settings


def open_settings(settings: Settings) -> list[str]:
    train = settings.train
    values = {"l1": train.l1, "weight_decay": train.weight_decay, "hidden": settings.model.hidden}
    return [name for name, value in values.items() if value is None]


def hidden_sizes(rows: int) -> list[tuple[int, ...]]:
    """From small to large. The search starts with the middle one."""
    if rows < 500:
        return [(8,), (32,), (32, 32)]
    return [(32,), (64, 64), (128, 128)] if rows < 8000 else [(64,), (128, 128), (256, 128)]


def usual_settings(rows: int) -> dict[str, Any]:
    return {
        "hidden": hidden_sizes(rows)[1],
        "weight_decay": 1e-3 if rows < 500 else 1e-4,
        "l1": 0.0,
    }


def complete(
    lesson: Lesson, settings: Settings, rows: int, slowdown: int = 1, in_full: bool = False
) -> Settings:
    """Fills in all that is still open, for training on that many rows."""
    model, train = settings.model, settings.train
    usual = usual_settings(rows) | ({"weight_decay": 1e-4} if in_full else {})
    changes = {name: usual[name] for name in open_settings(settings)}
    # A small table gets many epochs and a large one few, so the time grows slower than the rows.
    epochs = int(np.clip(8000 / rows**0.55, 5, 2000))
    if in_full:
        epochs = int(np.clip(400_000 / rows, epochs, 2000))
    changes["epochs"] = train.epochs or epochs
    changes["patience"] = train.patience or max(
        epochs // (4 if train.schedule == "constant" else 1), 8
    )
    rate = lesson.draft.learning.rate
    if model.activation == "relu" and model.name in ("bpn", "mlp"):
        rate = (0.1 if lesson.output == "linear" else 0.5) * min(train.batch_size / 32, 1)
    changes["lr"] = train.lr or round(rate * (1 - train.momentum) / slowdown, 9)
    return settings.changed(**changes)


def usual_starts(lesson: Lesson, rows: int, in_full: bool = False) -> int:
    if in_full and not isinstance(lesson.draft.head, AxesHead):
        return int(np.clip(30_000 // rows, 2, 30))
    return 3 if rows <= 2000 else 1


def penalty(settings: Settings, layers: Dense) -> float:
    """What regularisation adds to the loss."""
    squares = sum(float((weights**2).sum()) for weights, _ in layers)
    train = settings.train
    return (train.weight_decay or 0) * squares / 2 + (train.l1 or 0) * float(
        layers[0][0].abs().sum()
    )
