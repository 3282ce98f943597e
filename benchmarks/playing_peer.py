"""stable-baselines3's PPO with its zoo's settings, in a process of its own. Prints one JSON line.

python -m benchmarks.playing_peer ENV SEED TARGET [briefly]
"""

from __future__ import annotations

import json
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import yaml

CHECKS = 40  # per run, of whether the target is reached; they are off the clock
FIRST_SEED = 1_000_000


def zoo_settings(env: str) -> dict[str, Any]:
    """The zoo is only read: importing it would need all of its dependencies."""
    zoo = find_spec("rl_zoo3")
    assert zoo and zoo.origin
    file = Path(zoo.origin).with_name("hyperparams") / "ppo.yml"
    settings: dict[str, Any] = yaml.safe_load(file.read_bytes())[env]
    for key, value in settings.items():
        if str(value).startswith("lin_"):
            settings[key] = lambda left, start=float(value[4:]): left * start
    return settings


def mean_reward(model: Any, env: str, episodes: int) -> float:
    games = [gymnasium.make(env) for _ in range(episodes)]
    seen = {game: game.reset(seed=FIRST_SEED + n)[0] for n, game in enumerate(games)}
    scaler, total = model.get_vec_normalize_env(), 0.0
    while seen:
        rows = np.array(list(seen.values()))
        actions = model.predict(scaler.normalize_obs(rows) if scaler else rows, deterministic=True)
        for game, action in zip(list(seen), actions[0], strict=True):
            seen[game], reward, terminated, truncated, _ = game.step(action)
            total += float(reward)
            if terminated or truncated:
                del seen[game]
    return total / episodes


def main(env: str, seed: int, target: float, briefly: bool) -> None:
    sb3 = import_module("stable_baselines3")
    import_module("torch").set_num_threads(1)
    settings = zoo_settings(env)
    steps = int(settings.pop("n_timesteps"))
    games = sb3.common.env_util.make_vec_env(env, settings.pop("n_envs"), seed)
    if settings.pop("normalize", False):
        games = sb3.common.vec_env.VecNormalize(games, gamma=settings["gamma"])
    model = sb3.PPO(env=games, seed=seed, device="cpu", **settings)
    result: dict[str, Any] = {"env": env, "seed": seed, "start_up": time.process_time()}
    aside, due = 0.0, steps / CHECKS

    def check(*_: Any) -> bool:
        nonlocal aside, due
        if model.num_timesteps >= due and "reached" not in result:
            began, due = time.process_time(), due + steps / CHECKS
            if all(mean_reward(model, env, episodes) >= target for episodes in (10, 100)):
                result.update(reached=began - aside, reached_steps=model.num_timesteps)
            aside += time.process_time() - began
        return not (briefly and "reached" in result)

    model.learn(steps, check)
    result.update(seconds=time.process_time() - aside, steps=model.num_timesteps)
    print(json.dumps(result | {"mean_reward": mean_reward(model, env, 100)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), "briefly" in sys.argv)
