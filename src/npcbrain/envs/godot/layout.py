"""What a game says of its agents, as Gymnasium's spaces; and their values, to and from JSON.

Each fault is a ValueError, whose text goes on from "The game ...".
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from gymnasium import spaces
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from npcbrain.brain.errors import explain_invalid, listing
from npcbrain.brain.fields import Name
from npcbrain.brain.limits import MAX_CATEGORIES

MAX_AGENTS = 4096
MAX_VALUES = 1 << 24  # that all agents observe in one step

Array = np.ndarray[Any, Any]
_T = TypeVar("_T")
# Older add-ons give one space for all agents, and later ones a space each.
_OneOrMore = Annotated[
    list[_T], BeforeValidator(lambda x: x if isinstance(x, list) else [x]), Field(min_length=1)
]


class Sensor(BaseModel):
    """One key of an observation. Only our add-on sends names."""

    space: Literal["box", "discrete"]
    size: _OneOrMore[Annotated[int, Field(ge=0, le=MAX_VALUES)]]
    names: list[Name] = []
    optional: list[Name] = []  # the names that may be null


class Control(BaseModel):
    """One key of an action. Only our add-on sends names, and tells a button from two actions."""

    action_type: Literal["discrete", "continuous"]
    size: int = Field(ge=1, le=MAX_CATEGORIES)
    names: list[Name] = []
    button: bool = False


class _Description(BaseModel):
    n_agents: int = Field(ge=1, le=MAX_AGENTS)
    observation_space: _OneOrMore[Annotated[dict[str, Sensor], Field(min_length=1)]]
    action_space: _OneOrMore[Annotated[dict[str, Control], Field(min_length=1)]]


class Layout:
    """Of the `env_info` message. Values come as a dict of arrays, each with a row per agent."""

    def __init__(self, message: Mapping[str, Any]) -> None:
        try:
            said = _Description.model_validate(message)
        except ValidationError as error:
            raise ValueError(f"describes itself wrongly: {explain_invalid(error)}.") from None
        for each in (said.observation_space, said.action_space):
            if any(other != each[0] for other in each):
                raise ValueError(
                    "has agents that differ in what they observe or do, and one brain is to play "
                    "them all. Set only those of one kind to train."
                )
        self.agents = said.n_agents
        self.sensors = dict(sorted(said.observation_space[0].items()))  # as Gymnasium has them
        self.controls = said.action_space[0]
        sizes = [math.prod(s.size) if s.space == "box" else 1 for s in self.sensors.values()]
        if not 0 < self.agents * sum(sizes) <= MAX_VALUES:
            raise ValueError(f"must observe from 1 to {MAX_VALUES:,} values in a step.")
        named = [(key, s.names, math.prod(s.size)) for key, s in self.sensors.items()]
        for key, names, size in named + [(k, c.names, c.size) for k, c in self.controls.items()]:
            if names and not len(names) == len(set(names)) == size:
                raise ValueError(f"needs {size} different names for {key!r}: {listing(names)}.")
        self.observation_spaces = {k: _sensor_space(k, s) for k, s in self.sensors.items()}
        self.action_spaces = {key: _control_space(c) for key, c in self.controls.items()}

    def observations(self, given: Sequence[Any]) -> dict[str, Array]:
        found = {}
        for key, space in self.observation_spaces.items():
            sensor, rows = self.sensors[key], column(given, key, "an observation")
            if space.dtype == np.uint8:
                rows = [_pixels(row, key) for row in rows]
            values = numbers(rows, space.shape or (), f"the observation {key!r}")
            faulty = ~np.isfinite(values)
            if faulty.any() and sensor.optional:
                faulty &= ~(np.isnan(values) & np.isin(sensor.names, sensor.optional))
            if isinstance(space, spaces.Discrete):
                faulty |= (values < 0) | (values >= space.n) | (values != values.round())
            if faulty.any():
                agent, place = np.argwhere(faulty.reshape(len(rows), -1))[0]
                name = sensor.names[place] if sensor.names else f"{key}[{place}]"
                fix = " List an input that may be absent in `optional`." if sensor.names else ""
                value = values[agent].flat[place]
                raise ValueError(f"sent {value:g} for the input {name} of agent {agent}.{fix}")
            found[key] = values.astype(space.dtype, copy=False)
        return found

    def actions(self, given: Sequence[Any]) -> dict[str, Array]:
        """Those of the game's own player."""
        found = {}
        for key, space in self.action_spaces.items():
            what = f"the player's {key!r}"
            values = numbers(column(given, key, "a player's action"), space.shape or (), what)
            if isinstance(space, spaces.Box):
                legal = abs(values) <= 1
            else:
                legal = np.isin(values, range(self.controls[key].size))
            if not legal.all():
                raise ValueError(f"sent {values[~legal][0]:g} for {what}.")
            found[key] = values.astype(space.dtype)
        return found

    def masks(self, given: Sequence[Any]) -> dict[str, Array]:
        """[agents, actions] for each set of actions, and [agents, 1] for each button."""
        found = {}
        for key, control in self.controls.items():
            if control.action_type == "discrete":
                free = [1] * control.size
                rows = [mask.get(key, free) if isinstance(mask, dict) else mask for mask in given]
                flags = numbers(rows, (control.size,), f"the mask of {key!r}") != 0
                found[key] = flags[:, -1:] if control.button else flags
        return found

    def orders(self, actions: Mapping[str, Any]) -> list[dict[str, Any]]:
        """For the `action` message."""
        columns = []
        for key, control in self.controls.items():
            values = np.asarray(actions[key])
            if control.action_type == "discrete":
                columns.append(values.reshape(self.agents).astype(int).tolist())
            else:
                columns.append(values.reshape(self.agents, control.size).clip(-1, 1).tolist())
        return [dict(zip(self.controls, row, strict=True)) for row in zip(*columns, strict=True)]


def _sensor_space(key: str, sensor: Sensor) -> spaces.Space[Any]:
    if sensor.space == "discrete":
        return spaces.Discrete(max(math.prod(sensor.size), 1))
    if "2d" in key:  # That is how the protocol marks a picture.
        return spaces.Box(0, 255, sensor.size, np.uint8)
    # Games are advised to stay within ±1, but nothing holds them to it.
    return spaces.Box(-np.inf, np.inf, sensor.size, np.float32)


def _control_space(control: Control) -> spaces.Space[Any]:
    if control.action_type == "continuous":
        return spaces.Box(-1, 1, (control.size,), np.float32)
    return spaces.MultiBinary(1) if control.button else spaces.Discrete(control.size)


def _pixels(row: Any, key: str) -> Any:
    try:
        return np.frombuffer(bytes.fromhex(row), np.uint8) if isinstance(row, str) else row
    except ValueError:
        raise ValueError(f"sent the picture {key!r} in another form than hexadecimal.") from None


def column(rows: Sequence[Any], key: str, what: str) -> list[Any]:
    try:
        return [row[key] for row in rows]
    except (KeyError, TypeError):
        raise ValueError(f"sent {what} that has no {key!r}.") from None


def numbers(rows: Sequence[Any], shape: tuple[int, ...], what: str) -> Array:
    """[rows, *shape] of float32, where null is NaN."""
    try:
        with np.errstate(over="ignore"):
            return np.array(rows, np.float32).reshape(len(rows), *shape)
    except (ValueError, TypeError, OverflowError):
        size = math.prod(shape)
        wanted = "one number" if size == 1 else f"{size} numbers"
        raise ValueError(f"must send {wanted} per agent for {what}, not {rows!r:.80}.") from None
