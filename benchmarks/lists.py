"""Picks from 300 examples; dodging by play beside sorted, padded slots; and a decision in C."""

from __future__ import annotations

import argparse
import ctypes
import json
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import npcbrain
from benchmarks.inference import print_table
from benchmarks.list_games import TEACHERS, State, skirmish, taught
from benchmarks.passes import clocked, race
from benchmarks.workloads import ROWS
from npcbrain import Brain
from npcbrain.envs import open_game
from npcbrain.envs.playing import play
from npcbrain.export import export
from npcbrain.export.verify.runtime import call

DODGE = "benchmarks.list_games:Dodge-v0"
FIRST_EPISODE = 1_000_000  # No run plays the episodes of these seeds.
_LOOP = """#include "picker.h"
void run(const float *states, int count, float *results) {
    for (int i = 0; i < count; ++i) picker_decide(states + i * PICKER_INPUT_COUNT, results + i);
}
"""


def states(seed: str, count: int, least: int, most: int) -> list[State]:
    dice = Random(seed)
    return [skirmish(dice, least, most) for _ in range(count)]


def picker(teacher: str, seed: int, overrides: Sequence[str] = ()) -> tuple[Brain, float]:
    """From 300 examples with 1 to 6 items; and its seconds of CPU."""
    rows = [x | {"target": taught(teacher, x)[0]} for x in states(f"taught {seed}", 300, 1, 6)]
    with TemporaryDirectory() as folder:
        table, began = Path(folder, "picker.jsonl"), time.process_time()
        table.write_text("\n".join(map(json.dumps, rows)))
        brain = npcbrain.train(table, [f"seed={seed}", *overrides], Path(folder, "run")).brain
    return brain, time.process_time() - began


def picks_of(brain: Brain, given: list[State]) -> list[int | None]:
    return [
        brain.decide({name: x[name] for name in brain.input_names}).picks["target"] for x in given
    ]


def time_in_c(brain: Brain, counts: Sequence[int]) -> list[float]:
    """In ns, for each number of items."""
    with TemporaryDirectory() as folder:
        export(brain.record, "c", folder)
        Path(folder, "loop.c").write_text(_LOOP)
        call(["gcc", "-O2", "-shared", "-fPIC", "loop.c", "-o", "loop.so"], Path(folder))
        run, results = ctypes.CDLL(f"{folder}/loop.so").run, np.zeros(ROWS, np.float32)
        rows = [
            np.array([brain.raw_state(x) for x in states("timed", ROWS, n, n)], np.float32)
            for n in counts
        ]
        return race(*(clocked(run, own.ctypes, ROWS, results.ctypes) for own in rows), seconds=0.2)


def picking(seeds: int) -> None:
    usual, doubled, rows = states("fresh", 2000, 1, 6), states("doubled", 2000, 7, 12), []
    turned = [x | {"enemies": x["enemies"][::-1]} for x in doubled]
    for teacher in TEACHERS:
        figures, moved = [], 0
        for seed in range(seeds):
            brain, seconds = picker(teacher, seed)
            picks = [picks_of(brain, given) for given in (usual, doubled, turned)]
            right = [
                100
                * np.mean([pick in taught(teacher, x) for pick, x in zip(own, given, strict=True)])
                for own, given in zip(picks, (usual, doubled), strict=False)
            ]
            for x, one, other in zip(doubled, *picks[1:], strict=True):
                moved += x["enemies"][one] != x["enemies"][::-1][other]
            figures.append((*right, seconds, time_in_c(brain, [8])[0]))
        rows.append(
            [teacher, *(f"{median(x):.1f}" for x in zip(*figures, strict=True)), str(moved)]
        )
    print_table(["medians", "1-6 items, %", "7-12, %", "CPU s", "8 in C, ns", "order told"], rows)


def timing() -> None:
    counts, rows = (0, 1, 4, 8, 16), []
    for most in (16, 128):
        inputs = f"task.inputs={{range: {{}}, hurt: {{}}, enemies: {{type: list, max: {most}}}}}"
        sizes = "model.items=[32,16]", "model.hidden=[32]", "model.pool=max"
        brain, _ = picker("the quickest kill", 0, [inputs, *sizes])
        rows.append([f"max {most}", *(f"{ns:.0f}" for ns in time_in_c(brain, counts))])
    print_table([f"{brain.record.net} in C, ns", *(f"{n} items" for n in counts)], rows)


def dodging(seeds: int, steps: int) -> None:
    rows = []
    for slots in (True, False):
        for own in (steps // 2, steps):
            rewards, began = [], time.process_time()
            for seed in range(seeds):
                settings = [f"env={DODGE}", f"env_kwargs.slots={slots}", f"train.steps={own}"]
                with TemporaryDirectory() as folder:
                    brain = npcbrain.train(None, [*settings, f"seed={seed}"], folder).brain
                with open_game(DODGE, 50, 0, kwargs={"slots": slots}) as game:
                    rewards.append(play(game, brain, 200, FIRST_EPISODE).rewards.mean())
            label = f"{'sorted slots' if slots else 'a list'}, {own:,} steps"
            seconds = (time.process_time() - began) / seeds
            rows.append([label, ", ".join(f"{x:.1f}" for x in rewards), f"{seconds:.0f}"])
    print_table(["dodging", "reward in 200 fresh episodes, by seed", "CPU s"], rows)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench lists", description=__doc__)
    parser.add_argument("part", nargs="?", choices=["picking", "timing", "dodging"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=400_000, help="of dodging")
    options = parser.parse_args(arguments)
    if options.part in (None, "picking"):
        picking(options.seeds)
    if options.part in (None, "timing"):
        timing()
    if options.part in (None, "dodging"):
        dodging(options.seeds, options.steps)
