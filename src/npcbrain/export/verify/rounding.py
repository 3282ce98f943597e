"""What rounding may do: libraries differ in the last bits of sin, cos, atan2 and powers."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.record import Record

LAST_BITS = 4e-7  # relative: about three steps of a float32
# How far each may be off near 0. A runtime with no doubles has `hypot` among them.
_INEXACT = {"sin": 1e-7, "cos": 1e-7, "atan2": 1e-7, "hypot": 1e-18}
_PATTERNS = 4  # of signs, each also reversed


def nudged(record: Record, *, has_doubles: bool) -> list[Record]:
    """Copies in which each such function is a little high or low. None, if it has none."""
    ops = set(_INEXACT) - ({"hypot"} if has_doubles else set())
    numbers: dict[Node, int] = {}
    trees = [rule.tree for rule in record.rules] + [spec.tree for spec in record.derived]
    trees += [arg for spec in record.memory for arg in spec.args]
    if not any(part.op in ops for tree in trees for part in tree.walk()):
        return []

    def node(op: Any, *args: Node | float) -> Node:
        parts = (x if isinstance(x, Node) else Node(op="number", value=x) for x in args)
        return Node.model_construct(op=op, args=tuple(parts))

    def changed(part: Any, signs: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(changed(each, signs) for each in part)
        if not hasattr(part, "model_copy"):
            return part
        made = part.model_copy(update={k: changed(v, signs) for k, v in part if k != "layers"})
        if isinstance(part, Node) and part.op in ("==", "!=") and made != part and signs[0] > 0:
            # The sides may be equal somewhere between a nudge and its reverse.
            reverse = changed(part.args, -signs)
            crosses = node("<=", node("*", node("-", *made.args), node("-", *reverse)), 0)
            return crosses if part.op == "==" else node("not", crosses)
        if not isinstance(part, Node) or part.op not in ops:
            return made
        sign = float(signs[numbers.setdefault(part, len(numbers)) % len(signs)])
        size = node("min", node("abs", made), 1e38)
        return node(
            "+", made, node("*", node("+", node("*", size, LAST_BITS), _INEXACT[part.op]), sign)
        )

    patterns = np.random.default_rng(0).choice([-1, 1], (_PATTERNS, 64))
    return [changed(record, signs) for signs in [*patterns, *-patterns]]


def doubtful(record: Record, copies: list[Record], states: Floats) -> Flags:
    """[rows]: a step or a rule lies so near that one of the `nudged` copies sees it otherwise."""

    def seen(by: Record) -> Any:
        encoder, holding = Encoder(by), [rule.holds(states) for rule in by.rules]
        values = encoder.values(states)
        return np.column_stack([encoder.encode(values), np.isnan(values), *holding])

    found = np.zeros(len(states), bool)
    if copies:
        own = seen(record)
        for copy in copies:
            found |= ~np.isclose(seen(copy), own, rtol=0, atol=2e-5, equal_nan=True).all(axis=1)
    return found
