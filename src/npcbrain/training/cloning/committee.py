"""A clone from few rows: several nets learn the recording, and one more learns what they agree on.

A few minutes of play hold only some hundred situations, so each net learns some of their chance by
heart. Their mean does not, and the last net sees it in more states than were recorded.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from npcbrain.brain.fields import Floats, Indices
from npcbrain.brain.heads import Array, picks_of
from npcbrain.brain.network import activate
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.mirror import mirror_of
from npcbrain.training.cloning.shares import action_shifts, styles
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.models import build_net
from npcbrain.training.selection import Selection
from npcbrain.training.spec import FitSpec

_MEMBERS, _FEW_ROWS = 6, 40_000  # With more rows one net does as well.
_SHOWN = 500_000, 1_500_000  # rows, to each member and to the last net
_JITTER = 0.1  # of a number's deviation
_DECAY = 1e-5  # of the last net, whose targets hold no noise
_CHUNK = 8192


class Rows(NamedTuple):
    states: Floats
    labels: Array
    weights: Floats
    targets: Floats | None = None  # [rows, units], in place of the labels' own

    @classmethod
    def of(cls, dataset: Dataset, states: Floats, labels: Array, drift: int) -> Rows:
        """A target is the mean of the decisions up to `drift` rows away in its episode."""
        if not drift:
            return cls(states, labels, dataset.weights)
        rows, own = np.arange(len(dataset)), dataset.head.unit_targets(labels)
        begins = np.flatnonzero(~dataset.follows | (rows == 0))
        runs = begins.searchsorted(rows, "right")
        first = np.maximum(rows - drift, begins[runs - 1])
        stop = np.minimum(rows + drift + 1, np.append(begins, len(rows))[runs])
        sums = np.vstack([0 * own[:1], own.cumsum(axis=0, dtype=np.float64)])
        targets = ((sums[stop] - sums[first]) / (stop - first)[:, None]).astype(np.float32)
        for _, section in picks_of(dataset.head):  # An index means nothing a moment later.
            targets[:, section.outputs] = own[:, section.outputs]
        return cls(states, labels, dataset.weights, targets)

    def at(self, rows: Indices) -> Rows:
        return Rows._make(None if part is None else part[rows] for part in self)


def training_data(like: TrainingData, parts: Sequence[Rows], balance: bool) -> TrainingData:
    states, labels, weights, targets = (
        None if own[0] is None else np.concatenate(own) for own in zip(*parts, strict=True)
    )
    return TrainingData(like.record, like.output, states, labels, weights, balance, targets)  # type: ignore[arg-type]


@torch.no_grad()
def sums_of(data: TrainingData, fits: Sequence[Fit], rows: slice = slice(None)) -> Floats:
    """[rows, units]: the mean of their last layers'."""
    settings = fits[0].spec.settings
    nets = [build_net(data, settings, fit.history.layers) for fit in fits]
    chunks = torch.from_numpy(data.stepped(settings.model.cuts).features[rows]).split(_CHUNK)
    means = [torch.stack([net(x, logits=True) for net in nets]).mean(dim=0) for x in chunks]
    return np.asarray(torch.cat(means))


def scores_of(data: TrainingData, sums: Array) -> Array:
    return np.hstack([activate(sums[:, s.outputs], s.head.activation) for s in data.sections])


def clone(fitter: Fitter, dataset: Dataset, selected: Selection) -> Selection:
    """With the settings that were `selected`. Its validated nets learn as a member does."""
    data, every, mirror = fitter.data, np.arange(len(dataset)), mirror_of(dataset)
    sides = [(dataset.states, dataset.targets), *([mirror.rows(dataset, every)] if mirror else [])]
    parts = [Rows.of(dataset, *side, dataset.task.drift) for side in sides]
    is_few, is_plain = len(dataset) <= _FEW_ROWS, not (mirror or dataset.task.drift)
    if is_plain and not is_few:
        return selected

    def member(spec: FitSpec, label: str, start: int) -> FitSpec:
        rows = np.concatenate([spec.rows + len(dataset) * side for side in range(len(parts))])
        epochs = min(spec.epochs, max(_SHOWN[0] // len(rows), 5))
        settings = spec.settings.changed(epochs=epochs, early_stop=False)
        return replace(spec, label=label, settings=settings, start=start, rows=rows, trial=is_few)

    try:
        fitter.data = training_data(data, parts, data.balance)
        validated = selected.validated
        if not is_plain:
            again = [member(spec, "validated, as a member", spec.start) for spec, _ in validated]
            fits = zip(validated, fitter.fit(again), strict=True)
            validated = [Fit(spec, fit.check().history) for (spec, _), fit in fits]
        whole = replace(selected.spec, held_out=None)
        specs = [member(whole, f"member {n + 1}", n) for n in range(_MEMBERS if is_few else 1)]
        last, *_ = members = [fit.check() for fit in fitter.fit(specs)]
        if is_few:
            taught = [part.at(whole.rows) for part in parts]
            fitter.data = _agreed(data, dataset, taught, members, whole.random(2))
            epochs = max(_SHOWN[1] // len(fitter.data), 5)
            settings = whole.settings.changed(epochs=epochs, weight_decay=_DECAY, early_stop=False)
            spec = FitSpec("clone", settings, 0, np.arange(len(fitter.data)))
            last = Fit(spec, fitter.fit_one(spec))
    finally:
        fitter.data = data
    return replace(selected, history=last.history, validated=validated, starts=len(members))


def _agreed(
    data: TrainingData,
    dataset: Dataset,
    parts: list[Rows],
    members: Sequence[Fit],
    random: np.random.Generator,
) -> TrainingData:
    """The rows and some near them, with the members' scores as their targets."""
    record, real = data.record, len(parts[0].states)
    # A step or a fine copy says that small differences matter.
    smooth = not (members[0].spec.settings.model.cuts or record.fine_copies)
    spread = [
        1 / spec.factor if smooth and spec.type == "float" and spec.net and spec.factor else 0
        for spec in record.state
    ]
    noises = (random.normal(0, _JITTER, part.states.shape) * spread for part in parts)
    near = [
        part._replace(states=record.cleared((part.states + noise).astype(np.float32)))
        for part, noise in zip(parts, noises, strict=True)
    ]
    agreed = training_data(data, [x._replace(targets=None) for x in (*parts, *near)], False)
    sums = sums_of(agreed, members).astype(np.float64)
    for rows in styles(dataset, agreed.states).values():  # Each keeps its own shares.
        own = np.flatnonzero(rows[:real])
        sums[rows] += action_shifts(
            record.head, sums[own], agreed.permitted[own], agreed.labels[own]
        )
    scores = scores_of(data, sums)
    for pick, section in picks_of(record.head):
        scores[:, section.outputs] *= (np.arange(pick.units) != pick.fallback) & (not pick.least)
    agreed.targets, agreed.which = scores.astype(np.float32), np.arange(len(scores), dtype=np.int32)
    return agreed
