"""The states most worth a new row."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.coverage import examples_of
from npcbrain.audit.findings import counted
from npcbrain.audit.outcomes import Outputs
from npcbrain.audit.rows import check_rows
from npcbrain.audit.solver import rounded
from npcbrain.audit.sweep import Audit
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import AxesHead


def pool_size(count: int) -> int:
    """How many doubtful states an audit should keep, to pick `count` that lie apart."""
    return max(2000, 10 * count) if count else 0


def suggestions(audit: Audit, count: int) -> tuple[Floats, Outputs]:
    """Up to `count` states, the best first, each with a first guess at its label.

    Doubtful states come in crowds, and one row settles a crowd. So a state counts for less the
    nearer it lies to one that is already picked.
    """
    pool, worth = audit.doubts.states, audit.doubts.priorities + 0.01
    reach = max(1.0, 0.15 * audit.space.read.sum())  # States farther apart are unrelated.
    room = np.ones(len(pool))
    picked: list[int] = []
    while len(picked) < count and room.any():
        picked.append(int((worth * room).argmax()))
        room = np.minimum(room, audit.space.distances(pool, pool[picked[-1]]) / reach)
    return pool[picked], _guesses(audit, pool[picked])


def _guesses(audit: Audit, states: Floats) -> Outputs:
    """The brain's own decisions, as far as the task's expectations allow them."""
    brain, outcomes = audit.brain, audit.outcomes
    allowed = np.ones((len(states), len(brain.output_names)), bool)
    wanted = np.zeros_like(allowed)
    for check in audit.checks:
        applies = check.expectation.when.holds(states)
        named = np.isin(outcomes.result_of, outcomes.result_of[check.then])
        allowed[applies] &= ~check.never & (check.then | ~named)
        wanted[applies] |= check.then
    made = brain.decide_many(states, None if allowed.all() else allowed)
    for _, head, own, place in outcomes.sections:
        if isinstance(head, AxesHead):
            low, high = np.array([(axis.min, axis.max) for axis in head.axes]).T
            made.outputs[:, place] = rounded(made.outputs[:, place], low, high)
        elif not head.exclusive:
            made.outputs[:, place][(wanted & made.permitted)[:, own]] = 1
    return made.outputs


def new_file(chosen: Path | None) -> Path:
    """Never one that exists, since the user may have labelled it."""
    if chosen and chosen.exists():
        raise UserError(f"{chosen} exists, and may hold your labels. Remove it or change --out.")
    if chosen and chosen.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        raise UserError(f"Suggestions are written as text, so end {chosen} in .csv.")
    numbered = (Path(f"suggestions-{number}.csv") for number in itertools.count(2))
    return next(
        f for f in itertools.chain([chosen or Path("suggestions.csv")], numbered) if not f.exists()
    )


@dataclass
class Written:
    file: str | None  # None where there was nothing to suggest
    asked: int
    appendable: bool  # Its rows can be pasted into the table.
    field: str  # of the task, where the file can be named instead
    lag: int
    rows: list[dict[str, Any]]

    def text(self) -> str:
        if not self.file:
            return "No suggestions: the table has a row for every state that a net would decide."
        fewer = " (there are no more)" if len(self.rows) < self.asked else ""
        is_designed = "cells" in self.rows[0]
        noun, add = ("row", "put them last in") if is_designed else ("state", "add the rows to")
        add += " your table"
        if not self.appendable:
            add = f"name the file beside your table in `{self.field}`"
        text = (
            f"Wrote {counted(len(self.rows), noun)}{fewer} to {self.file}, the most useful first. "
            f"Their labels are only guesses: correct them, {add} and train again."
        )
        if self.lag:
            late = f"{counted(abs(self.lag), 'row')} {'below' if self.lag > 0 else 'above'}"
            text += f" As in the recording, each label stands {late} its state."
        return text


def write_suggestions(audit: Audit, count: int, file: Path) -> Written:
    from npcbrain.tasks.tables.writing import Layout, layout_of, write_table

    record, outcomes, lag = audit.brain.record, audit.outcomes, audit.brain.record.table.lag
    layout = own = layout_of(audit.brain, examples_of(audit.brain))
    if audit.table and audit.rows.holes and not audit.examples:
        # A row for each hole, as far as the columns tell them apart. It goes below the others, and
        # so takes only the states that they leave. One that lost a cell is wider, and goes last.
        columns = {spec.name for spec in record.values if own.holding([spec.name]) == own}
        found = check_rows(audit.table.brain.record, count).holes
        holes = {
            tuple(pair for pair in hole.cells.items() if pair[0] in columns): hole.state
            for hole in sorted(found, key=lambda hole: not columns.issuperset(hole.cells))
        }
        states, cells = np.stack([*holes.values()]), [*map(dict, holes)]
        guesses = _guesses(audit, states)
    else:
        is_closed = audit.table and not record.rows  # Its net only copies the rows.
        (states, guesses), cells = suggestions(audit, 0 if is_closed else count), []
        memory = [spec.name for spec in record.memory]
        layout = Layout.plain(record) if record.rows else own.holding(memory)
        layout = layout.with_items(record, states)
    if len(states):
        # With a lag, a table's label answers the state so many rows above it.
        numbers = np.arange(min(lag, 0), len(states) + max(lag, 0))
        asked, answers = np.clip([numbers, numbers - lag], 0, len(states) - 1)
        write_table(file, record, layout, states[asked], guesses[answers], cells)
    rows = outcomes.cases(states)
    for number, row in enumerate(rows):
        row |= {"guess": outcomes.show(guesses[number])} | (
            {"cells": cells[number]} if cells else {}
        )
    appendable = bool(cells) or (layout == own and not lag and not record.rows)
    field = "examples" if record.rows and not cells else "data"
    return Written(str(file) if rows else None, count, appendable, field, lag, rows)
