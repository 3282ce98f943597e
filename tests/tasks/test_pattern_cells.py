"""Cells that stand for many values."""

import numpy as np
import pytest

from npcbrain import UserError
from npcbrain.brain.examples import first_patterns
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.findings import table_warnings
from npcbrain.tasks.task import load_task
from npcbrain.tasks.task_writer import task_text


@pytest.mark.parametrize(
    ("cell", "covered"),
    [
        (">2", [2.5, 3, 4]),
        (">= 2,5", [2.5, 3, 4]),
        ("≤0", [-1, 0]),
        ("<−0.5", [-1]),
        ("1..3", [1, 2, 2.5, 3]),
        ("-1 … 0", [-1, 0]),
        ("!=2", [-1, 0, 1, 2.5, 3, 4]),
        ("<0/>3", [-1, 4]),
        ("0/2", [0, 2]),
        ("<=100%", [-1, 0, 1]),
        ("2..3 m", [2, 2.5, 3]),
    ],
)
def test_a_cell_covers_what_it_says(read, cell, covered):
    dataset = read(f"x;action\n{cell};a\n*;b\n")
    numbers = np.array([-1, 0, 1, 2, 2.5, 3, 4], np.float32)
    assert numbers[first_patterns(dataset.patterns, numbers[:, None]) == 0].tolist() == covered


@pytest.mark.parametrize(
    "table",
    [
        "hp,foe,gun,action\n<25,*,*,flee\n*,orc/troll,yes,shoot\n>=60,elf,no,wait\n",
        "My guard\n\nhp;foe;gun;action\n< 25;*;*;flee\n\n*;Orc / Troll;TRUE;shoot\n>=60;elf;0;wait",
        "hp\tfoe\tgun\taction\n<25\t*\tyes/no\tflee\n*\t!=elf\t1\tshoot\n60..999\telf\tno\twait\n"
        "*\torc/troll\t1\tshoot\n",
    ],
)
def test_types_are_inferred_and_a_run_keeps_them(read, table, tmp_path):
    dataset = read(table)
    hp, foe, gun = dataset.inputs
    assert (hp.min, foe.type, gun.type) == (0, "category", "bool") and hp.max > 60
    assert [value.lower() for value in foe.values] == ["elf", "orc", "troll"]
    states = np.array([[24, 2, 1], [25, 2, 1], [60, 0, 0], [59, 0, 0]], np.float32)
    assert first_patterns(dataset.patterns, states).tolist() == [0, 1, 2, -1]
    for fix_ranges in (False, True):
        (tmp_path / "again.yaml").write_text(task_text(dataset, ["moves.csv"], fix_ranges))
        assert load_dataset(load_task(tmp_path / "again.yaml")).patterns == dataset.patterns


@pytest.mark.parametrize(
    "entry", [{"type": "category"}, {"values": ["*", ">2", "1..3", "a/b", "a", "b"]}]
)
def test_text_that_is_declared_as_a_category_stays_one(read, entry):
    dataset = read("x,y\n*,p\n>2,q\n1..3,p\na/b,q\na,p\nb,p\n", inputs={"x": entry})
    assert not dataset.patterns and len(dataset.inputs[0].values) == 6


def test_past_the_limit_such_cells_are_names_and_the_user_is_told(read):
    dataset = read("x,y\n" + "*,p\n>2,q\n" * 251)
    assert not dataset.patterns and "up to 500 rows: '*' in x" in table_warnings(dataset)[-1]


def test_a_slash_is_part_of_a_name_unless_it_joins_known_values(read):
    assert read("x,y\nhit/run,p\nwait,q\n").inputs[0].values == ("hit/run", "wait")
    assert read("x,y\nhit/run,p\nhit,q\nrun,q\n").inputs[0].values == ("hit", "run")


def test_a_last_row_of_stars_is_no_row_of_totals(read):
    assert len(read("a,b,c,y\n0,1,2,p\n1,0,3,q\n*,1,5,r\n").patterns) == 3


def test_a_row_that_never_wins_has_no_example(read):
    dataset = read("x,y\n<5,a\n1..2,b\n*,c\n")
    assert (dataset.rows, dataset.table.lines.tolist()) == (3, [2, 4])


@pytest.mark.parametrize(
    ("cell", "changes", "told"),
    [
        ("3..1", {}, "line 3, column 'x': '3..1' is an empty range"),
        (">>2", {}, "line 3.*no number, comparison"),
        ("", {}, r"line 3.*Write \* for any value"),
        ("1/2", {"inputs": {"x": {"type": "float"}}}, "may be a fraction"),
        ("12", {"inputs": {"x": {"min": 0, "max": 9}}}, "outside the declared range"),
        (">5%", {}, "is not in '%'"),
        ("7", {"actions": {"a": {}, "b": {"requires": "x < 6"}}}, "line 3.*its rule"),
        ("7", {"lag": "2"}, "no moments of a recording"),
        ("7", {"inputs": {"x": {"net": "false"}}}, "hidden from the net"),
    ],
)
def test_a_faulty_cell_is_named(read, cell, changes, told):
    with pytest.raises(UserError, match=told):
        read(f"x,y\n<5,a\n{cell},b\n", **changes)
