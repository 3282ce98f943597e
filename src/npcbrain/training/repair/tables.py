"""The repair of a brain that learned from examples."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.heads import ActionsHead
from npcbrain.brain.record import Record
from npcbrain.brain.scoring import score_outputs, taken
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.guards import with_guards
from npcbrain.training.data import TrainingData
from npcbrain.training.models import to_brain
from npcbrain.training.repair.findings import report
from npcbrain.training.repair.run import Repair, Rows, breaking, repair, repeated
from npcbrain.training.selection import Selection
from npcbrain.training.settings import Settings

_SLACK = 0.003  # of accuracy or R² on a long table's own rows
_LISTED_ROWS = 1000


class Repaired(NamedTuple):
    brain: Brain
    validated: list[Brain]  # one for each validated fit, repaired from its own rows alone
    metrics: dict[str, Any]
    warnings: list[str]


def mute_contradicting_rows(data: TrainingData, dataset: Dataset, settings: Settings) -> None:
    """A short table is fitted in full, which repair would only have to undo in those rows.
    A row with several outputs has more to teach, and a risk neuron needs all for its chances."""
    record = data.record
    if record.expectations and settings.train.repair and isinstance(record.head, ActionsHead):
        against = np.zeros(len(dataset), bool)
        for guard in with_guards(record).guards:
            against |= guard.when.holds(dataset.states) & np.isin(dataset.targets, guard.barred)
        if (data.weights * ~against).any():
            data.weights = data.weights * ~against


def repair_brain(
    record: Record,
    dataset: Dataset,
    data: TrainingData,
    selected: Selection,
    settings: Settings,
    settled: bool,
    progress: bool,
) -> Repaired:
    """A `settled` net is an earlier brain's. Guards that the record brings along are dropped."""
    fits, record = selected.validated, record.unguarded
    nets = [to_brain(data, spec.settings, history.layers).record for spec, history in fits]
    blind = [Brain(net.unguarded) for net in nets]
    if not record.expectations:
        return Repaired(Brain(record), blind, *report(Brain(record)))
    made, validated = Repair(Brain(record), []), blind
    if settings.train.repair and settings.model.weights is not None:  # Set by hand, they stay.
        made = Repair(Brain(with_guards(record)), [])
    elif settings.train.repair:
        fitted = selected.spec.least_error is not None and not data.has_axes
        rows = Rows(dataset.states, dataset.targets, 0 if fitted else _SLACK, settled)
        made = repair(record, rows.only(selected.spec.rows), settings.seed, progress)
        validated = [
            made.brain
            if history is selected.history
            else repeated(made, net, rows.only(spec.rows), settings.seed)
            for (spec, history), net in zip(fits, nets, strict=True)
        ]
    against = [
        {"count": len(own), "places": [*map(dataset.table.short_place, own[:_LISTED_ROWS])]}
        for own in map(np.flatnonzero, breaking(record, dataset.states, dataset.targets).T)
    ]
    metrics, warnings = report(made.brain, made.before, made.rounds, against)
    if fits and any(proof["verdict"] != "proved" for proof in made.before):
        held: Any = [spec.held_out for spec, _ in fits]
        given = [taken(net, dataset.states[rows]) for net, rows in zip(blind, held, strict=True)]
        targets = dataset.targets[np.concatenate(held)]
        before = score_outputs(record.head, targets, np.concatenate(given))
        metrics["repair"]["validation_before"] = before.brief()
    return Repaired(made.brain, validated, metrics, warnings)
