"""The clauses that need no net, settled by logic. What that cannot settle is left to `search`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from npcbrain.audit.conditions import holds
from npcbrain.audit.expectations import Check
from npcbrain.audit.proof.clauses import EVERYWHERE, Clause
from npcbrain.audit.regions import Box, Regions, Undecided, both
from npcbrain.audit.space import Space
from npcbrain.brain.expressions.intervals import value_range
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Floats

MOST_NAMED = 10  # clauses of one expectation for which a state is looked for
_TRIES = 3  # points of a clause


class Settled(NamedTuple):
    states: Floats  # [rows, state] that break it
    open: list[Clause]  # those that may hold states too


def _may_overflow(trees: Iterable[Node], space: Space) -> bool:
    """Whether a term can be NaN with none of its values absent, which `Regions` leaves out."""
    found = False

    def ends(node: Node) -> Any:
        nonlocal found
        if not node.args:
            own = [node.value] * 2 if node.index is None else space.allowed[node.index]
            return np.array(own)[:, None]
        args = [ends(arg) for arg in node.args]
        if node.is_condition or node.op == "flag":
            return np.array([[0.0], [1.0]])
        if node.op == "if":
            return np.sort(np.concatenate(args[1:]), axis=0)[[0, -1]]
        *range_, nan = value_range(node.op, args)
        found |= bool(nan[0])
        return np.array(range_)

    for tree in trees:
        ends(tree)
    return found


class Logic:
    """For the given clauses of one brain, and any with the same conditions."""

    def __init__(self, space: Space, laws: Sequence[Node], clauses: Sequence[Clause]) -> None:
        self.space, self.laws, record = space, laws, space.record
        # A guessed range bounds a proof, as long as the net sees that input.
        inputs = tuple(spec.model_copy(update={"declared": spec.bounded}) for spec in record.inputs)
        trees = {id(tree): tree for each in clauses for tree in self._of_state(each)}
        trees |= {id(rule.tree): rule.tree for rule in (EVERYWHERE, *record.rules)}
        self.regions = Regions(record.model_copy(update={"inputs": inputs}), trees.values())
        self.within = both(self.regions.in_range, self.regions.listed)
        terms = [each.tree for each in self.regions.subjects if each.tree and each.tree.args]
        self.is_exact = not _may_overflow(terms, space)
        self._earlier: dict[int, list[int]] = {}  # by `id` of some claims: the boxes before each
        for clause in clauses:  # `Regions` searches fastest once it has all its boxes.
            self._region(clause)

    @staticmethod
    def _of_state(clause: Clause) -> Sequence[Node]:
        return clause.conditions[:-1] if clause.reads_axes else clause.conditions

    def _region(self, clause: Clause) -> tuple[Box, int]:
        """Its box, and those that it avoids."""
        regions, (claims, number) = self.regions, clause.turn
        if id(claims) not in self._earlier:
            added = (regions.add(regions.box(claim)) for claim in claims)
            self._earlier[id(claims)] = list(accumulate(added, or_, initial=0))
        boxes = map(regions.box, (*self._of_state(clause), *claims[number : number + 1]))
        return reduce(both, boxes), self._earlier[id(claims)][number]

    def is_empty(self, clause: Clause) -> bool:
        """Only if that is certain."""
        with suppress(Undecided):
            found = self.regions.search(*self._region(clause), self.within)
            return self.is_exact and isinstance(found, int)
        return False

    def lawful_states(self, clause: Clause) -> Floats:
        """[rows, state]: some that are likely to be in it."""
        found = [np.empty((0, len(self.space.low)), np.float32)]
        with suppress(Undecided):
            point = self.regions.search(*self._region(clause), self.within)
            if not isinstance(point, int) and (state := self.regions.state(point)) is not None:
                found += [state[None], self.space.memories.settled(state[None])]
        states = np.concatenate(found)
        inside = ~(states < self.space.allowed[:, 0]) & ~(states > self.space.allowed[:, 1])
        return states[inside.all(axis=1) & holds([EVERYWHERE.tree, *self.laws], states)]

    def settle(self, check: Check, clauses: Sequence[Clause]) -> Settled:
        """`decide` confirms each state."""
        found, left = [np.empty((0, len(self.space.low)), np.float32)], []
        for clause in (each for each in clauses if not self.is_empty(each)):
            left.append(clause)
            for _ in range(0 if clause.by_net else _TRIES):
                if len(states := check.breaking(self.lawful_states(clause))):
                    found.append(states[-1:])
                    break
            if len(found) > MOST_NAMED:
                break
        return Settled(np.concatenate(found), left)
