"""What a task adds to a policy, and the run folder that comes of both."""

import json
from pathlib import Path

import numpy as np
import pytest
from policy_graphs import GRAPHS, Maker, imported, normal, run

from npcbrain import Brain, UserError

GUARD = """
name: guard
inputs:
  health: {min: 0, max: 3, type: int}
  weapon: {values: [fist, gun]}
  ammo: {min: 0, max: 2, type: int, net: false}
  noise: {min: -1, max: 1}
actions: {wait: {}, shoot: {requires: ammo > 0}, flee: {}}
fallback: flee
always: [{when: health == 0, then: flee}]
expectations: [{when: health == 1, never: [wait, shoot, flee]}]
"""


@pytest.fixture
def policy(tmp_path):
    g = Maker()
    return g.save(tmp_path / "policy.onnx", output=g.net())


def test_a_task_names_and_rules_a_policy_and_every_command_takes_the_run(policy, command):
    Path("guard.yaml").write_text(GUARD)
    said = command("import", policy, "--task", "guard.yaml", "--out", "guard")
    assert "decides as onnxruntime" in said.out
    assert "health == 1" in said.err and "cannot be met" in said.err and "No range" not in said.err
    brain = Brain.load("guard")
    logits = run(policy, "output", obs=[[2, 0, 1, 0.5]])[0]
    decision = brain.decide(health=2, weapon="gun", ammo=0, noise=0.5)
    assert list(decision.logits.values()) == pytest.approx(logits, abs=1e-5)
    assert decision.forbidden == ["shoot"]

    assert command("decide", "guard", "health=0", "weapon=gun", "ammo=1", "noise=0", "--json").json[
        "insisted"
    ] == ["flee"]
    Path("rows.csv").write_text(f"health,weapon,ammo,noise,action\n2,gun,0,0.5,{decision.action}\n")
    assert command("evaluate", "guard", "rows.csv", "--json").json["accuracy"] == 1
    assert "health == 1" in command("audit", "guard", "--samples", 500, fails=True).out
    assert "passed" in command("export", "guard", "--to", "onnx", "--verify").out
    assert "shoot" in Path("guard/report.html").read_text()


def test_with_no_task_inputs_are_unbounded_and_the_starter_task_imports_again(policy, command):
    said = command("import", policy, "--as", "axes", "--json")
    assert "No range is known for x0, x1, x2, x3" in said.err
    assert said.json["imported"]["check"]["axis_error"] < 1e-5
    brain, states = (
        Brain.load("outputs/policy/latest"),
        normal(4) * np.logspace(-2, 6, 200, dtype="f")[:, None],
    )
    made = brain.decide_many(states)
    assert made.in_range.all()
    assert made.outputs == pytest.approx(run(policy, "output", obs=states).clip(-1, 1), abs=1e-4)
    assert (
        "passed"
        in command(
            "export", "outputs/policy/latest", "--to", "onnx", "--out", "game", "--verify"
        ).out
    )

    folder = Path(said.json["folder"])
    task = folder / "task.yaml"
    task.write_text(task.read_text().replace("axis1", "steer").replace("x2", "speed"))
    command("import", policy, "--task", task, "--out", folder)
    again = Brain.load(folder)
    assert (again.input_names[2], again.output_names[1]) == ("speed", "steer")
    assert again.record.layers == brain.record.layers


def test_a_range_wider_than_the_graphs_clip_stays_the_inputs_range():
    file, states = GRAPHS / "mlagents_sac.onnx", normal(4, 12).clip(-50, 50)
    brain = imported(file, "inputs: {'x*': {min: -50, max: 50}}\nout_of_range: fallback")
    made, wanted = brain.decide_many(states), imported(file).decide_many(states)
    assert made.in_range.all() and not wanted.in_range.all()
    assert made.outputs == pytest.approx(wanted.outputs, abs=1e-5)
    assert {(spec.min, spec.max) for spec in brain.record.inputs} == {(-50, 50)}


def test_derived_values_feed_the_columns_that_the_inputs_leave(policy):
    task = "inputs: [x, y]\nderived: {far: 'hypot(x, y)', before: prev(x)}"
    character, moments = imported(policy, task, kind="actions").spawn(), normal(2, 50, rows=5)
    columns = [moments, np.hypot(*moments.T), [moments[0, 0], *moments[:-1, 0]]]
    logits = [list(character.decide(moment).logits.values()) for moment in moments]
    assert logits == pytest.approx(run(policy, "output", obs=np.column_stack(columns)), abs=1e-3)


def test_with_enough_inputs_derived_values_serve_only_the_rules(policy):
    task = "derived: {far: 'hypot(x0, x1)'}\nactions: {a: {}, b: {requires: far < 2}, c: {}}"
    brain = imported(policy, task)
    assert brain.record.net == "4-6-3"
    assert brain.decide([3, 0, 0, 0]).forbidden == ["b"]


def test_a_category_that_the_policy_takes_as_its_index_and_an_absent_input(policy):
    brain = imported(
        policy, "inputs: {a: {values: [p, q, r]}, b: {optional: true}, c: , d: }", kind="actions"
    )
    logits = brain.decide(a="r", b=None, c=1, d=2).logits
    assert list(logits.values()) == pytest.approx(
        run(policy, "output", obs=[[2, 0, 1, 2]])[0], abs=1e-5
    )


def test_columns_go_to_actions_buttons_and_axes_in_the_order_that_is_picked(tmp_path):
    g, states = Maker(), normal(4)
    file = g.save(tmp_path / "p.onnx", output=g.net(outputs=5))
    task = "actions: [left, right]\nbuttons: [jump]\naxes: {aim: {min: -0.5, max: 2}}"
    brain, given = (
        imported(file, task, ["output[2:4]", "output[4]", "output[0]"]),
        run(file, "output", obs=states),
    )
    wanted = given[:, 2:4].argmax(axis=1), given[:, 4] > 0, given[:, 0].clip(-0.5, 2)
    assert brain.decide_many(states).outputs == pytest.approx(np.column_stack(wanted), abs=1e-5)


def test_a_tanh_is_stretched_over_the_tasks_range():
    file, states = GRAPHS / "sb3_sac.onnx", normal(3)
    plain = imported(file).decide_many(states).outputs
    brain = imported(file, "axes: {gas: {min: 0, max: 10}, steer: }")
    assert brain.decide_many(states).outputs == pytest.approx(plain * [5, 1] + [5, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "task", "options", "message"),
    [
        ("sb3_dqn", "inputs: [a, b]", {}, r"gives the net 2 inputs, but .* takes 4 \(4 in input\)"),
        ("sb3_dqn", "actions: [a, b]", {}, "lists 2 actions, but .* gives 3 actions"),
        ("sb3_dqn", "axes: [a, b, c]", {}, "lists 3 axes, but .* gives 3 actions"),
        ("sb3_dqn", "", {"kind": "axes"}, "gives actions, not axes"),
        ("sb3_dqn", "", {"outputs": ["nothing"]}, "has no output 'nothing'"),
        ("sb3_dqn", "actions: {a: {requires: x0 > 0}, b: , c: }\nfallback: a", {}, "no `requires`"),
        ("sb3_dqn", "actions: {a: {requires: hp > 0}, b: , c: }", {}, "hp"),
        ("sb3_ppo_category", "inputs: {cell: {values: [a, b]}}", {}, "give it 5 `values`"),
        ("godot_ppo_groups", "actions: [a, b, c]", {}, "lists 3 actions, but .* gives 5 numbers"),
        ("godot_ppo_groups", "axes: [a]", {}, "lists 1 axis, but .* gives 5 numbers"),
        ("godot_ppo_groups", "", {"outputs": ["output[3:9]"]}, "output has 5 columns"),
        ("godot_ppo_axes", "axes: {a: {min: 3}, b: }", {}, "axes.a runs from 3 to 1"),
    ],
)
def test_a_task_that_does_not_fit_says_where(name, task, options, message):
    with pytest.raises(UserError, match=message):
        imported(GRAPHS / f"{name}.onnx", task, **options)


def test_only_an_earlier_import_is_written_over(policy, command, npc_run):
    before = (npc_run.folder / "brain.json").read_bytes()
    assert (
        "which no import wrote"
        in command("import", policy, "--out", npc_run.folder, fails=True).err
    )
    assert (
        "would overwrite"
        in command("import", npc_run.folder, "--shrink", "--out", npc_run.folder, fails=True).err
    )
    assert (npc_run.folder / "brain.json").read_bytes() == before
    assert "--as" in command("import", policy, "--out", "run", fails=True).err
    assert not Path("run").exists()
    for kind in ("axes", "actions"):
        command("import", policy, "--out", "run", "--as", kind)
    assert json.loads(Path("run/brain.json").read_text())["head"]["kind"] == "actions"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.onnx"], "There is no file none.onnx"),
        (["saved.weights"], "with --brain BRAIN"),
        (["model.zip"], "is no ONNX file"),
        (["brain.json"], "is a brain already"),
        (["brain.json", "--shrink", "--as", "axes"], "--as is for an ONNX policy"),
        (["policy.onnx", "--keep", "0.9"], "--keep is for --shrink"),
        (["policy.onnx", "--shrink", "--keep", "90"], "--keep is a share"),
        (["policy.onnx", "--brain", "brain.json"], "--brain is for a .weights file"),
    ],
)
def test_options_that_do_not_go_together(arguments, message, policy, command):
    for name in ("saved.weights", "model.zip", "brain.json"):
        Path(name).touch()
    assert message in command("import", *arguments, fails=True).err
