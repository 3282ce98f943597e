"""Where a button goes down. At 0.5, one that is never more likely down than up is never pressed."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import ButtonsHead
from npcbrain.tasks.dataset import Dataset, entry_for
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fit
from npcbrain.training.models import to_brain
from npcbrain.training.selection import Selection

_CANDIDATES = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 100) / 100])
_MOST_ROWS = 100_000
_SURE = 3.5  # standard errors by which the best of the candidates must beat chance


def fit_threshold(scores: Doubles, pressed: Flags, weights: Floats) -> float:
    """[rows] each. It maximises the Matthews correlation, which neither always nor never pressing
    can raise, and leaves 0.5 where that is within noise of the best."""
    passed = np.searchsorted(_CANDIDATES, scores)  # how many candidates lie below each score
    hits, extras = (
        np.bincount(passed, weights * side, len(_CANDIDATES) + 1)[::-1].cumsum()[::-1]
        for side in (pressed, ~pressed)
    )
    (down, up), hits, extras = (hits[0], extras[0]), hits[1:], extras[1:]
    spread = np.sqrt(down * up * (hits + extras) * np.maximum(down + up - hits - extras, 0))
    correlation = (hits * up - extras * down) / np.where(spread, spread, np.inf)
    best, noise = correlation.max(), 1 / np.sqrt(max(len(scores), 1))
    near_best = _CANDIDATES[correlation >= best - noise * (1 - best**2) - 1e-9]
    if best < _SURE * noise or 0.5 in near_best:
        return 0.5
    return float(near_best[len(near_best) // 2])


def fitted_thresholds(
    dataset: Dataset, data: TrainingData, selected: Selection
) -> dict[str, float]:
    """Of the buttons whose task sets none: on the held-out rows, or on all where there are none."""
    head = data.record.head
    if not isinstance(head, ButtonsHead):
        return {}
    parts, scores = [], []
    for spec, history in selected.validated or [Fit(selected.spec, selected.history)]:
        part = spec.rows if spec.held_out is None else spec.held_out
        parts.append(part[:: -(-len(part) // _MOST_ROWS)])
        net = to_brain(data, spec.settings, history.layers)
        scores.append(net.decide_many(dataset.states[parts[-1]]).scores)
    rows, thresholds = np.concatenate(parts), {}
    for index, (button, own) in enumerate(zip(head.buttons, np.concatenate(scores).T, strict=True)):
        if getattr(entry_for(dataset.task.buttons, button.name), "threshold", None) is None:
            free = data.permitted[rows, index]  # Elsewhere its rule decides.
            pressed, weights = dataset.targets[rows[free], index], dataset.weights[rows[free]]
            thresholds[button.name] = fit_threshold(own[free], pressed, weights)
    return thresholds


def set_thresholds(data: TrainingData, thresholds: dict[str, float]) -> None:
    head = data.record.head
    if isinstance(head, ButtonsHead):
        buttons = tuple(
            button.model_copy(update={"threshold": thresholds.get(button.name, button.threshold)})
            for button in head.buttons
        )
        data.record = data.record.model_copy(update={"head": ButtonsHead(buttons=buttons)})
