"""Whether a brain follows random tables over twelve inputs, and what a whole `train` costs.

What a table means is worked out here, with no help from npcbrain.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain import Brain
from npcbrain.brain.scoring import taken

Ranges = list[tuple[str, int]]  # each input's kind and its top
FOES = ["orc", "troll", "wolf", "elf"]


def random_table(
    folder: Path,
    seed: int,
    rows: int = 10,
    floats: int = 4,
    catch_all: bool = True,
    requires: Mapping[str, str] | None = None,
) -> tuple[Path, Ranges, list[list[str]]]:
    """Gives the task file, the inputs' ranges and the rows."""
    random = np.random.default_rng(seed)
    kinds = ["float"] * floats + ["int"] * (7 - floats) + ["bool"] * 4 + ["foe"]
    tops = {"float": 100, "int": 4, "bool": 1, "foe": 3}

    def cell(kind: str) -> Any:
        low, high = np.sort(random.uniform(0, tops[kind], 2).round(1 if kind == "float" else 0))
        if kind == "bool":
            return random.choice(["yes", "no"])
        if kind == "foe":
            return "/".join(random.choice(FOES, random.integers(1, 3), replace=False))
        forms = [f"<{high:g}", f"<={low:g}", f">{low:g}", f">={high:g}", f"{low:g}..{high:g}"]
        return random.choice(forms + [f"{low:g}"] * (kind == "int"))

    table = []
    for _ in range(rows):
        used = random.choice(12, random.integers(1, 6) + int(np.log10(rows)) * 2 - 2, replace=False)
        cells = [cell(kind) if n in used else "*" for n, kind in enumerate(kinds)]
        table.append([*cells, random.choice(list("abcde"))])
    if catch_all:
        table[-1][:12] = "*" * 12
    lines = [[*(f"x{n}" for n in range(12)), "action"], *table]
    (folder / "rows.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    declared = {"bool": "{type: bool}", "foe": f"{{values: [{', '.join(FOES)}]}}"}
    inputs = [
        f"  x{n}: " + declared.get(kind, f"{{type: {kind}, min: 0, max: {tops[kind]}}}")
        for n, kind in enumerate(kinds)
    ]
    actions = [f"  {name}: {{requires: {(requires or {}).get(name, '')}}}" for name in "abcde"]
    text = ["data: rows.csv", "inputs:", *inputs, "actions:", *actions]
    (folder / "task.yaml").write_text("\n".join(text))
    return folder / "task.yaml", [(kind, tops[kind]) for kind in kinds], table


def random_states(ranges: Ranges, count: int) -> Any:
    """Floats come in tenths, and so often lie on a cell's very end. Some are out of range."""
    random = np.random.default_rng(0)
    columns = [
        random.integers(-200, 1201, count) / 10
        if kind == "float"
        else random.integers(0, top + 1, count)
        for kind, top in ranges
    ]
    return np.column_stack(columns).astype(np.float32)


def _fits(cell: str, x: Any) -> Any:
    if cell == "*":
        return np.ones(len(x), bool)
    if ".." in cell:
        low, high = map(np.float32, cell.split(".."))
        return (low <= x) & (x <= high)
    if cell[0] in "<>":
        return eval(f"x {cell}", {"x": x})
    names = {"no": 0, "yes": 1} | {name: code for code, name in enumerate(FOES)}
    return np.isin(x, [float(names.get(part, part)) for part in cell.split("/")])


def first_row_wins(
    table: list[list[str]], states: Any, allowed: Mapping[str, Any] | None = None
) -> Any:
    """Each state's action as its index, or -1. `allowed` maps actions to flags per state."""
    wanted = np.full(len(states), -1)
    for *cells, action in reversed(table):
        fits = np.all([_fits(cell, x) for cell, x in zip(cells, states.T, strict=True)], axis=0)
        wanted[fits & (allowed or {}).get(action, True)] = "abcde".index(action)
    return wanted


def train_seconds(task: Path) -> float:
    """The CPU time of the whole command, imports and report included."""
    command = [sys.executable, "-m", "npcbrain", "train", task.name, "hydra.run.dir=run"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=task.parent, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench patterns", description=__doc__)
    parser.add_argument("--tables", type=int, default=5, help="of each size")
    tables = parser.parse_args(argv).tables
    print("| rows | wrong in 100,000 states, in the worst table | CPU: median | most |")
    print("|---|---|---|---|")
    for rows in (10, 500, 10_000):
        wrong, seconds = [], []
        for seed in range(100, 100 + tables):
            with tempfile.TemporaryDirectory() as name:
                task, ranges, table = random_table(Path(name), seed, rows)
                seconds.append(train_seconds(task))
                brain = Brain.load(Path(name) / "run")
            states = random_states(ranges, 100_000)
            wrong.append(int((taken(brain, states) != first_row_wins(table, states)).sum()))
        times = f"{np.median(seconds):.2f} s | {max(seconds):.2f} s"
        print(f"| {rows:,} | {max(wrong)} | {times} |", flush=True)
