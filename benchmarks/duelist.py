"""The duel's table with open cells, after play, beside the same table with each fixed choice.
All play the same fresh matches."""

from __future__ import annotations

import argparse
import itertools
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import npcbrain
from npcbrain import Brain
from npcbrain.brain.fields import Doubles
from npcbrain.brain.rows import Cell
from npcbrain.envs import open_game
from npcbrain.envs.playing import margin, play

TASK = Path(__file__).parents[1] / "examples/duel/duelist.yaml"
ENV = "npcbrain/ArmedDuel-v0"
FIRST_MATCH = 1_000_000  # No run plays the matches of these seeds.


def fixed_tables(brain: Brain) -> dict[str, Brain]:
    """With one of its actions in each open cell, in all ways."""
    table, names, found = brain.record.rows, brain.output_names, {}
    assert table
    for choice in itertools.product(*(row.then[0].actions or () for row in table.rows)):
        pairs = list(zip(table.rows, choice, strict=True))
        rows = [row.model_copy(update={"then": (Cell(actions=(one,)),)}) for row, one in pairs]
        closed = {"rows": table.model_copy(update={"rows": tuple(rows)}), "sample": False}
        label = ", ".join(names[one] for row, one in pairs if row.then[0].is_open)
        found[label] = Brain(brain.record.model_copy(update=closed))
    return found


def wins(brain: Brain, matches: int) -> Doubles:
    with open_game(ENV, 200, 0) as game:
        return play(game, brain, matches, FIRST_MATCH).rewards


def percent(values: Doubles) -> str:
    return f"{100 * values.mean():.1f} ± {100 * margin(values):.1f}"


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench duelist", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--matches", type=int, default=4000)
    parser.add_argument("overrides", nargs="*", help="such as train.steps=null")
    options = parser.parse_args(arguments)
    fixed: dict[str, Doubles] = {}
    print(f"Wins in {options.matches:,} matches, in % with the 95% interval")
    for seed in range(options.seeds):
        with TemporaryDirectory() as folder:
            began = time.process_time()
            run = npcbrain.train(TASK, [f"seed={seed}", *options.overrides], folder)
            seconds = time.process_time() - began
        if not fixed:
            for label, table in fixed_tables(run.brain).items():
                fixed[label] = wins(table, options.matches)
                print(f"  always {label}: {percent(fixed[label])}", flush=True)
        learned, best = wins(run.brain, options.matches), max(fixed.values(), key=sum)
        print(
            f"  seed {seed}: {percent(learned)}, which is {percent(learned - best)} above the best "
            f"of those; {run.metrics['steps']:,} steps in {seconds:.0f} s of CPU. The run's "
            f"verdict: {run.metrics['verdict']}",
            flush=True,
        )
