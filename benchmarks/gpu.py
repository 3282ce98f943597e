"""A GPU beside one CPU core: many small nets, whole runs, and the sizes from which it pays.

With TRITON_INTERPRET=1 and no GPU, it tries itself out on a few rows. Those times mean nothing.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers import Table
from benchmarks.workloads import ROWS, timed_run, write_table
from npcbrain import Brain
from npcbrain.brain.errors import UserError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.defaults import complete
from npcbrain.training.engines import hardware
from npcbrain.training.engines.triton_engine import is_interpreted
from npcbrain.training.fit import Fitter
from npcbrain.training.models import count_weights
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec
from npcbrain.training.untrained import make_data

REAL = not is_interpreted()
# For the interpreter, which takes 10 to 100 ms for an update.
_BRIEF = ["train.epochs=1", "model.hidden=[4]", "train.weight_decay=0", "train.batch_size=200"]
_SHAPES = [
    ("bpn", (4, 8, 4)),
    ("bpn", (24, 32, 4)),
    ("mlp", (24, 32, 4)),
    ("mlp", (24, 128, 128, 4)),
]


class Workload:
    """Nets of one shape, on a random table."""

    def __init__(self, model: str, sizes: tuple[int, ...]) -> None:
        self.model, self.sizes, self.rows = model, sizes, np.arange(ROWS if REAL else 8)
        with tempfile.TemporaryDirectory() as name:
            write_table(table := Path(name) / "rows.csv", ROWS, sizes[0], sizes[-1])
            self.data = make_data(load_dataset(load_task(table)), preset(model))

    def seconds(self, engine: str, nets: int, epochs: int) -> float:
        """Of whole fits, each with its five evaluations."""
        changes = {
            "model": {"hidden": self.sizes[1:-1]},
            "train": {"epochs": epochs, "early_stop": False, "engine": engine},
            "trainer": {"accelerator": "gpu" if engine == "triton" and REAL else "cpu"},
        }
        settings = complete(self.data, preset(self.model, changes), len(self.rows))
        specs = [FitSpec("", settings, n, self.rows, trial=True) for n in range(nets)]
        began = time.perf_counter()
        for fit in Fitter(self.data).fit(specs):
            fit.check()
        return time.perf_counter() - began

    def rates(self, engine: str, nets: int, epochs: int) -> tuple[float, float]:
        """Rows per second: of a long fit less a short one, and of the long one as a whole."""
        self.seconds(engine, 1, 1)  # compiles
        short, long = (self.seconds(engine, nets, count) for count in (4, 4 + epochs))
        shown = nets * len(self.rows)
        return shown * epochs / (long - short), shown * (4 + epochs) / long


def many_nets(nets: int) -> None:
    work = Workload("bpn", (24, 32, 4))
    core, _ = work.rates("fused", 1, 8000)
    gpu, whole = work.rates("triton", nets, 4000 if REAL else 4)
    print(f"24-32-4 on one CPU core: {core:,.0f} updates per second")
    print(f"{nets:,} of them on the GPU: {gpu:,.0f}, or {gpu / core:.0f}×; the target is 200×")
    print(f"with building and evaluating the nets: {whole:,.0f}, or {whole / core:.0f}×\n")


def paying_sizes(start_up: float) -> None:
    """For fits that take a core about a second each."""
    print("| net | one core, s | nets: GPU, s | nets that pay | work that pays for the start-up |")
    print("|---|--:|---|--:|--:|")
    for model, sizes in _SHAPES if REAL else _SHAPES[2:3]:
        work = Workload(model, sizes)
        rate, _ = work.rates("fused", 1, 400)
        epochs = max(int(rate / len(work.rows)), 4) if REAL else 1
        core = work.seconds("fused", 1, epochs)
        work.seconds("triton", 1, 1)
        counts = (1, 2, 4, 8, 16, 32, 64, 256) if REAL else (1, 2)
        times = {nets: work.seconds("triton", nets, epochs) for nets in counts}
        paying = next((nets for nets, taken in times.items() if taken < nets * core), "none")
        each = ", ".join(f"{nets}: {taken:.2f}" for nets, taken in times.items())
        name, least = "-".join(map(str, sizes)), start_up * rate * count_weights(sizes)
        print(f"| {model} {name} | {core:.2f} | {each} | {paying} | {least:.1e} |", flush=True)
    print(
        f"\nThe GPU's start-up took {start_up:.1f} s. In engines/hardware.py, GPU_NETS is "
        f"{hardware.GPU_NETS} and GPU_WORK {hardware.GPU_WORK:.0e}. They should be the largest of "
        "the last two columns, times the cores of a usual machine.\n"
    )


def whole_run(table: Path, overrides: list[str]) -> tuple[float, str]:
    """Its wall time, and what it made."""
    with tempfile.TemporaryDirectory() as name:
        seconds, metrics = timed_run(table.resolve(), overrides, Path(name))
        brain = Brain.load(Path(name) / "run")
    made = f"{metrics['engine']}, {len(metrics['search'])} tried"
    if (file := table.with_name(table.name.replace(".train.", ".test."))).exists():
        test = Table.read(file)
        taken = [brain.decide(state).action for state in test.inputs.iter_rows(named=True)]
        made += f", {np.mean(test.answers == taken):.1%} right"
    return seconds, made


def whole_runs(tables: list[Path]) -> None:
    """The first on the GPU may have kernels to compile, which Triton then keeps."""
    print("The target for the ratio is 2 at most.\n")
    print("| table | one core, s | GPU, first, s | GPU, s | ratio | CPU | GPU |")
    print("|---|--:|--:|--:|--:|---|---|")
    on_gpu = ["trainer.accelerator=gpu"] if REAL else ["train.engine=triton", *_BRIEF]
    for table in tables:
        cpu, narrow = whole_run(table, ["trainer.accelerator=cpu"])
        (first, _), (gpu, wide) = (whole_run(table, on_gpu) for _ in range(2))
        times = f"{cpu:.1f} | {first:.1f} | {gpu:.1f} | {gpu / cpu:.2f}"
        print(f"| {table.name.partition('.')[0]} | {times} | {narrow} | {wide} |", flush=True)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench gpu", description=__doc__)
    parser.add_argument("--nets", type=int, default=4096 if REAL else 2)
    parser.add_argument("--data", type=Path, help="also times whole runs on its NAME.train.csv")
    options = parser.parse_args(argv)
    if REAL and not torch.cuda.is_available():
        raise UserError("No CUDA GPU was found, so there is nothing to measure.")
    tables = sorted(options.data.rglob("*.train.csv")) if options.data else []
    if options.data and not tables:
        parser.error(f"{options.data} holds no NAME.train.csv")
    work = Workload("mlp", (24, 32, 4))
    work.seconds("fused", 1, 1)
    first, second = (work.seconds("triton", 1, 1) for _ in range(2))
    print(f"{torch.cuda.get_device_name() if REAL else 'The interpreter'}\n")
    many_nets(options.nets)
    paying_sizes(first - second)
    if tables:
        whole_runs(tables)
