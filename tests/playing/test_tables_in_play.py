"""A designer's table in play: its rows hold in every step, and the net learns what they leave."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from toy_games import Toy, game

from npcbrain import Brain

SMALL = ["model.hidden=[16]", "train.rollout=512", "train.lr=0.003"]
ENV = f"{__name__}:Stall-v0"
WAIT, BUY, SELL, SHOUT = range(4)


@game(max_episode_steps=20)
class Stall(Toy):
    """Buying pays below a price of 5, and selling from 5 on. Shouting would pay most."""

    metadata = {  # noqa: RUF012
        "render_modes": [],
        "input_names": ["price", "crowd"],
        "action_names": ["wait", "buy", "sell", "shout"],
    }
    observation_space = spaces.Tuple([spaces.Box(0, 10), spaces.MultiDiscrete([4])])
    action_space = spaces.Discrete(4)
    episodes = []  # noqa: RUF012 (of all copies: for each step its price, crowd and action)

    def look(self):
        if not self.time:
            self.steps = []
            Stall.episodes.append(self.steps)
        self.price, self.crowd = (
            np.float32(self.np_random.uniform(0, 10)),
            self.np_random.integers(4),
        )
        return (np.float32([self.price]), np.array([self.crowd])), {}

    def act(self, action):
        self.steps.append((self.price, self.crowd, action))
        return 3 if action == SHOUT else int(action == (BUY if self.price < 5 else SELL)), False


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr("npcbrain.training.run_folder.report_on", lambda *_: None)
    monkeypatch.setattr(Stall, "episodes", [])


def write(rows, task=""):
    Path("stall.csv").write_text("price,crowd,action\n" + rows.replace("; ", "\n"))
    Path("stall.yaml").write_text(f"data: stall.csv\n{task}")


def play(command, *more, out="run"):
    return command("train", f"env={ENV}", *more, f"hydra.run.dir={out}", "--json").json


def steps():
    return np.array([step for episode in Stall.episodes for step in episode]).T


OPEN = "*,0,wait; *,1,shout 25%/wait 75%; *,*,buy/sell"


def test_the_net_learns_the_open_cell_and_beats_each_fixed_choice(command):
    write(OPEN)
    metrics = play(command, "stall.yaml", "train.steps=8192", *SMALL)
    _, crowd, action = steps()
    assert set(action[crowd == 0]) == {WAIT} and set(action[crowd > 1]) == {BUY, SELL}
    assert set(action[crowd == 1]) == {WAIT, SHOUT}
    assert (action[crowd == 1] == SHOUT).mean() == pytest.approx(0.25, abs=0.02)

    shouting = 5 * 0.25 * 3
    assert metrics["mean_reward"] == pytest.approx(shouting + 10, abs=0.7)
    assert metrics["baselines"] == pytest.approx(
        dict.fromkeys(["random", "constant"], shouting + 5), abs=0.7
    )
    assert metrics["constant_choice"] in ("buy in line 4", "sell in line 4")
    assert metrics["verdict"] is None and metrics["net_share"] == pytest.approx(0.5, abs=0.03)
    decisions = [Brain.load("run").spawn().decide(price=price, crowd=3) for price in (2, 8)]
    assert [(made.action, made.row) for made in decisions] == [("buy", 4), ("sell", 4)]
    more = command("train", "resume=run", f"env={ENV}", "train.steps=9216", "--json").json
    assert more["reward_curves"]["steps"] == [8192, 9216]
    Path("stall.csv").write_text(Path("stall.csv").read_text().replace("0,wait", "0,shout"))
    assert "cannot be resumed" in command("train", "resume=run", f"env={ENV}", fails=True).err


def test_durations_cooldowns_and_expectations_hold_in_every_step(command):
    task = """actions: {wait: {}, buy: {}, sell: {lasts: 3}, shout: {cooldown: 4}}
expectations: [{when: price > 8, never: buy}]"""
    write("*,0,shout; *,*,buy/sell", task)
    play(command, "stall.yaml", "train.steps=2048", *SMALL)
    price, _, action = steps()
    assert BUY in action and BUY not in action[price > 8] and WAIT not in action
    for episode in Stall.episodes:
        text = "".join("wbs!"[action] for _, _, action in episode)
        assert "s" not in text.replace("sss", "-").rstrip("s")
        assert all(len(gap) >= 4 for gap in text.split("!")[1:-1])


@pytest.mark.parametrize("task", ["", "sample: true"])
def test_evaluate_and_record_roll_the_dice_of_a_character_with_the_episodes_seed(command, task):
    write(OPEN, task)
    play(command, "stall.yaml", "train.steps=0", *SMALL)
    env, rewards, actions = gymnasium.make(ENV), [], []
    for seed in range(7, 12):
        character, (seen, _) = Brain.load("run").spawn(seed=seed), env.reset(seed=seed)
        rewards.append(0)
        for _ in range(20):
            made = character.decide(np.concatenate(seen))
            seen, reward, *_ = env.step(made.index)
            rewards[-1] += reward
            actions.append(made.action)
    how = "--env", ENV, "--episodes", 5, "--seed", 7
    assert command("evaluate", "run", *how, "--json").json["rewards"] == rewards
    command("record", "--brain", "run", "--out", "rows.csv", *how)
    assert [line.split(",")[-1] for line in Path("rows.csv").read_text().split()[1:]] == actions


def test_a_table_that_leaves_nothing_open_is_distilled_and_then_improved(command):
    write("<3,*,buy; *,*,sell", "actions: [wait, buy, sell, shout]")
    command("train", "stall.yaml", "hydra.run.dir=table")
    assert not Brain.load("table").record.layers
    distilled = play(command, "from=table", "train.steps=0")
    net = Brain.load("run")
    assert not net.record.rows and distilled["agreement"] > 0.99
    assert [net.decide(price=price, crowd=0).action for price in (2.9, 3.1)] == ["buy", "sell"]
    assert distilled["baselines"]["table"] == pytest.approx(16, abs=0.5)
    said = command("train", f"env={ENV}", "from=table", "train.steps=16384", "train.anchor=0").out
    assert "agree" in said and Brain.load("outputs/Stall-v0/latest").name == "stall"
    scores = command("evaluate", "outputs/Stall-v0/latest", "--env", ENV, "--json").json
    assert scores["mean_reward"] > 17


def test_examples_teach_the_open_cell_before_play_and_an_edited_table_keeps_the_net(command):
    write("*,0,wait; *,*,buy/sell", "examples: seen.csv")
    rows = "".join(f"{n / 10},{n % 4},{'buy' if n < 50 else 'sell'}\n" for n in range(100))
    Path("seen.csv").write_text(f"price,crowd,action\n{rows}")
    assert play(command, "stall.yaml", "train.steps=0")["mean_reward"] > 14
    write("*,0,shout; *,*,buy/sell")
    edited = play(command, "stall.yaml", "from=run", "train.steps=0", out="edited")
    assert edited["mean_reward"] > 29 and edited["mean_reward_before"] < 16


def test_a_table_with_a_net_that_guesses_begins_afresh_and_may_have_levels(command, monkeypatch):
    monkeypatch.setattr("npcbrain.training.reinforce.levels._STEPS", 1)
    write("*,0,wait; *,*,buy/sell", "inputs: {price: {type: float, min: 0, max: 10}, crowd: {}}")
    command("train", "stall.yaml", "task.actions=[wait,buy,sell,shout]", "hydra.run.dir=table")
    metrics = play(command, "from=table", "train.steps=8192", "levels=[easy,hard]")
    easy, hard = (level["mean_reward"] for level in metrics["levels"])
    assert easy + 2 < hard and hard > 14 and metrics["mean_reward_before"] is None
    _, crowd, action = steps()
    assert set(action[crowd == 0]) == {WAIT}


def test_a_run_says_so_where_the_net_never_had_a_choice(command):
    write(">10,*,buy/sell; *,*,wait")
    assert (
        "The rows decided every step"
        in play(command, "stall.yaml", "train.steps=512")["warnings"][0]
    )
