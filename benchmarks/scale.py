"""Peak memory of a default run, and time per epoch, as a table of 32 inputs grows tenfold."""

import argparse
import os
import subprocess
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks.workloads import NPCBRAIN, write_table


def _seconds_per_epoch(run: Path) -> float:
    """Of the net that is kept, between the first and the last point of its curve."""
    first, *_, last = (
        EventAccumulator(str(run / "tensorboard/start_1")).Reload().Scalars("loss/train")
    )
    return float((last.wall_time - first.wall_time) / (last.step - first.step))


def main(argv: list[str]) -> None:
    argparse.ArgumentParser(prog="scripts/bench scale", description=__doc__).parse_args(argv)
    one_net = ["model.hidden=[128,128]", "train.weight_decay=1e-4", "train.l1=0", "train.epochs=10"]
    one_net += ["model.encoding=plain"]
    print(
        "| rows | CSV | default run | peak memory | epoch of 32-128-128-4 |\n|---|---|---|---|---|"
    )
    for rows in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            table = Path(name) / "rows.csv"
            # Elsewhere, because a child's peak memory starts from that of its parent.
            writer = get_context("spawn").Process(target=write_table, args=(table, rows, 32, 4))
            writer.start()
            writer.join()
            command = [*NPCBRAIN, "train", str(table), "hydra.run.dir=run"]
            began = time.perf_counter()
            child = subprocess.Popen(
                command, cwd=name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            spent = time.perf_counter() - began
            if status:
                raise SystemExit(f"{' '.join(command)} failed")
            subprocess.run(
                [*command, *one_net, "train.retrain=false"],
                cwd=name,
                check=True,
                capture_output=True,
            )
            epoch = _seconds_per_epoch(Path(name) / "run")
            print(
                f"| {rows:,} | {table.stat().st_size / 1e6:.0f} MB | {spent:.0f} s "
                f"| {usage.ru_maxrss * 1024 / 1e9:.2f} GB | {epoch:.3f} s |",
                flush=True,
            )
