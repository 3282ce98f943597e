import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from export_brains import NPC_STATES, SAMPLE, every_kind, hostile, npc, plain
from export_runtimes import program, runtime

from npcbrain import Brain, UserError
from npcbrain.export import LEARNING_TARGETS, TARGETS, export, fits_jass, render
from npcbrain.export.targets import c
from npcbrain.export.targets.gdscript.driver import godot_program
from npcbrain.export.verify.runtime import call

GAME = """
#include <stdio.h>
#include "npc_decision.h"

int main(void)
{
    for (int health = 0; health <= 2; ++health)
        for (int knife = 0; knife <= 1; ++knife)
            for (int gun = 0; gun <= 1; ++gun)
                for (int ammo = 0; ammo <= 2; ++ammo) {
                    const float inputs[] = {(float)health, (float)knife, (float)gun, (float)ammo};
                    puts(npc_decision_action_names[npc_decision_decide(inputs)]);
                }
    return 0;
}
"""


def test_a_c_program_makes_the_same_36_decisions_and_torch_stays_unloaded(tmp_path):
    runtime("gcc")
    arguments = ["export", str(SAMPLE), "--to", "c", "--verify"]
    printed = call([sys.executable, "-X", "importtime", "-m", "npcbrain", *arguments], tmp_path)
    assert "c: passed in gcc" in printed
    imported = {line.split("|")[-1].strip() for line in printed.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "lightning", "hydra", "numba"}

    (tmp_path / "game.c").write_text(GAME)
    call(["gcc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "game.c"], tmp_path)
    brain = Brain.load(SAMPLE)
    assert call(["./a.out"], tmp_path).split() == [brain.decide(s).action for s in NPC_STATES]


def test_all_targets_give_their_files_and_the_jass_estimate(command):
    result = command("export", SAMPLE, "--to", "all", "--out", "my game/ai", "--json").json
    suffixes = [".h", ".gd", ".lua", ".mjs", ".d.mts", ".j", ".onnx", ".rs"]
    wanted = {"NpcDecisionBrain.cs", *(f"npc_decision{suffix}" for suffix in suffixes)}
    assert {file.name for file in Path("my game/ai").iterdir()} == wanted
    assert {Path(file).name for file in result["files"]} == wanted
    assert 1000 < result["jass_operations"] < 10_000


def test_the_same_brain_gives_the_same_bytes_in_another_process(tmp_path):
    Brain(hostile()).save(tmp_path / "brain.json")
    arguments = ["export", "brain.json", "--to", "all", "--out", "out"]
    call([sys.executable, "-m", "npcbrain", *arguments], tmp_path, PYTHONHASHSEED="1", LC_ALL="C")
    for name, content in render(hostile(), "all").items():
        wanted = content.encode() if isinstance(content, str) else content
        assert (tmp_path / "out" / name).read_bytes() == wanted, name


def test_integer_reports_its_agreement(command):
    printed = command("export", SAMPLE, "--to", "lua", "--integer").out
    assert "agrees with the float brain on 36 of 36 states" in printed
    assert "16 of 16 training rows" in printed


def test_a_declared_scale_is_used_and_reported(command):
    Brain(every_kind()[1]).save("brain.json")
    arguments = ["--to", "c", "--integer", "--scale", "distance=256", "--json"]
    assert command("export", "brain.json", *arguments).json["scales"]["distance"] == 256
    assert "DEEP_SCALE_DISTANCE = 256" in Path("deep.h").read_text()


def test_verify_says_which_targets_it_could_not_run_and_why(command, monkeypatch, tmp_path):
    for name, prints in (("godot", "3.5.3.stable"), ("dotnet", "")):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {prints}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("GODOT", raising=False)
    result = command("export", SAMPLE, "--to", "c,c#,gd,js,jass", "--verify", "--json").json
    verdicts = {v["target"]: f"{v['status']}: {v['detail']}" for v in result["verify"]}
    assert verdicts["c"].startswith("not run: gcc is not on PATH")
    assert verdicts["csharp"].startswith("not run: dotnet has no SDK")
    assert verdicts["gdscript"].startswith("not run: godot is not Godot 4")
    assert verdicts["js"].startswith("not run: node is not on PATH")
    assert verdicts["jass"].startswith("passed")


def test_verify_runs_the_godot_that_the_variable_names(command, monkeypatch):
    def verdict(program):
        monkeypatch.setenv("GODOT", program)
        [made] = command("export", SAMPLE, "--to", "gd", "--verify", "--json").json["verify"]
        return f"{made['status']}: {made['detail']}"

    runtime("Godot 4")
    Path("my godot").symlink_to(godot_program())
    Path("old").write_text("#!/bin/sh\necho 4.1.4.stable\n")
    Path("old").chmod(0o755)
    assert verdict("./old").startswith("not run: old is not Godot 4.2 or later")
    assert verdict("./gone").startswith("not run: ./gone was not found")
    assert verdict("./my godot").startswith("passed")


def test_verify_needs_no_home(command, monkeypatch):
    runtime("Godot 4")
    Path("file").touch()
    monkeypatch.setenv("HOME", str(Path("file/home").absolute()))
    verdicts = command("export", SAMPLE, "--to", "gd", "--verify", "--json").json["verify"]
    assert [verdict["status"] for verdict in verdicts] == ["passed"]


def test_verify_fails_an_export_that_breaks_a_rule(command, monkeypatch):
    runtime("gcc")
    right = c.files

    def wrong(build):
        return {name: text.replace("> 0.0f);", ">= 0.0f);") for name, text in right(build).items()}

    monkeypatch.setattr(c, "files", wrong)
    result = command("export", SAMPLE, "--to", "c", "--verify", fails=True)
    assert "Rules differ" in result.out
    assert "Do not ship the c export" in result.err


def test_a_games_own_file_of_the_same_name_is_kept(command):
    Path("npc_decision.lua").write_text("-- my enemy, which uses npcbrain\n")
    refusal = command("export", SAMPLE, "--to", "c,lua", fails=True).err
    assert "npc_decision.lua was not made by npcbrain" in refusal
    assert [file.name for file in Path().iterdir()] == ["npc_decision.lua"]
    assert Path("npc_decision.lua").read_text() == "-- my enemy, which uses npcbrain\n"
    command("export", SAMPLE, "--to", "c,lua", "--name", "guard")
    assert "guard_decide(" in Path("guard.h").read_text()


@pytest.mark.parametrize("target", LEARNING_TARGETS)
def test_only_weights_that_an_export_wrote_are_replaced(tmp_path, target):
    *_, file = export(npc(), target, tmp_path, learn=True)
    first = file.read_bytes()
    export(npc(seed=1), "c", tmp_path, learn=True)
    assert file.read_bytes() != first
    learned = np.fromfile(file, "<f4")
    learned[5] += 1e-4
    for theirs in (learned.tobytes(), b"my own notes", bytes(len(first))):
        file.write_bytes(theirs)
        with pytest.raises(UserError, match="may hold what a character has learned"):
            export(npc(seed=2), target, tmp_path, learn=True)
        assert file.read_bytes() == theirs


@pytest.mark.parametrize("name", ["npc", "敌" * 200])
def test_an_earlier_export_is_replaced(command, name):
    Brain(plain(name, 40, [(70, "relu")], 3)).save("first.json")
    Brain(npc(name)).save("second.json")
    before = command("export", "first.json", "--to", "all", "--json").json["files"]
    after = command("export", "second.json", "--to", "all", "--json").json["files"]
    assert len(after) == len(TARGETS) + 1
    assert all(after[file] != size for file, size in before.items())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--to luaa", "Did you mean 'lua'?"),
        ("--to ,", "--to needs a target"),
        ("--to onnx --integer", "The onnx export has no --integer"),
        ("--to c,jass --learn", "The jass export has no --learn"),
        ("--to c --learn --integer", "cannot learn"),
        ("--to c --scale health=10", "add --integer"),
        ("--to c --integer --scale health=10", "Only a float input or an axis"),
        ("--to c --integer --scale health", "like speed=100"),
        ("--to c --name=", "--name needs"),
        (f"--to c --out {os.devnull}", "is a file"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, arguments, message):
    assert message in command("export", SAMPLE, *arguments.split(), fails=True).err
    assert not list(Path().iterdir())


def test_a_net_too_large_for_jass_is_refused_with_its_estimate(command):
    Brain(plain("wide", 150, [(250, "sigmoid")], 4)).save("brain.json")
    refusal = command("export", "brain.json", "--to", "c,jass", "--out", "out", fails=True).err
    assert "operations, and a thread dies at 300,000" in refusal
    assert not Path("out").exists()


def test_jass_fits_says_what_the_export_does_on_both_sides_of_the_limit():
    below, above = (plain("wide", 100, [(width, "relu")], 4) for width in (270, 280))
    assert fits_jass(below) and render(below, "jass")
    assert not fits_jass(above)
    with pytest.raises(UserError, match="a thread dies"):
        render(above, "jass")


def test_a_brain_named_after_a_standard_header_does_not_hide_it(command, tmp_path):
    command("export", SAMPLE, "--to", "c", "--name", "string")
    Path("game.c").write_text('#include "brain_string.h"\nint main(void) { return 0; }\n')
    subprocess.run([program("gcc"), "-I.", "-Werror", "game.c"], check=True)


def test_json_output_holds_nothing_else(command):
    result = command("export", SAMPLE, "--to", "jass", "--integer", "--verify", "--json")
    assert json.loads(result.out)["agreement"]["states in range"] == {"states": 36, "same": 36}
