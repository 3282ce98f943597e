"""The league's opponents: each a different idea of how the game is won."""

from __future__ import annotations

from math import dist

from npcbrain.bot import Command, Hero, Order
from npcbrain.games.arena.league.squad import LANES, Squad

MIDDLE = 1


class Split(Squad):
    """Pushes all three lanes, buys speed, and runs from every hero."""

    def meet(self, me: Hero) -> Command | None:
        return self.avoid(me)


class Skirmish(Squad):
    """Pushes all three lanes and buys speed, but fights at good odds."""


class Deathball(Squad):
    """Farms its lanes, and then all five push the middle and take every fair fight."""

    def job(self, rank: int, me: Hero) -> Command:
        gathered = self.view.time >= self.numbers["gather_after"]
        return self.push(me, MIDDLE if gathered else LANES[rank])


class Turtle(Squad):
    """Farms near its towers and rushes to any that is raided. It strikes back only while it has
    more heroes alive, or once the game is old."""

    def job(self, rank: int, me: Hero) -> Command:
        view, numbers = self.view, self.numbers
        building = self.raided(numbers["alarm"])
        if building and (building.lane in (LANES[rank], -1) or dist(me.place, building.place) < 35):
            return self.defend(me, building)
        post, wave = self.outpost(LANES[rank]).place, view.waves[LANES[rank]]
        bold = len(view.allies) > len(view.enemies) or view.time > numbers["patience"]
        if bold or dist(post, (wave.x, wave.y)) < numbers["leash"]:
            return self.push(me, LANES[rank])
        return self.go(me, post, "hold")


class Gank(Squad):
    """Three hold a lane each. Two roam after whoever was seen alone, and lurk in forests."""

    def job(self, rank: int, me: Hero) -> Command:
        if rank < 3:
            return self.push(me, rank)
        view, numbers = self.view, self.numbers
        fresh = self.sightings()
        pack = next(h.place for h in (view.heroes[p.hero] for p in self.players[3:]) if h.alive)
        marks = [
            place
            for place in fresh
            if dist(pack, place) < numbers["roam"]
            and sum(dist(place, other) < 10 for other in fresh) <= 2
            and all(dist(place, tower.place) > tower.reach + 2 for tower in self.targets)
        ]
        if not marks:
            return self.push(me, min(view.waves, key=lambda w: dist(pack, (w.x, w.y))).lane)
        mark = min(marks, key=lambda place: dist(pack, place))
        hidden = self.world.region_at(me.place)
        if hidden.kind == "forest" and dist(me.place, hidden.place) < hidden.radius - 0.5:
            lurking = self.players[rank].queue.current()
            if dist(me.place, mark) < 14 and not (lurking and lurking.order == Order.HIDE):
                return Command(Order.HIDE, None, None, 1, "lie in wait", "ambush")
        return self.go(me, mark, "roam")


class Race(Squad):
    """Four run down one side lane from the first second, and one down the other. Nobody defends,
    and a building comes before a hero."""

    def meet(self, me: Hero) -> Command | None:
        for building in self.targets:
            if building.besiegers and dist(me.place, building.place) < me.reach + 3:
                return None
        return super().meet(me)

    def job(self, rank: int, me: Hero) -> Command:
        return self.push(me, 0 if rank else 2)


class Dodge(Squad):
    """One holds each lane, and the other two go wherever the fewest enemies were seen."""

    _lane, _until = MIDDLE, 0.0

    def job(self, rank: int, me: Hero) -> Command:
        view, numbers = self.view, self.numbers
        if view.time >= self._until:
            fresh = self.sightings()
            crowds = [sum(dist(p, (w.x, w.y)) < 20 for p in fresh) + 0.0 for w in view.waves]
            towers = [0.0] * len(crowds)  # the enemy's health in each lane
            for building in view.buildings:
                if building.side != view.side and building.lane >= 0:
                    towers[building.lane] += building.health
            crowds[towers.index(min(towers))] -= numbers["greed"]
            crowds[self._lane] -= 0.1  # a tie is no reason to walk
            self._lane, self._until = crowds.index(min(crowds)), view.time + numbers["commit"]
        return self.push(me, rank if rank < 3 else self._lane)


STYLES: dict[str, type[Squad]] = {
    style.__name__.lower(): style
    for style in (Split, Skirmish, Deathball, Turtle, Gank, Race, Dodge)
}
#: `arena train` never meets these, so that they show whether its bot can beat a stranger.
HELD_OUT = ("skirmish", "gank")
