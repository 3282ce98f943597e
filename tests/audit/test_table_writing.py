"""Rows that are added to a table look like its own, and read back."""

import csv

import numpy as np
import pytest
from made_brains import category, make_brain, real, whole

from npcbrain import UserError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.tables.states import read_labelled
from npcbrain.tasks.tables.writing import Layout, append_rows, write_table
from npcbrain.tasks.task import load_task

RECORD = make_brain(
    [real("x", 0, 9), category("tool", "axe", "long bow")], names=("go", "stay")
).record
NEW = np.float32([[2.5, 1]]), np.array([1])


@pytest.mark.parametrize(
    ("old", "added"),
    [
        ("x,tool,go,stay\n1,axe,1,0\n2,axe,0,1\n", "2.5,long bow,0,1\n"),
        ("Tool;X;do\r\naxe;0,5;go\r\naxe;1,5;stay", "\r\nlong bow;2,5;stay\r\n"),
        ("\ufeffx\ttool\tdo\n1\taxe\tgo\n2\taxe\tstay\n", "2.5\tlong bow\tstay\n"),
        ("x tool do\n1 axe go\n2 axe stay\n", '2.5 "long bow" stay\n'),
        (",x,tool,do\n0,1,axe,go\n1,2,axe,stay\n", "2,2.5,long bow,stay\n"),
        ("x,tool,do,\n1,axe,go,\n2,axe,stay,\n", "2.5,long bow,stay,\n"),
        ("My NPC\n\nx,tool,do\n1,axe,go\n2,axe,stay\n", "2.5,long bow,stay\n"),
    ],
    ids=["plain", "german-excel", "tabs", "spaces", "row-counter", "trailing-comma", "title"],
)
def test_an_appended_row_follows_the_tables_layout(tmp_path, old, added):
    file = tmp_path / "rows.csv"
    file.write_bytes(old.encode())
    append_rows(file, RECORD, *NEW)
    assert file.read_bytes() == (old + added).encode()
    dataset = load_dataset(load_task(file))  # as `npcbrain train` reads it
    assert (len(dataset), len(dataset.inputs), dataset.targets[-1]) == (3, 2, 1)


def test_other_columns_stay_empty_and_a_weight_is_the_usual_one(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("note,x,tool,w,go,stay\nfirst,1,axe,3,1,0\n")
    append_rows(file, RECORD, *NEW, weight="w")
    assert file.read_text().endswith("\n,2.5,long bow,3,0,1\n")


@pytest.mark.parametrize("old", ["x,tool,do\n1,axe,go\n2,axe,go\n3,axe,go\n4,a", "y,do\n1,go\n"])
def test_a_table_that_cannot_take_rows_is_left_alone(tmp_path, old):
    file = tmp_path / "rows.csv"
    file.write_text(old)
    with pytest.raises(UserError, match=r"rows\.csv"):
        append_rows(file, RECORD, *NEW)
    assert file.read_text() == old


@pytest.mark.parametrize("kind", ["actions", "buttons", "axes"])
def test_awkward_names_stay_text_and_read_back(tmp_path, kind):
    values = ("=1+1", "@home", 'say "hi", twice', "逃跑", "-1")
    inputs = [category("+tool", *values), real("x", -1e9, 1e9), whole("n", 5, -5)]
    brain = make_brain(inputs, kind, ("=SUM(A1)", "-left", "fine"))
    random = np.random.default_rng(0)
    states = np.float32(np.c_[np.arange(20) % 5, random.normal(size=20), np.arange(20) % 11 - 5])
    targets = brain.decide_many(states).outputs
    file = tmp_path / "rows.csv"
    write_table(file, brain.record, Layout.plain(brain.record), states, targets)
    cells = {c for row in csv.reader(file.read_text("utf-8-sig").splitlines()) for c in row}
    assert {"'=1+1", "'@home", "'+tool", "'=SUM(A1)", "'-left", "-1"} <= cells
    read = read_labelled(brain.record, file)
    assert np.array_equal(read[0], states)
    assert np.array_equal(read[1], targets.astype(read[1].dtype))
