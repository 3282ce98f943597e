"""Proximal policy optimisation (Schulman et al., 2017): the updates from one rollout."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Bernoulli, Categorical, Normal

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.training.engines.simd import LANES
from npcbrain.training.reinforce import kernels
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.rollout import Rollout, advantages
from npcbrain.training.reinforce.settings import PlayTrain

_CRITIC = (64, 64)
_FOLLOWING = 0.1  # how far each rollout moves the critic's units
_FAR = 0.03  # The policy's passes end once it has moved this far, by the KL divergence.
_ANCHORS = 0.25  # rows of a taught brain, for each row of play
_IMITATION_RATE, _IMITATION_BATCH = 0.01, 256
_LOG_STD = (-5.0, 0.5)


class Batch(NamedTuple):
    """As `kernels.judge` describes it."""

    features: Floats
    open: Flags
    taken: Floats
    earlier: Floats
    advantages: Floats


class Ppo:
    """`anchors` are states, with the `open` and `taken` that the policy is held to in them."""

    def __init__(self, policy: Policy, settings: PlayTrain, random: np.random.Generator) -> None:
        self.policy, self.settings = policy, settings
        self.critic = Mlp([policy.actor.sizes[0], *_CRITIC, 1], True, settings.batch_size)
        self.critic.randomise(random, 1.0)
        self.worth = np.array(
            [0.0, 0.0]
        )  # the mean and deviation in whose units the critic answers
        self.gamma = 0.0  # set before each update
        self.anchors: tuple[Floats, Flags, Floats] | None = None

    def values(self, features: Floats) -> Doubles:
        mean, deviation = self.worth
        return np.asarray(mean + deviation * self.critic(features)[:, 0].astype(np.float64))

    def update(
        self, rollout: Rollout, random: np.random.Generator, rate: float, act: bool = True
    ) -> dict[str, float]:
        """Unless `act`, only the critic learns. Gives what TensorBoard shows of it."""
        settings, live = self.settings, rollout.live
        every = rollout.features.reshape(live.size, -1)
        values = self.values(np.concatenate([every, rollout.ahead, rollout.cut_off]))
        values, cut_off = np.split(values, [live.size + len(rollout.ahead)])
        values = values.reshape(-1, len(rollout.ahead))
        gains = advantages(rollout, values, cut_off, self.gamma, settings.gae)[live]
        returns, features = gains + values[:-1][live], rollout.features[live]
        targets = self._rescaled(returns)
        logs = {
            "ppo/explained_variance": float(1 - gains.var() / (returns.var() or 1)),
            # Before the update, and in the critic's units.
            "loss/critic": float(0.5 * np.mean((gains / (self.worth[1] or 1)) ** 2)),
        }
        for _ in range(settings.epochs):
            for rows in self._batches(len(features), random):
                self.critic_gradient(features[rows], targets[rows])
                self.critic.descend(rate)
        if act and (chose := rollout.chose).any():
            gains = gains[chose[live]]
            gains = ((gains - gains.mean()) / (gains.std() or 1)).astype(np.float32)
            batch = Batch(
                rollout.features[chose], rollout.open[chose], rollout.taken[chose], gains, gains
            )
            logs |= self._improve(batch._replace(earlier=self.chances(batch)), random, rate)
        if not np.isfinite(self.policy.actor.weights.sum() + self.critic.weights.sum()):
            raise Diverged("Training diverged: the weights ran away. Lower train.lr.")
        return logs

    def _improve(self, batch: Batch, random: np.random.Generator, rate: float) -> dict[str, float]:
        actor, clip = self.policy.actor, self.settings.ratio_clip
        if self.anchors and self.settings.anchor:
            count, weight = int(_ANCHORS * len(batch.taken)), self.settings.anchor / _ANCHORS
            held = self._anchored(count, weight, random)
            batch = Batch._make(map(np.concatenate, zip(batch, held, strict=True)))
        for _ in range(self.settings.epochs):
            changes, gains = [], []
            for rows in self._batches(len(batch.taken), random):
                part = Batch(*(array.take(rows, axis=0) for array in batch))
                changes.append(self.actor_gradient(part) - part.earlier)
                gains.append(part.advantages)
                actor.descend(rate)
            actor.extra.clip(*_LOG_STD, out=actor.extra)
            change = np.concatenate(changes).clip(max=20)
            if (moved := float(np.nanmean(np.expm1(change) - change))) > _FAR:
                break
        ratio, gain = np.exp(change), np.concatenate(gains)
        clipped = np.minimum(ratio * gain, ratio.clip(1 - clip, 1 + clip) * gain)
        return {"ppo/kl": moved, "loss/actor": -float(np.nanmean(clipped))}  # of the last pass

    def _anchored(self, count: int, weight: float, random: np.random.Generator) -> Batch:
        assert self.anchors
        rows = random.integers(len(self.anchors[0]), size=count)
        states, open_, taken = (array[rows] for array in self.anchors)
        terms = (np.full(count, x, "f") for x in (np.nan, weight))
        return Batch(self.policy.features(states), open_, taken, *terms)

    def imitate(self, updates: int, random: np.random.Generator) -> None:
        """Learns the anchors alone, at a rate that falls to 0."""
        for rate in np.linspace(_IMITATION_RATE, 0, updates):
            self.actor_gradient(self._anchored(_IMITATION_BATCH, 1, random))
            self.policy.actor.descend(rate)

    def _batches(self, count: int, random: np.random.Generator) -> Any:
        """[batches, rows]. The kernels take whole vectors, so a few rows may come twice."""
        size = -(-min(self.settings.batch_size, count) // LANES) * LANES
        return np.resize(random.permutation(count), (max(round(count / size), 1), size))

    def _rescaled(self, returns: Doubles) -> Floats:
        """Rewards come in any size. The critic's units follow them, and its last layer makes up
        for each change (PopArt: van Hasselt et al., 2016)."""
        (mean, deviation), (weights, bias) = self.worth, self.critic.layers()[-1]
        share = _FOLLOWING if deviation else 1
        centre = mean + share * (returns.mean() - mean)
        squares = (1 - share) * (deviation**2 + (mean - centre) ** 2)
        spread = np.sqrt(squares + share * np.mean((returns - centre) ** 2))
        if spread <= 1e-6 * abs(centre) + 1e-30:  # No reward has been seen yet.
            return np.zeros(len(returns), np.float32)
        weights *= deviation / spread
        bias[:] = (deviation * bias + mean - centre) / spread
        self.worth[:] = centre, spread
        return np.asarray((returns - centre) / spread, np.float32)

    def chances(self, batch: Batch) -> Floats:
        logits = self.policy.actor(batch.features)
        return self._judge(logits, batch, np.empty_like(logits))

    def _judge(self, logits: Floats, batch: Batch, deltas: Floats) -> Floats:
        actor, chances = self.policy.actor, np.empty(len(logits), np.float32)
        terms, out = (
            (self.settings.ratio_clip, self.settings.entropy),
            (deltas, actor.extra_gradient),
        )
        kernels.judge(logits, actor.extra, self.policy.sections, batch[1:], terms, out, chances)
        return chances

    def actor_gradient(self, batch: Batch) -> Floats:
        """Fills the actor's gradient, and gives the rows' log chances."""
        actor = self.policy.actor
        chances = self._judge(actor.forward(batch.features), batch, actor.deltas)
        actor.backward(batch.features)
        return chances

    def critic_gradient(self, features: Floats, targets: Floats) -> None:
        errors = self.critic.forward(features)[:, 0] - targets
        self.critic.deltas[: len(errors), 0] = errors / len(errors)
        self.critic.backward(features)


class Diverged(UserError):
    pass


class AutogradPpo(Ppo):
    """The losses written out in torch. It is the reference of the kernels."""

    def actor_gradient(self, batch: Batch) -> Floats:
        actor, clip = self.policy.actor, self.settings.ratio_clip
        flat = torch.tensor(actor.weights, requires_grad=True)
        logits, log_std = _outputs(actor, flat, batch.features), flat[-len(actor.extra) :]
        open_, taken, earlier, gains = map(torch.from_numpy, batch[1:])
        played = ~earlier.isnan()
        chances, entropy = torch.zeros(len(taken)), torch.zeros(len(taken))
        for _, head, own, place in self.policy.parts:
            z, free, done = logits[:, own], open_[:, own], taken[:, place]
            if head.kind == "actions":
                choice, free = Categorical(logits=z.masked_fill(~free, -1e9)), free.any(dim=1)
                chances = chances + choice.log_prob(done[:, 0]) * free
                entropy = entropy + choice.entropy() * free
            elif head.kind == "buttons":
                chances = chances + (Bernoulli(logits=z).log_prob(done) * free).sum(dim=1)
                entropy = entropy + (Bernoulli(logits=z).entropy() * free).sum(dim=1)
            else:  # An anchor pulls at an axis, and not at its spread.
                spread = torch.where(played[:, None], log_std[own], log_std[own].detach()).exp()
                density = Normal(z, spread).log_prob(done) + 0.5 * np.log(2 * np.pi)
                chances = chances + (density * free).sum(dim=1)
        ratio = (chances - earlier.nan_to_num()).clamp(max=20).exp()
        clipped = torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains)
        aim = torch.where(played, clipped + self.settings.entropy * entropy, gains * chances)
        actor.gradient[:] = torch.autograd.grad(-aim.mean(), flat)[0].numpy()
        return chances.detach().numpy()

    def critic_gradient(self, features: Floats, targets: Floats) -> None:
        flat = torch.tensor(self.critic.weights, requires_grad=True)
        errors = _outputs(self.critic, flat, features)[:, 0] - torch.from_numpy(targets)
        self.critic.gradient[:] = torch.autograd.grad(0.5 * (errors**2).mean(), flat)[0].numpy()


def _outputs(net: Mlp, flat: Tensor, features: Floats) -> Tensor:
    x = torch.from_numpy(features[:, : net.sizes[0]])
    for number, (weights, bias) in enumerate(net.layers(flat)):
        x = (x if not number else x.relu() if net.relu else x.tanh()) @ weights.T + bias
    return x
