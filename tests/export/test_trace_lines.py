"""The line of each language that the docs give for keeping a trace."""

import re
from pathlib import Path

import numpy as np
import pytest
from export_runtimes import in_c, in_lua, in_node, program, runtime
from random_brains import number, random_record

from npcbrain import Brain
from npcbrain.audit.trace import Trace
from npcbrain.export import export
from npcbrain.export.targets.csharp.driver import GERMAN, build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.verify.runtime import call

PAGE = (Path(__file__).parents[2] / "docs/engines.md").read_text(encoding="utf-8")
LINES = dict(re.findall(r"^\| (\S+) \| `(.*4096.*)` \|$", PAGE, re.MULTILINE))
RECORD = random_record([number("x"), number("y")], None, dict.fromkeys("abc"), name="net")
# Each decides at the seconds 0.5 to 19.5, on x = seconds / 3 - 3 and y = 7 - seconds.
GAMES = {
    "C": """#include <stdio.h>
#include "net.h"
static char ring[4096][128];
int main(void) {
    int n = 0;
    for (double seconds = 0.5; seconds < 20; ++seconds) {
        float inputs[] = {seconds / 3 - 3, 7 - seconds};
        int action = net_decide(inputs);
        LINE
    }
    for (int k = 0; k < n; ++k) fputs(ring[k], stdout);
}
""",
    "C#": r"""using System;
static class Game { static void Main() {
    var ring = new string[4096]; int n = 0; var brain = new NetBrain();
    for (float seconds = 0.5f; seconds < 20; seconds++) {
        float[] inputs = {seconds / 3 - 3, 7 - seconds};
        var action = brain.Decide(inputs);
        LINE
    }
    Console.WriteLine(string.Join("\n", ring, 0, n));
} }""",
    "GDScript": r"""extends SceneTree
func _init() -> void:
    var ring := []; ring.resize(4096)
    var n := 0
    var brain := preload("net.gd").new()
    for k in 20:
        var seconds := k + 0.5
        var inputs := PackedFloat32Array([seconds / 3 - 3, 7 - seconds])
        var action: int = brain.decide(inputs)
        LINE
    print("\n".join(ring.slice(0, n)), "\ndone")
""",
    "Lua": r"""local ring, n = {}, 0
for seconds = 0.5, 20 do
    local inputs = {seconds / 3 - 3, 7 - seconds}
    local action = brain.decide(inputs)
    LINE
end
return table.concat(ring, "\n")""",
    "JavaScript": r"""import { decide } from "./net.mjs";
let ring = [], n = 0;
for (let seconds = 0.5; seconds < 20; seconds++) {
  const inputs = [seconds / 3 - 3, 7 - seconds], action = decide(inputs);
  LINE
}
console.log(ring.join("\n"));""",
    "Rust": r"""mod net;
fn main() {
    let (mut ring, mut n, mut brain) = (vec![String::new(); 4096], 0, net::Brain::new());
    for seconds in (0..20).map(|k| k as f32 + 0.5) {
        let inputs = [seconds / 3.0 - 3.0, 7.0 - seconds];
        let action = brain.decide(&inputs);
        LINE
    }
    println!("{}", ring[..n].join("\n"));
}""",
}


def printed(language, code, folder):
    if language == "C":
        return in_c(folder, code)
    if language == "Lua":
        return in_lua("Lua 5.4", RECORD, code)
    if language == "JavaScript":
        return in_node(folder, code)
    if language == "C#":
        runtime("Mono")
        (folder / "Game.cs").write_text(code)
        return call(build_mono(folder), folder, **GERMAN)
    if language == "Rust":
        (folder / "game.rs").write_text(code)
        call([program("rustc"), "--edition=2021", "-Awarnings", "game.rs"], folder)
        return call([str(folder / "game")], folder)
    runtime("Godot 4")
    (folder / "project.godot").write_text(GODOT_PROJECT)
    (folder / "game.gd").write_text(code)
    flags = ["--no-header", "--quit-after", "1", "--script", "game.gd"]
    return call_godot(flags, folder).partition("done")[0]


@pytest.mark.parametrize("language", GAMES)
def test_a_trace_holds_the_very_inputs_and_what_was_done(language, tmp_path):
    export(RECORD, "c,csharp,gdscript,js,rust", tmp_path)
    rows = printed(language, GAMES[language].replace("LINE", LINES[language]), tmp_path)
    (tmp_path / "trace.csv").write_text(f"trace_time,x,y,action\n{rows}")
    trace, seconds = Trace(Brain(RECORD), tmp_path / "trace.csv"), np.arange(20) + 0.5
    assert trace.times.tolist() == seconds.tolist()
    assert np.allclose(trace.states, np.column_stack([seconds / 3 - 3, 7 - seconds]), 0, 3e-7)
    assert len(set(trace.done.tolist())) > 1
    assert trace.differences(1)["changed"] == 0
