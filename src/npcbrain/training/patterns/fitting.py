"""Teaching a net a designer's table of patterns, without going through all of its states.

The net learns from a sample of the cases, and then from those that it is found to get wrong. A row
that it still cannot follow everywhere gets a hidden unit of its own.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Indices
from npcbrain.brain.heads import ChoiceHead, joined, sections
from npcbrain.brain.learning import unit_targets
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
from npcbrain.tasks.dataset import Dataset
from npcbrain.training import defaults
from npcbrain.training.data import Metrics, TrainingData
from npcbrain.training.fit import Fitter
from npcbrain.training.history import History
from npcbrain.training.models import Dense, count_weights, evaluate_net, to_brain
from npcbrain.training.patterns.judge import Judge
from npcbrain.training.selection import Selection
from npcbrain.training.settings import Settings
from npcbrain.training.spec import FitSpec

_SAMPLE = 4000  # cases to begin with
_SHOWN = 200_000  # cases per round
_ROUNDS, _MOST_ROUNDS = 6, 12  # the second where the net's shape is given
_NEXT_SHARE = 0.2  # of the target, for the action that takes over where a rule forbids one


def fit_patterns(
    fitter: Fitter, dataset: Dataset, given: Settings, earlier: Brain | None
) -> tuple[Selection, dict[str, Any]]:
    """The net, and how well it agrees. Where no row says otherwise, it keeps to `earlier`."""
    data, random = fitter.data, np.random.default_rng([given.seed, 3])
    judge, record = Judge(dataset, random), _all_as_inputs(data.record)
    cases = judge.draw(max(_SAMPLE, 20 * len(dataset.patterns)))
    settings = _settings(data, given, len(dataset.patterns), len(cases))
    may_grow = given.model.hidden is None and settings.model.activation == "relu"
    fits: list[History] = []
    grown = None
    init: Any = settings.model.init
    for _ in range(_ROUNDS if may_grow else _MOST_ROUNDS):
        lesson = _data(judge, record, data, cases, earlier)
        epochs = given.train.epochs or max(_SHOWN // len(lesson), 10)
        tuning, tuner = settings.changed(init=init, epochs=epochs), Fitter(lesson)
        (fit,) = tuner.fit([FitSpec("patterns", tuning, 0, np.arange(len(lesson)), trial=True)])
        fits.append(fit.check().history)
        fitter.updates, fitter.hardware = fitter.updates + tuner.updates, tuner.hardware
        layers = fit.history.layers
        judge.network = Network(to_brain(data, settings, layers).record)
        weak = judge.weak_cases()
        if judge.is_safe(weak):
            break
        init = tuple(torch.column_stack(layer).tolist() for layer in layers)
        weak = np.resize(
            weak[: _SAMPLE // 2], (np.clip(len(weak), 400, _SAMPLE // 2), weak.shape[1])
        )
        cases = np.concatenate([cases, weak])
    else:
        if may_grow and len(layers) == 2 and (grown := _grown(layers, judge, weak, given)):
            layers, weak = grown, weak[:0]
            settings = settings.changed(hidden=(len(layers[0][1]),))

    rows = np.arange(len(data))
    history = _in_sequence(fits, layers, evaluate_net(data, settings, layers, rows))
    turns, leads = judge.leads(weak)
    agreement = {
        "rows": len(dataset.patterns),
        "cases": judge.cases.count,
        "exhaustive": judge.exhaustive,
        "grown": bool(grown),
        "unfitted": [dataset.patterns[row].place for row in np.unique(turns[leads <= 0])],
    }
    return Selection(FitSpec("patterns", settings, 0, rows), history, starts=1), agreement


def _in_sequence(fits: list[History], layers: Dense, train: Metrics) -> History:
    curves = {name: [x for fit in fits for x in fit.curves[name]] for name in fits[0].curves}
    *starts, end = accumulate((fit.epoch for fit in fits), initial=0)
    pairs = zip(starts, fits, strict=True)
    curves["epoch"] = [start + epoch for start, fit in pairs for epoch in fit.curves["epoch"]]
    return replace(fits[0], layers=layers, train=train, curves=curves, epoch=end, kept_epoch=end)


def _grown(layers: Dense, judge: Judge, weak: Indices, given: Settings) -> Dense | None:
    """With a unit for each row that needs one: 1 where the row covers a case, and else 0."""
    (first, biases), (second, second_bias) = layers
    judge.repair(weak)
    rows, lifts = np.flatnonzero(judge.lifts), judge.lifts[:, None] * judge.signs
    size = count_weights([first.shape[1], len(first) + len(rows), len(second)])
    if size > (given.model.max_weights or MAX_WEIGHTS):
        judge.lifts[:] = 0
        return None
    cases = judge.cases.each_stretch()
    features = judge.network.encoder.encode(judge.cases.values(cases))
    # How many of a row's cells a case misses is a linear function of its features.
    pairs = zip(judge.cases.covered, cases.T, strict=True)
    missed = np.sum([~covered[own][:, rows] for covered, own in pairs], axis=0)
    solved = np.linalg.lstsq(np.column_stack([features, np.ones(len(cases))]), 1 - 2.0 * missed)[0]
    units, say = (torch.tensor(each.T, dtype=torch.float32) for each in (solved, lifts[rows]))
    hidden = torch.cat([first, units[:, :-1]]), torch.cat([biases, units[:, -1]])
    return [hidden, (torch.column_stack([second, say]), second_bias)]


def _all_as_inputs(record: Record) -> Record:
    """With the same features, but no rules, and with derived values that can be set at will."""
    parts = [
        head.model_copy(
            update={field: tuple(o.model_copy(update={"requires": None}) for o in head.outputs)}
        )
        if (field := "actions" if isinstance(head, ChoiceHead) else head.kind) != "axes"
        else head
        for _, head, _, _ in sections(record.head)
    ]
    head = joined(parts) if record.head.kind == "mixed" else parts[0]
    fields = {"inputs": record.values, "memory": (), "derived": (), "always": (), "head": head}
    return record.model_copy(update=fields)


def _settings(data: TrainingData, given: Settings, patterns: int, cases: int) -> Settings:
    if given.model.hidden is None:
        allowed = defaults.allowed_sizes(data, given)
        usual = (32,) if patterns <= 16 else (64,)
        given = given.changed(
            hidden=usual if usual in allowed else max(each for each in allowed if len(each) == 1)
        )
    if given.train.weight_decay is None:
        given = given.changed(weight_decay=1e-5)
    return defaults.complete(data, given, cases).changed(early_stop=False)


def _data(
    judge: Judge, record: Record, real: TrainingData, cases: Indices, earlier: Brain | None
) -> TrainingData:
    turns, values = judge.turns(judge.cases.rows(cases)), judge.cases.values(cases)
    taught, results = turns[:, 0] >= 0, judge.results[turns[:, 0]]
    labels = results if record.head.kind == "mixed" else sections(record.head)[0].of(results)
    targets = unit_targets(record.head, labels)
    if real.output == "softmax":
        for turn, rows in enumerate(turns.T[1:], start=1):
            targets[rows >= 0] += _NEXT_SHARE**turn * judge.signs[rows[rows >= 0]]
        targets /= targets.sum(axis=1, keepdims=True)
    if earlier:
        net = Network(earlier.record)
        targets[~taught] = net.scores(net.forward(net.encoder.encode(values[~taught])))
        taught[:] = True
    weights = np.ones(taught.sum(), np.float32)
    made = TrainingData(record, real.output, values[taught], labels[taught], weights, False)
    if real.rule not in ("winner", "glvq"):
        made.targets, made.which = targets[taught], np.arange(len(made), dtype=np.int32)
    return made
