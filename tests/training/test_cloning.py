"""`memory: auto`, `lag: auto`, the warnings of a run without them, and sampled buttons."""

import numpy as np
import polars as pl
import pytest

import npcbrain
from benchmarks.cloning import clone, mean_reward, record
from benchmarks.cloning_games import VARIANTS
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.task import load_task
from npcbrain.training.cloning import findings, search
from npcbrain.training.cloning.candidates import candidates
from npcbrain.training.cloning.recording import Recording
from npcbrain.training.refit import refit
from npcbrain.training.settings import preset

AUTO = {"memory": "auto", "lag": "auto"}
QUICK = ["model.hidden=[16]", "train.l1=0", "train.weight_decay=1e-5", "train.epochs=25"]
QUICK += ["model.encoding=plain", "train.retrain=false"]


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    monkeypatch.setattr(findings, "THOROUGH", search.THOROUGH._replace(shown_rows=60_000, trials=2))


@pytest.fixture
def load(tmp_path):
    def dataset(columns, **task):
        pl.DataFrame(columns).fill_nan(None).write_csv(tmp_path / "play.csv")
        return load_dataset(load_task(tmp_path / "play.csv", task))

    return dataset


def wander(random, rows, keep=0.9):
    return np.convolve(random.normal(size=rows), keep ** np.arange(60))[:rows]


def episodes(rows, length=200):
    return np.arange(rows) // length


def kept(found):
    return [line["is"] for line in found.memory.derived.values()]


def corridor(random, steps, choose):
    """A sign shows at the start of each corridor, and names the door at its end. The teacher
    answers two rows late. Gives the rows, and the share of right doors."""
    rows, right, answers = [], [], ["walk"] * 2
    while len(rows) < steps:
        side, length = str(random.choice(["left", "right"])), random.integers(6, 14)
        for distance in range(length, -1, -1):
            seen = {"sign": side if distance == length else None, "distance": distance}
            answers.append("walk" if distance else side)
            rows.append(seen | {"action": choose(seen, answers[-3])})
        right.append(rows[-1]["action"] == side)
    return rows, np.mean(right)


def test_a_clone_remembers_a_sign_and_drops_its_teachers_lag(tmp_path):
    rows, _ = corridor(np.random.default_rng(0), 4000, lambda seen, late: late)
    pl.DataFrame(rows).write_csv(file := tmp_path / "play.csv")
    given = ["task.memory=auto", "task.lag=auto"]
    run = npcbrain.train(file, given + QUICK, tmp_path / "run")
    character = run.brain.spawn()
    _, right = corridor(np.random.default_rng(1), 600, lambda s, _: character.decide(s).action)
    assert right == 1
    task = load_task(run.folder / "task.yaml")
    assert (task.lag, task.memory) == (2, "none")
    assert {name: line.text for name, line in task.derived.items()} == {"last_sign": "last(sign)"}

    assert run.metrics["found"]["lag"].keys() == {"rows", "errors"}
    assert run.metrics["found"]["memory"]["derived"] == {"last_sign": {"is": "last(sign)"}}
    saved = (run.folder / "brain.json").read_bytes()
    tuned = npcbrain.train(file, [*given, f"from={run.folder}"], tmp_path / "tuned")
    assert tuned.metrics["from"] and tuned.metrics["found"] == run.metrics["found"]
    npcbrain.train(None, [f"resume={run.folder}"])
    assert (run.folder / "brain.json").read_bytes() == saved


@pytest.mark.parametrize("clock", [None, "time"])
def test_each_candidate_reads_in_a_brain_what_the_search_saw(load, clock):
    random, rows = np.random.default_rng(0), 400
    sees, x = wander(random, rows) > 1, wander(random, rows).round(2)
    columns = {
        "episode": episodes(rows, 90),
        "time": random.choice([0, 0.02, 0.05], rows).cumsum(),
        "my x": x,
        "foe.x": np.where(sees, random.normal(size=rows).round(1) - x, np.nan),
        "not": wander(random, rows) > 0,
        "ammo": -(random.random(rows) < 0.1).cumsum(),
        "kind": random.choice(["big orc", "elf", "1"], rows),
        "action": np.where(x > 1, "a", "b"),
    }
    task = {"episode": "episode"} | ({"clock": clock} if clock else {"ignore": "time"})
    recording = Recording(load(columns, **task), rows)
    specs, changed = [*recording.seen], np.diff(recording.results, axis=0, prepend=0) != 0
    offered = list(candidates(recording, specs, specs[:1], changed * 1.0))
    offered = list({each.text: each for each in offered}.values())
    assert {"prev", "change", "smooth", "last", "since", "held"} == {
        each.text.partition("(")[0] for each in offered
    }
    for part in (offered[start : start + 25] for start in range(0, len(offered), 25)):
        dataset = load(columns, **task, derived={f"m{n}": c.line for n, c in enumerate(part)})
        names = [spec.name for spec in dataset.record.values]
        for number, each in enumerate(part):
            read = dataset.values()[:, names.index(f"m{number}")]
            read = read if each.high is None else read.clip(each.low, each.high)
            seen = each.column(recording.past)
            np.testing.assert_allclose(seen, read, 1e-3, 1e-3, err_msg=each.text)


def sticky_player(rows=6000):
    """It heeds the goal only now and then, and otherwise holds its key. Its own motion gives that
    key away, and so predicts far more rows than the goal does."""
    random = np.random.default_rng(0)
    goal, key = random.normal(size=rows), np.ones(rows, int)
    for row in range(1, rows):
        key[row] = np.sign(goal[row]) if random.random() < 0.1 else key[row - 1]
    before = np.roll(key, 1)
    return {"episode": episodes(rows), "x": before.cumsum(), "goal": goal, "key": key}, before


def test_memory_that_only_gives_the_last_action_away_is_not_taken(load):
    dataset = load(sticky_player()[0], episode="episode", **AUTO)
    _, found = findings.settle(dataset, preset("mlp"), None)
    assert (found.lag.rows, kept(found)) == (0, [])


@pytest.mark.parametrize("logged", [False, True])
def test_a_net_that_copies_its_previous_decision_is_warned_of(table, logged):
    columns, before = sticky_player(3000)
    given = [*QUICK, "task.episode=episode", "task.memory=none", "task.lag=0", "task.target=key"]
    extra = {"old_key": before} if logged else {}
    run = table(*given, *["task.derived.old_key=action"] * (not logged), **columns, **extra)
    (warning,) = (text for text in run.metrics["warnings"] if "copying" in text)
    assert "(old_key)" in warning


def test_a_sharp_rule_of_the_present_needs_neither_memory_nor_lag(load):
    random, rows = np.random.default_rng(0), 5000
    a, b = wander(random, rows, 0.95), wander(random, rows, 0.95)
    columns = {"a": a, "b": np.where(a > 4, np.nan, b), "go": np.where((a > 1) ^ (b > 0), "x", "y")}
    plain, found = findings.settle(load(columns, **AUTO), preset("mlp"), None)
    assert (plain.task.lag, plain.task.memory, plain.task.derived) == (0, "none", {})
    assert found.memory.errors and plain.inputs[1].optional
    assert findings.advice(load(columns), 0) == []


def test_hidden_inputs_and_the_tasks_own_lines_are_respected(load):
    random, rows = np.random.default_rng(0), 4000
    a, b = wander(random, rows), wander(random, rows)
    closing = np.diff(a - b, prepend=0) < 0
    columns = {"a": a, "b": b, "gap_change": b, "go": np.where(closing, "flee", "stay")}
    hidden = {"a": {"net": False}, "b": {"net": False}}
    dataset = load(columns, memory="auto", inputs=hidden, derived={"gap": "a - b"})
    lines = findings.settle(dataset, preset("mlp"), None)[0].task.derived
    assert {name: line.text for name, line in lines.items()} == {
        "gap": "a - b",
        "gap_change_2": "change(gap)",
    }


@pytest.mark.parametrize(
    ("rule", "setting"),
    [(lambda x: np.roll(x, 5) > 0, "lag"), (lambda x: np.diff(x, prepend=0) > 0, "memory")],
)
def test_a_run_that_would_gain_from_a_setting_names_it(load, table, rule, setting):
    x = wander(np.random.default_rng(0), 4000)
    columns = {"x": x, "wind": x[::-1], "go": np.where(rule(x), "up", "down")}
    run = table(*QUICK, **columns)
    (warning,) = (text for text in run.metrics["warnings"] if "=auto" in text)
    assert f"task.{setting}=auto" in warning
    assert not run.brain.record.memory
    assert findings.advice(load(columns, memory="none", lag=0), 0) == []


def test_too_few_rows_to_tell_leave_the_task_plain(load):
    dataset = load({"x": [1, 2, 3], "go": ["a", "b", "a"]}, **AUTO)
    plain, found = findings.settle(dataset, preset("mlp"), None)
    assert (found.lag.rows, found.lag.errors) == (0, None) and kept(found) == []
    assert len(plain) == 3


def test_a_rare_button_is_sampled_at_the_players_rate_and_decided_as_before(table, monkeypatch):
    random, rows = np.random.default_rng(0), 6000
    x = wander(random, rows)
    fire = random.random(rows) < np.where(x > 2, 0.2, 0.004)
    given = [*QUICK, "task.buttons=[fire]", "task.memory=none", "task.lag=0"]
    run = table(*given, x=x, fire=fire)
    assert run.metrics["weighted"]["fire"] > 10 and run.metrics["tapped"] == ["fire"]
    assert run.metrics["thresholds"] == {"fire": run.brain.record.head.buttons[0].threshold}
    draws = zip(x.tolist(), random.random(rows).tolist(), strict=True)
    taps = [run.brain.decide(x=own, temperature=1, random=r).buttons["fire"] for own, r in draws]
    assert np.mean(taps) == pytest.approx(fire.mean(), rel=0.15)

    decided = run.brain.decide_many(x[:, None]).outputs
    rival = refit(run.brain, x[:, None], fire[:, None]).decide_many(x[:, None]).outputs
    assert (rival == decided).mean() > 0.9
    monkeypatch.setattr("npcbrain.training.thresholds.calibrated", lambda record, *_: record)
    lifted = table(*given).brain.decide_many(x[:, None])
    assert (lifted.outputs == decided).all() and lifted.scores.mean() > 3 * fire.mean()


def test_a_flawless_balancer_is_cloned_one_moment_late(tmp_path, command):
    pytest.importorskip("gymnasium")
    game = VARIANTS["cartpole-flawless"]
    record(game, 3000, seed=5).write_csv("play.csv")
    given = ["task.episode=episode", "task.memory=auto", "task.lag=-1", *QUICK]
    run = npcbrain.train("play.csv", given, "run")
    assert run.brain.record.table.lag == -1
    assert mean_reward(game, lambda: clone(run.brain, 0, np.random.default_rng(0)), 3, 5) > 450
    assert command("evaluate", "run", "play.csv", "--json").json["accuracy"] > 0.95
