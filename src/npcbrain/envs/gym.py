"""A game that is a Gymnasium environment."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.envs import KINDS
from npcbrain.envs.errors import OldGym
from npcbrain.envs.game import Moved, SeparateCopies
from npcbrain.envs.kind import Kind

# What Python says where Gymnasium calls a game that was written for its predecessor.
_OLD_GYM = re.compile(r"reset\(\) got an unexpected keyword|\(expected 5, got 4\)")


class GymGame(SeparateCopies):
    """Single environments, stepped in turn."""

    def __init__(self, name: str, count: int, kwargs: Mapping[str, Any]) -> None:
        self.envs = [_make(name, kwargs) for _ in range(count)]
        env = self.envs[0]
        spaces = env.observation_space, env.action_space
        super().__init__(name, count, Kind(name, spaces, env.metadata))
        assert env.spec
        self.threshold, self.time_limit = env.spec.reward_threshold, env.spec.max_episode_steps
        if self.time_limit:
            self.limit = None
        self.has_player = env.has_wrapper_attr("own_action")
        self._has_mask_method = env.has_wrapper_attr("action_masks")  # as sb3-contrib has it

    def _begin(self, copies: list[int]) -> None:
        for copy in copies:
            try:
                first: Any = self.envs[copy].reset(seed=int(self._seeds[copy]))
            except TypeError as error:
                raise self._old_gym() if _OLD_GYM.search(str(error)) else error from None
            if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping)):
                raise self._old_gym()
            self._now[copy] = first

    def _move(self, copies: list[int], results: Doubles | None) -> Moved:
        if results is None:
            actions = [self.envs[copy].get_wrapper_attr("own_action")() for copy in copies]
        else:
            actions = self.kind.actions(results)
        outcomes = np.zeros((3, len(copies)))
        for row, (copy, action) in enumerate(zip(copies, actions, strict=True)):
            try:
                seen, reward, terminal, cut, info = self.envs[copy].step(action)
            except ValueError as error:
                raise self._old_gym() if _OLD_GYM.search(str(error)) else error from None
            outcomes[0, row : row + 1] = reward  # It may be an array of one number.
            if terminal or cut:
                outcomes[1:, row] = bool(terminal), bool(cut)
            self._now[copy] = seen, info
        played = self.kind.controls.results(actions) if results is None else None
        return Moved(outcomes[0], outcomes[1], outcomes[2], played)

    def _observe(self) -> tuple[Floats, Flags | None]:
        for copy, env in enumerate(self.envs if self._has_mask_method else ()):
            mask = env.get_wrapper_attr("action_masks")()
            self._now[copy] = self._now[copy][0], {"action_mask": mask}
        return super()._observe()

    def _old_gym(self) -> OldGym:
        return OldGym(
            f"{self.name} has the old Gym's interface. In Gymnasium's, reset(seed=, options=) "
            "returns (observation, info), and step returns (observation, reward, terminated, "
            "truncated, info)."
        )

    def close(self) -> None:
        for env in self.envs:
            env.close()


def _make(name: str, kwargs: Mapping[str, Any]) -> gymnasium.Env[Any, Any]:
    module = "npcbrain.games.duel.env:" if name.startswith("npcbrain/") else ""  # registers them
    arguments: dict[str, Any] = {"disable_env_checker": True, **kwargs}
    try:
        return gymnasium.make(module + name, **arguments)
    except (gymnasium.error.Error, ImportError, ValueError, TypeError) as error:
        ends = r"(?<=\.) Environment registration| was raised from the environment creator"
        reason = re.split(ends, str(error))[0].rstrip(".")
        if not reason.endswith("?"):
            unknown = isinstance(error, gymnasium.error.UnregisteredEnv)
            reason += f". Give {KINDS}." if unknown else "."
        raise UserError(f"The game {name} cannot be opened: {reason}") from None
