"""The ways to break an expectation, each as conditions on the state and rows on the net's sums.

This is all that the prover knows of heads, `requires`, guards, `always`, a table and the fallback.
Clauses may cover more than the states that break it, but never fewer.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.dice import SIDES
from npcbrain.brain.expressions.tree import Node, Rule, constant, input_at, joined, places_in
from npcbrain.brain.fields import FLOAT32_MAX, Doubles, float32
from npcbrain.brain.guards import Clamp, Guard, inside
from npcbrain.brain.heads import Axis, Section, axes_of, output_rules, result_sections
from npcbrain.brain.record import Expectation, Record
from npcbrain.brain.rows import Cell
from npcbrain.prover.kernel.layout import ROUNDING, SIGMOID_ERROR

_SCALING = 8 * ROUNDING  # the relative error of an axis's offset and factor, in any export


class Link(NamedTuple):
    """An axis's value follows its unit's sum. Unless it is clamped at the other end, the sum gives
    at least that value if `sign` is 1, and at most that if it is -1."""

    place: int  # after the state
    axis: Axis
    sign: int
    squashed: bool  # by a sigmoid

    def line(self, low: Doubles, high: Doubles) -> tuple[Doubles, Doubles]:
        """[boxes] each: the slope on that value and the constant, in the row of its sum."""
        sign, ends = self.sign, np.array([low, high][:: self.sign])
        offset, factor = float32(self.axis.offset), float32(self.axis.factor)
        # What the unit must give, less what scaling it may round off. The line starts at one end.
        needed = ends - offset - sign * (_SCALING * (2 * abs(offset) + abs(ends)) + 1e-30)
        start, slope = sign * needed[0], np.full(len(low), sign * (1 - _SCALING))
        if self.squashed:  # The logit lies above a line with its least slope.
            turn = math.copysign(1, sign * factor)
            levels = (needed / factor - turn * SIGMOID_ERROR).clip(0, 1)
            flattest = np.clip(0.5, *np.sort(levels, axis=0)).clip(1e-9, 1 - 1e-9)
            slope /= flattest * (1 - flattest)
            start = abs(factor) * np.minimum(turn * np.log(levels[0] / (1 - levels[0])), 1e9)
        return slope, start - slope * ends[0]


class Row(NamedTuple):
    """Where `guard` holds, `sums @ z + constant > 0` rules its clause out. z are the sums of the
    last layer. With a `link`, its line stands for the constant."""

    sums: Doubles
    constant: float = 0.0
    guard: Node | None = None
    link: Link | None = None


class Turn(NamedTuple):
    """The claim of this number holds, and no earlier one. Past the last, none holds."""

    claims: Sequence[Node]  # of the `always` rules and then the table's rows, on one result
    number: int


class Clause(NamedTuple):
    """It breaks the expectation only in its turn, where all conditions hold and no row rules it
    out."""

    conditions: tuple[Node, ...]  # If the rows have links, the last one reads the net's results.
    turn: Turn = Turn((), 0)
    rows: tuple[Row, ...] = ()

    @property
    def of_state(self) -> tuple[Node, ...]:
        """The conditions that read nothing else."""
        return self.conditions[:-1] if any(row.link for row in self.rows) else self.conditions

    @property
    def with_turn(self) -> tuple[Node, ...]:
        claims, number = self.turn
        return *self.conditions, *claims[number : number + 1], *map(_not, claims[:number])


EVERYWHERE = Rule(text="true", tree=joined(">", [constant(1), constant(0)]))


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
        self.record, self.results = record, result_sections(record.head)
        self.names, self.units = record.head.names, np.eye(record.head.units)
        self.requires = [(rule or EVERYWHERE).tree for rule in output_rules(record.head)]
        self.outputs = [range(each.outputs.start, each.outputs.stop) for each in self.results]
        # Where two guards leave none of a set of actions, this is too strict; see `_clash`.
        self.allowed = [self._left(output, record.guards) for output in range(len(self.names))]
        self.axes = {  # by their place after the state
            len(record.state) + result: each
            for result, each in enumerate(self.results)
            if not each.head.discrete
        }
        self._claims: dict[int, tuple[list[Node], list[Cell]]] = {}

    def _bars(self, guard: Guard, output: int) -> Node:
        """Where a guard bars it. An action stays if the guard would leave nothing possible."""
        result = next(n for n, outputs in enumerate(self.outputs) if output in outputs)
        if not self.results[result].head.exclusive:
            return guard.when.tree
        others = (self.requires[n] for n in self.outputs[result] if n not in guard.barred)
        return _all([guard.when.tree, _any(others)])

    def _left(self, output: int, guards: Sequence[Guard]) -> Node:
        barring = (self._bars(guard, output) for guard in guards if output in guard.barred)
        return _all([self.requires[output], *map(_not, barring)])

    def _clash(self, index: int, outputs: range) -> Node:
        """The guards before this one leave none of the actions that it would."""
        guards = self.record.guards
        kept = (n for n in outputs if n not in guards[index].barred)
        return _not(_any(self._left(output, guards[:index]) for output in kept))

    def turns(self, result: int) -> list[tuple[Turn, Cell]]:
        """What is said of a result in each turn. A rule is a row with a plain cell."""
        if result not in self._claims:
            self._claims[result] = self._claims_on(result)
        claims, cells = self._claims[result]
        return [(Turn(claims, number), cell) for number, cell in enumerate(cells)]

    def _claims_on(self, result: int) -> tuple[list[Node], list[Cell]]:
        record, outputs, down = self.record, self.outputs[result], Cell(chances=(SIDES,))
        said = [(guard.when.tree, down) for guard in record.guards if outputs[0] in guard.pressed]
        for rule in (rule for rule in record.always if rule.then in outputs):
            taken = Cell(actions=(outputs.index(rule.then),))
            said.append((rule.when.tree, taken if self.results[result].head.exclusive else down))
        if table := record.rows:
            trees = [rule.tree for rule in table.conditions]
            said += [(_all(trees[n] for n in row.when), row.then[result]) for row in table.rows]
        cells, offers = [cell for _, cell in said], dict[Any, Node]()
        for actions in {cell.actions for cell in cells if cell.actions}:
            offers[actions] = _any(self.allowed[outputs[n]] for n in actions)
        return [_all([when, offers.get(cell.actions, EVERYWHERE.tree)]) for when, cell in said], [
            *cells,
            Cell(),
        ]

    def clauses(self, expectation: Expectation) -> list[Clause]:
        found = [*self._of_axes(expectation), *self._overflows(expectation)]
        for result, outputs in enumerate(self.outputs):
            then = [n for n in outputs if self.names[n] in expectation.then]
            never = [n for n in outputs if self.names[n] in expectation.never]
            if not self.results[result].head.exclusive:
                found += self._of_button(result, down=True) if then else ()
                found += self._of_button(result, down=False) if never else ()
            elif then or never:
                found += self._of_actions(result, {*(then or outputs)} - {*never})
        return [x._replace(conditions=(expectation.when.tree, *x.conditions)) for x in found]

    def _overflows(self, expectation: Expectation) -> list[Clause]:
        """An overflow can make a derived value NaN, and then the brain falls back."""
        breaks = bool(expectation.on_axes)
        for _, head, own, _ in self.results:
            taken = {self.names[own][int(head.fallback_results[0])]} if head.exclusive else set()
            then = {*expectation.then} & {*self.names[own]}
            breaks |= bool((then and not then & taken) or taken & {*expectation.never})
        nans = [joined("absent", [spec.tree]) for spec in self.record.derived if not spec.optional]
        return [Clause((_any(nans),))] if nans and breaks else []

    def _of_actions(self, result: int, good: set[int]) -> Iterator[Clause]:
        head, outputs, allowed = self.results[result].head, self.outputs[result], self.allowed
        for index, guard in enumerate(self.record.guards):
            if barred := {*guard.barred} & {*outputs}:
                yield Clause((self._bars(guard, min(barred)), self._clash(index, outputs)))
        for turn, cell in self.turns(result):
            offered = [outputs[n] for n in cell.actions or ()] or outputs
            bad, rivals = [n for n in offered if n not in good], [n for n in offered if n in good]
            if not bad:
                continue
            if not cell.is_open:  # A chance counts as any of its outcomes.
                yield Clause((_any(allowed[n] for n in bad),), turn)
            elif not self.record.layers:
                order = list(dict.fromkeys([outputs[int(head.fallback_results[0])], *outputs]))
                for output in bad:
                    before = (allowed[n] for n in order[: order.index(output)])
                    yield Clause((allowed[output], _not(_any(before))), turn)
            else:
                yield Clause((_not(_any(allowed[n] for n in rivals)),), turn)
                for output in bad if rivals else ():
                    for rows in self._leads(output, rivals):
                        yield Clause((allowed[output],), turn, rows)

    def _leads(self, output: int, rivals: list[int]) -> Iterator[tuple[Row, ...]]:
        """For each unit of an action, the rows that say that a rival leads it."""
        guards = [None if each is EVERYWHERE.tree else each for each in self.allowed]
        others = [(*logit, guards[n]) for n in rivals for logit in self._logits(n)]
        for sums, shift in self._logits(output):
            yield tuple(Row(own - sums, by - shift, guard) for own, by, guard in others)

    def _logits(self, output: int) -> list[tuple[Doubles, float]]:
        """An action's logit is the largest of these `sums @ z + constant`."""
        head = self.record.head
        if signs := getattr(head, "signs", None):  # a risk neuron
            return [(signs[output] * self.units[0], float(head.logits(np.zeros(1))[output]))]
        return [(unit, 0.0) for unit in np.split(self.units, len(self.names))[output]]

    def _of_button(self, result: int, down: bool) -> Iterator[Clause]:
        """It is expected to be `down`, or up."""
        (output,), sign = self.outputs[result], 1 if down else -1
        button: Any = self.record.head.outputs[output]
        cut, allowed = button.cut, self.allowed[output]
        if down:
            yield Clause((_not(allowed),))
        for turn, cell in self.turns(result):
            if cell.is_open and self.record.layers:
                yield Clause((allowed,), turn, (Row(sign * self.units[output], -sign * cut),))
            elif (cell.chances or (0,))[0] != (SIDES if down else 0):
                yield Clause((allowed,), turn)

    def _of_axes(self, expectation: Expectation) -> Iterator[Clause]:
        if not expectation.on_axes:
            return
        # Every row has a cell for each axis, so they take their turns together.
        for turns in zip(
            *(self.turns(each.results.start) for each in self.axes.values()), strict=True
        ):
            values = {}
            for (place, section), (_, cell) in zip(self.axes.items(), turns, strict=True):
                given = input_at(place) if self.record.layers else self._rests[place]
                given = given if cell.value is None else constant(cell.value)
                values[place] = self._clamped(given, section)
            for condition in expectation.axis_conditions:
                broken = _not(_with_values(condition, values))
                read = (place for place in places_in([broken]) if place in self.axes)
                rows = tuple(self._link(place, sign) for place in read for sign in (1, -1))
                yield Clause((broken,), turns[0][0], rows)

    def _link(self, place: int, sign: int) -> Row:
        (axis,), unit = axes_of(self.axes[place].head), self.units[self.axes[place].outputs.start]
        op, end = (">", axis.min) if sign > 0 else ("<", axis.max)
        squashed = self.record.layers[-1].activation == "sigmoid" and axis.factor != 0
        guard, link = (
            joined(op, [input_at(place), constant(end)]),
            Link(place, axis, sign, squashed),
        )
        return Row(-sign * float32(axis.factor) * unit, guard=guard, link=link)

    def _clamped(self, value: Node, section: Section) -> Node:
        """An axis after the guards."""
        (axis,), clamps = axes_of(section.head), self._clamps(section.outputs.start)
        for guard, clamp in clamps:
            applies = _all([guard.when.tree, _not(joined("absent", [clamp.bound]))])
            op, no_bound = ("min", FLOAT32_MAX) if clamp.upper else ("max", -FLOAT32_MAX)
            bound = joined("if", [applies, _held_at(clamp), constant(no_bound)])
            value = joined(op, [value, bound])
        for op, end in (("max", axis.min), ("min", axis.max)) if clamps else ():
            value = joined(op, [value, constant(end)])
        return value

    @property
    def _rests(self) -> dict[int, Node]:
        return {place: constant(axes_of(each.head)[0].rest) for place, each in self.axes.items()}

    def _clamps(self, output: int) -> list[tuple[Guard, Clamp]]:
        guards = self.record.guards
        return [
            (guard, clamp) for guard in guards for clamp in guard.clamps if clamp.axis == output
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

        for section, outputs in zip(self.results, self.outputs, strict=True):
            kept = [n for n in outputs if n not in guard.barred]
            if section.head.exclusive and len(kept) < len(outputs):
                yield rule_of(kept), _not(_any(requires[n] for n in kept))
                for other in record.guards[:index]:
                    if lost := [n for n in kept if n in other.barred]:
                        possible = _any(requires[n] for n in lost)
                        parts = self._bars(other, lost[0]), possible, self._clash(index, outputs)
                        yield rival(other), _all(parts)
        for output in guard.pressed:
            yield rule_of([output]), _not(requires[output])
            yield from ((rival(g), g.when.tree) for g in record.guards if output in g.barred)
        for clamp in guard.clamps:
            axis: Any = record.head.outputs[clamp.axis]
            clamps = self._clamps(clamp.axis)
            past = (">" if clamp.upper else "<") + ("=" if clamp.strict else "")
            end = constant(axis.min if clamp.upper else axis.max)
            yield f"the range of {axis.name}", joined(past, [end, clamp.bound])
            place = next(n for n, (_, each) in enumerate(clamps) if each is clamp)
            for other, later in clamps[place:]:
                is_apart = later.strict or clamp.strict or later.bound != clamp.bound
                if later.upper != clamp.upper and is_apart:
                    crosses = joined(past, [_held_at(later), clamp.bound])
                    yield rival(other), _all([other.when.tree, crosses])
            if clamp.bound.value is None:
                met = _with_values(_all(expectation.axis_conditions), self._rests)
                yield "a bound that is absent", _all([joined("absent", [clamp.bound]), _not(met)])
        for clause in self._overflows(expectation):
            yield "the fallback, which a value that overflows leads to", clause.conditions[0]


def _with_values(node: Node, values: Mapping[int, Node]) -> Node:
    if node.index is not None:
        return values.get(node.index, node)
    return joined(node.op, [_with_values(arg, values) for arg in node.args]) if node.args else node


def _held_at(clamp: Clamp) -> Node:
    """The value that a clamp gives, as `guards.inside` works it out."""
    bound = clamp.bound
    if not clamp.strict:
        return bound
    if bound.value is not None:
        return constant(float(inside(np.float32(bound.value), clamp.upper)))
    share = joined("*", [joined("abs", [bound]), constant(2.0**-22)])
    return joined("-" if clamp.upper else "+", [bound, joined("+", [share, constant(1e-30)])])
