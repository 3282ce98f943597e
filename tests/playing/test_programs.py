"""`env=cmd:`, with games that work and games that misbehave."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from export_runtimes import program

from npcbrain import Brain, UserError
from npcbrain.envs import game_name, open_game

ROOT = Path(__file__).parents[2]
GAME = "cmd:" + shlex.join([sys.executable, "-S", str(Path(__file__).with_name("line_game.py"))])


def test_the_documented_games_train_and_one_brain_plays_both(command):
    page, files = (ROOT / "docs/programs.md").read_text("utf-8"), ROOT / "examples/lines"
    assert all(file.read_text() in page for file in files.iterdir())
    subprocess.run(
        [program("gcc"), files / "catch.c", "-Wall", "-Werror", "-o", "catch"], check=True
    )
    command("train", "env=cmd:./catch", "train.steps=20000")
    node = "cmd:" + shlex.join([program("node"), str(files / "catch.mjs")])
    scores = command("evaluate", "outputs/catch/latest", "--env", node, "--episodes", 13, "--json")
    assert scores.json["mean_reward"] > 0.9


def test_every_kind_of_value_is_learned_by_play_within_the_games_rules(command):
    found = command("train", f"env={GAME}", "train.steps=25000", "train.envs=4", "--json").json
    assert found["mean_reward"] > -1.5 > -5 > found["baselines"]["random"]
    loot = [{"worth": worth, "kind": "gem"} for worth in (0.1, 0.9)]
    decision = Brain.load(found["folder"]).decide(foe="elf", gap=0.5, loot=loot)
    assert (decision.action, decision.picks, decision.forbidden) == (
        "greet",
        {"take": 1},
        ["action.nap"],
    )


def test_its_player_is_recorded_and_a_clone_with_other_orders_plays_as_well(command):
    options = "--env", GAME, "--episodes", 100, "--json"
    assert command("record", "--out", "play.csv", *options).json["mean_reward"] == 0
    task = Path("play.yaml")
    text = task.read_text()
    task.write_text(re.sub(r"orc(\W+)elf", r"elf\1orc", text))
    assert task.read_text() != text
    sizes = "model.items=[16,8]", "model.hidden=[16]", "model.pool=max", "train.restarts=1"
    command("train", task, *sizes, "train.l1=0", "train.weight_decay=0.0001")
    assert command("evaluate", "outputs/play/latest", *options).json["mean_reward"] > -0.6


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"fault": "1 / 0"}, r"(?s)ended with status 1\. Its last output:.*ZeroDivisionError"),
        ({"fault": "os.abort()"}, "crashed with signal 6"),
        ({"fault": "time.sleep(99)"}, r"(?s)hangs.*must flush.*starting \d+ \{not a message"),
        ({"fault": "while True: print('on and on')"}, "hangs"),
        ({"fault": """print('{"inputs": nil}')"""}, "is not JSON, near"),
        ({"fault": "seen['gap'] = 'far'"}, "sent 'far' for 'gap', which is a number"),
        ({"fault": "del seen['foe']"}, "sent no 'foe'. If it may be absent"),
        ({"fault": "seen['foe'] = 'imp'"}, "sent 'imp' for 'foe': orc, elf"),
        ({"fault": "seen['loot'] = [3]"}, "a list of objects for 'loot'"),
        ({"fault": "answer['reward'] = float('nan')"}, "sent nan as its reward"),
        ({"fault": "answer['done'] = True"}, "A step has `reward`, `terminated`"),
        ({"fault": "answer['forbidden'] = ['lean']"}, "forbids 'lean', which is no action"),
        ({"fault": "answer = {'x': 1}"}, "which has no `inputs`"),
        ({"opening": {"data": "a.csv"}}, "began with data"),
        ({"opening": {"inputs": {}}}, "must first name its `inputs`"),
        ({"opening": {"axes": {"a": {"min": "x"}}}}, "describes itself wrongly"),
    ],
)
def test_a_fault_is_named(kwargs, message):
    with pytest.raises(UserError, match=message), open_game(GAME, 1, 0, kwargs=kwargs) as game:
        game.reset(0)
        game._links[0]._seconds = 0.5 if "hangs" in message else 30
        game.step(np.zeros((1, 5)))


def test_a_crash_keeps_the_best_brain(command):
    fault = "env_kwargs.fault='os.abort()'", "env_kwargs.at=7000"
    error = command("train", f"env={GAME}", "train.envs=2", *fault, fails=True).err
    assert "crashed with signal 6" in error
    assert (
        Brain.load("outputs/line_game/latest").record.settings["play"]["env_kwargs"]["at"] == 7000
    )


def test_only_the_command_line_names_a_program_and_it_has_no_shell(command):
    Path("task.yaml").write_text(json.dumps({"env": GAME}))
    assert "only a registered game" in command("train", "task.yaml", fails=True).err
    assert "no shell" in command("train", "env=cmd:nothing; true", fails=True).err
    assert "needs a program" in command("train", "env=cmd:", fails=True).err


@pytest.mark.parametrize(
    ("env", "name"),
    [("lua game.lua 0.5", "game"), ("love a/duel --train", "duel"), (r"C:\a\b.exe", "b")],
)
def test_a_run_is_named_for_its_program(env, name):
    assert game_name(f"cmd:{env}") == name


def test_a_part_that_is_text_is_left_out_when_the_user_says_so(command):
    play = "train", "env=toy_games:Errand-v0", "train.steps=4000"
    assert "say task.ignore=mission" in command(*play, fails=True).err
    assert command(*play, "task.ignore=mission", "--json").json["mean_reward"] == 5
