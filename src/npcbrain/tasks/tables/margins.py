"""What stands around the examples and reads like them: a cut word, notes and counters."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from npcbrain.brain.errors import listing
from npcbrain.brain.fields import BOOLEAN_WORDS, Doubles, fold
from npcbrain.tasks.tables.cells import NO_WORD, Column, column_of
from npcbrain.tasks.tables.grid import Grid, cut_off

NOTES = re.compile(
    r"(note|comment|remark|annotation|description)s?|why|notiz(en)?|kommentar|bemerkung|备注|備考|примечание"
)
_COUNTER = re.compile(
    r"index|idx|id|row|#|no\.|nr\.?|№|序号|level_0|__index_level_\d__|unnamed: .*"
)
_REMARK = re.compile(r" (#|//|--) ?\w.*")


def drop_cut_word(path: Path, grid: Grid, labels: Collection[str], warnings: list[str]) -> None:
    """For a file that stops without a line end: its last cell may be the start of a value."""
    column = next((each for each in reversed(grid.columns) if not each.is_blank), grid.columns[-1])
    word, line = column.word(-1), int(grid.lines[-1])
    if word is None or len(grid.lines) < 2 or column.counts()[column.codes[-1]] > 1:
        return
    start, others = fold(word), {fold(other) for other in column.words if other != word}
    if start in others or start in map(fold, labels) or start in BOOLEAN_WORDS:
        return
    if not word and not others and (column.numbers[:-1] == 1).all():
        return  # It marks an action, and its blanks are zeros.
    if others & set(BOOLEAN_WORDS):
        others |= set(BOOLEAN_WORDS)
    longer = sorted(other for other in {*others, *map(fold, labels)} if other.startswith(start))
    number = not others and re.fullmatch(r"[-+]?|[-+]?[0-9.,]+e[-+]?", start)
    if number or any(not word or other[len(start) :][:1].isalpha() for other in longer):
        warnings.append(cut_off(path, line, f"it ends in {word!r}"))
        grid.keep(grid.lines != line)
    elif longer:  # `attack` beside `attack_left` may well be whole
        warnings.append(f"{path.name}, line {line} may be cut off: no other row ends in {word!r}.")


def drop_remarks(path: Path, grid: Grid, labels: Collection[str], warnings: list[str]) -> None:
    """`flee # too weak` in a line's last cell is `flee`."""
    column = grid.columns[-1]
    remarked = np.array(["#" in w or "//" in w or "--" in w for w in column.words], bool)
    for code in np.flatnonzero(remarked):
        word = column.words[code]
        # `Spell #2` is a name.
        found = _REMARK.search(word)
        remarked[code] = bool(found and not found[0][2:].isdecimal() and word not in labels)
    if not remarked.any() or 2 * column.counts()[remarked].sum() > len(grid.lines):
        return
    pairs = zip(column.words, remarked, strict=True)
    plain = column_of(pl.Series([_REMARK.sub("", w) if cut else w for w, cut in pairs]))
    worded = column.codes != NO_WORD
    lines = grid.lines[worded & remarked[column.codes]].tolist()
    codes = np.where(worded, plain.all_codes()[column.codes], NO_WORD).astype(np.int32)
    numbers = column.spread(plain.numbers)
    grid.columns[-1] = replace(
        column, numbers=numbers, codes=codes if plain.words else codes[:0], words=plain.words
    )
    warnings.append(f"{path.name}, line {listing(lines, 8)}: a comment after the row was left out.")


def is_row_counter(column: Column) -> bool:
    """Rows may have been filtered, shuffled or joined since a data frame numbered them."""
    numbers = column.numbers[~column.blanks()]
    whole = len(numbers) and ((numbers >= 0) & (numbers == np.floor(numbers))).all()
    return bool(whole and (len(np.unique(numbers)) == len(numbers) or _counts_up(numbers)))


def _counts_up(numbers: Doubles) -> bool:
    return bool((np.diff(numbers) > 0).mean() > 0.6)


def side_columns(names: list[str], columns: list[Column], has_header: bool) -> dict[int, str]:
    """The places of columns that hold no input, with what they hold. A name may be empty."""
    found, apart, rows = {}, False, len(columns[0].numbers)
    for place, (name, column) in enumerate(zip(map(fold, names), columns, strict=True)):
        blanks = int(column.blanks().sum())
        if blanks == rows and not name:
            apart = apart or any(not each.is_blank for each in columns[:place])
        elif (apart or (has_header and not name)) and 2 * blanks >= rows:
            # Ones among blanks mark an action.
            if not (column.words == [""] and np.nanmin(column.numbers, initial=1) == 1 and name):
                found[place] = "notes"
        elif blanks and NOTES.fullmatch(name):
            found[place] = "notes"
        elif _COUNTER.fullmatch(name) and is_row_counter(column) and len(columns) > 2:
            machine_made = name.startswith(("level_", "__", "unnamed"))
            steps = np.diff(column.numbers[~column.blanks()])
            if machine_made or (place == 0 and rows > 2 and (steps > 0).all()):
                found[place] = "a row counter"
    return found
