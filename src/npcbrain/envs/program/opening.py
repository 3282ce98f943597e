"""What a program says of itself in its first line; and its values, to and from JSON.

Each fault is a ValueError, whose text goes on from "The game ...".
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import ValidationError

from npcbrain.brain.errors import explain_invalid, listing
from npcbrain.brain.fields import FLOAT32_MAX, Doubles, Floats, find_name
from npcbrain.brain.heads import sections
from npcbrain.brain.inputs import Input
from npcbrain.envs.kind import Kind, Seen
from npcbrain.tasks.task import Task, TaskInput

_USUAL_MAX = 32  # of a list
# None of them names a file or a setting.
_FIELDS = (
    *("inputs", "actions", "groups", "picks", "buttons", "axes", "fallback", "out_of_range"),
    *("derived", "constants", "states", "clock", "always", "expectations", "sample"),
)
_OTHERS = "name", "version", "reward_threshold", "player"


class Opening(Kind):
    """An observation is a row of inputs already."""

    def __init__(self, game: str, message: Any) -> None:
        if not isinstance(message, dict):
            raise ValueError(f"gave {message!r:.80} as a policy, which has a task's fields.")
        if unknown := message.keys() - {*_FIELDS, *_OTHERS}:
            raise ValueError(
                f"began with {listing(sorted(unknown))}. Its first line of JSON may hold "
                f"{', '.join(_FIELDS + _OTHERS)}; or else policies and agents."
            )
        self.has_player, self.threshold = message.get("player"), message.get("reward_threshold")
        if not isinstance(self.threshold, int | float | None):
            raise ValueError(f"gave {self.threshold!r:.80} as its reward_threshold.")
        fields = {key: message[key] for key in _FIELDS if key in message}
        try:
            self.task = task = Task.model_validate({"name": "game", **fields})
        except ValidationError as error:
            raise ValueError(f"describes itself wrongly: {explain_invalid(error)}.") from None
        if not (task.inputs and task.declared_kinds):
            raise ValueError("must first name its `inputs`, and its `actions` or other outputs.")
        self.groups = {"action": [*task.actions]} if task.actions else {}
        self.groups |= {name: [*group.actions] for name, group in task.groups.items()}
        if empty := [name for name, actions in self.groups.items() if not actions]:
            raise ValueError(f"names no action of its group {empty[0]!r}.")
        lists = {name: task.inputs[name].of for name in task.lists}
        optional = [name for name, entry in task.inputs.items() if entry.optional]
        optional += [f"{a}.{b}" for a, own in lists.items() for b in own if own[b].optional]
        names = {
            "input_names": [*task.inputs],
            "optional_inputs": optional,
            "action_names": self.groups,
            "field_names": {name: [*own] for name, own in lists.items()},
            "picks": {name: pick.of for name, pick in task.picks.items()},
        }
        super().__init__(game, (_observations(task.inputs), self._action_space()), names)
        self.says = {key: getattr(task, key) for key in (*fields, "delta")}
        self._retype(self._as_declared)
        self._outputs = {  # what `forbidden` may name
            called: own.start + place
            for group, head, own, _ in sections(self.head)
            for place, output in enumerate(head.names)
            for called in (output, f"{group}.{output}")
            if head.discrete and group not in self.picks
        }

    def _as_declared(self, spec: Input, owner: str) -> Input:
        entry = (self.task.inputs[owner].of if owner else self.task.inputs)[spec.name]
        if entry.type == "list":
            return spec
        return spec.model_copy(update={"values": entry.values, "type": entry.type or spec.type})

    def read(self, message: Mapping[str, Any]) -> Seen:
        """The inputs of a line, and what it allows."""
        given, row = message.get("inputs"), np.zeros(self.seen.width, np.float32)
        if not isinstance(given, dict):
            raise ValueError(f"answered with {message!r:.80}, which has no `inputs` by name.")
        for items, fields in self.fields.items():
            name = self.inputs[items.length].name
            own = given.get(name) or []  # Lua writes an empty list as {}.
            if name not in given or not (
                isinstance(own, list) and all(isinstance(x, dict) for x in own)
            ):
                raise ValueError(f"must send a list of objects for {name!r}.")
            numbers = [_number(spec, item) for item in own[: items.max] for spec in fields]
            row[items.first : items.first + len(numbers)], given[name] = numbers, len(own)
        row[: len(self.inputs)] = [_number(spec, given) for spec in self.inputs]
        if not (forbidden := message.get("forbidden")):
            return row, {}
        allowed = np.ones(self.head.units, bool)
        for name in forbidden if isinstance(forbidden, list) else [forbidden]:
            if str(name) not in self._outputs:
                raise ValueError(f"forbids {name!r:.80}, which is no action or button.")
            allowed[self._outputs[str(name)]] = False
        return row, {"action_mask": allowed}

    def _rows(self, observations: Sequence[Any]) -> Floats:
        return np.array(observations)

    def actions(self, results: Doubles) -> list[Any]:
        return list(map(self._by_name, results.tolist()))

    def _action_space(self) -> spaces.Dict:
        task, parts = self.task, list[tuple[str, spaces.Space[Any]]]()
        parts += [(name, spaces.Discrete(len(own))) for name, own in self.groups.items()]
        for name, pick in task.picks.items():
            if pick.of not in task.lists:
                raise ValueError(f"picks {name!r} from {pick.of!r}, which is none of its lists.")
            most = int(task.inputs[pick.of].max or _USUAL_MAX)
            parts.append((name, spaces.Discrete(most + 1, start=-1)))
        parts += [(name, spaces.MultiBinary(1)) for name in task.buttons]
        for name, axis in task.axes.items():
            low, high = -1 if axis.min is None else axis.min, 1 if axis.max is None else axis.max
            parts.append((name, spaces.Box(low, high)))
        if len(dict(parts)) < len(parts):
            raise ValueError("has two outputs of one name.")
        return spaces.Dict(parts)

    def _by_name(self, results: list[float]) -> dict[str, Any]:
        """By name, from the game's results, in which a pick counts from 1."""
        left = iter(results)
        found: dict[str, Any] = {name: own[int(next(left))] for name, own in self.groups.items()}
        found |= {name: int(x) - 1 if (x := next(left)) else None for name in self.task.picks}
        found |= {name: bool(next(left)) for name in self.task.buttons}
        return found | dict(zip(self.task.axes, left, strict=True))

    def results(self, controls: Any) -> list[float]:
        """The reverse, for what its own player did."""
        try:
            found = [own.index(controls[name]) for name, own in self.groups.items()]
            found += [0 if controls.get(x) is None else controls[x] + 1 for x in self.task.picks]
            found += [bool(controls[name]) for name in self.task.buttons]
            return [*map(float, found), *(float(controls[name]) for name in self.task.axes)]
        except (ValueError, TypeError, KeyError, AttributeError):
            raise ValueError(f"sent {controls!r:.80} as its player's `controls`.") from None


def outcome(message: Mapping[str, Any]) -> tuple[float, bool, bool]:
    """The reward of a line, and whether it is terminated and truncated."""
    if unknown := message.keys() & {"done", "rewards", "terminal"}:
        raise ValueError(
            f"sent {min(unknown)!r}. A step has `reward`, `terminated` and `truncated`."
        )
    reward = message.get("reward", 0)
    if not (isinstance(reward, int | float) and abs(reward) < 1e30):
        raise ValueError(f"sent {reward!r:.80} as its reward.")
    for key in ("terminated", "truncated"):
        if message.get(key) not in (None, False, True):
            raise ValueError(f"sent {message[key]!r:.80} as {key!r}, which is true or false.")
    return reward, bool(message.get("terminated")), bool(message.get("truncated"))


def _observations(inputs: Mapping[str, TaskInput]) -> spaces.Dict:
    return spaces.Dict([(name, _space(name, entry)) for name, entry in inputs.items()])


def _space(name: str, entry: TaskInput) -> spaces.Space[Any]:
    if entry.type == "list" and entry.of:
        return spaces.Sequence(_observations(entry.of))
    if entry.values:
        return spaces.Discrete(len(entry.values))
    if entry.type in ("list", "category"):
        lacking = "of" if entry.type == "list" else "values"
        raise ValueError(f"must give the `{lacking}` of its {entry.type} {name!r}.")
    if entry.type == "bool":
        return spaces.MultiBinary(1)
    if entry.min is None or entry.max is None:
        return spaces.Box(-np.inf, np.inf)
    return spaces.Box(entry.min, entry.max, dtype=np.int64 if entry.type == "int" else np.float32)


def _number(spec: Input, given: Mapping[str, Any]) -> float:
    """A category goes by its name or its index."""
    value = given.get(spec.name)
    if value is None or value != value:
        if not spec.optional:
            raise ValueError(f"sent no {spec.name!r}. If it may be absent, call it `optional`.")
        return math.nan
    if spec.values:
        if (index := find_name(str(value), spec.values)) is not None:
            return index
        if value not in range(len(spec.values)):
            raise ValueError(f"sent {value!r:.80} for {spec.name!r}: {listing(spec.values)}.")
    elif not isinstance(value, int | float):
        raise ValueError(f"sent {value!r:.80} for {spec.name!r}, which is a number.")
    return float(min(max(value, -FLOAT32_MAX), FLOAT32_MAX))
