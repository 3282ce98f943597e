"""Running the C export."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import Runtime, call, write_driver

C_WARNINGS = ("-Wall", "-Wextra", "-pedantic", "-Werror")


def run_c(
    compiler: Sequence[str], launcher: Sequence[str], folder: Path, builds: Sequence[Build]
) -> None:
    source = write_driver("c/driver.c", folder, builds)
    # A header says if it needs the library, and must link without it otherwise.
    libraries = ["-lm"] if any(b"-lm" in file.read_bytes() for file in folder.glob("*.h")) else []
    call([*compiler, *C_WARNINGS, source, "-o", "driver.exe", *libraries], folder)
    call([*launcher, str(folder / "driver.exe")], folder)


def c_runtime(name: str, command: str, launcher: str = "") -> Runtime:
    start = partial(run_c, command.split(), launcher.split())
    needed = (command.split()[0], *launcher.split())
    return Runtime(name, "c", start, needed, advice="Install gcc or clang.", crowd=True)


RUNTIMES = (
    c_runtime("gcc", "gcc -std=c99 -O2"),
    c_runtime("clang", "clang -std=c99 -O2"),
    c_runtime("g++", "g++ -x c++ -std=c++11 -O1"),
    c_runtime("gcc on aarch64", "aarch64-linux-gnu-gcc -std=gnu99 -O2 -static", "qemu-aarch64"),
)
