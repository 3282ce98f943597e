"""Learning by play with no settings given, beside stable-baselines3's PPO with its zoo's settings.

Each run is a process of its own on one thread, and its whole CPU time counts. The peer needs
`pip install stable-baselines3` and `pip install --no-deps rl-zoo3`.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.playing_peer import FIRST_SEED
from npcbrain import Brain, UserError
from npcbrain.envs import open_game
from npcbrain.envs.playing import play

TARGETS = {
    "CartPole-v1": 475,
    "Acrobot-v1": -100,
    "Pendulum-v1": -200,
    "LunarLander-v3": 200,
    "LunarLanderContinuous-v3": 200,
}


def timed(*arguments: object) -> tuple[float, Any]:
    """The CPU seconds of a Python process, and the JSON that it prints."""
    before, env = sum(os.times()[2:4]), os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(f"{' '.join(command)} failed:\n{done.stderr}")
    return sum(os.times()[2:4]) - before, json.loads(done.stdout)


def ours(env: str, *overrides: str) -> tuple[float, int, float]:
    """CPU seconds, steps, and the saved brain's mean reward in 100 fresh episodes."""
    with TemporaryDirectory() as folder:
        command = "-m", "npcbrain", "train", f"env={env}", f"hydra.run.dir={folder}", "--json"
        seconds, metrics = timed(*command, *overrides)
        with open_game(env, 100, 0) as game:
            return seconds, metrics["steps"], play(game, Brain.load(folder), 100, FIRST_SEED).mean


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench playing", description=__doc__)
    parser.add_argument("envs", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peer-seeds", type=int, default=1, help="a run takes up to 20 minutes")
    parser.add_argument("--briefly", action="store_true", help="stops the peer at the target")
    options = parser.parse_args(arguments)
    if options.peer_seeds and not all(map(find_spec, ("stable_baselines3", "rl_zoo3"))):
        raise UserError("The peer is not installed: see --help, or add --peer-seeds 0.")

    ours("CartPole-v1", "train.steps=64")  # The kernels are compiled once, and then cached.
    start_up = timed("-c", "import npcbrain.cli.launch, npcbrain.training.reinforce.run; print(0)")
    print(f"Our times include {start_up[0]:.1f} s of imports, all evaluations and the report.")
    for env in options.envs:
        runs = [ours(env, f"seed={seed}") for seed in range(options.seeds)]
        seconds, steps, rewards = zip(*runs, strict=True)
        passed = sum(reward >= TARGETS[env] for reward in rewards)
        print(f"{env}: {passed} of {len(runs)} seeds reach {TARGETS[env]}")
        print(f"  rewards  {', '.join(f'{reward:.0f}' for reward in rewards)}")
        print(f"  steps    {', '.join(f'{count:,}' for count in steps)}")
        print(
            f"  CPU      {', '.join(f'{s:.1f}' for s in seconds)} s; median {median(seconds):.1f}"
        )
        for seed in range(options.peer_seeds):
            brief = ["briefly"] * options.briefly
            peer = timed("-m", "benchmarks.playing_peer", env, seed, TARGETS[env], *brief)[1]
            first = f"after {peer['reached']:.1f} s" if "reached" in peer else "never"
            print(
                f"  peer     {peer['mean_reward']:.0f} in {peer['seconds']:.1f} s, of which "
                f"{peer['start_up']:.1f} s start-up; first at the target {first}"
            )
        sys.stdout.flush()
