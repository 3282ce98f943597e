"""Brains with a designer's table, put together without the reader of tables."""

import numpy as np

from npcbrain.brain.expressions.parser import parse_rule
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    Axis,
    Button,
    ChoiceHead,
    Group,
    MixedHead,
    result_outputs,
)
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.brain.rows import Cell, Row, Rows
from npcbrain.tasks.derived import with_ranges, with_rules
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.task import make_task, parse_yaml

BOSS = """
name: boss
inputs:
  dt: {type: float, min: 0, max: 1}
  hp: {type: int, min: 0, max: 100}
  distance: {type: float, min: 0, max: 30, optional: true}
  staggered: {type: bool}
clock: {delta: dt}
constants: {reach: 3}
states:
  phase:
    calm: {angry: hp <= 66}
    angry: {desperate: hp <= 33, calm: held(phase == angry) > 20 and hp > 66}
    desperate: {}
actions:
  wait: {}
  chase: {}
  shoot: {cooldown: 0.5}
  slam: {lasts: 1.4, cooldown: 6, until: staggered, requires: distance < reach}
always: [{when: hp <= 0, then: wait}]
expectations: [{when: absent(distance), never: [shoot, chase]}]
"""
BOSS_ROWS = [
    (["distance < reach", "phase != calm"], "slam"),
    (["distance < 10"], {"chase": 6000, "shoot": 4000}),
    (["phase == desperate"], "shoot"),
    (["distance >= 10"], "chase"),
    ([], "wait"),
]
TANK = """
name: tank
inputs:
  range: {type: float, min: 0, max: 50}
  bearing: {type: float, min: -3, max: 3}
  foe: {values: [jeep, tank, none]}
derived: {band: floor(range / 10), side: 1 if bearing > 0 else -1}
groups:
  move: [stay, advance, retreat]
  gun: {actions: {hold: {}, shell: {lasts: 2, cooldown: 3}, burst: {requires: range < 20}}}
buttons: {smoke: {cooldown: 4}, horn: {}}
axes: {turn: {min: -1, max: 1, rest: 0}}
expectations:
  - {when: foe == none, never: [shell, burst, smoke], then: abs(turn) < 0.25}
  - {when: range > 45, then: [horn, turn >= bearing / 3]}
"""
TANK_ROWS = [
    (["foe == tank", "band <= 1"], "retreat", {"shell": 7000, "burst": 3000}, 2500, 0, -1.0),
    (["foe in [jeep, tank]", "side > 0"], ["stay", "advance"], "burst", 0, None, None),
    (["range > 30"], "advance", None, None, 10000, 0.5),
]


def designed(task_text, rows=(), hidden=None, seed=0):
    """A row is its conditions, and then a cell per result: an action's name, a list of them, their
    chances by name, a button's chance, an axis's value, or None for `?`. `hidden` adds a net."""
    task = make_task(parse_yaml(task_text, "the task"))
    inputs = [_input(name, entry, name == task.clock) for name, entry in task.inputs.items()]
    outline = Record.model_construct(
        name=task.name,
        inputs=tuple(inputs),
        clock=list(task.inputs).index(task.clock) if task.clock else None,
        delta=task.delta,
        head=_head(task),
        sample=bool(task.sample),
        out_of_range=task.out_of_range,
        layers=(),
    )
    record = with_rules(task, outline)
    texts = list(dict.fromkeys(text for when, *_ in rows for text in when))
    conditions = [parse_rule(text, Scope.of(record)) for text in texts]
    record = with_ranges(task, record, np.zeros((1, len(record.state)), "f"), conditions)
    parts = [part for part, _ in result_outputs(record.head)]
    made = [
        Row(when=map(texts.index, when), then=map(_cell, parts, cells), line=line)
        for line, (when, *cells) in enumerate(rows, start=2)
    ]
    table = Rows(files=[f"{task.name}.csv"], conditions=conditions, rows=made) if rows else None
    fields = {"model": "table" if hidden is None else "mlp", "rows": table}
    fields["learning"] = Learning(rule="cross_entropy", rate=0.1)
    fields["layers"] = () if hidden is None else _layers(record, hidden, seed)
    return Record(**dict(with_guards(record)) | fields)


def _input(name, entry, is_clock):
    top = len(entry.values) - 1 if entry.values else 1 if entry.max is None else entry.max
    return Input(
        name=name,
        type="category" if entry.values else entry.type,
        min=entry.min or 0,
        max=top,
        factor=1 if entry.values else 1 / top,
        values=entry.values,
        optional=bool(entry.optional),
        net=not is_clock,
        declared=not is_clock,
    )


def _head(task):
    def actions(names):
        return {"actions": [Action(name=name) for name in names], "fallback": 0}

    if task.declared_kinds == ["actions"]:
        return ActionsHead(**actions(task.actions))
    return MixedHead(
        groups=[Group(name=name, **actions(group.actions)) for name, group in task.groups.items()],
        buttons=[Button(name=name) for name in task.buttons],
        axes=[
            Axis(name=name, **dict(axis), offset=0, factor=1) for name, axis in task.axes.items()
        ],
    )


def _cell(part, given):
    if given is None:
        return Cell()
    if not isinstance(part, ChoiceHead):
        return Cell(chances=[given]) if part.kind == "buttons" else Cell(value=given)
    names = [action.name for action in part.actions]
    actions = sorted(map(names.index, [given] if isinstance(given, str) else given))
    chances = [given[names[index]] for index in actions] if isinstance(given, dict) else None
    return Cell(actions=actions, chances=chances)


def _layers(record, hidden, seed):
    random = np.random.default_rng(seed)
    sizes = [sum(spec.width for spec in record.values), *hidden, record.head.units]
    kinds = ["relu"] * len(hidden) + ["mixed" if record.head.kind == "mixed" else "softmax"]
    return [
        Layer.from_arrays(random.normal(size=(units, size)), random.normal(size=units), kind)
        for size, units, kind in zip(sizes, sizes[1:], kinds, strict=False)
    ]
