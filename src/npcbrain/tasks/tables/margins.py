"""Taking the examples out of a sheet or a text, from among titles, comments, notes and totals."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import BOOLEAN_WORDS, Flags, fold
from npcbrain.tasks.tables.column import Column, column_of, with_unit
from npcbrain.tasks.tables.conditions import resembles_condition
from npcbrain.tasks.tables.header import filled, find_top, named_row, numeric_places
from npcbrain.tasks.tables.spelling import COMMENT_MARKS, MISSING, is_commented, is_value
from npcbrain.tasks.tables.table import Hints, Row, Table, check_size, cut_off, left_out, table_of

_SAMPLE_ROWS = 200
_MARK = re.compile(r"^(#+|//+|%+|--+|;+) *")
_RULE = re.compile(r"[-=_*~:]+|```\w*")  # or the fence of a code block
_REMARK = re.compile(r" (#(?!\d+$)|//|--) ?\w.*")  # `Spell #2` is a name.
_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sums?|average|avg|mean|median|count|min(imum)?|max(imum)?|std(ev)?"
    r"|(gesamt|zwischen)?summe|gesamt(ergebnis)?|insgesamt|mittelwert|durchschnitt|anzahl|totaux"
    r"|somme|moyenne|totale|totaal|totalt|s[ou]mm?a|promedio|m[eé]dia|gemiddelde|razem|celkem"
    r"|toplam|yhteensä|összesen|итого?|всего|сумма|среднее|[合总總小][计計]|总和|平均值?|합계|총계|평균"
    r"|σ|∑)( \w+)?[.:：]?"
)
_COMMA_HINT = (
    " If its numbers have decimal commas (0,5), the comma is both the separator and the "
    "decimal mark, which cannot be undone: save it with semicolons, or with decimal points."
)


def read_rows(
    path: Path, rows: Iterator[Row], separator: str | None, hints: Hints, warnings: list[str]
) -> Table:
    """Its names are the header's, and empty where that has none."""
    header, sample = _top(path, rows, hints, warnings)
    check_size(path, len(sample), 1)
    sieve = _Sieve(path, header, sample, separator, hints)
    names = [*header[1], *[""] * sieve.width][: sieve.width]
    table = table_of(path, names, sieve.examples(chain(sample, rows)), separator)
    table.has_header = bool(header[1])
    for what, lines in sieve.left_out.items():
        warnings += left_out(path, lines, what)
    if sieve.short:
        line, cells = sieve.short
        warnings.append(cut_off(path, line, f"{len(cells)} of {sieve.width} fields"))
    return table


def _top(
    path: Path, rows: Iterator[Row], hints: Hints, warnings: list[str]
) -> tuple[Row, list[Row]]:
    """The header, which may have no cells, and a sample of the rows below it."""
    sample = list(islice(rows, 10 * _SAMPLE_ROWS))
    check_size(path, len(sample), max((len(cells) for _, cells in sample), default=0))
    width = Counter(len(cells) for _, cells in sample[-5:]).most_common(1)[0][0]
    opening = (is_commented(c[0]) or (_MARK.fullmatch(c[0]) and len(c) != width) for _, c in sample)
    # If all are comments, none is: the first column's values start so.
    start = next((n for n, commented in enumerate(opening) if not commented), 0)
    cells = [row for _, row in sample[start : start + _SAMPLE_ROWS]]
    known = [*hints.known] or hints.columns
    at, is_header, is_sure = find_top(cells, hints.known)

    if start and named_row(cells, known) is None:  # NumPy writes its header as a comment.
        line, (first, *others) = sample[start - 1]
        names = others if _MARK.fullmatch(first) else [re.sub("^(#+|//) ", "", first), *others]
        is_free = named_row([names], known) == 0 or not is_header
        if (
            is_free
            and len(names) == len(cells[0])
            and find_top([names, *cells], known)[:2] == (0, True)
        ):
            return (line, names), sample[start:]

    line, row = sample[start + at]
    if hints.header is not None:
        is_header = hints.header
    elif not is_sure and named_row(cells, known) is None:
        taken, other = ("the header", "false") if is_header else ("an example", "true")
        warnings.append(
            f"{path.name}, line {line} ({listing(row, 6)}) was taken for {taken}. If it is not, "
            f"say task.header={other}."
        )
    if is_header:
        return (line, row), sample[start + at + 1 :]
    titles = sample[start : start + at]
    lost = [n for n, title in titles if len(title) == len(row) or any(map(is_value, title))]
    warnings += left_out(path, lost, "a title, for its empty cells; fill them in if it is none")
    return (0, []), sample[:start] + sample[start + at :]


class _Sieve:
    """Lets through the rows that are examples, each as wide as the table."""

    def __init__(
        self, path: Path, top: Row, sample: list[Row], separator: str | None, hints: Hints
    ) -> None:
        self.path, self.header, self.labels = path, top[1], hints.labels
        header, plain = top[1], [row for row in sample if not is_commented(row[1][0])]
        firsts = [
            fold(cells[0]) for _, cells in sample if len(cells) == len(header or sample[-1][1])
        ]
        marked = [_MARK.sub("", first) for first in firsts if is_commented(first)]
        # A mark is a part of the value where most rows have it, and are unlike the rest without it.
        alike = set(firsts) & set(marked) or (plain and all(map(is_value, marked)))
        self.marks_are_values = 2 * len(marked) > len(firsts) and not alike
        sample = (sample if self.marks_are_values or not plain else plain)[:_SAMPLE_ROWS]
        widths = Counter(len(cells) for _, cells in sample)
        self.width = width = len(header or sample[0][1])
        if width not in widths:
            self.width = width = widths.most_common(1)[0][0]
        self.model_line = next(line for line, cells in sample if len(cells) == width)
        rows = [cells for _, cells in sample if len(cells) == width]
        used = max(map(_extent, rows))
        # With decimal commas, no number has a point, and rows have more fields than they should.
        points = any("." in cell for _, cells in sample for cell in cells)
        self.hint = _COMMA_HINT if separator == "," and not points else ""
        # What follows a gap in the header is a note beside it.
        if (
            header
            and not hints.columns
            and (_extent(header[width : width + 1]) or len(header) < used)
        ):
            raise UserError(
                f"{path}, line {top[0]}: the header has {_extent(header)} names, but the rows have "
                f"{width} fields. Mend the header, or name all columns with `columns:` in the task."
                + (self.hint if len(header) < width else "")
            )
        self.needed = max(used, _extent(header[:width]))
        self.usual_blanks = min(cells.count("") for cells in rows)
        self.numeric = numeric_places([cells for cells in rows if filled(cells) > 1] or rows)
        self.seen = Counter((n, fold(cell)) for cells in rows for n, cell in enumerate(cells))
        self.sampled = len(rows)
        self.left_out: defaultdict[str, list[int]] = defaultdict(list)
        self.short: Row | None = None  # Only the last row may be.

    def examples(self, rows: Iterable[Row]) -> Iterator[Row]:
        names, is_first = list(map(fold, self.header)), bool(self.header)
        for line, cells in rows:
            # The header comes again where logs were joined. Below it may stand the columns' units.
            if names[:1] == [fold(cells[0])] and list(map(fold, cells)) == names:
                continue
            odd = is_first or len(cells) != self.width or cells.count("") > self.usual_blanks
            is_first = False
            if not (odd or self.short or cells[0].startswith(COMMENT_MARKS)):
                yield line, cells
            elif self._is_example(line, cells):
                yield line, [*cells, *[""] * self.width][: self.width]

    def _is_example(self, line: int, cells: list[str]) -> bool:
        first, width = cells[0], self.width
        if first.startswith(COMMENT_MARKS) and fold(first) not in self.labels:
            if len(cells) != width:
                return False
            if is_commented(first) and not self.marks_are_values:
                if filled(cells) > 1 and cells[1:] != self.header[1:]:
                    self.left_out["a comment; if it is a value, start it with a '"].append(line)
                return False
        if self._is_note(cells):
            self.left_out["a note"].append(line)
            return False
        if self.short:
            raise self._ragged(*self.short)
        if filled(beside := cells[width:]):
            if not is_commented(beside[0]) and (beside[0].strip() or any(map(is_value, beside))):
                raise self._ragged(line, cells)
            self.left_out["a note, what stands beside the row"].append(line)
        elif len(cells) < self.needed:
            self.short = line, cells
        return not self.short

    def _is_note(self, cells: list[str]) -> bool:
        """Words that the table has nowhere else, and no numbers where its numbers stand."""
        if any(is_value(cells[place]) for place in self.numeric if place < len(cells)):
            return cells[0].rstrip().endswith(":") and 2 * filled(cells) <= self.width
        own = [(place, fold(cell)) for place, cell in enumerate(cells) if cell.strip()]
        # A word that every row has was filled down the column, and tells nothing.
        own = [pair for pair in own if self.seen[pair] < self.sampled] or own
        for place, cell in own:
            familiar = self.seen[place, cell] > 1 and (place not in self.numeric or len(own) > 1)
            if familiar or cell in self.labels or is_value(cell):
                return False
        words = [cell for place, cell in own if place in self.numeric]
        if len(cells) == filled(cells) == self.width and len(words) < 2:
            return False  # A whole row with one slip, or with a value such as `many`.
        if not all(map(MISSING.fullmatch, words)) or all(_RULE.fullmatch(c) for _, c in own):
            return True
        # Among words, a lone one may be a row that lacks its other cells. A sentence is not.
        return len(own) == 1 and own[0][1].count(" ") > (self.width < 3)

    def _ragged(self, line: int, cells: list[str]) -> UserError:
        return UserError(
            f"{self.path}, line {line} has {len(cells)} fields, but line {self.model_line} has "
            f"{self.width}. Give every row the same fields.{self.hint if cells[1:] else ''}"
        )


def _extent(cells: list[str]) -> int:
    return max((n for n, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def without_cut_word(table: Table, labels: Collection[str], warnings: list[str]) -> Table:
    """For a file that stops without a line end: its last cell may be the start of a value."""
    column = next(
        (each for each in reversed(table.columns) if not each.is_blank), table.columns[-1]
    )
    word, path, line = column.text(-1), table.paths[0], int(table.lines[-1])
    others = set(map(fold, column.words.keys() - {word}))
    marks_an_action = not word and not others and (column.plain == 1).all()
    is_known = fold(word) in {*others, *labels, *BOOLEAN_WORDS}
    if column.words[word] != 1 or len(table) < 2 or is_known or marks_an_action:
        return table
    if others & set(BOOLEAN_WORDS):
        others |= set(BOOLEAN_WORDS)
    endings = [other[len(word) :] for other in {*others, *labels} if other.startswith(fold(word))]
    is_number = not others and re.fullmatch(r"[-+]?|[-+]?[\d.,]+[eE][-+]?", word)
    if is_number or any(not word or ending[:1].isalpha() for ending in endings):
        warnings.append(cut_off(path, line, f"it ends in {word!r}"))
        return table.having(table.lines != line)
    if endings:  # `attack` beside `attack_left` may well be whole.
        warnings.append(f"{path.name}, line {line} may be cut off: no other row ends in {word!r}.")
    return table


def drop_remarks(table: Table, labels: Collection[str], warnings: list[str]) -> None:
    """`flee # too weak` in a line's last cell is `flee`."""
    column = table.columns[-1]
    remarked = {fold(word) for word in column.words if _REMARK.search(word)} - set(labels)
    lines = table.lines[column.holding(remarked)].tolist()
    if 0 < 2 * len(lines) <= len(table):
        column = column.spelled()
        plain = [_REMARK.sub("", text) if fold(text) in remarked else text for text in column.texts]
        table.columns[-1] = column_of(plain).keep(column.codes)
        warnings += left_out(table.paths[0], lines, "a comment, what follows the row")


def without_totals(table: Table, labels: Collection[str], warnings: list[str]) -> Table:
    """A row of sums or means must also be unlike an example: 1,1 may well follow 1,0 and 0,1."""
    rows = np.arange(len(table))
    columns = [
        with_unit(c, None)
        for c in table.columns
        if 2 * c.words[""] < len(rows) or len(c.words) == 1
    ]
    labelled = np.zeros(len(rows), bool)
    for column in columns:
        labelled |= column.holding(
            set(filter(_TOTAL.fullmatch, map(fold, column.words))) - set(labels)
        )
    after_gaps = rows[1:][np.diff(table.lines) > 1][-8:]
    kept = np.ones(len(rows), bool)
    for row in sorted({*rows[labelled][-1000:], *after_gaps, *rows[-8:]} - {0}):
        near = rows[max(0, row - 50) : row]
        signs = Counter(_oddity(column.keep(near[kept[near]]), column, row) for column in columns)
        misplaced = "misplaced" in signs and not signs["familiar"]
        apart = row in after_gaps and not signs["familiar"]
        beyond = row > 2 and signs["beyond"] >= (1 if apart else max(2, 6 - row))
        if misplaced or beyond:
            is_total = misplaced and labelled[row]
            kept[row] = not (is_total or _sums_up(columns, row, kept & (rows < row), misplaced))
    warnings += left_out(table.paths[0], table.lines[~kept].tolist(), "a row of totals")
    return table if kept.all() else table.having(kept)


def _oddity(above: Column, column: Column, row: int) -> str:
    """How a cell differs from those just above it."""
    number, text, words = column.numbers[row], column.text(row), above.words.keys() - {""}
    if not np.isnan(number):
        if len(above.plain):
            return "beyond" if abs(number) > np.abs(above.plain).max() else ""
        return "misplaced" if words and len(above.numbers) > 1 else ""  # a count below words
    if not text:
        return "" if "" in above.words else "misplaced"
    if text in words or resembles_condition(text):
        return "familiar"
    return "" if words or MISSING.fullmatch(text) else "misplaced"


def _sums_up(columns: list[Column], row: int, above: Flags, or_means: bool) -> bool:
    """Whether each of the row's numbers is the sum, or else the mean, of those above it."""
    varies = False
    for column in columns:
        numbers, value = column.keep(above).plain, column.numbers[row]
        if len(numbers) and not np.isnan(value):
            decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
            rounding = 0.51 * 10.0**-decimals if decimals else 0
            wanted = [numbers.sum(), numbers.mean()] if or_means else [numbers.sum()]
            if not np.isclose(wanted, value, 1e-6, rounding).any():
                return False
            varies |= (numbers != value).any()
    return varies and above.sum() > 1
