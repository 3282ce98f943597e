"""A chart has one input down its side, another along its top, and an action where they meet."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import fold
from npcbrain.tasks.tables.column import column_of
from npcbrain.tasks.tables.conditions import DASHES
from npcbrain.tasks.tables.spelling import is_target_name, is_value
from npcbrain.tasks.tables.table import Table

_LONGEST = 100  # rows of a chart that is noticed unasked


def _headings(table: Table, others: Collection[str]) -> list[str]:
    """The closing columns that hold nothing but words which may be actions."""
    found: list[str] = []
    for name in (n for n in table.names[:0:-1] if fold(n) not in others and n not in table.aside):
        column = table.cells(name)
        if len(column.plain) or any(is_value(w) or w in ("", *DASHES) for w in column.words):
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
    if table.distinct_rows(set(table.names) - set(headings)) == len(table):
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
    cells = [table.cells(name).text(row) for row in range(len(table)) for name in headings]
    long = table.having(np.repeat(np.arange(len(table)), len(headings)))
    columns = [*map(long.cells, sides), column_of(headings * len(table)), column_of(cells)]
    return replace(long, names=[*sides, heading, target], columns=columns)
