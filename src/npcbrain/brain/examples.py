"""The distinct training rows that lie beside a brain, for the audit and for explanations."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.files import write_atomically
from npcbrain.brain.record import Record

EXAMPLES_FILE = "examples.npz"
VERSION = 1


@dataclass(frozen=True)
class Examples:
    """Each distinct pair of state and target, in the order of its first appearance."""

    states: Floats  # [rows, inputs], raw
    targets: np.ndarray[Any, Any]  # action indices [rows], or [rows, buttons or axes]
    counts: Indices  # [rows]: how often the table holds it
    weights: Floats  # [rows]: the sum of those rows' weights
    files: Indices  # [rows]: where it first stands, as an index into `file_names`
    lines: Indices  # [rows]: and on which line
    held_out: Flags  # [rows]: the brain never trained on it
    file_names: tuple[str, ...]
    columns: tuple[str, ...]  # the table's own columns, in its order
    label_column: str | None  # the column of action names; None where each output has its own
    distinct: int  # how many there are in the table; more than `len` where a sample was kept

    def __len__(self) -> int:
        return len(self.states)

    def place(self, row: int) -> str:
        return f"{self.file_names[self.files[row]]}, line {self.lines[row]}"

    def save(self, folder: Path) -> None:
        arrays = {key: value for key, value in vars(self).items() if isinstance(value, np.ndarray)}
        about = {key: value for key, value in vars(self).items() if key not in arrays}
        buffer = io.BytesIO()
        text = json.dumps({"version": VERSION, **about})
        np.savez_compressed(buffer, about=text, **arrays)
        write_atomically(folder / EXAMPLES_FILE, buffer.getvalue())

    @classmethod
    def beside(cls, brain_file: Path, record: Record) -> Examples | None:
        """None for a brain that was copied out of its run folder."""
        file = brain_file.with_name(EXAMPLES_FILE)
        if not file.exists():
            return None
        try:
            with np.load(io.BytesIO(file.read_bytes()), allow_pickle=False) as stored:
                arrays = dict(stored)
            about = json.loads(str(arrays.pop("about")))
            newer = about.pop("version") > VERSION
            if not newer:
                names = {key: tuple(about[key]) for key in ("file_names", "columns")}
                examples = cls(**arrays, **about | names)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
            raise UserError(f"{file} is damaged. Restore it, delete it or train again.") from None
        if newer:
            raise UserError(f"{file} was written by a newer npcbrain. Upgrade npcbrain.")
        if examples.states.shape[1:] != (len(record.inputs),):
            raise UserError(f"{file} belongs to another brain. Delete it or train again.")
        return examples
