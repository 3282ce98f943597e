"""The settings that are left open: what a table gets by its size, and what a search tries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.heads import AxesHead
from npcbrain.training.lesson import Lesson, Measure
from npcbrain.training.models import Dense
from npcbrain.training.settings import Settings

_WEIGHT_DECAYS = (1e-5, 1e-4, 1e-3, 5e-3)
_L1_PENALTIES = (0.0, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 6e-2)
_CHEAP_ROWS = 2000
_WORTHWHILE = 1e-4  # A smaller gain in cost is no reason to walk on.


def open_settings(settings: Settings) -> list[str]:
    train = settings.train
    values = {"l1": train.l1, "weight_decay": train.weight_decay, "hidden": settings.model.hidden}
    return [name for name, value in values.items() if value is None]


def describe(settings: Settings) -> str:
    hidden = "-".join(map(str, settings.model.hidden or ()))
    return f"hidden {hidden}, decay {settings.train.weight_decay:g}, l1 {settings.train.l1:g}"


def _sizes(rows: int) -> list[tuple[int, ...]]:
    """From small to large. The search starts with the middle one."""
    if rows < 500:
        return [(8,), (32,), (32, 32)]
    return [(32,), (64, 64), (128, 128)] if rows < 8000 else [(64,), (128, 128), (256, 128)]


def _usual(rows: int) -> dict[str, Any]:
    return {"hidden": _sizes(rows)[1], "weight_decay": 1e-3 if rows < 500 else 1e-4, "l1": 0.0}


def complete(
    lesson: Lesson, settings: Settings, rows: int, slowdown: int = 1, in_full: bool = False
) -> Settings:
    """Fills in all that is still open, for training on that many rows."""
    model, train = settings.model, settings.train
    usual = _usual(rows) | ({"weight_decay": 1e-4} if in_full else {})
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


def cost(validation: Measure) -> float:
    """The error is what counts, but it moves in coarse steps, which the loss smooths."""
    return validation.error + 0.1 * validation.loss


def search(given: Settings, rows: int, cost_of: Callable[[Settings], float]) -> Settings:
    """Tries one open setting after the other, each time from the best so far."""
    ladders: dict[str, Sequence[Any]] = {
        "l1": _L1_PENALTIES,
        "hidden": _sizes(rows),
        "weight_decay": _WEIGHT_DECAYS,
    }
    usual = _usual(rows)
    best = given.changed(**{name: usual[name] for name in open_settings(given)})
    # The best penalty depends on the net's size, so it is looked at again in the end.
    for turn, name in enumerate([*ladders, "l1"]):
        if name not in open_settings(given):
            continue
        candidates = [best.changed(**{name: value}) for value in ladders[name]]
        if turn == 0 and rows < _CHEAP_ROWS:  # With noisy labels, the cost has more than one dip.
            best = min(candidates, key=cost_of)
            continue
        start = candidates.index(best)
        for side in (candidates[start + 1 :], candidates[:start][::-1]):
            for candidate in side:
                if cost_of(best) <= cost_of(candidate) + _WORTHWHILE:
                    break
                best = candidate
            if best != candidates[start]:
                break
    return best
