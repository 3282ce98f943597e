"""Training and Python-side speed, beside peers, on one thread each."""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import npcbrain
from benchmarks import peers
from benchmarks.accuracy import Result, measure_ours
from benchmarks.workloads import (
    NPCBRAIN,
    ONE_PLAIN_RUN,
    ROWS,
    SHAPES,
    seconds,
    timed_run,
    write_table,
)
from npcbrain.brain.errors import UserError
from npcbrain.nets.bpn import BPN

REPEATS = 3
_LONG_EPOCHS = (20_000, 8_000, 2_000)  # several seconds each, so that start-up noise is small


def row(work: str, ours: str, peer: str, ratio: str, target: str) -> None:
    print(f"| {work} | {ours} | {peer} | {ratio} | {target} |", flush=True)


def build_fann(folder: Path) -> Path:
    source, program = Path(__file__).with_name("training_fann.c"), folder / "fann"
    command = ["cc", "-O2", str(source), "-o", str(program), "-lfloatfann", "-lm"]
    if not shutil.which("cc") or subprocess.run(command, capture_output=True).returncode:
        raise UserError("This benchmark needs a C compiler and FANN (Debian: libfann-dev).")
    return program


def updates(folder: Path) -> list[npcbrain.Brain]:
    fann, brains = build_fann(folder), []
    for shape, epochs, target in zip(SHAPES, _LONG_EPOCHS, ("2.5×", "6×", "8×"), strict=True):
        states, labels = write_table(folder / "rows.csv", ROWS, shape[0], shape[2])
        np.column_stack([states, np.eye(shape[2])[labels]]).astype("f").tofile(folder / "rows.bin")
        plain = ["model=bpn", f"model.hidden=[{shape[1]}]", "train.batch_size=1", *ONE_PLAIN_RUN]
        ours, peer = [], []
        for _ in range(REPEATS):
            short, few = timed_run(folder / "rows.csv", [*plain, "train.epochs=40"])
            long, many = timed_run(folder / "rows.csv", [*plain, f"train.epochs={epochs}"])
            ours.append((many["updates"] - few["updates"]) / (long - short))
            sizes = map(str, (ROWS, *shape, epochs // 40))
            spent = float(subprocess.check_output([fann, folder / "rows.bin", *sizes]))
            peer.append(ROWS * (epochs // 40) / spent)
        rate, peer_rate = statistics.median(ours), statistics.median(peer)
        work = f"updates per second, {'-'.join(map(str, shape))}"
        row(work, f"{rate:,.0f}", f"FANN {peer_rate:,.0f}", f"{rate / peer_rate:.1f}×", target)
        brains.append(npcbrain.Brain.load(folder / "run"))
    return brains


def decisions(brain: npcbrain.Brain) -> None:
    """Both start from a Python list and end with an action's index. Only ours also encodes."""
    layers = brain.record.layers
    sizes = [layers[0].inputs, *(layer.units for layer in layers)]
    net = BPN(sizes)
    net.load_dense([(torch.tensor(layer.weights), torch.tensor(layer.bias)) for layer in layers])
    state = np.random.default_rng(1).uniform(-1, 1, sizes[0]).tolist()
    tensor = torch.tensor(state)
    calls = [
        lambda: brain.decide(state).index,
        lambda: int(net(torch.tensor(state)).argmax()),
        lambda: net(tensor),
    ]
    with torch.inference_mode():
        rounds = [[timeit.timeit(call, number=2000) / 2000 for call in calls] for _ in range(15)]
    ours, peer, bare = np.min(rounds, axis=0) * 1e6
    work = f"`Brain.decide`, {'-'.join(map(str, sizes))}"
    ratios = f"{peer / ours:.1f}× ({bare / ours:.1f}×)"
    row(work, f"{ours:.1f} µs", f"torch {peer:.1f} µs (forward alone {bare:.1f})", ratios, "2×")


def start_up(folder: Path) -> None:
    state = ["health=2", "knife=0", "gun=1", "ammo=1"]
    commands = [
        [sys.executable, "-c", "import torch, lightning"],
        [*NPCBRAIN, "train", "task=npc_decision", "hydra.run.dir=npc"],
        [*NPCBRAIN, "--help"],
        [*NPCBRAIN, "decide", "npc", *state],
    ]
    rounds = [[seconds(command, folder) for command in commands] for _ in range(8)][1:]
    imports, train, usage, decide = np.median(rounds, axis=0)
    peer = f"`import torch, lightning` {imports:.2f} s"
    row(
        "training the NPC", f"{train:.2f} s", peer, f"adds {train / imports - 1:.2f}", "0.5 at most"
    )
    for name, spent in (("--help", usage), ("decide", decide)):
        row(
            f"`npcbrain {name}`",
            f"{spent:.2f} s",
            "the same",
            f"{spent / imports:.3f}",
            "0.1 at most",
        )


def letter(table: Path, folder: Path) -> None:
    """Our whole run beside the peer's whole fit, from the same file, in CPU time."""
    test = peers.Table.read(table.with_name("letter.test.csv"))
    npcbrain.train(table, ["train.epochs=1"], folder / "letter")  # start-up: imports and kernels
    ours, theirs = [], []
    for seed in range(REPEATS):
        ours.append(measure_ours(table, test, seed, []))
        began = time.process_time()
        rows = peers.Table.read(table)
        with threadpool_limits(1):
            peer = peers.fit(peers.net(rows, seed), rows.inputs, rows.answers)
        spent = time.process_time() - began
        theirs.append(Result(peer.score(test.inputs, test.answers), spent))
    (own, own_score), (other, other_score) = (
        np.median([(run.seconds, run.accuracy) for run in runs], axis=0) for runs in (ours, theirs)
    )
    row(
        "letter, a whole run",
        f"{own:.1f} s for {own_score:.1%}",
        f"one default `MLPClassifier` {other:.1f} s for {other_score:.1%}",
        f"{other / own:.2f}×",
        "none",
    )


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench training", description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder with letter.train.csv, to time that too"
    )
    options = parser.parse_args(argv)
    letters = list(options.data.rglob("letter.train.csv")) if options.data else []
    if options.data and not letters:
        parser.error(f"{options.data} holds no letter.train.csv")
    torch.set_num_threads(1)
    print("| work | npcbrain | peer | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        start_up(folder)
        for brain in updates(folder):
            decisions(brain)
        if letters:
            letter(letters[0], folder)
