"""The signal table: what a human could see, mapped to the game's own data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from struct import Struct
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from npcbrain.bot.game import World
from npcbrain.bot.places import Place
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Indices


class Signal(BaseModel):
    """One line of the signal table."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str | None = None  # the game's column; the signal's own name unless given
    enemy: Literal["always", "in_sight", "never"] = "always"


class Hero(NamedTuple):
    """The signals that the command centre needs of a hero. One that is withheld is NaN."""

    id: int
    side: int
    kind: int
    alive: float
    in_sight: float  # of the side that looks
    x: float
    y: float
    z: float
    health: float
    max_health: float
    reach: float
    speed: float
    gold: float
    skill_points: float
    base_health: float
    base_attack: float
    skill_health: float
    skill_attack: float
    item_health: float
    item_attack: float
    allied_creeps: float  # near the hero
    enemy_creeps: float

    @property
    def place(self) -> Place:
        return self.x, self.y

    @property
    def fitness(self) -> float:
        return self.health / self.max_health

    @property
    def attack(self) -> float:
        """Damage per second."""
        return self.base_attack + self.skill_attack + self.item_attack

    @property
    def life(self) -> float:
        """The damage that it can still take, armour included."""
        whole = self.base_health + self.skill_health + self.item_health
        return whole * (self.health / self.max_health)


_SIDE, _IN_SIGHT = Hero._fields.index("side"), Hero._fields.index("in_sight")


class Building(NamedTuple):
    id: int  # the target of a command that attacks it
    side: int
    lane: int  # -1 for one that closes every lane
    x: float
    y: float
    health: float
    attack: float
    reach: float
    exposed: float  # 1 once it can be damaged
    besiegers: float  # the other side's creeps at it

    @property
    def place(self) -> Place:
        return self.x, self.y


Unit = TypeVar("Unit", Hero, Building)
_LAYOUTS = {kind: Struct(f"3q{len(kind._fields) - 3}d") for kind in (Hero, Building)}
Row = TypeVar("Row", bound=tuple[Any, ...])


class Wave(NamedTuple):
    """The front of one side's creeps in a lane."""

    side: int
    lane: int
    x: float
    y: float
    size: float


class Notice(NamedTuple):
    """A fight, as far as one side can see it."""

    place: Place
    extent: float  # from its middle to the farthest fighter
    allies: tuple[int, ...]
    enemies: tuple[int, ...]


@dataclass(slots=True)
class View:
    """Everything that the referee hands to one side."""

    side: int
    time: float
    names: Sequence[str]
    signals: Doubles  # [hero, name]: the fields of Hero, then whatever else the table lists
    heroes: list[Hero]
    allies: list[Hero]  # alive
    enemies: list[Hero]  # alive, in sight or not
    buildings: list[Building]  # standing
    waves: list[Wave]  # own
    notices: list[Notice]


class SignalTable:
    """Turns the game's tables into signals, and withholds what a side cannot see."""

    def __init__(self, world: World, listed: Mapping[str, Signal]) -> None:
        self.names = [*Hero._fields, *(name for name in listed if name not in Hero._fields)]
        self._columns = {
            "heroes": _find(world, "heroes", [listed[name].source or name for name in self.names]),
            "buildings": _find(world, "buildings", Building._fields),
            "waves": _find(world, "waves", Wave._fields),
        }
        shown = np.array([listed[name].enemy for name in self.names])
        # What to multiply by: for an own hero, an enemy in sight, and an enemy out of sight.
        withheld = [np.zeros(len(shown), bool), shown == "never", shown != "always"]
        own, seen, hidden = np.where(withheld, np.nan, 1.0)
        # [side that looks, 2 × the hero's side + whether the other side sees it, signal]
        self._masks = np.array([[own, own, hidden, seen], [hidden, seen, own, own]])
        self._masks[..., _IN_SIGHT] = [[1, 1, 0, 1], [0, 1, 1, 1]]
        self._key = b""

    def select(self, table: str, data: Doubles) -> Doubles:
        """The columns of one of the game's tables that are signals."""
        return data.take(self._columns[table], axis=1)

    def perceive(self, heroes: Doubles) -> tuple[list[int], Doubles]:
        """From the game's table: each hero's side, and [side that looks, hero, signal]."""
        signals = self.select("heroes", heroes)
        key = signals[:, _SIDE : _IN_SIGHT + 1 : _IN_SIGHT - _SIDE].tobytes()
        if key != self._key:  # Somebody has come into sight, or left it.
            sides = signals[:, _SIDE].astype(int)
            cases = 2 * sides + (signals[:, _IN_SIGHT] != 0)
            self._key, self._sides, self._mask = (
                key,
                sides.tolist(),
                self._masks.take(cases, axis=1),
            )
        # The masks answer instead: whether the enemy sees us would give away where the enemy is.
        signals[:, _IN_SIGHT] = 1
        return self._sides, signals * self._mask


def records(kind: type[Row], rows: Iterable[Iterable[Any]]) -> list[Row]:
    """Rows as named tuples, at a third of the cost of calling the class."""
    return list(map(tuple.__new__, repeat(kind), rows))


def as_records(kind: type[Unit], signals: Doubles) -> list[Unit]:
    """The rows of a table as heroes or buildings, whose first three fields are whole numbers."""
    rows = signals[:, : len(kind._fields)].astype(np.float64, order="C")
    rows.view(np.int64)[:, :3] = signals[:, :3]
    return records(kind, _LAYOUTS[kind].iter_unpack(rows.data))


def _find(world: World, table: str, sources: Sequence[str]) -> Indices:
    columns = list(world.columns[table])
    for source in sources:
        if source not in columns:
            raise UserError(f"The game's {table} have no column {source!r}: {', '.join(columns)}.")
    return np.array([columns.index(source) for source in sources])
