"""From a designer's table to a record's inputs and rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.parser import parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import FLOAT32_MAX, Floats, fold, shortest
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import MAX_RULE_LENGTH
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Cell, Row, Rows
from npcbrain.tasks.derived import rule_cuts, with_expectations
from npcbrain.tasks.patterns.cells import Conditions
from npcbrain.tasks.patterns.results import blended
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task, TaskInput, entry_for

_WIDTHS = (None, "bool", "int", "float")


def describe(task: Task, name: str, cells: Conditions | None, played: Table | None) -> Input:
    """An input, by the task, its column and what was `played`. Its range is yet to be guessed."""
    entry = entry_for(task.inputs, name) or TaskInput()
    if task.clock and fold(name) == fold(task.clock):
        return Input(name=name, type=entry.type or "float", min=0, max=1, net=False, declared=False)
    given = kind = "category" if entry.values else entry.type
    found = []
    if cells:
        names = set(map(fold, [*cells.table.names, *task.derived, *task.states, *task.constants]))
        kind = kind or cells.inferred_type(names, set(map(fold, task.constants)))
        found = cells.labels(names)
    seen = None
    if played and played.has(name) and not played.column(name).is_blank:
        seen = played.only(name, ~played.column(name).blanks())
        if not kind and values.is_category(seen, name):
            kind = "category"
        elif not given and kind != "category":
            shown = values.infer_type(seen, name)
            kind = max(kind, "float" if shown == "category" else shown, key=_WIDTHS.index)
    common = {"name": name, "optional": bool(entry.optional), "net": entry.net}
    if kind == "category":
        found = [label for label in found if not (entry.optional and fold(label) == "absent")]
        found += values.sorted_labels(seen, name) if seen else []
        if not (cells or entry.values):
            raise UserError(f"In {task.origin}, inputs.{name}: list its `values`.")
        known = entry.values or tuple(values.distinct_labels(found, cells.table, name))  # type: ignore[union-attr]
        fields = {"values": known, "declared": bool(entry.values), "max": len(known) - 1}
        return Input(type=kind, min=0, **common | fields)
    common["optional"] = (
        bool(cells and cells.says_absent) if entry.optional is None else entry.optional
    )
    if kind == "bool" and (entry.type or entry.max is None):
        return Input(type=kind, min=0, max=1, **common)
    low = min(0, entry.max or 0) if entry.min is None else entry.min
    high = low + 1 if entry.max is None else entry.max
    declared = None not in (entry.min, entry.max)
    kind = "int" if kind == "bool" else kind or "float"
    return Input(type=kind, min=low, max=high, declared=declared, **common)


def with_rows(
    task: Task,
    record: Record,
    table: Table,
    columns: dict[str, Conditions | str],
    results: Sequence[tuple[Cell, ...]],
    weights: Floats,
) -> Record:
    """`columns` has the cells of the inputs, and for other values their text in a rule."""
    scope = Scope.of(record)
    scope.closed = False  # A column or a cell may ask for more memory.
    conditions: list[Rule] = []
    whens: list[list[int]] = [[] for _ in results]
    for name in sorted(columns, key=lambda name: table.names.index(table.own_name(name))):
        cells = columns[name]
        try:
            value = scope.find(cells if isinstance(cells, str) else name)
            value = value or parse_value(name, scope)
        except UserError as error:
            raise UserError(f"{table.paths[0]}, column {name!r}: {error}") from None
        derived = (spec for spec in scope.derived if fold(spec.name) == fold(name))
        spec = next(derived, None) or scope.state[value.index or 0]
        if isinstance(cells, str):
            cells = Conditions(table, name, spec.type, spec.values)
        places = {}
        for word, tree in cells.trees(spec, value, scope).items():
            places[word] = len(conditions)
            text = (
                f"{name} {word}" if word.startswith(tuple("<>=!≤≥≠")) else f"{name} is {word or 'absent'}"
            )
            conditions.append(Rule(text=text[:MAX_RULE_LENGTH], tree=tree))
        for when, word in zip(whens, cells.words, strict=True):
            if word in places:
                when.append(places[word])

    alike: dict[object, list[int]] = {}  # With weights, the rows of one condition are a chance.
    for row, when in enumerate(whens):
        key = tuple(conditions[index].tree for index in when) if task.weight else row
        alike.setdefault(key, []).append(row)
    rows = []
    for own in alike.values():
        try:
            then = blended([results[row] for row in own], weights[own].tolist())
        except UserError as error:
            lines = listing(table.lines[own].tolist())
            raise UserError(
                f"{table.paths[table.files[own[0]]]}, lines {lines}: rows with one condition "
                f"and weights {error}. Write the chances in the cells."
            ) from None
        line, file = int(table.lines[own[0]]), int(table.files[own[0]])
        rows.append(Row(when=tuple(whens[own[0]]), then=then, line=line, file=file))
    files = tuple(path.name for path in table.paths)
    made = Rows(files=files, conditions=tuple(conditions), rows=tuple(rows))
    record = record.model_copy(update={"rows": made, "memory": tuple(scope.memory)})
    return with_expectations(task, record)  # Their axes follow the state, which may have grown.


def with_guessed_ranges(task: Task, record: Record, played: Floats, names: list[str]) -> Record:
    """Each end that the task leaves out lies past all that rules and rows compare its input with,
    and past what was `played` [rows, inputs]. It is for maps and for a net: no row heeds it."""
    inputs = list(record.inputs)
    for place, cuts in enumerate(rule_cuts(record, record.rules)[: len(inputs)]):
        spec, entry = inputs[place], entry_for(task.inputs, inputs[place].name) or TaskInput()
        if spec.declared or spec.values or spec.name not in names:
            continue
        column = played[:, place][~np.isnan(played[:, place])]
        seen = [column.min(), column.max()] if len(column) and np.ptp(column) else []
        marks = [round(cut, 20) for cut in cuts] or [0.0]
        room = max(np.ptp(marks), *np.abs(marks)) or 1
        room = room / 10 if seen else room
        signed = min(marks) < 0 or (cuts and min(marks) == 0 and spec.type == "float" and not seen)
        low, high = (min(marks) - room if signed else 0), max(marks) + room
        if (record.table.units or {}).get(spec.name) in PARTS_OF_ONE:
            low, high = min(0, *marks), max(1, *marks)
        ends = np.array([float(f"{end:.3g}") for end in (low, high)])
        ends = np.round(ends) if spec.type == "int" else ends
        low, high = np.clip(
            [min([ends[0], *seen]), max([ends[1], *seen])], -FLOAT32_MAX, FLOAT32_MAX
        )
        low = min(low, spec.max) if entry.min is None else entry.min
        high = max(high, spec.min) if entry.max is None else entry.max
        inputs[place] = spec.model_copy(update={"min": shortest(low), "max": shortest(high)})
    return record.model_copy(update={"inputs": tuple(inputs)})
