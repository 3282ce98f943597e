"""The reward after a fixed number of steps, with no other setting. Hopper needs
`pip install "gymnasium[mujoco]"`."""

from __future__ import annotations

import argparse
from statistics import median

from benchmarks.playing import ours

AIMS = {  # steps, and the reward to reach in them
    "Pendulum-v1": (2000, -200),
    "LunarLanderContinuous-v3": (25_000, 200),
    "BipedalWalker-v3": (120_000, 290),
    "Hopper-v5": (60_000, 3000),
}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench replay", description=__doc__)
    parser.add_argument("envs", nargs="*", default=list(AIMS), help=", ".join(AIMS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--learner", default="auto")
    options = parser.parse_args(arguments)
    ours("Pendulum-v1", "train.steps=300")  # The kernels are compiled once, and then cached.
    for env in options.envs:
        steps, aim = AIMS[env]
        given = f"train.steps={steps}", f"train.learner={options.learner}"
        runs = [ours(env, *given, f"seed={seed}") for seed in range(options.seeds)]
        seconds, _, rewards = zip(*runs, strict=True)
        print(
            f"{env}, {steps:,} steps: {sum(x >= aim for x in rewards)} of {len(runs)} reach {aim}: "
            f"{', '.join(f'{x:.0f}' for x in rewards)}; in all {median(seconds):.0f} s of CPU",
            flush=True,
        )
