"""From a task's expectations to the guards that make them hold."""

from __future__ import annotations

from npcbrain.brain.expressions.tree import MIRRORED, Node, constant, joined
from npcbrain.brain.fields import shortest
from npcbrain.brain.guards import Clamp, Guard
from npcbrain.brain.heads import axes_of, result_sections
from npcbrain.brain.record import Expectation, Record

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_ROUNDING = 2.0**-21  # relative, of a sum that is solved for its axis


def with_guards(record: Record) -> Record:
    """With a guard for each expectation, in their order."""
    guards = tuple(guard_of(record, each)[0] for each in record.expectations)
    return record.model_copy(update={"guards": guards})


def guard_of(record: Record, expectation: Expectation) -> tuple[Guard, list[Node]]:
    """Its guard, and what else must hold of the axes but is no clamp, such as `a + b < 1`."""
    names = record.head.names
    wanted = {names.index(name) for name in expectation.then}
    barred, pressed = {names.index(name) for name in expectation.never}, set[int]()
    for _, head, own, _ in result_sections(record.head):
        outputs = set(range(own.start, own.stop))
        if not head.exclusive:
            pressed |= wanted & outputs
        elif wanted & outputs:
            barred |= outputs - wanted
    clamps, left = list[Clamp](), list[Node]()
    for condition in expectation.axis_conditions:
        if (found := _clamps(record, condition, True)) is None:
            left.append(condition)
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
    op, (value, bound) = node.op if holds else _NEGATED[node.op], node.args
    if _reads_axis(record, bound):
        op, value, bound = MIRRORED[op], bound, value
    if _reads_axis(record, bound) or op == "!=":
        return None
    sides = [(bound, upper) for upper in (False, True) if op == "==" or upper == ("<" in op)]
    if value.op == "abs" and "<" in op:
        value, sides = value.args[0], [(_minus(bound), False), (bound, True)]
    clamps = [_solved(record, value, at, upper, op in ("<", ">")) for at, upper in sides]
    return None if None in clamps else [clamp for clamp in clamps if clamp]


def _solved(record: Record, value: Node, bound: Node, upper: bool, strict: bool) -> Clamp | None:
    """The clamp that keeps `value` to its bound: an axis, or with a constant bound also its sum
    with a term of the state, as in `steer - bearing < 0.1`."""
    size, term, is_negative = len(record.state), None, False
    if value.op in ("+", "-") and bound.value is not None:
        left, right = value.args
        is_second = _reads_axis(record, right)
        is_negative, adds = is_second and value.op == "-", value.op == "+"
        value, term = (right, left) if is_second else (left, right)
    if value.index is None or value.index < size or (term and _reads_axis(record, term)):
        return None
    _, head, own, _ = result_sections(record.head)[value.index - size]
    if term and bound.value is not None:
        (axis,) = axes_of(head)
        room = _ROUNDING * (max(-axis.min, axis.max) + abs(bound.value))
        rounds = bound.value != 0 and term.value != 0
        limit = bound.value - (room if upper else -room) if rounds else bound.value
        shift = constant(shortest(-limit if is_negative else limit))
        bound = joined("-", [shift, term]) if adds else joined("+", [term, shift])
    return Clamp(axis=own.start, bound=bound, upper=upper != is_negative, strict=strict)


def _minus(number: Node) -> Node:
    return joined("-", [constant(0), number]) if number.value is None else constant(-number.value)


def _reads_axis(record: Record, number: Node) -> bool:
    return any((part.index or 0) >= len(record.state) for part in number.walk())
