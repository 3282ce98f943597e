"""Conditions: building them, saying them in words, and the ways in which one can hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from npcbrain.brain.expressions.tree import COMPARISONS, Node, constant, input_at, joined
from npcbrain.brain.fields import Flags, Floats, shortest
from npcbrain.brain.lists import general_name
from npcbrain.brain.record import Record

_REDUCED = {"least": "min", "most": "max"}
_INFIX = ("+", "-", "*", "/")
_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}


def holds(conditions: Sequence[Node], states: Floats) -> Flags:
    """[rows]: all of them do."""
    return np.asarray(joined("and", conditions).evaluate(states))


def negation(node: Node) -> Node:
    return node.args[0] if node.op == "not" else joined("not", [node])


def equals(place: int, value: float) -> Node:
    return joined("==", [input_at(place), constant(value)])


def alternatives(node: Node, beside: Sequence[Node] = ()) -> Iterator[tuple[Node, Node]]:
    """Each side of each `or`, and where that side is why the whole condition holds."""
    is_negated = node.op == "not"
    inner = node.args[0] if is_negated else node
    if inner.op == "not":
        yield from alternatives(inner.args[0], beside)
    if inner.op not in ("and", "or") or _is_truth(inner):
        return
    parts = [negation(arg) if is_negated else arg for arg in inner.args]
    for part in parts:
        if (inner.op == "or") != is_negated:
            yield part, joined("and", [part, *beside])
            yield from alternatives(part, beside)
        else:
            yield from alternatives(part, [*beside, *(each for each in parts if each is not part)])


def _is_truth(node: Node) -> bool:
    """An optional value is true as `x < 0 or x > 0`, which its author never wrote."""
    first, last = node.args[0], node.args[-1]
    return (node.op, first.op, last.op) == ("or", "<", ">") and first.args == last.args


def condition_text(tree: Node, record: Record) -> str:
    """With the name of each derived value in place of its tree."""
    specs = record.state
    names = {spec.tree: spec.name for spec in reversed(record.own_derived)}
    names |= {node.args[0]: name for node, name in names.items() if node.op == "flag"}

    def text(node: Node, bracketed: Sequence[str] = ()) -> str:
        if node.index is not None:
            return general_name(specs[node.index])
        if node.value is not None:
            return str(shortest(node.value)).removesuffix(".0")
        if node in names:
            return names[node]
        left, right = node.args[0], node.args[-1]
        if node.items and right.value == 1:
            return f"count({specs[node.items.length].name}, {text(left)})"
        if node.items:
            return f"{_REDUCED.get(node.op, node.op)}({text(right)})"
        if node.op in bracketed:
            return f"({text(node)})"
        if node.op == "not" and left.op in _OPPOSITE and left not in names:
            return text(joined(_OPPOSITE[left.op], left.args))
        if node.op == "not":
            return f"not {text(left, ('and', 'or'))}"
        if node.op in COMPARISONS and left.index is not None and right.value is not None:
            spec = specs[left.index]
            if spec.type == "bool" and right.value == 0 and node.op in ("==", "!="):
                return spec.name if node.op == "!=" else f"not {spec.name}"
            return f"{general_name(spec)} {node.op} {spec.display(right.value)}"
        if node.op == "if":
            return f"({text(node.args[1])} if {text(left)} else {text(right)})"
        if node.op in (*_INFIX, *COMPARISONS, "and", "or"):
            inner = _INFIX if node.op in _INFIX else ("and", "or")
            return f" {node.op} ".join(text(arg, inner) for arg in node.args)
        return f"{node.op.removeprefix('flag')}({', '.join(map(text, node.args))})"

    return text(tree)
