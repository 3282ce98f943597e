"""Memory and several outputs, as a game meets them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import random_brains
from export_brains import guard, npc, soldier, tapper
from export_runtimes import LUAS, in_c, in_lua, in_node, program, runtime, usage

from npcbrain import Brain
from npcbrain.export import export, fits_jass, render
from npcbrain.export.build import Build
from npcbrain.export.targets.csharp.driver import build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.targets.jass import operations
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.targets.rust.driver import RUSTC
from npcbrain.export.verify.runtime import RunError, call

# time, health, x, y, enemy, drone. An enemy comes near, and is lost from sight.
MOMENTS = [
    *([t / 2, 90 - 7 * t, 8 - 2 * t, 1, t % 2, 0] for t in range(5)),
    *([3 + 2 * t, 55 - 6 * t, None, 2 - t, None, t % 2] for t in range(7)),
]


def spelled(absent, brackets):
    text = json.dumps(MOMENTS).replace("null", absent)
    return text.replace("[", brackets[0]).replace("]", brackets[1])


def played():
    """Python's actions, and the memory in the end."""
    character = Brain(guard()).spawn()
    actions = [character.decide(moment).action for moment in MOMENTS]
    assert len(set(actions)) > 2
    return actions, list(character.memory)


def test_javascript_plays_on_from_a_saved_game_and_needs_its_memory(tmp_path):
    export(guard(), "js", tmp_path, learn=True)
    export(soldier(), "js", tmp_path)
    code = """
    import * as guard from "./guard.mjs";
    import * as soldier from "./soldier.mjs";
    let character = guard.spawn(), refusal;
    const actions = MOMENTS.map((moment) => {
      character = guard.spawn(JSON.parse(JSON.stringify(character.memory)));
      return character.decide(moment);
    });
    const again = guard.decide(guard.last.state), memory = [...character.memory];
    guard.learn(guard.newWeights(), guard.last.state, "flee");
    try { guard.decide([0, 1, 2, 3, 0, 0]); } catch (error) { refusal = String(error); }
    const results = soldier.spawn().decide([7, 1, 0, 0, 0], new Float32Array(5));
    const move = soldier.GROUPS.move[results[soldier.RESULT.move]];
    console.log(JSON.stringify([actions, memory, again, refusal, move]));
    """.replace("MOMENTS", spelled("null", "[]"))
    actions, memory, again, refusal, move = json.loads(in_node(tmp_path, code))
    assert (actions, memory) == played()
    assert (again, move) == (actions[-1], "left")
    assert "has memory" in refusal
    flags = "--checkJs --allowJs --strict --noEmit --module nodenext --lib es2020,dom"
    call([program("tsc"), *flags.split(), "--skipDefaultLibCheck", "game.mjs"], tmp_path)


def test_lua_takes_nil_for_absent_and_needs_its_memory():
    code = """
    setmetatable(_G, {__newindex = function(_, name) error("global " .. name) end})
    local character, actions = brain.spawn(), {}
    for i, moment in ipairs(MOMENTS) do actions[i] = character:decide(moment) end
    local named = {time = 0, health = 90, y = 1, drone = true}
    return actions, character.memory, brain.spawn():decide(named),
        select(2, pcall(brain.decide, named)), select(2, pcall(character.decide, named))
    """.replace("MOMENTS", spelled("nil", "{}"))
    actions, memory, unseen, without, dotted = in_lua("Lua 5.1", guard(), code)
    assert (list(actions.values()), list(memory.values())) == played()
    assert unseen == Brain(guard()).spawn().decide(time=0, health=90, y=1, drone=True).action
    assert "has memory" in without
    assert "with a colon" in dotted


def test_lua_gives_each_result_under_its_name():
    wanted = Brain(soldier()).spawn().decide([0.5, 3, 0, 1, 0])
    results = in_lua("Lua 5.4", soldier(), "return brain.spawn():decide({0.5, 3, 0, 1, 0}, {})")
    named = wanted.groups | wanted.buttons
    assert {name: results[name] for name in named} == named
    assert results.fire is True
    assert results.steer == pytest.approx(wanted.axes["steer"], abs=1e-5)


@pytest.mark.parametrize("name", LUAS)
def test_a_lua_character_allocates_nothing(name):
    code = """
    if jit then jit.off() end
    local character, results, inputs = brain.spawn(), {}, {nil, 3, 0, 1, 0}
    local options, before = {current = results, margin = 0.1, temperature = 1, random = 0.5}
    character:decide(inputs, results)
    collectgarbage("stop")
    for turn = 0, 300 do
        character:decide(inputs, results, options)
        if turn % 50 == 0 then character:reset() end
        if turn == 0 then before = collectgarbage("count") end
    end
    return collectgarbage("count") - before
    """
    assert in_lua(name, soldier(), code) == 0


@pytest.mark.parametrize("flags", ["-O2", "-O3 -ffast-math"])
def test_c_steps_as_python_does_and_sees_what_is_absent_under_fast_math(tmp_path, flags):
    export(guard(), "c", tmp_path)
    code = """#include <stdio.h>
    #include "guard.h"
    int main(void) {
        static float moments[][6] = MOMENTS;
        guard_memory memory;
        guard_reset(&memory);
        for (int t = 0; t < 12; ++t) puts(guard_action_names[guard_step(&memory, moments[t])]);
        for (int i = 0; i < GUARD_MEMORY_COUNT; ++i) printf("%.9g ", (double)memory.slots[i]);
        return !guard_self_test();
    }""".replace("MOMENTS", spelled("GUARD_ABSENT", "{}"))
    warnings = "-Wconversion", "-Wshadow", "-Wdouble-promotion"
    printed = in_c(tmp_path, code, *flags.split(), *warnings, "-lm").split()
    actions, memory = played()
    assert printed[:12] == actions
    np.testing.assert_allclose(np.array(printed[12:], float), memory, rtol=1e-6)


def test_c_links_no_library_for_plain_arithmetic_and_a_call_with_no_memory_does_not_compile(
    tmp_path,
):
    [header] = export(soldier(), "c", tmp_path)
    include, body = usage(header.read_text(), " *").split("\n", 1)
    in_c(tmp_path, f"{include}\nint main(void) {{{body} return !soldier_self_test(); }}\n")
    with pytest.raises(RunError, match="soldier_has_memory_so_call_soldier_step"):
        in_c(tmp_path, f"{include}\nint main(void) {{{body} soldier_decide(inputs, results); }}\n")


def test_the_usage_runs_in_csharp_rust_and_godot_and_none_can_decide_without_memory(tmp_path):
    csharp, rust, script = (f.read_text() for f in export(guard(), "cs,rust,gd", tmp_path))
    assert not re.search(
        r"public \w+ Decide|pub fn decide|^func decide", csharp + rust + script, re.M
    )
    runtime("Mono")
    (tmp_path / "Game.cs").write_text(
        f"class G {{ static void Main() {{\n{usage(csharp, '//')}\n}} }}"
    )
    call(build_mono(tmp_path), tmp_path)
    module, body = usage(rust, "//").split("\n", 1)
    (tmp_path / "game.rs").write_text(f"{module}\nfn main() {{\n{body}\n}}\n")
    call([program("rustc"), *RUSTC, "--emit", "metadata", "game.rs"], tmp_path)
    runtime("Godot 4")
    (tmp_path / "project.godot").write_text(GODOT_PROJECT)
    lines = re.findall(r"^##  (?!\[)(.*)", script, re.M)
    start = 'extends SceneTree\nconst GuardBrain := preload("guard.gd")\nfunc _init() -> void:'
    (tmp_path / "game.gd").write_text("\n\t".join([start, *lines, 'print("done")\n']))
    printed = call_godot(["--quit-after", "1", "--script", "game.gd"], tmp_path)
    first = Brain(guard()).spawn().decide(list(map(float, Build(guard()).example)))
    assert f"\n{first.action}[" in printed


def test_jass_characters_keep_apart_and_one_past_the_count_harms_none():
    machine = Machine(render(soldier(), "jass")["soldier.j"], 1)
    size, count = Build(soldier()).memory_count, machine.variables["Soldier_CHARACTER_COUNT"]
    machine.write("Soldier_inputs", np.array([[1.5, 3, 0, 1, 0]]))
    for character in (1, -1, count, 9000):
        machine.call("Soldier_Step", character)
    machine.call("Soldier_SelfTest")
    python = Brain(soldier()).spawn()
    python.decide([1.5, 3, 0, 1, 0])
    memories = machine.read("Soldier_memory", 3 * size).reshape(3, size)
    np.testing.assert_allclose(memories, np.outer([0, 1, 0], python.memory), rtol=1e-5)


def stepped(count, **more):
    cuts = tuple(np.linspace(-8, 8, count))
    inputs = [random_brains.number(f"x{i}", steps=cuts) for i in range(24)]
    return random_brains.random_record(inputs, None, dict.fromkeys("abcd"), **more)


def test_the_jass_estimate_counts_steps():
    assert fits_jass(stepped(16, hidden=(32,))) and not fits_jass(stepped(40, hidden=(32,)))
    few, many = (operations(Build(stepped(count, hidden=(1,)))) for count in (1, 11))
    assert many - few > 240 * 25  # of which a weight takes 10


def test_weights_fit_only_a_brain_that_reads_them_alike():
    def stamp(formula="x * 2", x=None, **more):
        inputs = [random_brains.number("x", **x or {}), random_brains.number("y")]
        record = random_brains.random_record(inputs, {"d": formula}, dict.fromkeys("ab"), **more)
        return render(record, "c", learn=True)["made.weights"][-4:]

    one = {"steps": (1,)}
    others = [stamp(x=x) for x in (one, {"optional": True}, {"net": False})]
    others += [stamp(text) for text in ("x * 3", "prev(x)", "prev(x, 2)", "since(x)")]
    others += [stamp("since(x)", clock=1), stamp(x={}, encodings={"d": one})]
    assert len({stamp(), *others}) == len(others) + 1
    assert stamp(x=one) == stamp(x={"steps": (4,)}, seed=5, always=[("y > 0", "b")])


def test_a_derived_value_is_worked_out_once_and_rules_read_it_by_name():
    source = render(guard(), "c")["guard.h"]
    assert source.count("guard_hypotenuse(s->") == 1
    assert "/* distance = hypot(x, y) */" in source
    rules = source.split("guard_check_rules")[1]
    assert "s->known[GUARD_KNOWN_DISTANCE] <= 5.0f" in rules


@pytest.mark.parametrize("record", [guard(), tapper(), npc()], ids=lambda r: r.name)
def test_any_brain_can_be_spawned(record):
    code = "local character = brain.spawn() character:reset() return #character.memory"
    assert in_lua("Lua 5.4", record, code) == len(Brain(record).spawn().memory)


def test_the_memory_in_the_docs_compiles_and_runs(tmp_path):
    export(guard(), "c", tmp_path)
    page = (Path(__file__).parents[2] / "docs/engines.md").read_text(encoding="utf-8")
    [body] = re.findall(r"```c\n(guard_memory.*?)```", page, re.DOTALL)
    start = '#include "guard.h"\nint main(void) { float inputs[] = {0, 10, 1, 1, 0, 0};'
    wanted = Brain(guard()).spawn().decide([0, 10, 1, 1, 0, 0]).index
    in_c(tmp_path, f"{start}{body} return action != {wanted}; }}\n", "-lm")
