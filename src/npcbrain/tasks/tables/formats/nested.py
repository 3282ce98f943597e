"""Records of nested values, as JSON and Parquet hold them, made flat."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.limits import MAX_COLUMNS, MAX_NESTING
from npcbrain.tasks.tables.column import Column, column_of, join_columns
from npcbrain.tasks.tables.table import BLOCK_ROWS, Table, check_size

_VALUE, _OBJECT = -1, -2  # A list's shape is its length.
_SPELLED = {"None": "", "[]": "", "{}": "", "True": "true", "False": "false", "nan": "NaN"}


def read_parquet(path: Path, lists: Collection[str]) -> Table:
    import polars

    try:
        lazy = polars.scan_parquet(path, glob=False)
        check_size(path, lazy.select(polars.len()).collect().item(), len(lazy.collect_schema()))
        table = read_records(path, enumerate(lazy.collect().iter_rows(named=True), start=1), lists)
    except polars.exceptions.PolarsError as error:
        raise UserError(f"{path} is not readable Parquet ({str(error).splitlines()[0]}).") from None
    # A data frame often carries more than a log.
    aside = {name: "bytes or uneven lists" for name in table.names if table.cells(name).fault}
    return replace(table, aside=aside, keyed=False)


def read_records(
    path: Path, records: Iterable[tuple[int, dict[str, Any]]], lists: Collection[str] = ()
) -> Table:
    """An object's fields become `name.field`, and a list's items `name.0`, `name.1` and so on.

    Only those `lists`, and lists of objects, may vary in length.
    """
    lines: list[int] = []
    shapes: dict[str, int] = {}
    faults: dict[str, tuple[int, str]] = {}  # by name: the row, and the reason
    parts: dict[str, list[Column]] = {}

    def flatten(keys: list[str], values: list[Any], group: str) -> Iterator[tuple[str, Column]]:
        if len(keys) > MAX_NESTING:
            raise RecursionError
        name, own = ".".join(keys), list(map(_shape, values))
        first = next(filter(None, own), 0 if 0 in own else None)
        if first is None:
            return
        shape = shapes.setdefault(name, first)
        sizes = [size for size in own if size is not None]
        if min(sizes) >= 0 and (name in lists or _has_objects(values)):
            own = [shape := max(sizes)]
        # Lua writes [] for an empty object too.
        if others := set(own) - ({None, shape, 0} if shape < 0 else {None, shape}):
            row = min(map(own.index, others))
            reason = f"{name!r} changes between a value, a list and an object. Give it one shape"
            if min(shape, own[row] or 0) >= 0:
                reason = (
                    f"the length of the list {name!r} changes from {shape} to {own[row]}. Record "
                    "as many values in every row, give it `type: list` in a task"
                )
            faults.setdefault(name, (len(lines) + row, reason))
        elif shape > MAX_COLUMNS:
            faults[name] = 0, f"{name!r} is past the limit of {MAX_COLUMNS:,} columns. Shorten it"
        elif shape == _OBJECT:
            fields = dict.fromkeys(key for value in values for key in value or ())
            check_size(path, 1, len(fields))
            for key in fields:
                inner = [value.get(key) if value else None for value in values]
                yield from flatten([*keys, key], inner, group)
        elif shape >= 0:
            for index in range(shape):
                inner = [value[index] if value and index < len(value) else None for value in values]
                yield from flatten([*keys, str(index)], inner, group or name)
        elif bytes in map(type, values):
            faults[name] = 0, f"{name!r} holds raw bytes. Store it as numbers or as text"
        else:
            yield name, replace(_column(values), group=group)

    rest = iter(records)
    try:
        while block := list(islice(rest, BLOCK_ROWS)):
            found = dict(flatten([], [record for _, record in block], ""))
            for name in parts | found:
                own = parts.setdefault(name, [Column.of_word(len(lines), "")])
                own.append(found.get(name) or Column.of_word(len(block), ""))
            lines += [line for line, _ in block]
            check_size(path, len(lines), len(parts))
        "".join(
            [*parts, *(text for own in parts.values() for part in own for text in part.texts)]
        ).encode()
    except RecursionError:
        raise UserError(f"{path} nests more than {MAX_NESTING} deep, which is the limit.") from None
    except UnicodeError:
        raise UserError(f"{path} has an escape that is only half a character.") from None
    check_size(path, len(lines) if parts or faults else 0, 1)

    table = replace(Table.of(path, [], [], lines), keyed=True)
    if (np.diff(lines) <= 0).any():
        table.lines, table.by_record = np.arange(1, len(lines) + 1), (path,)
    for name, (row, reason) in faults.items():
        fault = f"{table.place(row)}: {reason}, or leave it out with task.ignore=[{name}]."
        table.names.append(name)
        table.columns.append(Column.of_word(len(lines), "?", fault))
    for name in parts:
        if not any(f"{name}.".startswith(f"{faulty}.") for faulty in faults):
            table.names.append(name)
            table.columns.append(join_columns(parts[name]))
    return table


def _has_objects(lists: list[Any]) -> bool:
    """Or nothing at all."""
    return all(type(items[0]) is dict for items in lists if items)


def _shape(value: Any) -> int | None:
    if type(value) is list:
        return len(value)
    if type(value) is dict:
        return _OBJECT if value else None
    return None if value is None else _VALUE


def _column(values: list[Any]) -> Column:
    """Values are read as text, so that they follow the same rules as in any other table."""
    if set(map(type, values)) == {float} and np.isfinite(numbers := np.array(values)).all():
        return Column.of_numbers(numbers)
    return column_of(list(map(_text, values)))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    text = str(value.total_seconds() if isinstance(value, timedelta) else value)
    return _SPELLED.get(text, text)
