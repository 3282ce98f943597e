"""The states on which an export is compared with Python."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain, product, zip_longest
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.expressions.tree import Node, all_of, constant, input_at, joined
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import in_windows, usual
from npcbrain.export.verify.borders import Borders
from npcbrain.export.verify.moments import as_remembered

_MOST_EDGES = 4000
_MOST_ROW_TESTS = 300_000_000  # states × rows, of those that are aimed at a table's rows
_ATTEMPTS = 40  # at one border of a row
_REPEATS = 3  # of one border of a rule, in a brain with memory
_ABSENT_SHARE = 0.2


def probe_states(record: Record, count: int = 10_000, scales: Sequence[int] = ()) -> Doubles:
    """[rows, state]: the states within the ranges, then those at and past their edges.

    They are doubles, since a language of doubles must round its inputs as Python does. With the
    `scales` of the integer mode, a number's neighbours are the next whole ones.
    """
    inside, random = inside_states(record, count), np.random.default_rng(0)
    # A moment may not read a memory as it was meant to, so then each edge comes more often.
    edges = Borders(record, scales).edges() * (2 if record.memory else 1)
    states = random.choice(inside, len(edges))
    for state, (index, value) in zip(states, edges, strict=True):
        state[index] = value
    states = random.permutation(states)[:_MOST_EDGES]
    drawn = np.vstack([random.choice(inside, 1024), states])
    return np.vstack([inside, states, border_states(record, drawn, scales)])


def inside_states(record: Record, count: int = 10_000) -> Doubles:
    """Every state if there are at most `count`, or else so many at random."""
    specs = usual(record).state
    low, high, optional = np.array([(spec.min, spec.max, spec.optional) for spec in specs]).T
    whole = np.array([spec.type != "float" for spec in specs])
    if whole.all() and np.log(high - low + 1 + optional).sum() <= math.log(count + 0.5):
        ranges = (
            np.append(np.arange(s.min, s.max + 1), [math.nan] if s.optional else []) for s in specs
        )
        return np.array(list(product(*ranges)))
    random = np.random.default_rng(0)
    drawn = random.uniform(low, high + whole, (count, len(specs)))
    drawn = in_windows(record, drawn, low, high + whole, random)
    drawn = np.clip(np.where(whole, np.floor(drawn), drawn), low, high)
    if record.delta and record.clock is not None:  # A timer then reads just what it has kept.
        drawn[::2, record.clock] = 0
    return np.where(random.random(drawn.shape) < _ABSENT_SHARE * optional, math.nan, drawn)


def _conditions(tree: Node) -> list[Node]:
    """The tree itself, or the conditions that a number is worked out from."""
    return [tree] if tree.is_condition else [x for arg in tree.args for x in _conditions(arg)]


def _clauses(record: Record) -> list[list[Node]]:
    """The conditions that must hold together: of each row, and then of all other formulas."""

    def compared(op: Any, tree: Node, value: float) -> Node:
        return joined(op, [tree, constant(value)])

    trees = [rule.tree for rule in record.model_copy(update={"rows": None}).rules]
    for spec in record.derived:
        trees += [spec.tree, *(compared(">=", spec.tree, cut) for cut in spec.steps)]
    for place, memory in enumerate(record.memory, len(record.inputs)):
        trees += memory.args
        for (start, _), holds in zip(memory.moves, memory.args, strict=False):
            trees.append(all_of([compared("==", input_at(place), start), holds]))
    table = record.rows
    rows = [table.tree(row) for row in table.rows] if table else []
    others = dict.fromkeys(x for tree in trees for x in _conditions(tree))
    return [_conjuncts(tree) for tree in (*rows, *others)]


def _conjuncts(tree: Node) -> list[Node]:
    return [x for arg in tree.args for x in _conjuncts(arg)] if tree.op == "and" else [tree]


def border_states(record: Record, drawn: Doubles, scales: Sequence[int] = ()) -> Doubles:
    """For each comparison in a row or a rule, a state in which the rest of it holds, and its
    neighbour across the border; and the same far outside the ranges. A row must also have its turn
    there. They are made from the states that are `drawn`."""
    clauses, row_count = _clauses(record), len(record.rows.rows) if record.rows else 0
    if not clauses:
        return drawn[:0]
    random, borders, brain = np.random.default_rng(0), Borders(record, scales), Brain(record)
    numbers = {tree: n for n, tree in enumerate(dict.fromkeys(chain(*clauses)))}
    few = random.choice(drawn, 256)
    # [conditions, state]: what each reads. A last one, which reads nothing, pads the clauses.
    reads = np.zeros((len(numbers) + 1, len(record.state)), bool)
    for tree, number in numbers.items():
        reads[number, tree.reads] = True
    pairs = [*(borders.pairs(tree, few) for tree in numbers), (few[None, :2], few[:0])]
    near_sizes = np.array([len(near) for near, _ in pairs])
    sizes = near_sizes + [len(far) for _, far in pairs]
    pool = np.array([pair for both in pairs for part in both for pair in part])  # [pairs, 2, state]
    firsts = np.cumsum(sizes) - sizes
    whens = np.array([*zip_longest(*(map(numbers.get, x) for x in clauses), fillvalue=-1)])

    # An aim is a clause, one of its conditions and a pair of that. Every clause has its first aim
    # before any has its second, and those at a border come first.
    aims = []
    for clause, own in enumerate(whens.T.tolist()):
        ranked = [
            (k >= near_sizes[c], random.random(), c, k)
            for c in own
            if c >= 0
            for k in range(sizes[c])
        ]
        aims += [(turn, clause, c, firsts[c] + k) for turn, (*_, c, k) in enumerate(sorted(ranked))]
    most = _MOST_ROW_TESTS // len(clauses) // 2
    left, found = np.array(sorted(aims)[:most], int).reshape(-1, 4), []
    for attempt in range(_ATTEMPTS):
        _, aimed, conditions, at = left.T
        states = random.choice(drawn, len(left))
        for others in whens[:, aimed]:
            # Near their own borders, where the earlier rows of a table mostly leave off.
            choices = sizes[others] if attempt % 2 else near_sizes[others]
            taken = firsts[others] + random.integers(np.maximum(choices, 1))
            states = np.where(reads[others], pool[taken, 0], states)
        inner, outer = (np.where(reads[conditions], pool[at, side], states) for side in (0, 1))
        is_rule = aimed >= row_count
        turns = brain.decide_many(as_remembered(brain, inner)).rows
        reached = (turns == aimed[:, None]).any(axis=1)
        found += [inner[reached | is_rule], outer[reached | is_rule]]
        # Whether a moment read its memory as it was meant to shows only for a row.
        reached |= is_rule & (attempt >= _REPEATS or not record.memory)
        left = left[~reached][: most // 4]
    return np.unique(np.vstack(found), axis=0)
