"""The fused path against autograd, and the policy against the brain."""

from types import SimpleNamespace

import numpy as np
import pytest
from toy_games import collected

from npcbrain import Brain
from npcbrain.envs import open_game
from npcbrain.envs.outline import outline, with_zero_net
from npcbrain.envs.playing import Characters
from npcbrain.tasks.task import make_task
from npcbrain.training.reinforce.losses import AutogradLosses, Batch, Losses
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.rollout import advantages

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
        record = with_zero_net(outline(make_task(RULES), game), hidden, activation)
        values = [
            s.model_copy(update={"max": 9}) if s.name == "quiet" else s for s in record.values
        ]
        policy = Policy(record.with_values(values), np.zeros(len(values), bool))
        policy.actor.randomise(random, 1.5)
        for _, bias in policy.actor.layers():
            bias[:] = random.normal(0, 0.3, len(bias))
        policy.log_std[:] = -0.4
        policy.observe(np.concatenate(collected(game, policy, random, 50).states))
        return policy, collected(game, policy, random, 12)


@pytest.mark.parametrize("hidden", [(), (5,), (33, 20)])
@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_the_kernels_give_the_gradients_of_autograd(activation, hidden):
    policy, rollout = explored(activation, hidden)
    random = np.random.default_rng(1)
    critic = Mlp([policy.actor.sizes[0], 20, 1], True)
    critic.randomise(random, 1.0)
    gains = random.normal(size=96).astype("f")
    batch = Batch(
        *map(np.concatenate, (rollout.features, rollout.open, rollout.taken)), gains, gains
    )
    assert 0.5 < batch.open.mean() < 0.95
    earlier = Losses().log_probabilities(policy, policy.actor(batch.features), batch)[0]
    earlier += random.normal(0, 0.3, 96).astype("f")  # Half are clipped.
    earlier[::7] = np.nan  # anchors
    found = []
    for losses in (Losses(0.2, 0.3), AutogradLosses(0.2, 0.3)):
        chances = losses.actor_gradient(policy, batch._replace(earlier=earlier))
        losses.critic_gradient(critic, batch.features, gains)
        found.append((chances, policy.actor.gradient.copy(), critic.gradient.copy()))
    for fused, reference in zip(*found, strict=True):
        assert np.abs(reference).max() > 0.01
        np.testing.assert_allclose(fused, reference, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_without_noise_the_policy_decides_as_the_saved_brain_and_can_load_it(activation):
    policy, rollout = explored(activation, (9, 7))
    states = np.concatenate(rollout.states)
    policy.observe(states)
    record, sample = policy.to_record(), policy.sample(states, None, 0)
    results = Characters(record, len(states)).act(states, sample.ruled, sample.results)
    np.testing.assert_allclose(results, Brain(record).decide_many(states).outputs, atol=1e-4)
    loaded = Policy(record, np.ones(len(record.values), bool))
    for ours, theirs in zip(policy.actor.layers(), loaded.actor.layers(), strict=True):
        np.testing.assert_allclose(np.column_stack(ours), np.column_stack(theirs), atol=1e-5)


def test_advantages_are_the_weighted_sums_of_their_definition():
    random = np.random.default_rng(0)
    ended = random.random((30, 3)) < 0.2
    truncated = ended & (random.random((30, 3)) < 0.5)
    rewards, values, last = random.normal(size=(3, 31, 3))
    chose = random.random((31, 3)) < 0.7
    rollout = SimpleNamespace(
        rewards=rewards[:30], ended=ended, truncated=truncated, chose=chose[:30]
    )
    found = advantages(rollout, values, last[:30][truncated], 0.9, 0.8)
    for first, copy in np.ndindex(30, 3):
        total = 0
        for step in range(first, 30):
            future = (
                last[step, copy] * truncated[step, copy]
                if ended[step, copy]
                else values[step + 1, copy]
            )
            total += (
                0.9 ** (step - first)
                * 0.8 ** chose[first + 1 : step + 1, copy].sum()
                * (rewards[step, copy] + 0.9 * future - values[step, copy])
            )
            if ended[step, copy]:
                break
        assert found[first, copy] == pytest.approx(total)
