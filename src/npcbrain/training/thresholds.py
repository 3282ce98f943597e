"""Where a button goes down, and how likely it is to when it is sampled.

At a threshold of 0.5, one that is never more likely down than up would never be pressed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.heads import Button, Section, buttons_of, sections
from npcbrain.brain.network import activate
from npcbrain.brain.record import Record
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.task import entry_for
from npcbrain.training.data import TrainingData, calibrated_buttons
from npcbrain.training.fit import Fit
from npcbrain.training.models import layers_of, to_brain, with_layers
from npcbrain.training.selection import Selection

_CANDIDATES = np.concatenate([np.arange(1, 10) / 1000, np.arange(1, 100) / 100])
_HALF = _CANDIDATES == 0.5
_MOST_ROWS = 100_000
_SURE = 3.5  # standard errors by which the best of the candidates must beat chance


class Presses(NamedTuple):
    """One button: [rows] each, in the table's order."""

    scores: Doubles
    pressed: Flags
    weights: Floats

    def rates_and_correlations(self) -> tuple[Doubles, Doubles]:
        """[candidates] each: how often it is pressed, beside the table; and the Matthews
        correlation with the table, which neither always nor never pressing can raise."""
        passed = np.searchsorted(_CANDIDATES, self.scores)  # how many candidates lie below each
        hits, extras = (
            np.bincount(passed, self.weights * side, len(_CANDIDATES) + 1)[::-1].cumsum()[::-1]
            for side in (self.pressed, ~self.pressed)
        )
        (down, up), hits, extras = (hits[0], extras[0]), hits[1:], extras[1:]
        spread = np.sqrt(down * up * (hits + extras) * np.maximum(down + up - hits - extras, 0))
        correlations = (hits * up - extras * down) / np.where(spread, spread, np.inf)
        return (hits + extras) / (down or np.inf), correlations

    def noise(self) -> float:
        """Of a correlation near 0. A button is held for many frames, which then count as fewer
        rows (Bartlett's formula)."""
        centred = [each - each.mean() for each in (self.scores, self.pressed * 1.0)]
        alike = np.prod([np.clip(x[1:] @ x[:-1] / (x @ x), 0, 0.999) for x in centred])
        return float(np.sqrt((1 + alike) / (1 - alike) / len(self.scores)))


def fit_threshold(held_out: Presses, saved: Presses) -> float:
    """`saved` is the saved net on all rows, where no threshold may do worse than 0.5 does.

    Of those within noise of the best on the held-out rows it takes 0.5, unless that presses too
    seldom; or else the one that presses most nearly as often as the table.
    """
    rates, own = saved.rates_and_correlations()
    correlations = np.where(own >= own[_HALF], held_out.rates_and_correlations()[1], -1)
    best = correlations.max()
    if best * len(held_out.scores) ** 0.5 < _SURE:
        return 0.5
    near_best = (correlations >= best - (1 - best**2) * held_out.noise() - 1e-9) & (
        correlations > 0
    )
    if near_best[_HALF] and rates[_HALF] > 0.5:
        return 0.5
    misses = np.where(near_best, np.abs(rates - 1), np.inf)
    closest = _CANDIDATES[misses == misses.min()]
    return float(closest[len(closest) // 2])


def _buttons_of(record: Record) -> Section | None:
    found = (each for each in sections(record.head) if each.head.field == "buttons")
    return next(found, None)


def fitted_thresholds(
    dataset: Dataset, data: TrainingData, selected: Selection
) -> dict[str, float]:
    """Of the buttons whose task sets none. Where no rows are held out, all stand in for them."""
    if not (section := _buttons_of(data.record)):
        return {}
    own, targets = section.outputs, section.of(dataset.targets)
    free = data.permitted[:, own] & ~data.insisted[:, own]

    def presses(parts: Sequence[tuple[Fit, Indices]]) -> list[Presses]:
        """Per button, on the rows where its rule lets the net decide."""
        parts = [(fit, rows[:: -(-len(rows) // _MOST_ROWS)]) for fit, rows in parts]
        scores = [
            to_brain(data, spec.settings, history.layers).decide_many(dataset.states[rows]).scores
            for (spec, history), rows in parts
        ]
        rows = np.concatenate([rows for _, rows in parts])
        columns = (np.concatenate(scores)[:, own].T, targets[rows].T, free[rows].T)
        return [
            Presses(score[open_], pressed[open_], dataset.weights[rows][open_])
            for score, pressed, open_ in zip(*columns, strict=True)
        ]

    saved = presses([(Fit(selected.spec, selected.history), np.arange(len(dataset)))])
    unseen = [
        (fit, fit.spec.held_out) for fit in selected.validated if fit.spec.held_out is not None
    ]
    return {
        button.name: fit_threshold(*pair)
        for button, *pair in zip(
            buttons_of(section.head), presses(unseen) if unseen else saved, saved, strict=True
        )
        if _is_open(dataset, button.name)
    }


def open_thresholds(dataset: Dataset, record: Record) -> dict[str, float]:
    """The brain's, for the buttons whose task sets none."""
    buttons = buttons_of(record.head)
    return {button.name: button.threshold for button in buttons if _is_open(dataset, button.name)}


def _is_open(dataset: Dataset, button: str) -> bool:
    return getattr(entry_for(dataset.task.buttons, button), "threshold", None) is None


def with_thresholds(record: Record, thresholds: dict[str, float]) -> Record:
    if not (earlier := buttons_of(record.head)):
        return record
    buttons = tuple(
        button.model_copy(update={"threshold": thresholds.get(button.name, button.threshold)})
        for button in earlier
    )
    return record.model_copy(update={"head": record.head.model_copy(update={"buttons": buttons})})


def calibrated(record: Record, dataset: Dataset, data: TrainingData) -> Record:
    """Balancing lifts a rare button's score above its chance, so sampling would press it too often.
    This takes the lift out of its bias and its threshold alike, so it decides as before. A button
    whose threshold is the task's own is left as it is."""
    lifted = {
        unit: button
        for unit, button in enumerate(record.head.outputs)
        if isinstance(button, Button) and data.boosts[unit] != 1 and _is_open(dataset, button.name)
    }
    if not lifted:
        return record
    rows = slice(None, None, -(-len(dataset) // _MOST_ROWS))
    made, layers, thresholds = (
        Brain(record).decide_many(dataset.states[rows]),
        layers_of(record),
        {},
    )
    for unit, button in lifted.items():
        weights = (dataset.weights[rows] * made.open[:, unit]).astype(np.float64)
        presses = weights @ data.targets[data.which[rows], unit]
        cut = button.cut - _lift(made.logits[:, unit], weights, presses, data.boosts[unit])
        nearer = float(f"{1 / (1 + math.exp(abs(cut))):.3g}")  # to 0 or to 1
        moved = Button(name=button.name, threshold=nearer if cut < 0 else round(1 - nearer, 12))
        thresholds[button.name] = moved.threshold
        layers[-1][1][data.layout.others.index(unit) if data.layout else unit] += (
            moved.cut - button.cut
        )
    noted = record.settings | {"calibrated": [*calibrated_buttons(record), *thresholds]}
    record = with_thresholds(record, thresholds).model_copy(update={"settings": noted})
    return with_layers(record, layers)


def _lift(logits: Doubles, weights: Doubles, presses: float, boost: float) -> float:
    """What must come off the logits for their chances to add up to the presses. For a perfect net
    it is log(boost)."""
    from scipy.optimize import minimize_scalar

    def miss(lift: float) -> float:
        return float(abs(weights @ activate(logits - lift, "sigmoid") - presses))

    return float(minimize_scalar(miss, bounds=sorted((0, 2 * math.log(boost)))).x)


def tapped_buttons(brain: Brain, dataset: Dataset) -> list[str]:
    """Those whose presses are mostly chance to the brain, so that a threshold would hold them."""
    if not (section := _buttons_of(brain.record)):
        return []
    rows = slice(None, None, -(-len(dataset) // _MOST_ROWS))
    scores = brain.decide_many(dataset.states[rows]).scores[:, section.outputs]
    pressed = section.of(dataset.targets[rows])
    unsure = (scores * pressed).sum(axis=0) < 0.6 * pressed.sum(axis=0)
    return list(compress(brain.output_names[section.outputs], unsure))
