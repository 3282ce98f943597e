"""Test accuracy with the default settings, beside peers that get the same CPU time to search."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import npcbrain
from benchmarks import peers
from benchmarks.peers import Table

PROTOTYPES = ["model=competitive", "model.units_per_action=20"]
IN_TIME_ORDER = ("pacman", "wall")
SEARCHERS = {
    "MLP, searched": (peers.net, peers.net_settings),
    "boosting, searched": (peers.boosting, peers.boosting_settings),
}


@dataclass(frozen=True)
class Result:
    accuracy: float
    seconds: float
    size: int | None = None  # our weights, or the settings that a peer tried


def measure_ours(train: Path, test: Table, seed: int, overrides: list[str]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        brain = npcbrain.train(train, [f"seed={seed}", *overrides], folder).brain
        seconds = time.process_time() - began
    taken = [brain.decide(state).action for state in test.inputs.iter_rows(named=True)]
    return Result(float(np.mean(test.answers == taken)), seconds, brain.record.weight_count)


def measure_peers(
    train: Table, test: Table, in_time_order: bool, seed: int, seconds: float
) -> dict[str, Result]:
    results = {}
    parts = peers.folds(train, in_time_order, seed)
    for name, (make, settings) in SEARCHERS.items():
        began = time.process_time()
        best, tried = peers.search(make(train, seed), settings(train, seed), train, parts, seconds)
        spent = time.process_time() - began
        results[name] = Result(best.score(test.inputs, test.answers), spent, tried)
    began = time.process_time()
    plain = peers.fit(peers.net(train, seed), train.inputs, train.answers)
    spent = time.process_time() - began
    return results | {"MLP, defaults": Result(plain.score(test.inputs, test.answers), spent)}


def print_row(table: str, learner: str, runs: list[Result], unit: str) -> None:
    median = 100 * statistics.median(run.accuracy for run in runs)
    each = ", ".join(f"{100 * run.accuracy:.1f}" for run in runs)
    seconds = statistics.median(run.seconds for run in runs)
    sizes = " / ".join(f"{run.size:,}" for run in runs if run.size)
    cells = [table, learner, f"{median:.1f}", each, f"{seconds:.1f}", sizes and f"{sizes} {unit}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(name: str, file: Path, seeds: range, with_peers: bool) -> None:
    train, test = Table.read(file), Table.read(file.with_name(f"{name}.test.csv"))
    ours = [measure_ours(file, test, seed, []) for seed in seeds]
    print_row(name, "npcbrain", ours, "weights")
    if not with_peers:
        return
    theirs = [
        measure_peers(train, test, name in IN_TIME_ORDER, seed, run.seconds)
        for seed, run in zip(seeds, ours, strict=True)
    ]
    for learner in theirs[0]:
        print_row(name, learner, [results[learner] for results in theirs], "tried")
    if name == "letter":
        prototypes = [measure_ours(file, test, seed, PROTOTYPES) for seed in seeds]
        print_row(name, "npcbrain, competitive, 20 units", prototypes, "weights")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench accuracy", description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="holds NAME.train.csv, NAME.test.csv"
    )
    parser.add_argument(
        "--seeds", type=int, default=3, help="the median is taken over seeds 0, 1, …"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these tables")
    parser.add_argument("--no-peers", action="store_true", help="just npcbrain's default run")
    options = parser.parse_args(argv)
    tables = {
        p.name.removesuffix(".train.csv"): p for p in sorted(options.data.rglob("*.train.csv"))
    }
    names = [name for name in tables if name in (options.only or tables)]
    if not names:
        parser.error(f"{options.data} holds no such NAME.train.csv")
    with tempfile.TemporaryDirectory() as folder:  # Imports and compiling count for nobody.
        npcbrain.train(None, ["task=npc_decision", "model=mlp"], folder)
    print("| table | learner | test accuracy, % | each seed | CPU s | each seed |")
    print("|---|---|--:|---|--:|---|")
    with threadpool_limits(1):
        for name in names:
            compare(name, tables[name], range(options.seeds), not options.no_peers)
