"""Typed and nested columns, as polars reads them from Parquet and JSON, made flat."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from npcbrain.brain.errors import UserError
from npcbrain.brain.limits import MAX_COLUMNS
from npcbrain.tasks.tables.cells import Column, column_of
from npcbrain.tasks.tables.grid import Grid, check_size

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_parquet(path: Path) -> Grid:
    try:
        lazy = pl.scan_parquet(path, glob=False)
        rows = lazy.select(pl.len()).collect().item()
        check_size(path, rows, len(lazy.collect_schema()))
        grid = Grid([], [], np.arange(1, rows + 1))
        add_frame(path, grid, lazy.collect())
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{path} is not readable Parquet ({str(error).splitlines()[0]}).") from None
    return grid


def add_frame(path: Path, grid: Grid, frame: pl.DataFrame) -> None:
    """An object's fields become `name.field`, and a list's items `name.0`, `name.1` and so on."""
    for series in frame:
        for name, column in _flatten(path, grid, series.name, series, ""):
            grid.names.append(name)
            grid.columns.append(column)
            check_size(path, len(grid.lines), len(grid.columns))


def unreadable(path: Path, grid: Grid, row: int, name: str, reason: str) -> Column:
    return Column.faulty(
        len(grid.lines),
        f"{path}, {grid.unit} {grid.lines[row]}: {reason}, or leave it out with "
        f"task.ignore=[{name}].",
    )


def _flatten(
    path: Path, grid: Grid, name: str, series: pl.Series, group: str
) -> Iterator[tuple[str, Column]]:
    kind = series.dtype
    if isinstance(kind, pl.Struct):
        for part in series.struct.unnest() if kind.fields else ():
            yield from _flatten(path, grid, f"{name}.{part.name}", part, group)
    elif isinstance(kind, pl.List | pl.Array):
        lists = series.arr.to_list() if isinstance(kind, pl.Array) else series
        lengths = lists.list.len()
        first = next(iter(lengths.drop_nulls()), 0)
        if changed := (lengths != first).arg_true().head(1).to_list():
            reason = (
                f"the length of the list {name!r} changes from {first} to {lengths[changed[0]]}. "
                "A net takes a fixed number of values: record as many in every row"
            )
            yield name, unreadable(path, grid, changed[0], name, reason)
        elif first > MAX_COLUMNS:
            reason = f"the list {name!r} is past the limit of {MAX_COLUMNS:,} columns. Shorten it"
            yield name, unreadable(path, grid, 0, name, reason)
        else:
            for n in range(first):
                yield from _flatten(path, grid, f"{name}.{n}", lists.list.get(n), group or name)
    elif kind in (pl.Binary, pl.Object):
        reason = f"{name!r} holds raw bytes. Store it as numbers or as text"
        yield name, unreadable(path, grid, 0, name, reason)
    else:
        if kind == pl.Duration:
            series = series.dt.total_microseconds() / 1e6  # seconds
        yield name, replace(column_of(series.cast(pl.String)), group=group)
