"""What a released version stored must open whole for ever. Never rewrite these samples."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pytest

from npcbrain import Brain
from npcbrain.brain.examples import Examples, Excerpt
from npcbrain.cli.arguments import parse_request
from npcbrain.export.net import Net
from npcbrain.export.table import Table
from npcbrain.tasks.dataset import load_dataset

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(params=["v1/npc_decision", "v1/guard", "v1/risk", "v1/buttons", "v1/axes"])
def folder(request):
    return SAMPLES / request.param


def test_a_stored_brain_loses_nothing_and_decides_as_it_did(folder, tmp_path):
    brain = Brain.load(folder)
    brain.save(tmp_path / "again.json")
    stored, again = (
        json.loads(file.read_bytes()) for file in (brain.path, tmp_path / "again.json")
    )
    assert {key: again[key] for key in stored} == stored | {"version": 3}
    for line in (folder / "decisions.jsonl").read_text().splitlines():
        state, then = json.loads(line)
        now = brain.decide(state).as_dict()
        for key, value in then.items():
            assert now[key] == (pytest.approx(value, abs=1e-5) if type(value) is dict else value)


def test_a_stored_task_still_describes_its_brain_and_examples(folder):
    dataset, brain = (
        load_dataset(parse_request([str(folder / "task.yaml")]).task),
        Brain.load(folder),
    )
    unscaled = [spec.model_copy(update={"offset": 0, "factor": 1}) for spec in brain.record.inputs]
    assert list(dataset.inputs) == unscaled
    for ours, stored in zip(dataset.head.outputs, brain.record.head.outputs, strict=True):
        learned = {"offset", "factor"}
        assert ours.model_dump(exclude=learned) == stored.model_dump(exclude=learned)
    assert dataset.record.valid_when == brain.record.valid_when
    assert dataset.record.expectations == brain.record.expectations
    examples = Examples.beside(brain.path, brain.record)
    assert examples.states.tolist() == dataset.states.tolist()
    assert examples.targets.tolist() == dataset.targets.tolist()


@pytest.mark.parametrize("sample", ["v2/guard", "v2/clone", "v3/guard", "v3/scout"])
def test_a_stored_brain_with_memory_goes_on_from_a_saved_game(sample, tmp_path):
    folder = SAMPLES / sample
    name = folder.name
    brain = Brain.load(folder)
    brain.save(tmp_path / "again.json")
    stored, again = (json.loads(x.read_bytes()) for x in (brain.path, tmp_path / "again.json"))
    assert again.items() >= (stored | {"version": 3}).items()
    assert Brain.load(tmp_path / "again.json").record == brain.record
    moments = [json.loads(line) for line in (folder / "moments.jsonl").read_text().splitlines()]
    for (memory, inputs, then), (after, _, _) in pairwise(moments):
        character = brain.spawn(memory)
        now = character.decide(inputs).as_dict()
        assert list(character.memory) == pytest.approx(after)
        for key, value in then.items():
            assert now[key] == (pytest.approx(value, abs=1e-5) if type(value) is dict else value)
    assert (
        Table(Net(brain.record), stamped=True).to_bytes()
        == (folder / f"{name}.weights").read_bytes()
    )

    dataset = load_dataset(parse_request([str(folder / "task.yaml")]).task)
    without_rows = dataset.record.model_copy(update={"rows": None})
    assert without_rows.rules == brain.record.rules and dataset.record.table == brain.record.table
    own = [*brain.record.state, *brain.record.own_derived]
    assert [spec.name for spec in dataset.record.values] == [spec.name for spec in own]
    assert brain.record.sample == (name == "scout")
    patterns, table = Examples.beside(brain.path, brain.record).patterns, dataset.record.rows
    assert (patterns is None) == (table is None) == (name != "guard")
    if table:
        assert [(x.line, x.then) for x in patterns.rows] == [(x.line, x.then) for x in table.rows]
    assert (Excerpt.beside(brain.path, brain.record) is None) == (name == "guard")


def test_a_stored_table_goes_on_with_its_phase_its_durations_and_its_dice():
    brain = Brain.load(SAMPLES / "v3/boss")
    lines = (SAMPLES / "v3/boss/moments.jsonl").read_text().splitlines()
    moments, fresh = [json.loads(line) for line in lines], brain.spawn(seed=7)
    assert brain.record.guards and brain.record.has_chances and not brain.record.layers
    for memory, inputs, then in moments:
        assert list(fresh.memory) == memory
        assert (
            brain.spawn(memory).decide(inputs).as_dict() == fresh.decide(inputs).as_dict() == then
        )
    assert len({then["row"] for _, _, then in moments}) > 5


def test_a_game_that_was_saved_with_version_2_goes_on_under_the_retrained_brain():
    old, new = (Brain.load(SAMPLES / version / "guard") for version in ("v2", "v3"))
    assert old.recall.places != new.recall.places
    for line in (SAMPLES / "v2/guard/moments.jsonl").read_text().splitlines():
        memory, inputs, _ = json.loads(line)
        then, now = (brain.spawn(memory).decide(inputs).state for brain in (old, new))
        assert now.tobytes() == then.tobytes()


@pytest.fixture
def copy(command):
    """The first release's samples, in the current folder."""
    shutil.copytree(SAMPLES / "v1", ".", dirs_exist_ok=True)


# What the first release's audit found: unseen, overruled, wrong rows, close calls, disagreements.
@pytest.mark.parametrize(
    ("name", "table", "found"),
    [
        ("run", "run/npc.csv", [8, 0, 0, 0, 1]),
        ("searched", "searched/moves.csv", [523, 0, 2, 8, None]),
        ("sweep/0", "run/npc.csv", [8, 2, 0, 0, None]),
        ("duel/my_npc", "duel/my_npc/table.csv", [7, 3, 0, 0, None]),
        ("duel/taught", "duel/taught/table.csv", [12, 4, 0, 1, None]),
    ],
)
def test_a_stored_folder_is_audited_as_it_was(command, copy, name, table, found):
    result = command("audit", name, "--json").json
    keys = ("unseen", "overruled", "wrong_rows", "close_calls", "disagreements")
    assert [result[key] for key in keys] == found
    scores = command("evaluate", name, table, "--json").json
    assert round((1 - scores["accuracy"]) * scores["rows"]) == result["wrong_rows"]
    stored = json.loads(Path(name, "brain.json").read_bytes())
    Brain.load(name).save("again.json")
    assert json.loads(Path("again.json").read_bytes()).items() >= (stored | {"version": 3}).items()


def test_a_stored_runs_report_is_written_again_with_its_scores_and_curves(command, copy):
    command("audit", "searched", "--report", "--rivals", 1)
    page = Path("searched/report.html").read_text("utf-8")
    for part in ("93.1%", "55.4%", "130 rows held out at random", "<polyline"):
        assert part in page
    assert Brain.load("searched/rivals/rival-1.json").decide([1, 0, 0, 0]).action == "flee"


@pytest.mark.parametrize(
    ("arguments", "rows", "net"),
    [
        (["run/task.yaml", "run/npc.csv", "run/suggestions.csv"], 19, "4-8-4"),
        (["searched/moves.yaml", "model=bpn"], 130, "5-8-4"),
        (["duel/my_npc/task.yaml"], 17, "4-8-4"),
        (["duel/play.yaml"], 35, "4-8-4"),
        (["arena_tasks/battle_risk.yaml"], 21, "5-1"),
    ],
)
def test_a_task_and_a_table_that_the_release_wrote_train(command, copy, arguments, rows, net):
    metrics = command("train", *arguments, "train.epochs=1", "train.restarts=1", "--json").json
    assert (metrics["rows"], metrics["net"]) == (rows, net)


def test_the_arenas_stored_data_files_play(command, copy):
    combat = Path("arena_data/combat.yaml")
    combat.write_text(combat.read_text().replace("time_limit: 1500", "time_limit: 60"))
    arguments = ["--data", "arena_data", "--games", 1, "--jobs", 1, "--json"]
    result = command("arena", "match", *arguments).json
    assert (result["timeouts"], result["mean_minutes"]) == (1, 1)
