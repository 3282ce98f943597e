"""Telling a `<name>.weights` that an export wrote from one that a game saved."""

import re
from pathlib import Path

import numpy as np

from npcbrain.export.names import pascal
from npcbrain.export.origin import MARK
from npcbrain.export.table import VERSION


def is_as_exported(file: Path) -> bool:
    """The file has no room for a mark. But the export that wrote it holds the same numbers, in
    order, and weights that have learned differ from those."""
    content = file.read_bytes()
    numbers = np.frombuffer(content[: len(content) // 4 * 4], "<f4").tolist()
    if len(content) % 4 or numbers[-2:-1] != [VERSION]:
        return False
    starts = (f"{file.stem}.", f"{pascal(file.stem)}Brain.")
    sources = (x for x in file.parent.iterdir() if x.name.startswith(starts) and x.is_file())
    for text in (source.read_text("utf-8", "replace") for source in sources):
        literals = re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?(?=f?,)", text) if MARK in text else []
        with np.errstate(over="ignore"):
            rest = iter(np.array([x for x in literals if x.count(".") < 2], np.float32).tolist())
        if all(number in rest for number in numbers):
            return True
    return False
