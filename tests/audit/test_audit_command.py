"""`npcbrain audit` on brains that were really trained."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from made_brains import run

import npcbrain
from npcbrain import conf

TASKS = Path(conf.__file__).parent / "task"
SAMPLE = Path(__file__).parents[1] / "samples" / "v1" / "npc_decision"
DOUBTFUL = {"health": 2, "knife": 1, "gun": 1, "ammo": 0}


@pytest.fixture
def task(tmp_path, monkeypatch):
    """The user's own copy of the NPC's task, in the working folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(TASKS / "npc_decision.csv", tmp_path)
    return Path(shutil.copy(TASKS / "npc_decision.yaml", tmp_path))


def test_the_npc_has_eight_unseen_states_of_24(capsys):
    status, result, _ = run(capsys, "audit", SAMPLE, "--json")
    assert status == 0
    counts = [result[key] for key in ("states", "unseen", "illegal", "contradictions")]
    assert counts == [24, 8, 0, 0]
    assert DOUBTFUL in [case["state"] for case in result["details"]["unseen"]]


def test_it_starts_without_torch():
    command = [sys.executable, "-X", "importtime", "-m", "npcbrain", "audit", SAMPLE]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "8 of 24" in done.stdout
    assert "npcbrain.audit" in done.stderr
    assert "torch" not in done.stderr


def test_a_broken_expectation_gives_counter_examples_and_a_failing_status(task, capsys):
    wishes = """
expectations:
  - {when: health == 2 and gun and ammo > 0, then: shoot}
  - {when: gun and ammo == 1, never: flee}
"""
    task.write_text(task.read_text().split("\nexpectations:")[0] + wishes)
    trained = npcbrain.train(task, ["train.repair=false"], Path("run"))
    status, text, _ = run(capsys, "audit", trained.folder)
    assert status == 1
    assert "then shoot: holds in 4 states" in text
    assert "broken in 1 of 4 states\n        health 1, knife 1, gun 1, ammo 1 → flee" in text


def test_expectations_from_a_file_need_no_retraining(tmp_path, capsys):
    file = tmp_path / "guard.yaml"
    file.write_text("expectations:\n  - {when: health == 2 and gun and ammo > 0, then: Shoot}")
    assert run(capsys, "audit", SAMPLE, "--expect", file)[0] == 0
    file.write_text("expectations:\n  - {when: gun and ammo == 1, never: flee}")
    status, result, _ = run(capsys, "audit", SAMPLE, "--expect", file, "--json")
    assert (status, result["expectations"][0]["broken"]) == (1, 1)
    for wish, fault in (("{when: gun, then: flea}", "'flee'"), ("{when: gnu, then: flee}", "gnu")):
        file.write_text(f"expectations: [{wish}]")
        status, _, error = run(capsys, "audit", SAMPLE, "--expect", file)
        assert (status, "guard.yaml, expectation 1" in error, fault in error) == (1, True, True)


def test_suggest_label_train_and_compare(task, capsys):
    table = task.with_suffix(".csv")
    table.write_text(table.read_text().replace(",", ";"))
    old = npcbrain.train(task, out=Path("old"))
    _, result, _ = run(capsys, "audit", "old", "--suggest", 20, "--json")
    suggested = [row["state"] for row in result["suggestions"]["rows"]]
    assert len(suggested) == 8
    assert all(state["knife"] for state in suggested[:4])  # With no weapon there is no choice.
    header, *rows = Path("suggestions.csv").read_text().splitlines()
    assert header == table.read_text().splitlines()[0]

    was = old.brain.decide(DOUBTFUL).action
    rows[suggested.index(DOUBTFUL)] = "2;1;1;0;" + ("0;0;1;0" if was == "flee" else "0;0;0;1")
    table.write_text(table.read_text() + "\n".join(rows))
    npcbrain.train(task, out=Path("new"))
    _, result, _ = run(capsys, "audit", "new", "--against", "old", "--suggest", 1, "--json")
    assert (result["unseen"], result["suggestions"]["file"]) == (0, None)
    assert [(c["state"], c["old"]) for c in result["against"]["changes"]] == [(DOUBTFUL, was)]


def test_suggestions_never_replace_a_file(task, capsys):
    Path("suggestions.csv").write_text("my labels")
    assert "suggestions-2.csv" in run(capsys, "audit", SAMPLE, "--suggest", 2)[1]
    status, _, error = run(capsys, "audit", SAMPLE, "--suggest", 2, "--out", "suggestions.csv")
    assert (status, "exists" in error) == (1, True)
    assert Path("suggestions.csv").read_text() == "my labels"


def test_rivals_that_version_1_kept_are_found(tmp_path, capsys):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    (folder / "rivals").mkdir(exist_ok=True)
    shutil.copy(SAMPLE / "brain.json", folder / "rivals" / "rival-1.json")
    assert run(capsys, "audit", folder, "--json")[1]["rivals"] >= 1


def test_rivals_disagree_only_where_the_table_is_silent(tmp_path, capsys):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    result = run(capsys, "audit", folder, "--rivals", 12, "--report", "--json")[1]
    assert run(capsys, "audit", folder, "--json")[1] == result  # They were kept.
    assert "where rival nets disagree" in (folder / "report.html").read_text("utf-8")
    details = result["details"]
    disputed = [case["state"] for case in details["disagreements"]]
    assert disputed
    assert all(state in [case["state"] for case in details["unseen"]] for state in disputed)
