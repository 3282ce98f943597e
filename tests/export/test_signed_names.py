"""Names that differ by a sign. Each has a constant that says so, and keeps the one that it had."""

import re
from pathlib import Path

import pytest
from export_brains import actions, axes, brain, category, flag, hostile, number, outputs
from export_runtimes import program, runtime

from npcbrain import Brain
from npcbrain.brain.heads import Button, ButtonsHead
from npcbrain.export import export, render, warnings
from npcbrain.export.targets.c.driver import C_WARNINGS
from npcbrain.export.targets.csharp.driver import build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.targets.jass.machine import Machine
from npcbrain.export.verify.runtime import RunError, call

INPUTS = (
    number("x-", 0, 1),
    number("x+", 0, 1),
    category("<", "-2", "2"),
    category("hat", "-", "+"),
)
STEERING = brain("s", INPUTS, actions({"-1": None, "0": None, "1": "`x+` > 0.5"}, INPUTS))
# A value, its constant and its deprecated one; then those two in C#.
CONSTANTS = [
    (0, "ACTION_MINUS_1", "ACTION_1", "Action.Minus1", "Action._1"),
    (2, "ACTION_PLUS_1", "ACTION_1_2", "Action.Plus1", "Action._1_2"),
    (0, "INPUT_X_MINUS", "INPUT_X", "Input.XMinus", "Input.X"),
    (1, "INPUT_X_PLUS", "INPUT_X_2", "Input.XPlus", "Input.X_2"),
    (1, "VALUE_LESS_PLUS_2", "VALUE_U003C_2_2", "Values.Less.Plus2", "Values.U003c._2_2"),
    (1, "VALUE_HAT_PLUS", "VALUE_HAT_U002B", "Values.Hat.Plus", "Values.Hat.U002b"),
]
VALUES, NEW, OLD, NEW_CSHARP, OLD_CSHARP = map(list, zip(*CONSTANTS, strict=True))
PRINTED = list(map(str, VALUES))


def choosing(*names):
    return brain("n", (flag("x"),), actions(dict.fromkeys(names), ()))


def constants(record, prefix, **mode):
    """Those of the GDScript export in order, with `/` and the deprecated one after each."""
    [source] = render(record, "gdscript", **mode).values()
    old = {new: old for old, new in re.findall(rf"const {prefix}_(\w+) := {prefix}_(\w+)", source)}
    found = re.findall(rf"const {prefix}_(?!COUNT )(\w+) := \d", source)
    return " ".join(f"{new}/{old[new]}" if new in old else new for new in found)


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("-1 0 1", "MINUS_1/1 0 PLUS_1/1_2"),
        ("1 −1", "1 MINUS_1/1_2"),
        ("-1 +1 1", "MINUS_1/1 PLUS_1/1_2 1_PLAIN/1_3"),
        (".5 5 0.5 -0.5", "POINT_5/5 5_PLAIN/5_2 0_POINT_5/0_5 MINUS_0_POINT_5/0_5_2"),
        ("< > - !<", "LESS/U003C GREATER/U003E MINUS/U002D NOT_LESS/U0021_U003C"),
        ("^+K !^+!K", "CARET_PLUS_K/K NOT_CARET_PLUS_NOT_K/K_2"),
        ("a+ a- a", "A_PLUS/A A_MINUS/A_2 A_PLAIN/A_3"),
        ("(0,-1) (0,0) (0,1)", "0_MINUS_1/0_1 0_0 0_PLUS_1/0_1_2"),
        ("ray-45 ray45", "RAY_MINUS_45/RAY_45 RAY45"),
        ("hp hp% hp<5 hp>5", "HP HP_PERCENT/HP_2 HP_LESS_5/HP_5 HP_GREATER_5/HP_5_2"),
        ("← ↓→+P ★", "LEFT/U2190 DOWN_RIGHT_PLUS_P/P BLACK_STAR/U2605"),
        ("k K", "K_LOWER/K K_UPPER/K_2"),
        ("-1 minus_1", "MINUS_1_2/1 MINUS_1"),
    ],
)
def test_a_constant_says_its_signs_and_takes_no_other_names_place(names, wanted):
    assert constants(choosing(*names.split()), "ACTION") == wanted


def test_ordinary_names_have_one_constant_and_no_warning():
    names = "move-left pos.x ray.0 hp(%) it's ak-47 <none> up+fire go! count a_b a__b 7"
    record = choosing(*names.split())
    wanted = "MOVE_LEFT POS_X RAY_0 HP IT_S AK_47 NONE UP_FIRE GO COUNT_2 A_B A_B_2 7"
    assert constants(record, "ACTION") == wanted
    assert warnings(record, "c,csharp,gdscript,jass") == []
    assert not re.search("(?i)deprecated|obsolete", str(render(record, "c,csharp,gdscript,jass")))


def test_buttons_axes_and_scales_keep_their_signs():
    pair = {"x+": None, "x-": None}
    buttons = brain("b", INPUTS, ButtonsHead(buttons=outputs(Button, pair, INPUTS)))
    controls = brain("a", INPUTS, axes(**dict.fromkeys(pair, (0, 1))))
    assert constants(buttons, "BUTTON") == constants(controls, "AXIS") == "X_PLUS/X X_MINUS/X_2"
    assert constants(controls, "OUTPUT_SCALE", integer=True) == "X_PLUS/X X_MINUS/X_2"
    assert constants(controls, "SCALE", integer=True) == "X_MINUS/X X_PLUS/X_2"


def test_csharp_keeps_numbers_apart():
    [source] = render(choosing("1.5", "15", "(-1, 0)", "10"), "csharp").values()
    members = re.findall(r"(\w+) = (\w+),", source.split("enum Action")[1].split("}")[0])
    assert members[:4] == [
        ("_1Point5", "0"),
        ("_15Plain", "1"),
        ("Minus1_0", "2"),
        ("_10Plain", "3"),
    ]
    assert [old for old, _ in members[4:]] == ["_15", "_15_2", "_10", "_10_2"]


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "clang -std=c99", "g++ -x c++ -std=c++11"])
def test_c_warns_of_an_old_name_only_where_it_is_used(tmp_path, compiler):
    export(STEERING, "c", tmp_path)
    name, *flags = compiler.split()

    def run(names, *more):
        lines = "".join(f'printf("%d ", (int)S_{name});' for name in names)
        code = f'#include <stdio.h>\n#include "s.h"\nint main(void) {{ {lines} return 0; }}\n'
        (tmp_path / "game.c").write_text(code)
        said = call([program(name), *flags, *C_WARNINGS, *more, "game.c"], tmp_path)
        assert call(["./a.out"], tmp_path).split() == PRINTED
        return said

    assert run(NEW) == ""
    said = run(OLD, "-Wno-error=deprecated-declarations")
    assert all(f"use S_{new}" in said for new in NEW)


def test_csharp_warns_of_an_old_name_only_where_it_is_used(tmp_path):
    runtime("Mono")
    export(STEERING, "csharp", tmp_path)

    def run(names, pragma=""):
        lines = "".join(f"System.Console.WriteLine((int)SBrain.{name});" for name in names)
        (tmp_path / "Game.cs").write_text(f"{pragma}\nclass G {{ static void Main() {{{lines}}} }}")
        return call(build_mono(tmp_path), tmp_path).split()

    assert run(NEW_CSHARP) == run(OLD_CSHARP, "#pragma warning disable 618") == PRINTED
    with pytest.raises(RunError, match="Use Minus1"):
        run(OLD_CSHARP)


def test_godot_has_both_names(tmp_path):
    runtime("Godot 4")
    [script] = export(STEERING, "gdscript", tmp_path)
    assert "## @deprecated: Use [constant ACTION_MINUS_1].\nconst ACTION_1 " in script.read_text()
    (tmp_path / "project.godot").write_text(GODOT_PROJECT)
    values = ", ".join(f'preload("s.gd").{name}' for name in NEW + OLD)
    code = f'extends SceneTree\nfunc _init() -> void:\n\tprint([{values}], "\\ndone")\n'
    (tmp_path / "game.gd").write_text(code)
    printed = call_godot(["--quit-after", "1", "--script", "game.gd"], tmp_path)
    assert str(VALUES * 2) in printed


def test_jass_has_both_names():
    script = render(STEERING, "jass")["s.j"]
    assert "S_ACTION_1 = 0 // deprecated: use S_ACTION_MINUS_1\n" in script
    lines = "".join(f"set S_inputs[{i}] = I2R(S_{name})\n" for i, name in enumerate(NEW + OLD))
    machine = Machine(f"{script}function F takes nothing returns nothing\n{lines}endfunction\n", 1)
    machine.call("F")
    assert list(machine.read("S_inputs", 2 * len(VALUES))[0]) == VALUES * 2


def test_export_warns_in_each_languages_spelling(command):
    Brain(choosing("-1", "0", "1")).save("brain.json")
    result = command("export", "brain.json", "--to", "c,csharp,lua", "--json")
    upper, csharp = result.json["warnings"]
    assert "In c," in upper and "ACTION_MINUS_1 for ACTION_1 ('-1')" in upper
    assert "Action.Plus1 for Action._1_2 ('1')" in csharp
    assert result.err == f"warning: {upper}\nwarning: {csharp}\n"
    assert Path("n.h").exists()
    assert warnings(hostile(), "lua,js") == []  # They take names as strings.


def test_train_gives_the_warning_when_it_exports(command):
    Path("steer.csv").write_text("side,steer\n-3,-1\n-2,-1\n0,0\n2,1\n3,1\n")
    said = command("train", "steer.csv", "model=bpn", "export=[c]", "hydra.run.dir=run").err
    assert "ACTION_MINUS_1 for ACTION_1 ('-1')" in said
    assert "STEER_ACTION_PLUS_1 = 2" in Path("run/steer.h").read_text()
