"""The options of a decision mean the same in every language, at their edges too."""

from dataclasses import replace

import numpy as np
import pytest
from export_brains import trained_npc
from export_runtimes import BY_NAME, SOURCES, in_lua, in_node, runtime, trial

from npcbrain import Brain
from npcbrain.export import export
from npcbrain.export.targets.csharp.driver import build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.verify.runtime import call

STATE = [1, 1, 1, 1]  # Flee leads shoot by 5.7 in the logits, and knife_attack by 6.2.
SHOOT, FLEE = 0, 3
# A temperature, a random number, and what is drawn. At 0.05, shoot is too far behind for a share.
DRAWS = [(0.05, 0, FLEE), (0.05, 1, FLEE), (1e-9, 0, FLEE), (1, 0, SHOOT), (1e6, 1, FLEE)]


@pytest.mark.parametrize("name", [*SOURCES, "the JASS simulator"])
def test_a_draw_at_the_edges_is_the_same_everywhere(name):
    made = trial(trained_npc(), BY_NAME[name].target)
    options = np.array([(0, 0, temperature, random) for temperature, random, _ in DRAWS])
    states = np.array([STATE] * len(DRAWS), float)
    [answers] = runtime(name).run(
        [replace(made, states=states, allowed=states > 0, options=options)]
    )
    brain = Brain(trained_npc())
    in_python = [brain.decide(STATE, temperature=t, random=r).index for t, r, _ in DRAWS]
    assert answers.varied[:, 0].tolist() == in_python == [drawn for *_, drawn in DRAWS]


def test_verify_tries_low_temperatures_and_the_ends_of_the_random_range():
    _, _, temperature, random = trial(trained_npc(), "c").options.T
    for end in (0, 1):
        assert ((random == end) & (temperature > 0) & (temperature < 0.05)).any()


MISTAKES = {  # in Lua and in JavaScript, and what the error says
    ("temperature = 0.05", "temperature: 0.05"): "temperature needs a random number",
    ("temperature = 1, random = 0 / 0", "temperature: 1, random: NaN"): "needs a random number",
    ('allowed = {"flee", "shot"}', 'allowed: ["flee", "shot"]'): "no action shot",
    ("allowed = {shot = true}", 'allowed: ["shot"]'): "no action shot",
    ("allowed = {1, 2, 3, 4}", "allowed: [0, 1, 2, 3]"): "true or false, not 2",
    ('current = "shot", margin = 1', 'current: "shot", margin: 1'): "no action shot",
}


@pytest.mark.parametrize("integer", [False, True])
def test_lua_and_javascript_refuse_what_python_does(tmp_path, integer):
    export(trained_npc(), "js", tmp_path, integer=integer)
    code = 'import { decide } from "./npc_decision.mjs";\n'
    for (lua, js), message in MISTAKES.items():
        calling = f"return select(2, pcall(brain.decide, {{1, 1, 1, 1}}, {{{lua}}}))"
        assert message in in_lua("Lua 5.1", trained_npc(), calling, integer=integer)
        code += f"try {{ decide({STATE}, {{ {js} }}); }} catch (e) {{ console.log(e.message); }}\n"
    said = in_node(tmp_path, code).splitlines()
    assert all(part in line for part, line in zip(MISTAKES.values(), said, strict=True))


def test_csharp_and_godot_refuse_a_temperature_with_no_random_number(tmp_path):
    runtime("Mono")
    export(trained_npc(), "csharp,gdscript", tmp_path)
    (tmp_path / "Game.cs").write_text(
        "class Game { static void Main() {\n"
        "try { new NpcDecisionBrain().Decide(new float[4], temperature: 1); }\n"
        "catch (System.ArgumentException e) { System.Console.Write(e.Message); } } }"
    )
    assert call(build_mono(tmp_path), tmp_path) == "A temperature needs a random number."
    runtime("Godot 4")
    (tmp_path / "project.godot").write_text(GODOT_PROJECT)
    (tmp_path / "game.gd").write_text(
        "extends SceneTree\nfunc _init() -> void:\n"
        f'\tprint(preload("npc_decision.gd").new().decide({STATE}, [], -1, 0, 9), "\\ndone")\n'
    )
    printed = call_godot(["--quit-after", "1", "--script", "game.gd"], tmp_path)
    assert "A temperature needs a random number." in printed
    assert str(FLEE) in printed.splitlines()
