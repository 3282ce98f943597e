"""Each language's own way to pass items. `--verify` feeds the flat inputs."""

import pytest
from export_runtimes import in_c, in_lua, in_node, program, runtime
from list_records import ENEMIES, FIGHT, TARGET, WEAKEST, learned, listed

from npcbrain import UserError
from npcbrain.export import export
from npcbrain.export.targets.csharp.driver import build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.targets.rust.driver import RUSTC
from npcbrain.export.verify.runtime import call

# The elf is barred, and the bat has the least of hp + distance. With no items, there is no pick.
ITEMS = [(9, 50, "orc"), (1, 1, "elf"), (20, 5, "bat"), (3, 30, "orc")]
CLASSES = ["orc", "elf", "bat"]


@pytest.fixture(scope="module")
def aim():
    return listed("aim", ENEMIES + WEAKEST, hidden=None)


def written(form):
    return ", ".join(form.format(d=d, hp=hp, name=x, n=CLASSES.index(x)) for d, hp, x in ITEMS)


def test_c(aim, tmp_path):
    export(aim, "c", tmp_path)
    code = f"""#include <stdio.h>
#include "aim.h"
int main(void) {{
    aim_enemies_item items[] = {{{written("{{{d}, {hp}, {n}}}")}}};
    float inputs[AIM_INPUT_COUNT] = {{0}}, results[AIM_RESULT_COUNT];
    for (int count = 4; count >= 0; count -= 4) {{
        aim_set_enemies(inputs, items, count);
        aim_decide(inputs, results);
        printf("%g ", (double)results[AIM_RESULT_TARGET]);
    }}
    return 0;
}}"""
    assert in_c(tmp_path, code).split() == ["2", "-1"]


def test_csharp(aim, tmp_path):
    runtime("Mono")
    export(aim, "csharp", tmp_path)
    items = written("new AimBrain.EnemiesItem {{ Distance = {d}, Hp = {hp}, Class = {n} }}")
    (tmp_path / "Game.cs").write_text(f"""class Game {{ static void Main() {{
    float[] inputs = new float[AimBrain.InputCount], results = new float[AimBrain.ResultCount];
    AimBrain.SetEnemies(inputs, new[] {{ {items} }});
    new AimBrain().Decide(inputs, results);
    System.Console.Write(results[AimBrain.Result.Target]);
}} }}""")
    mono, built = build_mono(tmp_path)
    assert call([mono, built], tmp_path) == "2"


def test_gdscript(aim, tmp_path):
    runtime("Godot 4")
    export(aim, "gdscript", tmp_path)
    (tmp_path / "project.godot").write_text(GODOT_PROJECT)
    items = written('{{"distance": {d}, "hp": {hp}, "class": "{name}"}}')
    (tmp_path / "game.gd").write_text(f"""extends SceneTree
const Aim := preload("aim.gd")
func _init() -> void:
	var inputs := PackedFloat32Array()
	var results := PackedFloat32Array()
	for items: Array in [[{items}], [{written("[{d}, {hp}, {n}]")}], []]:
		Aim.set_enemies(inputs, items)
		Aim.new().decide(inputs, results)
		print(int(results[Aim.RESULT_TARGET]))
	print("done")
	quit()
""")
    assert call_godot(["--script", "game.gd"], tmp_path).split()[-4:-1] == ["2", "2", "-1"]


def test_lua(aim):
    items = written('{{distance = {d}, hp = {hp}, class = "{name}"}}')
    code = f"""local one, other = {{}}, {{}}
brain.decide({{hp = 1, enemies = {{{items}}}}}, one)
brain.decide({{1, {{}}}}, other)
return one.target, other.target"""
    assert in_lua("Lua 5.1", aim, code) == (3, None)


def test_javascript(aim, tmp_path):
    export(aim, "js", tmp_path)
    items = written('{{distance: {d}, hp: {hp}, class: "{name}"}}')
    code = f"""import {{ decide, RESULT }} from "./aim.mjs";
const results = [];
for (const enemies of [[{items}], []]) {{
  decide([1, enemies], results);
  console.log(results[RESULT.target]);
}}"""
    assert in_node(tmp_path, code).split() == ["2", "-1"]


def test_rust(aim, tmp_path):
    export(aim, "rust", tmp_path)
    items = written("aim::EnemiesItem {{ distance: {d}.0, hp: {hp}.0, class_: {n}.0 }}")
    (tmp_path / "game.rs").write_text(f"""mod aim;
fn main() {{
    let mut inputs = [0.0; aim::INPUT_COUNT];
    aim::set_enemies(&mut inputs, &[{items}]);
    print!("{{}}", aim::Brain::new().decide(&inputs)[aim::RESULT_TARGET]);
}}""")
    call([program("rustc"), *RUSTC, "game.rs"], tmp_path)
    assert call([str(tmp_path / "game")], tmp_path) == "2"


def test_what_an_export_cannot_do_with_lists_is_refused_by_name(tmp_path):
    wide = learned("wide", ENEMIES.replace("max: 5", "max: 60") + FIGHT + TARGET, items=(64, 32))
    with pytest.raises(UserError, match="JASS"):
        export(wide, "jass", tmp_path)
    with pytest.raises(UserError, match=r"list.*--learn"):
        export(wide, "c", tmp_path, learn=True)
