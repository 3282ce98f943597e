"""Saving a whole match, and trying each tactic from it."""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npcbrain.bot import Judgement, Tactic
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import DRAW, PLAYING

# Later than this, the chance turns of a fight drown what one tactic did.
HORIZON = 9  # seconds

# What a state is worth in gold, rounded from a regression on the earnings of the next 45 seconds.
# The first three are for a hero of level 8, and grow with the level as bounties do.
WOUND = 500.0  # for all of its health,
DEEP_WOUND = 1000.0  # and for the square of the share that is missing
PERIL = 800.0  # for standing where it would fall within PERIL_SECONDS
PERIL_SECONDS = 3.0
DEATH = 500.0
DEAD_SECOND = 45.0
STEP = 5.0  # for each step from home, up to FIELD
FIELD = 45.0
BUILDING_HEALTH = 0.6
VICTORY = 2000.0

SURE = 99.0  # a margin that no threshold reaches


class SavedMatch:
    """A match with its queues and memories, which can be resumed any number of times."""

    def __init__(self, match: Match) -> None:
        board = match.arena.board
        fixed: list[object] = [board, board.world, board.law, *vars(board.rulebook).values()]
        fixed += [match.referee.signal_table]
        for centre in match.centres.values():
            fixed += [centre.judgement, centre.doctrine]
        self._fixed = {id(thing): thing for thing in fixed}  # shared with every copy
        stream = io.BytesIO()
        pickler = _Saver(stream)
        pickler.fixed = self._fixed
        pickler.dump(match)
        self._bytes = stream.getvalue()

    def resume(self, judgements: Sequence[Judgement]) -> Match:
        """A copy of its own, in which each side decides by the given judgement."""
        loader = _Loader(io.BytesIO(self._bytes))
        loader.fixed = self._fixed
        match: Match = loader.load()
        for hero, centre in match.centres.items():
            centre.judgement = judgements[hero // TEAM]
        return match


class _Saver(pickle.Pickler):
    fixed: dict[int, object]

    def persistent_id(self, thing: object) -> int | None:
        return id(thing) if id(thing) in self.fixed else None


class _Loader(pickle.Unpickler):
    fixed: dict[int, object]

    def persistent_load(self, key: int) -> object:
        return self.fixed[key]


def roll_out(
    saved: SavedMatch, judgements: Sequence[Judgement], hero: int, tactic: Tactic, dice: str
) -> float:
    """What a hero's side gains on the other if it takes a tactic now, and all then play on."""
    match = saved.resume(judgements)
    match.arena.reseed(dice)
    side, centre = hero // TEAM, match.centres[hero]
    before = standing(match.arena, side)
    centre.judgement = replace(
        judgements[side], battle_risk=lambda _: SURE, tactic_choice=lambda _: tactic
    )
    match.beat()
    centre.judgement = judgements[side]
    for _ in range(HORIZON - 1):
        if not match.over:
            match.beat()
    return standing(match.arena, side) - before


def standing(arena: Arena, side: int) -> float:
    """How far ahead a side is, in gold: earnings, health, danger, time lost, and buildings."""
    heroes, buildings = arena.units[:HEROES], arena.units[HEROES : arena.board.first_beast]
    x, y, fitness = heroes["x"], heroes["y"], heroes["health"] / heroes["max_health"]
    life = (heroes["base_health"] + heroes["skill_health"] + heroes["item_health"]) * fitness
    attack = heroes["base_attack"] + heroes["skill_attack"] + heroes["item_attack"]
    # [victim, attacker]
    threatens = np.hypot(x[:, None] - x, y[:, None] - y) <= heroes["reach"] + 2
    threatens &= (heroes["side"][:, None] != heroes["side"]) & (heroes["alive"] > 0)
    peril = np.minimum(1, PERIL_SECONDS * (threatens @ attack) / (life + 1))
    stakes = (heroes["level"] + 4) / 12
    living = -stakes * (WOUND * (1 - fitness) + DEEP_WOUND * (1 - fitness) ** 2 + PERIL * peril)
    living += STEP * np.minimum(np.hypot(x - heroes["home_x"], y - heroes["home_y"]), FIELD)
    dead = -stakes * DEATH - DEAD_SECOND * (heroes["respawn_at"] - arena.clock())
    worth = heroes["earned"] + np.where(heroes["alive"], living, dead)
    lead = worth @ (1 - 2 * heroes["side"])
    lead += BUILDING_HEALTH * buildings["health"] @ (1 - 2 * buildings["side"])
    if arena.winner not in (PLAYING, DRAW):
        lead += VICTORY * (1 - 2 * arena.winner)
    return float(-lead if side else lead)
