"""The add-ons' sensors, live view, traces and reloading; and `npcbrain addon`."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from export_runtimes import runtime
from test_agent_node import EXAMPLES, HERE

import npcbrain
from npcbrain.envs import open_game
from npcbrain.export import export
from npcbrain.export.targets.csharp.driver import GERMAN, build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.verify.runtime import call

TABLE = """hp,mood,rays.1,action
<30,*,*,flee
*,angry,>0.5,strike
*,*,*,wait
"""
TASK = """
name: guard
data: guard.csv
states: {mood: {calm: {angry: hp < 80}, angry: {}}}
actions: {flee: {}, strike: {}, wait: {}, heal: {requires: hp < 10}}
fallback: wait
"""


def guard(folder, table=TABLE):
    (folder / "guard.csv").write_text(table)
    (folder / "guard.yaml").write_text(TASK)
    return npcbrain.train(folder / "guard.yaml", [], folder / f"run{len(table)}").brain


def godot_project(folder, script, command):
    runtime("Godot 4")
    (folder / "project.godot").write_text(f'{GODOT_PROJECT}[application]\nrun/main_scene="a.tscn"')
    command("addon", "godot", "--out", folder)
    shutil.copy(HERE / script, folder / "a.gd")
    (folder / "a.tscn").write_text(
        '[gd_scene format=3]\n[ext_resource type="Script" path="res://a.gd" id="1"]\n'
        '[node name="Game" type="Node"]\nscript = ExtResource("1")\n'
    )
    (folder / ".godot").mkdir()  # so that it is not imported
    (folder / ".godot/global_script_class_cache.cfg").write_text("list=[]")
    return lambda *given: call_godot(["--fixed-fps", "60", "--quit-after", "400", *given], folder)


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    for name, value in (GERMAN | {"XDG_DATA_HOME": str(tmp_path / ".data")}).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("engine", ["Godot 2D", "Godot 3D", "Unity 2D", "Unity 3D"])
def test_a_game_senses_shows_and_explains(engine, tmp_path, command):
    """A ball of radius 0.4 lies 2 ahead. Health falls by 10 a second, and at 4 s the game forbids
    `strike`."""
    brain = guard(tmp_path)
    if engine.startswith("Godot"):
        play = godot_project(tmp_path, "insight_probe.gd", command)
        export(brain.record, "gdscript", tmp_path)
        shown = play("--", engine[-2:])
        assert "ERROR" not in shown
    else:
        runtime("Mono")
        shutil.copytree(EXAMPLES / "unity/com.npcbrain.agent/Runtime", tmp_path, dirs_exist_ok=True)
        for name in ("insight_probe.cs", "unity_stand_in.cs"):
            shutil.copy(HERE / name, tmp_path)
        export(brain.record, "csharp", tmp_path)
        shown = call([*build_mono(tmp_path), engine[-2:]], tmp_path)
        assert shown.splitlines().count("line") == 3 + 8 + 32  # of the gizmos
    for part in ("mood angry", "line 4 decides", "the game forbids it", "requires hp < 10"):
        assert part in shown

    trace = pl.read_csv(file := tmp_path / "trace.csv")
    first = trace.row(0, named=True)
    assert [first[f"rays.{n}"] for n in range(3)] == pytest.approx([0, 1 - 1.6 / 5, 0], abs=1e-3)
    assert sum(first[f"grid.{n}"] for n in range(9)) == 1
    assert (first["balls.0.distance"], first["balls.1.distance"]) == (2, None)
    # It begins after the guard grew angry, and knows that all the same.
    assert 2.9 < first["trace_time"] < 3.1 and first["hp"] < 80

    explain = "decide", brain.path, "--table", file, "--explain", "--json", "--at"
    assert command(*explain, "0:03.5").json["action"] == "strike"
    barred = command(*explain, "5").json
    assert (barred["action"], barred["moment"]["did"]) == ("wait", "wait")
    assert "the game allows" in json.dumps(barred["explanation"]["passed_over"])
    assert "runs from 0:0" in command(*explain, "3:12", fails=True).err

    assert not command("audit", brain.path, "--trace", file, "--json").json["trace"]["changed"]
    timid = guard(tmp_path, TABLE.replace("<30", "<=50"))
    found = command("audit", timid.path, "--trace", file, "--report", "--json").json["trace"]
    ((stretch),) = found["stretches"]
    assert (stretch["from"][:6], stretch["was"], stretch["now"]) == ("0:05.0", "wait", "flee")
    assert "Beside the trace" in timid.path.with_name("report.html").read_text("utf-8")


def test_a_brain_that_is_exported_again_is_taken_up_with_its_memory(tmp_path, command):
    play = godot_project(tmp_path, "insight_probe.gd", command)
    export(guard(tmp_path).record, "gdscript", tmp_path)
    export(guard(tmp_path, TABLE.replace("strike", "flee") + "\n").record, "gdscript", "next")
    assert "ERROR" not in play("--", "2D", str(Path("next/guard.gd").resolve()))
    trace = pl.read_csv(tmp_path / "trace.csv")
    assert trace["action"].unique(maintain_order=True).to_list() == ["strike", "flee"]


def test_words_vectors_and_sensors_reach_the_trainer(tmp_path, command):
    godot_project(tmp_path, "insight_probe.gd", command)
    with open_game(f"godot:{tmp_path}", 1, 0) as game:
        inputs = {spec.name: spec for spec in game.inputs}
        row = dict(zip(inputs, game.reset(0).inputs[0], strict=False))
    assert inputs["weapon"].values == ("sword", "bow") and row["weapon"] == 1
    assert (row["place.x"], row["place.y"], row["balls"]) == (3, 4, 1)


def test_the_sync_node_plays_each_policy_with_its_brain(tmp_path, command):
    play = godot_project(tmp_path, "sync_probe.gd", command)
    for name, rows in {"walker": "<0,0,1\n*,2,0", "jumper": "<0,-1,0.5\n*,1,0.25"}.items():
        outputs = "move,gait" if name == "walker" else "push_0,push_1"
        Path(f"{name}.csv").write_text(f"x1,{outputs}\n{rows}\n")
        kind = f"task.{'groups' if name == 'walker' else 'axes'}=[{outputs}]"
        export(npcbrain.train(f"{name}.csv", [kind]).brain.record, "gdscript", tmp_path)
    shown = play()
    assert "ERROR" not in shown
    lines = [json.loads(line[4:]) for line in shown.splitlines() if line.startswith("did ")]
    assert lines[:2] == [[0, {"move": 0, "gait": 1}], [8, {"move": 2, "gait": 0}]]
    assert [16, {"push": [1, 0.25]}] in lines and "ended 3" in shown


def test_an_update_keeps_what_the_user_has_changed(command, monkeypatch):
    from npcbrain.cli import addon

    assert "no Assets" in command("addon", "unity", fails=True).err
    Path("Assets").mkdir()
    command("addon", "unity")
    folder = Path("Packages/com.npcbrain.agent")
    files = [x for x in folder.rglob("[!.]*") if x.suffix != ".meta"]
    assert len(files) > 10 and all(Path(f"{file}.meta").exists() for file in files)

    for name in ("Json.cs", "Pilot.cs"):
        (folder / "Runtime" / name).write_text("mine")
    shipped = addon._shipped(addon.Engine.unity) | dict.fromkeys(
        ("Runtime/Json.cs", "package.json"), "new"
    )
    del shipped["Runtime/Heartbeat.cs"]
    monkeypatch.setattr(addon, "_shipped", lambda engine: shipped)
    warning = command("addon", "unity").err
    assert "Json.cs" in warning and "Pilot.cs" not in warning
    names = "Runtime/Json.cs", "Runtime/Json.cs.new", "Runtime/Pilot.cs", "package.json"
    assert [(folder / name).read_text() for name in names] == ["mine", "new", "mine", "new"]
    assert not (folder / "Runtime/Heartbeat.cs").exists()
