"""Rows of text cells from a text file or a workbook, each with its line number."""

from __future__ import annotations

import csv
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.fields import find_name
from npcbrain.brain.limits import MAX_WORKBOOK_BYTES

Row = tuple[int, list[str]]  # the line number, from 1, and the cells

NUMBER = re.compile(r"[-+−]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
SEPARATORS = "\t;|, "  # in the order that settles a tie
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_LONGEST_LINE = 1 << 20


def _lines(path: Path) -> Iterator[str]:
    """Lines may end in LF, CR LF, CR CR LF or CR."""
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        try:
            for chunk in file:
                if "\0" in chunk:
                    raise UnicodeError
                yield from chunk.rstrip("\r\n").split("\r")
        except UnicodeError:
            raise UserError(
                f'{path} is not UTF-8 text. Save it as "CSV UTF-8", or as an .xlsx workbook.'
            ) from None


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 1
    for cells in reader:
        if strict and reader.line_num > start and cells[-1].endswith("\n"):
            raise csv.Error(f'line {start} opens a quote (") that is never closed')
        if any(map(str.strip, cells)):
            yield start, cells
        start = reader.line_num + 1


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


def find_separator(path: Path) -> str:
    lines = list(islice(filter(str.strip, _lines(path)), 100))
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise UserError(f"{path} has a line of over a million characters, so it is no table.")
    scores = {mark: _tidiness(lines, mark) for mark in SEPARATORS}
    best = max(SEPARATORS, key=scores.__getitem__)
    return best if scores[best] else ","


def text_rows(path: Path, separator: str) -> Iterator[Row]:
    """Blank rows are left out."""
    try:
        yield from _split(_lines(path), separator, strict=True)
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Check that its quotes come in pairs.") from None


def workbook_rows(path: Path, sheet: str | None, warnings: list[str]) -> Iterator[Row]:
    """The named sheet, or else the first that holds anything. Blank rows are left out."""
    import fastexcel
    import polars as pl

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It remarks on each empty column.
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise UserError(
                        f"{path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MiB, the limit "
                        "for a workbook. Save it as CSV."
                    )
        book = fastexcel.read_excel(path)
        names = book.sheet_names
        if sheet is None:
            filled = [name for name in names if book.load_sheet(name, n_rows=1).width] or names
            sheet = filled[0]
            if len(filled) > 1:
                warnings.append(
                    f"{path.name} has {len(filled)} sheets, and only {sheet!r} was read. "
                    "Choose another with task.sheet=NAME."
                )
        index = find_name(sheet, names)
        if index is None:
            raise UserError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, names)}")
        # As text, numbers keep only nine decimals, so the sheet is read as numbers too.
        texts = book.load_sheet(index, header_row=None, skip_rows=0, dtypes="string").to_polars()
        numbers = book.load_sheet(index, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        reason = str(error).splitlines()[0]
        raise UserError(f"{path} is not a readable workbook ({reason}). Save it again.") from None
    cells = texts.select(
        pl.when(text.cast(pl.Float64, strict=False).is_not_null() & (number != number.round()))
        .then(number.cast(pl.String))
        .otherwise(text.fill_null(""))
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )
    for line, row in enumerate(cells.iter_rows(), start=1):
        if any(map(str.strip, row)):
            yield line, list(row)
