"""Clones from a few minutes of a flawed player."""

import numpy as np
import polars as pl
import pytest

import npcbrain
from benchmarks import people
from npcbrain import Brain, UserError
from npcbrain.envs import open_game
from npcbrain.envs.playing import play
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.manner import hold_lengths, manner_of, with_holds, without_holds
from npcbrain.tasks.mirror import Mirror
from npcbrain.tasks.task import load_task
from npcbrain.training.cloning.quick import find_mirror
from npcbrain.training.cloning.shares import action_shifts

KEEPER = "benchmarks.people_games:Keeper-v0"


@pytest.fixture(scope="module")
def keeper(tmp_path_factory):
    """A recording, its run, and the player's fresh episodes."""
    file = tmp_path_factory.mktemp("keeper") / "play.csv"
    with open_game(KEEPER, 8, 0) as game:
        people.write(game, play(game, None, 6, 0), file)
        fresh = play(game, None, 8, 1000)
    return file, npcbrain.train(file, ["task.lag=auto"], file.parent / "run"), fresh


def test_it_finds_the_mirror_and_the_lag_and_plays_like_the_player(keeper):
    _, run, fresh = keeper
    found, head = run.metrics["found"], run.brain.record.head
    assert found["mirror"] == {"action.down": "action.up", "y": 0, "ball_dy": 0, "ball_vy": 0}
    assert 3 <= found["lag"]["rows"] <= 10 and found["holds"] > 1
    with open_game(KEEPER, 8, 0) as game:
        played = play(game, run.brain, 8, 1000)
    own, player = played.manner(head), fresh.manner(head)
    assert played.mean > 0.9 * fresh.mean > 0
    assert own.switches == pytest.approx(player.switches, rel=1 / 3)
    assert own.shares["stay"] == pytest.approx(player.shares["stay"], abs=0.15)
    page = (run.folder / "report.html").read_text("utf-8")
    assert "Beside the player" in page and "those of another net" not in page


def test_a_clone_with_holds_is_exported_audited_and_gone_on_from(keeper, command):
    file, run, _ = keeper
    assert command("export", run.folder, "--to", "c", "--out", "game", "--verify")
    assert command("audit", run.folder, "--json").json["passed"]
    again = command("train", file, "task.lag=auto", f"from={run.folder}", "--json").json
    assert again["from"] and again["found"]["holds"] == run.metrics["found"]["holds"]


def test_the_judge_keeps_a_clone_that_plays_like_the_person(keeper, command, monkeypatch):
    monkeypatch.setattr("npcbrain.training.cloning.judge._STEPS", 4000)
    file, _, fresh = keeper
    given = "task.mirror=none", "task.lag=0", "model.hidden=[16]", f"judge={KEEPER}"
    found = command("train", file, *given, "--json").json
    judged, player = found["judge"], found["likeness"]["player"]
    assert judged["mean_reward"] > 0.8 * fresh.mean > judged["baselines"]["constant"]
    assert judged["shares"]["stay"] == pytest.approx(player["shares"]["stay"], abs=0.1)
    assert judged["switches"] == pytest.approx(player["switches"], rel=1 / 3)
    assert "input" in command("train", file, "judge=MountainCar-v0", fails=True).err


def test_holds_keep_each_action_so_long_and_come_off_again(keeper):
    plain, _ = without_holds(keeper[1].brain.record)
    jumpy = np.random.default_rng(0).normal(0, 3, (300, 4))
    for decisions in (1, 2, 5):
        record = with_holds(plain, decisions, 1)
        character = Brain(record).spawn()
        taken = np.array([character.decide(row).index for row in jumpy])
        changes = np.flatnonzero(np.diff(taken, prepend=-1))
        assert np.diff(changes).min() == decisions
        assert without_holds(record) == (plain, decisions)


def test_a_manner_counts_within_episodes(keeper):
    starts = np.array([1, 0, 0, 1, 0, 0], bool)
    assert hold_lengths(np.array([1, 0, 1, 1, 1, 0], bool), starts).tolist() == [1, 1, 2]
    manner = manner_of(keeper[1].brain.record.head, np.array([0, 0, 1, 2, 2, 2]), starts)
    assert manner.switches == 1 / 4 and sorted(manner.shares.values()) == [1 / 6, 1 / 3, 1 / 2]


@pytest.mark.parametrize("seed", range(3))
def test_shifted_logits_give_the_labels_shares(keeper, seed):
    random = np.random.default_rng(seed)
    logits, shares = random.normal(0, 0.5, (4000, 3)), random.dirichlet([12, 12, 12])
    labels, head = random.choice(3, 4000, p=shares), keeper[1].brain.record.head
    shifts = action_shifts(head, logits, np.ones((4000, 3), bool), labels)
    assert np.bincount((logits + shifts).argmax(axis=1)) == pytest.approx(
        np.bincount(labels), abs=40
    )


def dataset_of(tmp_path, rows, **task):
    pl.DataFrame(rows).write_ndjson(file := tmp_path / "play.jsonl")
    return load_dataset(load_task(file, task))


def test_a_mirror_turns_swaps_and_remembers_what_it_has_turned(tmp_path):
    rows = {
        "x": [1.0, 4.5, 4.0],
        "ray_l": [0.5, 0.25, 1],
        "ray_r": [2.0, 3, 4.5],
        "foes": [[{"dx": 1.5}], [], [{"dx": -2.0}, {"dx": 3.0}]],
        "action": ["left", "stay", "right"],
    }
    dataset = dataset_of(tmp_path, rows, derived={"speed": "change(x)"})
    pairs = {"x": 5, "foes.dx": 0, "ray_l": "ray_r", "left": "right"}
    states, targets = Mirror(dataset.record, pairs).rows(dataset, np.arange(3))
    seen = dict(zip([spec.name for spec in dataset.record.state], states.T.tolist(), strict=True))
    assert (seen["x"], seen["speed"]) == ([9, 5.5, 6], [0, -3.5, 0.5])
    assert (seen["ray_l"], seen["foes.0.dx"]) == (rows["ray_r"], [-1.5, 0, 2])
    assert dataset.head.columns(targets) == [["right", "stay", "left"]]
    for wrong, message in [
        ({"y": 0}, "no 'y'"),
        ({"left": 0}, "no number"),
        ({"x": "left"}, "not alike"),
        ({"left": "right", "right": "left"}, "once"),
    ]:
        with pytest.raises(UserError, match=message):
            Mirror(dataset.record, wrong)


def test_no_mirror_is_found_where_the_player_is_lopsided(tmp_path):
    x = np.sin(np.arange(3000) / 17) + np.sin(np.arange(3000) / 5.3)
    action = np.select([x < -1, x < -0.3, x < 0.3], ["stay", "left", "right"], "stay")
    assert not find_mirror(dataset_of(tmp_path, {"episode": 0, "x": x, "action": action}), 0)


@pytest.mark.parametrize("seed", range(3))
def test_no_mirror_is_made_of_noise_where_the_inputs_that_swap_are_unknown(tmp_path, seed):
    random = np.random.default_rng(seed)
    side = random.integers(2, size=400)
    action = np.where(side ^ (random.random(400) < 0.3), "a", "b")
    columns = {f"noise{n}": random.normal(size=400) for n in range(30)}
    columns |= {"episode": 0, "ray0": side > 0, "ray1": side == 0, "action": action}
    assert not find_mirror(dataset_of(tmp_path, columns), 0)


def test_one_brain_plays_each_style_with_its_own_shares(tmp_path):
    random, style = np.random.default_rng(0), np.repeat(["bold", "shy"] * 4, 400)
    x = np.sin(np.arange(3200) / 9)
    action = np.where(
        x + random.normal(0, 1, 3200) > np.where(style == "shy", 1, -0.5), "go", "wait"
    )
    rows = {"episode": np.arange(3200) // 400, "style": style, "x": x, "action": action}
    pl.DataFrame(rows).write_csv(file := tmp_path / "play.csv")
    run = npcbrain.train(file, ["task.mirror=none"], tmp_path / "run")
    assert list(run.metrics["likeness"]["styles"]) == ["style bold", "style shy"]
    for name in ("bold", "shy"):
        character = run.brain.spawn()
        goes = [character.decide(style=name, x=each).action == "go" for each in x[:800]]
        assert np.mean(goes) == pytest.approx(np.mean(action[style == name] == "go"), abs=0.05)
