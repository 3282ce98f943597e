"""The report's table of every state, where there are few enough."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.outcomes import case_text, decision_text
from npcbrain.audit.sweep import Audit
from npcbrain.brain.fields import Floats

_MOST_ROWS, _MOST_COLUMNS = 72, 36
_LABELLED_ROWS, _LABELLED_COLUMNS = 18, 6  # So few leave room for the decision in each cell.
# What a cell may be marked for, the gravest first.
_MARKS = {
    "✕": "against a row or an expectation",
    "?": "rival nets disagree",
    "!": "by an always rule",
}

Headings = list[dict[int, tuple[str, int]]]  # for each input: by its start, a run's text and length


class Cell(NamedTuple):
    state: list[float]
    label: str
    title: str
    is_hatched: bool
    mark: str


class Grid(NamedTuple):
    row_names: list[str]
    column_names: list[str]
    sides: Headings
    tops: Headings
    cells: list[list[Cell | None]]  # None where a state is not valid
    is_labelled: bool
    marks: dict[str, str]  # those in use
    hatching: str  # what that stands for


def grid_of(audit: Audit) -> Grid | None:
    """The first inputs head the rows and the last ones the columns. None if that does not fit."""
    space, outcomes, brain = audit.space, audit.outcomes, audit.brain
    if not (space.exhaustive and audit.states and outcomes.discrete.all()):
        return None
    places = np.flatnonzero(space.read).tolist()
    widths = [math.prod(space.sizes[p] or 1 for p in places[n:]) for n in range(len(places) + 1)]

    def splits(rows: int, columns: int) -> list[int]:
        return [n for n, width in enumerate(widths) if space.total / rows <= width <= columns]

    fitting = splits(_LABELLED_ROWS, _LABELLED_COLUMNS) or splits(_MOST_ROWS, _MOST_COLUMNS)
    if not fitting:
        return None
    split = min(fitting, key=lambda n: abs(math.log(widths[n] ** 2 / space.total / 1.5)))
    states, valid = space.possible(space.numbered(np.arange(space.total)))
    valid &= space.valid(states)
    made, _, flags, _ = audit.look(states)
    nowhere = np.zeros(len(states), bool)
    found: dict[str, Any] = {
        key: own.reshape(len(states), -1).any(axis=1) for key, own in flags.items()
    }
    hatched, hatching = found.get("uncovered", found.get("unseen", nowhere)), "unseen in the table"
    if brain.record.rows and audit.has_net:
        hatched, hatching = outcomes.by_net(made), "the net chooses"
    wrong = [found.get("wrong_states", nowhere)]
    wrong += [check.breaks(states, check.worst(made)) for check in audit.checks]
    if coverage := audit.coverage:
        wrong.append(np.isin(coverage.keys(states), coverage.keys(audit.wrong_examples)))
    marked: Any = np.column_stack(
        [np.any(wrong, axis=0), found.get("disagreements", nowhere), made.insisted.any(axis=1)]
    )
    cases, lines, about = outcomes.cases(states), outcomes.lines(made), space.about()

    def cell(n: int) -> Cell:
        label, marks = decision_text(cases[n]["decision"]), [*itertools.compress(_MARKS, marked[n])]
        parts = [f"{case_text(cases[n], about)} → {label}", *map(_MARKS.__getitem__, marks)]
        parts += [f"line {lines[n]}"] if lines[n] else []
        parts += [hatching] if hatched[n] else []
        return Cell(states[n].tolist(), label, "; ".join(parts), hatched[n], "".join(marks[:1]))

    numbers = np.arange(space.total).reshape(-1, widths[split])
    numbers = numbers[valid[numbers].any(axis=1)][:, valid[numbers].any(axis=0)]
    return Grid(
        [brain.state_names[place] for place in places[:split]],
        [brain.state_names[place] for place in places[split:]],
        _headings(audit, states[numbers[:, 0]], places[:split]),
        _headings(audit, states[numbers[0]], places[split:]),
        [[cell(n) if valid[n] else None for n in row] for row in numbers],
        is_labelled=numbers.shape[1] <= _LABELLED_COLUMNS,
        marks=dict(itertools.compress(_MARKS.items(), marked[valid].any(axis=0))),
        hatching=hatching if hatched[valid].any() else "",
    )


def _headings(audit: Audit, states: Floats, places: list[int]) -> Headings:
    levels, specs = [], [audit.space.specs[place] for place in places]
    shown = [
        [*map(lambda spec, x: spec.display(x), specs, row)] for row in states[:, places].tolist()
    ]
    for depth, spec in enumerate(specs, 1):
        level, start = {}, 0
        words: dict[object, str] = {0: "no", 1: "yes"} if spec.type == "bool" else {}
        for (*_, value), run in itertools.groupby(row[:depth] for row in shown):
            level[start] = words.get(value, str(value)), len(list(run))
            start += level[start][1]
        levels.append(level)
    return levels
