"""A cell such as `(1.0, 2.0, 3.0)` holds several inputs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from npcbrain.brain.limits import MAX_COLUMNS
from npcbrain.tasks.tables.column import Column
from npcbrain.tasks.tables.spelling import COMPONENT, GROUPED, LABEL, PARTS, VECTOR, is_target_name

_TYPE_NAME = re.compile(r"^[A-Za-z_][\w.]* ?(?=[(\[{<])")  # which may hold a digit, as Vector3 does
# NumPy's dtype goes, flags are numbers, and nested vectors are one.
_SIMPLER = {r", ?dtype=[\w.]+": "", r"\btrue\b": "1", r"\bfalse\b": "0", r"[)\]]+,? ?[(\[]+": ", "}


def split_vector(name: str, column: Column, place: Callable[[int], str]) -> dict[str, Column]:
    """The columns `name.x`, `name.y` and so on, or the column itself if it holds no vectors."""
    if column.nominal or not column.words:
        return {name: column}
    lines = "\n".join(column.texts)
    for pattern, simpler in _SIMPLER.items():
        lines = re.sub(pattern, simpler, lines, flags=re.IGNORECASE)
    texts = lines.split("\n")
    found = [
        VECTOR.fullmatch(text) or re.fullmatch(rf"\[ *{COMPONENT} *\]", text) for text in texts
    ]
    if 2 * np.array([*map(bool, found), False])[column.codes].sum() <= len(column.codes):
        found = [re.fullmatch(PARTS, text) for text in texts]
        if len(column.plain) or not all(found) or not _are_bare_vectors(name, texts):
            return {name: column}

    inner = [_TYPE_NAME.sub("", vector[0]) if vector else "" for vector in found]
    # Where commas are decimal marks, a space or a semicolon parts the numbers: (1,5, 2,0).
    spaced = (re.search(r"\d,? .*\d|[;|]", text) and "." not in text for text in inner if text)
    number = re.compile(r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?" if all(spaced) else COMPONENT)
    parts = [[float(part.replace(",", ".")) for part in number.findall(text)] for text in inner]
    sizes = np.array([*map(len, parts), 0])[column.codes]
    size = min(Counter(sizes[sizes > 0].tolist()).most_common(1)[0][0], MAX_COLUMNS)
    if (sizes != size).any():
        row = int((sizes != size).argmax())
        fault = (
            f"{place(row)}, column {name!r}: {column.text(row)[:60]!r} is not a vector of {size} "
            "numbers. Mend it, ignore the column, or give it `type: category` in a task."
        )
        return {name: replace(column, fault=fault)}

    first = column.codes[0]
    form = number.sub("{}", re.sub("[{}]", r"\g<0>\g<0>", inner[first]))
    form = texts[first].removesuffix(inner[first]) + form
    labels = [label.strip("\"' =:").lower() for label in re.findall(LABEL, inner[first])]
    if len(set(labels)) != size:
        labels = list(
            "xyzw"[:size] if size <= 4 and not is_target_name(name) else map(str, range(size))
        )
    numbers = np.array([parts[code] for code in column.codes]).clip(-1e300, 1e300)
    return {
        f"{name}.{label}": replace(Column.of_numbers(own), group=name, form=form)
        for label, own in zip(labels, numbers.T, strict=True)
    }


def _are_bare_vectors(name: str, texts: list[str]) -> bool:
    """Without brackets, `2 3 6` may be a move's name, and `1|2` two keys."""
    sizes = {len(re.findall(COMPONENT, text)) for text in texts}
    telling = any("." in text or ", " in text for text in texts) or (
        len(sizes) == 1 and 2 not in sizes
    )
    return telling and not is_target_name(name) and not all(map(GROUPED.fullmatch, texts))
