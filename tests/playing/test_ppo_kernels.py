"""The fused path against autograd and torch's Adam, and the policy against the brain."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from npcbrain.envs.game import open_game
from npcbrain.tasks.task import make_task
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.ppo import AutogradPpo, Batch, Ppo
from npcbrain.training.reinforce.rollout import Explorer, advantages
from npcbrain.training.reinforce.settings import PlayModel
from npcbrain.training.reinforce.start import fresh_start

RULES = {
    "name": "cockpit",
    "groups": {"gear": {"a": {}, "b": {"requires": "x0 > 5000"}, "c": {}}, "side": ["l", "r"]},
    "buttons": {"horn": {"requires": "x0 > 4500", "threshold": 0.3}},
    "always": [{"when": "x0 > 5600", "then": ["l", "horn"]}],
    "derived": {"trend": "change(x0)", "quiet": "since(horn)"},
}


def explored(activation, hidden):
    """A policy with opinions, and a rollout of it."""
    random = np.random.default_rng(0)
    with open_game("toy_games:Cockpit-v0", 8, 0) as game:
        model = PlayModel(name="mlp", hidden=hidden, activation=activation, max_weights=None)
        start = fresh_start(make_task(RULES), game, model)
        values = [
            s.model_copy(update={"max": 9}) if s.name == "quiet" else s for s in start.record.values
        ]
        policy = Policy(start.record.with_values(values), start.fixed, 0)
        policy.actor.randomise(random, 1.5)
        for _, bias in policy.actor.layers():
            bias[:] = random.normal(0, 0.3, len(bias))
        policy.actor.extra[:] = -0.4
        policy.observe(np.concatenate(Explorer(game, policy, random).collect(50).states))
        return policy, Explorer(game, policy, random).collect(12)


@pytest.mark.parametrize("hidden", [(), (5,), (33, 20)])
@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_kernels_give_the_gradients_of_autograd(activation, hidden):
    policy, rollout = explored(activation, hidden)
    random = np.random.default_rng(1)
    settings = SimpleNamespace(batch_size=96, ratio_clip=0.2, entropy=0.3)
    engines = [kind(policy, settings, np.random.default_rng(2)) for kind in (Ppo, AutogradPpo)]
    gains = random.normal(size=96).astype("f")
    batch = Batch(
        *map(np.concatenate, (rollout.features, rollout.open, rollout.taken)), gains, gains
    )
    assert 0.5 < batch.open.mean() < 0.95
    earlier = engines[0].chances(batch) + random.normal(0, 0.3, 96).astype("f")  # Half are clipped.
    earlier[::7] = np.nan  # anchors
    found = []
    for engine in engines:
        chances = engine.actor_gradient(batch._replace(earlier=earlier))
        engine.critic_gradient(batch.features, gains)
        found.append((chances, policy.actor.gradient.copy(), engine.critic.gradient))
    for fused, reference in zip(*found, strict=True):
        assert np.abs(reference).max() > 0.01
        np.testing.assert_allclose(fused, reference, rtol=1e-3, atol=1e-5)


def test_the_optimiser_is_torchs_adam_after_clipping():
    net, random = Mlp([3, 2], True), np.random.default_rng(0)
    twin = torch.zeros(len(net.weights), requires_grad=True)
    adam = torch.optim.Adam([twin], lr=0.01, eps=1e-5)
    for size in (1, 0.001, 0.1, 0.01):
        net.gradient[:] = random.normal(0, size, len(net.weights))
        twin.grad = torch.tensor(net.gradient)
        torch.nn.utils.clip_grad_norm_([twin], 0.5)
        adam.step()
        net.descend(0.01)
    np.testing.assert_allclose(net.weights, twin.detach(), atol=1e-6)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_without_noise_the_policy_decides_as_the_saved_brain_and_can_load_it(activation):
    policy, rollout = explored(activation, (9, 7))
    states = np.concatenate(rollout.states)
    policy.observe(states)
    brain, before = policy.to_brain(), policy.actor.weights.copy()
    tried = policy.explore(states, None, np.zeros((len(states), 7), "f"))
    np.testing.assert_allclose(tried.results, brain.decide_many(states).outputs, atol=1e-4)
    policy.load([layer.arrays() for layer in brain.record.layers])
    np.testing.assert_allclose(policy.actor.weights, before, atol=1e-5)


def test_advantages_are_the_weighted_sums_of_their_definition():
    random = np.random.default_rng(0)
    ended = random.random((30, 3)) < 0.2
    truncated = ended & (random.random((30, 3)) < 0.5)
    rewards, values, last = random.normal(size=(3, 31, 3))
    rollout = SimpleNamespace(rewards=rewards[:30], ended=ended, truncated=truncated, live=True)
    found = advantages(rollout, values, last[:30][truncated], 0.9, 0.8)
    for first, copy in np.ndindex(30, 3):
        total = 0
        for step in range(first, 30):
            future = (
                last[step, copy] * truncated[step, copy]
                if ended[step, copy]
                else values[step + 1, copy]
            )
            total += 0.72 ** (step - first) * (
                rewards[step, copy] + 0.9 * future - values[step, copy]
            )
            if ended[step, copy]:
                break
        assert found[first, copy] == pytest.approx(total)
