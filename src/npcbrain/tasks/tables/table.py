"""Reading tables as people save them, with every row's file and line kept for messages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import Flags, Indices, find_name, fold
from npcbrain.brain.limits import MAX_NAME_LENGTH, MAX_TABLE_BYTES
from npcbrain.tasks.tables import margins
from npcbrain.tasks.tables.cells import Column, clean, join_columns
from npcbrain.tasks.tables.formats.arff import looks_like_arff, read_arff
from npcbrain.tasks.tables.formats.fann import looks_like_fann, read_fann
from npcbrain.tasks.tables.formats.frames import PARQUET_SUFFIXES, read_parquet
from npcbrain.tasks.tables.formats.records import JSON_SUFFIXES, looks_like_json, read_json
from npcbrain.tasks.tables.formats.rows import read_rows
from npcbrain.tasks.tables.formats.workbook import WORKBOOK_SUFFIXES, workbook_rows
from npcbrain.tasks.tables.grid import Grid, NoRows, check_size
from npcbrain.tasks.tables.hints import Hints
from npcbrain.tasks.tables.quantities import Quantities, read_quantities
from npcbrain.tasks.tables.sheet import rows_of, separator_of
from npcbrain.tasks.tables.text import read_text
from npcbrain.tasks.tables.totals import drop_totals
from npcbrain.tasks.tables.vectors import split_vector


@dataclass
class Table:
    names: list[str]
    columns: list[Column]
    paths: list[Path]
    files: Indices  # [rows]: an index into `paths`
    lines: Indices  # [rows]
    separator: str | None = None  # None unless it is delimited text
    decimal_comma: bool = False
    has_header: bool = True
    warnings: list[str] = field(default_factory=list)
    lacked_by: dict[str, list[int]] = field(default_factory=dict)  # the files without a column
    aside: dict[str, str] = field(default_factory=dict)  # columns that hold no input, and what
    keyed: bool = False  # the order of the columns means nothing, as in JSON
    counted_in: dict[Path, str] = field(default_factory=dict)  # what `lines` counts, if not lines
    encoding: str | None = None  # as the task or the brain named it
    _quantities: dict[str, Quantities | None] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int, column: str | None = None) -> str:
        where = f"{self.paths[self.files[row]]}, {self._line(row)}"
        return where if column is None else f"{where}, column {column!r}"

    def short_place(self, row: int) -> str:
        return f"{self.paths[self.files[row]].name}, {self._line(row)}"

    def _line(self, row: int) -> str:
        return f"{self.counted_in.get(self.paths[self.files[row]], 'line')} {self.lines[row]}"

    def has(self, name: str) -> bool:
        return find_name(clean(name), self.names) is not None

    def own_name(self, name: str) -> str:
        """A column's name as the table spells it."""
        index = find_name(clean(name), self.names)
        if index is None:
            fix = suggestion(name, self.names)
            if not self.has_header:
                fix = "It has no header: add one, or name its columns with `columns:` in the task."
            raise UserError(f"{self.paths[0]} has no column {name!r}. {fix}")
        return self.names[index]

    def column(self, name: str, partial: bool = False) -> Column:
        """With `partial`, a file may lack it, and its cells there are empty."""
        name = self.own_name(name)
        if name in self.lacked_by and not partial:
            raise UserError(
                f"{self.paths[self.lacked_by[name][0]]} has no column {name!r}, which another of "
                "the files has. Add it there, or ignore it."
            )
        column = self.columns[self.names.index(name)]
        if column.fault:
            raise UserError(column.fault)
        return column

    def cells(self, name: str) -> Column:
        """A column as it stands, faulty or not."""
        return self.columns[self.names.index(self.own_name(name))]

    def with_columns(self, added: dict[str, Column]) -> Table:
        """They go in front, since the last column is the target."""
        return replace(self, names=[*added, *self.names], columns=[*added.values(), *self.columns])

    def having(self, rows: Flags) -> Table:
        """Those rows alone."""
        columns = [column.keep(rows) for column in self.columns]
        files, lines = self.files[rows], self.lines[rows]
        return replace(self, columns=columns, files=files, lines=lines, _quantities={})

    def only(self, name: str, rows: Flags) -> Table:
        """Those rows of one column."""
        names, columns = [self.own_name(name)], [self.column(name, partial=True)]
        return replace(self, names=names, columns=columns, lacked_by={}).having(rows)

    def parts(self, name: str) -> list[str]:
        """The columns that came of a vector, a list or an object called `name`."""
        return [own for own in self.names if fold(own).startswith(f"{fold(name)}.")]

    def quantities(self, name: str) -> Quantities | None:
        """The column read as numbers with a unit, if it holds such."""
        if name not in self._quantities:
            mark = "," if self.decimal_comma else "."
            self._quantities[name] = read_quantities(self.column(name), mark, self.separator)
        return self._quantities[name]

    def release(self) -> None:
        """Frees the cells. Names and places remain."""
        self.columns, self._quantities = [], {}


def read_tables(paths: Sequence[Path], hints: Hints | None = None) -> Table:
    """Several files as one table. Their columns match by name."""
    size = sum(path.stat().st_size for path in paths if path.is_file())
    if size > MAX_TABLE_BYTES:
        raise UserError(
            f"{listing(paths, 3)}: {size >> 20:,} MiB of tables is past the limit of "
            f"{MAX_TABLE_BYTES >> 20:,} MiB. Use fewer rows."
        )
    tables, empty = [], []
    for path in paths:
        try:
            tables.append(read_table(path, hints))
        except NoRows:
            empty.append(path.name)
            if len(empty) == len(paths):
                raise
    whole = tables[0]
    if empty:
        whole.warnings.append(f"No rows are in {listing(empty)}: left out as empty.")
    if len(tables) == 1:
        return whole
    for table in tables[1:]:
        whole.warnings += table.warnings
        whole.aside |= table.aside
        whole.counted_in |= table.counted_in
    names = list(whole.names)
    for name in (name for table in tables[1:] for name in table.names):
        if find_name(name, names) is None:
            names.insert(0, name)  # at the front, since the last column is the target
    lacks = {name: [n for n, table in enumerate(tables) if not table.has(name)] for name in names}
    whole.lacked_by = {name: files for name, files in lacks.items() if files}
    whole.columns = [join_columns([_raw(table, name) for table in tables]) for name in names]
    whole.names = names
    whole.files = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    whole.lines = np.concatenate([table.lines for table in tables])
    whole.paths = [table.paths[0] for table in tables]
    return whole


def _raw(table: Table, name: str) -> Column:
    return table.cells(name) if table.has(name) else Column.of_word(len(table), "")


def is_delimited(path: Path) -> bool:
    """By its name: whether it is text with one row per line, to which rows can be added."""
    others = (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *JSON_SUFFIXES, ".arff")
    return path.suffix.lower() not in others


def read_table(path: Path, hints: Hints | None = None) -> Table:
    """Delimited text, JSON, JSON Lines, ARFF, FANN's training format, a workbook or Parquet."""
    hints = hints or Hints()
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    warnings: list[str] = []
    grid, separator = _read_grid(path, hints, warnings)
    table = Table(
        [], [], [path], np.zeros(len(grid.lines), np.int64), grid.lines, separator,
        grid.decimal_comma, grid.has_header, warnings, keyed=grid.keyed,
        counted_in={path: grid.unit}, encoding=hints.encoding,
    )  # fmt: skip
    _name_columns(table, grid, hints)
    _split_vectors(table, hints)
    if path.suffix.lower() in PARQUET_SUFFIXES:  # A data frame often carries more than a log.
        pairs = zip(table.names, table.columns, strict=True)
        table.aside |= {name: "bytes or uneven lists" for name, column in pairs if column.fault}
    for name, count in Counter(table.names).items():
        if count > 1:
            raise UserError(f"{path}: {count} columns are called {name!r}. Rename all but one.")
        if len(name) > MAX_NAME_LENGTH:
            raise UserError(
                f"{path}: the name {name[:30]!r}… is over {MAX_NAME_LENGTH} characters."
            )
    return table


def _read_grid(path: Path, hints: Hints, warnings: list[str]) -> tuple[Grid, str | None]:
    """The file's columns, and its separator if it is delimited text."""
    suffix, separator = path.suffix.lower(), None
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(path), None
    if suffix in WORKBOOK_SUFFIXES:
        rows = workbook_rows(path, hints.sheet, warnings, hints.known)
        grid = read_rows(path, rows, None, hints, warnings)
    else:
        text = read_text(path, hints.encoding, warnings)
        check_size(path, len(text) and not text.isspace(), 1)
        if suffix in JSON_SUFFIXES or looks_like_json(text):
            return read_json(path, text, hints.sheet, warnings), None
        if suffix == ".arff" or looks_like_arff(text):
            return read_arff(path, text, warnings), None
        if looks_like_fann(path, text):
            return read_fann(path, text, warnings), None
        separator = separator_of(path, text)
        rows = rows_of(path, text, separator)
        grid = read_rows(path, rows, separator, hints, warnings)
        if not text.endswith(("\n", "\r")):
            margins.drop_cut_word(path, grid, hints.labels, warnings)
        margins.drop_remarks(path, grid, hints.labels, warnings)
    drop_totals(path, grid, hints.labels, warnings)
    return grid, separator


def _name_columns(table: Table, grid: Grid, hints: Hints) -> None:
    path, count = table.paths[0], len(grid.columns)
    header = [clean(name) for name in grid.names] + [""] * count
    side = margins.side_columns(header[:count], grid.columns, grid.has_header)
    places = [n for n, column in enumerate(grid.columns) if header[n] or not column.is_blank]
    names = [header[place] for place in places]
    given = {fold(name) for name in hints.columns}
    if given and not (all(names) and given.issuperset(map(fold, filter(None, header)))):
        if len(hints.columns) != len(places):
            places = [place for place in places if place not in side]
        if len(hints.columns) != len(places):
            raise UserError(
                f"{path} has {len(names)} columns, but the task's `columns` names "
                f"{len(hints.columns)}."
            )
        names = list(hints.columns)
    elif grid.has_header and len(names) > 1 and re.fullmatch(r"|Unnamed: 0", names[0]):
        wanted = (names[0] or "column1") in (*hints.known, *hints.verbatim)
        if not wanted and margins.is_row_counter(grid.columns[places[0]]):
            del names[0], places[0]
    table.names = [name or f"column{number}" for number, name in enumerate(names, start=1)]
    table.columns = [grid.columns[place] for place in places]
    table.aside = {name: side[n] for name, n in zip(table.names, places, strict=True) if n in side}


def _split_vectors(table: Table, hints: Hints) -> None:
    verbatim, labels = {*map(fold, hints.verbatim), *map(fold, table.aside)}, set(hints.labels)
    pairs: list[tuple[str, Column]] = []
    for name, column in zip(table.names, table.columns, strict=True):
        whole = fold(name) in verbatim or not labels.isdisjoint(column.words)
        pairs += [(name, column)] if whole else split_vector(name, column, table.place).items()
    check_size(table.paths[0], len(table), len(pairs))
    table.names, table.columns = [name for name, _ in pairs], [column for _, column in pairs]
