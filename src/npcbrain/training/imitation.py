"""A net that learns from a designer's table itself: to fill its gaps, or to take its place."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import permitted_outputs
from npcbrain.brain.dice import SIDES
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.guards import masked
from npcbrain.brain.heads import result_sections, sections
from npcbrain.brain.limits import MAX_STEPS
from npcbrain.brain.record import Record
from npcbrain.brain.rows import apply_rows, fitting_rows
from npcbrain.tasks.derived import rule_cuts
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.task import Task
from npcbrain.training import defaults
from npcbrain.training.data import Array
from npcbrain.training.fit import Fitter
from npcbrain.training.models import to_brain
from npcbrain.training.selection import set_by_hand
from npcbrain.training.settings import Settings, preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import Lesson, make_data

_STATES_PER_ROW, _STATES = 400, (4000, 40_000)
_FEW_ROWS = 30  # One hidden layer follows so many.
_NEAR = 0.05  # of its range: an axis that is so near to the table's agrees with it


def imitating(
    record: Record, settings: Settings, task: Task | None = None, folder: Path | None = None
) -> Record:
    """With a net that does much as the nearest rows do, and has no favourite in an open cell."""
    assert record.rows
    rows, model = record.rows, settings.model
    if not any(spec.net for spec in record.values):  # as in a brain that is only a table
        record = _seen_by_net(record)
    if model.encoding in ("auto", "steps") and not record.lists:
        cuts = rule_cuts(record, rows.conditions)
        steps = ({"steps": tuple(own[:MAX_STEPS])} for own in cuts)
        specs = zip(record.values, steps, strict=True)
        record = record.with_values([spec.model_copy(update=own) for spec, own in specs])
    states = _states(record, settings.seed)
    targets, spoken = _answers(record, states, np.random.default_rng([settings.seed, 3]))
    task = (task or Task(name=record.name)).model_copy(update={"balance": "none"})
    bare = record.model_copy(update={"rows": None, "always": (), "guards": ()})
    lesson = Lesson(task, bare, states[spoken], targets[spoken], np.ones(spoken.sum(), np.float32))
    data, settings = make_data(lesson, settings, copies=False), settings.changed(encoding="plain")

    if model.hidden is None:
        wanted = (32,) if len(rows.rows) <= _FEW_ROWS else (128, 128)
        allowed = defaults.allowed_sizes(data, settings)
        settings = settings.changed(hidden=wanted if wanted in allowed else allowed[-1])
    if model.weights is None:
        settings = defaults.complete(data, settings, len(data))
        spec = FitSpec("the table", settings, 0, np.arange(len(data)))
        history = Fitter(data, folder).fit_one(spec)
    else:
        history = set_by_hand(data, settings).history
    net = to_brain(data, settings, history.layers).record
    kept = {field: getattr(record, field) for field in ("rows", "always", "guards")}
    return Record.model_validate(dict(net) | kept)


def distilled(
    record: Record,
    settings: Settings | None = None,
    task: Task | None = None,
    folder: Path | None = None,
) -> tuple[Record, float]:
    """A net in place of the rows, and the share of fresh states in which it does what they may."""
    settings = settings or preset("mlp")
    both = imitating(record, settings, task, folder)
    net = Record.model_validate(dict(both) | {"rows": None})
    return net, agreement(Brain(both), Brain(net), _states(both, settings.seed + 1))


def agreement(table: Brain, net: Brain, states: Floats) -> float:
    """The share of the states in which the net does what the table does, or may draw."""
    head, wanted, made = table.record.head, table.decide_many(states), net.decide_many(states)
    differs = head.differences(wanted.outputs, made.outputs, _NEAR)
    drawn, taken = wanted.chances % SIDES > 0, head.taken(made.outputs)
    for _, part, own, result in result_sections(head):
        may_draw = drawn[:, own] & taken[:, own] if part.exclusive else drawn[:, own]
        differs[:, result.start] &= ~may_draw.any(axis=1)
    return float(1 - differs.any(axis=1).mean())


def _seen_by_net(record: Record) -> Record:
    """The net sees the game's inputs, the states, and all that has a name of its own."""

    def is_seen(place: int) -> bool:
        spec = record.values[place]
        op, text = getattr(spec, "op", ""), getattr(spec, "text", None)
        unnamed = op in ("decided", "earlier") or (op != "phase" and spec.name == text)
        return place not in (record.clock, *(x.items.length for x in record.lists)) and not unnamed

    specs = enumerate(record.values)
    return record.with_values([spec.model_copy(update={"net": is_seen(n)}) for n, spec in specs])


def _states(record: Record, seed: int) -> Floats:
    assert record.rows
    count = int(np.clip(_STATES_PER_ROW * len(record.rows.rows), *_STATES))
    states = np.concatenate([chunk for chunk, _ in Space(record, count, count, seed).chunks()])
    return np.resize(states, (max(len(states), _STATES[0]), states.shape[1]))


def _answers(record: Record, states: Floats, random: np.random.Generator) -> tuple[Array, Flags]:
    """Targets as a table of examples has them, and whether a row spoke in each state. A chance or
    an open cell gives one of its outcomes at random."""
    assert record.rows
    guards, permitted = with_guards(record).guards, permitted_outputs(record, states)
    allowed, _ = masked(guards, record.head, states, permitted)
    ruling = apply_rows(record.rows, record.head, fitting_rows(record.rows, states), allowed)
    columns: list[Array] = []
    for _, head, own, _ in sections(record.head):
        chances, open_ = ruling.chances[:, own], ruling.open[:, own]
        if head.exclusive:
            ends = (chances + open_).cumsum(axis=1)
            columns.append((ends > random.random((len(states), 1)) * ends[:, -1:]).argmax(axis=1))
        elif head.discrete:
            columns.append(random.random(open_.shape) * SIDES < np.where(open_, SIDES / 2, chances))
        else:
            values = ruling.values[:, own]
            columns.append(np.where(np.isnan(values), head.fallback_results, values))
    targets = record.head.typed(record.head.joined(columns).astype(np.float32))
    return targets, ruling.rows.max(axis=1) >= 0
