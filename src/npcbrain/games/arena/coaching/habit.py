"""A net whose choices show only in the end of a game. It learns by an evolution strategy."""

from __future__ import annotations

from typing import get_args

import numpy as np

from npcbrain.bot.game import Table
from npcbrain.bot.odds import RISK_INPUTS
from npcbrain.brain.brain import Brain
from npcbrain.games.arena import lessons
from npcbrain.games.arena.coaching.beginner import GROWING, effect_terms
from npcbrain.games.arena.coaching.weights import BIAS, Terms, as_weights, weights_of
from npcbrain.games.arena.rulebook import HealthEffect, Rulebook

CAUTION = {"explore_risk": 0.4, "battle_risk": 0.25}  # a nudge of one of a neuron's weights
HABITS = (*CAUTION, *GROWING)
TASTE = 0.2  # and of what an effect is worth, as a share
#: What toughness is worth may depend on these inputs: the middle of each, and its half-width.
DEPENDS = {"reach": (4.0, 2.0), "level": (7.0, 6.0)}


class Habit:
    """It plays each game with a few random nudges, and keeps some of those that did well."""

    def __init__(self, brain: Brain, question: str, rulebook: Rulebook) -> None:
        actions = list(lessons.actions(question, rulebook))
        self.weights = weights_of(brain, lessons.INPUTS[question], actions)
        if question in GROWING:
            size, parts = TASTE, _tastes(question, rulebook)
        else:  # not its threshold, so that it still fears five stronger enemies
            size, parts = CAUTION[question], [{(actions[1], name): 1.0} for name in RISK_INPUTS]
        self._nudges = size * as_weights(parts, brain.record.inputs, actions)

    def draw(self, dice: np.random.Generator) -> Table:
        """A sign for each nudge."""
        return np.asarray(dice.choice((-1.0, 1.0), self._nudges.shape[2]))

    def nudged(self, signs: Table) -> Table:
        nudge: Table = self._nudges @ signs
        return self.weights + nudge

    def learn(self, signs: Table, leads: Table, rate: float) -> None:
        """From [game, nudge], and by how many standard deviations each game was above the mean."""
        self.weights = self.nudged(rate * leads @ signs / len(leads))


def _tastes(question: str, rulebook: Rulebook) -> list[Terms]:
    effects = effect_terms(question, rulebook)
    tough: dict[str, float] = {}
    for effect in [e for e in get_args(HealthEffect) if e in effects and e != "speed"]:
        for (action, name), weight in effects[effect].items():
            tough[action] = tough.get(action, 0.0) + weight / 2 * (name == BIAS)
    slopes: list[Terms] = [
        {(action, name): worth / width for action, worth in tough.items()}
        | {(action, BIAS): -worth * middle / width for action, worth in tough.items()}
        for name, (middle, width) in DEPENDS.items()
    ]
    return [*effects.values(), *slopes]
