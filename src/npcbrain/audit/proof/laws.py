"""What holds of every state that a proof covers: `valid_when`, and the ties of memory."""

from __future__ import annotations

from collections.abc import Iterator

from npcbrain.audit.branches import joined
from npcbrain.audit.memories import equals, laws_of
from npcbrain.audit.proof.clauses import number
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.inputs import NEVER


def conjuncts(node: Node) -> Iterator[Node]:
    if node.op == "and":
        yield from (part for arg in node.args for part in conjuncts(arg))
    else:
        yield node


def _implies(first: Node, second: Node) -> Node:
    return joined("or", [joined("not", [first]), second])


def laws(space: Space) -> Iterator[Node]:
    """Those of `laws_of`, and what the first moment, `last` and `change` add to them."""
    record, memories = space.record, space.memories
    if record.valid_when:
        yield from conjuncts(record.valid_when.tree)
    starts = [joined("<", [Node(op="input", index=place), number(0)]) for place in memories.actions]
    for place, spec in memories.places.items():
        yield from laws_of(record, place)
        own, arg = Node(op="input", index=place), next(iter(spec.args), number(0))
        is_absent = joined("absent", [own])
        present = joined("and", [joined("not", [joined("absent", [arg])]), *spec.args[1:]])
        at_first = None
        if spec.op == "since":
            at_first = joined("or", [arg, equals(place, NEVER)])
        elif spec.op in ("held", "lasting", "decided", "earlier"):
            at_first = equals(place, spec.first)
        elif spec.op == "change":
            at_first = joined("or", [is_absent, equals(place, 0)])
            if spec.optional:
                yield _implies(joined("absent", [arg]), is_absent)
            if place in memories.before:
                before, (low, high) = joined("-", [arg, own]), memories.before[place]
                yield joined("not", [joined("<", [before, number(low)])])
                yield joined("not", [joined(">", [before, number(high)])])
        elif spec.op == "last":
            yield _implies(present, joined("==", [own, arg]))
        elif spec.op in ("prev", "smooth"):
            at_first = _implies(present, joined("==", [own, arg]))
        if at_first and starts:
            yield _implies(joined("or", starts), at_first)
