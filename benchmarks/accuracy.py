"""Test accuracy with the default settings, beside scikit-learn's `MLPClassifier` with its own."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

import npcbrain
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.record import Record
from npcbrain.brain.scoring import score
from npcbrain.tasks.tables.states import read_labelled

PROTOTYPES = ["model=competitive", "model.units_per_action=20"]


def peer_features(record: Record, train: Floats, states: Floats) -> Doubles:
    """Numbers standardised by the training rows, and categories one-hot."""
    columns: list[Any] = []
    for spec, seen, column in zip(record.inputs, train.T, states.T, strict=True):
        if spec.values:
            columns += [column == code for code in range(len(spec.values))]
        else:
            columns.append((column - seen.mean()) / (seen.std() or 1))
    return np.column_stack(columns).astype(np.float64)


def measure(train: Path, test: Path, seed: int, overrides: list[str]) -> tuple[float, ...]:
    """Our accuracy, seconds and weights, then the peer's accuracy and seconds."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        brain = npcbrain.train(train, [f"seed={seed}", *overrides], folder).brain
        seconds = time.process_time() - began
    seen, answers = read_labelled(brain.record, train)
    states, targets = read_labelled(brain.record, test)
    ours = score(brain, states, targets)["accuracy"]
    if overrides:
        return ours, seconds, brain.record.weight_count
    began = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It rarely converges within its default 200 epochs.
        peer = MLPClassifier(random_state=seed).fit(
            peer_features(brain.record, seen, seen), answers
        )
    peer_seconds = time.process_time() - began
    return (
        ours,
        seconds,
        brain.record.weight_count,
        peer.score(peer_features(brain.record, seen, states), targets),
        peer_seconds,
    )


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench accuracy", description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="holds NAME.train.csv, NAME.test.csv"
    )
    parser.add_argument(
        "--seeds", type=int, default=3, help="the median is taken over seeds 0, 1, …"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="just these tables")
    options = parser.parse_args(argv)
    tables = {
        p.name.removesuffix(".train.csv"): p for p in sorted(options.data.rglob("*.train.csv"))
    }
    cases: list[tuple[str, str, list[str]]] = [
        (n, n, []) for n in tables if n in (options.only or tables)
    ]
    cases += [(f"{n}, competitive, 20 units", n, PROTOTYPES) for n, _, _ in cases if n == "letter"]
    if not cases:
        parser.error(f"{options.data} holds no such NAME.train.csv")
    print("| table | npcbrain, % | each seed | weights | CPU s | scikit-learn, % | CPU s |")
    print("|---|---|---|---|---|---|---|")
    for label, name, overrides in cases:
        test = tables[name].with_name(f"{name}.test.csv")
        runs = [measure(tables[name], test, seed, overrides) for seed in range(options.seeds)]
        ours, seconds, weights, *peer = map(statistics.median, zip(*runs, strict=True))
        each = ", ".join(f"{100 * run[0]:.1f}" for run in runs)
        beside = f"{100 * peer[0]:.1f} | {peer[1]:.1f}" if peer else " | "
        own = f"{100 * ours:.1f} | {each} | {weights:,.0f} | {seconds:.1f}"
        print(f"| {label} | {own} | {beside} |", flush=True)
