"""Several processes of a game, as one game."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.envs.game import TRAITS, Game, Step

_APART = 1_000_003  # between the processes' seeds


def open_several(start: Callable[[int], Game], processes: int, seed: int) -> Game:
    """The first starts alone, since it may have to import a project."""
    parts = [start(seed)]
    with ThreadPoolExecutor(processes) as threads:
        parts += threads.map(start, [seed + n * _APART for n in range(1, processes)])
    game = Several(parts)
    described = [[(x.side, x.inputs, x.head) for x in (part, *part.others)] for part in parts]
    if any(each != described[0] for each in described):
        game.close()
        raise UserError(f"The processes of {game.name} differ in what they observe or do.")
    game.others = [Several(own) for own in zip(*(part.others for part in parts), strict=True)]
    return game


class Several(Game):
    """A thread waits for each process, so they step side by side."""

    def __init__(self, parts: Sequence[Game]) -> None:
        first = parts[0]
        super().__init__(first.name, sum(part.count for part in parts), first.kind)
        vars(self).update({name: getattr(first, name) for name in TRAITS})
        self.parts, self.threads = parts, ThreadPoolExecutor(len(parts))
        self._ends = np.cumsum([part.count for part in parts])[:-1]

    def join(
        self,
        brain: Brain | None,
        rivals: Sequence[Brain | None] = (),
        partners: Mapping[str, Brain] | None = None,
    ) -> None:
        for part in self.parts if self.has_others else ():
            part.join(brain, rivals, partners)

    def outcomes(self) -> list[list[float]]:
        return [list(chain(*own)) for own in zip(*(x.outcomes() for x in self.parts), strict=True)]

    def filled(self, episodes: int) -> int:
        """A process in which no copy is needed stands still."""
        return self.parts[0].filled(episodes)

    def reset(self, seed: int) -> Step:
        seeds = (seed + n * _APART for n in range(len(self.parts)))
        self._now = list(self.threads.map(lambda part, own: part.reset(own), self.parts, seeds))
        return self._joined()

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        assert results is not None
        needed = np.ones(self.count, bool) if needed is None else needed
        given = (np.split(array, self._ends) for array in (results, needed))
        self._now = list(self.threads.map(self._step, self.parts, self._now, *given))
        return self._joined()

    def _step(self, part: Game, before: Step, results: Doubles, needed: Flags) -> Step:
        if not needed.any():
            return Step.first(*before[:2])._replace(ended=needed, played=results)
        part.limit = self.limit
        return part.step(results, needed)

    def tally(self) -> None:
        self.steps = sum(part.steps for part in self.parts)
        self.has_ended = any(part.has_ended for part in self.parts)
        self.has_masked = any(part.has_masked for part in self.parts)

    def _joined(self) -> Step:
        self.tally()
        steps: list[Any] = self._now
        if self.has_masked:
            free = np.ones((self.count, self.head.units), bool)
            steps = [x._replace(mask=free[: len(x.inputs)]) if x.mask is None else x for x in steps]
        return Step._make(
            None if own[0] is None else np.concatenate(own) for own in zip(*steps, strict=True)
        )

    def close(self) -> None:
        with ThreadPoolExecutor(len(self.parts)) as threads:  # Its own may be in a rollout.
            list(threads.map(lambda part: part.close(), self.parts))
