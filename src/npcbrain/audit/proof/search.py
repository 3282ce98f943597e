"""Branch and bound: a box that cannot be ruled out is cut in two, until none is left."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from npcbrain.audit.proof.attack import SAMPLES, Attack
from npcbrain.audit.proof.boxes import Boxes, Outcome, step, together
from npcbrain.audit.proof.kernel.layout import LANES
from npcbrain.audit.proof.problem import Problem
from npcbrain.brain.fields import Doubles, Floats

MEMORY = 200 << 20  # Past so many bytes of open boxes it goes deep, and no longer wide.
_BATCHES = 16  # of a round. Each is a thread's job, so the result does not depend on their number.
_MOST_KEPT = 4096


class Search:
    def __init__(
        self,
        problem: Problem,
        low: Doubles,
        high: Doubles,
        examples: int,
        seed: int,
        descends: bool = True,
    ) -> None:
        self.descends = descends
        self.problem, terms, net = problem, problem.terms, problem.net
        self.attack = Attack(problem, low, high, examples, seed)
        self.sampled = np.zeros((terms.count + net.size, 0))  # coordinates, then units
        count = len(problem.clauses)
        roots = Boxes(
            np.arange(count),
            np.tile(low, (count, 1)),
            np.tile(high, (count, 1)),
            net.fresh_units(count),
            np.zeros((count, problem.blended)),
            np.full((count, SAMPLES // 8), 255, np.uint8),
            np.zeros(count),
        )
        self.open = deque([roots] * bool(count))
        self.stuck, self.is_stuck = roots.take(slice(0)), False
        self.stuck_samples = np.zeros(SAMPLES // 8, np.uint8)
        self.skipped: set[int] = set()
        self.bounded, self._next_descent, self._starts = 0, 256, list[Floats]()
        self._box_bytes = 16 * net.size + 16 * terms.count + 200
        # About 20 ms of work, in memory that stays in bounds.
        cost = (
            len(net.weights) * max(net.size - 4 * LANES, 64) + 300 * problem.blended * terms.count
        )
        self.batch = int(np.clip(2e9 // cost, 1, 512))

    def look(self, known: Floats | None) -> None:
        """For a counter-example, before any bound."""
        attack, problem = self.attack, self.problem
        states = attack.sample()
        sums = (np.pad(z, ((0, 0), (0, -z.shape[1] % LANES))) for z in problem.net.sums(states))
        features = np.zeros((len(states), problem.net.starts[1]))
        self.sampled = np.hstack([problem.terms.at_states(states), features, *sums]).T.copy()
        given = [] if known is None else [known[problem.lawful(known)][: 16 * SAMPLES]]
        self._try(np.concatenate([*given, states, attack.far(states)]), reach=0.25)

    def _try(self, states: Floats, reach: float) -> None:
        if self.descends:
            self.attack.descend(states, reach)
        else:
            self.attack.note(states)

    @property
    def is_broken(self) -> bool:
        return bool(len(self.attack.broken.states))

    @property
    def is_over(self) -> bool:
        return self.is_broken or not self.open

    @property
    def is_proved(self) -> bool:
        return not (self.open or self.is_stuck or self.is_broken)

    def finish(self, work: int) -> None:
        """On one thread, with at most so many boxes."""
        while not self.is_over and self.bounded < work:
            self.advance(map, lambda: False, work - self.bounded)

    def share(self) -> float:
        """Of the sampled states, those in no open box. It is short of 1, as some box is."""
        parts = (np.bitwise_or.reduce(boxes.samples, axis=0) for boxes in self.open)
        bits = np.unpackbits(np.bitwise_or.reduce([self.stuck_samples, *parts], axis=0))
        count = self.sampled.shape[1]
        return min(1 - float(bits[:count].mean()), 1 - 1 / (count + 1)) if count else 0.0

    def left(self) -> tuple[Floats, Floats]:
        """The lows and highs [boxes, state] of those with the worst bounds."""
        parts, terms = [self.stuck, *self.open], self.problem.terms
        order = np.argsort(np.concatenate([x.bound for x in parts]), kind="stable")[:_MOST_KEPT]
        low, high = np.concatenate([np.stack([x.low, x.high]) for x in parts], axis=1)[:, order]
        for place, flag in terms.absences.items():
            low[low[:, flag] > 0, place] = high[low[:, flag] > 0, place] = np.nan
        return low[:, : terms.size].astype(np.float32), high[:, : terms.size].astype(np.float32)

    def advance(
        self,
        run: Callable[..., Iterable[Any]],
        is_late: Callable[[], bool],
        most: int,
        memory: int = MEMORY,
    ) -> None:
        """One round, of at most so many boxes. `run` is like `map`."""
        deep = sum(boxes.number for boxes in self.open) * self._box_bytes > memory
        take, put = (
            (self.open.pop, self.open.append) if deep else (self.open.popleft, self.open.appendleft)
        )
        batches: list[Boxes] = []
        while self.open and most > 0 and len(batches) < _BATCHES:
            parts, room = [], min(self.batch, most)
            while self.open and room:
                parts.append(take())
                if parts[-1].number > room:
                    put(parts[-1].take(slice(room, None)))
                    parts[-1] = parts[-1].take(slice(room))
                room -= parts[-1].number
            batches.append(together(parts))
            most -= batches[-1].number

        def job(boxes: Boxes | None) -> Outcome | None:
            with np.errstate(all="ignore"):
                if boxes is None:
                    self.attack.descend(self.attack.far(self.attack.sample()), 0.25, starts=32)
                    return None
                if is_late():
                    return Outcome(boxes)
                return step(self.problem, self.attack, self.sampled, boxes)

        # In a long search, one job of each round is to look for a counter-example afresh.
        afresh = [None] * (self.descends and self.bounded > 4096 and len(batches) == _BATCHES)
        jobs = [*afresh, *batches[:: -1 if deep else 1]]
        for outcome in filter(None, list(run(job, jobs))):
            self.open += [outcome.open] * bool(outcome.open.number)
            self.skipped.update(outcome.skipped)
            self.bounded += outcome.bounded
            self._starts += [] if outcome.tried is None else [outcome.tried]
            if outcome.stuck and outcome.stuck.number:
                self.is_stuck = True
                self.stuck_samples |= np.bitwise_or.reduce(outcome.stuck.samples, axis=0)
                if self.stuck.number < _MOST_KEPT:
                    self.stuck = together([self.stuck, outcome.stuck])
            if outcome.tried is not None and len(self.attack.breaking(outcome.tried[:1])):
                self._next_descent = 0
        if self._starts and (
            self.bounded >= self._next_descent or (self.is_stuck and not self.open)
        ):
            starts, self._starts = np.concatenate(self._starts[-256:]), []
            self._try(starts, reach=0.05)
            self._next_descent = self.bounded + min(max(self.bounded, 1024), 64 * self.batch)
