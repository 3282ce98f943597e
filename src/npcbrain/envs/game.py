"""Many copies of a game that step together, and speak in rows of numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.envs.spaces import Controls, Observations

LONGEST_EPISODE = 10_000  # steps, where the game sets no limit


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


class Game:
    """`inputs` and `head` describe it as a brain's do. Its metadata may give `input_names`,
    `optional_inputs` and `action_names`; and `field_names` by list, and `picks`: for each key of
    an action that is an item's index, the name of its list."""

    restarts = True  # A reset begins an episode in each copy.
    can_pause = True  # A copy that is not needed stands still.
    against: str | None = None  # who plays the opponents, unless `join` names rivals
    has_others = False  # characters that `join` gives brains
    plays_itself = False  # Its opponents are to be the past selves of the brain that learns.
    outcomes: list[list[float]]  # against each of those rivals, from 0 to 1
    says: Mapping[str, Any] = MappingProxyType({})  # fields of a task, where the user's has none
    threshold: float | None = None  # the mean reward at which it counts as solved
    time_limit: int | None = None  # the game's own
    limit: int | None = LONGEST_EPISODE  # where we cut an episode off

    def __init__(
        self, name: str, count: int, spaces: tuple[Any, Any], metadata: Mapping[str, Any]
    ) -> None:
        self.name, self.count, self.spaces, self.metadata = name, count, spaces, metadata
        self.steps = 0  # made so far, by all copies together
        self.has_ended = False  # whether the game itself has ever ended an episode
        self.has_masked = False  # whether it has ever given a mask
        self.on_steps: Callable[[int], object] = lambda steps: None  # told of those of `play`
        self.seen = Observations(spaces[0])
        self.controls = Controls(spaces[1], metadata.get("action_names"))
        self.picks: Mapping[str, str] = metadata.get("picks", {})
        self.head = self.controls.named if self.picks else self.controls.head
        names = metadata.get("input_names") or [""] * len(self.seen.inputs)
        usual = self.seen.names if self.seen.lists else (f"x{n}" for n in range(len(names)))
        names = [name or own for name, own in zip_longest(names, usual)]
        if not len(names) == len(set(names)) == len(self.seen.inputs):
            raise UserError(f"{name} needs {len(self.seen.inputs)} different `input_names`.")
        optional = metadata.get("optional_inputs", ())
        self.inputs = tuple(
            spec.model_copy(update={"name": name, "optional": name in optional})
            for spec, name in zip(self.seen.inputs, names, strict=True)
        )
        self.fields: dict[Items, list[Input]] = {}
        for items, item in self.seen.lists.items():
            owner = names[items.length]
            called = metadata.get("field_names", {}).get(owner) or item.names
            if not len(called) == len(set(called)) == items.size:
                raise UserError(f"{name} needs {items.size} different `field_names` for {owner}.")
            self.fields[items] = [
                spec.model_copy(update={"name": own, "optional": f"{owner}.{own}" in optional})
                for spec, own in zip(item.inputs, called, strict=True)
            ]
        self._observes_mask = any(keys[:1] == ("action_mask",) for keys, _ in self.seen.parts)

    def list_at(self, column: int) -> Items | None:
        return next((items for items in self.fields if items.length == column), None)

    def join(self, brain: Brain | None, rivals: Sequence[Brain | None] = ()) -> None:
        """Before a reset of a game with further characters: the `brain` plays the allies, and the
        `rivals` share the copies' opponents. None plays at random."""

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
        inputs, mask = self._reset(seed)
        self._ages, none = np.zeros(self.count, np.int64), np.zeros(self.count, bool)
        return Step(inputs, mask, np.zeros(self.count), ~none, none, inputs, none)

    def _reset(self, seed: int) -> tuple[Floats, Flags | None]:
        raise NotImplementedError

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        """None leaves the decisions to the game's own player. A copy that is not `needed` may
        stand still."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def rows_of(self, observations: Sequence[Any]) -> Floats:
        try:
            return self.seen.rows(observations)
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(
                f"An observation of {self.name} does not fit its observation_space: {error}."
            ) from None

    def mask_of(self, observations: Sequence[Any], infos: Sequence[Any]) -> Flags | None:
        given = [e.get("action_mask") for e in (observations if self._observes_mask else infos)]
        if all(flags is None for flags in given):
            return None
        self.has_masked = True
        return np.array(list(map(self.controls.mask, given)))
