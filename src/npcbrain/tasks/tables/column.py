"""A column of cells: the number that each one spells, and its text. Other cells are *words*."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from npcbrain.brain.fields import Doubles, Flags, fold
from npcbrain.brain.inputs import ABSENT_WORDS
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.tasks.tables.conditions import UNIT, unit_name
from npcbrain.tasks.tables.spelling import MISSING, PARTS_OF_ONE, QUANTITY

NO_TEXT = -1
FEW_NUMBERS = 12  # A column with more different numbers was measured, and holds no codes.


@dataclass(frozen=True)
class Column:
    numbers: Doubles  # [rows]; NaN for a word. An empty cell is the word ""
    codes: NDArray[np.int32]  # [rows]: an index into `texts`; NO_TEXT among many numbers
    texts: list[str]
    unit: str = ""  # that its numbers are written with
    group: str = ""  # the list or vector that it is a part of
    form: str = ""  # how its unit or its vector is written: "{} m", "({}, {})"
    nominal: bool = False  # The file says that its numbers are names.
    fault: str = ""  # why it cannot be read, which matters only if it is used

    @classmethod
    def of_numbers(cls, numbers: Doubles) -> Column:
        return cls(numbers, np.broadcast_to(np.int32(NO_TEXT), len(numbers)), [])

    @classmethod
    def of_word(cls, rows: int, word: str, fault: str = "") -> Column:
        return cls(np.full(rows, np.nan), np.zeros(rows, np.int32), [word], fault=fault)

    def counts(self, rows: Flags | slice = slice(None)) -> Counter[str]:
        """How many of those rows hold each text. All must have one."""
        found = Counter[str]()
        for code, count in zip(*np.unique(self.codes[rows], return_counts=True), strict=True):
            found[self.texts[code]] += int(count)
        return found

    @cached_property
    def words(self) -> Counter[str]:
        return self.counts(np.isnan(self.numbers))

    @property
    def plain(self) -> Doubles:
        """The numbers, without the words."""
        return self.numbers[~np.isnan(self.numbers)]

    @property
    def is_blank(self) -> bool:
        return self.words[""] == len(self.numbers)

    def text(self, row: int) -> str:
        code = self.codes[row]
        return number_text(self.numbers[row]) if code == NO_TEXT else self.texts[code]

    def spread(self, meanings: Mapping[str, float]) -> Doubles:
        """[rows]: the numbers, and for each folded word its meaning, or else NaN."""
        by_text = np.array([*(meanings.get(fold(text), np.nan) for text in self.texts), np.nan])
        return np.where(np.isnan(self.numbers), by_text[self.codes], self.numbers)

    def holding(self, texts: Collection[str]) -> Flags:
        """[rows]: the cell is one of these folded texts."""
        return np.array([*(fold(text) in texts for text in self.texts), False])[self.codes]

    def keep(self, rows: Flags | NDArray[np.integer]) -> Column:
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    def spelled(self) -> Column:
        """With a text for every cell."""
        codes, bare = self.codes.copy(), self.codes == NO_TEXT
        numbers, inverse = np.unique(self.numbers[bare], return_inverse=True)
        codes[bare] = len(self.texts) + inverse
        return replace(self, codes=codes, texts=[*self.texts, *map(number_text, numbers)])


def number_text(number: float) -> str:
    return f"{number + 0.0:.15g}"  # -0 is 0


def clean(text: str) -> str:
    """Spacing is evened out, and the apostrophe that keeps `=x` or `#x` a value is dropped."""
    return re.sub(r"^'(?=[-=+@#%/;])", "", unicodedata.normalize("NFC", " ".join(text.split())))


def join_columns(parts: list[Column]) -> Column:
    """One below the other."""
    numbers = np.concatenate([part.numbers for part in parts])
    whole = Column.of_numbers(numbers)
    if np.isnan(numbers).any() or all(part.texts for part in parts):
        texts: dict[str, int] = {}
        codes = []
        for part in parts:
            renumbered = [texts.setdefault(text, len(texts)) for text in part.texts]
            codes.append(np.array([*renumbered, NO_TEXT], np.int32)[part.codes])
        whole = Column(numbers, np.concatenate(codes), list(texts))
    about = ("group", "form", "nominal", "fault")  # Whichever part says so is heeded.
    return replace(whole, **{key: max(getattr(part, key) for part in parts) for key in about})


def decimal_marks(cells: list[str], marks: set[str]) -> set[str]:
    """`marks`, and each that stands in a number where it cannot group thousands."""
    text = "\n".join(cells) if len(marks) < 2 else ""
    sure = r"(?m)^ *[-+−]?(?![1-9]\d?\d?.\d\d\d *$)\d*[%s]\d+([eE][-+]?\d+)? *$"
    return marks | {m for m in {".", ","} - marks if m in text and re.search(sure % m, text)}


def _may_group(mark: str, text: str, separator: str | None, marks: set[str]) -> bool:
    """Of a mark that the file has only in numbers such as 1.200."""
    if marks or mark != ("," if separator == ";" else "."):
        return True
    # Commas and semicolons tell the locale, and then only 1.200 beside 900 is suspect:
    # whatever writes decimals with closing zeros writes 900.000.
    told = separator in (",", ";") and not re.search(r"(?m)[.,]\d\d0 *$", text)
    return bool(separator and not told and re.search(r"(?m)^ *[-+]?[1-9]\d?\d? *$", text))


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def column_of(
    cells: list[str], separator: str | None = None, marks: set[str] | None = None
) -> Column:
    """Takes `0.5` and `0,5` alike. A number that may group thousands stays a word.

    `separator` and `marks` are the file's, if it is delimited text.
    """
    text, plain = "\n".join(cells), cells
    if any(sign in text for sign in ",−_"):  # Python would read the name 1_2 as 12.
        plain = [cell.replace(",", ".").replace("−", "-").replace("_", "?") for cell in cells]
    try:
        numbers = np.fromiter(map(float, plain), float)
    except ValueError:
        numbers = np.fromiter(map({cell: _number(cell) for cell in set(plain)}.get, plain), float)
    numbers[np.isinf(numbers)] = np.nan
    marks = marks or decimal_marks(cells, set())
    for mark in {".", ","} - marks:
        if mark in text and _may_group(mark, text, separator, marks):
            numbers[[mark in cell for cell in cells]] = np.nan

    # A few numbers may be names, such as 007, so their texts are kept too.
    kept = np.isnan(numbers) | (len(set(cells[: 2 * MAX_CATEGORIES])) <= MAX_CATEGORIES + 1)
    if not kept.any():
        return Column.of_numbers(numbers)
    own, texts = list(compress(cells, kept.tolist())), dict[str, int]()
    code_of = {cell: texts.setdefault(clean(cell), len(texts)) for cell in dict.fromkeys(own)}
    codes = np.full(len(cells), NO_TEXT, np.int32)
    codes[kept] = [code_of[cell] for cell in own]
    return Column(numbers, codes, list(texts))


def with_unit(column: Column, separator: str | None) -> Column:
    """If most of its words are numbers with a unit, those in the usual unit become numbers. Any in
    another unit, or in none, are then words."""
    gaps = (w for w in column.words if fold(w) in ABSENT_WORDS or MISSING.fullmatch(w))
    worded = column.words.total() - sum(column.words[word] for word in gaps)
    found = {word: parts for word in column.words if (parts := QUANTITY.fullmatch(word))}
    unit_of = {word: unit_name(parts[2] + parts[4]) for word, parts in found.items()}
    units = Counter[str]()
    for word, unit in unit_of.items():
        units[unit] += column.words[word]
    del units[""]
    if 2 * units.total() <= worded or column.form:
        return column
    unit = max(units, key=units.__getitem__)
    own = {word: parts[1] + parts[3] for word, parts in found.items() if unit_of[word] == unit}
    # Zero needs no unit. Beside percentages, a fraction is what a spreadsheet would take it for.
    # The f of 0.5f is no unit, but C's mark of a float.
    bare = (np.abs(column.numbers) > (1 if unit in PARTS_OF_ONE else 0)) & (unit != "f")
    example = found[next(iter(own))]
    form = example[2] + "{}" + example.string[example.end(3) :]
    measured = len(found) > FEW_NUMBERS or re.search("[.,]", "".join(own.values()))
    if not (measured or " " in form or unit in PARTS_OF_ONE):
        # A few whole numbers with letters on them may be names: 9mm and 12ga; 1h, 2h and bow.
        odd = not all(re.fullmatch(UNIT, each) for each in units)
        mixed = len(own) < 2 or len(units) > 1 or bare.any()
        if (odd and mixed) or worded - units.total() >= max(2, worded / 10):
            return column
    amounts = column_of(list(own.values()), separator).numbers / PARTS_OF_ONE.get(unit, 1)
    numbers = column.spread(dict(zip(map(fold, own), amounts, strict=True)))
    return replace(column.spelled(), numbers=np.where(bare, np.nan, numbers), unit=unit, form=form)
