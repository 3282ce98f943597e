"""How well and how soon a brain follows random tables of patterns over twelve inputs.

What a table means is worked out here, with no help from npcbrain.
"""

import argparse
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import npcbrain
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
        used = random.choice(12, random.integers(1, 6), replace=False)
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
    """Floats come in tenths, and so often lie on a cell's very end."""
    random = np.random.default_rng(0)
    columns = [
        random.integers(0, 1001, count) / 10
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


def every_state(ranges: Ranges) -> Any:
    axes = np.meshgrid(*(np.arange(top + 1, dtype=np.float32) for _, top in ranges), copy=False)
    return np.stack(axes, axis=-1).reshape(-1, len(ranges))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench patterns", description=__doc__)
    parser.add_argument("--tables", type=int, default=10, help="of each kind")
    tables = parser.parse_args(argv).tables
    print("| rows | floats | states each | wrong in the worst table | CPU per run: median | most |")
    print("|---|---|---|---|---|---|")
    for rows, floats in ((10, 0), (10, 4), (30, 4)):
        wrong, seconds = [], []
        for seed in range(100, 100 + tables):
            with tempfile.TemporaryDirectory() as name:
                task, ranges, table = random_table(Path(name), seed, rows, floats, seed % 2 == 0)
                began = time.process_time()
                brain = npcbrain.train(task, [], Path(name) / "run").brain
                seconds.append(time.process_time() - began)
            states = random_states(ranges, 1_000_000) if floats else every_state(ranges)
            wanted = first_row_wins(table, states)
            wrong.append(int(((taken(brain, states) != wanted) & (wanted >= 0)).sum()))
        times = f"{np.median(seconds):.1f} s | {max(seconds):.1f} s"
        print(f"| {rows} | {floats} | {len(states):,} | {max(wrong)} | {times} |", flush=True)
