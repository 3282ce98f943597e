"""All agents of a running Godot or Unity game, by the protocol of Godot RL Agents.

To Godot RL Agents a reset is a request, which many games ignore or heed only in part. So such a
game is reset only once. After that `reset` hands the running game to another player, and each
agent's episode in progress is void.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs.game import Step
from npcbrain.envs.godot.layout import column, layouts, numbers
from npcbrain.envs.godot.link import SocketLink


class Scene:
    """`path` is a project, one of its scenes or a built game; None waits for the editor. Steps and
    results go by side, with a row for each of its agents."""

    def __init__(self, name: str, path: str | None, seed: int, own_player: bool) -> None:
        self.link = SocketLink(path, seed, watched=own_player)
        with self.link.checking():
            version = {"major_version": "0", "minor_version": "7"}
            self.link.send({"type": "handshake", **version, "own_player": own_player})
            message = self.link.ask("env_info", "env_info")
            self.restarts = "npcbrain" in message  # Only our add-on says so.
            if own_player and not self.restarts:
                raise ValueError(
                    "cannot report its player, which takes npcbrain's add-on. Give a brain."
                )
            self.kinds = layouts(name, message)
        self.count = sum(len(kind.agents) for kind in self.kinds.values())
        self.has_ended = self._has_stepped = False
        self._now: dict[str, tuple[Floats, Flags | None]] = {}
        self._just_ended = np.zeros(self.count, bool)

    def reset(self, seed: int) -> dict[str, Step]:
        self._midway = ~self._just_ended & (not self.restarts)
        self._ages = np.zeros(self.count, np.int64)
        if self.restarts or not self._now:
            with self.link.checking():
                self._observe(self.link.ask("reset", "reset", seed=seed))
        return {side: Step.first(*seen) for side, seen in self._now.items()}

    def step(self, results: Mapping[str, Doubles], limit: int | None) -> dict[str, Step]:
        """With no results, the game's own player decides."""
        orders: list[Any] = [None] * self.count if results else []
        for side, rows in results.items():
            kind = self.kinds[side]
            for agent, action in zip(kind.agents, kind.actions(rows), strict=True):
                orders[agent] = action
        before, steps = self._now, {}
        with self.link.checking():
            message = self.link.ask("action", "step", action=orders)
            infos = self._observe(message)
            rewards, ended, cut, over, void = self._outcomes(message, infos, limit)
            for side, kind in self.kinds.items():
                own, (inputs, mask) = kind.agents, self._now[side]
                # If the game keeps a last moment to itself, the one before is the nearest.
                last = np.where(over[own][:, None], inputs, before[side][0])
                for row, agent in enumerate(own):
                    if final := infos[agent].get("terminal_observation"):
                        last[row] = kind.observe([(final, {})])[0]
                played = results.get(side)
                if played is None:
                    played = kind.results(column([infos[n] for n in own], "action", "a step"))
                flags = (ended | over)[own], (cut | over)[own]
                steps[side] = Step(inputs, mask, rewards[own], *flags, last, void[own], played)
        return steps

    def _outcomes(
        self, message: Mapping[str, Any], infos: list[dict[str, Any]], limit: int | None
    ) -> tuple[Doubles, Flags, Flags, Flags, Flags]:
        """The rewards, and who has ended, is cut off by the game, is by us, and is void."""
        rewards, done = self._scalars(message, "reward"), self._scalars(message, "done") != 0
        cut = np.array([bool(info.get("TimeLimit.truncated")) for info in infos])
        if "truncated" in message:
            cut |= self._scalars(message, "truncated") != 0
        # Many games end an episode whenever they are reset, and say so only a step later.
        if not (self._has_stepped or self.restarts) and done.all():
            rewards[:], done[:], cut[:] = 0, False, False
        ended = self._just_ended = done | cut
        self._has_stepped, self.has_ended = True, self.has_ended or bool(ended.any())

        # An agent that we cut off plays on, and what follows counts only if it is cut off too.
        self._ages += 1
        over = ~ended & (self._ages >= (limit or np.inf))
        self._ages[ended | over] = 0
        void, self._midway = ended & self._midway, (self._midway & ~ended) | over
        return rewards, ended, cut, over, void

    def _observe(self, message: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Gives each agent's info."""
        observations = self._each(message, "obs")
        infos = self._each(message, "info") if "info" in message else [{}] * self.count
        infos = [info if isinstance(info, dict) else {} for info in infos]
        self._now = {
            side: kind.observe([(observations[agent], infos[agent]) for agent in kind.agents])
            for side, kind in self.kinds.items()
        }
        return infos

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
