"""What holds of every state that a proof covers: `valid_when`, and the ties of memory."""

from __future__ import annotations

from collections.abc import Iterator

from npcbrain.audit import memories
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.tree import Node


def conjuncts(node: Node) -> Iterator[Node]:
    if node.op == "and":
        yield from (part for arg in node.args for part in conjuncts(arg))
    else:
        yield node


def laws(space: Space) -> Iterator[Node]:
    for law in memories.laws(space.record):
        yield from conjuncts(law)
