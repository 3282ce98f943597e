"""Training a brain's net afresh on other rows, in memory: for rival nets and quick corrections."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Examples
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.brain.pooling import Pooling
from npcbrain.brain.record import Record
from npcbrain.brain.storage import TASK_FILE
from npcbrain.tasks.scaling import rescaled
from npcbrain.tasks.splits import group_rows
from npcbrain.tasks.task import load_task
from npcbrain.training import defaults
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fitter
from npcbrain.training.models import to_brain
from npcbrain.training.selection import select
from npcbrain.training.settings import MODELS, Settings, stored_settings
from npcbrain.training.spec import FitSpec


def _balances(brain: Brain) -> bool:
    """As its task said. A brain whose settings do not tell may have that task beside it."""
    noted = brain.record.settings.get("task")
    if isinstance(noted, dict):
        return noted.get("balance") != "none"
    task = brain.path and brain.path.with_name(TASK_FILE)
    return not (task and task.is_file() and load_task(task).balance == "none")


def settings_of(record: Record, seed: int) -> Settings:
    """Those that train this net afresh."""
    record.require_trainable()
    last = record.layers[-1]
    name = record.model if record.model in MODELS else "mlp"
    shape = {
        "name": name,
        "hidden": [layer.units for layer in record.layers[:-1]],
        "loss": "squared"
        if (record.learning.rule, last.activation) == ("squared", "sigmoid")
        else "cross_entropy",
        "units_per_action": getattr(record.head, "units_per_action", 1),
        "init": None,
        "weights": None,
        "threshold": None,
    } | ({"activation": record.layers[0].activation} if len(record.layers) > 1 else {})
    if pooling := Pooling.of(record):
        shape |= {"items": pooling.hidden or None, "pool": "both" if pooling.summed else "max"}
    # The number of rows may have changed, and these go by it.
    train = {"epochs": None, "patience": None}
    return stored_settings(name, record.settings, {"seed": seed, "model": shape, "train": train})


def _prepare(
    brain: Brain, states: ArrayLike, targets: ArrayLike, weights: ArrayLike | None, seed: int
) -> tuple[TrainingData, Settings]:
    record, raw = brain.record.unguarded, np.asarray(states, np.float32)
    unscaled = [spec.name for spec in record.values if (spec.offset, spec.factor) == (0, 1)]
    counts = np.ones(len(raw), np.float32) if weights is None else np.asarray(weights, np.float32)
    labels = record.head.typed(np.asarray(targets, np.float32))
    data = TrainingData(
        rescaled(record, raw, unscaled),
        record.layers[-1].activation,
        raw,
        labels,
        counts,
        _balances(brain),
    )
    return data, settings_of(record, seed)


def refit(
    brain: Brain,
    states: ArrayLike,
    targets: ArrayLike,
    *,
    seed: int = 0,
    weights: ArrayLike | None = None,
) -> Brain:
    """A new brain with the same inputs, rules, net and settings. No rows are held out, and it is
    not repaired to meet its expectations.

    `states` is [rows, state] of raw values; `targets` is action indices [rows], or
    [rows, results].
    """
    data, settings = _prepare(brain, states, targets, weights, seed)
    groups = group_rows(data.features)
    selected = select(Fitter(data), settings, [], groups)
    return to_brain(data, selected.spec.settings, selected.history.layers)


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
    """Like `refit`, but `count` brains of one start each. A GPU trains them in one launch."""
    data, given = _prepare(brain, states, targets, weights, seed)
    rows = np.arange(len(data))
    trainer = given.trainer.model_copy(update={"accelerator": accelerator})
    settings = defaults.complete(data, given, len(rows)).model_copy(update={"trainer": trainer})
    specs = [FitSpec("ensemble", settings, start, rows) for start in range(count)]
    return [to_brain(data, settings, fit.check().history.layers) for fit in Fitter(data).fit(specs)]


def train_rivals(brain: Brain, examples: Examples, count: int, seed: int = 0) -> list[Brain]:
    """Nets for the audit to compare a brain with: on the same rows, from other random starts."""
    rows = ~examples.held_out
    states, targets, weights = examples.states[rows], examples.targets[rows], examples.weights[rows]
    # Far from the small seeds that people train with, so that no rival is the brain itself.
    first = 1_000_003 + seed * count
    if len(states) > SMALL_TABLE:  # A smaller one is fitted in full, with restarts.
        rivals = ensemble(brain, states, targets, count, seed=first, weights=weights)
    else:
        rivals = [
            refit(brain, states, targets, seed=first + n, weights=weights) for n in range(count)
        ]
    # What an expectation settles is not left to chance, so they must not disagree there.
    guards = {"guards": brain.record.guards}
    return [Brain(rival.record.model_copy(update=guards)) for rival in rivals]
