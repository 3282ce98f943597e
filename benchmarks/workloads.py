"""The nets and tables that the training benchmarks share."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from npcbrain.brain.fields import Floats, Indices

SHAPES = ((4, 8, 4), (24, 32, 4), (64, 128, 16))
ROWS = 4096
NPCBRAIN = [sys.executable, "-m", "npcbrain"]
# Exactly the given epochs over all rows, once.
ONE_PLAIN_RUN = ["train.restarts=1", "train.early_stop=false", "train.validation=0"]


def write_table(path: Path, rows: int, inputs: int, actions: int) -> tuple[Floats, Indices]:
    """Random states, labelled by a random linear teacher."""
    random = np.random.default_rng(0)
    states = random.standard_normal((rows, inputs), np.float32)
    labels = (states @ random.standard_normal((inputs, actions), np.float32)).argmax(axis=1)
    frame = pl.DataFrame(states, [f"x{i}" for i in range(inputs)], orient="row")
    frame.with_columns(action="a" + pl.Series(labels).cast(pl.String)).write_csv(path)
    return states, labels


def seconds(command: list[str], folder: Path | None = None) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, cwd=folder)
    return time.perf_counter() - began


def timed_run(
    table: Path, overrides: list[str], folder: Path | None = None
) -> tuple[float, dict[str, Any]]:
    """The wall time and the metrics of `npcbrain train`, which writes to `run` in the folder, or
    else beside the table."""
    folder = folder or table.parent
    taken = seconds([*NPCBRAIN, "train", str(table), "hydra.run.dir=run", *overrides], folder)
    return taken, json.loads((folder / "run" / "metrics.json").read_bytes())
