"""What a run of play writes and shows on the way: checkpoints, TensorBoard and the bar."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from tqdm import tqdm

from npcbrain.brain.record import Record
from npcbrain.brain.storage import CHECKPOINT_FILE
from npcbrain.results import Played
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reporting.curves import log_histograms, named_logger
from npcbrain.training.reporting.summary import log_net


class Monitor(Callback):
    """It saves between rounds, which is where a resumed run goes on exactly as it would have."""

    def __init__(self, folder: Path, about: dict[str, Any], bar: tqdm[Any]) -> None:
        self.file, self.about, self.bar = folder / CHECKPOINT_FILE, about, bar
        self.logger, self.reward, self.evaluated = named_logger(folder, "play"), "", 0

    def count_evaluation(self, steps: int) -> None:
        self.evaluated += steps
        self.bar.set_postfix_str(f"{self.reward}{self.evaluated:,} steps of evaluation", False)
        self.bar.update(0)

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.file)
        steps = module.history.steps
        for name in ("exploring", "greedy"):
            if (curve := module.history.curves[name]) and curve[-1] is not None:
                self.logger.log_metrics({f"reward/{name}": curve[-1]}, steps)
                self.reward = f"{name} reward {curve[-1]:.4g}, "
        for rating in module.history.curves.get("rating", [])[-1:]:
            self.logger.log_metrics({"reward/rating": rating}, steps)
        log_histograms(self.logger, module.learner.policy.layers(), steps)
        self.count_evaluation(0)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self.on_train_epoch_start(trainer, module)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        self.bar.update(sum(side.history.steps for side in module.sides.values()) - self.bar.n)

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["npcbrain"] = self.about


def log_brain(folder: Path, record: Record, settings: PlaySettings, result: Played) -> None:
    """The run `brain`: the saved net's graph, the settings and the scores."""
    used: dict[str, Any] = {"task": record.name, "env": result.env, "seed": settings.seed}
    groups = settings.model_dump(mode="json", include={"model", "train", "env_kwargs"})
    groups["model"]["hidden"] = [layer.units for layer in record.layers[:-1]]
    groups["train"] |= {"envs": result.envs, "engine": result.engine}
    for group, values in groups.items():
        for key, value in values.items():
            if value is not None:
                used[f"{group}.{key}"] = value if isinstance(value, int | float) else str(value)
    with named_logger(folder, "brain").experiment as writer:
        log_net(writer, record, used)
        for name, reward in ({"mean": result.mean_reward} | result.baselines).items():
            writer.add_scalar(f"result/{name}_reward", reward, result.steps)
