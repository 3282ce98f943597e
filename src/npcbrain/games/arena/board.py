"""What never changes in a match, turned from the rulebook into arrays."""

from __future__ import annotations

import numpy as np

from npcbrain.bot import Law, Region, World
from npcbrain.bot.places import Place
from npcbrain.bot.signals import Signal
from npcbrain.brain.errors import UserError
from npcbrain.games.arena.rulebook import HEROES, Body, Map, Rulebook
from npcbrain.games.arena.sheet import Sheets
from npcbrain.games.arena.state import (
    BEAST,
    BUILDING,
    CREEP,
    NEUTRAL,
    NOBODY,
    NUMBERS,
    UNIT,
    WAVE,
    Records,
)

WAVES_ALIVE = 3  # per side and lane; a lane that is this crowded gets no more


class Board:
    """Shared by every match under the same rules."""

    def __init__(self, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.sheets = Sheets(rulebook)
        plan, numbers, bodies = rulebook.map, rulebook.combat.numbers, rulebook.combat.units
        fields = list(UNIT.names or ())
        if taken := set(fields) & set(rulebook.items):
            raise UserError(f"items.yaml: the name {min(taken)!r} is a signal's. Choose another.")
        self.world = World(
            size=(plan.size, plan.size),
            homes=(plan.home, mirror(plan, plan.home)),
            regions=_regions(plan),
            kinds=tuple(rulebook.heroes),
            items=tuple(rulebook.items),
            columns={
                "heroes": fields + list(rulebook.items),
                "buildings": fields,
                "waves": list(WAVE.names or ()),
            },
        )
        signals = dict.fromkeys(rulebook.items, Signal()) | rulebook.referee.signals
        self.law: Law = rulebook.referee.model_copy(update={"signals": signals})
        self.numbers = np.array([tuple(numbers.model_dump().values())], NUMBERS)
        self.ground = _ground(plan, self.world.regions)
        self.paths = _paths(plan)
        wave = [bodies.soldier] * (numbers.wave_size - 1) + [bodies.archer]
        self.recruits = np.concatenate([_unit(body, CREEP, 0, (0, 0)) for body in wave])

        buildings = self._buildings()
        camps = [region.place for region in self.world.regions if region.kind == "camp"]
        beasts = [_unit(bodies.beast, BEAST, NEUTRAL, place) for place in camps]
        creeps = np.zeros(WAVES_ALIVE * numbers.wave_size * 2 * len(plan.lanes), UNIT)
        creeps["role"] = CREEP
        self.first_beast = HEROES + len(buildings)
        self.first_creep = self.first_beast + len(beasts)
        self.units = np.concatenate([np.zeros(HEROES, UNIT), *buildings, *beasts, creeps])
        self.units["id"] = np.arange(len(self.units))
        cells = self.units["x"].astype(int), self.units["y"].astype(int)
        self.units["z"] = self.ground[cells][:, 0]
        self.waves = np.array(
            [(side, lane, 0, 0, 0) for side in (0, 1) for lane in range(len(plan.lanes))], WAVE
        )

    def _buildings(self) -> list[Records]:
        """Each is shielded by the next one out, and the base by all three inner towers."""
        plan, bodies = self.rulebook.map, self.rulebook.combat.units
        buildings: list[Records] = []
        for side in (0, 1):
            base = HEROES + len(buildings)
            buildings.append(_unit(bodies.base, BUILDING, side, _of(side, plan, plan.base)))
            buildings[-1]["exposed"] = 0
            for lane, road in enumerate(plan.lanes.values()):
                for depth, place in enumerate(road.towers):
                    tower = _unit(bodies.tower, BUILDING, side, _of(side, plan, place))
                    tower["lane"] = lane
                    tower["shields"] = HEROES + len(buildings) - 1 if depth else base
                    tower["exposed"] = depth == len(road.towers) - 1
                    buildings.append(tower)
        return buildings


def mirror(plan: Map, place: Place) -> Place:
    return plan.size - place[1], plan.size - place[0]


def _of(side: int, plan: Map, place: Place) -> Place:
    return mirror(plan, place) if side else place


def _unit(body: Body, role: int, side: int, place: Place) -> Records:
    unit = np.zeros(1, UNIT)
    for name, value in body:
        unit[name] = value
    unit["max_health"], unit["attack"] = body.health, body.damage * body.rate
    unit["role"], unit["side"], unit["alive"], unit["exposed"] = role, side, 1, 1
    unit["target"] = unit["lane"] = NOBODY
    unit["x"] = unit["next_x"] = unit["home_x"] = place[0]
    unit["y"] = unit["next_y"] = unit["home_y"] = place[1]
    return unit


def _regions(plan: Map) -> tuple[Region, ...]:
    regions = []
    for name, area in plan.regions.items():
        region = Region(name, area.kind, area.place, area.radius, area.height, area.importance)
        if mirror(plan, area.place) == area.place:
            regions.append(region)
        else:
            for side, owner in enumerate(plan.sides):
                place = _of(side, plan, area.place)
                regions.append(region._replace(name=f"{owner} {name}", place=place))
    return tuple(regions)


def _ground(plan: Map, regions: tuple[Region, ...]) -> Records:
    """[x, y, (height, forest)] of each unit square, with one more for the far edge."""
    ground = np.zeros((plan.size + 1, plan.size + 1, 2))
    ground[..., 0] = plan.ground_height
    x, y = np.indices(ground.shape[:2]) + 0.5
    for region in regions:
        inside = (x - region.place[0]) ** 2 + (y - region.place[1]) ** 2 <= region.radius**2
        ground[inside] = region.height, region.kind == "forest"
    return ground


def _paths(plan: Map) -> Records:
    """[side, lane, waypoint, (x, y)], ending at the other base; short paths repeat their end."""
    length = 2 * max(len(lane.path) for lane in plan.lanes.values())
    paths = np.empty((2, len(plan.lanes), length, 2))
    for index, lane in enumerate(plan.lanes.values()):
        path = lane.path + [mirror(plan, place) for place in reversed(lane.path[:-1])]
        path += [mirror(plan, plan.base)] * (length - len(path))
        paths[:, index] = path, [mirror(plan, place) for place in path]
    return paths
