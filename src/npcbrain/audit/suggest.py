"""The states most worth a new row."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.audit.branches import places_in
from npcbrain.audit.findings import counted
from npcbrain.audit.outcomes import Outputs
from npcbrain.audit.solver import rounded
from npcbrain.audit.sweep import Sweep
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Floats
from npcbrain.brain.heads import AxesHead, ButtonsHead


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
    made = brain.decide_many(states, allowed if sweep.checks else None)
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


def write_suggestions(sweep: Sweep, count: int, file: Path) -> dict[str, Any]:
    from npcbrain.tasks.tables.writing import layout_of, write_table  # loads polars

    states, guesses = suggestions(sweep, count)
    record, patterned = sweep.brain.record, bool(sweep.patterns)
    appendable = not record.table.lag
    if len(states):
        own = layout_of(sweep.brain, sweep.examples)
        # What nothing reads must not narrow a designer's row to the one value that it has here.
        unread = sweep.space.about()["unread"] if patterned else []
        unread += [
            s.name
            for s in record.derived
            if patterned and not sweep.space.read[places_in([s.tree])].all()
        ]
        layout = own.holding([name for name in sweep.brain.state_names if name not in unread])
        appendable &= layout == own
        # With a lag, a table's label answers the state so many rows above it.
        rows = np.arange(len(states) + record.table.lag)
        asked, answers = rows.clip(max=len(states) - 1), (rows - record.table.lag).clip(min=0)
        write_table(file, record, layout, states[asked], guesses[answers], unread)
    return {
        "file": str(file) if len(states) else None,
        "asked": count,
        "appendable": appendable,
        "lag": record.table.lag,
        "rows": [
            {"state": sweep.outcomes.state(state), **derived, "guess": sweep.outcomes.show(guess)}
            for state, derived, guess in zip(
                states, sweep.outcomes.derived(states), guesses, strict=True
            )
        ],
    }


def suggestions_text(written: dict[str, Any], patterned: bool = False) -> str:
    if not written["file"]:
        return "No suggestions: the table has a row for every state that the net decides."
    rows = len(written["rows"])
    fewer = " (there are no more)" if rows < written["asked"] else ""
    widen = " widen their cells to ranges or *," * patterned
    add = (
        "add the rows to your table"
        if written["appendable"]
        else "name the file beside your table under `data`"
    )
    lag = (
        f" As in the recording, each label stands {counted(written['lag'], 'row')} below its state."
    )
    return (
        f"Wrote {counted(rows, 'state')}{fewer} to {written['file']}, the most useful first. "
        f"Their labels are only guesses: correct them,{widen} {add} and train again."
        + lag
        * bool(written["lag"])
    )
