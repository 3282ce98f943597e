"""What a side keeps in mind: everybody's strength, the front, and where enemies were last seen."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from math import dist, sqrt
from operator import mul
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat

from npcbrain.bot.front import Front
from npcbrain.bot.game import World
from npcbrain.bot.places import Place
from npcbrain.bot.signals import Building, Hero, View

if TYPE_CHECKING:
    from npcbrain.bot.outlook import Errand, Survey

LONGEST_PREDICTION = 4.0  # seconds; after that nobody still walks in a straight line
_GAINS = slice(Hero._fields.index("base_health"), Hero._fields.index("item_attack") + 1)


class Strength(BaseModel):
    """The weights of T = F(M, H, A, S, I, S', I')."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    gold: NonNegativeFloat
    base_health: PositiveFloat  # so that no hero's strength is 0
    base_attack: NonNegativeFloat
    skill_health: NonNegativeFloat
    skill_attack: NonNegativeFloat
    item_health: NonNegativeFloat
    item_attack: NonNegativeFloat

    def of(self, terms: Iterable[float]) -> float:
        return float(sum(map(mul, vars(self).values(), terms)))

    def of_building(self, building: Building, hero: Hero) -> float:
        """A tower's part in a fight with `hero`: its attack, and only a hero's health, as nobody
        stays to fell it."""
        per_attack = (self.base_attack + self.skill_attack + self.item_attack) / 3
        return per_attack * building.attack + self.base_health * hero.base_health


class Sighting(NamedTuple):
    time: float
    place: Place
    velocity: Place = (0.0, 0.0)

    def predict(self, time: float) -> Place:
        ahead = min(time - self.time, LONGEST_PREDICTION)
        return self.place[0] + self.velocity[0] * ahead, self.place[1] + self.velocity[1] * ahead


class Memory:
    """One side's knowledge, built from its views alone."""

    def __init__(self, world: World, formula: Strength) -> None:
        self.world = world
        self.formula = formula
        self.strength: dict[int, float] = {}  # by hero
        self.totals = [0.0, 0.0]  # by side
        self.sightings: dict[int, Sighting] = {}
        self.visited: dict[str, float] = {}  # when an ally last set out for a camp
        self.errands: dict[int, Errand | None] = {}  # each ally's last, other than a fight
        self.front = Front()
        self.survey: Survey | None = None  # of the latest view, once a hero has needed it
        self._of = cache(formula.of)
        self._gains = b""  # every hero's terms of F but gold, as they were last seen
        self._without_gold: list[float] = []

    def update(self, view: View) -> None:
        side, now, strength = view.side, view.time, self.strength
        if (gains := view.signals[:, _GAINS].tobytes()) != self._gains:
            self._gains = gains
            self._without_gold = [self._of((0.0, *tuple(hero)[_GAINS])) for hero in view.heroes]
        per_gold, ours, theirs = self.formula.gold, 0.0, 0.0
        for hero, known in zip(view.heroes, self._without_gold, strict=True):
            if hero.side == side:
                strength[hero.id] = known = known + per_gold * hero.gold
                ours += known
                continue
            strength[hero.id] = known
            theirs += known
            if hero.in_sight and hero.alive:
                self._track(hero, now)
            elif not hero.alive or hero.id not in self.sightings:
                self.sightings[hero.id] = Sighting(now, self.world.homes[hero.side])
        self.totals = [theirs, ours] if side else [ours, theirs]
        self.survey = None
        self.front.update(view.buildings, side, self.world.homes[side])

    def power(self, hero: Hero) -> float:
        """Strength as it stands now. A duel goes by health times attack, hence the root."""
        return self.strength[hero.id] * sqrt(hero.health / hero.max_health)

    def could_reach(self, enemy: Hero, place: Place, time: float) -> bool:
        """Whether an enemy that is out of sight could have a place within its reach by `time`."""
        seen = self.sightings[enemy.id]
        return dist(seen.place, place) - enemy.reach <= (time - seen.time) * enemy.speed

    def _track(self, enemy: Hero, time: float) -> None:
        place, velocity = (enemy.x, enemy.y), (0.0, 0.0)
        if last := self.sightings.get(enemy.id):
            then, before, _ = last
            if (age := time - then) > 0 and dist(before, place) <= 1.5 * enemy.speed * age:
                velocity = (place[0] - before[0]) / age, (place[1] - before[1]) / age
        self.sightings[enemy.id] = tuple.__new__(Sighting, (time, place, velocity))
