"""The replay learner's kernels against autograd, its rows, and whole runs."""

from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from test_ppo_kernels import RULES
from torch.nn.functional import layer_norm, linear

from npcbrain import Brain
from npcbrain.envs import open_game
from npcbrain.tasks.task import make_task
from npcbrain.training.engines import replay_kernels as kernels
from npcbrain.training.reinforce import experience
from npcbrain.training.reinforce.history import PlayHistory
from npcbrain.training.reinforce.replay import BATCH, Replay, Rule
from npcbrain.training.reinforce.settings import make_play_settings
from npcbrain.training.reinforce.start import find_start

RULE = Rule(0.9, 0.3, 2.0, 0.7, 1e-3, 1e-3)
REPLAY = "train.learner=replay"


def learner_after(name, fields, turns):
    config = yaml.safe_load((Path(__file__).parents[2] / "conf/play/ppo.yaml").read_bytes())
    model = {"name": "mlp", "hidden": [20, 9], "activation": "relu", "max_weights": None}
    config |= {"seed": 0, "export": [], "model": model}
    config["train"] |= {"engine": "auto", "updates": 1e-9}
    settings = make_play_settings(config | {"trainer": {"accelerator": "cpu", "devices": 1}})
    random, history = np.random.default_rng(0), PlayHistory()
    with open_game(f"toy_games:{name}-v0", 8, 0) as game:
        learner = Replay(
            find_start(make_task(fields), game, settings, None, None), settings, random
        )
        learner.begin_round(game, history, random)
        for _ in range(turns):
            learner.step(history, np.inf, 0)
    return learner


class Reference:
    """The same losses in torch, with two sets of actions, a button and an axis."""

    def __init__(self):
        self.learner = learner = learner_after("Cockpit", RULES | {"derived": {}}, 20)
        random = np.random.default_rng(1)
        for net in (learner.policy.actor, *learner.critics):
            net.randomise(random, 1.5)
            for _, bias in net.layers():
                bias[:] = random.normal(0, 0.3, len(bias))
        learner.policy.actor.layers()[-1][0][-1] *= 8  # so that the axis passes its ends
        learner.slow[:] = [0.8 * critic.weights for critic in learner.critics]
        self.kept = kept = learner.experience
        self.rows = kept.draw(random, 1, BATCH)[0]
        self.noise = random.normal(0, 0.3, (BATCH, 1)).astype("f")
        self.given = learner.nets, kept.steps, learner.head, learner.room, self.rows

    def seen(self, rows):
        features = self.kept.features[rows, : self.learner.policy.actor.inputs]
        return torch.tensor(features), torch.tensor(self.kept.open[rows])

    def acted(self, flat, x):
        for number, layer in enumerate(self.learner.policy.actor.layers(flat)):
            x = linear(x.relu() if number else x, *layer)
        return x

    def judged(self, flat, x, axis):
        *hidden, last = self.learner.critics[0].layers(flat)
        x = torch.cat([x, axis], 1)
        for layer in hidden:
            x = layer_norm(linear(x, *layer), [64]).relu()
        return linear(x, *last)

    def chances(self, logits, open_):
        sets = [logits[:, own].masked_fill(~open_[:, own], -1e9) for own in (slice(3), slice(3, 5))]
        found = [*(own.softmax(1) for own in sets), logits[:, 5:6].sigmoid()]
        return torch.cat(found, 1) * open_[:, :6]

    def noisy(self, said):
        return (said[:, 6:].clamp(-1, 1) + torch.tensor(self.noise)).clamp(-1, 1)


@pytest.fixture(scope="module")
def own():
    return Reference()


def test_a_target_is_three_rewards_and_then_what_the_slow_critics_expect(own):
    gains, shares, later = [], [], []
    for row in own.rows:
        rewards = []
        while len(rewards) < 3 and own.kept.following[row] >= 0:
            rewards, row = [*rewards, own.kept.rewards[row]], own.kept.following[row]
        gains.append(sum(reward * 0.9**n for n, reward in enumerate(rewards)))
        shares.append(0.9 ** len(rewards))
        later.append(row)
    x, open_ = own.seen(later)
    said = own.acted(torch.tensor(own.learner.policy.actor.weights), x)
    judged = (own.judged(torch.tensor(slow), x, own.noisy(said)) for slow in own.learner.slow)
    a, b = ((q[:, :6] * own.chances(said, open_)).sum(1) + q[:, 6] for q in judged)
    ahead = 0.3 + 2 * (0.6 * (a + b) / 2 + 0.4 * torch.minimum(a, b)).numpy()
    found = kernels.find_targets(*own.given, own.noise, RULE)
    assert len(set(shares)) == 3 and not open_.all()
    assert found == pytest.approx(gains + shares * ahead, abs=1e-4)


def test_the_critics_gradients_are_autograds(own):
    targets = np.random.default_rng(2).normal(size=BATCH)
    kernels.critic_gradients(*own.given, targets)
    (x, open_), taken = own.seen(own.rows), torch.tensor(own.kept.taken[own.rows])
    for critic in own.learner.critics:
        flat = torch.tensor(critic.weights, requires_grad=True)
        said = own.judged(flat, x, taken[:, 6:].clamp(-1, 1))
        errors = (said[:, :6] * (taken * open_)[:, :6]).sum(1) + said[:, 6] - torch.tensor(targets)
        wanted = torch.autograd.grad((errors**2).mean() / 2, flat)[0].numpy()
        assert np.abs(wanted).max() > 0.01
        assert critic.gradient == pytest.approx(wanted, rel=1e-3, abs=1e-5)


def test_the_actors_gradient_is_autograds(own):
    kernels.actor_gradient(*own.given, own.noise, RULE, 1)
    actor, (x, open_) = own.learner.policy.actor, own.seen(own.rows)
    flat = torch.tensor(actor.weights, requires_grad=True)
    said = own.acted(flat, x)
    chances, axis, tried = own.chances(said, open_), said[:, 6:], own.noisy(said).detach()
    gains = own.judged(torch.tensor(own.learner.critics[1].weights), x, tried.requires_grad_())
    worth = (gains[:, :6] * chances.detach()).sum() + gains[:, 6].sum()
    slopes = torch.autograd.grad(worth, tried)[0]
    slopes = slopes / slopes.square().mean().sqrt() * ((axis.abs() <= 1) | (slopes * axis < 0))
    wanted = own.chances(gains.detach() / RULE.temperature, open_)
    loss = -(wanted * (chances + 1e-30).log()).sum()
    loss -= ((1 - wanted[:, 5]) * (1 - chances[:, 5]).log()).sum()
    loss += (-slopes * axis + RULE.spring * axis**2 / 2 + (axis.abs() - 1).relu() ** 2 / 2).sum()
    expected = torch.autograd.grad(loss / BATCH, flat)[0].numpy()
    assert 0 < (axis.abs() > 1).sum() < BATCH
    assert actor.gradient == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("room", [1 << 15, 400])
def test_each_row_leads_to_the_next_moment_also_after_the_older_half_has_gone(monkeypatch, room):
    """A door's observation is the time, and an episode is cut off at 5."""
    monkeypatch.setattr(experience, "_ROWS", (room, room))
    kept = learner_after("Doors", {"name": "doors"}, 30).experience
    times, following = kept.states[: kept.count, 0], kept.following[: kept.count]
    assert (times[following[following >= 0]] == times[following >= 0] + 1).all()
    assert (following[times == 5] == kernels.UNKNOWN).all() and (following >= 0).mean() > 0.6
    assert (kept.count > 960) == (room > 400)


def test_it_learns_every_kind_of_output_and_goes_on_from_a_brain(command):
    play = "train", "env=toy_games:Cockpit-v0", REPLAY, "--json"
    found = command(*play, "train.steps=3000").json
    assert found["learner"] == "replay" and found["mean_reward"] > 0.93
    on = command(*play, "train.steps=3000", f"from={found['folder']}").json
    assert on["mean_reward"] > 0.93 and on["updates"]


def test_it_keeps_to_a_games_mask(command):
    found = command("train", "env=toy_games:Doors-v0", REPLAY, "train.steps=1500", "--json").json
    best = command("train", "env=toy_games:Doors-v0", "train.steps=10000", "--json").json
    assert found["mean_reward"] == pytest.approx(best["mean_reward"], abs=0.5)


def test_axes_take_it_unless_a_setting_is_ppos_and_a_run_resumes_to_the_same_brain(command):
    play = "train", "env=Pendulum-v1", "--json"
    assert command(*play, "train.steps=64", "train.gae=0.9").json["learner"] == "ppo"
    whole = command(*play, "train.steps=4000", "hydra.run.dir=whole").json
    assert whole["learner"] == "replay" and whole["mean_reward"] > -300
    command(*play, f"train.steps={whole['reward_curves']['steps'][0]:.0f}", "hydra.run.dir=half")
    command("train", "resume=half", "train.steps=4000")
    assert Brain.load("half").record.layers == Brain.load("whole").record.layers
