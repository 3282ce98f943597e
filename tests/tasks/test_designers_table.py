"""A designer's table, as people type it."""

import csv
import datetime
import io
import operator
import random

import numpy as np
import pytest
import yaml

from npcbrain import UserError
from npcbrain.brain.decision import overruled_rows
from npcbrain.brain.rows import fitting_rows
from npcbrain.tasks.dataset import is_designed, load_dataset
from npcbrain.tasks.findings import table_warnings
from npcbrain.tasks.task import load_task
from npcbrain.tasks.task_writer import task_text

NUMBERS = [-1, 0, 1, 2, 2.5, 3, 4, 1000]


def lines_of(dataset, *states):
    """The line of the first row that fits each state, or 0."""
    table, lines = dataset.record.rows, np.zeros(len(states), int)
    for index, fits in fitting_rows(table, np.array(states, np.float32).reshape(len(states), -1)):
        lines[fits & (lines == 0)] = table.rows[index].line
    return lines.tolist()


def table_of(*rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def said(dataset, result=0):
    """What each row says of one set of actions: their chances, or None where the net chooses."""
    names = [output.name for output in dataset.head.outputs]
    cells = [row.then[result] for row in dataset.record.rows.rows]
    return [
        {names[a]: cell.chances and cell.chances[n] for n, a in enumerate(cell.actions or ())}
        for cell in cells
    ]


@pytest.fixture
def task(tmp_path):
    def task(text, **tables):
        for name, content in tables.items():
            (tmp_path / f"{name}.csv").write_text(content)
        (tmp_path / "task.yaml").write_text(f"data: table.csv\n{text}")
        return load_dataset(load_task(tmp_path / "task.yaml"))

    return task


@pytest.mark.parametrize(
    ("cells", "covered"),
    [
        ([">2", "=> 2.5", ">= 2,5", "≥2.5", "2.5+", "not(<=2)", ">reach-1"], [2.5, 3, 4, 1000]),
        (["≤0", "=<0", "-1 … 0", "-1-0", "-1 - 0", "-5–0", "-1 to 0", "<0.5f"], [-1, 0]),
        (["1..3", "1-3", "[1..3]", "]0..4[", "(0..4)", "1..reach", ">0 and <4"], [1, 2, 2.5, 3]),
        (["[1..3)", "[1..3[", "[1..reach)", ">=1 & <reach", "0,5..2,5"], [1, 2, 2.5]),
        (["<0/>3", "<0,>3", "<0 or >3", "<0|>3", "not(0..3)", "not([0..3])"], [-1, 4, 1000]),
        (["0/2", "0, 2", "0 or 2"], [0, 2]),
        (["1,2,3", "1/2/3", "1, 2, reach"], [1, 2, 3]),
        (["!=2", "<>2", "not 2", "not(2)"], [-1, 0, 1, 2.5, 3, 4, 1000]),
        (["3", "=3", "3.0", "reach", "==Reach", "3 m"], [3]),
        (["<reach/2", "<=100%", "< reach * 0.5", "<min(reach, 2)", "<2 m/s"], [-1, 0, 1]),
        (["1 000", "1'000", "1e3", ">=1_000"], [1000]),
        (["*", "-", "any", "ANY", "—", "else"], NUMBERS),
    ],
)
def test_a_cell_covers_what_it_says(read, cells, covered):
    for cell in cells:
        table = table_of(["x", "action"], [cell, "a"], ["*", "b"])
        lines = lines_of(read(table, **{"constants.reach": "3"}), *NUMBERS)
        assert [x for x, line in zip(NUMBERS, lines, strict=True) if line == 2] == covered, cell


def random_cell(chance):
    """Its text, and a function that was put together beside it."""
    ops = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

    def end():
        number = chance.randrange(-12, 13) / chance.choice([1, 4])
        return f"{number:g}", lambda y: number

    def test():
        form = chance.choice(["plain", "sign", "name", "dots", "dash", "interval"])
        if form == "plain":
            text, at = end()
            return text, lambda x, y: x == at(y)
        if form in ("sign", "name"):
            sign, factor = chance.choice(list(ops)), chance.randrange(1, 4)
            text, at = end() if form == "sign" else (f"y*{factor}", lambda y: y * factor)
            return sign + chance.choice(["", " "]) + text, lambda x, y: ops[sign](x, at(y))
        low, high = sorted(chance.sample(range(-9, 10), 2))
        if form != "interval":
            return f"{low}{'..' if form == 'dots' else '-'}{high}", lambda x, y: low <= x <= high
        left, right = chance.choice("[(]"), chance.choice("])[")
        above, below = ops[">=" if left == "[" else ">"], ops["<=" if right == "]" else "<"]
        return f"{left}{low}..{high}{right}", lambda x, y: above(x, low) and below(x, high)

    texts, tests = zip(*(test() for _ in range(chance.choice([1, 1, 2, 3]))), strict=True)
    text, negated = chance.choice([", ", " or ", " | "]).join(texts), chance.random() < 0.2
    return f"not({text})" if negated else text, lambda x, y: any(t(x, y) for t in tests) != negated


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_random_cells_mean_what_they_were_made_to_mean(read, separator):
    chance = random.Random(separator)
    cells = [random_cell(chance) for _ in range(600)]
    rows = [["x", "y", "action"], *([text, "*", "a"] for text, _ in cells)]
    table = read(table_of(*rows, separator=separator)).record.rows
    states = [(x / 4, y) for x in range(-52, 53) for y in (-2, 0.5, 3)]
    fits = fitting_rows(table, np.array(states, np.float32))
    for (text, holds), (_, found) in zip(cells, fits, strict=True):
        assert found.tolist() == [holds(*state) for state in states], text


def test_a_cell_with_a_slip_is_a_number_or_is_refused_by_its_place(read):
    chance, refused = random.Random(0), 0
    for _ in range(150):
        text = random_cell(chance)[0]
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice("<>=.,/-x()[]!%") + text[at + chance.randrange(2) :]
        try:
            dataset = read(table_of(["x", "y", "action"], ["<0", "*", "a"], [text, "*", "b"]))
            assert not dataset.inputs[0].values, text
        except UserError as error:
            assert "line 3, column 'x'" in str(error), text
            refused += 1
    assert 50 < refused < 150


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("<2x5", "no number or name"),
        ("=>3x", "'x', which is no unit"),
        ("<1k", "no unit"),
        ("<1M", "no unit"),
        (">= ", "needs a number"),
        ("1..", "lacks an end"),
        ("3..1", "empty range"),
        ("24-0", "empty range"),
        ("<1,000", "may group thousands"),
        ("<1.000", "may group thousands"),
        ("1..2,5", "decimal comma or may list"),
        ("<1/2", "may be a fraction"),
        ("<helth", "Did you mean 'health'"),
        ("02/01/2027", "a date"),
        ("1/2/27", "a date"),
        ("03-Jan", "a date"),
        ("before(?,26)", "only the comparison"),
        ("? < 26", "only the comparison"),
    ],
)
def test_a_faulty_cell_is_named_though_nothing_else_is_a_pattern(read, cell, cause):
    with pytest.raises(UserError, match=f"moves.csv, line 2, column 'x': .*{cause}"):
        read(table_of(["x", "health", "action"], [cell, 1, "a"], [7, 2, "b"]))


@pytest.mark.parametrize(
    ("cell", "changes", "cause"),
    [
        (">>2", {}, "one sign"),
        ("", {}, r"Write \* for any value"),
        ("?", {}, r"Write \* alone"),
        ("many", {}, "is no number"),
        ("1,2", {}, "decimal comma or may list"),
        ("<300cm", {}, "not in 'm'"),
        ("<7", {}, "not in 'm'"),
        ("12 m", {"inputs": {"x": {"min": 0, "max": 9}}}, "outside the declared range"),
    ],
)
def test_a_faulty_cell_among_sound_ones_is_named(read, cell, changes, cause):
    with pytest.raises(UserError, match=f"line 3, column 'x': .*{cause}"):
        read(table_of(["x", "y"], ["<5 m", "a"], [cell, "b"]), **changes)


def test_a_workbooks_date_is_told_by_its_row(read, tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "moves.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["level", "action"], ["", "hide"], ["*", "fight"]], start=2):
            sheet.write_row(row, 0, cells)
        day = datetime.date(2027, 1, 3)
        sheet.write_datetime(3, 0, day, book.add_format({"num_format": "d-mmm"}))
    with pytest.raises(UserError, match=r"line 4, column 'level'.*a date"):
        read(None, "moves.xlsx")


@pytest.mark.parametrize(
    "table",
    [
        "hp,foe,gun,action\n<25,*,*,flee\n*,orc/troll,yes,shoot\n>=60,elf,no,wait\n",
        "hp,foe,gun,action\n0-24,any,-,flee\nany,orc/troll,1,shoot\n60+,elf,0,wait\n",
        "hp;foe;gun;action;why\n< 25;*;*;flee;a\n*;Orc / Troll;TRUE;shoot;foe\n>=60;elf;0;wait;-",
        'hp,foe,gun,action\n<25,-,-,flee\n-,"""orc"",""troll""",true,shoot\n'
        '[60..99],"not(""orc"",""troll"")",false,wait\n<0,"""elf""",-,wait\n',
    ],
)
def test_types_are_inferred(read, table):
    dataset = read(table)
    _, foe, gun = dataset.inputs
    assert ([value.lower() for value in foe.values], gun.type) == (["elf", "orc", "troll"], "bool")
    assert lines_of(dataset, [24, 2, 1], [25, 2, 1], [60, 0, 0], [59, 0, 0]) == [2, 3, 4, 0]


def test_a_plain_number_is_that_number_and_a_guessed_range_bounds_nothing(read):
    dataset = read("dx,action\n0,shoot\n>0,right\n*,left\n")
    assert lines_of(dataset, 0, 0.3, 1e9, -5) == [2, 3, 3, 4]
    assert (dataset.inputs[0].type, dataset.inputs[0].declared) == ("float", False)
    assert dataset.inputs[0].min < 0 < dataset.inputs[0].max


def test_a_cell_compares_with_another_column(read):
    dataset = read("hp0,hp1,action\n<hp1,*,t0\n*,*,t1\n")
    assert lines_of(dataset, [1, 2], [2, 2]) == [2, 3]


@pytest.mark.parametrize(
    ("cell", "shares"),
    [
        ("shoot 40%/chase 60%", {"chase": 6000, "shoot": 4000}),
        ("40% shoot, 60% chase", {"chase": 6000, "shoot": 4000}),
        ("shoot (12,5 %) / chase", {"chase": 8750, "shoot": 1250}),
        ("shoot 33%/chase 33%/wait 33%", {"chase": 3334, "shoot": 3333, "wait": 3333}),
        ("shoot 0%/chase 100%", {"chase": None}),
        ("shoot/wait", {"shoot": None, "wait": None}),
        ("?", {}),
    ],
)
def test_an_action_cell_alone_makes_a_table_a_designers(read, cell, shares):
    dataset = read(table_of(["foe", "action"], ["orc", cell], ["elf", "wait"]))
    assert said(dataset) == [shares, {"wait": None}]
    assert is_designed(dataset.task)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("shoot 40%/chase 50%", "add up to 90%"),
        ("shoot 40%", "add up to 40%"),
        ("shoot 0.4/chase 0.6", "as percentages"),
        ("shoot/shoot", "twice"),
        ("shoot/", "is no action"),
        ("*", "is no action"),
    ],
)
def test_a_faulty_action_cell_is_named(read, cell, cause):
    with pytest.raises(UserError, match=f"line 2, column 'action': .*{cause}"):
        read(f"x,action\n<2,{cell}\n*,wait\n")


@pytest.mark.parametrize(("column", "changes"), [("w", {"weight": "w"}), ("chance", {})])
def test_weighted_rows_of_one_condition_are_a_chance(read, column, changes):
    rows = "<2,,melee\n<10,40,shoot\n< 10,60,chase\n<10,0,melee\n*,1,chase\n"
    dataset = read(f"distance,{column},action\n{rows}", **changes)
    assert said(dataset) == [{"melee": None}, {"chase": 6000, "shoot": 4000}, {"chase": None}]
    assert lines_of(dataset, 1, 5, 20) == [2, 3, 6]


def test_buttons_and_axes_have_chances_and_open_cells(task):
    outputs = (
        "groups: {move: [go, stay]}\nbuttons: [smoke]\naxes: {turn: {}, pitch: {min: 0, max: 1}}"
    )
    table = "x,move,smoke,turn\n<1,go,30%,-1\n<2,?,yes,?\n*,stay,?,0.5\n"
    rows = task(outputs, table=table).record.rows.rows
    assert [row.then[1].chances for row in rows] == [(3000,), (10000,), None]
    assert [row.then[2].value for row in rows] == [-1, None, 0.5]
    assert all(row.then[3].is_open for row in rows)


@pytest.mark.parametrize("headings", ["1,2,3", "rat,wolf,orc"])
def test_a_chart_is_noticed_and_read_cell_by_cell(read, headings):
    chart = f"health,{headings}\n10,flee,flee,flee\n20,block,flee,flee\n30,strike,block,flee\n"
    with pytest.raises(UserError, match=r"task\.chart=NAME"):
        read(chart)
    dataset = read(chart, chart="foe")
    second = dataset.inputs[1].raw(headings.split(",")[1])
    [row] = np.flatnonzero((dataset.states == [30, second]).all(axis=1))
    assert (len(dataset), dataset.targets[row], dataset.table.lines[row]) == (9, 0, 4)


def test_a_chart_may_have_patterns_on_both_sides(read):
    dataset = read("health,<3,>=3\n<25,stab,flee\n*,stab,shoot\n", chart="distance")
    assert [next(iter(each)) for each in said(dataset)] == ["stab", "flee", "stab", "shoot"]
    assert dataset.record.rows.text(dataset.record.rows.rows[1]) == "health <25, distance >=3"


def test_cells_are_patterns_up_to_the_limit_and_refused_past_it(read):
    rows = [f"{2 * n}-{2 * n + 1},{'ab'[n % 2]}\n" for n in range(10_001)]
    assert lines_of(read("x,y\n" + "".join(rows[:1200])), 2399) == [1201]
    with pytest.raises(UserError, match=r"10,001 rows.*limit"):
        read("x,y\n" + "".join(rows))


@pytest.mark.parametrize("label", ["20-29", "-", "?", "a/b", "any", "<1H OCEAN"])
def test_a_recordings_labels_stay_labels(read, label):
    chance = random.Random(0)
    words = [[chance.choice([label, "a", "b"]) for _ in range(3)] for _ in range(300)]
    dataset = read(table_of(["x", "y", "action"], *words))
    assert not dataset.record.rows and label in dataset.inputs[0].values


@pytest.mark.parametrize(
    "entry", [{"type": "category"}, {"values": ["*", ">2", "1..3", "a/b", "a", "b"]}]
)
def test_text_that_is_declared_as_a_category_stays_one(read, entry):
    dataset = read("x,y\n*,p\n>2,q\n1..3,p\na/b,q\na,p\nb,p\n", inputs={"x": entry})
    assert not dataset.record.rows and len(dataset.inputs[0].values) == 6


def test_a_slash_is_part_of_a_name_unless_it_joins_known_values(read):
    assert read("x,y\nhit/run,p\nwait,q\n").inputs[0].values == ("hit/run", "wait")
    assert read("x,y\nhit/run,p\nhit,q\nrun,q\n").inputs[0].values == ("hit", "run")
    assert read("x,y\n1,hit/run\n2,wait\n").head.names == ["hit/run", "wait"]
    assert read("x,y\n1,hit/run\n2,hit\n", actions=["hit", "run"]).record.rows


@pytest.mark.parametrize("cell", ["*", "any"])
def test_a_last_row_for_any_value_is_no_row_of_totals(read, cell):
    assert read(f"a,b,c,y\n0,1,2,p\n1,0,3,q\n{cell},1,5,r\n").rows == 3


BOSS = """
inputs: {hp: {}, staggered: {type: bool}}
clock: {delta: dt}
constants: {reach: 3}
states:
  phase:
    calm: {angry: hp in [1, 2] or hp <= 66}
    angry: {}
actions:
  wait: {}
  chase: {}
  slam: {lasts: 1.4, cooldown: 6, until: staggered}
"""
BOSS_TABLE = """\
distance,phase,previous action,since(action == chase),action
<reach,angry,!=slam,*,slam
*,*,*,>2,chase 30%/wait 70%
*,*,*,*,?
"""


def test_phases_and_the_past_may_be_columns_and_other_inputs_need_none(task):
    record = task(BOSS, table=BOSS_TABLE).record
    assert [spec.name for spec in record.inputs] == ["hp", "staggered", "distance", "dt"]
    assert (record.clock, record.delta, record.inputs[3].net) == (3, True, False)
    read = [{n.index for n in each.tree.walk()} - {None} for each in record.rows.conditions]
    assert [record.state[place].name for [place] in read] == BOSS_TABLE.split(",")[:4]


PLAYED = "episode,foe,distance,action\n1,orc,3,shoot\n1,bat,,chase\n2,orc,80,dodge\n2,orc,5,shoot\n"
OPEN = "foe,distance,action\norc/elf,<10,shoot/chase\n*,*,?\n"


def test_examples_are_read_as_a_recording_and_widen_what_was_guessed(task):
    dataset = task("examples: pl*.csv\nderived: {before: prev(foe)}", table=OPEN, play=PLAYED)
    foe, distance = dataset.inputs
    assert (dataset.rows, foe.values, distance.optional) == (2, ("bat", "elf", "orc"), True)
    assert distance.max >= 80 and not distance.declared
    np.testing.assert_equal(dataset.states, [[2, 3, 2], [0, np.nan, 2], [2, 80, 2], [2, 5, 2]])
    assert dataset.targets.tolist() == [2, 0, 1, 2]


def test_examples_may_lag_and_may_break_a_cooldown(task):
    actions = "actions: {chase: {}, dodge: {}, shoot: {cooldown: 5}}"
    played = "foe,distance,action\n" + "".join(f"orc,{n},shoot\n" for n in range(3)) + "orc,3,chase"
    dataset = task(f"examples: play.csv\nlag: 1\n{actions}", table=OPEN, play=played)
    assert (dataset.states[:, 1].tolist(), dataset.targets.tolist()) == ([0, 2], [2, 0])


def test_single_examples_are_all_learned_whatever_lasts(task):
    table = "distance,action\n1,slam\n2,slam\n3,chase\n9,wait\n"
    rules = BOSS.replace("{hp: {}", "{distance: {}, hp: {min: 0, max: 100}")
    dataset = task(rules + "always: [{when: hp < 1, then: wait}]", table=table)
    assert len(dataset) == 4 and not dataset.record.rows
    assert not overruled_rows(dataset.record, dataset.states, dataset.targets).any()
    assert [spec.name for spec in dataset.record.values if spec.net] == ["distance"]


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        (BOSS, {"table": BOSS_TABLE}),
        ("examples: pl*.csv\nlag: 1", {"table": OPEN, "play": PLAYED}),
        ("chart: foe", {"table": "hp,orc,elf\n<5,flee,talk\n*,fight,talk\n"}),
        ("axes: [turn]", {"table": "n,x,chance,note,turn\n1/2,<5%,1,a,1\n*,*,1,b,?\n"}),
    ],
)
@pytest.mark.parametrize("to_edit", [True, False])
def test_the_written_task_gives_the_same_record(task, tmp_path, text, tables, to_edit):
    dataset, again = task(text, **tables), tmp_path / "elsewhere" / "again.yaml"
    again.parent.mkdir()
    again.write_text(task_text(dataset, again.parent if to_edit else None))
    assert yaml.safe_load(again.read_text())["version"] == 3
    assert dict(load_dataset(load_task(again)).record) == dict(dataset.record)


def test_a_column_of_conditions_is_heeded_though_the_task_does_not_list_it(read):
    table = "hp,ammo,mood,action\n<5,>0,a,flee\n*,*,b,fight\n"
    dataset = read(table, **{"inputs.hp.max": "9"})
    assert [spec.name for spec in dataset.inputs] == ["hp", "ammo"]
    assert "No row heeds mood" in dataset.table.warnings[0]


@pytest.mark.parametrize(
    "table", ["action,hp\nflee,0-24\nfight,any\n", "```csv\nhp,action\n0-24,flee\nany,fight\n```\n"]
)
def test_patterns_become_neither_actions_nor_names(read, table):
    dataset = read(table)
    assert (dataset.inputs[0].name, said(dataset)) == ("hp", [{"flee": None}, {"fight": None}])


def test_actions_that_look_alike_are_pointed_out(read):
    (warning,) = table_warnings(read("hp,action\n<5,flee\n<9,flee.\n*,fight\n"))
    assert "'flee' and 'flee.' in action" in warning
