"""Writing rows in a table's own layout, so that they can join it and be read back."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import BOOLEAN_WORDS, Floats, find_name, fold, shortest
from npcbrain.brain.files import write_atomically
from npcbrain.brain.heads import ChoiceHead, result_names, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record
from npcbrain.brain.storage import TASK_FILE
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.cells import Column, clean
from npcbrain.tasks.tables.conditions import ANY
from npcbrain.tasks.tables.grid import NoRows
from npcbrain.tasks.tables.sheet import rows_of
from npcbrain.tasks.tables.spelling import NUMBER, PARTS_OF_ONE, is_commented
from npcbrain.tasks.tables.states import open_table, states_of, targets_of
from npcbrain.tasks.tables.table import Table, read_table
from npcbrain.tasks.tables.text import decode, read_text
from npcbrain.tasks.task import Task, load_task

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")  # which a reader may take for 1234
Patterns = Sequence[Mapping[str, str]]  # for each row, its cells such as `>2`, by name
_AMOUNT = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
Targets = np.ndarray[Any, Any]  # action indices [rows], or [rows, results]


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
    units: Mapping[str, str] = field(default_factory=dict)  # by column, as in "{} m"
    # By column of vectors: the names of its parts, and how they are written, as in "({}, {})".
    vectors: Mapping[str, tuple[list[str], str]] = field(default_factory=dict)

    @classmethod
    def plain(cls, record: Record) -> Layout:
        """The inputs, the memory, and then the targets."""
        label = record.table.target
        outputs = [label] if label else [output.name for output in record.head.outputs]
        if record.head.kind == "mixed":
            outputs = [label or n if n == "action" else n for n in result_names(record.head)]
        return cls((*(spec.name for spec in record.state), *outputs), label)

    def holding(self, names: Collection[str]) -> Layout:
        """With a further column for each that it lacks, and then with a header."""
        own = self.parts
        lacking = [name for name in names if _place(name, own) is None]
        return (
            replace(self, columns=(*self.columns, *lacking), has_header=True) if lacking else self
        )

    @property
    def parts(self) -> list[str]:
        """The columns, with each of vectors as its parts."""
        return [part for n in self.columns for part in self.vectors.get(n, ([n], ""))[0]]

    @classmethod
    def of(cls, table: Table, record: Record, weight: str | None = None) -> Layout:
        """In the column `weight`, new rows get the table's median, so that they count as usual."""
        label = record.table.target
        if isinstance(record.head, ChoiceHead) and not (label and table.has(label)):
            inputs = {table.own_name(spec.name) for spec in record.values if table.has(spec.name)}
            one_each = all(table.has(action.name) for action in record.head.actions)
            others = [name for name in table.names if name not in {*inputs, *table.aside}]
            label = None if one_each else others[-1]
        constants = {}
        if weight and table.has(weight):
            weights = np.sort(values.numbers(table, weight))
            weights = weights[weights > 0]
            constants[weight] = weights[len(weights) // 2].item() if len(weights) else 1
        words = dict(zip(table.names, map(_flag_words, table.columns), strict=True))
        numbers = [spec.name for spec in record.inputs if not spec.values]
        numbers += [axis.name for axis in getattr(record.head, "axes", ())]
        units = {
            table.own_name(n): q.form
            for n in numbers
            if table.has(n) and (q := table.quantities(n))
        }
        vectors: dict[str, tuple[list[str], str]] = {}
        cells = []
        for name, column in zip(table.names, table.columns, strict=True):
            cells.append(column.group if column.form else name)
            if column.form:
                vectors.setdefault(column.group, ([], column.form))[0].append(name)
        layout = cls(
            tuple(dict.fromkeys(cells)), label, constants, words, units=units, vectors=vectors
        )
        return layout._as_text_of(table, table.separator) if table.separator else layout

    def _as_text_of(self, table: Table, separator: str) -> Layout:
        path, columns, number = table.paths[0], self.columns, None
        text = read_text(path, table.encoding, [])
        line_end = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
        above = last = list(columns)
        for line, cells in rows_of(path, text, separator):
            if line < table.lines[0] and table.has_header and not is_commented(cells[0]):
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


def _place(name: str, columns: list[str]) -> int | None:
    place = find_name(clean(name), columns)
    return find_name(name, columns) if place is None else place


def _flag_words(column: Column) -> dict[float, str]:
    """How a column spells 0 and 1, if it holds nothing but such words."""
    words = [word for word in column.words if word not in ("", ANY)]
    if np.isnan(column.numbers).all() and all(fold(word) in BOOLEAN_WORDS for word in words):
        return {BOOLEAN_WORDS[fold(word)]: word for word in reversed(words)}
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
            table = _first_table(task)
            if brain.record.rows and not task.chart:
                return Layout.of(table, brain.record, weight)
            targets_of(brain.record, table)
            if (examples and examples.patterns) or all(map(table.has, brain.input_names)):
                return Layout.of(table, brain.record, weight)
    except UserError:
        pass  # The table has moved or changed since.
    if examples:
        return Layout(examples.columns, examples.label_column, {weight: 1} if weight else {})
    return Layout.plain(brain.record)


def _first_table(task: Task) -> Table:
    *others, last = task.paths()
    for path in others:
        with suppress(NoRows):
            return read_table(path, task.hints())
    return read_table(last, task.hints())


def write_table(
    path: Path,
    record: Record,
    layout: Layout,
    states: Floats,
    targets: Targets,
    patterns: Patterns = (),
) -> None:
    """`states` is [rows, state]. `patterns` stand in their place, with `*` for the rest."""
    header = [[_cell(name, layout) for name in layout.columns]] * layout.has_header
    text = _text([*header, *_rows(record, layout, states, targets, patterns)], layout)
    # Excel takes a file for UTF-8 only if it starts with a byte order mark, and so does a task
    # that names another encoding.
    write_atomically(
        path, text if text.isascii() and not record.table.encoding else "\ufeff" + text
    )


def append_rows(
    path: Path, record: Record, states: Floats, targets: Targets, weight: str | None = None
) -> Table:
    """Add rows to a text table and return it as it then reads. Its old bytes stay as they are."""
    table = open_table(record, path)
    targets_of(record, table)  # refuses a table of another task
    if table.separator is None:
        raise UserError(f"Rows cannot be added to {path}, only to a table such as CSV.")
    layout = Layout.of(table, record, weight)
    if record.table.lag or layout.holding([spec.name for spec in record.memory]) != layout:
        raise UserError(
            f"In {path}, each row depends on those before it, so single rows cannot be added. "
            "Put them in a second file, and name both under `data`."
        )
    rows = _rows(record, layout, states, targets)
    text, codec = decode(path, table.encoding)
    gap = "" if text.endswith(("\n", "\r")) else layout.line_end
    try:
        content = path.read_bytes() + codec.encode(gap + _text(rows, layout))[0]
    except UnicodeError:
        raise UserError(
            f"The new rows cannot be written in {path}'s encoding. Save it as UTF-8."
        ) from None
    longer = _read_back(record, path, content)
    inputs = states[:, : len(record.inputs)]
    if longer is None or not np.array_equal(
        states_of(record, longer)[len(table) :], inputs, equal_nan=True
    ):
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


def _labels(record: Record, layout: Layout, targets: Targets) -> dict[str, list[Any]]:
    """By column: a set of actions has one of their names, or else one of 0 and 1 for each."""
    filled: dict[str, list[Any]] = {}
    for section in sections(record.head):
        names, own = [output.name for output in section.head.outputs], section.of(targets)
        label = layout.label if section.name == "action" else None
        if not label and record.head.kind == "mixed":
            label = None if _place(section.name, layout.parts) is None else section.name
        if label and own.ndim == 1:
            filled[label] = [names[index] for index in own]
        else:
            marks = own[:, None] == np.arange(len(names)) if own.ndim == 1 else own
            number = shortest if section.head.kind == "axes" else int
            filled |= {name: list(map(number, marks[:, n])) for n, name in enumerate(names)}
    return filled


def _pattern(record: Record, spec: Input, cell: str, layout: Layout) -> str | float:
    """With its numbers as the table writes them."""
    if spec.optional and cell == spec.display(np.nan):
        return ""
    if spec.type == "bool" and cell != ANY:
        return int(cell)
    unit = (record.table.units or {}).get(spec.name)
    form = layout.units.get(spec.name) or (unit and "{}" + unit)

    def written(number: re.Match[str]) -> str:
        return _quantity(float(number[0]), form, layout) if form else _number(number[0], layout)

    return cell if spec.values else _AMOUNT.sub(written, cell)


def _rows(
    record: Record, layout: Layout, states: Floats, targets: Targets, patterns: Patterns = ()
) -> list[list[str]]:
    known = [*states.T, *(spec.tree.evaluate(states) for spec in record.derived)]
    filled: dict[str, list[Any]] = {
        spec.name: ["" if spec.optional and v != v else spec.display(v) for v in column.tolist()]
        for spec, column in zip(record.values, known, strict=True)
    }
    for spec in record.values if patterns else ():
        filled[spec.name] = [
            _pattern(record, spec, row.get(spec.name, ANY), layout) for row in patterns
        ]
    filled |= _labels(record, layout, targets)
    for name, value in layout.constants.items():
        filled[name] = [int(value) if value % 1 == 0 else value] * len(states)
    # Other columns stay empty, except where an empty cell could not be told from none.
    blank = "0" if layout.separator == " " or not layout.has_header else ""
    columns = layout.parts
    cells = [[blank if name else ""] * len(states) for name in columns]  # [columns][rows]
    for name, column in filled.items():
        if (place := _place(name, columns)) is not None:
            words, form = (
                layout.flag_words.get(columns[place], {}),
                layout.units.get(columns[place]),
            )
            cells[place] = [
                _quantity(value, form, layout)
                if form and not isinstance(value, str)
                else _cell(words.get(value, value), layout)
                for value in column
            ]
    for parts, form in layout.vectors.values():
        # One mark throughout: the file's vectors need not have its decimal comma.
        start = columns.index(parts[0])
        by_row = zip(*cells[start : start + len(parts)], strict=True)
        absent = {spec.name for spec in record.inputs if spec.optional}.issuperset(parts)
        joined = [
            ""
            if absent and not all(row)
            else form.format(*(c.replace(",", ".") or "0" for c in row))
            for row in by_row
        ]
        cells[start : start + len(parts)], columns[start : start + len(parts)] = [joined], [""]
    rows = [list(row) for row in zip(*cells, strict=True)]
    if layout.next_number is not None:
        for count, row in enumerate(rows, layout.next_number):
            row[0] = str(count)
    return rows


def _quantity(value: float, form: str, layout: Layout) -> str:
    scaled = Decimal(str(value)) * int(PARTS_OF_ONE.get(form[-1], 1))
    return form.format(_number(f"{scaled.normalize():f}", layout))


def _number(text: str, layout: Layout) -> str:
    if (layout.decimal_comma or layout.separator != ",") and _LIKE_THOUSANDS.fullmatch(text):
        text += "0"
    return text.replace(".", ",") if layout.decimal_comma else text


def _cell(value: str | float, layout: Layout) -> str:
    if not isinstance(value, str):
        return _number(str(value), layout)
    # A spreadsheet would run this as a formula, or the table reader skip it as a comment. The
    # reader drops the apostrophe.
    risky = re.match(r"\s*[-=+@]", value) or is_commented(value)
    return f"'{value}" if risky and not NUMBER.fullmatch(value) else value


def _text(rows: list[list[str]], layout: Layout) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=layout.separator, lineterminator=layout.line_end).writerows(rows)
    return buffer.getvalue()
