"""One expectation of one brain, laid out for the search."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from npcbrain.brain.expressions.tree import Node, places_in
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import usual_range
from npcbrain.prover.clauses import Clause
from npcbrain.prover.net import Net, padded
from npcbrain.prover.terms import Reading, Terms, after


def _conjuncts(node: Node) -> Iterator[Node]:
    if node.op == "and":
        yield from (part for arg in node.args for part in _conjuncts(arg))
    else:
        yield node


class Problem:
    """Whether one of the clauses holds a state that keeps the `laws`. All of them imply `when`."""

    def __init__(
        self, record: Record, when: Node, clauses: Sequence[Clause], laws: Sequence[Node]
    ) -> None:
        self.record, self.clauses = record, clauses
        self.terms = terms = Terms(record)
        self.laws = [part for law in laws for part in _conjuncts(law)]
        self.law_steps = [terms.add(law) for law in self.laws]
        self.when_steps = [terms.add(part) for part in _conjuncts(when)]
        self.clause_steps = [[*map(terms.add, each.with_turn)] for each in clauses]
        rows = [row for each in clauses for row in each.rows]
        for row in rows:
            if row.guard:
                terms.add(row.guard)
        terms.close()
        self.rows = max((len(each.rows) for each in clauses), default=0)
        self.blended = self.rows + 2 * (terms.count - terms.free)  # with two for each tie
        sums = np.zeros((len(clauses), self.rows, record.head.units))
        for own, each in zip(sums, clauses, strict=True):
            own[: len(each.rows)] = [row.sums for row in each.rows] or 0
        self.sums, self.net = padded(sums), Net(record, terms) if rows else None
        self.linked = [row.link.place for row in rows if row.link]

        # Cuts are even in `warped`, so that an input with no bounds is cut near its usual values.
        self.usual = np.c_[terms.low, terms.high]
        self.usual[terms.free :] = -1e3, 1e3
        for c, spec in (*terms.seen.items(), *enumerate(record.state)):
            self.usual[c] = np.array(usual_range(spec), np.float32)
        self.centre, self.scale = (
            self.usual.mean(axis=1),
            np.maximum(np.ptp(self.usual, axis=1), 1e-30),
        )
        self.scale[terms.high - terms.low < 3 * self.scale + 3] *= 1e3
        # [places]: it matters beyond its own comparisons, and roughly how much it does to the net.
        self.matters = np.asarray(
            terms.sources[[*terms.seen, *range(terms.free, terms.count)]].any(axis=0)
        )
        self.matters[places_in(spec.tree for spec in record.derived) + self.linked] = True
        self.influence = np.zeros(terms.size)
        if self.net:
            self.influence = self.net.influence[: terms.size] / (self.net.influence.max() or 1)
        self.influence[self.linked] = 1

    def warped(self, values: Doubles) -> Doubles:
        return np.asarray(np.arcsinh((values.clip(-1e39, 1e39) - self.centre) / self.scale))

    def hull(self) -> tuple[Doubles, Doubles]:
        """[coordinates] each: a box around all states where `when` holds."""
        terms = self.terms
        low, high = terms.low.copy(), terms.high.copy()
        for op, args, value in (terms.steps[each] for each in self.when_steps + self.law_steps):
            if op in ("<", "<=", "=="):
                c = terms.coordinates[args[0]]
                high[c] = min(high[c], after(value, -np.inf) if op == "<" else value)
            if op in (">", ">=", "=="):
                c = terms.coordinates[args[0]]
                low[c] = max(low[c], after(value) if op == ">" else value)
        Reading(terms, low[None], high[None])
        return low, high
