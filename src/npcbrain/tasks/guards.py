"""From a task's expectations to the guards that make them hold."""

from __future__ import annotations

from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.guards import Clamp, Guard
from npcbrain.brain.heads import ChoiceHead, result_outputs
from npcbrain.brain.record import Expectation, Record

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def with_guards(record: Record) -> Record:
    """With a guard for each expectation, in their order."""
    guards = tuple(guard_of(record, each)[0] for each in record.expectations)
    return record.model_copy(update={"guards": guards})


def guard_of(record: Record, expectation: Expectation) -> tuple[Guard, list[str]]:
    """Its guard, and those of its conditions on axes that are no clamp, such as `a + b < 1`."""
    names = [output.name for output in record.head.outputs]
    wanted = {names.index(name) for name in expectation.then}
    barred, pressed = {names.index(name) for name in expectation.never}, set[int]()
    for part, own in result_outputs(record.head):
        outputs = set(range(own.start, own.stop))
        if not isinstance(part, ChoiceHead):
            pressed |= wanted & outputs
        elif wanted & outputs:
            barred |= outputs - wanted
    clamps, left = list[Clamp](), list[str]()
    for rules, holds in ((expectation.then_axes, True), (expectation.never_axes, False)):
        for rule in rules:
            if (found := _clamps(record, rule.tree, holds)) is None:
                left.append(rule.text)
            clamps += found or []
    outputs_of = {"barred": sorted(barred), "pressed": sorted(pressed), "clamps": clamps}
    return Guard.model_validate({"when": expectation.when} | outputs_of), left


def _clamps(record: Record, node: Node, holds: bool) -> list[Clamp] | None:
    """Those that make a condition hold, or not hold. None if its values are no one range."""
    if node.op == "not":
        return _clamps(record, node.args[0], not holds)
    if node.op == ("and" if holds else "or"):
        parts = [_clamps(record, arg, holds) for arg in node.args]
        return None if None in parts else [clamp for part in parts for clamp in part or ()]
    if node.op not in _NEGATED:
        return None
    op, (value, bound), size = node.op if holds else _NEGATED[node.op], node.args, len(record.state)

    def reads_axis(number: Node) -> bool:
        return any((part.index or 0) >= size for part in number.walk())

    if reads_axis(bound):
        op, value, bound = _MIRRORED[op], bound, value
    if reads_axis(bound) or op == "!=":
        return None
    sides = [(bound, upper) for upper in (False, True) if op == "==" or upper == ("<" in op)]
    if value.op == "abs" and "<" in op:
        zero = Node(op="number", value=0)
        below = Node(op="-", args=(zero, bound))
        below = below if bound.value is None else Node(op="number", value=-bound.value)
        value, sides = value.args[0], [(below, False), (bound, True)]
    if value.index is None or value.index < size:
        return None
    axis = result_outputs(record.head)[value.index - size][1].start
    return [Clamp(axis=axis, bound=at, upper=upper, strict=len(op) == 1) for at, upper in sides]
