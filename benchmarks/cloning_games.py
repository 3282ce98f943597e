"""Small games with scripted teachers, to record and then to put a clone into.

A game is a generator of one episode. It yields what the player perceives, what the teacher would
do, and the last step's reward; and is sent the controls, by column name.
"""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

Row = dict[str, Any]
Episode = Generator[tuple[Row, Row, float], Row, None]
MOVES = {"wait": (0, 0), "east": (1, 0), "west": (-1, 0), "north": (0, 1), "south": (0, -1)}
SIDES = {"left": -1, "stay": 0, "right": 1}


@dataclass(frozen=True)
class Game:
    episode: Callable[[np.random.Generator], Episode]
    outputs: tuple[str, ...]  # the overrides that name its output columns
    sampled: bool = False  # its teacher taps at random, so its clones play at temperature 1
    lag: str = "auto"


def cartpole(random: np.random.Generator, slips: float = 0.05) -> Episode:
    """Gymnasium's. The teacher knows both velocities, which the recording lacks."""
    import gymnasium

    env, reward, over = gymnasium.make("CartPole-v1"), 0.0, False
    state = env.reset(seed=int(random.integers(1 << 31)))[0]
    while not over:
        right = (state @ [0.1, 0.3, 3.0, 1.0] > 0) != (random.random() < slips)
        seen = {"x": float(state[0]), "angle": float(state[2])}
        taken = yield seen, {"push": "right" if right else "left"}, reward
        state, earned, fell, ended, _ = env.step(int(taken["push"] == "right"))
        reward, over = float(earned), fell or ended


def _toward(way: Any, axes: bool) -> Row:
    if axes:
        return dict(zip(("move_x", "move_y"), np.clip(way / 2, -1, 1).tolist(), strict=True))
    if np.abs(way).max() < 0.8:
        return {"move": "wait"}
    across, along = ("east" if way[0] > 0 else "west"), ("north" if way[1] > 0 else "south")
    return {"move": across if abs(way[0]) > abs(way[1]) else along}


def guard(
    random: np.random.Generator,
    patience: int = 40,
    unseen: str = "empty",
    relative: bool = False,
    axes: bool = False,
    beat: int = 0,
) -> Episode:
    """A thief shows for a few steps, and then hides on the spot or slips away. The guard goes to
    where it saw him, and after `patience` steps back to its post, where it earns a little. With
    a `beat`, it earns that by walking so far to either side of the post in turn."""
    reach = min(12, 2 + patience / 2)
    at, thief, known, shown = np.zeros((4, 2))
    post = np.array([beat, 0.0])
    lost_for, visible, hiding, reward = np.inf, 0, 0, 0.0
    for _ in range(500):
        if not visible and not hiding and random.random() < 1 / (patience + 10):
            thief, visible = random.uniform(-reach, reach, 2), int(random.integers(2, 6))
            hiding = visible + patience * int(random.random() < 0.7)
        lost_for += 1
        if visible:
            thief = thief + random.normal(0, 0.3, 2)
            known, lost_for, shown = thief, 0, thief - at * relative
        gone = {"empty": [None, None], "zeros": [0.0, 0.0], "stale": shown.tolist()}[unseen]
        seen: Row = {"x": at[0], "y": at[1]} | ({} if unseen == "empty" else {"sees": visible > 0})
        seen |= zip(("thief_x", "thief_y"), shown.tolist() if visible else gone, strict=True)
        taken = yield seen, _toward((known if lost_for <= patience else post) - at, axes), reward
        step = (taken["move_x"], taken["move_y"]) if axes else MOVES[taken["move"]]
        at = np.clip(at + step, -15, 15)
        visible, hiding = max(visible - 1, 0), max(hiding - 1, 0)
        arrived = np.hypot(*(at - post)) < 1.5
        reward, post = 0.02 * arrived * max(2 * beat, 1), -post if arrived else post
        found = hiding and not visible and np.hypot(*(at - thief)) < 1.5
        if found and random.random() < 6 / (patience + 6):
            reward, hiding = reward + patience / 10, 0


def shooter(
    random: np.random.Generator, lag: int = 12, keys: bool = False, automatic: bool = True
) -> Episode:
    """A ship with inertia follows a weaving target, at `lag` frames per 200 ms. The player reacts
    that late, with a shaky hand, and taps fire. A hit earns 1, and a miss costs 0.5."""
    tick, x, speed, target, drift = 0.2 / lag, 0.0, 0.0, random.uniform(-1, 1), 0.0
    gaps, shake, reward, heat, down = deque([0.0] * lag), 0.0, 0.0, 0.0, False
    for _ in range(50 * lag):
        gaps.append(target - x)
        gap = gaps.popleft()
        shake += (random.normal(0, 0.3) - shake) * 0.3
        steer = float(np.clip(4 * gap + shake, -1, 1))
        fire = random.random() < (0.2 if abs(gap) < 0.12 else 0.005)
        move = [*SIDES][1 + (steer > 0.3) - (steer < -0.3)] if keys else steer
        seen = {"x": x, "speed": speed, "target_x": target}
        taken = yield seen, {"move": move, "fire": fire}, reward
        reward, heat = 0.0, heat - tick
        if taken["fire"] and heat <= 0 and (automatic or not down):
            reward, heat = (1 if abs(target - x) < 0.12 else -0.5), 0.09
        down = taken["fire"]
        speed += ((SIDES[taken["move"]] if keys else taken["move"]) - speed) * min(12 * tick, 1)
        x = float(np.clip(x + speed * tick, -1.2, 1.2))
        drift = random.uniform(-0.4, 0.4) if random.random() < tick else drift
        jumps = random.random() < tick / 2 or abs(target) > 1
        target = random.uniform(-1, 1) if jumps else target + drift * tick


def pong(random: np.random.Generator, lag: int = 0) -> Episode:
    """The paddle is slower than the ball, so the teacher goes to where that will arrive."""
    paddle, reward, aims = 0.5, 0.0, deque([0.0] * lag)
    for _ in range(12):
        x, y, across = 1.0, random.uniform(0, 1), -random.uniform(0.025, 0.04)
        up = (random.uniform(0, 1) - y) * -across
        while x > 0:
            aims.append(y - up * x / across - paddle)
            aim = aims.popleft()
            move = [*SIDES][1 + (aim > 0.03) - (aim < -0.03)]
            taken = yield {"ball_x": x, "ball_y": y, "paddle": paddle}, {"move": move}, reward
            paddle = min(max(paddle + 0.015 * SIDES[taken["move"]], 0), 1)
            x, y = x + across, y + up
            reward = float(x <= 0 and abs(y - paddle) < 0.08)


def doors(random: np.random.Generator) -> Episode:
    """A sign flashes at the start of a corridor, and names the door to take at its end."""
    reward = 0.0
    for _ in range(15):
        side, length = str(random.choice(["left", "right"])), int(random.integers(10, 40))
        for distance in range(length, -1, -1):
            sign = side if distance > length - 2 else "blank"
            seen = {"sign": sign, "distance": distance, "torch": random.random()}
            taken = yield seen, {"move": "stay" if distance else side}, reward
            reward = -0.1 * (taken["move"] != "stay") if distance else float(taken["move"] == side)


def miner(random: np.random.Generator) -> Episode:
    """It rests from below 25 stamina until above 80. Each change of work wastes time."""
    stamina, resting, before, reward = random.uniform(30, 100), False, "dig", 0.0
    for _ in range(500):
        resting = stamina < 25 or (resting and stamina <= 80)
        seen = {"stamina": stamina, "ore": random.random()}
        work = (yield seen, {"work": "rest" if resting else "dig"}, reward)["work"]
        reward, before = 0.1 * (work == "dig" and stamina > 15) - (work != before), work
        stamina = min(max(stamina + random.normal(-1 if work == "dig" else 1.5, 2), 0), 100)


def grenadier(random: np.random.Generator) -> Episode:
    """It throws at a near enemy, but not within 25 steps of the last throw: that is a waste."""
    grenades, waited, distance, reward = 60, 99, 10.0, 0.0
    for _ in range(500):
        ready = distance < 10 and waited >= 25
        seen = {"grenades": grenades, "distance": distance}
        taken = yield seen, {"throw": ready and grenades > 0}, reward
        thrown = bool(taken["throw"] and grenades)
        reward, waited = thrown * (1.0 if ready else -0.3), 0 if thrown else waited + 1
        grenades, distance = grenades - thrown, distance + random.normal((9 - distance) / 10, 1.5)


_MOVE, _STICK = ("task.target=move",), ("task.axes=[move_x,move_y]",)
_SHIP, _KEYS = ("task.axes=[move]", "task.buttons=[fire]"), (*_MOVE, "task.buttons=[fire]")
GAMES = {
    "cartpole": Game(cartpole, ("task.target=push",)),
    "guard": Game(guard, _MOVE),
    "shooter": Game(shooter, _SHIP, sampled=True),
}
VARIANTS = {
    "cartpole-flawless": Game(partial(cartpole, slips=0), ("task.target=push",)),
    "cartpole-flawless-late": Game(partial(cartpole, slips=0), ("task.target=push",), lag="-1"),
    "guard-5-zeros": Game(partial(guard, patience=5, unseen="zeros"), _MOVE),
    "guard-200-stale": Game(partial(guard, patience=200, unseen="stale"), _MOVE),
    "guard-relative": Game(partial(guard, unseen="zeros", relative=True), _MOVE),
    "guard-relative-axes": Game(partial(guard, relative=True, axes=True), _STICK),
    "guard-patrol": Game(partial(guard, patience=20, unseen="zeros", beat=8), _MOVE),
    "shooter-keys": Game(partial(shooter, lag=6, keys=True), _KEYS, sampled=True),
    "shooter-single-shots": Game(partial(shooter, lag=4, automatic=False), _SHIP, sampled=True),
    "pong": Game(pong, _MOVE),
    "pong-laggy": Game(partial(pong, lag=4), _MOVE),
    "doors": Game(doors, _MOVE),
    "miner": Game(miner, ("task.target=work",)),
    "grenadier": Game(grenadier, ("task.buttons=[throw]",)),
}
