"""A column as numbers, flags or labels. A faulty cell is named by file, line and column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NoReturn

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import (
    BOOLEAN_WORDS,
    FLOAT32_MAX,
    Doubles,
    Flags,
    Indices,
    find_index,
    find_name,
    fold,
)
from npcbrain.brain.inputs import ABSENT_WORDS, InputType
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_NAME_LENGTH
from npcbrain.tasks.tables.cells import NO_WORD, Column
from npcbrain.tasks.tables.spelling import GROUPED, MISSING, PARTS_OF_ONE
from npcbrain.tasks.tables.table import Table

# Numbers with grouped digits, or with a unit that the others lack, are no category.
_DRESSED_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d .,'’]*(%|[$€£¥]|f|m?s|px|°)?\)?")
_DECIMAL = re.compile(r"\+.*|.*\..*")  # as a program prints any number
_INFINITE = re.compile(r"([-+−]?)(inf|infinity|∞|1\.#inf0*)")
_MOST_NUMBERED_VALUES = 12
TICKS = ("x", "×", "✓", "✔", "√")


def refuse(table: Table, name: str, rows: Flags, fault: str) -> NoReturn:
    """Names the first of the faulty rows, and lists the lines of others in the same file."""
    first, *others = np.flatnonzero(rows)[:1000].tolist()
    lines = [table.lines[row] for row in others if table.files[row] == table.files[first]]
    more = f" Also check line{'s' * (len(lines) > 1)} {listing(lines[:8])}." if lines else ""
    raise UserError(f"{table.place(first, table.own_name(name))}: {fault}{more}")


def _filled(table: Table, name: str) -> Column:
    column = table.column(name)
    if "" in column.words:
        empty = column.codes == column.words.index("")
        fix = (
            "Fill it in, delete the row, say `optional: true` of an input that may be absent, or "
            "ignore the column (`ignore:` in the task, or task.ignore=NAME)."
        )
        refuse(table, name, empty, f"the cell is empty. {fix}")
    return column


def numbers(
    table: Table, name: str, fix: str = "Mend the cell.", nan: bool = False, inf: bool = False
) -> Doubles:
    """True/False and yes/no count as 1 and 0. The words for `nan` and `inf` pass if they may."""
    column = _filled(table, name)
    if quantities := table.quantities(name):
        if quantities.others.any():
            row = int(quantities.others.argmax())
            cell = column.word(row) or f"{column.numbers[row]:g}"
            fault = f"{cell[:60]!r} is not in {quantities.unit!r}, as other cells are."
            fix = "Give all its cells one unit, or the input `type: category` in a task."
            refuse(table, name, quantities.others, f"{fault} {fix}")
        column = quantities.column
    if column.doubt:
        row, text = column.doubt
        raise UserError(
            f"{table.place(row, name)}: {text!r} may be a decimal or may group thousands. "
            "Save the numbers without thousands separators, or with four decimals."
        )
    values = column.numbers
    if column.words:
        meanings = [BOOLEAN_WORDS.get(fold(word), np.nan) for word in column.words]
        values = column.spread(meanings)
        bad = np.isnan(values)
        for code, word in enumerate(map(fold, column.words)):
            own = column.codes == code
            if inf and (infinite := _INFINITE.fullmatch(word)):
                values[own], bad[own] = np.inf if infinite[1] in "+" else -np.inf, False
            elif nan and word.lstrip("-+") == "nan":
                bad[own] = False
        if bad.any():
            word = column.words[column.codes[bad.argmax()]]
            if re.fullmatch(GROUPED, word):
                fix = "Save the numbers without thousands separators."
            refuse(table, name, bad, f"{word[:60]!r} is not a plain number. {fix}")
    if (huge := np.isfinite(values) & (np.abs(values) > FLOAT32_MAX)).any():
        refuse(table, name, huge, "the number is too large for a 32-bit float.")
    return values


def flags(table: Table, name: str) -> Flags:
    values = numbers(table, name, "Write 0/1, True/False or yes/no.")
    if (bad := (values != 0) & (values != 1)).any():
        refuse(table, name, bad, f"{values[bad.argmax()]:g} is not 0/1, True/False or yes/no.")
    return np.asarray(values == 1)


def as_marks(column: Column) -> Doubles | None:
    """[rows] of 0 and 1, if the column holds only flags, ticks and blanks."""
    meanings = BOOLEAN_WORDS | {"": 0.0} | dict.fromkeys(TICKS * ("" in column.words), 1.0)
    values = column.spread([meanings.get(fold(word), np.nan) for word in column.words])
    return values if ((values == 0) | (values == 1)).all() else None


def marks(table: Table, name: str, checked: bool = False) -> Flags:
    """A target's flags. A blank is 0 where no 0 is written, or the row is `checked` as a whole."""
    column = table.column(name)
    values = as_marks(column)
    if values is None or not (checked or (column.blanks() == (values == 0)).all()):
        return flags(table, name)
    return np.asarray(values == 1)


def within(
    table: Table, name: str, low: float | None, high: float | None, inf: bool = False
) -> Doubles:
    """Numbers that keep to a declared range, compared as float32 like everywhere else. With `inf`,
    infinity is read as the largest float32, to which a brain will clamp it."""
    values = numbers(table, name, inf=inf).clip(-FLOAT32_MAX, FLOAT32_MAX)
    bottom, top = np.array([-np.inf if low is None else low, np.inf if high is None else high], "f")
    rounded = values.astype(np.float32)
    if (bad := (rounded < bottom) | (rounded > top)).any():
        fault = f"{values[bad.argmax()]:g} is outside the declared range {bottom:g} to {top:g}."
        refuse(table, name, bad, f"{fault} Mend the cell, or widen the range in the task.")
    return values


def infer_type(table: Table, name: str) -> InputType:
    """A faulty cell among numbers stays a fault: it does not turn the column into a category."""
    column = table.column(name)
    if quantities := table.quantities(name):
        column = quantities.column
    values = column.numbers[~np.isnan(column.numbers)] if column.words else column.numbers
    words = {
        word
        for word in column.words
        if word and fold(word) not in BOOLEAN_WORDS
        if not (MISSING.fullmatch(word) or _DRESSED_NUMBER.fullmatch(word))
        if not _INFINITE.fullmatch(fold(word))
    }
    if words and not quantities:
        # Such as 2, 3, 4 and "more": few numbers, and words that are too common to be slips.
        worded = int(column.counts()[[word in words for word in column.words]].sum())
        common = worded >= max(3, len(table) / 10)
        few = len(np.unique(values)) <= _MOST_NUMBERED_VALUES
        flagged = any(fold(word) in BOOLEAN_WORDS for word in column.words)
        only_words = not len(values) and not (flagged and all(map(_is_misspelt_flag, words)))
        if only_words or (few and (common or 2 * worded >= len(table))):
            return "category"
    if column.nominal and not (np.isin(values, (0, 1)).all() and not words):
        return "category"
    if quantities:
        return "float" if quantities.unit in PARTS_OF_ONE or (values % 1).any() else "int"
    if any(_INFINITE.fullmatch(fold(word)) for word in column.words):
        return "float"
    if np.isin(values, (0, 1)).all():
        return "bool"
    return "int" if (values == np.floor(values)).all() else "float"


def is_category(table: Table, name: str) -> bool:
    """Of an input. Numbers beside words are names only if they look like codes, and the words
    say more than that the number is absent."""
    if infer_type(table, name) != "category":
        return False
    column = table.column(name)
    found = column.numbers[~np.isnan(column.numbers)]
    if column.nominal or not len(found):
        return True
    distinct = np.unique(found)
    small = (distinct % 1 == 0).all() and np.abs(distinct).max() <= _MOST_NUMBERED_VALUES
    codes = small or 2 * len(distinct) <= len(found)
    return bool(codes) and not all(fold(word) in ABSENT_WORDS for word in column.words)


def _is_misspelt_flag(word: str) -> bool:
    """`maybe` beside yes and no is a third value, and `yse` or `n` is a slip."""
    folded = fold(word)
    started = any(flag.startswith(folded) for flag in BOOLEAN_WORDS)
    return started or (folded != "none" and bool(get_close_matches(folded, BOOLEAN_WORDS, 1, 0.65)))


def natural(label: str) -> tuple[int, float, str]:
    """A sort key that puts 2 before 10, and that letter case does not change."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label):
        return (0, float(label), label)
    return (1, 0.0, fold(label))


def labels(table: Table, name: str, most: int = MAX_CATEGORIES) -> tuple[list[str], Indices]:
    """The distinct values as spelled, and each row's index into them."""
    column = _filled(table, name)
    codes = column.all_codes().astype(np.int64)
    rows = np.flatnonzero(codes == NO_WORD)
    # Among words every spelling is a name. Among numbers alone, 1.0 is 1, but 01 is not.
    spellings, spelled = np.unique(column.all_spelled()[rows].astype(str), return_inverse=True)
    kept = [text if column.words or not _DECIMAL.fullmatch(text) else "" for text in spellings]
    kept = ["" if "," in text else text for text in kept]
    spellings, merged = np.unique(np.array(["", *kept]), return_inverse=True)
    # Two spellings of a number are told apart by an imaginary part.
    keys = column.numbers[rows] + 1j * merged[1:][spelled]
    distinct, inverse = np.unique(keys, return_inverse=True)
    count = len(distinct) + len({fold(word) for word in column.words})
    if count > most:
        raise UserError(
            f"{table.paths[0]}, column {name!r} has {count:,} different values; the limit for "
            f"categories and actions is {most}. If it is an id or a note, leave it out "
            "(`ignore:` in the task, or task.ignore=NAME)."
        )
    codes[rows] = inverse + len(column.words)
    names = [str(spellings[int(key.imag)]) or f"{key.real + 0.0:.15g}" for key in distinct]
    return column.words + names, codes


def sorted_labels(table: Table, name: str) -> list[str]:
    """Spellings that differ only in letter case are one value, spelled as most rows spell it."""
    texts, codes = labels(table, name)
    counts = np.bincount(codes, minlength=len(texts))
    order = sorted(range(len(texts)), key=lambda i: (-counts[i], texts[i]))
    for index in order:
        if len(texts[index]) > MAX_NAME_LENGTH:
            refuse(table, name, codes == index, f"it has over {MAX_NAME_LENGTH} characters.")
    return distinct_labels([texts[index] for index in order], table, name) if texts else []


def distinct_labels(texts: Sequence[str], table: Table, name: str) -> list[str]:
    """In order, each as it is first spelled."""
    spellings = {fold(text): text for text in reversed(texts)}
    if not 0 < len(spellings) <= MAX_CATEGORIES or max(map(len, texts)) > MAX_NAME_LENGTH:
        raise UserError(
            f"{table.paths[0]}, column {name!r} has {len(spellings):,} names, and needs from 1 to "
            f"{MAX_CATEGORIES}, of up to {MAX_NAME_LENGTH} characters. List them in a task."
        )
    return sorted(spellings.values(), key=natural)


def _meaning(label: str) -> float | str:
    """Lets `TRUE` match `yes`, and `1.0` match `1`."""
    try:
        return BOOLEAN_WORDS[fold(label)] if fold(label) in BOOLEAN_WORDS else float(label)
    except ValueError:
        return fold(label)


def indices(table: Table, name: str, known: Sequence[str], fix: str | None) -> Indices:
    """Each row's index into `known`. Another value is refused with `fix`. Without one it is -1,
    unless it is an index, as a game passes it."""
    texts, codes = labels(table, name, most=len(table))
    meanings = [_meaning(label) for label in known]
    found = []
    for text in texts:
        index = find_name(text, tuple(known))
        if index is None and meanings.count(_meaning(text)) == 1:
            index = meanings.index(_meaning(text))
        if index is None and fix is None:
            index = find_index(text, known)
        found.append(-1 if index is None else index)
    result = np.array(found, np.int64)[codes]
    if fix is not None and (result < 0).any():
        text = texts[codes[(result < 0).argmax()]]
        refuse(table, name, result < 0, f"{text[:60]!r} is {fix}. {suggestion(text, known)}")
    return result


def one_hot(table: Table, names: Sequence[str]) -> Indices:
    """Each row's action, from one 0/1 column per action."""
    block = np.column_stack([marks(table, name, checked=True) for name in names])
    if (bad := block.sum(axis=1) != 1).any():
        row = int(bad.argmax())
        marked = [name for name, on in zip(names, block[row], strict=True) if on]
        fault = f"{len(marked)} actions ({listing(marked)})" if marked else "no action"
        refuse(table, (marked or names)[0], bad, f"the row has {fault}. "
               f"Mark exactly one of {listing(names)}, or use `buttons`.")  # fmt: skip
    return np.asarray(block.argmax(axis=1))
