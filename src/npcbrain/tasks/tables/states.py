"""Reading a table for a brain that exists: its columns match by name, in any order."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags, Floats, fold
from npcbrain.brain.heads import ButtonsHead, ChoiceHead, Section, sections
from npcbrain.brain.record import Record
from npcbrain.tasks.tables import moments, values
from npcbrain.tasks.tables.conditions import is_condition
from npcbrain.tasks.tables.hints import Hints
from npcbrain.tasks.tables.table import Table, read_tables


def open_table(
    record: Record, path: Path, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Text is read in the encoding of the brain's own table, unless another is named."""
    known = [spec.name for spec in record.inputs]
    actions = [a for each in sections(record.head) for a in getattr(each.head, "actions", ())]
    hints = Hints(
        known=known,
        sheet=sheet,
        encoding=encoding or record.table.encoding,
        labels=[*(a.name for a in actions), *(v for spec in record.inputs for v in spec.values)],
        verbatim=[spec.name for spec in record.inputs if spec.values],
    )
    if record.table.columns:
        # The task named the columns itself. A table with a sound header of its own needs none.
        try:
            table = read_tables([path], hints)
            if table.has_header and all(map(table.has, known)):
                return table
        except UserError:
            pass
    return read_tables([path], replace(hints, columns=record.table.columns))


def _numbers(record: Record, table: Table, name: str, nan: bool = False) -> Doubles:
    learned, found = (record.table.units or {}).get(name), table.quantities(name)
    if learned and found and found.unit != learned:
        raise UserError(
            f"{table.paths[0]}, column {name!r} is in {found.unit!r}, but the brain learned it in "
            f"{learned!r}. Convert it."
        )
    return values.numbers(table, name, nan=nan, inf=nan)


def states_of(record: Record, table: Table, dtype: type = np.float32) -> Floats:
    """[rows, inputs]. Values out of range and unknown categories pass, as they do in a game."""
    states: Floats = np.full((len(table), len(record.inputs)), np.nan, dtype)
    for index, spec in enumerate(record.inputs):
        present, own = np.ones(len(table), bool), table
        if spec.optional:
            present = ~moments.absent_cells(table, spec.name, bool(spec.values))
            own = table.only(spec.name, present)
        if spec.values:
            states[present, index] = values.indices(own, spec.name, spec.values, fix=None)
        else:
            states[present, index] = _numbers(record, own, spec.name, nan=True)
    return states


def played_states(brain: Brain, table: Table) -> tuple[Floats, Flags]:
    """The states [rows, state] of a character that lives through the rows, and where it starts."""
    record, episode = brain.record, brain.record.table.episode
    for spec in (spec for spec in record.values if table.has(spec.name)):
        column = table.column(spec.name, partial=True)
        if wide := [w for w in column.words[:1000] if is_condition(w) and w not in spec.values]:
            fix = "Give one value per cell, or check a table of patterns with `npcbrain audit`."
            values.refuse(
                table,
                spec.name,
                column.holding([fold(wide[0])]),
                f"{wide[0]!r} covers many states. {fix}",
            )
    starts = moments.episode_starts(table, episode if episode and table.has(episode) else None)
    if episode and not table.has(episode) and (record.memory or record.table.lag):
        table.warnings.append(f"There is no column {episode!r}, so all rows are one episode.")
    given = moments.given_memory(record, table)
    inputs = states_of(record, table, np.float64)  # A clock may need all its digits.
    return brain.replay(inputs, starts, given), starts


def unfamiliar_rows(record: Record, table: Table, states: Floats) -> list[str]:
    """A warning that counts the rows with an unknown category or a value out of range."""
    strange, lines = np.zeros(len(states), bool), []
    for spec, column in zip(record.inputs, states.T, strict=False):
        outside = ~((column >= np.float32(spec.min)) & (column <= np.float32(spec.max)))
        outside &= ~(np.isnan(column) & spec.optional)
        if not (outside.any() and spec.bounded):
            continue
        strange |= outside
        row, count = int(outside.argmax()), int(outside.sum())
        if spec.values:
            texts, codes = values.labels(table.only(spec.name, outside), spec.name, len(table))
            found = listing((repr(texts[code][:60]) for code in np.unique(codes)), 5)
            fault = f"an unknown category: {found}; it knows {listing(spec.values)}"
        else:
            fault = f"a value out of its range, {spec.min:g} to {spec.max:g}: {column[row]:g}"
        lines.append(
            f"\n  {spec.name}: {count:,} row{'s have' if count > 1 else ' has'} {fault} "
            f"({table.short_place(row)})"
        )
    effect = "it falls back" if record.out_of_range == "fallback" else "it only guesses"
    warning = (
        f"In {strange.sum():,} of {len(states):,} rows, an input is unknown to the brain or out of "
        f"range, so {effect} there:"
    )
    return [warning + "".join(lines[:12])] * bool(lines)


def targets_of(record: Record, table: Table) -> np.ndarray[Any, Any]:
    """Action indices [rows], from a label column or 0/1 columns; or [rows, results]."""
    parts = [_targets(record, table, section) for section in sections(record.head)]
    return np.column_stack(parts).astype("f") if record.head.kind == "mixed" else parts[0]


def _targets(record: Record, table: Table, section: Section) -> np.ndarray[Any, Any]:
    names = [output.name for output in section.head.outputs]
    if isinstance(section.head, ButtonsHead):
        return np.column_stack([values.marks(table, name) for name in names])
    if not isinstance(section.head, ChoiceHead):
        return np.column_stack([_numbers(record, table, name) for name in names]).astype("f")
    label = record.table.target if section.name == "action" else section.name
    if label is None or not table.has(label):
        if all(map(table.has, names)):
            return values.one_hot(table, names)
        inputs = {table.own_name(spec.name) for spec in record.inputs}
        others = [name for name in table.names if name not in inputs and name not in table.aside]
        others = [name for name in others if fold(name) == "action"] or others
        if len(others) != 1 or record.head.kind == "mixed":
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
