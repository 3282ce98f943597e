"""One expectation of one brain, laid out for the search."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from npcbrain.audit.expectations import Check
from npcbrain.audit.proof.clauses import Clause
from npcbrain.audit.proof.laws import conjuncts
from npcbrain.audit.proof.net import Net, NoNet, padded
from npcbrain.audit.proof.terms import Terms
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.tree import Node, joined, places_in
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.network import Network
from npcbrain.brain.unbounded import usual_range


class Problem:
    """Whether one of the clauses breaks an expectation, in a state that keeps the `laws`."""

    def __init__(
        self, check: Check, clauses: Sequence[Clause], space: Space, laws: Sequence[Node]
    ) -> None:
        self.check, self.space, self.laws = check, space, laws
        self.brain, self.expectation = check.outcomes.brain, check.expectation
        self.record = record = self.brain.record
        self.clauses, expectation = [each.flat for each in clauses], check.expectation

        self.terms = terms = Terms(self.space)
        self.law_steps = [terms.add(law) for law in self.laws]
        self.when_steps = [terms.add(part) for part in conjuncts(expectation.when.tree)]
        self.clause_steps = [[*map(terms.add, each.conditions)] for each in self.clauses]
        # By clause and row: its guard's step, and its term's coordinate.
        self.row_parts = [
            [
                (row.guard and terms.add(row.guard), row.term and terms.coordinate(row.term))
                for row in each.rows
            ]
            for each in self.clauses
        ]
        terms.close()
        rows = [row for each in self.clauses for row in each.rows]
        self.rows = max((len(each.rows) for each in self.clauses), default=0)
        self.blended = self.rows + 2 * (terms.count - terms.free)  # with two for each tie
        self.sums = np.zeros((len(self.clauses), self.rows, padded(record.head.units)))
        for own, each in zip(self.sums, self.clauses, strict=True):
            for sums, row in zip(own, each.rows, strict=False):
                sums[: record.head.units] = row.sums
        self.reads_axes = any(each.reads_axes for each in self.clauses)
        self.net = NoNet(terms)
        if any(each.by_net for each in self.clauses):
            slack = max([0.0, *(row.slack for row in rows)])
            self.net = Net(record, Network(record), terms, slack)
            if self.reads_axes:
                self.net.want(slice(record.head.units - len(terms.axes), record.head.units))

        # Cuts are even in `warped`, so that an input with no bounds is cut near its usual values.
        specs = {**dict(enumerate(self.space.specs)), **terms.seen}
        usual = np.array(
            [usual_range(specs[c]) if c in specs else (-1e3, 1e3) for c in range(terms.count)]
        )
        usual[: terms.size] = [usual_range(spec) for spec in self.space.specs]
        self.usual = usual
        self.centre, self.scale = usual.mean(axis=1), np.maximum(np.ptp(usual, axis=1), 1e-30)
        # [state]: it can go past the range that the audit draws it from.
        self.wider = (self.space.allowed != np.c_[self.space.low, self.space.high]).any(axis=1)
        self.scale[terms.high - terms.low < 3 * self.scale + 3] *= 1e3
        trees = [spec.tree for spec in record.derived] + [r.tree for r in expectation.on_axes]
        self.matters = np.asarray(
            terms.sources[terms.free :].any(axis=0)
        )  # beyond its own comparisons
        self.matters[[p for p in places_in(trees) if p < terms.size]] = True
        self.matters[[c for c in terms.seen if c < terms.size]] = True

    def warped(self, values: Doubles) -> Doubles:
        return np.asarray(np.arcsinh((values.clip(-1e39, 1e39) - self.centre) / self.scale))

    def lawful(self, states: Floats) -> Flags:
        return np.asarray(joined("and", [self.expectation.when.tree, *self.laws]).evaluate(states))

    def hull(self) -> tuple[Doubles, Doubles]:
        """[coordinates] each: a box around all states where `when` holds."""
        terms, steps = self.terms, self.when_steps + self.law_steps
        low, high = terms.low.copy(), terms.high.copy()
        for step in (terms.steps[each] for each in steps):
            if step.op in ("<", "<=", ">", ">=", "=="):
                at, value = terms.coordinates[step.args[0]], np.float32(step.value)
                if ">" not in step.op:
                    high[at] = min(
                        high[at], np.nextafter(value, -np.inf) if step.op == "<" else value
                    )
                if "<" not in step.op:
                    low[at] = max(low[at], np.nextafter(value, np.inf) if step.op == ">" else value)
        return low, high
