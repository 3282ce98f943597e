"""JSON and JSON Lines.

Polars reads the records, against a schema from one pass of `json`. Its own inference would
shuffle an object of over 32 keys, and it names no line when it fails.
"""

from __future__ import annotations

import io
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from npcbrain.brain.errors import UserError
from npcbrain.brain.limits import MAX_COLUMNS, MAX_NESTING
from npcbrain.tasks.tables.formats.frames import add_frame, unreadable
from npcbrain.tasks.tables.formats.json_layouts import find_records
from npcbrain.tasks.tables.grid import Grid, check_size

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_START = re.compile(r'\s*\[?\s*\{\s*"[^"\n]*"\s*:')
_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*")|(NaN|-?Infinity)')


def looks_like_json(text: str) -> bool:
    return bool(_START.match(text))


def read_json(path: Path, text: str, sheet: str | None, warnings: list[str]) -> Grid:
    shape, texts = _Shape(path), io.BytesIO()
    lines: list[int] = []
    try:
        for line, value, source in find_records(path, text, sheet, warnings):
            shape.add(value, len(lines))
            if not source or "\n" in source or "\r" in source:
                source = json.dumps(value)
            if "NaN" in source or "Infinity" in source:  # Python writes them, and JSON has neither.
                source = _NOT_FINITE.sub(lambda found: found[1] or f'"{found[2]}"', source)
            texts.write(f"{source}\n".encode())
            lines.append(line)
        check_size(path, len(lines), len(shape.fields))
        grid = Grid([], [], np.array(lines, np.int64), keyed=True)
        if (np.diff(grid.lines) <= 0).any():
            grid.lines, grid.unit = np.arange(1, len(lines) + 1), "record"
        if schema := shape.schema(shape.root, ()):
            texts.seek(0)
            add_frame(path, grid, pl.read_ndjson(texts, schema=schema))
    except RecursionError:
        raise shape.too_deep() from None
    except (pl.exceptions.PolarsError, UnicodeError) as error:
        raise UserError(f"{path} is not readable JSON ({str(error).splitlines()[0]}).") from None
    for keys, row in shape.clashes.items():
        name = ".".join(keys)
        reason = f"{name!r} changes between a value, a list and an object. Give it one shape"
        grid.names.insert(0, name)
        grid.columns.insert(0, unreadable(path, grid, row, name, reason))
    check_size(path, len(lines) if grid.columns else 0, 1)
    return grid


class _Shape:
    """All keys in their order: a dict for an object, [item] for a list, and `str` for a value."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.root: dict[str, Any] = {}
        self.fields: set[tuple[str, ...]] = set()
        self.clashes: dict[tuple[str, ...], int] = {}  # keys → the row where their shape changes

    def add(self, record: dict[str, Any], row: int) -> None:
        self._merge(self.root, record, (), row, 0)

    def _merge(self, shape: Any, value: Any, keys: tuple[str, ...], row: int, depth: int) -> Any:
        kind = type(value)
        if value is None or (kind in (dict, list) and not value):  # Lua writes {} for [] too.
            return shape
        if depth > MAX_NESTING:
            raise self.too_deep()
        fresh: Any = {} if kind is dict else [None] if kind is list else str
        shape = fresh if shape is None else shape
        if type(shape) is not type(fresh):
            self.clashes.setdefault(keys, row)
        elif kind is dict:
            for key, item in value.items():
                known = shape.get(key)
                if known is str and type(item) is not dict and type(item) is not list:
                    continue
                if known is None:
                    self.fields.add((*keys, key))
                    if len(self.fields) > 2 * MAX_COLUMNS:  # Objects count too, besides columns.
                        check_size(self.path, 1, len(self.fields))
                shape[key] = self._merge(known, item, (*keys, key), row, depth + 1)
        elif kind is list:
            for item in value:
                if shape[0] is not str or type(item) is dict or type(item) is list:
                    shape[0] = self._merge(shape[0], item, keys, row, depth + 1)
        return shape

    def schema(self, shape: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
        """Values are read as text, so that they follow the same rules as in any other table."""
        parts = {key: part for key, part in shape.items() if (*keys, key) not in self.clashes}
        return {key: self._type(part, (*keys, key)) for key, part in parts.items() if part}

    def _type(self, shape: Any, keys: tuple[str, ...]) -> Any:
        if isinstance(shape, list):
            return pl.List(self._type(shape[0], keys))
        fields = isinstance(shape, dict) and self.schema(shape, keys)
        return pl.Struct(fields) if fields else pl.String

    def too_deep(self) -> UserError:
        return UserError(f"{self.path} nests more than {MAX_NESTING} deep, which is the limit.")
