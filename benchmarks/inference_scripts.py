"""Timed passes in Rust, Lua, JavaScript and GDScript, over the first 64 states of `states.bin`.

A program answers the line `actions` with its decisions, and any other with the nanoseconds per
decision of one pass. Its folder holds the exports of a brain called "net".
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np

from npcbrain.export.targets.gdscript.driver import godot_program
from npcbrain.export.verify.runtime import call

Ask = Callable[[str], str]
_RUST = """
mod net;
use std::hint::black_box;
fn main() {
    let bytes = std::fs::read("states.bin").unwrap();
    let number = |at: usize| f32::from_le_bytes(bytes[4 * at..][..4].try_into().unwrap());
    let state = |row| std::array::from_fn(|i| number(row * net::INPUT_COUNT + i));
    let states: Vec<[f32; net::INPUT_COUNT]> = (0..64).map(state).collect();
    let mut brain = net::Brain::new();
    for line in std::io::stdin().lines() {
        if line.unwrap() == "actions" {
            states.iter().for_each(|x| print!("{} ", brain.decide(x) as usize));
            println!();
        } else {
            let start = std::time::Instant::now();
            for i in 0..1024 {
                black_box(brain.decide(black_box(&states[i % 64])));
            }
            println!("{}", start.elapsed().as_nanos() as f64 / 1024.0);
        }
    }
}
"""
_JS = """
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { ACTION, INPUTS, decide } from "./net.mjs";
const all = new Float32Array(new Uint8Array(readFileSync("states.bin")).buffer);
const state = (_, row) => INPUTS.map((_, i) => all[row * INPUTS.length + i]);
const states = Array.from({ length: 64 }, state);
function pass() {
  const start = performance.now();
  for (let i = 0; i < 256; i++) decide(states[i % 64]);
  return ((performance.now() - start) * 1e6) / 256;
}
for await (const line of createInterface({ input: process.stdin })) {
  console.log(line === "actions" ? states.map((x) => ACTION[decide(x)]).join(" ") : pass());
}
"""
_LUA = """
local brain, all, clock = ...
local states, actions = {}, {}
for row = 1, 64 do
    states[row] = {}
    for i = 1, #brain.INPUTS do states[row][i] = all[(row - 1) * #brain.INPUTS + i] end
    actions[row] = brain.ACTION[brain.decide(states[row])] - 1
end
return function(line)
    if line == "actions" then return table.concat(actions, " ") end
    local start = clock()
    for row = 1, 64 do brain.decide(states[row]) end
    return tostring((clock() - start) * 1e9 / 64)
end
"""
_GDSCRIPT = """
extends SceneTree
const Brain := preload("net.gd")
func _init() -> void:
    var brain := Brain.new()
    var all := FileAccess.get_file_as_bytes("res://states.bin").to_float32_array()
    var states: Array[PackedFloat32Array] = []
    for row in 64:
        states.append(all.slice(row * Brain.INPUT_COUNT, (row + 1) * Brain.INPUT_COUNT))
    var line := OS.read_string_from_stdin(80).strip_edges()
    while line:
        if line == "actions":
            print(" ".join(states.map(brain.decide)))
        else:
            var start := Time.get_ticks_usec()
            for state in states:
                brain.decide(state)
            print((Time.get_ticks_usec() - start) * 1000.0 / 64)
        line = OS.read_string_from_stdin(80).strip_edges()
"""


@contextmanager
def started(command: list[str], folder: Path) -> Iterator[Ask]:
    with Popen(command, cwd=folder, stdin=PIPE, stdout=PIPE, text=True) as program:

        def ask(line: str) -> str:
            assert program.stdin and program.stdout
            print(line, file=program.stdin, flush=True)
            return program.stdout.readline()

        yield ask


@contextmanager
def _lua(version: str, folder: Path) -> Iterator[Ask]:
    lua = import_module(f"lupa.{version}").LuaRuntime()
    brain = lua.execute((folder / "net.lua").read_bytes())
    numbers = lua.table_from(np.fromfile(folder / "states.bin", np.float32).tolist())
    yield lua.execute(_LUA, brain, numbers, time.perf_counter)  # Lua's own clock is CPU time.


def _rust(folder: Path) -> AbstractContextManager[Ask]:
    (folder / "time.rs").write_text(_RUST)
    call(["rustc", "--edition=2021", "-Copt-level=3", "-Awarnings", "time.rs"], folder)
    return started([str(folder / "time")], folder)


def _node(folder: Path) -> AbstractContextManager[Ask]:
    (folder / "time.mjs").write_text(_JS)
    return started(["node", "time.mjs"], folder)


def _godot(folder: Path) -> AbstractContextManager[Ask]:
    (folder / "project.godot").write_text("config_version=5\n")
    (folder / "time.gd").write_text(_GDSCRIPT)
    flags = ["--headless", "--no-header", "--quit-after", "1", "--script", "time.gd"]
    return started([godot_program(), *flags], folder)


# By the name of the runtime.
SCRIPTS: dict[str, Callable[[Path], AbstractContextManager[Ask]]] = {
    "rustc": _rust,
    "Node.js": _node,
    "LuaJIT": partial(_lua, "luajit21"),
    "Lua 5.4": partial(_lua, "lua54"),
    "Godot 4": _godot,
}
