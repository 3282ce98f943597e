"""The search for a counter-example: a sample, and then descent from its narrowest states."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.audit.outcomes import Shortlist
from npcbrain.audit.proof.problem import Problem
from npcbrain.audit.proof.terms import Reading
from npcbrain.audit.solver import rounded
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.unbounded import is_unbounded

SAMPLES = 1024
_ROUNDS, _PLACES = 16, 32  # of a descent; it probes so many places in a round


class Attack:
    """Keeps up to `examples` states that break the expectation, and as many that nearly do."""

    def __init__(
        self, problem: Problem, low: Doubles, high: Doubles, examples: int, seed: int
    ) -> None:
        self.problem, self.random = problem, np.random.default_rng(seed)
        terms, space = problem.terms, problem.space
        self.broken, self.close = (Shortlist(examples, terms.size) for _ in range(2))
        low, high = low[None].copy(), high[None].copy()
        Reading(terms, low, high)
        self.low, self.high = low[0, : terms.size], high[0, : terms.size]
        self.whole = terms.whole[: terms.size]
        # The part that is sampled: less `never`, and near the usual values where there is no bound.
        usual_low, usual_high = problem.usual[: terms.size].T
        self.unbounded = problem.wider | [is_unbounded(spec) for spec in space.specs]
        span = usual_high - usual_low
        self.first = np.maximum(self.low, np.minimum(usual_low, self.high - span))
        self.last = np.minimum(self.high, np.maximum(usual_high, self.low + span))

    def sample(self) -> Floats:
        """States where `when` holds, spread evenly where that is feasible."""
        problem, space, random = self.problem, self.problem.space, self.random
        shape = 4 * SAMPLES, len(self.low)
        states = self.first + random.random(shape) * (self.last - self.first + self.whole)
        states = np.where(self.whole, np.floor(states), rounded(states, self.first, self.last))
        special = space.has_special & (random.random(shape) < 0.15)
        states = np.where(special, space.special, states).astype(np.float32)
        drawn = space.memories.settled(states)
        states = drawn[problem.lawful(drawn)][:SAMPLES]
        if len(states) < SAMPLES // 8:
            more = space.meeting(problem.expectation.when.tree, SAMPLES // 2)
            if problem.wider.any():
                more = np.concatenate([more, space.memories.settled(self.far(drawn))])
            states = np.concatenate([states, more[problem.lawful(more)]])[:SAMPLES]
        return np.asarray(states)

    def far(self, states: Floats) -> Floats:
        """The same with some values at the ends of their ranges, or far out if there are none."""
        shares = self.random.uniform(0, 1, (len(states), 1))
        ends = np.where(self.random.random(states.shape) < 0.5, self.first, self.last)
        ends = np.where(self.unbounded, states * 10 ** (4 * shares), ends)
        moved = np.where(self.random.random(states.shape) < shares, ends, states)
        return self._held(moved)

    def _held(self, states: Any) -> Floats:
        states = np.where(self.whole, np.round(states), states).clip(self.low, self.high)
        return np.asarray(states, np.float32)

    def _in_range(self, states: Floats) -> Any:
        space = self.problem.space
        inside = (states >= space.allowed[:, 0]) & (states <= space.allowed[:, 1])
        inside &= ~self.whole | (states == np.round(states))
        inside |= np.isnan(states) & np.isnan(space.special)
        return inside.all(axis=1)

    def margins(self, states: Floats) -> Doubles:
        """[rows]: by how much the expectation holds, by the rows; infinite outside `when`."""
        problem, known = self.problem, dict[int, Any]()
        sums = problem.net.sums(states)[-1]
        # Conditions on axes are left to the rows.
        both = np.pad(states, ((0, 0), (0, problem.record.head.units)))

        def holds(node: Any) -> Any:
            if id(node) not in known:
                known[id(node)] = node.evaluate(both)
            return known[id(node)]

        margins = np.full(len(states), np.inf)
        for clause, matrix in zip(problem.clauses, problem.sums, strict=True):
            best = np.full(len(states), -np.inf if clause.rows else 0.0)
            values = matrix[:, : sums.shape[1]] @ sums.T
            for row, value in zip(clause.rows, values, strict=False):
                value += row.constant + (holds(row.term) if row.term else 0)
                counts = holds(row.guard) if row.guard and not clause.reads_axes else True
                np.fmax(best, value, out=best, where=counts)
            for condition in () if clause.reads_axes else clause.conditions:
                best[~holds(condition)] = np.inf
            np.fmin(margins, best, out=margins)
        return np.where(problem.lawful(states), margins, np.inf)

    def breaking(self, states: Floats) -> Floats:
        """Those that `decide` confirms."""
        problem = self.problem
        if problem.laws and problem.record.memory:
            states = np.concatenate([states, problem.space.memories.settled(states)])
        states = problem.check.breaking(states)
        return states[problem.lawful(states) & self._in_range(states)] if len(states) else states

    def note(self, states: Floats) -> Doubles:
        """Tries them, and gives their margins."""
        if len(broken := self.breaking(states)):
            self.broken.add(broken, np.ones(len(broken), bool), -self.margins(broken))
        margins = self.margins(states)
        self.close.add(states, (margins < np.inf) & self._in_range(states), -margins)
        return margins

    def descend(self, states: Floats, reach: float, starts: int = 12) -> None:
        """From the narrowest, along a gradient that is measured over each move's own length.

        So it sees steps, whole numbers and the edges of rules, which have no derivative. The first
        move is a share `reach` of each range.
        """
        margins = self.note(states)
        order = np.argsort(margins, kind="stable")[: max(starts, min(self.broken.room, 64))]
        order = order[margins[order] < np.inf]
        states, margins, rows = states[order], margins[order], np.arange(len(order))
        free = np.flatnonzero(self.problem.matters & (self.low < self.high))
        if len(self.broken.states) >= self.broken.room or not len(states) or not len(free):
            return
        lengths, visited = np.full((len(states), 1), reach), []
        for _ in range(_ROUNDS):
            places = self.random.permutation(free)[:_PLACES]
            steps = np.maximum(lengths * (self.last - self.first), self.whole)[:, None]
            moves = np.eye(len(self.low))[places] * steps  # [starts, places, state]
            moves = np.concatenate([moves, -moves], axis=1)
            probes = self._held(states[:, None] + moves)
            gains = self._margins_of(probes) - margins[:, None]
            # All moves that gain at once, by their sign and by their gain; and the best alone.
            gained = np.nan_to_num(-gains, neginf=0, posinf=1).clip(0)
            blends = np.stack(
                [gained > 0, gained / (gained.max(axis=1, keepdims=True) + 1e-300)], 1
            )
            tried = self._held(states[:, None] + blends @ moves)
            tried = np.concatenate([tried, probes[rows, gains.argmin(axis=1), None]], axis=1)
            found = self._margins_of(tried)
            best = found.argmin(axis=1)
            better = found[rows, best] < margins
            states = np.where(better[:, None], tried[rows, best], states)
            margins = np.minimum(margins, found[rows, best])
            lengths *= np.where(better, 0.9, 0.35)[:, None]
            visited.append(states)
        self.note(np.concatenate(visited))

    def _margins_of(self, states: Floats) -> Doubles:
        return self.margins(states.reshape(-1, states.shape[-1])).reshape(states.shape[:-1])
