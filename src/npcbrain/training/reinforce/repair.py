"""The repair of a brain that learned by playing. The states that it visits stand in for rows.

All choices are made on episodes other than those that the run reports.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record
from npcbrain.envs.playing import Episodes, play, standard_error
from npcbrain.training.reinforce.fit import fit
from npcbrain.training.reinforce.levels import Level
from npcbrain.training.reinforce.module import PlayModule
from npcbrain.training.reinforce.ppo import Diverged
from npcbrain.training.reinforce.start import Start
from npcbrain.training.repair.findings import report
from npcbrain.training.repair.run import Repair, Repairer, Rows, breaking
from npcbrain.training.repair.units import guarded, had_units, without_units

_SLACK = 0.03  # of its decisions. The reward has the last word on what may change.
_NOTABLE = 0.02  # of the reward
_LEAST_STEPS = 50_000  # of playing on, unless train.steps is set


def _costs(before: Doubles, after: Doubles, errors: float) -> bool:
    """Whether the same episodes went notably worse, and by more than so many standard errors."""
    lost = before - after
    return bool(lost.mean() > max(errors * standard_error(lost), _NOTABLE * abs(before.mean())))


class PlayRepair:
    def __init__(self, module: PlayModule, learned: Brain, episodes: int, progress: bool) -> None:
        self.module, self.learned, self.progress = module, learned, progress
        settings, self.episodes = module.settings, module.game.filled(episodes)
        self.repairer = Repairer(settings.seed, settings.model.max_weights, progress)
        self.expected, self.steps = learned.record.expectations, 0
        self.enabled = bool(self.expected and settings.train.repair)
        self.made = self.repairer.check(learned) if self.expected else Repair(learned, [], [])

    def trial(self, brain: Brain) -> Episodes:
        seed = int(self.module.random(7).integers(1 << 26, 1 << 27))
        return play(self.module.game, brain, self.episodes, seed)

    def mend(self) -> Brain:
        """Where a repair costs reward, the net plays on within the expectations."""
        if self.enabled and (start := self.made).open:
            before = self.trial(self.learned)
            self.made, rewards = self._repaired(start, before)
            if _costs(before.rewards, rewards, 1) and self.module.course.steps:
                wiser = self._played_on()
                again = replace(self.repairer.check(wiser), before=start.proofs)
                again, better = self._repaired(again, self.trial(self.guard(wiser)))
                if again.proved >= self.made.proved and better.mean() > rewards.mean():
                    self.made = again
        return self.made.brain

    def _repaired(self, start: Repair, played: Episodes) -> tuple[Repair, Doubles]:
        """And its rewards. Training may change decisions that broke no expectation. If that costs
        reward, units alone are used, which never do."""
        decided = start.brain.decide_many(played.states).outputs
        made = self.repairer.repair(start, Rows(played.states, decided, _SLACK))
        rewards = self.trial(made.brain).rewards
        if made.rounds and (least := self.repairer.repair(start, None)).proved >= made.proved:
            plain = self.trial(least.brain).rewards
            if (plain - rewards).mean() > standard_error(plain - rewards):
                return least, plain
        return made, rewards

    def _played_on(self) -> Brain:
        """For as many steps again. It writes nothing: a resumed run does all of it anew."""
        first, record = self.module, self.learned.record
        steps = first.settings.train.steps or max(first.course.steps, _LEAST_STEPS)
        train = first.settings.train.model_copy(update={"steps": steps, "anchor": 0})
        settings = first.settings.model_copy(update={"train": train})
        start = Start(first.start.task, record, record)
        module = PlayModule(first.game, start, settings, shielded=True)
        with suppress(Diverged):  # Its best brain so far still serves.
            fit(module, None, {}, self.progress)
        self.steps = module.course.steps
        kept = without_units(Record.model_validate_json(module.course.kept))
        return Brain(kept.model_copy(update={"settings": record.settings}))

    def guard(self, brain: Brain) -> Brain:
        """A level's net sees the game late, so it needs units, which see the present. All levels
        get them all, since they must have one shape."""
        return guarded(brain, self.module.settings.model.max_weights) if self.enabled else brain

    def findings(
        self, levels: Sequence[Level], played: Episodes, before: Callable[[], Episodes]
    ) -> tuple[dict[str, Any], list[str]]:
        """Metrics and warnings. `before` plays the same episodes with the net as it learned."""
        if not self.expected:
            return {"proofs": [], "repair": None}, []
        made, checks = self.made, [self.repairer.check(level.brain) for level in levels]
        if checks:
            units = had_units(checks[-1].brain, self.learned.record)
            made = replace(made, brain=checks[-1].brain, proofs=checks[-1].proofs, units=units)
        metrics, warnings = report(made, self.enabled)
        warnings += [
            f"The level {name} is proved to meet {own.proved} of {len(self.expected)} expectations."
            for name, own in zip(self.module.settings.levels, checks, strict=True)
            if own.proved < made.proved
        ]
        if self.made.brain is not self.learned:
            earlier = before()
            metrics["repair"] |= {"mean_reward_before": earlier.mean, "steps": self.steps}
            if _costs(earlier.rewards, played.rewards, 2):
                shares = breaking(self.learned.record, earlier.states, earlier.results).mean(axis=0)
                warnings.append(
                    f"Meeting the expectations lowers the reward from {earlier.mean:.5g} to "
                    f"{played.mean:.5g}. As it learned, the brain broke expectation "
                    f"{shares.argmax() + 1} in {shares.max():.1%} of its steps."
                )
        return metrics, warnings
