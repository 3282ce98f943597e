"""`train env=`, `evaluate --env` and `record`, on games whose best play is known."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import toy_games
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import npcbrain
from npcbrain import Brain
from npcbrain.training.reinforce import history

SMALL = ["model.hidden=[16]", "train.rollout=512", "train.lr=0.003"]


def train(command, game, steps, *more):
    env = [f"env=toy_games:{game}-v0"] * bool(game)
    return command(
        "train", *env, f"train.steps={steps}", *SMALL, *more, "hydra.run.dir=run", "--json"
    ).json


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    """A report and long measurements would take most of each run's time."""
    monkeypatch.setattr("npcbrain.training.run_folder.report_on", lambda *_: None)
    monkeypatch.setattr("npcbrain.training.reinforce.levels._STEPS", 1)


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    return npcbrain.train(None, ["env=CartPole-v1"], tmp_path_factory.mktemp("cart"))


def by_hand(brain, env, seed):
    """One episode through the public calls alone."""
    env, character, total, over = gymnasium.make(env), brain.spawn(), 0, False
    seen = env.reset(seed=seed)[0]
    while not over:
        seen, reward, *ends, _ = env.step(character.decide(seen).index)
        total, over = total + reward, any(ends)
    return total


def test_with_no_settings_the_pole_is_balanced_and_the_run_stops_itself(cart):
    assert cart.brain.input_names == ("x0", "x1", "x2", "x3")
    assert cart.brain.output_names == ("0", "1")
    assert np.mean([by_hand(cart.brain, "CartPole-v1", seed) for seed in range(10)]) >= 475
    metrics = json.loads((cart.folder / "metrics.json").read_bytes())
    assert metrics["stopped"] == "threshold" and metrics["steps"] < 150_000
    assert metrics["mean_reward"] >= 475 and not metrics["warnings"]
    assert "mean reward in fresh episodes" in (cart.folder / "report.html").read_text("utf-8")
    events = EventAccumulator(str(cart.folder / "tensorboard/play")).Reload()
    logged = [event.value for event in events.Scalars("reward/greedy")]
    assert logged == pytest.approx(list(filter(None, metrics["reward_curves"]["greedy"])))
    assert {"loss/actor", "loss/critic"} < set(events.Tags()["scalars"])
    assert events.Histograms("layer3/weights")[-1].histogram_value.num == 2 * 64
    saved = EventAccumulator(str(cart.folder / "tensorboard/brain")).Reload()
    assert any("Linear" in node.name for node in saved.Graph().node)
    assert b"train.ratio_clip" in b"".join(saved.PluginTagToContent("hparams").values())


def test_a_recording_of_a_brain_teaches_a_clone_that_plays(cart, command):
    saved = command(
        "record",
        "--env",
        "CartPole-v1",
        "--brain",
        cart.folder,
        "--out",
        "play.csv",
        "--episodes",
        1,
        "--json",
    ).json
    assert len(Path("play.csv").read_text().splitlines()) == 1 + saved["rows"] == 501
    assert command("evaluate", cart.folder, "play.csv", "--json").json["accuracy"] == 1
    assert (
        "exists" in command("record", "--env", "CartPole-v1", "--out", "play.csv", fails=True).err
    )
    command("train", "play.csv", "model=bpn", "train.epochs=30", "hydra.run.dir=clone")
    scores = command(
        "evaluate", "clone", "--env", "CartPole-v1", "--episodes", 3, "--seed", 7, "--json"
    ).json
    assert scores["rewards"] == [by_hand(Brain.load("clone"), "CartPole-v1", n) for n in (7, 8, 9)]
    assert sum(scores["shares"].values()) == pytest.approx(1)


def test_a_brain_fits_another_game_only_by_names_that_somebody_chose(cart, command):
    said = command("evaluate", cart.folder, "--env", "Acrobot-v1", fails=True).err
    assert "it has 4 inputs (x0, x1, x2, x3), and the game 6" in said
    train(command, None, 0, "env=Acrobot-v1", "task.inputs=[x0,x1]")
    assert command("evaluate", "run", "--env", "Acrobot-v1", "--episodes", 1, "--json").json


def test_groups_buttons_and_axes_are_learned_from_unscaled_nested_inputs(command):
    assert train(command, "Cockpit", 16_000)["mean_reward"] > 0.9
    made = Brain.load("run").decide(x0=5450, x1="6")
    assert (made.groups, made.buttons) == ({"gears_0": "2", "gears_1": "1"}, {"horn": True})
    assert made.axes["wheel"] == pytest.approx(17, abs=1)
    command("record", "--env", "toy_games:Cockpit-v0", "--brain", "run", "--out", "rows.csv")
    assert command("evaluate", "run", "rows.csv", "--json").json["accuracy"] == 1
    command("init", "rows.yaml", "--out", "again.yaml")


def test_rules_and_the_games_mask_hold_in_every_step_of_learning(command):
    Path("doors.yaml").write_text(
        "env: Doors-v0\ninputs: [time]\nalways: [{when: time == 4, then: one}]\n"
        "actions: {none: {}, one: {}, two: {requires: time > 0}, three: {requires: time > 0}}"
    )
    toy_games.Doors.opened.clear()
    metrics = train(command, None, 4000, "doors.yaml")
    assert metrics["mean_reward"] > 1 + 3 * 2.2 + 1
    assert "Without the game's action_mask" in metrics["warnings"][0]
    free = {(time, door) for time in (1, 2, 3) for door in range(4)}
    assert toy_games.Doors.opened == {(0, 0), (0, 1), *free, (4, 1)}


def test_each_copy_has_its_own_memory(command):
    assert train(command, "Echo", 4000)["mean_reward"] < 1.3
    assert train(command, "Echo", 4000, "task.derived={before: prev(x0)}")["mean_reward"] == 2
    assert [by_hand(Brain.load("run"), "Echo-v0", seed) for seed in range(8)] == [2] * 8


def test_a_time_limit_is_not_the_end_of_the_world(command):
    assert train(command, "Rent", 8000)["shares"] == {"0": 1, "1": 0}


def test_a_round_that_is_not_evaluated_leaves_a_gap_in_the_curve(command, monkeypatch):
    monkeypatch.setattr(history, "_ROUND", (512, 0, 512))
    greedy = train(command, "Doors", 4096)["reward_curves"]["greedy"]
    assert [reward is None for reward in greedy] == [True] * 7 + [False]


def test_the_games_own_player_is_recorded(command):
    command("record", "--env", "toy_games:Doors-v0", "--out", "own.csv", "--episodes", 2)
    rows = [f"{episode},{time},{time % 2}" for episode in (0, 1) for time in range(5)]
    assert Path("own.csv").read_text().split() == ["episode,x0,action", *rows]


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), npcbrain.UserError("It was closed.")])
def test_a_recording_that_is_cut_short_keeps_its_rows(command, monkeypatch, fault):
    def own_action(game):
        if game.time == 3:
            raise fault
        return 1

    monkeypatch.setattr(toy_games.Doors, "own_action", own_action)
    arguments = "record --env toy_games:Doors-v0 --out own.csv --episodes 1"
    assert "3 rows so far are saved" in command(*arguments.split(), fails=True).err
    assert Path("own.csv").read_text().split()[1:] == ["0,0,1", "0,1,1", "0,2,1"]


def test_a_resumed_run_makes_the_brain_of_the_whole_run(command):
    settings = ["env=CartPole-v1", *SMALL, "train.epochs=2"]
    whole = npcbrain.train(None, [*settings, "train.steps=10240"], "whole")
    npcbrain.train(None, [*settings, "train.steps=8192"], "parts")
    assert "cannot be resumed" in command("train", "resume=parts", "train.gae=0.5", fails=True).err
    parts = npcbrain.train(None, ["resume=parts", "train.steps=10240"])
    assert parts.brain.record.layers == whole.brain.record.layers
    assert parts.metrics["reward_curves"] == whole.metrics["reward_curves"]


@pytest.mark.parametrize("life", [5, 3000])
def test_a_game_that_fails_leaves_a_checkpoint(command, monkeypatch, life):
    monkeypatch.setattr(toy_games.Fragile, "life", life)
    env = "env=toy_games:Fragile-v0"
    said = command("train", env, "train.steps=4096", *SMALL, "hydra.run.dir=run", fails=True).err
    assert "The game crashed." in said and f"resume=run {env}" in said
    assert "Name its game again" in command("train", "resume=run", fails=True).err
    monkeypatch.setattr(toy_games.Fragile, "act", lambda self, sell: (sell, True))
    assert command("train", "resume=run", env, "--json").json["steps"] == 4096


def test_levels_are_evenly_spaced_and_differ_only_in_their_weights(command):
    levels = train(command, "Chase", 8000, "levels=[easy,normal,hard]", "export=[c]")["levels"]
    assert [level["name"] for level in levels] == ["easy", "normal", "hard"]
    assert levels[0]["delay"] > levels[1]["delay"] > levels[2]["delay"] == 0
    measured = [
        command(
            "evaluate",
            f"run/{level['brain']}",
            "--env",
            "toy_games:Chase-v0",
            "--episodes",
            16,
            "--json",
        ).json
        for level in levels
    ]
    lower, upper = np.diff([scores["mean_reward"] for scores in measured])
    assert lower > 5 and lower == pytest.approx(upper, rel=0.25)
    tables = [Path("run", level["weights"]).read_bytes() for level in levels]
    assert tables[2] == next(Path("run").glob("*.weights")).read_bytes()
    assert len({(len(table), table[-8:]) for table in tables}) == 1 and len(set(tables)) == 3

    # A slow player does what a quick one did a little earlier.
    easy, hard = (Brain.load(Path("run", levels[n]["brain"])) for n in (0, 2))
    ramp = np.linspace(-1, 1, 41)[:, None]
    slow = easy.decide_many(easy.replay(ramp)).outputs[20:]
    quick = hard.decide_many(hard.replay(ramp - 0.05 * levels[0]["delay"])).outputs[20:]
    np.testing.assert_allclose(slow, quick, atol=1e-4)
    again = ["env=toy_games:Chase-v0", "from=run", "train.steps=0", "levels=[easy,normal,hard]"]
    assert command("train", *again, "--json").json["levels"][0]["delay"] > 1
    train(command, "Chase", 0)
    assert not Path("run/levels").exists()


def taught_to_open_door_0(command):
    rows = "".join(f"{time},{0 if time < 4 else 1}\n" for time in range(6))
    Path("doors.csv").write_text(f"x0,action\n{rows}")
    command("train", "doors.csv", "model=bpn", "task.actions=[0,1,2,3]", "hydra.run.dir=taught")


def test_the_default_anchor_gives_way_where_the_game_pays_for_it(command, monkeypatch):
    monkeypatch.setattr(history, "_ANCHORS", (1.0, 0.0))  # This game outweighs the usual first.
    taught_to_open_door_0(command)
    play = "train", "env=toy_games:Doors-v0", "from=taught", "train.rollout=256", "train.lr=0.01"
    found = command(*play, "train.steps=60000", "--json").json
    assert found["mean_reward_before"] == 1 and found["mean_reward"] > 10


def test_a_taught_brain_goes_on_in_play_as_far_as_its_anchor_lets_it(command):
    taught_to_open_door_0(command)
    start = ["train", "env=toy_games:Doors-v0", "from=taught", "train.rollout=256", "train.lr=0.01"]
    warming = command(*start, "train.steps=1024", "--json").json
    assert Brain.load("outputs/Doors-v0/latest").name == "doors"
    assert warming["changes"]["changed"] == 0 == warming["updates"]
    held = command(*start, "train.steps=6000", "train.anchor=1", "--json").json
    assert held["mean_reward"] == held["mean_reward_before"] == 1
    free = command(
        *start, "train.steps=6000", "train.anchor=0", "hydra.run.dir=free", "--json"
    ).json
    assert free["mean_reward"] > 10 and free["changes"]["changed"] >= 4
    command("audit", "free", "--report")
    page = Path("free/report.html").read_text("utf-8")
    assert "Decisions that play changed" in page and "was 0, now 3" in page
    assert 'aria-label="The mean reward by steps of learning"' in page

    Path("taught/brain.json").unlink()
    assert command("train", "resume=free", start[1], "train.steps=6256", "--json").json["from"]


@pytest.mark.parametrize("task", [[], ["task.yaml"]], ids=["its own rules", "a task's"])
def test_inputs_are_added_to_a_taught_brain_without_changing_a_decision(command, npc_table, task):
    rules = npc_table.with_suffix(".yaml").read_text().replace("npc_decision.csv", str(npc_table))
    rules = rules.replace("valid_when", "derived: {hurt: change(health)}\nvalid_when")
    Path("task.yaml").write_text(rules)
    command("train", "task.yaml", "train.epochs=100", "train.restarts=1", "hydra.run.dir=taught")
    more = "  distance: {}\n  player_health: {}\n  knife: {type"
    Path("task.yaml").write_text(
        rules.replace("  knife: {type", more)
        .replace("  flee: {}\n", "")
        .replace("actions:", "actions:\n  flee: {}")
    )
    env = "npcbrain/DuelToWin-v0"
    command("train", *task, f"env={env}", "from=taught", "train.steps=0", "hydra.run.dir=run")
    assert {"distance", "player_health"} < set(Brain.load("run").input_names)
    before, after = (
        command("evaluate", brain, "--env", env, "--episodes", 8, "--json").json
        for brain in ("taught", "run")
    )
    assert before == after and sum(share > 0 for share in after["shares"].values()) > 1
    assert command("duel", "simulate", "run", "--games", 1, "--json").json["impossible"] == 0


def test_a_sweep_names_the_brain_with_the_highest_reward(command):
    found = command(
        "train", "env=toy_games:Doors-v0", *SMALL, "-m", "train.steps=0,3000", "--json"
    ).json
    assert found["runs"][1]["score"] > found["runs"][0]["score"]
    assert Path(found["best"]).parent.name == "1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train env=CartPol-v1", "Did you mean: `CartPole`?"),
        ("train env=no_such_module:X-v0", "No module named 'no_such_module'"),
        ("train task.env=toy_games:Rent-v0", "only a registered game"),
        ("train task.env=godot:game", "only a registered game"),
        ("train env=CartPole-v1 task.inputs=[a,b]", "it has 2 inputs (a, b), and the game 4"),
        ("train env=CartPole-v1 task.axes=[push]", "'push' is an axis"),
        ("train env=CartPole-v1 train.momentum=0.5", "no setting train.momentum"),
        ("train env=CartPole-v1 model=risk", "model.name"),
        ("train env=CartPole-v1 --watch", "cannot be used with a game"),
        ("train task=npc_decision train.steps=5", "Name a game with env="),
        ("train env=CartPole-v1 +step=5", "There is no setting step"),
        ("train task=npc_decision +sead=1", "Did you mean 'seed'"),
        ("train task=npc_decision +hydra.rundir=a", "Could not override 'hydra.rundir'"),
        ("train task=npc_decision +env_kwargs.size=4", "Name a game with env="),
        ("train env=CartPole-v1 env_kwargs.size=4", "unexpected keyword argument 'size'"),
        ("train env=godot:game env_kwargs.size=4", "Leave out size"),
        ("train env=godot:game train.envs=4", "whose copies are its agents"),
        ("record --env CartPole-v1 --out a.csv", "no player of its own"),
        ("evaluate brain.json", "--env ENV"),
    ],
)
def test_a_mistake_is_named(command, arguments, message):
    assert message in command(*arguments.split(), fails=True).err
