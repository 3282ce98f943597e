"""The duel as a Gymnasium environment, in which the agent is the NPC."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from npcbrain.games.duel import field
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.players import scripted_players
from npcbrain.games.duel.rules import (
    ACTIONS,
    FULL_AMMO,
    NPC_HEALTH,
    PLAYER_HEALTH,
    SIGNALS,
    Match,
    State,
)

ENV_ID = "npcbrain/Duel-v0"


class DuelEnv(gymnasium.Env[Any, np.int64]):
    """Observes `[health, knife, gun, ammo]` and takes an index into `ACTIONS`.

    A step lasts until the NPC's next decision. The reward is the health that the player lost less
    the health that the NPC lost. `player` names a scripted player; by default each match draws one.
    """

    def __init__(self, player: str | None = None) -> None:
        self.observation_space = spaces.MultiDiscrete([NPC_HEALTH + 1, 2, 2, FULL_AMMO + 1])
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.metadata = {"render_modes": [], "input_names": State._fields, "action_names": ACTIONS}
        self._players = list(scripted_players(player).values())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._player = self._players[self.np_random.integers(len(self._players))]
        self.match = Match(self.np_random)
        return self._observe()

    def step(self, action: np.int64) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        match = self.match
        lead = match.npc.health - match.player.health
        while match.winner is None:
            match.tick(self._player(match), ACTIONS[action])
            if match.decision_due:
                break
        reward = float(match.npc.health - match.player.health - lead)
        terminated = not (match.npc.health and match.player.health)
        observation, info = self._observe()
        return observation, reward, terminated, match.winner is not None and not terminated, info

    def own_action(self) -> int:
        """The built-in NPC's, for `npcbrain record`."""
        return ACTIONS.index(self._npc.action(self.match.signals))

    @cached_property
    def _npc(self) -> Npc:
        return Npc.load()

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        state = self.match.state
        mask = np.array([state.allows(action) for action in ACTIONS], np.int8)
        return np.array(state, np.int64), {"action_mask": mask, "winner": self.match.winner}


class DuelToWin(DuelEnv):
    """It also observes `distance` and `player_health`, and the only reward is 1 for a win. So the
    mean reward is the win rate."""

    def __init__(self, player: str | None = None) -> None:
        super().__init__(player)
        self.metadata["input_names"] = SIGNALS
        farthest = math.ceil(math.hypot(field.WIDTH, field.HEIGHT) / field.METRE)
        distance, health = spaces.Box(0, farthest), spaces.MultiDiscrete([PLAYER_HEALTH + 1])
        self.observation_space = spaces.Tuple([self.observation_space, distance, health])

    def step(self, action: np.int64) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = super().step(action)
        return observation, float(info["winner"] == "npc"), terminated, truncated, info

    def _observe(self) -> tuple[Any, dict[str, Any]]:
        (state, info), signals = super()._observe(), self.match.signals
        distance, health = signals["distance"], signals["player_health"]
        return (state, np.array([distance], np.float32), np.array([health], np.int64)), info


class ArmedDuel(DuelToWin):
    """The NPC always has both weapons, so in every match it has something to choose."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.match.knife = self.match.gun = 1
        return self._observe()


gymnasium.register(ENV_ID, entry_point=f"{__name__}:DuelEnv")
gymnasium.register("npcbrain/DuelToWin-v0", entry_point=f"{__name__}:DuelToWin")
gymnasium.register("npcbrain/ArmedDuel-v0", entry_point=f"{__name__}:ArmedDuel")
