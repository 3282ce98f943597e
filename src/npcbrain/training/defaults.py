"""The settings that are left open: what a table gets by its size."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.export import fits_jass
from npcbrain.training.data import TrainingData
from npcbrain.training.models import (
    Dense,
    count_weights,
    first_layers,
    layer_shapes,
    layer_sizes,
    pooling_of,
    to_brain,
)
from npcbrain.training.settings import USUAL_ITEMS, Settings

Hidden = tuple[int, ...]
_FEW_ROWS = 2000  # Up to here SGD chooses as well as Adam, and mutes useless inputs better.
_SIZES: tuple[Hidden, ...] = (
    *((units,) for units in (1, 2, 4, 8, 16, 32, 64)),
    *((units, units) for units in (16, 32, 64, 128)),
    (256, 128),
)
_USUAL_SIZES: dict[int, list[Hidden]] = {  # from so many rows on
    0: [(8,), (32,), (32, 32)],
    500: [(32,), (64, 64), (128, 128)],
    8000: [(64,), (128, 128)],
    20_000: [(64,), (128, 128), (256, 128)],
}


def open_settings(data: TrainingData, settings: Settings) -> list[str]:
    model, train = settings.model, settings.train
    values: dict[str, Any] = {
        "l1": train.l1,
        "weight_decay": train.weight_decay,
        "hidden": model.hidden,
    }
    if data.record.seen_lists:
        values |= {"items": model.items, "pool": model.pool}
    return [name for name, value in values.items() if value is None]


def weights_with(data: TrainingData, settings: Settings, hidden: Hidden) -> int:
    return count_weights(
        layer_sizes(data, settings.changed(hidden=hidden)), pooling_of(data, settings)
    )


def allowed_sizes(data: TrainingData, settings: Settings) -> list[Hidden]:
    """All that may be picked, from the fewest weights to the most."""
    sizes = sorted(_SIZES, key=lambda hidden: weights_with(data, settings, hidden))
    most = min(settings.model.max_weights or MAX_WEIGHTS, MAX_WEIGHTS)
    # Where none is allowed, the smallest goes on to be refused with its count.
    return [each for each in sizes if weights_with(data, settings, each) <= most] or sizes[:1]


def fitting_jass(data: TrainingData, settings: Settings) -> Settings:
    """With `model.max_weights` lowered, so that any size that is picked can be exported to JASS."""
    most = None
    for hidden in allowed_sizes(data, settings):
        sized = settings.changed(hidden=hidden)
        # A tiny weight costs twice the operations of another, and decay makes many of them.
        layers = [
            (torch.full((units, inputs), 1e-14), torch.full((units,), 1e-14))
            for inputs, units in layer_shapes(layer_sizes(data, sized), pooling_of(data, sized))
        ]
        if not fits_jass(to_brain(data, sized, layers).record):
            break
        most = weights_with(data, settings, hidden)
    return settings.changed(max_weights=most) if most else settings


def hidden_sizes(data: TrainingData, settings: Settings, rows: int) -> list[Hidden]:
    """Those that are searched; the second is the usual one. The largest that is allowed stands in
    for any other."""
    usual = _USUAL_SIZES[max(least for least in _USUAL_SIZES if least <= rows)]
    if data.record.seen_lists:  # Their own nets do much of the work.
        usual = _USUAL_SIZES[0]
    allowed = allowed_sizes(data, settings)
    return [hidden if hidden in allowed else allowed[-1] for hidden in usual]


def usual_settings(data: TrainingData, settings: Settings, rows: int) -> dict[str, Any]:
    return {
        "hidden": hidden_sizes(data, settings, rows)[1],
        "weight_decay": 1e-3 if rows < 500 else 1e-4,
        "l1": 0.0,
        "items": USUAL_ITEMS,
        "pool": "max",
    }


def complete(
    data: TrainingData, settings: Settings, rows: int, slowdown: int = 1, in_full: bool = False
) -> Settings:
    """Fills in all that is still open, for training on that many rows."""
    train = settings.train
    usual = usual_settings(data, settings, rows) | ({"weight_decay": 1e-4} if in_full else {})
    changes = {name: usual[name] for name in open_settings(data, settings)}
    # A small table gets many epochs and a large one few, so the time grows slower than the rows.
    epochs = int(np.clip(8000 / rows**0.55, 5, 2000))
    if in_full:
        epochs = int(np.clip(400_000 / rows, epochs, 2000))
    changes["epochs"] = train.epochs or epochs
    changes["patience"] = train.patience or max(
        epochs // (4 if train.schedule == "constant" else 1), 8
    )
    if train.optimizer == "auto":  # A rate that is given is SGD's: Adam's are far smaller.
        suits = data.has_axes or data.record.pools or len(data) > _FEW_ROWS
        changes["optimizer"] = "adam" if suits and not train.lr else "sgd"
    settings = settings.changed(**changes)
    return settings.changed(lr=train.lr or round(_usual_rate(data, settings) / slowdown, 9))


def _usual_rate(data: TrainingData, settings: Settings) -> float:
    model, train = settings.model, settings.train
    share = min(train.batch_size / 32, 1)
    if train.optimizer == "adam":  # A small table makes few updates, so each must go further.
        slow = len(data) <= _FEW_ROWS or model.activation == "sigmoid"
        return float((0.01 if slow else 0.003) * share**0.5)
    rate = data.record.learning.rate
    if model.activation == "relu" and model.name in ("bpn", "mlp"):
        unbounded = data.output != "sigmoid" and data.has_axes
        rate = (0.1 if unbounded else 0.5) * share
    return rate * (1 - train.momentum)


def usual_starts(data: TrainingData, rows: int, in_full: bool = False) -> int:
    if in_full and not data.has_axes:
        return int(np.clip(30_000 // rows, 2, 30))
    return 3 if rows <= 2000 else 1


def penalty(data: TrainingData, settings: Settings, layers: Dense) -> float:
    """What regularisation adds to the loss."""
    squares = sum(float((weights**2).sum()) for weights, _ in layers)
    sizes = sum(float(layers[n][0].abs().sum()) for n in first_layers(data, settings))
    return (settings.train.weight_decay or 0) * squares / 2 + (settings.train.l1 or 0) * sizes
