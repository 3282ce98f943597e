"""A Godot or Unity game, by the protocol of Godot RL Agents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs.game import Game, Step
from npcbrain.envs.godot.layout import Layout, column, numbers
from npcbrain.envs.godot.link import SocketLink


class GodotGame(Game):
    """Each of the game's agents is a copy, and all of them step, needed or not.

    `path` is a project, one of its scenes or a built game; None waits for the editor.

    To Godot RL Agents a reset is a request, which many games ignore or heed only in part. So such a
    game is reset only once. After that `reset` hands the running game to another player, and each
    agent's episode in progress is void.
    """

    can_pause = False

    def __init__(self, name: str, path: str | None, seed: int, own_player: bool = False) -> None:
        self._link = SocketLink(path, seed, watched=own_player)
        with self._checking():
            version = {"major_version": "0", "minor_version": "7"}
            self._link.send({"type": "handshake", **version, "own_player": own_player})
            message = self._link.ask("env_info", "env_info")
            self.restarts = "npcbrain" in message  # Only our add-on says so.
            if own_player and not self.restarts:
                raise ValueError(
                    "cannot report its player, which takes npcbrain's add-on. Give a brain."
                )
            self.layout = layout = Layout(message)
            super().__init__(name, layout.agents, layout.spaces, layout.names)
        self._now: tuple[Floats, Flags | None] | None = None
        self._just_ended = np.zeros(self.count, bool)

    def _reset(self, seed: int) -> tuple[Floats, Flags | None]:
        self._midway = ~self._just_ended & (not self.restarts)
        if self.restarts or self._now is None:
            with self._checking():
                self._now = self._observe(self._link.ask("reset", "reset", seed=seed))
        return self._now

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        assert self._now
        orders = [] if results is None else self.layout.orders(self.controls.actions(results))
        last = self._now[
            0
        ].copy()  # If the game keeps a last moment to itself, this is the nearest.
        with self._checking():
            message = self._link.ask("action", "step", action=orders)
            inputs, mask = self._now = self._observe(message)
            infos, rewards = self._infos(message), self._scalars(message, "reward")
            done = self._scalars(message, "done") != 0
            cut = np.array([bool(info.get("TimeLimit.truncated")) for info in infos])
            if "truncated" in message:
                cut |= self._scalars(message, "truncated") != 0
            for agent, info in enumerate(infos):
                if final := info.get("terminal_observation"):
                    last[agent] = self.layout.rows([final])
            if results is None:
                actions = self.layout.actions(column(infos, "action", "a step"))
                results = self.controls.results(actions)
        # Many games end an episode whenever they are reset, and say so only a step later.
        if not (self.steps or self.restarts) and done.all():
            rewards[:], done[:], cut[:] = 0, False, False
        self.steps += self.count
        ended = self._just_ended = done | cut
        self.has_ended |= bool(ended.any())

        # An agent that we cut off plays on, and what follows counts only if it is cut off too.
        self._ages += 1
        over = ~ended & (self._ages >= (self.limit or np.inf))
        self._ages[ended | over], last[over] = 0, inputs[over]
        void, self._midway = ended & self._midway, (self._midway & ~ended) | over
        return Step(inputs, mask, rewards, ended | over, cut | over, last, void, results)

    def close(self) -> None:
        self._link.close()

    @contextmanager
    def _checking(self) -> Iterator[None]:
        """A ValueError says what the game did wrong."""
        try:
            yield
        except UserError:
            self.close()
            raise
        except ValueError as error:
            self._link.fail(str(error))

    def _observe(self, message: Mapping[str, Any]) -> tuple[Floats, Flags | None]:
        observations = self._each(message, "obs")
        return self.layout.rows(observations), self.mask_of(observations, self._infos(message))

    def _each(self, message: Mapping[str, Any], key: str) -> list[Any]:
        given = message.get(key)
        if not isinstance(given, list) or len(given) != self.count:
            raise ValueError(f"has {self.count} agents, but sent {given!r:.80} as their {key!r}.")
        return given

    def _scalars(self, message: Mapping[str, Any], key: str) -> Doubles:
        values = numbers(self._each(message, key), 1, repr(key))[:, 0].astype(np.float64)
        if not (finite := np.isfinite(values)).all():
            agent = finite.argmin()
            raise ValueError(f"sent {values[agent]} as the {key!r} of agent {agent}.")
        return values

    def _infos(self, message: Mapping[str, Any]) -> list[dict[str, Any]]:
        infos = self._each(message, "info") if "info" in message else [{}] * self.count
        return [info if isinstance(info, dict) else {} for info in infos]
