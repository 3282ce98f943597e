"""The Godot add-on and the Unity package, each in the same small game.

Its agents decide in every other frame t. An episode is cut short after four decisions, and the
second agent's ends in its fifth frame. `right` and `fire` are forbidden at t = 2.
"""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from export_runtimes import runtime
from random_brains import flag, number, random_record
from table_records import designed

from npcbrain import Brain, UserError
from npcbrain.brain.heads import result_names
from npcbrain.envs import open_game
from npcbrain.export import export
from npcbrain.export.targets.csharp.driver import GERMAN, build_mono
from npcbrain.export.targets.gdscript.driver import GODOT_PROJECT, call_godot
from npcbrain.export.verify.runtime import call

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
ODD = '血, "量"'
# Unlike the game, these lack inputs and actions, and have them in another order.
OUTPUTS = {
    "mixed": {
        "groups": {
            "weapon": dict.fromkeys(["bow", "sword"]),
            "action": dict.fromkeys(["stay", "right"]),
        },
        "buttons": {"fire": None},
        "axes": ["steer"],
    },
    "actions": {"actions": dict.fromkeys(["left", "right", "stay"])},
    "buttons": {"buttons": {"fire": None}},
    "axes": {"axes": ["steer"]},
}
INSISTED = {"mixed": [("t < 3", "right"), ("t < 3", "fire")], "actions": [("t < 3", "right")]}
BRAINS = {
    kind: random_record(
        [number("gap", -2, 0, optional=True), flag(ODD), number("t", 0, 8)][
            : 3 if kind in INSISTED else 2
        ],
        derived={"before": "prev(gap)"},
        always=INSISTED.get(kind, ()),
        name=f"of_{kind}",
        **outputs,
    )
    for kind, outputs in OUTPUTS.items()
}
SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://agent_probe.gd" id="1"]
[node name="Game" type="Node"]
script = ExtResource("1")
"""


def inputs(t):
    return {"t": t, ODD: t % 4 == 0, "gap": t / -4 if t % 3 else np.nan}


def copy_probe(name, folder, edits):
    text = (HERE / name).read_text("utf-8")
    for old, new in dict(edits).items():
        assert old in text
        text = text.replace(old, new)
    (folder / name).write_text(text, "utf-8")


def godot_game(folder, brains=BRAINS, edits=(), frames=24):
    shutil.copytree(EXAMPLES / "godot/addons", folder / "addons")
    copy_probe("agent_probe.gd", folder, edits)
    (folder / "game.tscn").write_text(SCENE)
    (folder / "project.godot").write_text(
        f'{GODOT_PROJECT}[application]\nrun/main_scene="game.tscn"'
    )
    (folder / ".godot").mkdir()  # so that it is not imported
    (folder / ".godot/global_script_class_cache.cfg").write_text("list=[]")
    for record in brains.values():
        export(record, "gdscript", folder)
    return folder, lambda: call_godot(["--fixed-fps", "60", "--quit-after", str(frames)], folder)


def unity_game(folder, symbols="UNITY_5_3_OR_NEWER", brains=BRAINS, edits=()):
    shutil.copytree(EXAMPLES / "unity/com.npcbrain.agent/Runtime", folder, dirs_exist_ok=True)
    copy_probe("agent_probe.cs", folder, edits)
    shutil.copy(HERE / "unity_stand_in.cs", folder)
    for record in brains.values():
        export(record, "csharp", folder)
    program, built = build_mono(folder, f"-define:{symbols}")
    game = folder / "game.x86_64"
    game.write_text(f'#!/bin/sh\nexec {program} "{folder / built}" "$@"\n')
    game.chmod(0o755)
    return game, lambda: call([str(game)], folder)


@pytest.fixture(scope="module", params=["Godot 4", "Mono"])
def game(request, tmp_path_factory):
    runtime(request.param)
    folder = tmp_path_factory.mktemp("probe")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (GERMAN | {"XDG_DATA_HOME": str(folder / ".data")}).items():
            patch.setenv(name, value)
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            patch.delenv(name, raising=False)
        path, run = (unity_game if request.param == "Mono" else godot_game)(folder)
        yield SimpleNamespace(folder=folder, path=str(path), run=run)


def test_it_plays_each_kind_of_brain_as_python_does_and_forgets_with_each_episode(
    game, monkeypatch
):
    monkeypatch.setenv("PROBE", "play")
    rows = [json.loads(line[4:]) for line in game.run().splitlines() if line.startswith("row ")]
    assert len(rows) == 4 * 12
    characters = {}
    for kind, t, controls in rows:
        brain = Brain(BRAINS[kind])
        if t == 0:
            characters[kind] = brain.spawn()
        options = {}
        if t == 2 and kind != "axes":
            options["allowed"] = [not n.endswith(("right", "fire")) for n in brain.output_names]
        given = {name: inputs(t)[name] for name in brain.input_names}
        results = characters[kind].decide(given, **options).results
        groups = OUTPUTS[kind].get("groups", {"action": OUTPUTS[kind].get("actions")})
        expected = {
            name: list(groups[name])[int(x)] if name in groups else x
            for name, x in zip(result_names(brain.record.head), results, strict=True)
        }
        for name, value in expected.items():
            if name == "steer":
                assert controls[name] == pytest.approx(np.clip(value, -1, 1), abs=1e-5)
            else:
                assert controls[name] == value, (kind, t)
    assert {controls.get("action") for _, t, controls in rows if t == 0} == {"right", None}


def test_it_records_each_character_apart_with_a_task_that_it_never_replaces(
    game, monkeypatch, command
):
    monkeypatch.setenv("PROBE", "record")
    game.run()
    task = game.folder / "taught/task.yaml"
    task.write_text(written := task.read_text() + "fallback: stay\n")
    game.run()
    tables = [file.read_text().replace(".0,", ",") for file in sorted(task.parent.glob("*.csv"))]
    assert tables[:2] == tables[2:] and task.read_text() == written
    # The player is idle at t = 4, so that the row after it begins another stretch.
    assert tables[0].replace(".0\n", "\n").splitlines()[:5] == [
        'episode,t,"血, ""量""",gap,action,weapon,fire,steer',
        "1,0,1,,right,bow,1,0",
        "1,2,0,-0.5,left,bow,0,0.5",
        "2,6,0,,right,bow,1,1",
        "3,0,1,,right,bow,1,0",
    ]
    command("train", task, "model.hidden=[4]", "train.epochs=1")
    brain = Brain.load("outputs/taught/latest")
    assert list(brain.input_names) == ["t", ODD, "gap"] and brain.record.inputs[2].optional
    assert list(brain.output_names) == [
        *("action.left", "action.stay", "action.right", "weapon.sword", "weapon.bow"),
        *("fire", "steer"),
    ]


def test_it_serves_training_with_masks_and_tells_an_end_from_a_time_limit(game):
    actions = np.array([[1, 0, 0, -0.25], [2, 1, 1, 0.5]])  # action, weapon, fire and steer
    with open_game(f"godot:{game.path}", 1, 0) as env:
        assert env.count == 2  # The third is not trainable.
        assert env.kind.sensors["obs"].names == ["t", ODD, "gap"]
        assert env.kind.keys["weapon"].names == ["sword", "bow"]
        env.reset(1)
        env.step(actions)
        first = env.reset(0).inputs
        seen, masks, rewards, ended, truncated, last, *_ = zip(
            *(env.step(actions) for _ in range(4)), strict=True
        )

    def rows(*times):
        return [list(inputs(t).values()) for t in times]

    np.testing.assert_equal(
        [first, *seen], np.array([rows(0, 0), rows(2, 2), rows(4, 4), rows(6, 0), rows(0, 2)])
    )
    assert np.transpose(rewards).tolist() == [[1.5] * 4, [225, 225, 112.5, 225]]
    assert np.argwhere(ended).tolist() == [[2, 1], [3, 0]]
    assert np.argwhere(truncated).tolist() == [[3, 0]]
    np.testing.assert_equal([last[2][1], last[3][0]], np.array(rows(5, 8)))
    assert masks[3].tolist() == [[1, 1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 1, 0, 1]]


def test_it_reports_what_its_own_player_did_in_the_state_before_each_step(game):
    with open_game(f"godot:{game.path}", 1, 0, own_player=True) as env:
        env.reset(0)
        firsts = [env.step(None).played[0].tolist() for _ in range(4)]
    assert firsts == [[2, 1, 1, 0], [0, 1, 0, 0.5], [0, 0, 0, 0], [2, 1, 1, 1]]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("t / -4.0", "Vector2.ZERO", "the input gap must be a number"),
        ('optional = ["gap"]', "optional = []", "nan for the input gap of agent 0. List"),
        ('trainable = probe.kind == "mixed"', "trainable = true", "a `policy` of its own"),
        ("agent.end_episode()", "queue_free()", "An agent in training was freed"),
        ('"gap": gap}', '"gaps": gap}', "of_actions.gd needs the input gap"),
    ],
)
def test_a_mistake_in_a_godot_game_reaches_the_trainer(
    tmp_path, monkeypatch, right, wrong, message
):
    runtime("Godot 4")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))
    godot_game(tmp_path, edits={right: wrong})
    with (
        pytest.raises(UserError, match=message),
        open_game(f"godot:{tmp_path}", 1, 0) as env,
    ):
        env.reset(0)
        for _ in range(4):
            env.step(np.zeros((env.count, env.kind.controls.ends[-1])))


@pytest.fixture
def mono(monkeypatch):
    runtime("Mono")
    for name, value in GERMAN.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("lives", "ends"), [("99", [[0, 1, 0, 1], [0, 0, 1, 0]]), ("99 5", [[0, 1, 0, 1]] * 2)]
)
def test_unity_trains_on_while_the_first_agent_or_all_are_inactive(
    tmp_path, monkeypatch, mono, lives, ends
):
    """The agents with these lives go back to a pool in their third frame."""
    monkeypatch.setenv("POOLED", lives)
    with open_game(f"godot:{unity_game(tmp_path)[0]}", 1, 0) as env:
        env.reset(0)
        steps = [env.step(np.zeros((2, env.kind.controls.ends[-1]))) for _ in range(4)]
    assert np.transpose([step.ended & ~step.truncated for step in steps]).tolist() == ends
    assert [step.inputs[0, 0] for step in steps] == [2, 0, 2, 0]


def test_unitys_editor_stops_playing_when_the_trainer_has_gone(tmp_path, mono):
    game, _ = unity_game(tmp_path, "UNITY_5_3_OR_NEWER,UNITY_EDITOR")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        editor = subprocess.Popen(
            [game, f"--port={port}", "--env_seed=0"], stdout=subprocess.DEVNULL
        )
        server.accept()[0].close()
    try:
        assert editor.wait(60) == 0
    finally:
        editor.kill()


def test_in_unity_a_brain_that_draws_does_so_by_itself(tmp_path, monkeypatch, mono):
    """Its scores are all alike, so its best action is always the first."""
    record = BRAINS["actions"]
    *hidden, last = record.layers
    even = last.with_arrays(*(0 * array for array in last.arrays()))
    monkeypatch.setenv("PROBE", "play")
    for sample, wanted in [(False, {"left"}), (True, {"left", "right", "stay"})]:
        own = record.model_copy(update={"layers": (*hidden, even), "always": (), "sample": sample})
        printed = unity_game(tmp_path, brains=BRAINS | {"actions": own})[1]().splitlines()
        rows = [json.loads(line[4:]) for line in printed if line.startswith('row ["actions"')]
        assert {controls["action"] for _, _, controls in rows} == wanted
        assert all(controls["action"] != "right" for _, t, controls in rows if t == 2)


@pytest.mark.parametrize("engine", ["Godot 4", "Mono"])
def test_a_table_gets_its_seed_and_frame_time_and_rolls_on_between_episodes(
    engine, tmp_path, monkeypatch
):
    """The input `t` becomes the agent's delta: 2 frames of 1/60 s in Godot, of 0.02 s in Unity."""
    runtime(engine)
    for name, value in (GERMAN | {"XDG_DATA_HOME": str(tmp_path), "PROBE": "play"}).items():
        monkeypatch.setenv(name, value)
    task = "name: of_actions\ninputs: {t: {type: float}}\nclock: {delta: t}\n"
    task += "actions: {left: {}, stay: {lasts: 0.05}, right: {}}"
    record = designed(task, [([], {"left": 4000, "stay": 3000, "right": 3000})])
    brains = BRAINS | {"actions": record}
    if engine == "Mono":
        edits = {
            "new[] { t, ": "new[] { agent.Delta, ",
            "int.MaxValue : 24": "int.MaxValue : 200",
            "OfActionsBrain.NewMemory()": "OfActionsBrain.NewMemory(1, 7)",
        }
        (_, run), delta = unity_game(tmp_path, brains=brains, edits=edits), 0.04
    else:
        edits = {'"t": t,': '"t": agent.delta,', "agent.opt": "agent.dice_seed = 7; agent.opt"}
        (_, run), delta = godot_game(tmp_path, brains, edits, 200), 2 / 60
    lines = run().splitlines()
    rows = [json.loads(line[4:]) for line in lines if line.startswith('row ["actions"')]
    character, lasted = Brain(record).spawn(seed=7), 0
    for _, t, controls in rows:
        if t == 0:
            character.reset()
        decision = character.decide([delta], allowed=[True, True, t != 2])
        assert controls["action"] == decision.action
        lasted += bool(decision.insisted)
    assert len(rows) == 100 and 5 < lasted < 40


def test_each_file_of_the_unity_package_has_a_meta_file_with_a_guid_of_its_own():
    """Unity ignores any other in a package from a git URL."""
    files = [x for x in (EXAMPLES / "unity/com.npcbrain.agent").rglob("*") if x.suffix != ".meta"]
    guids = {re.search(r"guid: (\w{32})$", Path(f"{x}.meta").read_text(), re.M)[1] for x in files}
    assert len(guids) == len(files) > 5


def test_in_godot_a_brain_that_draws_does_so_by_itself(tmp_path, monkeypatch):
    """Its scores are all alike, so its best action is always the first, and its button up."""
    runtime("Godot 4")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))
    monkeypatch.setenv("PROBE", "play")
    _, run = godot_game(tmp_path)
    for record in BRAINS.values():
        *hidden, last = record.layers
        even = last.with_arrays(*(0 * array for array in last.arrays()))
        drawing = {"layers": (*hidden, even), "always": (), "sample": True}
        export(record.model_copy(update=drawing), "gdscript", tmp_path)
    script = tmp_path / "agent_probe.gd"
    script.write_text(f"{script.read_text()}\n\nfunc _init() -> void:\n\tseed(1)\n")
    printed = run().splitlines()
    rows = [json.loads(line[4:]) for line in printed if line.startswith("row ")]

    def taken(kind, control):
        return {controls[control] for own, _, controls in rows if own == kind}

    assert taken("actions", "action") == {"left", "right", "stay"}
    assert taken("mixed", "weapon") == {"bow", "sword"}
    assert taken("mixed", "fire") == taken("buttons", "fire") == {False, True}
    assert not any(c.get("fire") or c.get("action") == "right" for _, t, c in rows if t == 2)
