"""A table's rows as moments: where a value is absent, where the past ends, and what it held."""

from __future__ import annotations

import math

import numpy as np

from npcbrain.brain.fields import Flags, Floats, Indices, find_name, fold
from npcbrain.brain.inputs import ABSENT_WORDS, NEVER, NEVER_WORD, UNKNOWN_CATEGORY, Memory
from npcbrain.brain.record import Record
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.table import Table


def absent_cells(table: Table, name: str, worded: bool) -> Flags:
    """[rows]. Among a category's words, only an empty cell is absent."""
    return table.column(name).holding(("",) if worded else ABSENT_WORDS)


def episode_starts(table: Table, episode: str | None) -> Flags:
    """[rows]: the first of each file, and each at which the column `episode` changes."""
    starts = np.diff(table.files, prepend=-1) != 0
    if episode is not None:
        column = table.column(episode, partial=True)
        for cells in (column.all_codes(), np.nan_to_num(column.numbers)):
            starts[1:] |= cells[1:] != cells[:-1]
    return np.asarray(starts)


def answered_rows(starts: Flags, lag: int) -> Indices:
    """The rows whose episode lasts `lag` rows more, and so holds the player's answer to them."""
    if lag < 0:
        return np.flatnonzero(~starts)
    episodes = np.cumsum(starts)
    return np.flatnonzero(episodes[: max(len(starts) - lag, 0)] == episodes[lag:])


def given_memory(record: Record, table: Table) -> dict[int, tuple[Flags, Floats]]:
    """By its place in the state, each memory that has a column: in which rows, and its values."""
    return {
        place: _given(table, spec)
        for place, spec in enumerate(record.memory, len(record.inputs))
        if table.has(spec.name)
    }


def _given(table: Table, spec: Memory) -> tuple[Flags, Floats]:
    name = table.own_name(spec.name)
    column = table.column(name, partial=True)
    special = {NEVER_WORD: NEVER} if spec.op == "since" else {}
    special |= dict.fromkeys(ABSENT_WORDS, math.nan) if spec.optional else {"": math.nan}
    if spec.values or spec.op == "decided":  # as before any decision
        first = UNKNOWN_CATEGORY if spec.values else spec.first
        special = {"none": first, "-1": UNKNOWN_CATEGORY} | special
    special = {word: x for word, x in special.items() if find_name(word, spec.values) is None}
    read = column.spread([special.get(fold(word), math.nan) for word in column.words]).copy()
    plain = ~column.holding(special)
    if "-1" in special:
        plain &= column.numbers != UNKNOWN_CATEGORY
    if plain.any():
        own = table.only(name, plain)
        fix = f"no value of {spec.name!r}"
        read[plain] = (
            values.indices(own, name, spec.values, fix)
            if spec.values
            else values.numbers(own, name)
        )
    given = ~np.isin(table.files, table.lacked_by.get(name, ()))
    return given & (spec.optional | ~np.isnan(read)), read.astype(np.float32)
