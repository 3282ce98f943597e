"""Telling titles, the header and the data apart, from a table's first rows."""

from collections import Counter
from collections.abc import Collection

from npcbrain.brain.fields import BOOLEAN_WORDS, fold
from npcbrain.tasks.sheet import NUMBER

_MOST_TITLE_ROWS = 30


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) or cell in BOOLEAN_WORDS


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def find_header(sample: list[list[str]], known: Collection[str]) -> tuple[int | None, int]:
    """The indices of the header (None if there is none) and of the first row of data.

    `known` are names that the task or the brain expects in the header.
    """
    rows = [[fold(cell) for cell in row] for row in sample]
    top = rows[:_MOST_TITLE_ROWS]
    names = {fold(name) for name in known if not _is_value(fold(name))}
    for index, row in enumerate(top):
        if names and 2 * len(names.intersection(row)) > len(names):
            return index, index + 1

    body = rows[len(rows) // 2 :]
    # The widest of the usual counts: a sparse column of notes may make two of them common.
    usual = Counter(map(_filled, reversed(body))).most_common(1)[0][0]
    shares = Counter(place for row in body for place, cell in enumerate(row) if _is_value(cell))
    numeric = [place for place, count in shares.items() if 2 * count > len(body)]
    doubtful = None  # a row of names that is shorter than the data: a title or a faulty header
    for index, row in enumerate(top):
        values = sum(_is_value(row[place]) for place in numeric if place < len(row))
        if 2 * _filled(row) <= usual or (_filled(row) == 1 < usual):
            continue
        if 2 * values > len(numeric):
            return doubtful, index
        if _filled(row) < usual:
            # A first column with no name is a row counter, as data frames write it.
            if not row[0] and _filled(row) == usual - 1 and len(row) >= usual:
                return index, index + 1
            doubtful = None if row[0].startswith("#") else index
        elif _is_title(row, rows[index + 1 :], numeric, usual):
            continue
        elif numeric or not _recurs(row, rows[index + 1 :]):
            return index, index + 1
        else:
            return doubtful, index
    return (None, 0) if doubtful is None else (doubtful, doubtful + 1)


def _is_title(row: list[str], below: list[list[str]], numeric: list[int], usual: int) -> bool:
    """In a file that spaces separate, a title splits into words. The header then follows it."""
    if not below or len(row) == len(below[-1]) or not numeric:
        return False
    return any(
        _filled(other) == usual and not any(map(_is_value, other))
        for other in below[:_MOST_TITLE_ROWS]
    )


def _recurs(row: list[str], below: list[list[str]]) -> bool:
    """Where all cells are words: values come again in their column, and names do not."""
    others = [other for other in below if other != row] or below
    again = sum(
        any(other[place : place + 1] == [cell] for other in others)
        for place, cell in enumerate(row)
        if cell
    )
    return 2 * again >= _filled(row)
