"""Reading a table for a brain that exists: its columns match by name, in any order."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import ButtonsHead, ChoiceHead
from npcbrain.brain.record import Record
from npcbrain.tasks import values
from npcbrain.tasks.table import Hints, Table, read_tables


def open_table(record: Record, path: Path) -> Table:
    known = [spec.name for spec in record.inputs]
    if record.table.columns:
        # The task named the columns itself. A table with a sound header of its own needs none.
        try:
            table = read_tables([path], Hints(known=known))
            if table.has_header and all(map(table.has, known)):
                return table
        except UserError:
            pass
    return read_tables([path], Hints(columns=record.table.columns, known=known))


def states_of(record: Record, table: Table) -> Floats:
    """[rows, inputs]. Values out of range and unknown categories pass, as they do in a game."""
    states = np.empty((len(table), len(record.inputs)), np.float32)
    for index, spec in enumerate(record.inputs):
        if spec.values:
            states[:, index] = values.indices(table, spec.name, spec.values, fix=None)
        else:
            states[:, index] = values.numbers(table, spec.name, nan=True)
    return states


def targets_of(record: Record, table: Table) -> np.ndarray[Any, Any]:
    """Action indices [rows], from a label column or 0/1 columns; or [rows, buttons or axes]."""
    names = [output.name for output in record.head.outputs]
    if isinstance(record.head, ButtonsHead):
        return np.column_stack([values.flags(table, name) for name in names])
    if not isinstance(record.head, ChoiceHead):
        return np.column_stack([values.numbers(table, name) for name in names]).astype(np.float32)
    label = record.table.target
    if label is None or not table.has(label):
        if all(map(table.has, names)):
            return values.one_hot(table, names)
        inputs = {table.own_name(spec.name) for spec in record.inputs}
        others = [name for name in table.names if name not in inputs]
        if len(others) != 1:
            raise UserError(
                f"{table.paths[0]} needs a column {label or 'action'!r} of action names, or one "
                f"0/1 column for each of {listing(names)}."
            )
        label = others[0]
    return values.indices(table, label, names, fix="no action of this brain")


def read_states(record: Record, path: Path) -> Floats:
    return states_of(record, open_table(record, path))


def read_labelled(record: Record, path: Path) -> tuple[Floats, np.ndarray[Any, Any]]:
    table = open_table(record, path)
    return states_of(record, table), targets_of(record, table)
