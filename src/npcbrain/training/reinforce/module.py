"""The LightningModule of play. A step is one rollout and its updates. An epoch is a *round* of
those, and then a trial of the brain as it would be saved, if the run can afford one.

Each round starts the game afresh from its own seed, so a checkpoint needs nothing of the game. One
that cannot be restarted plays on.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from lightning import LightningModule

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.record import Record
from npcbrain.envs import game_name
from npcbrain.envs.baselines import BlindPlay
from npcbrain.envs.game import Game
from npcbrain.envs.playing import (
    Episodes,
    OutOfSteps,
    is_clearly_above,
    may_sample,
    play_within,
    with_sampling,
)
from npcbrain.training.reinforce.course import ENDINGS, Course, sureness
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.ppo import AutogradPpo, Ppo
from npcbrain.training.reinforce.rollout import Explorer
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

_FIRST_LOOK = 1024  # steps that scale the inputs before anything is learned
_WARM_UP = 4  # rollouts from which only the critic of a taught brain learns
_EPISODES = (8, 32, 1000)  # of a trial: at least, to trust a threshold, and at most
_TRIAL_SHARE = 0.12  # of a round's steps, for its trial
LEAST_LIMIT = 1000  # steps after which an episode that may never end is cut off
_SURE = 2.4  # standard errors, which leaves a chance of about 1%
# A short horizon learns fastest, but settles for dawdling. By steps made: the steps to look ahead.
_HORIZON = (200_000, 300_000), (100, 500)
_SLOWING = 1e5  # steps after which the rate begins to fall, as 1 / √steps


class PlayModule(LightningModule):
    def __init__(self, game: Game, start: Start, settings: PlaySettings) -> None:
        super().__init__()
        self.random_play: Episodes | None = None
        self.looked: Floats = np.zeros(0, np.float32)  # the states that the net was first scaled by
        self.explorer: Explorer | None = None
        self.automatic_optimization = False  # The kernels hold the weights and Adam's moments.
        self.game, self.start, self.settings, self.course = game, start, settings, Course()
        self._build(start.record)

    def _build(self, record: Record) -> None:
        random, train = self.random(0), self.settings.train
        self.policy = Policy(record, self.start.fixed, train.batch_size)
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
        if not len(self.looked):
            self._look_around()
        self.ppo.anchors = self.start.anchors(self.policy, self.looked, self.random(2))

    def _look_around(self) -> None:
        """A new net is scaled by random play. A taught one plays a trial, as the one to beat."""
        course, began, trial = self.course, self.game.steps, None
        if self.start.earlier:
            with self.game.cut_at(LEAST_LIMIT if self._may_circle else None):
                trial = self._trial(
                    self.brain(as_taught=True), _EPISODES[0], 0, _FIRST_LOOK, np.inf
                )
            looked = trial.states
        else:
            steps = min(_FIRST_LOOK, (self.settings.train.steps or np.inf) / 12)
            seed = int(self.random(1).integers(1 << 25, 1 << 26))
            blind = BlindPlay(self.game, Brain(self.policy.blank))
            self.random_play = blind.at_random(_EPISODES[-1], seed, steps)
            looked = self.random_play.states
        self._build(self.start.fitted_to(looked, self.settings.model.max_weights))
        self.policy.observe(looked)
        self.looked = looked
        course.trial_steps += self.game.steps - began
        if trial:
            course.explored(np.zeros(0))
            course.evaluated(trial.rewards)
            self._keep(self.brain(as_taught=True), np.zeros(0), trial.lengths.mean(), tried=True)
        self.start.soften(self.policy, looked)

    def on_train_epoch_start(self) -> None:
        game, course = self.game, self.course
        self.chance = self.random(3, course.rounds)
        lost = not self.start.earlier and course.is_lost(game.threshold)
        if self.explorer and not game.restarts and self.explorer.left_at == game.steps:
            self.explorer.begin_round(self.chance, lost)
        else:
            self.explorer = Explorer(game, self.policy, self.chance, lost)
        self.began, self.planned = course.steps, course.round_steps

    def _steps_left(self) -> float:
        most = self.settings.train.steps
        return np.inf if most is None else most - self.course.steps

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        """A round goes on longer while few episodes have ended, or their ends would go unseen."""
        assert self.explorer
        enough = len(self.explorer.rewards) >= self.game.count / 2
        over = self.course.steps - self.began >= self.planned * (1 if enough else 4)
        return -1 if over or self._steps_left() <= 0 else None

    def training_step(self, batch: Any, batch_idx: int) -> None:
        train, course, count = self.settings.train, self.course, self.game.count
        steps = min(max(train.rollout // count, 16), np.ceil(self._steps_left() / count))
        assert self.explorer
        rollout = self.explorer.collect(int(steps))
        course.steps += rollout.live.size
        course.choices += int(rollout.chose.sum())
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
        self._observe(rollout.states[rollout.live])
        course.updates += 1
        if self.logger:
            self.logger.log_metrics(logs, course.steps)

    def _observe(self, states: Floats) -> None:
        """A far-out value that only good play meets must not flatten what was learned before."""
        policy, most = self.policy, self.settings.model.max_weights or MAX_WEIGHTS
        for place in policy.scales.flattened_by(states):
            if policy.record.weight_count + 2 * policy.actor.sizes[1] <= most:
                self.ppo.critic = policy.add_copy(place, self.ppo.critic)
        policy.observe(states)

    def on_train_epoch_end(self) -> None:
        self.end_round()
        self.trainer.should_stop = bool(self.stopped)
        if self.logger:
            now = {f"reward/{k}": v[-1] for k, v in self.course.curves.items() if k != "steps"}
            known = {tag: value for tag, value in now.items() if value is not None}
            self.logger.log_metrics(known, self.course.steps)

    def brain(self, as_taught: bool = False) -> Brain:
        """As it would be saved. It is greedy, unless it is told or `as_taught` to draw."""
        notes = self.settings.model_dump(mode="json", include={"seed", "train"})
        del notes["train"]["repair"]
        if self.settings.env_kwargs:
            notes |= {"game": game_name(self.game.name), "env_kwargs": self.settings.env_kwargs}
        sample = self.start.task.sample
        if sample is None:
            sample = bool(as_taught and self.start.earlier and self.start.earlier.sample)
        return with_sampling(self.policy.to_brain({"play": notes}), sample)

    @property
    def may_choose_sampling(self) -> bool:
        """To draw, a greedy brain would have to leave the rows that its anchor holds it to."""
        earlier = self.start.earlier
        held = earlier and not earlier.sample and self.settings.train.anchor
        return self.start.task.sample is None and may_sample(self.policy.record) and not held

    @property
    def _may_circle(self) -> bool:
        """A greedy brain can go round in circles for ever. Cutting that off is of no use where the
        game would only play on, and is known to end its episodes in time."""
        game = self.game
        return game.limit is not None and (game.restarts or not game.has_ended)

    def _explored(self) -> tuple[Doubles, list[float]]:
        """The rewards and lengths of the round's episodes. In a game that has never ended one,
        they are of as many steps as a trial's."""
        assert self.explorer
        rewards, lengths = np.array(self.explorer.rewards), self.explorer.lengths
        if self.game.has_ended:
            return rewards, lengths
        return rewards * LEAST_LIMIT / np.array(lengths), [LEAST_LIMIT] * len(lengths)

    def end_round(self) -> None:
        assert self.explorer
        game, course, began = self.game, self.course, self.game.steps
        exploring, lengths = self._explored()
        course.explored(exploring)
        course.longest = max([course.longest, *lengths])
        brain, trial = self.brain(), None
        if self._affords_a_trial(lengths):
            longest = max(int(4 * max(lengths, default=0)), LEAST_LIMIT)
            longest = longest if game.has_ended else LEAST_LIMIT
            with game.cut_at(longest if self._may_circle else None):
                trial = self._evaluate(brain)
            course.trial_steps += game.steps - began
        if trial is None:
            if self.stopped or not course.best:  # Otherwise a later trial will tell.
                self.keep_untried()
            return
        rewards, length = trial
        # Exploring draws each choice, so it shows for nothing whether drawing plays better.
        fair = self.may_choose_sampling and self.explorer.holds is None and not course.reached
        drawn = exploring if fair and is_clearly_above(exploring, rewards) else None
        if course.evaluated(rewards, drawn) or course.reached:
            if drawn is not None:
                brain, length = with_sampling(brain, True), float(np.mean(lengths))
            self._keep(brain, exploring, length, tried=True)

    def keep_untried(self) -> None:
        """With no trial, the brain is judged by its exploring episodes."""
        exploring, lengths = self._explored()
        if self.course.is_better_untried(exploring):
            self._keep(self.brain(), exploring, np.mean(lengths or [LEAST_LIMIT]), tried=False)

    def _keep(self, brain: Brain, exploring: Doubles, length: Any, tried: bool) -> None:
        course = self.course
        course.kept, course.kept_steps = brain.record.model_dump_json(), course.steps
        course.kept_length, course.best = float(length), course.best if tried else []
        earlier = course.kept_exploring
        # The bar for an untried brain never sinks, or a slow decline would pass it in each round.
        if tried or not earlier or (len(exploring) and exploring.mean() > np.mean(earlier)):
            course.kept_exploring = exploring.tolist()

    def _affords_a_trial(self, lengths: list[float]) -> bool:
        """Where a threshold can end the run, a trial leaves enough to make sure of that."""
        game, course = self.game, self.course
        episodes = game.filled(_EPISODES[0])
        if game.threshold is not None and self.settings.train.steps is None:
            episodes = game.filled(_EPISODES[1]) if course.passed_at else 2 * episodes
        explored = float(np.mean(lengths or [LEAST_LIMIT]))
        if not game.restarts:  # All copies wait for the slowest, and first play a void episode.
            explored = 2 * (course.longest or LEAST_LIMIT)
        cost = max(course.trial_cost or game.time_limit or 0, explored)
        return bool(episodes * cost <= course.spare_steps)

    def _evaluate(self, brain: Brain) -> tuple[Doubles, float] | None:
        """The rewards and their episodes' mean length, unless the spare steps run out first.

        Every round plays the same episodes, so that luck cancels out between them. A brain that
        seems to pass the game's threshold plays on until that is sure or unlikely.
        """
        game, course = self.game, self.course
        began, spare = game.steps, course.spare_steps
        try:
            steps = min(_TRIAL_SHARE * course.round_steps, spare / 2)
            trial = self._trial(brain, _EPISODES[0], 0, steps, spare)
        except OutOfSteps:
            course.trial_cost = 2 * spare / game.filled(_EPISODES[0])
            return None
        rewards, threshold = trial.rewards, game.threshold
        course.trial_cost = (game.steps - began) / len(rewards)
        while threshold is not None and self.settings.train.steps is None:
            sure, clear = sureness(rewards, threshold), course.is_clear(rewards, threshold)
            course.reached = clear and len(rewards) >= _EPISODES[1] and sure >= _SURE
            hopeless = not clear or sure < (0 if len(rewards) < _EPISODES[1] else 1)
            spent = len(rewards) >= max(100, course.round_steps / trial.lengths.mean())
            more, left = game.filled(max(len(rewards) // 2, 8)), spare - (game.steps - began)
            if course.reached or hopeless or spent or more * course.trial_cost > left:
                break
            try:
                rewards = np.append(
                    rewards, self._trial(brain, more, len(rewards), 0, left).rewards
                )
            except OutOfSteps:
                break
        return rewards, float(trial.lengths.mean())

    def _trial(
        self, brain: Brain, least: int, first: int, steps: float, allowance: float
    ) -> Episodes:
        seed = int(self.random(4).integers(1 << 29, 1 << 30)) + first
        episodes = least, _EPISODES[-1]
        return play_within(self.game, brain, episodes, seed, steps, allowance=allowance)

    def _arrays(self) -> dict[str, Any]:
        nets = {"actor": self.policy.actor, "critic": self.ppo.critic}
        own = {
            f"{n} {k}": getattr(net, k) for n, net in nets.items() for k in ("weights", "moments")
        }
        return own | {"worth": self.ppo.worth, "seen": self.policy.scales.seen}

    def get_extra_state(self) -> dict[str, Any]:
        return {
            "course": vars(self.course),
            "record": self.policy.record.model_dump_json(),
            "looked": torch.tensor(self.looked),
            "updates": [self.policy.actor.updates, self.ppo.critic.updates],
            "arrays": {name: torch.tensor(array) for name, array in self._arrays().items()},
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        choices = {"choices": state["course"]["steps"]}  # An older checkpoint has no count.
        self.course, self.looked = Course(**choices | state["course"]), state["looked"].numpy()
        guards = {"guards": self.start.record.guards}  # `train.repair` may have changed.
        self._build(Record.model_validate_json(state["record"]).model_copy(update=guards))
        self.policy.actor.updates, self.ppo.critic.updates = state["updates"]
        for name, array in self._arrays().items():
            array[:] = state["arrays"][name].numpy()
        self.policy.observe(np.zeros((0, len(self.policy.record.state)), np.float32))
