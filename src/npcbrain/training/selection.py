"""Model selection: pick what is left open, validate, and restart until a net is good."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from npcbrain.brain.fields import Indices
from npcbrain.tasks.splits import FULL_TABLE
from npcbrain.training import defaults, steps
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.fit import Diverged, Fit, Fitter
from npcbrain.training.history import History
from npcbrain.training.models import evaluate_net, starting_weights
from npcbrain.training.search import Search
from npcbrain.training.settings import Cut, Settings
from npcbrain.training.spec import FitSpec
from npcbrain.training.trainer import torch_threads

_SEARCH_ROWS = 20_000  # A larger table is searched on a sample.
_RETRAIN_ROWS = 100_000  # Past this, the held-out rows would add too little to be worth the time.
_ALL_FOLDS_ROWS = 2_000  # A smaller table's single fold is too noisy to choose by.
_MOST_HELD_OUT = 50_000
_LEAST_COMPARED, _PARTS = 12, 5  # states of a designer's table, to tell whether steps help it
_DESIGN_ERRORS = 0.5  # standard errors. Designers think in thresholds, so it takes little proof.


@dataclass
class Selection:
    spec: FitSpec
    history: History
    starts: int
    validated: list[Fit] = field(default_factory=list)  # nets that never saw their held-out rows
    search: list[dict[str, Any]] = field(default_factory=list)


def select(
    fitter: Fitter, settings: Settings, folds: list[Indices], groups: Indices, clone: bool = False
) -> Selection:
    """`folds` is empty where all rows are to be fitted. `groups` numbers the distinct states."""

    def attempt(slowdown: int) -> Selection:
        with torch_threads(1):  # Their number would change the rounding, and so the choice.
            if folds:
                return _validate(fitter, settings, folds, slowdown, clone)
            return _fit_in_full(fitter, settings, groups, slowdown)

    if settings.train.lr is not None:
        return attempt(1)
    for slowdown in (1, 10):
        with suppress(Diverged):
            return attempt(slowdown)
    return attempt(100)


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
            return (
                history.train.loss + defaults.penalty(fitter.data, spec.settings, history.layers),
            )
        return round(history.train.error, 9), round(history.train.net_error, 9), history.train.loss

    return Selection(*min(results, key=rank), starts=len(results))


def _starts(
    name: str, settings: Settings, usual: int, rows: Indices, held: Indices | None = None
) -> list[FitSpec]:
    count = usual if settings.train.restarts is None else max(settings.train.restarts, 1)
    starts = range(count if settings.model.init is None else 1)
    return [FitSpec(f"{name} {start + 1}", settings, start, rows, held) for start in starts]


def _fit_in_full(fitter: Fitter, given: Settings, groups: Indices, slowdown: int) -> Selection:
    data = fitter.data
    rows, least = np.arange(len(data)), data.least_error(groups)
    tries: list[Selection] = []
    for settings in _encodings(fitter, given, groups, slowdown):
        if settings.model.name == "risk" and least > 1e-9:
            # The same risk ended well and badly, so the aim is the right chance, not every row.
            return _best_start(fitter, [FitSpec("start 1", settings, 0, rows)])
        usual = defaults.usual_starts(data, len(rows), in_full=True)
        first = sum(tried.starts for tried in tries) + 1
        specs = [
            replace(spec, label=f"start {first + spec.start}", least_error=least)
            for spec in _starts("start", settings, usual, rows)
        ]
        tries.append(_best_start(fitter, specs))
        if tries[-1].history.fits(tries[-1].spec) or data.has_axes:
            break
    best = min(tries, key=lambda tried: round(tried.history.train.net_error, 9))
    return replace(best, starts=sum(tried.starts for tried in tries))


def _encodings(
    fitter: Fitter, given: Settings, groups: Indices, slowdown: int
) -> Iterator[Settings]:
    """For a table that is fitted in full: what should suit it best, and then, in case that leaves
    rows wrong, what fits most easily."""
    data = fitter.data
    rows, designed = np.arange(len(data)), len(data) <= FULL_TABLE
    usual = defaults.complete(data, given, len(rows), slowdown, in_full=True)
    plain = usual.changed(encoding="plain")
    if not steps.may_step(data.record, given):
        yield plain
        return

    def stepped(cuts: tuple[Cut, ...], l1: float) -> Settings:
        open_ = given.changed(cuts=cuts, l1=l1 if given.train.l1 is None else given.train.l1)
        settings = defaults.complete(data, open_, len(rows), slowdown, in_full=True)
        return steps.with_cuts(data, settings, cuts) if cuts else plain

    # Under a stronger penalty, a single row would no longer be worth a weight.
    l1 = float(f"{min(steps.small_net(len(rows))['l1'], 0.3 / len(rows)):.1g}")
    insisted = given.model.encoding == "steps"
    found = steps.tree_cuts(data, rows, designed) if designed or insisted else []
    if not insisted and _lists_every_state(data, groups):
        first = plain
    else:
        wanted = insisted or (found and _steps_help(fitter, given, groups, slowdown, l1))
        proposed = found if wanted else []
        (cuts,) = steps.proven_cuts(fitter, given, [(rows, proposed)], exact=designed)
        first = stepped(cuts, l1)
    yield first
    second = stepped(tuple(dict.fromkeys([*(first.model.cuts or ()), *found])), 0.0)
    if second != first and designed and given.train.restarts is None:
        yield second


def _lists_every_state(data: TrainingData, groups: Indices) -> bool:
    """Or nearly, which leaves steps no states to be right on."""
    specs = data.record.state
    counts = [math.inf if spec.type == "float" else spec.max - spec.min + 1 for spec in specs]
    return bool(groups.max() + 1 >= 0.9 * math.prod(counts))


def _steps_help(fitter: Fitter, given: Settings, groups: Indices, slowdown: int, l1: float) -> bool:
    """Whether the cuts of trees help on rows that they have not seen, a part at a time."""
    data = fitter.data
    rows = np.flatnonzero(data.weights)
    states = np.unique(groups[rows], return_inverse=True)[1]
    if states.max() + 1 < _LEAST_COMPARED:
        return False
    parts = np.random.default_rng([given.seed, 1]).permutation(states.max() + 1)[states] % _PARTS
    folds = [(rows[parts != part], rows[parts == part]) for part in range(_PARTS)]
    plain = defaults.complete(data, given, len(rows), slowdown, in_full=True)
    plain = plain.changed(encoding="plain", epochs=None, patience=None, engine="auto")
    stepped = plain.changed(encoding="steps", l1=l1 if given.train.l1 is None else given.train.l1)
    search = Search(fitter, given, folds, slowdown)
    search.cuts = [tuple(steps.tree_cuts(data, train, exact=True)) for train, _ in folds]
    with_steps, without = search.trials([stepped, plain])
    return with_steps.beats(without, _DESIGN_ERRORS)


def _validate(
    fitter: Fitter, given: Settings, parts: list[Indices], slowdown: int, clone: bool
) -> Selection:
    data = fitter.data
    rows = np.arange(len(data))
    random = np.random.default_rng([given.seed, 2])

    def sample(part: Indices, most: int) -> Indices:
        return part if len(part) <= most else np.sort(random.permutation(part)[:most])

    used = parts if len(rows) <= _ALL_FOLDS_ROWS else parts[:1]
    folds = [(np.delete(rows, part), sample(part, _MOST_HELD_OUT)) for part in used]
    train, held = folds[0]
    validated: list[Fit] = []
    tried: list[dict[str, Any]] = []
    own: dict[str, Any] = {}  # inputs and steps that were picked with no sight of `held`
    if defaults.open_settings(data, given) or steps.may_step(data.record, given):
        sampled = [(sample(a, _SEARCH_ROWS), sample(b, _SEARCH_ROWS)) for a, b in folds]
        search = Search(fitter, given, sampled, slowdown, clone)
        best = search.run()
        if best.diverged:
            raise Diverged("Training diverged with every setting that was tried. Lower train.lr.")
        tried = [trial.describe() for trial in search.tried.values() if not trial.diverged]
        given, first = best.settings, best.fits[0].spec.settings
        own = {"keep": first.train.keep, "cuts": first.model.cuts}
        if len(train) <= _SEARCH_ROWS and not search.short:
            validated = best.fits

    validating = defaults.complete(data, given, len(train), slowdown).changed(**own)
    if not given.train.retrain or len(rows) > _RETRAIN_ROWS:
        selected = _best_start(fitter, _starts("start", validating, 1, train, held))
        return replace(selected, validated=[Fit(selected.spec, selected.history)], search=tried)

    final = defaults.complete(data, given, len(rows), slowdown)
    usual = defaults.usual_starts(data, len(rows))
    if steps.may_step(data.record, given):
        (cuts,) = steps.proven_cuts(fitter, given, [(rows, steps.tree_cuts(data, rows))])
        final = steps.with_cuts(data, final, cuts)
    annealed = final.train.schedule == "cosine"
    if not validated:
        if annealed and (final.train.patience or 0) >= (final.train.epochs or 0):
            # Neither can stop early, so with the same epochs both go side by side into the cache.
            validating = validating.changed(epochs=final.train.epochs)
            both = _starts("validated", validating, 1, train, held)
            list(fitter.fit(both + _starts("start", final, usual, rows)))
        checked = _best_start(fitter, _starts("validated", validating, 1, train, held))
        validated = [Fit(checked.spec, checked.history)]
    if not annealed or any(history.stopped for _, history in validated):
        final = final.changed(epochs=max(history.kept_epoch for _, history in validated))
    selected = _best_start(fitter, _starts("start", final, usual, rows))
    # The final net has seen every row, so on all rows it must beat one that has not.
    judged = sample(rows, _MOST_HELD_OUT)
    final_cost, validated_cost = (
        evaluate_net(data, spec.settings, history.layers, judged).cost
        for spec, history in [(selected.spec, selected.history), validated[0]]
    )
    if validated_cost < final_cost:
        selected = Selection(*validated[0], starts=1)
    return replace(selected, validated=validated, search=tried)


def set_by_hand(data: TrainingData, settings: Settings) -> Selection:
    """A risk neuron whose weights are given learns nothing, but is measured like any net."""
    rows = np.arange(len(data))
    spec = FitSpec("by hand", settings, 0, rows)
    layers = starting_weights(data, settings, rows, spec.random(0))
    measure = evaluate_net(data, settings, layers, rows) if len(rows) else Metrics(0, 0, 0, None)
    return Selection(spec, History(layers, measure, None, measure.loss), starts=1)
