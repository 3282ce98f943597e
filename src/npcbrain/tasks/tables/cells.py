"""From text cells to compact columns, a block of rows at a time, so that memory stays bounded."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from npcbrain.brain.fields import Doubles, Flags, Indices, fold
from npcbrain.brain.limits import MAX_CATEGORIES

NO_WORD = -1
# Numbers that are names wherever they stand, and those that are only among words.
_CODE = r"-?(0[0-9]+|[0-9]{16,}|[0-9]+[eE][-+]?[0-9]+)"
_ODD = rf"^({_CODE}|\+[0-9.]+|-?[0-9]+,[0-9]+|-?[0-9]*\.[0-9]*(0|[eE][-+]?[0-9]+))$"
_ESCAPE = re.compile(r"^'(?=[-=+@#%/;])")


@dataclass(frozen=True)
class Column:
    numbers: Doubles  # [rows]; NaN where the cell is a word, or empty
    codes: NDArray[np.int32]  # [rows]: an index into `words`, or NO_WORD; empty if all are numbers
    words: list[str]  # an empty cell is the word ""
    doubt: tuple[int, str] | None = None  # a row whose mark may group thousands, and its text
    # [rows]: the text of a number that may be a name, as 007 and 1e3 may, or ""; empty if none is
    spelled: NDArray[np.object_] = field(default_factory=lambda: np.zeros(0, object))
    nominal: bool = False  # the file says that its numbers are names
    group: str = ""  # the list or vector that it is a part of
    form: str = ""  # how that vector is written in one cell: "({}, {})"
    fault: str = ""  # why it cannot be read, which matters only if it is used

    @classmethod
    def faulty(cls, rows: int, fault: str) -> Column:
        return cls(np.full(rows, np.nan), np.zeros(rows, np.int32), ["?"], fault=fault)

    @classmethod
    def of_word(cls, rows: int, word: str) -> Column:
        return cls(np.full(rows, np.nan), np.zeros(rows, np.int32), [word])

    def all_codes(self) -> NDArray[np.int32]:
        return self.codes if len(self.codes) else np.full(len(self.numbers), NO_WORD, np.int32)

    def all_spelled(self) -> NDArray[np.object_]:
        return self.spelled if len(self.spelled) else np.full(len(self.numbers), "", object)

    @property
    def is_blank(self) -> bool:
        return self.words == [""] and bool(np.isnan(self.numbers).all())

    def blanks(self) -> Flags:
        if "" not in self.words:
            return np.zeros(len(self.numbers), bool)
        return np.asarray(self.codes == self.words.index(""))

    def holding(self, words: Collection[str]) -> Flags:
        """[rows]: the cell is one of these folded words."""
        codes = [code for code, word in enumerate(self.words) if fold(word) in words]
        return np.isin(self.all_codes(), codes)

    def counts(self) -> NDArray[np.intp]:
        """[words]: how many rows hold each."""
        return np.bincount(self.codes[self.codes != NO_WORD], minlength=len(self.words))

    def word(self, row: int) -> str | None:
        """None for a number."""
        return self.words[self.codes[row]] if self.words and self.codes[row] != NO_WORD else None

    def spread(self, meanings: Any) -> Doubles:
        """[rows]: the numbers, and in place of each word its entry in `meanings` [words]."""
        if not self.words:
            return self.numbers
        return np.where(self.codes == NO_WORD, self.numbers, np.asarray(meanings)[self.codes])

    def keep(self, rows: Flags | Indices) -> Column:
        """Those rows alone. Words that only the others held are forgotten."""
        codes = self.all_codes()[rows]
        used = np.unique(codes[codes != NO_WORD])
        renumbered = np.full(len(self.words) + 1, NO_WORD, np.int32)
        renumbered[used] = np.arange(len(used))
        doubt = self.doubt
        if doubt:
            places = np.flatnonzero(np.arange(len(self.numbers))[rows] == doubt[0])
            doubt = (int(places[0]), doubt[1]) if len(places) else None
        return replace(
            self,
            numbers=self.numbers[rows],
            codes=renumbered[codes if len(used) else codes[:0]],
            words=[self.words[code] for code in used],
            doubt=doubt,
            spelled=self.spelled[rows] if len(self.spelled) else self.spelled,
        )


def clean(text: str) -> str:
    """Spacing is evened out, and the apostrophe that keeps `=x` or `#x` a value is dropped."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return _ESCAPE.sub("", text) if text.startswith("'") else text


def join_columns(parts: list[Column]) -> Column:
    """One below the other."""
    if len(parts) == 1:
        return parts[0]
    words: dict[str, int] = {}
    doubt, rows = None, 0
    codes = []
    worded, odd = any(part.words for part in parts), any(len(part.spelled) for part in parts)
    for part in parts:
        if worded:
            renumbered = [words.setdefault(word, len(words)) for word in part.words]
            codes.append(np.array([*renumbered, NO_WORD], np.int32)[part.all_codes()])
        if part.doubt and not doubt:
            doubt = (rows + part.doubt[0], part.doubt[1])
        rows += len(part.numbers)
    return replace(
        parts[0],
        numbers=np.concatenate([part.numbers for part in parts]),
        codes=np.concatenate(codes or [np.empty(0, np.int32)]),
        words=list(words),
        doubt=doubt,
        spelled=np.concatenate([p.all_spelled() for p in parts]) if odd else parts[0].spelled,
        nominal=any(part.nominal for part in parts),
        fault=max(part.fault for part in parts),
    )


def _odd_spellings(texts: pl.Series, worded: Flags) -> NDArray[np.object_]:
    """[rows]: the numbers that would be written otherwise once they are read."""
    distinct = texts.unique()
    odd = distinct.str.contains(_ODD).to_numpy()
    if not odd.any():
        return np.zeros(0, object)
    kept = np.where(odd, distinct.to_numpy(), "")[texts.cast(pl.Enum(distinct)).to_physical()]
    return np.where(worded, "", kept)


class ColumnBuilder:
    """Takes `0.5` and `0,5` alike. Whether `1,234` is a decimal depends on the rest of the file.

    `separator` is the file's, or None where numbers are stored as numbers.
    """

    def __init__(self, width: int, usual_mark: str, separator: str | None = None) -> None:
        self.parts: list[list[Column]] = [[] for _ in range(width)]
        self.rows = 0
        self.usual_mark, self.separator = usual_mark, separator
        self.sure: set[str] = set()  # marks seen where they can only be a decimal mark
        self.unsure: dict[tuple[int, str], tuple[int, str]] = {}  # (column, mark) → (row, text)
        self.suspect: set[int] = set()  # columns where even the usual mark seems to group

    def add(self, cells: pl.Series) -> None:
        """`cells` holds whole rows, one after the other."""
        width = len(self.parts)
        texts = cells.str.strip_chars()
        parsed = texts.cast(pl.Float64, strict=False)
        if parsed.has_nulls() and texts.str.contains("[,−]").any():
            plain = texts.str.replace(",", ".", literal=True).str.replace("−", "-", literal=True)
            parsed = plain.cast(pl.Float64, strict=False)
        numeric = parsed.is_finite().fill_null(False)
        for mark in {",", "."} - self.sure:
            self._weigh(mark, texts, numeric)

        numbers = parsed.to_numpy().reshape(-1, width)
        worded = ~numeric.to_numpy().reshape(-1, width)
        listed = "" if self.separator == ";" else "|-?[0-9]+,[0-9]+"  # A designer's 1,2 may be two.
        coded = texts.str.contains(f"^({_CODE}{listed})$").to_numpy().reshape(-1, width)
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
            spelled = np.zeros(0, object)
            named = len(rows) or coded[:, column].any()
            if named and len(np.unique(values[: 2 * MAX_CATEGORIES])) <= MAX_CATEGORIES + 1:
                spelled = _odd_spellings(texts.gather_every(width, column), worded[:, column])
            parts.append(Column(values, codes, list(words), spelled=spelled))
        self.rows += len(numbers)

    def _weigh(self, mark: str, texts: pl.Series, numeric: pl.Series) -> None:
        """Notes whether `mark` is shown to be a decimal mark, or where it may group thousands."""
        width = len(self.parts)
        marked = numeric & texts.str.contains(mark, literal=True)
        if not marked.any():
            return
        if not texts.filter(marked).str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$").all():
            self.sure.add(mark)
            return
        places = marked.to_numpy().reshape(-1, width)
        for column in np.flatnonzero(places.any(axis=0)).tolist():
            row = int(places[:, column].argmax())
            self.unsure.setdefault((column, mark), (self.rows + row, texts[row * width + column]))
            own = texts.gather_every(width, column)
            # Commas and semicolons tell the locale, and then only 1.200 beside 900 is suspect:
            # whatever writes decimals with closing zeros writes 900.000.
            told = self.separator in (",", ";") and not own.str.contains(r"[.,]\d\d0$").any()
            if self.separator and not told and own.str.contains(r"^[-+]?[1-9]\d{0,2}$").any():
                self.suspect.add(column)

    @property
    def decimal_marks(self) -> set[str]:
        return self.sure or {self.usual_mark}

    def finish(self) -> list[Column]:
        columns = []
        for index, parts in enumerate(self.parts):
            whole = join_columns(parts)
            parts.clear()
            trusted = self.sure if index in self.suspect else self.decimal_marks
            doubts = (self.unsure.get((index, mark)) for mark in {",", "."} - trusted)
            columns.append(replace(whole, doubt=next(filter(None, doubts), None)))
        return columns


def column_of(texts: pl.Series, usual_mark: str = ".", separator: str | None = None) -> Column:
    builder = ColumnBuilder(1, usual_mark, separator)
    builder.add(texts.fill_null(""))
    return builder.finish()[0]
