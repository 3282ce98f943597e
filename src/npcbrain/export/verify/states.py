"""The states on which an export is compared with Python."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice, product

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import in_windows, usual
from npcbrain.export.verify.borders import Borders
from npcbrain.export.verify.moments import as_remembered

_MOST_EDGES = 4000
_MOST_ROW_TESTS = 300_000_000  # states × rows, of those that are aimed at a table's rows
_AIMS = 40  # at one border of a row
_ABSENT_SHARE = 0.2


def probe_states(record: Record, count: int = 10_000, scales: Sequence[int] = ()) -> Doubles:
    """[rows, state]: the states within the ranges, then those at and past their edges.

    They are doubles, since a language of doubles must round its inputs as Python does. With the
    `scales` of the integer mode, a number's neighbours are the next whole ones.
    """
    inside, random = inside_states(record, count), np.random.default_rng(0)
    rules = record.model_copy(update={"rows": None}).rules  # The rows get their own, below.
    trees = [rule.tree for rule in rules] + [spec.tree for spec in record.derived]
    trees += [arg for spec in record.memory for arg in spec.args]
    borders = Borders(record, scales)
    # A moment may not read a memory as it was meant to, so then each edge comes more often.
    edges = borders.edges() * (2 if record.memory else 1)
    states = inside[random.integers(len(inside), size=len(edges))]
    for state, (index, value) in zip(states, edges, strict=True):
        state[index] = value
    drawn = inside[random.integers(len(inside), size=256)]
    steps = [
        Node(op=">=", args=(spec.tree, Node(op="number", value=cut)))
        for spec in record.derived
        for cut in spec.steps
    ]
    found = [states for tree in (*trees, *steps) for states in borders.around(tree, drawn)]
    found = [random.permutation(states)[:_MOST_EDGES], *found]
    if record.rows:
        found.append(row_states(record, np.vstack([drawn, *found]), scales))
    return np.vstack([inside, *found])


def inside_states(record: Record, count: int = 10_000) -> Doubles:
    """Every state if there are at most `count`, or else so many at random."""
    specs = usual(record).state
    low, high, optional = np.array([(spec.min, spec.max, spec.optional) for spec in specs]).T
    whole = np.array([spec.type != "float" for spec in specs])
    if whole.all() and np.log(high - low + 1 + optional).sum() <= math.log(count + 0.5):
        ranges = ([*np.arange(s.min, s.max + 1), *[math.nan] * s.optional] for s in specs)
        return np.array(list(islice(product(*ranges), count)))
    random = np.random.default_rng(0)
    drawn = random.uniform(low, high + whole, (count, len(specs)))
    drawn = in_windows(record, drawn, low, high + whole, random)
    drawn = np.clip(np.where(whole, np.floor(drawn), drawn), low, high)
    if record.delta and record.clock is not None:  # A timer then reads just what it has kept.
        drawn[::2, record.clock] = 0
    return np.where(random.random(drawn.shape) < _ABSENT_SHARE * optional, math.nan, drawn)


def row_states(record: Record, drawn: Doubles, scales: Sequence[int] = ()) -> Doubles:
    """For each row and each number in it, a state in which the row decides and its neighbour past
    that number; and the same far outside the ranges. They are made from those that are `drawn`."""
    assert record.rows
    table, random, borders = record.rows, np.random.default_rng(0), Borders(record, scales)
    brain, few = Brain(record), drawn[random.integers(len(drawn), size=256)]
    # Of each condition, with none as the last: pairs of a state that meets it and one to go with
    # that, the places that it reads, and how many of the pairs lie at a border.
    pairs, counts, reads = [], [], np.zeros((len(table.conditions) + 1, len(record.state)), bool)
    for index, rule in enumerate(table.conditions):
        places = [node.index for node in rule.tree.walk() if node.index is not None]
        reads[index, places] = True
        near, others = borders.pairs(rule.tree, few, places)
        pairs.append(np.concatenate([near, others]))
        counts.append(len(near))
    pairs.append(np.stack([few[:1], few[:1]], axis=1))
    sizes, near_sizes = np.array([*map(len, pairs)]), np.array([*counts, 1])
    firsts, pool = np.cumsum(sizes) - sizes, np.concatenate(pairs)
    width = max(len(row.when) for row in table.rows)
    whens = np.array([[*row.when, *[-1] * (width - len(row.when))] for row in table.rows], int)

    # Every row has its first aim before any has its second.
    aims = []
    for number, row in enumerate(table.rows):
        own = [
            (k >= near_sizes[c], random.random(), c, k)
            for c in row.when or [-1]
            for k in range(sizes[c])
        ]
        aims += [(turn, number, c, firsts[c] + k) for turn, (*_, c, k) in enumerate(sorted(own))]
    most = _MOST_ROW_TESTS // len(table.rows) // 2
    left, found = np.array(sorted(aims)[:most], int).reshape(-1, 4), [drawn[:0]]
    for attempt in range(_AIMS):
        _, rows, conditions, at = left.T
        states = drawn[random.integers(len(drawn), size=len(left))]
        for others in whens[rows].T:
            # Near their own borders, where the earlier rows of a table mostly leave off.
            choices = near_sizes[others] if attempt % 2 == 0 else sizes[others]
            taken = firsts[others] + random.integers(np.maximum(choices, 1))
            states = np.where(reads[others], pool[taken, 0], states)
        inner, outer = (np.where(reads[conditions], pool[at, side], states) for side in (0, 1))
        turns = brain.decide_many(as_remembered(brain, inner)).rows
        reached = (turns == rows[:, None]).any(axis=1)
        found += [inner[reached], outer[reached]]
        left = left[~reached][: most // 4]
    return np.unique(np.vstack(found), axis=0)
