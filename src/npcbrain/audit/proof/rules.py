"""The clauses that need no net, settled by logic. What that cannot settle is left to the boxes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from itertools import accumulate
from operator import or_

import numpy as np

from npcbrain.audit.expectations import Check
from npcbrain.audit.regions import Point, Regions, Undecided, both
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.intervals import value_range
from npcbrain.brain.expressions.tree import ARITHMETIC, FUNCTIONS, Node, all_of
from npcbrain.brain.fields import Floats
from npcbrain.brain.ranges import tree_range
from npcbrain.prover.clauses import EVERYWHERE, Clause

_MOST_NAMED = 10  # clauses of one expectation for which a state is looked for
_TRIES = 3  # points of a clause


def in_range(space: Space, states: Floats) -> Floats:
    """Those that have only values which a proof covers."""
    inside = (states >= space.allowed[:, 0]) & (states <= space.allowed[:, 1])
    inside &= ~space.whole | (states == np.round(states))
    inside |= np.isnan(states) & np.isnan(space.special)
    return np.asarray(states[inside.all(axis=1)])


class Logic:
    """For the given clauses of one brain, and any with the same conditions."""

    def __init__(self, space: Space, laws: Sequence[Node], clauses: Sequence[Clause]) -> None:
        self.space, self.lawful, record = space, all_of(laws), space.record
        trees = {id(tree): tree for each in clauses for tree in each.of_state}
        trees |= {id(rule.tree): rule.tree for rule in (EVERYWHERE, *record.rules)}
        self.regions = Regions(record, trees.values(), space.allowed)
        terms = (x for each in self.regions.subjects if each.tree for x in each.tree.walk())
        self.is_exact = not any(map(self._may_be_nan, terms))
        self._earlier: dict[int, list[int]] = {}  # by `id` of some claims: the boxes before each

    def _may_be_nan(self, term: Node) -> bool:
        """By an overflow, with none of its values absent. `Regions` leaves that out."""
        if term.op not in ARITHMETIC | FUNCTIONS:
            return False
        ends = np.array([tree_range(arg, self.regions.ranges) for arg in term.args])[..., None]
        return bool(
            value_range(term.op, [*np.where(abs(ends) > 3.4e38, ends * np.inf, ends)])[2][0]
        )

    def _search(self, clause: Clause) -> Point | int | None:
        """As `Regions.search`, or None if that gives up."""
        regions, (claims, number) = self.regions, clause.turn
        if id(claims) not in self._earlier:
            added = (regions.add(regions.box(claim)) for claim in claims)
            self._earlier[id(claims)] = list(accumulate(added, or_, initial=0))
        box = reduce(both, map(regions.box, (*clause.of_state, *claims[number : number + 1])))
        with suppress(Undecided):
            return regions.search(box, self._earlier[id(claims)][number], regions.usual)
        return None

    def is_empty(self, clause: Clause) -> bool:
        """Only if that is certain."""
        return self.is_exact and isinstance(self._search(clause), int)

    def settle(self, check: Check, clauses: Sequence[Clause]) -> tuple[Floats, list[Clause]]:
        """States [rows, state] that break it, as `decide` confirms, and the clauses that may."""
        found, left = [np.empty((0, len(self.space.low)), np.float32)], []
        for clause in (each for each in clauses if not self.is_empty(each)):
            left.append(clause)
            for _ in range(0 if clause.rows else _TRIES):
                point = self._search(clause)
                if not isinstance(point, dict) or (state := self.regions.state(point)) is None:
                    continue
                states = np.vstack([state, self.space.memories.settled(state[None])])
                states = in_range(self.space, states[self.lawful.evaluate(states)])
                if len(states := check.breaking(states)):
                    found.append(states[-1:])
                    break
            if len(found) > _MOST_NAMED:
                break
        return np.concatenate(found), left
