"""Branch and bound: a box that cannot be ruled out is cut in two, until none is left."""

from __future__ import annotations

from collections import deque

import numpy as np

from npcbrain.brain.fields import Doubles, Floats
from npcbrain.prover.boxes import Boxes, Outcome, step, together
from npcbrain.prover.kernel.layout import LANES
from npcbrain.prover.problem import Problem
from npcbrain.workers import thread_map

MEMORY = 200 << 20  # Past so many bytes of open boxes it goes deep, and no longer wide.
_BATCHES = 16  # of a round. Each is a thread's job, so the result does not depend on their number.
_MOST_KEPT = 4096  # of the boxes that are left


class Search:
    def __init__(
        self, problem: Problem, low: Doubles, high: Doubles, sample: Floats | None = None
    ) -> None:
        """Within that box. The `sample` [rows, state] measures how much is proved."""
        self.problem, terms, net = problem, problem.terms, problem.net
        size, count = net.size if net else 0, len(problem.clauses)
        self.sampled = np.zeros((terms.count + size, 0))  # coordinates, then units
        if sample is not None:
            # The results are NaN, which keeps a state on both sides of a cut through them.
            whole = np.pad(
                sample, ((0, 0), (0, terms.size - sample.shape[1])), constant_values=np.nan
            )
            sums = [net.sums(sample)] if net else []
            self.sampled = np.hstack([terms.at_states(whole), *sums]).T.copy()
        roots = Boxes(
            np.arange(count),
            np.tile(low, (count, 1)),
            np.tile(high, (count, 1)),
            np.tile([[-np.inf], [np.inf], [np.nan], [np.nan]], (count, 1, size)),
            np.zeros((count, problem.blended)),
            np.packbits(np.ones((count, self.sampled.shape[1]), bool), axis=1),
            np.zeros(count),
        )
        self.open, self.stuck = deque([roots] if count else []), roots.take(slice(0))
        self._stuck_samples = np.zeros(roots.samples.shape[1], np.uint8)
        self.skipped: set[int] = set()  # coordinates of which some tiny values were left out
        self.bounded = 0  # boxes so far
        self._box_bytes = 32 * size + 16 * terms.count + 200
        cost = 300 * problem.blended * terms.count + 1
        cost += net.weights.size * max(size - 4 * LANES, 64) if net else 0
        self.batch = int(np.clip(2e9 // cost, 1, 512))  # about 20 ms of work

    @property
    def is_proved(self) -> bool:
        return not (self.open or self.stuck.number)

    def share(self) -> float:
        """Of the sampled states, those in no open box. It is short of 1, as some box is."""
        parts = (np.bitwise_or.reduce(boxes.samples) for boxes in self.open)
        left = np.unpackbits(np.bitwise_or.reduce([self._stuck_samples, *parts])).sum()
        return float(1 - max(left, 1) / max(self.sampled.shape[1], 1))

    def left(self) -> tuple[Floats, Floats]:
        """The lows and highs [boxes, state] of those with the worst bounds. NaN is absent."""
        parts, size = [self.stuck, *self.open], len(self.problem.record.state)
        order = np.argsort(np.concatenate([x.bound for x in parts]), kind="stable")[:_MOST_KEPT]
        low, high = np.concatenate([np.stack([x.low, x.high]) for x in parts], axis=1)[:, order]
        for place, flag in self.problem.terms.absences.items():
            low[low[:, flag] > 0, place] = high[low[:, flag] > 0, place] = np.nan
        return low[:, :size].astype(np.float32), high[:, :size].astype(np.float32)

    def advance(self, most: float, jobs: int = 1, memory: int = MEMORY) -> Floats:
        """One round, of at most so many boxes. Gives the states that are likeliest to break it."""
        deep = sum(boxes.number for boxes in self.open) * self._box_bytes > memory
        take, put = self.open.popleft, self.open.appendleft
        if deep:
            take, put = self.open.pop, self.open.append
        batches: list[Boxes] = []
        while self.open and most > 0 and len(batches) < _BATCHES:
            parts, room = [], int(min(self.batch, most))
            while self.open and room:
                parts.append(take())
                if parts[-1].number > room:
                    put(parts[-1].take(slice(room, None)))
                    parts[-1] = parts[-1].take(slice(room))
                room -= parts[-1].number
            batches.append(together(parts))
            most -= batches[-1].number
            self.bounded += batches[-1].number
        outcomes = thread_map(self._step, batches[::-1] if deep else batches, jobs)
        for halves, stuck, _, skipped in outcomes:
            self.open += [halves] if halves.number else []
            self.skipped.update(map(int, skipped))
            self._stuck_samples |= np.bitwise_or.reduce(stuck.samples)
            if stuck.number and self.stuck.number < _MOST_KEPT:
                self.stuck = together([self.stuck, stuck])
        return np.concatenate([each.suspects for each in outcomes])

    def _step(self, boxes: Boxes) -> Outcome:
        with np.errstate(all="ignore"):  # Each thread has its own setting.
            return step(self.problem, self.sampled, boxes)
