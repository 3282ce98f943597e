"""A game that is a program in any language, and reads and writes lines of JSON."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import sections
from npcbrain.brain.inputs import Input
from npcbrain.envs import COMMAND
from npcbrain.envs.game import Game, Step
from npcbrain.envs.program.link import LineLink
from npcbrain.envs.program.opening import Opening, number
from npcbrain.tasks.task import TaskInput

_T = TypeVar("_T")


class ProgramGame(Game):
    """Each copy is a process. All are told before any is heard, so that they step side by side.
    Its episodes have the seeds of a `GymGame`'s."""

    def __init__(self, name: str, count: int, own_player: bool, kwargs: Mapping[str, Any]) -> None:
        command = _command(name, kwargs)
        self._links = [LineLink(name, command)]
        self._opening = opening = self._hear(0, Opening)
        if own_player and not opening.has_player:
            self.close()
            raise UserError(f"{name} has no player of its own. Name one with --brain BRAIN.")
        super().__init__(name, count, opening.spaces, opening.names)
        self.says, self.threshold = opening.says, opening.threshold
        entries = opening.task.inputs
        self.inputs = tuple(_as_declared(spec, entries[spec.name]) for spec in self.inputs)
        for items, own in self.fields.items():
            own[:] = [
                _as_declared(x, entries[self.inputs[items.length].name].of[x.name]) for x in own
            ]
        self._outputs = {  # what `forbidden` may name
            called: own.start + place
            for group, head, own, _ in sections(self.head)
            for place, output in enumerate(head.names)
            for called in (output, f"{group}.{output}")
            if head.discrete and group not in self.picks
        }
        self._links += [LineLink(name, command) for _ in range(count - 1)]
        for link in self._links[1:]:
            link.receive()
        self._rows = np.zeros((count, self.seen.width), np.float32)
        self._allowed = np.ones((count, self.head.units), bool)

    def _hear(self, copy: int, read: Callable[[Any], _T]) -> _T:
        message = self._links[copy].receive()
        try:
            return read(message)
        except ValueError as error:
            self._links[copy].fail(str(error))

    def _reset(self, seed: int) -> tuple[Floats, Flags | None]:
        self._seeds = [seed + copy for copy in range(self.count)]
        return self._begin(list(range(self.count)))

    def _begin(self, copies: list[int]) -> tuple[Floats, Flags | None]:
        for copy in copies:
            self._links[copy].send({"reset": self._seeds[copy] % (1 << 31)})
        for copy in copies:
            self._rows[copy], self._allowed[copy] = self._hear(copy, self._moment)
        return self._rows.copy(), self._allowed.copy() if self.has_masked else None

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        copies = list(range(self.count)) if needed is None else np.flatnonzero(needed).tolist()
        for copy in copies:
            controls = None if results is None else self._opening.controls(results[copy].tolist())
            self._links[copy].send({"controls": controls})
        played = np.zeros((self.count, self.controls.ends[-1])) if results is None else results
        rewards, (terminal, cut, over, void) = np.zeros(self.count), np.zeros((4, self.count), bool)

        def read(message: Any) -> None:
            self._rows[copy], self._allowed[copy] = self._moment(message)
            rewards[copy], terminal[copy], cut[copy] = _outcome(message)
            if results is None:
                played[copy] = self._opening.results(message.get("controls"))

        for copy in copies:
            self._hear(copy, read)
        self.steps += len(copies)
        self.has_ended |= bool((terminal | cut).any())
        self._ages[copies] += 1
        over[copies] = self._ages[copies] >= (self.limit or np.inf)
        ended, last = terminal | cut | over, self._rows.copy()
        self._ages[ended], again = 0, np.flatnonzero(ended).tolist()
        for copy in again:
            self._seeds[copy] += self.count
        return Step(*self._begin(again), rewards, ended, ended & ~terminal, last, void, played)

    def _moment(self, message: Mapping[str, Any]) -> tuple[Floats, Flags | bool]:
        """Its row of inputs, and what it allows."""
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
            numbers = [number(spec, item) for item in own[: items.max] for spec in fields]
            row[items.first : items.first + len(numbers)], given[name] = numbers, len(own)
        row[: len(self.inputs)] = [number(spec, given) for spec in self.inputs]
        if not (forbidden := message.get("forbidden")):
            return row, True
        self.has_masked, allowed = True, np.ones(self.head.units, bool)
        for name in forbidden if isinstance(forbidden, list) else [forbidden]:
            if str(name) not in self._outputs:
                raise ValueError(f"forbids {name!r:.80}, which is no action or button.")
            allowed[self._outputs[str(name)]] = False
        return row, allowed

    def close(self) -> None:
        for link in self._links:
            link.close()


def _command(name: str, kwargs: Mapping[str, Any]) -> list[str]:
    text = name.removeprefix(COMMAND)
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise UserError(f"The command of {name} cannot be read: {error}.") from None
    if not words:
        raise UserError('cmd: needs a program, as in "env=cmd:lua game.lua".')
    given = {key: x if isinstance(x, str) else json.dumps(x) for key, x in kwargs.items()}
    return words + [f"--{key}={value}" for key, value in given.items()]


def _as_declared(spec: Input, entry: TaskInput) -> Input:
    return spec.model_copy(
        update={"values": entry.values, "type": entry.type or spec.type}
        if entry.type != "list"
        else {}
    )


def _outcome(message: Mapping[str, Any]) -> tuple[float, bool, bool]:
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
