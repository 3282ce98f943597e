"""One hero's reading of the whole map: where it could go, and the errand net's input pattern."""

from __future__ import annotations

from enum import Enum
from itertools import compress
from math import dist, inf
from typing import NamedTuple

from npcbrain.bot.encounter import FAR, NEAR, advantage
from npcbrain.bot.game import Region
from npcbrain.bot.memory import Memory
from npcbrain.bot.places import Place, towards
from npcbrain.bot.signals import Building, Hero, Notice, View, Wave

MOST_IMPORTANT = 9
FRESH = 5.0  # seconds for which a sighting is worth following
RECENT = 10.0  # and for which it still says where an enemy is about
SIEGE_DISTANCE = 12.0
CAMP_DISTANCE = 24.0


class Errand(Enum):
    TOP = "push_top"
    MIDDLE = "push_middle"
    BOTTOM = "push_bottom"
    DEFEND = "defend"
    FIGHT = "fight"
    HUNT = "hunt"
    FARM = "farm"
    HEAL = "heal"
    EVADE = "evade"


PUSHES = (Errand.TOP, Errand.MIDDLE, Errand.BOTTOM)  # of the lanes 0, 1 and 2
LANES = ("top", "middle", "bottom")
#: The input that is 1 when an errand has somewhere to go. The others always have.
NEEDS = {"defend": "threat", "fight": "fight", "hunt": "prey", "farm": "camp"}
_NAMES = [(errand.value, errand) for errand in Errand]
_LANE_INPUTS = (
    "distance",  # to the front of our creeps
    "own",  # the doctrine gives this hero that lane
    "current",  # it is pushing there
    "siege",  # and has a building to hit
    "enemies",  # seen there of late
    "outmatched",  # the disadvantage there, once this hero has come
    "allies",  # who are pushing it
    "late_allies",  # the same, growing from 0 over the first ten minutes
    "creeps",
    "their_health",  # of the buildings on the way to each base
    "our_health",
    "depth",
    "height",  # above the hero
)
_LANE_KEYS = [f"{lane}_{name}" for lane in LANES for name in _LANE_INPUTS]


def lane_goal(wave: Wave, memory: Memory) -> Place:
    """Just behind a lane's creeps, or with none, at its outermost tower."""
    home = memory.world.homes[wave.side]
    if wave.size:
        return towards((wave.x, wave.y), home, 2.0)
    return memory.front.outpost(wave.side, wave.lane) or home


def open_to_siege(here: Place, memory: Memory) -> list[Building]:
    """The enemy's buildings near a place that our creeps have reached."""
    front, found = memory.front, []
    for place, _, index in front.targets:
        if (building := front.buildings[index]).besiegers and dist(here, place) <= SIEGE_DISTANCE:
            found.append(building)
    return found


class Lane(NamedTuple):
    """The front of our creeps in a lane."""

    goal: Place | None = None
    enemies: int = 0
    their_power: float = 0.0
    facts: tuple[float, ...] = (0, 1, 1, 0)  # the inputs from `creeps` to `depth`
    height: float = 0.0


class Survey:
    """What is the same for all of a side's heroes in one view."""

    def __init__(self, view: View, memory: Memory) -> None:
        self.view = view
        side, front, world = view.side, memory.front, memory.world
        home, span = world.homes[side], dist(*world.homes)
        self.allies = [(ally, (ally.x, ally.y), memory.power(ally)) for ally in view.allies]
        self.known: list[tuple[Place, float]] = []  # enemies: where, and how strong
        self.present: list[tuple[Hero, Place]] = []  # those seen just now, as predicted
        for enemy in view.enemies:
            seen = memory.sightings[enemy.id]
            if view.time - seen.time <= FRESH:
                self.present.append((enemy, seen.predict(view.time)))
            if view.time - seen.time <= RECENT:
                self.known.append((seen.place, memory.power(enemy)))
        ours, theirs = ([front.share_left(s, n) for n in range(3)] for s in (side, 1 - side))
        self.race = min(ours) - min(theirs)
        self.lanes = [Lane()] * len(LANES)
        for wave in view.waves:
            if 0 <= (lane := wave.lane) < len(LANES):
                goal = lane_goal(wave, memory)
                crowd = [power for place, power in self.known if dist(place, goal) <= NEAR]
                facts = min(wave.size, 8), theirs[lane], ours[lane], dist(goal, home) / span
                height = world.region_at(goal).height
                self.lanes[lane] = Lane(goal, len(crowd), sum(crowd), facts, height)
        # The building that most needs help: attacked by most, and with least behind it.
        self.threat: Building | None = None
        self.attackers = self.their_power = self.importance = urgency = 0.0
        self.behind = 1.0
        for spot, _, index in front.exposed:
            building = view.buildings[index]
            attackers, might = building.besiegers / 4, 0.0
            for place, power in self.known:
                if dist(spot, place) < SIEGE_DISTANCE:
                    attackers, might = attackers + 1, might + power
            if attackers >= 0.5:
                importance = world.region_at(spot).importance
                behind = front.share_left(side, building.lane, min(ours))
                if (need := attackers * (1 + importance) / (0.1 + behind)) > urgency:
                    self.threat, self.attackers, urgency = building, attackers, need
                    self.their_power, self.importance, self.behind = might, importance, behind


class Outlook:
    """Where each errand would take `me`, and how things stand there.

    An advantage is the logarithm of a ratio of strengths.
    """

    def __init__(
        self,
        me: Hero,
        survey: Survey,
        memory: Memory,
        notice: Notice | None,
        camp: Region | None,
        lane: int,
        errand: Errand | None,
        safety: float,
        escaped: int | None,
        caught: bool,
        boldness: float,
    ) -> None:
        """`lane` is the hero's own, `errand` its last, and `escaped` an enemy that it missed. It
        takes its side for `boldness` times as strong as it is."""
        self.me, self.survey, self.memory, self.view = me, survey, memory, survey.view
        self.camp, self.here = camp, me.place
        self._power, self._boldness = memory.power(me), boldness
        self.nearest: Place | None = None  # of the enemies seen just now, within FAR
        self.prey: Place | None = None
        view, here, homes, totals = self.view, self.here, memory.world.homes, memory.totals
        seen = dict(zip(_LANE_KEYS, self._lanes(lane, errand), strict=True))
        seen["health"] = me.fitness
        seen["minutes"] = view.time / 60
        seen["lead"] = _advantage(totals[me.side], totals[1 - me.side])  # of the whole side
        seen["alive_lead"] = len(view.allies) - len(view.enemies)
        seen["race"] = survey.race  # the health of our weakest lane, less theirs
        seen["depth"] = dist(here, homes[me.side]) / dist(*homes)  # the enemy's home is at 1
        seen["safety"] = safety  # the explore neuron's margin for staying here
        seen["caught"] = caught  # its last try to keep away fell short
        seen["fight"] = bool(notice)
        seen["in_fight"] = me.id in notice.allies if notice else 0
        seen["fight_distance"] = dist(here, notice.place) if notice else 0
        seen["fight_begun"] = bool(notice and notice.allies)  # or else it would start one
        seen["camp"] = bool(camp)
        seen["camp_distance"] = dist(here, camp.place) if camp else 0
        seen |= self._enemies(escaped)
        seen |= self._threat(errand)
        seen |= self._prey()
        self._pattern = seen
        goals = [way.goal for way in survey.lanes]
        marks = *goals, *map(seen.get, NEEDS.values()), True, True
        self._options = dict(compress(_NAMES, marks))

    def pattern(self) -> dict[str, float]:
        """The lanes, the hero, the enemies near it, and the fight, threat, prey and camp."""
        return self._pattern

    def options(self) -> dict[str, Errand]:
        """The errands that have somewhere to go, by their actions in a net."""
        return self._options

    def possible(self) -> list[Errand]:
        return list(self._options.values())

    def rule_out(self, errand: Errand) -> None:
        """After a risk neuron or the referee has refused it."""
        del self._options[errand.value]
        if flag := NEEDS.get(errand.value):
            self._pattern = self._pattern | {flag: 0.0}

    def _lanes(self, own: int, errand: Errand | None) -> list[float]:
        late = min(1.0, self.view.time / 600)
        sieges = [building.lane for building in open_to_siege(self.here, self.memory)]
        values: list[float] = []
        for lane, (goal, enemies, theirs, facts, height) in enumerate(self.survey.lanes):
            allies, outmatched = self._company(PUSHES[lane], theirs)
            distance, siege = dist(self.here, goal) if goal else 0.0, lane in sieges or -1 in sieges
            values += distance, lane == own, errand is PUSHES[lane], siege, enemies, outmatched
            values += allies, late * allies, *facts, height - self.me.z
        return values

    def _company(self, errand: Errand, theirs: float) -> tuple[int, float]:
        """The allies on an errand, and their disadvantage with this hero against `theirs`."""
        allies, ours, errands = 0, self._power, self.memory.errands
        for ally, _, power in self.survey.allies:
            if errands.get(ally.id) is errand and ally is not self.me:
                allies, ours = allies + 1, ours + power
        return allies, -_advantage(ours, theirs) if theirs > ours else 0.0

    def _enemies(self, escaped: int | None) -> dict[str, float]:
        me, least, fire, enemy = self.me, FAR, 0.0, None
        for other, place in self.survey.present:
            span = dist(self.here, place)
            if span <= other.reach + other.speed:
                fire += other.attack
            if span < least:
                enemy, self.nearest, least = other, place, span
        lead = self._balance(towards(self.here, self.nearest, least / 2)) if self.nearest else 0
        return {
            "advantage": lead,  # among the heroes and towers near it
            "outmatched": max(0.0, -lead) * (1 - least / FAR),
            "danger": min(1.0, fire / me.life) if enemy else 0,  # what a second of fire would take
            "enemy_distance": least,  # to the nearest that was seen just now
            "enemy_health": enemy.fitness if enemy else 1,
            "speed_advantage": me.speed - enemy.speed if enemy else 0,
            "escaped": bool(enemy and enemy.id == escaped),  # its last blow there never landed
        }

    def _threat(self, errand: Errand | None) -> dict[str, float]:
        """To a building of ours."""
        survey, way, shortfall, defenders, outmatched = self.survey, 0.0, 0.0, 0, 0.0
        if threat := survey.threat:
            spot, home = threat.place, self.memory.world.homes[self.me.side]
            walk = dist(self.here, spot)
            nearer = sum([dist(place, spot) < walk for _, place, _ in survey.allies])
            way, shortfall = min(walk, dist(home, spot) + NEAR), min(6.0, survey.attackers - nearer)
            defenders, outmatched = self._company(Errand.DEFEND, survey.their_power)
        return {
            "threat": bool(threat),
            "threat_distance": way,  # on foot or by recall
            "threat_importance": survey.importance,
            "threat_shortfall": shortfall,  # attackers, less the allies who are nearer
            "threat_health": survey.behind,  # of our buildings on the way from there to the base
            "threat_outmatched": outmatched,  # by the attackers, once the defenders have come
            "defenders": defenders,
            "defending": bool(threat) and errand is Errand.DEFEND,
        }

    def _prey(self) -> dict[str, float]:
        """The nearest enemy that was seen just now, unless it is under its tower."""
        now, least, mark = self.view.time, 2 * NEAR, None
        for enemy, _ in self.survey.present:
            seen = self.memory.sightings[enemy.id]
            if (span := dist(self.here, seen.place)) < least:
                mark, least = seen, span
        if mark is None or self.memory.front.covering(1 - self.me.side, mark.place):
            return {"prey": 0, "prey_distance": 0, "prey_advantage": 0}
        self.prey = mark.predict(now)
        return {"prey": 1, "prey_distance": least, "prey_advantage": self._balance(mark.place)}

    def _balance(self, spot: Place) -> float:
        """The advantage at a place, once this hero is there too."""
        me, memory, ours, theirs = self.me, self.memory, self._power, 0.0
        for ally, place, power in self.survey.allies:
            if ally is not me and dist(place, spot) <= SIEGE_DISTANCE:
                ours += power
        for place, power in self.survey.known:
            if dist(place, spot) <= SIEGE_DISTANCE:
                theirs += power
        if tower := memory.front.covering(me.side, spot):
            ours += memory.formula.of_building(tower, me)
        elif tower := memory.front.covering(1 - me.side, spot):
            theirs += memory.formula.of_building(tower, me)
        return _advantage(self._boldness * ours, theirs)


def _advantage(ours: float, theirs: float) -> float:
    return advantage(ours / theirs if theirs else inf, 2.0)
