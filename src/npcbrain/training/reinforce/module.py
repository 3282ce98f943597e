"""The LightningModule of play. An epoch is a *round* of the learner's steps, and then a trial of
the brain, if the run can afford one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from lightning import LightningModule

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.record import Record
from npcbrain.envs import game_name
from npcbrain.envs.baselines import BlindPlay
from npcbrain.envs.game import Game
from npcbrain.envs.playing import Episodes, is_clearly_above, may_sample, play_within, with_sampling
from npcbrain.training.reinforce import league, trials
from npcbrain.training.reinforce.history import PlayHistory
from npcbrain.training.reinforce.learner import Learner
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.ppo import Ppo
from npcbrain.training.reinforce.replay import Replay
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start
from npcbrain.training.reinforce.trials import LEAST_LIMIT

_FIRST_LOOK = 1024  # steps that scale the inputs before anything is learned
_LOOSENING = 12_000  # steps with no clear gain, for each time that the anchor gives way


def learner_for(game: Game, start: Start, settings: PlaySettings) -> type[Learner]:
    """Replay gains most on axes. With actions it needs fewer steps too, but far more time. Old
    steps mislead where other characters learn too."""
    record, train = start.record, settings.train
    if train.learner == "replay":
        record.require_no_lists("learn by replay. Leave out train.learner")
        if train.engine == "autograd":
            raise UserError("The replay learner has only fused kernels. Leave out train.engine.")
        return Replay
    is_plain = not (start.earlier or record.rows or record.lists or game.has_others)
    suits = train.learner == "auto" and train.engine != "autograd"
    suits &= is_plain and record.head.kind == "axes"
    return Replay if suits else Ppo


class PlayModule(LightningModule):
    def __init__(self, game: Game, start: Start, settings: PlaySettings) -> None:
        super().__init__()
        self.automatic_optimization = False  # The learner holds the weights and Adam's moments.
        self.game, self.start, self.settings, self.history = game, start, settings, PlayHistory()
        self.kind = learner_for(game, start, settings)
        self.sides: dict[str, PlayModule] = {game.side: self}  # all that learn, in turns
        self.history.by_replay = self.kind is Replay
        self.random_play: Episodes | None = None
        self.looked: Floats = np.zeros(0, np.float32)  # the states that the net was first scaled by
        self._build(start.record)

    def _build(self, record: Record) -> None:
        start = replace(self.start, record=record)
        self.learner = self.kind(start, self.settings, self.settings.random("weights"))

    @property
    def stopped(self) -> str:
        return self.history.stopped(self.settings.train.steps, self.game.threshold)

    def configure_optimizers(self) -> None:
        return None

    def train_dataloader(self) -> range:
        return range(1 << 30)

    def on_train_start(self) -> None:
        self.history.against_itself = self.game.rival is not None or len(self.sides) > 1
        self.game.join(None, partners=self.partners())
        if not len(self.looked):
            self._look_around()
        if self.start.earlier:
            states = self.start.anchor_states(self.looked, self.settings.random("anchors"))
            taught = Policy(self.start.record, self.start.fixed).sample(states, None, 0)
            self.learner.anchors = states, taught.open, taught.taken

    def _look_around(self) -> None:
        """A new net is scaled by random play. A taught one plays a trial, as the one to beat."""
        game, history, settings, began = self.game, self.history, self.settings, self.game.steps
        if self.start.earlier:
            with game.cut_at(trials.circling_limit(game)):
                seed = settings.first_episode("trial")
                played = play_within(game, self.brain(True), trials.EPISODES, seed, _FIRST_LOOK)
        else:
            most = settings.train.steps or np.inf
            steps = _FIRST_LOOK if most >= 8 * _FIRST_LOOK else most / 12
            blind, seed = BlindPlay(game, self.learner.policy.rules), settings.first_episode("look")
            played = self.random_play = blind.at_random(trials.EPISODES[1], seed, steps)
        self._build(self.start.fitted_to(played.states, settings.model.max_weights))
        self.learner.policy.observe(played.states)
        self.looked = played.states
        history.trial_steps += game.steps - began
        if self.start.earlier:
            history.add_round(np.zeros(0))
            history.add_trial(played.rewards)
            history.keep(self.brain(True), np.zeros(0), played.lengths.mean())
        self.learner.prepare(played.states)

    def on_train_epoch_start(self) -> None:
        history = self.history
        random, game = self.settings.random("round", history.rounds), self.game
        pool = [] if game.rival is None else self.sides[game.rival].history.pool
        self.rivals = [] if game.rival is None else league.draw_rivals(pool, random)
        if game.has_others:
            partners = {side: league.exploring(brain) for side, brain in self.partners().items()}
            game.join(league.exploring(self.brain()), [x for x, _ in self.rivals], partners)
        self.learner.begin_round(game, history, random)
        self.began, self.planned = history.steps, history.round_steps

    def partners(self) -> dict[str, Brain]:
        """The latest brain of each other side that has one."""
        kept = {side: other.history.kept for side, other in self.sides.items() if other is not self}
        return {
            side: Brain(Record.model_validate_json(text)) for side, text in kept.items() if text
        }

    def _steps_left(self) -> float:
        most = self.settings.train.steps
        return np.inf if most is None else most - self.history.steps

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        """A round goes on longer while few episodes have ended, or their ends would go unseen."""
        assert self.learner.explorer
        enough = len(self._explored()[0]) >= self.learner.explorer.count / 2
        over = self.history.steps - self.began >= self.planned * (1 if enough else 4)
        return -1 if over or self._steps_left() <= 0 else None

    def training_step(self, batch: Any, batch_idx: int) -> None:
        planned = self.began + self.planned - self.history.steps
        logs = self.learner.step(self.history, self._steps_left(), planned)
        if self.logger and logs:
            self.logger.log_metrics(logs, self.history.steps)

    def on_train_epoch_end(self) -> None:
        game, history = self.game, self.history
        exploring, lengths = self._explored()
        history.add_round(exploring)
        history.longest = max([history.longest, *lengths])
        goal, trial = game.threshold if self.settings.train.steps is None else None, None
        if not history.against_itself and trials.is_affordable(
            game, history, goal, _mean_length(lengths)
        ):
            brain, seed = self.brain(), self.settings.first_episode("trial")
            with game.cut_at(trials.circling_limit(game, max(lengths, default=0))):
                trial = trials.run_trial(game, brain, history, goal, seed)
        if trial:
            # Exploring draws each choice, so it shows for nothing whether drawing plays better.
            assert self.learner.explorer
            is_fair = not (self.learner.explorer.holds_noise or history.reached)
            draws = (
                is_fair and self.may_choose_sampling and is_clearly_above(exploring, trial.rewards)
            )
            if history.add_trial(trial.rewards, exploring if draws else None) or history.reached:
                if draws:
                    history.keep(with_sampling(brain, True), exploring, _mean_length(lengths))
                else:
                    history.keep(brain, exploring, trial.length)
        elif history.against_itself:  # The other players change, so rewards do not compare.
            history.keep(self.brain(), np.zeros(0), _mean_length(lengths))
            if self.rivals:
                league.enrol(history, [rating for _, rating in self.rivals], game.outcomes())
        elif self.stopped or not history.best:  # Otherwise a later trial will tell.
            self.keep_untried()
        is_stuck = history.steps - history.gained_at >= _LOOSENING * (1 + history.loosened)
        if (
            self.start.earlier
            and self.settings.train.anchor is None
            and is_stuck
            and history.anchor
        ):
            history.loosened += 1
        self.trainer.should_stop = bool(self.stopped) or len(self.sides) > 1

    def keep_untried(self) -> None:
        """With no trial, the brain is judged by its exploring episodes."""
        exploring, lengths = self._explored()
        if self.history.is_better_untried(exploring):
            self.history.keep(self.brain(), exploring, _mean_length(lengths), tried=False)

    def _explored(self) -> tuple[Doubles, list[float]]:
        """The rewards and lengths of the round's episodes. In a game that has never ended one,
        they are of as many steps as a trial's."""
        explorer = self.learner.explorer
        assert explorer
        rewards, lengths = np.array(explorer.rewards), explorer.lengths
        if self.game.has_ended:
            return rewards, lengths
        return rewards * LEAST_LIMIT / np.array(lengths), [LEAST_LIMIT] * len(lengths)

    def brain(self, as_taught: bool = False) -> Brain:
        """As it would be saved. It is greedy, unless it is told or `as_taught` to draw."""
        policy, start = self.learner.policy, self.start
        notes = self.settings.model_dump(mode="json", include={"seed", "train"})
        del notes["train"]["repair"]
        if self.settings.env_kwargs:
            notes |= {"game": game_name(self.game.name), "env_kwargs": self.settings.env_kwargs}
        if len(self.sides) > 1:
            notes["side"] = self.game.side
        sample = start.task.sample
        if sample is None:
            sample = bool(as_taught and start.earlier and start.earlier.sample)
        return Brain(
            policy.to_record(sample=sample, settings=policy.record.settings | {"play": notes})
        )

    @property
    def may_choose_sampling(self) -> bool:
        """To draw, a greedy brain would have to leave the rows that its anchor holds it to."""
        start = self.start
        held = start.earlier and not start.earlier.sample and self.settings.train.anchor != 0
        return start.task.sample is None and may_sample(start.record) and not held

    def get_extra_state(self) -> dict[str, Any]:
        return self.learner.state() | {
            "history": vars(self.history),
            "record": self.learner.policy.record.model_dump_json(),
            "looked": torch.tensor(self.looked),
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        if older := state.get("course"):  # Version 2 had no tables, so each step was a choice.
            state = state | {"history": {"choices": older["steps"]} | older}
        self.history, self.looked = PlayHistory(**state["history"]), state["looked"].numpy()
        self.kind = Replay if state.get("learner") == Replay.name else Ppo
        guards = {"guards": self.start.record.guards}  # `train.repair` may have changed.
        self._build(Record.model_validate_json(state["record"]).model_copy(update=guards))
        self.learner.load_state(state)


def _mean_length(lengths: list[float]) -> float:
    return float(np.mean(lengths or [LEAST_LIMIT]))
