"""What a brain's table covers, where it contradicts itself, and which rows the brain gets wrong."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Outcomes, Outputs
from npcbrain.audit.space import PARTS, Space, state_hashes
from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import permitted_outputs
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Flags, Floats, Indices

_DESIGNED_ROWS = 100  # Up to so many, a person chose the rows to span the ranges.


def examples_of(brain: Brain) -> Examples | None:
    """None for a brain that has no run folder around it."""
    return Examples.beside(brain.path, brain.record) if brain.path else None


def state_groups(states: Floats) -> Indices:
    """[rows]: a number that equal states share."""
    rows = np.ascontiguousarray(states + np.float32(0))  # so that -0 is 0
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    return np.unique(whole_rows, return_inverse=True)[1]


def _among(keys: Indices, ordered: Indices) -> Flags:
    return np.asarray(ordered[np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)] == keys)


class Coverage:
    """Which cells of the space hold a row of the table."""

    def __init__(self, space: Space, examples: Examples) -> None:
        self.space = space
        self._keys = np.unique(space.keys(examples.states))
        self.cells = space.cells(examples.states)  # [rows, inputs]
        self._asked = [np.zeros(count, bool) for count in space.cell_counts]
        self._rows = np.unique(state_hashes(examples.states))
        # Play keeps to a sliver of so wide a space, and an even sample is unlike any of it.
        self.sparse = bool(
            not space.exhaustive
            and len(examples) > _DESIGNED_ROWS
            and np.log(space.cell_counts).sum() > np.log(1000 * len(examples))
        )

    def unseen(self, states: Floats) -> Flags:
        """No row is in the same cell."""
        return ~_among(self.space.keys(states), self._keys)

    def unlabelled(self, states: Floats) -> Flags:
        """No row has this very state."""
        return ~_among(state_hashes(states), self._rows)

    def ask(self, states: Floats) -> None:
        """Note valid states, so that `gaps` leaves out values that the game never asks about."""
        if self.space.record.valid_when:
            for asked, cells in zip(self._asked, self.space.cells(states).T, strict=True):
                asked[cells] = True

    def gaps(self) -> list[dict[str, Any]]:
        """For each input, the values or the stretches of its range that no row has."""
        space = self.space
        found: list[dict[str, Any]] = []
        for place, spec in enumerate(space.record.inputs):
            missing = self._asked[place] | (space.record.valid_when is None)
            missing[self.cells[:, place]] = False
            if not missing.any():
                continue
            if spec.values:
                values = [spec.values[cell] for cell in np.flatnonzero(missing)]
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
            found.append({"input": spec.name, "ranges": ranges, "share": float(missing.mean())})
        return found


def _row(outcomes: Outcomes, examples: Examples, row: int) -> dict[str, Any]:
    return {
        "table": outcomes.show(examples.targets[row]),
        "place": examples.place(row),
        "count": int(examples.counts[row]),
    }


def contradictions(
    outcomes: Outcomes, examples: Examples, show: int
) -> tuple[int, list[dict[str, Any]]]:
    """How many states have rows that disagree, and those with the most rows."""
    groups, targets = state_groups(examples.states), examples.targets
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
    outcomes: Outcomes, examples: Examples, decided: Outputs, show: int
) -> tuple[int, list[dict[str, Any]]]:
    """How many training rows, repeats included, the brain gets wrong, and the most repeated."""
    brain = outcomes.brain
    wrong = outcomes.differ(decided, examples.targets)
    rows = np.flatnonzero(wrong & ~examples.held_out)
    shown = rows[np.argsort(-examples.counts[rows], kind="stable")][:show]
    states = examples.states[shown]
    forbidden = outcomes.taken(examples.targets[shown]) & ~permitted_outputs(brain.record, states)
    cases = [
        case | _row(outcomes, examples, row) | {"forbidden": bool(flags.any())}
        for case, row, flags in zip(outcomes.cases(states), shown, forbidden, strict=True)
    ]
    return int(examples.counts[rows].sum()), cases
