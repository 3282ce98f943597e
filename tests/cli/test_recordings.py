"""From a recording with memory and several controls to each command that reads it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import npcbrain
from npcbrain.export import render

TASK = """data: play.csv
episode: match
derived: {rising: change(x) > 0}
groups: {move: [left, right]}
buttons: {fire: {requires: since(fire) > 0}}
axes: [turn]
lag: 2
settings: {model.hidden: [16], train: {l1: 0, weight_decay: 0.0001}}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The player follows the way that x went two rows ago, and fires on every other high one."""
    folder, random, episodes = tmp_path_factory.mktemp("play"), np.random.default_rng(0), []
    for match in range(12):
        x = np.sin(np.arange(60) / 5 + random.uniform(0, 6)).round(3)
        fire = np.zeros(60, int)
        for t in range(60):
            fire[t] = x[t] > 0.5 and not fire[t - 1]
        move = np.where(np.diff(x, prepend=x[0]) > 0, "right", "left")
        late = {"move": np.roll(move, 2), "fire": np.roll(fire, 2), "turn": np.roll(x, 2) / 2}
        episodes.append(pl.DataFrame({"match": match, "x": x} | late))
    pl.concat(episodes).write_csv(folder / "play.csv")
    (folder / "play.yaml").write_text(TASK)
    return npcbrain.train(folder / "play.yaml", [], folder / "run")


def test_the_run_scores_each_output_and_the_moments_of_change(run):
    scores = run.metrics["validation"]
    assert scores["groups"]["move"]["accuracy"] > 0.97 and scores["r2"] > 0.97
    table = pl.read_csv(run.folder.parent / "play.csv").filter(pl.int_range(pl.len()) % 60 >= 2)
    held = table[-scores["rows"] :]
    follows = (held["match"] == held["match"].shift()).fill_null(False)
    same = (held["move"] == held["move"].shift()) & (held["fire"] == held["fire"].shift())
    repeating = run.metrics["baselines"]["repeat_last"]["accuracy"]
    assert repeating == pytest.approx(same.filter(follows).mean())
    assert run.metrics["at_changes"]["rows"] == (~same).filter(follows).sum()


def test_a_table_is_decided_as_one_character_lives_through_it(run, command):
    table = run.folder.parent / "play.csv"
    lines = command("decide", run.folder, "--table", table).out.splitlines()
    character = run.brain.spawn()
    for row, (x, line) in enumerate(zip(pl.read_csv(table)["x"], lines, strict=True)):
        if row % 60 == 0:
            character.reset()
        decision, (move, fire, turn) = character.decide(x=x), line.split(",")
        assert (move, fire == "1") == (decision.groups["move"], decision.buttons["fire"])
        assert float(turn) == pytest.approx(decision.axes["turn"], abs=1e-6)
    scores = command("evaluate", run.folder, table, "--json").json
    assert scores["rows"] == 12 * 58 and scores["groups"]["move"]["accuracy"] > 0.97
    assert "confusion of move" in command("evaluate", run.folder, table).out


def test_one_moment_needs_its_memory(run, command):
    assert "--table" in command("decide", run.folder, "x=1", fails=True).err
    given = ["x=1", "change(x)=0.1", "previous fire=1", "since(fire)=0"]
    found = command("decide", run.folder, *given, "--json").json
    assert (found["groups"], found["forbidden"]) == ({"move": "right"}, ["fire"])


def test_always_overrules_a_row_with_a_warning(command):
    Path("rows.csv").write_text("health,action\n10,fight\n50,fight\n90,guard\n")
    always = "task.always=[{when: health < 25, then: flee}]"
    run = command("train", "rows.csv", "task.actions=[fight,guard,flee]", always, "--json").json
    assert [w for w in run["warnings"] if "baseline" not in w] == [
        "An `always` rule overrules 1 row, which the net does not learn: rows.csv, line 2."
    ]
    assert "by an `always` rule: flee" in command("decide", run["folder"], "health=24.9").out


def test_a_brain_exports_alike_before_and_after_it_is_saved(run):
    loaded = npcbrain.Brain.load(run.folder).record
    assert render(run.brain.record, "lua", learn=True) == render(loaded, "lua", learn=True)
