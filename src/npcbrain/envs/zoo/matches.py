"""One PettingZoo environment, of turns or in parallel, behind one interface."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from npcbrain.brain.errors import UserError

Seen = tuple[Any, Mapping[str, Any]]  # an observation and its info


class Parallel:
    """`acting` are the agents who must move now, and `gains` sums each one's rewards. `over` has
    those whose episode has ended, and whether it was terminated."""

    in_turns = False
    _seen: dict[Any, Any]
    _infos: dict[Any, Any]

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self, seed: int) -> None:
        self.gains, self.over = dict.fromkeys(self.env.possible_agents, 0.0), dict[Any, bool]()
        # A game of turns gives nothing.
        self._seen, self._infos = self.env.reset(seed=seed) or ({}, {})

    @property
    def acting(self) -> list[Any]:
        return [agent for agent in self.env.agents if agent not in self.over]

    def seen(self, agent: Any) -> Seen:
        return self._seen[agent], self._infos.get(agent) or {}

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


class Turns(Parallel):
    in_turns = True

    @property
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


def match_maker(name: str, module: str, kwargs: Mapping[str, Any]) -> Callable[[], Parallel]:
    def make(kind: type[Parallel], constructor: Any) -> Parallel:
        try:
            return kind(constructor(**kwargs))
        except (TypeError, ValueError, AssertionError, ImportError) as error:
            raise UserError(f"The game {name} cannot be opened: {error}") from None

    try:
        found = import_module(module)
    except (ImportError, ValueError, TypeError) as error:
        raise UserError(f"The game {name} cannot be opened: {error}.") from None
    for kind, attribute in ((Parallel, "parallel_env"), (Turns, "env")):
        if callable(constructor := getattr(found, attribute, None)):
            return partial(make, kind, constructor)
    raise UserError(f"The module of {name} has neither parallel_env() nor env().")
