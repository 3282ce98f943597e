import os
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from export_brains import NPC_INPUTS, SAMPLE, actions, brain, trained_npc
from export_runtimes import lacking, program, runtime

import npcbrain
from npcbrain import Brain
from npcbrain.export import export, render
from npcbrain.export.targets.csharp.driver import GERMAN, build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot, godot_program
from npcbrain.export.verify.runtime import call
from npcbrain.tasks.tables.states import read_labelled

EXAMPLES = Path(__file__).parents[2] / "examples"
TARGETS = {"godot": "gdscript", "love": "lua", "unity": "csharp"}


def require_the_npcs_play(recording):
    """Every recorded decision is Python's, and each action was taken."""
    states, taken = read_labelled(trained_npc(), recording)
    assert len(states) > 200
    assert (Brain(trained_npc()).decide_many(states).outputs == taken).all()
    assert set(taken) == {0, 1, 2, 3}


@pytest.mark.parametrize(("folder", "target"), TARGETS.items())
def test_the_examples_hold_todays_export(folder, target):
    [(name, text)] = render(trained_npc(), target).items()
    fix = f"npcbrain export {os.path.relpath(SAMPLE)} --to {target} --out examples/{folder}"
    assert (EXAMPLES / folder / name).read_text(encoding="utf-8") == text, f"Run: {fix}"


@pytest.fixture
def godot_project(tmp_path, monkeypatch):
    """A copy, in examples/godot under the current folder."""
    runtime("Godot 4")
    for name, value in (GERMAN | {"XDG_DATA_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    own = shutil.ignore_patterns(".godot", "fox.gd")  # what playing the example leaves
    project = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=own) / "godot"
    (project / "override.cfg").write_text(GODOT_PROJECT)
    return project


@pytest.fixture
def play_godot(godot_project):
    """Gives the duel's new recording."""

    def play():
        arguments = ["--fixed-fps", "60", "--quit-after", "4000", "--", "--autoplay"]
        printed = call_godot(arguments, godot_project)
        assert "ERROR" not in printed
        return Path(printed.split("Recording to ")[1].splitlines()[0])

    return play


def play_stage(project, name, frames):
    """On each of 32 fields. Gives what Godot printed, and the mean reward."""
    scene = ["--path", str(project), f"res://{name}/{name}.tscn", "--headless"]
    length = ["--fixed-fps", "60", "--quit-after", str(frames)]
    printed = call([godot_program(), *scene, *length], project)
    assert "ERROR" not in printed
    return printed, float(printed.split("Mean reward: ")[1].split()[0])


def test_the_fox_is_recorded_cloned_improved_by_play_and_then_hunts_with_no_python(
    godot_project, command
):
    hunt = partial(play_stage, godot_project, "chase", 1800)
    printed, beginner = hunt()
    task = Path(printed.split("Recording to ")[1].splitlines()[0]).with_name("task.yaml")
    task.write_text(task.read_text() + "derived: {drift: change(bearing)}\n")
    command("train", task, "model.hidden=[16,16]", "train.epochs=20")

    game = "godot:examples/godot/chase/chase.tscn"
    recorded = command("record", "--env", game, "--out", "beginner.csv", "--json").json
    assert recorded["shares"]["run"] == pytest.approx(0.3, abs=0.05)
    clone = command("evaluate", "outputs/fox/latest", "--env", game, "--json").json["mean_reward"]

    quick = "train.steps=30000", "train.anchor=0", "train.lr=0.005", "train.rollout=1024"
    learning = f"env={game}", "from=outputs/fox/latest", "task.name=fox", *quick
    improved = command("train", *learning, "--json").json["mean_reward"]
    assert Brain.load("outputs/fox/latest").record.memory

    command("export", "outputs/fox/latest", "--to", "gdscript", "--out", godot_project / "chase")
    printed, shipped = hunt()
    assert "Recording" not in printed and shipped == pytest.approx(improved, abs=0.15)
    assert min(shipped, improved) > max(beginner, clone) + 0.1


def test_the_tower_picks_far_better_than_a_beginner_whose_recording_trains(godot_project, command):
    defend = partial(play_stage, godot_project, "tower", 1810)
    shipped = defend()[1]
    (godot_project / "tower/tower.gd").unlink()
    printed, beginner = defend()
    task = Path(printed.split("Recording to ")[1].splitlines()[0]).with_name("task.yaml")
    quick = "model.items=[16,8]", "model.hidden=[]", "model.pool=max", "train.epochs=20"
    assert command("train", task, *quick, "--json").json["validation_accuracy"] > 0.9
    assert shipped > beginner + 4


def test_the_readme_retrains_godots_npc_with_its_rules_though_an_action_was_never_shown(
    play_godot, command
):
    recording = play_godot()
    require_the_npcs_play(recording)
    rows = recording.read_text().splitlines(keepends=True)
    recording.write_text("".join(row for row in rows if "reload" not in row))

    readme = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    for line in re.findall(r"^    npcbrain (.*)", readme, re.MULTILINE):
        command(*shlex.split(line.replace("RECORDING", recording.as_posix())))
    retrained = Brain.load("outputs/npc_decision/latest").record
    assert retrained.head.outputs == trained_npc().head.outputs
    assert retrained.head.fallback == trained_npc().head.fallback
    for folder, target in TARGETS.items():
        [(name, text)] = render(retrained, target).items()
        assert Path("examples", folder, name).read_text(encoding="utf-8") == text
    states, taken = read_labelled(retrained, play_godot())
    assert (Brain(retrained).decide_many(states).outputs == taken).all()


def test_the_godot_scene_plays_with_a_brain_that_lacks_actions(play_godot, tmp_path):
    record = brain("npc_decision", NPC_INPUTS, actions({"reload": None, "shoot": None}, ()))
    export(record, "gdscript", tmp_path / "examples/godot")
    states, taken = read_labelled(record, play_godot())
    assert len(states) > 200
    assert (Brain(record).decide_many(states).outputs == taken).all()


@pytest.mark.parametrize(
    "file", ["godot/addons/npcbrain/pilot.gd", "love/main.lua", "unity/Npc.cs"]
)
def test_the_self_test_is_in_no_assertion_which_a_release_build_would_drop(file):
    source = (EXAMPLES / file).read_text(encoding="utf-8")
    [before] = re.findall(r"(.*)self_?test[(\"]", source, re.IGNORECASE)
    assert before.split()[0] == "if"


def test_the_love_game_plays_and_its_recording_trains_a_brain_that_plays_too(tmp_path, command):
    game = shutil.copytree(EXAMPLES / "love", tmp_path / "game")
    play = [program("love"), str(game), "--headless"]
    assert "done" in call(play, tmp_path, XDG_DATA_HOME=str(tmp_path), **GERMAN).splitlines()
    recording = (tmp_path / "recording.csv").rename(tmp_path / "taught.csv")
    require_the_npcs_play(recording)

    npcbrain.train(recording, ["model=bpn"], tmp_path / "run")
    command("export", "run", "--to", "lua", "--name", "npc_decision", "--out", game)
    call(play, tmp_path, XDG_DATA_HOME=str(tmp_path))
    assert (tmp_path / "recording.csv").read_text() == recording.read_text()


def test_the_love_game_teaches_its_npc_by_play(tmp_path, command, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    game = shutil.copytree(EXAMPLES / "love", tmp_path / "game")
    env = f"env=cmd:{program('love')} game --train"
    found = command(
        "train", EXAMPLES / "task.yaml", env, "train.steps=20000", "train.envs=4", "--json"
    ).json
    assert found["mean_reward"] > found["baselines"]["random"] + 1
    command("export", "outputs/npc_decision/latest", "--to", "lua", "--out", game)
    call([program("love"), str(game), "--headless"], tmp_path)
    brain = Brain.load("outputs/npc_decision/latest")
    states, taken = read_labelled(brain.record, tmp_path / "recording.csv")
    assert len(states) > 200 and (brain.decide_many(states).outputs == taken).all()


def test_the_lua_recorder_writes_a_point_under_a_decimal_comma(tmp_path):
    shutil.copy(EXAMPLES / "love/recorder.lua", tmp_path)
    code = """if not os.setlocale("de_DE.UTF-8") then return end
    require("recorder")("floats.csv", {"a", "b"}, {1 / 2, -4937 / 4}, "go")
    print(1 / 2)"""
    printed = call([program("lua32"), "-e", code], tmp_path)
    if not printed:
        lacking("The locale de_DE.UTF-8 is missing.")
    assert printed == "0,5\n"
    assert (tmp_path / "floats.csv").read_text() == "a,b,action\n0.5,-1234.25,go\n"


def test_the_unity_component_shoots_stabs_flees_and_records(tmp_path):
    runtime("Mono")
    for file in [*EXAMPLES.glob("unity/**/*.cs"), *Path(__file__).parent.glob("unity_*.cs")]:
        shutil.copy(file, tmp_path)
    printed = call(build_mono(tmp_path), tmp_path, **GERMAN).splitlines()
    gunner, stabber, unarmed = (list(map(int, line.split())) for line in printed[::2])
    # Shots, stabs and the last place; the player stands at 10.
    assert gunner[0] > 2 and gunner[1] == 0
    assert stabber[0] == 0 and stabber[1] > 2 and stabber[2] == 9
    assert unarmed[:2] == [0, 0] and unarmed[2] < -20
    files = [tmp_path / line.removeprefix("Recording to ") for line in printed[1::2]]
    states, taught = zip(*(read_labelled(trained_npc(), file) for file in files), strict=True)
    assert [rows.tolist() for rows in states[1:]] == [[[2, 1, 0, 0]], [[2, 0, 0, 0]]]
    assert [rows.tolist() for rows in taught] == [[0], [1], [2]]
