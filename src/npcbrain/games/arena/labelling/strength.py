"""F's weights, fitted to who wins staged fights."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import numpy as np

from npcbrain.bot import Strength, random_judgement
from npcbrain.bot.game import Table
from npcbrain.games.arena.labelling.skirmish import Skirmish, draw_fighters
from npcbrain.games.arena.rulebook import TEAM
from npcbrain.games.arena.series import Series

EVERY = 30  # seconds between the moments of a match at which fights are staged
FIGHTS = 20  # per moment
UNEVEN_SHARE = 0.4  # of fights; without them nothing says what a hero more is worth
TYPICAL = 100.0  # the strength of the average hero


def stage_fights(series: Series, game: int) -> Table:
    """[fight, (side 0's seven terms, side 1's seven, 1 if side 0 won, heroes in all)]."""
    match, dice, rows = series.match(game), Random(f"fights {series.seed}/{game}"), []
    # One side grows by dice, or health and attack would always rise together.
    stray = random_judgement(dice)
    for centre in match.centres_of(game % 2):
        centre.judgement = replace(
            centre.judgement, skill_choice=stray.skill_choice, item_choice=stray.item_choice
        )
    while not match.over:
        if match.arena.clock() % EVERY == EVERY - 1:
            views = [match.referee.view(side) for side in (0, 1)]
            terms = [Strength.terms(h, v.side) for v in views for h in v.heroes if h.side == v.side]
            for _ in range(FIGHTS):
                fighters = draw_fighters(dice, uneven=dice.random() < UNEVEN_SHARE)
                won = Skirmish(match.arena, fighters, dice).margin(0) > 0
                sides = [[terms[h] for h in fighters if h // TEAM == side] for side in (0, 1)]
                rows.append([*np.sum(sides[0], 0), *np.sum(sides[1], 0), won, len(fighters)])
        match.beat()
    return np.array(rows).reshape(-1, 2 * len(Strength.model_fields) + 2)


def fit_strength(fights: Table) -> tuple[Strength, float]:
    """Returns F, and the share of fights that the side with the larger total won.

    The model is `chance = sigmoid(slope × log(our total / their total))`. Its likelihood is climbed
    in the logarithms of the weights, which keeps each above 0.
    """
    terms = len(Strength.model_fields)
    ours, theirs, won, size = fights[:, :terms], fights[:, terms:-2], fights[:, -2], fights[:, -1]
    mean = (ours + theirs).sum(axis=0) / size.sum() + 1e-9
    ours, theirs = ours / mean, theirs / mean
    logs = np.append(np.zeros(terms), np.log(10.0))  # the weights, then the slope
    for _ in range(60):
        weights, slope = np.exp(logs[:-1]), np.exp(logs[-1])
        a, b = ours @ weights, theirs @ weights
        logit = slope * np.log(a / b)
        chance = 1 / (1 + np.exp(-logit))
        pull = np.column_stack([slope * weights * (ours / a[:, None] - theirs / b[:, None]), logit])
        curvature = pull.T @ (pull * (chance * (1 - chance))[:, None]) + np.eye(terms + 1)
        logs += np.clip(np.linalg.solve(curvature, pull.T @ (won - chance)), -0.5, 0.5)
    weights = TYPICAL * weights / weights.sum() / mean
    formula = {
        name: round(float(w), 5) for name, w in zip(Strength.model_fields, weights, strict=True)
    }
    return Strength(**formula), float(np.mean((logit > 0) == won))
