"""Rows of text cells from the sheet of a workbook that holds the table."""

from __future__ import annotations

import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import find_name
from npcbrain.brain.limits import MAX_COLUMNS, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from npcbrain.tasks.tables.header import filled, named_row, numeric_places
from npcbrain.tasks.tables.spelling import NUMBER
from npcbrain.tasks.tables.table import Hints, Row

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)([0-9]+)"[^>/]*>')


def sheet_rows(path: Path, hints: Hints, warnings: list[str]) -> Iterator[Row]:
    """The named sheet, or else the first that holds a table. Blank rows are left out."""
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # It remarks on each empty column.
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        book = fastexcel.read_excel(path)
        sheet = hints.sheet or _choose_sheet(path, book, hints, warnings)
        if (index := find_name(sheet, book.sheet_names)) is None:
            raise UserError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        # As text, numbers keep only nine decimals, so the sheet is read as numbers too.
        rows = zip(_cells(book, index, "string"), _cells(book, index, "float"), strict=True)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        reason = str(error).splitlines()[0]
        raise UserError(f"{path} is not a readable workbook ({reason}). Save it again.") from None
    for line, (texts, numbers) in enumerate(rows, start=1):
        if filled(cells := list(map(_text, texts, numbers))):
            yield line, cells


def _cells(book: Any, sheet: int | str, kind: str, rows: int | None = None) -> Any:
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=rows, dtypes=kind)
    return loaded.to_polars().iter_rows()


def _text(text: str | None, number: float | None = None) -> str:
    text = (text or "").strip()
    return str(number) if number and number % 1 and NUMBER.fullmatch(text) else text


def _check_archive(path: Path) -> None:
    """The library makes room for a sheet's whole rectangle, and aborts if it cannot."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise UserError(
                f"{path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MiB, the limit "
                "for a workbook. Save it as CSV."
            )
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                _check_extent(path, archive.read(name))


def _check_extent(path: Path, sheet: bytes) -> None:
    widths: dict[bytes, int] = {}
    rows = columns = 0
    for cell in _FILLED_CELL.finditer(sheet):
        letters, row = cell.groups()
        if letters not in widths:
            widths[letters] = sum((c - 64) * 26**n for n, c in enumerate(letters[:4][::-1]))
            columns = max(columns, widths[letters])
        rows = max(rows, int(row[:12]))
        if rows * columns > MAX_SHEET_CELLS or columns > MAX_COLUMNS:
            raise UserError(
                f"{path}: with the cell {(letters + row).decode()}, a sheet is past the limit of "
                f"{MAX_COLUMNS:,} columns and {MAX_SHEET_CELLS:,} cells. If that cell is a stray "
                "one, delete its row and its column."
            )


def _choose_sheet(path: Path, book: Any, hints: Hints, warnings: list[str]) -> str:
    """Covers and notes hold no table, or at most a few pairs of a name and a value."""
    ranks: dict[str, tuple[bool, ...]] = {}
    for name in book.sheet_names:
        top = [list(map(_text, row)) for row in _cells(book, name, "string", 100)]
        rows = [row for row in top if filled(row) > 1]
        ranks[name] = (
            len(rows) > 1,
            named_row(rows, hints.known) is not None,
            book.load_sheet(name, n_rows=0).visible == "visible",
            len(rows) > 2 and (len(rows) > 20 or bool(numeric_places(rows))),
            bool(top),
        )
    chosen = max(ranks, key=ranks.__getitem__)
    tables = [name for name, rank in ranks.items() if rank[0]]
    if len(tables) > 1:
        warnings.append(
            f"{path.name} has {len(tables)} sheets with a table ({listing(tables)}), and only "
            f"{chosen!r} was read. Choose another with task.sheet=NAME."
        )
    return chosen
