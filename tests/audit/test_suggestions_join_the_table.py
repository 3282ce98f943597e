"""Suggested rows train together with the user's table, pasted below it or as a second file."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_brains import run

import npcbrain
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task

BRIEF = ["train.epochs=5", "train.restarts=1"]
LAYOUTS = {
    "german-excel": ("Weite;Waffe;tun\r\n0,5;Axt;geh\r\n8,5;Bogen;steh\r\n3;Axt;steh\r\n", ""),
    "tabs-and-decimal-commas": ("x\tdo\n1,5\tgo\n8,5\tstay\n3\tstay\n", ""),
    "semicolons-and-points": ("x;do\n1.5;go\n8.5;stay\n3;stay\n", ""),
    "no-header": ("1.5 3 0\n2.5 9 1\n7 4 1\n", ""),
    "no-header-only-words": ("axe,near,go\nbow,far,stay\nnet,near,go\n", "header: false"),
    "faulty-header": ("a,b\n1,2,go\n9,1,stay\n5,5,go\n", "columns: [x, y, do]"),
    "target-first": ("do,x,y\ngo,1,2\nstay,9,1\ngo,5,5\n", "target: do"),
    "ignored": ("time,x,note,do\n1,1,hi,go\n2,9,,stay\n3,5,,go\n", "ignore: [time, note]"),
    "weights": ("x,w,do\n1,500,go\n9,900,stay\n5,700,go\n", "weight: w"),
    "row-counter": (",x,do\n0,1,go\n1,9,stay\n2,5,go\n", ""),
    "blank-columns": ("x,,do,\n1,,go,\n9,,stay,\n5,,go,\n", ""),
    "title": ("My guard\n\nx,y,do\n1,2,go\n9,1,stay\n5,5,go\n", ""),
    "buttons": ("x,a,b\n1,True,True\n9,False,False\n5,True,False\n", "buttons: [a, b]"),
    "axes": ("x , s , t\n1 , 0.5 , 1\n9 , -0.5 , 0\n5 , 0 , 1\n", "axes: [s, t]"),
    "chinese": ("\ufeff血,武器,行动\n1,刀,逃\n9,@枪,<b>射\n5,刀,逃\n", ""),
}


def suggest(capsys, table, fields, count):
    """Gives the task's file, and the suggested states as raw values."""
    task = Path("task.yaml")
    task.write_text(f"data: {table}\n{fields}\n")
    brain = npcbrain.train(task, BRIEF, "run").brain
    result = run(capsys, "audit", "run", "--suggest", count, "--samples", 2000, "--json")[1]
    states = [brain.raw_state(row["state"]) for row in result["suggestions"]["rows"]]
    assert len(states) == count
    return task, np.array(states)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_text_layout(tmp_path, monkeypatch, capsys, layout):
    monkeypatch.chdir(tmp_path)
    table, (text, fields) = Path("rows.csv"), LAYOUTS[layout]
    table.write_bytes(text.encode())
    task, states = suggest(capsys, table, fields, 2)
    before = load_dataset(load_task(task))
    both = load_dataset(load_task(task, {"data": ["rows.csv", "suggestions.csv"]}))
    lines = Path("suggestions.csv").read_bytes().splitlines(keepends=True)
    table.write_bytes(text.encode() + b"".join(lines[-2:]))
    for after in (both, load_dataset(load_task(task))):
        assert np.array_equal(after.states, np.r_[before.states, states])
        assert after.roles == before.roles
        assert after.weights[-1] == np.median(before.weights)
    if layout == "buttons":
        assert set(lines[-1].decode().strip().split(",")[1:]) <= {"True", "False"}


@pytest.mark.parametrize("file", ["rows.xlsx", "rows.parquet"])
def test_a_table_that_is_not_text(tmp_path, monkeypatch, capsys, file):
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame({"x": [1.5, 9.0, 4.0], "armed": [True, False, True], "do": list("aba")})
    (frame.write_excel if file.endswith("xlsx") else frame.write_parquet)(file)
    task, states = suggest(capsys, file, "", 1)
    both = load_dataset(load_task(task, {"data": [file, "suggestions.csv"]}))
    assert np.array_equal(both.states[3:], states)


DESIGNS = {
    "whole numbers": ("x,foe,do\n<3,*,a\n5..7,orc,b\n>8,elf/orc,b\n4,troll,a\n", ""),
    "decimal commas": ("x;y;do\n<=-1,5;*;a\n0,5..2;>1;b\n>2;<0,25;a\n", ""),
    "units": ("hp,far,do\n<25%,*,a\n>50%,<3 m,b\n*,>8 m,a\n", ""),
    "memory and rules": (
        "d,gone,armed,do\n<2,*,yes,b\n>5,*,*,a\n,<4,no,a\n,never,*,a\n",
        "inputs:\n  x: {type: float, min: -9, max: 9, optional: true}\n"
        "  ammo: {type: int, min: 0, max: 3}\n  armed: {}\n"
        "derived: {d: abs(x), gone: since(present(x))}\n"
        "actions: {a: {}, b: {requires: ammo > 0 and since(action == b) > 2}}",
    ),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_rows_for_a_table_of_patterns_close_its_holes(tmp_path, monkeypatch, capsys, design):
    monkeypatch.chdir(tmp_path)
    table, task, (text, fields) = Path("rows.csv"), Path("task.yaml"), DESIGNS[design]
    table.write_text(text)
    task.write_text(f"data: rows.csv\n{fields}\n")
    npcbrain.train(task, BRIEF, "run")
    options = "--suggest", 30, "--samples", 2000, "--json"
    before = run(capsys, "audit", "run", *options)[1]
    assert before["uncovered"] and before["suggestions"]["appendable"]
    header, *rows = Path("suggestions.csv").read_text().splitlines(keepends=True)
    assert text.startswith(header) and 1 < len(rows) < 10
    table.write_text(text + "".join(rows))
    npcbrain.train(task, BRIEF, "next")
    after = run(capsys, "audit", "next", *options)[1]
    assert (after["uncovered"], after["shadowed"], after["suggestions"]["rows"]) == (0, 0, [])


PLAY = "match,x,foe,move,hand,fire,aim\n" + "".join(
    f"{n // 6},{n % 5 or ''},{['orc', '', 'elf'][n % 3]},"
    f"{'ab'[n % 2]},{'cd'[n % 4 > 0]},{n % 3 % 2},{n / 9}\n"
    for n in range(24)
)
REMEMBERING = """episode: match
inputs: {x: {optional: true}, foe: {optional: true}}
derived: {quiet: since(x > 3), was: move, seen: last(x), twice: 2 * x}
groups: {move: [a, b], hand: [c, d]}
buttons: [fire]
axes: [aim]
"""


@pytest.mark.parametrize("lag", [0, 2])
def test_rows_with_memory_and_several_outputs_read_back_as_a_second_file(
    tmp_path, monkeypatch, capsys, lag
):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(PLAY)
    task, states = suggest(capsys, "rows.csv", f"{REMEMBERING}lag: {lag}", 40)
    written = pl.read_csv("suggestions.csv", infer_schema=False)
    assert "never" in written["quiet"] and "none" in written["previous move"]
    assert written["x"].null_count() and written["foe"].null_count()
    both = load_dataset(load_task(task, {"data": ["rows.csv", "suggestions.csv"]}))
    assert np.array_equal(both.states[-40:], states, equal_nan=True)
    guesses = npcbrain.Brain.load("run").decide_many(states).outputs
    assert both.targets[-40:] == pytest.approx(guesses, abs=0.001)
    text = run(capsys, "audit", "run", "--suggest", 1, "--samples", 200)[1]
    assert "name the file beside your table" in text
    assert ("each label stands 2 rows below its state" in text) == bool(lag)
