"""How many generated expectations are settled in time: true ones, false ones and borderline ones.

Each is a region around a random state. It is grown until a search finds a state in it that
breaks the expectation, and is then made somewhat smaller or larger than that.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import npcbrain
from npcbrain import Brain
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.expectations import Check
from npcbrain.audit.outcomes import Outcomes
from npcbrain.audit.proof import Proof, prove
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.heads import Action, ActionsHead, Axis
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Expectation, Layer, Learning, Record
from npcbrain.prover.kernel.bound import compile_kernel
from npcbrain.tasks.derived import with_expectations
from npcbrain.tasks.task import make_task

SIZES = (0.5, 0.9, 0.99, 1.01, 1.1)  # of a region, as shares of the size at which it breaks
# The teacher of a table, its float inputs and its outputs.
TABLES = [
    ("smooth", 3, "actions"),
    ("rules", 6, "actions"),
    ("smooth", 6, "buttons"),
    ("smooth", 5, "axes"),
    ("smooth", 8, "axes"),
    ("rules", 8, "actions"),
    ("smooth", 8, "actions"),
]
_WIDE = ["model.hidden=[64,64]", "model.encoding=plain", "train.l1=0"]
_ROWS, _DRAWS = 4000, 4000


def _scores(teacher: str, x: Doubles, random: Any) -> Doubles:
    """[rows, inputs] from -1 to 1 → [rows, 4]."""
    if teacher == "smooth":
        hidden = np.tanh(
            x @ random.normal(0, 2.5 / x.shape[1] ** 0.5, (x.shape[1], 16))
            + random.normal(0, 0.7, 16)
        )
    else:
        tests = x[:, random.integers(x.shape[1], size=(2, 16))] > random.uniform(-0.6, 0.6, (2, 16))
        hidden = tests.all(axis=1) + 0.2 * x[:, random.integers(x.shape[1], size=16)]
    scores = hidden @ random.normal(0, 1, (16, 4))
    return np.asarray((scores - scores.mean(axis=0)) / scores.std(axis=0))


def taught(teacher: str, inputs: int, kind: str, folder: Path) -> Brain:
    """With the default settings, on a table with a little noise."""
    random = np.random.default_rng(inputs)
    x = random.uniform(-1, 1, (_ROWS, inputs))
    scores = _scores(teacher, x, random) + random.normal(0, 0.03, (_ROWS, 4))
    targets = {"actions": scores.argmax(axis=1)[:, None], "buttons": scores[:, :3] > 0.3}
    columns = targets.get(kind, scores[:, :2] / 3)
    names = ["a", "b", "c"][: columns.shape[1]]
    header = ",".join([*(f"x{i}" for i in range(inputs)), *names])
    folder.mkdir(parents=True)
    np.savetxt(
        folder / "rows.csv", np.c_[50 + 50 * x, columns], "%.5g", ",", header=header, comments=""
    )
    task = f"{{data: rows.csv, kind: {kind}, target: [{', '.join(names)}], split: rows}}"
    (folder / "task.yaml").write_text(task)
    return npcbrain.train(folder / "task.yaml", [], folder / "run").brain


def deep(folder: Path) -> Brain:
    """300 ReLUs in the shape of ACAS Xu, fitted to how near an intruder comes under five turns."""
    import torch

    torch.manual_seed(0)
    x = torch.rand(200_000, 5) * 2 - 1
    distance, bearing, heading = 4 * (x[:, :1] + 1) ** 2, x[:, 1:2] * np.pi, x[:, 2:3] * np.pi
    turns, nearest = torch.tensor([0, 0.1, -0.1, 0.2, -0.2]), torch.full((len(x), 5), 99.0)
    own = torch.zeros(len(x), 5, dtype=torch.complex64)
    for moment in range(1, 13):
        own += (0.6 + 0.5 * x[:, 3:4]) * torch.exp(1j * turns * moment)
        other = distance * torch.exp(1j * bearing) + moment * (0.6 + 0.6 * x[:, 4:]) * torch.exp(
            1j * heading
        )
        nearest = torch.minimum(nearest, (own - other).abs())
    scores = -torch.exp(-nearest / 2) - 0.2 * turns.abs()
    layers = [torch.nn.Linear(n, m) for n, m in zip([5, *[50] * 6], [*[50] * 6, 5], strict=True)]
    for layer in layers:
        torch.nn.init.kaiming_normal_(layer.weight)
    net = torch.nn.Sequential(*[part for x in layers for part in (x, torch.nn.ReLU())][:-1])
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 8000)
    for rows in torch.randint(len(x), (8000, 256)):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(net(x[rows]), scores[rows]).backward()
        optimizer.step()
        schedule.step()
    record = Record(
        name="deep",
        model="mlp",
        inputs=tuple(Input(name=f"x{i}", type="float", min=-1, max=1) for i in range(5)),
        head=ActionsHead(actions=tuple(Action(name=name) for name in "abcde"), fallback=0),
        learning=Learning(rule="cross_entropy", rate=0.01),
        layers=tuple(
            Layer.from_arrays(
                x.weight.detach(), x.bias.detach(), "softmax" if x is layers[-1] else "relu"
            )
            for x in layers
        ),
    )
    (folder / "run").mkdir(parents=True)
    Brain(record).save(folder / "run" / "brain.json")
    return Brain(record)


def _draw(random: Any, low: Doubles, high: Doubles, near: Doubles | None) -> Floats:
    """Many at the sides of the box, where it breaks first; and many around the state `near`."""
    shares = random.uniform(-0.3, 1.3, (_DRAWS, len(low)))
    states = low + shares * (high - low)
    if near is not None:
        noise = random.normal(0, 10 ** random.uniform(-3, -0.5, (_DRAWS, 1)), shares.shape)
        states[::2] = (near + noise * (high - low))[::2]
    return np.asarray(states.clip(low, high), np.float32)


def _wish(brain: Brain, anchor: Doubles, random: Any) -> dict[str, str]:
    """What holds at the anchor."""
    decision, output = (
        brain.decide(anchor),
        random.choice(np.array(brain.record.head.outputs, object)),
    )
    if isinstance(output, Axis):
        room = random.choice([-1, 1]) * random.uniform(0.05, 0.5) * (output.max - output.min)
        limit = decision.axes[output.name] + room
        return {"then": f"{output.name} {'<' if room > 0 else '>'} {limit:.4g}"}
    if decision.buttons:
        return {"then" if decision.buttons[output.name] else "never": output.name}
    takes = output.name == decision.action or random.random() < 0.3
    return {"then": decision.action} if takes else {"never": output.name}


class Region:
    """It bounds from one input to all, on one side or two, and may also compare two inputs."""

    def __init__(self, brain: Brain, anchor: Doubles, random: Any) -> None:
        self.brain, self.anchor, self.wish = brain, anchor, _wish(brain, anchor, random)
        self.names = names = [f"`{spec.name}`" for spec in brain.record.inputs]
        self.low, self.high = np.array([(spec.min, spec.max) for spec in brain.record.inputs]).T
        # [2, inputs]: how far it reaches down and up, at size 1.
        self.reach = random.uniform(0.3, 1, len(names)) * (self.high - self.low) * [[-1], [1]]
        self.reach[:, random.permutation(len(names))[random.integers(1, len(names) + 1) :]] *= 1e9
        self.reach[random.random(self.reach.shape) < 0.15] *= 1e9
        first, second = random.choice(len(names), 2, replace=False)
        also = f"{names[first]} {'<' if anchor[first] < anchor[second] else '>='} {names[second]}"
        self.also = [also] * (random.random() < 0.25)

    def expectation(self, size: float) -> Expectation:
        low, high = self.anchor + size * self.reach
        tests = [
            f"{name}>{x:.5g}"
            for name, x, end in zip(self.names, low, self.low, strict=True)
            if x > end
        ]
        tests += [
            f"{name}<{x:.5g}"
            for name, x, end in zip(self.names, high, self.high, strict=True)
            if x < end
        ]
        entry = {"when": " and ".join(tests + self.also) or "1 > 0"} | self.wish
        task = make_task({"name": "wish", "expectations": [entry]})
        return with_expectations(task, self.brain.record).expectations[0]

    def breaking_size(self, random: Any) -> float | None:
        """The least at which a search breaks it: at random, and then with the prover's descent."""
        brain, check = self.brain, Check(self.expectation(1), Outcomes(self.brain), 0)
        size, worst = 1.0, None
        if self._is_seen_to_break(0.01):  # The free inputs break it nearly anywhere.
            return None
        for _ in range(15):
            low, high = (self.anchor + size * self.reach).clip(self.low, self.high)
            states = _draw(random, low, high, worst)
            states = states[check.breaks(states, brain.decide_many(states).outputs)]
            if len(states):
                sizes = ((states[:, None] - self.anchor) / self.reach).max(axis=(1, 2))
                size, worst = sizes.min(), states[sizes.argmin()]
            if size < 0.01:
                return None
        for factor in (0.6, 0.85, 0.96, 0.99):
            while size > 0.01 and self._is_seen_to_break(size * factor):
                size *= factor
        return size if size > 0.01 and worst is not None else None

    def _is_seen_to_break(self, size: float) -> bool:
        (proof,) = prove(self.brain, [self.expectation(size)], work=0, seed=1)
        return proof.verdict == "broken"


def expectations(brain: Brain, anchors: Floats, seed: int) -> Iterator[Expectation]:
    """Without end."""
    random = np.random.default_rng(seed)
    for share in itertools.cycle(SIZES):
        size = None
        while size is None:
            region = Region(brain, random.choice(anchors).astype(float), random)
            size = region.breaking_size(random)
        yield region.expectation(share * size)


def measure(brain: Brain, count: int, seconds: float, seed: int) -> list[tuple[Proof, float]]:
    """Each proof, on one core, with its CPU seconds."""
    examples, random = examples_of(brain), np.random.default_rng(seed)
    anchors = examples.states if examples else random.uniform(-1, 1, (1000, 5)).astype(np.float32)
    found = []
    for _, expectation in zip(range(count), expectations(brain, anchors, seed), strict=False):
        began = time.process_time()
        (proof,) = prove(brain, [expectation], seconds=seconds, jobs=1)
        found.append((proof, time.process_time() - began))
    return found


def print_row(name: str, net: str, results: list[tuple[Proof, float]]) -> None:
    counts, times = Counter(proof.verdict for proof, _ in results), [took for _, took in results]
    shares = [proof.share or 0 for proof, _ in results if proof.verdict == "unknown"]
    unknown = f"{counts['unknown']}" + (
        f" ({statistics.median(shares):.0%} proved)" if shares else ""
    )
    cells = [name, net, counts["proved"], counts["broken"], unknown]
    cells += [f"{statistics.median(times):.2f}", f"{max(times):.1f}"]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench proofs", description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder with tables/wall.train.csv")
    parser.add_argument("--keep", type=Path, help="a folder in which the brains stay for next time")
    parser.add_argument("--count", type=int, default=40, help="expectations for each brain")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(arguments)
    compile_kernel()
    print("| brain | net | proved | broken | unknown | median s | slowest s |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        root, small = options.keep or Path(scratch), []

        def row(name: str, make: Any) -> list[tuple[Proof, float]]:
            folder = root / name.replace(", ", "-").replace(" ", "-")
            if not folder.exists():
                make(folder)
            brain = Brain.load(folder / "run")
            results = measure(brain, options.count, options.seconds, options.seed)
            print_row(name, brain.record.net, results)
            return results

        for table in TABLES:
            small += row("{}, {} inputs, {}".format(*table), partial(taught, *table))
        print_row("all of these", "", small)
        row("deep, 5 inputs", deep)
        if options.data:
            wall = options.data / "tables" / "wall.train.csv"
            row("wall, 24 inputs", lambda folder: npcbrain.train(wall, [], folder / "run"))
            row("wall, made wide", lambda folder: npcbrain.train(wall, _WIDE, folder / "run"))
