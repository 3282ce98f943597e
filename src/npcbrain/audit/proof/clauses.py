"""The ways to break an expectation, each as conditions on the state and rows on the net's sums.

This is all that the prover knows of heads, `requires`, guards, `always`, a table and the fallback.
Clauses may cover more than the states that break it, but never fewer.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from npcbrain.brain.dice import SIDES
from npcbrain.brain.expressions.tree import COMPARISONS, Node, Rule, joined, places_in
from npcbrain.brain.fields import Doubles, float32
from npcbrain.brain.guards import Clamp, Guard, inside
from npcbrain.brain.heads import (
    Axis,
    Button,
    ChoiceHead,
    RiskHead,
    output_rules,
    result_outputs,
    sections,
)
from npcbrain.brain.record import Expectation, Record
from npcbrain.brain.rows import Cell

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


class Turn(NamedTuple):
    """The claim of this number holds, and no earlier one. Past the last, none holds."""

    claims: Sequence[Node]  # of the `always` rules and then the table's rows, on one result
    number: int


class Clause(NamedTuple):
    """It breaks the expectation only in its turn, where all conditions hold and no row rules it
    out."""

    conditions: tuple[Node, ...]
    turn: Turn = Turn((), 0)
    rows: tuple[Row, ...] = ()
    reads_axes: bool = False  # Its conditions and guards then read the results, after the state.

    @property
    def by_net(self) -> bool:
        return bool(self.rows) or self.reads_axes

    @property
    def flat(self) -> Clause:
        """With its turn among the conditions."""
        claims, number = self.turn
        turn = *claims[number : number + 1], *map(_not, claims[:number])
        return self._replace(conditions=self.conditions + turn, turn=Turn((), 0))


def number(value: float) -> Node:
    return Node(op="number", value=value)


EVERYWHERE = Rule(text="true", tree=Node(op=">", args=(number(1), number(0))))


def _not(node: Node) -> Node:
    return joined("not", [node])


def _all(parts: Iterable[Node]) -> Node:
    needed = [part for part in parts if part is not EVERYWHERE.tree] or [EVERYWHERE.tree]
    return joined("and", needed) if needed[1:] else needed[0]


def _any(parts: Iterable[Node]) -> Node:
    ways = list(parts) or [_not(EVERYWHERE.tree)]
    if any(way is EVERYWHERE.tree for way in ways):
        return EVERYWHERE.tree
    return joined("or", ways) if ways[1:] else ways[0]


class Decider:
    """How a brain decides, as conditions on the state."""

    def __init__(self, record: Record) -> None:
        self.record, self.results = record, result_outputs(record.head)
        self.names = [output.name for output in record.head.outputs]
        self.requires = [(rule or EVERYWHERE).tree for rule in output_rules(record.head)]
        # Where two guards leave none of a set of actions, this is too strict; see `_clash`.
        self.allowed = [self._left(output, record.guards) for output in range(len(self.names))]
        self.axes = {  # by their place after the state
            len(record.state) + result: own.start
            for result, (head, own) in enumerate(self.results)
            if head.kind == "axes"
        }
        self._claims: dict[int, tuple[list[Node], list[Cell]]] = {}

    def _beside(self, output: int) -> range:
        """Its set of actions, or itself."""
        return next(range(own.start, own.stop) for _, own in self.results if output < own.stop)

    def _bars(self, guard: Guard, output: int) -> Node:
        """Where a guard bars it. An action stays if the guard would leave nothing possible."""
        if isinstance(self.record.head.outputs[output], Button):
            return guard.when.tree
        others = (self.requires[n] for n in self._beside(output) if n not in guard.barred)
        return _all([guard.when.tree, _any(others)])

    def _left(self, output: int, guards: Sequence[Guard]) -> Node:
        barring = (self._bars(guard, output) for guard in guards if output in guard.barred)
        return _all([self.requires[output], *map(_not, barring)])

    def _clash(self, index: int, own: slice) -> Node:
        """The guards before this one leave none of the actions that it would."""
        guards = self.record.guards
        kept = (n for n in range(own.start, own.stop) if n not in guards[index].barred)
        return _not(_any(self._left(output, guards[:index]) for output in kept))

    def turns(self, result: int) -> Iterator[tuple[Turn, Cell]]:
        """What is said of a result in each turn. A rule is a row with a plain cell."""
        if result not in self._claims:
            self._claims[result] = self._claims_on(result)
        claims, cells = self._claims[result]
        return ((Turn(claims, number), cell) for number, cell in enumerate(cells))

    def _claims_on(self, result: int) -> tuple[list[Node], list[Cell]]:
        record, (head, own) = self.record, self.results[result]
        said = [
            (g.when.tree, Cell(chances=(SIDES,))) for g in record.guards if own.start in g.pressed
        ]
        for rule in (rule for rule in record.always if own.start <= rule.then < own.stop):
            taken = Cell(actions=(rule.then - own.start,))
            said.append(
                (rule.when.tree, taken if isinstance(head, ChoiceHead) else Cell(chances=(SIDES,)))
            )
        if table := record.rows:
            trees = [rule.tree for rule in table.conditions]
            said += [(_all(trees[n] for n in row.when), row.then[result]) for row in table.rows]
        cells = [cell for _, cell in said]
        offers = {
            actions: _any(self.allowed[own.start + n] for n in actions)
            if actions
            else EVERYWHERE.tree
            for actions in {cell.actions for cell in cells}
        }
        return [_all([when, offers[cell.actions]]) for when, cell in said], [*cells, Cell()]

    def clauses(self, expectation: Expectation) -> list[Clause]:
        found = [*self._of_axes(expectation), *self.overflows(expectation)]
        for result, (head, own) in enumerate(self.results):
            outputs = range(own.start, own.stop)
            then = [n for n in outputs if self.names[n] in expectation.then]
            never = [n for n in outputs if self.names[n] in expectation.never]
            if isinstance(head, ChoiceHead) and (then or never):
                found += self._of_actions(result, {*(then or outputs)} - {*never})
            elif then or never:
                found += self._of_button(result, down=True) if then else ()
                found += self._of_button(result, down=False) if never else ()
        return [x._replace(conditions=(expectation.when.tree, *x.conditions)) for x in found]

    def overflows(self, expectation: Expectation) -> list[Clause]:
        """An overflow can make a derived value NaN, and then the brain falls back."""
        record, breaks = self.record, bool(expectation.on_axes)
        for head, own in self.results:
            taken = {self.names[own][head.fallback]} if isinstance(head, ChoiceHead) else set()
            then = {*expectation.then} & {*self.names[own]}
            breaks |= bool((then and not then & taken) or taken & {*expectation.never})
        nans = [joined("absent", [spec.tree]) for spec in record.derived if not spec.optional]
        return [Clause((joined("or", nans),))] if nans and breaks else []

    def _of_actions(self, result: int, good: set[int]) -> Iterator[Clause]:
        record, (head, own) = self.record, self.results[result]
        assert isinstance(head, ChoiceHead)
        outputs, allowed = range(own.start, own.stop), self.allowed
        for index, guard in enumerate(record.guards):
            if barred := {*guard.barred} & {*outputs}:
                yield Clause((self._bars(guard, min(barred)), self._clash(index, own)))
        for turn, cell in self.turns(result):
            offered = [outputs[n] for n in cell.actions] if cell.actions else outputs
            bad, rivals = [n for n in offered if n not in good], [n for n in offered if n in good]
            if not bad:
                continue
            if not cell.is_open:  # A chance counts as any of its outcomes.
                yield Clause(
                    (allowed[bad[0]] if not bad[1:] else _any(allowed[n] for n in bad),), turn
                )
            elif not record.layers:
                order = list(dict.fromkeys([outputs[head.fallback], *outputs]))
                for output in bad:
                    before = (allowed[n] for n in order[: order.index(output)])
                    yield Clause((allowed[output], _not(_any(before))), turn)
            else:
                yield Clause((_not(_any(allowed[n] for n in rivals)),), turn)
                for output in bad if rivals else ():
                    for rows in self._leads(head, output, rivals):
                        yield Clause((allowed[output],), turn, rows)

    def _leads(self, head: ChoiceHead, output: int, rivals: list[int]) -> Iterator[tuple[Row, ...]]:
        """For each unit of an action, the rows that say that a rival leads it."""
        units = np.eye(self.record.head.units)
        guards = {
            n: None if self.allowed[n] is EVERYWHERE.tree else self.allowed[n] for n in rivals
        }
        others = [(*logit, guards[n]) for n in rivals for logit in _logits(head, units, n)]
        for sums, constant in _logits(head, units, output):
            yield tuple(Row(s - sums, c - constant, guard) for s, c, guard in others)

    def _of_button(self, result: int, down: bool) -> Iterator[Clause]:
        """It is expected to be `down`, or up."""
        output = self.results[result][1].start
        button, allowed = self.record.head.outputs[output], self.allowed[output]
        assert isinstance(button, Button)
        if down:
            yield Clause((_not(allowed),))
        for turn, cell in self.turns(result):
            if cell.is_open and self.record.layers:
                sign, unit = 1 if down else -1, np.eye(self.record.head.units)[output]
                yield Clause((allowed,), turn, (Row(sign * unit, -sign * button.cut),))
            elif (cell.chances or (0,))[0] != (SIDES if down else 0):
                yield Clause((allowed,), turn)

    def _of_axes(self, expectation: Expectation) -> Iterator[Clause]:
        """A clamp changes an axis only where that is past it, which counts as breaking."""
        record, size = self.record, len(self.record.state)
        broken = _broken_axes(expectation)
        read = {place: self.axes[place] for place in places_in(broken) if place >= size}
        for place, output in read.items():
            for guard, clamp in self._clamps(output):
                sides = Node(op="input", index=place), _held_at(clamp)
                broken.append(_all([guard.when.tree, joined(">" if clamp.upper else "<", sides)]))
        # Every row has a cell for each axis, so they take their turns together.
        columns = {place: [*self.turns(place - size)] for place in self.axes if broken}
        for turns in zip(*columns.values(), strict=True):
            values = {} if record.layers else self._rests
            values |= {
                p: c.value for p, (_, c) in zip(columns, turns, strict=True) if c.value is not None
            }
            for condition in (_with_values(each, values) for each in broken):
                if max(places_in([condition]), default=0) < size:
                    yield Clause((condition,), turns[0][0])
                    continue
                try:
                    ways = _ways(record, condition, False)
                except _NotLinear:
                    ways = [[]]
                yield from (Clause((condition,), turns[0][0], tuple(rows), True) for rows in ways)

    @property
    def _rests(self) -> dict[int, float]:
        axes = getattr(self.record.head, "axes", ())
        return {place: axis.rest for place, axis in zip(self.axes, axes, strict=True)}

    def _clamps(self, output: int) -> list[tuple[Guard, Clamp]]:
        return [
            (g, clamp) for g in self.record.guards for clamp in g.clamps if clamp.axis == output
        ]

    def gaps(self, expectation: Expectation, index: int) -> Iterator[tuple[str, Node]]:
        """Where its guard, the one of that index, cannot hold it; and what is in the way."""
        record, requires = self.record, self.requires
        guard, rules = record.guards[index], output_rules(record.head)

        def rule_of(outputs: Iterable[int]) -> str:
            needs = (
                f'"{self.names[n]} requires {rule.text}"' for n in outputs if (rule := rules[n])
            )
            return f"the rule {texts}" if (texts := " and ".join(needs)) else "itself"

        def rival(other: Guard) -> str:
            return "itself" if other is guard else f'the expectation for "{other.when.text}"'

        for head, own in self.results:
            kept = [n for n in range(own.start, own.stop) if n not in guard.barred]
            if isinstance(head, ChoiceHead) and len(kept) < own.stop - own.start:
                yield rule_of(kept), _not(_any(requires[n] for n in kept))
                for other in record.guards[:index]:
                    if lost := [n for n in kept if n in other.barred]:
                        possible = _any(requires[n] for n in lost)
                        parts = self._bars(other, lost[0]), possible, self._clash(index, own)
                        yield rival(other), _all(parts)
        for output in guard.pressed:
            yield rule_of([output]), _not(requires[output])
            yield from ((rival(g), g.when.tree) for g in record.guards if output in g.barred)
        for clamp in guard.clamps:
            axis, clamps = record.head.outputs[clamp.axis], self._clamps(clamp.axis)
            assert isinstance(axis, Axis)
            past = (">" if clamp.upper else "<") + ("=" if clamp.strict else "")
            end = number(axis.min if clamp.upper else axis.max)
            yield f"the range of {axis.name}", joined(past, [end, clamp.bound])
            place = next(n for n, (_, each) in enumerate(clamps) if each is clamp)
            for other, later in clamps[place:]:
                if later.upper != clamp.upper and (
                    later.strict or clamp.strict or later.bound != clamp.bound
                ):
                    yield (
                        rival(other),
                        _all([other.when.tree, joined(past, [_held_at(later), clamp.bound])]),
                    )
            if clamp.bound.value is None:
                broken = _any(_with_values(each, self._rests) for each in _broken_axes(expectation))
                yield "a bound that is absent", _all([joined("absent", [clamp.bound]), broken])
        for clause in self.overflows(expectation):
            yield "the fallback, which a value that overflows leads to", _all(clause.conditions)


def _broken_axes(expectation: Expectation) -> list[Node]:
    unmet = [_not(rule.tree) for rule in expectation.then_axes]
    return unmet + [rule.tree for rule in expectation.never_axes]


def _with_values(node: Node, values: Mapping[int, float]) -> Node:
    if node.index is not None and node.index in values:
        return number(values[node.index])
    return joined(node.op, [_with_values(arg, values) for arg in node.args]) if node.args else node


def _held_at(clamp: Clamp) -> Node:
    """The value that a clamp gives, as `guards.inside` works it out."""
    bound = clamp.bound
    if not clamp.strict:
        return bound
    if bound.value is not None:
        return number(float(inside(np.float32(bound.value), clamp.upper)))
    share = joined("*", [joined("abs", [bound]), number(2.0**-22)])
    return joined("-" if clamp.upper else "+", [bound, joined("+", [share, number(1e-30)])])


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
