"""Moving states to where comparisons hold, since chance never meets `t == 0` or `a == b`.

One input moves at a time. Seen from that input, each comparison is a polynomial whose roots cut its
range into stretches. The input goes to the root, the neighbour of a root or the place in a stretch
at which the fewest comparisons fail. Where a function leaves no polynomial, a root is searched for.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from npcbrain.audit.branches import Branch, holds, joined, places_in
from npcbrain.brain.expressions.tree import ARITHMETIC, COMPARISONS, Node
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.memory import NEVER

if TYPE_CHECKING:
    from npcbrain.audit.space import Space

_ROUNDS = 6  # over all the inputs that a branch reads
_GRID, _HALVINGS = 8, 22  # of the search for a root
_MOST_VALUES = 1 << 21  # rows × candidates × inputs in memory at once


def rounded(values: Doubles, low: Doubles, high: Doubles) -> Floats:
    """[rows, columns], to four digits of each column's range, as a person would write them."""
    scale = 10 ** (3 - np.floor(np.log10(np.maximum(high - low, 1e-30))))
    return np.asarray(np.clip(np.round(values * scale) / scale, low, high), np.float32)


def solve(
    space: Space, branch: Branch, states: Floats, random: np.random.Generator, restless: float = 0
) -> Floats:
    """Those of the states that could be moved into the branch, within the inputs' ranges.

    A `restless` share of them moves even if it is there already, which takes it to the edges.
    """
    readers: dict[int, Branch] = {}
    for comparison in branch:
        for place in places_in([comparison]):
            readers.setdefault(place, []).append(comparison)
    states = states.copy()
    moving = ~holds(branch, states) | (random.random(len(states)) < restless)
    for _ in range(_ROUNDS):
        for place in random.permutation(sorted(readers)).tolist():
            rows = np.flatnonzero(moving)
            step = max(_MOST_VALUES // (states.shape[1] * (12 * len(readers[place]) + 4)), 1)
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                with np.errstate(all="ignore"):
                    states[some, place] = _best(space, readers[place], states[some], place, random)
        moving = ~holds(branch, states)
        if not moving.any():
            break
    return states[~moving]


def _best(
    space: Space, comparisons: Branch, states: Floats, place: int, random: np.random.Generator
) -> Floats:
    """[rows]: the new value of one input."""
    roots = [
        root
        for node in (node for comparison in comparisons for node in comparison.walk())
        if node.op in COMPARISONS and place in places_in([node])
        for root in _cuts(space, joined("-", node.args), states, place, random)
    ]
    values, inside = _candidates(space, place, roots or [np.full(len(states), np.nan)], random)
    tried = np.repeat(states, values.shape[1], axis=0)
    tried[:, place] = values.ravel()
    failures, distance = np.zeros((2, *values.shape))
    for comparison in comparisons:
        fails = ~holds([comparison], tried).reshape(values.shape)
        failures += fails
        if comparison.op in COMPARISONS:
            size = joined("-", comparison.args).evaluate(tried).reshape(values.shape)
            distance += np.where(fails, np.fmin(np.abs(size), NEVER), 0)
    # Among equals, the nearest to holding. Half of the rows leave that to chance, to get unstuck.
    distance *= random.random((len(states), 1)) < 0.5
    luck = random.random(values.shape) * np.where(inside, 2, 1)
    return np.asarray(values[np.arange(len(states)), np.lexsort((-luck, distance, failures))[:, 0]])


def _candidates(
    space: Space, place: int, roots: list[Doubles], random: np.random.Generator
) -> tuple[Floats, Flags]:
    """Values [rows, candidates], and which [candidates] lie inside a stretch, not at its edge."""
    low, high, whole = float(space.low[place]), float(space.high[place]), space.whole[place]
    high = max(np.floor(high), low) if whole else high
    cuts = np.nan_to_num(np.stack(roots, axis=1), nan=low).clip(low, high)
    ends = np.sort(np.c_[np.full(len(cuts), low), cuts, np.full(len(cuts), high)])
    starts, stops = ends[:, :-1], ends[:, 1:]
    within = rounded(starts + random.random(starts.shape) * (stops - starts), starts, stops)
    on = (np.round(cuts) if whole else cuts).astype(np.float32)
    below = np.minimum(np.nextafter(on, -np.inf), on - whole)
    above = np.maximum(np.nextafter(on, np.inf), on + whole)
    tiny = np.finfo(np.float32).tiny  # A game's processor may take smaller numbers for 0.
    below, above = (
        np.where(on == 0, np.minimum(below, -tiny), below),
        np.where(on == 0, np.maximum(above, tiny), above),
    )
    values = np.c_[within, on, below, above, ends[:, [0, -1]]]
    values = (np.round(values) if whole else values).clip(low, high).astype(np.float32)
    if space.has_special[place]:
        values = np.c_[values, np.full(len(values), space.special[place])]
    return values + np.float32(0), np.arange(values.shape[1]) < within.shape[1]  # no -0


def _cuts(
    space: Space, gap: Node, states: Floats, place: int, random: np.random.Generator
) -> list[Any]:
    """Values of one input, each [rows], at which a difference is 0 or comes nearest to it."""
    terms = _polynomial(gap, states, place)
    if terms is not None:
        return _roots(terms)
    low, high, tried = float(space.low[place]), float(space.high[place]), states.copy()
    best, least = np.full(len(states), low), np.full(len(states), np.inf)

    def consider(values: Doubles) -> None:
        tried[:, place] = values = values.clip(low, high)
        size = np.abs(gap.evaluate(tried))
        best[size < least], least[size < least] = values[size < least], size[size < least]

    step = (high - low) / _GRID
    for part in range(_GRID):  # Chance decides between several roots.
        consider(low + (part + random.random(len(states))) * step)
    for halvings in range(_HALVINGS):
        for values in (best - step / 2**halvings, best + step / 2**halvings):
            consider(values)
    return [best]


def _polynomial(node: Node, states: Floats, place: int) -> Doubles | None:
    """[powers of one input, rows], from the 0th up; None if a function stands in the way."""
    if node.index == place:
        return np.repeat([[0.0], [1.0]], len(states), axis=1)
    if node.op not in ARITHMETIC:
        return None if place in places_in([node]) else node.evaluate(states)[None].astype(float)
    left, right = (_polynomial(arg, states, place) for arg in node.args)
    if left is None or right is None:
        return None
    powers = len(left) + len(right) - 1 if node.op == "*" else max(len(left), len(right))
    result = np.zeros((powers, len(states)))
    if node.op == "*":
        for power, term in enumerate(left):
            result[power : power + len(right)] += term * right
    else:
        result[: len(left)] += left
        result[: len(right)] += right if node.op == "+" else -right
    return result


def _roots(terms: Doubles) -> list[Any]:
    """Each is [rows], and not finite where there is none. A parabola's vertex counts as one."""
    if len(terms) == 2:
        return [-terms[0] / terms[1]]
    if len(terms) > 3:  # Exact for a single power; the rest are left to chance.
        size = np.abs(terms[0] / terms[-1]) ** (1 / (len(terms) - 1))
        return [-size, 0 * size, size]
    vertex = -terms[1] / (2 * terms[2])
    reach = np.sqrt(vertex**2 - terms[0] / terms[2])
    return [vertex - reach, np.where(terms[2], vertex, -terms[0] / terms[1]), vertex + reach]
