"""A brain's expressions as an export works them out: each derived value once, and then by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.expressions.tree import COMPARISONS, Node, all_of
from npcbrain.brain.guards import Clamp, inside
from npcbrain.brain.heads import output_rules
from npcbrain.brain.items import Items
from npcbrain.brain.record import Record


@dataclass(frozen=True)
class Term:
    """Like a `Node`, but an `index` counts in `record.values`.

    There are also the conditions `true` and `false`, and `unless`: its second argument, or absent
    where its first holds. An input with a `value` is first clamped to ± that value. The integer
    mode has `div`, a division by a constant above 0 that drops its remainder, toward 0.
    There the `value` of a reduction is what it gives for no item.
    """

    op: str
    args: tuple[Term, ...] = ()
    index: int | None = None
    value: Any = None
    items: Items | None = None

    def walk(self) -> Iterator[Term]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def reads(self) -> set[int]:
        return {term.index for term in self.walk() if term.index is not None}


class Limit(NamedTuple):
    """Where `when` holds, an axis that lies past `bound` is set to it."""

    axis: int  # among the outputs
    upper: bool
    when: Term
    bound: Term


@dataclass(frozen=True)
class Formulas:
    # By the place of each memory and derived value: its arguments, or its one number.
    values: dict[int, tuple[Term, ...]]
    requires: tuple[Term | None, ...]  # per output
    always: tuple[Term, ...]
    conditions: tuple[Term, ...]  # of the table's rows
    guards: tuple[Term, ...]  # when each applies
    clamps: tuple[Limit, ...]  # of all guards, in order
    picks: tuple[Term, ...]  # per pick, as the `least` over the items that it may take
    # The derived values that are worked out before the memory at a place, or at None after all.
    stages: dict[int | None, list[int]]

    def in_order(self, record: Record) -> Iterator[int]:
        """The places of `values`, each after those that it reads."""
        for place in range(len(record.inputs), len(record.state)):
            yield from (*self.stages.get(place, ()), place)
        yield from self.stages.get(None, ())


def _inside(bound: Term, clamp: Clamp) -> Term:
    """As `guards.inside` has it, if the clamp is strict."""
    if not clamp.strict:
        return bound
    if bound.op == "number":
        return Term("number", value=float(inside(np.float32(bound.value), clamp.upper)))
    share = Term("*", (Term("abs", (bound,)), Term("number", value=2.0**-22)))
    gap = Term("+", (share, Term("number", value=1e-30)))
    return Term("-" if clamp.upper else "+", (bound, gap))


def formulas(record: Record, *, guarded: bool, strict: bool = True) -> Formulas:
    """Those that are `guarded` ask whether a value is absent, and do not count on a NaN.

    Unless `strict`, a bound that must not be reached is left for the caller to move inside.
    """
    size, optional = len(record.state), [spec.optional for spec in record.state]
    named: dict[Node, Term] = {}

    def absence(term: Term) -> list[Term]:
        if term.index is not None:
            return [Term("absent", (term,))] if guarded and optional[term.index] else []
        if term.op == "if":
            holds, *numbers = term.args
            sides = zip((holds, Term("not", (holds,))), map(absence, numbers), strict=True)
            return [Term("and", (taken, either(tests))) for taken, tests in sides if tests]
        operands = () if term.op == "flag" or term.items else term.args
        parts = [test for arg in operands for test in absence(arg)]
        return list(dict.fromkeys(parts))

    def either(tests: list[Term]) -> Term:
        return Term("or", tuple(tests)) if len(tests) > 1 else tests[0]

    def convert(node: Node) -> Term:
        if node in named:
            return named[node]
        term = Term(node.op, tuple(map(convert, node.args)), node.index, node.value, node.items)
        if node.items and node.args[0] == all_of([]):
            return replace(term, args=(Term("true"), term.args[1]))
        if node.op == "absent" and guarded:
            return either(absence(term) or [Term("false")])
        if node.op not in COMPARISONS or not (tests := absence(term)):
            return term
        if node.op == "!=":
            return either([*tests, term])
        return Term("and", (*(Term("not", (test,)) for test in tests), term))

    def argument(node: Node) -> Term:
        term = convert(node)
        tests = absence(term) if term.args and not node.is_condition else []
        return Term("unless", (either(tests), term)) if tests else term

    def limit(when: Term, clamp: Clamp) -> Limit:
        bound = convert(clamp.bound)
        if tests := absence(bound):
            when = Term("and", (when, Term("not", (either(tests),))))
        return Limit(clamp.axis, clamp.upper, when, _inside(bound, clamp) if strict else bound)

    values: dict[int, tuple[Term, ...]] = {}
    needs = {}  # the last place in the state that each derived value reads
    for place, spec in enumerate(record.derived, size):
        values[place], own = (argument(spec.tree),), Term("input", index=place)
        needs[place] = max(spec.tree.reads, default=0)
        optional.append(any(optional[index] for index in spec.tree.operands()))
        if spec.tree.args:
            named.setdefault(spec.tree, own)
        if spec.tree.op == "flag":
            named.setdefault(spec.tree.args[0], Term("!=", (own, Term("number", value=0))))

    stages: dict[int | None, list[int]] = {}
    for place, memory in enumerate(record.memory, len(record.inputs)):
        values[place] = tuple(map(argument, memory.args))
        if any(term.reads & needs.keys() for term in values[place]):
            stages[place] = [waiting for waiting, last in needs.items() if last < place]
            needs = {waiting: last for waiting, last in needs.items() if last >= place}
    if needs:
        stages[None] = list(needs)
    requires = tuple(convert(rule.tree) if rule else None for rule in output_rules(record.head))
    always = tuple(convert(each.when.tree) for each in record.always)
    guards = tuple(convert(each.when.tree) for each in record.guards)
    conditions = tuple(convert(x.tree) for x in record.rows.conditions) if record.rows else ()
    pairs = zip(guards, record.guards, strict=True)
    clamps = tuple(limit(when, clamp) for when, guard in pairs for clamp in guard.clamps)
    named = {tree: term for tree, term in named.items() if tree not in record.pick_trees}
    picks = tuple(map(convert, record.pick_trees))
    return Formulas(values, requires, always, conditions, guards, clamps, picks, stages)
