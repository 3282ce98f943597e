"""The referee: perception, battle notices and rulings. It is the only part that sees the truth."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import compress
from math import dist

from npcbrain.bot.commands import INSTANT, Command, Order
from npcbrain.bot.game import Game, Offer
from npcbrain.bot.law import Fact, Law, Veto
from npcbrain.bot.places import Place
from npcbrain.bot.signals import (
    Building,
    Hero,
    Notice,
    SignalTable,
    View,
    Wave,
    as_records,
    records,
)
from npcbrain.brain.errors import UserError

_TAKING = (Order.LEARN, Order.BUY)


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
        self._breach = cache(law.breach)
        self._limited = [self.signal_table.names.index(item) for item in law.item_limits]
        self._building_rows = b""
        self.patrol()

    def patrol(self) -> None:
        """Read the game afresh, and keep only what each side perceives of its heroes."""
        table, game = self.signal_table, self._game
        self._sides, self._signals = table.perceive(game.read("heroes"))
        both = as_records(Hero, self._signals.reshape(-1, len(table.names)))
        self._heroes = both[: len(self._sides)], both[len(self._sides) :]
        self._buyers: set[int] = set()  # the sides that have taken a skill or an item since
        buildings = table.select("buildings", game.read("buildings"))
        if (rows := buildings.tobytes()) != self._building_rows or not rows:
            self._building_rows = rows
            self._buildings = {b.id: b for b in as_records(Building, buildings) if b.health > 0}

    def note_purchase(self, hero: int) -> None:
        """A hero has taken a skill or an item. The game is read again if that comes to matter."""
        self._buyers.add(self._sides[hero])

    def view(self, side: int) -> View:
        """What the humans of one side could see, and the fights in it."""
        if self._buyers:
            self.patrol()
        heroes = self._heroes[side]
        allies: list[Hero] = []
        enemies: list[Hero] = []
        for hero in heroes:
            if hero.alive:
                (allies if hero.side == side else enemies).append(hero)
        waves = self.signal_table.select("waves", self._game.read("waves")).tolist()
        return View(
            side,
            self._game.clock(),
            self.signal_table.names,
            self._signals[side].copy(),
            heroes.copy(),
            allies,
            enemies,
            list(self._buildings.values()),
            records(Wave, [(side, int(lane), x, y, n) for s, lane, x, y, n in waves if s == side]),
            find_fights(allies, enemies, self.law.fight_distance),
        )

    def offers(self, hero: int, order: Order) -> list[Offer]:
        """The skills or items that a hero may take, once it has the point or the gold."""
        barred = self._at_limit(self._sides[hero]) if order == Order.BUY else ()
        return [offer for offer in self._game.offers(hero, order) if offer.name not in barred]

    def alive(self, hero: int) -> bool:
        return self._heroes[self._sides[hero]][hero].alive != 0

    def rule(self, issuer: int, hero: int, command: Command) -> Veto | None:
        """Allow a command (None), or veto it and note the warning."""
        veto = self.review(issuer, hero, command)
        if veto:
            self.warnings.append(veto)
        return veto

    def review(self, issuer: int, hero: int, command: Command) -> Veto | None:
        """The ruling alone. A command that was lawful when given may lapse, without blame."""
        order, target, place = command[:3]
        facts: tuple[Fact, ...] = () if issuer == hero else ("foreign_hero",)
        side = self._sides[issuer]
        if side in self._buyers and order in INSTANT:
            self.patrol()
        if side == self._sides[hero]:  # the rest is seen with the hero's eyes, and no enemy's
            me, (width, height) = self._heroes[side][hero], self.world.size
            facts += ("no_target",) if target is None else self._of_target(me, target)
            facts += self._of_offer(me, command) if order in _TAKING else ("not_offered",)
            if place is None or not (0 <= place[0] <= width and 0 <= place[1] <= height):
                facts += ("off_map",)
            if not me.alive:
                facts += ("dead_hero",)
            if me.skill_points < 1:
                facts += ("no_skill_point",)
        breach = self._breach(order, facts)
        return Veto(*breach, hero, command) if breach else None

    def _of_offer(self, hero: Hero, command: Command) -> tuple[Fact, ...]:
        for offer in self._game.offers(hero.id, command.order):
            if offer.number == command.target:
                facts: tuple[Fact, ...] = ("too_dear",) if offer.cost > hero.gold else ()
                limited = offer.name in self.law.item_limits
                if limited and offer.name in self._at_limit(hero.side):
                    facts += ("over_limit",)
                return facts
        return ("not_offered",)

    def _of_target(self, hero: Hero, number: int) -> tuple[Fact, ...]:
        heroes = self._heroes[hero.side]
        if 0 <= number < len(heroes):
            target = heroes[number]
            if not target.alive:
                return ("no_target",)
            if target.side == hero.side:
                return ("allied_target", "self_target") if target is hero else ("allied_target",)
            return ("enemy_target",) if target.in_sight else ("enemy_target", "hidden_target")
        building = self._buildings.get(number)
        if building is None:
            return ("no_target",)
        facts: tuple[Fact, ...] = ("building_target",)
        facts += ("allied_target",) if building.side == hero.side else ("enemy_target",)
        if not building.exposed:
            facts += ("shielded_target",)
        if not building.besiegers:
            facts += ("no_creeps",)
        place, near = building.place, self.law.defence_distance
        for other in heroes:  # one out of sight is at NaN, and so near nothing
            if other.side == building.side and other.alive and dist(other.place, place) <= near:
                return facts
        return (*facts, "undefended")

    def _at_limit(self, side: int) -> list[str]:
        """The items of which a side may have no more."""
        if side in self._buyers:
            self.patrol()
        own = [owner == side for owner in self._sides]
        held = self._signals[side].T.take(self._limited, axis=0).tolist()  # [item, hero]
        pairs = zip(self.law.item_limits.items(), held, strict=True)
        return [item for (item, limit), counts in pairs if sum(compress(counts, own)) >= limit]


def find_fights(allies: Sequence[Hero], enemies: Sequence[Hero], distance: float) -> list[Notice]:
    """Group opposing heroes that are within `distance` of each other, directly or by a chain."""
    seen = {enemy.id: (enemy.x, enemy.y) for enemy in enemies if enemy.in_sight}
    if not seen:
        return []
    own = {ally.id: (ally.x, ally.y) for ally in allies}
    groups: list[dict[int, Place]] = []
    for enemy, place in seen.items():
        group = {}
        for ally, spot in own.items():
            if dist(place, spot) <= distance:
                group[ally] = spot
        if group:
            group[enemy] = place
            for other in groups.copy():
                if not other.keys().isdisjoint(group):
                    groups.remove(other)
                    group |= other
            groups.append(group)
    notices = []
    for group in groups:
        places = list(group.values())
        xs, ys = zip(*places, strict=True)
        centre = sum(xs) / len(xs), sum(ys) / len(ys)
        extent = max([dist(centre, place) for place in places])
        ours, theirs = (
            tuple(filter(group.__contains__, own)),
            tuple(filter(group.__contains__, seen)),
        )
        notices.append((centre, extent, ours, theirs))
    return records(Notice, notices)
