"""What a format's reader gives: columns, with the line of each row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Flags, Indices
from npcbrain.brain.limits import MAX_CELLS, MAX_COLUMNS
from npcbrain.tasks.tables.cells import Column, ColumnBuilder

Row = tuple[int, list[str]]  # the line number, from 1, and the cells
BLOCK_CELLS = 1 << 17


@dataclass
class Grid:
    names: list[str]  # as the file gives them: maybe too few, or empty
    columns: list[Column]
    lines: Indices  # [rows]
    has_header: bool = True
    decimal_comma: bool = False
    keyed: bool = False  # the order of the columns means nothing, as in JSON
    unit: str = "line"  # what `lines` counts

    def keep(self, rows: Flags) -> None:
        if not rows.all():
            self.columns = [column.keep(rows) for column in self.columns]
            self.lines = self.lines[rows]


class NoRows(UserError):
    """Among several files, this is only a warning."""


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise UserError(f"{path} has more than {MAX_CELLS:,} cells, the limit. Use fewer rows.")
    if not rows:
        raise NoRows(f"{path} has no rows of data. Add one example per row.")


def build(path: Path, rows: Iterable[Row], builder: ColumnBuilder) -> tuple[list[Column], Indices]:
    """The columns and line numbers of rows that are all as wide as `builder`."""
    width, rest = len(builder.parts), iter(rows)
    lines: list[int] = []
    while True:
        block: list[str] = []
        for line, cells in islice(rest, max(1, BLOCK_CELLS // width)):
            block += cells
            lines.append(line)
        check_size(path, len(lines), width)
        if not block:
            return builder.finish(), np.array(lines, np.int64)
        builder.add(pl.Series(block, dtype=pl.String))


def left_out(path: Path, lines: Sequence[int], what: str) -> list[str]:
    """A warning about lines that are no examples, if there are any."""
    place = f"{path.name}, line{'s' * (len(lines) > 1)} {listing(lines, 8)}"
    return [f"{place}: left out as {what}."] * bool(len(lines))


def cut_off(path: Path, line: int, sign: str) -> str:
    return f"{path.name}, line {line}: the last row is cut off ({sign}), and was left out."
