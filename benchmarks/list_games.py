"""Teachers that pick an item, and a game of dodging, for the benchmark of lists."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from random import Random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

State = dict[str, Any]
MOST_MOVERS = 20
_MOVES = (0, 1, -1, 1j, -1j)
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
    """Movers cross a square, from one side roughly toward the player. Each hit costs 1.

    With `slots`, it observes them sorted from the nearest on, and padded with zeros. Places and
    speeds are complex numbers, which keeps a step short.
    """

    def __init__(self, slots: bool = False, rate: float = 0.3, speed: float = 0.04) -> None:
        self.slots, self.rate, self.speed = slots, rate, speed
        movers = spaces.Sequence(spaces.Box(-3, 3, (4,)), stack=True)
        self.observation_space = spaces.Dict({"movers": movers, "place": spaces.Box(-1, 1, (2,))})
        if slots:
            self.observation_space = spaces.Box(-3, 3, (2 + 5 * MOST_MOVERS,))
        self.action_space = spaces.Discrete(len(_MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, State]:
        self.dice, self.place, self.movers = Random(seed), 0j, list[tuple[complex, complex]]()
        return self._seen(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, State]:
        dice, moved = self.dice, self.place + 0.05 * _MOVES[action]
        self.place = moved if max(abs(moved.real), abs(moved.imag)) <= 1 else self.place
        inside = [(at + speed, speed) for at, speed in self.movers if abs(at) < 1.6]
        self.movers = [mover for mover in inside if abs(mover[0] - self.place) > 0.15]
        hits = len(inside) - len(self.movers)
        if dice.random() < self.rate and len(self.movers) < MOST_MOVERS:
            start = cmath.rect(1.55, dice.uniform(0, math.tau))
            way = self.place + complex(dice.gauss(0, 0.4), dice.gauss(0, 0.4)) - start
            self.movers.append((start, way / abs(way) * self.speed * dice.uniform(0.7, 1.3)))
        return self._seen(), -hits, False, False, {}

    def _seen(self) -> Any:
        place = np.array([self.place], np.complex64).view(np.float32)
        movers = [(at - self.place, speed) for at, speed in self.movers]
        if self.slots:
            movers.sort(key=lambda mover: abs(mover[0]))
        seen = np.array(movers, np.complex64).view(np.float32).reshape(-1, 4)
        if not self.slots:
            return {"movers": seen, "place": place}
        padded = np.zeros((MOST_MOVERS, 5), np.float32)
        padded[: len(seen), :4], padded[: len(seen), 4] = seen, 1
        return np.append(place, padded)


gymnasium.register("Dodge-v0", f"{__name__}:Dodge", max_episode_steps=300)
