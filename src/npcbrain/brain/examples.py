"""The distinct training rows that lie beside a brain, for the audit and for explanations."""

from __future__ import annotations

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats, Indices, find_name
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import ChoiceHead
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
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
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
        content = io.BytesIO(file.read_bytes())
        try:
            with np.load(content, allow_pickle=False) as stored:
                arrays = dict(stored)
            about = json.loads(str(arrays.pop("about")))
            newer = about.pop("version") > VERSION
            if not newer:
                names = {key: tuple(about[key]) for key in ("file_names", "columns")}
                examples = cls(**arrays, **about | names)
                examples._check_whole()
        except Exception:  # A zip's reader raises nearly anything for a damaged header.
            raise UserError(f"{file} is damaged. Restore it, delete it or train again.") from None
        if newer:
            raise UserError(f"{file} was written by a newer npcbrain. Upgrade npcbrain.")
        if not examples._suit(record):
            raise UserError(f"{file} belongs to another brain. Delete it or train again.")
        return examples

    def _check_whole(self) -> None:
        per_row = (self.counts, self.weights, self.files, self.lines, self.held_out)
        shapes = {array.shape for array in per_row} | {self.targets.shape[:1]}
        named = np.isin(self.files, range(len(self.file_names))).all()
        if shapes != {(len(self),)} or self.states.ndim != 2 or not named:
            raise ValueError("the arrays do not belong together")

    def _suit(self, record: Record) -> bool:
        if self.states.shape[1] != len(record.inputs):
            return False
        for spec, values in zip(record.inputs, self.states.T, strict=True):
            coded = not spec.values or np.isin(values, range(len(spec.values))).all()
            if not coded or find_name(spec.name, self.columns) is None:
                return False
        outputs = len(record.head.outputs)
        if isinstance(record.head, ChoiceHead):
            return self.targets.ndim == 1 and bool(np.isin(self.targets, range(outputs)).all())
        pressed = bool(self.targets.dtype == bool)
        return self.targets.shape[1:] == (outputs,) and pressed == (record.head.kind == "buttons")
