"""The referee: perception, battle notices and rulings. It is the only part that sees the truth."""

from __future__ import annotations

from collections.abc import Sequence
from math import dist

from npcbrain.bot.commands import Command, Order, Place
from npcbrain.bot.game import Game, Offer
from npcbrain.bot.perception.signals import (
    Building,
    Hero,
    Notice,
    SignalTable,
    View,
    Wave,
    as_records,
)
from npcbrain.bot.rules.law import Fact, Law, Veto, Violation
from npcbrain.brain.errors import UserError


class Referee:
    """Stands between a game and its players. Call `patrol` whenever the game has moved on.

    It rules on what the issuer's side perceives, since a veto would tell whatever else it used.
    """

    def __init__(self, game: Game, law: Law) -> None:
        self.law = law
        self.world = game.world
        self.warnings: list[Veto] = []
        self._game = game
        self.signal_table = SignalTable(game.world, law.signals)
        for item in law.item_limits:
            if item not in self.signal_table.names or item not in game.world.items:
                raise UserError(f"item_limits: {item!r} must be an item and be under `signals`.")
        self.statutes = {
            order: [
                (Violation[name.upper()], pattern.when, pattern.reason)
                for name, patterns in law.forbidden.items()
                for pattern in patterns
                if order in pattern.orders
            ]
            for order in Order
        }
        self.patrol()

    def patrol(self) -> None:
        """Read the game afresh, and keep only what each side perceives of its heroes."""
        table = self.signal_table
        self._sides, self._signals = table.perceive(
            table.select("heroes", self._game.read("heroes"))
        )
        self._heroes = [as_records(Hero, signals) for signals in self._signals]
        buildings = table.select("buildings", self._game.read("buildings"))
        self._buildings = {b.id: b for b in as_records(Building, buildings) if b.health > 0}

    def view(self, side: int) -> View:
        """What the humans of one side could see, and the fights in it."""
        signals, heroes = self._signals[side].copy(), self._heroes[side].copy()
        allies = [hero for hero in heroes if hero.alive and hero.side == side]
        enemies = [hero for hero in heroes if hero.alive and hero.side != side]
        rows = self.signal_table.select("waves", self._game.read("waves")).tolist()
        return View(
            side=side,
            time=self._game.clock(),
            names=self.signal_table.names,
            signals=signals,
            heroes=heroes,
            allies=allies,
            enemies=enemies,
            buildings=list(self._buildings.values()),
            waves=[Wave(side, int(row[1]), *row[2:]) for row in rows if row[0] == side],
            notices=find_fights(allies, enemies, self.law.fight_distance),
        )

    def offers(self, hero: int, order: Order) -> list[Offer]:
        """The skills or items that a hero may take, once it has the point or the gold."""
        offers = self._game.offers(hero, order)
        side = self._sides[hero]
        return [o for o in offers if order != Order.BUY or not self._at_limit(side, o.name)]

    def alive(self, hero: int) -> bool:
        return bool(self._heroes[self._sides[hero]][hero].alive)

    def rule(self, issuer: int, hero: int, command: Command) -> Veto | None:
        """Allow a command (None), or veto it and note the warning."""
        veto = self.review(issuer, hero, command)
        if veto:
            self.warnings.append(veto)
        return veto

    def review(self, issuer: int, hero: int, command: Command) -> Veto | None:
        """The ruling alone. A command that was lawful when given may lapse, without blame."""
        side = self._sides[issuer]
        actor = self._heroes[side][hero]
        for violation, facts, reason in self.statutes[command.order]:
            for fact in facts:
                if fact == "foreign_hero":
                    if issuer == hero:
                        break
                # All else is judged through the hero's eyes, which an enemy may not borrow.
                elif actor.side != side or not self._holds(fact, actor, command):
                    break
            else:
                return Veto(violation, reason, hero, command)
        return None

    def _holds(self, fact: Fact, hero: Hero, command: Command) -> bool:
        place = command.place
        match fact:
            case "dead_hero":
                return not hero.alive
            case "off_map":
                width, height = self.world.size
                return place is None or not (0 <= place[0] <= width and 0 <= place[1] <= height)
            case "no_skill_point":
                return hero.skill_points < 1
            case "not_offered" | "too_dear" | "over_limit":
                return self._holds_of_offer(fact, hero, command)
        return self._holds_of_target(fact, hero, command.target)

    def _holds_of_offer(self, fact: Fact, hero: Hero, command: Command) -> bool:
        for offer in self._game.offers(hero.id, command.order):
            if offer.number == command.target:
                if fact == "too_dear":
                    return offer.cost > hero.gold
                return fact == "over_limit" and self._at_limit(hero.side, offer.name)
        return fact == "not_offered"

    def _holds_of_target(self, fact: Fact, hero: Hero, number: int | None) -> bool:
        target: Hero | Building | None = None
        heroes = self._heroes[hero.side]
        if number is not None and 0 <= number < len(heroes):
            target = heroes[number] if heroes[number].alive else None
        elif number is not None:
            target = self._buildings.get(number)
        if target is None:
            return fact == "no_target"
        match fact, target:
            case "self_target", _:
                return target.id == hero.id
            case "allied_target", _:
                return target.side == hero.side
            case "enemy_target", _:
                return target.side != hero.side
            case "hidden_target", Hero(side=side, in_sight=in_sight):
                return side != hero.side and not in_sight
            case "building_target", Building():
                return True
            case "shielded_target", Building(exposed=exposed):
                return not exposed
            case "no_creeps", Building(besiegers=besiegers):
                return not besiegers
            case "undefended", Building():
                return not any(
                    dist(other.place, target.place) <= self.law.defence_distance
                    for other in heroes  # one out of sight is at NaN, and so near nothing
                    if other.alive and other.side == target.side
                )
        return False

    def _at_limit(self, side: int, item: str) -> bool:
        if item not in self.law.item_limits:
            return False
        owned = self._signals[side][:, self.signal_table.names.index(item)].tolist()
        total: float = sum(
            count for count, own in zip(owned, self._sides, strict=True) if own == side
        )
        return total >= self.law.item_limits[item]


def find_fights(allies: Sequence[Hero], enemies: Sequence[Hero], distance: float) -> list[Notice]:
    """Group opposing heroes that are within `distance` of each other, directly or by a chain."""
    groups: list[dict[int, Hero]] = []
    for enemy in enemies:
        if enemy.in_sight:
            place = enemy.place
            group = {ally.id: ally for ally in allies if dist(place, (ally.x, ally.y)) <= distance}
            if group:
                group[enemy.id] = enemy
                for other in [other for other in groups if not other.keys().isdisjoint(group)]:
                    groups.remove(other)
                    group |= other
                groups.append(group)
    notices = []
    for group in groups:
        places = [hero.place for hero in group.values()]
        centre = middle(places)
        own = tuple(ally.id for ally in allies if ally.id in group)
        others = tuple(enemy.id for enemy in enemies if enemy.id in group)
        notices.append(Notice(centre, max(dist(centre, place) for place in places), own, others))
    return notices


def middle(places: Sequence[Place]) -> Place:
    xs, ys = zip(*places, strict=True)
    return sum(xs) / len(xs), sum(ys) / len(ys)
