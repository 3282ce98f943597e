"""Rows of cells, from delimited text or a sheet: the header is found and the rest made columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import fold
from npcbrain.tasks.tables.cells import ColumnBuilder
from npcbrain.tasks.tables.grid import Grid, Row, build, check_size, cut_off, left_out
from npcbrain.tasks.tables.header import doubt_about_header, find_header, named_row, numeric_places
from npcbrain.tasks.tables.hints import Hints
from npcbrain.tasks.tables.spelling import COMMENT_MARKS, MISSING, is_commented, is_value

_SAMPLE_ROWS = 200
_MARK = re.compile(r"^(#+|//+|%+|--+|;+) *")
_RULE = re.compile(r"[-=_*~:]+|```\w*")  # or the fence of a code block
_COMMA_HINT = (
    " If its numbers have decimal commas (0,5), the comma is both the separator and the "
    "decimal mark, which cannot be undone: save it with semicolons, or with decimal points."
)


def read_rows(
    path: Path,
    rows: Iterator[Row],
    separator: str | None,
    hints: Hints,
    warnings: list[str],
) -> Grid:
    sample = _sample(rows, hints)
    check_size(path, len(sample), max((len(cells) for _, cells in sample), default=0))
    at, start = _locate(path, sample, hints, warnings)
    header = [] if at is None else sample[at][1]
    check_size(path, len(sample) - start, 1)
    sieve = _Sieve(path, header, sample[start:], separator, hints)
    needed, width = sieve.needed, sieve.width
    if header and not hints.columns and (needed > width or len(header) < sieve.used <= width):
        raise UserError(
            f"{path}, line {sample[at or 0][0]}: the header has {needed} names, but the rows have "
            f"{width} fields. Mend the header, or name all columns with `columns:` in the task."
            + _COMMA_HINT
            * (sieve.decimal_commas and needed < width)
        )
    builder = ColumnBuilder(width, "," if separator == ";" else ".", separator)
    examples = sieve.examples(chain(sample[start:], rows))
    columns, lines = build(path, examples, builder)
    warnings += sieve.warnings()
    return Grid(header, columns, lines, at is not None, builder.decimal_marks == {","})


def _sample(rows: Iterator[Row], hints: Hints) -> list[Row]:
    """The first rows, past any opening comments. The last of those may be the header."""
    comments: list[Row] = []
    sample: list[Row] = []
    for row in rows:
        first = row[1][0]
        if not (is_commented(first) or (_MARK.fullmatch(first) and len(row[1]) == 1)):
            sample = [row, *islice(rows, _SAMPLE_ROWS - 1)]
            break
        comments.append(row)
        if len(comments) > 10 * _SAMPLE_ROWS:
            break
    if not sample:  # Then they are no comments: the first column's values start so.
        return comments
    # NumPy writes its header as `# a,b`, or with spaces as `# a b`.
    if sample[0][1][0] == "#" and len(sample[0][1]) > len(sample[-1][1]):
        comments.append(sample.pop(0))
    cells = [row for _, row in sample]
    if not comments or not cells:
        return sample
    line, names = comments[-1]
    # A mark that touches its word, as in `#enemies`, is a part of the name.
    names = (
        names[1:] if _MARK.fullmatch(names[0]) else [re.sub("^(#+|//) ", "", names[0]), *names[1:]]
    )
    expected = named_row([names], hints.known) == 0 and named_row(cells, hints.known) is None
    if not expected and find_header(cells, hints.known)[0] is not None:
        return sample
    bare = [_MARK.sub("", cell) for cell in names]
    if len(names) == len(cells[0]) and (expected or find_header([bare, *cells], ())[0] == 0):
        return [(line, names), *sample]
    return [row for row in comments if len(row[1]) == len(cells[0])] + sample


def _locate(
    path: Path, sample: list[Row], hints: Hints, warnings: list[str]
) -> tuple[int | None, int]:
    """The indices of the header, if any, and of the first row of data."""
    cells = [row for _, row in sample]
    at, start = find_header(cells, hints.known)
    if hints.header is not None:
        if hints.header != (at is not None):
            at, start = (start, start + 1) if hints.header else (None, at or 0)
    elif named_row(cells, [*hints.known] or hints.columns) is None and start < len(cells):
        line, row = sample[start if at is None else at]
        if doubt := doubt_about_header(cells, at, start):
            warnings.append(f"{path.name}, line {line} ({listing(row, 6)}) {doubt}.")
    if at is None and start:
        width = len(cells[start])
        lost = [n for n, row in sample[:start] if len(row) == width or any(map(is_value, row))]
        warnings += left_out(path, lost, "a title, for its empty cells; fill them in if it is none")
    return at, start


class _Sieve:
    """Lets through the rows that are examples, each as wide as the table."""

    def __init__(
        self, path: Path, header: list[str], data: list[Row], separator: str | None, hints: Hints
    ) -> None:
        self.path, self.header, self.labels = path, header, set(map(fold, hints.labels))
        plain = [row for row in data if not is_commented(row[1][0])]
        wide = [cells for _, cells in data if len(cells) == len(header or data[-1][1])]
        # A mark is a part of the value where most rows have it, and are unlike the rest without it.
        marked = [fold(_MARK.sub("", cells[0])) for cells in wide if is_commented(cells[0])]
        firsts = {fold(cells[0]) for _, cells in plain}
        alike = firsts.intersection(marked) or (firsts and all(map(is_value, {*firsts, *marked})))
        self.marks_are_values = 2 * len(marked) > len(wide) and not alike
        data = data if self.marks_are_values or not plain else plain
        rows = [cells for _, cells in data]
        widths = Counter(map(len, rows))
        self.width = len(header) if len(header) in widths else widths.most_common(1)[0][0]
        if not header:
            self.width = len(rows[0])
        self.needed = max((n + 1 for n, name in enumerate(header) if name.strip()), default=0)
        if self.needed > self.width and not header[self.width].strip():
            self.needed = self.width  # What follows a gap in the header is a note beside it.
        self.model_line = next(line for line, cells in data if len(cells) == self.width)
        rows = [cells for cells in rows if len(cells) == self.width]
        self.used = max(n + 1 for cells in rows for n, cell in enumerate(cells) if cell.strip())
        self.sampled = len(rows)
        self.usual_blanks = min(cells.count("") for cells in rows)
        self.numeric = set(numeric_places([c for c in rows if _filled(c) > 1] or rows))
        self.seen = Counter((n, fold(cell)) for cells in rows for n, cell in enumerate(cells))
        # With decimal commas, no number has a point, and rows have more fields than they should.
        self.decimal_commas = separator == "," and not any("." in c for _, r in data for c in r)
        self.first_line = data[0][0] if header else 0  # which may give the columns' units
        self.commented: list[int] = []
        self.notes: list[int] = []
        self.beside: list[int] = []
        self.short: Row | None = None

    def examples(self, rows: Iterable[Row]) -> Iterator[Row]:
        header, width, blanks, first = self.header, self.width, self.usual_blanks, self.first_line
        # The header comes again where logs were joined. Its first cell tells that cheaply.
        names = [fold(name) for name in header]
        starts = {form for h in header[:1] for form in (h, fold(h), h.upper(), h.title())}
        for row in rows:
            cells = row[1]
            if cells[0] in starts and [fold(cell) for cell in cells] == names:
                continue
            odd = len(cells) != width or cells.count("") > blanks or row[0] == first
            if odd or cells[0].startswith(COMMENT_MARKS) or self.short:
                if fitted := self._fit(*row):
                    yield row[0], fitted
            else:
                yield row

    def _fit(self, line: int, cells: list[str]) -> list[str] | None:
        """The row at the table's width, or None if it is no example."""
        width = self.width
        if cells[0].startswith(COMMENT_MARKS) and fold(cells[0]) not in self.labels:
            if len(cells) != width and (cells[0] != "--" or width == 2):
                return None
            if is_commented(cells[0]) and not self.marks_are_values:
                names = [_MARK.sub("", cells[0]), *cells[1:]]
                self.commented += [line] * (names != self.header and _filled(cells) > 1)
                return None
        if self._is_note(cells):
            self.notes.append(line)
            return None
        if self.short:
            raise self._ragged(*self.short)
        if any(map(str.strip, cells[width:])):
            first = cells[width].strip()
            if not is_commented(first) and (first or any(map(is_value, cells[width:]))):
                raise self._ragged(line, cells)
            self.beside.append(line)
        elif len(cells) < min(max(self.used, self.needed), width):
            self.short = (line, cells)
            return None
        return [*cells, *[""] * width][:width]

    def _is_note(self, cells: list[str]) -> bool:
        """Words that the table has nowhere else, and no numbers where its numbers stand."""
        if any(is_value(fold(cells[place])) for place in self.numeric if place < len(cells)):
            return cells[0].rstrip().endswith(":") and 2 * _filled(cells) <= self.width
        filled = [(place, fold(cell)) for place, cell in enumerate(cells) if cell.strip()]
        # A word that every row has was filled down the column, and tells nothing.
        filled = [pair for pair in filled if self.seen[pair] < self.sampled] or filled
        for place, cell in filled:
            familiar = self.seen[place, cell] > 1 and (place not in self.numeric or len(filled) > 1)
            if familiar or cell in self.labels or is_value(cell):
                return False
        words = [cell for place, cell in filled if place in self.numeric]
        if len(cells) == _filled(cells) == self.width and len(words) < 2:
            return False  # A whole row with one slip, or with a value such as `many`.
        if not all(map(MISSING.fullmatch, words)) or all(_RULE.fullmatch(c) for _, c in filled):
            return True
        # Among words, a lone one may be a row that lacks its other cells. A sentence is not.
        return len(filled) == 1 and filled[0][1].count(" ") > (self.width < 3)

    def _ragged(self, line: int, cells: list[str]) -> UserError:
        commas = self.decimal_commas and len(cells) != 1
        return UserError(
            f"{self.path}, line {line} has {len(cells)} fields, but line {self.model_line} has "
            f"{self.width}.{_COMMA_HINT if commas else ' Give every row the same fields.'}"
        )

    def warnings(self) -> list[str]:
        path = self.path
        found = left_out(path, self.commented, "a comment; if it is a value, start it with a '")
        found += left_out(path, self.notes, "a note")
        if self.beside:
            lines = listing(self.beside, 8)
            found.append(f"{path.name}, line {lines}: a note beside the row was left out.")
        if self.short:
            line, cells = self.short
            found.append(cut_off(path, line, f"{len(cells)} of {self.width} fields"))
        return found


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
