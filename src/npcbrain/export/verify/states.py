"""The states on which an export is compared with Python."""

from __future__ import annotations

import math
from itertools import islice, product

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.brain.heads import output_rules
from npcbrain.brain.record import Record

_MOST_EDGES = 2000


def probe_states(record: Record, count: int = 10_000) -> Doubles:
    """[rows, inputs]: the states within the ranges, then those at and past their edges.

    They are doubles, since a language of doubles must round its inputs as Python does.
    """
    inside = inside_states(record, count)
    edges = _edges(record)
    random = np.random.default_rng(0)
    states = inside[random.integers(len(inside), size=len(edges))]
    for state, (index, value) in zip(states, edges, strict=True):
        state[index] = value
    return np.vstack([inside, random.permutation(states)[:_MOST_EDGES]])


def inside_states(record: Record, count: int = 10_000) -> Doubles:
    """Every state if there are at most `count`, or else so many at random."""
    specs = record.inputs
    low, high = np.array([(spec.min, spec.max) for spec in specs]).T
    whole = np.array([spec.type != "float" for spec in specs])
    if whole.all() and np.log(high - low + 1).sum() <= math.log(count + 0.5):
        ranges = (np.arange(spec.min, spec.max + 1) for spec in specs)
        return np.array(list(islice(product(*ranges), count)))
    drawn = np.random.default_rng(0).uniform(low, high + whole, (count, len(specs)))
    return np.clip(np.where(whole, np.floor(drawn), drawn), low, high)


def _edges(record: Record) -> list[tuple[int, float]]:
    """Pairs of an input and a value that could trip an export."""
    marks = [{spec.min, spec.max} for spec in record.inputs]
    for rule in filter(None, output_rules(record.head)):
        constants = {node.value for node in rule.tree.walk() if node.value is not None}
        for index in {node.index for node in rule.tree.walk() if node.index is not None}:
            marks[index] |= constants
    edges = []
    for index, values in enumerate(marks):
        near = [math.nan, math.inf, -math.inf, 1e9, -1e9]
        for value in sorted(values):
            with np.errstate(over="ignore"):
                beside = np.nextafter(np.float32(value), np.array([-np.inf, np.inf], np.float32))
            near += [value, *beside.tolist(), value - 1, value + 0.5, value + 1]
        edges += [(index, value) for value in near]
    return edges
