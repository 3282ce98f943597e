import csv
import io
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from npcbrain import UserError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task

CLEAN = """\
range,armed,foe,action
1.5,1,orc,attack
20.25,0,elf,wait
3,0,orc,flee
-0.5,1,elf,wait
12,1,orc,attack
"""
STATES = [[1.5, 1, 1], [20.25, 0, 0], [3, 0, 1], [-0.5, 1, 0], [12, 1, 1]]
TARGETS = [0, 2, 1, 2, 0]
HEADER, _, BODY = CLEAN.partition("\n")


def assert_clean(dataset):
    assert dataset.states.tolist() == STATES
    assert dataset.targets.tolist() == TARGETS
    assert [spec.type for spec in dataset.inputs] == ["float", "bool", "category"]
    assert [action.name for action in dataset.head.actions] == ["attack", "flee", "wait"]


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaced commas": CLEAN.replace(",", " , "),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("20.25", '"20,25"')
    .replace("-0.5", '"-0,5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "a title": "Guard moves\nlevel 2,,,\n\n" + CLEAN,
    "a title over spaces": "Moves of the guard on level two\n" + CLEAN.replace(",", " "),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "no header": BODY,
    "the header twice": CLEAN.replace("3,0", f"{HEADER}\n3,0"),
    "words for flags": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",no,"),
    "other letter case": CLEAN.replace("12,1,orc", "12,1,Orc"),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "an empty first column": "," + CLEAN.replace("\n", "\n,")[:-1],
    "a row counter": "".join(f"{n or ''},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
    "Chinese names": "距离,武器,敌人,动作\n" + BODY,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert_clean(read(SAVED_AS[form]))


def test_a_workbook_with_a_title_and_an_empty_first_sheet(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "moves.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("moves")
        sheet.write(0, 0, "Guard moves")
        sheet.write_row(2, 1, HEADER.split(","))
        for number, line in enumerate(BODY.splitlines(), start=3):
            distance, armed, *words = line.split(",")
            sheet.write_row(number, 1, [float(distance), armed == "1", *words])
    dataset = read(None, "moves.xlsx")
    assert_clean(dataset)
    assert dataset.table.lines.tolist() == [4, 5, 6, 7, 8]


def test_parquet(read, tmp_path):
    frame = pl.read_csv(io.StringIO(CLEAN))
    frame.cast({"armed": pl.Boolean, "foe": pl.Categorical}).write_parquet(tmp_path / "m.parquet")
    assert_clean(read(None, "m.parquet"))


def test_several_files_match_by_name_in_any_order_and_case(read, tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(CLEAN.splitlines()[:4]))
    (tmp_path / "b.csv").write_text("ACTION;Foe;armed;range\nwait;elf;1;-0,5\nattack;orc;1;12\n")
    dataset = read(None, "*.csv")
    assert_clean(dataset)
    assert dataset.table.short_place(4) == "b.csv, line 3"


names = st.text("abcXYZ_é距", min_size=2, max_size=6).map("n{}".format)


@given(
    st.lists(names, min_size=2, max_size=5, unique_by=str.lower),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(0, 10**6),
)
def test_what_pythons_csv_writer_wrote_comes_back(tmp_path_factory, header, mark, quoting, seed):
    random = np.random.default_rng(seed)
    shape = (random.integers(2, 9), len(header) - 1)
    numbers = random.normal(size=shape) * 10.0 ** random.integers(-9, 9, shape)
    actions = random.choice(["go, now", 'say "hi"', "a;b", "等待"], len(numbers)).tolist()
    file = tmp_path_factory.mktemp("table") / "moves.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        rows = [[*row, action] for row, action in zip(numbers.tolist(), actions, strict=True)]
        csv.writer(stream, delimiter=mark, quoting=quoting).writerows([header, *rows])
    dataset = load_dataset(load_task(file))
    assert np.array_equal(dataset.states, numbers.astype(np.float32))
    assert [dataset.head.actions[index].name for index in dataset.targets] == actions


def test_blocks_join_up_and_lines_count_through_them(read, monkeypatch):
    monkeypatch.setattr("npcbrain.tasks.tables.table.BLOCK_ROWS", 2)
    assert_clean(read(CLEAN))
    with pytest.raises(UserError, match="line 6, column 'range'"):
        read(CLEAN.replace("12,", "twelve,"))


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (
            CLEAN.replace("3,0,orc", "3,,orc"),
            r"moves\.csv, line 4, column 'armed': the cell is emp",
        ),
        ("Title\n\n" + CLEAN.replace("flee", ""), "line 6, column 'action': the cell is empty"),
        (CLEAN.replace("20.25", "2O"), "line 3, column 'range': '2O' is not a plain number"),
        (CLEAN.replace("20.25", "NaN"), "line 3, column 'range'"),
        (CLEAN.replace("20.25", "1e50"), "line 3, column 'range': the number is too large"),
        (CLEAN.replace("20.25", '"1,200"'), "line 3, column 'range'.*thousands"),
        (CLEAN.replace("3,0,orc,flee", "3,0"), "line 4 has 2 fields"),
        ("0,5,1,1\n0,25,0,5,0\n1,0,1\n", "line 2 has 5 fields.*both the separator and the decimal"),
        ("a,b\n1,2,3\n4,5,6\n", "line 1: the header has 2 names, but the rows have 3"),
        (CLEAN.replace("foe", "armed"), "2 columns are called 'armed'"),
        (CLEAN.replace("flee", '"flee'), "line 4 opens a quote"),
        (CLEAN.encode("utf-16-le"), "not UTF-8.*task.encoding="),
        ("距离,动作\n1,跑\n".encode("gbk"), "not UTF-8"),
        (HEADER, "no rows"),
        ("", "no rows"),
        ("action\nflee\nwait\n", "no input columns"),
    ],
    ids=range(16),
)
def test_a_faulty_table_is_refused_with_its_place_and_cause(read, content, told):
    with pytest.raises(UserError, match=told):
        read(content)


@pytest.mark.parametrize("name", ["moves.xlsx", "moves.parquet"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(UserError, match=r"is not (a )?readable"):
        read(CLEAN, name)


def test_a_task_mends_a_short_header_and_a_cut_last_row_is_dropped_aloud(read):
    dataset = read("range,armed,foe\n" + BODY + "7,1", columns=HEADER.split(","))
    assert_clean(dataset)
    assert "line 7: the last row is cut off" in dataset.table.warnings[0]


def test_input_past_a_limit_is_refused(read, tmp_path):
    with pytest.raises(UserError, match="1,025 columns; the limit is 1,024"):
        read(("1," * 1024 + "1\n") * 2)
    with pytest.raises(UserError, match=r"257 different values; the limit .* is 256"):
        read("foe,action\n" + "".join(f"foe{n},a{n % 2}\n" for n in range(257)))
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)  # a hole, which takes no room
    with pytest.raises(UserError, match="past the limit of 1,024 MiB"):
        read(None, "huge.csv")


def test_delimited_text_and_json_load_no_polars(tmp_path):
    (tmp_path / "a.csv").write_text("hp,action\n1,go\n")
    (tmp_path / "b.jsonl").write_text('{"hp": 2, "action": "stay"}\n')
    script = """
import sys
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import make_task
assert len(load_dataset(make_task({"name": "x", "data": "*.*"}))) == 2
assert "polars" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_records_join_up_across_blocks(read, monkeypatch):
    monkeypatch.setattr("npcbrain.tasks.tables.formats.nested.BLOCK_ROWS", 2)
    rows = [{"at": [n, 0.5], "action": "ab"[n % 2]} for n in range(5)]
    assert read(json.dumps(rows), "log.json").states.tolist() == [row["at"] for row in rows]
    rows[4]["at"].pop()
    with pytest.raises(UserError, match=r"record 5: .* changes from 2 to 1"):
        read(json.dumps(rows), "log.json")
