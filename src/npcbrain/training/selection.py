"""Model selection: pick what is left open, validate, and restart until a net is good."""

from __future__ import annotations

import math
from collections.abc import Iterator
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


def select(fitter: Fitter, settings: Settings, folds: list[Indices], groups: Indices) -> Selection:
    """`folds` is empty where all rows are to be fitted. `groups` numbers the distinct states."""
    for slowdown in (1, 10, 100):
        try:
            with fitter.looking_ahead():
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
    tries: list[Selection] = []
    for settings in _encodings(fitter, given, groups, slowdown):
        if settings.model.name == "risk" and least > 1e-9:
            # The same risk ended well and badly, so the aim is the right chance, not every row.
            return _best_start(fitter, [FitSpec("start 1", settings, 0, rows)])
        starts = _starts(settings, defaults.usual_starts(data, len(rows), in_full=True))
        first = sum(tried.starts for tried in tries) + 1
        specs = [FitSpec(f"start {first + n}", settings, n, rows, None, least) for n in starts]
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
    l1 = float(f"{min(steps.usual_l1(len(rows)), 0.3 / len(rows)):.1g}")
    insisted = given.model.encoding == "steps"
    found = steps.tree_cuts(data, rows, designed) if designed or insisted else []
    if not insisted and _lists_every_state(data, groups):
        first = plain
    else:
        wanted = insisted or (found and _steps_help(fitter, given, groups, slowdown, l1))
        proposed = found if wanted else []
        first = stepped(steps.proven_cuts(fitter, given, rows, proposed, exact=designed), l1)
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
    pairs = [(rows[parts != part], rows[parts == part]) for part in range(_PARTS)]
    plain = defaults.complete(data, given, len(rows), slowdown, in_full=True)
    plain = plain.changed(encoding="plain", epochs=None, patience=None, engine="auto")
    stepped = plain.changed(encoding="steps", l1=l1 if given.train.l1 is None else given.train.l1)
    return Search(fitter, pairs, slowdown).steps_help(plain, stepped, _DESIGN_ERRORS)


def _validate(fitter: Fitter, given: Settings, folds: list[Indices], slowdown: int) -> Selection:
    data = fitter.data
    rows = np.arange(len(data))
    random = np.random.default_rng([given.seed, 2])

    def sample(part: Indices, most: int) -> Indices:
        return part if len(part) <= most else np.sort(random.permutation(part)[:most])

    used = folds if len(rows) <= _ALL_FOLDS_ROWS else folds[:1]
    pairs = [(np.delete(rows, fold), sample(fold, _MOST_HELD_OUT)) for fold in used]
    retrain = given.train.retrain and len(rows) <= _RETRAIN_ROWS
    revalidate = not retrain or len(pairs[0][0]) > _SEARCH_ROWS

    def validating(chosen: Settings, proof: FitSpec | None) -> list[FitSpec]:
        train, held = pairs[0]
        settings = defaults.complete(data, chosen, len(train), slowdown)
        name = "validated" if retrain else "start"
        if proof:  # Its inputs and steps were picked with no sight of these held-out rows.
            picked = proof.settings
            settings = settings.changed(keep=picked.train.keep, cuts=picked.model.cuts)
        return [FitSpec(f"{name} {n + 1}", settings, n, train, held) for n in _starts(settings, 1)]

    def finishing(settings: Settings) -> list[FitSpec]:
        starts = _starts(settings, defaults.usual_starts(data, len(rows)))
        return [FitSpec(f"start {n + 1}", settings, n, rows) for n in starts]

    def coming(chosen: Settings, proof: FitSpec | None) -> list[FitSpec]:
        """A final fit whose steps or epochs are still to be found cannot be begun."""
        specs = validating(chosen, proof) if revalidate or not proof else []
        if (
            retrain
            and chosen.train.schedule == "cosine"
            and not steps.may_step(data.record, chosen)
        ):
            specs += finishing(defaults.complete(data, chosen, len(rows), slowdown))
        return specs

    validated: list[Fit] = []
    search: list[dict[str, Any]] = []
    if defaults.open_settings(given) or steps.may_step(data.record, given):
        small = [(sample(train, _SEARCH_ROWS), sample(held, _SEARCH_ROWS)) for train, held in pairs]
        trials = Search(fitter, small, slowdown)
        given, best = trials.run(given, coming)
        validated, search = best.fits, trials.log
        if best.diverged:
            raise Diverged("Training diverged with every setting that was tried. Lower train.lr.")
    proof = validated[0].spec if validated else None
    fitter.expect(coming(given, proof))
    if revalidate or not proof:
        selected = _best_start(fitter, validating(given, proof))
        validated = [Fit(selected.spec, selected.history)]
    if retrain:
        settings = defaults.complete(data, given, len(rows), slowdown)
        if steps.may_step(data.record, given):
            cuts = steps.proven_cuts(fitter, given, rows, steps.tree_cuts(data, rows))
            settings = steps.with_cuts(data, settings, cuts)
        if (
            any(history.stopped for _, history in validated)
            or settings.train.schedule == "constant"
        ):
            settings = settings.changed(epochs=max(history.kept_epoch for _, history in validated))
        fitter.expect(specs := finishing(settings))
        selected = _best_start(fitter, specs)
        # The final net has seen every row, so on all rows it must beat one that has not.
        judged = sample(rows, _MOST_HELD_OUT)
        final, proven = (
            evaluate_net(data, spec.settings, history.layers, judged).cost
            for spec, history in [(selected.spec, selected.history), validated[0]]
        )
        if proven < final:
            selected = Selection(*validated[0], starts=1)
    selected.validated, selected.search = validated, search
    return selected


def set_by_hand(data: TrainingData, settings: Settings) -> Selection:
    """A risk neuron whose weights are given learns nothing, but is measured like any net."""
    rows = np.arange(len(data))
    spec = FitSpec("by hand", settings, 0, rows)
    layers = starting_weights(data, settings, rows, spec.random(0))
    measure = evaluate_net(data, settings, layers, rows) if len(rows) else Metrics(0, 0, 0, None)
    return Selection(spec, History(layers, measure, None, measure.loss), starts=1)
