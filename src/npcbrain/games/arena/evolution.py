"""Improving numbers by the outcomes of whole games: an evolution strategy with mirrored nudges."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from math import log

import numpy as np

from npcbrain.bot.game import Table
from npcbrain.games.arena.series import Outcome
from npcbrain.games.arena.workers import Crew

Score = Callable[[Table, int], float]  # of some numbers, in the game of that number


def merit(outcome: Outcome) -> float:
    """How well bot a did. Buildings and earnings say by how much, which a win alone does not."""
    ours, theirs = outcome.counts
    standing = (ours["standing"] - theirs["standing"]) / 100
    return outcome.result / 2 + standing + log((1 + ours["earned"]) / (1 + theirs["earned"])) / 2


def evolve(
    score: Score,
    start: Table,
    nudge: float,
    rate: float,
    steps: int,
    pairs: int,
    seed: int,
    crew: Crew,
) -> Iterator[tuple[Table, float]]:
    """The numbers after each step, and the mean score of its games.

    Each pair of games has the same heroes, dice and opponent, and opposite nudges to all numbers.
    They then move towards the nudges that did better, by a rate that falls to a third.
    """
    numbers = start
    for step in range(steps):
        dice = np.random.default_rng([seed, step])
        signs = dice.choice((-1.0, 1.0), (pairs, len(numbers)))
        trial = partial(_trial, score, numbers, nudge * signs, step * pairs)
        scores = np.array(list(crew(trial, range(pairs))))  # [pair, way]
        leads = (scores[:, 0] - scores[:, 1]) / (scores.std() + 1e-9)
        slope = (leads[:, None] * signs).mean(axis=0)
        numbers = numbers + rate * nudge * (1 - step / steps / 1.5) * slope
        yield numbers, float(scores.mean())


def _trial(score: Score, numbers: Table, nudges: Table, first: int, pair: int) -> list[float]:
    return [score(numbers + way * nudges[pair], first + pair) for way in (1, -1)]
