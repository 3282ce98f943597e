"""Heads: how the sums of the last layer, the logits, become a decision."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field, model_validator

from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import Name, Number, Part, float32
from npcbrain.brain.limits import MAX_CATEGORIES


class Action(Part):
    name: Name
    requires: Rule | None = None


class Button(Part):
    """Down when its output is strictly above `threshold`, and its rule holds."""

    name: Name
    requires: Rule | None = None
    threshold: float = Field(default=0.5, gt=0, lt=1)

    @property
    def cut(self) -> float:
        """The threshold before the sigmoid, which is where it is compared."""
        return float32(math.log(self.threshold / (1 - self.threshold)))


class Axis(Part):
    """Its value is `clamp(offset + output * factor, min, max)`, or `rest` as the fallback."""

    name: Name
    min: Number
    max: Number
    rest: Number
    offset: Number
    factor: Number

    @model_validator(mode="after")
    def _check(self) -> Axis:
        if not self.min <= self.rest <= self.max:
            raise ValueError(f"rest {self.rest:g} lies outside {self.min:g} to {self.max:g}")
        return self


class ChoiceHead(Part):
    """One action of N."""

    actions: tuple[Action, ...] = Field(min_length=1, max_length=MAX_CATEGORIES)
    fallback: int = Field(ge=0)

    @model_validator(mode="after")
    def _check_fallback(self) -> ChoiceHead:
        if self.fallback >= len(self.actions) or self.actions[self.fallback].requires:
            raise ValueError("the fallback must be an action that has no rule")
        return self

    @property
    def outputs(self) -> tuple[Action, ...]:
        return self.actions


class ActionsHead(ChoiceHead):
    """Each action owns `units_per_action` adjacent units, and its logit is their largest sum."""

    kind: Literal["actions"] = "actions"
    units_per_action: int = Field(default=1, ge=1)

    @property
    def units(self) -> int:
        return len(self.actions) * self.units_per_action


class RiskHead(ChoiceHead):
    """Two actions on one sigmoid unit, whose bias is minus the threshold.

    With `z = sum + bias - tolerance`, the action `accept` has the logit `z` and the other `-z`.
    A tie goes to the other: the sum must be strictly above the threshold. The tolerance keeps a
    hand-set 0.1 + 0.2 from passing 0.3 by a rounding error that differs between languages.
    """

    kind: Literal["risk"] = "risk"
    accept: int = Field(ge=0, le=1)
    tolerance: Number = 0.0

    @model_validator(mode="after")
    def _check_pair(self) -> RiskHead:
        if len(self.actions) != 2:
            raise ValueError("a risk neuron chooses between exactly two actions")
        return self

    @property
    def units(self) -> int:
        return 1


class ButtonsHead(Part):
    """Any of N, on one sigmoid unit each. The fallback is all up."""

    kind: Literal["buttons"] = "buttons"
    buttons: tuple[Button, ...] = Field(min_length=1, max_length=MAX_CATEGORIES)

    @property
    def outputs(self) -> tuple[Button, ...]:
        return self.buttons

    @property
    def units(self) -> int:
        return len(self.buttons)


class AxesHead(Part):
    """Continuous controls, on one sigmoid or linear unit each."""

    kind: Literal["axes"] = "axes"
    axes: tuple[Axis, ...] = Field(min_length=1, max_length=MAX_CATEGORIES)

    @property
    def outputs(self) -> tuple[Axis, ...]:
        return self.axes

    @property
    def units(self) -> int:
        return len(self.axes)


Head = Annotated[ActionsHead | RiskHead | ButtonsHead | AxesHead, Field(discriminator="kind")]


def output_rules(head: Head) -> list[Rule | None]:
    """The `requires` of each output, in order. Axes have none."""
    return [None if isinstance(output, Axis) else output.requires for output in head.outputs]
