"""Short staged fights between heroes as they stood in a real match."""

from __future__ import annotations

from collections.abc import Sequence
from math import cos, sin, tau
from random import Random

import numpy as np

from npcbrain.bot import Command, Order
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import NOBODY, TICK, UNIT, as_table

SECONDS = 30
APART = 7.0  # from the middle of the field to each side's line
MOST_CREEPS = 4  # per side
_COLUMNS = list(UNIT.names or ())


class Skirmish:
    """Some heroes of each side, rested, walk at each other with a few creeps, to the death."""

    def __init__(self, source: Arena, fighters: Sequence[int], dice: Random) -> None:
        self.fighters = list(fighters)
        self.arena = arena = source.copy()
        board = arena.board
        size = board.world.size[0]
        middle = size * dice.uniform(0.3, 0.7), size / 2
        angle = dice.uniform(0, tau)
        creeps = dice.randint(0, MOST_CREEPS)
        # Without the buildings and the idle creep slots, a tick costs a tenth as much.
        recruits = board.recruits[[dice.randrange(len(board.recruits)) for _ in range(creeps)]]
        rows = [as_table(arena.units)[:HEROES]] + [as_table(recruits)] * 2
        arena.units = units = np.concatenate(rows).view(UNIT)[:, 0]
        arena.clocks["first_beast"] = arena.clocks["first_creep"] = HEROES
        arena.clocks["skirmish"] = 1
        arena.reseed(dice.getrandbits(32))
        units["id"] = np.arange(len(units))
        units["side"][HEROES:] = np.repeat([0, 1], creeps)
        units["alive"][:HEROES] = [hero in fighters for hero in range(HEROES)]
        units["health"], units["target"], units["seen"] = units["max_health"], NOBODY, 1
        for name in ("experience", "stunned_until", "dazed_until", "lurked_until", "ready_at"):
            units[name] = 0
        units["revealed_until"] = np.inf
        # Creeps have no lane to follow here, so they start within notice of each other.
        distance = np.where(units["id"] < HEROES, APART, 2.0) * (2 * units["side"] - 1)
        for axis, centre, direction in zip("xy", middle, (cos(angle), sin(angle)), strict=True):
            scatter = [dice.uniform(-3, 3) for _ in units]
            places = np.clip(centre + distance * direction + scatter, 0, size)
            units[axis] = units[f"next_{axis}"] = places
        for hero in fighters:
            arena.start(hero, Command(Order.ADVANCE, place=middle, timer=SECONDS))

    def margin(
        self, side: int, hero: int | None = None, sheet: dict[str, float] | None = None
    ) -> float:
        """Fight it out, optionally with one hero's numbers changed.

        The result runs from -1 to 1: the share of its health that `side` keeps, less the other's.
        Each share is squared: by Lanchester's square law that grows evenly with a side's strength.
        """
        arena = self.arena.copy()
        table = as_table(arena.units)
        if sheet:
            table[hero, [_COLUMNS.index(name) for name in sheet]] = list(sheet.values())
            table[hero, _COLUMNS.index("health")] = sheet["max_health"]
        arena.advance(int(SECONDS / TICK))
        left = (arena.units["health"][:HEROES] / arena.units["max_health"][:HEROES]).tolist()
        shares: tuple[list[float], list[float]] = [], []
        for fighter in self.fighters:
            shares[fighter // TEAM].append(left[fighter])
        ours, theirs = (sum(shares[s]) / len(shares[s]) for s in (side, 1 - side))
        return ours**2 - theirs**2


def draw_fighters(dice: Random, hero: int | None = None, uneven: bool = False) -> list[int]:
    """From one to three a side, with `hero` among them. If `uneven`, one side has one more."""
    size, larger = dice.randint(1, 3), dice.randrange(2)
    fighters = []
    for side in (0, 1):
        team = range(side * TEAM, (side + 1) * TEAM)
        drawn = sorted(team, key=lambda other: (other != hero, dice.random()))
        fighters += drawn[: size + (uneven and side == larger)]
    return fighters
