"""Moving states until derived values lie where they should, since chance never meets `a == b`.

It is coordinate descent: one place moves at a time, by a grid that zooms in on its best value.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.expressions.tree import Node, places_in
from npcbrain.brain.fields import Doubles, Flags, Floats

_ROUNDS = 4  # over all the places that the goals read
_GRID, _ZOOM, _ZOOMS = 16, 6, 16  # They narrow a range down by 41 bits.
_AT_AN_END = 0.25  # the share of the rows that are first aimed at an end of a goal
_FAR = 1e38  # how far a value is from its goal where just one of the two is absent


class Goal(NamedTuple):
    """The ends [rows] between which a number should lie. NaN asks for absent, and ±inf nothing."""

    tree: Node
    least: Doubles
    most: Doubles

    def misses(self, states: Floats, rows: Any = ...) -> Doubles:
        """By how much, in each of the states. `rows` are the goal's own for them."""
        values, least, most = self.tree.evaluate(states), self.least[rows], self.most[rows]
        is_apart = (np.isnan(values) != np.isnan(least)) & (least != -np.inf)
        return np.where(is_apart, _FAR, np.fmax(np.fmax(least - values, values - most), 0))


def rounded(values: Doubles, low: Any, high: Any, whole: Any = False) -> Floats:
    """To four digits of their range, as a person would write them, or to whole numbers."""
    scale = np.where(whole, 1, 10 ** (3 - np.floor(np.log10(np.maximum(high - low, 1e-30)))))
    low, high = np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)
    return np.asarray(np.clip(np.round(values * scale) / scale, low, high) + 0, np.float32)


@np.errstate(all="ignore")
def solve(
    states: Floats, bounds: Doubles, whole: Flags, goals: list[Goal], random: np.random.Generator
) -> Floats:
    """Those of the states that could be moved to all goals, within `bounds` [2, rows, state]."""
    aims = []
    for tree, least, most in goals:
        end = np.where(random.random(len(states)) < 0.5, least, most)
        at_end = (random.random(len(states)) < _AT_AN_END) & np.isfinite(end)
        aims.append(Goal(tree, *np.where(at_end, end, [least, most])))
    for _ in range(_ROUNDS):
        for place in random.permutation(places_in(goal.tree for goal in goals)).tolist():
            own = [aim for aim in aims if place in places_in([aim.tree])]
            rows = np.flatnonzero(sum(aim.misses(states) for aim in own))
            low, high = bounds[:, rows, place, None]
            states[rows, place] = _best(states, rows, place, low, high, whole[place], own, random)
        aims = goals
    misses: Doubles = sum((goal.misses(states) for goal in goals), np.zeros(len(states)))
    return np.asarray(states[misses == 0])


def _best(
    states: Floats,
    rows: Any,
    place: int,
    low: Doubles,
    high: Doubles,
    whole: bool,
    goals: list[Goal],
    random: np.random.Generator,
) -> Any:
    """[rows]: the values of one place that come nearest to the goals. The ends are [rows, 1]."""
    repeated, read = rows.repeat(_GRID), places_in(goal.tree for goal in goals)
    tried = np.zeros((states.shape[1], len(repeated)), np.float32).T  # Unread columns take no RAM.
    tried[:, read] = states[:, read][repeated]
    # Where goals pull apart, each row has its own favourite, so that some get unstuck.
    weights = random.random((len(goals), len(rows))).repeat(_GRID, axis=1)
    best, reach, least = (low + high) / 2, (high - low) / 2, np.full(low.shape, np.inf)
    for _ in range(_ZOOMS):
        if not least.any():
            break
        # In a random order, since the first wins among equals. It overshoots, to try the ends.
        shares = (random.permutation(_GRID) + random.random(low.shape)) * 2.2 / _GRID - 1.1
        window = np.maximum(low, best - reach), np.minimum(high, best + reach)
        values = rounded(best + reach * shares, *window, whole)
        tried[:, place] = values.ravel()
        misses = (weights * [goal.misses(tried, repeated) for goal in goals]).sum(axis=0)
        misses = misses.reshape(values.shape)
        nearest = np.take_along_axis(values, misses.argmin(axis=1, keepdims=True), axis=1)
        miss = misses.min(axis=1, keepdims=True)
        best, least = np.where(miss < least, nearest, best), np.minimum(miss, least)
        reach = reach / _ZOOM
    return best[:, 0]
