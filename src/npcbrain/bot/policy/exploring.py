"""The commands that take a hero on an errand, and the script's fixed order of errands."""

from __future__ import annotations

from collections.abc import Iterator
from math import dist
from typing import NamedTuple

from npcbrain.bot.commands import Command, Order
from npcbrain.bot.encounter import NEAR
from npcbrain.bot.game import Region
from npcbrain.bot.memory import Memory
from npcbrain.bot.odds import Odds
from npcbrain.bot.outlook import (
    CAMP_DISTANCE,
    FRESH,
    MOST_IMPORTANT,
    PUSHES,
    SIEGE_DISTANCE,
    Errand,
    Outlook,
    lane_goal,
    open_to_siege,
)
from npcbrain.bot.places import Place, towards
from npcbrain.bot.policy.doctrine import Doctrine
from npcbrain.bot.signals import Building, Hero, View

LOOK_AGAIN = 3.0  # seconds that a hero follows an errand before it looks around
KEEP_AWAY, HELD_UP = "keep away", 68.0  # unhindered, that walk reaches about 76 percent
RECALL_DISTANCE = 15.0  # a recall takes as long as this walk


class Destination(NamedTuple):
    errand: str
    place: Place
    importance: int
    commands: list[Command]


class Scout:
    """Reads one view for one hero."""

    def __init__(self, me: Hero, view: View, memory: Memory, doctrine: Doctrine, lane: int) -> None:
        """`lane` is the hero's own."""
        self.me, self.view, self.memory, self.doctrine = me, view, memory, doctrine
        self.world, self.front, self.lane = memory.world, memory.front, lane
        self.here, self.home = me.place, self.world.homes[me.side]

    def destinations(self) -> Iterator[Destination]:
        """Defend, push, hunt or farm, in the order in which they matter."""
        yield from self._defences()
        yield from self._hunts()
        yield from self._pushes()
        yield from map(self._farm, self.camps())

    def destination(self, errand: Errand, outlook: Outlook) -> Destination:
        """Where one of `outlook.possible()` leads, other than a fight or home."""
        survey = outlook.survey
        if errand in PUSHES:
            return self.push(PUSHES.index(errand))
        if errand is Errand.DEFEND and survey.threat:
            return self._defence(survey.threat.place)
        if errand is Errand.HUNT and outlook.prey:
            return self._go("hunt", outlook.prey)
        if errand is Errand.FARM and outlook.camp:
            return self._farm(outlook.camp)
        if outlook.nearest is None:
            return self.shelter()
        (x, y), (across, up) = self.here, towards(self.here, outlook.nearest, 5.0)
        away = towards((2 * x - across, 2 * y - up), self.home, 7.0)
        away = self.world.click(towards(self.here, away, 2.3 * self.me.speed))
        run = Command(Order.MOVE, None, away, 2, KEEP_AWAY, "evade")
        return Destination("evade", away, MOST_IMPORTANT, [run])

    def push(self, lane: int) -> Destination:
        """Hit the building that a lane's creeps have reached, or else follow them."""
        for building in open_to_siege(self.here, self.memory):
            if building.lane in (lane, -1):
                return self._siege(building)
        for wave in self.view.waves:
            if wave.lane == lane:
                return self._go("push", lane_goal(wave, self.memory))
        return self.shelter()

    def camps(self) -> Iterator[Region]:
        """Those near that should have filled again, the most important first."""
        interval, visited = self.doctrine.camp_interval, self.memory.visited
        for region in self.world.camps:
            near = dist(self.here, region.place) <= CAMP_DISTANCE
            if near and self.view.time - visited.get(region.name, -interval) >= interval:
                yield region

    def odds(self, place: Place) -> Odds:
        """This hero against the enemies out of sight that could be at a place when it is."""
        memory = self.memory
        arrival = self.view.time + LOOK_AGAIN + dist(self.here, place) / self.me.speed
        threats = [
            memory.power(enemy)
            for enemy in self.view.enemies
            if not enemy.in_sight and memory.could_reach(enemy, place, arrival)
        ]
        return Odds(memory.power(self.me), tuple(threats))

    def in_company(self) -> bool:
        """Three heroes together are an army, not an explorer."""
        company = 0
        for ally in self.view.allies:
            company += dist(self.here, (ally.x, ally.y)) <= NEAR
        return company >= 3

    def shelter(self) -> Destination:
        """Where to wait when every errand is too risky."""
        here, own = self.here, [site[0] for site in self.front.of[self.me.side]]
        return self._go("wait", min(own, key=lambda place: dist(here, place), default=self.home))

    def way_home(self) -> list[Command]:
        place = self.world.click(self.home)
        if dist(self.here, self.home) < RECALL_DISTANCE:
            return [Command(Order.MOVE, None, place, LOOK_AGAIN, "walk home", "heal")]
        recall = Command(Order.RECALL, None, None, 8, "recall", "heal")
        if any(e.in_sight and dist(e.place, self.here) < NEAR for e in self.view.enemies):
            return [Command(Order.MOVE, None, place, 2, "get clear", "heal"), recall]
        return [recall]

    def _go(self, errand: str, place: Place, importance: int | None = None) -> Destination:
        region = self.world.region_at(place)
        # On a long way it must not stop for every creep.
        near = dist(self.here, place) < NEAR
        order, stage = (Order.ADVANCE, place) if near else (Order.MOVE, self._past_towers(place))
        stage = self.world.click(stage)
        command = Command(order, None, stage, LOOK_AGAIN, f"to {region.name}", errand)
        importance = region.importance if importance is None else importance
        return Destination(errand, place, importance, [command])

    def _past_towers(self, goal: Place) -> Place:
        """The goal, or first a place beside an enemy building whose fire the way would cross."""
        here, stride = self.here, LOOK_AGAIN * self.me.speed
        for place, clear, _ in self.front.of[1 - self.me.side]:
            if dist(here, place) < stride + clear:
                step = towards(here, goal, stride)
                if 0 < dist(step, place) < clear < dist(goal, place):
                    return towards(place, step, clear + 1, past=True)
        return goal

    def _defences(self) -> Iterator[Destination]:
        seen = [(enemy.x, enemy.y) for enemy in self.view.enemies if enemy.in_sight]
        for spot, _, index in self.front.exposed:
            building = self.view.buildings[index]
            raiders = 0
            for place in seen:
                raiders += dist(spot, place) < SIEGE_DISTANCE
            if not raiders and not (building.lane < 0 and building.besiegers):
                continue
            walk = dist(self.here, spot)
            if walk > self.doctrine.defend_distance and not self._losing_the_race(building.lane):
                continue
            # The nearest go, and no more than it takes, or a few creeps would stop every push.
            nearer = sum(dist(ally.place, spot) < walk for ally in self.view.allies)
            if nearer <= 2 * raiders:
                yield self._defence(spot)

    def _defence(self, spot: Place) -> Destination:
        if dist(self.here, spot) > dist(self.home, spot) + RECALL_DISTANCE:
            recall = Command(Order.RECALL, None, None, 8, "recall", "defend")
            return Destination("defend", spot, MOST_IMPORTANT, [recall])
        return self._go("defend", spot, MOST_IMPORTANT)

    def _losing_the_race(self, lane: int) -> bool:
        """Whether the enemy is nearer to our base down a lane than we are to theirs."""
        side = self.me.side
        theirs = min([self.front.health_left(1 - side, way) for way in set(self.doctrine.lanes)])
        return self.front.health_left(side, lane) < self.doctrine.race_margin * theirs

    def _hunts(self) -> Iterator[Destination]:
        now, memory = self.view.time, self.memory
        for enemy in self.view.enemies:
            if enemy.in_sight or now - (seen := memory.sightings[enemy.id]).time > FRESH:
                continue
            place = seen.predict(now)
            if (
                dist(self.here, place) <= self.doctrine.hunt_distance
                and memory.power(self.me) > 1.5 * memory.power(enemy)
                and not self.front.covering(enemy.side, place)
            ):
                yield self._go("hunt", place)

    def _pushes(self) -> Iterator[Destination]:
        yield from map(self._siege, open_to_siege(self.here, self.memory))
        lane = self._lane()
        for wave in self.view.waves:
            if wave.lane == lane and wave.size:
                yield self._go("push", lane_goal(wave, self.memory))

    def _lane(self) -> int:
        """Its own lane at first. Later, if its side is ahead, one on which all allies agree: a
        breach in our defences that cannot wait, or else the shortest way to the enemy's base."""
        me, view, lanes = self.me, self.view, self.doctrine.lanes
        totals = self.memory.totals
        ahead = totals[me.side] >= self.doctrine.group_ratio * totals[1 - me.side]
        if view.time < self.doctrine.group_after or not ahead:
            return self.lane
        ways = dict.fromkeys(lanes)
        breached = [x for x in ways if not self.front.held(me.side, x) and self._losing_the_race(x)]
        return min(breached or ways, key=lambda lane: self.front.health_left(1 - me.side, lane))

    def _siege(self, building: Building) -> Destination:
        place = building.place
        hit = Command(Order.ATTACK, building.id, None, LOOK_AGAIN, "hit building", "siege")
        return Destination("siege", place, self.world.region_at(place).importance, [hit])

    def _farm(self, camp: Region) -> Destination:
        farm = self._go("farm", camp.place)
        return farm._replace(commands=[farm.commands[0]._replace(order=Order.ADVANCE, timer=15)])
