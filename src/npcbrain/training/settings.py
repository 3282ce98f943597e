"""How to train. The defaults, and what each setting means, stand in `conf/`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.fields import Extended, Number, Part
from npcbrain.brain.limits import MAX_LAYERS
from npcbrain.brain.pooling import Layout, Pooling

MODELS = ("bpn", "mlp", "competitive", "risk")
USUAL_ITEMS = (32, 16)
MAX_RESTARTS = 10_000
# The settings that were added after the first release, each with what was done before.
_BEFORE: dict[str, dict[str, Any]] = {
    "model": {"max_weights": None, "encoding": "plain"},
    "train": {"clip": None, "shrink": None, "repair": False, "optimizer": "sgd"},
}

Cut = tuple[int, float]  # a step: the index of one of the record's values, and where it turns

OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, int | str) else value)
Size = Annotated[int, Field(ge=1)]
Hidden = Annotated[tuple[Size, ...], OneOrMore, Field(max_length=MAX_LAYERS - 1)]
Parsed = TypeVar("Parsed", bound=Part)
_Penalty = Annotated[Number, Field(ge=0)]


class ListSettings(Extended):
    later = ("items", "pool")

    items: Annotated[Hidden, Field(min_length=1)] | None = None
    pool: Literal["max", "both"] | None = None

    def pooling(self, layout: Layout) -> Pooling:
        """What is still open is taken as usual."""
        hidden = (self.items or USUAL_ITEMS) if layout.lists else ()
        return Pooling(layout, hidden, hidden[-1] // 2 if hidden and self.pool == "both" else 0)


class ModelSettings(ListSettings):
    name: Literal["bpn", "mlp", "competitive", "risk"]
    hidden: Hidden | None
    activation: Literal["sigmoid", "relu"]
    loss: Literal["squared", "cross_entropy"]
    init: tuple[tuple[tuple[Number, ...], ...], ...] | None
    units_per_action: Size
    margin: _Penalty
    steepness: Number = Field(gt=0)
    weights: tuple[Number, ...] | None
    threshold: Number | None
    max_weights: Size | None
    encoding: Literal["auto", "plain", "steps"]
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

    @property
    def is_given(self) -> bool:
        """Whether the user wrote its weights, to keep or to start from."""
        return self.init is not None or self.weights is not None


class TrainSettings(Part):
    lr: Annotated[Number, Field(gt=0)] | None
    schedule: Literal["cosine", "constant"]
    batch_size: Size
    momentum: float = Field(ge=0, lt=1)
    weight_decay: _Penalty | None
    l1: _Penalty | None
    keep: Annotated[tuple[Annotated[int, Field(ge=0)], ...], OneOrMore, Field(min_length=1)] | None
    epochs: Annotated[int, Field(ge=1, le=10**12)] | None
    restarts: Annotated[int, Field(ge=0, le=MAX_RESTARTS)] | None
    early_stop: bool
    patience: Size | None
    validation: float = Field(ge=0, le=0.5)
    retrain: bool
    engine: Literal["auto", "fused", "autograd", "stacked", "triton"]
    clip: Annotated[Number, Field(gt=0)] | None
    shrink: Annotated[Number, Field(ge=0)] | None
    repair: bool
    optimizer: Literal["auto", "sgd", "adam"]

    @property
    def is_plain(self) -> bool:
        """The classic update after each example, with nothing added. It is never clipped."""
        added = self.momentum or self.weight_decay or self.l1 or self.optimizer == "adam"
        return self.batch_size == 1 and not added


class TrainerSettings(Part):
    accelerator: Literal["auto", "cpu", "gpu", "cuda"]
    devices: Size


class Settings(Part):
    seed: int = Field(ge=0)
    export: Annotated[tuple[str, ...], OneOrMore]
    model: ModelSettings
    train: TrainSettings
    trainer: TrainerSettings

    def fixed_json(self) -> str:
        """Those that must stay the same for a run to be resumed."""
        free: Any = {"export": True, "trainer": True, "train": {"epochs", "repair"}}
        return self.model_dump_json(exclude=free)

    def changed(self, **changes: Any) -> Settings:
        """A copy with some of the `model` and `train` settings replaced."""
        own = {key: changes.pop(key) for key in ModelSettings.model_fields if key in changes}
        model, train = self.model.model_copy(update=own), self.train.model_copy(update=changes)
        return self.model_copy(update={"model": model, "train": train})


def parse_settings(kind: type[Parsed], config: Mapping[str, Any]) -> Parsed:
    try:
        return kind.model_validate(config)
    except ValidationError as error:
        raise UserError(f"A setting is wrong. {explain_invalid(error)}.") from None


def make_settings(config: Mapping[str, Any]) -> Settings:
    return parse_settings(Settings, {k: v for k, v in config.items() if k != "task_name"})


@cache
def _conf(file: str) -> Mapping[str, Any]:
    content = yaml.safe_load((files("npcbrain.conf") / file).read_bytes())
    return {key: value for key, value in content.items() if key in Settings.model_fields}


def _merged(name: str, *changes: Mapping[str, Any]) -> dict[str, Any]:
    config = dict(_conf("config.yaml"))
    for change in (_conf(f"model/{name}.yaml"), *changes):
        for key, value in change.items():
            config[key] = config[key] | value if isinstance(value, dict) else value
    return config


def preset(name: str, *changes: Mapping[str, Any]) -> Settings:
    """A model's defaults without Hydra, under nested changes such as `{"train": {"lr": 0.1}}`."""
    return make_settings(_merged(name, *changes))


def stored_settings(name: str, stored: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """From a brain's `settings`, which are free notes: what this version cannot use is left out."""
    usable = {g: dict(stored[g]) for g in ("model", "train") if isinstance(stored.get(g), dict)}
    usable.setdefault("model", {}).setdefault("encoding", "plain")  # A refit adds no steps.
    try:
        Settings.model_validate(_merged(name, usable, changes))
    except ValidationError as error:
        for group, *keys in (fault["loc"] for fault in error.errors()):
            usable.get(str(group), {}).pop(keys[0] if keys else None, None)
    return preset(name, usable, changes)


def migrated(config: Mapping[str, Any]) -> dict[str, Any]:
    """A stored run's config, with the settings that its release lacked or left null."""
    groups = {group: {**config.get(group, {})} for group in _BEFORE}
    for group, stored in groups.items():
        stored |= {key: value for key, value in _BEFORE[group].items() if stored.get(key) is None}
    return {**config, **groups}
