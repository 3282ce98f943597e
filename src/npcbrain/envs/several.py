"""Several processes of a game whose copies are its agents, as one game."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.envs.game import Game, Step

_APART = 1_000_003  # between the processes' seeds


class Several(Game):
    """A thread waits for each process, so they step side by side."""

    def __init__(self, start: Callable[[int], Game], processes: int, seed: int) -> None:
        self.parts, self._threads = [start(seed)], ThreadPoolExecutor(processes)
        first = self.parts[0]
        self.parts += self._threads.map(start, [seed + n * _APART for n in range(1, processes)])
        if any((x.inputs, x.head) != (first.inputs, first.head) for x in self.parts):
            self.close()
            raise UserError(f"The processes of {first.name} differ in what they observe or do.")
        super().__init__(first.name, sum(x.count for x in self.parts), first.spaces, first.metadata)
        self.restarts, self.can_pause = first.restarts, False

    def reset(self, seed: int) -> Step:
        return self._joined(Game.reset, [seed + n * _APART for n in range(len(self.parts))])

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        assert results is not None
        ends = np.cumsum([part.count for part in self.parts])
        self.steps += self.count
        return self._joined(type(self.parts[0]).step, np.split(results, ends[:-1]))

    def _joined(self, move: Callable[[Game, Any], Step], given: Sequence[Any]) -> Step:
        for part in self.parts:
            part.limit = self.limit
        steps = list(self._threads.map(move, self.parts, given))
        self.has_ended = any(part.has_ended for part in self.parts)
        self.has_masked = any(part.has_masked for part in self.parts)
        if self.has_masked:
            free = (np.ones((part.count, self.head.units), bool) for part in self.parts)
            steps = [
                x._replace(mask=x.mask if x.mask is not None else m)
                for x, m in zip(steps, free, strict=True)
            ]
        return Step._make(
            None if own[0] is None else np.concatenate(own) for own in zip(*steps, strict=True)
        )

    def close(self) -> None:
        list(self._threads.map(lambda part: part.close(), self.parts))
        self._threads.shutdown()
