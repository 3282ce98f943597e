"""The loop of editing a table: `from=` and `--watch`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import npcbrain
from npcbrain import UserError
from npcbrain.cli import watch

RANGES = {"health": 100, "sees": 1, "dist": 30, "lost": 30, "noise": 10, "ammo": 6}
ONE_NET = ["model.hidden=[16]", "train.weight_decay=1e-4", "train.l1=0", "train.epochs=20"]
ONE_NET += ["model.encoding=plain"]


def draw(seed, rows):
    return np.random.default_rng(seed).integers(np.add([*RANGES.values()], 1), size=(rows, 6))


def designed(states):
    health, sees, dist, lost, noise, _ = states.T
    cases = [sees & (health < 25), sees & (dist < 6), sees, lost < 10, noise > 5]
    return np.select(
        [case == 1 for case in cases], ["flee", "melee", "shoot", "search", "listen"], "patrol"
    )


@pytest.fixture
def train(tmp_path):
    def run(name, states, *overrides, **targets):
        pl.DataFrame(dict(zip(RANGES, states.T, strict=False)) | targets).write_csv(
            tmp_path / "g.csv"
        )
        return npcbrain.train(tmp_path / "g.csv", overrides, tmp_path / name)

    return run


@pytest.mark.parametrize("seed", range(3))
def test_an_edited_combat_row_is_learned_and_leaves_the_peaceful_states(train, seed):
    states = draw(seed, 60)
    actions = designed(states)
    old = train("old", states, "model.encoding=plain", action=actions)
    actions[np.flatnonzero(actions == "shoot")[0]] = "melee"
    tuned = train("new", states, f"from={old.folder}", action=actions)
    fresh = train("fresh", states, "model.encoding=plain", action=actions)
    assert tuned.metrics["train_accuracy"] == 1 and tuned.metrics["net"] == "6-33-6"
    assert tuned.metrics["curves"]["train_accuracy"] == pytest.approx([59 / 60, 1])
    peaceful = draw(99, 20_000) * [1, 0, 1, 1, 1, 1]
    before, *after = (run.brain.decide_many(peaceful).outputs for run in (old, tuned, fresh))
    changed, changed_afresh = ((each != before).mean() for each in after)
    assert changed < 0.01 < changed_afresh


def test_a_brain_keeps_its_weights_where_nothing_is_new_and_its_limit_where_it_is(train):
    states = draw(0, 60)
    actions = designed(states)
    old = train("run", states, "model.hidden=[16]", "model.max_weights=220", action=actions)
    same = train("run", states[1:], f"from={old.folder}", action=actions[1:])
    assert same.brain.record.layers == old.brain.record.layers
    actions[0] = "melee" if actions[0] != "melee" else "flee"
    tuned = train("run", states, f"from={old.folder}", action=actions)
    assert (tuned.metrics["net"], tuned.metrics["train_accuracy"]) == ("6-16-6", 1)


def test_an_edited_button_and_an_edited_axis_are_learned(train):
    states = draw(0, 40)
    fire, turn = states[:, 1] * (states[:, 5] > 0), states[:, 2] / 30
    buttons, axes = "task.buttons=[fire,run]", "task.axes=turn"
    old = train("old", states, buttons, fire=fire, run=states[:, 0] < 40)
    fire[0] ^= 1
    tuned = train("new", states, buttons, f"from={old.folder}", fire=fire, run=states[:, 0] < 40)
    assert tuned.metrics["train_accuracy"] == 1 and tuned.metrics["updates"]
    old = train("old", states, axes, turn=turn)
    turn[0] = 0.9 if turn[0] < 0.5 else 0.1
    tuned = train("new", states, axes, f"from={old.folder}", turn=turn)
    assert tuned.brain.decide_many(states).outputs[:, 0] == pytest.approx(turn, abs=0.1)


def test_a_recording_goes_on_without_a_score_on_rows_that_the_brain_has_seen(train):
    states = draw(0, 2500)
    actions = designed(states)
    old = train("old", states[:2100], *ONE_NET, action=actions[:2100])
    tuned = train("new", states, f"from={old.folder}", action=actions).metrics
    assert tuned["validation"] is None and tuned["updates"] and not tuned["warnings"]
    assert tuned["train_accuracy"] > old.metrics["train_accuracy"] - 0.01


def test_another_shape_is_trained_afresh_and_other_settings_are_refused(train):
    states = draw(0, 30)
    old = train("old", states, action=designed(states))
    run = train("new", states[:, :5], f"from={old.folder}", action=designed(states))
    assert "has other inputs or outputs" in run.metrics["warnings"][0] and not run.metrics["from"]
    with pytest.raises(UserError, match=r"Leave out model\.hidden"):
        train("new", states, f"from={old.folder}", "model.hidden=[4]", action=designed(states))


def test_watching_trains_on_each_save_and_outlives_a_slip(command, monkeypatch):
    table = "health,action\n0,flee\n1,flee\n2,{}\n3,fight\n"
    Path("moves.csv").write_text(table.format("fight"))
    saves, exports, waits = [table.format("flee,oops"), table.format("flee")], [], []

    def sleep(_):
        waits.append(Path("moves.csv").read_text())
        if len(waits) % 4 == 0:  # The polls between find nothing new.
            exports.append(Path("game/moves.lua").read_text())
            if not saves:
                raise KeyboardInterrupt
            Path("moves.csv").write_text(saves.pop(0))

    monkeypatch.setattr(watch, "sleep", sleep)
    told = command("train", "moves.csv", "--watch", "export=[lua]", "--out", "game", fails=True)
    assert told.out.count("Trained moves") == 2 and told.err.count("error: moves.csv") == 1
    assert "changed in 1 of 4 states" in told.out and "health 2: was fight, now flee" in told.out
    assert exports[0] == exports[1] != exports[2]
