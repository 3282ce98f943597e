"""Timed passes of an export in each runtime, and of a plain loop in the same language.

A program from `loops/` answers each line with the nanoseconds per decision of one pass: `own` by
the export, `crowd` by its call for many, and `plain` by the loop. After a `?` the actions follow.
"""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

import npcbrain
from benchmarks.workloads import ROWS
from npcbrain import Brain
from npcbrain.brain.fields import Floats
from npcbrain.brain.integer import IntegerBrain
from npcbrain.brain.record import Record
from npcbrain.export.build import Build
from npcbrain.export.targets.csharp.driver import build_dotnet, build_mono
from npcbrain.export.targets.gdscript.driver import godot_program
from npcbrain.export.verify import runtimes
from npcbrain.export.verify.runtime import RunError, call

SECONDS, TURN_SECONDS = 3.0, 0.01  # of each contestant: in all, and at a stretch
NATIVE = "C, native"
_C_FLAGS = {"C": ["-O2"], NATIVE: ["-O3", "-march=native"]}
# Each one's program, and the states of a pass: so many that no processor learns their branches.
RUNTIMES = {
    "C": ("main.c", ROWS),
    NATIVE: ("main.c", ROWS),
    "rustc": ("main.rs", ROWS),
    ".NET": ("Main.cs", ROWS),
    "Mono": ("Main.cs", 512),
    "Node.js": ("main.mjs", 512),
    "LuaJIT": ("main.lua", 512),
    "Lua 5.4": ("main.lua", 64),
    "Godot 4": ("main.gd", 64),
}
_RATE = 1e-5  # of learning: so low that a million steps leave the weights much as they were
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("loops")),
    undefined=StrictUndefined,
    trim_blocks=True,
)
Pass = Callable[[], float]  # decides for all rows, and returns the nanoseconds per row
_Ask = Callable[[str], str]


def clocked(work: Callable[..., object], *arguments: object, rows: int = ROWS) -> Pass:
    # Not CPU time: a virtual machine's can stand still for a pass, and the fastest pass counts.
    def one_pass() -> float:
        start = time.perf_counter_ns()
        work(*arguments)
        return (time.perf_counter_ns() - start) / rows

    return one_pass


def race(*contestants: Pass, seconds: float = SECONDS) -> list[float]:
    """Each one's fastest pass, in ns per row. They take turns, so that load hits all alike."""
    best = [math.inf] * len(contestants)
    end = time.perf_counter() + seconds * len(contestants)
    while time.perf_counter() < end:
        for place, one_pass in enumerate(contestants):
            turn_end = time.perf_counter() + TURN_SECONDS
            while time.perf_counter() < turn_end:
                best[place] = min(best[place], one_pass())
    return best


def _timed(ask: _Ask, entry: str) -> float:
    return float(ask(entry))


@cache
def installed(name: str) -> bool:
    reason = next((x.missing() for x in runtimes() if x.name == name), None)
    if reason:
        print(f"{name} is left out: {reason}", file=sys.stderr)
    return not reason


@dataclass(eq=False)
class Case:
    """A brain called "net" with its mode. `table` is its rows for the plain loop: three times an
    input's place and the ends between which it must lie, and then the action."""

    record: Record
    integer: bool = False
    learn: bool = False
    teaches: bool = False  # `learn` is timed, in place of a decision
    table: Floats | None = None

    @cached_property
    def states(self) -> Floats:
        """[ROWS, inputs], evenly within their ranges. So a list is half full on average."""
        random, specs = np.random.default_rng(1), self.record.inputs
        columns = [
            random.uniform(spec.min, spec.max, ROWS)
            if spec.type == "float"
            else random.integers(int(spec.min), int(spec.max) + 1, ROWS)
            for spec in specs
        ]
        return np.column_stack(columns).astype(np.float32)

    @cache  # noqa: B019 (A case lives as long as the benchmark.)
    def actions(self, rows: int, crowd: bool = False) -> Any:
        """Python's first result, in consecutive moments or in the first of as many characters."""
        brain, states = Brain(self.record), self.states[:rows]
        if self.integer:
            whole = IntegerBrain(self.record)
            return whole.decide_many(whole.whole_states(states)).outputs
        if not self.record.memory:
            return brain.decide_many(states).outputs.reshape(rows, -1)[:, 0]
        made = brain.spawn().play(states, np.full(rows, crowd), None)
        return np.array([decision.results[0] for decision in made])


class PlainLoop:
    """The same products as a textbook writes them, on features that are ready. It has ReLU units,
    and neither clamps, remembers nor reports. For a table it tries one row after another."""

    def __init__(self, case: Case) -> None:
        record, numbers = case.record, list[float]()
        nets = [each.layers for each in record.lists for _ in range(each.items.max // 2)]
        self.calls, starts = list[tuple[int, int, int, str, str, str]](), dict[int, int]()
        for layers in [*nets, record.layers]:
            for depth, layer in enumerate(layers):
                if id(layer) not in starts:
                    starts[id(layer)] = len(numbers)
                    numbers += np.column_stack(layer.arrays()[::-1]).ravel().tolist()
                source, self.scores = "ba"[depth % 2] if depth else "x", "ab"[depth % 2]
                relu = str(layer is not record.layers[-1]).lower()
                shape = starts[id(layer)], layer.inputs, layer.units
                self.calls.append((*shape, source, self.scores, relu))
        self.numbers = numbers if case.table is None else case.table.ravel().tolist()
        self.actions = len(Build(record).parts[0].names)
        self.widest = max((units for _, _, units, *_ in self.calls), default=1)
        firsts = [inputs for _, inputs, _, source, *_ in self.calls if source == "x"]
        self.width = max(firsts, default=len(record.inputs))
        self.features = case.states[:, np.arange(self.width) % len(record.inputs)]
        # Then it must decide as the brain does.
        is_relu = all(layer.activation == "relu" for layer in record.layers[:-1])
        self.is_whole = is_relu and self.width == len(record.values) and not case.integer
        self.is_whole &= not (record.lists or record.memory)


class Stage:
    """A folder with one case's exports, by the npcbrain in the `source` folder or by this one."""

    def __init__(self, case: Case, folder: Path, compiler: str, source: Path | None = None) -> None:
        self.case, self.folder, self.compiler, self.plain = case, folder, compiler, PlainLoop(case)
        Brain(case.record).save(folder / "brain.json")
        modes = ["--integer"] * case.integer + ["--learn"] * case.learn
        exporting = ["export", "brain.json", "--to", "c,csharp,rust,js,lua,gdscript", *modes]
        root = source or Path(npcbrain.__file__).parents[1]
        call([sys.executable, "-m", "npcbrain", *exporting], folder, PYTHONPATH=str(root))
        states: Any = case.states
        self.given = IntegerBrain(case.record).whole_states(states) if case.integer else states
        self.given.astype(np.float32).tofile(folder / "states.bin")
        self.plain.features.tofile(folder / "features.bin")
        np.array(self.plain.numbers, np.float32).tofile(folder / "plain.bin")

    def _data(self, rows: int) -> dict[str, Any]:
        """For the languages that take a list as an array of items."""
        record, states = self.case.record, self.given[:rows]
        nested = states[:, : len(record.given)].tolist()
        for items in (each.items for each in record.lists):
            for state, own in zip(nested, items.of(states).tolist(), strict=True):
                state[items.length] = own[: int(state[items.length])]
        features = self.plain.features[:rows].tolist()
        return {"states": nested, "features": features, "numbers": self.plain.numbers}

    def _command(self, runtime: str) -> list[str]:
        folder = self.folder
        if runtime in _C_FLAGS:
            flags = _C_FLAGS[runtime]
            call([self.compiler, *flags, "main.c", "-o", f"c{len(flags)}", "-lm"], folder)
            return [str(folder / f"c{len(flags)}")]
        if runtime == "rustc":
            call(["rustc", "--edition=2021", "-Copt-level=3", "-Awarnings", "main.rs"], folder)
            return [str(folder / "main")]
        if runtime == "Godot 4":
            (folder / "project.godot").write_text("config_version=5\n")
            flags = ["--headless", "--no-header", "--quit-after", "1", "--script", "main.gd"]
            return [godot_program(), *flags]
        if runtime == "Node.js":
            return ["node", "main.mjs"]
        return build_dotnet(folder) if runtime == ".NET" else build_mono(folder)

    @contextmanager
    def _started(self, runtime: str) -> Iterator[_Ask]:
        (name, rows), results = RUNTIMES[runtime], Build(self.case.record).result_count
        text = _TEMPLATES.get_template(f"{name}.j2").render(
            case=self.case, plain=self.plain, rows=rows, results=results, rate=f"{_RATE:f}"
        )
        if name == "main.lua":
            lua = import_module("lupa.luajit21" if "JIT" in runtime else "lupa.lua54").LuaRuntime()
            net = lua.execute((self.folder / "net.lua").read_bytes())
            data = lua.table_from(self._data(rows), recursive=True)
            yield lua.execute(text, net, data, time.perf_counter)  # Its own clock is CPU time.
            return
        (self.folder / name).write_text(text)
        (self.folder / "data.json").write_text(json.dumps(self._data(min(rows, 512))))
        command = self._command(runtime)
        with Popen(command, cwd=self.folder, stdin=PIPE, stdout=PIPE, text=True) as program:

            def ask(line: str) -> str:
                assert program.stdin and program.stdout
                print(line, file=program.stdin, flush=True)
                return program.stdout.readline()

            yield ask

    @contextmanager
    def passes(self, runtime: str, *entries: str) -> Iterator[list[Pass]]:
        """Each is first checked to decide as Python does, but for near ties."""
        with self._started(runtime) as ask:
            for entry in entries:
                actions = np.array(ask(f"{entry}?").split()[1:], float)
                wanted = self.case.actions(RUNTIMES[runtime][1], entry == "crowd")
                is_checked = self.plain.is_whole if entry == "plain" else not self.case.teaches
                if len(actions) != len(wanted) or (
                    is_checked and np.mean(actions != wanted) > 1e-3
                ):
                    raise RunError(f"{runtime}: the {entry} pass does not decide as Python does.")
            made: list[Pass] = [partial(_timed, ask, entry) for entry in entries]
            if runtime in (".NET", "Node.js", "LuaJIT"):
                race(*made, seconds=0.4)  # A JIT compiles fully only what is hot.
            yield made
