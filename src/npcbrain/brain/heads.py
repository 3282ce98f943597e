"""Heads: how the sums of the last layer, the logits, become a decision."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import Name, Number, Part, find_name, float32, fold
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


class Group(ActionsHead):
    """One of several sets of actions. A task's plain `actions` are the group `action`."""

    name: Name
    units_per_action: Literal[1] = 1


class MixedHead(Part):
    """Groups of actions, buttons and axes together, on one unit each and in that order."""

    kind: Literal["mixed"] = "mixed"
    groups: tuple[Group, ...] = ()
    buttons: tuple[Button, ...] = ()
    axes: tuple[Axis, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> MixedHead:
        if not 0 < self.units <= MAX_CATEGORIES:
            raise ValueError(f"a brain has from 1 to {MAX_CATEGORIES} outputs")
        return self

    @property
    def outputs(self) -> tuple[Action | Button | Axis, ...]:
        """Among several groups, an action is called `group.action`."""
        actions = [
            Action(name=f"{group.name}.{action.name}", requires=action.requires)
            if len(self.groups) > 1
            else action
            for group in self.groups
            for action in group.actions
        ]
        return (*actions, *self.buttons, *self.axes)

    @property
    def units(self) -> int:
        return sum(group.units for group in self.groups) + len(self.buttons) + len(self.axes)


SingleHead = ActionsHead | RiskHead | ButtonsHead | AxesHead
Head = Annotated[SingleHead | MixedHead, Field(discriminator="kind")]


class Always(Part):
    """Where `when` holds and the output `then` is allowed, it is taken whatever the net says."""

    when: Rule
    then: int = Field(ge=0)


class Section(NamedTuple):
    """A head's one set of actions, its buttons or its axes.

    A decision is a row of results: one action's index per set, then a number per button and axis.
    """

    name: str  # the group's, or else `action`, `buttons` or `axes`
    head: SingleHead
    outputs: slice  # of the logits and scores
    results: slice

    def of(self, results: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """Its own part of decisions or targets, as a brain with only this head would have it."""
        own = (results[:, None] if results.ndim == 1 else results)[:, self.results]
        if isinstance(self.head, ChoiceHead):
            return own.reshape(len(own)).astype(np.int64, copy=False)
        return own.astype(bool, copy=False) if isinstance(self.head, ButtonsHead) else own


def sections(head: Head) -> list[Section]:
    heads: list[SingleHead] = []
    if isinstance(head, MixedHead):
        heads += head.groups
        heads += [ButtonsHead(buttons=head.buttons)] if head.buttons else []
        heads += [AxesHead(axes=head.axes)] if head.axes else []
    else:
        heads.append(head)
    found, output, result = [], 0, 0
    for each in heads:
        chooses, size = isinstance(each, ChoiceHead), len(each.outputs)
        name = getattr(each, "name", "action") if chooses else each.kind
        ends = output + size, result + (1 if chooses else size)
        found.append(Section(name, each, slice(output, ends[0]), slice(result, ends[1])))
        output, result = ends
    return found


def result_outputs(head: Head) -> list[tuple[SingleHead, slice]]:
    """For each number in a decision, the head that it belongs to, and its own outputs."""
    found: list[tuple[SingleHead, slice]] = []
    for _, part, own, _ in sections(head):
        if isinstance(part, ChoiceHead):
            found.append((part, own))
        else:
            found += [(part, slice(index, index + 1)) for index in range(own.start, own.stop)]
    return found


def joined(heads: Sequence[SingleHead]) -> MixedHead:
    """The reverse of `sections`."""
    return MixedHead(
        groups=tuple(head for head in heads if isinstance(head, Group)),
        buttons=tuple(button for head in heads for button in getattr(head, "buttons", ())),
        axes=tuple(axis for head in heads for axis in getattr(head, "axes", ())),
    )


def result_names(head: Head) -> list[str]:
    """Of each number in a decision."""
    return [
        name
        for each in sections(head)
        for name in (
            [each.name]
            if isinstance(each.head, ChoiceHead)
            else [output.name for output in each.head.outputs]
        )
    ]


def find_output(name: str, head: Head) -> int | None:
    """An action of a group may go without the group's name, if it is the only one so called."""
    index = find_name(name, [output.name for output in head.outputs])
    if index is None and isinstance(head, MixedHead):
        short = [fold(action.name) for group in head.groups for action in group.actions]
        return short.index(fold(name)) if short.count(fold(name)) == 1 else None
    return index


def output_rules(head: Head) -> list[Rule | None]:
    """The `requires` of each output, in order. Axes have none."""
    return [None if isinstance(output, Axis) else output.requires for output in head.outputs]
