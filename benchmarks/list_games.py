"""Teachers that pick an item, and a game of dodging, for the benchmark of lists."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

State = dict[str, Any]
MOST_MOVERS = 20
_MOVES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
_ARMOUR = {"cloth": 1.0, "mail": 1.6, "plate": 2.5}

# The item with the least of each is picked.
TEACHERS: dict[str, Callable[[State, State], float]] = {
    "the nearest": lambda me, it: it["distance"],
    "the quickest kill": lambda me, it: it["distance"] / 4 + it["hp"] / 15,
    "the most threat for its hit points": lambda me, it: -it["threat"] / (it["hp"] + 20),
    "the softest, by its armour": lambda me, it: (it["hp"] + 10) * _ARMOUR[it["armour"]],
    "the nearest to its own range": lambda me, it: abs(it["distance"] - me["range"]),
    "the weakest, or when hurt the nearest": lambda me, it: it["distance" if me["hurt"] else "hp"],
}


def skirmish(dice: Random, least: int, most: int) -> State:
    """Each teacher heeds only some of it."""
    enemies = [
        {
            "distance": round(dice.uniform(0, 30), 2),
            "hp": dice.randint(1, 100),
            "threat": round(dice.uniform(0, 10), 2),
            "armour": dice.choice(list(_ARMOUR)),
        }
        for _ in range(dice.randint(least, most))
    ]
    return {"range": round(dice.uniform(5, 20), 2), "hurt": dice.random() < 0.4, "enemies": enemies}


def taught(teacher: str, state: State) -> list[int]:
    """All items that are best."""
    keys = [TEACHERS[teacher](state, item) for item in state["enemies"]]
    return [index for index, key in enumerate(keys) if key == min(keys)]


class Dodge(gymnasium.Env[Any, Any]):
    """Movers cross a square, from one side toward the player. Each step lived earns 1.

    With `slots`, it observes them sorted from the nearest on, and padded with zeros.
    """

    def __init__(self, slots: bool = False, rate: float = 0.3, speed: float = 0.035) -> None:
        self.slots, self.rate, self.speed = slots, rate, speed
        movers = spaces.Sequence(spaces.Box(-3, 3, (4,)), stack=True)
        self.observation_space = spaces.Dict({"movers": movers, "place": spaces.Box(-1, 1, (2,))})
        if slots:
            self.observation_space = spaces.Box(-3, 3, (2 + 5 * MOST_MOVERS,))
        self.action_space = spaces.Discrete(len(_MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, State]:
        super().reset(seed=seed)
        self.place, self.movers = np.zeros(2), np.zeros((0, 4))  # x, y and their speeds
        return self._seen(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, State]:
        dice = self.np_random
        self.place = (self.place + 0.05 * _MOVES[action]).clip(-1, 1)
        self.movers[:, :2] += self.movers[:, 2:]
        self.movers = self.movers[np.abs(self.movers[:, :2]).max(axis=1) < 1.3]
        if dice.random() < self.rate and len(self.movers) < MOST_MOVERS:
            start = dice.permutation([dice.choice([-1.25, 1.25]), dice.uniform(-1, 1)])
            way = self.place + dice.normal(0, 0.5, 2) - start
            velocity = way / np.hypot(*way) * self.speed * dice.uniform(0.7, 1.3)
            self.movers = np.vstack([self.movers, [*start, *velocity]])
        is_hit = bool((np.hypot(*(self.movers[:, :2] - self.place).T) < 0.1).any())
        return self._seen(), 1.0, is_hit, False, {}

    def _seen(self) -> Any:
        movers = (self.movers - [*self.place, 0, 0]).astype(np.float32)
        if not self.slots:
            return {"movers": movers, "place": self.place.astype(np.float32)}
        padded = np.zeros((MOST_MOVERS, 5), np.float32)
        padded[: len(movers), :4] = movers[np.hypot(*movers[:, :2].T).argsort()]
        padded[: len(movers), 4] = 1
        return np.append(self.place.astype(np.float32), padded)


gymnasium.register("Dodge-v0", Dodge, max_episode_steps=500)
