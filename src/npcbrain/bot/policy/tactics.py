"""Each tactic as a series of commands."""

from __future__ import annotations

from collections.abc import Callable
from math import dist

from npcbrain.bot.commands import Command, Order
from npcbrain.bot.encounter import Encounter, Tactic
from npcbrain.bot.memory import Memory
from npcbrain.bot.places import Place, towards
from npcbrain.bot.player import Player
from npcbrain.bot.signals import Hero, View, records

SIGHT = 12.0

Step = tuple[Order, int | None, Place | None, float, str]  # a command, as far as its description


def commands_for(tactic: Tactic, encounter: Encounter) -> list[Command]:
    """The series that carries out one of `encounter.possible()`, annotated with its name."""
    name = tactic.value
    return records(Command, [(*step, name, 0.0) for step in _SERIES[tactic](encounter)])


def spring(player: Player, view: View, memory: Memory) -> None:
    """End the wait of an ambush, once its prey is a step away or comes no nearer.

    The blow that was to follow takes slot 1, and a pursuit takes its place.
    """
    wait, blow, *_ = *player.queue.slots, None
    if not (wait and wait.completion and blow and blow.target is not None):
        return
    me, prey = view.heroes[player.hero], view.heroes[blow.target]
    if prey.in_sight and prey.alive:
        ahead = memory.sightings[prey.id].predict(view.time + 1)
        if not me.reach + 1 < dist(me.place, ahead) < dist(me.place, prey.place) - 1:
            player.order(blow)
            ground = memory.world.click(ahead)
            player.order(Command(Order.ADVANCE, None, ground, 1, "press on", blow.annotation), 2)


def _hit(fight: Encounter, enemy: Hero, seconds: float) -> Step:
    name = fight.memory.world.kinds[enemy.kind]
    return (Order.ATTACK, enemy.id, None, seconds, f"hit {name}")


def _walk(fight: Encounter, place: Place, seconds: float, description: str) -> Step:
    return (Order.MOVE, None, fight.memory.world.click(place), seconds, description)


def _attack(fight: Encounter) -> list[Step]:
    """Straight at the enemy who will fall soonest, then at whoever is left there."""
    ground = fight.memory.world.click(fight.target.place)
    return [_hit(fight, fight.target, 2), (Order.ADVANCE, None, ground, 1, "press on")]


def _flank(fight: Encounter) -> list[Step]:
    """To another side of an enemy whom an ally has in reach, and at it from there."""
    enemy, place = fight.opening or (fight.target, fight.target.place)
    return [_walk(fight, place, 1, "go around"), _hit(fight, enemy, 3)]


def _lure(fight: Encounter) -> list[Step]:
    """Give a step of ground, towards our allies or our tower. Then turn on whoever follows."""
    me, goal = fight.me, fight.refuge()
    if ally := min(fight.allies, key=lambda ally: dist(me.place, ally.place), default=None):
        goal = towards(ally.place, goal, 2 * me.speed)
    trap = _walk(fight, towards(me.place, goal, me.speed), 1, "draw them on")
    return [trap, (Order.STAND, None, None, 2, "turn and fight")]


def _ambush(fight: Encounter) -> list[Step]:
    """Out of the lone enemy's sight, by distance, height or trees; wait; and strike."""
    assert fight.lone
    me, prey = fight.me, fight.lone
    if dist(me.place, prey.place) > SIGHT:
        hideout = towards(prey.place, me.place, SIGHT + 1.5)
    elif me.z > prey.z:
        hideout = me.place
    else:
        hideout = fight.hideout() or towards(me.place, fight.refuge(), 2 * me.speed)
    strike = [(Order.HIDE, None, None, 3, "lie in wait"), _hit(fight, prey, 5)]
    if dist(me.place, hideout) < 2:
        return strike
    return [_walk(fight, hideout, 3, "slip out of sight"), *strike]


def _support(fight: Encounter) -> list[Step]:
    """At the weakest of the enemies who have the ally in most need within their reach."""
    assert fight.ward
    ally = fight.ward.place
    if pressing := [enemy for enemy in fight.enemies if dist(ally, enemy.place) <= enemy.reach + 1]:
        return [_hit(fight, min(pressing, key=lambda enemy: enemy.life), 2)]
    enemy = min(fight.enemies, key=lambda enemy: dist(ally, enemy.place))
    return [_walk(fight, ally, 1, "join an ally"), _hit(fight, enemy, 2)]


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
