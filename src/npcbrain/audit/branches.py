"""The ways in which a rule can hold, and which of them an audit has yet to meet."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.expressions.tree import COMPARISONS, Node, Rule
from npcbrain.brain.fields import Flags, Floats, shortest
from npcbrain.brain.heads import output_rules
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Record

Branch = list[Node]  # comparisons, and tests for absence, that must all hold

_MOST_BRANCHES = 64  # of one `and`, unless a single part has more
_PAIRS = (("<", ">="), (">", "<="), ("==", "!="), ("and", "or"))
_OPPOSITE = dict(_PAIRS) | {second: first for first, second in _PAIRS}


_INFIX = ("+", "-", "*", "/")


def joined(op: Any, args: Sequence[Node]) -> Node:
    """Unchecked, so an `and` may have a single part."""
    return Node.model_construct(op=op, args=tuple(args))


def holds(conditions: Sequence[Node], states: Floats) -> Flags:
    """[rows]: all of them do."""
    return np.asarray(joined("and", conditions).evaluate(states))


def places_in(trees: Iterable[Node]) -> list[int]:
    """Those of the state that any of them reads."""
    return sorted({node.index for tree in trees for node in tree.walk() if node.index is not None})


def plain(node: Node, specs: Sequence[Input], negated: bool = False) -> Node:
    """The condition or its opposite, with no `not` left but that of `absent`.

    It differs only in a broken state: an absent value is neither below a number nor above it.
    """
    if node.op == "not":
        return plain(node.args[0], specs, not negated)
    if node.op == "absent":
        return joined("not", [node]) if negated else node
    if [arg.op for arg in node.args] == ["<", ">"] and node.op == "or":
        below, above = node.args
        if below.args == above.args:  # How an optional value is true, which is no choice of two.
            absent = [joined("not", [test]) for test in _absences(below, specs)]
            return plain(joined("and", [joined("!=", below.args), *absent]), specs, negated)
    if node.op not in COMPARISONS:
        args = [plain(arg, specs, negated) for arg in node.args]
        return joined(_OPPOSITE[node.op] if negated else node.op, args)
    if not negated:
        return node
    opposite = joined(_OPPOSITE[node.op], node.args)
    absent = [] if node.op in ("==", "!=") else _absences(node, specs)
    return joined("or", [opposite, *absent]) if absent else opposite


def _absences(comparison: Node, specs: Sequence[Input]) -> list[Node]:
    optional = (place for place in comparison.operands() if specs[place].optional)
    return [joined("absent", [Node(op="input", index=place)]) for place in optional]


def branches(specs: Sequence[Input], *conditions: Node) -> list[Branch]:
    """The ways for all to hold. Where those are too many, some that include every alternative."""
    return _branches([plain(node, specs) for node in conditions])


def _branches(conditions: Sequence[Node]) -> list[Branch]:
    parts = []
    for node in conditions:
        if node.op == "or":
            parts.append([branch for arg in node.args for branch in _branches([arg])])
        else:
            parts.append(_branches(node.args) if node.op == "and" else [[node]])
    picks: Iterator[tuple[Branch, ...]] = itertools.product(*parts)
    if math.prod(map(len, parts)) > _MOST_BRANCHES:
        count, shuffler = max(_MOST_BRANCHES, *map(len, parts)), random.Random(0)
        columns = (shuffler.sample((part * count)[:count], count) for part in parts)
        picks = zip(*columns, strict=True)
    return [list(itertools.chain(*pick)) for pick in picks]


def alternatives(rule: Rule | None, record: Record) -> list[tuple[str, list[Node]]]:
    """Each side of each `or` in words, with all that must hold for it to be why the rule holds."""
    specs, names = record.state, {spec.tree: spec.name for spec in reversed(record.own_derived)}
    for spec in record.own_derived:
        if spec.tree.op == "flag":
            names.setdefault(plain(spec.tree.args[0], specs), spec.name)
            names.setdefault(plain(spec.tree.args[0], specs, True), f"not {spec.name}")
    sides = _sides(plain(rule.tree, specs), []) if rule else ()
    return [(_text(side, specs, names), [side, *beside]) for side, beside in sides]


def condition_text(node: Node, record: Record) -> str:
    return _text(
        node, record.state, {spec.tree: spec.name for spec in reversed(record.own_derived)}
    )


def _sides(node: Node, beside: list[Node]) -> Iterator[tuple[Node, list[Node]]]:
    for arg in node.args if node.op in ("and", "or") else ():
        others = [other for other in node.args if other is not arg and node.op == "and"]
        if node.op == "or":
            yield arg, beside
        yield from _sides(arg, [*beside, *others])


def _text(node: Node, specs: Sequence[Input], names: dict[Node, str]) -> str:
    """`names` has the trees that a derived name stands for."""
    if node.index is not None:
        return specs[node.index].name
    if node.value is not None:
        return str(shortest(node.value)).removesuffix(".0")
    if node in names:
        return names[node]
    left, right = node.args[0], node.args[-1]
    if node.op in COMPARISONS and left.index is not None and right.value is not None:
        spec = specs[left.index]
        if spec.type == "bool" and right.value == 0 and node.op in ("==", "!="):
            return "not " * (node.op == "==") + spec.name
        return f"{spec.name} {node.op} {spec.display(right.value)}"
    if node.op == "not" and left.op == "absent":
        return f"present({_text(left.args[0], specs, names)})"
    texts = [_text(arg, specs, names) for arg in node.args]
    if node.op == "if":
        return f"({texts[1]} if {texts[0]} else {texts[2]})"
    if node.op not in (*_INFIX, *_OPPOSITE):
        return f"{node.op.removeprefix('flag')}({', '.join(texts)})"
    bracketed = _INFIX if node.op in _INFIX else ("and", "or")
    forms = ("({})" if arg.op in bracketed and arg not in names else "{}" for arg in node.args)
    return f" {node.op} ".join(map(str.format, forms, texts))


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
                for part, conditions in [] if exhaustive else alternatives(rule, record):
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
