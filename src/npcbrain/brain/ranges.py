"""What each value can come to, in any history of inputs that are in range.

The `min` and `max` of a memory or a derived value only say where the net's view of it is clamped.
Rules see past them, so a claim about every state must go by these ranges.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.expressions.intervals import value_range
from npcbrain.brain.expressions.tree import REDUCTIONS, Node
from npcbrain.brain.fields import FLOAT32_MAX, float32
from npcbrain.brain.heads import Head, result_names
from npcbrain.brain.inputs import NEVER, Input, Memory
from npcbrain.brain.record import Record

Range = tuple[float, float]
FEW_WHOLE = 1000  # Up to so many whole numbers are always taken in full.
_ANY = 1e12  # the end of an input that is in range whatever it is: past any clock in milliseconds
_ROUNDING = 2.0**-22  # of a range's width: how far an average in float32 can overshoot


def allowed_ranges(record: Record) -> list[Range]:
    """One for each of `record.values`. `never` and "no action yet" lie inside; absent does not."""
    ranges = [_of_input(spec) for spec in record.inputs]
    for spec in record.memory:
        ranges.append(_of_memory(spec, ranges, record.head))
    return ranges + [tree_range(spec.tree, ranges) for spec in record.derived]


def _of_input(spec: Input) -> Range:
    low, high = float32(spec.min), float32(spec.max)
    if spec.bounded or spec.type in ("bool", "category"):
        return low, high
    return min(low, float32(-_ANY)), max(high, float32(_ANY))


def _of_memory(spec: Memory, earlier: list[Range], head: Head) -> Range:
    if spec.is_timer:
        return 0.0, NEVER
    if spec.op in ("lasting", "phase", "earlier"):
        return spec.min, spec.max
    if spec.op == "decided":
        # The axes are the last of both the outputs and the results.
        given: Any = (
            spec if spec.type != "float" else head.outputs[spec.result - len(result_names(head))]
        )
        return float32(min(given.min, spec.first)), float32(max(given.max, spec.first))
    low, high = ends = tree_range(spec.args[0], earlier)
    if spec.op == "change":
        return _applied("-", [ends, ends])
    if spec.op == "smooth":  # It cannot overshoot an end at 0.
        room = (high - low) * _ROUNDING
        return _finite(low - room if low else 0.0, high + room if high else 0.0)
    return ends


def tree_range(node: Node, state: list[Range]) -> Range:
    if node.index is not None:
        return state[node.index]
    if node.value is not None:
        return float32(node.value), float32(node.value)
    if node.op == "flag":
        return 0.0, 1.0
    if node.items:
        ends = [*tree_range(node.args[1], state), REDUCTIONS[node.op]]
        times: float = node.items.max if node.op == "sum" else 1
        # Each addition may round up.
        times *= 1 if all(end % 1 == 0 for end in ends) else 1 + times * _ROUNDING
        return _finite(min(ends) * times, max(ends) * times)
    if node.op == "if":
        lows, highs = zip(*(tree_range(arg, state) for arg in node.args[1:]), strict=True)
        return min(lows), max(highs)
    return _applied(node.op, [tree_range(arg, state) for arg in node.args])


def _applied(op: str, args: list[Range]) -> Range:
    with np.errstate(all="ignore"):
        low, high, _ = value_range(op, [(np.array([a]), np.array([b])) for a, b in args])
    return _finite(low[0], high[0])


def _finite(low: float, high: float) -> Range:
    low, high = np.clip([low, high], -FLOAT32_MAX, FLOAT32_MAX).tolist()
    return float32(low), float32(high)
