"""Named columns, with every row's file and line kept for messages."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import Flags, Indices, find_name, fold
from npcbrain.brain.limits import MAX_CELLS, MAX_COLUMNS
from npcbrain.tasks.tables.column import Column, clean, column_of, decimal_marks, join_columns

Row = tuple[int, list[str]]  # the line, from 1, and the cells
BLOCK_ROWS = 2048  # are read at a time, so that memory stays bounded


@dataclass(frozen=True)
class Hints:
    """What a task or a brain knows about its tables."""

    columns: Sequence[str] = ()  # replaces the header
    known: Collection[str] = ()  # names to expect in the header
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None  # of a text file that has no byte-order mark
    labels: Collection[str] = ()  # folded actions and categories: never a note, or cut off
    verbatim: Collection[str] = ()  # columns to leave as they stand: categories and ignored ones
    lists: Collection[str] = ()  # whose length may vary, even if their items are no objects


@dataclass
class Table:
    names: list[str]
    columns: list[Column]
    paths: list[Path]
    files: Indices  # [rows]: an index into `paths`
    lines: Indices  # [rows]
    warnings: list[str] = field(default_factory=list)
    lacked_by: dict[str, list[int]] = field(default_factory=dict)  # the files without a column
    aside: dict[str, str] = field(default_factory=dict)  # columns that hold no input, and what
    by_record: tuple[Path, ...] = ()  # files whose records share lines, and so are counted instead
    keyed: bool = False  # The order of the columns means nothing, as in JSON.
    items: dict[str, Table] = field(default_factory=dict)  # by list; see `lists.gathered`
    says: dict[str, Any] = field(default_factory=dict)  # what its format tells, as a task's fields
    # How the first file is written, if it is delimited text:
    separator: str | None = None
    decimal_comma: bool = False
    has_header: bool = True
    line_end: str = "\n"
    fields: tuple[str, ...] = ()  # the column that each cell of a line is, or ""
    next_number: int | None = None  # where its first cell is a data frame's row counter

    @classmethod
    def of(cls, path: Path, names: list[str], columns: list[Column], lines: list[int]) -> Table:
        return cls(
            names, columns, [path], np.zeros(len(lines), np.int64), np.array(lines, np.int64)
        )

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        path = self.paths[self.files[row]]
        return f"{path}, {'record' if path in self.by_record else 'line'} {self.lines[row]}"

    def short_place(self, row: int) -> str:
        return Path(self.place(row)).name

    def refuse(self, name: str, rows: Flags, fault: str) -> NoReturn:
        """Names the first of the faulty rows, and the lines of others in the same file."""
        first = int(rows.argmax())
        others = self.lines[rows & (self.files == self.files[first])][1:9]
        more = f" Also check line{'s' if len(others) > 1 else ''} {listing(others)}."
        place = f"{self.place(first)}, column {self.own_name(name)!r}"
        raise UserError(f"{place}: {fault}{more if len(others) else ''}")

    def has(self, name: str) -> bool:
        return find_name(clean(name), self.names) is not None

    def index(self, name: str) -> int:
        index = find_name(clean(name), self.names)
        if index is None:
            fix = suggestion(name, self.names)
            if not self.has_header:
                fix = "It has no header: add one, or name its columns with `columns:` in the task."
            raise UserError(f"{self.paths[0]} has no column {name!r}. {fix}")
        return index

    def own_name(self, name: str) -> str:
        """A column's name as the table spells it."""
        return self.names[self.index(name)]

    def cells(self, name: str) -> Column:
        """A column as it stands, faulty or not. In a file that lacks it, its cells are empty."""
        return self.columns[self.index(name)]

    def column(self, name: str) -> Column:
        """A sound column, which every file has."""
        if files := self.lacked_by.get(self.own_name(name)):
            raise UserError(
                f"{self.paths[files[0]]} has no column {name!r}, which another of the files has. "
                "Add it there, or ignore it."
            )
        if self.cells(name).fault:
            raise UserError(self.cells(name).fault)
        return self.cells(name)

    def lacks(self, name: str) -> Flags:
        """[rows]: its file has no such column."""
        return np.isin(self.files, self.lacked_by.get(self.own_name(name), ()))

    def parts(self, name: str) -> list[str]:
        """The columns that came of a vector, a list or an object called `name`."""
        return [own for own in self.names if fold(own).startswith(f"{fold(name)}.")]

    def distinct_rows(self, names: Iterable[str]) -> int:
        """Among those columns."""
        columns = list(map(self.cells, names))
        keys = [own for each in columns for own in (each.codes, np.nan_to_num(each.numbers))]
        return len(np.unique(np.column_stack(keys), axis=0))

    def filled(self, names: Iterable[str], word: str) -> Table:
        """With further columns of one word. They go in front, since the last is the target."""
        added = dict.fromkeys(names, Column.of_word(len(self), word))
        return replace(self, names=[*added, *self.names], columns=[*added.values(), *self.columns])

    def having(self, rows: Flags | Indices) -> Table:
        columns = [column.keep(rows) for column in self.columns]
        return replace(self, columns=columns, files=self.files[rows], lines=self.lines[rows])

    def only(self, name: str, rows: Flags) -> Table:
        """Those rows of one column."""
        alone = replace(self, names=[self.own_name(name)], columns=[self.cells(name)], lacked_by={})
        return alone if rows.all() else alone.having(rows)


class NoRows(UserError):
    """Among several files, this is only a warning."""


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise UserError(f"{path} has more than {MAX_CELLS:,} cells, the limit. Use fewer rows.")
    if not rows:
        raise NoRows(f"{path} has no rows of data. Add one example per row.")


def table_of(
    path: Path, names: list[str], rows: Iterable[Row], separator: str | None = None
) -> Table:
    """From rows that all have a cell for each name."""
    width, rest, marks = len(names), iter(rows), set[str]()
    lines: list[int] = []
    parts: list[list[Column]] = [[] for _ in names]
    while True:
        block: list[str] = []
        for line, cells in islice(rest, BLOCK_ROWS):
            block += cells
            lines.append(line)
        check_size(path, len(lines), width)
        if not block:
            break
        marks = decimal_marks(block, marks)
        for place, own in enumerate(parts):
            own.append(column_of(block[place::width], separator, marks))
    table = Table.of(path, names, [join_columns(parts.pop(0)) for _ in names], lines)
    table.separator, table.decimal_comma = separator, marks == {","} if marks else separator == ";"
    return table


def left_out(path: Path, lines: Sequence[int], what: str) -> list[str]:
    """A warning about lines that are no examples, if there are any."""
    place = f"{path.name}, line{'s' if len(lines) > 1 else ''} {listing(lines, 8)}"
    return [f"{place}: left out as {what}."] if lines else []


def cut_off(path: Path, line: int, sign: str) -> str:
    return f"{path.name}, line {line}: the last row is cut off ({sign}), and was left out."
