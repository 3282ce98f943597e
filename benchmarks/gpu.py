"""Updates per second of many stacked 24-32-4 nets on a GPU, beside one net on one CPU core."""

import argparse
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.workloads import ONE_PLAIN_RUN, ROWS, timed_run, write_table
from npcbrain.brain.errors import UserError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.defaults import complete
from npcbrain.training.fit import Fitter
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import make_data


def stacked_seconds(table: Path, nets: int, epochs: int, accelerator: str) -> float:
    dataset = load_dataset(load_task(table))
    train = {"epochs": epochs, "early_stop": False, "engine": "stacked"}
    changes = {"model": {"hidden": [32]}, "train": train, "trainer": {"accelerator": accelerator}}
    given = preset("bpn", changes)
    data = make_data(dataset, given)
    settings, rows = complete(data, given, ROWS), torch.arange(ROWS).numpy()
    specs = [
        FitSpec("stack", settings, start, rows, trial=True, ensemble=True) for start in range(nets)
    ]
    began = time.perf_counter()
    list(Fitter(data).fit(specs))
    return time.perf_counter() - began


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench gpu", description=__doc__)
    parser.add_argument("--nets", type=int, default=4096)
    parser.add_argument("--accelerator", default="gpu", help="cpu tries the benchmark itself out")
    options = parser.parse_args(argv)
    if options.accelerator != "cpu" and not torch.cuda.is_available():
        raise UserError("No CUDA GPU was found, so there is nothing to measure.")
    with tempfile.TemporaryDirectory() as name:
        table = Path(name) / "rows.csv"
        write_table(table, ROWS, 24, 4)
        plain = ["model=bpn", "model.hidden=[32]", "trainer.accelerator=cpu", *ONE_PLAIN_RUN]
        runs = [timed_run(table, [*plain, f"train.epochs={epochs}"]) for epochs in (1, 40, 8000)]
        core = (runs[2][1]["updates"] - runs[1][1]["updates"]) / (runs[2][0] - runs[1][0])
        stacked_seconds(table, 2, 1, options.accelerator)  # start-up
        # Both runs check their nets four times, so the difference is 20 epochs of updates.
        short, long = (
            stacked_seconds(table, options.nets, n, options.accelerator) for n in (4, 24)
        )
    stack = options.nets * ROWS * 20 / (long - short)
    device = "CPU" if options.accelerator == "cpu" else torch.cuda.get_device_name()
    print(f"one CPU core, fused: {core:,.0f} updates per second")
    print(
        f"{options.nets:,} nets on {device}: {stack:,.0f} ({stack / core:.2f}×; the target is 20×)"
    )
