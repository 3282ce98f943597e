"""Building and starting each language's driver. Each function works in a folder that holds the
exports and `in.bin`, and leaves `out.bin` there."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from npcbrain.export.plan import Plan

C_WARNINGS = ("-Wall", "-Wextra", "-pedantic", "-Werror")
GODOT_NAMES = ("godot4", "godot")
# C# runs with a decimal comma, which is where text-based weights go wrong.
GERMAN = {"LANG": "de_DE.UTF-8", "LC_ALL": "de_DE.UTF-8"}
_SECONDS = 600
_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <LangVersion>9</LangVersion>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <EnableNETAnalyzers>false</EnableNETAnalyzers>
    <UseAppHost>false</UseAppHost>
    <UseSharedCompilation>false</UseSharedCompilation>
  </PropertyGroup>
</Project>
"""
_NO_PACKAGES = "<configuration><packageSources><clear /></packageSources></configuration>\n"
# Each of these warnings becomes an error.
_GODOT_WARNINGS = (
    *("untyped_declaration", "unused_variable", "unused_local_constant", "unused_parameter"),
    *("unused_private_class_variable", "shadowed_variable", "shadowed_variable_base_class"),
    *("shadowed_global_identifier", "integer_division", "narrowing_conversion", "unreachable_code"),
    *("incompatible_ternary", "confusable_local_declaration", "static_called_on_instance"),
)
GODOT_PROJECT = "config_version=5\n[debug]\n" + "".join(
    f"gdscript/warnings/{warning}=2\n" for warning in _GODOT_WARNINGS
)


class RunError(Exception):
    """An export did not build, or did not run to its end."""


def call(command: Sequence[str], folder: Path, **environment: str) -> str:
    """Returns what it printed."""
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
    except RunError:
        return False


def driver(name: str, plans: Sequence[Plan]) -> str:
    loader = FileSystemLoader(Path(__file__).parent / "drivers")
    jinja = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return jinja.get_template(f"{name}.j2").render(plans=plans)


def _write_driver(name: str, folder: Path, plans: Sequence[Plan]) -> str:
    # No export has a hyphen in its name, so none is overwritten.
    (folder / f"verify-{name}").write_text(driver(name, plans), encoding="utf-8")
    return f"verify-{name}"


def run_c(
    compiler: Sequence[str], launcher: Sequence[str], folder: Path, plans: Sequence[Plan]
) -> None:
    source = _write_driver("driver.c", folder, plans)
    call([*compiler, *C_WARNINGS, source, "-o", "driver.exe"], folder)
    call([*launcher, str(folder / "driver.exe")], folder)


def build_mono(folder: Path) -> list[str]:
    """Compiles the folder's C# files. Returns the command that starts them."""
    sources = sorted(file.name for file in folder.glob("*.cs"))
    call(
        ["mcs", "-optimize", "-warnaserror", "-codepage:utf8", "-out:driver.exe", *sources], folder
    )
    return ["mono", "driver.exe"]


def build_dotnet(folder: Path) -> list[str]:
    """The same on .NET, with no download."""
    (folder / "driver.csproj").write_text(_PROJECT)
    (folder / "nuget.config").write_text(_NO_PACKAGES)
    build = ["dotnet", "build", "-c", "Release", "-o", "built", "-v", "quiet", "-nodeReuse:false"]
    call(build, folder, DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_NOLOGO="1")
    return ["dotnet", "built/driver.dll"]


def run_mono(folder: Path, plans: Sequence[Plan], flags: Sequence[str] = ()) -> None:
    _write_driver("driver.cs", folder, plans)
    program, *arguments = build_mono(folder)
    call([program, *flags, *arguments], folder, **GERMAN)


def run_dotnet(folder: Path, plans: Sequence[Plan]) -> None:
    _write_driver("driver.cs", folder, plans)
    call(build_dotnet(folder), folder, **GERMAN)


def run_node(folder: Path, plans: Sequence[Plan]) -> None:
    call(["node", _write_driver("driver.mjs", folder, plans)], folder)


def run_lua(program: str, folder: Path, plans: Sequence[Plan]) -> None:
    numbers = np.fromfile(folder / "in.bin").tolist()
    (folder / "in.txt").write_text("".join(f"{x!r}".removesuffix(".0") + "\n" for x in numbers))
    _write_driver("driver.lua", folder, plans)
    call([program, _write_driver("standalone.lua", folder, plans)], folder)
    np.loadtxt(folder / "out.txt").tofile(folder / "out.bin")


def godot_program() -> str:
    return next(filter(shutil.which, GODOT_NAMES))


def call_godot(arguments: Sequence[str], folder: Path) -> str:
    """Godot exits with 0 after an error in a script, so the script must end by printing `done`."""
    printed = call([godot_program(), "--headless", "--path", str(folder), *arguments], folder)
    if "SCRIPT ERROR" in printed or "done" not in printed.splitlines():
        raise RunError(f"Godot 4 did not finish:\n{printed[:3000]}")
    return printed


def run_godot(folder: Path, plans: Sequence[Plan]) -> None:
    (folder / "project.godot").write_text(GODOT_PROJECT)
    call_godot(["--quit-after", "1", "--script", _write_driver("driver.gd", folder, plans)], folder)
