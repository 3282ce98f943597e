"""Short staged fights between heroes as they stood in a real match."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import cos, sin, tau
from random import Random

import numpy as np

from npcbrain.bot import Command, Order
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import BRAWL, NOBODY, TICK, TO_THE_DEATH, UNIT, as_table

SECONDS = {TO_THE_DEATH: 30, BRAWL: 20}
APART = 7.0  # from the middle of the field to each side's line
CHASE_APART = (1.0, 4.0)  # the same in a chase, at least and at most
REFUGE = 30.0  # and to where a hero who runs is safe
MOST_CREEPS = 4  # per side
LEAST_HEALTH = 0.55  # with which a hero comes to a brawl
DEATH = 1.7  # what it costs, in full bars of health
_COLUMNS = list(UNIT.names or ())


class Skirmish:
    """Some heroes of each side meet with a few creeps: rested and to the death, or in a brawl."""

    def __init__(
        self,
        source: Arena,
        fighters: Sequence[int],
        dice: Random,
        kind: int = TO_THE_DEATH,
        fleeing: int | None = None,
    ) -> None:
        """The side `fleeing` makes a brawl a chase: it runs from the start."""
        self.fighters, self._ticks = list(fighters), int(SECONDS[kind] / TICK)
        self.arena = arena = source.copy()
        board = arena.board
        size = board.world.size[0]
        middle = size * dice.uniform(0.3, 0.7), size / 2
        angle = dice.uniform(0, tau)
        creeps = dice.randint(0, MOST_CREEPS)
        # Without the buildings and the idle creep slots, a tick costs a tenth as much.
        recruits = board.recruits[[dice.randrange(len(board.recruits)) for _ in range(creeps)]]
        rows = [as_table(arena.units)[:HEROES]] + [as_table(recruits)] * 2
        units = np.concatenate(rows).view(UNIT)[:, 0]
        arena.place(units, arena.waves)
        arena.clocks["first_beast"] = arena.clocks["first_creep"] = HEROES
        arena.clocks["skirmish"] = kind
        arena.reseed(dice.getrandbits(32))
        units["id"] = np.arange(len(units))
        units["side"][HEROES:] = np.repeat([0, 1], creeps)
        units["alive"][:HEROES] = [hero in fighters for hero in range(HEROES)]
        units["health"], units["target"], units["seen"] = units["max_health"], NOBODY, 1
        for name in ("experience", "stunned_until", "dazed_until", "lurked_until", "ready_at"):
            units[name] = 0
        units["revealed_until"], units["moved_at"] = np.inf, -np.inf
        # Creeps have no lane to follow here, so they start within notice of each other.
        apart = APART if fleeing is None else dice.uniform(*CHASE_APART)
        distance = np.where(units["id"] < HEROES, apart, 2.0) * (2 * units["side"] - 1)
        directions = cos(angle), sin(angle)
        for axis, centre, direction in zip("xy", middle, directions, strict=True):
            scatter = [dice.uniform(-3, 3) for _ in units]
            places = np.clip(centre + distance * direction + scatter, 0, size)
            units[axis] = units[f"next_{axis}"] = places
        for hero in fighters:
            arena.start(hero, Command(Order.ADVANCE, place=middle, timer=SECONDS[kind]))
        if kind == BRAWL:
            units["health"][fighters] *= [dice.uniform(LEAST_HEALTH, 1) for _ in fighters]
            for axis, centre, direction in zip("xy", middle, directions, strict=True):
                refuges = centre + REFUGE * (2 * units["side"] - 1) * direction
                units[f"order_{axis}"] = np.clip(refuges, 0, size)
            units["order"][[hero for hero in fighters if hero // TEAM == fleeing]] = Order.MOVE

    def margin(
        self, side: int, hero: int | None = None, sheet: Mapping[str, float] | None = None
    ) -> float:
        """Fight it out, optionally with one hero's numbers changed.

        The result is the other side's loss per hero less that of `side`, in bars of health.
        """
        arena = self.arena.copy()
        units = arena.units
        if sheet:
            fitness = units[hero]["health"] / units[hero]["max_health"]
            as_table(units)[hero, [_COLUMNS.index(name) for name in sheet]] = list(sheet.values())
            units[hero]["health"] = fitness * sheet["max_health"]
        arena.advance(self._ticks)
        left = (units["health"][:HEROES] / units["max_health"][:HEROES]).tolist()
        losses: tuple[list[float], list[float]] = [], []
        for fighter in self.fighters:
            losses[fighter // TEAM].append(1 - left[fighter] if left[fighter] else DEATH)
        ours, theirs = (sum(losses[s]) / len(losses[s]) for s in (side, 1 - side))
        return theirs - ours


def draw_fighters(dice: Random, hero: int | None = None, uneven: bool = False) -> list[int]:
    """From one to three a side, with `hero` among them. If `uneven`, one side has one more."""
    size, larger = dice.randint(1, 3), dice.randrange(2)
    fighters = []
    for side in (0, 1):
        team = range(side * TEAM, (side + 1) * TEAM)
        drawn = sorted(team, key=lambda other: (other != hero, dice.random()))
        fighters += drawn[: size + (uneven and side == larger)]
    return fighters
