"""Improving numbers by the outcomes of whole games."""

from dataclasses import dataclass

import numpy as np

from npcbrain.brain.fields import Doubles


@dataclass
class EvolutionStrategy:
    """Each game is played with all the nudges, each added or taken away at random. The numbers
    then move towards those of the games that went well."""

    numbers: Doubles
    nudges: Doubles  # [the shape of the numbers, nudge]

    def draw(self, dice: np.random.Generator) -> Doubles:
        """A sign for each nudge."""
        return np.asarray(dice.choice((-1.0, 1.0), self.nudges.shape[-1]))

    def nudged(self, signs: Doubles) -> Doubles:
        return np.asarray(self.numbers + self.nudges @ signs)

    def learn(self, signs: Doubles, scores: Doubles, rate: float) -> None:
        """From [game, nudge] and [game]."""
        self.numbers = self.nudged(rate * standardised(scores) @ signs / len(scores))


def standardised(values: Doubles) -> Doubles:
    return np.asarray((values - values.mean()) / (values.std() + 1e-9))


def pace(step: int, steps: int) -> float:
    """The share of its first rate at which a search moves. It slows down, so that it settles."""
    return 1 - 0.7 * step / steps
