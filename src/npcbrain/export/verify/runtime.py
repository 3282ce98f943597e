"""A runtime: what builds and starts one language's driver."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from npcbrain.brain.files import write_atomically
from npcbrain.export import target_files
from npcbrain.export.build import Build
from npcbrain.export.targets.shell import fill
from npcbrain.export.verify.trial import Answers, Trial, read_answers

_SECONDS = 600
# Godot and .NET fail where they cannot write, as with no home.
_OWN_FOLDERS = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "DOTNET_CLI_HOME")
_EXTRAS = {"lupa": "lua", "onnxruntime": "onnx"}  # that install each module


class RunError(Exception):
    """An export did not build, or did not run to its end."""


def call(command: Sequence[str], folder: Path, **environment: str) -> str:
    """Returns what it printed."""
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 - Path.home() may raise.
        environment = dict.fromkeys(_OWN_FOLDERS, str(folder.absolute())) | environment
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RunError(f"{command[0]} took more than {_SECONDS} s.") from None
    if done.returncode:
        raise RunError(f"{command[0]} ended with status {done.returncode}:\n{done.stdout[:3000]}")
    return done.stdout


def prints(pattern: str, *command: str) -> bool:
    """Whether a line of the command's output starts with the pattern."""
    try:
        return bool(re.search(f"^{pattern}", call(command, Path()), re.MULTILINE))
    except (RunError, OSError):
        return False


def driver(template: str, builds: Sequence[Build]) -> str:
    return fill(f"{template}.j2", builds=builds)


def write_driver(template: str, folder: Path, builds: Sequence[Build]) -> str:
    name = f"verify-{Path(template).name}"  # No export has a hyphen, so none is overwritten.
    (folder / name).write_text(driver(template, builds), encoding="utf-8")
    return name


@dataclass(frozen=True)
class Runtime:
    name: str
    target: str
    # It works in a folder that holds the exports and `in.bin`, and leaves `out.bin` there.
    start: Callable[[Path, Sequence[Build]], None]
    programs: tuple[str, ...] = ()  # each needed on PATH
    advice: str = ""
    unfit: Callable[[], str | None] = lambda: None  # why the program of that name will not do
    module: str | None = None  # needed in Python
    crowd: bool = False  # its answers end in a crowd's decisions
    has_doubles: bool = True

    def missing(self) -> str | None:
        """Why it cannot run here, if it cannot."""
        if self.module and not find_spec(self.module):
            fix = f'In the npcbrain folder, run: pip install ".[{_EXTRAS[self.module]}]"'
            return f"{self.module} is not installed. {fix}"
        for program in self.programs:
            if not shutil.which(program):
                return f"{program} is not on PATH. {self.advice}".strip()
        return self.unfit()

    def run(self, trials: list[Trial]) -> list[Answers]:
        """All in one process, so the brains need different names."""
        builds = [trial.build for trial in trials]
        with tempfile.TemporaryDirectory(prefix="npcbrain-") as name:
            folder = Path(name)
            for build in builds:
                for file, content in target_files(self.target, build).items():
                    write_atomically(folder / file, content)
            np.concatenate([trial.stream() for trial in trials]).tofile(folder / "in.bin")
            self.start(folder, builds)
            stream = np.fromfile(folder / "out.bin")
        try:
            return read_answers(trials, stream, crowd=self.crowd, has_doubles=self.has_doubles)
        except ValueError:
            raise RunError(f"{self.name} gave the wrong number of answers.") from None
