"""A column as numbers, flags or labels. A faulty cell is named by file, line and column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from npcbrain.brain.errors import UserError, listing, suggestion
from npcbrain.brain.fields import (
    BOOLEAN_WORDS,
    FLOAT32_MAX,
    Doubles,
    Flags,
    Floats,
    Indices,
    find_index,
    find_name,
    fold,
)
from npcbrain.brain.inputs import ABSENT_WORDS, InputType
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_NAME_LENGTH
from npcbrain.tasks.tables.column import FEW_NUMBERS, Column, number_text
from npcbrain.tasks.tables.spelling import GROUPED, MISSING, PARTS_OF_ONE, QUANTITY
from npcbrain.tasks.tables.table import Table

# Numbers with grouped digits, or with a unit that the others lack, are no category.
_DRESSED_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d .,'’]*(%|[$€£¥]|f|m?s|px|°)?\)?")
_INFINITE = {
    sign + word: -np.inf if sign in ("-", "−") else np.inf
    for sign in ("", "+", "-", "−")
    for word in ("inf", "infinity", "∞", "1.#inf", "1.#inf00")
}
TICKS = dict.fromkeys("x×✓✔√", 1.0)


def _filled(table: Table, name: str) -> Column:
    column = table.column(name)
    if "" in column.words:
        table.refuse(
            name,
            column.holding([""]),
            "the cell is empty. Fill it in, delete the row, say `optional: true` of an input that "
            "may be absent, or ignore the column (`ignore:` in the task, or task.ignore=NAME).",
        )
    return column


def numbers(
    table: Table, name: str, fix: str = "Mend the cell.", nan: bool = False, inf: bool = False
) -> Doubles:
    """True/False and yes/no count as 1 and 0. The words for `nan` and `inf` pass if they may."""
    column = _filled(table, name)
    values = column.spread(BOOLEAN_WORDS | _INFINITE if inf else BOOLEAN_WORDS)
    if (bad := np.isnan(values) & ~column.holding(("nan", "-nan", "+nan") if nan else ())).any():
        word = column.text(int(bad.argmax()))[:60]
        fault = f"is not a plain number. {fix}"
        if GROUPED.match(word):
            fault = "may group thousands. Save it without thousands separators, or with 4 decimals."
        elif column.unit and QUANTITY.fullmatch(word):
            fault = f"is not in {column.unit!r}, as other cells are. {fix}"
        table.refuse(name, bad, f"{word!r} {fault}")
    if (huge := np.isfinite(values) & (np.abs(values) > FLOAT32_MAX)).any():
        table.refuse(name, huge, "the number is too large for a 32-bit float.")
    return values


def within(
    table: Table, name: str, values: Doubles, low: float | None, high: float | None
) -> Doubles:
    """Refuses values outside a declared range, compared as float32 like everywhere else."""
    bottom, top = np.array([-np.inf if low is None else low, np.inf if high is None else high], "f")
    rounded = values.astype(np.float32)
    if (bad := (rounded < bottom) | (rounded > top)).any():
        fault = f"{values[bad.argmax()]:g} is outside the declared range {bottom:g} to {top:g}."
        table.refuse(name, bad, f"{fault} Mend the cell, or widen the range in the task.")
    return values


def weights(table: Table, name: str) -> Floats:
    """From 0 to 1."""
    given = within(table, name, numbers(table, name), 0, None)
    if table and not given.any():
        raise UserError(f"{table.paths[0]}: every weight in {name!r} is 0.")
    return np.asarray(given / given.max(initial=0), np.float32)


def flags(table: Table, name: str) -> Flags:
    values = numbers(table, name, "Write 0/1, True/False or yes/no.")
    if (bad := (values != 0) & (values != 1)).any():
        table.refuse(name, bad, f"{values[bad.argmax()]:g} is not 0/1, True/False or yes/no.")
    return np.asarray(values == 1)


def as_marks(column: Column) -> Doubles | None:
    """[rows] of 0 and 1, if the column holds only flags, or ticks and blanks."""
    values = column.spread(BOOLEAN_WORDS | TICKS | {"": 0} if "" in column.words else BOOLEAN_WORDS)
    return values if np.isin(values, (0, 1)).all() and not column.unit else None


def marks(table: Table, name: str, checked: bool = False) -> Flags:
    """A target's flags. A blank is 0 where no 0 is written, or the row is `checked` as a whole."""
    values = as_marks(column := table.column(name))
    if values is None or not (checked or column.words[""] == (values == 0).sum()):
        return flags(table, name)
    return np.asarray(values == 1)


def one_hot(table: Table, names: Sequence[str]) -> Indices:
    """Each row's action, from one 0/1 column per action."""
    block = np.column_stack([marks(table, name, checked=True) for name in names])
    if (bad := block.sum(axis=1) != 1).any():
        marked = [name for name, on in zip(names, block[bad.argmax()], strict=True) if on]
        fault = f"{len(marked)} actions ({listing(marked)})" if marked else "no action"
        fix = f"Mark exactly one of {listing(names)}, or use `buttons`."
        table.refuse((marked or names)[0], bad, f"the row has {fault}. {fix}")
    return np.asarray(block.argmax(axis=1))


def infer_type(column: Column) -> InputType:
    """A faulty cell among numbers stays a fault: it does not turn the column into a category."""
    values, folded = column.plain, set(map(fold, column.words))
    words = [
        word
        for word in column.words
        if word and fold(word) not in BOOLEAN_WORDS | _INFINITE
        if not (MISSING.fullmatch(word) or _DRESSED_NUMBER.fullmatch(word))
    ]
    is_flag = np.isin(values, (0, 1)).all() and not column.unit
    if words and not column.unit:
        # Such as 2, 3, 4 and "more": few numbers, and words that are too common to be slips.
        count, rows = sum(column.words[word] for word in words), len(column.numbers)
        common = count >= min(max(3, rows / 10), rows / 2)
        slips = folded & set(BOOLEAN_WORDS) and all(map(_is_misspelt_flag, words))
        if not (len(values) or slips) or (common and len(np.unique(values)) <= FEW_NUMBERS):
            return "category"
    if column.nominal and (words or not is_flag):
        return "category"
    is_fine = folded & set(_INFINITE) or any(map(GROUPED.fullmatch, folded))
    if is_fine or column.unit in PARTS_OF_ONE or (values % 1).any():
        return "float"
    return "bool" if is_flag else "int"


def is_category(column: Column) -> bool:
    """Of an input. Numbers beside words are names only if they look like codes, and the words
    say more than that the number is absent."""
    if infer_type(column) != "category":
        return False
    distinct = np.unique(column.plain)
    if column.nominal or not len(distinct):
        return True
    small = not (distinct % 1).any() and np.abs(distinct).max() <= FEW_NUMBERS
    codes = small or 2 * len(distinct) <= len(column.plain)
    return bool(codes) and not all(fold(word) in ABSENT_WORDS for word in column.words)


def _is_misspelt_flag(word: str) -> bool:
    """`maybe` beside yes and no is a third value, and `yse` or `n` is a slip."""
    folded = fold(word)
    started = any(flag.startswith(folded) for flag in BOOLEAN_WORDS)
    return started or (folded != "none" and bool(get_close_matches(folded, BOOLEAN_WORDS, 1, 0.65)))


def _labelled(table: Table, name: str) -> Column:
    """Its texts are its labels. Among words every spelling is a name. Among numbers alone, 1.0 and
    +1 are 1, but 01 and 1e3 stay."""
    column = _filled(table, name).spelled()
    if column.words or column.unit:
        return column
    texts = list(column.texts)
    for code, row in zip(*np.unique(column.codes, return_index=True), strict=True):
        if re.search(r"^\+|[.,−]|^-0$", texts[code]):
            texts[code] = number_text(column.numbers[row])
    return replace(column, texts=texts)


def labels(table: Table, name: str) -> list[str]:
    """The most frequent first."""
    counts = _labelled(table, name).counts()
    return sorted(counts, key=lambda text: (-counts[text], text))


def sorted_labels(texts: Sequence[str], table: Table, name: str) -> list[str]:
    """Those that differ only in letter case are one, as it is first spelled. 2 goes before 10."""
    spellings = {fold(text): text for text in reversed(texts)}
    place = f"{table.paths[0]}, column {name!r}"
    if not 0 < len(spellings) <= MAX_CATEGORIES:
        raise UserError(
            f"{place} has {len(spellings):,} different values; the limit for categories and "
            f"actions is {MAX_CATEGORIES}. List them in a task. If it is an id or a note, leave it "
            "out (`ignore:` in the task, or task.ignore=NAME)."
        )
    if len(longest := max(texts, key=len)) > MAX_NAME_LENGTH:
        raise UserError(f"{place}: {longest[:30]!r}… has over {MAX_NAME_LENGTH} characters.")
    return sorted(spellings.values(), key=_natural)


def _natural(label: str) -> tuple[float, str]:
    return float(label) if re.fullmatch(r"-?\d+(\.\d+)?", label) else np.inf, fold(label)


def _meaning(label: str) -> float | str:
    """Lets `TRUE` match `yes`, and `1.0` match `1`."""
    try:
        return BOOLEAN_WORDS[fold(label)] if fold(label) in BOOLEAN_WORDS else float(label)
    except ValueError:
        return fold(label)


def indices(table: Table, name: str, known: Sequence[str], fault: str | None) -> Indices:
    """Each row's index into `known`, by its name or as that index. Another value is refused for
    that `fault`, and without one it is -1."""
    column, meanings = _labelled(table, name), list(map(_meaning, known))

    def index_of(text: str) -> int:
        index = find_name(text, tuple(known))
        if index is None and meanings.count(_meaning(text)) == 1:
            index = meanings.index(_meaning(text))
        if index is None:
            index = find_index(text, known)
        return -1 if index is None else index

    found = np.array(list(map(index_of, column.texts)), np.int64)[column.codes]
    if fault and (found < 0).any():
        text = column.text(int(found.argmin()))
        table.refuse(name, found < 0, f"{text[:60]!r} is {fault}. {suggestion(text, known)}")
    return found
