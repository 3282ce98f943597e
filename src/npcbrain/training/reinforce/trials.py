"""A trial: the brain plays as it would be saved, in the steps that the run can spare."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.envs.game import Game
from npcbrain.envs.playing import OutOfSteps, play_within, standard_error
from npcbrain.training.reinforce.history import PlayHistory

EPISODES = (8, 1000)  # of a trial: at least, and at most
LEAST_LIMIT = 1000  # steps after which an episode that may never end is cut off
_TRUSTED = 32  # episodes, before a threshold counts as reached
_FRESH = 100  # A game's threshold is for the mean of so many episodes.
_SHARE = 0.12  # of a round's steps, for its trial
_SURE = 2.4  # standard errors, which leaves a chance of about 1%


class Trial(NamedTuple):
    rewards: Doubles
    length: float  # the mean of its episodes'


def circling_limit(game: Game, longest: float = 0) -> int | None:
    """A greedy brain can go round in circles for ever, so it gets some times the `longest` episode
    of exploring. That is of no use where the game would only play on, and ends episodes in time."""
    if game.limit is None or (game.has_ended and not game.restarts):
        return None
    return max(int(4 * longest), LEAST_LIMIT) if game.has_ended else LEAST_LIMIT


def is_affordable(game: Game, history: PlayHistory, goal: float | None, length: float) -> bool:
    """`length` is that of an exploring episode. Where reaching a `goal` ends the run, a trial
    leaves enough to make sure of that."""
    if not game.restarts:  # All copies wait for the slowest, and first play a void episode.
        length = 2 * (history.longest or LEAST_LIMIT)
    cost, episodes = max(history.trial_cost or game.time_limit or 0, length), EPISODES[0]
    if goal is not None:
        episodes = (
            _TRUSTED if history.passed_at else max(2 * episodes, int(_TRUSTED * length / cost))
        )
    return game.filled(episodes) * cost <= history.spare_steps


def run_trial(
    game: Game, brain: Brain, history: PlayHistory, goal: float | None, seed: int
) -> Trial | None:
    """None if the spare steps run out first.

    Every round plays the same episodes, so that luck cancels out between them. A brain that seems
    to pass the `goal` plays on until that is sure or unlikely.
    """
    began, spare, trial = game.steps, history.spare_steps, None
    try:
        steps = min(_SHARE * history.round_steps, spare / 2)
        played = play_within(game, brain, EPISODES, seed, steps, spare)
        trial = Trial(played.rewards, float(played.lengths.mean()))
        history.trial_cost = (game.steps - began) / len(trial.rewards)
        while goal is not None and _is_unsettled(trial, history, goal):
            count, left = len(trial.rewards), spare - (game.steps - began)
            more = game.filled(EPISODES[0] if count < _TRUSTED else count // 2)
            if max(more, _TRUSTED - count) * history.trial_cost > left:
                break
            played = play_within(game, brain, (more, more), seed + count, 0, left)
            trial = trial._replace(rewards=np.append(trial.rewards, played.rewards))
    except OutOfSteps:
        if not trial:
            history.trial_cost = 2 * spare / game.filled(EPISODES[0])
    history.trial_steps += game.steps - began
    return trial


def _is_unsettled(trial: Trial, history: PlayHistory, goal: float) -> bool:
    """Notes in the `history` when the goal is surely reached."""
    rewards, is_trusted = trial.rewards, len(trial.rewards) >= _TRUSTED
    if not history.is_clear(rewards, goal):
        return False
    # By so many standard errors, fresh episodes are expected to pass it.
    noise = standard_error(rewards) * math.sqrt(1 + len(rewards) / _FRESH)
    sureness = (rewards.mean() - goal) / noise if noise else math.inf
    history.reached = bool(is_trusted and sureness >= _SURE)
    is_spent = len(rewards) >= max(_FRESH, history.round_steps / trial.length)
    return not (history.reached or is_spent or (is_trusted and sureness < 1))
