import json
import subprocess
import sys
from pathlib import Path

import pytest

from npcbrain import Brain

STATE = ["health=2", "knife=0", "gun=1", "ammo=1"]


def test_the_next_steps_in_the_summary_work(command):
    summary = command("train", "task=npc_decision").out
    assert "16 of 16 rows fitted" in summary
    steps = [line.split()[1:] for line in summary.splitlines() if line.startswith("  npcbrain ")]
    assert [step[0] for step in steps] == ["decide", "audit", "export"]
    for step in steps:
        command(*step)
    assert Path("game/npc_decision.h").exists()


def test_the_worked_example_prints_twenty_figures(command):
    lines = command("train", "task=worked_example").out.splitlines()[1:]
    pairs = [tuple(map(float, line.split()[-3:-1])) for line in lines]
    assert len(pairs) == 20
    assert all(computed == pytest.approx(published, rel=1e-5) for computed, published in pairs)


def test_decide(command, npc_run):
    result = command("decide", npc_run.folder, *STATE[:3], "ammo=10", "--json").json
    assert (result["action"], result["in_range"]) == ("shoot", False)
    assert result["forbidden"] == ["knife_attack", "reload"]
    assert list(result["scores"]) == ["shoot", "knife_attack", "reload", "flee"]


def test_decide_for_a_table_prints_only_actions(command, npc_run):
    Path("states.csv").write_text("Ammo;note;GUN;knife;health\n0;a;yes;no;2\n\n0;b;no;yes;2\n")
    assert (
        command("decide", npc_run.folder, "--table", "states.csv").out == "reload\nknife_attack\n"
    )


def test_evaluate(command, npc_run, npc_table):
    assert command("evaluate", npc_run.folder, npc_table, "--json").json["accuracy"] == 1
    rows = "2,0,1,1,shoot\n2,0,1,2,shoot\n2,0,1,0,shoot\n2,0,0,0,flee\n"
    Path("test.csv").write_text("health,knife,gun,ammo,did\n" + rows)
    result = command("evaluate", npc_run.folder, "test.csv", "--json").json
    assert (result["rows"], result["accuracy"]) == (4, 0.75)
    assert result["balanced_accuracy"] == pytest.approx((2 / 3 + 1) / 2)
    assert result["confusion"][0] == [2, 0, 1, 0]


def test_from_a_spreadsheet_through_init_to_a_decision(command):
    table = Path("我的 moves, v=2.csv")
    table.write_text(
        "距离,敌人,动作\n1,兽人,打\n9,兽人,等\n1,精灵,等\n9,精灵,等\n", encoding="utf-8"
    )
    command("init", table)
    (task,) = Path().glob("*.yaml")
    assert "exists already" in command("init", table, fails=True).err
    for file in (table, task):
        folder = command("train", file, "--json").json["folder"]
        assert command("decide", folder, "距离=1", "敌人=兽人", "--json").json["action"] == "打"


def test_a_users_task_wins_over_a_built_in_one_of_its_name(command):
    Path("rows.csv").write_text("x,y\n0,a\n1,b\n")
    Path("npc_decision.yaml").write_text("data: rows.csv")
    command("train", "npc_decision.yaml", "export=[lua]")
    assert Brain.load("outputs/npc_decision/latest").input_names == ("x",)
    assert Path("outputs/npc_decision/latest/npc_decision.lua").exists()


def test_a_new_action_that_shifts_the_numbers_is_pointed_out(command):
    Path("rows.csv").write_text("x,y\n0,b\n1,c\n")
    assert "differ" not in command("train", "rows.csv").err
    Path("rows.csv").write_text("x,y\n0,b\n1,c\n2,a\n")
    assert "actions differ from the previous run" in command("train", "rows.csv").err


def test_a_risk_neuron_is_told_in_words(command):
    Path("risk.yaml").write_text(
        "inputs: {orc: {type: bool}, elf: {type: bool}}\nactions: [go, stay]\nfallback: stay\n"
        "settings: {model: risk, model.weights: [2, 0.5], model.threshold: 1.5}"
    )
    summary = command("train", "risk.yaml").out
    assert "takes 'go' when the weighted sum is above the threshold 1.5" in summary
    assert "elf has weight 0.5" in summary


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("train missing.csv", "no file missing.csv"),
        ("train task=npc_decison", "Did you mean 'npc_decision'"),
        ("train model=forest", "The models are bpn, mlp"),
        ("train model=risk", "two actions"),
        ("train train.lrr=1", "train.lrr"),
        ("train train.lr=-1", "train.lr"),
        ("train train.epochs=many", "train.epochs"),
        ("train model.hidden=[0]", "model.hidden"),
        ("train model.hidden=[8", "override is wrong"),
        ("train seed=1,2", "--multirun"),
        ("train export=[cobol]", "cobol"),
        ("train resume=nowhere", "no checkpoint at nowhere"),
        ("decide nowhere x=1", "no brain at nowhere"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing_behind(command, arguments, told):
    result = command(*arguments.split(), fails=True)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert result.err.startswith("error: ")
    assert told in result.err
    assert not list(Path().glob("outputs/*"))


def test_settings_in_a_task_cannot_reach_hydra(command):
    Path("rows.csv").write_text("x,y\n0,a\n1,b\n")
    for setting in ("hydra.callbacks.x._target_: os.getcwd", "seed: '${oc.env:HOME}'"):
        Path("task.yaml").write_text(f"data: rows.csv\nsettings:\n  {setting}")
        assert "In task.yaml" in command("train", "task.yaml", fails=True).err


def test_using_a_brain_loads_neither_torch_nor_hydra(npc_run, npc_table, tmp_path):
    brain = str(npc_run.folder)
    commands = [
        ["decide", brain, *STATE, "--explain"],
        ["evaluate", brain, str(npc_table)],
        ["audit", brain],
        ["export", brain, "--to", "c", "--out", str(tmp_path), "--verify"],
    ]
    script = f"""
import contextlib, json, sys
from npcbrain.cli.main import main
for arguments in {commands!r}:
    try:
        main(arguments)
    except SystemExit as stop:
        assert not stop.code, arguments
print(json.dumps(list(sys.modules)))
"""
    modules = json.loads(subprocess.check_output([sys.executable, "-c", script]).splitlines()[-1])
    assert "npcbrain.export" in modules
    assert not {"torch", "lightning", "hydra"} & set(modules)
