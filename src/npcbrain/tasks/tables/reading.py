"""Reading tables as people save them, in any format."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import find_name, fold
from npcbrain.brain.limits import MAX_NAME_LENGTH, MAX_TABLE_BYTES
from npcbrain.tasks.tables import margins
from npcbrain.tasks.tables.column import Column, clean, join_columns, with_unit
from npcbrain.tasks.tables.formats import arff, fann, json_records, nested, recordings, workbook
from npcbrain.tasks.tables.table import Hints, NoRows, Table, check_size
from npcbrain.tasks.tables.text import delimited_rows, read_text
from npcbrain.tasks.tables.vectors import split_vector

NOTES = re.compile(
    r"(note|comment|remark|annotation|description)s?|why|notiz(en)?|kommentar|bemerkung|备注|備考|примечание"
)
_COUNTER = re.compile(r"index|idx|id|row|#|no\.|nr\.?|№|序号")
_FRAMES_COUNTER = re.compile(r"level_0|__index_level_\d__|unnamed: .*")
_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm", ".xls", ".ods"), (".parquet", ".pq")
_JSON, _NUMPY = (".json", ".jsonl", ".ndjson"), (".npz", ".npy")


def is_delimited(path: Path) -> bool:
    """By its name: whether it is text with one row per line, to which rows can be added."""
    return path.suffix.lower() not in (*_WORKBOOKS, *_PARQUET, *_JSON, *_NUMPY, ".arff", ".demo")


def read_tables(paths: Sequence[Path], hints: Hints) -> Table:
    """Several files as one table. Their columns match by name."""
    size = sum(path.stat().st_size for path in paths if path.is_file())
    if size > MAX_TABLE_BYTES:
        raise UserError(
            f"{listing(paths, 3)}: {size >> 20:,} MiB of tables is past the limit of "
            f"{MAX_TABLE_BYTES >> 20:,} MiB. Use fewer rows."
        )
    tables, empty, warnings = [], [], list[str]()
    for path in paths:
        try:
            table = _read_file(path, hints, warnings)
        except NoRows:
            empty.append(path.name)
            if len(empty) == len(paths):
                raise
        else:
            _name_columns(table, hints)
            tables.append(table)
    if empty:
        warnings.append(f"No rows are in {listing(empty)}: left out as empty.")
    whole = _joined(tables) if len(tables) > 1 else tables[0]
    columns = [with_unit(column, whole.separator) for column in whole.columns]
    return replace(whole, columns=columns, warnings=warnings)


def _joined(tables: list[Table]) -> Table:
    names = list(tables[0].names)
    for name in (name for table in tables for name in table.names):
        if find_name(name, names) is None:
            names.insert(0, name)  # at the front, since the last column is the target
    lacks = {name: [n for n, table in enumerate(tables) if not table.has(name)] for name in names}
    tables = [table.filled([n for n in names if not table.has(n)], "") for table in tables]
    return replace(
        tables[0],
        names=names,
        columns=[join_columns([table.cells(name) for table in tables]) for name in names],
        paths=[table.paths[0] for table in tables],
        files=np.repeat(np.arange(len(tables)), list(map(len, tables))),
        lines=np.concatenate([table.lines for table in tables]),
        lacked_by={name: files for name, files in lacks.items() if files},
        aside={name: what for table in tables for name, what in table.aside.items()},
        by_record=tuple(path for table in tables for path in table.by_record),
    )


def _read_file(path: Path, hints: Hints, warnings: list[str]) -> Table:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        return nested.read_parquet(path, hints.lists)
    if suffix in _NUMPY:
        return recordings.read_numpy(path)
    if suffix == ".demo":
        return recordings.read_demo(path, warnings)
    if suffix in _WORKBOOKS:
        rows = workbook.sheet_rows(path, hints, warnings)
        table = margins.read_rows(path, rows, None, hints, warnings)
        return margins.without_totals(table, hints.labels, warnings)

    text = read_text(path, hints.encoding, warnings)
    check_size(path, bool(re.search(r"\S", text)), 1)
    if re.match(r"(\s*\[){4}", text):
        with suppress(json.JSONDecodeError, RecursionError):
            if recordings.is_godots(episodes := json.loads(text)):
                return recordings.read_godots(path, episodes)
    if suffix in _JSON or re.match(r'\s*\[?\s*\{\s*"[^"\n]*"\s*:', text):
        records = json_records.records(path, text, hints.sheet, warnings)
        return nested.read_records(path, records, hints.lists)
    if suffix == ".arff" or re.match(r"(?i)(?:\s|%[^\r\n]*[\r\n])*@(relation|attribute)\s", text):
        return arff.read_arff(path, text, warnings)
    if re.match(r"\s*\d{1,12}([ \t]+[1-9]\d{0,8}){2}[ \t]*[\r\n]", text) and fann.is_fann(
        path, text
    ):
        return fann.read_fann(path, text, warnings)
    table = margins.read_rows(path, *delimited_rows(path, text), hints, warnings)
    table.line_end = "\r\n" if re.match(r".*\r\n", text) else "\n"
    if not text.endswith(("\n", "\r")):
        table = margins.without_cut_word(table, hints.labels, warnings)
    margins.drop_remarks(table, hints.labels, warnings)
    return margins.without_totals(table, hints.labels, warnings)


def _name_columns(table: Table, hints: Hints) -> None:
    """Leaves out those with neither a name nor a cell, and splits those of vectors."""
    path, header = table.paths[0], list(map(clean, table.names))
    side = _side_columns(table, header)
    names = {n: name for n, name in enumerate(header) if name or not table.columns[n].is_blank}
    given = set(map(fold, hints.columns))
    if given and not given.issuperset(map(fold, names.values())):
        places = [n for n in names if len(names) == len(hints.columns) or n not in side]
        if len(places) != len(hints.columns):
            raise UserError(
                f"{path} has {len(names)} columns, but the task's `columns` names "
                f"{len(hints.columns)}."
            )
        names = dict(zip(places, hints.columns, strict=True))
    elif table.has_header and len(names) > 1 and names[first := min(names)] in ("", "Unnamed: 0"):
        wanted = (names[first] or "column1") in (*hints.known, *hints.verbatim)
        if not wanted and _is_counter(table.columns[first]):
            table.next_number = int(table.columns[first].plain[-1]) + 1
            del names[first]
    names = {n: name or f"column{count}" for count, (n, name) in enumerate(names.items(), start=1)}
    table.fields = tuple(names.get(place, "") for place in range(len(header)))
    table.aside |= {name: side[place] for place, name in names.items() if place in side}

    verbatim, pairs = set(map(fold, [*hints.verbatim, *table.aside])), list[tuple[str, Column]]()
    for place, name in names.items():
        column = table.columns[place]
        whole = fold(name) in verbatim or not set(hints.labels).isdisjoint(map(fold, column.words))
        pairs += [(name, column)] if whole else split_vector(name, column, table.place).items()
    check_size(path, len(table), len(pairs))
    table.names, table.columns = [name for name, _ in pairs], [column for _, column in pairs]
    for name, count in Counter(table.names).items():
        if count > 1:
            raise UserError(f"{path}: {count} columns are called {name!r}. Rename all but one.")
        if len(name) > MAX_NAME_LENGTH:
            raise UserError(
                f"{path}: the name {name[:30]!r}… is over {MAX_NAME_LENGTH} characters."
            )


def _is_counter(column: Column) -> bool:
    """Rows may have been filtered, shuffled or joined since a data frame numbered them."""
    numbers = column.plain
    if not len(numbers) or any(column.words) or ((numbers < 0) | (numbers % 1 != 0)).any():
        return False
    return len(np.unique(numbers)) == len(numbers) or bool((np.diff(numbers) > 0).mean() > 0.6)


def _side_columns(table: Table, header: list[str]) -> dict[int, str]:
    """The places of columns that hold no input, with what they hold."""
    found, begun, apart = {}, False, False
    for place, (name, column) in enumerate(zip(map(fold, header), table.columns, strict=True)):
        if column.is_blank and not name:
            apart = begun
            continue
        begun, blanks = True, column.words[""]
        if (apart or (table.has_header and not name)) and 2 * blanks >= len(table):
            # Ones among blanks mark an action.
            if not name or any(column.words) or (column.plain != 1).any():
                found[place] = "notes"
        elif blanks and NOTES.fullmatch(name):
            found[place] = "notes"
        elif len(header) > 2 and (_COUNTER.fullmatch(name) or _FRAMES_COUNTER.fullmatch(name)):
            leads = place == 0 and len(table) > 2 and (np.diff(column.plain) > 0).all()
            if _is_counter(column) and (leads or _FRAMES_COUNTER.fullmatch(name)):
                found[place] = "a row counter"
    return found
