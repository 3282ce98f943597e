"""The duel as a Gymnasium environment, in which the agent is the NPC."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from npcbrain.brain.fields import Indices
from npcbrain.games.duel.players import scripted_players
from npcbrain.games.duel.rules import ACTIONS, FULL_AMMO, NPC_HEALTH, Match

ENV_ID = "npcbrain/Duel-v0"


class DuelEnv(gymnasium.Env[Indices, np.int64]):
    """Observes `[health, knife, gun, ammo]` and takes an index into `ACTIONS`.

    A step lasts until the NPC's next decision. The reward is the health that the player lost less
    the health that the NPC lost. `player` names a scripted player; by default each match draws one.
    """

    def __init__(self, player: str | None = None) -> None:
        self.observation_space = spaces.MultiDiscrete([NPC_HEALTH + 1, 2, 2, FULL_AMMO + 1])
        self.action_space = spaces.Discrete(len(ACTIONS))
        self._players = list(scripted_players(player).values())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Indices, dict[str, Any]]:
        super().reset(seed=seed)
        self._player = self._players[self.np_random.integers(len(self._players))]
        self.match = Match(self.np_random)
        return self._observe()

    def step(self, action: np.int64) -> tuple[Indices, float, bool, bool, dict[str, Any]]:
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

    def _observe(self) -> tuple[Indices, dict[str, Any]]:
        state = self.match.state
        mask = np.array([state.allows(action) for action in ACTIONS], np.int8)
        return np.array(state, np.int64), {"action_mask": mask, "winner": self.match.winner}


gymnasium.register(ENV_ID, entry_point=f"{__name__}:DuelEnv")
