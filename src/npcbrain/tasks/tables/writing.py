"""Writing rows in a table's own layout, so that they can join it and be read back."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import BOOLEAN_WORDS, Floats, fold
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import Array, result_names, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record
from npcbrain.brain.storage import TASK_FILE
from npcbrain.tasks.tables.column import clean
from npcbrain.tasks.tables.conditions import ANY
from npcbrain.tasks.tables.reading import read_tables
from npcbrain.tasks.tables.spelling import NUMBER, PARTS_OF_ONE, is_commented
from npcbrain.tasks.tables.states import label_column, open_table, states_of, targets_of
from npcbrain.tasks.tables.table import Hints, NoRows, Table
from npcbrain.tasks.tables.text import decode
from npcbrain.tasks.task import Task, load_task

Patterns = Sequence[Mapping[str, str]]  # for each row, its cells such as `>2`, by name
_PLAIN = Table.of(Path(), [], [], [])


@dataclass(frozen=True)
class Layout:
    columns: tuple[str, ...]  # a cell each; "" for one that has no name
    label: str | None = None  # the column of action names; None where each output has its own
    constants: Mapping[str, float] = field(default_factory=dict)  # what new rows get, by column
    # The table whose separator, units, vectors and words for yes and no are followed.
    model: Table = field(default_factory=lambda: _PLAIN, compare=False)

    @classmethod
    def plain(cls, record: Record) -> Layout:
        """The inputs, the memory, and then the targets."""
        outputs, label = result_names(record.head), record.table.target
        if outputs[0] == "action":
            is_alone = len(outputs) == 1 and record.head.exclusive
            outputs[:1] = record.head.names if is_alone and not label else [label or "action"]
        return cls((*(spec.name for spec in record.state), *outputs), label)

    @classmethod
    def of(cls, table: Table, record: Record, weight: str | None = None) -> Layout:
        """In the column `weight`, new rows get the table's median, so that they count as usual."""
        label, constants = record.table.target, {}
        if record.head.exclusive:
            label = label_column(record, table, sections(record.head)[0])
        if weight and table.has(weight):
            weights = np.sort(table.cells(weight).plain)
            weights = weights[weights > 0]
            constants[weight] = weights[len(weights) // 2].item() if len(weights) else 1
        fields = table.fields if table.separator else tuple(filter(None, table.fields))
        return cls(fields, label, constants, table)

    def holding(self, names: Collection[str]) -> Layout:
        """With a further column for each that it lacks, and then with a header."""
        own = set(map(_key, [*self.columns, *self.model.names]))
        if lacking := [name for name in names if _key(name) not in own]:
            model = replace(self.model, has_header=True)
            return replace(self, columns=(*self.columns, *lacking), model=model)
        return self

    def with_items(self, record: Record, states: Floats) -> Layout:
        """In a list's place stand columns for as many items as these states have."""
        columns, there = list(self.columns), record.there(states).any(axis=0)
        for items in (each.items for each in record.lists):
            if (name := _key(record.inputs[items.length].name)) in (keys := [*map(_key, columns)]):
                place, own = keys.index(name), record.inputs[items.room]
                used = compress(own, there[items.room])
                columns[place : place + 1] = [x.name for x in used if _key(x.name) not in keys]
        needed = [x.name for x in compress(record.inputs, there) if x.item is not None]
        return replace(self, columns=tuple(columns)).holding(needed)


def _key(name: str) -> str:
    return fold(clean(name))


def task_beside(brain: Brain) -> Task | None:
    """The task in a brain's run folder."""
    file = brain.path.with_name(TASK_FILE) if brain.path else None
    return load_task(file) if file and file.is_file() else None


def layout_of(brain: Brain, examples: Examples | None) -> Layout:
    """That of the brain's first table; where that is gone, as much as the run folder knows."""
    task = task_beside(brain)
    weight, hints = (task.weight, task.hints()) if task else (None, Hints())
    with suppress(UserError):  # The table may have moved or changed since.
        for path in task.paths() if task and not task.chart else ():
            with suppress(NoRows):
                table = read_tables([path], hints)
                if not (brain.record.rows or (examples and examples.patterns)):
                    states_of(brain.record, table)
                    targets_of(brain.record, table)
                return Layout.of(table, brain.record, weight)
    if examples:
        return Layout(examples.columns, examples.label_column, {weight: 1} if weight else {})
    return Layout.plain(brain.record)


def write_rows(
    path: Path, rows: Iterable[Sequence[Any]], model: Table = _PLAIN, marked: bool = False
) -> None:
    """Excel takes a file for UTF-8 only if it is `marked` so, as does a task that names another
    encoding."""
    text = _text(rows, model)
    write_atomically(path, text if text.isascii() and not marked else "\ufeff" + text)


def write_table(
    path: Path,
    record: Record,
    layout: Layout,
    states: Floats,
    targets: Array,
    patterns: Patterns = (),
) -> None:
    """`states` is [rows, state]. `patterns` stand in their place, with `*` for the rest."""
    header = [layout.columns] if layout.model.has_header else []
    rows = _rows(record, layout, states, targets, patterns)
    write_rows(path, [*header, *rows], layout.model, bool(record.table.encoding))


def append_rows(
    path: Path, record: Record, states: Floats, targets: Array, weight: str | None = None
) -> Table:
    """Add rows to a text table and return it as it then reads. Its old bytes stay as they are."""
    table = open_table(record, path)
    targets_of(record, table)  # refuses a table of another task
    record.require_no_lists("add rows to a table")
    if table.separator is None:
        raise UserError(f"Rows cannot be added to {path}, only to a table such as CSV.")
    if record.table.lag or not all(table.has(spec.name) for spec in record.memory):
        raise UserError(
            f"In {path}, each row depends on those before it, so single rows cannot be added. "
            "Put them in a second file, and name both under `data`."
        )
    text, codec = decode(path, record.table.encoding)
    added = "" if text.endswith(("\n", "\r")) else table.line_end
    added += _text(_rows(record, Layout.of(table, record, weight), states, targets), table)
    with TemporaryDirectory() as folder, suppress(UserError, UnicodeError):
        draft, content = Path(folder, path.name), path.read_bytes() + codec.encode(added)[0]
        draft.write_bytes(content)
        longer = open_table(record, draft)
        read = states_of(record, longer)[len(table) :]
        if np.array_equal(read, states[:, : len(record.inputs)], equal_nan=True):
            write_atomically(path, content)
            return replace(longer, paths=[path])
    raise UserError(
        f"New rows would not read back from {path}, so it was left as it is. Save it as UTF-8, "
        "with one header and rows of equal length."
    )


def cells_of(record: Record, values: Floats) -> dict[str, list[Any]]:
    """By column. A list has none of its own, and an item that is not there is empty."""
    lengths = [record.inputs[each.items.length] for each in record.lists]
    columns = zip(record.values, values.T.tolist(), record.there(values).T.tolist(), strict=False)
    return {
        spec.name: [
            spec.display(x) if is_there and (x == x or not spec.optional) else ""
            for x, is_there in zip(own, there, strict=True)
        ]
        for spec, own, there in columns
        if spec not in lengths
    }


def _rows(
    record: Record, layout: Layout, states: Floats, targets: Array, patterns: Patterns = ()
) -> Iterable[Sequence[Any]]:
    model, count = layout.model, len(states)
    known = [*states.T, *(spec.tree.evaluate(states) for spec in record.derived)]
    filled = cells_of(record, np.column_stack(known))
    for spec in record.values:
        if patterns:
            unit = (record.table.units or {}).get(spec.name, "")
            filled[spec.name] = [
                _pattern(spec, row.get(spec.name, ANY), unit, model) for row in patterns
            ]
    for section in sections(record.head):
        head, own = section.head, section.of(targets)
        label = layout.label if section.name == "action" and layout.label else section.name
        if not head.exclusive:
            filled |= dict(zip(head.names, head.columns(own), strict=True))
        elif head.field == "picks" or _key(label) in map(_key, layout.columns):
            filled[label] = head.columns(own)[0]
        else:
            filled |= dict(zip(head.names, head.marks(own).T.astype(int).tolist(), strict=True))
    for name, value in layout.constants.items():
        filled[name] = [value if value % 1 else int(value)] * count
    folded = {_key(name): cells for name, cells in filled.items()}
    # Other columns stay empty, except where an empty cell could not be told from none.
    blank = "0" if model.separator == " " or not model.has_header else ""

    def column(name: str) -> list[Any]:
        if parts := [
            own for own in model.parts(name) if model.cells(own).form and not model.has(name)
        ]:
            numbers = zip(*(folded.get(_key(part), [0] * count) for part in parts), strict=True)
            return [model.cells(parts[0]).form.format(*row) for row in numbers]
        cells = filled.get(name) or folded.get(_key(name), [blank if name else ""] * count)
        if not model.has(name):
            return cells
        own = model.cells(name)
        if own.unit:
            return [x if isinstance(x, str) else _quantity(x, own.form, model) for x in cells]
        words = own.words.keys() - {"", ANY}
        if len(own.plain) or not all(fold(word) in BOOLEAN_WORDS for word in words):
            return cells
        flags = {BOOLEAN_WORDS[fold(word)]: word for word in sorted(words)}
        return [flags.get(cell, cell) for cell in cells]

    columns = list(map(column, layout.columns))
    if model.next_number is not None and not layout.columns[0]:
        columns[0] = list(range(model.next_number, model.next_number + count))
    return zip(*columns, strict=True)


def _pattern(spec: Input, cell: str, unit: str, model: Table) -> str | float:
    """With its numbers as the table writes them."""
    if spec.optional and cell == spec.display(np.nan):
        return ""
    if spec.values or cell == ANY:
        return cell
    if spec.type == "bool":
        return int(cell)
    number = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
    return re.sub(number, lambda found: _quantity(found[0], "{}" + unit, model), cell)


def _quantity(value: str | float, form: str, model: Table) -> str:
    scaled = Decimal(str(value)) * int(PARTS_OF_ONE.get(form[-1], 1))
    return form.format(_number(f"{scaled.normalize():f}", model))


def _number(text: str, model: Table) -> str:
    tells_the_mark = model.separator in (",", None) and not model.decimal_comma
    if not tells_the_mark and re.fullmatch(r"-?[1-9]\d?\d?\.\d{3}", text):
        text += "0"  # or a reader may take 1.234 for 1234
    return text.replace(".", ",") if model.decimal_comma else text


def _cell(value: str | float, model: Table) -> str:
    if not isinstance(value, str):
        return _number(str(value), model)
    # A spreadsheet would run this as a formula, or the reader skip it as a comment. The reader
    # drops the apostrophe.
    risky = re.match(r"\s*[-=+@]", value) or is_commented(value)
    return f"'{value}" if risky and not NUMBER.fullmatch(value) else value


def _text(rows: Iterable[Sequence[Any]], model: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=model.separator or ",", lineterminator=model.line_end)
    writer.writerows([_cell(value, model) for value in row] for row in rows)
    return text.getvalue()
