"""Telling titles, the header and the data apart, from a table's first rows."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from npcbrain.brain.fields import BOOLEAN_WORDS, fold
from npcbrain.tasks.tables.conditions import is_condition
from npcbrain.tasks.tables.spelling import MISSING, NUMBER, is_commented, is_target_name, is_value

_MOST_TITLE_ROWS = 30
_TELLING_ROWS = 20  # Among so many, a value of the first row would come again.


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _folded(sample: list[list[str]]) -> list[list[str]]:
    return [[fold(cell) for cell in row] for row in sample]


def _cells(rows: list[list[str]], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place]]


def numeric_places(rows: list[list[str]]) -> list[int]:
    """The columns in which most rows have a number of some kind."""
    shares = Counter(n for row in rows for n, cell in enumerate(row) if is_value(fold(cell)))
    return sorted(place for place, count in shares.items() if 2 * count > len(rows))


def named_row(sample: list[list[str]], known: Collection[str]) -> int | None:
    """The index of the row that holds most of the `known` names."""
    # A vector's parts, such as pos.x, stand under one name.
    names = {fold(name) for name in known}
    words = {name for name in names if not is_value(name)}
    for index, row in enumerate(_folded(sample[:_MOST_TITLE_ROWS])):
        cells = set(row)
        found = sum(name in cells or name.rpartition(".")[0] in cells - {""} for name in words)
        if 2 * found > len(words) or (len(names) > 1 and names <= cells):
            return index
    return None


def find_header(sample: list[list[str]], known: Collection[str]) -> tuple[int | None, int]:
    """The indices of the header (None if there is none) and of the first row of data.

    `known` are names that the task or the brain expects in the header.
    """
    if (named := named_row(sample, known)) is not None:
        return named, named + 1
    rows = _folded(sample)
    top = rows[:_MOST_TITLE_ROWS]
    body = _body(rows)
    # The widest of the usual counts: a sparse column of notes may make two of them common.
    usual = Counter(map(_filled, reversed(body))).most_common(1)[0][0]
    numeric = numeric_places(body)
    unnamed = bool(known) and all(re.fullmatch(r"column\d+", name) for name in known)
    doubtful = None  # a row of names that is shorter than the data: a title or a faulty header
    for index, row in enumerate(top):
        below = rows[index + 1 :]
        values = sum(_fits(cell, _cells(body, n)) for n in numeric for cell in row[n : n + 1])
        if 2 * _filled(row) <= usual or (_filled(row) == 1 < usual):
            continue
        if 2 * values > len(numeric) or _is_example_with_gaps(row, below, numeric, values):
            return (index, index + 1) if _has_numbers_for_names(row, below) else (doubtful, index)
        if _filled(row) < usual:
            # A first column with no name is a row counter, as data frames write it.
            if not row[0] and _filled(row) == usual - 1 and len(row) >= usual:
                return index, index + 1
            doubtful = None if row[0].startswith("#") else index
        elif _is_title(row, below, numeric, usual):
            continue
        elif numeric or not (unnamed or _recurs(row, below)):
            return index, index + 1
        else:
            return doubtful, index
    return (None, 0) if doubtful is None else (doubtful, doubtful + 1)


def _body(rows: list[list[str]]) -> list[list[str]]:
    """Rows that are surely data: in the second half, and neither comments nor closing notes."""
    rows = [row for row in rows if not is_commented(row[0])] or rows
    usual = sorted(map(_filled, rows))[len(rows) * 2 // 3]
    rows = [row for row in rows if 2 * _filled(row) > usual]
    return rows[len(rows) // 2 :]


def doubt_about_header(sample: list[list[str]], at: int | None, start: int) -> str | None:
    """What to tell the user where the first row could be a header as well as an example."""
    rows = _folded(sample)
    row, below = rows[start if at is None else at], rows[(start if at is None else at) + 1 :]
    again = _recurring(row, below)
    if at is not None:
        sure = len(below) >= _TELLING_ROWS and not again
        if sure or any(map(is_target_name, row)) or numeric_places(_body(rows)):
            return None
        return "was taken for the header. If it is an example, say task.header=false"
    words = [place for place, cell in enumerate(row) if cell and not is_value(cell)]
    lone = words and len(below) >= _TELLING_ROWS and not again.intersection(words)
    few = all(2 * len(set(_cells(below, place))) < len(below) for place in words)
    counting = len(row) > 3 and row == list(map(str, range(len(row))))
    ladder = words and _is_ladder(row) and not again.intersection(words)
    if (lone and few) or counting or ladder:
        return "was taken for an example. If it is the header, say task.header=true"
    return None


def _fits(cell: str, column: list[str]) -> bool:
    """`5m` is a value above others with a unit, and a name above plain numbers."""
    if NUMBER.fullmatch(cell) or cell in BOOLEAN_WORDS or is_condition(cell):
        return True
    return is_value(cell) and not all(map(NUMBER.fullmatch, column))


def _is_example_with_gaps(
    row: list[str], below: list[list[str]], numeric: list[int], values: int
) -> bool:
    """No name stands above a column of numbers, and something shows that it is an example."""
    cells = [row[place] for place in numeric if place < len(row)]
    gaps = sum(not cell or bool(MISSING.fullmatch(cell)) for cell in cells)
    return 0 < len(cells) == gaps + values and bool(values or _recurring(row, below))


def _is_ladder(row: list[str]) -> bool:
    """Whether it has three or more numbers, in even steps."""
    numbers = _numbers(row)
    steps = {round(after - before, 9) for before, after in pairwise(numbers)}
    return len(numbers) > 2 and len(steps) == 1 and steps != {0}


def _numbers(cells: list[str]) -> list[float]:
    return [float(c.replace(",", ".").replace("−", "-")) for c in cells if NUMBER.fullmatch(c)]


def _stands_out(cell: str, column: list[str], by_size: bool) -> bool:
    """Whether a number is unlike those below it: whole above fractions, or outside their range."""
    (own,), others = _numbers([cell]), _numbers(column)
    if 2 * len(others) <= len(column):
        return not any(map(is_value, column))
    whole = cell.lstrip("-+").isdigit() and all(re.search("[.,]", other) for other in column)
    return whole or (by_size and not min(others) <= own <= max(others))


def _has_numbers_for_names(row: list[str], below: list[list[str]]) -> bool:
    """Columns may be named for angles or places, as in `-45,0,45,action` or `0,1,2,3`."""
    places = [place for place, cell in enumerate(row) if NUMBER.fullmatch(cell)]
    words = [place for place, cell in enumerate(row) if cell and not is_value(cell)]
    if len(set(row)) < len(row) or _recurring(row, below).intersection(words) or not below:
        return False
    if any(is_target_name(row[place]) for place in words):
        return True
    numbers = _numbers(row)
    steps = {after > before for before, after in pairwise(numbers)}
    if len(steps) != 1 or (not words and numbers != list(range(len(places)))):
        return False
    # Names that rise or fall in order must also be unlike the cells below them.
    numeric = numeric_places(below)
    by_size = bool(words) and _is_ladder(row) and len(below) > 3
    unlike = [_stands_out(row[place], _cells(below, place), by_size) for place in places]
    named = any(place in numeric and not MISSING.fullmatch(row[place]) for place in words)
    return named or 2 * sum(unlike) > len(unlike) or (not words and unlike[-1] and len(places) > 2)


def _is_title(row: list[str], below: list[list[str]], numeric: list[int], usual: int) -> bool:
    """A title may split into as many cells as a row has, or more. The header then follows it."""
    if not below or not numeric:
        return False
    if len(row) == len(below[-1]):
        # Two rows of words: a title or groups, and then names; or names, and then their units.
        second = below[0]
        if any(map(is_value, second)) or _filled(second) < usual or len(set(second)) < len(second):
            return False
        named = any(map(is_target_name, second)) and not any(map(is_target_name, row))
        return named or len(set(row)) < len(row)
    return any(
        _filled(other) == usual and not any(map(is_value, other)) and other != row
        for other in below[:_MOST_TITLE_ROWS]
    )


def _recurring(row: list[str], below: list[list[str]]) -> set[int]:
    """The places whose cell comes again in its column. Values do, and names do not."""
    others = [other for other in below if other != row] or below
    return {place for place, cell in enumerate(row) if cell in _cells(others, place)}


def _recurs(row: list[str], below: list[list[str]]) -> bool:
    return 2 * len(_recurring(row, below)) >= _filled(row)
