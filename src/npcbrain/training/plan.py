"""The course of a run: pick what is left open, validate, and restart until a net is good."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Indices
from npcbrain.training import recipes
from npcbrain.training.attempt import Attempt, Job
from npcbrain.training.coach import Coach
from npcbrain.training.lesson import Lesson, Measure
from npcbrain.training.models import measure_net, starting_weights
from npcbrain.training.search import Result, Search
from npcbrain.training.settings import Settings

_SEARCH_ROWS = 20_000  # A larger table is searched on a sample.
_RETRAIN_ROWS = 100_000  # Past this, the held-out rows would add too little to be worth the time.
_ALL_FOLDS_ROWS = 2_000  # A smaller table's single fold is too noisy to choose by.
_MOST_HELD_OUT = 50_000


class Diverged(UserError):
    pass


@dataclass
class Outcome:
    job: Job
    attempt: Attempt
    starts: int
    validated: list[Result] = field(default_factory=list)  # nets that never saw their held-out rows
    search: list[dict[str, Any]] = field(default_factory=list)
    final_fit_discarded: bool = False


def run_plan(coach: Coach, settings: Settings, folds: list[Indices], groups: Indices) -> Outcome:
    """`folds` is empty where all rows are to be fitted. `groups` numbers the distinct states."""
    for slowdown in (1, 10, 100):
        try:
            if folds:
                return _validate(coach, settings, folds, slowdown)
            return _fit_in_full(coach, settings, groups, slowdown)
        except Diverged:
            if settings.train.lr is not None or slowdown == 100:
                raise
    raise AssertionError("unreachable")


def _best_start(coach: Coach, jobs: list[Job]) -> Outcome:
    results = []
    for job, attempt in coach.each(jobs):
        if attempt.stopped == "diverged":
            raise Diverged(
                f"Training diverged by epoch {attempt.epoch:,}: the weights or the loss ran away "
                f"at train.lr={job.settings.train.lr:g}. No brain was written. Lower train.lr."
            )
        results.append((job, attempt))
        if attempt.fits(job):
            break

    def rank(result: Result) -> tuple[float, ...]:
        job, attempt = result
        if attempt.validation:
            return attempt.validation.error, attempt.validation.loss
        if job.least_error is None:
            return (attempt.train.loss + recipes.penalty(job.settings, attempt.layers),)
        return round(attempt.train.error, 9), round(attempt.train.net_error, 9), attempt.train.loss

    return Outcome(*min(results, key=rank), starts=len(results))


def _starts(settings: Settings, usual: int) -> range:
    if settings.model.init is not None:
        return range(1)
    return range(usual if settings.train.restarts is None else max(settings.train.restarts, 1))


def _fit_in_full(coach: Coach, given: Settings, groups: Indices, slowdown: int) -> Outcome:
    lesson = coach.lesson
    rows, least = np.arange(len(lesson)), lesson.least_error(groups)
    settings = recipes.complete(lesson, given, len(rows), slowdown, in_full=True)
    if settings.model.name == "risk" and least > 1e-9:
        # The same risk ended both well and badly, so the aim is the right chance, not every row.
        return _best_start(coach, [Job("start 1", settings, 0, rows)])
    starts = _starts(settings, recipes.usual_starts(lesson, len(rows), in_full=True))
    jobs = [Job(f"start {n + 1}", settings, n, rows, least_error=least) for n in starts]
    return _best_start(coach, jobs)


def _validate(coach: Coach, given: Settings, folds: list[Indices], slowdown: int) -> Outcome:
    lesson = coach.lesson
    rows = np.arange(len(lesson))
    random = np.random.default_rng([given.seed, 2])

    def sample(part: Indices, most: int) -> Indices:
        return part if len(part) <= most else np.sort(random.permutation(part)[:most])

    used = folds if len(rows) <= _ALL_FOLDS_ROWS else folds[:1]
    pairs = [(np.delete(rows, fold), sample(fold, _MOST_HELD_OUT)) for fold in used]
    retrain = given.train.retrain and len(rows) <= _RETRAIN_ROWS
    validated: list[Result] = []
    search: list[dict[str, Any]] = []
    if recipes.open_settings(given):
        small = [(sample(train, _SEARCH_ROWS), sample(held, _SEARCH_ROWS)) for train, held in pairs]
        trials = Search(coach, small, slowdown)
        given, validated = trials.run(given)
        search = trials.log
        if any(attempt.stopped == "diverged" for _, attempt in validated):
            raise Diverged("Training diverged with every setting that was tried. Lower train.lr.")
    if not validated or not retrain or len(pairs[0][0]) > _SEARCH_ROWS:
        train, held = pairs[0]
        settings = recipes.complete(lesson, given, len(train), slowdown)
        name = "validated" if retrain else "start"
        if validated:  # Its inputs were picked with no sight of these held-out rows.
            settings = settings.changed(keep=validated[0][0].settings.train.keep)
        jobs = [Job(f"{name} {n + 1}", settings, n, train, held) for n in _starts(settings, 1)]
        outcome = _best_start(coach, jobs)
        validated = [(outcome.job, outcome.attempt)]
    if retrain:
        settings = recipes.complete(lesson, given, len(rows), slowdown)
        if (
            any(attempt.stopped for _, attempt in validated)
            or settings.train.schedule == "constant"
        ):
            settings = settings.changed(epochs=max(attempt.kept_epoch for _, attempt in validated))
        starts = _starts(settings, recipes.usual_starts(lesson, len(rows)))
        outcome = _best_start(coach, [Job(f"start {n + 1}", settings, n, rows) for n in starts])
        # The final net has seen every row, so on all rows it must beat one that has not.
        judged = sample(rows, _MOST_HELD_OUT)
        final, proven = (
            measure_net(lesson, job.settings, attempt.layers, judged).cost
            for job, attempt in [(outcome.job, outcome.attempt), validated[0]]
        )
        if proven < final:
            outcome = Outcome(*validated[0], starts=1, final_fit_discarded=True)
    outcome.validated, outcome.search = validated, search
    return outcome


def set_by_hand(lesson: Lesson, settings: Settings) -> Outcome:
    """A risk neuron whose weights are given learns nothing, but is measured like any net."""
    rows = np.arange(len(lesson))
    job = Job("by hand", settings, 0, rows)
    layers = starting_weights(lesson, settings, rows, job.random(0))
    measure = measure_net(lesson, settings, layers, rows) if len(rows) else Measure(0, 0, 0, None)
    return Outcome(job, Attempt(layers, measure, None, measure.loss), starts=1)
