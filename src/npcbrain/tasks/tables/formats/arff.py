"""Weka's ARFF, dense or sparse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from npcbrain.brain.errors import UserError, listing
from npcbrain.tasks.tables.table import Row, Table, cut_off, table_of
from npcbrain.tasks.tables.text import lines_of

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{},]|[^\s{},%]+""")
_TYPES = ("numeric", "real", "integer", "string", "date")
_Attribute = tuple[str, list[str]]  # its name, and its values if it is nominal


def read_arff(path: Path, text: str, warnings: list[str]) -> Table:
    lines = enumerate(lines_of(text), start=1)
    attributes = _attributes(path, lines)
    # The line that no line end closes may be cut off.
    last = 0 if text.endswith(("\n", "\r")) else sum(1 for _ in lines_of(text))

    def rows() -> Iterator[Row]:
        for number, line in lines:
            try:
                if tokens := _tokens(line):
                    yield number, _cells(tokens, attributes)
            except UserError as fault:
                if number != last:
                    raise UserError(f"{path}, line {number}: {fault}.") from None
                warnings.append(cut_off(path, number, str(fault)))

    table = table_of(path, [name for name, _ in attributes], rows())
    pairs = zip(table.columns, attributes, strict=True)
    table.columns = [replace(column, nominal=bool(values)) for column, (_, values) in pairs]
    return table


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token != "," and token[0] != "%"]


def _value(token: str) -> str:
    """A missing value becomes an empty cell."""
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1])
    return "" if token == "?" else token


def _attributes(path: Path, lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        tokens = _tokens(line)
        while "{" in tokens and "}" not in tokens and (more := next(lines, None)):
            tokens += _tokens(more[1])
        keyword = tokens[0].lower() if tokens else "@relation"
        if keyword == "@data" and attributes:
            return attributes
        if keyword == "@attribute" and len(tokens) > 2 and tokens[2].lower() in ("{", *_TYPES):
            values = tokens[3:-1] if tokens[2] == "{" else []
            attributes.append((_value(tokens[1]), list(map(_value, values))))
        elif keyword != "@relation":
            raise UserError(
                f"{path}, line {number}: expected `@attribute NAME TYPE` or, after those, `@data`. "
                f"The types are {listing(_TYPES)} and {{a,b}}."
            )
    raise UserError(f"{path} is no ARFF file: it has no `@data` line.")


def _cells(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    cells, width = list(map(_value, tokens)), len(attributes)
    if "{" in tokens[1:]:
        raise UserError("it has a weight in braces. Make that an attribute, named in task.weight")
    if tokens[0] == "{":
        given = dict(zip(tokens[1:-1:2], cells[2:-1:2], strict=False))
        cells = [given.pop(str(n), (*values, "0")[0]) for n, (_, values) in enumerate(attributes)]
        if given or tokens[-1] != "}" or len(tokens) % 2:
            raise UserError(f"a sparse row is {{INDEX VALUE, …}}, with indices below {width}")
    if len(cells) != width:
        raise UserError(f"it has {len(cells)} values for {width} attributes")
    for cell, (name, values) in zip(cells, attributes, strict=True):
        if cell and values and cell not in values:
            raise UserError(f"{cell[:60]!r} is no value of {name!r}, which has {listing(values)}")
    return cells
