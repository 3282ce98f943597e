"""How to train. The defaults, and what each setting means, stand in `conf/`.

A setting that is added after a release has a default here too: None, which must mean what was done
before it existed. A run that was stored without it then resumes as it began.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.fields import Number, Part
from npcbrain.brain.limits import MAX_LAYERS

MODELS = ("bpn", "mlp", "competitive", "risk")
MAX_RESTARTS = 10_000

Cut = tuple[int, float]  # a step: the index of one of the record's values, and where it turns

_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value)
_Size = Annotated[int, Field(ge=1)]
_Penalty = Annotated[Number, Field(ge=0)]


class ModelSettings(Part):
    name: Literal["bpn", "mlp", "competitive", "risk"]
    hidden: Annotated[tuple[_Size, ...], _OneOrMore, Field(max_length=MAX_LAYERS - 1)] | None
    activation: Literal["sigmoid", "relu"]
    loss: Literal["squared", "cross_entropy"]
    init: tuple[tuple[tuple[Number, ...], ...], ...] | None
    units_per_action: _Size
    margin: _Penalty
    steepness: Number = Field(gt=0)
    weights: tuple[Number, ...] | None
    threshold: Number | None
    max_weights: _Size | None = None
    encoding: Literal["auto", "plain", "steps"] | None = None
    # The steps that one fit adds to its data. They are found, never given, and the brain's values
    # hold them, so they are written nowhere.
    cuts: tuple[Cut, ...] | None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _check(self) -> ModelSettings:
        if self.hidden != () and self.name in ("competitive", "risk"):
            raise ValueError(f"model={self.name} has no hidden layers; leave model.hidden out")
        if self.units_per_action > 1 and self.name != "competitive":
            raise ValueError("model.units_per_action needs model=competitive")
        if (self.weights is None) != (self.threshold is None):
            raise ValueError("set model.weights and model.threshold together")
        if self.weights is not None and self.name != "risk":
            raise ValueError("model.weights and model.threshold need model=risk")
        return self


class TrainSettings(Part):
    lr: Annotated[Number, Field(gt=0)] | None
    schedule: Literal["cosine", "constant"]
    batch_size: _Size
    momentum: float = Field(ge=0, lt=1)
    weight_decay: _Penalty | None
    l1: _Penalty | None
    keep: Annotated[tuple[Annotated[int, Field(ge=0)], ...], _OneOrMore, Field(min_length=1)] | None
    epochs: Annotated[int, Field(ge=1, le=10**12)] | None
    restarts: Annotated[int, Field(ge=0, le=MAX_RESTARTS)] | None
    early_stop: bool
    patience: _Size | None
    validation: float = Field(ge=0, le=0.5)
    retrain: bool
    engine: Literal["auto", "fused", "autograd", "stacked", "triton"]
    clip: Annotated[Number, Field(gt=0)] | None = None
    shrink: Annotated[Number, Field(ge=0)] | None = None
    repair: bool | None = None
    optimizer: Literal["auto", "sgd", "adam"] | None = None

    @property
    def is_plain(self) -> bool:
        """The classic update after each example, with nothing added. It is never clipped."""
        added = self.momentum or self.weight_decay or self.l1 or self.optimizer == "adam"
        return self.batch_size == 1 and not added


class TrainerSettings(Part):
    accelerator: Literal["auto", "cpu", "gpu", "cuda"]
    devices: _Size


class Settings(Part):
    seed: int = Field(ge=0)
    export: Annotated[tuple[str, ...], _OneOrMore]
    model: ModelSettings
    train: TrainSettings
    trainer: TrainerSettings

    @property
    def suits_stacked_rule(self) -> bool:
        """Whether a stack can learn by the written-out delta rule, in place of autograd."""
        alone = self.trainer.devices == 1
        return alone and self.train.is_plain and self.model.name in ("bpn", "mlp")

    def changed(self, **changes: Any) -> Settings:
        """A copy with some of the `model` and `train` settings replaced."""
        own = {key: changes.pop(key) for key in ModelSettings.model_fields if key in changes}
        model, train = self.model.model_copy(update=own), self.train.model_copy(update=changes)
        return self.model_copy(update={"model": model, "train": train})


def make_settings(config: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate({k: v for k, v in config.items() if k != "task_name"})
    except ValidationError as error:
        raise UserError(f"A setting is wrong. {explain_invalid(error)}.") from None


def _merged(name: str, *changes: Mapping[str, Any]) -> dict[str, Any]:
    conf = files("npcbrain.conf")
    config: dict[str, Any] = yaml.safe_load((conf / "config.yaml").read_bytes())
    del config["defaults"], config["hydra"], config["task_name"]
    for change in (yaml.safe_load((conf / "model" / f"{name}.yaml").read_bytes()), *changes):
        for key, value in change.items():
            config[key] = config[key] | value if isinstance(value, dict) else value
    return config


def preset(name: str, *changes: Mapping[str, Any]) -> Settings:
    """A model's defaults without Hydra, under nested changes such as `{"train": {"lr": 0.1}}`."""
    return make_settings(_merged(name, *changes))


def stored_settings(name: str, stored: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """From a brain's `settings`, which are free notes: what this version cannot use is left out."""
    usable = {g: dict(stored[g]) for g in ("model", "train") if isinstance(stored.get(g), dict)}
    usable.setdefault("model", {}).setdefault("encoding", None)  # An older brain was plain.
    try:
        Settings.model_validate(_merged(name, usable, changes))
    except ValidationError as error:
        for group, *keys in (fault["loc"] for fault in error.errors()):
            usable.get(str(group), {}).pop(keys[0] if keys else None, None)
    return preset(name, usable, changes)


def added_settings() -> list[str]:
    """Those that a stored run may lack, such as `train.clip`."""
    groups = {"model": ModelSettings.model_fields, "train": TrainSettings.model_fields}
    fields = {f"{g}.{name}": field for g in groups for name, field in groups[g].items()}
    return [key for key, field in fields.items() if not (field.is_required() or field.exclude)]
