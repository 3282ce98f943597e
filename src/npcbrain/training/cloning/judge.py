"""`judge=`: clones play the game, and the best that still plays like the person is kept."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record
from npcbrain.envs.baselines import measure_baselines
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, counting, play_within
from npcbrain.envs.wiring import Wiring
from npcbrain.results import Fitted, Judged, Manner
from npcbrain.tasks.dataset import Dataset, load_dataset
from npcbrain.tasks.manner import manner_of, may_hold
from npcbrain.training.cloning.holding import holding, longest_hold
from npcbrain.training.cloning.quick import drifting_lags
from npcbrain.training.cloning.shares import shifted
from npcbrain.training.learning import Learned, learn
from npcbrain.training.settings import Settings

_EPISODES, _STEPS = (8, 200), 15_000  # of a trial
_TURNS, _FINALISTS = 4, 3
# How far it may be from the player: in any share, and in switches as a part of the player's. A
# trial must keep well within them, since fresh episodes will differ.
_SHARES, _SWITCHES, _ROOM = 0.1, 1 / 3, 0.75
_TRIAL_SEED, _FINAL_SEED, _SCORE_SEED = 1 << 26, 2 << 26, 3 << 26


class Candidate(NamedTuple):
    dataset: Dataset
    record: Record  # with its shifts, and no holds
    holds: int
    reward: float
    unlike: float  # At most 1 is like the player.

    @property
    def rank(self) -> tuple[float, float]:
        return max(self.unlike, _ROOM), -self.reward


def unlikeness(own: Manner, player: Manner) -> float:
    """An axis that moves in every step has no switches to speak of."""
    shares = [abs(own.shares[name] - share) / _SHARES for name, share in player.shares.items()]
    spreads = [
        abs(own.spreads[x] / size - 1) / _SWITCHES for x, size in player.spreads.items() if size
    ]
    switches = abs(own.switches - player.switches) / max(player.switches, 0.003) / _SWITCHES
    return max([*shares, *spreads, switches * bool(player.shares)])


class Judge:
    def __init__(self, game: Game, dataset: Dataset, seed: int, progress: bool) -> None:
        self.game, self.seed, self.progress, self.tried = game, seed << 12, progress, 0
        moments = dataset.moments
        self.player = manner_of(dataset.head, moments.results, moments.starts)
        Wiring(dataset.record, game)  # A game that does not fit is refused before any training.

    def _play(self, record: Record, seed: int, steps: int = _STEPS) -> tuple[Episodes, Manner]:
        with counting(self.game, "judging", self.progress):
            played = play_within(self.game, Brain(record), _EPISODES, seed + self.seed, steps)
        return played, played.manner(record.head)

    def choose(self, first: Learned, settings: Settings) -> Candidate:
        """Among lags, unless the task sets one; and for each, shifts and holds."""
        dataset, found = first.dataset, [*self._adjusted(first)]
        if first.is_clone and first.lag_is_open and not first.earlier:
            task = dataset.task
            for lag in {0, *drifting_lags(dataset)[:2]} - {task.lag}:
                later = load_dataset(task.model_copy(update={"lag": lag, "drift": lag // 2}))
                found += self._adjusted(learn(later, settings, progress=self.progress))
        finalists = []
        for each in sorted(found, key=lambda each: each.rank)[:_FINALISTS]:
            played, own = self._play(
                holding(each.record, each.dataset, each.holds), _FINAL_SEED, 2 * _STEPS
            )
            reward, unlike = (2 * played.mean + each.reward) / 3, unlikeness(own, self.player)
            finalists.append(each._replace(reward=reward, unlike=(2 * unlike + each.unlike) / 3))
        return min(finalists, key=lambda each: each.rank)

    def _adjusted(self, learned: Learned) -> Iterator[Candidate]:
        """Each turn moves its shares and its holds towards the player's, by what the game shows."""
        dataset, record, holds, player = learned.dataset, learned.record, learned.holds, self.player
        may_vary = dataset.task.holds == "auto" and may_hold(record)
        for _ in range(_TURNS if learned.is_clone else 1):
            played, own = self._play(holding(record, dataset, holds), _TRIAL_SEED)
            self.tried += 1
            yield (tried := Candidate(dataset, record, holds, played.mean, unlikeness(own, player)))
            if tried.unlike < _ROOM / 2:
                return
            record = shifted(record, *self._corrections(record, own))
            if may_vary and own.switches > player.switches * (1 + _SWITCHES / 3):
                holds = min(holds + 1, max(int(longest_hold(player)), holds))

    def _corrections(self, record: Record, own: Manner) -> tuple[Doubles, Doubles]:
        names, player = record.head.names, self.player
        shifts, gains = np.zeros(len(names)), np.ones(len(names))
        for name, share in player.shares.items():
            shifts[names.index(name)] = math.log((share + 0.02) / (own.shares[name] + 0.02)) / 2
        for name, spread in player.spreads.items():
            gains[names.index(name)] = np.clip(spread / (own.spreads[name] or 1), 0.8, 1.25)
        return shifts, gains

    def assess(self, result: Fitted, brain: Brain) -> None:
        """In fresh episodes. What the game says replaces the verdict of the rows."""
        played, own = self._play(brain.record, _SCORE_SEED, 3 * _STEPS)
        with counting(self.game, "baselines", self.progress):
            baselines = measure_baselines(
                self.game, len(played.lengths), _SCORE_SEED + self.seed, 2 * _STEPS
            )
        result.judge = Judged(
            env=self.game.name,
            candidates=self.tried,
            baselines=baselines.means,
            baselines_cut_at={name: x.cut_at for name, x in baselines.played.items()},
            constant_choice=baselines.choice,
            evaluation_steps=self.game.steps,
            **played.summary(brain.record.head),
        )
        result.verdict = baselines.verdict(played)
        result.warnings += Wiring(brain.record, self.game).guesses
        if result.likeness:
            result.likeness.player, result.likeness.in_game = self.player, own
        if unlikeness(own, self.player) > 1:
            result.warnings += [
                "In the game, no clone played like the person, and this one came nearest. Check "
                "that the game decides as often as the rows were recorded."
            ]
