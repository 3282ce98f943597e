"""What it costs to meet the expectations, and whether they hold where no proof reaches.

They were fixed before any result.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import yaml

import npcbrain
from benchmarks.editing import COMBAT, PEACE, TOPS, designed

# The robot follows a wall on its left. Sonars 11 to 15 look ahead, and 18 to 20 to the left.
WALL = [
    {"when": "sonar15 < 0.85", "then": "Sharp-Right-Turn"},
    {"when": "sonar13 < 0.7", "never": "Move-Forward"},
    {"when": "sonar19 < 0.45", "never": "Slight-Left-Turn"},
]
# Ray 1 looks ahead, ray 3 to the left and ray 5 to the right. One that hits nothing gives -1.
KART = [
    {"when": "ray3 >= 0 and ray3 < 1.5", "never": "LEFT_ACCELERATE"},
    {"when": "ray5 >= 0 and ray5 < 1.5", "never": "RIGHT_ACCELERATE"},
    {"when": "ray1 >= 0 and ray1 < 5", "never": "ACCELERATE"},
]
# Five sensors and two controls, none of them named. Most rows have all of them high.
KART_AXES = [
    {"when": "column3 > 0.8 and column4 > 0.6", "then": "column6 > 0.5"},
    {"when": "column3 > 0.8", "then": "column7 > 0.5"},
    {"when": "column3 < 0.2", "then": "column7 < 0.9"},
]
STEALTH = [
    {"when": "sees and health < 25", "then": "flee"},
    {"when": "sees and health >= 25 and distance < 6", "then": "melee"},
    {"when": "sees and health >= 25 and distance >= 6 and ammo > 0", "then": "shoot"},
    {"when": "ammo == 0", "never": "shoot"},
    {"when": "not sees", "never": COMBAT},
    {"when": "not sees and lost_for < 10", "then": "search"},
    {"when": "not sees and lost_for >= 10 and noise > 5", "then": "listen"},
]
CART = [
    {"when": "angle > 0.1 and spin > 0", "then": "right"},
    {"when": "angle < -0.1 and spin < 0", "then": "left"},
    {"when": "abs(angle) < 0.02 and spin > 1", "never": "left"},
]
# Upright, the pole's height is 1. Torque turns it towards a greater `side`.
PENDULUM = [
    {"when": "height > 0.95 and side > 0.1 and spin > 0", "then": "torque < 0"},
    {"when": "height > 0.95 and side < -0.1 and spin < 0", "then": "torque > 0"},
    {"when": "spin > 7.5", "then": "torque < 1"},
]
_FLOATS = ("health", "distance", "lost_for", "noise")
_DRAWN, _ASKED = 200_000, 1000  # states for each expectation, and those that are decided singly


class Case(NamedTuple):
    task: dict[str, Any]
    score: Callable[[Any], float]  # of a run, on what it has not seen


def _on_rows(table: pl.DataFrame) -> Callable[[Any], float]:
    def accuracy(run: Any) -> float:
        brain, wanted = run.brain, table["action"].to_numpy()
        taken = brain.decide_many(table.select(brain.input_names).to_numpy()).outputs
        return 100 * float((np.array(brain.output_names)[taken] == wanted).mean())

    return accuracy


def wall(data: Path, _: Path) -> Case:
    task = {"data": str(data / "tables/wall.train.csv"), "expectations": WALL}
    return Case(task, _on_rows(pl.read_csv(data / "tables/wall.test.csv")))


def wide_wall(data: Path, folder: Path) -> Case:
    """The usual net has steps and a few units. This one has 256 units on the 24 plain inputs."""
    task, score = wall(data, folder)
    model = {"name": "mlp", "hidden": [128, 128], "encoding": "plain"}
    return Case(task | {"settings": {"model": model, "train": {"l1": 0}}}, score)


def kart(data: Path, _: Path) -> Case:
    """The last two of the nine recordings are held out."""
    files = sorted((data / "logs/autokart").glob("*.csv"))
    unseen = pl.concat(
        [pl.read_csv(f, infer_schema_length=None) for f in files[-2:]], how="vertical_relaxed"
    )
    task = {"data": list(map(str, files[:-2])), "ignore": ["time"], "expectations": KART}
    return Case(task, _on_rows(unseen))


def kart_axes(data: Path, _: Path) -> Case:
    task = {"data": str(data / "logs/kart.txt"), "axes": ["column6", "column7"]}
    return Case(
        task | {"expectations": KART_AXES}, lambda run: 100 * run.metrics["validation"]["r2"]
    )


def _stealth_rows(rows: int, seed: int) -> pl.DataFrame:
    drawn, tops = np.random.default_rng(seed).random((rows, len(TOPS))), np.array([*TOPS.values()])
    states = np.where(
        np.isin([*TOPS], _FLOATS), (drawn * tops).round(1), np.floor(drawn * (tops + 1))
    )
    return pl.DataFrame(dict(zip(TOPS, states.T, strict=True)) | {"action": designed(states)})


def stealth(rows: int, folder: Path) -> Case:
    _stealth_rows(rows, 0).write_csv(folder / "guard.csv")
    kinds = {name: "float" if name in _FLOATS else "int" for name in TOPS}
    inputs = {name: {"type": kinds[name], "min": 0, "max": top} for name, top in TOPS.items()}
    inputs |= {name: {"type": "bool"} for name, top in TOPS.items() if top == 1}
    task = {"data": "guard.csv", "inputs": inputs, "actions": COMBAT + PEACE}
    return Case(task | {"expectations": STEALTH}, _on_rows(_stealth_rows(20_000, 1)))


def _player(env: str, inputs: list[str], **fields: Any) -> Case:
    task = {"version": 2, "env": env, "inputs": inputs, **fields}
    return Case(task, lambda run: run.metrics["mean_reward"])


CASES: dict[str, Callable[[Path, Path], Case]] = {
    "wall": wall,
    "wall-wide": wide_wall,
    "kart": kart,
    "kart-axes": kart_axes,
    "stealth-24": lambda _, folder: stealth(24, folder),
    "stealth-5000": lambda _, folder: stealth(5000, folder),
    "cartpole": lambda *_: _player(
        "CartPole-v1", ["x", "speed", "angle", "spin"], actions=["left", "right"], expectations=CART
    ),
    "pendulum": lambda *_: _player(
        "Pendulum-v1", ["height", "side", "spin"], axes=["torque"], expectations=PENDULUM
    ),
}


def _prepare(case: Case, folder: Path) -> None:
    (folder / "task.yaml").write_text(yaml.safe_dump(case.task, sort_keys=False))


def _is_broken(brain: Any, expectation: Any, states: Any, results: Any) -> bool:
    """In any of the states, where its `when` holds."""
    if expectation.then_axes:
        both = np.column_stack([states, results])
        return not all(rule.holds(both).all() for rule in expectation.then_axes)
    taken = np.array(brain.output_names)[np.ravel(results).astype(int)]
    allowed = set(expectation.then or brain.output_names) - set(expectation.never)
    return not set(taken) <= allowed


def _breaks(brain: Any, expectation: Any) -> list[bool]:
    """Whether it breaks out of range, under a margin of 0.5, and at a temperature of 1."""
    random, specs = np.random.default_rng(0), brain.record.state
    low, high = np.array([(spec.min, spec.max) for spec in specs]).T
    is_float = np.array([spec.type == "float" for spec in specs])
    is_number = np.array([spec.type in ("float", "int") for spec in specs])

    def drawn(beyond: Any) -> Any:
        """States in which it applies, up to so many widths of each range past its ends."""
        shares = random.uniform(-beyond, 1 + beyond, (_DRAWN, len(specs)))
        values = low + shares * (high - low)
        states = np.where(is_float, values, values.round()).astype(np.float32)
        return states[expectation.when.holds(states)]

    far, near = drawn(1.0 * is_number), drawn(0.0)[:_ASKED]
    found = [_is_broken(brain, expectation, far, brain.decide_many(far).outputs)]
    if expectation.then_axes:  # Neither option moves an axis.
        return [*found, False, False]
    for options in (
        lambda: {"margin": 0.5, "current": str(random.choice(brain.output_names))},
        lambda: {"temperature": 1.0, "random": random.random()},
    ):
        taken = [brain.decide(state.tolist(), **options()).index for state in near]
        found.append(_is_broken(brain, expectation, near, taken))
    return found


def _measure(case: Case, folder: Path, overrides: list[str]) -> list[float]:
    """Expectations that the net alone meets, the score, CPU seconds, and those that break."""
    began = time.process_time()
    run = npcbrain.train(folder / "task.yaml", overrides, folder / "run")
    seconds = time.process_time() - began
    proved = sum(proof["verdict"] == "proved" for proof in run.metrics["proofs"])
    broken = np.sum([_breaks(run.brain, each) for each in run.brain.record.expectations], axis=0)
    return [proved, case.score(run), seconds, *broken]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench repair", description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES], help=f"of {', '.join(CASES)}")
    parser.add_argument("--data", type=Path, help="the folder with tables/ and logs/")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args(argv)
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    with tempfile.TemporaryDirectory() as temporary:  # Imports and compiling are not timed.
        _prepare(stealth(24, Path(temporary)), Path(temporary))
        npcbrain.train(Path(temporary) / "task.yaml", [], Path(temporary) / "run")
    print("Means over the seeds, with train.repair=false → true.")
    print("The last column counts those that break with it, over all seeds.")
    print(
        "| task | proved of the net alone | held-out score | worst change | CPU seconds "
        "| broken out of range, under a margin, when drawn |"
    )
    print("|---|---|---|---|---|---|")
    for name in options.cases:
        if not options.data and name.startswith(("wall", "kart")):
            print(f"| {name} | needs --data | | | | |")
            continue
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            case = CASES[name]((options.data or folder).resolve(), folder)
            _prepare(case, folder)
            runs = np.array(
                [
                    [
                        _measure(case, folder, [f"seed={seed}", f"train.repair={on}"])
                        for on in ("false", "true")
                    ]
                    for seed in range(options.seeds)
                ]
            )
        (was, before, quick, *_), (proved, after, slow, *_) = runs.mean(axis=0)
        worst, count = np.diff(runs[:, :, 1]).min(), len(case.task["expectations"])
        broken = ", ".join(f"{number:.0f}" for number in runs[:, 1, 3:].sum(axis=0))
        print(
            f"| {name} | {was:.2g} → {proved:.2g} of {count} | {before:.1f} → {after:.1f} | "
            f"{worst:+.1f} | {quick:.1f} → {slow:.1f} | {broken} of {count * options.seeds} |",
            flush=True,
        )
