"""PPO's two losses and their gradients: written out for the batch kernels, and by autograd."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Bernoulli, Categorical, Normal

from npcbrain.brain.fields import Flags, Floats
from npcbrain.brain.pooling import BARRED
from npcbrain.nets.pooled import logits_by
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.policy import Policy


class Batch(NamedTuple):
    features: Floats  # [rows, padded features]
    open: Flags  # [rows, outputs]
    taken: Floats  # [rows, outputs]
    # [rows]: the log probability when it was taken. With NaN the row is simply imitated, and its
    # advantage is its weight.
    earlier: Floats
    advantages: Floats


# Each distribution gives three arrays like the logits `z`: the terms of the log probability, less
# a constant; their slopes; and the slopes of the entropy.


def _categorical(z: Floats, free: Flags, taken: Floats, log_std: Floats) -> tuple[Any, Any, Any]:
    z, taken = np.where(free, z, BARRED), taken * free
    z -= z.max(axis=1, keepdims=True)
    log_p = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
    p = np.exp(log_p)
    entropy = -(p * log_p).sum(axis=1, keepdims=True)
    return taken * log_p, taken - p * taken.sum(axis=1, keepdims=True), -p * (log_p + entropy)


def _bernoulli(z: Floats, free: Flags, taken: Floats, log_std: Floats) -> tuple[Any, Any, Any]:
    soft = np.logaddexp(0, z)
    p = np.exp(z - soft)
    return free * (taken * z - soft), free * (taken - p), free * z * p * (p - 1)


def _normal(z: Floats, free: Flags, taken: Floats, log_std: Floats) -> tuple[Any, Any, Any]:
    off = (taken - z) / np.exp(log_std)
    return free * (-0.5 * off * off - log_std), free * off / np.exp(log_std), 0


_DISTRIBUTIONS = {"categorical": _categorical, "bernoulli": _bernoulli, "normal": _normal}


class Losses:
    """`clip` is PPO's, and `entropy` the weight of that of actions and buttons."""

    def __init__(self, clip: float = 0, entropy: float = 0) -> None:
        self.clip, self.entropy = clip, entropy

    def log_probabilities(self, policy: Policy, logits: Floats, batch: Batch) -> tuple[Any, ...]:
        """[rows]; and the slopes [rows, outputs] of those and of the entropy."""
        terms = np.empty((3, *batch.open.shape), np.float32)
        for _, head, own, _ in policy.parts:
            given = logits[:, own], batch.open[:, own], batch.taken[:, own], policy.log_std[own]
            terms[0, :, own], terms[1, :, own], terms[2, :, own] = _DISTRIBUTIONS[
                head.distribution
            ](*given)
        return terms[0].sum(axis=1), terms[1], terms[2]

    def actor_gradient(self, policy: Policy, batch: Batch) -> Floats:
        """Fills the actor's gradient, and gives the rows' log probabilities."""
        actor, (rows, outputs) = policy.actor, batch.open.shape
        log_p, slopes, unsure = self.log_probabilities(policy, actor.forward(batch.features), batch)
        played, gains = ~np.isnan(batch.earlier), batch.advantages
        ratio = np.where(played, np.exp(np.minimum(log_p - batch.earlier, 20)), 1)
        clipped = np.where(gains > 0, ratio > 1 + self.clip, ratio < 1 - self.clip)
        pull = np.where(clipped, 0, -gains * ratio / rows)
        bonus = played * np.float32(self.entropy / rows)
        actor.deltas[:rows, :outputs] = pull[:, None] * slopes - bonus[:, None] * unsure
        actor.backward(batch.features)
        if policy.is_axis.any():  # An anchor pulls at an axis, and not at its spread.
            widening = ((slopes * np.exp(policy.log_std)) ** 2 - 1) * (batch.open & policy.is_axis)
            actor.extra_gradient[:outputs] = (pull * played) @ widening
        return np.asarray(log_p)

    def critic_gradient(self, critic: Mlp, features: Floats, targets: Floats) -> None:
        errors = critic.forward(features)[:, 0] - targets
        critic.deltas[: len(errors), 0] = errors / len(errors)
        critic.backward(features)


class AutogradLosses(Losses):
    """The reference."""

    def actor_gradient(self, policy: Policy, batch: Batch) -> Floats:
        actor = policy.actor
        flat = torch.tensor(actor.weights, requires_grad=True)
        logits, log_std = _outputs(actor, flat, batch.features), flat[-len(actor.extra) :]
        open_, taken, earlier, gains = map(torch.from_numpy, batch[1:])
        played = ~earlier.isnan()
        log_p, entropy = torch.zeros(2, len(taken))
        for _, head, own, _ in policy.parts:
            z, free, done = logits[:, own], open_[:, own], taken[:, own]
            if head.exclusive:
                choice = Categorical(logits=z.masked_fill(~free, BARRED))
                log_p = log_p + (choice.logits * done * free).sum(dim=1)
                entropy = entropy + choice.entropy()
            elif head.discrete:
                log_p = log_p + (Bernoulli(logits=z).log_prob(done) * free).sum(dim=1)
                entropy = entropy + (Bernoulli(logits=z).entropy() * free).sum(dim=1)
            else:
                spread = torch.where(played[:, None], log_std[own], log_std[own].detach()).exp()
                density = Normal(z, spread).log_prob(done) + 0.5 * np.log(2 * np.pi)
                log_p = log_p + (density * free).sum(dim=1)
        ratio = (log_p - earlier.nan_to_num()).clamp(max=20).exp()
        clipped = torch.minimum(ratio * gains, ratio.clamp(1 - self.clip, 1 + self.clip) * gains)
        aim = torch.where(played, clipped + self.entropy * entropy, gains * log_p)
        actor.gradient[:] = torch.autograd.grad(-aim.mean(), flat)[0].numpy()
        return np.asarray(log_p.detach())

    def critic_gradient(self, critic: Mlp, features: Floats, targets: Floats) -> None:
        flat = torch.tensor(critic.weights, requires_grad=True)
        errors = _outputs(critic, flat, features)[:, 0] - torch.from_numpy(targets)
        critic.gradient[:] = torch.autograd.grad(0.5 * (errors**2).mean(), flat)[0].numpy()


def _outputs(net: Mlp, flat: Tensor, features: Floats) -> Tensor:
    hidden = [torch.relu if net.relu else torch.tanh] * (len(net.sizes) - 2)
    x = torch.from_numpy(features[:, : net.inputs])
    return logits_by(net.layers(flat), hidden, x, net.pooling)
