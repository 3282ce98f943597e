"""Writing rows in a table's own layout, so that they can join it and be read back."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import BOOLEAN_WORDS, Floats, find_name, fold, shortest
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import ChoiceHead
from npcbrain.brain.record import Record
from npcbrain.tasks import values
from npcbrain.tasks.cells import Column, clean
from npcbrain.tasks.sheet import NUMBER, text_rows
from npcbrain.tasks.states import open_table, states_of, targets_of
from npcbrain.tasks.table import Hints, Table, read_table
from npcbrain.tasks.task import Task, load_task

TASK_FILE = "task.yaml"
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")  # which a reader may take for 1234
Targets = np.ndarray[Any, Any]  # action indices [rows], or [rows, buttons or axes]


@dataclass(frozen=True)
class Layout:
    columns: tuple[str, ...]  # a cell each; "" for one that has no name
    label: str | None = None  # the column of action names; None where each output has its own
    constants: Mapping[str, float] = field(default_factory=dict)  # what new rows get, by column
    flag_words: Mapping[str, Mapping[float, str]] = field(default_factory=dict)  # such as no, yes
    next_number: int | None = None  # where the first column is a data frame's row counter
    separator: str = ","
    decimal_comma: bool = False
    has_header: bool = True
    line_end: str = "\n"

    @classmethod
    def plain(cls, record: Record) -> Layout:
        """The inputs, then the targets."""
        label = record.table.target
        outputs = [label] if label else [output.name for output in record.head.outputs]
        return cls((*(spec.name for spec in record.inputs), *outputs), label)

    @classmethod
    def of(cls, table: Table, record: Record, weight: str | None = None) -> Layout:
        """In the column `weight`, new rows get the table's median, so that they count as usual."""
        label = record.table.target
        if isinstance(record.head, ChoiceHead) and not (label and table.has(label)):
            inputs = {table.own_name(spec.name) for spec in record.inputs}
            one_each = all(table.has(action.name) for action in record.head.actions)
            label = None if one_each else [name for name in table.names if name not in inputs][-1]
        constants = {}
        if weight and table.has(weight):
            weights = np.sort(values.numbers(table, weight))
            weights = weights[weights > 0]
            constants[weight] = weights[len(weights) // 2].item() if len(weights) else 1
        words = dict(zip(table.names, map(_flag_words, table.columns), strict=True))
        layout = cls(tuple(table.names), label, constants, words)
        return layout._as_text_of(table, table.separator) if table.separator else layout

    def _as_text_of(self, table: Table, separator: str) -> Layout:
        path, columns, number = table.paths[0], self.columns, None
        with path.open("rb") as file:
            line_end = "\r\n" if file.readline().endswith(b"\r\n") else "\n"
        above = last = list(columns)
        for line, cells in text_rows(path, separator):
            if line < table.lines[0] and table.has_header:
                above = cells
            elif line == table.lines[-1]:
                last = cells
        if len(last) != len(columns):
            # The reader left out columns that have no name: empty ones, or a row counter.
            counted = clean(above[0]) not in columns and last[0].strip().isdecimal()
            number = int(last[0]) + 1 if counted else None
            unnamed = [n for n, name in enumerate(above) if not name.strip() or (counted and not n)]
            spread = list(columns)
            for place in unnamed[: len(last) - len(columns)]:
                spread.insert(place, "")
            columns = (*spread, *[""] * len(last))[: len(last)]
        return replace(
            self,
            columns=columns,
            next_number=number,
            separator=separator,
            decimal_comma=table.decimal_comma,
            has_header=table.has_header,
            line_end=line_end,
        )


def _flag_words(column: Column) -> dict[float, str]:
    """How a column spells 0 and 1, if it holds nothing but such words."""
    if np.isnan(column.numbers).all() and all(fold(word) in BOOLEAN_WORDS for word in column.words):
        return {BOOLEAN_WORDS[fold(word)]: word for word in reversed(column.words)}
    return {}


def task_beside(brain: Brain) -> Task | None:
    """The task in a brain's run folder."""
    file = brain.path.with_name(TASK_FILE) if brain.path else None
    return load_task(file) if file and file.is_file() else None


def layout_of(brain: Brain, examples: Examples | None) -> Layout:
    """That of the brain's first table; where that is gone, as much as the run folder knows."""
    task = task_beside(brain)
    weight = task.weight if task else None
    try:
        if task and task.data:
            hints = Hints(task.columns, [*task.inputs, *task.target], task.header, task.sheet)
            table = read_table(task.paths()[0], hints)
            targets_of(brain.record, table)
            if all(map(table.has, brain.input_names)):
                return Layout.of(table, brain.record, weight)
    except UserError:
        pass  # The table has moved or changed since.
    if examples:
        return Layout(examples.columns, examples.label_column, {weight: 1} if weight else {})
    return Layout.plain(brain.record)


def write_table(
    path: Path, record: Record, layout: Layout, states: Floats, targets: Targets
) -> None:
    header = [[_cell(name, layout) for name in layout.columns]] * layout.has_header
    text = _text([*header, *_rows(record, layout, states, targets)], layout)
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    write_atomically(path, text if text.isascii() else "\ufeff" + text)


def append_rows(
    path: Path, record: Record, states: Floats, targets: Targets, weight: str | None = None
) -> Table:
    """Add rows to a text table and return it as it then reads. Its old bytes stay as they are."""
    table = open_table(record, path)
    targets_of(record, table)  # refuses a table of another task
    if table.separator is None:
        raise UserError(f"Rows cannot be added to {path}, which is not text. Save it as CSV.")
    layout = Layout.of(table, record, weight)
    rows = _rows(record, layout, states, targets)
    old = path.read_bytes()
    gap = "" if old.endswith((b"\n", b"\r")) else layout.line_end
    content = old + (gap + _text(rows, layout)).encode()
    longer = _read_back(record, path, content)
    if longer is None or not np.array_equal(states_of(record, longer)[len(table) :], states):
        raise UserError(
            f"New rows would not read back from {path}, so it was left as it is. "
            "Give it one header and rows of equal length."
        )
    write_atomically(path, content)
    longer.paths = [path]
    return longer


def _read_back(record: Record, path: Path, content: bytes) -> Table | None:
    with TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        try:
            return open_table(record, draft)
        except UserError:
            return None


def _rows(record: Record, layout: Layout, states: Floats, targets: Targets) -> list[list[str]]:
    names = [output.name for output in record.head.outputs]
    filled: dict[str, list[Any]] = {
        spec.name: [spec.display(value) for value in column]
        for spec, column in zip(record.inputs, states.T.tolist(), strict=True)
    }
    if layout.label:
        filled[layout.label] = [names[index] for index in targets]
    else:
        marks = targets[:, None] == np.arange(len(names)) if targets.ndim == 1 else targets
        number = shortest if record.head.kind == "axes" else int
        filled |= {name: list(map(number, marks[:, n])) for n, name in enumerate(names)}
    for name, value in layout.constants.items():
        filled[name] = [int(value) if value % 1 == 0 else value] * len(states)
    # Other columns stay empty, except where an empty cell could not be told from none.
    blank = "0" if layout.separator == " " or not layout.has_header else ""
    rows = [[blank if name else "" for name in layout.columns] for _ in states]
    for name, column in filled.items():
        if (place := find_name(clean(name), layout.columns)) is None:
            place = find_name(name, layout.columns)
        if place is not None:
            words = layout.flag_words.get(layout.columns[place], {})
            for row, value in zip(rows, column, strict=True):
                row[place] = _cell(words.get(value, value), layout)
    if layout.next_number is not None:
        for count, row in enumerate(rows, layout.next_number):
            row[0] = str(count)
    return rows


def _cell(value: str | float, layout: Layout) -> str:
    if not isinstance(value, str):
        text = str(value)
        if (layout.decimal_comma or layout.separator == ";") and _LIKE_THOUSANDS.fullmatch(text):
            text += "0"
        return text.replace(".", ",") if layout.decimal_comma else text
    # A spreadsheet would run this as a formula. The table reader drops the apostrophe.
    return f"'{value}" if re.match(r"\s*[-=+@]", value) and not NUMBER.fullmatch(value) else value


def _text(rows: list[list[str]], layout: Layout) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=layout.separator, lineterminator=layout.line_end).writerows(rows)
    return buffer.getvalue()
