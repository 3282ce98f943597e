"""Training meets a task's expectations."""

import json

import numpy as np
import polars as pl
import pytest
import yaml

import npcbrain

QUICK = ["model.hidden=[16]", "train.l1=0", "train.weight_decay=0.0001", "model.encoding=plain"]
RANGES = {name: {"type": "float", "min": 0, "max": 100} for name in ("health", "distance")}
FEW = {"health": [5, 10, 80, 95, 70], "distance": [90, 20, 10, 60, 95]}
FEW_ACTIONS = ["flee", "flee", "stab", "shoot", "shoot"]
MEETING = [
    {"when": "health < 25", "then": "flee"},
    {"when": "health >= 25", "never": "flee"},
    {"when": "distance > 40", "never": "stab"},
]


@pytest.fixture
def task(tmp_path):
    def write(columns, **fields):
        pl.DataFrame(columns).write_csv(tmp_path / "rows.csv")
        known = {"data": "rows.csv", "inputs": RANGES}
        (tmp_path / "task.yaml").write_text(yaml.safe_dump(known | fields, sort_keys=False))
        return tmp_path / "task.yaml"

    return write


def train(file, *overrides, folder="run"):
    return npcbrain.train(file, overrides, file.with_name(folder))


def verdicts(run, key="verdict"):
    saved = json.loads((run.folder / "metrics.json").read_bytes())
    return [proof[key] for proof in saved["proofs"]]


def hold(run):
    return set(verdicts(run, "standing")) <= {"proved", "held"}


def said(run, words):
    return [warning for warning in run.metrics["warnings"] if words in warning]


def grid(brain):
    """Health and distance, with the numbers on both sides of 25 and 40, and the decisions."""
    edges = [np.nextafter(np.float32(at), side) for at in (25, 40) for side in np.float32([0, 99])]
    states = np.reshape(np.meshgrid(*[[*range(101), *edges]] * 2), (2, -1)).T
    return *states.T, brain.decide_many(states).outputs


def meets(brain):
    health, distance, outputs = grid(brain)
    taken = np.array(brain.output_names)[outputs]
    return ((taken == "flee") == (health < 25)).all() and (taken[distance > 40] != "stab").all()


@pytest.mark.parametrize("model", ["mlp", "bpn", "competitive"])
def test_expectations_that_meet_at_a_threshold_all_hold(task, model):
    run = train(
        task(FEW | {"action": FEW_ACTIONS}, expectations=MEETING),
        f"model={model}",
        "model.encoding=plain",
    )
    brain = npcbrain.Brain.load(run.folder)
    assert hold(run) and meets(brain) and len(brain.record.guards) == 3
    assert run.metrics["train_accuracy"] == 1 and not said(run, "expectation")


def test_the_net_is_taught_to_meet_them_by_itself(task):
    apart = [{"when": "health < 30", "then": "flee"}, {"when": "distance > 25", "never": "stab"}]
    apart += [{"when": "health > 35", "never": "flee"}]
    run = train(task(FEW | {"action": FEW_ACTIONS}, expectations=apart), *QUICK)
    repair = run.metrics["repair"]
    assert repair["rounds"] and "broken" in [each["before"] for each in repair["expectations"]]
    assert verdicts(run) == ["proved"] * 3 and run.metrics["train_accuracy"] == 1
    health, distance, outputs = grid(npcbrain.Brain(run.brain.record.unguarded))
    assert (outputs[health < 30] == 0).all() and (outputs[health > 35] != 0).all()
    assert (outputs[distance > 25] != run.brain.output_names.index("stab")).all()


def test_what_no_guard_can_hold_is_taught_at_the_cost_of_the_rows(task):
    health, distance = np.random.default_rng(0).uniform(0, 100, (2, 40))
    rows = {"health": health, "distance": distance, "gas": health / 100, "turn": distance / 100}
    axes = {name: {"min": 0, "max": 1} for name in ("gas", "turn")}
    wish = {"when": "health > 50", "then": "gas + turn < 1.4"}
    run = train(task(rows, axes=axes, expectations=[wish]), *QUICK)
    health, _, outputs = grid(run.brain)
    assert verdicts(run) == ["proved"] and (outputs[health > 50].sum(axis=1) < 1.4).all()
    assert run.metrics["repair"]["expectations"][0]["before"] == "broken"


def test_repair_can_be_turned_off_and_then_changes_no_weight(task, command):
    plain = train(task(FEW | {"action": FEW_ACTIONS}), "model=bpn", folder="plain")
    assert (plain.metrics["proofs"], plain.metrics["repair"]) == ([], None)
    assert "repair" not in (plain.folder / "brain.json").read_text()
    file = task(FEW | {"action": FEW_ACTIONS}, expectations=MEETING)
    told = command("train", file, "model=bpn", "train.repair=false", "hydra.run.dir=off")
    brain = npcbrain.Brain.load("off")
    assert brain.record.layers == plain.brain.record.layers and not meets(brain)
    assert "  broken     When " in told.out and "is broken, such as" in told.err

    told = command("train", "resume=off", "train.repair=true")
    assert "broken" not in told.out and meets(npcbrain.Brain.load("off"))
    assert npcbrain.Brain.load("off").record == train(file, "model=bpn").brain.record


def test_a_row_that_contradicts_is_named_and_gives_way(task):
    rows = {name: [*own, 20] for name, own in FEW.items()} | {"action": [*FEW_ACTIONS, "stab"]}
    run = train(task(rows, expectations=MEETING))
    (warning,) = said(run, "contradicted by 1 row: rows.csv, line 7.")
    assert "health < 25" in warning and not said(run, "could not be fitted")
    assert hold(run) and meets(run.brain)
    named = [each["contradicting_rows"]["places"] for each in run.metrics["repair"]["expectations"]]
    assert named == [["rows.csv, line 7"], [], []]


def test_what_contradicts_a_rule_or_an_earlier_expectation_is_named_and_met_elsewhere(task):
    expectations = [
        {"when": "health < 25 and distance > 1", "then": "flee"},
        {"when": "distance > 1 and distance < 15", "then": "stab"},
        {"when": "health > 90", "never": "flee"},
        {"when": "health > 50 and distance > 50", "then": "shoot"},
    ]
    run = train(
        task(
            FEW | {"action": FEW_ACTIONS},
            actions={"flee": {}, "stab": {}, "shoot": {"requires": "distance < 99"}},
            always=[{"when": "distance < 0.5", "then": "flee"}],
            expectations=expectations,
        )
    )
    standings = verdicts(run, "standing")
    assert standings[0] != "broken" and standings[1:] == ["broken", "held", "broken"]
    assert verdicts(run, "contradicts") == [
        None,
        'the expectation for "health < 25 and distance > 1"',
        None,
        'the rule "shoot requires distance < 99"',
    ]
    assert said(run, 'overrules the rule "always flee when distance < 0.5"')
    health, distance, outputs = grid(run.brain)
    assert (outputs[(health >= 25) & (distance > 1) & (distance < 15)] == 1).all()
    assert len(said(run, "cannot be met")) == 2


def test_a_table_of_patterns_changes_only_where_an_expectation_overrules_a_row(task):
    rows = {"health": ["<10", "*", "*"], "distance": ["*", "<=40", "*"]}
    run = train(task(rows | {"action": ["flee", "stab", "shoot"]}, expectations=MEETING))
    health, distance, outputs = grid(run.brain)
    wanted = np.select([health < 25, distance <= 40], ["flee", "stab"], "shoot")
    assert (np.array(run.brain.output_names)[outputs] == wanted).all()
    assert verdicts(run, "standing") == ["held", "proved", "proved"]
    assert said(run, "overrules rows.csv, line 3; rows.csv, line 4.")


@pytest.mark.parametrize("model", [QUICK, ["model=bpn"]])
def test_held_out_scores_are_those_of_repaired_nets(task, model):
    """The rows flee below 40, and the expectation forbids it from 25 on."""
    health, distance = np.random.default_rng(0).uniform(0, 100, (2, 400))
    rows = {"health": health, "distance": distance, "action": np.where(health < 40, "flee", "stab")}
    run = train(task(rows, expectations=MEETING[1:2]), *model, "train.epochs=30")
    against = (health >= 25) & (health < 40)
    (own,) = run.metrics["repair"]["expectations"]
    assert own["contradicting_rows"]["count"] == against.sum() and hold(run)
    assert run.metrics["repair"]["validation_before"]["accuracy"] > 0.95
    scores = run.metrics["validation"]
    (_, overruled), _ = scores["confusion"]
    assert overruled / scores["rows"] == pytest.approx(against.mean(), abs=0.05)


def test_groups_buttons_axes_and_memory_are_met_together(task):
    health, distance = np.random.default_rng(1).uniform(30, 100, (2, 40))
    rows = {"health": health, "distance": distance, "move": np.where(health > 60, "run", "walk")}
    rows |= {"fire": distance < 60, "steer": (health - distance) / 100}
    expectations = [
        {"when": "since(health < 25) < 3", "then": "walk", "never": "fire"},
        {"when": "distance < 10", "then": "abs(steer) < 0.1"},
        {"when": "distance >= 10 and health < 5", "then": "steer > distance / 400"},
    ]
    controls = {"groups": ["move"], "buttons": ["fire"], "axes": {"steer": {"min": -1, "max": 1}}}
    run = train(task(rows, expectations=expectations, **controls), *QUICK)
    assert hold(run)
    character = run.brain.spawn()
    hurt, healed = character.decide([2, 80]), character.decide([99, 5])
    assert hurt.axes["steer"] > 0.2 and abs(healed.axes["steer"]) < 0.1
    assert (healed.action, healed.buttons) == ("walk", {"fire": False})


def test_guards_hold_what_one_layer_cannot_and_weights_set_by_hand_stay(task):
    either = "(health < 50) and (distance < 50) or (health >= 50) and (distance >= 50)"
    crossed = [{"when": either, "then": "yes"}, {"when": f"not ({either})", "then": "no"}]
    rows = {"health": [10, 10], "distance": [10, 90], "action": ["yes", "no"]}
    file = task(rows, expectations=crossed)
    run = train(file, "model=risk")
    assert "broken" in verdicts(run) and hold(run)
    run = train(file, "model=risk", "model.weights=[0,-1]", "model.threshold=-50")
    assert verdicts(run) == ["broken"] * 2 and run.brain.record.layers[0].weights == ((0, -1),)
    assert hold(run) and run.brain.decide([90, 10]).action == "no"


def test_guards_follow_the_task_through_edits(task):
    diagonal = [
        {"when": "health < distance / 2", "then": "flee"},
        {"when": "health >= distance / 2", "never": "flee"},
    ]
    rows = {"health": [5, 10, 80, 95], "distance": [90, 70, 10, 60]}
    file = task(rows | {"action": FEW_ACTIONS[:4]}, expectations=diagonal)
    first = train(file, folder="first")
    assert hold(first)
    again = train(file, f"from={first.folder}")
    assert again.brain.record.layers == first.brain.record.layers

    file = task(rows | {"action": ["flee", "flee", "shoot", "stab"]}, expectations=diagonal)
    edited = train(file, f"from={first.folder}")
    assert hold(edited) and edited.metrics["train_accuracy"] == 1
    assert edited.metrics["from"] and len(edited.brain.record.guards) == 2
    freed = train(task(rows | {"action": FEW_ACTIONS[:4]}), f"from={first.folder}")
    assert freed.metrics["from"] and not freed.brain.record.guards
