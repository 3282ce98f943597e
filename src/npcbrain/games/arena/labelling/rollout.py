"""Trying each tactic from a copy of a whole match, and finding the best through the luck."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.bot import Judgement, Tactic
from npcbrain.bot.encounter import Encounter
from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import HEROES
from npcbrain.games.arena.state import DRAW, PLAYING
from npcbrain.games.arena.tables import task_of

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

# Each roll-out changes one hero's choice, but a net changes those of all five at once. So a tactic
# takes the place of the one that was played only if its pooled lead is above this.
HEAD_START = 0.08
LANDMARKS = 400
WIDTH = 2.0  # of a landmark's bell, in variances per input
RIDGE = 2.0


def roll_out(
    before: Match, judgements: Sequence[Judgement], fight: Encounter, tactic: Tactic, tries: int
) -> float:
    """What a hero's side gains on the other if it takes a tactic now, and all then play on."""
    side, total = fight.me.side, 0.0
    for attempt in range(tries):
        match = before.copy(judgements)
        match.arena.reseed(f"{fight.view.time}/{attempt}")
        centre = match.centres[fight.me.id]
        match.answer_by([centre], battle_risk=lambda _: SURE, tactic_choice=lambda _: tactic)
        for _ in range(HORIZON):
            if not match.over:
                match.beat()
            centre.judgement = judgements[side]
        total += standing(match.arena, side)
    return total / tries - standing(before.arena, side)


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


def pool_gains(patterns: Doubles, gains: Doubles) -> Doubles:
    """[state, input] and [state, option] → [state, option]; NaN where an option was not open.

    The luck of one roll-out is larger than the difference between two options. So each gain is
    estimated from all similar states, by ridge regression on the pattern and on its likeness to a
    set of typical patterns.

    The result is the lead over the state's mean option. Its unit is the spread of the state's own
    gains plus the typical spread, so that a few wild fights do not outweigh all others.
    """
    from scipy.spatial.distance import cdist

    spread = np.nanstd(gains, axis=1, keepdims=True)
    leads = (gains - np.nanmean(gains, axis=1, keepdims=True)) / (spread + np.median(spread) + 1e-9)
    scaled = (patterns - patterns.mean(axis=0)) / (patterns.std(axis=0) + 1e-9)
    apart = cdist(scaled, scaled[:: max(1, len(scaled) // LANDMARKS)], "sqeuclidean")
    basis = np.c_[np.ones(len(scaled)), 0.1 * scaled, np.exp(-apart / (WIDTH * scaled.shape[1]))]
    for lead in leads.T:
        tried = ~np.isnan(lead)
        rows = basis[tried]
        squares = rows.T @ rows + RIDGE * np.eye(basis.shape[1])
        lead[tried] = rows @ np.linalg.solve(squares, rows.T @ lead[tried])
    return np.asarray(leads)


def label_tactics(rows: Sequence[dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Gives each row its best tactic in place of the one played, weighted by how much the choice
    matters there. Returns how often each tactic was better than every other."""
    task = task_of("tactic_choice")
    actions = list(task["actions"])
    gains = np.array([[row.get(f"gain_{action}", np.nan) for action in actions] for row in rows])
    patterns = np.array([[row[name] for name in task["inputs"]] for row in rows], float)
    pooled = pool_gains(patterns, gains)
    leads = pooled + HEAD_START * np.equal.outer([row["choice"] for row in rows], actions)
    stakes = np.nanmax(leads, axis=1) - np.nanmean(leads, axis=1)
    weights = np.clip(stakes / max(stakes.mean(), 1e-9), 0.1, 4).round(1)
    for row, best, weight in zip(rows, np.nanargmax(leads, axis=1), weights, strict=True):
        row.update({name: round(row[name]) for name in task["ignore"] if name in row})
        row.update(choice=actions[best], weight=weight)
    shares = zip(actions, _shares_of_best(gains), _shares_of_best(pooled), strict=True)
    return {action: {"by_roll_outs": own, "pooled": joint} for action, own, joint in shares}


def _shares_of_best(gains: Doubles) -> list[float]:
    """A tie counts for neither."""
    best = gains == np.nanmax(gains, axis=1, keepdims=True)
    return list((best & (best.sum(axis=1, keepdims=True) == 1)).mean(axis=0).tolist())
