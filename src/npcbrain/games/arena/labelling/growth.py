"""What each skill or item gains a hero, as staged fights show."""

from __future__ import annotations

from random import Random

import numpy as np

from npcbrain.bot import Command
from npcbrain.bot.growth import Growth
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.labelling.skirmish import Skirmish, draw_fighters
from npcbrain.games.arena.rulebook import TEAM
from npcbrain.games.arena.state import BRAWL

# Whether a fight is uneven, and which side runs from the start. Many fights of a real match are
# chases; without them, speed and reach seem worth a third to a half of what whole games show.
KINDS = [(False, None), (False, None), (True, None), (True, None), (False, 0), (False, 1)]
ROUNDS = 4


def try_offers(arena: Arena, growth: Growth, dice: Random) -> dict[str, float]:
    """By action, the mean margin of the hero's side with that offer, in percent of a health bar.

    Every offer is tried in the same fights with the same dice, so that only the offer differs.
    """
    hero, sheets = growth.me.id, []
    for offer in growth.offers:
        trial = arena.copy()
        trial.start(hero, Command(growth.order, offer.number))
        sheets.append(trial.sheet(hero))
    fights = [
        Skirmish(arena, draw_fighters(dice, hero, uneven), dice, BRAWL, fleeing)
        for uneven, fleeing in KINDS * ROUNDS
    ]
    margins = [[fight.margin(hero // TEAM, hero, sheet) for sheet in sheets] for fight in fights]
    gains = (100 * np.mean(margins, axis=0)).tolist()
    return dict(zip(map(growth.action, growth.offers), gains, strict=True))
