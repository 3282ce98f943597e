"""What expectations ask of a net's logits, state by state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.branches import joined, places_in
from npcbrain.brain.decision import Decisions
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Axis, Button, ChoiceHead, sections
from npcbrain.brain.record import Expectation, Record

_FINE, _COARSE = 4097, 101  # values of an axis that are tried: once, and for each state
_FAR = 20.0  # the logit of a sigmoid's end


def axis_logit(record: Record, axis: Axis, value: Any) -> Any:
    level = (value - axis.offset) / (axis.factor or 1.0)
    if record.layers[-1].activation != "sigmoid":
        return level
    with np.errstate(all="ignore"):
        return np.clip(np.log(np.clip(level, 0, 1) / np.clip(1 - level, 0, 1)), -_FAR, _FAR)


def axis_span(record: Record, axis: Axis) -> float:
    """Its range in logits, at the slope that it has in the middle."""
    slope = abs(axis.factor or 1.0) / (4 if record.layers[-1].activation == "sigmoid" else 1)
    return (axis.max - axis.min) / slope or 1.0


class Limits(NamedTuple):
    """[rows, outputs] each."""

    allowed: Flags  # of the actions, those that the net is free to take and may take
    low: Doubles  # the bounds of a button's or an axis's logit
    high: Doubles


class Demand:
    """`barred`, `low` and `high` are [outputs], and hold wherever `when` does."""

    def __init__(self, record: Record, expectation: Expectation) -> None:
        self.record, self.when, outputs = record, expectation.when, record.head.outputs
        names = [output.name for output in outputs]
        then, never = np.isin(names, expectation.then), np.isin(names, expectation.never)
        self.barred = np.zeros(len(names), bool)
        for _, head, own, _ in sections(record.head):
            if isinstance(head, ChoiceHead):
                self.barred[own] = never[own] | (then[own].any() & ~then[own])
        cuts = np.array(
            [output.cut if isinstance(output, Button) else np.nan for output in outputs]
        )
        self.low = np.where(then & (cuts == cuts), cuts, -np.inf)
        self.high = np.where(never & (cuts == cuts), cuts, np.inf)
        # From an axis's place in a condition, which reads the state and then the results.
        self._results = sections(record.head)[-1].results.stop
        self._shift = len(names) - self._results - len(record.state)
        self.varying: list[Node] = []  # conditions on axes that are no fixed bounds
        for test in _conjuncts(
            [rule.tree for rule in expectation.then_axes]
            + [joined("not", [rule.tree]) for rule in expectation.never_axes]
        ):
            if not self._bound(test):
                self.varying.append(test)

    def _bound(self, test: Node) -> bool:
        (place, *others), width = (
            places_in([test]) or [0, 0],
            len(self.record.state) + self._results,
        )
        if others or place < len(self.record.state):
            return False
        low, high, runs = self._nearest_run(test, np.zeros((1, width), np.float32), place, _FINE)
        if runs[0] == 1:
            output = place + self._shift
            self.low[output] = max(self.low[output], low[0])
            self.high[output] = min(self.high[output], high[0])
        return bool(runs[0] == 1)

    def _nearest_run(self, test: Node, given: Floats, place: int, count: int) -> tuple[Any, ...]:
        """[rows] each: the ends, in logits, of the nearest stretch of one axis in which a test
        holds, all else being as `given`; and how many such stretches there are."""
        axis: Any = self.record.head.outputs[place + self._shift]
        values, turns = np.linspace(axis.min, axis.max, count), np.arange(count)
        tried = np.repeat(given, count, axis=0)
        tried[:, place] = np.tile(values, len(given))
        holds = test.evaluate(tried).reshape(len(given), count)
        nearest = np.where(holds, np.abs(values - given[:, [place]]), np.inf).argmin(axis=1)[
            :, None
        ]
        first = np.where(~holds & (turns < nearest), turns + 1, 0).max(axis=1)
        last = np.where(~holds & (turns > nearest), turns - 1, count - 1).min(axis=1)
        logits, beyond = axis_logit(self.record, axis, values), np.copysign(np.inf, axis.factor)
        ends = (
            np.where(first, logits[first], -beyond),
            np.where(last < count - 1, logits[last], beyond),
        )
        runs = (np.diff(holds * 1, prepend=0) > 0).sum(axis=1)
        return np.minimum(*ends), np.maximum(*ends), runs

    def bounds(self, states: Floats, made: Decisions, rows: Flags) -> tuple[Doubles, Doubles]:
        """[those rows, outputs] each. What varies bounds the axis that has to move least."""
        low, high = (np.tile(end, (rows.sum(), 1)) for end in (self.low, self.high))
        if not self.varying:
            return low, high
        given = np.column_stack([states[rows], made.outputs[rows]]).astype(np.float32)
        logits, each = made.logits[rows], np.arange(len(given))
        for test in self.varying:
            ways = []
            for place in (n for n in places_in([test]) if n >= states.shape[1]):
                output = place + self._shift
                if isinstance(axis := self.record.head.outputs[output], Axis):
                    *ends, runs = self._nearest_run(test, given, place, _COARSE)
                    move = np.maximum(ends[0] - logits[:, output], logits[:, output] - ends[1])
                    move = np.where(runs, move / axis_span(self.record, axis), np.inf)
                    ways.append([move, 0 * each + output, *ends])
            if ways:
                table = np.array(ways)  # [axes, 4, rows]
                move, which, least, most = table[table[:, 0].argmin(axis=0), :, each].T
                at = each, which.astype(int)
                low[at] = np.maximum(low[at], np.where(move < np.inf, least, np.inf))
                high[at] = np.minimum(high[at], np.where(move < np.inf, most, -np.inf))
        return low, high

    @property
    def has_fixed_part(self) -> bool:
        return bool(self.barred.any() or np.isfinite([self.low, self.high]).any())

    def opposes(self, other: Demand) -> bool:
        """No decision meets both."""
        low, high = np.maximum(self.low, other.low), np.minimum(self.high, other.high)
        barred, head = self.barred | other.barred, self.record.head
        return bool((low >= high).any() or any(barred[s.outputs].all() for s in sections(head)))


def demands_of(record: Record) -> list[Demand]:
    return [Demand(record, expectation) for expectation in record.expectations]


def _conjuncts(tests: Sequence[Node]) -> Iterator[Node]:
    for test in tests:
        if test.op == "not" and test.args[0].op == "or":
            yield from _conjuncts([joined("not", [arg]) for arg in test.args[0].args])
        else:
            yield from _conjuncts(test.args) if test.op == "and" else [test]


def limits(demands: Sequence[Demand], states: Floats, made: Decisions) -> tuple[Limits, Flags]:
    """What they ask together; and [rows, demands], where one asks what cannot be. There it gives
    way to the rules, and to the demands before it."""
    allowed, shape = made.open.copy(), made.logits.shape
    low, high = np.full(shape, -np.inf), np.full(shape, np.inf)
    unmet = np.zeros((len(states), len(demands)), bool)
    for number, demand in enumerate(demands):
        rows = demand.when.holds(states)
        if not rows.any():
            continue
        free, insisted = made.open[rows], made.insisted[rows]
        least, most = demand.bounds(states, made, rows)
        ends = np.maximum(low[rows], least), np.minimum(high[rows], most)
        fails = (ends[0] >= ends[1]) | (~free & np.where(insisted, most < np.inf, least > -np.inf))
        left = allowed[rows] & ~demand.barred
        for section in sections(demand.record.head):
            if demand.barred[own := section.outputs].any():
                taken = section.of(made.outputs[rows]) + own.start
                stuck = np.where(
                    free[:, own].any(axis=1), ~left[:, own].any(axis=1), demand.barred[taken]
                )
                fails[:, own] = stuck[:, None]
        unmet[rows, number] = fails.any(axis=1)
        allowed[rows] = np.where(fails, allowed[rows], left)
        low[rows] = np.where(fails | ~free, low[rows], ends[0])
        high[rows] = np.where(fails | ~free, high[rows], ends[1])
    return Limits(allowed, low, high), unmet
