"""One hero's reading of the whole map: where it could go, and the errand net's input pattern."""

from __future__ import annotations

from enum import Enum
from math import dist, inf, log
from typing import NamedTuple

from npcbrain.bot.commands import Place
from npcbrain.bot.encounter import FAR, FLAG, NEAR, SHARE, towards
from npcbrain.bot.game import Region
from npcbrain.bot.memory import Memory
from npcbrain.bot.signals import Building, Hero, Notice, View, Wave

MOST_IMPORTANT = 9
FRESH = 5.0  # seconds for which a sighting is worth following
RECENT = 10.0  # and for which it still says where an enemy is about
SIEGE_DISTANCE = 12.0
CAMP_DISTANCE = 24.0


class Errand(Enum):
    __hash__ = object.__hash__  # as Tactic's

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
NEEDS = {Errand.DEFEND: "threat", Errand.FIGHT: "fight", Errand.HUNT: "prey", Errand.FARM: "camp"}

# Each input with its lowest and highest value. Advantages are logarithms of strength ratios.
ADVANTAGE, WAY = (-2, 2), (0, 120)
LANE_INPUTS = {
    "distance": WAY,  # to the front of our creeps
    "own": FLAG,  # the doctrine gives this hero that lane
    "current": FLAG,  # it is pushing there
    "siege": FLAG,  # and has a building to hit
    "enemies": (0, 5),  # seen there of late
    "outmatched": (0, 2),  # the disadvantage there, once this hero has come
    "allies": (0, 4),  # who are pushing it
    "late_allies": (0, 4),  # the same, growing from 0 over the first ten minutes
    "creeps": (0, 8),
    "their_health": SHARE,  # of the buildings on the way to each base
    "our_health": SHARE,
    "depth": (0, 1.5),
    "height": (-2, 2),  # above the hero
}
HERO_INPUTS = {
    "health": SHARE,
    "minutes": (0, 25),
    "lead": ADVANTAGE,  # of the whole side
    "alive_lead": (-5, 5),
    "race": (-1, 1),  # the health of our weakest lane, less theirs
    "depth": (0, 1.5),  # from home, where the enemy's is 1
    "safety": (-5, 5),  # the explore neuron's margin for staying here
    "advantage": ADVANTAGE,  # among the heroes and towers near it
    "outmatched": (0, 2),  # a disadvantage, times how close the enemy is
    "danger": (0, 1),  # the share of its life that a second of fire would take
    "enemy_distance": (0, FAR),  # to the nearest that was seen just now
    "enemy_health": SHARE,
    "speed_advantage": (-3, 3),
    "escaped": FLAG,  # its last blow was meant for that enemy, and never landed
    "caught": FLAG,  # its last try to keep away fell short
    "fight": FLAG,
    "in_fight": FLAG,
    "fight_distance": WAY,
    "fight_begun": FLAG,  # or else it would start one
    "threat": FLAG,  # to a building of ours
    "threat_distance": WAY,  # on foot or by recall
    "threat_importance": (0, MOST_IMPORTANT),
    "threat_shortfall": (-4, 6),  # attackers, less the allies who are nearer
    "threat_health": SHARE,  # of our buildings on the way from there to the base
    "threat_outmatched": (0, 2),  # by the attackers, once the allies who defend have come
    "defenders": (0, 4),
    "defending": FLAG,
    "prey": FLAG,  # an enemy seen just now, and not under its tower
    "prey_distance": WAY,
    "prey_advantage": ADVANTAGE,
    "camp": FLAG,
    "camp_distance": WAY,
}
#: The keys of `Outlook.pattern`.
ERRAND_INPUTS: dict[str, tuple[float, float]] = {
    **{f"{lane}_{name}": span for lane in LANES for name, span in LANE_INPUTS.items()},
    **HERO_INPUTS,
}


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
        self.known: list[tuple[Hero, Place, float]] = []  # enemies: where, and how strong
        self.present: list[tuple[Hero, Place]] = []  # those seen just now, as predicted
        for enemy in view.enemies:
            seen = memory.sightings[enemy.id]
            if view.time - seen.time <= FRESH:
                self.present.append((enemy, seen.predict(view.time)))
            if view.time - seen.time <= RECENT:
                self.known.append((enemy, seen.place, memory.power(enemy)))
        ours, theirs = ([front.share_left(s, n) for n in range(3)] for s in (side, 1 - side))
        self.race = min(ours) - min(theirs)
        self.lanes = [Lane()] * len(LANES)
        for wave in view.waves:
            if 0 <= (lane := wave.lane) < len(LANES):
                goal = lane_goal(wave, memory)
                crowd = [power for _, place, power in self.known if dist(place, goal) <= NEAR]
                facts = min(wave.size, 8), theirs[lane], ours[lane], dist(goal, home) / span
                height = world.region_at(goal).height
                self.lanes[lane] = Lane(goal, len(crowd), sum(crowd), facts, height)
        # The building that most needs help: attacked by most, and with least behind it.
        self.threat: Building | None = None
        self.attackers = self.their_power = self.importance = self.behind = urgency = 0.0
        for spot, _, index in front.exposed:
            building = view.buildings[index]
            attackers, might = building.besiegers / 4, 0.0
            for _, place, power in self.known:
                if dist(spot, place) < SIEGE_DISTANCE:
                    attackers, might = attackers + 1, might + power
            if attackers >= 0.5:
                importance = world.region_at(spot).importance
                behind = front.share_left(side, building.lane, min(ours))
                if (need := attackers * (1 + importance) / (0.1 + behind)) > urgency:
                    self.threat, self.attackers, urgency = building, attackers, need
                    self.their_power, self.importance, self.behind = might, importance, behind


class Outlook:
    """Where each errand would take `me`, and how things stand there."""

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
        self.notice, self.camp, self.here = notice, camp, me.place
        self._power, self._boldness = memory.power(me), boldness
        self.nearest: Place | None = None  # of the enemies seen just now, within FAR
        self.prey: Place | None = None
        homes, totals = memory.world.homes, memory.totals
        values = self._lanes(lane, errand)
        values += (
            me.fitness,
            self.view.time / 60,
            _advantage(totals[me.side], totals[1 - me.side]),
            len(self.view.allies) - len(self.view.enemies),
            survey.race,
            dist(self.here, homes[me.side]) / dist(*homes),
            safety,
        )
        values += (
            *self._enemies(escaped),
            caught,
            *self._fight(),
            *self._threat(errand),
            *self._prey(),
        )
        values += (1.0, dist(self.here, camp.place)) if camp else (0.0, 0.0)
        self._pattern = dict(zip(ERRAND_INPUTS, values, strict=True))
        self._possible = [e for e, way in zip(PUSHES, survey.lanes, strict=True) if way.goal]
        self._possible += [errand for errand, flag in NEEDS.items() if self._pattern[flag]]
        self._possible += (Errand.HEAL, Errand.EVADE)

    def pattern(self) -> dict[str, float]:
        """The lanes, the hero, the enemies near it, and the fight, threat, prey and camp."""
        return self._pattern

    def possible(self) -> list[Errand]:
        return self._possible

    def rule_out(self, errand: Errand) -> None:
        """After a risk neuron or the referee has refused it."""
        self._possible.remove(errand)
        if errand in NEEDS:
            self._pattern = self._pattern | {NEEDS[errand]: 0.0}

    def _lanes(self, own: int, errand: Errand | None) -> list[float]:
        me, late = self.me, min(1.0, self.view.time / 600)
        sieges = [building.lane for building in open_to_siege(self.here, self.memory)]
        values: list[float] = []
        for lane, (goal, enemies, theirs, facts, height) in enumerate(self.survey.lanes):
            allies, outmatched = self._company(PUSHES[lane], theirs)
            values += (
                dist(self.here, goal) if goal else 0.0,
                lane == own,
                errand is PUSHES[lane],
                lane in sieges or -1 in sieges,
            )
            values += enemies, outmatched, allies, late * allies, *facts, height - me.z
        return values

    def _company(self, errand: Errand, theirs: float) -> tuple[int, float]:
        """The allies on an errand, and their disadvantage with this hero against `theirs`."""
        allies, ours, errands = 0, self._power, self.memory.errands
        for ally, _, power in self.survey.allies:
            if errands.get(ally.id) is errand and ally is not self.me:
                allies, ours = allies + 1, ours + power
        return allies, -_advantage(ours, theirs) if theirs > ours else 0.0

    def _enemies(self, escaped: int | None) -> tuple[float, ...]:
        me, least, fire, enemy = self.me, FAR, 0.0, None
        for other, place in self.survey.present:
            span = dist(self.here, place)
            if span <= other.reach + other.speed:
                fire += other.attack
            if span < least:
                enemy, self.nearest, least = other, place, span
        if enemy is None or self.nearest is None:
            return 0.0, 0.0, 0.0, FAR, 1.0, 0.0, 0.0
        advantage, danger = (
            self._balance(towards(self.here, self.nearest, least / 2)),
            fire / me.life,
        )
        outmatched = max(0.0, -advantage) * (1 - least / FAR)
        chase = enemy.fitness, me.speed - enemy.speed, enemy.id == escaped
        return advantage, outmatched, min(1.0, danger), least, *chase

    def _fight(self) -> tuple[float, ...]:
        if (notice := self.notice) is None:
            return 0.0, 0.0, 0.0, 0.0
        inside = self.me.id in notice.allies
        return 1.0, inside, dist(self.here, notice.place), bool(notice.allies)

    def _threat(self, errand: Errand | None) -> tuple[float, ...]:
        survey = self.survey
        if survey.threat is None:
            return 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0
        spot, home = survey.threat.place, self.memory.world.homes[self.me.side]
        walk = dist(self.here, spot)
        nearer = len([0 for _, place, _ in survey.allies if dist(place, spot) < walk])
        way, shortfall = min(walk, dist(home, spot) + NEAR), min(6.0, survey.attackers - nearer)
        defenders, outmatched = self._company(Errand.DEFEND, survey.their_power)
        need = way, survey.importance, shortfall, survey.behind, outmatched
        return 1.0, *need, defenders, errand is Errand.DEFEND

    def _prey(self) -> tuple[float, ...]:
        """The nearest enemy that was seen just now, where it is predicted to be."""
        now, least, mark = self.view.time, 2 * NEAR, None
        for enemy, place, _ in self.survey.known:
            seen = self.memory.sightings[enemy.id]
            if (span := dist(self.here, place)) < least and now - seen.time <= FRESH:
                mark, least = seen, span
        if mark is None or self.memory.front.covering(1 - self.me.side, mark.place):
            return 0.0, 0.0, 0.0
        self.prey = mark.predict(now)
        return 1.0, least, self._balance(mark.place)

    def _balance(self, spot: Place) -> float:
        """The advantage at a place, once this hero is there too."""
        me, memory, ours, theirs = self.me, self.memory, self._power, 0.0
        for ally, place, power in self.survey.allies:
            if ally is not me and dist(place, spot) <= SIEGE_DISTANCE:
                ours += power
        for _, place, power in self.survey.known:
            if dist(place, spot) <= SIEGE_DISTANCE:
                theirs += power
        if tower := memory.front.covering(me.side, spot):
            ours += memory.formula.of_building(tower, me)
        elif tower := memory.front.covering(1 - me.side, spot):
            theirs += memory.formula.of_building(tower, me)
        return _advantage(self._boldness * ours, theirs)


def _advantage(ours: float, theirs: float) -> float:
    advantage = log(ours / theirs) if theirs else inf
    return 2.0 if advantage > 2 else advantage if advantage > -2 else -2.0
