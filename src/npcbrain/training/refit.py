"""Training a brain's net afresh on other rows, in memory: for rival nets and quick corrections."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.brain import Brain
from npcbrain.brain.heads import ActionsHead
from npcbrain.tasks.scaling import scaled_inputs
from npcbrain.tasks.splits import group_rows
from npcbrain.training import recipes
from npcbrain.training.attempt import Job
from npcbrain.training.coach import Coach
from npcbrain.training.lesson import Lesson
from npcbrain.training.models import to_brain
from npcbrain.training.plan import run_plan
from npcbrain.training.settings import MODELS, Settings, preset


def _prepare(
    brain: Brain, states: ArrayLike, targets: ArrayLike, weights: ArrayLike | None, seed: int
) -> tuple[Lesson, Settings]:
    record = brain.record
    raw = np.asarray(states, np.float32)
    head, last = record.head, record.layers[-1]
    name = record.model if record.model in MODELS else "mlp"
    shape = {
        "hidden": [layer.units for layer in record.layers[:-1]],
        "loss": "squared"
        if (record.learning.rule, last.activation) == ("squared", "sigmoid")
        else "cross_entropy",
        "units_per_action": head.units_per_action if isinstance(head, ActionsHead) else 1,
        "init": None,
        "weights": None,
        "threshold": None,
    } | ({"activation": record.layers[0].activation} if len(record.layers) > 1 else {})
    # The number of rows may have changed, and these go by it.
    train = {"epochs": None, "patience": None}
    settings = preset(name, record.settings, {"seed": seed, "model": shape, "train": train})
    unscaled = [spec.name for spec in record.inputs if (spec.offset, spec.factor) == (0, 1)]
    draft = record.model_copy(update={"inputs": scaled_inputs(record.inputs, raw, unscaled)})
    counts = np.ones(len(raw), np.float32) if weights is None else np.asarray(weights, np.float32)
    labels = np.asarray(targets, {"actions": np.int64, "buttons": bool}.get(brain.kind, np.float32))
    return Lesson(draft, last.activation, raw, labels, counts, balance=True), settings


def refit(
    brain: Brain,
    states: ArrayLike,
    targets: ArrayLike,
    *,
    seed: int = 0,
    weights: ArrayLike | None = None,
) -> Brain:
    """A new brain with the same inputs, rules, net and settings. No rows are held out.

    `states` is [rows, inputs] of raw values; `targets` is action indices [rows], or
    [rows, buttons or axes].
    """
    lesson, settings = _prepare(brain, states, targets, weights, seed)
    groups = group_rows(lesson.features)
    outcome = run_plan(Coach(lesson), settings, [], groups)
    return to_brain(lesson, outcome.job.settings, outcome.attempt.layers)


def ensemble(
    brain: Brain,
    states: ArrayLike,
    targets: ArrayLike,
    count: int,
    *,
    seed: int = 0,
    weights: ArrayLike | None = None,
    accelerator: str = "auto",
) -> list[Brain]:
    """Like `refit`, but `count` brains of one start each. A GPU trains them as one stack."""
    lesson, given = _prepare(brain, states, targets, weights, seed)
    rows = np.arange(len(lesson))
    trainer = given.trainer.model_copy(update={"accelerator": accelerator})
    settings = recipes.complete(lesson, given, len(rows)).model_copy(update={"trainer": trainer})
    jobs = [Job("ensemble", settings, start, rows, ensemble=True) for start in range(count)]
    return [to_brain(lesson, settings, attempt.layers) for _, attempt in Coach(lesson).each(jobs)]
