"""Expectations as rules, so that they hold in any state, under any option and after learning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.expressions.tree import Holds, Node, Rule
from npcbrain.brain.fields import Flags, Floats, Part
from npcbrain.brain.heads import Axis, Button, Head, action_sets

Index = Annotated[int, Field(ge=0)]


class Clamp(Part):
    """An axis is at least `bound`, or at most. The bound reads the state; absent, it is none."""

    axis: Index  # among the outputs
    bound: Node
    upper: bool
    strict: bool = False  # It must not reach the bound either; see `inside`.

    @model_validator(mode="after")
    def _check(self) -> Clamp:
        if self.bound.is_condition:
            raise ValueError("a clamp's bound must be a number")
        return self


class Guard(Part):
    """Where `when` holds, it has the last word: over `always`, the rows and the net.

    What is possible comes first. It presses only a button that is allowed, bars none of a set of
    actions if none would be left, and keeps an axis within its range.
    """

    when: Rule
    barred: tuple[Index, ...] = ()  # actions and buttons, among the outputs
    pressed: tuple[Index, ...] = ()
    clamps: tuple[Clamp, ...] = ()

    def check_outputs(self, head: Head) -> None:
        kinds = dict(enumerate(map(type, head.outputs)))
        if (
            any(kinds.get(index, Axis) is Axis for index in self.barred)
            or any(kinds.get(index) is not Button for index in self.pressed)
            or any(kinds.get(clamp.axis) is not Axis for clamp in self.clamps)
        ):
            raise ValueError(f"the guard of {self.when.text!r} does not fit the brain's outputs")


def masked(
    guards: Sequence[Guard], head: Head, states: Floats, allowed: Flags, holds: Holds = Rule.holds
) -> tuple[Flags, Flags]:
    """Of what is `allowed` [states, outputs]: what is left, and the buttons that are pressed."""
    left, pressed = allowed.copy(), np.zeros_like(allowed)
    sets = action_sets(head)
    for guard in guards:
        at = np.flatnonzero(holds(guard.when, states))
        narrowed = left[at]
        narrowed[:, list(guard.barred)] = False
        for own in sets:
            emptied = ~narrowed[:, own].any(axis=1)
            narrowed[emptied, own] = left[at[emptied], own]
        left[at] = narrowed
        pressed[at[:, None], list(guard.pressed)] = True
    return left, pressed & left


def inside(bound: Any, upper: bool) -> Any:
    """A float32 just inside a bound that must not be reached, by sums that any language has."""
    gap = np.abs(bound) * np.float32(2.0**-22) + np.float32(1e-30)
    return bound - gap if upper else bound + gap


def clamped(guards: Sequence[Guard], axis: int, spec: Axis, states: Floats, values: Any) -> Any:
    """One axis's `values` [states], through each clamp in turn and then its own range."""
    for guard in guards:
        for clamp in (clamp for clamp in guard.clamps if clamp.axis == axis):
            bound = clamp.bound.evaluate(states)
            with np.errstate(invalid="ignore"):
                bound = inside(bound, clamp.upper) if clamp.strict else bound
            past = values > bound if clamp.upper else values < bound
            values = np.where(past & guard.when.holds(states), bound, values)
    return np.clip(values, np.float32(spec.min), np.float32(spec.max))
