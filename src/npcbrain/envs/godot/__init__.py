"""A Godot game as a vector environment, by the protocol of Godot RL Agents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from npcbrain.brain.errors import UserError
from npcbrain.envs.godot.layout import Array, Layout, column, numbers
from npcbrain.envs.godot.link import Link


class GodotEnv(VectorEnv[Any, Any, Any]):
    """Each of the game's agents is one environment. A space of one key is that key's space.

    `path` is a project, one of its scenes or a built game; None waits for the editor. With
    `own_player`, the actions given are ignored, and `info["action"]` has the game's player's.
    """

    def __init__(self, path: str | None, seed: int, own_player: bool = False) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._own_player = own_player
        self._link = Link(path, seed, watched=own_player)
        with self._checking():
            self._link.tell(
                "handshake", major_version="0", minor_version="7", own_player=own_player
            )
            message = self._link.ask("env_info", "env_info")
            self._ours = "npcbrain" in message
            if own_player and not self._ours:
                raise ValueError(
                    "cannot report its player, which takes npcbrain's add-on. Give a brain."
                )
            self.layout = Layout(message)
        # To Godot RL Agents a reset is a request, which many games ignore or heed only in part.
        self.metadata["restarts"] = self._ours
        self.num_envs = self.layout.agents
        self.single_observation_space = _space(self.layout.observation_spaces)
        self.single_action_space = _space(self.layout.action_spaces)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Only our add-on takes a seed here."""
        super().reset(seed=seed)
        with self._checking():
            message = self._link.ask("reset", "reset", seed=seed)
            self._seen = self.layout.observations(self._each(message, "obs"))
            self._just_reset = True
            return _lone(self._seen), self._masks(self._infos(message))

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        layout, orders = self.layout, []
        if not self._own_player:
            keyed = len(layout.controls) > 1
            orders = layout.orders(actions if keyed else dict.fromkeys(layout.controls, actions))
        with self._checking():
            message = self._link.ask("action", "step", action=orders)
            infos = self._infos(message)
            before, self._seen = self._seen, layout.observations(self._each(message, "obs"))
            rewards, done = self._scalars(message, "reward"), self._scalars(message, "done") != 0
            cut = np.array([bool(info.get("TimeLimit.truncated")) for info in infos])
            if "truncated" in message:
                cut |= self._scalars(message, "truncated") != 0
            # Many games end an episode whenever they are reset, and say so only a step later.
            if self._just_reset and not self._ours and done.all():
                rewards[:], done[:], cut[:] = 0, False, False
            self._just_reset = False

            info = self._masks(infos)
            if self._own_player:
                info["action"] = _lone(layout.actions(column(infos, "action", "a step")))
            if (ended := done | cut).any():
                info |= {"final_obs": np.full(self.num_envs, None), "_final_obs": ended}
            for agent in np.flatnonzero(ended).tolist():
                # If the game keeps the last moment to itself, the nearest is the one before.
                last, row = before, agent
                if given := infos[agent].get("terminal_observation"):
                    last, row = layout.observations([given]), 0
                info["final_obs"][agent] = _lone({key: last[key][row] for key in last})
        return _lone(self._seen), rewards, done & ~cut, cut, info

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_link"):
            self._link.close()

    @contextmanager
    def _checking(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except ValueError as error:
            self._link.fail(str(error))

    def _each(self, message: Mapping[str, Any], key: str) -> list[Any]:
        given = message.get(key)
        if not isinstance(given, list) or len(given) != self.num_envs:
            raise ValueError(
                f"has {self.num_envs} agents, but sent {given!r:.80} as their {key!r}."
            )
        return given

    def _scalars(self, message: Mapping[str, Any], key: str) -> Array:
        values = numbers(self._each(message, key), (), repr(key)).astype(np.float64)
        if not (finite := np.isfinite(values)).all():
            agent = finite.argmin()
            raise ValueError(f"sent {values[agent]} as the {key!r} of agent {agent}.")
        return values

    def _infos(self, message: Mapping[str, Any]) -> list[dict[str, Any]]:
        infos = self._each(message, "info") if "info" in message else [{}] * self.num_envs
        return [info if isinstance(info, dict) else {} for info in infos]

    def _masks(self, infos: list[dict[str, Any]]) -> dict[str, Any]:
        if not any("action_mask" in info for info in infos):
            return {}
        masks = self.layout.masks([info.get("action_mask", {}) for info in infos])
        return (
            {"action_mask": masks if len(self.layout.controls) > 1 else _lone(masks)}
            if masks
            else {}
        )


def _space(parts: dict[str, spaces.Space[Any]]) -> spaces.Space[Any]:
    return spaces.Dict(list(parts.items())) if len(parts) > 1 else next(iter(parts.values()))


def _lone(parts: dict[str, Any]) -> Any:
    return parts if len(parts) > 1 else next(iter(parts.values()))
