"""What a side keeps in mind: everybody's strength, and where enemies were last seen."""

from __future__ import annotations

from math import dist
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat

from npcbrain.bot.commands import Order, Place
from npcbrain.bot.game import Offer, World
from npcbrain.bot.perception.signals import Building, Hero, View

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

    @staticmethod
    def terms(hero: Hero, side: int) -> tuple[float, ...]:
        """F's arguments as `side` knows them: an enemy's gold counts as 0."""
        return hero.gold if hero.side == side else 0.0, *tuple(hero)[_GAINS]

    def of(self, terms: tuple[float, ...]) -> float:
        return sum(map(float.__mul__, vars(self).values(), terms))

    def of_building(self, building: Building, hero: Hero) -> float:
        """A tower's part in a fight with `hero`: its attack, and only a hero's health, as nobody
        stays to fell it."""
        per_attack = (self.base_attack + self.skill_attack + self.item_attack) / 3
        return per_attack * building.attack + self.base_health * hero.base_health

    def gains(self, order: Order, offer: Offer) -> tuple[float, float]:
        """What a skill or an item adds to F: by its health, and by its attack."""
        if order == Order.LEARN:
            return self.skill_health * offer.health, self.skill_attack * offer.attack
        return self.item_health * offer.health, self.item_attack * offer.attack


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
        self._terms: dict[int, tuple[float, ...]] = {}

    def update(self, view: View) -> None:
        for hero in view.heroes:
            terms = Strength.terms(hero, view.side)
            if terms != self._terms.get(hero.id):
                self._terms[hero.id] = terms
                strength = self.formula.of(terms)
                self.totals[hero.side] += strength - self.strength.get(hero.id, 0.0)
                self.strength[hero.id] = strength
            if hero.side != view.side:
                self._track(hero, view.time)

    def power(self, hero: Hero) -> float:
        """Strength as it stands now. A duel goes by health times attack, hence the root."""
        return float(self.strength[hero.id] * hero.fitness**0.5)

    def could_reach(self, enemy: Hero, place: Place, time: float) -> bool:
        """Whether an enemy that is out of sight could have a place within its reach by `time`."""
        seen = self.sightings[enemy.id]
        return dist(seen.place, place) - enemy.reach <= (time - seen.time) * enemy.speed

    def _track(self, enemy: Hero, time: float) -> None:
        last = self.sightings.get(enemy.id)
        if enemy.alive and enemy.in_sight:
            velocity = (0.0, 0.0)
            if last and last.time < time:
                age = time - last.time
                if dist(last.place, enemy.place) <= 1.5 * enemy.speed * age:
                    velocity = (enemy.x - last.place[0]) / age, (enemy.y - last.place[1]) / age
            self.sightings[enemy.id] = Sighting(time, enemy.place, velocity)
        elif not enemy.alive or last is None:
            self.sightings[enemy.id] = Sighting(time, self.world.homes[enemy.side])
