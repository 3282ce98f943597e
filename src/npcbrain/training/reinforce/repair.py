"""Meeting the expectations after play. The states that the brain visits stand in for rows.

It has played within its guards, so its reward is that of a brain which meets them already.
"""

from __future__ import annotations

from npcbrain.brain.brain import Brain
from npcbrain.envs.game import Game
from npcbrain.envs.playing import play, standard_error
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.repair import Met, meet_expectations
from npcbrain.training.repair.anchors import Anchors


def meet_in_play(
    learned: Brain, game: Game, settings: PlaySettings, episodes: int, progress: bool
) -> Met:
    """The net is taught its expectations, unless that costs reward."""
    if not (learned.record.expectations and settings.train.repair):
        return meet_expectations(learned.record, settings.train.repair)
    episodes, seed = game.filled(episodes), settings.first_episode("repair")
    before = play(game, learned, episodes, seed)

    def keeps(taught: Brain, _: Brain) -> bool:
        lost = before.rewards - play(game, taught, episodes, seed).rewards
        return bool(lost.mean() <= standard_error(lost))

    anchors = Anchors(before.states, keeps, costly=True)
    return meet_expectations(learned.record, True, anchors, settings.seed, progress)
