"""Gymnasium's `Sequence`, and an action that is an item's index."""

from pathlib import Path

import numpy as np
import pytest
from toy_games import collected

from npcbrain import Brain
from npcbrain.brain.pooling import Layout, Pooling
from npcbrain.envs import open_game
from npcbrain.envs.outline import outline, with_zero_net
from npcbrain.tasks.task import make_task
from npcbrain.training.reinforce.losses import AutogradLosses, Batch, Losses
from npcbrain.training.reinforce.policy import Policy

MARKET = "toy_games:Market-v0"


@pytest.mark.parametrize("summed", [0, 4])
def test_the_kernels_give_the_gradients_of_autograd(summed):
    random = np.random.default_rng(0)
    with open_game(MARKET, 8, 0) as game:
        record = outline(make_task({"name": "buyer"}), game)
        record = with_zero_net(record, (9,), "relu", Pooling(Layout(record), (20, 9), summed))
        policy = Policy(record, np.zeros(len(record.values), bool))
        policy.actor.randomise(random, 1.0)
        policy.observe(np.concatenate(collected(game, policy, random, 50).states))
        rollout = collected(game, policy, random, 12)
    critic, gains = policy.actor.critic([20]), random.normal(size=96).astype("f")
    critic.randomise(random, 1.0)
    batch = Batch(
        *map(np.concatenate, (rollout.features, rollout.open, rollout.taken)), gains, gains
    )
    earlier = Losses().log_probabilities(policy, policy.actor(batch.features), batch)[0]
    found = []
    for losses in (Losses(0.2, 0.3), AutogradLosses(0.2, 0.3)):
        losses.actor_gradient(policy, batch._replace(earlier=earlier + 0.1))
        losses.critic_gradient(critic, batch.features, gains)
        found.append((policy.actor.gradient.copy(), critic.gradient.copy()))
    for fused, reference in zip(*found, strict=True):
        assert np.abs(reference).max() > 0.01
        np.testing.assert_allclose(fused, reference, rtol=1e-3, atol=1e-5)


def test_play_learns_a_pick_and_resumes(command):
    command("train", f"env={MARKET}", "train.steps=12000", "hydra.run.dir=run")
    brain = Brain.load("run")
    offers = [{"price": 0.8, "worth": 0.9}, {"price": 0.1, "worth": 0.6}]
    assert brain.decide(offers=offers).picks == {"buy": 1}
    assert brain.decide(offers=[]).picks == {"buy": None}
    assert command("evaluate", "run", "--env", MARKET, "--json").json["mean_reward"] > 1.1
    command("train", "resume=run", f"env={MARKET}", "train.steps=14000")
    assert command("evaluate", "run", "--env", MARKET, "--json").json["mean_reward"] > 1.1


def test_an_exact_pick_is_recorded_cloned_and_played_on(command):
    fields = "{price: {type: float, min: 0, max: 1}, worth: {type: float, min: 0, max: 1}}"
    task = f"inputs: {{offers: {{max: 6, of: {fields}}}}}\n"
    Path("best.yaml").write_text(task + "picks: {buy: {of: offers, most: worth - price}}")
    command("train", "best.yaml")
    options = "--env", MARKET, "--episodes", 100, "--json"
    best = command("record", "--brain", "outputs/best/latest", "--out", "best_play.csv", *options)
    sizes = "model.items=[16,8]", "model.hidden=[8]", "model.pool=max", "train.restarts=1"
    command("train", "best_play.csv", *sizes, "train.l1=0", "train.weight_decay=0.0001")
    earlier = "from=outputs/best_play/latest"
    command("train", f"env={MARKET}", earlier, "train.steps=2000", "hydra.run.dir=on")
    for brain in ("outputs/best_play/latest", "on"):
        reward = command("evaluate", brain, *options).json["mean_reward"]
        assert 1.1 < 0.95 * best.json["mean_reward"] < reward <= best.json["mean_reward"]
