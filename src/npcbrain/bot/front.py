"""The buildings that still stand, as one side reads them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from math import dist
from operator import attrgetter

from npcbrain.bot.places import Place
from npcbrain.bot.signals import Building

_LAYOUT = attrgetter("id", "exposed")
Site = tuple[Place, float, int]  # a building's place, where its fire ends, and its index


class Front:
    """The sites are sorted out again only when a building falls or is exposed."""

    def __init__(self) -> None:
        self.buildings: Sequence[Building] = []
        self.of: list[list[Site]] = [[], []]  # by side
        self.exposed: list[Site] = []  # ours that can be damaged, nearest to home first
        self.targets: list[Site] = []  # and theirs
        self._lanes: dict[tuple[int, int], list[int]] = defaultdict(list)  # by side and lane
        self._full: dict[tuple[int, int], float] = {}
        self._layout: list[tuple[int, float]] = []

    def update(self, buildings: Sequence[Building], side: int, home: Place) -> None:
        same, self.buildings = buildings == self.buildings, buildings
        layout = self._layout if same else list(map(_LAYOUT, buildings))
        if layout == self._layout:
            return
        self._layout, self.of, self._lanes = layout, [[], []], defaultdict(list)
        for index, building in enumerate(buildings):
            self.of[building.side].append((building.place, building.reach + 1, index))
            self._lanes[building.side, building.lane].append(index)
        self.exposed, self.targets = (
            [site for site in self.of[owner] if buildings[site[2]].exposed]
            for owner in (side, 1 - side)
        )
        self.exposed.sort(key=lambda site: dist(site[0], home))
        if not self._full:
            self._full = {key: self.health_left(*key) for key in [*self._lanes] if key[1] >= 0}

    def health_left(self, side: int, lane: int) -> float:
        """Of a side's buildings on the way down one lane, its base included."""
        health = 0.0
        for index in self._lanes[side, -1] + (self._lanes[side, lane] if lane >= 0 else []):
            health += self.buildings[index].health
        return health

    def share_left(self, side: int, lane: int, default: float = 1.0) -> float:
        """The same as a share of what it was at first, or `default` where there is no lane."""
        full = self._full.get((side, lane))
        return self.health_left(side, lane) / full if full else default

    def outpost(self, side: int, lane: int) -> Place | None:
        """A side's exposed building in a lane."""
        standing = (self.buildings[index] for index in self._lanes[side, lane])
        return next((building.place for building in standing if building.exposed), None)

    def held(self, side: int, lane: int) -> bool:
        """Whether a side still has a tower in a lane."""
        return bool(self._lanes[side, lane])

    def covering(self, side: int, place: Place) -> Building | None:
        """A side's building under whose fire a place is, or nearly."""
        for spot, clear, index in self.of[side]:
            if dist(spot, place) <= clear:
                return self.buildings[index]
        return None
