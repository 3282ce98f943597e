"""A game that is a program in any language, and reads and writes lines of JSON.

Each copy is a process. All are told before any is heard, so that they step side by side.
"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles
from npcbrain.envs import COMMAND
from npcbrain.envs.game import Game, Moved, SeparateCopies
from npcbrain.envs.matches import open_matches
from npcbrain.envs.program.link import LineLink
from npcbrain.envs.program.match import ProgramMatch, read_policies
from npcbrain.envs.program.opening import Opening, outcome
from npcbrain.envs.sides import Roles


def open_program(name: str, count: int, kwargs: Mapping[str, Any]) -> Game:
    roles, own = Roles.split(kwargs)
    command = _command(name, own)
    with ExitStack() as on_failure:

        def start() -> LineLink:
            return on_failure.enter_context(closing(LineLink(name, command)))

        links = [start()]
        with links[0].checking():
            message = links[0].receive()
            cast = read_policies(name, message) if "policies" in message else None
            opening = None if cast else Opening(name, message)
        if opening and not roles.all_learn:
            raise UserError(f"{name} has one character, so it has no side and no opponents.")
        links += [start() for _ in range(count - 1)]
        for link in links[1:]:
            link.receive()
        if cast:
            game = open_matches(name, [ProgramMatch(link, *cast) for link in links], roles)
        else:
            assert opening
            game = ProgramGame(name, links, opening)
        on_failure.pop_all()
    return game


class ProgramGame(SeparateCopies):
    kind: Opening

    def __init__(self, name: str, links: list[LineLink], opening: Opening) -> None:
        super().__init__(name, len(links), opening)
        self._links, self.threshold = links, opening.threshold
        self.has_player = bool(opening.has_player)

    def _begin(self, copies: list[int]) -> None:
        for copy in copies:
            self._links[copy].send({"reset": int(self._seeds[copy]) % (1 << 31)})
        for copy in copies:
            with self._links[copy].checking():
                self._now[copy] = self.kind.read(self._links[copy].receive())

    def _move(self, copies: list[int], results: Doubles | None) -> Moved:
        actions = [None] * len(copies) if results is None else self.kind.actions(results)
        for copy, controls in zip(copies, actions, strict=True):
            self._links[copy].send({"controls": controls})
        outcomes, played = [], []
        for copy in copies:
            with self._links[copy].checking():
                message = self._links[copy].receive()
                self._now[copy] = self.kind.read(message)
                outcomes.append(outcome(message))
                if results is None:
                    played.append(self.kind.results(message.get("controls")))
        rewards, terminated, truncated = np.array(outcomes, float).T
        return Moved(rewards, terminated, truncated, np.array(played) if played else None)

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
