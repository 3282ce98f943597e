"""From JSON and tables, through the commands."""

import json
from pathlib import Path

import numpy as np
import pytest
from list_records import ENEMIES
from list_states import fights, nearest, played, write_csv, write_json
from random_tables import fit, flat, prepare

import npcbrain
from npcbrain import Brain, UserError
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.pruning import without_idle_units

QUICK = ["model.items=[32,16]", "model.hidden=[16]", "model.pool=max", "train.l1=0.003"]
QUICK += ["train.weight_decay=0.0001", "train.restarts=1"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fight")
    return npcbrain.train(write_json(folder / "fight.jsonl", played(300)), QUICK, folder / "run")


def test_json_and_a_table_give_the_same_list_and_pick(tmp_path):
    rows = played(60)
    files = write_json(tmp_path / "a.jsonl", rows), write_csv(tmp_path / "a.csv", rows)
    one, other = (load_dataset(load_task(file)) for file in files)
    assert one.record.inputs == other.record.inputs and one.record.head == other.record.head
    assert [spec.name for spec in one.record.given] == ["hp", "enemies"]
    assert one.states[:, 1].tolist() == [len(row["enemies"]) for row in rows]
    np.testing.assert_equal((one.states, one.targets), (other.states, other.targets))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,,5,0", "item 0 of 'enemies' is empty, and a later one is not"),
        ("1,4,,1", "there is no item 1 among the 1 of 'enemies'. Items are counted from 0"),
        ("1,4,5,first", "holds an item's index, from 0, or is empty"),
    ],
)
def test_a_wrong_row_is_refused_with_its_line(tmp_path, row, message):
    (table := tmp_path / "a.csv").write_text(f"hp,enemies.0.x,enemies.1.x,target\n2,3,4,1\n{row}\n")
    with pytest.raises(UserError, match=f"line 3.*{message}"):
        load_dataset(load_task(table, {"picks": {"target": {"of": "enemies"}}}))


@pytest.mark.parametrize("pool", ["max", "both"])
@pytest.mark.parametrize(("items", "hidden"), [([19, 7], [18]), ([5], [])])
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_the_kernels_follow_autograd(tmp_path, pool, items, hidden, optimizer):
    """With two lists, two picks, actions and an axis."""
    rows = [
        {"coins": [{"dx": x["hp"] / 9} for x in other["enemies"]]}
        | row
        | {"prize": nearest(other), "turn": row["hp"] / 77}
        for row, other in zip(played(50), fights(50, seed=1), strict=True)
    ]
    task = {"picks": {"target": {"of": "enemies"}, "prize": {"of": "coins"}}}
    task |= {"target": ["action", "turn"]}
    dataset = load_dataset(load_task(write_json(tmp_path / "a.jsonl", rows), task))
    train = {"batch_size": 12, "weight_decay": 1e-3, "l1": 0.0, "optimizer": optimizer}
    model = {"items": items, "hidden": hidden, "pool": pool}
    data, settings = prepare(dataset, "mlp", model, epochs=6, **train)
    fused, reference = (fit(data, settings.changed(engine=e))[0] for e in ("fused", "autograd"))
    [start] = fit(data, settings.changed(lr=1e-12))
    assert np.abs(flat(reference.layers) - flat(start.layers)).max() > 0.02
    assert flat(fused.layers) == pytest.approx(flat(reference.layers), abs=2e-5)


def test_a_pick_is_learned_and_serves_longer_lists_than_it_saw(run):
    for least, most, share in [(1, 5, 0.93), (6, 10, 0.9)]:
        states = fights(500, least, most, seed=1)
        right = [run.brain.decide(state).picks["target"] == nearest(state) for state in states]
        assert np.mean(right) > share


def test_idle_units_are_dropped_and_no_decision_changes(run):
    small, states = Brain(without_idle_units(run.brain.record)), fights(500, seed=5)
    assert small.record.lists[0].layers[0].units < 32
    one, other = (x.decide_many([*map(x.raw_state, states)]) for x in (run.brain, small))
    assert (one.outputs == other.outputs).all()
    assert one.scores == pytest.approx(other.scores, abs=0.005)


def test_the_commands_take_lists(run, command):
    enemies = "enemies=[{distance: 20, hp: 5, class: orc}, {distance: 3, hp: 9, class: bat}]"
    assert command("decide", run.folder, "hp=80", enemies, "--json").json["picks"] == {"target": 1}
    told = command("decide", run.folder, "hp=80", enemies, "--explain").out
    assert "enemies.1.distance from 3 to " in told
    fresh = write_csv(Path("fresh.csv"), played(200, seed=2))
    assert command("evaluate", run.folder, fresh, "--json").json["accuracy"] > 0.9
    lines = command("decide", run.folder, "--table", fresh).out.splitlines()
    assert {line.split(",")[-1] for line in lines} == {"", *"01234"}
    audit = command("audit", run.folder, "--samples", 3000, "--against", run.folder, "--json").json
    assert audit["passed"] and not audit["illegal"]
    written = command("audit", run.folder, "--samples", 3000, "--suggest", 9, "--json").json
    again = command("evaluate", run.folder, written["suggestions"]["file"], "--json").json
    assert (again["rows"], again["accuracy"]) == (9, 1)
    assert "cannot be shrunk" in command("import", run.folder, "--shrink", fails=True).err
    command("init", fresh)
    assert "target: {of: enemies}" in Path("fresh.yaml").read_text()


def test_an_expectation_about_a_list_holds_at_every_length(command):
    write_json(Path("fight.jsonl"), played(100))
    rule = '{when: "count(enemies, class == orc) > 2", then: flee}'
    Path("fight.yaml").write_text(f"data: fight.jsonl\n{ENEMIES}expectations: [{rule}]")
    command("train", "fight.yaml", *QUICK, "train.epochs=30")
    brain = Brain.load("outputs/fight/latest")
    crowded = [x for x in fights(900) if sum(e["class"] == "orc" for e in x["enemies"]) > 2]
    assert {brain.decide(state).action for state in crowded} == {"flee"}


def test_an_exact_pick_needs_no_table_and_no_net(command):
    Path("aim.yaml").write_text(ENEMIES + "picks: {target: {of: enemies, least: distance}}")
    command("train", "aim.yaml")
    brain = Brain.load("outputs/aim/latest")
    assert not brain.record.layers
    assert all(brain.decide(state).picks["target"] == nearest(state) for state in fights(200))


def test_a_run_goes_on_from_an_earlier_brain(run, command):
    write_json(Path("fight.jsonl"), played(310))
    command("train", "fight.jsonl", f"from={run.folder}")
    brain, states = Brain.load("outputs/fight/latest"), fights(300, 1, seed=3)
    assert np.mean([brain.decide(x).picks == run.brain.decide(x).picks for x in states]) > 0.95


@pytest.mark.parametrize("setting", ["train.engine=triton", "model=competitive", "model=bpn"])
def test_what_cannot_read_a_list_says_so(command, setting):
    write_json(Path("fight.jsonl"), played(30))
    error = command("train", "fight.jsonl", setting, fails=True).err
    assert setting.split("=")[1] in error and "list" in error


def test_a_stored_brain_decides_as_it_did():
    folder = Path(__file__).parents[1] / "samples/v3/fighter"
    brain = Brain.load(folder)
    for state, then in map(json.loads, (folder / "decisions.jsonl").read_text().splitlines()):
        now = brain.decide(state).as_dict()
        assert now.pop("scores") == pytest.approx(then.pop("scores"), abs=1e-6) and now == then
