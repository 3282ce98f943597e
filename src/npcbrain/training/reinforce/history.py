"""A run so far: its curves, its best brain, and whether it is time to stop."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.envs.playing import is_clearly_above, standard_error

MOST_STEPS = 10_000_000  # unless train.steps is set
_ROUND = (8192, 0.2, 1 << 17)  # a round's steps: at least, as a share of those so far, and at most
# Against itself no reward tells of progress: the most steps of a round, and those of a run.
_CONTEST = 1 << 14, 600_000
_GAIN = 0.03  # of all that was gained so far: anything less is a plateau
_PATIENCE, _LONG_PATIENCE = 50_000, 500_000  # steps
_PATIENT_EPISODES = 100
_NEAR = 0.005  # of the same: rewards that differ by less are as good as equal
# Of the steps of learning: for all other play but the final score, by PPO and by replay. The latter
# would otherwise learn on for most of its run, only to afford the trial that ends it.
_EVALUATION_SHARE = 0.25, 1.0
_BASELINE_SHARE = 0.05  # the part of that which is saved for the baselines
LEAST_BASELINE_STEPS = 600
FEW_ENDINGS = 100  # With fewer, a game's goal counts as hardly found.
_ANCHORS = 0.05, 0.015, 0.005, 0.0
_SEARCH = 200_000  # steps


@dataclass
class PlayHistory:
    """It holds only what a checkpoint can."""

    steps: int = 0
    choices: int = 0  # of those steps, in which the net had one
    rounds: int = 0
    updates: int = 0
    trial_steps: int = 0  # played at random and to evaluate
    longest: float = 0  # steps, of all exploring episodes
    trial_cost: float = 0  # steps, for each episode of the last trial
    curves: dict[str, list[float | None]] = field(
        default_factory=lambda: {"steps": [], "exploring": [], "greedy": []}
    )
    kept: str = ""  # the record of the brain to save
    kept_steps: int = 0
    kept_length: float = 1  # of its episodes
    best: list[float] = field(default_factory=list)  # the rewards of the best trial
    kept_exploring: list[float] = field(default_factory=list)  # the rewards in its round
    # The rewards at the last clear gain, and those of the first exploring episodes.
    marks: dict[str, float] = field(default_factory=dict)
    gained_at: int = 0
    passed_at: int = 0  # when a trial first reached the threshold
    reached: bool = False
    endings: int = 0  # of exploring episodes, other than by a time limit
    by_replay: bool = False
    # Against itself: the record and the rating of each past self, the latest last.
    against_itself: bool = False
    pool: list[tuple[str, float]] = field(default_factory=list)
    loosened: int = 0  # times that the anchor was, since a round brought no clear gain
    flat: bool = False  # the last ones all had the same reward

    @property
    def round_steps(self) -> int:
        most = _CONTEST[0] if self.against_itself else _ROUND[2]
        return int(min(max(_ROUND[0] / self._pace, _ROUND[1] * self.steps), most))

    @property
    def _pace(self) -> int:
        """A step teaches the replay learner so many times as much, and takes longer too."""
        return 5 if self.by_replay else 1

    @property
    def anchor(self) -> float:
        """How closely a taught brain keeps to its rows, unless `train.anchor` says."""
        return _ANCHORS[min(self.loosened, len(_ANCHORS) - 1)]

    def add_round(self, rewards: Doubles) -> None:
        """A round has ended, in which whole episodes had these rewards."""
        self.rounds += 1
        for name, curve in self.curves.items():
            curve.append(self.steps if name == "steps" else None)
        if len(rewards):
            self.flat = bool(np.ptp(rewards) == 0)
            self._plot("exploring", rewards, 3 * standard_error(rewards))

    def _plot(self, name: str, rewards: Doubles, noise: float) -> None:
        mean = self.curves[name][-1] = float(rewards.mean())
        start, mark = (self.marks.setdefault(key, mean) for key in (f"first {name}", name))
        if mean > mark + max(_GAIN * (mean - start), noise):
            self.marks[name], self.gained_at = mean, self.steps

    def is_lost(self, threshold: float | None) -> bool:
        """Whether there seems to be a goal that play has hardly ever found."""
        searching = threshold is not None and self.steps < _SEARCH
        return self.rounds > 0 and self.endings < FEW_ENDINGS and (self.flat or searching)

    def is_clear(self, rewards: Doubles, threshold: float) -> bool:
        """A rare bad episode may not show in a trial, so for a while the threshold has a margin."""
        lead = float(rewards.mean()) - threshold
        if lead >= 0 and not self.passed_at:
            self.passed_at = self.steps
        if self.passed_at and self.steps >= 2 * self.passed_at:
            return lead >= 0
        return lead >= max(_GAIN * (threshold - self.marks.get("first exploring", threshold)), 0)

    @property
    def unspent_steps(self) -> float:
        """Of those for evaluation."""
        return _EVALUATION_SHARE[self.by_replay] * self.steps - self.trial_steps

    @property
    def spare_steps(self) -> float:
        """What trials may still take."""
        saved = max(_BASELINE_SHARE * self.steps, LEAST_BASELINE_STEPS)
        return self.unspent_steps - saved

    def is_better_untried(self, exploring: Doubles) -> bool:
        """Whether to keep the brain of a round that had no trial, by its exploring episodes."""
        earlier = np.array(self.kept_exploring or self.best)
        if self.best:
            return is_clearly_above(exploring, earlier)
        return not is_clearly_above(earlier, exploring)

    def add_trial(self, greedy: Doubles, drawn: Doubles | None = None) -> bool:
        """Takes the rewards of the round's brain, and says whether that is the one to keep. If it
        is to draw its choices, those of `drawn` play count.

        The highest of many noisy scores is mostly luck, and a later brain has learned more. So it
        is kept unless the best was better by a standard error, in the episodes that both played.
        """
        self._plot("greedy", greedy, standard_error(greedy))
        rewards = greedy if drawn is None else drawn
        count = min(len(rewards), len(self.best))
        lead = rewards[:count] - np.array(self.best[:count])
        if self.loosened and count:  # It may have left its rows, which only a clear gain is worth.
            is_better = bool(lead.mean() > standard_error(lead))
            self.best = rewards.tolist() if is_better else self.best
            return is_better
        if not count or lead.mean() >= 0:
            self.best = rewards.tolist()
            return True
        return bool(count > 1 and lead.mean() >= -standard_error(lead) and self.kept_steps)

    def keep(self, brain: Brain, exploring: Doubles, length: float, tried: bool = True) -> None:
        """`exploring` are the rewards in its round, and `length` is that of its episodes."""
        self.kept, self.kept_steps = brain.record.model_dump_json(), self.steps
        self.kept_length, earlier = float(length), self.kept_exploring
        if not tried:
            self.best = []
        # The bar for an untried brain never sinks, or a slow decline would pass it in each round.
        if tried or not earlier or (len(exploring) and exploring.mean() > np.mean(earlier)):
            self.kept_exploring = exploring.tolist()

    def stopped(self, steps: int | None, threshold: float | None) -> str:
        """Why the run is over: `steps`, `threshold` or `plateau`; or nothing."""
        if not self.kept:
            return ""
        if steps is not None:
            return "steps" if self.steps >= steps else ""
        if self.against_itself:
            return "steps" if self.steps >= _CONTEST[1] / self._pace else ""
        if self.steps >= MOST_STEPS:
            return "steps"
        if self.reached:
            return "threshold"
        if not self.choices and self.steps >= _PATIENCE:
            return "plateau"
        # It waits longer where more is known to be possible, or nothing has been found yet.
        first = self.marks.get("first exploring", 0)
        patience = max(_LONG_PATIENCE // self._pace, self.gained_at)
        if self.marks.get("exploring", 0) > first and not self._falls_short(threshold, first):
            least = max(_PATIENCE, _PATIENT_EPISODES * self.kept_length) / self._pace
            patience = int(max(least, self.gained_at // 2))
        rounds = zip(self.curves["steps"], self.curves["greedy"], strict=True)
        since = max(self.gained_at, self.passed_at + 1)  # A pass is worth a second trial.
        tried = any(greedy is not None and (at or 0) >= since for at, greedy in rounds)
        waited = tried and self.steps - self.gained_at >= patience
        return "plateau" if waited and not self._is_rising(patience, first) else ""

    def _falls_short(self, threshold: float | None, first: float) -> bool:
        """Whether the best trial lies below what exploring has reached, or below the threshold.
        That may be a little out of reach: Taxi's is 8, and the best play gets 7.93."""
        if not self.best:
            return True
        best, explored = np.array(self.best), self.marks["exploring"]
        is_behind = explored - best.mean() > max(_GAIN * (explored - first), standard_error(best))
        if is_behind and not self.by_replay:  # whose rounds have too few episodes to tell
            return True
        return bool(threshold is not None and threshold - best.mean() > _NEAR * (threshold - first))

    def _is_rising(self, span: int, first: float) -> bool:
        """A slow rise hides in the noise of single rounds. It shows as a peak in the latest one, or
        in the means of the two halves of the last `span` steps."""
        curve = self.curves["greedy" if self.by_replay else "exploring"]
        points = np.array([self.curves["steps"], curve], float)
        steps, rewards = points[:, ~np.isnan(points[1])]
        if len(rewards) > 1 and steps[-1] == self.steps:
            peak = rewards[:-1].max()
            if rewards[-1] - peak > _NEAR * abs(peak - first):
                return True
        recent = rewards[steps >= self.steps - span]
        if len(recent) < 2:
            return False
        before, after = (half.mean() for half in np.array_split(recent, 2))
        return bool(after - before > _GAIN * abs(after - first))
