"""Steps are given where a table has sharp thresholds, and nowhere else."""

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import npcbrain
from npcbrain.training import steps
from npcbrain.training.refit import refit
from npcbrain.training.trees import CutFinder, between

ONE_NET = ["model.hidden=[16]", "train.weight_decay=1e-4", "train.l1=1e-3", "train.restarts=1"]
QUICK = [*ONE_NET, "train.epochs=40"]


def numbers(rows, width, seed=0):
    return np.random.default_rng(seed).uniform(0, 100, (width, rows)).round(2)


def named(columns):
    return {f"x{n}": column for n, column in enumerate(columns)}


def steps_of(run):
    return {spec.name: list(spec.steps) for spec in run.brain.record.values if spec.steps}


def near(**cuts):
    return {name: pytest.approx(own, abs=0.7) for name, own in cuts.items()}


def guard(x):
    return np.select([x[0] < 25, x[1] < 30, (x[1] < 70) & (x[2] > 50)], [0, 1, 2], 3)


@pytest.mark.parametrize(
    ("low", "high", "whole", "cut"),
    [
        (24, 25, True, 25),
        (20, 30, True, 25),
        (-1, 0, True, 0),
        (0, 2, True, 1),
        (0.9, 0.901, False, 0.9005),
        (7.1, 13.4, False, 10),
        (-3e38, 3e38, False, 0),
        (1, 1.0000001, False, 1.0000001),
    ],
)
def test_a_cut_is_a_round_number_between_its_neighbours(low, high, whole, cut):
    assert between(np.float32(low), np.float32(high), whole) == cut


@pytest.mark.parametrize("axis", [False, True])
def test_the_best_cut_is_that_of_scikit_learn(axis):
    x = np.random.default_rng(0).integers(0, 20, (4, 600)).astype(np.float32)
    noisy = (x[2] > 6) + np.random.default_rng(1).normal(0, 0.4, 600)
    target = noisy if axis else np.digitize(noisy, [0.3, 0.9])
    finder = CutFinder(x, [True] * 4, [], exact=False)
    finder.grow(target)
    stump = DecisionTreeRegressor() if axis else DecisionTreeClassifier(criterion="entropy")
    tree = stump.set_params(max_depth=1).fit(x.T, target).tree_
    ((cut, gain),) = [(cut, gain) for cut, gain in finder.gains.items() if gain]
    assert cut == (tree.feature[0], np.ceil(tree.threshold[0]))
    if not axis:
        bits = tree.impurity * tree.n_node_samples
        assert gain == pytest.approx((bits[0] - bits[1:].sum()) * np.log(2))


def test_thresholds_that_matter_only_together_are_found():
    x = numbers(1500, 4)
    finder = CutFinder(x.astype(np.float32), [False] * 4, [], exact=False)
    finder.grow((x[0] > 50) ^ (x[1] > 50))
    for column in (0, 1):
        assert any(c == column and abs(at - 50) < 1 for c, at in finder.gains)


def test_a_noisy_threshold_policy_gets_its_own_steps_and_no_others(table):
    x, random = numbers(2500, 8), np.random.default_rng(1)
    action = np.where(random.random(2500) < 0.05, random.integers(4, size=2500), guard(x))
    run = table(*QUICK, **named(x), action=np.array([*"abcd"])[action])
    assert steps_of(run) == near(x0=[25], x1=[30, 70], x2=[50])
    assert run.metrics["net"] == "12-16-4"
    fresh = numbers(5000, 8, seed=2)
    taken = np.array(run.brain.output_names)[run.brain.decide_many(fresh.T).outputs]
    assert (taken == np.array([*"abcd"])[guard(fresh)]).mean() > 0.99

    assert npcbrain.train(None, [f"resume={run.folder}"]).brain.record == run.brain.record
    again = refit(run.brain, x.T[:200], run.brain.decide_many(x.T[:200]).outputs)
    assert [s.steps for s in again.record.values] == [s.steps for s in run.brain.record.values]
    assert len(steps_of(table(*QUICK, "model.max_weights=230"))) == 1  # The plain net has 212.
    assert not steps_of(table(*QUICK, "model.encoding=plain"))


@pytest.mark.parametrize("rows", [60, 2500])
def test_a_slanting_border_stays_plain_unless_steps_are_asked_for(table, rows):
    x = numbers(rows, 3)
    run = table(*ONE_NET, **named(x), action=x[0] + x[1] > 2 * x[2])
    assert not steps_of(run)
    if rows < 100:
        assert steps_of(table(*ONE_NET, "model.encoding=steps"))


def test_held_out_rows_have_no_say_in_the_cuts_that_they_judge(table, monkeypatch):
    x, seen, tree_cuts = numbers(300, 3), [], steps.tree_cuts
    monkeypatch.setattr(
        steps, "tree_cuts", lambda data, rows: seen.append(set(rows)) or tree_cuts(data, rows)
    )
    table(*QUICK, **named(x), action=guard(x))
    *folds, final = seen
    assert sorted(row for rows in folds for row in final - rows) == list(range(300))


def test_buttons_axes_absent_values_and_timers_get_steps(table):
    x, random = numbers(2500, 3), np.random.default_rng(1)
    seen, lost = random.random(2500) < 0.08, []
    for sees in seen:
        lost.append(0 if sees else lost[-1] + 1 if lost else 1e9)
    far = np.where(random.random(2500) < 0.3, np.nan, x[0])
    run = table(
        *QUICK,
        "task.target=[move,fire,speed]",
        "task.inputs={far: {optional: true}, x1: {}, x2: {}, seen: {}}",
        "task.derived={lost: since(seen)}",
        far=pl.Series(far, nan_to_null=True),
        x1=x[1],
        x2=x[2],
        seen=seen,
        move=np.where(np.array(lost) < 10, "search", "patrol"),
        fire=far < 30,
        speed=np.where(x[1] > 60, 3.5, 0.5) + x[2] / 100,
    )
    found = steps_of(run)
    assert [found["far"], found["x1"]] == [*near(far=[30], x1=[60]).values()]
    assert found["lost"] == [10]


def test_a_designers_table_turns_at_the_constants_of_its_rules(table):
    rows = {"health": [5, 10, 80, 95], "gold": [1, 9, 2, 8], "action": [*"aabb"]}
    stated = "task.expectations=[{when: health < 25, then: a}, {when: health > 999, then: b}]"
    run = table(stated, **rows)
    assert steps_of(run) == {"health": [25]}
    assert [run.brain.decide([health, 5]).action for health in (24, 25)] == ["a", "b"]
    assert not steps_of(table(stated, "model=bpn", "train.repair=false"))
    assert not steps_of(table())


def test_a_small_table_of_thresholds_behaves_more_as_designed_with_steps(table):
    x, fresh = numbers(60, 8), numbers(5000, 8, seed=1)

    def as_designed(run):
        assert run.metrics["train_accuracy"] == 1
        taken = np.array(run.brain.output_names)[run.brain.decide_many(fresh.T).outputs]
        return (taken == np.array([*"abcd"])[guard(fresh)]).mean()

    stepped = as_designed(table(**named(x), action=np.array([*"abcd"])[guard(x)]))
    assert stepped > as_designed(table("model.encoding=plain")) + 0.1
