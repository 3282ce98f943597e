"""Time per decision in Lua, JavaScript and GDScript. Each program times its own loop over 64
states for three seconds, and reports the fastest of its rounds in nanoseconds."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from npcbrain.export.verify import programs

_JS = """
import { INPUTS, decide } from "./net.mjs";
const states = Array.from({ length: 64 }, () => INPUTS.map(() => Math.random() * 2 - 1));
let best = Infinity;
for (const end = performance.now() + 3000; performance.now() < end; ) {
  const start = performance.now();
  for (let i = 0; i < 256; i++) decide(states[i % 64]);
  best = Math.min(best, performance.now() - start);
}
console.log((best * 1e6) / 256);
"""
_LUA = """
local brain, clock = ...
local states, best = {}, math.huge
for row = 1, 64 do
    states[row] = {}
    for i = 1, #brain.INPUTS do states[row][i] = math.random() * 2 - 1 end
end
local finish = clock() + 3
while clock() < finish do
    local start = clock()
    for i = 1, 256 do brain.decide(states[i % 64 + 1]) end
    best = math.min(best, clock() - start)
end
return best * 1e9 / 256
"""
_GDSCRIPT = """
extends SceneTree
const Brain := preload("net.gd")
func _init() -> void:
    var brain := Brain.new()
    var states: Array[PackedFloat32Array] = []
    for row in 64:
        states.append(PackedFloat32Array(Brain.INPUT_NAMES.map(func(_n): return randf() * 2 - 1)))
    var best := INF
    var finish := Time.get_ticks_usec() + 3000000
    while Time.get_ticks_usec() < finish:
        var start := Time.get_ticks_usec()
        for state in states:
            brain.decide(state)
        best = minf(best, Time.get_ticks_usec() - start)
    print(best * 1000 / 64, "\\ndone")
"""


def _lua(version: str, folder: Path) -> float:
    lua = import_module(f"lupa.{version}").LuaRuntime()
    brain = lua.execute((folder / "net.lua").read_bytes())
    return float(lua.execute(_LUA, brain, time.perf_counter))  # Lua's own clock is CPU time.


def _node(folder: Path) -> float:
    (folder / "time.mjs").write_text(_JS)
    return float(programs.call(["node", "time.mjs"], folder))


def _godot(folder: Path) -> float:
    (folder / "project.godot").write_text("config_version=5\n")
    (folder / "time.gd").write_text(_GDSCRIPT)
    lines = programs.call_godot(["--quit-after", "1", "--script", "time.gd"], folder).splitlines()
    return float(lines[lines.index("done") - 1])


# By the name of the runtime. Each takes a folder that holds the exports of a brain called "net".
TIMERS: dict[str, Callable[[Path], float]] = {
    "Node.js": _node,
    "LuaJIT": partial(_lua, "luajit21"),
    "Lua 5.4": partial(_lua, "lua54"),
    "Godot 4": _godot,
}
