"""Training on from an earlier brain, so that an edit of the table changes little else.

Beside the table's rows, the net is shown many other states, the anchors, with the earlier net's own
outputs as their targets (distillation). Only the neighbourhood of an edited row is left free.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from npcbrain.audit.coverage import examples_of
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.space import Space, state_hashes
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.record import Record
from npcbrain.brain.scoring import taken
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.scaling import FLAT, REACH, may_have_copies
from npcbrain.training import defaults
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fitter
from npcbrain.training.history import History
from npcbrain.training.models import Dense, evaluate_net, layers_of, to_brain
from npcbrain.training.selection import Selection
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec

_ANCHORS = 4000
_SHOWN_ROWS = 400_000  # per try
_EDIT_SHARES = (0.002, 0.008, 0.032, 0.128)  # of the weight, for the edited rows, try by try
_NEW_UNITS = 4  # per run, at most
_COMPARED_ROWS = 500  # of the edited rows, and of the others, to find an anchor's nearest


def obstacle(brain: Brain, dataset: Dataset) -> str | None:
    """Why a brain cannot be fine-tuned on this table."""
    if not brain.record.layers:
        return "has no net"
    then, now = (
        [
            (spec.name, spec.values, spec.optional, spec.net)
            for spec in (*record.state, *record.own_derived)
        ]
        for record in (brain.record, dataset.record)
    )
    outputs = tuple(output.name for output in dataset.head.outputs)
    if (then, brain.kind, brain.output_names) != (now, dataset.head.field, outputs):
        return "has other inputs or outputs"
    stepped = (n for n, spec in enumerate(brain.record.values) if spec.steps and not spec.factor)
    if not all(map(brain.record.windows, stepped)):
        return "learned from a table of patterns"
    for spec, column in zip(brain.record.values, dataset.values().T, strict=False):
        if may_have_copies(spec):
            features = np.abs(column.astype(np.float64) - spec.offset) * spec.factor
            if (features > FLAT * REACH).any():
                return f"has no scale for the far-out values of {spec.name}"
    return "has no hidden layer to take an edit" if len(brain.record.layers) == 1 else None


def fine_tune(
    data: TrainingData, dataset: Dataset, settings: Settings, earlier: Brain, groups: Indices | None
) -> tuple[Selection, Fitter]:
    """The net, and the fitter that made it, which writes nothing. `groups` numbers the distinct
    states of a designer's table; a recording has none."""
    rows = np.arange(len(dataset))
    least = None if groups is None else data.least_error(groups)
    spec = FitSpec("fine-tuned", defaults.complete(data, settings, len(rows)), 0, rows, None, least)
    layers = layers_of(earlier.record)
    start = History.begin(layers, evaluate_net(data, settings, layers, rows), None)
    edited = _edited_rows(dataset, earlier, in_full=groups is not None)
    if not edited.any() or start.fits(spec):
        return Selection(spec, start, starts=0), Fitter(data)

    both = _with_anchors(data, dataset, edited, earlier, settings)
    if not data.layout:
        layers = _grown(layers, both.features, np.flatnonzero(edited), settings.model.max_weights)
    hidden = tuple(len(bias) for _, bias in layers[-len(earlier.record.layers) : -1])
    spec = replace(spec, settings=spec.settings.changed(hidden=hidden, keep=None))
    fitter, gentle, tries = Fitter(both), _gentle(both, spec.settings), []
    tuning = FitSpec(spec.label, gentle, 0, np.arange(len(both)), trial=True, initial=layers)
    for share in _EDIT_SHARES:
        weights = np.concatenate([data.weights, np.ones(len(both) - len(rows))])
        if groups is not None:  # A designer means every row, however many anchors stand near it.
            shares = np.where(edited, share / edited.sum(), 4 * share / len(rows))
            weights[rows] *= shares * len(both)
        both.weights = (weights / weights.mean()).astype(np.float32)
        tuned = fitter.fit_one(tuning)
        now = evaluate_net(data, spec.settings, tuned.layers, rows)
        # The fit's own curves are mostly of the anchors, so only the table's two ends are shown.
        end = History.begin(tuned.layers, now, None).curves | {"epoch": [tuned.epoch]}
        curves = {name: [*points, *end[name]] for name, points in start.curves.items()}
        tries.append(replace(tuned, train=now, loss_before=start.loss_before, curves=curves))
        brain = to_brain(data, spec.settings, tuned.layers)  # An axis need only come near.
        if groups is None or tries[-1].fits(spec) or not _edited_rows(dataset, brain, True).any():
            break
    return Selection(spec, min(tries, key=lambda tried: tried.train.net_error), len(tries)), fitter


def _with_anchors(
    data: TrainingData,
    dataset: Dataset,
    edited: Flags,
    earlier: Brain,
    settings: Settings,
) -> TrainingData:
    """The table's rows, and then the anchors."""
    anchors = _anchors(data.record, dataset.states, edited, earlier, settings.seed)
    states = np.concatenate([dataset.states, anchors])
    labels = np.concatenate([dataset.targets, taken(earlier, anchors)]).astype(data.labels.dtype)
    scores = earlier.decide_many(anchors).scores.astype(np.float32)
    targets = np.concatenate([data.targets[data.which], scores])
    weights = np.ones(len(states), np.float32)
    both = TrainingData(data.record, data.output, states, labels, weights, targets=targets)
    both.gains = data.gains
    return both


def _grown(layers: Dense, features: Floats, rows: Indices, most: int | None) -> Dense:
    """With a new first-layer unit for some of the rows, which answers to little but that row and
    has no say yet. The old units could make room for an edit only by shifting other borders."""
    (first, biases), (second, second_bias), *rest = layers
    room = (most or MAX_WEIGHTS) - sum(weights.numel() + len(bias) for weights, bias in layers)
    rows = rows[: min(_NEW_UNITS, room // (first.shape[1] + 1 + len(second)))]
    # A unit's sum is 6 at its row, and falls below 0 a quarter of the way to the states' centre.
    outward = features[rows] - features.mean(axis=0)  # [rows, features]
    weights = 24 * outward / np.maximum((outward**2).sum(axis=1, keepdims=True), 1)
    bias = 6 - (weights * features[rows]).sum(axis=1)
    grown = torch.cat([first, torch.tensor(weights)]), torch.cat([biases, torch.tensor(bias)])
    return [grown, (torch.nn.functional.pad(second, (0, len(rows))), second_bias), *rest]


def _gentle(data: TrainingData, settings: Settings) -> Settings:
    """With no penalties, which would move every weight."""
    unbounded = data.output != "sigmoid" and data.has_axes
    rate = 0.005 if unbounded else 0.5 if data.rule == "squared" else 0.05
    sgd = {"optimizer": "sgd", "batch_size": 32, "momentum": 0.9, "clip": 4.0, "lr": rate}
    course = {"schedule": "cosine", "early_stop": False, "epochs": max(_SHOWN_ROWS // len(data), 3)}
    return settings.changed(weight_decay=0.0, l1=0.0, **sgd, **course)


def _edited_rows(dataset: Dataset, earlier: Brain, in_full: bool) -> Flags:
    """[rows]: those that the earlier brain gets wrong. In a recording, which is never fitted, only
    those that it has not seen."""
    wrong = Outcomes(earlier).differ(taken(earlier, dataset.states), dataset.targets)
    seen = examples_of(Brain.load(earlier.path)) if earlier.path and not in_full else None
    if seen is None:
        return wrong
    known = dataset.states.shape[1]  # The stored brain may remember its holds too.
    now, then = (
        state_hashes(np.column_stack([each.states[:, :known], each.targets]).astype(np.float32))
        for each in (dataset, seen)
    )
    return wrong & ~np.isin(now, then)


def _anchors(record: Record, known: Floats, edited: Flags, earlier: Brain, seed: int) -> Floats:
    """Valid states, but for the table's own, and for those whose nearest row is an edited one on
    which the earlier brain made the same mistake."""
    space = Space(record, _ANCHORS, _ANCHORS, seed)
    states = np.concatenate([chunk for chunk, _ in space.chunks()])
    states = states[~np.isin(state_hashes(states), state_hashes(known))]
    nearest, least = np.zeros(len(states), np.int64), np.full(len(states), np.inf)
    for part in (np.flatnonzero(~edited), np.flatnonzero(edited)):
        for row in part[:: max(-(-len(part) // _COMPARED_ROWS), 1)]:
            distances = space.distances(states, known[row])
            nearest[distances < least] = row
            least = np.minimum(least, distances)
    free = edited[nearest]
    if earlier.record.head.discrete:
        free &= ~Outcomes(earlier).differ(taken(earlier, states), taken(earlier, known[nearest]))
    return states[~free]
