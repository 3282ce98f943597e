"""Reading tables as people save them, with every row's file and line kept for messages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import Indices, find_name, fold
from npcbrain.brain.limits import MAX_CELLS, MAX_COLUMNS, MAX_NAME_LENGTH, MAX_TABLE_BYTES
from npcbrain.tasks.cells import Column, ColumnBuilder, clean, join_columns
from npcbrain.tasks.header import find_header
from npcbrain.tasks.sheet import WORKBOOK_SUFFIXES, Row, find_separator, text_rows, workbook_rows

_BLOCK_CELLS = 1 << 17
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Hints:
    """What a task or a brain knows about its tables."""

    columns: Sequence[str] = ()  # replaces the header
    known: Collection[str] = ()  # names to expect in the header
    header: bool | None = None
    sheet: str | None = None


@dataclass
class Table:
    names: list[str]
    columns: list[Column]
    paths: list[Path]
    files: Indices  # [rows]: an index into `paths`
    lines: Indices  # [rows]
    separator: str | None = None  # None for a workbook or Parquet
    decimal_comma: bool = False
    has_header: bool = True
    warnings: list[str] = field(default_factory=list)
    lacking: dict[str, Path] = field(default_factory=dict)  # columns that one of the files lacks

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int, column: str | None = None) -> str:
        where = f"{self.paths[self.files[row]]}, line {self.lines[row]}"
        return where if column is None else f"{where}, column {column!r}"

    def short_place(self, row: int) -> str:
        return f"{self.paths[self.files[row]].name}, line {self.lines[row]}"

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

    def column(self, name: str) -> Column:
        name = self.own_name(name)
        if name in self.lacking:
            raise UserError(
                f"{self.lacking[name]} has no column {name!r}, which another of the files has. "
                "Add it there, or ignore it."
            )
        return self.columns[self.names.index(name)]


def read_tables(paths: Sequence[Path], hints: Hints | None = None) -> Table:
    """Several files as one table. Their columns match by name."""
    size = sum(path.stat().st_size for path in paths if path.is_file())
    if size > MAX_TABLE_BYTES:
        raise UserError(
            f"{listing(paths, 3)}: {size >> 20:,} MiB of tables is past the limit of "
            f"{MAX_TABLE_BYTES >> 20:,} MiB. Use fewer rows."
        )
    tables = [read_table(path, hints) for path in paths]
    whole = tables[0]
    if len(tables) == 1:
        return whole
    for table in tables[1:]:
        whole.warnings += table.warnings
        whole.lacking |= {name: table.paths[0] for name in whole.names if not table.has(name)}
    joined = [
        column if name in whole.lacking else join_columns([table.column(name) for table in tables])
        for name, column in zip(whole.names, whole.columns, strict=True)
    ]
    for table in tables[1:]:
        for name, column in zip(table.names, table.columns, strict=True):
            if not whole.has(name):
                whole.lacking[name] = paths[0]
                whole.names.insert(0, name)  # at the front, since the last column is the target
                joined.insert(0, column)
    whole.columns = joined
    whole.files = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    whole.lines = np.concatenate([table.lines for table in tables])
    whole.paths = list(paths)
    return whole


def read_table(path: Path, hints: Hints | None = None) -> Table:
    """CSV, TSV, space-separated, a workbook or Parquet."""
    hints = hints or Hints()
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    table = Table([], [], [path], np.zeros(0, np.int64), np.zeros(0, np.int64))
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        names = _read_parquet(table)
    elif suffix in WORKBOOK_SUFFIXES:
        names = _read_rows(table, workbook_rows(path, hints.sheet, table.warnings), hints)
    else:
        table.separator = find_separator(path)
        names = _read_rows(table, text_rows(path, table.separator), hints)
    table.files = np.zeros(len(table), np.int64)
    _name_columns(table, names, hints)
    return table


def _check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise UserError(f"{path} has more than {MAX_CELLS:,} cells, the limit. Use fewer rows.")
    if not rows:
        raise UserError(f"{path} has no rows of data. Add one example per row.")


def _read_parquet(table: Table) -> list[str]:
    path = table.paths[0]
    try:
        lazy = pl.scan_parquet(path, glob=False)
        schema = lazy.collect_schema()
        _check_size(path, lazy.select(pl.len()).collect().item(), len(schema))
        names = [name for name, kind in schema.items() if not kind.is_nested()]
        frame = lazy.select(pl.nth(schema.names().index(name)) for name in names).collect()
        builder = ColumnBuilder(len(names), ".")
        for block in frame.iter_slices(max(1, _BLOCK_CELLS // max(len(names), 1))):
            by_column = pl.concat([column.cast(pl.String).fill_null("") for column in block])
            builder.add(
                by_column.gather(np.arange(len(by_column)).reshape(len(names), -1).T.ravel())
            )
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{path} is not readable Parquet ({str(error).splitlines()[0]}).") from None
    if nested := [name for name in schema if name not in names]:
        table.warnings.append(f"{path.name}: columns of lists were left out: {listing(nested)}.")
    table.columns = builder.finish()
    table.lines = np.arange(1, len(frame) + 1)
    return names


def _read_rows(table: Table, rows: Iterator[Row], hints: Hints) -> list[str]:
    """Fills in the columns and lines, and returns the header's cells."""
    path = table.paths[0]
    sample = list(islice(rows, _SAMPLE_ROWS))
    _check_size(path, len(sample), max((len(cells) for _, cells in sample), default=0))
    at, start = find_header([cells for _, cells in sample], hints.known)
    if hints.header is not None and hints.header != (at is not None):
        at, start = (start, start + 1) if hints.header else (None, at or 0)
    header = [] if at is None else sample[at][1]
    table.has_header = at is not None
    data = sample[start:]
    _check_size(path, len(data), 1)
    names = list(header)
    if names and names[0].startswith("# "):
        names[0] = names[0][2:]
    elif names[:1] == ["#"] and len(names) > len(data[0][1]):
        del names[0]
    widths = Counter(len(cells) for _, cells in data)
    width = len(names) if len(names) in widths else widths.most_common(1)[0][0]
    if not names:
        width = len(data[0][1])
    model_line = next(line for line, cells in data if len(cells) == width)
    # With decimal commas, no number has a point, and most rows have more fields than they should.
    comma_hint = ""
    if table.separator == "," and not any("." in cell for _, cells in data for cell in cells):
        comma_hint = (
            " If its numbers have decimal commas (0,5), the comma is both the separator and the "
            "decimal mark, which cannot be undone: save it with semicolons, or with decimal points."
        )
    needed = max((i + 1 for i, name in enumerate(names) if name.strip()), default=0)
    used = max(i + 1 for _, cells in data for i, cell in enumerate(cells) if cell.strip())
    if at is not None and not hints.columns and (needed > width or len(names) < used <= width):
        raise UserError(
            f"{path}, line {sample[at][0]}: the header has {needed} names, but the rows have "
            f"{width} fields. Mend the header, or name all columns with `columns:` in the task."
            + (comma_hint if needed < width else "")
        )

    builder = ColumnBuilder(width, "," if table.separator == ";" else ".")
    lines: list[int] = []
    block: list[str] = []
    short: Row | None = None

    def ragged(row: Row) -> UserError:
        return UserError(
            f"{path}, line {row[0]} has {len(row[1])} fields, but line {model_line} has {width}."
            + (
                comma_hint
                if comma_hint and len(row[1]) != 1
                else " Give every row the same fields."
            )
        )

    for line, cells in chain(data, rows):
        if cells == header or (len(cells) != width and cells[0].startswith("#")):
            continue  # the header again, where logs were joined; or a comment
        if short:
            raise ragged(short)
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                raise ragged((line, cells))
            if len(cells) < max(used, needed) and len(cells) < width:
                short = (line, cells)
                continue
            cells = [*cells, *[""] * width][:width]
        block += cells
        lines.append(line)
        if len(block) >= _BLOCK_CELLS:
            _check_size(path, len(lines), width)
            builder.add(pl.Series(block, dtype=pl.String))
            block.clear()
    if short:
        table.warnings.append(
            f"{path.name}, line {short[0]}: the last row is cut off "
            f"({len(short[1])} of {width} fields), and was left out."
        )
    _check_size(path, len(lines), width)
    if block:
        builder.add(pl.Series(block, dtype=pl.String))
    table.columns = builder.finish()
    table.decimal_comma = builder.decimal_marks == {","}
    table.lines = np.array(lines, np.int64)
    return names


def _name_columns(table: Table, header: list[str], hints: Hints) -> None:
    path = table.paths[0]
    header = [clean(name) for name in header] + [""] * len(table.columns)
    kept = [(n, c) for n, c in zip(header, table.columns, strict=False) if n or not c.is_blank]
    given = {fold(name) for name in hints.columns}
    if given and not given.issuperset(fold(name) for name in header if name):
        given.clear()
    if hints.columns and not (given and all(name for name, _ in kept)):
        if len(hints.columns) == len(kept):
            kept = [(name, column) for name, (_, column) in zip(hints.columns, kept, strict=True)]
            table.names, table.columns = [n for n, _ in kept], [c for _, c in kept]
            return
        raise UserError(
            f"{path} has {len(kept)} columns, but the task's `columns` names {len(hints.columns)}."
        )
    if table.has_header and re.fullmatch(r"|Unnamed: 0", kept[0][0]):
        counter = kept[0][1].numbers
        if len(kept) > 1 and (np.diff(counter) == 1).all():
            del kept[0]
    table.names = [name or f"column{number}" for number, (name, _) in enumerate(kept, start=1)]
    table.columns = [column for _, column in kept]
    for name, count in Counter(table.names).items():
        if count > 1:
            raise UserError(f"{path}: {count} columns are called {name!r}. Rename all but one.")
        if len(name) > MAX_NAME_LENGTH:
            raise UserError(
                f"{path}: the name {name[:30]!r}… is over {MAX_NAME_LENGTH} characters."
            )
