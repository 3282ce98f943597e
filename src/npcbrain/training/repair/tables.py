"""The repair of a brain that learned from a table."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.outcomes import Outcomes, Outputs
from npcbrain.audit.patterns import pattern_targets
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import first_patterns
from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.heads import ActionsHead
from npcbrain.brain.scoring import brief, score_outputs, taken, wrong_rows
from npcbrain.tasks.dataset import Dataset
from npcbrain.training.data import TrainingData
from npcbrain.training.models import to_brain
from npcbrain.training.repair.demands import demands_of
from npcbrain.training.repair.findings import contradicting_rows, report
from npcbrain.training.repair.run import Repairer, Rows, breaking
from npcbrain.training.repair.units import had_units
from npcbrain.training.selection import Selection
from npcbrain.training.settings import Settings

_SLACK = 0.003  # of accuracy or R² on a long table's own rows


class Repaired(NamedTuple):
    brain: Brain
    validated: list[Brain]  # one for each validated fit, repaired from its own rows alone
    metrics: dict[str, Any]
    warnings: list[str]


def mute_contradicting_rows(data: TrainingData, dataset: Dataset, settings: Settings) -> None:
    """A designer's table is fitted in full, which repair would only have to undo in those rows.
    A row with several outputs has more to teach, and a risk neuron needs all for its chances."""
    record = data.record
    if record.expectations and settings.train.repair and isinstance(record.head, ActionsHead):
        against = np.any(
            [d.when.holds(dataset.states) & d.barred[dataset.targets] for d in demands_of(record)],
            axis=0,
        )
        if (data.weights * ~against).any():
            data.weights = data.weights * ~against


def repair_brain(
    brain: Brain,
    dataset: Dataset,
    data: TrainingData,
    selected: Selection,
    settings: Settings,
    earlier: Brain | None,
    agreement: dict[str, Any] | None,
    progress: bool,
) -> Repaired:
    """`agreement` is that of a table of patterns, and is brought up to date."""
    fits = selected.validated
    blind = [to_brain(data, spec.settings, history.layers) for spec, history in fits]
    if not brain.record.expectations:
        return Repaired(brain, blind, {"proofs": [], "repair": None}, [])
    enabled = bool(settings.train.repair) and settings.model.weights is None
    repairer = Repairer(settings.seed, settings.model.max_weights, progress)
    made, repaired = repairer.check(brain), blind
    if enabled:
        fitted = selected.spec.least_error is not None and not data.has_axes
        settled = bool(earlier or dataset.patterns)
        rows = Rows(dataset.states, dataset.targets, 0 if fitted else _SLACK, settled)
        # Patterns are checked in every state, and only units leave all of those as they are.
        known = made.open if dataset.patterns else had_units(earlier, brain.record)
        made = repairer.repair(made, rows.only(selected.spec.rows), known)
        repaired = [
            made.brain
            if history is selected.history
            else repairer.repeat(made, net, rows.only(spec.rows))
            for (spec, history), net in zip(fits, blind, strict=True)
        ]
    if agreement and made.rounds:
        unfitted = dict.fromkeys(agreement["unfitted"] + _unfitted(dataset, made.brain))
        agreement |= {"exhaustive": False, "unfitted": list(unfitted)}
    metrics, warnings = report(made, enabled, contradicting_rows(dataset, made.brain))
    if fits and made.brain is not brain:
        held: Any = [spec.held_out for spec, _ in fits]
        given = [taken(net, dataset.states[rows]) for net, rows in zip(blind, held, strict=True)]
        before = score_outputs(
            brain.record.head, dataset.targets[np.concatenate(held)], np.concatenate(given)
        )
        metrics["repair"]["validation_before"] = brief(before)
    return Repaired(Brain(made.brain.record, brain.path), repaired, metrics, warnings)


def pattern_sample(dataset: Dataset, brain: Brain, count: int) -> tuple[Floats, Indices, Outputs]:
    """About so many states, the first pattern of each, and what that says. In none of them does a
    rule or an expectation say otherwise."""
    patterns, outcomes = dataset.patterns, Outcomes(brain)
    space = Space(brain.record, count, count, further=[each.when.tree for each in patterns])
    states = np.concatenate([dataset.states, *(chunk for chunk, _ in space.chunks())])
    rows, made = first_patterns(patterns, states), brain.decide_many(states)
    targets = pattern_targets(outcomes, patterns)[rows]
    overruled = (made.insisted | (outcomes.taken(targets) & ~made.permitted)).any(axis=1)
    if brain.record.expectations:
        overruled |= breaking(brain.record, states, targets).any(axis=1)
    kept = (rows >= 0) & ~overruled
    return states[kept], rows[kept], targets[kept]


def _unfitted(dataset: Dataset, brain: Brain) -> list[str]:
    states, rows, targets = pattern_sample(dataset, brain, 20_000)
    wrong = wrong_rows(brain.record.head, targets, taken(brain, states))
    return [dataset.patterns[row].place for row in np.unique(rows[wrong])]
