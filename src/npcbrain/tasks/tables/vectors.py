"""A cell such as `(1.0, 2.0, 3.0)` holds several inputs."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from npcbrain.brain.limits import MAX_COLUMNS
from npcbrain.tasks.tables.cells import NO_WORD, Column
from npcbrain.tasks.tables.spelling import COMPONENT, GROUPED, LABEL, PARTS, VECTOR, is_target_name

_TYPE_NAME = r"^[A-Za-z_][\w.]* ?[(\[{<]"  # which may hold a digit, as Vector3 does
_WITH_COMMA = r"[-+]?[0-9]+(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?"


def split_vector(name: str, column: Column, place: Callable[[int], str]) -> dict[str, Column]:
    """The columns `name.x`, `name.y` and so on, or the column itself if it holds no vectors."""
    words = pl.Series(column.words, dtype=pl.String)
    if not len(words) or column.fault or column.nominal:
        return {name: column}
    if not words.head(100).str.contains(r"^[(\[{<].*[)\]}>]|[0-9].*[ ,;|].*[0-9]").any():
        return {name: column}
    words = _simplified(words)
    found = words.str.contains(rf"^(?:{VECTOR}|\[ *{COMPONENT} *\])$").to_numpy()
    bracketed = 2 * column.counts()[found].sum() > len(column.numbers)
    if not bracketed and not (np.isnan(column.numbers).all() and _are_bare_vectors(name, words)):
        return {name: column}
    found = found | (not bracketed)
    inner = words.str.replace(_TYPE_NAME, "")
    # Where commas are decimal marks, a space or a semicolon parts the numbers: (1,5, 2,0).
    vectors = inner.filter(found)
    commas = not vectors.str.contains(r"\.").any() and vectors.str.contains(r"\d,? .*\d|[;|]").all()
    pattern = _WITH_COMMA if commas else COMPONENT
    parts = inner.str.extract_all(pattern)
    lengths = np.where(found, parts.list.len().to_numpy(), 0)
    by_row = np.where(column.codes == NO_WORD, 0, lengths[column.codes])
    size = int(np.bincount(by_row[by_row > 0]).argmax())
    if (by_row != size).any() or size > MAX_COLUMNS:
        row = int((by_row != size).argmax())
        cell = column.word(row)
        text = f"{column.numbers[row]:g}" if cell is None else cell
        wanted = f"{size} numbers, as the others are"
        wanted = wanted if size <= MAX_COLUMNS else f"at most {MAX_COLUMNS:,} numbers, the limit"
        fault = (
            f"{place(row)}, column {name!r}: {text[:60]!r} is not a vector of {wanted}. Mend it, "
            "ignore the column, or give it `type: category` in a task."
        )
        return {name: replace(column, fault=fault)}

    example, start = words[0], len(words[0]) - len(inner[0])
    escaped = [re.sub(r"[{}]", r"\g<0>\g<0>", text) for text in (example[:start], inner[0])]
    form = escaped[0] + re.sub(pattern, "{}", escaped[1])
    split = {}
    for index, part in enumerate(_part_names(name, inner[0], size)):
        numbers = parts.list.get(index).str.replace(",", ".", literal=True).cast(pl.Float64)
        by_word = numbers.clip(-1e300, 1e300).to_numpy()  # Too large a number is refused later.
        split[f"{name}.{part}"] = Column(
            by_word[column.codes], np.zeros(0, np.int32), [], group=name, form=form
        )
    return split


def _simplified(words: pl.Series) -> pl.Series:
    """Without NumPy's dtype, and with flags as numbers and nested vectors as one."""
    words = words.str.replace(r", ?dtype=[\w.]+", "")
    words = words.str.replace_all(r"(?i)\btrue\b", "1").str.replace_all(r"(?i)\bfalse\b", "0")
    return words.str.replace_all(r"[)\]]+,? ?[(\[]+", ", ")


def _are_bare_vectors(name: str, words: pl.Series) -> bool:
    """Without brackets, `2 3 6` may be a move's name, and `1|2` two keys."""
    if is_target_name(name) or not words.str.contains(f"^{PARTS}$").all():
        return False
    sizes = words.str.count_matches(COMPONENT)
    telling = words.str.contains(r"\.|, ").any() or (sizes.n_unique() == 1 and sizes[0] > 2)
    return bool(telling) and not words.str.contains(f"^{GROUPED}$").all()


def _part_names(name: str, example: str, size: int) -> list[str]:
    labels = [label.strip("\"' =:").lower() for label in re.findall(LABEL, example)]
    if len(set(labels)) == size:
        return labels
    return list("xyzw"[:size] if size <= 4 and not is_target_name(name) else map(str, range(size)))
