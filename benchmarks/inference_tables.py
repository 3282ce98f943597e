"""The time of a decision in the C export of a designer's table, beside the same ifs by hand."""

from __future__ import annotations

import argparse
import ctypes
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.inference import print_table
from benchmarks.passes import clocked, race
from benchmarks.workloads import ROWS
from npcbrain import UserError
from npcbrain.brain.fields import Floats
from npcbrain.brain.record import Record
from npcbrain.export import export
from npcbrain.export.verify.runtime import call
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.guards import with_guards
from npcbrain.tasks.task import load_task

_HERE = Path(__file__).parent
TABLES = ("grunt", "warden")
# For how many decisions the inputs stay. A processor guesses the branches of steady ones.
_STAYS = {"steady": 64, "new": 1}


def table(name: str) -> Record:
    return with_guards(load_dataset(load_task(_HERE / f"warden/{name}.yaml")).record)


def moments(record: Record, stay: int) -> Floats:
    """Random inputs in range. Over the warden's fight its health falls, at 64 frames a second."""
    random, columns = np.random.default_rng(0), {}
    for spec in record.inputs:
        if spec.type == "float":
            drawn = random.uniform(0, 25, ROWS // stay)
        else:
            drawn = random.integers(int(spec.max) + 1, size=ROWS // stay).astype(float)
        drawn[random.random(len(drawn)) < 0.2 * spec.optional] = np.nan
        columns[spec.name] = np.repeat(drawn, stay)
    if record.memory:
        columns |= {"dt": np.full(ROWS, 1 / 64), "hp": np.linspace(100, 1, ROWS).round()}
    return np.column_stack(list(columns.values())).astype(np.float32)


def compiled(folder: Path, compiler: str) -> ctypes.CDLL:
    for name in TABLES:
        export(table(name), "c", folder)
    source = str(_HERE / "inference_tables.c")
    call([compiler, "-O2", "-shared", "-fPIC", "-I.", source, "-o", "tables.so"], folder)
    return ctypes.CDLL(str(folder / "tables.so"))


def times(library: ctypes.CDLL, name: str, stay: int, seconds: float) -> list[float]:
    """By hand and exported, in ns. Both must make the same decisions."""
    inputs, actions = moments(table(name), stay), np.zeros((2, ROWS), np.int32)
    run = getattr(library, f"run_{name}")
    passes = [clocked(run, side, inputs.ctypes, ROWS, actions[side].ctypes) for side in (0, 1)]
    found = race(*passes, seconds=seconds)
    if (actions[0] != actions[1]).any() or len(set(actions[0])) < 5:
        raise UserError(f"The {name}'s ifs by hand do not decide as its export does.")
    return found


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench ifs", description=__doc__)
    parser.add_argument("--compiler", default="gcc")
    parser.add_argument("--seconds", type=float, default=1, help="for each figure")
    options = parser.parse_args(argv)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        library = compiled(Path(folder), options.compiler)
        for name in TABLES:
            for inputs, stay in _STAYS.items():
                hand, ours = times(library, name, stay, options.seconds)
                cells = f"{hand:.3g} ns", f"{ours:.3g} ns", f"{ours / hand:.2f}"
                rows.append([f"{name}, {inputs} inputs", *cells])
    print_table(["one decision", "by hand", "exported", "ratio"], rows)
