"""A chart has one input down its side, another along its top, and an action where they meet."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import BOOLEAN_WORDS, fold
from npcbrain.tasks.tables.cells import Column, column_of
from npcbrain.tasks.tables.conditions import ANY_WORDS, resembles_condition
from npcbrain.tasks.tables.spelling import is_target_name
from npcbrain.tasks.tables.table import Table

_LONGEST = 100  # rows of a chart that is noticed unasked


def _headings(table: Table, others: Collection[str]) -> list[str]:
    """The closing columns that hold nothing but words which may be actions."""
    found: list[str] = []
    for name, column in zip(table.names[:0:-1], table.columns[:0:-1], strict=True):
        if fold(name) in others or name in table.aside:
            continue
        words = set(map(fold, column.words))
        conditions = words & {"", *ANY_WORDS, *BOOLEAN_WORDS} or any(
            map(resembles_condition, words)
        )
        if conditions or not np.isnan(column.numbers).all():
            break
        found.insert(0, name)
    return found


def refuse_chart(table: Table, others: Collection[str]) -> None:
    """For a table whose target nobody named: its last column would be learned from the others."""
    if len(table) > _LONGEST or any(map(is_target_name, table.names)):
        return
    headings = _headings(table, others)
    words = [set(map(fold, table.cells(name).words)) for name in headings]
    while len(words) > 1 and words[0].isdisjoint(set().union(*words[1:])):
        del headings[0], words[0]
    if len(headings) < 2 or any(re.match("prev|last|next", fold(name)) for name in headings):
        return
    sides = [table.cells(name) for name in table.names if name not in headings]
    keys = [own for side in sides for own in (side.all_codes(), np.nan_to_num(side.numbers))]
    if len(np.unique(np.column_stack(keys), axis=0)) == len(table):
        raise UserError(
            f"{table.paths[0]} looks like a chart, with actions under {listing(headings)}. To read "
            "a row for each cell, name the input that those headings are values of: "
            f"task.chart=NAME. If it is no chart, say task.target={headings[-1]}."
        )


def unfolded(table: Table, heading: str, target: str, others: Collection[str]) -> Table:
    """A row for each cell, on the cell's line. `others` are folded names that are no headings."""
    headings = _headings(table, others)
    if not headings or table.has(heading) or table.has(target):
        raise UserError(
            f"{table.paths[0]} is no chart. That has values of {heading!r} as its last headings, "
            "with actions below them. Leave out `chart`."
        )
    sides = [name for name in table.names if name not in headings]
    rows = np.repeat(np.arange(len(table)), len(headings))
    cells = [table.cells(name).word(row) for row in range(len(table)) for name in headings]
    columns: list[Column] = [table.cells(name).keep(rows) for name in sides]
    columns += [column_of(pl.Series(texts)) for texts in (headings * len(table), cells)]
    places = {"files": table.files[rows], "lines": table.lines[rows]}
    return replace(table, names=[*sides, heading, target], columns=columns, **places)  # type: ignore[arg-type]
