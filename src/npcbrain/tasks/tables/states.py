"""A table's rows as a brain's states and targets. Its columns match by name, in any order."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, find_name, fold
from npcbrain.brain.heads import Array, Pick, Section, sections
from npcbrain.brain.inputs import ABSENT_WORDS, NEVER, NEVER_WORD, UNKNOWN_CATEGORY, Input, Memory
from npcbrain.brain.record import Record
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import is_condition
from npcbrain.tasks.tables.lists import gathered, picked
from npcbrain.tasks.tables.reading import read_tables
from npcbrain.tasks.tables.table import Hints, Table


def open_table(
    record: Record, path: Path, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """Text is read in the encoding of the brain's own table, unless another is named."""
    known = [spec.name for spec in record.given]
    lists = [known[each.items.length] for each in record.lists]
    labels = [
        name for each in sections(record.head) if each.head.exclusive for name in each.head.names
    ]
    labels += [value for spec in record.inputs for value in spec.values]
    hints = Hints(
        known=known,
        sheet=sheet,
        encoding=encoding or record.table.encoding,
        labels=set(map(fold, labels)),
        verbatim=[spec.name for spec in record.inputs if spec.values],
        lists=lists,
    )
    table = None
    if record.table.columns:
        # The task named the columns itself. A table with a sound header of its own needs none.
        with suppress(UserError):
            table = read_tables([path], hints)
    if not (table and table.has_header and all(table.has(x) or table.parts(x) for x in known)):
        table = read_tables([path], replace(hints, columns=record.table.columns))
    for name in (name for name in lists if not table.parts(name)):
        table.warnings.append(f"{path.name} has no item of {name!r}, so that list is empty.")
    return gathered(table, lists)


def absent_cells(table: Table, name: str, worded: bool) -> Flags:
    """[rows]. Among a category's words, only an empty cell is absent."""
    return table.column(name).holding([""] if worded else ABSENT_WORDS)


def _numbers(record: Record, table: Table, name: str, nan: bool = False) -> Doubles:
    learned, found = (record.table.units or {}).get(name), table.cells(name).unit
    if learned and found and found != learned:
        raise UserError(
            f"{table.paths[0]}, column {name!r} is in {found!r}, but the brain learned it in "
            f"{learned!r}. Convert it."
        )
    return values.numbers(table, name, nan=nan, inf=nan)


def states_of(record: Record, table: Table, dtype: type = np.float32) -> Floats:
    """[rows, inputs]. Values out of range and unknown categories pass, as they do in a game."""
    parts = [_columns(record, record.given, table, dtype)]
    for items in (each.items for each in record.lists):
        name = record.inputs[items.length].name
        own = table.items[name]
        read: Floats = np.zeros((0, items.size), dtype)
        fields = [
            x.model_copy(update={"name": f"{name}.{x.name}"}) for x in record.fields_of(items)
        ]
        if own:
            own = own.filled([x.name for x in fields if x.optional and not own.has(x.name)], "")
            read = _columns(record, fields, own, dtype)
        parts.append(items.spread(table.cells(name).numbers, read))
    return np.hstack(parts)


def _columns(record: Record, specs: Sequence[Input], table: Table, dtype: type) -> Floats:
    states: Floats = np.full((len(table), len(specs)), np.nan, dtype)
    for column, spec in zip(states.T, specs, strict=True):
        present = ~(absent_cells(table, spec.name, bool(spec.values)) & spec.optional)
        own = table.only(spec.name, present)
        if spec.values:
            column[present] = values.indices(own, spec.name, spec.values, None)
        else:
            column[present] = _numbers(record, own, spec.name, nan=True)
    return states


def targets_of(record: Record, table: Table) -> Array:
    """Action indices [rows], from a label column or 0/1 columns; or [rows, results]."""
    parts = [_targets(record, table, section) for section in sections(record.head)]
    return record.head.typed(np.column_stack(parts).astype(np.float32))


def _targets(record: Record, table: Table, section: Section) -> Array:
    names = section.head.names
    if isinstance(pick := section.head, Pick):
        if pick.least and not table.has(pick.name):
            return np.full(len(table), -1)
        return picked(table, pick.name, record.inputs[pick.of.length].name, pick.of.max)
    if not section.head.discrete:
        return np.column_stack([_numbers(record, table, name) for name in names])
    if not section.head.exclusive:
        return np.column_stack([values.marks(table, name) for name in names])
    if label := label_column(record, table, section):
        return values.indices(table, label, names, "no action of this brain")
    return values.one_hot(table, names)


def label_column(record: Record, table: Table, section: Section) -> str | None:
    """The column that names a set's actions. None where each has a column of its own."""
    label = record.table.target if section.name == "action" else section.name
    if label and table.has(label):
        return label
    if all(map(table.has, section.head.names)):
        return None
    taken = {*table.aside, *(table.own_name(s.name) for s in record.values if table.has(s.name))}
    others = [name for name in table.names if name not in taken]
    others = [name for name in others if fold(name) == "action"] or others
    if len(others) != 1 or len(sections(record.head)) > 1:
        raise UserError(
            f"{table.paths[0]} needs a column {label or 'action'!r} of action names, or one "
            f"0/1 column for each of {listing(section.head.names)}."
        )
    return others[0]


def read_labelled(record: Record, path: Path) -> tuple[Floats, Array]:
    table = open_table(record, path)
    return states_of(record, table), targets_of(record, table)


def episode_starts(table: Table, episode: str | None) -> Flags:
    """[rows]: the first of each file, and each at which the column `episode` changes."""
    starts = np.diff(table.files, prepend=-1) != 0
    if episode is not None:
        column = table.cells(episode)
        keys = np.where(np.isnan(column.numbers), column.codes + 0.5, column.numbers)
        starts[1:] |= keys[1:] != keys[:-1]
    return np.asarray(starts)


def answered_rows(starts: Flags, lag: int) -> Indices:
    """The rows whose episode lasts `lag` rows more, and so holds the player's answer to them."""
    if lag < 0:
        return np.flatnonzero(~starts)
    episodes = np.cumsum(starts)
    return np.flatnonzero(episodes[: max(len(starts) - lag, 0)] == episodes[lag:])


def given_memory(record: Record, table: Table) -> dict[int, tuple[Flags, Floats]]:
    """By its place in the state, each memory that has a column: in which rows, and its values."""
    memory = enumerate(record.memory, len(record.inputs))
    return {place: _given(table, spec) for place, spec in memory if table.has(spec.name)}


def _given(table: Table, spec: Memory) -> tuple[Flags, Floats]:
    special = dict.fromkeys(ABSENT_WORDS if spec.optional else [""], np.nan)
    if spec.op == "since":
        special[NEVER_WORD] = NEVER
    if spec.values or spec.op == "decided":  # as before any decision
        special = {"none": UNKNOWN_CATEGORY if spec.values else spec.first, "-1": -1} | special
    special = {word: x for word, x in special.items() if find_name(word, spec.values) is None}
    name, column = spec.name, table.cells(spec.name)
    read, plain = column.spread(special), ~column.holding(special)
    own = table.only(name, plain)
    if spec.values:
        read[plain] = values.indices(own, name, spec.values, f"no value of {name!r}")
    else:
        read[plain] = values.numbers(own, name)
    return ~table.lacks(name) & (spec.optional | ~np.isnan(read)), read.astype(np.float32)


def played_states(brain: Brain, table: Table) -> tuple[Floats, Flags]:
    """The states [rows, state] of a character that lives through the rows, and where it starts."""
    record = brain.record
    episode = "trace_episode" if table.has("trace_episode") else record.table.episode
    for spec in (spec for spec in record.values if table.has(spec.name)):
        column = table.cells(spec.name)
        for word in (
            w for w in list(column.words)[:1000] if is_condition(w) and w not in spec.values
        ):
            fix = "Give one value per cell, or check a designer's table with `npcbrain audit`."
            table.refuse(
                spec.name, column.holding([fold(word)]), f"{word!r} covers many states. {fix}"
            )
    if episode and not table.has(episode):
        if record.memory or record.table.lag:
            table.warnings.append(f"There is no column {episode!r}, so all rows are one episode.")
        episode = None
    starts = episode_starts(table, episode)
    inputs = states_of(record, table, np.float64)  # A clock may need all its digits.
    return brain.replay(inputs, starts, given_memory(record, table)), starts


def unfamiliar_rows(record: Record, table: Table, states: Floats) -> list[str]:
    """A warning that counts the rows with an unknown category or a value out of range."""
    strange, lines = np.zeros(len(states), bool), []
    for spec, column, own in zip(record.inputs, states.T, record.there(states).T, strict=False):
        outside = own & ~((column >= np.float32(spec.min)) & (column <= np.float32(spec.max)))
        outside &= ~(np.isnan(column) & spec.optional)
        if not (outside.any() and spec.bounded):
            continue
        strange |= outside
        row, count = int(outside.argmax()), int(outside.sum())
        fault = f"a value out of its range, {spec.min:g} to {spec.max:g}: {column[row]:g}"
        if spec.values and spec.item is not None:
            fault = f"an unknown category; it knows {listing(spec.values)}"
        elif spec.values:
            texts = values.labels(table.only(spec.name, outside), spec.name)
            found = listing((repr(text[:60]) for text in texts), 5)
            fault = f"an unknown category: {found}; it knows {listing(spec.values)}"
        lines.append(
            f"\n  {spec.name}: {count:,} row{'s have' if count > 1 else ' has'} {fault} "
            f"({table.short_place(row)})"
        )
    effect = "it falls back" if record.out_of_range == "fallback" else "it only guesses"
    warning = (
        f"In {strange.sum():,} of {len(states):,} rows, an input is unknown to the brain or out of "
        f"range, so {effect} there:"
    )
    return [warning + "".join(lines[:12])] if lines else []
