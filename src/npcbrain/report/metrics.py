"""Reading a run's `metrics.json`: the part of it that the report shows, checked."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, model_validator

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, explain_invalid
from npcbrain.brain.storage import METRICS_FILE

Count = Annotated[int, Field(ge=0, le=1 << 53)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Figures(BaseModel):
    accuracy: Share | None = None
    balanced_accuracy: Share | None = None
    weighted_accuracy: Share | None = None
    r2: float | None = None
    column: str | None = None  # the one that a baseline looks at


class _Score(_Figures):
    rows: Count
    names: list[str] | None = None
    confusion: list[list[Count]] | None = None
    buttons: dict[str, dict[str, float | None]] | None = None
    axes: dict[str, dict[str, float | None]] | None = None
    groups: dict[str, _Score] | None = None

    @property
    def outputs(self) -> list[str]:
        """As `Brain.output_names` has them."""
        groups = self.groups or {}
        actions = [
            f"{group}.{name}" if len(groups) > 1 else name
            for group, own in groups.items()
            for name in own.names or ()
        ]
        return [*(self.names or actions), *(self.buttons or ()), *(self.axes or ())]

    @model_validator(mode="after")
    def _check(self) -> _Score:
        sides = {len(self.confusion or ()), *map(len, self.confusion or ())}
        if sides != {len(self.names or ())}:
            raise ValueError("the confusion matrix needs a row and a column for each name")
        return self


class _Level(BaseModel):
    name: str
    mean_reward: float
    delay: float
    switches: Share


class _Move(BaseModel):
    old: str
    new: str
    states: Count


class _Change(BaseModel):
    state: dict[str, str | int | float]
    derived: dict[str, Any] = {}
    old: Any
    new: Any


class _Changes(BaseModel):
    states: Count
    changed: Count
    moves: list[_Move]
    changes: list[_Change]


class _Play(BaseModel):
    env: str
    steps: Count
    kept_steps: Count
    episodes: Count
    mean_reward: float
    mean_reward_before: float | None = None
    shares: dict[str, Share]
    reward_curves: dict[str, list[float | None]]
    levels: list[_Level] | None = None
    changes: _Changes | None = None

    @model_validator(mode="after")
    def _check(self) -> _Play:
        if any(
            len(x) != len(self.reward_curves.get("steps", ())) for x in self.reward_curves.values()
        ):
            raise ValueError("a reward curve needs a point for each of its steps")
        return self


class _Repair(BaseModel):
    rounds: NonNegativeInt


class _Patterns(BaseModel):
    grown: bool = False


class _Metrics(BaseModel):
    verdict: str | None = None
    net: str = ""
    rows: Count | None = None
    updates: NonNegativeInt = 0
    split: str | None = None
    retrained: bool = False
    validated_nets: NonNegativeInt | None = None
    train: _Score | None = None
    validation: _Score | None = None
    at_changes: _Score | None = None
    baselines: dict[str, _Figures | float] | None = None  # a number is a mean reward
    mean_reward: float | None = None
    mean_reward_interval: tuple[float, float] | None = None
    cut_at: Count | None = None
    baselines_cut_at: dict[str, Count | None] | None = None
    constant_choice: str | None = None
    repair: _Repair | None = None
    patterns: _Patterns | None = None
    kept_epoch: NonNegativeInt | None = None
    weighted: dict[str, float] | None = None
    thresholds: dict[str, float] | None = None
    curves: dict[str, list[float | None]] | None = None
    saved_curves: dict[str, list[float | None]] | None = None
    reward_curves: Any = None  # It marks a run of play.
    warnings: list[str] = []

    @model_validator(mode="after")
    def _check(self) -> _Metrics:
        for curves in filter(None, (self.curves, self.saved_curves)):
            if max(map(len, curves.values())) > len(curves.get("epoch", ())):
                raise ValueError("a curve has more points than there are epochs")
        return self


def metrics_of(brain: Brain) -> dict[str, Any]:
    """Empty for a brain that has no run folder around it. A key with no value is left out."""
    file = brain.path.with_name(METRICS_FILE) if brain.path else None
    if not file or not file.exists():
        return {}
    text = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    try:
        metrics = _Metrics.model_validate_json(text)
        played = metrics.reward_curves and _Play.model_validate_json(text).model_dump(
            exclude_none=True
        )
    except ValidationError as error:
        raise UserError(
            f"{file} is damaged: {explain_invalid(error)}. Restore it, delete it or train again."
        ) from None
    for score in filter(None, (metrics.train, metrics.validation)):
        if score.outputs and tuple(score.outputs) != brain.output_names:
            raise UserError(f"{file} belongs to another brain. Delete it or train again.")
    return metrics.model_dump(exclude_none=True) | (played or {})
