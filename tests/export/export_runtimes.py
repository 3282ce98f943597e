"""The runtimes that the tests use, and what happens when one is missing."""

import os
import re
import shutil
from functools import partial
from importlib import import_module

import pytest

from npcbrain.export import render
from npcbrain.export.build import Build
from npcbrain.export.targets.c.driver import C_WARNINGS, c_runtime
from npcbrain.export.targets.csharp.driver import run_mono
from npcbrain.export.targets.lua.driver import lua_program
from npcbrain.export.verify import runtimes
from npcbrain.export.verify.judge import judge
from npcbrain.export.verify.runtime import Runtime, call
from npcbrain.export.verify.states import probe_states
from npcbrain.export.verify.trial import make_trial

RUNTIMES = runtimes()
# Builds that a game may well have, and in which careless code goes wrong.
UNUSUAL = (
    c_runtime("gcc with sanitizers", "gcc -fsanitize=address,undefined -fno-sanitize-recover=all"),
    # With no vectors, it also takes the code that MSVC gets.
    c_runtime("gcc on the x87", "gcc -O1 -mfpmath=387 -U__SSE2__"),
    c_runtime("gcc for this processor", "gcc -O3 -march=native"),
    Runtime(
        "Mono with doubles",
        "csharp",
        partial(run_mono, flags=["-O=-float32"]),
        ("mcs", "mono"),
        crowd=True,
    ),
    lua_program("Lua with 32 bits", "lua32", has_doubles=False),
)
BY_NAME = {
    "Sentis's form" if runtime.target == "sentis" else runtime.name: runtime
    for runtime in (*RUNTIMES, *UNUSUAL)
}
# lupa brings the Lua versions; the plain programs are for users who lack it.
USUAL = [r.name for r in RUNTIMES if r.name not in ("lua", "luajit") and r.target != "sentis"]
LUAS = {"Lua 5.1": "lua51", "Lua 5.4": "lua54", "LuaJIT": "luajit21"}
SOURCES = [
    "gcc",
    "Mono",
    "Godot 4",
    "Lua 5.4",
    "Node.js",
    "rustc",
]  # one of each language that can learn


def lacking(reason):
    if os.environ.get("NPCBRAIN_REQUIRE_RUNTIMES") == "1":
        pytest.fail(f"{reason} Run .ci/install-runtimes.")
    pytest.skip(reason)


def runtime(name):
    if reason := BY_NAME[name].missing():
        if name == "Godot 4":
            pytest.skip(f"GDSCRIPT WAS NOT RUN: {reason}")
        lacking(reason)
    return BY_NAME[name]


def program(name):
    return shutil.which(name) or lacking(f"{name} is not on PATH.")


def can_learn(record):
    return bool(record.layers) and not record.lists


def trial(record, target, count=200, least=0, **mode):
    """A brain that cannot learn is tried without."""
    build = Build(record, **mode if can_learn(record) else mode | {"learn": False})
    states = probe_states(record, count, build.whole.scales if build.whole else ())
    return make_trial(build, target, states, least)


def faults(name, trials):
    """What the runtime answers differently from Python, by the name of the brain."""
    answers = runtime(name).run(trials)
    found = {t.build.record.name: judge(t, a)[0] for t, a in zip(trials, answers, strict=True)}
    return {brain: sentences for brain, sentences in found.items() if sentences}


def usage(source, prefix):
    """The indented code in a file's opening comment."""
    return "\n".join(re.findall(rf"^{re.escape(prefix)}     (.*)", source, re.MULTILINE))


def in_c(folder, code, *flags):
    (folder / "game.c").write_text(code)
    call([program("gcc"), "game.c", *C_WARNINGS, *flags], folder)
    return call(["./a.out"], folder)


def in_lua(name, record, code, **mode):
    runtime(name)
    lua = import_module(f"lupa.{LUAS[name]}").LuaRuntime()
    module = lua.execute(next(iter(render(record, "lua", **mode).values())))
    return lua.execute(f"local brain = ...\n{code}", module)


def in_node(folder, code):
    (folder / "game.mjs").write_text(code, encoding="utf-8")
    return call([program("node"), "game.mjs"], folder)
