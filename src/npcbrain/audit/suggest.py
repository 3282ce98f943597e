"""The states most worth a new row."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.coverage import examples_of
from npcbrain.audit.findings import counted
from npcbrain.audit.outcomes import Outputs
from npcbrain.audit.rows import check_rows
from npcbrain.audit.solver import rounded
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import AxesHead, ButtonsHead
from npcbrain.brain.record import Record

Picked = tuple[Floats, list[dict[str, str]]]  # states, and the cells of a row around each


def pool_size(count: int) -> int:
    """How many doubtful states a sweep should keep, to pick `count` that differ from each other."""
    return max(2000, 10 * count) if count else 0


def suggestions(sweep: Sweep, count: int) -> tuple[Floats, Outputs]:
    """Up to `count` states, the best first, each with a first guess at its label.

    Doubtful states come in crowds, and one row settles a crowd. So a state counts for less the
    nearer it lies to one that is already picked.
    """
    pool, worth = sweep.doubts.states, sweep.doubts.priorities + 0.01
    reach = max(
        1.0, 0.15 * sweep.space.read.sum()
    )  # two states farther apart than this are unrelated
    room = np.ones(len(pool))
    picked: list[int] = []
    while len(picked) < count and room.any():
        picked.append(int((worth * room).argmax()))
        room = np.minimum(room, sweep.space.distances(pool, pool[picked[-1]]) / reach)
    return pool[picked], _guesses(sweep, pool[picked])


def _guesses(sweep: Sweep, states: Floats) -> Outputs:
    """The brain's own decisions, as far as the task's expectations allow them."""
    brain, outcomes = sweep.brain, sweep.outcomes
    allowed = np.ones((len(states), len(brain.output_names)), bool)
    wanted = np.zeros_like(allowed)
    for check in sweep.checks:
        applies = check.expectation.when.holds(states)
        named = np.isin(outcomes.result_of, outcomes.result_of[check.then])
        allowed[applies] &= ~check.never & (check.then | ~named)
        wanted[applies] |= check.then
    made = brain.decide_many(states, None if allowed.all() else allowed)
    for _, head, own, place in outcomes.sections:
        if isinstance(head, ButtonsHead):
            made.outputs[:, place][(wanted & made.permitted)[:, own]] = 1
        elif isinstance(head, AxesHead):
            low, high = np.array([(axis.min, axis.max) for axis in head.axes]).T
            made.outputs[:, place] = rounded(made.outputs[:, place], low, high)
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


def _for_holes(record: Record, count: int, columns: Collection[str]) -> Picked:
    """For a designer's table, a row for each hole in it, as far as its columns can tell them apart.

    It goes below the others, and so takes only the states that they leave.
    """
    found: dict[tuple[tuple[str, str], ...], Floats] = {}
    for hole in check_rows(record, count).holes:
        found.setdefault(
            tuple(pair for pair in hole.cells.items() if pair[0] in columns), hole.state
        )
    return np.stack([*found.values()]), [*map(dict, found)]


def write_suggestions(sweep: Sweep, count: int, file: Path) -> dict[str, Any]:
    from npcbrain.tasks.tables.writing import Layout, layout_of, write_table  # loads polars

    record, outcomes = sweep.brain.record, sweep.outcomes
    layout = own = layout_of(sweep.brain, examples_of(sweep.brain))
    if sweep.table and sweep.rows.holes and not sweep.examples:
        columns = [spec.name for spec in record.values if own.holding([spec.name]) == own]
        states, cells = _for_holes(sweep.table.brain.record, count, columns)
        guesses = _guesses(sweep, states)
    else:
        is_closed = sweep.table and not record.rows  # Its net only copies the rows.
        (states, guesses), cells = suggestions(sweep, 0 if is_closed else count), []
        layout = (
            Layout.plain(record) if record.rows else own.holding([s.name for s in record.memory])
        )
    if len(states):
        # With a lag, a table's label answers the state so many rows above it.
        rows = np.arange(min(record.table.lag, 0), len(states) + max(record.table.lag, 0))
        asked, answers = (each.clip(0, len(states) - 1) for each in (rows, rows - record.table.lag))
        write_table(file, record, layout, states[asked], guesses[answers], cells)
    derived = outcomes.derived(states)
    return {
        "file": str(file) if len(states) else None,
        "asked": count,
        "appendable": bool(cells) or (layout == own and not record.table.lag and not record.rows),
        "field": "examples" if record.rows and not cells else "data",
        "lag": record.table.lag,
        "rows": [
            {"state": outcomes.state(state), **derived[row], "guess": outcomes.show(guesses[row])}
            | ({"cells": cells[row]} if cells else {})
            for row, state in enumerate(states)
        ],
    }


def suggestions_text(written: dict[str, Any]) -> str:
    if not written["file"]:
        return "No suggestions: the table has a row for every state that a net would decide."
    rows, lag = written["rows"], written["lag"]
    fewer = " (there are no more)" if len(rows) < written["asked"] else ""
    noun, add = ("row", "put them last in") if "cells" in rows[0] else ("state", "add the rows to")
    add = (
        f"{add} your table"
        if written["appendable"]
        else f"name the file beside your table in `{written['field']}`"
    )
    side = "below" if lag > 0 else "above"
    late = f" As in the recording, each label stands {counted(abs(lag), 'row')} {side} its state."
    return (
        f"Wrote {counted(len(rows), noun)}{fewer} to {written['file']}, the most useful first. "
        f"Their labels are only guesses: correct them, {add} and train again.{late if lag else ''}"
    )
