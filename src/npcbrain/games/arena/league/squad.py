"""What the league's opponents have in common. It shares no judgement with the bot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import dist

from npcbrain.bot import Building, Command, Hero, Offer, Order, Player, View, World
from npcbrain.bot.places import Place, towards

SPEEDY = ("sandals", "swift_boots", "stride", "fleet")  # an offer tells only health and attack
LANES = (0, 0, 1, 2, 2)  # by rank
NEAR = 13.0  # heroes this close count in a fight
SIEGE = 12.0  # a building this close is worth hitting


class Squad:
    """Five heroes who grow, heal, fight or run, and otherwise do their style's `job`.

    league.yaml has each style's numbers. These are common to all:

    heal_below  a share of health
    odds        it fights when its side is this much the stronger there
    wary        and otherwise runs from a hero this close
    chase       how far out of its reach an enemy may be
    toughness   what a share more health is worth, beside that share more attack
    speed       and what it adds for a skill or an item that gives speed
    """

    def __init__(
        self, players: Sequence[Player], world: World, numbers: Mapping[str, float]
    ) -> None:
        self.players, self.world, self.numbers = players, world, numbers
        self.last_seen: dict[int, tuple[float, Place]] = {}  # by enemy: when and where
        self._saving = dict.fromkeys((player.hero for player in players), 0.0)

    def job(self, rank: int, me: Hero) -> Command:
        """What the `rank`th hero does when it is well, and has no enemy hero to deal with."""
        return self.push(me, LANES[rank])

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
        return self.go(me, towards(place, self.home, 2), "push")

    def go(self, me: Hero, place: Place, errand: str) -> Command:
        """On a long way, it stops for no creep. It walks around the enemy's towers."""
        here = me.place
        for tower in self.targets:
            clear = tower.reach + 1.5
            if not tower.besiegers and dist(here, (tower.x, tower.y)) < clear + 2:
                step = towards(here, place, 3, past=True)
                if dist(step, tower.place) < clear:
                    return self._walk(
                        Order.MOVE, towards(tower.place, step, clear + 1, past=True), errand
                    )
        return self._walk(Order.ADVANCE if dist(here, place) < 9 else Order.MOVE, place, errand)

    def hit(self, enemy: Hero) -> Command:
        return Command(Order.ATTACK, enemy.id, None, 5, "hit a hero", "attack")

    def flee(self, me: Hero) -> Command:
        """Towards home, and away from the nearest enemy."""
        here = me.place
        threat = min((place for _, place in self.seen), key=lambda place: dist(here, place))
        return self._walk(Order.MOVE, towards(towards(here, threat, -5), self.home, 7), "retreat")

    def outpost(self, lane: int) -> Building:
        """Our outermost building in a lane."""
        own = [b for b in self.view.buildings if b.side == self.view.side and b.lane in (lane, -1)]
        return max(own, key=lambda building: dist(building.place, self.home))

    def raided(self, distance: float) -> Building | None:
        """Of our buildings with an enemy hero within `distance`, the nearest to home."""
        own = [b for b in self.view.buildings if b.exposed and b.side == self.view.side]
        raided = [building for building in own if self._foes(building.place, distance)]
        return min(raided, key=lambda building: dist(building.place, self.home), default=None)

    def defend(self, me: Hero, building: Building) -> Command:
        if dist(me.place, building.place) > dist(self.home, building.place) + 18:
            return Command(Order.RECALL, None, None, 8, "recall", "defend")
        return self.go(me, building.place, "defend")

    def sightings(self) -> list[Place]:
        """Of the living enemies, within the last `memory` seconds."""
        view = self.view
        last = [self.last_seen[enemy.id] for enemy in view.enemies if enemy.id in self.last_seen]
        return [place for time, place in last if view.time - time <= self.numbers["memory"]]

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
            return self._walk(Order.MOVE, towards(me.place, self.home, 9), "heal")
        return Command(Order.RECALL, None, None, 8, "recall", "heal")

    def _walk(self, order: Order, place: Place, errand: str) -> Command:
        return Command(order, None, self.world.on_map(place), 5, errand, errand)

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
            offers,
            key=lambda o: (
                health * o.health + attack * o.attack + (speed if o.name in SPEEDY else 0)
            ),
        )


def _apart(one: Command, other: Command) -> float:
    return dist(one.place, other.place) if one.place and other.place else 0.0
