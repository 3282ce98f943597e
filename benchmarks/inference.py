"""The time of a net in C and C#, beside FANN and onnxruntime; and each export's size."""

from __future__ import annotations

import argparse
import ctypes
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.passes import NATIVE, Case, Stage, clocked, installed, race
from benchmarks.workloads import ROWS, SHAPES
from npcbrain import UserError
from npcbrain.brain.heads import Action, ActionsHead
from npcbrain.brain.inputs import Input
from npcbrain.brain.record import Layer, Learning, Record
from npcbrain.export import TARGETS, render
from npcbrain.export.verify.runtime import RunError, call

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


def with_steps(net: Record, count: int) -> Record:
    """With so many on each input, and a new first layer."""
    cuts, first = tuple(np.linspace(-1, 1, count + 2)[1:-1]), net.layers[0]
    inputs = tuple(spec.model_copy(update={"steps": cuts}) for spec in net.inputs)
    width = first.inputs * (count + 1)
    weights = np.random.default_rng(0).normal(0, 2 / width**0.5, (first.units, width))
    wider = Layer.from_arrays(weights, first.bias, first.activation)
    return Record(**dict(net, inputs=inputs, layers=(wider, *net.layers[1:])))


def source_of(version: str, folder: Path) -> Path:
    """The `src` folder of a checkout, or of a commit of this repository."""
    if Path(version, "src/npcbrain").is_dir():
        return Path(version, "src").resolve()
    archive = folder / "earlier.zip"
    call(["git", "archive", "-o", str(archive), version, "src"], Path(__file__).parents[1])
    shutil.unpack_archive(archive, folder)
    return folder / "src"


def _require_right(stage: Stage, who: str, actions: Any) -> None:
    if np.mean(actions != stage.case.actions(ROWS)) > 1e-3:
        raise RunError(f"{who} does not decide as Python does.")


def _single(stage: Stage) -> _Column:
    source = str(Path(__file__).with_name("inference_fann.c"))
    flags = ["-O2", "-shared", "-fPIC", "-I.", "-o", "fann.so", "-lfloatfann", "-lm"]
    call([stage.compiler, source, *flags], stage.folder)
    library, actions = ctypes.CDLL(str(stage.folder / "fann.so")), np.zeros(ROWS, np.int32)
    library.make_fann.restype = ctypes.c_void_p
    hidden, states = stage.case.record.layers[0].units, stage.case.states.ctypes
    nets = [ctypes.c_void_p(library.make_fann(hidden, stepwise)) for stepwise in (0, 1)]
    library.run_fann(nets[0], states, ROWS, actions.ctypes)
    _require_right(stage, "FANN", actions)
    peers = [clocked(library.run_fann, net, states, ROWS, None) for net in nets]
    names = list(filter(installed, ["C", NATIVE, "rustc", ".NET"]))
    with ExitStack() as stack:
        own = [stack.enter_context(stage.passes(name, "own"))[0] for name in names]
        exact, stepwise, *ours = race(*peers, *own)
    others = zip(names[2:], ours[2:], strict=True)
    return {
        "`fann_run`, its exact sigmoid": duration(exact),
        "`fann_run`, its stepwise sigmoid": duration(stepwise),
        "C, `-O2`": _beside(ours[0], min(exact, stepwise)),
        "C, `-O3 -march=native`": _beside(ours[1], min(exact, stepwise)),
    } | {name: f"{duration(ns)} ({ns / ours[0]:.2f}× C's time)" for name, ns in others}


def _crowd(stage: Stage) -> _Column:
    session, feed = _bare_session(stage.case.record), {"x": stage.case.states}
    _require_right(stage, "onnxruntime", session.run(None, feed)[0].argmax(axis=1))
    names = list(filter(installed, [NATIVE, ".NET", "Mono"]))
    with ExitStack() as stack:
        ours = [stack.enter_context(stage.passes(name, "crowd"))[0] for name in names]
        peer, *times = race(clocked(session.run, None, feed), *ours)
    cells = {name: _beside(ns, peer) for name, ns in zip(names, times, strict=True)}
    return {"onnxruntime": duration(peer)} | cells


def _steps(stage: Stage) -> _Column:
    """Each time is also given as a multiple of the plain net's."""
    column = {}
    for count in (4, 16):
        stepped = Case(with_steps(stage.case.record, count))
        other = Stage(stepped, stage.folder / str(count), stage.compiler)
        for name, entry, row in (("C", "own", "one decision"), (NATIVE, "crowd", "a crowd")):
            with stage.passes(name, entry) as plain, other.passes(name, entry) as own:
                usual, ns = race(*plain, *own, seconds=1)
            column[f"{count} on each input, {row}"] = f"{duration(ns)} ({ns / usual:.2f}×)"
    return column


def _sizes(stage: Stage) -> _Column:
    contents = {x: next(iter(render(stage.case.record, x).values())) for x in TARGETS}
    return {f"`{target}`": f"{len(text) / 1000:.0f} kB" for target, text in contents.items()}


_PARTS = {
    "single": ("one decision", _single),
    "crowd": ("a crowd, per character", _crowd),
    "steps": ("steps in C", _steps),
    "sizes": ("size", _sizes),
}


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
    return onnxruntime.InferenceSession(model.SerializeToString(), one_thread())


def one_thread() -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3  # It warns that the mask, which has a default, is no constant.
    return options


def duration(ns: float) -> str:
    for unit in ("ns", "µs"):
        if ns < 999.5:
            return f"{ns:.3g} {unit}"
        ns /= 1000
    return f"{ns:.3g} ms"


def _beside(ours: float, peer: float) -> str:
    return f"{duration(ours)} (**{peer / ours:.2f}×**)"


def print_table(heading: list[str], rows: Iterable[list[str]]) -> None:
    """As Markdown, with all but the first column to the right."""
    rule = ["---", *["--:"] * (len(heading) - 1)]
    for cells in chain([heading, rule], rows):
        print(f"| {' | '.join(cells)} |", flush=True)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench inference", description=__doc__)
    parser.add_argument("--only", choices=_PARTS, action="append", help="only this")
    parser.add_argument("--compiler", default="gcc")
    options = parser.parse_args(argv)
    names = ["-".join(map(str, sizes)) for sizes in SHAPES]
    with tempfile.TemporaryDirectory() as folder:
        try:
            stages = [
                Stage(Case(random_net(sizes)), Path(folder, name), options.compiler)
                for name, sizes in zip(names, SHAPES, strict=True)
            ]
            for heading, part in (_PARTS[name] for name in options.only or _PARTS):
                columns = list(map(part, stages))
                rows = ([row, *(column[row] for column in columns)] for row in columns[0])
                print_table([heading, *names], rows)
                print()
        except RunError as error:
            hint = "\nFANN is Debian's libfann-dev." if "fann" in str(error) else ""
            raise UserError(f"{error}{hint}") from None
