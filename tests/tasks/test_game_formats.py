"""JSON, ARFF, FANN's format, Parquet and encodings."""

import json
from datetime import timedelta

import polars as pl
import pytest

from npcbrain import UserError

ROWS = [
    {"hp": 0.9, "foe": "orc", "action": "attack"},
    {"hp": 0.25, "foe": "dark elf", "action": "flee"},
    {"hp": 1, "foe": "orc", "action": "attack"},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
COLUMNS = {key: [row[key] for row in ROWS] for key in ROWS[0]}
CELLS = [list(row.values()) for row in ROWS]
ARFF = """% a guard
@RELATION 'the guard'
@attribute hp REAL
@attribute 'foe' { 'dark elf', orc }
@attribute action {attack,flee} % last
@data
"""
CSV = "hp,foe,action\n0.9,orc,attack\n0.25,dark elf,flee\n1,orc,attack\n"
SAME = {
    "lines.jsonl": LINES,
    "lines.txt": LINES.replace("\n", "\r\n\r\n"),
    "list.json": json.dumps(ROWS),
    "indented.json": "// recorded\n" + json.dumps(ROWS, indent=2),
    "sorted_keys.json": json.dumps(ROWS, sort_keys=True),
    "left_open.json": "[\n" + LINES.replace("\n", ",\n"),
    "one_after_another.json": "".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"version": 1, "run": {"steps": ROWS}}, indent=1),
    "episodes.json": json.dumps([ROWS[:2], ROWS[2:]]),
    "columns.json": json.dumps(COLUMNS),
    "cells.json": json.dumps([list(COLUMNS), *CELLS]),
    "cells.jsonl": "\n".join(map(json.dumps, [list(COLUMNS), *CELLS])),
    "pandas.json": json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
    "pandas_index.json": json.dumps(dict(enumerate(ROWS))),
    "pandas_split.json": json.dumps({"columns": list(COLUMNS), "index": [0, 1, 2], "data": CELLS}),
    "dense.arff": ARFF + "0.9,orc,attack\n% why\n0.25, 'dark elf', flee\n1,\"orc\",attack",
    "sparse.txt": ARFF + "{0 0.9, 1 orc}\n{0 0.25,2 flee}\n{0 1, 1 'orc'}\n",
    "little.csv": ("\ufeff" + CSV).encode("utf-16-le"),
    "big.jsonl": ("\ufeff" + LINES).encode("utf-16-be"),
}


def names(parts):
    return [part.name for part in parts]


def assert_rows(dataset):
    by_name = dict(zip(names(dataset.inputs), dataset.states.T.tolist(), strict=True))
    assert by_name == {"hp": pytest.approx([0.9, 0.25, 1]), "foe": [1, 0, 1]}
    assert names(dataset.head.outputs) == ["attack", "flee"]
    assert dataset.targets.tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", SAME)
def test_every_format_gives_the_same_rows(read, name):
    dataset = read(SAME[name], name)
    assert_rows(dataset)
    assert not dataset.table.warnings


CUT = {
    "a.jsonl": LINES + '{"hp": 0.5, "foe": "o',
    "a.json": json.dumps(ROWS, indent=1)[:-2] + ',\n {\n  "hp": 0.',
    "a.arff": SAME["dense.arff"] + "\n0.5,orc,att",
    "nul.jsonl": LINES + '{"hp' + "\0" * 9,
    "nul.csv": CSV + "0.5,orc,flee" + "\0" * 9,
    "word.csv": CSV + "0.5,orc,att",
    "nothing.csv": CSV + "0.5,orc,",
    "quote.csv": CSV + '0.5,orc,"fl',
}


@pytest.mark.parametrize("name", CUT)
def test_a_log_that_stops_within_a_row(read, name):
    dataset = read(CUT[name], name)
    assert_rows(dataset)
    (warning,) = dataset.table.warnings
    assert "the last row is cut off" in warning


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"version": 2}\n' + LINES, "line 1: left out as a heading"),
        (json.dumps([{"id": 1, "steps": ROWS[:1]}, {"id": 2, "steps": ROWS[1:]}]), "'steps'"),
        (json.dumps({"players": [{"id": 1}], "rows": ROWS}), "not from players"),
    ],
    ids=["heading", "episodes", "two lists"],
)
def test_json_that_holds_more_than_its_rows(read, text, told):
    dataset = read(text, "log.json")
    assert_rows(dataset)
    (warning,) = dataset.table.warnings
    assert told in warning


def test_nested_values_become_columns_and_a_one_hot_list_is_one_target(read):
    rows = [
        {"me": {"at": [n, -n], "armed": n > 0}, "rats": [{"x": 2 * n}], "keys": hot}
        for n, hot in enumerate([[1, 0, 0], [0, 0, 1], [0, 1, 0]])
    ]
    for target in ({}, {"target": "keys"}):
        dataset = read(json.dumps(rows), "log.json", **target)
        assert names(dataset.inputs) == ["me.at.0", "me.at.1", "me.armed", "rats.0.x"]
        assert dataset.states[2].tolist() == [2, -2, 1, 4]
        assert (dataset.head.kind, dataset.targets.tolist()) == ("actions", [0, 2, 1])
    assert names(read(None, "log.json", ignore="me").inputs) == ["rats.0.x"]


def test_an_object_called_action_holds_the_controls(read):
    rows = [{"action": {"steer": n / 4, "gas": 0.5}, "speed": n} for n in range(3)]
    assert names(read(json.dumps(rows), "log.json").head.axes) == ["action.steer", "action.gas"]


def test_many_keys_keep_their_order(read):
    rows = [{f"k{99 - key}": key + row for key in range(50)} for row in range(2)]
    assert names(read(json.dumps(rows), "log.json").inputs) == list(rows[0])[:-1]


def test_what_cannot_be_read_matters_only_where_it_is_used(read):
    log = (
        '{"a": [1], "b": 1, "c": Infinity, "d": {}, "hp": true, "do": "NaN go"}\n'
        '{"a": [], "b": {"x": 1}, "c": 1, "d": [[1], 2], "hp": 0, "do": "stay"}\n'
    )
    dataset = read(log, "log.jsonl", ignore=list("abcd"))
    assert dataset.states.tolist() == [[1], [0]]
    assert names(dataset.head.actions) == ["NaN go", "stay"]


FAULTY = {
    "character.csv": ((CSV + "0.5,orc,逃").encode()[:-1], "line 5: unexpected end.*Delete that"),
    "escape.jsonl": (LINES.replace("dark", r"\ud83d"), "half a character"),
    "ragged.jsonl": (
        '{"s": {"rats": [1]}, "a": 1}\n\n{"s": {"rats": []}, "a": 0}',
        r"line 3: the length of the list 's\.rats' changes from 1 to 0",
    ),
    "ragged.json": ('[{"r": [[1]], "a": 1}, {"r": [[1, 2]], "a": 0}]', r"record 2: .*'r\.0'"),
    "shape.jsonl": ('{"p": 1, "a": 1}\n{"p": [1], "a": 0}', "line 2: 'p' changes"),
    "lacking.jsonl": (LINES.replace('"hp": 0.25, ', ""), "line 2, column 'hp': the cell is empty"),
    "nan.jsonl": (LINES.replace("0.25", "NaN"), "line 2, column 'hp': 'NaN' is not"),
    "broken.jsonl": (LINES.replace('"flee"}', '"flee"'), "line 2 is not valid JSON"),
    "python.jsonl": (LINES.replace('"', "'"), "line 1 is not valid JSON"),
    "numbers.json": ("[1, 2, 3]", "is no example"),
    "empty.json": ("[]", "no rows"),
    "uneven.json": ('{"x": [1, 2, 3], "y": [1, 2]}', "x has 3, y has 2"),
    "deep.json": ('{"a":' * 99 + "1" + "}" * 99, "nests more than 32"),
    "deeper.json": ("[" * 99_999, "nests more than 32"),
    "wide.jsonl": ("".join(f'{{"k{n}": 1}}\n' for n in range(9999)), "the limit is 1,024"),
    "unknown.arff": (ARFF + "1,troll,flee\n", "line 7: 'troll' is no value of 'foe'"),
    "missing.arff": (ARFF + "1,orc,flee\n1,?,attack\n", "line 8, column 'foe': the cell is empty"),
    "short.arff": (ARFF + "1,orc\n", "line 7: it has 2 values for 3"),
    "index.arff": (ARFF + "{7 1}\n", "line 7: a sparse row"),
    "type.arff": (ARFF.replace("REAL", "relational"), "line 3: expected"),
    "pair.data": ("2 2 1\n0 1\n1\n0\n1 0 1\n", "starts on line 4"),
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_file_is_refused_with_its_place_and_cause(read, name):
    with pytest.raises(UserError, match=FAULTY[name][1]):
        read(FAULTY[name][0], name)


def test_a_nominal_attribute_of_numbers_is_a_category(read):
    text = "@relation r\n@attribute shell {0,1,2}\n@attribute do {a,b}\n@data\n0,a\n2,b\n"
    assert read(text, "crab.arff").inputs[0].values == ("0", "2")


@pytest.mark.parametrize(
    ("text", "kind", "targets"),
    [
        ("2 3 2\n1 2 3\n1 0\n4 5 6\n0 1\n", "actions", [0, 1]),
        ("2 3 2\n\n1 2 3 \n-1 1\n\n4 5 6\n1 -1", "actions", [1, 0]),
        ("2 3 2\n1 2 3 1 1\n4 5 6 0 1\n", "buttons", [[1, 1], [0, 1]]),
        ("2 3 3\n1 2 3\n.5 0 1\n4 5 6\n0 0 1\n", "axes", [[0.5, 0, 1], [0, 0, 1]]),
        ("2 3 1\n1 2 3\n-1\n4 5 6\n1\n", "actions", [0, 1]),
    ],
)
def test_fanns_first_line_says_where_the_outputs_begin(read, text, kind, targets):
    dataset = read(text, "pairs.data")
    assert dataset.states.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert (dataset.head.kind, dataset.targets.tolist()) == (kind, targets)


def test_three_columns_of_whole_numbers_are_not_fanns_format(read):
    assert len(read("2 3 1\n4 5 0\n1 1 1\n", "log.data")) == 3
    assert "announces 9 pairs" in read("9 1 1\n1\n0\n2\n1\n", "log.txt").table.warnings[0]


def test_parquet_with_lists_durations_and_bytes(read, tmp_path):
    waits = [timedelta(seconds=1.5), timedelta(days=1)]
    columns = {"at": [[1, 2], [3, 4]], "wait": waits, "raw": [b"\xff", b""], "do": ["a", "b"]}
    pl.DataFrame(columns).write_parquet(tmp_path / "log.parquet")
    dataset = read(None, "log.parquet")
    assert dataset.states.tolist() == [[1, 2, 1.5], [3, 4, 86400]]
    assert "'raw'" in dataset.table.warnings[0]
    pl.DataFrame({"at": columns["at"]}).write_parquet(tmp_path / "log.parquet")
    with pytest.raises(UserError, match="no input columns"):
        read(None, "log.parquet")


@pytest.mark.parametrize(("word", "encoding"), [("Kröte", "cp1252"), ("攻击", "gbk")])
def test_an_encoding_is_named_and_never_guessed(read, word, encoding):
    content = f"hp,action\n1,go\n2,{word}\n".encode(encoding)
    with pytest.raises(UserError, match=r"see line 3.*task\.encoding="):
        read(content)
    assert word in names(read(content, encoding=encoding).head.actions)
    with pytest.raises(UserError, match="no encoding 'klingon'"):
        read(content, encoding="klingon")


def test_empty_logs_among_others_are_left_out_aloud(read, tmp_path):
    for name, text in {"1.csv": "", "2.csv": CSV, "3.csv": "hp,foe,action\n"}.items():
        (tmp_path / name).write_text(text)
    dataset = read(None, "*.csv")
    assert_rows(dataset)
    assert dataset.table.short_place(0) == "2.csv, line 2"
    assert "1.csv, 3.csv" in dataset.table.warnings[0]
