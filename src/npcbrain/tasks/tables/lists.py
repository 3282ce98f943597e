"""Lists in a table: the columns `enemies.0.distance` and so on, with empty cells for no item."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Indices, fold
from npcbrain.brain.inputs import ABSENT_WORDS
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.column import Column, join_columns
from npcbrain.tasks.tables.table import Table

BARE_FIELD = "value"  # of an item that is a plain number or word
_ITEM = r"\.(\d{1,4})(?:\.(.+))?"


def _columns(table: Table, name: str) -> dict[str, tuple[int, str]]:
    """By column, its item and its field; those of the first item first."""
    found = (re.fullmatch(re.escape(name) + _ITEM, own, re.IGNORECASE) for own in table.names)
    parts = {each[0]: (int(each[1]), each[2] or BARE_FIELD) for each in found if each}
    return dict(sorted(parts.items(), key=lambda part: part[1][0]))


def _present(table: Table, name: str) -> Flags:
    """[rows, items]"""
    columns = _columns(table, name)
    present = np.zeros((len(table), max((n + 1 for n, _ in columns.values()), default=0)), bool)
    for column, (item, _) in columns.items():
        present[:, item] |= ~table.cells(column).holding(["", "nan"])
    return present


def varying_lists(table: Table) -> list[str]:
    """Those of objects whose number changes. Where there are gaps, each item has its own place."""
    found = (re.fullmatch(f"(.+?){_ITEM}", name) for name in table.names)
    present = {name: _present(table, name) for name in {x[1]: 0 for x in found if x and x[3]}}
    return [
        name
        for name, flags in present.items()
        if np.ptp(flags.sum(axis=1)) and not (flags[:, 1:] > flags[:, :-1]).any()
    ]


def gathered(table: Table, names: Iterable[str]) -> Table:
    """Each of these lists becomes one column of its lengths, and a table in `items`. That has a row
    for each item, and the columns `enemies.distance` and so on."""
    for name in names:
        columns, present = _columns(table, name), _present(table, name)
        if table.has(name) and table.cells(name).fault:
            table.column(name)  # refuses
        if (gaps := present[:, 1:] > present[:, :-1]).any():
            empty = int(np.argwhere(gaps)[0, 1])
            table.refuse(
                next(own for own, (item, _) in columns.items() if item > empty),
                np.asarray(gaps.any(axis=1)),
                f"item {empty} of {name!r} is empty, and a later one is not. Close the gap.",
            )
        lengths, (rows, items) = present.sum(axis=1), np.nonzero(present)
        at = {part: table.cells(own) for own, part in columns.items()}
        blank, fields = Column.of_word(len(table), ""), {field: 0 for _, field in at}
        stacked = (
            join_columns([at.get((item, field), blank) for item in range(present.shape[1])])
            for field in fields
        )
        own = replace(
            table.having(rows),
            names=[f"{name}.{field}" for field in fields],
            columns=[column.keep(items * len(table) + rows) for column in stacked],
            lacked_by={},
        )
        kept = [
            pair for pair in zip(table.names, table.columns, strict=True) if pair[0] not in columns
        ]
        kept = [pair for pair in kept if fold(pair[0]) != fold(name)]
        first = table.index(next(iter(columns))) if columns else 0
        place = sum(table.index(other) < first for other, _ in kept)
        kept.insert(place, (name, Column.of_numbers(lengths.astype(float))))
        table = replace(
            table,
            names=[other for other, _ in kept],
            columns=[column for _, column in kept],
            items=table.items | {name: own},
            aside={key: what for key, what in table.aside.items() if key != name},
        )
    return table


def indices(table: Table, name: str) -> Doubles:
    """[rows]: what a pick's column holds, with -1 for nothing."""
    given, found = ~table.column(name).holding(ABSENT_WORDS), np.full(len(table), -1.0)
    fix = "A pick's column holds an item's index, from 0, or is empty."
    found[given] = values.numbers(table.only(name, given), name, fix)
    return found


def picked(table: Table, name: str, owner: str, most: int) -> Indices:
    """The same, checked against the list that it is of."""
    found, lengths = indices(table, name), table.cells(owner).numbers
    if (wrong := (found % 1 != 0) | (found < -1) | (found >= lengths)).any():
        row = int(wrong.argmax())
        fault = f"there is no item {found[row]:g} among the {lengths[row]:g} of {owner!r}."
        table.refuse(name, wrong, f"{fault} Items are counted from 0.")
    if (cut := found >= most).any():
        table.refuse(name, cut, f"the item is past the `max` of {owner!r}, {most}. Raise that.")
    return found.astype(np.int64)
