"""The six questions that a command centre asks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from npcbrain.bot.encounter import Encounter, Tactic
from npcbrain.bot.game import Offer
from npcbrain.bot.growth import Growth
from npcbrain.bot.odds import Odds
from npcbrain.bot.outlook import Errand, Outlook

Scene = Encounter | Growth | Outlook  # Each has `me`, `view`, `pattern()` and `options()`.


@dataclass(frozen=True)
class Judgement:
    """One answer per question; mix them with `dataclasses.replace`.

    A risk is answered by a margin: the weighted sum less the threshold. Above 0 the risk is
    acceptable, and its sigmoid is the chance of winning.
    """

    explore_risk: Callable[[Odds], float]
    battle_risk: Callable[[Odds], float]
    skill_choice: Callable[[Growth], Offer]
    item_choice: Callable[[Growth], Offer]
    tactic_choice: Callable[[Encounter], Tactic]
    #: Without one, a hero takes the first errand that it can of a fixed order.
    errand_choice: Callable[[Outlook], Errand] | None = None


def random_judgement(dice: Random) -> Judgement:
    """Any possible answer, with equal chances."""
    return Judgement(
        explore_risk=lambda _: dice.uniform(-3, 3),
        battle_risk=lambda _: dice.uniform(-3, 3),
        skill_choice=lambda growth: dice.choice(growth.offers),
        item_choice=lambda growth: dice.choice(growth.offers),
        tactic_choice=lambda encounter: dice.choice(encounter.possible()),
    )
