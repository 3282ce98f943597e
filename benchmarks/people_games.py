"""Two games at 30 decisions a second, and scripted players with a person's flaws."""

from __future__ import annotations

import math
from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

Seen = Mapping[str, float]
FRAMES = 900  # of an episode


class Playable(gymnasium.Env[Any, Any]):
    """`own_action` is its player, who sees 4 to 10 frames late, holds a choice, lapses and errs."""

    metadata: dict[str, Any]
    still: ClassVar[Any]  # the action of doing nothing

    def __init__(self) -> None:
        count = len(self.metadata["input_names"])
        self.observation_space = spaces.Box(-np.inf, np.inf, (count,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.dice, self.hand = Random(seed), Random(f"player {seed}")
        self.past: list[Seen] = []
        self.lag, self.hold, self.held = 7, 0, self.still
        self.begin()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = self.move(action)
        return self._observe(), reward, False, False, {}

    def _observe(self) -> Any:
        self.past.append(self.truth())
        return np.array(self.sensed(), np.float32)

    def own_action(self) -> Any:
        hand = self.hand
        if hand.random() < 0.1:
            self.lag = min(max(self.lag + hand.choice((-1, 1)), 4), 10)
        self.hold -= 1
        if self.hold <= 0:
            wanted = self.intend(self.past[-1], self.past[max(len(self.past) - 1 - self.lag, 0)])
            if hand.random() < 0.004:
                self.hold = 15
            elif np.any(wanted != self.held):
                self.hold = hand.randint(3, 5)
            self.held = wanted
        return self.held

    def begin(self) -> None:
        raise NotImplementedError

    def move(self, action: Any) -> float:
        raise NotImplementedError

    def truth(self) -> Seen:
        raise NotImplementedError

    def sensed(self) -> list[float]:
        return list(self.past[-1].values())

    def intend(self, now: Seen, seen: Seen) -> Any:
        raise NotImplementedError


class Keeper(Playable):
    """A keeper stops shots that bounce off the walls: +1 or -1. The ball's sensor trembles."""

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "input_names": ["y", "ball_dy", "ball_x", "ball_vy"],
        "action_names": ["down", "stay", "up"],
    }
    action_space, still = spaces.Discrete(3), 1

    def begin(self) -> None:
        self.y = 0.0
        self._shoot()

    def _shoot(self) -> None:
        self.ball = [10.0, self.dice.uniform(-4, 4), self.dice.uniform(-0.1, 0.1)]

    def move(self, action: Any) -> float:
        self.y = min(max(self.y + 0.2 * (int(action) - 1), -5), 5)
        x, y, speed = self.ball
        self.ball = [x - 0.25, y + speed, -speed if abs(y + speed) > 5 else speed]
        if x > 0:
            return 0
        self._shoot()
        return 1 if abs(y - self.y) < 1 else -1

    def truth(self) -> Seen:
        x, y, speed = self.ball
        return {"y": self.y, "ball_dy": y - self.y, "ball_x": x, "ball_vy": speed}

    def sensed(self) -> list[float]:
        y, gap, x, speed = super().sensed()
        return [y, gap + self.dice.gauss(0, 0.3), x, speed]

    def intend(self, now: Seen, seen: Seen) -> Any:
        if self.hand.random() < 0.03:
            return self.hand.randrange(3)
        aim = seen["y"] + seen["ball_dy"] + 2.5 * seen["ball_vy"] * seen["ball_x"]
        gap = min(max(aim, -4.5), 4.5) - now["y"] + self.hand.uniform(-0.3, 0.3)
        return 1 if abs(gap) < 0.7 else 2 * (gap > 0)


class Racer(Playable):
    """A car steers along a winding road. It gains 1 a second, and loses 2 where it leaves it."""

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "input_names": ["offset", "heading", "bend", "bend_ahead"],
        "action_names": ["steer"],
    }
    action_space, still = spaces.Box(-1, 1), np.zeros(1, np.float32)

    def begin(self) -> None:
        self.time, self.offset, self.heading = 0, 0.0, 0.0
        self.waves = [(self.dice.uniform(0.01, 0.06), self.dice.uniform(0, 7)) for _ in range(3)]

    def _bend(self, ahead: int) -> float:
        return sum(math.sin(pace * (self.time + ahead) + start) for pace, start in self.waves) / 4

    def move(self, action: Any) -> float:
        self.heading += 0.03 * (float(action[0]) - self._bend(0)) + self.dice.gauss(0, 0.004)
        self.time, self.offset = self.time + 1, self.offset + 0.3 * self.heading
        if abs(self.offset) < 1:
            return 1 / 30
        self.offset = self.heading = 0.0
        return -2

    def truth(self) -> Seen:
        bends = {"bend": self._bend(0), "bend_ahead": self._bend(10)}
        return {"offset": self.offset, "heading": self.heading} | bends

    def intend(self, now: Seen, seen: Seen) -> Any:
        steer = seen["bend_ahead"] - 0.25 * seen["offset"] - 2.5 * seen["heading"]
        steer += self.hand.gauss(0, 0.6 if self.hand.random() < 0.03 else 0.12)
        return np.clip([steer], -1, 1).astype(np.float32)


for game in (Keeper, Racer):
    gymnasium.register(
        f"{game.__name__}-v0", f"{__name__}:{game.__name__}", max_episode_steps=FRAMES
    )
