"""What TensorBoard shows of a run of play, besides its curves."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger

from npcbrain.brain.record import Record
from npcbrain.results import Played
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reporting.curves import log_histograms, named_logger
from npcbrain.training.reporting.summary import log_net


class LogWeights(Callback):
    """After each round, as the brain would hold them."""

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if isinstance(trainer.logger, TensorBoardLogger):
            layers = [layer.arrays() for layer in module.policy.to_brain().record.layers]
            log_histograms(trainer.logger, layers, module.course.steps)


def log_brain(folder: Path, record: Record, settings: PlaySettings, result: Played) -> None:
    """The run `brain`: the saved net's graph, the settings and the scores."""
    used: dict[str, object] = {"task": record.name, "env": result.env, "seed": settings.seed}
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
