"""A designer's small tables, from `npcbrain train` to a decision."""

from pathlib import Path

import pytest

from npcbrain import Brain

BRAIN = "outputs/imp/latest"


@pytest.fixture
def train(command):
    def train(table, *overrides, fails=False):
        Path("imp.csv").write_text(table)
        return command("train", "imp.csv", *overrides, fails=fails)

    return train


@pytest.mark.parametrize(
    ("table", "decisions"),
    [
        ("dy,action\n0,bite\n>0,climb\n*,dive\n", {"dy=-7": "dive", "dy=0": "bite"}),
        ("pace,action\n0,rest\n*,walk\n", {"pace=0.2": "walk", "pace=0": "rest"}),
        (
            "wet,heat,action\nany,>80,hide\nyes,-,shake\nno,*,burn\n",
            {"wet=yes heat=81": "hide", "wet=yes heat=-900": "shake", "wet=no heat=80": "burn"},
        ),
        ("mana,action\n0-9,rest\n10-50,cast\n*,burn\n", {"mana=9": "rest", "mana=10": "cast"}),
        ("own,foe,action\n>foe,*,press\n*,*,yield\n", {"own=3 foe=2": "press"}),
        (
            'gap,foe,action\n[1..5),"not(""bat"")",claw\n-,"""rat""",spit\n-,-,wait\n',
            {"gap=1 foe=rat": "claw", "gap=5 foe=rat": "spit", "gap=2 foe=bat": "wait"},
        ),
    ],
)
def test_a_table_decides_as_it_reads(train, command, table, decisions):
    assert "no net needed" in train(table).out
    for state, action in decisions.items():
        assert command("decide", BRAIN, *state.split(), "--json").json["action"] == action


@pytest.mark.parametrize(
    ("cell", "cause"),
    [('">2,500"', "thousands"), ("03/01/2027", "spreadsheet"), (">1o0", "no number")],
)
def test_a_cell_that_cannot_be_read_is_shown(train, cell, cause):
    error = train(f"gold,action\n{cell},buy\n*,beg\n", fails=True).err
    assert "imp.csv, line 2" in error and cell.strip('"') in error and cause in error


@pytest.mark.parametrize(
    ("table", "overrides"),
    [
        ("gap,action\n<1,bite\n*,spit 30%/hop 70%\n", []),
        ("gap,odds,action\n<1,1,bite\n*,3,spit\n*,7,hop\n", ["task.weight=odds"]),
    ],
)
def test_chances_are_drawn_as_often_as_they_say(train, table, overrides):
    train(table, *overrides)
    imp = Brain.load(BRAIN).spawn(seed=1)
    taken = [imp.decide(gap=4).action for _ in range(3000)]
    assert set(taken) == {"spit", "hop"}
    assert taken.count("spit") / len(taken) == pytest.approx(0.3, abs=0.03)


def test_an_action_is_finished_by_lasts_and_a_rule_that_never_decides_is_told(train):
    table = "gap,action\n<2,pound\n*,hop\n"
    rested = "task.actions={pound: {requires: since(action == pound) > 3}, hop: {}}"
    finish = "task.always=[{when: action == pound and held(action == pound) < 2, then: pound}]"
    warning = train(table, rested, finish).err
    assert "can never decide" in warning and "`lasts`" in warning
    train(table, "task.actions={pound: {lasts: 2, cooldown: 3}, hop: {}}")
    imp = Brain.load(BRAIN).spawn()
    taken = [imp.decide(gap=gap).action for gap in (1, 9, 1, 1, 1, 1)]
    assert taken == ["pound", "pound", "hop", "hop", "hop", "pound"]


def test_a_chart_says_how_to_ask_for_its_cells(train, command):
    chart = "mana,bat,rat\n<5,hide,hide\n*,hide,cast\n"
    assert "task.chart=NAME" in train(chart, fails=True).err
    train(chart, "task.chart=foe")
    assert command("decide", BRAIN, "mana=7", "foe=rat", "--json").json["action"] == "cast"


def test_the_task_of_init_and_that_of_a_run_give_the_same_brain(train, command):
    fields = [
        "constants={near: 2}",
        "clock={delta: dt}",
        "states.mood={calm: {mad: gap < 1}, mad: {}}",
    ]
    fields += ["actions={pound: {lasts: 0.5, until: gap > 9, cooldown: 2}, hop: {}, spit: {}}"]
    overrides = [f"task.{field}" for field in fields]
    train("gap,mood,action\n<near,mad,pound\n*,*,spit 30%/hop 70%\n", *overrides)
    first = Brain.load(BRAIN)
    command("init", "imp.csv", *overrides)
    for task in (first.path.resolve().with_name("task.yaml"), "imp.yaml"):
        command("train", task)
        assert Brain.load(BRAIN).record == first.record
