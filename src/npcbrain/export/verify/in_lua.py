"""Lua's driver runs inside this process, since lupa brings every version of Lua with it."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from npcbrain.export.plan import Plan
from npcbrain.export.verify.programs import RunError, driver


def run(folder: Path, plans: Sequence[Plan], version: str) -> None:
    lupa = import_module(f"lupa.{version}")
    lua = lupa.LuaRuntime()
    try:
        modules = [lua.execute((folder / f"{plan.symbol}.lua").read_bytes()) for plan in plans]
        stream = lua.table_from(np.fromfile(folder / "in.bin").tolist())
        answers = lua.execute(driver("driver.lua", plans), stream, lua.table_from(modules))
    except lupa.LuaError as error:
        raise RunError(str(error)) from None
    np.array([answers[at + 1] for at in range(len(answers))], np.float64).tofile(folder / "out.bin")
