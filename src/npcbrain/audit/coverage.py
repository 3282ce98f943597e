"""What a brain's examples cover, and where they contradict each other."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from npcbrain.audit.memories import same
from npcbrain.audit.outcomes import Case, Outcomes
from npcbrain.audit.space import Space, first_value, state_hashes, value_count
from npcbrain.brain.brain import Brain
from npcbrain.brain.examples import Examples
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.inputs import Input

PARTS = 10  # A sampled input's range is cut into so many bins.
_FEW_VALUES = 32  # Up to so many whole values, it keeps one bin for each.
_DESIGNED_ROWS = 100  # Up to so many, a person chose the rows to span the ranges.


def examples_of(brain: Brain) -> Examples | None:
    """None for a brain that has no run folder around it."""
    return Examples.beside(brain.path, brain.record) if brain.path else None


def state_groups(states: Floats) -> Indices:
    """[rows]: a number that equal states share."""
    return np.unique(state_hashes(states), return_inverse=True)[1]


def _among(keys: Indices, ordered: Indices) -> Flags:
    return np.asarray(ordered[np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)] == keys)


def _mark(flags: list[Flags], bins: Indices) -> None:
    for own, column in zip(flags, bins.T, strict=True):
        own[column] = True


class Bins:
    """For each value: a bin for each of up to `few` whole numbers, or else `parts` of equal width.
    One more follows, for its `special` value."""

    def __init__(self, specs: Sequence[Input], special: Any, few: float, parts: int) -> None:
        counts = np.array([value_count(spec) or np.inf for spec in specs])
        self.exact = (counts <= few) | [bool(spec.values) for spec in specs]
        self.sizes = np.where(self.exact, counts, parts).astype(np.int64)
        self.special, self.low = special, np.array([first_value(spec) for spec in specs], float)
        self.span = np.maximum([spec.max for spec in specs] - self.low, 1e-30)

    def shares(self, values: Floats) -> Doubles:
        """[rows, values] of each range, or -1 for its special value. Any other is clamped."""
        shares = np.fmin(np.fmax((values - self.low) / self.span, 0), 1)
        return np.where(same(values, self.special), -1, shares)

    def of(self, values: Floats) -> Indices:
        """[rows, values]: the bin of each."""
        steps = (values - self.low) / np.where(
            self.exact, 1, self.span / self.sizes
        ) + self.exact / 2
        bins = np.fmin(np.fmax(steps, 0), self.sizes - 1).astype(np.int64)
        return np.where(same(values, self.special), self.sizes, bins)


class Coverage:
    """Which bins of the space hold an example."""

    def __init__(self, space: Space, examples: Examples) -> None:
        is_field = np.array([spec.item is not None for spec in space.specs])
        self.space, self.places = space, np.flatnonzero(space.read & ~is_field)
        self.specs = [space.specs[place] for place in self.places]
        few = space.total if space.exhaustive else _FEW_VALUES
        self.bins = Bins(self.specs, space.special[self.places], few, PARTS)
        self._keys = np.unique(self.keys(examples.states))
        self._rows = np.unique(state_hashes(examples.states[:, space.read]))
        self._asked, self._taught = ([np.zeros(n + 1, bool) for n in self.bins.sizes] for _ in "12")
        _mark(self._taught, self.bins.of(examples.states[:, self.places]))
        # Play keeps to a sliver of so wide a space, and an even sample is unlike any of it.
        # Memory, and what is absent, go together with the other inputs more closely still.
        room = 10 if space.record.memory or space.has_special.any() else 1000
        size = np.log(self.bins.sizes + space.has_special[self.places]).sum()
        is_wide = not space.exhaustive and size > np.log(room * len(examples))
        self.sparse = bool((is_wide and len(examples) > _DESIGNED_ROWS) or space.record.lists)

    def keys(self, states: Floats) -> Indices:
        """[rows]: equal for states in the same bins."""
        return state_hashes(self.bins.of(states[:, self.places]))

    def unseen(self, states: Floats, by_net: Flags, is_counted: bool) -> Flags:
        """The net has a say, and no example is in the same bins. Only the values of such states
        that are counted can be gaps."""
        bins = self.bins.of(states[:, self.places])
        found = by_net & ~_among(state_hashes(bins), self._keys)
        if is_counted:
            _mark(self._asked, bins[found])
        return found

    def unlabelled(self, states: Floats) -> Flags:
        """No example has this very state."""
        return ~_among(state_hashes(states[:, self.space.read]), self._rows)

    def gaps(self) -> list[dict[str, Any]]:
        """For each input, the values or the stretches of its range that no example has."""
        bins, found = self.bins, []
        for n, spec in enumerate(self.specs):
            missing = self._asked[n] & ~self._taught[n]
            values: list[Any] = list(compress(spec.values, missing))
            values += [spec.display(bins.special[n].item())] if missing[-1] else []
            gap: dict[str, Any] = {"values": values} if values else {}
            if not spec.values and missing[:-1].any():
                # [stretches, 2]: the first missing bin and the one after the last
                edges = np.diff(missing[:-1], prepend=False, append=False)
                bounds = np.flatnonzero(edges).reshape(-1, 2)
                bounds = bounds[np.sort(np.argsort(-np.diff(bounds)[:, 0], kind="stable")[:PARTS])]
                ends = bins.low[n] + bounds / PARTS * bins.span[n]
                if bins.exact[n]:
                    ends = bins.low[n] + bounds - [0, 1]
                elif spec.type != "float":  # A bin holds its lower edge, and the last one both.
                    ends = np.ceil(ends.round(6)) - (bounds < PARTS) * [0, 1]
                gap["ranges"] = [[*map(spec.display, pair)] for pair in ends.astype("f").tolist()]
                gap["share"] = missing.sum() / (bins.sizes[n] + (bins.special[n] != np.inf))
            found += [{"input": spec.name} | gap] if gap else []
        return found


def row_case(outcomes: Outcomes, examples: Examples, row: int) -> Case:
    return {
        "table": outcomes.show(examples.targets[row]),
        "place": examples.place(row),
        "count": int(examples.counts[row]),
    }


def contradictions(
    outcomes: Outcomes, space: Space, examples: Examples, show: int
) -> tuple[int, list[Case]]:
    """How many states have rows that disagree, and those with the most rows."""
    groups, targets = state_groups(examples.states[:, space.read]), examples.targets * 1.0
    lowest = np.full((groups.max() + 1, *targets.shape[1:]), np.inf)
    highest = -lowest
    np.minimum.at(lowest, groups, targets)
    np.maximum.at(highest, groups, targets)
    torn = np.flatnonzero(outcomes.differ(lowest, highest))
    torn = torn[np.argsort(-np.bincount(groups, examples.counts)[torn], kind="stable")]
    cases = []
    for group in torn[:show]:
        rows = np.flatnonzero(groups == group)
        rows = rows[np.argsort(-examples.counts[rows], kind="stable")][:8]
        case = outcomes.cases(examples.states[rows[:1]])[0]
        cases.append(case | {"rows": [row_case(outcomes, examples, row) for row in rows.tolist()]})
    return len(torn), cases
