"""The time of a decision in each export, beside FANN and onnxruntime; and each export's size."""

from __future__ import annotations

import argparse
import ctypes
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.inference_scripts import TIMERS, csharp
from npcbrain import Brain, UserError
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.export import TARGETS, export, render
from npcbrain.export.jass import operations
from npcbrain.export.plan import Plan
from npcbrain.export.verify import programs
from npcbrain.export.verify.runtimes import RUNTIMES, RunError

NETS = ((4, 8, 4), (24, 32, 4), (64, 128, 16))
ROWS = 4096
ROUNDS = 31
SINGLE_FLAGS = ("-O2", "-DWITH_FANN", "-lfloatfann", "-lm")
CROWD_FLAGS = ("-O3", "-march=native")
_Column = dict[str, str]  # a net's cells, by the name of their row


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


def race(*contestants: Callable[[], object]) -> list[float]:
    """Each one's median CPU time per row, in ns. They take turns, so that load hits all alike."""

    def clock(work: Callable[[], object], repeats: int) -> float:
        start = time.thread_time_ns()
        for _ in range(repeats):
            work()
        return (time.thread_time_ns() - start) / repeats

    counts = [int(5e6 / clock(work, 3)) + 1 for work in contestants]  # about 5 ms a turn
    rounds = [list(map(clock, contestants, counts)) for _ in range(ROUNDS)]
    return [statistics.median(times) / ROWS for times in zip(*rounds, strict=True)]


class Bench:
    def __init__(self, record: Record, folder: Path, compiler: str) -> None:
        self.record, self.folder, self.compiler = record, folder, compiler
        export(record, "c,csharp,js,lua,gdscript", folder)
        shape = (ROWS, len(record.inputs))
        self.states = np.random.default_rng(1).uniform(-1, 1, shape).astype(np.float32)
        self.actions = np.zeros(ROWS, np.int32)
        self.arguments = self.states.ctypes, ROWS, self.actions.ctypes

    def library(self, name: str, flags: tuple[str, ...]) -> Any:
        source = Path(__file__).with_name("inference_loops.c")
        command = [self.compiler, "-shared", "-fPIC", "-I.", str(source), "-o", name, *flags]
        programs.call(command, self.folder)
        return ctypes.CDLL(str(self.folder / name))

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
        peers = [partial(library.run_fann, net, self.states.ctypes, ROWS, None) for net in nets]
        ours, exact, stepwise = race(partial(library.run_single, *self.arguments), *peers)
        self.require_right("The C export", self.actions)
        return {
            "C, one decision, `-O2`": _time(ours),
            "`fann_run`, the same sigmoid": _beside(exact, ours),
            "`fann_run`, its stepwise sigmoid": _beside(stepwise, ours),
        }

    def crowd(self) -> _Column:
        library, session = self.library("crowd.so", CROWD_FLAGS), _bare_session(self.record)
        peer = partial(session.run, None, {"x": self.states})
        self.require_right("onnxruntime", peer()[0].argmax(axis=1))
        ours, theirs = race(partial(library.run_crowd, *self.arguments), peer)
        self.require_right("The C crowd", self.actions)
        column = {
            "C, crowd, `-O3 -march=native`": _time(ours),
            "onnxruntime, the same batch": _beside(theirs, ours),
        }
        for name, build in ((".NET", programs.build_dotnet), ("Mono", programs.build_mono)):
            ran = _missing(name) or _time(csharp(build, self.folder, "crowd")[0])
            column[f"C#, crowd, {name}"] = ran
        return column

    def scripts(self) -> _Column:
        return {
            f"one decision, {name}": _missing(name) or _time(timer(self.folder))
            for name, timer in TIMERS.items()
        }

    def sizes(self) -> _Column:
        column = {}
        for target in TARGETS:
            content = next(iter(render(self.record, target).values()))
            column[f"size, `{target}`"] = f"{len(content) / 1000:.0f} kB"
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


def _missing(name: str) -> str | None:
    return "not installed" if any(r.name == name and r.missing() for r in RUNTIMES) else None


def _time(ns: float) -> str:
    return f"{ns:.3g} ns" if ns < 999.5 else f"{ns / 1000:.3g} µs"


def _beside(peer: float, ours: float) -> str:
    return f"{_time(peer)} (**{peer / ours:.1f}×**)"


def main(argv: list[str]) -> None:
    parts = ("single", "crowd", "scripts", "sizes")
    parser = argparse.ArgumentParser(prog="scripts/bench inference", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run only these parts")
    parser.add_argument("--compiler", default="gcc")
    options = parser.parse_args(argv)
    columns: list[_Column] = []
    for sizes in NETS:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(random_net(sizes), Path(folder), options.compiler)
            columns.append({})
            for part in options.only or parts:
                try:
                    columns[-1] |= getattr(bench, part)()
                except RunError as error:
                    raise UserError(f"{error}\nFANN is Debian's libfann-dev.") from None
    print("| per character | " + " | ".join("-".join(map(str, net)) for net in NETS) + " |")
    print("|---|" + "--:|" * len(NETS))
    for row in columns[0]:
        print(f"| {row} | " + " | ".join(column[row] for column in columns) + " |")
