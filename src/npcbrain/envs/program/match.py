"""A program with several agents. Each fault is a ValueError, as in `opening.py`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from npcbrain.brain.errors import listing
from npcbrain.envs.kind import Seen
from npcbrain.envs.matches import Match
from npcbrain.envs.program.link import LineLink
from npcbrain.envs.program.opening import Opening, outcome


def read_policies(game: str, line: Mapping[str, Any]) -> tuple[dict[str, Opening], dict[str, str]]:
    """From its first line: each policy, and the policy of each agent."""
    policies = line["policies"]
    if not (isinstance(policies, dict) and policies):
        raise ValueError("must give its `policies` by name, each with a task's fields.")
    agents = line.get("agents") or {name: name for name in policies}
    if not isinstance(agents, dict) or set(map(str, agents.values())) != set(policies):
        raise ValueError(f"must map its `agents` to all of its policies: {listing(policies)}.")
    kinds = {name: Opening(game, fields) for name, fields in policies.items()}
    return kinds, {agent: str(policy) for agent, policy in agents.items()}


class ProgramMatch(Match):
    def __init__(self, link: LineLink, kinds: dict[str, Opening], sides: dict[str, str]) -> None:
        self._link, self._kinds, self.sides = link, kinds, sides
        self._is_asked = False

    def kind(self, side: str) -> Opening:
        return self._kinds[side]

    def reset(self, seed: int) -> None:
        if self._is_asked:
            self.acting()
        self.gains, self.over = dict.fromkeys(self.sides, 0.0), {}
        self._seen: dict[str, Seen] = {}
        self._ask({"reset": seed % (1 << 31)})

    def step(self, actions: Mapping[Any, Any]) -> None:
        self._ask({"controls": actions})

    def _ask(self, message: dict[str, Any]) -> None:
        self._link.send(message)
        self._is_asked = True

    def acting(self) -> list[Any]:
        if self._is_asked:
            self._is_asked = False
            with self._link.checking():
                self._acting = self._read(self._link.receive())
        return self._acting

    def _read(self, message: Mapping[str, Any]) -> list[str]:
        """An agent that is given inputs is to act, unless its episode has ended."""
        given, (_, all_terminated, all_truncated) = message.get("agents"), outcome(message)
        given = {} if given == [] else given  # as Lua may write it
        if not (isinstance(given, dict) and all(isinstance(x, dict) for x in given.values())):
            raise ValueError(f"answered with {message!r:.80}, which has no `agents` by name.")
        if unknown := given.keys() - self.sides.keys():
            raise ValueError(f"spoke of {min(unknown)!r:.80}, which is none of its agents.")
        for agent, side in self.sides.items():
            own = given.get(agent, {})
            reward, terminated, truncated = outcome(own)
            self.gains[agent] += reward
            if "inputs" in own:
                self._seen[agent] = self._kinds[side].read(own)
            if terminated or truncated or all_terminated or all_truncated:
                self.over.setdefault(agent, terminated or all_terminated)
        acting = [x for x, own in given.items() if "inputs" in own and x not in self.over]
        if not acting and not self.over:
            raise ValueError("gave no agent its `inputs`, and ended no episode.")
        return acting

    def seen(self, agent: Any) -> Seen:
        return self._seen[agent]

    def close(self) -> None:
        self._link.close()
