"""Putting trees together in code. Nothing is checked, so an `and` may have a single part."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from npcbrain.brain.expressions.tree import Node

# By comparison, the one that says the same with its sides swapped.
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def joined(op: Any, args: Iterable[Node]) -> Node:
    return Node.model_construct(op=op, args=tuple(args))


def number(value: float) -> Node:
    return Node.model_construct(op="number", value=float(value))


def at(place: int) -> Node:
    """The value at that place of the state."""
    return Node.model_construct(op="input", index=place)


def negation(condition: Node) -> Node:
    return joined("not", [condition])


def places_in(trees: Iterable[Node]) -> list[int]:
    """Those of the state that any of them reads."""
    return sorted({node.index for tree in trees for node in tree.walk() if node.index is not None})
