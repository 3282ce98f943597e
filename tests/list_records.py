"""Brains with lists, from a task's text and with random weights."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from npcbrain.brain.pooling import Layout, Pooling
from npcbrain.brain.record import Record
from npcbrain.envs.outline import with_zero_net
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.task import load_task
from npcbrain.training.designed import without_net

ENEMIES = """
inputs:
  hp: {type: int, min: 0, max: 100}
  enemies:
    type: list
    max: 5
    of:
      distance: {type: float, min: 0, max: 30}
      hp: {type: int, min: 0, max: 100}
      class: {values: [orc, elf, bat]}
"""
COINS = """
  coins:
    max: 3
    of: {dx: {type: float, min: -9, max: 9}, worth: {type: int, min: 1, max: 5, optional: true}}
"""
FIGHT = """
derived:
  crowded: count(enemies, distance < 15) > 2
  nearest: min(enemies.distance)
actions:
  wait: {}
  attack: {requires: "any(enemies, hp < self.hp and class != bat)"}
  flee: {requires: sum(enemies.hp) > 60 or max(enemies.hp / 2) > 40}
"""
TARGET = "picks: {target: {of: enemies, requires: distance < 20}}\n"
WEAKEST = "picks: {target: {of: enemies, requires: class != elf, least: hp + distance}}\n"
EVERYTHING = """
derived:
  calm: since(any(enemies, distance < 5))
  rich: sum(coins.worth)
groups: {move: [left, right]}
picks:
  target: {of: enemies, requires: hp > min(enemies.hp) or count(enemies) == 1}
  prize: {of: coins, most: worth}
  next: {of: coins}
buttons: {fire: {requires: "all(enemies, distance > 2)"}}
axes: {turn: {min: -1, max: 1}}
always: [{when: "count(coins) == 3", then: left}]
expectations: [{when: "not any(enemies)", never: fire}]
out_of_range: fallback
"""
ROWS = "crowded,nearest,enemies,action\nyes,*,*,flee\n*,<10,*,attack\n*,*,0,wait\n*,*,*,{}\n"


def listed(name, text, table="", items=(6, 5), hidden=(7,), summed=0, keeps_rows=True, seed=0):
    """With no `hidden`, it has no net."""
    with TemporaryDirectory() as folder:
        Path(folder, "rows.csv").write_text(table)
        Path(folder, "task.yaml").write_text(
            f"name: {name}\n{text}" + "\ndata: rows.csv" * bool(table)
        )
        record = with_guards(load_dataset(load_task(Path(folder, "task.yaml"))).record)
    if hidden is None:
        return without_net(record)
    scaled = [
        spec.model_copy(
            update={"offset": (spec.min + spec.max) / 2, "factor": 2 / (spec.max - spec.min or 1)}
        )
        for spec in record.values
    ]
    record = record.with_values(scaled).model_copy(update={} if keeps_rows else {"rows": None})
    record = with_zero_net(record, hidden, "relu", Pooling(Layout(record), items, summed))
    random = np.random.default_rng(seed)
    layers = [
        layer.with_arrays(
            random.normal(0, 1.5 / layer.inputs**0.5, (layer.units, layer.inputs)),
            random.normal(0.1, 0.3, layer.units),
        )
        for layer in record.all_layers
    ]
    return Record.model_validate(dict(record.with_layers(layers)))


def learned(name, text, **options):
    return listed(
        name,
        text,
        "hp,action\n*,?\n" if "actions:" in text else "hp,move\n*,?\n",
        keeps_rows=False,
        **options,
    )


@cache
def list_kinds():
    only = "inputs: {coins: {max: 4, of: {dx: {type: float, min: -9, max: 9}}}}\n"
    hidden = ENEMIES.replace("type: list", "type: list\n    net: false")
    return [
        learned("pooled", ENEMIES + FIGHT, summed=2),
        learned("fighter", ENEMIES + FIGHT + TARGET, items=(17,)),
        listed(
            "picker", only + "picks: {coin: {of: coins}}", "coins\n*\n", hidden=(), keeps_rows=False
        ),
        learned("list of all", ENEMIES + COINS.lstrip("\n") + EVERYTHING, summed=1),
        learned("unseen list", hidden + FIGHT),
        learned("ruled pick", hidden + FIGHT + WEAKEST),
        listed("weakest", ENEMIES + WEAKEST, hidden=None),
        listed("list table", ENEMIES + FIGHT, ROWS.format("wait"), hidden=None),
        listed("picking table", ENEMIES + FIGHT + WEAKEST, ROWS.format("wait"), hidden=None),
        listed("open list table", ENEMIES + FIGHT + TARGET, ROWS.format("?")),
    ]
