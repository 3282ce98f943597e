"""What a run reports is what it saves, and what it saves is of use."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import matthews_corrcoef

import npcbrain
from npcbrain import UserError
from npcbrain.audit.space import Space
from npcbrain.brain.integer import IntegerBrain
from npcbrain.training import selection
from npcbrain.training.thresholds import Presses, fit_threshold

ONE_NET = ["model.hidden=[16]", "train.weight_decay=1e-4", "train.l1=0", "train.restarts=1"]
ONE_NET += ["model.encoding=plain"]
SIZE_ONLY = ["train.weight_decay=1e-4", "train.l1=0", "train.restarts=1", "train.epochs=20"]


def said(run, words):
    return [warning for warning in run.metrics["warnings"] if words in warning]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_heavy_rare_row_with_a_large_feature_does_not_kill_the_net(tmp_path, seed):
    net = ["model.hidden=[128,128]", "train.weight_decay=1e-3", "train.l1=3e-4", f"seed={seed}"]
    run = npcbrain.train(Path(__file__).with_name("dead_brain.csv"), net, tmp_path)
    assert run.metrics["train"]["balanced_accuracy"] > 0.3  # One answer gives 1/16.


def test_a_final_fit_that_is_worse_than_the_validated_net_is_not_saved(table, monkeypatch):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2500))
    sound = table(*ONE_NET, "train.epochs=10", x=x, y=y, action=x * y > 0)
    assert sound.metrics["retrained"] and sound.metrics["saved_curves"]["train_loss"]
    best_start = selection._best_start

    def collapsing(fitter, specs):
        selected = best_start(fitter, specs)
        if selected.spec.held_out is None:
            selected.history.layers[-1][0].zero_()
        return selected

    monkeypatch.setattr(selection, "_best_start", collapsing)
    run = table(*ONE_NET, "train.epochs=10")
    assert not (run.metrics["retrained"] or run.metrics["warnings"])
    assert run.metrics["train"]["rows"] == 2000
    assert (run.brain.decide_many(np.column_stack([x, y])).outputs == (x * y > 0)).mean() > 0.9


def ray_rows(far, rows=400, seed=0):
    random = np.random.default_rng(seed)
    distance, health = random.uniform(0, 30, rows), random.random(rows)
    distance[random.random(rows) < 0.2] = far
    action = np.where(abs(distance) > 30, "patrol", np.where(distance < 8, "melee", "shoot"))
    return {"dist": distance, "hp": health, "action": np.where(health < 0.3, "flee", action)}


@pytest.mark.parametrize("far", [3.4028235e38, 9999, -1e6])
def test_a_huge_stand_in_does_not_flatten_its_input(table, far):
    run = table(*ONE_NET, **ray_rows(far))
    fresh = ray_rows(far, 2000, seed=1)
    states = np.column_stack([fresh["dist"], fresh["hp"]])
    taken = run.brain.decide_many(states).outputs
    assert (np.array(run.brain.output_names)[taken] == fresh["action"]).mean() > 0.95
    assert run.brain.decide([far, 0.5]).in_range
    whole = IntegerBrain(run.brain.record)
    assert (whole.decide_many(whole.whole_states(states)).outputs == taken).mean() > 0.99
    # The audit and its map stay among the values that the net tells apart.
    assert Space(run.brain.record).span[0] < 200


def test_the_step_before_a_stand_in_lies_near_the_usual_values(table):
    steps = (
        table(*ONE_NET[:-1], "model.encoding=steps", **ray_rows(np.inf))
        .brain.record.inputs[0]
        .steps
    )
    assert steps and max(steps) < 100


@pytest.mark.parametrize("border", [0.5, 200], ids=["among the usual values", "in the tail"])
def test_a_heavy_tail_keeps_the_border_that_matters(table, border):
    gold = np.random.default_rng(0).lognormal(0, 3, 3000)
    run = table(*ONE_NET, gold=gold, action=np.where(gold > border, "buy", "wait"))
    assert run.metrics["balanced_accuracy"] > 0.96
    assert [run.brain.decide([border * by]).action for by in (0.5, 2, 1e9)] == [
        "wait",
        "buy",
        "buy",
    ]


@pytest.mark.parametrize("declared", [[], ["task.inputs={tilt: {min: -3, max: 3}}"]])
def test_a_player_who_mostly_holds_steady_is_cloned_in_the_rare_moments_too(table, declared):
    random = np.random.default_rng(0)
    tilt = np.where(random.random(3000) < 0.9, random.normal(0, 0.002, 3000), 0)
    tilt = np.where(tilt == 0, random.uniform(-3, 3, 3000), tilt)
    steer = np.where(abs(tilt) < 0.01, 100 * tilt, np.sin(2 * tilt))
    brain = table(*ONE_NET[1:], "model.hidden=[32,32]", *declared, tilt=tilt, steer=steer).brain
    asked = [-2.4, -0.8, -0.003, 0.003, 0.8, 2.4]
    wanted = [1, -1, -0.3, 0.3, 1, -1]
    assert [brain.decide([x]).axes["steer"] for x in asked] == pytest.approx(wanted, abs=0.15)
    assert all(brain.decide([x]).in_range for x in asked)


def test_two_crowds_far_apart_are_each_told_apart(table):
    random = np.random.default_rng(0)
    room, place = random.random(2000) < 0.4, random.uniform(0, 10, 2000)
    run = table(*ONE_NET, x=place + 5000 * room, action=np.where((place > 4) == room, "a", "b"))
    assert run.metrics["validation_accuracy"] > 0.97


def test_far_out_values_keep_their_own_answers(table):
    run = table(*ONE_NET, "task.out_of_range=fallback", **ray_rows(9999))
    assert not run.brain.decide([9999, 0.5]).fell_back and run.metrics["train_accuracy"] > 0.95
    run = table(gold=[0, 1, 2, 3, 4, 5000, 9000], action=[*"aababbc"])
    assert run.metrics["train_accuracy"] == 1


def test_an_edit_keeps_the_fine_copies_that_the_weights_expect(table, tmp_path):
    first = table(*ONE_NET, **ray_rows(9999)).brain
    first.save(tmp_path / "first.json")
    run = table(f"from={tmp_path / 'first.json'}", **ray_rows(9999, 450, seed=2))
    assert run.metrics["from"] and run.brain.record.derived == first.record.derived
    assert run.metrics["train_accuracy"] > 0.95


def test_a_brain_that_never_met_the_stand_in_is_trained_afresh(table, tmp_path):
    table(*ONE_NET, **ray_rows(30.5)).brain.save(tmp_path / "first.json")
    run = table(f"from={tmp_path / 'first.json'}", **ray_rows(9999))
    assert said(run, "far-out values of dist") and run.metrics["train_accuracy"] > 0.95


def test_a_button_that_is_never_likely_is_still_pressed_where_it_is_likeliest(table):
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 1, (2, 4000))
    kick, dice = random.random(4000) < np.where(x > 0.7, 0.4, 0.03), random.random(4000) < 0.14
    buttons = "task.buttons=[kick,dice,walk]"
    run = table(*ONE_NET, "train.epochs=20", buttons, x=x, y=y, kick=kick, dice=dice, walk=y > 0.5)
    assert [run.brain.decide([at, 0.2]).buttons["kick"] for at in (0.3, 0.9)] == [False, True]
    assert run.metrics["validation"]["buttons"]["kick"]["recall"] > 0.7
    saved = {button.name: button.threshold for button in run.brain.record.head.buttons}
    assert saved == run.metrics["thresholds"] and saved["dice"] == 0.5
    assert said(run, "never presses dice") and not said(run, "does not beat")
    run = table(*ONE_NET, "train.epochs=20", buttons, "task.buttons.kick.threshold=0.5")
    assert run.brain.record.head.buttons[0].threshold == 0.5
    assert run.metrics["validation"]["buttons"]["kick"]["recall"] < 0.2


@pytest.mark.parametrize("seed", range(5))
def test_a_threshold_is_within_noise_of_the_best_by_scikit_learn(seed):
    random = np.random.default_rng(seed)
    scores, weights = random.beta(1, 3 + seed, 5000), random.uniform(0.5, 1, 5000)
    pressed = random.random(5000) < scores

    def correlation(at):
        return matthews_corrcoef(pressed, scores > at, sample_weight=weights)

    best = max(map(correlation, np.arange(5, 70, 5) / 100))
    rows = Presses(scores, pressed, weights)
    assert correlation(fit_threshold(rows, rows)) > best - 1.1 * 5000**-0.5


def test_a_threshold_that_only_makes_up_for_the_validated_nets_bias_is_not_taken():
    scores, weights = np.random.default_rng(0).random(2000), np.ones(2000)
    saved, biased = (Presses(each, scores > 0.5, weights) for each in (scores, scores / 10))
    assert (fit_threshold(biased, biased), fit_threshold(biased, saved)) == (0.05, 0.5)


def test_the_search_takes_a_small_net_where_a_large_one_is_no_better(table):
    random = np.random.default_rng(0)
    x, y = random.uniform(-1, 1, (2, 2500))
    run = table(*SIZE_ONLY, x=x, y=y, action=x + random.normal(0, 0.3, 2500) > y)
    assert run.brain.record.weight_count < 50 and run.metrics["validation_accuracy"] > 0.85
    assert table(*SIZE_ONLY, "train.shrink=null").brain.record.weight_count > 150
    run = table(
        *SIZE_ONLY, "model.encoding=plain", x=x, y=y, action=np.sin(6 * x) * np.sin(6 * y) > 0
    )
    assert len(run.brain.record.layers) == 3


def test_trials_are_short_only_where_a_smaller_net_is_clearly_worse(table, monkeypatch):
    monkeypatch.setattr("npcbrain.training.search._MANY_ROWS", 2000)
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2500))

    def epochs(action):
        given = [*SIZE_ONLY[:-1], "train.epochs=80", "model.encoding=plain"]
        return {trial["epochs"] for trial in table(*given, x=x, y=y, a=action).metrics["search"]}

    assert epochs(np.sin(7 * x) * np.sin(7 * y) > 0) == {20}
    assert epochs(x > y) == {20, 80}


def test_max_weights_bounds_every_net_that_is_tried(table):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 2500))
    run = table(*SIZE_ONLY, "model.max_weights=100", x=x, y=y, action=x * y > 0)
    assert max(trial["hidden"] for trial in run.metrics["search"]) == [16]  # 82 weights
    assert table("model.max_weights=30", "task.split=none", *SIZE_ONLY).metrics["net"] == "2-4-2"
    for overrides in (["model.max_weights=100", "model.hidden=[32]"], ["model.max_weights=6"]):
        with pytest.raises(UserError, match=r"past model\.max_weights"):
            table(*overrides)


def test_for_jass_only_nets_that_fit_are_tried(table):
    states = np.random.default_rng(0).normal(size=(1000, 200))
    columns = {f"x{n}": column for n, column in enumerate(states)}
    quick = ["train.epochs=2", "train.validation=0.5"]
    run = table(*SIZE_ONLY, *quick, "export=[jass]", **columns, action=states[0] > 0)
    assert list(run.folder.glob("*.j")) and max(t["hidden"] for t in run.metrics["search"]) <= [8]
    again = npcbrain.train(None, [f"resume={run.folder}", "export=[]"])
    assert again.brain.record == run.brain.record


def test_a_broken_expectation_and_a_constant_input_are_told(table):
    expectation = "task.expectations=[{when: x > 1, then: a}, {when: x < 1, then: a}]"
    run = table(expectation, "train.repair=false", x=[0, 1, 2], fps=[30] * 3, action=[*"aab"])
    (broken,) = said(run, "is broken")
    assert "x > 1" in broken and said(run, "fps=30")


def test_a_released_checkpoint_whose_far_out_values_were_clamped_begins_again(table):
    run = table(*ONE_NET, **ray_rows(9999))
    stored = torch.load(run.folder / "last.ckpt", weights_only=True)
    stored["npcbrain"] |= {"version": 1, "fingerprint": "of the clamped features"}
    torch.save(stored, run.folder / "last.ckpt")
    assert npcbrain.train(None, [f"resume={run.folder}"]).brain.record == run.brain.record
