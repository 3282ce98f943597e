"""What the league's opponents have in common. Like them, it uses only `npcbrain.bot`'s names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import dist
from typing import ClassVar

from npcbrain.bot import Building, Command, Hero, Offer, Order, Player, View, World

Place = tuple[float, float]

SPEEDY = ("sandals", "swift_boots", "stride", "fleet")  # an offer tells only health and attack
NEAR = 13.0  # heroes this close count in a fight
SIEGE = 12.0  # a building this close is worth hitting


class Squad:
    """Five heroes who grow, heal, fight or run, and otherwise do their style's `job`."""

    #: Where tuning starts. A style adds its own.
    NUMBERS: ClassVar[dict[str, float]] = {
        "heal_below": 0.4,  # share of health
        "odds": 1.2,  # it fights when its side is this much the stronger there
        "wary": 9.0,  # and otherwise runs from a hero this close
        "chase": 4.0,  # how far out of its reach an enemy may be
        "toughness": 1.0,  # what a share more health is worth, beside that share more attack
        "speed": 0.03,  # and what it adds for a skill or an item that gives speed
    }

    def __init__(
        self, players: Sequence[Player], world: World, numbers: Mapping[str, float] | None = None
    ) -> None:
        self.players, self.world = players, world
        self.numbers = self.NUMBERS | dict(numbers or {})
        self.last_seen: dict[int, tuple[float, Place]] = {}  # by enemy: when and where
        self._saving = dict.fromkeys((player.hero for player in players), 0.0)

    def job(self, rank: int, me: Hero) -> Command:
        """What the `rank`th hero does when it is well, and has no enemy hero to deal with."""
        raise NotImplementedError

    def think(self, view: View) -> None:
        self.view, self.home = view, self.world.homes[view.side]
        self.seen = [(enemy, enemy.place) for enemy in view.enemies if enemy.in_sight]
        self.last_seen |= {enemy.id: (view.time, place) for enemy, place in self.seen}
        self.targets = [b for b in view.buildings if b.exposed and b.side != view.side]
        for rank, player in enumerate(self.players):
            me, doing = view.heroes[player.hero], player.queue.current()
            player.queue.reports()
            if not me.alive:
                continue
            self._grow(player, me)
            if doing and doing.order == Order.RECALL and not self._foes(me.place, 6):
                continue
            command = self._heal(me) or self.meet(me) or self.job(rank, me)
            if not doing or command[:2] != doing[:2] or _apart(command, doing) > 3:
                player.order(command)

    def meet(self, me: Hero) -> Command | None:
        """Fight at good odds, and otherwise keep away."""
        here, numbers = me.place, self.numbers
        if not (foes := self._foes(here, NEAR)):
            return None
        prey = min(foes, key=lambda foe: foe.life / me.attack + 2 * dist(here, foe.place))
        if self.odds(me, prey, foes) >= numbers["odds"]:
            return self.hit(prey) if dist(here, prey.place) < me.reach + numbers["chase"] else None
        return self.avoid(me)

    def avoid(self, me: Hero) -> Command | None:
        return self.flee(me) if self._foes(me.place, self.numbers["wary"]) else None

    def odds(self, me: Hero, prey: Hero, foes: Sequence[Hero]) -> float:
        """By Lanchester's law, a side is worth the root of its health times its attack."""
        place = prey.place
        friends = [a for a in self.view.allies if a is me or dist(a.place, place) < NEAR]
        fire = [sum([hero.attack for hero in side]) for side in (friends, foes)]
        for tower in self.view.buildings:
            if dist((tower.x, tower.y), place) <= tower.reach:
                fire[tower.side != me.side] += tower.attack
        ours, theirs = (sum([hero.life for hero in side]) for side in (friends, foes))
        return float((ours * fire[0] / (theirs * fire[1])) ** 0.5)

    def push(self, me: Hero, lane: int) -> Command:
        """Follow a lane's creeps, and hit the building that they have reached."""
        for building in self.targets:
            if building.besiegers and dist(me.place, building.place) < SIEGE:
                return Command(Order.ATTACK, building.id, None, 5, "hit building", "siege")
        wave = self.view.waves[lane]
        place = (wave.x, wave.y) if wave.size else self.outpost(lane).place
        return self.go(me, self.homewards(place, 2), "push")

    def go(self, me: Hero, place: Place, errand: str) -> Command:
        """On a long way, it stops for no creep. It walks around the enemy's towers."""
        here = me.place
        span = dist(here, place)
        for tower in self.targets:
            clear = tower.reach + 1.5
            if not tower.besiegers and dist(here, (tower.x, tower.y)) < clear + 2:
                step = _along(here, place, 3)
                if dist(step, tower.place) < clear:
                    return self._walk(Order.MOVE, _along(tower.place, step, clear + 1), errand)
        return self._walk(Order.ADVANCE if span < 9 else Order.MOVE, place, errand)

    def hit(self, enemy: Hero) -> Command:
        return Command(Order.ATTACK, enemy.id, None, 5, "hit a hero", "attack")

    def flee(self, me: Hero) -> Command:
        """Towards home, and away from the nearest enemy."""
        here = me.place
        threat = min((place for _, place in self.seen), key=lambda place: dist(here, place))
        return self._walk(Order.MOVE, self.homewards(_along(here, threat, -5), 7), "retreat")

    def outpost(self, lane: int) -> Building:
        """Our outermost building in a lane."""
        own = [b for b in self.view.buildings if b.side == self.view.side and b.lane in (lane, -1)]
        return max(own, key=lambda building: dist(building.place, self.home))

    def weakest_lane(self) -> int:
        """The enemy's, by the health of its towers."""
        health = [0.0] * len(self.view.waves)
        for building in self.view.buildings:
            if building.side != self.view.side and building.lane >= 0:
                health[building.lane] += building.health
        return health.index(min(health))

    def raided(self, distance: float) -> Building | None:
        """Of our buildings with an enemy hero within `distance`, the nearest to home."""
        own = [b for b in self.view.buildings if b.exposed and b.side == self.view.side]
        raided = [building for building in own if self._foes(building.place, distance)]
        return min(raided, key=lambda building: dist(building.place, self.home), default=None)

    def defend(self, me: Hero, building: Building) -> Command:
        if dist(me.place, building.place) > dist(self.home, building.place) + 18:
            return Command(Order.RECALL, None, None, 8, "recall", "defend")
        return self.go(me, building.place, "defend")

    def homewards(self, place: Place, distance: float) -> Place:
        return _along(place, self.home, min(distance, dist(place, self.home)))

    def _foes(self, place: Place, distance: float) -> list[Hero]:
        return [enemy for enemy, spot in self.seen if dist(place, spot) < distance]

    def _heal(self, me: Hero) -> Command | None:
        if me.fitness >= 0.9:
            return None
        away = dist(me.place, self.home)
        if away > 5 and me.fitness >= self.numbers["heal_below"]:
            return None
        if away < 15:
            return self._walk(Order.MOVE, self.home, "heal")
        if self._foes(me.place, 11):
            return self.flee(me)
        if me.enemy_creeps or any(dist(me.place, b.place) < b.reach + 1 for b in self.targets):
            return self._walk(Order.MOVE, self.homewards(me.place, 9), "heal")
        return Command(Order.RECALL, None, None, 8, "recall", "heal")

    def _walk(self, order: Order, place: Place, errand: str) -> Command:
        width, height = self.world.size
        if not (1 < place[0] < width - 1 and 1 < place[1] < height - 1):
            place = min(max(place[0], 1), width - 1), min(max(place[1], 1), height - 1)
        return Command(order, None, place, 5, errand, errand)

    def _grow(self, player: Player, me: Hero) -> None:
        if me.skill_points and (skills := player.offers(Order.LEARN)):
            player.order(Command(Order.LEARN, self._best(me, skills).number))
        if me.gold >= self._saving[me.id]:
            offers = player.offers(Order.BUY)
            if items := [item for item in offers if item.cost <= me.gold]:
                player.order(Command(Order.BUY, self._best(me, items).number))
            else:
                self._saving[me.id] = min((item.cost for item in offers), default=float("inf"))

    def _best(self, me: Hero, offers: Sequence[Offer]) -> Offer:
        health, attack = self.numbers["toughness"] * me.fitness / me.life, 1 / me.attack
        speed = self.numbers["speed"]
        return max(
            offers, key=lambda o: health * o.health + attack * o.attack + speed * (o.name in SPEEDY)
        )


def _along(start: Place, goal: Place, distance: float) -> Place:
    share = distance / max(dist(start, goal), 1e-9)
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share


def _apart(one: Command, other: Command) -> float:
    return dist(one.place, other.place) if one.place and other.place else 0.0
