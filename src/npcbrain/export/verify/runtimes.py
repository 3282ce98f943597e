"""Every runtime that an export can be run in."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from npcbrain.brain.files import write_atomically
from npcbrain.export.plan import Plan
from npcbrain.export.verify import programs
from npcbrain.export.verify.programs import RunError
from npcbrain.export.verify.trial import Answers, Trial, read_answers

__all__ = ["RUNTIMES", "RunError", "Runtime"]

_Start = Callable[[Path, Sequence[Plan]], None]
_EXTRAS = {"lupa": "lua", "onnxruntime": "onnx"}  # that install each module


@dataclass(frozen=True)
class Runtime:
    name: str
    target: str
    start: _Start
    programs: tuple[str, ...] = ()  # each needed on PATH; "a|b" is either
    module: str | None = None  # needed in Python
    advice: str = ""
    unfit: Callable[[], str | None] = lambda: None  # why the program of that name will not do

    def missing(self) -> str | None:
        """Why it cannot run here, if it cannot."""
        if self.module and not find_spec(self.module):
            fix = f'In the npcbrain folder, run: pip install ".[{_EXTRAS[self.module]}]"'
            return f"{self.module} is not installed. {fix}"
        for choice in self.programs:
            if not any(map(shutil.which, choice.split("|"))):
                return f"{choice.replace('|', ' or ')} is not on PATH. {self.advice}".strip()
        return self.unfit()

    def run(self, trials: list[Trial]) -> list[Answers]:
        """All in one process, so the brains need different names."""
        plans = [trial.plan for trial in trials]
        with tempfile.TemporaryDirectory(prefix="npcbrain-") as name:
            folder = Path(name)
            for plan in plans:
                files = import_module(f"npcbrain.export.{self.target}").files(plan)
                for file, content in files.items():
                    write_atomically(folder / file, content)
            np.concatenate([trial.stream() for trial in trials]).tofile(folder / "in.bin")
            self.start(folder, plans)
            stream = np.fromfile(folder / "out.bin")
        try:
            return read_answers(trials, stream, crowd=self.target in ("c", "csharp"))
        except ValueError:
            raise RunError(f"{self.name} gave the wrong number of answers.") from None


def c_runtime(name: str, command: str, launcher: str = "") -> Runtime:
    compiler = command.split()
    start = partial(programs.run_c, compiler, launcher.split())
    needed = (compiler[0], *launcher.split())
    return Runtime(name, "c", start, needed, advice="Install gcc or clang.")


def _in_process(module: str, *arguments: str) -> _Start:
    def start(folder: Path, plans: Sequence[Plan]) -> None:
        import_module(f"npcbrain.export.verify.{module}").run(folder, plans, *arguments)

    return start


def _lua(name: str, version: str) -> Runtime:
    return Runtime(name, "lua", _in_process("in_lua", version), module="lupa")


def lua_program(name: str, program: str) -> Runtime:
    return Runtime(name, "lua", partial(programs.run_lua, program), (program,))


_CSHARP = "Install the .NET SDK or Mono."


def _dotnet_unfit() -> str | None:
    has_sdk = programs.prints(r"([5-9]|\d\d)\.", "dotnet", "--list-sdks")
    return None if has_sdk else f"dotnet has no SDK of version 5 or later. {_CSHARP}"


def _godot_unfit() -> str | None:
    program = programs.godot_program()
    is_four = programs.prints(r"4\.", program, "--version")
    return None if is_four else f"{program} is not Godot 4. Put Godot 4 on PATH as godot4."


# `--verify` uses the first of each target that is installed.
RUNTIMES = (
    c_runtime("gcc", "gcc -std=c99 -O2"),
    c_runtime("clang", "clang -std=c99 -O2"),
    c_runtime("g++", "g++ -x c++ -std=c++11 -O1"),
    c_runtime("gcc on aarch64", "aarch64-linux-gnu-gcc -std=gnu99 -O2 -static", "qemu-aarch64"),
    Runtime(
        ".NET", "csharp", programs.run_dotnet, ("dotnet",), advice=_CSHARP, unfit=_dotnet_unfit
    ),
    Runtime("Mono", "csharp", programs.run_mono, ("mcs", "mono"), advice=_CSHARP),
    Runtime(
        "Godot 4",
        "gdscript",
        programs.run_godot,
        ("|".join(programs.GODOT_NAMES),),
        advice="Put Godot 4 there under one of these names.",
        unfit=_godot_unfit,
    ),
    *(_lua(f"Lua 5.{minor}", f"lua5{minor}") for minor in (4, 3, 2, 1)),
    _lua("LuaJIT", "luajit21"),
    *(lua_program(program, program) for program in ("lua", "luajit")),
    Runtime("Node.js", "js", programs.run_node, ("node",), advice="Install Node.js."),
    Runtime("the JASS simulator", "jass", _in_process("in_jass")),
    Runtime("onnxruntime", "onnx", _in_process("in_onnx"), module="onnxruntime"),
    Runtime("onnxruntime", "sentis", _in_process("in_onnx", "_sentis"), module="onnxruntime"),
)
