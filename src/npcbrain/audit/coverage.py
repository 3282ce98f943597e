"""What a brain's table covers, where it contradicts itself, and which rows the brain gets wrong."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.space import PARTS, Space, canonical, row_hashes, state_hashes
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Floats, Indices

_DESIGNED_ROWS = 100  # Up to so many, a person chose the rows to span the ranges.


def examples_of(brain: Brain) -> Examples | None:
    """None for a brain that has no run folder around it."""
    return Examples.beside(brain.path, brain.record) if brain.path else None


def state_groups(states: Floats) -> Indices:
    """[rows]: a number that equal states share."""
    rows = np.ascontiguousarray(canonical(states))
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    return np.unique(whole_rows, return_inverse=True)[1]


def _among(keys: Indices, ordered: Indices) -> Flags:
    return np.asarray(ordered[np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)] == keys)


def _mark(flags: list[Flags], cells: Indices) -> None:
    for own, column in zip(flags, cells.T, strict=True):
        own[column] = True


class Coverage:
    """Which cells of the space hold a row of the table."""

    def __init__(self, space: Space, examples: Examples) -> None:
        self.space = space
        self._keys = np.unique(space.keys(examples.states))
        self.cells = space.cells(examples.states)  # [rows, inputs]
        self._asked = [np.zeros(count, bool) for count in space.cell_counts]
        self._taught = [np.zeros(count, bool) for count in space.cell_counts]
        _mark(self._taught, self.cells)
        self._rows = np.unique(state_hashes(space.as_read(examples.states)))
        record = space.record
        self._selective = bool(record.valid_when or record.always or record.rows or record.memory)
        # Play keeps to a sliver of so wide a space, and an even sample is unlike any of it.
        # Memory, and what is absent, go together with the other inputs more closely still.
        tied = space.record.memory or space.has_special.any()
        self.sparse = bool(
            not space.exhaustive
            and len(examples) > _DESIGNED_ROWS
            and np.log(space.cell_counts).sum() > np.log((10 if tied else 1000) * len(examples))
        )

    def unseen(self, states: Floats) -> Flags:
        """No row is in the same cell."""
        return ~_among(self.space.keys(states), self._keys)

    def unlabelled(self, states: Floats) -> Flags:
        """No row has this very state."""
        return ~_among(state_hashes(self.space.as_read(states)), self._rows)

    def survey(self, states: Floats, open_: Flags) -> Flags:
        """Those of the states `open_` to the net that are unseen.

        It notes them all, so that `gaps` leaves out values that the net is never asked about.
        """
        cells = self.space.cells(states)
        unseen = ~_among(row_hashes(cells), self._keys)
        if self._selective:
            _mark(self._asked, cells if open_.all() else cells[open_])
        return open_ & unseen

    def gaps(self) -> list[dict[str, Any]]:
        """For each input, the values or the stretches of its range that no row has."""
        space = self.space
        found: list[dict[str, Any]] = []
        for place, spec in enumerate(space.specs):
            missing = (self._asked[place] | (not self._selective)) & ~self._taught[place]
            if not missing.any() or not space.read[place]:
                continue
            share, cells = float(missing.mean()), space.range_cells[place]
            missing, special = missing[:cells], missing[cells:].any()
            values = [spec.display(space.special[place].item())] * int(special)
            if spec.values or not missing.any():
                values[:0] = [spec.values[cell] for cell in np.flatnonzero(missing)]
                found.append({"input": spec.name, "values": values})
                continue
            # [stretches, 2]: the first missing cell and the one after the last
            bounds = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2)
            bounds = bounds[np.sort(np.argsort(bounds[:, 0] - bounds[:, 1], kind="stable")[:PARTS])]
            if space.exact[place]:
                ends = space.low[place] + (bounds - [0, 1])
            else:
                ends = space.low[place] + bounds / PARTS * space.span[place]
                if space.whole[place]:  # a cell holds its lower edge, and the last one both
                    ends = np.ceil(ends.round(6)) - (bounds < PARTS) * [0, 1]
            ranges = [[spec.display(np.float32(end).item()) for end in pair] for pair in ends]
            found.append({"input": spec.name, "ranges": ranges, "share": share})
            found[-1] |= {"values": values} if values else {}
        return found


def _row(outcomes: Outcomes, examples: Examples, row: int) -> dict[str, Any]:
    return {
        "table": outcomes.show(examples.targets[row]),
        "place": examples.place(row),
        "count": int(examples.counts[row]),
    }


def contradictions(
    outcomes: Outcomes, space: Space, examples: Examples, show: int
) -> tuple[int, list[dict[str, Any]]]:
    """How many states have rows that disagree, and those with the most rows."""
    groups, targets = state_groups(space.as_read(examples.states)), examples.targets
    shape = (groups.max() + 1, *targets.shape[1:])
    lowest, highest = np.full(shape, np.inf), np.full(shape, -np.inf)
    np.minimum.at(lowest, groups, targets.astype(np.float64))
    np.maximum.at(highest, groups, targets.astype(np.float64))
    torn = np.flatnonzero(outcomes.differ(lowest, highest))
    torn = torn[np.argsort(-np.bincount(groups, examples.counts)[torn], kind="stable")]
    cases = []
    for group in torn[:show]:
        rows = np.flatnonzero(groups == group)
        rows = rows[np.argsort(-examples.counts[rows], kind="stable")][:8]
        case = outcomes.cases(examples.states[rows[:1]])[0]
        cases.append(case | {"rows": [_row(outcomes, examples, row) for row in rows.tolist()]})
    return len(torn), cases


def wrong_rows(
    outcomes: Outcomes, examples: Examples, made: Decisions, show: int
) -> tuple[int, list[dict[str, Any]]]:
    """How many training rows, repeats included, the brain gets wrong, and the most repeated."""
    wrong = outcomes.mistakes(made, examples.targets)
    rows = np.flatnonzero(wrong.any(axis=1) & ~examples.held_out)
    shown = rows[np.argsort(-examples.counts[rows], kind="stable")][:show]
    forbidden = np.asarray((outcomes.taken(examples.targets) & ~made.permitted).any(axis=1))
    insisted = np.asarray((wrong & outcomes.by_result(made.insisted)).any(axis=1))
    cases = [
        case
        | _row(outcomes, examples, row)
        | {"forbidden": bool(forbidden[row]), "insisted": bool(insisted[row])}
        for case, row in zip(outcomes.cases(examples.states[shown]), shown, strict=True)
    ]
    return int(examples.counts[rows].sum()), cases
