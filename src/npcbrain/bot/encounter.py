"""One hero's reading of a fight: who is in it, the odds, and the tactic net's input pattern."""

from __future__ import annotations

from enum import Enum
from itertools import compress
from math import dist, inf, log

from npcbrain.bot.memory import Memory
from npcbrain.bot.odds import Odds
from npcbrain.bot.places import Place, towards
from npcbrain.bot.signals import Hero, Notice, View

NEAR = 16.0  # heroes this close to a fight can be in it within a few seconds
ALONE = 8.0  # an enemy with no other this close is a lone hero
ASIDE = complex(0.28, 0.96)  # a turn of 74°, which is safely another side
FAR = 20.0  # distances and seconds in the pattern stop here: more is all the same


class Tactic(Enum):
    ATTACK = "attack"
    FLANK = "flank"
    LURE = "lure"
    AMBUSH = "ambush"
    SUPPORT = "support"
    RETREAT = "retreat"
    COVER = "cover"


_NAMES = [(tactic.value, tactic) for tactic in Tactic]


class Encounter:
    """The heroes of both sides near a fight, from the view of `me`."""

    def __init__(
        self, me: Hero, notice: Notice, view: View, memory: Memory, last_completion: float
    ) -> None:
        self.me, self.notice, self.view, self.memory = me, notice, view, memory
        self.last_completion = last_completion  # of the last blow that a tactic ordered, percent
        here, centre, radius = me.place, notice.place, max(NEAR, notice.extent)
        self.allies = [h for h in view.allies if h is not me and dist((h.x, h.y), centre) <= radius]
        self.enemies: list[Hero] = []
        self._threats: list[tuple[Place, float, float]] = []  # place, reach in a second, attack
        places, spans, to_fell = [], [], []
        fire = me.attack * (1 + len(self.allies))
        for enemy in view.enemies:
            if enemy.in_sight and dist(place := (enemy.x, enemy.y), centre) <= radius:
                self.enemies.append(enemy)
                self._threats.append((place, enemy.reach + enemy.speed, enemy.attack))
                places.append(place)
                spans.append(span := dist(here, place))
                # Seconds to walk up to it and kill it. The walk counts double: it may run.
                walk = (span - me.reach) / me.speed if span > me.reach else 0.0
                to_fell.append(2 * walk + enemy.life / fire)
        self.nearest = self.enemies[spans.index(min(spans))]
        self.target = self.enemies[to_fell.index(min(to_fell))]
        self.own_tower = memory.front.covering(me.side, self.nearest.place)
        self.enemy_tower = memory.front.covering(1 - me.side, self.target.place)

        ours = memory.power(me) + sum(map(memory.power, self.allies))
        theirs = list(map(memory.power, self.enemies))
        if self.own_tower:
            ours += memory.formula.of_building(self.own_tower, me)
        if self.enemy_tower:
            share = memory.formula.of_building(self.enemy_tower, me) / len(theirs)
            theirs = [strength + share for strength in theirs]
        self.odds = Odds(ours / len(theirs), tuple(theirs))
        self.ratio = ours / sum(theirs)

        self.lone: Hero | None = None  # of those with no other near, the one to fall soonest
        soonest = inf
        for enemy, place, seconds in zip(self.enemies, places, to_fell, strict=True):
            if seconds < soonest and sum([dist(place, other) <= ALONE for other in places]) == 1:
                self.lone, soonest = enemy, seconds
        self.ward: Hero | None = None  # the ally in most need
        self._ward_lasts = FAR
        for ally in self.allies:
            if (lasts := self._time_to_fall(ally)) < self._ward_lasts or not self.ward:
                self.ward, self._ward_lasts = ally, lasts
        self.opening = self._opening()
        self._refuge: Place | None = None

    def options(self) -> dict[str, Tactic]:
        """The tactics that have somebody to be used on, by their actions in a net."""
        marks = True, self.opening, True, self.lone, self.ward, True, self.ward
        return dict(compress(_NAMES, marks))

    def possible(self) -> list[Tactic]:
        return list(self.options().values())

    def refuge(self) -> Place:
        """Just behind the nearest own building that is not towards the enemy, or else home."""
        if self._refuge is None:
            side, here, enemy = self.me.side, self.me.place, self.nearest.place
            best = home = self.memory.world.homes[side]
            least = inf
            for place, _, _ in self.memory.front.of[side]:
                if (span := dist(here, place)) < least and span < dist(enemy, place):
                    best, least = place, span
            self._refuge = towards(best, home, 4.0)
        return self._refuge

    def hideout(self) -> Place | None:
        """The nearest spot among trees, if there is one close by."""
        here, forest, least = self.me.place, None, ALONE
        for region in self.memory.world.forests_near(here, ALONE):
            if (span := dist(here, region.place) - region.radius) < least:
                forest, least = region, span
        return towards(forest.place, here, max(0.0, forest.radius - 1.5)) if forest else None

    def pattern(self) -> dict[str, float]:
        """Terrain, place and extent of the fight, both sides' strength, and who can help whom."""
        me, target, ward, hideout = self.me, self.target, self.ward, self.hideout()
        here, aim, front = me.place, target.place, self.nearest.place
        homes, power = self.memory.world.homes, self.memory.power
        helpers, fire = 0, me.attack
        ours, theirs = 0.0, 0.0  # among those who can be at the nearest enemy in a moment
        for ally in self.allies:
            place = ally.x, ally.y
            if dist(place, aim) <= ally.reach + ally.speed:
                helpers, fire = helpers + 1, fire + ally.attack
            if dist(place, front) <= ALONE:
                ours += power(ally)
        for enemy in self.enemies:
            if dist((enemy.x, enemy.y), front) <= ALONE:
                theirs += power(enemy)
        return {
            "height": me.z - target.z,
            "forest_distance": _capped(dist(here, hideout)) if hideout else FAR / 2,
            "refuge_distance": _capped(dist(here, self.refuge())),
            "own_tower": bool(self.own_tower),
            "enemy_tower": bool(self.enemy_tower),
            "depth": dist(here, homes[me.side]) / dist(*homes),
            "extent": _capped(self.notice.extent),
            "advantage": advantage(self.ratio, 1.5),
            "duel_advantage": advantage(power(me) / power(target), 1.5),
            "allies": len(self.allies),
            "enemies": len(self.enemies),
            "unseen": len([enemy for enemy in self.view.enemies if not enemy.in_sight]),
            "creep_advantage": me.allied_creeps - me.enemy_creeps,
            "health": me.fitness,
            "time_to_fall": self._time_to_fall(me),
            "enemy_distance": _capped(dist(here, front)),
            "target_health": target.fitness,
            "target_gap": _capped(dist(here, aim) - me.reach),
            "time_to_kill": _capped(target.life / fire),
            "reach_advantage": me.reach - self.nearest.reach,
            "speed_advantage": me.speed - target.speed,
            "lone": bool(self.lone),
            "helpers": helpers,
            "ward_time_to_fall": self._ward_lasts,
            "ward_distance": _capped(dist(here, ward.place)) if ward else FAR,
            "reach": me.reach,
            "tower_fire": bool(self.memory.front.covering(1 - me.side, here)),
            "close_advantage": advantage((power(me) + ours) / theirs, 1.5),
            "last_completion": self.last_completion / 100,
        }

    def _opening(self) -> tuple[Hero, Place] | None:
        """An enemy in an ally's reach, and the nearest place from which to hit it on another side:
        the one that pays soonest, of those within a second's walk.

        Places are complex numbers here, so that a turn is a product.
        """
        me, best, soonest = self.me, None, inf
        here, allies = complex(me.x, me.y), [(complex(a.x, a.y), a.reach + 1) for a in self.allies]
        for enemy in self.enemies:
            there = complex(enemy.x, enemy.y)
            for ally, reach in allies:
                held = ally - there
                if not 0 < abs(held) <= reach:
                    continue
                drift = complex(*self.memory.sightings[enemy.id].velocity)
                held /= abs(held)
                way = (here - there - drift) / held  # with the ally along the real axis
                edge = ASIDE if way.imag > 0 else ASIDE.conjugate()
                if way.real < ASIDE.real * abs(way):
                    edge = way / abs(way)
                spot = edge * min(max((way / edge).real - 1, 1.5), me.reach - 0.4)
                walk = abs(spot - way) / me.speed
                if walk <= 1.3 and (seconds := walk + enemy.life / (2 * me.attack)) < soonest:
                    spot = there + drift + spot * held
                    best, soonest = (enemy, (spot.real, spot.imag)), seconds
        return best

    def _time_to_fall(self, hero: Hero) -> float:
        """Seconds that a hero of ours would last if all who are a step from it turned on it."""
        here, fire = (hero.x, hero.y), 0.0
        for place, reach, attack in self._threats:
            if dist(here, place) <= reach:
                fire += attack
        return _capped(hero.life / fire) if fire else FAR


def _capped(amount: float) -> float:
    return FAR if amount > FAR else amount if amount > 0 else 0.0


def advantage(ratio: float, most: float) -> float:
    """The logarithm of a ratio of strengths, within ±`most`."""
    lead = log(ratio)
    return most if lead > most else lead if lead > -most else -most


def fight_near(me: Hero, view: View, reach: float) -> Notice | None:
    """The fight that a hero is in, or else the nearest within `reach`."""
    nearest = None
    for notice in view.notices:
        if me.id in notice.allies:
            return notice
        if (distance := dist(me.place, notice.place)) <= reach:
            nearest, reach = notice, distance
    return nearest


def fight_to_start(me: Hero, view: View, reach: float) -> Notice | None:
    """The nearest enemy in sight within `reach`, as a fight that no ally is in yet."""
    nearest = None
    for enemy in view.enemies:
        if enemy.in_sight and (distance := dist((me.x, me.y), (enemy.x, enemy.y))) <= reach:
            nearest, reach = enemy, distance
    return Notice(nearest.place, 0.0, (), (nearest.id,)) if nearest else None
