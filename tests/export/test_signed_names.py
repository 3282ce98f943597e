"""Names that differ by a sign. Each has a constant that says so."""

import re

import pytest
from export_brains import actions, axes, brain, category, flag, number, outputs
from export_runtimes import in_c, runtime

from npcbrain.brain.heads import Button, ButtonsHead
from npcbrain.export import export, render
from npcbrain.export.targets.csharp.driver import build_mono
from npcbrain.export.verify.runtime import call

INPUTS = (
    number("x-", 0, 1),
    number("x+", 0, 1),
    category("<", "-2", "2"),
    category("hat", "-", "+"),
)
STEERING = brain("s", INPUTS, actions({"-1": None, "0": None, "1": "`x+` > 0.5"}, INPUTS))
CONSTANTS = [
    ("0", "ACTION_MINUS_1", "Action.Minus1"),
    ("2", "ACTION_PLUS_1", "Action.Plus1"),
    ("0", "INPUT_X_MINUS", "Input.XMinus"),
    ("1", "INPUT_X_PLUS", "Input.XPlus"),
    ("1", "VALUE_LESS_PLUS_2", "Values.Less.Plus2"),
    ("1", "VALUE_HAT_PLUS", "Values.Hat.Plus"),
]
VALUES, UPPER, CSHARP = map(list, zip(*CONSTANTS, strict=True))


def choosing(*names):
    return brain("n", (flag("x"),), actions(dict.fromkeys(names), ()))


def constants(record, prefix, **mode):
    """Those of the GDScript export, in order."""
    [source] = render(record, "gdscript", **mode).values()
    return " ".join(re.findall(rf"const {prefix}_(?!COUNT )(\w+) := \d", source))


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        ("-1 0 1", "MINUS_1 0 PLUS_1"),
        ("1 −1", "1 MINUS_1"),
        ("-1 +1 1", "MINUS_1 PLUS_1 1_PLAIN"),
        (".5 5 0.5 -0.5", "POINT_5 5_PLAIN 0_POINT_5 MINUS_0_POINT_5"),
        ("< > - !<", "LESS GREATER MINUS NOT_LESS"),
        ("^+K !^+!K", "CARET_PLUS_K NOT_CARET_PLUS_NOT_K"),
        ("a+ a- a", "A_PLUS A_MINUS A_PLAIN"),
        ("(0,-1) (0,0) (0,1)", "0_MINUS_1 0_0 0_PLUS_1"),
        ("ray-45 ray45", "RAY_MINUS_45 RAY45"),
        ("hp hp% hp<5 hp>5", "HP HP_PERCENT HP_LESS_5 HP_GREATER_5"),
        ("← ↓→+P ★", "LEFT DOWN_RIGHT_PLUS_P BLACK_STAR"),
        ("k K", "K_LOWER K_UPPER"),
        ("-1 minus_1", "MINUS_1_2 MINUS_1"),
    ],
)
def test_a_constant_says_its_signs_and_takes_no_other_names_place(names, wanted):
    assert constants(choosing(*names.split()), "ACTION") == wanted


def test_ordinary_names_drop_their_signs():
    names = "move-left pos.x ray.0 hp(%) it's ak-47 <none> up+fire go! count a_b a__b 7"
    record = choosing(*names.split())
    wanted = "MOVE_LEFT POS_X RAY_0 HP IT_S AK_47 NONE UP_FIRE GO COUNT_2 A_B A_B_2 7"
    assert constants(record, "ACTION") == wanted


def test_buttons_axes_and_scales_keep_their_signs():
    pair = {"x+": None, "x-": None}
    buttons = brain("b", INPUTS, ButtonsHead(buttons=outputs(Button, pair, INPUTS)))
    controls = brain("a", INPUTS, axes(**dict.fromkeys(pair, (0, 1))))
    assert constants(buttons, "BUTTON") == constants(controls, "AXIS") == "X_PLUS X_MINUS"
    assert constants(controls, "OUTPUT_SCALE", integer=True) == "X_PLUS X_MINUS"
    assert constants(controls, "SCALE", integer=True) == "X_MINUS X_PLUS"


def test_csharp_keeps_numbers_apart():
    [source] = render(choosing("1.5", "15", "(-1, 0)", "10"), "csharp").values()
    members = re.findall(r"(\w+) = (\w+),", source.split("enum Action")[1].split("}")[0])
    assert members == [
        ("_1Point5", "0"),
        ("_15Plain", "1"),
        ("Minus1_0", "2"),
        ("_10Plain", "3"),
    ]


def test_c_has_each_constant(tmp_path):
    export(STEERING, "c", tmp_path)
    lines = "".join(f'printf("%d ", (int)S_{name});' for name in UPPER)
    code = f'#include <stdio.h>\n#include "s.h"\nint main(void) {{ {lines} return 0; }}\n'
    assert in_c(tmp_path, code).split() == VALUES


def test_csharp_has_each_constant(tmp_path):
    runtime("Mono")
    export(STEERING, "csharp", tmp_path)
    lines = "".join(f"System.Console.WriteLine((int)SBrain.{name});" for name in CSHARP)
    (tmp_path / "Game.cs").write_text(f"class Game {{ static void Main() {{{lines}}} }}")
    assert call(build_mono(tmp_path), tmp_path).split() == VALUES
