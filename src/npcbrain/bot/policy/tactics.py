"""Each tactic as a series of commands."""

from __future__ import annotations

from collections.abc import Callable
from math import dist

from npcbrain.bot.commands import Command, Order, Place
from npcbrain.bot.game import World
from npcbrain.bot.perception.encounter import Encounter, Tactic, towards
from npcbrain.bot.perception.signals import Hero, records

Step = tuple[Order, int | None, Place | None, float, str]  # a command, as far as its description


def commands_for(tactic: Tactic, encounter: Encounter) -> list[Command]:
    """The series that carries out one of `encounter.possible()`, annotated with its name."""
    name = tactic.value
    return records(Command, [(*step, name, 0.0) for step in _SERIES[tactic](encounter)])


def click(world: World, place: Place) -> Place:
    """A place as a person could point at it: on the map, and to half a step."""
    (x, y), (width, height) = place, world.size
    if not (1 <= x <= width - 1 and 1 <= y <= height - 1):
        x, y = min(max(x, 1.0), width - 1), min(max(y, 1.0), height - 1)
    return round(2 * x) / 2, round(2 * y) / 2


def _hit(fight: Encounter, enemy: Hero, seconds: float) -> Step:
    name = fight.memory.world.kinds[enemy.kind]
    return (Order.ATTACK, enemy.id, None, seconds, f"hit {name}")


def _walk(fight: Encounter, place: Place, seconds: float, description: str) -> Step:
    return (Order.MOVE, None, click(fight.memory.world, place), seconds, description)


def _attack(fight: Encounter) -> list[Step]:
    """Straight at the enemy who will fall soonest, then at whoever is left there."""
    ground = click(fight.memory.world, fight.target.place)
    return [_hit(fight, fight.target, 2), (Order.ADVANCE, None, ground, 1, "press on")]


def _flank(fight: Encounter) -> list[Step]:
    """Around the target, to hit it from behind and stand in the way of its retreat."""
    me, target = fight.me, fight.target
    span = max(dist(me.place, target.place), 1e-9)
    dx, dy = (target.x - me.x) / span, (target.y - me.y) / span
    radius = min(me.reach, 3.0)
    sides = [
        (target.x + radius * (dx - turn * dy) * 0.7, target.y + radius * (dy + turn * dx) * 0.7)
        for turn in (1, -1)
    ]
    safer = max(sides, key=lambda side: sum(dist(side, enemy.place) for enemy in fight.enemies))
    return [_walk(fight, safer, 2, "go around"), _hit(fight, target, 3)]


def _lure(fight: Encounter) -> list[Step]:
    """Provoke the nearest enemy, draw it towards our tower, and turn on it."""
    trap = towards(fight.me.place, fight.refuge(), 2 * fight.me.speed)
    return [
        _hit(fight, fight.nearest, 1),
        _walk(fight, trap, 2, "draw them on"),
        (Order.STAND, None, None, 1, "turn and fight"),
    ]


def _ambush(fight: Encounter) -> list[Step]:
    """Slip out of sight, wait, and strike the lone enemy."""
    assert fight.lone
    hideout = fight.hideout() or towards(fight.me.place, fight.refuge(), fight.me.speed)
    strike = [(Order.HIDE, None, None, 1, "lie in wait"), _hit(fight, fight.lone, 3)]
    if dist(fight.me.place, hideout) < 1:
        return strike
    return [_walk(fight, hideout, 2, "slip out of sight"), *strike]


def _support(fight: Encounter) -> list[Step]:
    """To the side of the ally in most need, and at the enemy that presses it."""
    assert fight.ward
    me, ally = fight.me, fight.ward.place
    enemy = min(fight.enemies, key=lambda enemy: dist(ally, enemy.place))
    if dist(me.place, enemy.place) <= me.reach + me.speed:
        return [_hit(fight, enemy, 3)]
    return [_walk(fight, ally, 2, "join an ally"), _hit(fight, enemy, 2)]


def _retreat(fight: Encounter) -> list[Step]:
    """To the nearest tower, and on towards home if the enemy is there too."""
    home = fight.memory.world.homes[fight.me.side]
    refuge = fight.refuge()
    if dist(fight.me.place, refuge) > 3 * fight.me.speed:
        return [_walk(fight, refuge, 3, "fall back")]
    return [_walk(fight, refuge, 2, "fall back"), _walk(fight, home, 1, "make for home")]


def _cover(fight: Encounter) -> list[Step]:
    """Take blows for the ally in most need, then step back."""
    assert fight.ward
    name = fight.memory.world.kinds[fight.ward.kind]
    return [
        (Order.GUARD, fight.ward.id, None, 3, f"shield {name}"),
        _walk(fight, fight.refuge(), 1, "step back"),
    ]


_SERIES: dict[Tactic, Callable[[Encounter], list[Step]]] = {
    Tactic.ATTACK: _attack,
    Tactic.FLANK: _flank,
    Tactic.LURE: _lure,
    Tactic.AMBUSH: _ambush,
    Tactic.SUPPORT: _support,
    Tactic.RETREAT: _retreat,
    Tactic.COVER: _cover,
}
