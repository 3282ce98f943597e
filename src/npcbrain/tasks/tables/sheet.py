"""Rows of text cells from a text file, each with its line number."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from npcbrain.brain.errors import UserError
from npcbrain.tasks.tables.grid import Row
from npcbrain.tasks.tables.spelling import CLOSING, NUMBER, OPENING, PARTS, is_commented
from npcbrain.tasks.tables.text import lines_of

SEPARATORS = "\t;|, "  # in the order that settles a tie
_LONGEST_LINE = 1 << 20
_BRACKETED = re.compile(rf"(?<![\w.(\[{{<]){OPENING}{PARTS}{CLOSING}")


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if reader.line_num > start and strict:
                _check_line_breaks(cells, separator, start, reader.line_num)
            if cells and (cells[0].strip() or any(map(str.strip, cells))):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" not in str(error):
            raise
        raise csv.Error(f'line {start} has a huge cell, or opens a quote (") too many') from None


def _check_line_breaks(cells: list[str], separator: str, start: int, end: int) -> None:
    """A cell may hold line breaks, but one that holds whole rows comes of a stray quote."""
    if cells[-1].endswith("\n"):
        raise csv.Error(f'line {start} opens a quote (") that is never closed')
    gaps = len(cells) - 1  # the separators of one row
    for cell in cells:
        first, *others = cell.split("\n")
        if not others:
            continue
        # Two broken rows leave one row's separators between their quotes. Prose has a space after
        # its commas, and those are not counted.
        inside = len(re.findall(rf"{re.escape(separator)}(?! )", cell))
        exact = (first + others[-1]).count(separator) == gaps
        if separator == " ":
            inside = 0
        if gaps and (inside >= gaps or (exact and (gaps > 1 or separator != " "))):
            raise csv.Error(f'line {start} opens a quote (") that only line {end} closes')


def _tidiness(lines: list[str], separator: str) -> float:
    """0 to 1: the rows split into equally many cells, and no other separator is left in those."""
    try:
        rows = [cells for _, cells in _split(lines, separator, strict=False)]
    except csv.Error:
        return 0.0
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if 2 * widths.total() < len(rows) - 3 or not widths:  # three rows may be a title
        return 0.0
    cells = [cell.strip() for row in rows if len(row) > 1 for cell in row[:50]]
    untidy = re.compile(r"[\t;|,]|[0-9] +[-+]?[0-9]")
    tidy = sum(bool(NUMBER.fullmatch(cell)) or not untidy.search(cell) for cell in cells)
    return tidy / len(cells) * (widths.total() + max(widths.values())) / (2 * len(rows))


def _sample(text: str) -> list[str]:
    return list(islice(filter(str.strip, lines_of(text)), 100))


def separator_of(path: Path, text: str) -> str:
    lines = _sample(text)
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise UserError(f"{path} has a line of over a million characters, so it is no table.")
    # A semicolon at the start of a line may be the separator after an empty cell.
    plain = [line for line in lines if line[0] == ";" or not is_commented(line)]
    lines = [_BRACKETED.sub("0", line) for line in (plain if len(plain) > 2 else lines)]
    scores = {mark: _tidiness(lines, mark) for mark in SEPARATORS}
    # Vectors without brackets, as in `1.5, 2.5;go`, split tidily too, but not like their header.
    for mark in SEPARATORS[:3]:
        if len(lines) > 1 and len({line.count(mark) for line in lines}) == 1 and mark in lines[0]:
            scores[mark] = max(scores[mark], 0.99)
    best = max(SEPARATORS, key=scores.__getitem__)
    return best if scores[best] else ","


def _with_vectors_quoted(text: str, separator: str) -> Iterator[str]:
    """Games print `(1.0, 2.0)` into a line as it is, though it holds the separator."""
    gap = re.escape(separator) + r"\t" * (separator == " ")
    opening = OPENING.replace(" ?", "") if separator == " " else OPENING
    bare = re.compile(rf'"[^"]*"|(?<![^{gap}])( *{opening}{PARTS}{CLOSING})(?= *(?:[{gap}]|$))')
    if not any(separator in found for line in _sample(text) for found in bare.findall(line)):
        return lines_of(text)

    def quoted(match: re.Match[str]) -> str:
        return '"' + match[1].replace('"', '""') + '"' if match[1] else match[0]

    return (bare.sub(quoted, line) for line in lines_of(text))


def rows_of(path: Path, text: str, separator: str) -> Iterator[Row]:
    """Blank rows are left out."""
    try:
        yield from _split(_with_vectors_quoted(text, separator), separator, strict=True)
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Check that its quotes come in pairs.") from None
