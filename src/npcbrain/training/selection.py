"""Model selection: pick what is left open, validate, and restart until a net is good."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npcbrain.brain.fields import Indices
from npcbrain.training import defaults
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.fit import Diverged, Fit, Fitter
from npcbrain.training.history import History
from npcbrain.training.models import evaluate_net, starting_weights
from npcbrain.training.search import Search, any_diverged
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec

_SEARCH_ROWS = 20_000  # A larger table is searched on a sample.
_RETRAIN_ROWS = 100_000  # Past this, the held-out rows would add too little to be worth the time.
_ALL_FOLDS_ROWS = 2_000  # A smaller table's single fold is too noisy to choose by.
_MOST_HELD_OUT = 50_000


@dataclass
class Selection:
    spec: FitSpec
    history: History
    starts: int
    validated: list[Fit] = field(default_factory=list)  # nets that never saw their held-out rows
    search: list[dict[str, Any]] = field(default_factory=list)
    final_fit_discarded: bool = False


def select(fitter: Fitter, settings: Settings, folds: list[Indices], groups: Indices) -> Selection:
    """`folds` is empty where all rows are to be fitted. `groups` numbers the distinct states."""
    for slowdown in (1, 10, 100):
        try:
            if folds:
                return _validate(fitter, settings, folds, slowdown)
            return _fit_in_full(fitter, settings, groups, slowdown)
        except Diverged:
            if settings.train.lr is not None or slowdown == 100:
                raise
    raise AssertionError("unreachable")


def _best_start(fitter: Fitter, specs: list[FitSpec]) -> Selection:
    results = []
    for spec, history in fitter.fit(specs):
        results.append(Fit(spec, history).check())
        if history.fits(spec):
            break

    def rank(result: Fit) -> tuple[float, ...]:
        spec, history = result
        if history.validation:
            return history.validation.error, history.validation.loss
        if spec.least_error is None:
            return (history.train.loss + defaults.penalty(spec.settings, history.layers),)
        return round(history.train.error, 9), round(history.train.net_error, 9), history.train.loss

    return Selection(*min(results, key=rank), starts=len(results))


def _starts(settings: Settings, usual: int) -> range:
    if settings.model.init is not None:
        return range(1)
    return range(usual if settings.train.restarts is None else max(settings.train.restarts, 1))


def _fit_in_full(fitter: Fitter, given: Settings, groups: Indices, slowdown: int) -> Selection:
    data = fitter.data
    rows, least = np.arange(len(data)), data.least_error(groups)
    settings = defaults.complete(data, given, len(rows), slowdown, in_full=True)
    if settings.model.name == "risk" and least > 1e-9:
        # The same risk ended both well and badly, so the aim is the right chance, not every row.
        return _best_start(fitter, [FitSpec("start 1", settings, 0, rows)])
    starts = _starts(settings, defaults.usual_starts(data, len(rows), in_full=True))
    specs = [FitSpec(f"start {n + 1}", settings, n, rows, least_error=least) for n in starts]
    return _best_start(fitter, specs)


def _validate(fitter: Fitter, given: Settings, folds: list[Indices], slowdown: int) -> Selection:
    data = fitter.data
    rows = np.arange(len(data))
    random = np.random.default_rng([given.seed, 2])

    def sample(part: Indices, most: int) -> Indices:
        return part if len(part) <= most else np.sort(random.permutation(part)[:most])

    used = folds if len(rows) <= _ALL_FOLDS_ROWS else folds[:1]
    pairs = [(np.delete(rows, fold), sample(fold, _MOST_HELD_OUT)) for fold in used]
    retrain = given.train.retrain and len(rows) <= _RETRAIN_ROWS
    validated: list[Fit] = []
    search: list[dict[str, Any]] = []
    if defaults.open_settings(given):
        small = [(sample(train, _SEARCH_ROWS), sample(held, _SEARCH_ROWS)) for train, held in pairs]
        trials = Search(fitter, small, slowdown)
        given, validated = trials.run(given)
        search = trials.log
        if any_diverged(validated):
            raise Diverged("Training diverged with every setting that was tried. Lower train.lr.")
    if not validated or not retrain or len(pairs[0][0]) > _SEARCH_ROWS:
        train, held = pairs[0]
        settings = defaults.complete(data, given, len(train), slowdown)
        name = "validated" if retrain else "start"
        if validated:  # Its inputs were picked with no sight of these held-out rows.
            settings = settings.changed(keep=validated[0].spec.settings.train.keep)
        specs = [FitSpec(f"{name} {n + 1}", settings, n, train, held) for n in _starts(settings, 1)]
        selected = _best_start(fitter, specs)
        validated = [Fit(selected.spec, selected.history)]
    if retrain:
        settings = defaults.complete(data, given, len(rows), slowdown)
        if (
            any(history.stopped for _, history in validated)
            or settings.train.schedule == "constant"
        ):
            settings = settings.changed(epochs=max(history.kept_epoch for _, history in validated))
        starts = _starts(settings, defaults.usual_starts(data, len(rows)))
        selected = _best_start(
            fitter, [FitSpec(f"start {n + 1}", settings, n, rows) for n in starts]
        )
        # The final net has seen every row, so on all rows it must beat one that has not.
        judged = sample(rows, _MOST_HELD_OUT)
        final, proven = (
            evaluate_net(data, spec.settings, history.layers, judged).cost
            for spec, history in [(selected.spec, selected.history), validated[0]]
        )
        if proven < final:
            selected = Selection(*validated[0], starts=1, final_fit_discarded=True)
    selected.validated, selected.search = validated, search
    return selected


def set_by_hand(data: TrainingData, settings: Settings) -> Selection:
    """A risk neuron whose weights are given learns nothing, but is measured like any net."""
    rows = np.arange(len(data))
    spec = FitSpec("by hand", settings, 0, rows)
    layers = starting_weights(data, settings, rows, spec.random(0))
    measure = evaluate_net(data, settings, layers, rows) if len(rows) else Metrics(0, 0, 0, None)
    return Selection(spec, History(layers, measure, None, measure.loss), starts=1)
