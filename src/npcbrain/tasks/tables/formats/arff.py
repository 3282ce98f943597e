"""Weka's ARFF, dense or sparse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from npcbrain.brain.errors import UserError, listing
from npcbrain.tasks.tables.cells import ColumnBuilder
from npcbrain.tasks.tables.grid import Grid, Row, build, check_size, cut_off
from npcbrain.tasks.tables.text import lines_of

_START = re.compile(r"(?:\s|%[^\r\n]*[\r\n])*@(?:relation|attribute)\s", re.IGNORECASE)
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{},]|[^\s{},%]+""")
_NOT_PLAIN = re.compile(r"""['"%{\s]""")
_TYPES = ("numeric", "real", "integer", "string", "date")
_Attribute = tuple[str, list[str]]  # its name, and its values if it is nominal


def looks_like_arff(text: str) -> bool:
    return bool(_START.match(text))


def read_arff(path: Path, text: str, warnings: list[str]) -> Grid:
    lines = enumerate(lines_of(text), start=1)
    attributes = _attributes(path, lines)
    check_size(path, 1, len(attributes))
    last = 0 if text.endswith(("\n", "\r")) else sum(1 for _ in lines_of(text))
    rows = _rows(path, lines, attributes, last, warnings)
    columns, numbers = build(path, rows, ColumnBuilder(len(attributes), "."))
    pairs = zip(columns, attributes, strict=True)
    columns = [replace(column, nominal=bool(values)) for column, (_, values) in pairs]
    return Grid([name for name, _ in attributes], columns, numbers)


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


def _rows(
    path: Path,
    lines: Iterator[tuple[int, str]],
    attributes: list[_Attribute],
    last: int,  # the line that no line end closes, or 0
    warnings: list[str],
) -> Iterator[Row]:
    zeros = [values[0] if values else "0" for _, values in attributes]  # what sparse rows omit
    nominal = [(n, {"", *values}) for n, (_, values) in enumerate(attributes) if values]
    for number, line in lines:
        tokens = _tokens(line) if _NOT_PLAIN.search(line) or not line else line.split(",")
        if not tokens:
            continue
        cells, fault = list(map(_value, tokens)), ""
        if "{" in tokens[1:]:
            fault = "it has a weight in braces. Make that an attribute, and name it in task.weight"
        elif tokens[0] == "{":
            places, given, cells = tokens[1:-1:2], cells[2:-1:2], list(zeros)
            known = all(place.isdecimal() and int(place[:9]) < len(zeros) for place in places)
            if tokens[-1] == "}" and len(tokens) % 2 == 0 and known:
                for index, cell in zip(places, given, strict=True):
                    cells[int(index)] = cell
            else:
                fault = f"a sparse row is {{INDEX VALUE, …}}, with indices below {len(zeros)}"
        elif len(cells) != len(zeros):
            fault = f"it has {len(cells)} values for {len(zeros)} attributes"
        for place, allowed in () if fault else nominal:
            if cells[place] not in allowed:
                name, values = attributes[place]
                fault = (
                    f"{cells[place][:60]!r} is no value of {name!r}, which has {listing(values)}"
                )
        if fault and number == last:
            warnings.append(cut_off(path, number, fault))
        elif fault:
            raise UserError(f"{path}, line {number}: {fault}.")
        else:
            yield number, cells
