"""One hero's reading of a fight: who is in it, the odds, and the tactic net's input pattern."""

from __future__ import annotations

from enum import Enum
from math import dist, log

from npcbrain.bot.commands import Place
from npcbrain.bot.perception.memory import Memory
from npcbrain.bot.perception.odds import Odds
from npcbrain.bot.perception.signals import Building, Hero, Notice, View

NEAR = 16.0  # heroes this close to a fight can be in it within a few seconds
ALONE = 8.0  # an enemy with no other this close is a lone hero
FAR = 20.0  # distances in the pattern stop here: farther is all the same
LONGEST = 20.0  # and so do times, in seconds

#: The keys of `Encounter.pattern`.
TACTIC_INPUTS = (
    *("height", "forest_distance", "refuge_distance", "own_tower", "enemy_tower", "depth"),
    *("extent", "advantage", "duel_advantage", "allies", "enemies", "unseen", "creep_advantage"),
    *("health", "time_to_fall", "enemy_distance", "target_health", "target_gap", "time_to_kill"),
    *("reach_advantage", "speed_advantage", "lone", "helpers", "ward_time_to_fall"),
    *("ward_distance", "reach", "tower_fire", "close_advantage", "last_completion"),
)


class Tactic(Enum):
    ATTACK = "attack"
    FLANK = "flank"
    LURE = "lure"
    AMBUSH = "ambush"
    SUPPORT = "support"
    RETREAT = "retreat"
    COVER = "cover"


class Encounter:
    """The heroes of both sides near a fight, from the view of `me`."""

    def __init__(
        self, me: Hero, notice: Notice, view: View, memory: Memory, last_completion: float
    ) -> None:
        self.me, self.notice, self.view, self.memory = me, notice, view, memory
        self.last_completion = last_completion  # of the last blow that a tactic ordered, percent
        here, centre = me.place, notice.place
        radius = max(NEAR, notice.extent)
        self.allies = [h for h in view.allies if h is not me and dist(h.place, centre) <= radius]
        self.enemies = [h for h in view.enemies if h.in_sight and dist(h.place, centre) <= radius]
        self.nearest = min(self.enemies, key=lambda enemy: dist(here, enemy.place))
        self.target = min(self.enemies, key=self._time_to_fell)
        lone = [
            enemy
            for enemy in self.enemies
            if all(e is enemy or dist(e.place, enemy.place) > ALONE for e in self.enemies)
        ]
        self.lone = min(lone, key=self._time_to_fell, default=None)
        self.ward = min(self.allies, key=self._time_to_fall, default=None)  # the ally in most need
        self.own_tower = self._tower(me.side, self.nearest.place)
        self.enemy_tower = self._tower(1 - me.side, self.target.place)

        ours = memory.power(me) + sum(map(memory.power, self.allies))
        theirs = [memory.power(enemy) for enemy in self.enemies]
        if self.own_tower:
            ours += memory.formula.of_building(self.own_tower, me)
        if self.enemy_tower:
            share = memory.formula.of_building(self.enemy_tower, me) / len(theirs)
            theirs = [strength + share for strength in theirs]
        self.odds = Odds(ours / len(theirs), tuple(theirs))
        self.ratio = ours / sum(theirs)

    def possible(self) -> list[Tactic]:
        """The tactics that have somebody to be used on."""
        needs = {Tactic.AMBUSH: self.lone, Tactic.SUPPORT: self.ward, Tactic.COVER: self.ward}
        return [tactic for tactic in Tactic if needs.get(tactic, True)]

    def refuge(self) -> Place:
        """Just behind the nearest own building that is not towards the enemy, or else home."""
        here, home = self.me.place, self.memory.world.homes[self.me.side]
        places = [
            building.place
            for building in self.view.buildings
            if building.side == self.me.side
            and dist(here, building.place) < dist(self.nearest.place, building.place)
        ]
        return towards(min(places, key=lambda place: dist(here, place), default=home), home, 4.0)

    def hideout(self) -> Place | None:
        """The nearest spot among trees, if there is one close by."""
        here = self.me.place
        forests = [region for region in self.memory.world.regions if region.kind == "forest"]
        forest = min(forests, key=lambda r: dist(here, r.place) - r.radius, default=None)
        if forest is None or dist(here, forest.place) - forest.radius > ALONE:
            return None
        return towards(forest.place, here, max(0.0, forest.radius - 1.5))

    def pattern(self) -> dict[str, float]:
        """Terrain, place and extent of the fight, both sides' strength, and who can help whom."""
        me, target, here, hideout = self.me, self.target, self.me.place, self.hideout()
        homes, power = self.memory.world.homes, self.memory.power
        helpers = [a for a in self.allies if dist(a.place, target.place) <= a.reach + a.speed]
        return {
            "height": me.z - target.z,
            "forest_distance": min(FAR, dist(here, hideout)) if hideout else FAR / 2,
            "refuge_distance": min(FAR, dist(here, self.refuge())),
            "own_tower": float(self.own_tower is not None),
            "enemy_tower": float(self.enemy_tower is not None),
            "depth": dist(here, homes[me.side]) / dist(*homes),
            "extent": min(FAR, self.notice.extent),
            "advantage": max(-1.5, min(1.5, log(self.ratio))),
            "duel_advantage": max(-1.5, min(1.5, log(power(me) / power(target)))),
            "allies": float(len(self.allies)),
            "enemies": float(len(self.enemies)),
            "unseen": float(sum(not enemy.in_sight for enemy in self.view.enemies)),
            "creep_advantage": me.allied_creeps - me.enemy_creeps,
            "health": me.fitness,
            "time_to_fall": self._time_to_fall(me),
            "enemy_distance": min(FAR, dist(here, self.nearest.place)),
            "target_health": target.fitness,
            "target_gap": min(FAR, max(0.0, dist(here, target.place) - me.reach)),
            "time_to_kill": min(LONGEST, target.life / sum(h.attack for h in (me, *helpers))),
            "reach_advantage": me.reach - self.nearest.reach,
            "speed_advantage": me.speed - target.speed,
            "lone": float(self.lone is not None),
            "helpers": float(len(helpers)),
            "ward_time_to_fall": self._time_to_fall(self.ward) if self.ward else LONGEST,
            "ward_distance": min(FAR, dist(here, self.ward.place)) if self.ward else FAR,
            "reach": me.reach,
            "tower_fire": float(self._tower(1 - me.side, here) is not None),
            "close_advantage": max(-1.5, min(1.5, log(self._close_ratio()))),
            "last_completion": self.last_completion / 100,
        }

    def _close_ratio(self) -> float:
        """The ratio of strength among those who can be at the nearest enemy in a moment."""
        place, power = self.nearest.place, self.memory.power
        ours = sum(power(h) for h in self.allies if dist(h.place, place) <= ALONE)
        theirs = sum(power(h) for h in self.enemies if dist(h.place, place) <= ALONE)
        return (power(self.me) + ours) / theirs

    def _time_to_fell(self, enemy: Hero) -> float:
        """Seconds to walk up to an enemy and kill it. The walk counts double: it may run."""
        me = self.me
        walk = max(0.0, dist(me.place, enemy.place) - me.reach) / me.speed
        return 2 * walk + enemy.life / (me.attack * (1 + len(self.allies)))

    def _time_to_fall(self, hero: Hero) -> float:
        """Seconds that a hero of ours would last if all who are a step from it turned on it."""
        place = hero.place
        fire = sum(e.attack for e in self.enemies if dist(place, e.place) <= e.reach + e.speed)
        return min(LONGEST, hero.life / fire) if fire else LONGEST

    def _tower(self, side: int, place: Place) -> Building | None:
        for building in self.view.buildings:
            if building.side == side and dist(building.place, place) <= building.reach + 1:
                return building
        return None


def fight_near(me: Hero, view: View, reach: float) -> Notice | None:
    """The fight that a hero is in, or else the nearest within `reach`."""
    nearest = None
    for notice in view.notices:
        if me.id in notice.allies:
            return notice
        if (distance := dist(me.place, notice.place)) <= reach:
            nearest, reach = notice, distance
    return nearest


def towards(start: Place, goal: Place, distance: float) -> Place:
    """The place `distance` from `start` in the direction of `goal`, and not past it."""
    share = min(1.0, distance / max(dist(start, goal), 1e-9))
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share
