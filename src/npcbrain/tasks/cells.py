"""From text cells to compact columns, a block of rows at a time, so that memory stays bounded."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from npcbrain.brain.fields import Doubles

NO_WORD = -1


@dataclass(frozen=True)
class Column:
    numbers: Doubles  # [rows]; NaN where the cell is a word, or empty
    codes: NDArray[np.int32]  # [rows]: an index into `words`, or NO_WORD; empty if all are numbers
    words: list[str]  # an empty cell is the word ""
    doubt: tuple[int, str] | None = None  # a row whose mark may group thousands, and its text

    def all_codes(self) -> NDArray[np.int32]:
        return self.codes if len(self.codes) else np.full(len(self.numbers), NO_WORD, np.int32)

    @property
    def is_blank(self) -> bool:
        return self.words == [""] and bool(np.isnan(self.numbers).all())


def clean(text: str) -> str:
    """Spacing is evened out, and the apostrophe that keeps `=x` from being a formula is dropped."""
    return re.sub(r"^'(?=[-=+@])", "", unicodedata.normalize("NFC", " ".join(text.split())))


def join_columns(parts: list[Column]) -> Column:
    """One below the other."""
    if len(parts) == 1:
        return parts[0]
    words: dict[str, int] = {}
    doubt, rows = None, 0
    codes = []
    for part in parts:
        if any(other.words for other in parts):
            renumbered = [words.setdefault(word, len(words)) for word in part.words]
            codes.append(np.array([*renumbered, NO_WORD], np.int32)[part.all_codes()])
        if part.doubt and not doubt:
            doubt = (rows + part.doubt[0], part.doubt[1])
        rows += len(part.numbers)
    numbers = np.concatenate([part.numbers for part in parts])
    return Column(numbers, np.concatenate(codes or [np.empty(0, np.int32)]), list(words), doubt)


class ColumnBuilder:
    """Takes `0.5` and `0,5` alike. Whether `1,234` is a decimal depends on the rest of the file."""

    def __init__(self, width: int, usual_mark: str) -> None:
        self.parts: list[list[Column]] = [[] for _ in range(width)]
        self.rows = 0
        self.usual_mark = usual_mark
        self.sure: set[str] = set()  # marks seen where they can only be a decimal mark
        self.unsure: dict[tuple[int, str], tuple[int, str]] = {}  # (column, mark) → (row, text)

    def add(self, cells: pl.Series) -> None:
        """`cells` holds whole rows, one after the other."""
        width = len(self.parts)
        texts = cells.str.strip_chars()
        parsed = texts.cast(pl.Float64, strict=False)
        if parsed.has_nulls():
            plain = texts.str.replace(",", ".", literal=True).str.replace("−", "-", literal=True)
            parsed = plain.cast(pl.Float64, strict=False)
        numeric = parsed.is_finite().fill_null(False)
        for mark in {",", "."} - self.sure:
            marked = numeric & texts.str.contains(mark, literal=True)
            if not marked.any():
                continue
            if not texts.filter(marked).str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$").all():
                self.sure.add(mark)
                continue
            for place in marked.arg_true().to_list():
                row, column = divmod(place, width)
                if (column, mark) not in self.unsure:
                    self.unsure[column, mark] = (self.rows + row, texts[place])

        numbers = parsed.to_numpy().reshape(-1, width)
        worded = ~numeric.to_numpy().reshape(-1, width)
        for column, parts in enumerate(self.parts):
            values = np.where(worded[:, column], np.nan, numbers[:, column])
            rows = np.flatnonzero(worded[:, column])
            codes = np.full(len(values) if len(rows) else 0, NO_WORD, np.int32)
            words: dict[str, int] = {}
            if len(rows):
                found = texts.gather(rows * width + column)
                distinct = found.unique(maintain_order=True)
                merged = [words.setdefault(clean(word), len(words)) for word in distinct]
                codes[rows] = np.array(merged)[found.cast(pl.Enum(distinct)).to_physical()]
            parts.append(Column(values, codes, list(words)))
        self.rows += len(numbers)

    @property
    def decimal_marks(self) -> set[str]:
        return self.sure or {self.usual_mark}

    def finish(self) -> list[Column]:
        columns = []
        for index, parts in enumerate(self.parts):
            whole = join_columns(parts)
            parts.clear()
            doubts = (self.unsure.get((index, mark)) for mark in {",", "."} - self.decimal_marks)
            doubt = next(filter(None, doubts), None)
            columns.append(Column(whole.numbers, whole.codes, whole.words, doubt))
        return columns
