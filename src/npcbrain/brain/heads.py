"""The kinds of output: one action of several, one item of a list, buttons and axes.

A head turns the last layer's sums [rows, units] into logits [rows, outputs], and those into a
decision. A decision is a row of *results*: an action's index for each set of actions, an
item's index or -1 for each pick, then a number for each button and axis. Many decisions are
[rows, results], or [rows] for one set.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.fields import (
    Doubles,
    Extended,
    Flags,
    Floats,
    Name,
    Number,
    Part,
    find_name,
    float32,
    fold,
    shortest,
)
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_CATEGORIES

Array = np.ndarray[Any, Any]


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


class Kind(Part):
    """What the rest of npcbrain may ask of a head. The defaults suit one result for each output."""

    field: ClassVar[str]  # of a task: actions, buttons or axes
    # What its logits stand for. The loss is that distribution's negative log-likelihood: cross
    # entropy, binary cross entropy, or the squared error.
    distribution: ClassVar[Literal["categorical", "bernoulli", "normal"]]
    activation: ClassVar[Literal["softmax", "sigmoid", "linear"]]  # that goes with that loss
    exclusive: ClassVar[bool] = False  # Its outputs compete for one result.

    @property
    def discrete(self) -> bool:
        """Whether it has outputs that are taken or not, and that can be barred."""
        return not isinstance(self.outputs[0], Axis)  # Axes come last.

    @property
    def outputs(self) -> tuple[Any, ...]:
        raise NotImplementedError

    @property
    def names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def units(self) -> int:
        return len(self.outputs)

    @property
    def fallback_results(self) -> list[float]:
        raise NotImplementedError

    def typed(self, results: Array) -> Array:
        """[rows, results] of any type → as this head's decisions and targets are kept."""
        return results

    def joined(self, parts: Sequence[Array]) -> Array:
        """Decisions or targets, from those of each of its `sections`."""
        return parts[0]

    def logits(self, sums: Array) -> Array:
        """[..., units] → [..., outputs]."""
        return sums

    def choose(self, logits: Array, scores: Array, allowed: Flags | bool = True) -> Array:
        """The net's decisions, before any fallback. `scores` are the logits after activation."""
        raise NotImplementedError

    def marks(self, results: Array) -> Array:
        """[rows, outputs]: a flag for each action and button, and each axis's value."""
        return results

    def taken(self, results: Array) -> Flags:
        """[rows, outputs]: the actions that are chosen, and the buttons that are down."""
        return self.marks(results).astype(bool)

    def unit_targets(self, results: Array) -> Floats:
        """[rows, units]: what the last layer should give."""
        return self.marks(results).astype(np.float32)

    def differences(self, first: Array, second: Array, tolerance: float = math.inf) -> Flags:
        """[rows, results]. An axis differs by more than that share of its range, or else never."""
        return np.asarray(first != second)

    def margins(self, values: Array, results: Array, of_scores: bool = False) -> Doubles:
        """[rows, results]: how clearly each won, by logits or scores that are -inf where barred.

        Infinite where there was no alternative, and for an axis.
        """
        return np.full(values.shape, np.inf)

    def columns(self, results: Array) -> list[list[Any]]:
        """For each result, its cells in a table: an action's name, 0 or 1, or a number."""
        return [list(map(shortest, column)) for column in results.T]

    def shown(self, result: Any) -> Any:
        """One decision for JSON: an action, the buttons that are down, or each result by name."""
        return self.named(result)

    def named(self, result: Any) -> dict[str, Any]:
        """One decision, as an action's name, a flag or a number for each result."""
        return dict(zip(self.names, map(shortest, result), strict=True))

    def text(self, result: Any) -> str:
        """One decision in words."""
        return ", ".join(f"{name}={value:g}" for name, value in self.named(result).items())


class ChoiceHead(Kind):
    """One action of N."""

    field = "actions"
    distribution = "categorical"
    activation = "softmax"
    exclusive = True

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

    @property
    def fallback_results(self) -> list[float]:
        return [self.fallback]

    def typed(self, results: Array) -> Array:
        return results.reshape(len(results)).astype(np.int64, copy=False)

    def choose(self, logits: Array, scores: Array, allowed: Flags | bool = True) -> Array:
        """The first allowed action with the highest logit."""
        return np.asarray(np.where(allowed, logits, -np.inf).argmax(axis=1))

    def sample(self, logits: Array, allowed: Flags, random: np.random.Generator) -> Array:
        return self.choose(logits + random.gumbel(size=logits.shape), logits, allowed)

    def marks(self, results: Array) -> Array:
        return np.asarray(results.reshape(-1, 1) == np.arange(len(self.actions)))

    def differences(self, first: Array, second: Array, tolerance: float = math.inf) -> Flags:
        return np.asarray(first != second)[:, None]

    def margins(self, values: Array, results: Array, of_scores: bool = False) -> Doubles:
        won = np.nan_to_num(np.take_along_axis(values, results[:, None], axis=1))
        rivals = np.where(self.marks(results), -np.inf, values)
        return np.asarray(won - rivals.max(axis=1, keepdims=True))

    def columns(self, results: Array) -> list[list[Any]]:
        return [[self.actions[index].name for index in results.tolist()]]

    def shown(self, result: Any) -> str:
        return self.actions[int(result)].name

    def named(self, result: Any) -> dict[str, Any]:
        return {getattr(self, "name", "action"): self.shown(result)}

    def text(self, result: Any) -> str:
        return self.shown(result)


class ActionsHead(ChoiceHead):
    """Each action owns `units_per_action` adjacent units, and its logit is their largest sum."""

    kind: Literal["actions"] = "actions"
    units_per_action: int = Field(default=1, ge=1)

    @property
    def units(self) -> int:
        return len(self.actions) * self.units_per_action

    def logits(self, sums: Array) -> Array:
        if self.units_per_action == 1:
            return sums
        shape = (*sums.shape[:-1], len(self.actions), self.units_per_action)
        return np.asarray(sums.reshape(shape).max(axis=-1))

    def unit_targets(self, results: Array) -> Floats:
        return super().unit_targets(results).repeat(self.units_per_action, axis=1)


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

    @property
    def signs(self) -> tuple[int, int]:
        """Of `z` in each action's logit."""
        return (-1, 1) if self.accept else (1, -1)

    def logits(self, sums: Array) -> Array:
        return np.asarray((sums - float32(self.tolerance)) * self.signs)

    def choose(self, logits: Array, scores: Array, allowed: Flags | bool = True) -> Array:
        open_logits = np.where(allowed, logits, -np.inf)
        accepted = open_logits[:, self.accept] > open_logits[:, 1 - self.accept]
        return np.where(accepted, self.accept, 1 - self.accept)

    def unit_targets(self, results: Array) -> Floats:
        return super().unit_targets(results)[:, [self.accept]]


class ButtonsHead(Kind):
    """Any of N, on one sigmoid unit each. The fallback is all up."""

    field = "buttons"
    distribution = "bernoulli"
    activation = "sigmoid"

    kind: Literal["buttons"] = "buttons"
    buttons: tuple[Button, ...] = Field(min_length=1, max_length=MAX_CATEGORIES)

    @property
    def outputs(self) -> tuple[Button, ...]:
        return self.buttons

    @property
    def fallback_results(self) -> list[float]:
        return [0] * self.units

    def typed(self, results: Array) -> Array:
        return results.astype(bool, copy=False)

    def choose(self, logits: Array, scores: Array, allowed: Flags | bool = True) -> Array:
        return (logits > [button.cut for button in self.buttons]) & allowed

    def sample(self, logits: Array, allowed: Flags, random: np.random.Generator) -> Array:
        return np.asarray((logits + random.logistic(size=logits.shape) > 0) & allowed)

    def margins(self, values: Array, results: Array, of_scores: bool = False) -> Doubles:
        if of_scores:  # Doubled, it is the lead of down over up, as with two actions.
            return np.asarray(2 * np.abs(values - [button.threshold for button in self.buttons]))
        return np.asarray(np.abs(values - [button.cut for button in self.buttons]))

    def columns(self, results: Array) -> list[list[Any]]:
        return list(results.T.astype(int).tolist())

    def shown(self, result: Any) -> list[str]:
        return [name for name, down in self.named(result).items() if down]

    def named(self, result: Any) -> dict[str, Any]:
        return dict(zip(self.names, map(bool, result), strict=True))

    def text(self, result: Any) -> str:
        return "+".join(self.shown(result)) or "no button"


class AxesHead(Kind):
    """Continuous controls, on one sigmoid or linear unit each."""

    field = "axes"
    distribution = "normal"
    activation = "linear"

    kind: Literal["axes"] = "axes"
    axes: tuple[Axis, ...] = Field(min_length=1, max_length=MAX_CATEGORIES)

    @property
    def outputs(self) -> tuple[Axis, ...]:
        return self.axes

    @property
    def fallback_results(self) -> list[float]:
        return [float32(axis.rest) for axis in self.axes]

    @property
    def scaling(self) -> Floats:
        """[4, axes]: min, max, offset and factor."""
        return np.array([(a.min, a.max, a.offset, a.factor) for a in self.axes], np.float32).T

    def choose(self, logits: Array, scores: Array, allowed: Flags | bool = True) -> Array:
        low, high, offset, factor = self.scaling
        return np.asarray(np.clip(offset + scores * factor, low, high))

    def sample(self, logits: Array, allowed: Flags, random: np.random.Generator) -> Array:
        """Evenly over each range: a brain holds no spread."""
        low, high, _, _ = self.scaling
        return np.asarray(random.uniform(low, high, logits.shape))

    def taken(self, results: Array) -> Flags:
        return np.zeros(results.shape, bool)

    def unit_targets(self, results: Array) -> Floats:
        low, high, offset, factor = self.scaling
        held = np.clip(results, low, high)
        return np.asarray((held - offset) / np.where(factor, factor, 1), np.float32)

    def differences(self, first: Array, second: Array, tolerance: float = math.inf) -> Flags:
        room = [tolerance * (axis.max - axis.min) for axis in self.axes]
        return np.asarray(np.abs(first - second) > room)


class Group(ActionsHead):
    """One of several sets of actions. A task's plain `actions` are the group `action`."""

    name: Name
    units_per_action: Literal[1] = 1


class Key(Part):
    """A number of each item, and how its author wrote it."""

    text: str
    tree: Node


class Pick(ChoiceHead):
    """One item of a list. It has an output for each item, and a last one for none.

    It takes an item whenever `requires` leaves it one: that with the `least` key, and of equals
    the first, or else that with the highest logit. No mask, row or option has a say in it.
    """

    field = "picks"

    kind: Literal["pick"] = Field("pick", exclude=True)
    name: Name
    of: Items
    requires: Rule | None = None
    least: Key | None = None
    actions: tuple[Action, ...] = Field((), exclude=True)
    fallback: int = Field(0, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _with_outputs(cls, given: Any) -> Any:
        most = Items.model_validate(given.get("of")).max
        names = [f"{given.get('name')}.{item}" for item in (*range(most), "none")]
        return given | {"actions": [{"name": name} for name in names], "fallback": most}

    def permitted(self, states: Any, each: Callable[[Node, Any, Items], Any]) -> Flags:
        """[rows, outputs]. `each` works a tree out for every item, as `Node.evaluate` does."""
        left = self.of.present(states)
        if self.requires:
            left &= each(self.requires.tree, states, self.of).T
        if self.least:
            keys = each(self.least.tree, states, self.of).T
            left &= keys == keys  # not NaN
            left &= keys == np.where(left, keys, np.inf).min(axis=1, keepdims=True)
            left &= left.cumsum(axis=1) == 1
        return np.column_stack([left, ~left.any(axis=1)])

    def typed(self, results: Array) -> Array:
        return np.asarray(super().typed(results) % self.units)

    def unit_targets(self, results: Array) -> Floats:
        """A row that picks nothing teaches nothing, and a rule has nothing to learn."""
        teaches = (results != self.fallback) & (not self.least)
        return np.asarray(super().unit_targets(results) * teaches[:, None])

    def columns(self, results: Array) -> list[list[Any]]:
        return [["" if index == self.fallback else index for index in results.tolist()]]

    def shown(self, result: Any) -> Any:
        return None if result in (-1, self.fallback) else int(result)

    def text(self, result: Any) -> str:
        return f"{self.name}={'none' if self.shown(result) is None else int(result)}"


class MixedHead(Kind, Extended):
    """Groups of actions, picks, buttons and axes together, on one unit each and in that order.

    It has no distribution of its own: each of its `sections` has one.
    """

    field = "mixed"
    later = ("picks",)

    kind: Literal["mixed"] = "mixed"
    groups: tuple[Group, ...] = ()
    picks: tuple[Pick, ...] = ()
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
        items = (item for pick in self.picks for item in pick.actions)
        return (*actions, *items, *self.buttons, *self.axes)

    @property
    def fallback_results(self) -> list[float]:
        parts = [np.array([each.head.fallback_results]) for each in sections(self)]
        return list(self.joined(parts)[0].tolist())

    def _each(self, results: Any) -> list[tuple[SingleHead, Array]]:
        return [(each.head, each.of(np.atleast_2d(results))) for each in sections(self)]

    def choose(self, logits: Array, scores: Array, allowed: Flags | bool = True) -> Array:
        open_ = np.broadcast_to(allowed, logits.shape)
        parts = [
            head.choose(logits[:, own], scores[:, own], open_[:, own])
            for _, head, own, _ in sections(self)
        ]
        return self.joined(parts)

    def joined(self, parts: Sequence[Array]) -> Array:
        results = np.column_stack(parts).astype(np.float64)
        for result, pick in enumerate(self.picks, len(self.groups)):
            results[results[:, result] == pick.fallback, result] = -1
        return results

    def marks(self, results: Array) -> Array:
        return np.hstack([head.marks(own) for head, own in self._each(results)])

    def taken(self, results: Array) -> Flags:
        return np.hstack([head.taken(own) for head, own in self._each(results)])

    def unit_targets(self, results: Array) -> Floats:
        return np.hstack([head.unit_targets(own) for head, own in self._each(results)])

    def differences(self, first: Array, second: Array, tolerance: float = math.inf) -> Flags:
        return np.hstack(
            [s.head.differences(s.of(first), s.of(second), tolerance) for s in sections(self)]
        )

    def margins(self, values: Array, results: Array, of_scores: bool = False) -> Doubles:
        return np.hstack(
            [s.head.margins(values[:, s.outputs], s.of(results), of_scores) for s in sections(self)]
        )

    def columns(self, results: Array) -> list[list[Any]]:
        return [column for head, own in self._each(results) for column in head.columns(own)]

    def named(self, result: Any) -> dict[str, Any]:
        parts = (head.named(own[0]) for head, own in self._each(result))
        return {name: value for part in parts for name, value in part.items()}

    def text(self, result: Any) -> str:
        return ", ".join(head.text(own[0]) for head, own in self._each(result))


SingleHead = ActionsHead | RiskHead | ButtonsHead | AxesHead | Pick
Head = Annotated[SingleHead | MixedHead, Field(discriminator="kind")]


class Always(Part):
    """Where `when` holds and the output `then` is allowed, it is taken whatever the net says."""

    when: Rule
    then: int = Field(ge=0)


class Section(NamedTuple):
    """A head's one set of actions, one pick, its buttons or its axes."""

    name: str  # the group's or the pick's, or else `action`, `buttons` or `axes`
    head: SingleHead
    outputs: slice  # of the logits and scores
    results: slice

    def of(self, results: Array) -> Array:
        """Its own part of decisions or targets, as a brain with only this head would have it."""
        table = results[:, None] if results.ndim == 1 else results
        return self.head.typed(table[:, self.results])


def sections(head: Head) -> list[Section]:
    heads: list[SingleHead] = []
    if isinstance(head, MixedHead):
        heads += head.groups + head.picks
        heads += [ButtonsHead(buttons=head.buttons)] if head.buttons else []
        heads += [AxesHead(axes=head.axes)] if head.axes else []
    else:
        heads.append(head)
    found, output, result = [], 0, 0
    for each in heads:
        size = len(each.outputs)
        name = getattr(each, "name", "action") if each.exclusive else each.field
        ends = output + size, result + (1 if each.exclusive else size)
        found.append(Section(name, each, slice(output, ends[0]), slice(result, ends[1])))
        output, result = ends
    return found


def action_sets(head: Head) -> list[slice]:
    """The outputs of each set of actions."""
    return [each.outputs for each in sections(head) if each.head.field == "actions"]


def result_sections(head: Head) -> list[Section]:
    """One for each result, so that each button and each axis has its name and a head to itself."""
    found = []
    for each in sections(head):
        if each.head.exclusive:
            found.append(each)
            continue
        for at, name in enumerate(each.head.names):
            alone = each.head.model_copy(update={each.head.field: each.head.outputs[at : at + 1]})
            own, place = each.outputs.start + at, each.results.start + at
            found.append(Section(name, alone, slice(own, own + 1), slice(place, place + 1)))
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


def joined(heads: Sequence[Head]) -> MixedHead:
    """The reverse of `sections`."""
    return MixedHead(
        groups=tuple(head for head in heads if isinstance(head, Group)),
        picks=tuple(head for head in heads if isinstance(head, Pick)),
        buttons=tuple(button for head in heads for button in buttons_of(head)),
        axes=tuple(axis for head in heads for axis in axes_of(head)),
    )


def axes_of(head: Head) -> tuple[Axis, ...]:
    """They are its last outputs."""
    return getattr(head, "axes", ())


def picks_of(head: Head) -> list[tuple[Pick, Section]]:
    parts = sections(head) if getattr(head, "picks", ()) else []
    return [(each.head, each) for each in parts if isinstance(each.head, Pick)]


def buttons_of(head: Head) -> tuple[Button, ...]:
    return getattr(head, "buttons", ())


def result_names(head: Head) -> list[str]:
    return [each.name for each in result_sections(head)]


def find_output(name: str, head: Head) -> int | None:
    """An action of a group may go without the group's name, if it is the only one so called."""
    index = find_name(name, head.names)
    if any(index in range(own.outputs.start, own.outputs.stop) for _, own in picks_of(head)):
        return None  # An item's place in its list means nothing.
    if index is None and isinstance(head, MixedHead):
        short = [fold(action.name) for group in head.groups for action in group.actions]
        return short.index(fold(name)) if short.count(fold(name)) == 1 else None
    return index


def output_rules(head: Head) -> list[Rule | None]:
    """The `requires` of each output, in order. Axes have none."""
    return [None if isinstance(output, Axis) else output.requires for output in head.outputs]
