"""Meeting the expectations after play. The states that the brain visits stand in for rows.

It has played within its guards, so its reward is that of a brain which meets them already.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from npcbrain.brain.brain import Brain
from npcbrain.envs.game import Game
from npcbrain.envs.playing import play, standard_error
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.repair.findings import report
from npcbrain.training.repair.run import Repair, Rows, repair


@dataclass
class Met:
    brain: Brain
    proofs: list[Any]
    rounds: int
    metrics: Any
    cost: Any
    warnings: list[str]


def meet_in_play(
    learned: Brain, game: Game, settings: PlaySettings, episodes: int, progress: bool
) -> Met:
    """The net is taught its expectations, unless that costs reward."""
    made = Repair(learned, [])
    if learned.record.expectations and settings.train.repair:
        episodes, seed = game.filled(episodes), settings.first_episode("repair")
        before = play(game, learned, episodes, seed)
        rows = Rows(before.states, learned.decide_many(before.states).outputs, 0.03)
        made = repair(learned.record, rows, settings.seed, progress)
        if made.rounds:
            lost = before.rewards - play(game, made.brain, episodes, seed).rewards
            if lost.mean() > standard_error(lost):
                made = Repair(learned, made.before)
    found, warnings = report(made.brain, made.before, made.rounds)
    metrics = found["repair"]
    return Met(made.brain, found["proofs"], made.rounds, metrics, metrics, warnings)
