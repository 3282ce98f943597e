"""The states on which an export is compared with Python."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from npcbrain.brain.expressions.tree import COMPARISONS, Node
from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import output_rules
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import usual

_MOST_EDGES = 4000
_MOST_BORDERS = 500  # of comparisons that are searched for
_ABSENT_SHARE = 0.2


def probe_states(record: Record, count: int = 10_000) -> Doubles:
    """[rows, state]: the states within the ranges, then those at and past their edges.

    They are doubles, since a language of doubles must round its inputs as Python does.
    """
    inside = inside_states(record, count)
    # A moment may not read a memory as it was meant to, so then each edge comes more often.
    edges = _edges(record) * (2 if record.memory else 1)
    random = np.random.default_rng(0)
    states = inside[random.integers(len(inside), size=len(edges))]
    for state, (index, value) in zip(states, edges, strict=True):
        state[index] = value
    borders = _borders(record, inside[random.integers(len(inside), size=256)])
    return np.vstack([inside, random.permutation(states)[:_MOST_EDGES], *borders])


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
    for place in range(len(specs)):  # Its fine copies get their share of the rows.
        windows = record.windows(place)
        for number, (start, end) in enumerate(windows):
            rows = random.random(count) < 1 / (number + 2)
            drawn[rows, place] = random.uniform(start, end + whole[place], rows.sum())
    drawn = np.clip(np.where(whole, np.floor(drawn), drawn), low, high)
    return np.where(random.random(drawn.shape) < _ABSENT_SHARE * optional, math.nan, drawn)


def _trees(record: Record) -> list[Node]:
    rules = [*filter(None, output_rules(record.head)), *(each.when for each in record.always)]
    trees = [rule.tree for rule in rules] + [spec.tree for spec in record.derived]
    return trees + [arg for spec in record.memory for arg in spec.args]


def _beside(value: float) -> list[float]:
    with np.errstate(over="ignore"):
        ends = np.nextafter(np.float32(value), np.array([-np.inf, np.inf], np.float32))
    return list(ends.tolist())


def _edges(record: Record) -> list[tuple[int, float]]:
    """Pairs of a place in the state and a value that could trip an export."""
    marks = [{spec.min, spec.max} for spec in record.state]
    for place, own in enumerate(marks):
        own.update(*record.windows(place))
    for tree in _trees(record):
        constants = {node.value for node in tree.walk() if node.value is not None}
        for index in {node.index for node in tree.walk() if node.index is not None}:
            marks[index] |= constants
    edges = []
    for index, (spec, values) in enumerate(zip(record.state, marks, strict=True)):
        near = [math.nan, math.inf, -math.inf, 1e9, -1e9]
        for value in sorted(values):
            near += [value, *_beside(value), value - 1, value + 0.5, value + 1]
        near += [value for cut in spec.steps for value in (cut, _beside(cut)[0])]
        edges += [(index, value) for value in near]
    return edges


def _deciding(node: Node, states: Any) -> Iterator[tuple[tuple[Node, ...], Doubles]]:
    """The sides of each comparison, with the states in which the rest of its rule lets it count."""
    if node.op in COMPARISONS:
        yield node.args, states
    joins = node.op in ("and", "or")
    yields = [arg.evaluate(states) == (node.op == "and") for arg in node.args if joins]
    for index, arg in enumerate(node.args):
        counts = np.all([*yields[:index], *yields[index + 1 :]], axis=0)
        yield from _deciding(arg, states[counts] if joins and counts.any() else states)


def _borders(record: Record, drawn: Doubles) -> Iterator[Doubles]:
    """Neighbours on either side of each comparison, and of each step of a derived value."""
    found = [each for tree in _trees(record) for each in _deciding(tree, drawn)]
    steps = [(x.tree, Node(op="number", value=cut)) for x in record.derived for cut in x.steps]
    whole = [spec.type != "float" for spec in record.state]
    for pair, states in [*found, *((pair, drawn) for pair in steps)][:_MOST_BORDERS]:
        place, constant = pair[0].index, pair[1].value
        if place is not None and constant is not None:
            near = np.tile([constant, constant, *_beside(constant)], 2)
            tried = np.resize(states, (len(near), states.shape[1]))
            tried[:, place] = near
            yield tried
            continue
        above: Any = Node.model_construct(op=">=", args=pair).evaluate
        below: Any = Node.model_construct(op="<", args=pair).evaluate
        high, low = states[above(states)][:6], states[below(states)][:6]
        high, low = high[: len(low)], low[: len(high)]
        # Take over one place after another from the high one. Where that crosses, halve the gap.
        for index in sorted({node.index or 0 for side in pair for node in side.walk()}):
            for turn in range(32):
                tried = low.copy()
                middle = (low[:, index] + high[:, index]) / 2
                middle = np.floor(middle) if whole[index] else middle.astype(np.float32)
                tried[:, index] = middle if turn else high[:, index]
                passes = above(tried)[:, None]
                high, low = np.where(passes, tried, high), np.where(passes, low, tried)
                if not turn and not passes.any():
                    break
        yield np.vstack([high, low])
