"""Brains with rows, guards or dice, of every kind."""

import json
from pathlib import Path
from random import Random

from table_records import BOSS, BOSS_ROWS, TANK, TANK_ROWS, designed

from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.task import load_task

WARDEN = Path(__file__).parents[2] / "benchmarks/warden/warden.yaml"
SENTRY = """
name: sentry
inputs:
  hp: {type: int, min: 0, max: 100}
  x: {type: float, min: -10, max: 10}
  foe: {values: [orc, elf, end]}
"""
SENTRY_ROWS = [
    (["hp < 20", "foe != end"], "flee"),
    (["floor(x / 2) == -2"], "shoot"),
    (["(x if foe == orc else 2 - x) > 4"], "shoot"),
    (["hp >= 60"], "wait"),
]
CHOICE = """
actions: {wait: {}, shoot: {requires: x < 8}, flee: {}}
always: [{when: hp == 0, then: wait}]
"""
WISHES = """
expectations:
  - {when: hp < 50, never: wait}
  - {when: foe == elf, never: [shoot, flee]}
  - {when: x > 0, then: shoot}
"""
BUTTONS = """
buttons: {fire: {requires: x < 8}, duck: {}}
expectations: [{when: hp < 50, then: duck}, {when: foe == elf, never: [fire, duck]}]
"""
AXES = """
axes: {turn: {min: -1, max: 1, rest: 0.25}, speed: {min: 0, max: 9, rest: 0}}
expectations: [{when: hp < 50, then: [turn < x / 20, speed >= 2]}]
"""
CLOSED_TANK_ROWS = [
    TANK_ROWS[0],
    (["foe == jeep", "side > 0"], {"stay": 5000, "advance": 5000}, "burst", 0, 4000, 0.75),
    (["range > 30"], "advance", "hold", 10000, 0, 0.5),
]


def named(name, text, rows=(), hidden=None):
    return designed(text, rows, hidden).model_copy(update={"name": name})


def warden():
    """The boss of 20 rows and 10 expectations."""
    return with_guards(load_dataset(load_task(WARDEN)).record)


def table_kinds():
    open_rows = [(["staggered"], ["wait", "shoot"]), (["hp > 90"], None), *BOSS_ROWS[:3]]
    by_the_clock = BOSS.replace("{delta: dt}", "dt")
    return [
        warden(),
        named("open boss", by_the_clock, open_rows, (5,)),
        named("sentry", SENTRY + CHOICE + "out_of_range: fallback", SENTRY_ROWS),
        named("tank", TANK + "sample: true", TANK_ROWS, (6,)),
        named("closed tank", TANK, CLOSED_TANK_ROWS),
        named("guarded", SENTRY + CHOICE + WISHES + "sample: true", hidden=(4,)),
    ]


def rarer_kinds():
    """Each part of the program that those above do not reach."""
    button_rows = [(["x > 0"], 3000, 10000), (["hp > 70"], 10000, 0)]
    axis_rows = [(["x > 0"], 0.5, 1), (["hp > 70"], -1, 8.5)]
    many = "".join(
        f"  - {{when: hp > {n * 2}, never: {a}}}\n"
        for n, a in enumerate(["wait", "shoot", "flee"] * 12)
    )
    return [
        named("wishful", SENTRY + CHOICE + WISHES, SENTRY_ROWS),
        named("strict", SENTRY + CHOICE + "expectations:\n" + many, SENTRY_ROWS),
        named("sampled table", SENTRY + CHOICE + "sample: true", SENTRY_ROWS),
        named("sampled boss", BOSS + "sample: true", hidden=(3,)),
        named("guarded tank", TANK, hidden=(3,)),
        named("guarded buttons", SENTRY + BUTTONS, hidden=(3,)),
        named("guarded axes", SENTRY + AXES + "sample: true", hidden=(3,)),
        named("ruled buttons", SENTRY + BUTTONS, button_rows),
        named("open buttons", SENTRY + BUTTONS, [(["x > 5"], None, 0), *button_rows], (3,)),
        named("ruled axes", SENTRY + AXES, axis_rows),
        named("open axes", SENTRY + AXES, [(["x > 5"], None, 3), *axis_rows], (3,)),
    ]


def long_table(count, name="long"):
    """Its rows are narrow, so that the last ones get their turn too."""
    random, rows = Random(0), []
    for _ in range(count):
        low = random.randrange(-100, 100) / 10
        when = [f"hp == {random.randrange(101)}", f"x >= {low}", f"x < {low + 0.3:.1f}"]
        rows.append((when, random.choice(["shoot", "flee", {"wait": 2500, "flee": 7500}])))
    return named(name, SENTRY + CHOICE, rows)


def hostile_table(names):
    """Each name is an input that a row reads, and the action that it takes."""
    names = [name for name in names if "`" not in name]
    task = {
        "name": "odd table",
        "inputs": {name: {"type": "bool"} for name in names},
        "derived": {"a, b and (c": f"since(`{names[0]}`)"},
        "actions": names,
    }
    rows = [([f"`{name}`", "`a, b and (c` > 1", f"`{names[0]}` < 1"], name) for name in names]
    return designed(json.dumps(task, ensure_ascii=False).replace("\u2028", "\\L"), rows)
