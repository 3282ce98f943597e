"""Which skill or item helps most, as staged fights show."""

from __future__ import annotations

from random import Random

import numpy as np

from npcbrain.bot import Command
from npcbrain.bot.growth import Growth
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.labelling.skirmish import Skirmish, draw_fighters
from npcbrain.games.arena.rulebook import TEAM

FIRST_FIGHTS = 12  # for every offer
FINALISTS = 3
FINAL_FIGHTS = 24  # more, for the best few


def label_growth(arena: Arena, growth: Growth, dice: Random) -> tuple[str, float]:
    """The best offer's action, and its lead in fight margin over the average offer.

    Every offer is tried in the same fights with the same dice, so that only the offer differs.
    """
    hero, offers = growth.me.id, growth.offers
    sheets = []
    for offer in offers:
        trial = arena.copy()
        trial.start(hero, Command(growth.order, offer.number))
        sheets.append(trial.sheet(hero))

    def fight(rivals: list[int], fights: int) -> np.typing.NDArray[np.float64]:
        staged = (Skirmish(arena, draw_fighters(dice, hero), dice) for _ in range(fights))
        margins = [[s.margin(hero // TEAM, hero, sheets[i]) for i in rivals] for s in staged]
        return np.array(margins)

    first = fight(list(range(len(offers))), FIRST_FIGHTS)
    finalists = np.argsort(-first.mean(axis=0), kind="stable")[:FINALISTS].tolist()
    final = np.concatenate([first[:, finalists], fight(finalists, FINAL_FIGHTS)]).mean(axis=0)
    best = finalists[int(final.argmax())]
    return growth.action(offers[best]), float(max(0.0, first[:, best].mean() - first.mean()))
