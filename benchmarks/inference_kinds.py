"""One decision of every kind of brain, small and large, in every target, beside a plain loop."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks.inference import duration, one_thread, print_table, source_of, with_steps
from benchmarks.passes import NATIVE, RUNTIMES, Case, Stage, clocked, installed, race
from benchmarks.workloads import SHAPES
from npcbrain import UserError
from npcbrain.brain.pooling import Layout, Pooling
from npcbrain.brain.record import Record
from npcbrain.envs.outline import with_zero_net
from npcbrain.export import fits_jass, render
from npcbrain.export.build import Build
from npcbrain.export.targets.jass import operations
from npcbrain.export.verify.runtime import RunError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.designed import without_net

KINDS = ("net", "rows", "steps", "memory", "lists", "outputs", "integers", "learnable", "learn")
SIZES = dict(zip(("small", "middle", "large"), SHAPES, strict=True))
_NUMBER = "{type: float, min: -1, max: 1}"
_MEMORIES = ("prev({})", "change({})", "smooth({}, 4)", "since({} > 0.5)")


def _outline(inputs: int, more: str, table: str) -> Record:
    """`more` goes on after the inputs in the task's text."""
    numbers = "".join(f"  x{i}: {_NUMBER}\n" for i in range(inputs))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.csv").write_text(table)
        Path(folder, "net.yaml").write_text(f"name: net\ndata: rows.csv\ninputs:\n{numbers}{more}")
        return load_dataset(load_task(Path(folder, "net.yaml"))).record


def _net(inputs: int, hidden: int, more: str, first_output: str = "action") -> Record:
    """With ReLU units, as training makes them, and random weights."""
    record = _outline(inputs, more, f"x0,{first_output}\n*,?\n").model_copy(update={"rows": None})
    remembered = [x.model_copy(update={"min": -2.0, "max": 2.0}) for x in record.values]
    record = record.with_values([*record.inputs, *remembered[len(record.inputs) :]])
    pooling = Pooling(Layout(record), (hidden // 2, max(hidden // 4, 4)), 0)
    record, random = with_zero_net(record, [hidden], "relu", pooling), np.random.default_rng(0)
    layers = [
        x.with_arrays(random.normal(0, 2 / x.inputs**0.5, (x.units, x.inputs)), np.zeros(x.units))
        for x in record.all_layers
    ]
    return Record.model_validate(dict(record.with_layers(layers)))


def _rows(inputs: int, count: int, actions: int, named: str) -> Case:
    """Each row asks three inputs, and about half of the rows are tried before one fits."""
    random, lines, table = np.random.default_rng(0), [], []
    share = round(2 * (2 / count) ** (1 / 3) * 32) / 32  # of the range of 2
    for row in range(count):
        cells, tests = ["*"] * inputs, []
        for place in random.choice(inputs, 3, replace=False):
            is_low = random.random() < 0.5
            cells[place] = f"<{share - 1}" if is_low else f">{1 - share}"
            tests += [place, -9, share - 1] if is_low else [place, 1 - share, 9]
        lines.append(",".join([*cells, f"a{row % actions}"]))
        table.append([*tests, row % actions])
    head, last = ",".join(f"x{i}" for i in range(inputs)), "*," * inputs + "a0"
    record = _outline(inputs, named, "\n".join([f"{head},action", *lines, last]))
    return Case(without_net(record), table=np.array([*table, [0, -9, 9] * 3 + [0]], np.float32))


def case(kind: str, sizes: Sequence[int]) -> Case:
    inputs, hidden, outputs = sizes
    names = ", ".join(f"a{k}" for k in range(outputs))
    actions = f"actions: [{names}]\n"
    if kind == "rows":
        return _rows(inputs, hidden, outputs, actions)
    if kind == "memory":  # Half of the net's values are remembered.
        lines = (f"  m{i}: {_MEMORIES[i % 4].format(f'x{i}')}\n" for i in range(inputs // 2))
        return Case(_net(inputs // 2, hidden, f"derived:\n{''.join(lines)}{actions}"))
    if kind == "lists":
        fields = ", ".join(f"{name}: {_NUMBER}" for name in "abcd")
        foes = f"  foes: {{max: {inputs}, of: {{{fields}}}}}\n"
        return Case(_net(inputs // 4, hidden, foes + actions))
    if kind == "outputs":
        axes = "axes: {turn: {min: -1, max: 1}, speed: {min: 0, max: 1}}"
        more = f"groups: {{move: [{names}]}}\nbuttons: [fire, jump]\n{axes}"
        return Case(_net(inputs, hidden, more, "move"))
    net = _net(inputs, hidden, actions)
    if kind == "steps":
        return Case(with_steps(net, 4))
    return Case(net, kind == "integers", kind.startswith("learn"), teaches=kind == "learn")


def _onnx(case: Case) -> str:
    if case.integer or case.learn:
        return ""
    session = onnxruntime.InferenceSession(render(case.record, "onnx")["net.onnx"], one_thread())
    feed = {"inputs": case.states[:1]}
    if size := Build(case.record).memory_count:
        feed["memory"] = np.zeros((1, size), np.float32)
    wanted = [session.get_outputs()[0].name]
    return duration(*race(clocked(session.run, wanted, feed, rows=1), seconds=0.2))


def _jass(case: Case) -> str:
    if case.learn or not fits_jass(case.record):
        return ""
    return f"{operations(Build(case.record, integer=case.integer)):,}"


def _cells(now: Stage, before: Stage | None, names: list[str], seconds: float) -> Iterator[str]:
    """The time, and how many times as fast that is as the plain loop or the earlier version."""
    for name in names:
        entry = "crowd" if name == NATIVE and not now.case.teaches else "own"
        if before:
            with now.passes(name, entry) as own, before.passes(name, entry) as other:
                ours, theirs = race(*own, *other, seconds=seconds)
        else:
            with now.passes(name, entry, "plain") as both:
                ours, theirs = race(*both, seconds=seconds)
        yield f"{duration(ours)} ({theirs / ours:.{1 + bool(before)}f}×)"


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench kinds", description=__doc__)
    parser.add_argument("--kind", choices=KINDS, nargs="+", default=KINDS)
    parser.add_argument("--size", choices=SIZES, nargs="+", default=["small", "large"])
    parser.add_argument("--runtime", choices=RUNTIMES, nargs="+", help="only these")
    parser.add_argument("--against", metavar="COMMIT|DIR", help="beside it, and not a plain loop")
    parser.add_argument("--compiler", default="gcc")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each figure")
    options = parser.parse_args(argv)
    names = list(filter(installed, options.runtime or RUNTIMES))
    others = {} if options.runtime else {"onnxruntime": _onnx, "JASS operations": _jass}

    def rows(folder: Path) -> Iterator[list[str]]:
        source = source_of(options.against, folder) if options.against else None
        for size in options.size:
            for kind in options.kind:
                own, place = case(kind, SIZES[size]), folder / size / kind
                now = Stage(own, place / "now", options.compiler)
                before = Stage(own, place / "before", options.compiler, source) if source else None
                cells = _cells(now, before, names, options.seconds)
                yield [f"{kind}, {size}", *cells, *(other(own) for other in others.values())]

    with tempfile.TemporaryDirectory() as folder:
        try:
            heads = [name.replace(NATIVE, "C, a crowd") for name in names]
            print_table(["one decision", *heads, *others], rows(Path(folder)))
        except RunError as error:
            raise UserError(str(error)) from None
