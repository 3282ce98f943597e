"""A PettingZoo environment as a match. Agents with the same spaces are one side."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from gymnasium import spaces

from npcbrain.brain.errors import UserError
from npcbrain.envs import ZOO
from npcbrain.envs.game import Game
from npcbrain.envs.kind import Kind, Seen
from npcbrain.envs.matches import Match, open_matches
from npcbrain.envs.sides import Roles


def open_zoo(name: str, count: int, kwargs: Mapping[str, Any]) -> Game:
    roles, own = Roles.split(kwargs)
    try:
        module = import_module(name.removeprefix(ZOO))
        for match, maker in ((Parallel, "parallel_env"), (Turns, "env")):
            if callable(make := getattr(module, maker, None)):
                matches = [match(name, make(**own)) for _ in range(count)]
                break
        else:
            raise ValueError("its module has neither parallel_env() nor env()")
    except (TypeError, ValueError, AssertionError, ImportError) as error:
        raise UserError(f"The game {name} cannot be opened: {str(error).rstrip('.')}.") from None
    return open_matches(name, matches, roles)


def _sides(spaces_of: Mapping[Any, Any]) -> dict[Any, str]:
    """Each is named as its agents are but for their numbers, or else as its first agent."""
    sides: dict[Any, str] = {}
    for agent, own in spaces_of.items():
        if agent not in sides:
            kin = [other for other, theirs in spaces_of.items() if theirs == own]
            stems = {str(each).rstrip("_0123456789") for each in kin}
            name = stems.pop() if len(stems) == 1 else ""
            sides |= dict.fromkeys(kin, name if name and name not in sides.values() else str(agent))
    return {agent: sides[agent] for agent in spaces_of}


class Parallel(Match):
    def __init__(self, name: str, env: Any) -> None:
        self.name, self.env, self._kinds = name, env, dict[str, Kind]()
        agents = env.possible_agents
        self._spaces = {a: (env.observation_space(a), env.action_space(a)) for a in agents}
        self.sides = _sides(self._spaces)

    def kind(self, side: str) -> Kind:
        """A side that plays at random may observe what no brain can."""
        if side not in self._kinds:
            agent = next(agent for agent, own in self.sides.items() if own == side)
            metadata = getattr(self.env, "metadata", {})
            self._kinds[side] = Kind(self.name, self._spaces[agent], metadata)
        return self._kinds[side]

    def reset(self, seed: int) -> None:
        self.gains, self.over = dict.fromkeys(self.sides, 0.0), {}
        self._seen: dict[Any, Any]
        self._infos: dict[Any, Any]
        self._seen, self._infos = self.env.reset(seed=seed) or ({}, {})  # Turns give nothing.

    def acting(self) -> list[Any]:
        return [agent for agent in self.env.agents if agent not in self.over]

    def seen(self, agent: Any) -> Seen:
        return self._seen[agent], self._infos.get(agent) or {}

    def at_random(self, agent: Any, dice: np.random.Generator) -> Any:
        space = self._spaces[agent][1]
        holders = (x for x in self.seen(agent) if isinstance(x, Mapping) and "action_mask" in x)
        mask = next(holders, {}).get("action_mask")
        if isinstance(space, spaces.Discrete):
            offered = np.flatnonzero(np.ones(space.n) if mask is None or not np.any(mask) else mask)
            return int(space.start + offered[dice.integers(len(offered))])
        space.seed(int(dice.integers(1 << 31)))
        return space.sample(mask if isinstance(mask, tuple | Mapping) else None)

    def step(self, actions: Mapping[Any, Any]) -> None:
        seen, rewards, terminated, truncated, self._infos = self.env.step(actions)
        self._seen = {**self._seen, **seen}
        self._note(rewards, terminated, truncated)

    def _note(self, rewards: Any, terminated: Any, truncated: Any) -> None:
        for agent, reward in rewards.items():
            self.gains[agent] += float(reward)
        for agent, has_ended in terminated.items():
            if has_ended or truncated.get(agent):
                self.over.setdefault(agent, bool(has_ended))

    def close(self) -> None:
        self.env.close()


class Turns(Parallel):
    def acting(self) -> list[Any]:
        env = self.env
        while env.agents and env.agent_selection in self.over:
            self._seen[env.agent_selection] = env.observe(env.agent_selection)
            env.step(None)
        return [env.agent_selection] if env.agents else []

    def seen(self, agent: Any) -> Seen:
        if agent in self._seen:
            return self._seen[agent], {}
        return self.env.observe(agent), self.env.infos.get(agent) or {}

    def step(self, actions: Mapping[Any, Any]) -> None:
        env = self.env
        env.step(*actions.values())
        self._note(env.rewards, env.terminations, env.truncations)
