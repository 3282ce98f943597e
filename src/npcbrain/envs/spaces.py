"""A game's spaces as a brain's inputs and outputs; and their values as rows of numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, shortest
from npcbrain.brain.heads import (
    Action,
    ActionsHead,
    AxesHead,
    Axis,
    Button,
    ButtonsHead,
    Group,
    Head,
    MixedHead,
    Pick,
    sections,
)
from npcbrain.brain.inputs import Input, InputType
from npcbrain.brain.items import Items
from npcbrain.brain.limits import MAX_CATEGORIES, MAX_COLUMNS, MAX_ITEMS

Keys = tuple[Any, ...]  # the way to a part of nested Dicts and Tuples
_UNBOUNDED = 1e30  # environments write "no bound" as infinity, or as the largest float32
_SETS = spaces.Discrete, spaces.MultiDiscrete  # of actions
_SEEN = *_SETS, spaces.MultiBinary, spaces.Box, spaces.Sequence
_KINDS = _SETS, spaces.MultiBinary, spaces.Box  # in a head's order


def _parts(space: Space[Any], keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, (*keys, key))
    else:
        yield keys, space


def _column(values: Sequence[Any], keys: Keys) -> Sequence[Any]:
    """One part of each."""
    return [reduce(getitem, keys, value) for value in values] if keys else values


def _nested(space: Space[Any], columns: Mapping[Keys, Any], keys: Keys = ()) -> list[Any]:
    """The reverse of `_column`, for all parts."""
    if isinstance(space, spaces.Dict):
        parts = (_nested(part, columns, (*keys, key)) for key, part in space.items())
        return [dict(zip(space, row, strict=True)) for row in zip(*parts, strict=True)]
    if isinstance(space, spaces.Tuple):
        parts = (_nested(part, columns, (*keys, key)) for key, part in enumerate(space))
        return list(zip(*parts, strict=True))
    return list(columns[keys])


class Observations:
    """`inputs` are in the space's flattened order, and named for their place in it.

    A `Sequence` is a list. A row has room for as many of its items as any brain takes.
    """

    def __init__(self, space: Space[Any]) -> None:
        self.parts: list[tuple[Keys, Any]] = [x for x in _parts(space) if isinstance(x[1], _SEEN)]
        self.unseen = {
            "_".join(map(str, keys)): part
            for keys, part in _parts(space)
            if not isinstance(part, _SEEN)
        }
        if not self.parts:
            raise UserError(
                f"A brain cannot observe {space}: its size must be fixed, or it must be a Sequence."
            )
        every = (spec for keys, part in self.parts for spec in _inputs(keys, part))
        self.inputs = tuple(itertools.islice(every, MAX_COLUMNS + 1))
        if len(self.inputs) > MAX_COLUMNS:
            raise UserError(
                f"An observation has more than {MAX_COLUMNS:,} numbers, the limit. A brain takes "
                "measurements such as distances, and no pictures."
            )
        self.lists: dict[Items, Observations] = {}  # each with what one item is
        place, first = 0, len(self.inputs)
        for _, part in self.parts:
            if isinstance(part, spaces.Sequence):
                item = Observations(part.feature_space)
                if item.lists or item.unseen:
                    raise UserError(f"A brain cannot observe {part}: an item holds only numbers.")
                items = Items(length=place, first=first, size=len(item.inputs), max=MAX_ITEMS)
                self.lists[items], first = item, items.room.stop
            place += math.prod(part.shape or ())
        self.width = first

    @property
    def names(self) -> list[str]:
        """With no number after a key that holds only one."""
        own = [spec.name for spec in self.inputs]
        return [x[:-2] if x.endswith("_0") and f"{x[:-2]}_1" not in own else x for x in own]

    def rows(self, observations: Sequence[Any]) -> Floats:
        """[observations, width]"""
        columns, rooms, lists = [], list[Floats](), iter(self.lists.items())
        for keys, part in self.parts:
            given = _column(observations, keys)
            if isinstance(part, spaces.Sequence):
                items, item = next(lists)
                lengths, fields = item.of_lists(given, part.stack)
                given, rooms = lengths.tolist(), [*rooms, items.spread(lengths, fields)]
            columns.append(_numbers(given, part))
        return columns[0] if len(columns + rooms) == 1 else np.hstack(columns + rooms)

    def of_lists(self, lists: Sequence[Any], stacked: bool) -> tuple[Indices, Floats]:
        """Their lengths, and a row for each item. In a `stacked` one, each part is an array."""
        if not stacked:
            return np.array([*map(len, lists)]), self.rows([item for own in lists for item in own])
        parts = [[_numbers(x, part) for x in _column(lists, keys)] for keys, part in self.parts]
        return np.array([*map(len, parts[0])]), np.hstack([*map(np.concatenate, parts)])


def _numbers(given: Any, space: Space[Any]) -> Floats:
    column = np.array(given, np.float32)
    if isinstance(space, spaces.Discrete) and space.n <= MAX_CATEGORIES:
        column -= space.start  # A category goes by its index.
    return column.reshape(len(given), math.prod(space.shape or ()))


def _inputs(keys: Keys, space: Space[Any]) -> Iterator[Input]:
    name = "_".join(map(str, keys if keys and isinstance(keys[0], str) else ("obs", *keys)))
    if isinstance(space, spaces.Discrete):
        # Its numbers name things, such as the squares of a grid, and need have no order.
        top = int(space.n) - 1
        if top < MAX_CATEGORIES:
            values = tuple(str(space.start + n) for n in range(top + 1))
            yield Input(name=name, type="category", min=0, max=top, values=values)
        else:
            yield Input(name=name, type="int", min=int(space.start), max=int(space.start) + top)
        return
    if isinstance(space, spaces.Sequence):
        yield Input(name=name, type="int", min=0, max=MAX_ITEMS, net=False)
        return
    kind: InputType
    if isinstance(space, spaces.Box):
        kind = "float" if np.issubdtype(space.dtype, np.floating) else "int"
        low, high = space.low, space.high
    elif isinstance(space, spaces.MultiDiscrete):
        kind, low, high = "int", space.start, space.start + space.nvec - 1
    else:
        kind, low, high = "bool", np.zeros(space.shape or ()), np.ones(space.shape or ())
    for number, ends in enumerate(zip(map(float, low.flat), map(float, high.flat), strict=True)):
        bounded = max(map(abs, ends)) < _UNBOUNDED
        least, most = map(shortest, ends) if bounded else (0.0, 0.0)
        yield Input(name=f"{name}_{number}", type=kind, min=least, max=most, declared=bounded)


class Controls:
    """`Discrete` is a set of actions, `MultiDiscrete` several, `MultiBinary` buttons, `Box` axes.

    `names` has those of the actions, buttons or axes: a list, or one for each key of a `Dict`.
    """

    def __init__(self, space: Space[Any], names: Any = None) -> None:
        self.space, every = space, list(_parts(space))
        if not all(map(_is_control, (part for _, part in every))) or not (
            0 < sum(_outputs(part) for _, part in every) <= MAX_CATEGORIES
        ):
            raise UserError(
                f"A brain cannot act in {space}. It takes Discrete, MultiDiscrete, MultiBinary or "
                f"a bounded Box, with at most {MAX_CATEGORIES} actions, buttons and axes."
            )
        self.parts = [each for kind in _KINDS for each in every if isinstance(each[1], kind)]
        self.ends = np.cumsum([0] + [math.prod(part.shape) for _, part in self.parts]).tolist()
        groups: list[Group] = []
        buttons: list[Button] = []
        axes: list[Axis] = []
        for keys, part in self.parts:
            key = "_".join(map(str, keys)) if any(isinstance(k, str) for k in keys) else ""
            given = names
            if isinstance(names, Mapping):
                key = key or next(iter(names), "")
                given = names.get(key)
            if isinstance(part, spaces.MultiBinary):
                called = given or _names(key, "button", len(buttons), math.prod(part.shape))
                buttons += [Button(name=name) for name in called]
            elif isinstance(part, spaces.Box):
                called = given or _names(key, "axis", len(axes), part.low.size)
                axes += map(axis_between, called, part.low.flat, part.high.flat)
            else:
                counts, starts = _counts(part), np.ravel(part.start).tolist()
                called = _names(key, "group", len(groups), len(counts))
                for name, count, start in zip(called, counts, starts, strict=True):
                    own = given if given and len(counts) == 1 else range(start, start + count)
                    actions = tuple(Action(name=str(each)) for each in own)
                    groups.append(Group(name=name, actions=actions, fallback=0))
        self.head = simplest_head(groups, buttons, axes)
        # The same, in which even a lone set of actions keeps its name.
        self.named = MixedHead(groups=tuple(groups), buttons=tuple(buttons), axes=tuple(axes))
        results = sections(self.head)[-1].results.stop
        if (self.head.units, results) != (sum(_outputs(p) for _, p in every), self.ends[-1]):
            raise UserError(f"The game's `action_names` do not fit its actions, {space}.")

    def actions(self, results: Doubles) -> list[Any]:
        """[copies, results] → an action for each."""
        return _nested(self.space, self.columns(results))

    def columns(self, results: Doubles) -> dict[Keys, Any]:
        """The same by part."""
        found = {}
        for (keys, part), first, end in zip(self.parts, self.ends, self.ends[1:], strict=False):
            column = results[:, first:end].reshape(len(results), *part.shape)
            if not isinstance(part, spaces.Box):
                column = column + getattr(part, "start", 0)
            elif part.dtype.kind != "f":
                column = column.round()
            column = column.astype(part.dtype)
            if isinstance(part, spaces.Box):  # A float32 end may lie just past a float64 one.
                column = np.minimum(np.maximum(column, part.low), part.high)
            found[keys] = column if part.shape else column.tolist()
        return found

    def results(self, actions: Sequence[Any]) -> Doubles:
        """The reverse of `actions`."""
        columns = [
            np.reshape(_column(actions, keys), (len(actions), -1))
            - np.ravel(getattr(part, "start", 0))
            for keys, part in self.parts
        ]
        return np.hstack(columns).astype(np.float64)

    def masks(self, given: Sequence[Any]) -> Flags:
        """[rows, outputs], from flags that are nested as the space is, or in one row. None allows
        everything."""
        first = next(own for own in given if own is not None)
        if not (
            isinstance(first, Mapping) or (isinstance(first, tuple) and not np.isscalar(first[0]))
        ):
            whole = self.parts[0][1] if len(self.parts) == 1 else self.space
            return _flags(given, self.head.units, whole)
        flags = []
        for keys, part in self.parts:
            column = given
            if isinstance(first, Mapping) and not keys:  # A lone space may have a key here.
                column = [next(iter(own.values()), None) if own else None for own in column]
            for key in keys:
                column = [
                    own.get(key) if isinstance(own, dict) else own and own[key] for own in column
                ]
            column = [np.hstack(own) if isinstance(own, tuple) else own for own in column]
            flags.append(_flags(column, _outputs(part), part))
        return np.hstack(flags)


def _flags(given: Sequence[Any], size: int, space: Space[Any]) -> Flags:
    flags = np.ones((len(given), size), bool)
    rows = [row for row, own in enumerate(given) if own is not None]
    if not rows or isinstance(space, spaces.Box):
        return flags
    try:
        found = np.array([given[row] for row in rows], bool).reshape(len(rows), -1)
    except ValueError:
        raise UserError("The game's `action_mask` changes its length.") from None
    if isinstance(space, spaces.MultiBinary) and found.shape[1] == 2 * size:
        found = found[:, 1::2]  # Each button has one for up, and one for down.
    if found.shape[1] != size:
        raise UserError(
            f"The game's `action_mask` has {found.shape[1]} flags where {size} are needed: one for "
            "each action and button."
        )
    flags[rows] = found
    return flags


def _is_control(space: Any) -> bool:
    return isinstance(space, _KINDS) and (not isinstance(space, spaces.Box) or space.is_bounded())


def _counts(space: Any) -> list[int]:
    return list(map(int, np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)))


def _outputs(space: Any) -> int:
    return sum(_counts(space)) if isinstance(space, _SETS) else math.prod(space.shape)


def _names(key: str, kind: str, earlier: int, count: int) -> list[str]:
    if key:
        return [key] if count == 1 else [f"{key}_{n}" for n in range(count)]
    return [f"{kind}{earlier + n}" for n in range(count)]


def axis_between(name: str, low: float, high: float, rest: float | None = None) -> Axis:
    """The net's -1 and 1 are its ends."""
    low, high = shortest(low), shortest(high)
    middle, half = shortest((low + high) / 2), shortest((high - low) / 2)
    rest = middle if rest is None else rest
    return Axis(name=name, min=low, max=high, rest=rest, offset=middle, factor=half)


def simplest_head(
    groups: Sequence[Group],
    buttons: Sequence[Button],
    axes: Sequence[Axis],
    picks: Sequence[Pick] = (),
) -> Head:
    if picks or len(groups) + bool(buttons) + bool(axes) > 1:
        return MixedHead(
            groups=tuple(groups), picks=tuple(picks), buttons=tuple(buttons), axes=tuple(axes)
        )
    if groups:
        return ActionsHead(actions=groups[0].actions, fallback=groups[0].fallback)
    return ButtonsHead(buttons=tuple(buttons)) if buttons else AxesHead(axes=tuple(axes))
