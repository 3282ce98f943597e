"""A game in one process and in two, in turns: the seconds in which a run learns."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import npcbrain
from npcbrain.brain.storage import CHECKPOINT_FILE, CONFIG_FILE

CHASE = f"godot:{Path(__file__).parents[1] / 'examples/godot/chase/chase.tscn'}"


def seconds(env: str, overrides: list[str]) -> tuple[float, float]:
    """From its settings being written to its last checkpoint; and of the whole run."""
    with TemporaryDirectory() as folder:
        began = time.perf_counter()
        npcbrain.train(None, [f"env={env}", *overrides], folder)
        first, last = (
            Path(folder, name).stat().st_mtime for name in (CONFIG_FILE, CHECKPOINT_FILE)
        )
        return last - first, time.perf_counter() - began


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench processes", description=__doc__)
    parser.add_argument("env", nargs="?", default=CHASE)
    parser.add_argument("overrides", nargs="*", default=["train.steps=200000"])
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args(arguments)
    seconds("CartPole-v1", ["train.steps=300"])  # Torch and the kernels load.
    turns = [
        [seconds(options.env, [*options.overrides, f"train.processes={n}"]) for n in (1, 2)]
        for _ in range(options.turns)
    ]
    for part, name in enumerate(("learning", "the whole run")):
        one, two = (median(turn[n][part] for turn in turns) for n in range(2))
        print(f"{name}: {one:.1f} s in one process, {two:.1f} s in two: {one / two:.2f}×")
