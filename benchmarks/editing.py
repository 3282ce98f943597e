"""What one edited row of a stealth guard's table changes, with and without `from=`."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

import npcbrain

TOPS = {"health": 100, "sees": 1, "distance": 30, "lost_for": 30, "noise": 10, "ammo": 6}
TOPS |= {"allies": 3, "alarm": 1, "night": 1, "cover": 1}
COMBAT, PEACE = ["flee", "melee", "shoot"], ["search", "listen", "patrol"]


def draw(random: np.random.Generator, rows: int) -> Any:
    return random.integers(np.add([*TOPS.values()], 1), size=(rows, len(TOPS)))


def designed(states: Any) -> Any:
    health, sees, distance, lost_for, noise, ammo = states.T[:6]
    combat = np.select([health < 25, distance < 6, ammo > 0], COMBAT, "flee")
    return np.where(sees, combat, np.select([lost_for < 10, noise > 5], PEACE[:2], "patrol"))


def write(folder: Path, states: Any, actions: Any) -> Path:
    columns = dict(zip(TOPS, states.T, strict=True))
    pl.DataFrame(columns | {"action": actions}).write_csv(folder / "guard.csv")
    return folder / "guard.yaml"


def changed_shares(folder: Path, rows: int, seed: int) -> list[float]:
    """Of the peaceful states, after one combat row gets another action: fine-tuned, and afresh."""
    random = np.random.default_rng(seed)
    actions = designed(states := draw(random, rows))
    old = npcbrain.train(write(folder, states, actions), [], folder / "old")
    row = random.choice(np.flatnonzero(states[:, 1]))
    actions[row] = random.choice([action for action in COMBAT if action != actions[row]])
    task, peaceful = write(folder, states, actions), draw(random, 40_000)
    peaceful[:, 1], shares = 0, []
    for overrides in ([f"from={old.folder}"], []):
        run = npcbrain.train(task, overrides, folder / "new")
        if run.metrics["train_accuracy"] < 1:
            print(f"seed {seed} {overrides}: the table was not fitted")
        before, after = (each.brain.decide_many(peaceful).outputs for each in (old, run))
        shares.append(float((before != after).mean()))
    return shares


def watch_seconds(task: Path, saves: int) -> list[tuple[float, float]]:
    """From each save until `--watch` has written the export, and until it has printed all."""
    folder, table = task.parent, task.with_suffix(".csv")
    npcbrain.train(task, [], folder / "old")
    command = ["-m", "npcbrain", "train", task.name, "--watch", "from=old", "export=[gdscript]"]
    command += ["--out", "game"]
    rows = [line.split(",") for line in table.read_text().splitlines()]
    options: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    seconds: list[tuple[float, float]] = []
    began = None
    with subprocess.Popen([sys.executable, *command], cwd=folder, **options) as process:
        assert process.stderr
        for _ in (line for line in process.stderr if line.startswith(b"Watching")):
            written = (folder / "game" / f"{task.stem}.gd").stat().st_mtime
            if began:
                assert written > began - 0.01, "The edit was not exported."
                seconds.append((written - began, time.time() - began))
            if len(seconds) == saves:
                process.kill()
                break
            row = rows[1 + len(seconds) % (len(rows) - 1)]
            row[-1] = next(other[-1] for other in rows[1:] if other[-1] != row[-1])
            began = time.time()
            table.write_text("".join(",".join(cells) + "\n" for cells in rows))
    return seconds


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench editing", description=__doc__)
    parser.add_argument("--tables", type=int, default=20, help="of each size")
    tables = parser.parse_args(argv).tables
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = {name: {"type": "int", "min": 0, "max": top} for name, top in TOPS.items()}
        inputs |= {name: {"type": "bool"} for name, top in TOPS.items() if top == 1}
        task = {"data": "guard.csv", "inputs": inputs, "actions": COMBAT + PEACE}
        (folder / "guard.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
        print("| rows | `from=`: mean | worst | tables under 1% | afresh: mean |")
        print("|---|---|---|---|---|")
        for rows in (24, 90):
            tuned, afresh = np.array(
                [changed_shares(folder, rows, 200 + n) for n in range(tables)]
            ).T
            own = f"{tuned.mean():.2%} | {tuned.max():.2%} | {(tuned < 0.01).sum()} of {tables}"
            print(f"| {rows} | {own} | {afresh.mean():.1%} |", flush=True)
        states = draw(np.random.default_rng(0), 24)
        boss = shutil.copytree(Path(__file__).parent / "warden", folder / "boss")
        tasks = {
            "24 examples": write(folder, states, designed(states)),
            "a boss of 20 rows and 10 expectations": boss / "warden.yaml",
        }
        for what, file in tasks.items():
            exported, printed = np.median(watch_seconds(file, 9), axis=0)
            print(
                f"--watch, {what}: exported after {exported:.2f} s, printed after {printed:.2f} s"
            )
