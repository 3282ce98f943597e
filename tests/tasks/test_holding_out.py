import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from npcbrain.brain.heads import ActionsHead, AxesHead
from npcbrain.brain.scoring import score_outputs
from npcbrain.tasks.baselines import baselines
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.splits import group_rows, make_split
from npcbrain.tasks.task import load_task


@pytest.fixture
def random():
    return np.random.default_rng(0)


def dataset_of(folder, states, labels, files=1):
    frame = pl.DataFrame(states, orient="row").with_columns(action=pl.Series(labels))
    for number, part in enumerate(frame.iter_slices(-(-len(frame) // files))):
        part.write_csv(folder / f"{number}.csv")
    return load_dataset(load_task(folder / "*.csv"))


def split_of(dataset):
    return make_split(dataset, group_rows(dataset.states), 0.2, seed=0)


def test_equal_rows_and_only_they_share_a_group(random):
    rows = random.integers(-2, 3, (3000, 5)) * random.choice([-1.0, 1.0], (3000, 5))  # also -0.0
    groups, wanted = group_rows(rows), np.unique(rows + 0.0, axis=0, return_inverse=True)[1]
    assert (
        len(set(zip(groups, wanted.ravel(), strict=True))) == groups.max() + 1 == wanted.max() + 1
    )


def test_a_designers_table_is_not_split(npc_table):
    assert split_of(load_dataset(load_task(npc_table))).folds == []


def test_identical_rows_stay_on_one_side(tmp_path, random):
    states = random.integers(0, 7, (1500, 3))
    split = split_of(dataset_of(tmp_path, states, states[:, 0] % 3))
    assert split.method == "rows"
    assert sorted(np.concatenate(split.folds)) == list(range(1500))
    for fold in split.folds:
        assert not set(map(tuple, states[fold])) & set(map(tuple, np.delete(states, fold, axis=0)))


def test_a_recording_is_split_in_time_and_the_same_rows_shuffled_are_not(tmp_path, random):
    walk, labels = random.normal(size=(1000, 3)).cumsum(axis=0), random.integers(0, 2, 1000)
    split = split_of(dataset_of(tmp_path, walk, labels))
    assert (split.method, split.folds[0].tolist()) == ("time", list(range(800, 1000)))
    assert split_of(dataset_of(tmp_path, random.permutation(walk), labels)).method == "rows"


def test_the_stretch_held_out_is_one_in_which_the_rare_action_happens(tmp_path, random):
    walk, rows = random.normal(size=(1000, 3)).cumsum(axis=0), np.arange(1000)
    split = split_of(dataset_of(tmp_path, walk, ((rows % 50 == 0) & (rows < 500)).astype(int)))
    assert split.folds[0].tolist() == list(range(400, 600))


def test_recordings_are_held_out_as_whole_files(tmp_path, random):
    dataset = dataset_of(tmp_path, random.normal(size=(900, 3)), random.integers(0, 2, 900), 9)
    split = split_of(dataset)
    assert split.method == "files"
    for fold in split.folds:
        assert set(np.bincount(dataset.table.files[fold])) <= {0, 100}


def test_the_baselines_find_the_telling_column_and_do_not_peek(tmp_path, random):
    states = random.integers(0, 4, (400, 3))
    labels = np.where(np.arange(400) < 300, states[:, 1] > 0, 0).astype(int)
    dataset, rows = dataset_of(tmp_path, states, labels), np.arange(400)
    found = baselines(dataset, dataset.weights, [(rows[:200], rows[200:300])], False)
    assert found["most_frequent"].accuracy == pytest.approx(labels[200:300].mean())
    assert (found["best_column"].column, found["best_column"].accuracy) == ("column_1", 1)
    found = baselines(dataset, dataset.weights, [(rows[:300], rows[300:])], False)
    assert found["most_frequent"].accuracy == 0


def test_scores_are_those_of_scikit_learn(random):
    wanted, taken = random.choice(3, 200, p=[0.8, 0.15, 0.05]), random.choice(3, 200)
    ours = score_outputs(
        ActionsHead(actions=[{"name": n} for n in "abc"], fallback=0), wanted, taken
    )
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(wanted, taken))
    assert ours.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(wanted, taken))
    assert ours.confusion == metrics.confusion_matrix(wanted, taken).tolist()

    wanted = random.normal(size=(200, 2))
    taken = wanted + random.normal(size=(200, 2)) * [0.2, 1]
    axis = {"min": -9, "max": 9, "rest": 0, "offset": 0, "factor": 1}
    ours = score_outputs(AxesHead(axes=[axis | {"name": n} for n in "xy"]), wanted, taken)
    assert ours.r2 == pytest.approx(metrics.r2_score(wanted, taken))
    error = metrics.mean_absolute_error(wanted[:, 1], taken[:, 1])
    assert ours.axes["y"]["mae"] == pytest.approx(error)
