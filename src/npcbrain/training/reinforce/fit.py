"""Runs the module in Lightning's Trainer, with its checkpoints and its progress bar."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lightning import Callback, Trainer

from npcbrain.brain.errors import UserError
from npcbrain.brain.storage import CHECKPOINT_FILE
from npcbrain.envs import GameFailed, OldGym
from npcbrain.envs.playing import step_bar
from npcbrain.training.reinforce.module import PlayModule
from npcbrain.training.reinforce.ppo import Diverged
from npcbrain.training.reinforce.tensorboard import LogWeights
from npcbrain.training.reporting.curves import named_logger
from npcbrain.training.trainer import run_trainer


class _Rounds(Callback):
    """Saves between rounds, which is where a resumed run goes on exactly as it would have."""

    def __init__(self, file: Path, about: dict[str, Any]) -> None:
        self.file, self.about = file, about

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.file)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.file)

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["npcbrain"] = self.about


class _StepBar(Callback):
    """Counts the game's steps of the whole run."""

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        game, course = module.game, module.course
        self.train_progress_bar = step_bar(game.name, module.settings.train.steps, course.steps)
        self.reward, self.evaluated = "", course.trial_steps
        game.on_steps = self._count_evaluation

    def _count_evaluation(self, steps: int) -> None:
        self.evaluated += steps
        text = f"{self.reward}{self.evaluated:,} steps of evaluation"
        self.train_progress_bar.set_postfix_str(text, refresh=False)
        self.train_progress_bar.update(0)

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        for name in ("exploring", "greedy"):
            if (curve := module.course.curves[name]) and curve[-1] is not None:
                self.reward = f"{name} reward {curve[-1]:.4g}, "
        self._count_evaluation(0)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        self.train_progress_bar.update(module.course.steps - self.train_progress_bar.n)

    def on_train_end(self, *_: Any) -> None:
        self.train_progress_bar.close()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "train_progress_bar"):
            self.train_progress_bar.close()


def fit(module: PlayModule, folder: Path | None, about: dict[str, Any], progress: bool) -> None:
    """With no folder it writes nothing."""
    rounds = [_Rounds(folder / CHECKPOINT_FILE, about), LogWeights()] if folder else []
    on_steps = module.game.on_steps
    callbacks = [*rounds, _StepBar()] if progress else rounds
    loggers = [named_logger(folder, "play")] if folder else []
    try:
        run_trainer(module, callbacks=callbacks, loggers=loggers, folder=folder)
    except (Diverged, OldGym):
        raise
    except UserError as error:  # A game fails between two updates, so the nets are whole.
        if folder:
            module.trainer.save_checkpoint(folder / CHECKPOINT_FILE)
        raise GameFailed(str(error)) from None
    finally:
        module.game.on_steps = on_steps
