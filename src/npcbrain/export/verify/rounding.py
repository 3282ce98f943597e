"""What rounding may do: libraries differ in the last bits of sin, cos and atan2."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.intervals import Range, value_range
from npcbrain.brain.expressions.tree import COMPARISONS, REDUCTIONS, Node, reduced
from npcbrain.brain.fields import Floats
from npcbrain.brain.items import Items
from npcbrain.brain.record import Record

_FEATURE_ROOM = 2e-5


class Rounding:
    """`doubts` [rows] marks the states in which those bits decide a rule, a step or a feature."""

    def __init__(self, record: Record, states: Floats, *, has_doubles: bool) -> None:
        """A runtime with no doubles also has an inexact `hypot`."""
        self.inexact = {"sin", "cos", "atan2"} | (set() if has_doubles else {"hypot"})
        self.states, self.doubts = states, np.zeros(len(states), bool)
        for tree in filter(self.is_inexact, record.trees):
            self.range_of(tree)
        if any(self.is_inexact(spec.tree) for spec in record.derived):
            ends = zip(*(self.range_of(spec.tree) for spec in record.derived), strict=True)
            low, high = (Encoder(record).encode(np.column_stack([states, *x])) for x in ends)
            self.doubts |= (abs(high - low) > _FEATURE_ROOM).any(axis=1)

    def _doubt(self, flags: Any, items: Items | None) -> None:
        self.doubts |= (flags & items.present(self.states).T).any(axis=0) if items else flags

    def is_inexact(self, tree: Node) -> bool:
        return any(node.op in self.inexact for node in tree.walk())

    @np.errstate(all="ignore")
    def range_of(self, node: Node, items: Items | None = None) -> Range:
        """The least and the most that an export may make of it, in the states with no doubt."""
        exact: Any = node.evaluate(self.states, items).astype(np.float64)
        if not self.is_inexact(node):
            return exact, exact
        args = [self.range_of(arg, node.items or items) for arg in node.args]
        if node.items:
            counted = node.items.present(self.states).T & (args[0][0] > 0)
            low, high = (reduced(node.op, counted, end, REDUCTIONS[node.op]) for end in args[1])
            room = (high - low) * node.items.max * (node.op == "sum")  # for its own rounding
            return np.minimum(low - room, exact), np.maximum(high + room, exact)
        if node.op in COMPARISONS:
            (low, high), (other_low, other_high) = args
            meet = (low <= other_high) & (other_low <= high)
            self._doubt(meet & ((low < high) | (other_low < other_high)), items)
        if node.is_condition or node.op == "flag":
            return exact, exact
        if node.op == "if":
            return tuple(np.where(*args))
        found = value_range(node.op, [(low.ravel(), high.ravel()) for low, high in args])
        low, high, may_be_nan = (each.reshape(exact.shape) for each in found)
        self._doubt(may_be_nan & ~np.isnan(exact), items)
        return np.minimum(low, exact), np.maximum(high, exact)
