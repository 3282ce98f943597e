"""Finding the header: of the rows above the first example, the one that is most like one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from npcbrain.brain.fields import BOOLEAN_WORDS, fold
from npcbrain.tasks.tables.conditions import resembles_condition
from npcbrain.tasks.tables.spelling import MISSING, NUMBER, is_commented, is_target_name, is_value

_MOST_TITLE_ROWS = 30
_TELLING_ROWS = 20  # Among so many, a value of the first row would come again.


class Top(NamedTuple):
    row: int  # the index of the header, or else of the first example
    is_header: bool
    is_sure: bool = True


def filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def numeric_places(rows: list[list[str]]) -> list[int]:
    """The columns in which most rows have a number of some kind."""
    shares = Counter(n for row in rows for n, cell in enumerate(row) if is_value(cell))
    return [place for place, count in shares.items() if 2 * count > len(rows)]


def named_row(sample: list[list[str]], known: Collection[str]) -> int | None:
    """The index of the row that holds most of the `known` names."""
    names = set(map(fold, known))
    words = {name for name in names if not is_value(name)}
    for index, row in enumerate(sample[:_MOST_TITLE_ROWS]):
        cells = set(map(fold, row)) - {""}
        # A vector's parts, such as pos.x, stand under one name.
        found = sum(name in cells or name.rpartition(".")[0] in cells for name in words)
        if 2 * found > len(words) or (len(names) > 1 and names <= cells):
            return index
    return None


def find_top(sample: list[list[str]], known: Collection[str]) -> Top:
    """`known` are names that the task or the brain expects in the header."""
    if (named := named_row(sample, known)) is not None:
        return Top(named, True)
    rows = [list(map(fold, row)) for row in sample]
    body = _body(rows)
    usual, numeric = Counter(map(filled, reversed(body))).most_common(1)[0][0], numeric_places(body)
    unnamed = bool(known) and all(re.fullmatch(r"column\d+", name) for name in known)

    candidates: list[int] = []
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if 2 * filled(row) <= usual or filled(row) == 1 < usual:
            continue
        below = rows[index + 1 :]
        again = _recurring(row, below)  # Values come again, and names do not.
        recurs = unnamed or 2 * len(again) >= filled(row)
        if numeric and _has_numbers(row, below, numeric, again):
            if not candidates:
                return _by_its_numbers(index, row, below, again)
            break
        if candidates and recurs:
            break
        if not numeric and filled(row) >= usual:
            sure = any(map(is_target_name, row)) or (len(below) >= _TELLING_ROWS and not again)
            return Top(index, not recurs, recurs or sure)
        candidates.append(index)

    def likeness(index: int) -> tuple[bool, int, bool]:
        """A title may be wider than the rows, name a group twice, or split just as they do."""
        row = rows[index]
        fits = len(row) <= max(map(len, body))
        names = len(set(row[1:]) - {""}) + 1  # A row counter has no name.
        return fits, min(names, usual), any(map(is_target_name, row))

    return Top(max(candidates, key=likeness, default=0), bool(candidates))


def _body(rows: list[list[str]]) -> list[list[str]]:
    """Rows that are surely data: in the second half, and neither comments nor closing notes."""
    rows = [row for row in rows if not is_commented(row[0])] or rows
    usual = sorted(map(filled, rows))[len(rows) * 2 // 3]
    rows = [row for row in rows if 2 * filled(row) > usual]
    return rows[len(rows) // 2 :]


def _cells(rows: list[list[str]], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place]]


def _recurring(row: list[str], below: list[list[str]]) -> set[int]:
    """The places whose cell comes again in its column."""
    others = [other for other in below if other != row] or below
    return {place for place, cell in enumerate(row) if cell in _cells(others, place)}


def _has_numbers(
    row: list[str], below: list[list[str]], numeric: list[int], again: set[int]
) -> bool:
    """Whether it has numbers in most columns of numbers, or else nothing but gaps."""

    def fits(cell: str, place: int) -> bool:
        """`5m` is a value above others with a unit, and a name above plain numbers."""
        if NUMBER.fullmatch(cell) or cell in BOOLEAN_WORDS or resembles_condition(cell):
            return True
        return is_value(cell) and not all(map(NUMBER.fullmatch, _cells(below, place)))

    others = [cell for n, cell in enumerate(row) if n in numeric and not fits(cell, n)]
    count = sum(place < len(row) for place in numeric) - len(others)
    gaps = all(not cell or MISSING.fullmatch(cell) for cell in others)
    return 2 * count > len(numeric) or (gaps and bool(count or again))


def _by_its_numbers(index: int, row: list[str], below: list[list[str]], again: set[int]) -> Top:
    """A first row of numbers may yet be a header, as `-45,0,45,turn` and `0,1,2,3` are."""
    words = {place for place, cell in enumerate(row) if cell and not is_value(cell)}
    if not below or len(set(row)) < len(row) or words & again:
        return Top(index, False)
    wholes = {
        place: int(cell) for place, cell in enumerate(row) if re.fullmatch(r"-?\d{1,9}", cell)
    }
    even = len(wholes) > 2 and len(set(np.diff(list(wholes.values())))) == 1
    # Whole numbers in even steps are names if they stand above fractions, or above words.
    unlike = [not any(re.fullmatch(r"-?\d+", cell) for cell in _cells(below, n)) for n in wholes]
    named = even and (2 * sum(unlike) > len(unlike) or (unlike[-1] and not words))
    if named or any(map(is_target_name, row)):
        return Top(index, True)
    few = all(2 * len(set(_cells(below, place))) < len(below) for place in words)
    lone = words and few and len(below) >= _TELLING_ROWS
    return Top(index, False, not (lone or (even and (words or len(row) > 3))))
