"""A game with several characters, as one *side* of them sees it: who plays all the others."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Doubles, Flags
from npcbrain.envs import brains_by_side
from npcbrain.envs.game import Game

_OPPOSED = -0.3  # a correlation of rewards


class Roles(NamedTuple):
    """The arguments of a game that are ours, and not the game's."""

    side: str | None = None  # It alone learns.
    against: str | None = None  # a brain for all others but its allies, or `random`

    @classmethod
    def split(cls, kwargs: Mapping[str, Any]) -> tuple[Roles, dict[str, Any]]:
        side, against = (str(kwargs[key]) if key in kwargs else None for key in cls._fields)
        rest = {key: value for key, value in kwargs.items() if key not in cls._fields}
        return cls(side, against), rest

    @property
    def all_learn(self) -> bool:
        return self.side is None and self.against is None


def no_side(game: str, side: str, names: Iterable[Any]) -> UserError:
    return UserError(f"{game} has no side {side!r}. It has {listing(map(str, names))}.")


def opposed(rewards: Doubles, if_unknown: bool = False) -> Flags:
    """[rows, players] of random play → [players, players]: their rewards go against each other."""
    with np.errstate(all="ignore"):
        alike = np.nan_to_num(np.atleast_2d(np.corrcoef(rewards.T)), nan=-if_unknown)
    return np.asarray((alike < _OPPOSED) & ~np.eye(len(alike), dtype=bool))


def outcome(own: float, theirs: Iterable[float]) -> float:
    """1 for a win, a half for a draw and 0 for a loss, by the rewards of an episode."""
    return float(np.sign(own - max(theirs, default=0)) + 1) / 2


class Sided(Game):
    def _cast(self, side: str, sides: Collection[str], foes: Collection[str], roles: Roles) -> None:
        """`foes` are those of the `sides` that have opponents of this one's characters."""
        self.side, self.has_others = side, bool(foes) or len(sides) > 1
        learning = sides if roles.all_learn else [side] if roles.against is None else []
        self.rival = next((x for x in (side, *sides) if x in foes and x in learning), None)
        self._fixed: Mapping[str, Brain] = {}
        if roles.against not in (None, "random"):
            given = Brain.load(str(roles.against))
            self._fixed = brains_by_side(given) or dict.fromkeys(sides, given)
            self.against = given.record.name
        elif foes:
            self.against = "random play"
        self.join(None, partners={})

    def join(
        self,
        brain: Brain | None,
        rivals: Sequence[Brain | None] = (),
        partners: Mapping[str, Brain] | None = None,
    ) -> None:
        self._ally, self._rivals = brain, rivals
        self._outcomes: list[list[float]] = [[] for _ in rivals]
        if partners is not None:
            self._partners = partners

    def outcomes(self) -> list[list[float]]:
        return self._outcomes

    def _brain_of(self, side: str, is_foe: bool, match: int) -> Brain | None:
        """Each `match` of those that go on at once has one of the rivals."""
        if side == self.side and not is_foe:
            return self._ally
        if is_foe and self._rivals and side == self.rival:
            return self._rivals[match % len(self._rivals)]
        if side in self._fixed or (is_foe and not self._rivals):
            return self._fixed.get(side)
        return self._partners.get(side)

    def _note_outcome(self, match: int, own: float, theirs: Iterable[float]) -> None:
        if self._rivals:
            self._outcomes[match % len(self._rivals)].append(outcome(own, theirs))
