"""Steps: features that flip where a number passes a threshold, which a net alone would blur.

Trees and the task's rules propose cuts. A small net, the probe, learns with them all, and shows
where each belongs and which it can do without. All of it sees only the rows that it is given.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Doubles, Floats, Indices
from npcbrain.brain.limits import MAX_CELLS, MAX_STEPS, MAX_WEIGHTS
from npcbrain.brain.record import Record
from npcbrain.tasks.derived import rule_cuts
from npcbrain.training import defaults
from npcbrain.training.data import TrainingData
from npcbrain.training.fit import Fit, Fitter
from npcbrain.training.models import build_net, count_weights, layer_sizes
from npcbrain.training.settings import Cut, Settings, TrainerSettings
from npcbrain.training.spec import FitSpec
from npcbrain.training.trees import CutFinder, between

_MOST_CUTS = 96
_MOST_ROWS = 20_000
_TREE_CELLS = 10_000_000  # rows × columns × classes


def numbers_of(record: Record) -> list[int]:
    """The values that can be given steps."""
    return [
        index
        for index, spec in enumerate(record.values)
        if spec.net
        and not spec.is_copy
        and spec.type in ("int", "float")
        and spec.max - spec.min > (spec.type == "int")
        and len(spec.steps) <= MAX_STEPS - _MOST_CUTS
    ]


def may_step(record: Record, settings: Settings) -> bool:
    """Weights that are given have no place for a step."""
    model, has_numbers = settings.model, bool(numbers_of(record)) and not record.lists
    return model.encoding in ("auto", "steps") and model.init is None and has_numbers


def stated_cuts(record: Record) -> list[Cut]:
    """Where the task's rules and expectations compare a number that has no step there yet."""
    found, specs = rule_cuts(record, record.rules), record.values
    return [
        (index, at)
        for index in numbers_of(record)
        for at in found[index]
        if specs[index].min < at <= specs[index].max and at not in specs[index].steps
    ]


def tree_cuts(data: TrainingData, rows: Indices, exact: bool = False) -> list[Cut]:
    """The most useful first. `exact` is for a designer's table, in which every row is meant."""
    specs, numbers = data.record.values, numbers_of(data.record)
    others = np.flatnonzero(~np.isin(data.source, numbers))  # features: flags and categories
    classes = max(len(section.head.outputs) for section in data.sections) + 1
    most = min(_MOST_ROWS, _TREE_CELLS // ((len(numbers) + len(others)) * classes))
    rows = _sample(rows[data.weights[rows] > 0], most)
    if not len(rows):
        return []
    columns = np.vstack([_clamped(data, rows)[numbers], data.features[rows][:, others].T > 0])
    has = [(index, at) for index in numbers for at in specs[index].steps]
    known = [(numbers.index(index), at) for index, at in [*has, *stated_cuts(data.record)]]
    finder = CutFinder(columns, [specs[index].type == "int" for index in numbers], known, exact)
    for section in data.sections:
        for target in section.of(data.labels[rows]).reshape(len(rows), -1).T:
            finder.grow(target)
    ranked = sorted(finder.gains.items(), key=lambda item: -item[1])
    cuts = [(numbers[column], at) for (column, at), gain in ranked if gain]
    return [cut for cut in cuts if cut not in has][:_MOST_CUTS]


def proven_cuts(
    fitter: Fitter, given: Settings, parts: Sequence[tuple[Indices, list[Cut]]], exact: bool = False
) -> list[tuple[Cut, ...]]:
    """For each part's rows and proposed cuts: those of them and of the task's own that a net needs,
    most useful first."""
    data, stated, specs = fitter.data, stated_cuts(fitter.data.record), []
    room = min(_MOST_CUTS, max(MAX_CELLS // len(data) - len(data.source), 0))
    on_cpu = given.model_copy(update={"trainer": TrainerSettings(accelerator="cpu", devices=1)})
    free = on_cpu.changed(max_weights=None, engine="auto", epochs=None, patience=None)
    for start, (rows, proposed) in enumerate(parts):
        rows = _sample(rows, _MOST_ROWS)
        settings = free.changed(cuts=tuple(dict.fromkeys([*stated, *proposed]))[:room])
        if given.model.name == "mlp":
            settings = settings.changed(**small_net(len(rows)))
        settings = defaults.complete(data, settings, len(rows))
        specs.append(FitSpec("steps probe", settings, start, rows, trial=True))
    probes = fitter.fit([spec for spec in specs if spec.settings.model.cuts])
    return [
        _pruned(data, next(probes), set(stated), exact) if spec.settings.model.cuts else ()
        for spec in specs
    ]


def small_net(rows: int) -> dict[str, Any]:
    """Settings that usually suit steps. The penalty makes the net rest on few features, but not so
    few that it misses a rare case."""
    l1 = 3e-3 if rows < 5000 else 1e-3 if rows < 15_000 else 3e-4
    return {"hidden": (32,), "l1": l1, "weight_decay": 1e-4}


def with_cuts(data: TrainingData, settings: Settings, cuts: tuple[Cut, ...]) -> Settings:
    """With as many of them as `model.max_weights` has room for."""
    sizes = layer_sizes(data, settings.changed(cuts=None))
    room = min(settings.model.max_weights or MAX_WEIGHTS, MAX_WEIGHTS) - count_weights(sizes)
    cuts = cuts[: max(room // sizes[1], 0)]
    return settings.changed(cuts=cuts or None, encoding="steps" if cuts else "plain")


def _sample(rows: Indices, most: int) -> Indices:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def _clamped(data: TrainingData, rows: Indices) -> Floats:
    """[values, rows], as a step sees them. A lone stand-in is brought near, or the step before it
    would lie half way to FLT_MAX."""
    record, encoder = data.record, Encoder(data.record)
    columns = np.clip(encoder.values(data.states[rows]), encoder.low, encoder.high).T
    for place, spec in enumerate(record.values):
        if not spec.factor and (windows := record.windows(place)):
            marks = [*np.ravel(windows), *rule_cuts(record, record.rules)[place]]
            below = np.nextafter(np.float32(min(marks)), -np.inf)  # A step holds from its cut on.
            columns[place] = columns[place].clip(below, max(marks))
    return columns


@torch.no_grad()
def _pruned(data: TrainingData, probe: Fit, stated: set[Cut], exact: bool) -> tuple[Cut, ...]:
    """Slides each step along its number, with the net's weights fixed, to where the loss is least.
    It is dropped if it does as well, to within its price, on another step or past all rows."""
    settings, rows = probe.spec.settings, probe.spec.rows
    if probe.history.stopped == "diverged":
        return settings.model.cuts or ()
    price = 1.0 if exact else math.log(len(rows)) / 2  # in nats
    cuts, stepped = list(settings.model.cuts or ()), data.stepped(settings.model.cuts)
    net, encoder = build_net(data, settings, probe.history.layers), Encoder(stepped.record)
    features, columns = torch.from_numpy(stepped.features[rows]), _clamped(data, rows)
    targets, gains = torch.from_numpy(data.targets[data.which[rows]]), torch.from_numpy(data.gains)

    def losses() -> Doubles:
        each = data.row_losses(net(features, logits=True), features, targets, gains)
        return np.asarray(each.numpy() * data.weights[rows].astype(np.float64))

    now = losses()
    if data.rule != "cross_entropy":  # A square counts in nats by the variance that is left.
        price *= 2 * max(now.mean() / data.record.head.units, 1e-3)
    worth: dict[Cut, float] = {}
    while cuts:
        index, at = cut = cuts.pop()  # the least promising first
        spec, column = data.record.values[index], columns[index]
        (place,) = np.flatnonzero(
            (encoder.kinds == "step") & (encoder.source == index) & (encoder.code == np.float32(at))
        )
        was = features[:, place].numpy().copy()  # ±1, or 0 where the value is absent
        features[:, place] *= -1
        flipped = losses()
        order = np.argsort(column)[: np.count_nonzero(was)]
        values = column[order]
        # [rows + 1]: the loss, but for a constant, if so many rows lie below the step.
        loss = np.cumsum(np.append(0, ((flipped - now) * was)[order]))
        here = loss[values.searchsorted(np.float32(at))]
        gaps = np.flatnonzero(values[1:] > values[:-1]) + 1
        if cut not in stated and len(gaps) and loss[gaps].min() < here - price / 10:
            best = gaps[np.argmin(loss[gaps])]
            here, at = loss[best], between(values[best - 1], values[best], spec.type == "int")
        own = [other for value, other in [*cuts, *worth] if value == index]
        others = np.array([-np.inf, np.inf, *spec.steps, *own], np.float32)
        instead = loss[values.searchsorted(others)]
        if instead.min() - here > (price / 10 if cut in stated else price):
            worth[index, at] = instead.min() - here
        else:
            at = others[np.argmin(instead)]
        step = np.where(column >= np.float32(at), 1, -1) * np.abs(was)
        features[:, place] = torch.from_numpy(step)
        now = np.where(step == was, now, flipped)
    return tuple(sorted(worth, key=lambda cut: -worth[cut]))
