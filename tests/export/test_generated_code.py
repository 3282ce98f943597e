"""What each language's users rely on, beyond equal decisions."""

import json
import os
import re
from base64 import b64decode
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from export_brains import (
    HOSTILE_NAMES,
    NPC_INPUTS,
    NPC_STATES,
    actions,
    brain,
    every_kind,
    flag,
    guard,
    hostile,
    npc,
    plain,
    renamed,
    soldier,
    trained_npc,
    widened,
    with_weights,
)
from export_runtimes import (
    BY_NAME,
    LUAS,
    SOURCES,
    can_learn,
    faults,
    in_c,
    in_lua,
    in_node,
    lacking,
    program,
    runtime,
    trial,
    usage,
)
from table_brains import table_kinds

from npcbrain import Brain, UserError
from npcbrain.brain.heads import RiskHead
from npcbrain.export import export, render
from npcbrain.export.targets.c.driver import C_WARNINGS
from npcbrain.export.targets.csharp.driver import GERMAN, build_dotnet, build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.verify.runtime import call

NPC_ACTIONS = [Brain(trained_npc()).decide(state).action for state in NPC_STATES]


@pytest.mark.parametrize("name", [*SOURCES, "the JASS simulator", "onnxruntime"])
def test_an_exact_tie_goes_to_the_first_action_and_a_risk_is_refused(name):
    pair = {"a": None, "b": None}
    records = [with_weights(brain("tie", NPC_INPUTS, actions(pair, NPC_INPUTS)), np.zeros((2, 5)))]
    for accept in (0, 1):
        head = actions(pair, NPC_INPUTS, RiskHead, accept=accept)
        records.append(with_weights(brain(f"risk{accept}", NPC_INPUTS, head), np.zeros((1, 5))))
    flags = (flag("x"), flag("y"))
    head = actions(pair, flags, RiskHead, accept=1, tolerance=1e-6)
    records.append(with_weights(brain("rounded", flags, head), [[0.1, 0.2, -0.3]]))
    answers = runtime(name).run([trial(record, BY_NAME[name].target) for record in records])
    assert [set(answer.plain[:4, 0]) for answer in answers] == [{0}, {1}, {0}, {0}]


def test_the_usage_at_the_top_of_c_lua_and_javascript_runs(tmp_path):
    wanted = Brain(trained_npc()).decide([2, 1, 0, 0]).action
    header, lua, js, _ = (f.read_text() for f in export(trained_npc(), "c,lua,js", tmp_path))
    include, body = usage(header, " *").split("\n", 1)
    assert "2, 1, 0, 0" in body
    code = f"#include <stdio.h>\n{include}\nint main(void) {{\n{body}\n}}\n"
    assert in_c(tmp_path, code).split() == [wanted]
    assert in_node(tmp_path, usage(js, "//")).split()[0] == wanted
    code = "local function require() return brain end\nlocal function print() end\n"
    assert in_lua("Lua 5.1", trained_npc(), code + usage(lua, "--") + "\nreturn action") == wanted


def test_c_survives_fast_math_and_two_files_that_include_it(tmp_path):
    export(trained_npc(), "c", tmp_path)
    (tmp_path / "other.c").write_text(
        '#include "npc_decision.h"\nint other(const float *x) { return npc_decision_decide(x); }\n'
    )
    code = """#include <stdio.h>
    #include <stdlib.h>
    #include "npc_decision.h"
    int other(const float *x);
    int main(void) {
        float x[] = {strtof("nan", NULL), 0, 1, 1};
        printf("%d %d", npc_decision_self_test(), other(x));
        x[0] = 2;
        printf(" %d", other(x));
    }"""
    flags = "other.c", "-O3", "-ffast-math", "-Wconversion", "-Wshadow", "-Wdouble-promotion"
    assert in_c(tmp_path, code, *flags) == "1 3 0"


def test_a_c_program_gives_the_same_bits_on_processors_with_and_without_avx2(tmp_path):
    widths = {"n9": 9, "n16": 16, "n20": 20, "n30": 30, "n44": 44, "n100": 100}
    code = "#include <stdio.h>\n"
    for name, width in widths.items():
        export(plain(name, 33, [(width, "sigmoid"), (32, "relu")], 10), "c", tmp_path)
        header = (tmp_path / f"{name}.h").read_text()
        assert f"{name}_layer1_avx2" in header
        assert f"{name}_crowd_layer1_avx2" in header
        code += f'#include "{name}.h"\n'
    code += """float x[50 * 33]; int chosen[50];
    #define PRINT(n) n##_decide_crowd(x, 50, chosen); \\
        for (int row = 0; row < 50; ++row) { \\
            n##_report report; \\
            if (n##_decide_with(x + row * 33, NULL, &report) != chosen[row]) return 1; \\
            for (int k = 0; k < 10; ++k) printf("%a ", (double)report.scores[k]); }
    int main(void) {
        for (int i = 0; i < 50 * 33; ++i) x[i] = (float)(i * i % 101) / 50 - 1;
    """
    code += f"{' '.join(f'PRINT({name})' for name in widths)} return 0; }}"
    narrow = in_c(tmp_path, code, "-O2", *(f"-D{name.upper()}_NO_DISPATCH" for name in widths))
    assert len(set(narrow.split())) > 2000
    assert in_c(tmp_path, code, "-O2") == narrow


def test_the_c_sigmoid_is_within_its_stated_error(tmp_path):
    export(npc("n"), "c", tmp_path)
    code = """#include <math.h>
    #include <stdio.h>
    #include "n.h"
    int main(void) {
        double worst = fabs(n_sigmoid(INFINITY) - 1) + n_sigmoid(-INFINITY);
        for (float z = -100; z < 100; z += 0.0003f)
            worst = fmax(worst, fabs(n_sigmoid(z) - 1 / (1 + exp(-(double)z))));
        printf("%g", worst);
    }"""
    assert float(in_c(tmp_path, code, "-lm")) < 2.5e-7


def test_the_csharp_sigmoid_is_within_its_stated_error(tmp_path):
    runtime("Mono")
    [source] = export(npc("n"), "csharp", tmp_path)
    source.write_text(
        source.read_text().replace("static float Sigmoid", "public static float Sigmoid")
    )
    (tmp_path / "Game.cs").write_text("""using System;
    class Game { static void Main() {
        double worst = 0;
        for (float z = -40; z < 40; z += 0.0003f)
            worst = Math.Max(worst, Math.Abs(NBrain.Sigmoid(z) - 1 / (1 + Math.Exp(-z))));
        Console.Write((int)(worst * 1e9));
    } }""")
    assert 0 < int(call(build_mono(tmp_path), tmp_path)) < 1000


def test_a_c_crowd_can_share_loaded_weights(tmp_path):
    export(trained_npc(), "c", tmp_path, learn=True)
    export(npc("n"), "c", tmp_path, learn=True)
    code = """#include <stdio.h>
    #include "n.h"
    int main(void) {
        float weights[N_WEIGHT_COUNT], inputs[] = {STATES};
        int actions[36];
        size_t count = fread(weights, 4, N_WEIGHT_COUNT, fopen("npc_decision.weights", "rb"));
        if (!n_weights_fit(weights, count) || n_weights_fit(weights, count - 1)) return 1;
        n_decide_crowd_with(inputs, 36, actions, weights);
        for (int i = 0; i < 36; ++i) puts(n_action_names[actions[i]]);
    }""".replace("STATES", ", ".join(map(str, np.ravel(NPC_STATES))))
    assert in_c(tmp_path, code).split() == NPC_ACTIONS


def test_hostile_names_stay_text(tmp_path):
    wanted = "|".join(HOSTILE_NAMES)
    record = hostile("h")
    export(record, "c,js", tmp_path)
    code = """#include <stdio.h>
    #include "h.h"
    int main(void) {
        for (int k = 0; k < H_ACTION_COUNT; ++k) printf(k ? "|%s" : "%s", h_action_names[k]);
    }"""
    assert in_c(tmp_path, code, "-std=c99") == wanted
    code = 'import { ACTIONS } from "./h.mjs"; process.stdout.write(ACTIONS.join("|"));'
    assert in_node(tmp_path, code) == wanted
    assert in_lua("Lua 5.1", record, 'return table.concat(brain.ACTIONS, "|")') == wanted
    machine = Machine(render(record, "jass")["h.j"], 1)
    machine.call("H_Init")
    names = machine.read("H_actionNames", len(HOSTILE_NAMES))[0]
    assert "|".join(names) == re.sub("[\u2028\u202e]", " ", wanted)  # JASS cannot spell these.
    assert "</script" not in render(hostile("</script>"), "js")["script.mjs"].lower()


def test_hostile_names_stay_text_in_godot(tmp_path):
    runtime("Godot 4")
    export(hostile("h"), "gdscript", tmp_path)
    (tmp_path / "project.godot").write_text(GODOT_PROJECT)
    (tmp_path / "game.gd").write_text(
        "extends SceneTree\nfunc _init() -> void:\n"
        '\tprint("|".join(preload("h.gd").ACTION_NAMES).to_utf8_buffer().hex_encode(), "\\ndone")\n'
    )
    printed = call_godot(["--quit-after", "1", "--script", "game.gd"], tmp_path)
    assert "|".join(HOSTILE_NAMES).encode().hex() in printed.splitlines()


CSHARP_GAME = """
using System;
using System.Text;

static class Game
{
    static long Garbage(Action work)
    {
        work();
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < 1000; i++) work();
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    static void Main()
    {
        Console.WriteLine(0.5);
        string names = string.Join("|", HBrain.ActionNames);
        Console.WriteLine(Convert.ToBase64String(Encoding.UTF8.GetBytes(names)));
        var npc = new NpcDecisionBrain();
        var whole = new WholeBrain();
        var axes = new AxesBrain();
        var heavy = new HeavyBrain();
        var chosen = new HeavyBrain.Action[100];
        float[] state = { 2, 1, 1, 1 }, crowd = new float[400];
        float[] mixed = new float[6], two = new float[2];
        int[] numbers = { 2, 1, 1, 1 };
        bool[] allowed = { true, true, false, true };
        var actions = new NpcDecisionBrain.Action[100];
        var guard = new GuardBrain();
        var soldier = new SoldierBrain();
        var posts = new GuardBrain.Action[50];
        float[] memory = SoldierBrain.NewMemory(), memories = GuardBrain.NewMemory(50);
        float[] five = new float[5], results = new float[5];
        Console.WriteLine(Garbage(() =>
        {
            guard.StepCrowd(memories, crowd, 50, posts);
            guard.Learn(guard.State, GuardBrain.Action.Flee);
            soldier.Step(memory, five, results, null, results, 0.1f, 1, 0.5f);
            GuardBrain.Reset(memories, 7);
            npc.Decide(state, allowed, NpcDecisionBrain.Action.Flee, 0.1f, 1, 0.5f);
            npc.DecideCrowd(crowd, 100, actions);
            heavy.DecideCrowd(crowd, 100, chosen);
            npc.Learn(state, NpcDecisionBrain.Action.Shoot);
            whole.Decide(numbers, allowed, WholeBrain.Action.Flee, 9, 4096, 2000);
            axes.Decide(mixed, two);
        }));
        Console.WriteLine(Garbage(() => state = (float[])state.Clone()));
        USAGE
    }
}
"""


@pytest.mark.parametrize("name", [".NET", "Mono"])
def test_csharp_under_a_german_locale_allocates_nothing_and_keeps_names(tmp_path, name):
    runtime(name)
    source, _ = export(trained_npc(), "csharp", tmp_path, learn=True)
    export(npc("whole"), "csharp", tmp_path, integer=True)
    export(hostile("h"), "csharp", tmp_path)
    export(every_kind()[6], "csharp", tmp_path)
    export(widened(npc("heavy")), "csharp", tmp_path)
    export(guard(), "csharp", tmp_path, learn=True)
    export(soldier(), "csharp", tmp_path)
    (tmp_path / "Game.cs").write_text(CSHARP_GAME.replace("USAGE", usage(source.read_text(), "//")))
    build = build_dotnet if name == ".NET" else build_mono
    half, names, garbage, control = call(build(tmp_path), tmp_path, **GERMAN).split()
    assert half == "0,5"
    assert b64decode(names).decode() == "|".join(HOSTILE_NAMES)
    assert int(garbage) == 0
    assert int(control) >= 16_000


def test_csharp_compiles_as_unity_does(tmp_path):
    """C# 9 against .NET Standard alone."""
    runtime(".NET")
    for record in every_kind():
        export(record, "csharp", tmp_path, learn=can_learn(record))
    for record in every_kind(integer=True):
        export(renamed(record, f"whole {record.name}"), "csharp", tmp_path, integer=True)
    version, folder = call(["dotnet", "--list-sdks"], tmp_path).splitlines()[-1].split(" ", 1)
    sdk = Path(folder.strip("[]"), version)
    flags = ["-langversion:9", "-nostdlib", f"-r:{sdk / 'ref/netstandard.dll'}", "-warnaserror"]
    flags += ["-warn:4", "-nullable", "-t:library", "-out:brains.dll", "*.cs"]
    call(["dotnet", str(sdk / "Roslyn/bincore/csc.dll"), *flags], tmp_path)
    assert (tmp_path / "brains.dll").exists()


@pytest.mark.parametrize("name", LUAS)
@pytest.mark.parametrize("mode", ["learn", "integer"])
def test_a_lua_decision_allocates_nothing(name, mode):
    code = """
    if jit then jit.off() end -- Its traces would count as garbage.
    local state, weights = {2, 1, 1, 1}, brain.learn and brain.new_weights()
    local options = {allowed = {"shoot", "flee"}, current = "flee", margin = 0.001,
                     temperature = 1, random = 0.5, weights = weights}
    local function garbage(work)
        collectgarbage("stop")
        local before
        for turn = 0, 1000 do
            work()
            if turn == 0 then before = collectgarbage("count") end -- The stack has grown by now.
        end
        return (collectgarbage("count") - before) * 1024
    end
    return garbage(function()
        brain.decide(state)
        brain.decide(state, options)
        if weights then brain.learn(weights, state, "shoot") end
    end), garbage(function() state = {2, 1, 1, 1} end)
    """
    garbage, control = in_lua(name, trained_npc(), code, **{mode: True})
    assert garbage == 0
    assert control >= 16_000


def test_lua_takes_names_and_leaves_no_globals():
    code = """
    setmetatable(_G, {__newindex = function(_, name) error("global " .. name) end})
    local state = {health = 2, knife = true, gun = true, ammo = 1}
    return brain.decide(state), brain.decide(state, {allowed = {"knife_attack", "reload"}}),
        brain.decide(state, {allowed = {flee = true}}), select(2, pcall(brain.decide, {2, 0, "a"}))
    """
    *taken, error = in_lua("Lua 5.1", trained_npc(), code)
    assert taken == ["shoot", "knife_attack", "flee"]
    assert "the input gun needs a number" in error


def test_lua_holds_70000_weights_and_refuses_more_than_a_file_can():
    for name in ("Lua 5.1", "LuaJIT"):
        assert in_lua(name, plain("big", 200, [(350, "relu")], 4), "return brain.self_test()")
    with pytest.raises(UserError, match="at most 250,000"):
        render(plain("huge", 500, [(500, "relu")], 4), "lua")


def test_javascript_takes_names_and_its_types_hold(tmp_path):
    export(trained_npc(), "js", tmp_path, learn=True)
    export(hostile("h"), "js", tmp_path)
    for record in every_kind()[5:7]:
        export(record, "js", tmp_path, integer=True)
    code = """
    import * as npc from "./npc_decision.mjs";
    import { ACTION } from "./h.mjs";
    import * as axes from "./axes.mjs";
    import * as buttons from "./buttons.mjs";
    const weights = npc.newWeights();
    npc.learn(weights, [2, true, true, 1], "shoot");
    const action = npc.decide([2, 1, 1, 1], { weights, allowed: ["knife_attack", "reload"] });
    const state = [axes.SCALES.distance, axes.CATEGORIES.weapon.staff, 0, 0, 0, 0];
    console.log(action, ACTION["__proto__"], axes.decide(state, new Int32Array(2)).length,
      buttons.decide(state, [false]).length);
    // @ts-expect-error
    npc.ACTION.dance;
    """
    assert in_node(tmp_path, code).split() == ["knife_attack", "6", "2", "5"]
    flags = "--checkJs --allowJs --strict --noEmit --module nodenext --lib es2020,dom"
    call([program("tsc"), *flags.split(), "--skipDefaultLibCheck", "game.mjs"], tmp_path)


def test_javascript_runs_in_chromium(tmp_path):
    module = f"data:text/javascript,{quote(render(trained_npc(), 'js')['npc_decision.mjs'])}"
    (tmp_path / "page.html").write_text(
        f'<body><script type="module">import {{ decide, selfTest }} from "{module}";'
        f"document.body.textContent = [selfTest(), ...{json.dumps(NPC_STATES)}.map(s => decide(s))]"
        "</script>"
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=5000", "--dump-dom"]
    page = call([program("chromium"), *flags, (tmp_path / "page.html").as_uri()], tmp_path)
    assert f"<body>{','.join(['true', *NPC_ACTIONS])}" in page


def test_an_independent_parser_reads_the_jass(tmp_path):
    parser = Path(call([program("npm"), "root", "--global"], tmp_path).strip(), "jass-to-ast")
    if not parser.exists():
        lacking("npm's jass-to-ast is not installed globally.")
    for record in [npc(), *every_kind()[3:7], hostile(), soldier(), *table_kinds()]:
        export(record, "jass", tmp_path)
        export(renamed(record, f"whole {record.name}"), "jass", tmp_path, integer=True)
    export(guard(), "jass", tmp_path)
    (tmp_path / "broken.j").write_text("function F takes nothing\nendfunction\n")
    code = """
    const fs = require("fs"), parser = require(process.argv[1]), parse = parser.default ?? parser;
    for (const file of fs.readdirSync(".")) {
      try { parse(fs.readFileSync(file, "utf8")); } catch { console.log(file); }
    }"""
    assert call(["node", "-e", code, str(parser)], tmp_path).split() == ["broken.j"]


def test_onnx_keeps_to_what_sentis_documents():
    runtime("onnxruntime")
    onnx = import_module("onnx")
    for record in [*every_kind(), hostile()]:
        [content] = render(record, "onnx").values()
        model = onnx.load_from_string(content)
        onnx.checker.check_model(model, full_check=True)
        assert (model.ir_version, [o.version for o in model.opset_import]) == (8, [15])
        assert not {"If", "Loop", "Scan", "MatMulInteger"} & {n.op_type for n in model.graph.node}
    about = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert about["action_names"] == list(HOSTILE_NAMES)


def test_the_form_for_sentis_has_a_mask_that_its_importer_keeps():
    runtime("onnxruntime")
    onnx = import_module("onnx")

    def imported_inputs(target):
        """Unity's importer skips an input that has an initializer."""
        [content] = render(trained_npc(), target).values()
        onnx.checker.check_model(content, full_check=True)
        graph = onnx.load_from_string(content).graph
        return {given.name for given in graph.input} - {kept.name for kept in graph.initializer}

    assert imported_inputs("sentis") == {"inputs", "allowed"}
    assert imported_inputs("onnx") == {"inputs"}
    assert list(render(trained_npc(), "onnx,sentis")) == [
        "npc_decision.onnx",
        "npc_decision_sentis.onnx",
    ]
    assert faults("Sentis's form", [trial(record, "sentis") for record in every_kind()]) == {}


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -x c++ -std=c++11"])
def test_the_c_in_the_docs_compiles_and_runs(tmp_path, compiler):
    export(trained_npc(), "c", tmp_path)
    page = (Path(__file__).parents[2] / "docs/engines.md").read_text(encoding="utf-8")
    [(include, body)] = re.findall(r"```c\n(#.*?)\n(.*?)```", page, re.DOTALL)
    ending = "return action != NPC_DECISION_ACTION_SHOOT || !report.in_range;"
    (tmp_path / "game.c").write_text(f"{include}\nint main(void) {{{body}{ending}}}\n")
    name, *flags = compiler.split()
    assert call([program(name), *flags, *C_WARNINGS, "game.c"], tmp_path) == ""
    call(["./a.out"], tmp_path)


def test_c_has_no_silent_conversion_of_which_msvc_warns(tmp_path):
    """A bool beside a number (C4804, C4805), or a computed int as a float (C4244). gcc and clang
    have no such warnings, so clang's syntax tree is searched."""
    files = [f for r in every_kind() for f in export(r, "c", tmp_path, learn=can_learn(r))]
    for record in every_kind(integer=True):
        files += export(renamed(record, f"whole {record.name}"), "c", tmp_path, integer=True)
    includes = "".join(f'#include "{file.name}"\n' for file in files if file.suffix == ".h")
    control = "float control(int x) { return x | (x > 1); }\n"
    (tmp_path / "all.cpp").write_text(includes + control)
    tree = call([program("clang"), "-fsyntax-only", "-Xclang", "-ast-dump", "all.cpp"], tmp_path)
    nodes = re.findall(r"^([| `]*-)(.*)", tree, re.MULTILINE)
    found, operands = [], {}  # by depth: whether each operand of an open operator was a bool
    for (indent, node), (_, below) in pairwise(nodes):
        depth = len(indent)
        silent = node.startswith("ImplicitCastExpr") and "explicit_cast" not in node
        if silent and "<IntegralToFloating>" in node and not re.match("IntegerLiteral", below):
            found.append(node)
        if (seen := operands.get(depth - 2)) is not None:
            seen.append(silent and "<IntegralCast>" in node and "'bool'" in below)
            found += [node] * (sorted(seen) == [False, True])
        is_operator = re.match("(Binary|CompoundAssign)Operator (?!.* '=')", node)
        operands[depth] = [] if is_operator else None
    assert len(found) == 2, found  # the control's
