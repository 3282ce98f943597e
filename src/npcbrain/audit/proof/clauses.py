"""The ways to break an expectation, each as conditions on the state and rows on the net's sums.

This is all that the prover knows of heads, `requires`, `always` and the fallback. Clauses may cover
more than the states that break it, but never fewer.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from npcbrain.audit.branches import joined, places_in
from npcbrain.brain.expressions.tree import COMPARISONS, Node, Rule
from npcbrain.brain.fields import Doubles, float32
from npcbrain.brain.heads import Axis, ButtonsHead, ChoiceHead, RiskHead, output_rules, sections
from npcbrain.brain.record import Expectation, Record

ROUNDING = 2.0**-24  # relative, of one operation in float32
SIGMOID_ERROR = 2e-6  # The least exact export, that for Mono, is within 1e-6.
_MOST_WAYS = 64  # of one condition on axes


class Row(NamedTuple):
    """Where `guard` holds, `sums @ z + constant + term > 0` rules its clause out.

    z are the sums of the last layer. Working the row out may be off by `slack` times the size of
    each addend.
    """

    sums: Doubles
    constant: float = 0.0
    guard: Node | None = None
    term: Node | None = None
    slack: float = 0.0


class Clause(NamedTuple):
    """It breaks the expectation only where all conditions hold and no row rules it out."""

    conditions: tuple[Node, ...]
    rows: tuple[Row, ...] = ()
    reads_axes: bool = False  # Its conditions and guards then read the results, after the state.

    @property
    def guard(self) -> Node:
        return joined("and", self.conditions)


def number(value: float) -> Node:
    return Node(op="number", value=value)


EVERYWHERE = Rule(text="true", tree=Node(op=">", args=(number(1), number(0))))


def _not(node: Node) -> Node:
    return joined("not", [node])


def clauses(record: Record, expectation: Expectation, valid: bool = True) -> list[Clause]:
    """With `valid`, each has `valid_when` among its conditions."""
    found = [*_of_choices(record, expectation), *_of_axes(record, expectation)]
    # An overflow can make a derived value NaN, and then the brain falls back.
    nans = [joined("absent", [spec.tree]) for spec in record.derived if not spec.optional]
    found += [Clause((joined("or", nans),))] if nans and _bars_fallback(record, expectation) else []
    where = [expectation.when, *[record.valid_when] * valid]
    trees = tuple(rule.tree for rule in where if rule)
    return [each._replace(conditions=trees + each.conditions) for each in found]


def _bars_fallback(record: Record, expectation: Expectation) -> bool:
    """Whether falling back may break it."""
    names = [output.name for output in record.head.outputs]
    for _, head, own, _ in sections(record.head):
        taken = {names[own][head.fallback]} if isinstance(head, ChoiceHead) else set()
        then = {*expectation.then} & {*names[own]}
        if (then and not then & taken) or taken & {*expectation.never}:
            return True
    return bool(expectation.on_axes)


def _of_choices(record: Record, expectation: Expectation) -> Iterator[Clause]:
    names, units = [output.name for output in record.head.outputs], np.eye(record.head.units)
    permits = [(rule.tree,) if rule else () for rule in output_rules(record.head)]
    insists = [(x.then, joined("and", [x.when.tree, *permits[x.then]])) for x in record.always]
    for _, head, place, _ in sections(record.head):
        own = range(place.start, place.stop)
        then = [j for j in own if names[j] in expectation.then]
        never = [j for j in own if names[j] in expectation.never]
        if isinstance(head, ButtonsHead):
            for j, button in zip(own, head.buttons, strict=True):
                presses = [applies for output, applies in insists if output == j]
                if j in then:
                    yield from (Clause((_not(permit),)) for permit in permits[j])
                    yield Clause(tuple(map(_not, presses)), (Row(units[j], -button.cut),))
                if j in never:
                    yield from (Clause((applies,)) for applies in presses)
                    yield Clause(permits[j], (Row(-units[j], button.cut),))
        elif isinstance(head, ChoiceHead):
            good = [j for j in then or own if j not in never]
            unruled: tuple[Node, ...] = ()
            for output, applies in (each for each in insists if each[0] in own):
                if output not in good:
                    yield Clause((*unruled, applies))
                unruled += (_not(applies),)
            rivals = [(*logit, permits[k]) for k in good for logit in _logits(head, units, k)]
            for j in (j for j in own if j not in good):
                for sums, constant in _logits(head, units, j):
                    rows = (Row(s - sums, c - constant, *permit) for s, c, permit in rivals)
                    yield Clause((*permits[j], *unruled), tuple(rows))


def _logits(head: ChoiceHead, units: Doubles, output: int) -> list[tuple[Doubles, float]]:
    """An action's logit is the largest of these `sums @ z + constant`."""
    if isinstance(head, RiskHead):
        sign = 1 if output == head.accept else -1
        return [(sign * units[0], -sign * float32(head.tolerance))]
    count = getattr(head, "units_per_action", 1)
    return [(unit, 0.0) for unit in units[output * count : (output + 1) * count]]


# A sum of addends, each a factor and an axis, a number or any term that reads only the state.
_Sum = list[tuple[float, Node]]


class _NotLinear(Exception):
    pass


def _of_axes(record: Record, expectation: Expectation) -> Iterator[Clause]:
    broken = [_not(rule.tree) for rule in expectation.then_axes]
    for condition in broken + [rule.tree for rule in expectation.never_axes]:
        try:
            ways = _ways(record, condition, False)
        except _NotLinear:
            ways = [[]]
        yield from (Clause((condition,), tuple(rows), reads_axes=True) for rows in ways)


def _every(parts: Sequence[list[list[Row]]] | Sequence[list[list[_Sum]]]) -> list:  # type: ignore[type-arg]
    """One way of each part, in all combinations."""
    if math.prod(map(len, parts)) > _MOST_WAYS:
        raise _NotLinear
    return [list(itertools.chain(*picks)) for picks in itertools.product(*parts)]


def _ways(record: Record, node: Node, negated: bool) -> list[list[Row]]:
    """Wherever the condition holds, no row of at least one of these rules it out."""
    if node.op == "not":
        return _ways(record, node.args[0], not negated)
    if node.op in ("and", "or"):
        parts = [_ways(record, arg, negated) for arg in node.args]
        return _every(parts) if (node.op == "and") != negated else [*itertools.chain(*parts)]
    if node.op not in COMPARISONS:
        return [[]]
    below, equal, above = (COMPARISONS[node.op](sign, 0) != negated for sign in (-1, 0, 1))
    nodes = sum(1 for _ in node.walk())

    def guarded(row: Row) -> Row:
        """A comparison with an absent value is false, whatever the axes are."""
        guards = [_not(joined("absent", [arg])) for arg in node.args if arg.value is None]
        return row._replace(guard=joined("and", [*guards, row.guard] if row.guard else guards))

    def side(sign: float) -> list[list[Row]]:
        try:
            ways = _pieces(joined("-", node.args), sign, len(record.state))
        except _NotLinear:
            return [[]]
        exact = not any(part.op in ("+", "-", "*", "/") for part in node.walk())
        found = [[_row(record, x, exact and not equal, nodes) for x in sums] for sums in ways]
        return [[guarded(row) for row in rows if row] for rows in found]

    if not (below or above):
        return _every([side(1), side(-1)])
    return (side(1) if above else []) + (side(-1) if below else [])


def _pieces(node: Node, factor: float, size: int) -> list[list[_Sum]]:
    """`factor * node` as the largest of the smallest of sums. The state has `size` places."""
    if node.index is not None or all(place < size for place in places_in([node])):
        return [[[(factor, node)]]]
    left, right = node.args[0], node.args[-1]
    if node.op in ("+", "-"):
        sign = 1 if node.op == "+" else -1
        pairs = itertools.product(_pieces(left, factor, size), _pieces(right, sign * factor, size))
        found = [[a + b for a in first for b in second] for first, second in pairs]
        if sum(map(len, found)) > _MOST_WAYS:
            raise _NotLinear
        return found
    if node.op == "*" and left.value is not None:
        return _pieces(right, factor * float32(left.value), size)
    if node.op in ("*", "/") and right.value is not None and (by := float32(right.value)):
        return _pieces(left, factor * by if node.op == "*" else factor / by, size)
    if node.op in ("abs", "min", "max"):
        sign = -1 if node.op == "abs" else 1
        both = [_pieces(left, factor, size), _pieces(right, sign * factor, size)]
        return both[0] + both[1] if (node.op == "min") == (factor < 0) else _every(both)
    raise _NotLinear


def _row(record: Record, addends: _Sum, strict: bool, operations: int) -> Row | None:
    """What rules out that their sum is at least 0, or above it if that is `strict`."""
    size, part = len(record.state), sections(record.head)[-1]
    numbers = [factor * float32(node.value) for factor, node in addends if node.value is not None]
    axes = [(factor, node) for factor, node in addends if (node.index or 0) >= size and factor]
    terms = [(f, n) for f, n in addends if n.value is None and (n.index or 0) < size]
    if not axes or len(terms) > 1 or len({node.index for _, node in axes}) < len(axes):
        return None
    slack = (operations + 4) * ROUNDING
    constant, sizes = sum(numbers), sum(map(abs, numbers))
    sums, guards = np.zeros(record.head.units), []
    is_sigmoid = record.layers[-1].activation == "sigmoid"
    for factor, node in axes:
        own = (node.index or 0) - size - part.results.start
        axis = part.head.outputs[own]
        assert isinstance(axis, Axis)
        # Unless it is clamped at this end, the value before the clamp gives at least as much.
        end = float32(axis.min if factor > 0 else axis.max)
        room = 0 if strict else slack * (sizes + abs(factor * end)) + 1e-30
        if len(axes) > 1 or terms:
            guards.append(joined(">" if factor > 0 else "<", [node, number(end)]))
        elif factor * end + constant + room > 0:
            return None
        constant += factor * float32(axis.offset)
        sizes += abs(factor * axis.offset)
        sums[part.outputs.start + own] = factor * float32(axis.factor)
    constant += slack * sizes + 1e-30
    if is_sigmoid:
        if guards or not sums.any():
            return None
        scale = float(sums.sum())
        turn = -constant / scale - math.copysign(SIGMOID_ERROR + slack, scale)  # of the sigmoid
        if not 0 < turn < 1:
            return Row(0 * sums, 1.0) if (turn >= 1) == (scale > 0) else None
        return Row(-sums / abs(scale), math.copysign(1, scale) * math.log(turn / (1 - turn)))
    term = None
    for factor, node in terms:
        if not 1e-30 < abs(factor) < 1e30:
            return None
        term = node if factor == -1 else joined("*", [number(-factor), node])
    return Row(-sums, -constant, joined("and", guards) if guards else None, term, slack)
