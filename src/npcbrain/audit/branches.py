"""The ways in which a rule can hold, and which of them an audit has yet to meet."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

from npcbrain.brain.expressions.tree import ARITHMETIC, COMPARISONS, Node, Rule
from npcbrain.brain.fields import Flags, Floats, shortest
from npcbrain.brain.heads import output_rules
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record

Branch = list[Node]  # comparisons that must all hold

_MOST_BRANCHES = 64  # of one `and`, unless a single part has more
_PAIRS = (("<", ">="), (">", "<="), ("==", "!="), ("and", "or"))
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


def _node(op: Any, args: Sequence[Node]) -> Node:
    return Node.model_construct(op=op, args=tuple(args))


def holds(conditions: Sequence[Node], states: Floats) -> Flags:
    """[rows]: all of them do."""
    return Rule.model_construct(text="", tree=_node("and", conditions)).holds(states)


def plain(node: Node, negated: bool = False) -> Node:
    """The condition or its opposite, with no `not` left in it. It differs only on NaN."""
    if node.op == "not":
        return plain(node.args[0], not negated)
    args = node.args if node.op in COMPARISONS else [plain(arg, negated) for arg in node.args]
    return _node(_OPPOSITE[node.op] if negated else node.op, args)


def branches(*conditions: Node) -> list[Branch]:
    """The ways for all to hold. Where those are too many, some that include every alternative."""
    parts = []
    for node in map(plain, conditions):
        if node.op == "or":
            parts.append([branch for arg in node.args for branch in branches(arg)])
        else:
            parts.append(branches(*node.args) if node.op == "and" else [[node]])
    picks: Iterator[tuple[Branch, ...]] = itertools.product(*parts)
    if math.prod(map(len, parts)) > _MOST_BRANCHES:
        count, shuffler = max(_MOST_BRANCHES, *map(len, parts)), random.Random(0)
        columns = (shuffler.sample((part * count)[:count], count) for part in parts)
        picks = zip(*columns, strict=True)
    return [list(itertools.chain(*pick)) for pick in picks]


def alternatives(rule: Rule | None, inputs: Sequence[Input]) -> list[tuple[str, list[Node]]]:
    """Each side of each `or` in words, with all that must hold for it to be why the rule holds."""
    sides = _sides(plain(rule.tree), []) if rule else ()
    return [(_text(side, inputs), [side, *beside]) for side, beside in sides]


def _sides(node: Node, beside: list[Node]) -> Iterator[tuple[Node, list[Node]]]:
    for arg in node.args if node.op in ("and", "or") else ():
        others = [other for other in node.args if other is not arg and node.op == "and"]
        if node.op == "or":
            yield arg, beside
        yield from _sides(arg, [*beside, *others])


def _text(node: Node, inputs: Sequence[Input]) -> str:
    if node.index is not None:
        return inputs[node.index].name
    if node.value is not None:
        return str(shortest(node.value)).removesuffix(".0")
    left, right = node.args[:2]
    if node.op in COMPARISONS and left.index is not None and right.value is not None:
        spec = inputs[left.index]
        if spec.type == "bool" and right.value == 0 and node.op in ("==", "!="):
            return "not " * (node.op == "==") + spec.name
        return f"{spec.name} {node.op} {spec.display(right.value)}"
    bracketed = ARITHMETIC if node.op in ARITHMETIC else ("and", "or")
    texts = (("({})" if a.op in bracketed else "{}").format(_text(a, inputs)) for a in node.args)
    return f" {node.op} ".join(texts)


class Unmet:
    """The rules, and the alternatives within them, that held in no state so far.

    Where every state is gone through, what never holds cannot happen. Then it matters only if it
    leaves nothing to check: the whole of `valid_when`, or of an expectation.
    """

    def __init__(self, record: Record, exhaustive: bool) -> None:
        rules = [("valid_when", record.valid_when)]
        rules += [("expectation", each.when) for each in record.expectations]
        rules += [] if exhaustive else [("requires", rule) for rule in output_rules(record.head)]
        self._left: list[tuple[str, str, str | None, list[Node]]] = []
        for kind, rule in rules:
            if rule:
                self._left.append((kind, rule.text, None, [rule.tree]))
                for part, conditions in [] if exhaustive else alternatives(rule, record.inputs):
                    self._left.append((kind, rule.text, part, conditions))

    def add(self, states: Floats) -> None:
        self._left = [entry for entry in self._left if not holds(entry[-1], states).any()]

    def result(self) -> list[dict[str, Any]]:
        """`branch` is None where the whole rule never held."""
        whole = {(kind, text) for kind, text, part, _ in self._left if part is None}
        found = dict.fromkeys(
            (kind, text, part)
            for kind, text, part, _ in self._left
            if part is None or (kind, text) not in whole
        )
        return [{"kind": kind, "rule": text, "branch": part} for kind, text, part in found]
