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
from npcbrain.brain.fields import Doubles, Floats, Name
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.envs.kind import Kind

MAX_AGENTS = 4096
MAX_VALUES = 1 << 24  # that all agents observe in one step
_PICTURE = "2d"  # in its key, as the protocol marks one

_T = TypeVar("_T")
# Older add-ons give one space for all agents, and later ones a space each.
_OneOrMore = Annotated[
    list[_T], BeforeValidator(lambda x: x if isinstance(x, list) else [x]), Field(min_length=1)
]


class Sensor(BaseModel):
    """One key of an observation. Only our add-on sends names, and lists."""

    space: Literal["box", "discrete"]
    size: _OneOrMore[Annotated[int, Field(ge=0, le=MAX_VALUES)]]
    names: list[Name] = []
    optional: list[Name] = []  # the names that may be null
    categories: dict[Name, list[Name]] = {}  # the values of each input or list.field that is one
    owner: Name | None = Field(None, alias="list")  # With it, `size` and `names` are an item's.

    @property
    def width(self) -> int:
        return math.prod(self.size) if self.space == "box" else 1

    @property
    def inputs(self) -> list[str]:
        return [self.owner] if self.owner else self.names or [""] * self.width


class Control(BaseModel):
    """One key of an action. Only our add-on sends names, and tells a button from two actions."""

    action_type: Literal["discrete", "continuous"]
    size: int = Field(ge=1, le=MAX_CATEGORIES)
    names: list[Name] = []
    button: bool = False
    of: Name | None = None  # the list of a pick, which is an index below `size`, or -1

    @property
    def choices(self) -> range:
        return range(-1 if self.of else 0, self.size)


class _Description(BaseModel):
    n_agents: int = Field(ge=1, le=MAX_AGENTS)
    observation_space: _OneOrMore[Annotated[dict[str, Sensor], Field(min_length=1)]]
    action_space: _OneOrMore[Annotated[dict[str, Control], Field(min_length=1)]]
    agent_policy_names: _OneOrMore[Annotated[str, Field(max_length=100)]] = [""]


def layouts(game: str, message: Mapping[str, Any]) -> dict[str, Layout]:
    """By policy, from the `env_info` message."""
    try:
        said = _Description.model_validate(message)
    except ValidationError as error:
        raise ValueError(f"describes itself wrongly: {explain_invalid(error)}.") from None
    given: list[list[Any]] = [said.agent_policy_names, said.observation_space, said.action_space]
    if any(len(each) not in (1, said.n_agents) for each in given):
        raise ValueError(f"has {said.n_agents} agents, but describes another number.")
    names, sensors, controls = (each * (said.n_agents // len(each)) for each in given)
    found = {}
    for name in dict.fromkeys(names):
        first, *_ = agents = [agent for agent, own in enumerate(names) if own == name]
        if any((sensors[n], controls[n]) != (sensors[first], controls[first]) for n in agents):
            raise ValueError(
                "has agents that differ in what they observe or do, and one brain is to play "
                "them all. Give each kind a policy name of its own."
            )
        found[name] = Layout(game, agents, sensors[first], controls[first])
    return found


class Layout(Kind):
    """Of the `agents` of one policy."""

    def __init__(
        self, game: str, agents: list[int], seen: dict[str, Sensor], done: dict[str, Control]
    ) -> None:
        self.agents, self.keys = agents, done
        self.sensors = dict(sorted(seen.items()))  # as Gymnasium has them
        sensors = self.sensors.values()
        if not 0 < len(agents) * sum(sensor.width for sensor in sensors) <= MAX_VALUES:
            raise ValueError(f"must observe from 1 to {MAX_VALUES:,} values in a step.")
        named = [(key, s.names, math.prod(s.size)) for key, s in self.sensors.items()]
        for key, names, size in named + [(k, c.names, c.size) for k, c in self.keys.items()]:
            if names and not len(names) == len(set(names)) == size:
                raise ValueError(f"needs {size} different names for {key!r}: {listing(names)}.")
        self.spaces = (
            spaces.Dict([(key, _sensor_space(key, each)) for key, each in self.sensors.items()]),
            spaces.Dict([(key, _control_space(each)) for key, each in self.keys.items()]),
        )
        self.optional = [name for sensor in sensors for name in sensor.optional]
        metadata = {
            "input_names": [name for sensor in sensors for name in sensor.inputs],
            "field_names": {sensor.owner: sensor.names for sensor in sensors if sensor.owner},
            "picks": {key: control.of for key, control in self.keys.items() if control.of},
            "optional_inputs": self.optional,
            "action_names": {key: control.names for key, control in self.keys.items()},
        }
        super().__init__(game, self.spaces, metadata)
        self._retype(self._as_category)

    def _as_category(self, spec: Input, owner: str) -> Input:
        name = f"{owner}.{spec.name}" if owner else spec.name
        for sensor in self.sensors.values():
            if values := sensor.categories.get(name):
                about = {"type": "category", "values": values, "min": 0, "max": len(values) - 1}
                return Input.model_validate(dict(spec) | about | {"declared": True})
        return spec

    def _rows(self, observations: Sequence[Any]) -> Floats:
        found, rooms, lists = [], list[Floats](), iter(self.seen.lists)
        for key, sensor in self.sensors.items():
            rows = column(observations, key, "an observation")
            if sensor.owner:
                own = [numbers([row], -1, f"the list {sensor.owner!r}")[0] for row in rows]
                lengths, rest = np.divmod([*map(len, own)], sensor.width)
                if rest.any():
                    raise ValueError(f"sent only a part of an item of {sensor.owner!r}.")
                fields = np.concatenate(own).reshape(-1, sensor.width)
                self._check(key, fields, np.repeat(self.agents[: len(rows)], lengths))
                found.append(lengths[:, None].astype(np.float32))
                rooms.append(next(lists).spread(lengths, fields))
                continue
            if _PICTURE in key:
                rows = [_pixels(row, key) for row in rows]
            found.append(numbers(rows, sensor.width, f"the observation {key!r}"))
            self._check(key, found[-1], self.agents)
        return np.hstack(found + rooms)

    def _check(self, key: str, values: Floats, agents: Any) -> None:
        """`agents` has one for each row."""
        sensor, faulty = self.sensors[key], ~np.isfinite(values)
        if sensor.space == "discrete":
            faulty |= ~np.isin(values, range(self.spaces[0][key].n))  # type: ignore[attr-defined]
        if not faulty.any():
            return
        names = [f"{sensor.owner}.{name}" if sensor.owner else name for name in sensor.names]
        if names:
            faulty &= ~(np.isnan(values) & np.isin(names, self.optional))
        for row, place in np.argwhere(faulty):
            name, value = names[place] if names else f"{key}[{place}]", values[row, place]
            fix = " List an input that may be absent in `optional`." if names else ""
            raise ValueError(f"sent {value:g} for the input {name} of agent {agents[row]}.{fix}")

    def results(self, given: Sequence[Any]) -> Doubles:
        """From the actions of the game's own player, which are checked."""
        for key, control in self.keys.items():
            what, discrete = f"the player's {key!r}", control.action_type == "discrete"
            rows = column(given, key, "a player's action")
            values = numbers(rows, 1 if discrete else control.size, what)
            legal = np.isin(values, control.choices) if discrete else abs(values) <= 1
            if not legal.all():
                raise ValueError(f"sent {values[~legal][0]:g} for {what}.")
        return self.controls.results(given)

    def actions(self, results: Doubles) -> list[Any]:
        """For the `action` message, in which a button is a number and axes are a list."""
        found = self.controls.columns(results)
        columns = [
            np.asarray(found[key,][:, 0] if control.button else found[key,]).tolist()
            for key, control in self.keys.items()
        ]
        return [dict(zip(self.keys, row, strict=True)) for row in zip(*columns, strict=True)]


def _sensor_space(key: str, sensor: Sensor) -> spaces.Space[Any]:
    if sensor.space == "discrete":
        return spaces.Discrete(max(math.prod(sensor.size), 1))
    if sensor.owner:
        return spaces.Sequence(spaces.Box(-np.inf, np.inf, (sensor.width,)), stack=True)
    if _PICTURE in key:
        return spaces.Box(0, 255, sensor.size, np.uint8)
    # Games are advised to stay within ±1, but nothing holds them to it.
    return spaces.Box(-np.inf, np.inf, sensor.size, np.float32)


def _control_space(control: Control) -> spaces.Space[Any]:
    if control.action_type == "continuous":
        return spaces.Box(-1, 1, (control.size,), np.float32)
    if control.button:
        return spaces.MultiBinary(1)
    return spaces.Discrete(len(control.choices), start=control.choices.start)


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


def numbers(rows: Sequence[Any], size: int, what: str) -> Floats:
    """[rows, size], where null is NaN. A size of -1 is any."""
    try:
        with np.errstate(over="ignore"):
            return np.array(rows, np.float32).reshape(len(rows), size)
    except (ValueError, TypeError, OverflowError):
        wanted = {1: "one number", -1: "numbers"}.get(size, f"{size} numbers")
        raise ValueError(f"must send {wanted} per agent for {what}, not {rows!r:.80}.") from None
