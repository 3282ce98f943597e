"""How to learn by play. The defaults, and what each means, stand in `conf/play/ppo.yaml`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, JsonValue, field_validator

from npcbrain.brain.fields import Number, Part, require_distinct
from npcbrain.training.settings import Hidden, ListSettings, OneOrMore, Size, parse_settings

MAX_LEVELS = 8
# What a run draws random numbers for. Each has a stream and a range of episodes of its own.
_PURPOSES = (
    "weights",
    "look",
    "anchors",
    "round",
    "trial",
    "score",
    "levels",
    "repair",
    "teaching",
)
_Level = Annotated[str, BeforeValidator(str), Field(pattern=r"^\w[\w-]{0,39}$")]


class PlayModel(ListSettings):
    name: Literal["mlp", "bpn"]
    hidden: Hidden | None
    activation: Literal["sigmoid", "relu"]
    max_weights: Size | None


class PlayTrain(Part):
    learner: Literal["auto", "ppo", "replay"] = "auto"
    updates: Annotated[Number, Field(gt=0, le=64)] | None = None
    steps: Annotated[int, Field(ge=0, le=10**12)] | None
    processes: Annotated[int, Field(ge=1, le=256)] | None = None
    ray: bool = False
    envs: int = Field(ge=1, le=4096)
    rollout: int = Field(ge=64, le=1 << 20)
    epochs: int = Field(ge=1, le=1000)
    batch_size: int = Field(ge=16, le=1 << 16)
    lr: Number = Field(gt=0, le=1)
    gamma: Annotated[float, Field(ge=0, le=1)] | None
    gae: float = Field(ge=0, le=1)
    ratio_clip: float = Field(gt=0, lt=1)
    entropy: Number = Field(ge=0)
    anchor: Annotated[Number, Field(ge=0)] | None
    engine: Literal["auto", "fused", "autograd"]
    repair: bool = True


class PlayTrainer(Part):
    accelerator: Literal["auto", "cpu"]
    devices: Literal[1]


class PlaySettings(Part):
    seed: int = Field(ge=0)
    export: Annotated[tuple[str, ...], OneOrMore]
    levels: Annotated[tuple[_Level, ...], OneOrMore, Field(max_length=MAX_LEVELS)]
    env_kwargs: Annotated[dict[str, JsonValue], BeforeValidator(lambda given: given or {})]
    model: PlayModel
    train: PlayTrain
    trainer: PlayTrainer

    @field_validator("levels")
    @classmethod
    def _check_levels(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        require_distinct([name.lower() for name in names], "level")
        if len(names) == 1:
            raise ValueError("name at least two, such as [easy,hard]")
        return names

    def random(self, purpose: str, *more: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, _PURPOSES.index(purpose), *more])

    def first_episode(self, purpose: str) -> int:
        """Its seed. Those of exploring begin at 2³⁰, and a user's are usually small."""
        return ((1 + _PURPOSES.index(purpose)) << 26) + int(self.random(purpose).integers(1 << 24))


_GROUPS: dict[str, type[Part]] = {"model": PlayModel, "train": PlayTrain, "trainer": PlayTrainer}
# Only PPO reads them, so whoever sets one gets that learner.
PPO_KEYS = {
    f"train.{x}" for x in ("rollout", "epochs", "batch_size", "gae", "ratio_clip", "entropy")
}
PLAY_KEYS = (
    *("seed", "export", "levels", "model"),
    *(f"{group}.{key}" for group, part in _GROUPS.items() for key in part.model_fields),
)


def make_play_settings(config: Mapping[str, Any]) -> PlaySettings:
    """The settings for tables are left out."""
    own = {key: config.get(key) for key in PlaySettings.model_fields}
    for group, part in _GROUPS.items():
        own[group] = {k: v for k, v in (own[group] or {}).items() if k in part.model_fields}
    return parse_settings(PlaySettings, own)
