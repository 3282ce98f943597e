"""The time of a decision in each export, beside FANN and onnxruntime; and each export's size."""

from __future__ import annotations

import argparse
import ctypes
import math
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import npcbrain
from benchmarks.inference_scripts import SCRIPTS, started
from benchmarks.workloads import ROWS, SHAPES
from npcbrain import Brain, UserError
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.export import TARGETS, render
from npcbrain.export.build import Build
from npcbrain.export.targets.csharp.driver import build_dotnet, build_mono
from npcbrain.export.targets.jass import operations
from npcbrain.export.verify import runtimes
from npcbrain.export.verify.runtime import RunError, call

PARTS = {
    "single": "one decision",
    "crowd": "a crowd, per character",
    "languages": "one decision",
    "sizes": "size",
    "steps": "one decision",
    "versions": "before → now",
}
SECONDS, TURN_SECONDS = 3.0, 0.01  # of each contestant: in all, and at a stretch
CSHARP_BUILDS = {".NET": build_dotnet, "Mono": build_mono}
SINGLE_FLAGS = ("-O2", "-DWITH_FANN", "-lfloatfann", "-lm")
CROWD_FLAGS = ("-O3", "-march=native")
C_FLAGS = {"single": ("-O2",), "crowd": CROWD_FLAGS}
RACES = [
    *((name, entry) for name in ("C", ".NET") for entry in ("single", "crowd")),
    *((name, "single") for name in ("Mono", *SCRIPTS)),
]
_Column = dict[str, str]  # a net's cells, by the name of their row
_Pass = Callable[[], float]  # decides for all rows, and returns the nanoseconds per row


def random_net(sizes: tuple[int, int, int]) -> Record:
    """Sigmoid units and no rules, as the peers have. The inputs are still clamped and scaled."""
    random = np.random.default_rng(0)
    layers = tuple(
        Layer.from_arrays(
            random.normal(size=(units, inputs)) * 2 / inputs**0.5,
            random.normal(size=units) / 10,
            "sigmoid",
        )
        for inputs, units in pairwise(sizes)
    )
    return Record(
        name="net",
        model="bpn",
        inputs=tuple(Input(name=f"x{i}", type="float", min=-1, max=1) for i in range(sizes[0])),
        head=ActionsHead(actions=tuple(Action(name=f"a{k}") for k in range(sizes[2])), fallback=0),
        learning=Learning(rule="squared", rate=0.5),
        layers=layers,
    )


def skipping_nets() -> dict[str, Record]:
    """The middle net with its 24 features from four categories, and with nine weights in ten 0."""
    net, random = random_net(SHAPES[1]), np.random.default_rng(0)
    values = tuple("abcdef")
    inputs = tuple(
        Input(name=f"x{i}", type="category", min=0, max=5, values=values) for i in range(4)
    )
    layers = tuple(
        Layer.from_arrays(weights * (random.random(weights.shape) < 0.1), bias, "sigmoid")
        for weights, bias in (layer.arrays() for layer in net.layers)
    )
    return {
        "24-32-4, one-hot": net.model_copy(update={"inputs": inputs}),
        "24-32-4, 90% zeros": net.model_copy(update={"layers": layers}),
    }


def stepped_nets() -> dict[str, Record]:
    """The middle net with so many steps on each input."""
    nets, (inputs, hidden, outputs) = {}, SHAPES[1]
    for count in (0, 4, 16):
        net, cuts = (
            random_net((inputs * (count + 1), hidden, outputs)),
            np.linspace(-1, 1, count + 2)[1:-1],
        )
        specs = (spec.model_copy(update={"steps": tuple(cuts)}) for spec in net.inputs[:inputs])
        nets[f"{inputs * count} steps"] = Record(**dict(net, inputs=tuple(specs)))
    return nets


def source_of(version: str, folder: Path) -> Path:
    """The `src` folder of a checkout, or of a commit of this repository."""
    if Path(version, "src/npcbrain").is_dir():
        return Path(version, "src").resolve()
    archive = folder / "earlier.zip"
    call(["git", "archive", "-o", str(archive), version, "src"], Path(__file__).parents[1])
    shutil.unpack_archive(archive, folder)
    return folder / "src"


def clocked(work: Callable[..., object], *arguments: object) -> _Pass:
    # Not CPU time: a virtual machine's can stand still for a pass, and the fastest pass counts.
    def one_pass() -> float:
        start = time.perf_counter_ns()
        work(*arguments)
        return (time.perf_counter_ns() - start) / ROWS

    return one_pass


def race(*contestants: _Pass, seconds: float = SECONDS) -> list[float]:
    """Each one's fastest pass, in ns per row. They take turns, so that load hits all alike."""
    best = [math.inf] * len(contestants)
    end = time.perf_counter() + seconds * len(contestants)
    while time.perf_counter() < end:
        for place, one_pass in enumerate(contestants):
            turn_end = time.perf_counter() + TURN_SECONDS
            while time.perf_counter() < turn_end:
                best[place] = min(best[place], one_pass())
    return best


class Bench:
    """Each of `PARTS` gives this net's column of one table."""

    def __init__(self, record: Record, folder: Path, compiler: str, source: Path | None) -> None:
        """`source` is the `src` folder of the npcbrain that exports; by default, this one."""
        self.record, self.folder, self.compiler = record, folder, compiler
        self.earlier: Bench | None = None
        self.runtimes: list[str] = []  # in which versions or steps are timed
        Brain(record).save(folder / "brain.json")
        exporting = [
            "-m",
            "npcbrain",
            "export",
            "brain.json",
            "--to",
            "c,csharp,rust,js,lua,gdscript",
        ]
        root = source or Path(npcbrain.__file__).parents[1]
        call([sys.executable, *exporting], folder, PYTHONPATH=str(root))
        shape = (ROWS, len(record.inputs))
        self.states = np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)
        for column, spec in zip(self.states.T, record.inputs, strict=True):
            if spec.values:
                column[:] = np.floor((column + 1) / 2 * spec.width)
        self.states.tofile(folder / "states.bin")
        shutil.copy(Path(__file__).with_name("inference_loops.cs"), folder)
        self.actions = np.zeros(ROWS, np.int32)
        self.arguments = self.states.ctypes, ROWS, self.actions.ctypes
        self.commands: dict[str, list[str]] = {}

    def library(self, name: str, flags: tuple[str, ...]) -> Any:
        source = Path(__file__).with_name("inference_loops.c")
        command = [self.compiler, "-shared", "-fPIC", "-I.", str(source), "-o", name, *flags]
        call(command, self.folder)
        return ctypes.CDLL(str(self.folder / name))

    @contextmanager
    def passes(self, runtime: str, entry: str = "single") -> Iterator[_Pass]:
        """In any runtime, which is then checked to have decided rightly."""
        if runtime == "C":
            library = self.library(f"{entry}-only.so", C_FLAGS[entry])
            yield clocked(getattr(library, f"run_{entry}"), *self.arguments)
            return self.require_right("The C export", self.actions)
        if runtime in CSHARP_BUILDS and runtime not in self.commands:
            self.commands[runtime] = CSHARP_BUILDS[runtime](self.folder)
        start = SCRIPTS.get(runtime) or partial(started, self.commands[runtime])
        with start(self.folder) as ask:

            def one_pass() -> float:
                return float(ask(entry))

            race(one_pass, seconds=0.7)  # A JIT compiles it fully only once it is hot.
            yield one_pass
            self.require_right(runtime, np.array(ask("actions").split(), int))

    def require_right(self, who: str, actions: Any) -> None:
        """Only near ties may differ from Python."""
        wanted = Brain(self.record).decide_many(self.states[: len(actions)]).outputs
        if np.mean(actions == wanted) < 0.999:
            raise RunError(f"{who} does not decide as the brain does.")

    def single(self) -> _Column:
        library = self.library("single.so", SINGLE_FLAGS)
        library.make_fann.restype = ctypes.c_void_p
        hidden = self.record.layers[0].units
        nets = [ctypes.c_void_p(library.make_fann(hidden, stepwise)) for stepwise in (0, 1)]
        library.run_fann(nets[0], *self.arguments)
        self.require_right("FANN", self.actions)
        self.actions.fill(-1)
        peers = [clocked(library.run_fann, net, self.states.ctypes, ROWS, None) for net in nets]
        ours, exact, stepwise = race(clocked(library.run_single, *self.arguments), *peers)
        self.require_right("The C export", self.actions)
        return {
            "`fann_run`, its exact sigmoid": _time(exact),
            "`fann_run`, its stepwise sigmoid": _time(stepwise),
            "C, `-O2`": _beside(ours, min(exact, stepwise)),
        }

    def crowd(self) -> _Column:
        library, session = self.library("crowd.so", CROWD_FLAGS), _bare_session(self.record)
        feed = {"x": self.states}
        self.require_right("onnxruntime", session.run(None, feed)[0].argmax(axis=1))
        self.actions.fill(-1)
        with ExitStack() as stack:
            ours = {"C, `-O3 -march=native`": clocked(library.run_crowd, *self.arguments)}
            for name in filter(_installed, CSHARP_BUILDS):
                ours[f"C#, {name}"] = stack.enter_context(self.passes(name, "crowd"))
            peer, *times = race(clocked(session.run, None, feed), *ours.values())
        self.require_right("The C crowd", self.actions)
        cells = {name: _beside(ns, peer) for name, ns in zip(ours, times, strict=True)}
        return {"onnxruntime": _time(peer)} | cells

    def languages(self) -> _Column:
        column = {}
        for name in filter(_installed, [*CSHARP_BUILDS, *SCRIPTS]):
            with self.passes(name) as one_pass:
                column[_row(name, "single")] = _time(*race(one_pass))
        return column

    def steps(self) -> _Column:
        column = {}
        for name, entry in [(name, entry) for name, entry in RACES if name in self.runtimes]:
            with self.passes(name, entry) as one_pass:
                column[_row(name, entry)] = _time(*race(one_pass, seconds=1))
        return column

    def versions(self) -> _Column:
        """The exports of an earlier version and of this one, taking turns."""
        assert self.earlier
        column = {}
        for name, entry in [(name, entry) for name, entry in RACES if name in self.runtimes]:
            with self.earlier.passes(name, entry) as before, self.passes(name, entry) as now:
                old, new = race(before, now, seconds=1.5)
            column[_row(name, entry)] = f"{_time(old)} → {_beside(new, old)}"
        return column

    def sizes(self) -> _Column:
        column = {}
        for target in TARGETS:
            content = next(iter(render(self.record, target).values()))
            column[f"`{target}`"] = f"{len(content) / 1000:.0f} kB"
        return column | {"JASS operations, at most": f"{operations(Build(self.record)):,}"}


def _bare_session(record: Record) -> Any:
    """The peer at its fastest: two products and a sigmoid, with no clamping and no choice."""
    arrays = [array for layer in record.layers for array in layer.arrays()]
    names = ("w1", "b1", "w2", "b2")
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["x", "w1", "b1"], ["z"], transB=1),
            helper.make_node("Sigmoid", ["z"], ["h"]),
            helper.make_node("Gemm", ["h", "w2", "b2"], ["y"], transB=1),
        ],
        "net",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [ROWS, len(record.inputs)])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [ROWS, record.head.units])],
        list(map(numpy_helper.from_array, arrays, names)),
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 15)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


@cache
def _installed(name: str) -> bool:
    reason = next(runtime for runtime in runtimes() if runtime.name == name).missing()
    if reason:
        print(f"{name} is left out: {reason}", file=sys.stderr)
    return not reason


def _row(name: str, entry: str) -> str:
    return "C#, " * (name in CSHARP_BUILDS) + name + ", a crowd" * (entry == "crowd")


def _time(ns: float) -> str:
    for unit in ("ns", "µs"):
        if ns < 999.5:
            return f"{ns:.3g} {unit}"
        ns /= 1000
    return f"{ns:.3g} ms"


def _beside(ours: float, peer: float) -> str:
    return f"{_time(ours)} (**{peer / ours:.2f}×**)"


def print_table(heading: list[str], rows: Iterable[list[str]]) -> None:
    """As Markdown, with all but the first column to the right."""
    rule = ["---", *["--:"] * (len(heading) - 1)]
    print("\n".join(f"| {' | '.join(cells)} |" for cells in [heading, rule, *rows]), flush=True)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench inference", description=__doc__)
    parser.add_argument("--only", choices=list(PARTS)[:-2], action="append", help="only this")
    parser.add_argument("--steps", action="store_true", help="time only nets with steps")
    parser.add_argument("--compiler", default="gcc")
    parser.add_argument(
        "--against", metavar="COMMIT|DIR", help="time only an earlier version and this"
    )
    names = list(dict(RACES))
    parser.add_argument(
        "--runtime", choices=names, action="append", help="with --against or --steps: only this"
    )
    options = parser.parse_args(argv)
    parts = ["versions"] if options.against else options.only or list(PARTS)[:-2]
    nets = {"-".join(map(str, sizes)): random_net(sizes) for sizes in SHAPES}
    nets |= skipping_nets() if options.against else {}
    if options.steps:
        parts, nets = ["steps"], stepped_nets()
    with tempfile.TemporaryDirectory() as folder:
        try:
            benches = [
                Bench(net, Path(folder, f"now{n}"), options.compiler, None)
                for n, net in enumerate(nets.values())
            ]
            source = source_of(options.against, Path(folder)) if options.against else None
            for n, bench in enumerate(benches if source or options.steps else []):
                if source:
                    place = Path(folder, f"old{n}")
                    bench.earlier = Bench(bench.record, place, bench.compiler, source)
                bench.runtimes = [x for x in options.runtime or names if x == "C" or _installed(x)]
            for part in parts:
                columns = [getattr(bench, part)() for bench in benches]
                rows = ([row, *(column[row] for column in columns)] for row in columns[0])
                print_table([PARTS[part], *nets], rows)
                print()
        except RunError as error:
            hint = "\nFANN is Debian's libfann-dev." if "fann" in str(error) else ""
            raise UserError(f"{error}{hint}") from None
