"""The repair of a brain that learned by playing. The states that it visits stand in for rows.

It has played within its guards, so its reward is that of a brain which meets its expectations.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from npcbrain.brain.brain import Brain
from npcbrain.envs.playing import Episodes, play, standard_error
from npcbrain.training.reinforce.levels import Level
from npcbrain.training.reinforce.module import PlayModule
from npcbrain.training.repair.findings import report
from npcbrain.training.repair.run import Repair, Rows, repair

_SLACK = 0.03  # of its decisions. The reward has the last word on what may change.


class PlayRepair:
    def __init__(self, module: PlayModule, learned: Brain, episodes: int, progress: bool) -> None:
        self.module, self.episodes, self.progress = module, module.game.filled(episodes), progress
        self.enabled = bool(learned.record.expectations and module.settings.train.repair)
        self.made = Repair(learned, [])

    def _trial(self, brain: Brain) -> Episodes:
        """On episodes other than those that the run reports."""
        seed = int(self.module.random(7).integers(1 << 26, 1 << 27))
        return play(self.module.game, brain, self.episodes, seed)

    def mend(self) -> Brain:
        """The net is taught its expectations, unless that costs reward."""
        if self.enabled:
            learned = self.made.brain
            before = self._trial(learned)
            rows = Rows(before.states, learned.decide_many(before.states).outputs, _SLACK)
            self.made = repair(learned.record, rows, self.module.settings.seed, self.progress)
            if self.made.rounds:
                lost = before.rewards - self._trial(self.made.brain).rewards
                if lost.mean() > standard_error(lost):
                    self.made = Repair(learned, self.made.before)
        return self.made.brain

    def findings(
        self, levels: Sequence[Level], played: Episodes, before: Callable[[], Episodes]
    ) -> tuple[dict[str, Any], list[str]]:
        """Metrics and warnings. `before` plays the run's episodes with the net as it learned."""
        made = self.made
        metrics, warnings = report(
            levels[-1].brain if levels else made.brain, made.before, made.rounds
        )
        if made.rounds:
            metrics["repair"]["mean_reward_before"] = before().mean
        return metrics, warnings
