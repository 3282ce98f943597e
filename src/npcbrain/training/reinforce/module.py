"""The LightningModule of play. A step is one rollout and its updates. An epoch is a *round* of
those, and then an evaluation of the brain as it would be saved.

Each round starts the game afresh from its own seed, so a checkpoint needs nothing of the game.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from lightning import LightningModule

from npcbrain.brain.brain import Brain
from npcbrain.brain.record import Record
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, play
from npcbrain.tasks.derived import with_ranges
from npcbrain.training.reinforce.course import ENDINGS, Course, sureness
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.ppo import AutogradPpo, Ppo
from npcbrain.training.reinforce.rollout import Explorer
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start
from npcbrain.training.repair.units import guarded

_FIRST_LOOK = 1024  # steps that scale the inputs before anything is learned
_WARM_UP = 4  # rollouts from which only the critic of a taught brain learns
_EPISODES = (8, 48, 1000)  # of an evaluation: at least, to trust a threshold, and at most
_TRIAL_SHARE = 0.15  # of a round's steps, for its evaluation
_LEAST_LIMIT = 1000
_SURE = 2.4  # standard errors, which leaves a chance of about 1%
# A short horizon learns fastest, but settles for dawdling. By steps made: the steps to look ahead.
_HORIZON = (200_000, 300_000), (100, 500)
_SLOWING = 1e5  # steps after which the rate begins to fall, as 1 / √steps


class PlayModule(LightningModule):
    def __init__(
        self, game: Game, start: Start, settings: PlaySettings, shielded: bool = False
    ) -> None:
        """One that is `shielded` keeps to its expectations in every step."""
        super().__init__()
        self.shielded = shielded
        self.automatic_optimization = False  # The kernels hold the weights and Adam's moments.
        self.game, self.start, self.settings, self.course = game, start, settings, Course()
        self._build(start.record)

    def _build(self, record: Record) -> None:
        random, train = self.random(0), self.settings.train
        self.policy = Policy(record, self.start.fixed, train.batch_size, self.shielded)
        self.start.initialise(self.policy, random)
        self.ppo = (AutogradPpo if train.engine == "autograd" else Ppo)(self.policy, train, random)

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    @property
    def stopped(self) -> str:
        return self.course.verdict(self.settings.train.steps, self.game.threshold)

    def configure_optimizers(self) -> None:
        return None

    def train_dataloader(self) -> range:
        return range(1 << 30)

    def on_train_start(self) -> None:
        if not self.course.trial_steps:
            self._look_around()
        self.ppo.anchors = self.start.anchors(self.policy, self.looked, self.random(2))
        if self.start.earlier and not self.course.kept:  # It is the one to beat.
            self.course.explored(np.zeros(0))
            self._evaluate(_LEAST_LIMIT / 4)

    def _look_around(self) -> None:
        explorer = Explorer(self.game, self.policy, self.random(1))
        rollout = explorer.collect(max(_FIRST_LOOK // self.game.count, 32))
        self.looked = rollout.states[rollout.live]
        ranged = with_ranges(self.start.task, self.start.record, self.looked).values
        triples = zip(self.start.record.values, ranged, self.start.fixed, strict=True)
        self._build(self.start.record.with_values([a if kept else b for a, b, kept in triples]))
        self.policy.observe(self.looked)
        self.start.soften(self.policy, self.looked)
        self.course.trial_steps = len(self.looked)

    def on_train_epoch_start(self) -> None:
        self.chance = self.random(3, self.course.rounds)
        lost = not self.start.earlier and self.course.is_lost(self.game.threshold)
        self.explorer = Explorer(self.game, self.policy, self.chance, lost)
        self.began, self.planned = self.course.steps, self.course.round_steps

    def _steps_left(self) -> float:
        most = self.settings.train.steps
        return np.inf if most is None else most - self.course.steps

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        """A round goes on longer while few episodes have ended, or their ends would go unseen."""
        enough = len(self.explorer.rewards) >= self.game.count / 2
        over = self.course.steps - self.began >= self.planned * (1 if enough else 4)
        return -1 if over or self._steps_left() <= 0 else None

    def training_step(self, batch: Any, batch_idx: int) -> None:
        train, course, count = self.settings.train, self.course, self.game.count
        steps = min(max(train.rollout // count, 16), np.ceil(self._steps_left() / count))
        rollout = self.explorer.collect(int(steps))
        course.steps += rollout.live.size
        if not rollout.live.any():
            return
        endings = int((rollout.ended & ~rollout.truncated).sum())
        course.endings += endings
        # Where nothing has made a difference, the policy would only follow the critic's noise.
        telling = endings or course.endings >= ENDINGS or np.ptp(rollout.rewards[rollout.live])
        act = bool(telling) and (not self.start.earlier or course.updates >= _WARM_UP)
        rate = train.lr / (1 + course.steps / _SLOWING) ** 0.5
        ahead = float(np.interp(course.steps, *_HORIZON))
        self.ppo.gamma = 1 - 1 / ahead if train.gamma is None else train.gamma
        logs = self.ppo.update(rollout, self.chance, rate, act)
        self.policy.observe(rollout.states[rollout.live])
        course.updates += 1
        if self.logger:
            self.logger.log_metrics({f"ppo/{k}": v for k, v in logs.items()}, course.steps)

    def on_train_epoch_end(self) -> None:
        self.end_round()
        self.trainer.should_stop = bool(self.stopped)
        if self.logger:
            now = {f"reward/{k}": v[-1] for k, v in self.course.curves.items() if k != "steps"}
            known = {tag: value for tag, value in now.items() if value is not None}
            self.logger.log_metrics(known, self.course.steps)

    def end_round(self) -> None:
        course, lengths = self.course, self.explorer.lengths or [_LEAST_LIMIT / 4]
        course.explored(np.array(self.explorer.rewards))
        if self.stopped or course.is_worth_a_trial(self.game.threshold):
            self._evaluate(float(np.median(lengths)))

    def _evaluate(self, length: float) -> None:
        """Every round plays the same episodes, so that luck cancels out between them. A brain that
        seems to pass the game's threshold plays on until that is sure or unlikely."""
        course, train = self.course, self.settings.train
        notes = self.settings.model_dump(mode="json", include={"seed", "train"})
        del notes["train"]["repair"]
        brain = self.policy.to_brain({"play": notes})
        brain = guarded(brain) if self.shielded else brain
        wanted = np.clip(_TRIAL_SHARE * course.round_steps / length, _EPISODES[0], _EPISODES[-1])
        trial = self._trial(brain, int(wanted), 0, length)
        rewards, threshold = trial.rewards, self.game.threshold
        while threshold is not None and train.steps is None and course.steps:
            sure, clear = sureness(rewards, threshold), course.is_clear(rewards, threshold)
            course.reached = clear and len(rewards) >= _EPISODES[1] and sure >= _SURE
            hopeless = not clear or sure < (0 if len(rewards) < _EPISODES[1] else 1)
            spent = len(rewards) >= max(100, course.round_steps / trial.lengths.mean())
            if course.reached or hopeless or spent:
                break
            more = self._trial(brain, max(len(rewards), 16), len(rewards), length)
            rewards = np.append(rewards, more.rewards)
        if course.evaluated(rewards) or course.reached:
            course.kept, course.kept_steps = brain.record.model_dump_json(), course.steps
            course.kept_length = float(trial.lengths.mean())

    def _trial(self, brain: Brain, episodes: int, first: int, length: float) -> Episodes:
        """A greedy brain can go round in circles, so its time goes by the `length` of others."""
        game, limit = self.game, self.game.limit
        game.limit = limit and min(limit, max(int(4 * length), _LEAST_LIMIT))
        try:
            played = play(
                game,
                brain,
                game.filled(episodes),
                int(self.random(4).integers(1 << 29, 1 << 30)) + first,
            )
        finally:
            game.limit = limit
        self.course.trial_steps += len(played.states)
        return played

    def _arrays(self) -> dict[str, Any]:
        nets = {"actor": self.policy.actor, "critic": self.ppo.critic}
        own = {
            f"{n} {k}": getattr(net, k) for n, net in nets.items() for k in ("weights", "moments")
        }
        return own | {"worth": self.ppo.worth, "seen": self.policy.seen}

    def get_extra_state(self) -> dict[str, Any]:
        return {
            "course": vars(self.course),
            "record": self.policy.record.model_dump_json(),
            "looked": torch.tensor(getattr(self, "looked", [])),
            "updates": [self.policy.actor.updates, self.ppo.critic.updates],
            "arrays": {name: torch.tensor(array) for name, array in self._arrays().items()},
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.course, self.looked = Course(**state["course"]), state["looked"].numpy()
        self._build(Record.model_validate_json(state["record"]))
        self.policy.actor.updates, self.ppo.critic.updates = state["updates"]
        for name, array in self._arrays().items():
            array[:] = state["arrays"][name].numpy()
        self.policy.observe(np.zeros((0, len(self.policy.record.state)), np.float32))
