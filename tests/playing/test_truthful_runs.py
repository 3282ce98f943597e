"""What a run of play says of its brain, what saying it costs, and the forms that games come in."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from toy_games import Toy, game

from npcbrain import Brain
from npcbrain.envs import open_game
from npcbrain.envs.baselines import measure_baselines
from npcbrain.envs.playing import play

SMALL = ["model.hidden=[16]", "train.rollout=512", "train.lr=0.003", "hydra.run.dir=run"]
SAMPLES = Path(__file__).parents[1] / "samples"


@game(max_episode_steps=20)
class Squares(Toy):
    """Even squares pay 1 for action 0, and odd ones for action 1. The other costs 1."""

    action_space = spaces.Discrete(2)
    made, patience = 0, np.inf  # steps, of all copies

    def __init__(self, squares=2, label=""):
        self.observation_space = spaces.Discrete(squares)

    def look(self):
        self.square = int(self.np_random.integers(self.observation_space.n))
        return self.square, {}

    def act(self, action):
        Squares.made += 1
        if Squares.made > Squares.patience:
            raise KeyboardInterrupt
        return 1 if action == self.square % 2 else -1, False


@game(max_episode_steps=20)
class Tempting(Squares):
    """Action 2 is never legal, and would pay 5. The mask is a method, as sb3-contrib wants it."""

    action_space = spaces.Discrete(3)

    def action_masks(self):
        return [True, True, False]

    def act(self, action):
        return (5, False) if action == 2 else super().act(action)


@game(max_episode_steps=20)
class Locked(Squares):
    """sb3-contrib has two flags for a button. The second of these two buttons cannot go down."""

    action_space = spaces.MultiBinary(2)

    def action_masks(self):
        return np.array([True, True, True, False])

    def act(self, buttons):
        return buttons[0] + 5 * buttons[1], False


@game(max_episode_steps=100)
class Corridor(Toy):
    """Sutton and Barto's example 13.1: three cells that look alike, the second with its controls
    swapped. Any fixed action gets -100, a fair coin -12, and the best one -11.66."""

    observation_space, action_space = spaces.Box(0, 1), spaces.Discrete(2)

    def look(self):
        self.cell = self.cell if self.time else 0
        return np.ones(1, "f"), {}

    def act(self, right):
        self.cell = max(0, self.cell + (1 if right != (self.cell == 1) else -1))
        return -1, self.cell == 3


@game(max_episode_steps=4)
class Levers(Toy):
    """The best constant choice moves four of its controls at once."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Dict(
        gear=spaces.Discrete(5), keys=spaces.MultiBinary(3), stick=spaces.Box(-2, 2, (2,))
    )

    def look(self):
        return 0, {}

    def act(self, action):
        x, y = action["stick"]
        return (action["gear"] == 3) + action["keys"] @ [1, -1, 1] + x - abs(y), False


@game()
class Waiting(Squares):
    """Action 1 ends it at a cost of 5. Action 0 costs 1, and it goes on for ever."""

    def act(self, leave):
        return (-5, True) if leave else (-1, False)


@game()
class Endless(Squares):
    """It has no time limit."""


@game(max_episode_steps=20)
class FourValues(Squares):
    def step(self, action):
        return 0, 0.0, False, {}


@game()
class NoSeed(Squares):
    def reset(self):
        return 0


@game()
class NoInfo(Squares):
    def reset(self, seed=None, options=None):
        return 0


def env(name):
    return f"{__name__}:{name}-v0"


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("npcbrain.training.run_folder.report_on", lambda *_: None)
    monkeypatch.setattr(Squares, "made", 0)


def baselines_of(name, steps=8000):
    with open_game(name, 8, 0) as opened:
        return measure_baselines(opened, 200, 0, steps), opened.steps


def test_the_baselines_are_those_of_gymnasiums_own_random_play_and_of_the_best_levers():
    levers = gymnasium.make("Levers-v0")
    levers.action_space.seed(0)
    levers.reset()
    rewards = [levers.unwrapped.step(levers.action_space.sample())[1] for _ in range(2000)]
    baselines, steps = baselines_of(env("Levers"))
    assert baselines.means["random"] == pytest.approx(4 * np.mean(rewards), abs=0.7)
    assert baselines.means["constant"] == 4 * (1 + 2 + 2) and steps <= 8000


@pytest.mark.parametrize(("name", "best"), [("Tempting", 0), ("Locked", 20)])
def test_the_baselines_keep_to_a_mask_that_is_a_method(name, best):
    baselines, _ = baselines_of(env(name))
    assert baselines.means == pytest.approx({"random": best / 2, "constant": best}, abs=1.5)


def test_standing_still_for_ever_costs_no_more_than_the_budget():
    baselines, steps = baselines_of(env("Waiting"))
    assert baselines.means["constant"] == -5 and steps <= 8000


def test_a_run_counts_each_step_and_evaluates_in_a_quarter_of_them(command):
    metrics = command("train", f"env={env('Tempting')}", "train.steps=4096", *SMALL, "--json").json
    assert Squares.made == metrics["steps"] + metrics["evaluation_steps"]
    final = metrics["episodes"] * metrics["mean_steps"]
    assert metrics["evaluation_steps"] - final <= 4096 / 4
    assert metrics["mean_reward"] == 20 and metrics["shares"]["2"] == 0
    assert metrics["verdict"] is None and not metrics["sample"]
    assert metrics["baselines"] == pytest.approx({"random": 0, "constant": 0}, abs=3)


def test_a_brain_that_does_not_beat_a_baseline_is_not_called_trained(command):
    said = command("train", f"env={env('Waiting')}", "train.steps=1024", *SMALL).out
    assert said.startswith(
        "It plays no better than a constant choice: its mean reward is -5, against -5 for always "
        "choosing action 1."
    )
    assert "Trained" not in said


def test_a_game_that_never_ends_is_scored_in_so_many_steps_and_says_so(command):
    metrics = command("train", f"env={env('Endless')}", "train.steps=2048", *SMALL, "--json").json
    assert metrics["mean_reward"] == metrics["cut_at"] == 1000 and metrics["verdict"] is None
    assert metrics["baselines_cut_at"] == {"random": 1000, "constant": 1000}
    assert metrics["evaluation_steps"] < 20_000


@pytest.mark.parametrize("steps", [2048, 16_384], ids=["with no trial", "with one"])
def test_a_brain_draws_where_only_that_gets_out(command, steps):
    name = env("Corridor")
    metrics = command("train", f"env={name}", f"train.steps={steps}", *SMALL, "--json").json
    assert metrics["sample"] and Brain.load("run").record.sample
    assert metrics["baselines"]["constant"] == -100
    first, again = (command("evaluate", "run", "--env", name, "--json").json for _ in range(2))
    assert first == again and first["mean_reward"] == pytest.approx(-12, abs=3)


def test_drawn_play_has_the_shares_of_the_scores(command):
    name = env("Tempting")
    command("train", f"env={name}", "train.steps=1024", "task.sample=true", *SMALL)
    brain = Brain.load("run")
    with open_game(name, 16, 0) as opened:
        played = play(opened, brain, 400, 0)
    odds = np.exp(brain.decide_many([[0]]).logits[0, :2])
    assert 0.55 < (share := odds[0] / odds.sum()) < 0.95
    assert (played.results[played.states[:, 0] == 0] == 0).mean() == pytest.approx(share, abs=0.025)


def test_ctrl_c_saves_the_best_brain_so_far_in_place_of_the_old_one(command, monkeypatch):
    name = f"env={env('Squares')}"
    command("train", name, "train.steps=0", "task.name=old", *SMALL)
    monkeypatch.setattr(Squares, "patience", Squares.made + 6000)
    said = command("train", name, *SMALL, fails=True).err
    assert "The best brain so far is saved in run" in said and "resume=run" in said
    brain = Brain.load("run")
    assert brain.name == "Squares-v0" and not Path("run/metrics.json").exists()
    assert brain.decide_many([[0], [1]]).outputs.tolist() == [0, 1]
    command("audit", "run", "--report")


@pytest.mark.parametrize("plus", ["", "+"])
def test_a_run_keeps_its_games_arguments(command, plus):
    name, label = env("Squares"), r"env_kwargs.label='a \${b}, c'"
    command("train", f"env={name}", f"{plus}env_kwargs.squares=4", label, "train.steps=0", *SMALL)
    resume = "train", f"env={name}", "resume=run", "train.steps=2048"
    assert "cannot be resumed" in command(*resume, "env_kwargs.squares=6", fails=True).err
    assert command(*resume, "--json").json["net"] == "4-16-2"
    command("record", "--env", name, "--brain", "run/brain.json", "--out", "rows.csv")
    assert set(np.loadtxt("rows.csv", delimiter=",", skiprows=1)[:, 1]) == {0, 1, 2, 3}
    scored = command("evaluate", "run", "--env", name, "--env-kwarg", "squares=1", "--json")
    assert "squares=1" in scored.err and "label='a ${b}, c'" in scored.err
    assert scored.json["shares"] == {"0": 1, "1": 0}


@pytest.mark.parametrize("name", ["FourValues", "NoSeed", "NoInfo"])
def test_a_game_of_the_old_gym_is_named_in_one_line(command, name):
    [line] = command("train", f"env={env(name)}", fails=True).err.splitlines()
    assert "old Gym's interface" in line


def test_a_checkpoint_of_the_second_release_resumes(command):
    shutil.copytree(SAMPLES / "v2/played", "run")
    resume = "train", "resume=run", "env=toy_games:Doors-v0", "--json"
    before = Brain.load("run").record.layers
    assert command(*resume).json["mean_reward"] == pytest.approx(12.5, abs=0.4)
    assert Brain.load("run").record.layers == before
    metrics = command(*resume, "train.steps=9216").json
    assert metrics["reward_curves"]["steps"] == [8192, 9216] and metrics["mean_reward"] > 12


def test_a_recording_in_a_godot_project_is_not_left_to_pass_for_a_translation(command):
    Path("project.godot").touch()
    command("record", "--env", "toy_games:Doors-v0", "--out", "own.csv", "--episodes", 1)
    assert 'importer="keep"' in Path("own.csv.import").read_text()
