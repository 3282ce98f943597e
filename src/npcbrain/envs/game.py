"""Many copies of a game that step together, and speak in rows of numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.items import Items
from npcbrain.envs.kind import Kind, Seen

LONGEST_EPISODE = 10_000  # steps, where the game sets no limit
# What a game that stands for another takes over from it.
TRAITS = (
    *("restarts", "can_pause", "threshold", "time_limit", "limit"),
    *("has_others", "side", "rival", "against"),
)


class Step(NamedTuple):
    """A row for each copy. A copy whose episode has ended is already in its next one."""

    inputs: Floats  # what the next decision sees
    mask: Flags | None  # [copies, outputs]: what the game allows in it
    rewards: Doubles
    ended: Flags  # After a reset, all have.
    truncated: Flags  # it ended for lack of time, so its future was worth something
    last: Floats  # where it ended, its last inputs
    void: Flags  # what ended had begun before its player took over, so it is no episode to count
    played: Doubles | None = None  # [copies, results]: what the game's own player did

    @classmethod
    def first(cls, inputs: Floats, mask: Flags | None) -> Step:
        none = np.zeros(len(inputs), bool)
        return cls(inputs, mask, np.zeros(len(inputs)), ~none, none, inputs, none)


class Game:
    """As one `kind` of its characters plays it."""

    restarts = True  # A reset begins an episode in each copy.
    can_pause = True  # A copy that is not needed stands still.
    has_player = False  # of its own
    threshold: float | None = None  # the mean reward at which it counts as solved
    time_limit: int | None = None  # the game's own
    limit: int | None = LONGEST_EPISODE  # where we cut an episode off

    # With further characters, to which `join` gives brains:
    has_others = False
    side = ""  # the name of this kind
    others: Sequence[Game] = ()  # the same game for each further side that is to learn
    rival: str | None = None  # the side whose past selves are to be its opponents
    against: str | None = None  # who plays the opponents otherwise

    def __init__(self, name: str, count: int, kind: Kind) -> None:
        self.name, self.count, self.kind = name, count, kind
        self.inputs, self.fields, self.head = kind.inputs, kind.fields, kind.head
        self.steps = 0  # made so far, by all copies together
        self.has_ended = False  # whether the game itself has ever ended an episode
        self.has_masked = False  # whether it has ever given a mask
        self.on_steps: Callable[[int], object] = lambda steps: None  # told of those of `play`

    def list_at(self, column: int) -> Items | None:
        return next((items for items in self.fields if items.length == column), None)

    def join(
        self,
        brain: Brain | None,
        rivals: Sequence[Brain | None] = (),
        partners: Mapping[str, Brain] | None = None,
    ) -> None:
        """Before a reset. The `brain` plays the allies of its kind, the `rivals` share the
        opponents, and from now on the `partners` play their sides. None plays at random."""

    def outcomes(self) -> list[list[float]]:
        """Against each of the rivals since they joined, from 0 to 1."""
        return []

    def filled(self, episodes: int) -> int:
        """As many as can be played in the time of these."""
        return episodes if self.can_pause else -(-episodes // self.count) * self.count

    @contextmanager
    def cut_at(self, steps: int | None) -> Iterator[None]:
        """Meanwhile, no episode is longer."""
        limit = self.limit
        self.limit = min(filter(None, (limit, steps)), default=None)
        try:
            yield
        finally:
            self.limit = limit

    def reset(self, seed: int) -> Step:
        raise NotImplementedError

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        """None leaves the decisions to the game's own player. A copy that is not `needed` may
        stand still."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Moved(NamedTuple):
    """What the copies that were asked have made of a step, in their order."""

    rewards: Doubles
    terminated: Doubles  # 1 or 0
    truncated: Doubles
    played: Doubles | None = None  # by the game's own player


class SeparateCopies(Game):
    """Each copy is reset and stepped by itself. Episode n of a seed is reset with `seed + n`, where
    copy i plays the episodes i, i + count and so on."""

    def _begin(self, copies: list[int]) -> None:
        """Resets them with their `_seeds`, and sets what they see `_now`."""
        raise NotImplementedError

    def _move(self, copies: list[int], results: Doubles | None) -> Moved:
        """Takes a row for each of them, and sets what they see `_now`."""
        raise NotImplementedError

    def _observe(self) -> tuple[Floats, Flags | None]:
        inputs, mask = self.kind.observe(self._now)
        self.has_masked |= mask is not None
        return inputs, mask

    def reset(self, seed: int) -> Step:
        self._seeds, self._ages = seed + np.arange(self.count), np.zeros(self.count, np.int64)
        self._now: list[Seen] = [(None, {})] * self.count
        self._begin(list(range(self.count)))
        return Step.first(*self._observe())

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        copies = np.arange(self.count) if needed is None else np.flatnonzero(needed)
        moved = self._move(copies.tolist(), None if results is None else results[copies])
        rewards, (terminal, ended, void) = np.zeros(self.count), np.zeros((3, self.count), bool)
        rewards[copies], terminal[copies], ended[copies] = moved[:3]
        if not np.isfinite(rewards).all():
            raise UserError(f"{self.name} gave a reward that is not finite. Mend the game.")
        if moved.played is not None:
            results = np.zeros((self.count, moved.played.shape[1]))
            results[copies] = moved.played
        ended |= terminal
        self.has_ended = self.has_ended or bool(ended.any())
        self.steps += len(copies)
        self._ages[copies] += 1
        ended[copies] |= self._ages[copies] >= (self.limit or np.inf)
        if not ended.any():
            inputs, mask = self._observe()
            return Step(inputs, mask, rewards, ended, ended, inputs, void, results)
        again = np.flatnonzero(ended).tolist()
        finals = self.kind.observe([self._now[copy] for copy in again])[0]
        self._ages[ended] = 0
        self._seeds[ended] += self.count
        self._begin(again)
        inputs, mask = self._observe()
        last = inputs.copy()
        last[ended] = finals
        return Step(inputs, mask, rewards, ended, ended & ~terminal, last, void, results)
