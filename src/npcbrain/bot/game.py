"""All that the bot knows of a game: its fixed map, and a protocol of five methods."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import dist
from typing import NamedTuple, Protocol

from npcbrain.bot.commands import Command, Order
from npcbrain.bot.places import Place
from npcbrain.brain.fields import Doubles


class Region(NamedTuple):
    """A round part of the map."""

    name: str
    kind: str  # the bot farms in a "camp" and hides in a "forest"; other kinds are free text
    place: Place
    radius: float
    height: float
    importance: int


class Offer(NamedTuple):
    """A skill or an item that a hero could take, and what it would add to that hero."""

    number: int  # the target of the command that takes it
    name: str
    health: float
    attack: float
    price: float = 0.0
    refund: float = 0.0  # for what is traded in to make room

    @property
    def cost(self) -> float:
        return self.price - self.refund


@dataclass(frozen=True)
class World:
    """What every player knows before the match."""

    size: Place
    homes: tuple[Place, Place]  # where each side heals and respawns
    regions: tuple[Region, ...]
    kinds: tuple[str, ...]  # the name of each kind of hero
    items: tuple[str, ...]
    columns: Mapping[str, Sequence[str]]  # of the tables "heroes", "buildings" and "waves"
    _found: dict[Place, Region] = field(default_factory=dict, repr=False, compare=False)
    _forests: dict[object, list[Region]] = field(default_factory=dict, repr=False, compare=False)

    def region_at(self, place: Place) -> Region:
        """The region whose edge is nearest, or that a place is deepest inside."""
        cell = (round(place[0]), round(place[1]))
        if cell not in self._found:
            self._found[cell] = min(self.regions, key=lambda r: dist(cell, r.place) - r.radius)
        return self._found[cell]

    def on_map(self, place: Place) -> Place:
        """The nearest place that is a step from every edge."""
        (x, y), (width, height) = place, self.size
        if 1 <= x <= width - 1 and 1 <= y <= height - 1:
            return place
        return min(max(x, 1.0), width - 1), min(max(y, 1.0), height - 1)

    def click(self, place: Place) -> Place:
        """A place as a person could point at it: on the map, and to half a step."""
        x, y = self.on_map(place)
        return round(2 * x) / 2, round(2 * y) / 2

    def forests_near(self, place: Place, distance: float) -> list[Region]:
        """All forests whose edge is within `distance`, and some that are a few steps farther."""
        key = place[0] // 4 * 4 + 2, place[1] // 4 * 4 + 2, distance
        if key not in self._forests:
            near = (r for r in self.regions if dist(key[:2], r.place) - r.radius <= distance + 3)
            self._forests[key] = [region for region in near if region.kind == "forest"]
        return self._forests[key]

    @cached_property
    def camps(self) -> list[Region]:
        """The importance table read in reverse: from the highest importance to its camps."""
        camps = [region for region in self.regions if region.kind == "camp"]
        return sorted(camps, key=lambda camp: -camp.importance)


class Game(Protocol):
    """What a game provides. Only the referee and the players' queues ever call it."""

    @property
    def world(self) -> World: ...

    def clock(self) -> float:
        """Seconds since the match began."""

    def read(self, table: str) -> Doubles:
        """The true "heroes", "buildings" or "waves", one per row. A hero's id is its row."""

    def offers(self, hero: int, order: Order) -> Sequence[Offer]:
        """The skills (LEARN) or items (BUY) that a hero has room for, affordable or not."""

    def start(self, hero: int, command: Command) -> None:
        """Make a hero carry out a command that the referee has allowed."""

    def progress(self) -> Sequence[Sequence[float]]:
        """For each hero: the percentage of its order that is done, and 1 if it has ended."""
