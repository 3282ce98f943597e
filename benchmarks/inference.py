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
from functools import cache
from itertools import pairwise
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.inference_scripts import TIMERS
from benchmarks.workloads import ROWS, SHAPES
from npcbrain import Brain, UserError
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.export import TARGETS, export, render
from npcbrain.export.jass import operations
from npcbrain.export.plan import Plan
from npcbrain.export.verify import programs
from npcbrain.export.verify.runtimes import RUNTIMES, RunError

PARTS = {
    "single": "one decision",
    "crowd": "a crowd, per character",
    "languages": "one decision",
    "sizes": "size",
}
SECONDS, TURN_SECONDS = 3.0, 0.01  # of each contestant: in all, and at a stretch
CSHARP_BUILDS = {".NET": programs.build_dotnet, "Mono": programs.build_mono}
SINGLE_FLAGS = ("-O2", "-DWITH_FANN", "-lfloatfann", "-lm")
CROWD_FLAGS = ("-O3", "-march=native")
_Column = dict[str, str]  # a net's cells, by the name of their row
_Pass = Callable[[], float]  # decides for all rows, and returns the nanoseconds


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


def clocked(work: Callable[..., object], *arguments: object) -> _Pass:
    # Not CPU time: a virtual machine's can stand still for a pass, and the fastest pass counts.
    def one_pass() -> float:
        start = time.perf_counter_ns()
        work(*arguments)
        return time.perf_counter_ns() - start

    return one_pass


def race(*contestants: _Pass) -> list[float]:
    """Each one's fastest pass, in ns per row. They take turns, so that load hits all alike."""
    best = [math.inf] * len(contestants)
    end = time.perf_counter() + SECONDS * len(contestants)
    while time.perf_counter() < end:
        for place, one_pass in enumerate(contestants):
            turn_end = time.perf_counter() + TURN_SECONDS
            while time.perf_counter() < turn_end:
                best[place] = min(best[place], one_pass() / ROWS)
    return best


class Bench:
    """Each of `PARTS` gives this net's column of one table."""

    def __init__(self, record: Record, folder: Path, compiler: str) -> None:
        self.record, self.folder, self.compiler = record, folder, compiler
        export(record, "c,csharp,js,lua,gdscript", folder)
        shape = (ROWS, len(record.inputs))
        self.states = np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)
        self.states.tofile(folder / "states.bin")
        shutil.copy(Path(__file__).with_name("inference_loops.cs"), folder)
        self.actions = np.zeros(ROWS, np.int32)
        self.arguments = self.states.ctypes, ROWS, self.actions.ctypes
        self.commands: dict[str, list[str]] = {}

    def library(self, name: str, flags: tuple[str, ...]) -> Any:
        source = Path(__file__).with_name("inference_loops.c")
        command = [self.compiler, "-shared", "-fPIC", "-I.", str(source), "-o", name, *flags]
        programs.call(command, self.folder)
        return ctypes.CDLL(str(self.folder / name))

    @contextmanager
    def csharp(self, runtime: str, entry: str) -> Iterator[_Pass]:
        if runtime not in self.commands:
            self.commands[runtime] = CSHARP_BUILDS[runtime](self.folder)
        command = self.commands[runtime]
        with Popen(command, cwd=self.folder, stdin=PIPE, stdout=PIPE, text=True) as program:

            def ask(line: str) -> str:
                assert program.stdin and program.stdout
                print(line, file=program.stdin, flush=True)
                return program.stdout.readline()

            def one_pass() -> float:
                return float(ask(entry))

            race(one_pass)  # The JIT compiles it fully only once it is hot.
            yield one_pass
            self.require_right(f"C# on {runtime}", np.array(ask("actions").split(), int))

    def require_right(self, who: str, actions: Any) -> None:
        """Only near ties may differ from Python."""
        if np.mean(actions == Brain(self.record).decide_many(self.states).outputs) < 0.999:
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
                ours[f"C#, {name}"] = stack.enter_context(self.csharp(name, "crowd"))
            peer, *times = race(clocked(session.run, None, feed), *ours.values())
        self.require_right("The C crowd", self.actions)
        cells = {name: _beside(ns, peer) for name, ns in zip(ours, times, strict=True)}
        return {"onnxruntime": _time(peer)} | cells

    def languages(self) -> _Column:
        column = {}
        for name in filter(_installed, CSHARP_BUILDS):
            with self.csharp(name, "single") as one_pass:
                column[f"C#, {name}"] = _time(*race(one_pass))
        for name in filter(_installed, TIMERS):
            column[name] = _time(TIMERS[name](self.folder))
        return column

    def sizes(self) -> _Column:
        column = {}
        for target in TARGETS:
            content = next(iter(render(self.record, target).values()))
            column[f"`{target}`"] = f"{len(content) / 1000:.0f} kB"
        return column | {"JASS operations, at most": f"{operations(Plan(self.record)):,}"}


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
    reason = next(runtime for runtime in RUNTIMES if runtime.name == name).missing()
    if reason:
        print(f"{name} is left out: {reason}", file=sys.stderr)
    return not reason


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
    parser.add_argument("--only", choices=PARTS, action="append", help="run only these parts")
    parser.add_argument("--compiler", default="gcc")
    options = parser.parse_args(argv)
    titles = ["-".join(map(str, sizes)) for sizes in SHAPES]
    with tempfile.TemporaryDirectory() as folder:
        benches = [
            Bench(random_net(sizes), Path(folder, title), options.compiler)
            for sizes, title in zip(SHAPES, titles, strict=True)
        ]
        for part in options.only or PARTS:
            try:
                columns = [getattr(bench, part)() for bench in benches]
            except RunError as error:
                hint = "\nFANN is Debian's libfann-dev." if "fann" in str(error) else ""
                raise UserError(f"{error}{hint}") from None
            rows = ([row, *(column[row] for column in columns)] for row in columns[0])
            print_table([PARTS[part], *titles], rows)
            print()
