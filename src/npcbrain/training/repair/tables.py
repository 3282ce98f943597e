"""Meeting the expectations after learning from a table of examples."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.expectations import breaches
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.scoring import score, score_outputs, taken
from npcbrain.tasks.guards import with_guards
from npcbrain.training.learning import Learned
from npcbrain.training.models import to_brain
from npcbrain.training.repair import Met, meet_expectations
from npcbrain.training.repair.anchors import Anchors
from npcbrain.training.repair.teaching import teach

_SLACK = 0.003  # of accuracy or R² on a long table's own rows
_OTHERS, _MOVED = 4000, 0.01  # states of a settled net, and the share of them that may change
_LISTED_ROWS = 1000


def meet_after_learning(learned: Learned, progress: bool) -> tuple[Met, list[Brain]]:
    """And each validated net, treated alike by its own rows, so that it is scored as it ships."""
    dataset, selected, settings = learned.dataset, learned.selection, learned.settings
    record, states, targets = learned.record, dataset.states, dataset.targets
    fits = selected.validated
    nets = [
        to_brain(learned.data, spec.settings, fit.layers).record.unguarded for spec, fit in fits
    ]
    validated = [Brain(net) for net in nets]
    if not record.expectations:
        return meet_expectations(record), validated
    against, rows = breaches(record, states, targets), selected.spec.rows
    is_exact = selected.spec.least_error is not None and not learned.data.has_axes

    def figures(brain: Brain) -> Any:
        own = rows[~against[rows].any(axis=1)]
        found = score(brain, states[own], targets[own]).brief().as_dict() if len(own) else {}
        return np.array([figure or 0 for figure in found.values()])

    def keeps(taught: Brain, before: Brain) -> bool:
        if learned.earlier:
            others = Space(record).draw(np.random.default_rng(0), _OTHERS)
            if (
                Outcomes(before).differ(taken(taught, others), taken(before, others)).mean()
                > _MOVED
            ):
                return False
        return bool((figures(taught) >= figures(before) - (0 if is_exact else _SLACK)).all())

    anchors = Anchors(states[rows], keeps, settled=bool(learned.earlier))
    given = anchors if settings.model.weights is None else None  # Weights set by hand stay.
    met = meet_expectations(record, settings.train.repair, given, settings.seed, progress)
    assert met.repair
    for entry, own in zip(met.repair.expectations, map(np.flatnonzero, against.T), strict=True):
        places = [*map(dataset.table.short_place, own[:_LISTED_ROWS])]
        entry["contradicting_rows"] = {"count": len(own), "places": places}
    if not (met.repair.enabled and fits):
        return met, validated

    if any(entry["before"] != "proved" for entry in met.repair.expectations):
        held: Any = [spec.held_out for spec, _ in fits]
        done = [taken(net, states[own]) for net, own in zip(validated, held, strict=True)]
        before = score_outputs(record.head, targets[np.concatenate(held)], np.concatenate(done))
        met.repair.validation_before = before.brief()
    for number, ((spec, fit), net) in enumerate(zip(fits, nets, strict=True)):
        if fit is selected.history:
            net = met.brain.record
        elif met.rounds:
            own_anchors = anchors._replace(states=states[spec.rows])
            net, _ = teach(net, own_anchors, settings.seed, rounds=met.rounds)
        validated[number] = Brain(with_guards(net))
    return met, validated
