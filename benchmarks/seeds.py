"""How many seeds fit all rows of the NPC's table, with restarts and without."""

import argparse
import tempfile

import npcbrain


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench seeds", description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("overrides", nargs="*", help="such as model=competitive")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            npcbrain.train(None, ["task=npc_decision", f"seed={seed}", *options.overrides], folder)
            for seed in range(options.seeds)
        ]
    starts = [run.metrics["starts"] for run in runs if run.metrics["train_accuracy"] == 1]
    print(
        f"{len(starts)} of {len(runs)} seeds fit all rows; {starts.count(1)} at the first start, "
        f"and none took more than {max(starts, default=0)} starts."
    )
