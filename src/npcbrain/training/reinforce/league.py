"""Against itself: the pool of a brain's past selves, and their ratings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq

from npcbrain.brain.brain import Brain
from npcbrain.brain.record import Record
from npcbrain.envs.playing import may_sample, with_sampling
from npcbrain.training.reinforce.history import PlayHistory

_POOL = 24  # past selves at most
_PAST = 3  # of them in a round
_LATEST = 4  # parts of a round's copies for the latest self, beside one for each other rival


def exploring(brain: Brain) -> Brain:
    return with_sampling(brain, may_sample(brain.record))


def draw_rivals(
    pool: Sequence[tuple[str, float]], random: np.random.Generator
) -> list[tuple[Brain | None, float]]:
    """With their ratings. While the pool is empty, it is None: random play, rated 0."""
    if not pool:
        return [(None, 0.0)]
    places = [-1] * _LATEST + random.permutation(len(pool))[:_PAST].tolist()
    brains = {n: exploring(Brain(Record.model_validate_json(pool[n][0]))) for n in set(places)}
    return [(brains[n], pool[n][1]) for n in places]


def enrol(
    history: PlayHistory, ratings: Sequence[float], outcomes: Sequence[Sequence[float]]
) -> None:
    """The brain that was just kept gets the Elo rating at which its `outcomes` against each rival
    are expected. A made-up draw with each keeps that finite."""
    games, score = (
        np.array([len(own) + 1 for own in outcomes]),
        sum(sum(own) + 0.5 for own in outcomes),
    )

    def surplus(rating: float) -> float:
        return float(games @ (1 / (1 + 10 ** ((np.array(ratings) - rating) / 400))) - score)

    rating = float(brentq(surplus, min(ratings) - 4000, max(ratings) + 4000))
    history.curves.setdefault("rating", [None] * len(history.curves["steps"]))[-1] = rating
    history.pool.append((history.kept, rating))
    if len(history.pool) > _POOL:
        del history.pool[1 : _POOL // 2 : 2]
