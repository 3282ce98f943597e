"""Running the Lua export: in this process by lupa, which brings every version, or in a program."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import RunError, Runtime, call, driver, write_driver


def run_lupa(version: str, folder: Path, builds: Sequence[Build]) -> None:
    lupa = import_module(f"lupa.{version}")
    lua = lupa.LuaRuntime()
    try:
        modules = [lua.execute((folder / f"{build.symbol}.lua").read_bytes()) for build in builds]
        stream = lua.table_from(np.fromfile(folder / "in.bin").tolist())
        answers = lua.execute(driver("lua/driver.lua", builds), stream, lua.table_from(modules))
    except lupa.LuaError as error:
        raise RunError(str(error)) from None
    np.array([answers[at + 1] for at in range(len(answers))], np.float64).tofile(folder / "out.bin")


def run_lua(program: str, folder: Path, builds: Sequence[Build]) -> None:
    numbers = np.fromfile(folder / "in.bin").tolist()
    (folder / "in.txt").write_text("".join(f"{x!r}".removesuffix(".0") + "\n" for x in numbers))
    write_driver("lua/driver.lua", folder, builds)
    call([program, write_driver("lua/standalone.lua", folder, builds)], folder)
    np.loadtxt(folder / "out.txt").tofile(folder / "out.bin")


def lua_program(name: str, program: str, *, has_doubles: bool = True) -> Runtime:
    return Runtime(name, "lua", partial(run_lua, program), (program,), has_doubles=has_doubles)


_VERSIONS = {f"Lua 5.{minor}": f"lua5{minor}" for minor in (4, 3, 2, 1)} | {"LuaJIT": "luajit21"}
RUNTIMES = (
    *(Runtime(name, "lua", partial(run_lupa, x), module="lupa") for name, x in _VERSIONS.items()),
    *(lua_program(program, program) for program in ("lua", "luajit")),
)
