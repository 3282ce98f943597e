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
from npcbrain.envs.game import Game, Step

# What Python says where Gymnasium calls a game that was written for its predecessor.
_OLD_GYM = re.compile(r"reset\(\) got an unexpected keyword|\(expected 5, got 4\)")


class GymGame(Game):
    """Single environments, stepped in turn. Episode n of a seed is reset with `seed + n`, where
    copy i plays the episodes i, i + count and so on."""

    def __init__(self, name: str, count: int, own_player: bool, kwargs: Mapping[str, Any]) -> None:
        self.envs = [_make(name, kwargs) for _ in range(count)]
        env = self.envs[0]
        if own_player and not env.has_wrapper_attr("own_action"):
            raise UserError(f"{name} has no player of its own. Name one with --brain BRAIN.")
        super().__init__(name, count, (env.observation_space, env.action_space), env.metadata)
        assert env.spec
        self.threshold, self.time_limit = env.spec.reward_threshold, env.spec.max_episode_steps
        if self.time_limit:
            self.limit = None
        self._has_mask_method = env.has_wrapper_attr("action_masks")  # as sb3-contrib has it

    def _reset(self, seed: int) -> tuple[Floats, Flags | None]:
        self._seeds = [seed + copy for copy in range(self.count)]
        try:
            self._now = [env.reset(seed=seed + copy) for copy, env in enumerate(self.envs)]
        except TypeError as error:
            raise self._old_gym() if _OLD_GYM.search(str(error)) else error from None
        first = self._now[0]
        if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping)):
            raise self._old_gym()
        return self._observe()

    def step(self, results: Doubles | None, needed: Flags | None = None) -> Step:
        if results is None:
            actions = [env.get_wrapper_attr("own_action")() for env in self.envs]
            results = self.controls.results(actions)
        else:
            actions = self.controls.actions(results)
        rewards, finals = np.zeros(self.count), {}
        ended, truncated, void = np.zeros((3, self.count), bool)
        self._ages += 1
        over = (self._ages >= (self.limit or np.inf)).tolist()
        for copy in range(self.count) if needed is None else np.flatnonzero(needed).tolist():
            env = self.envs[copy]
            self.steps += 1
            try:
                seen, reward, terminal, cut, info = env.step(actions[copy])
            except ValueError as error:
                raise self._old_gym() if _OLD_GYM.search(str(error)) else error from None
            rewards[copy : copy + 1] = reward  # It may be an array of one number.
            if terminal or cut or over[copy]:
                self.has_ended |= bool(terminal or cut)
                ended[copy], truncated[copy], self._ages[copy] = True, not terminal, 0
                finals[copy] = self.rows_of([seen])
                self._seeds[copy] += self.count
                seen, info = env.reset(seed=self._seeds[copy])
            self._now[copy] = seen, info
        if not np.isfinite(rewards).all():
            raise UserError(f"{self.name} gave a reward that is not finite. Mend the game.")
        inputs, mask = self._observe()
        last = inputs.copy()
        for copy, row in finals.items():
            last[copy] = row
        return Step(inputs, mask, rewards, ended, truncated, last, void, results)

    def _observe(self) -> tuple[Floats, Flags | None]:
        observations, infos = zip(*self._now, strict=True)
        if self._has_mask_method:
            infos = tuple({"action_mask": e.get_wrapper_attr("action_masks")()} for e in self.envs)
        return self.rows_of(observations), self.mask_of(observations, infos)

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
