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
from npcbrain.brain.heads import result_names, result_outputs, sections
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Cell, Row, Rows

EXAMPLES_FILE = "examples.npz"
EXCERPT_FILE = "excerpt.npz"
VERSION = 2  # It may have `patterns`, which version 1 lacks.


def _as_rows(patterns: list[dict[str, Any]], record: Record, files: tuple[str, ...]) -> Rows:
    """Each stored pattern has a rule, its results, and a place such as `guard.csv, line 2`."""
    heads, rows = [head for head, _ in result_outputs(record.head)], []
    for number, pattern in enumerate(patterns):
        cells = map(Cell.plain, heads, pattern["results"])
        file, _, line = pattern["place"].rpartition(" ")
        index = next((n for n, name in enumerate(files) if file.startswith(f"{name},")), 0)
        rows.append(Row(when=(number,), then=tuple(cells), line=int(line), file=index))
    conditions = [pattern["when"] for pattern in patterns]
    return Rows.model_validate({"files": files, "conditions": conditions, "rows": rows})


def _are_results(record: Record, results: np.ndarray[Any, Any]) -> bool:
    """Whether each action is one that the brain has."""
    sets = (each for each in sections(record.head) if each.head.field == "actions")
    return all(x.head.marks(results[:, x.results]).any(axis=1).all() for x in sets)


def _save(file: Path, **arrays: Any) -> None:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    write_atomically(file, buffer.getvalue())


def _load(file: Path) -> dict[str, Any]:
    """A zip's reader raises nearly anything for a damaged header."""
    with np.load(io.BytesIO(file.read_bytes()), allow_pickle=False) as stored:
        return dict(stored)


@dataclass(frozen=True)
class Excerpt:
    """Consecutive rows of a recording, for the report to replay."""

    inputs: Floats  # [rows, inputs], raw
    results: Floats  # [rows, results]: what the person did in answer, so after any lag
    starts: Flags  # [rows]: it has no past

    def save(self, folder: Path) -> None:
        _save(folder / EXCERPT_FILE, **vars(self))

    def tick(self, record: Record) -> float | None:
        """How far the clock usually runs from one row to the next, if there is one."""
        if record.clock is None:
            return None
        times = np.nan_to_num(self.inputs[:, record.clock]).astype(np.float64)
        ticks = times if record.delta else np.diff(times)
        return float(np.median(ticks[ticks > 0])) if (ticks > 0).any() else None

    @classmethod
    def beside(cls, brain_file: Path, record: Record) -> Excerpt | None:
        """None where there is none, or it is damaged or another brain's: it is only for show."""
        try:
            stored = _load(brain_file.with_name(EXCERPT_FILE))
            starts = stored["starts"].astype(bool)
            inputs, results = (stored[key].astype(np.float32) for key in ("inputs", "results"))
            results = results.reshape(len(starts), len(result_names(record.head)))
        except Exception:
            return None
        fits = starts.ndim == 1 and inputs.shape == (len(starts), len(record.inputs))
        fits &= _are_results(record, results)
        return cls(inputs, results, starts) if fits and len(starts) else None


@dataclass(frozen=True)
class Examples:
    """Each distinct pair of state and target, in the order of its first appearance."""

    states: Floats  # [rows, state], raw
    targets: np.ndarray[Any, Any]  # action indices [rows], or [rows, results]
    counts: Indices  # [rows]: how often the table holds it
    weights: Floats  # [rows]: the sum of those rows' weights
    files: Indices  # [rows]: where it first stands, as an index into `file_names`
    lines: Indices  # [rows]: and on which line
    held_out: Flags  # [rows]: the brain never trained on it
    file_names: tuple[str, ...]
    columns: tuple[str, ...]  # the table's own columns, in its order
    label_column: str | None  # the column of action names; None where each output has its own
    distinct: int  # how many there are in the table; more than `len` where a sample was kept
    # Of version 2: the designer's table that the net was fitted to. Each state stands for a row.
    patterns: Rows | None = None

    def __len__(self) -> int:
        return len(self.states)

    def place(self, row: int) -> str:
        return f"{self.file_names[self.files[row]]}, line {self.lines[row]}"

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        about = {key: value for key, value in vars(self).items() if key not in arrays}
        del about["patterns"]
        _save(folder / EXAMPLES_FILE, about=json.dumps({"version": VERSION, **about}), **arrays)

    @classmethod
    def beside(cls, brain_file: Path, record: Record) -> Examples | None:
        """None for a brain that was copied out of its run folder."""
        file = brain_file.with_name(EXAMPLES_FILE)
        if not file.exists():
            return None
        try:
            arrays = _load(file)
            about = json.loads(str(arrays.pop("about")))
            newer = about.pop("version") > VERSION
            if not newer:
                names = {key: tuple(about[key]) for key in ("file_names", "columns")}
                if patterns := about.pop("patterns", None):
                    about["patterns"] = _as_rows(patterns, record, names["file_names"])
                examples = cls(**arrays, **about | names)
                examples._check_whole()
        except Exception:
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
        if self.states.shape[1] != len(record.state):
            return False
        try:
            if self.patterns:
                Record.model_validate(dict(record) | {"rows": self.patterns})
        except ValueError:
            return False
        for spec, values in zip(record.given, self.states.T, strict=False):
            known = np.isin(values, range(len(spec.values))) | (np.isnan(values) & spec.optional)
            named = self.patterns or find_name(spec.name, self.columns) is not None
            if (spec.values and not known.all()) or not named:
                return False
        count, head = len(result_names(record.head)), record.head
        kept = head.typed(np.zeros((len(self), count)))
        is_alike = kept.shape == self.targets.shape and (kept.dtype == bool) == (
            self.targets.dtype == bool
        )
        return is_alike and _are_results(record, self.targets.reshape(-1, count))
