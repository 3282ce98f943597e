"""Proximal policy optimisation (Schulman et al., 2017): it learns from fresh steps alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.training.engines.flat_net import padded
from npcbrain.training.reinforce.history import FEW_ENDINGS, PlayHistory
from npcbrain.training.reinforce.learner import Learner, anchor_batch
from npcbrain.training.reinforce.losses import AutogradLosses, Batch, Losses
from npcbrain.training.reinforce.rollout import Rollout, advantages
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

_CRITIC = (64, 64)
_FOLLOWING = 0.1  # how far each rollout moves the critic's units
_FAR = 0.03  # The actor's passes end once it has moved this far, by the KL divergence.
_ANCHORS = 0.25  # rows of a taught brain, for each row of play
_WARM_UP = 4  # rollouts from which only the critic of a taught brain learns
_LOG_STD, _TAUGHT_LOG_STD = -0.5, -1.5  # of an axis at first, where 1 is half of its range
_LOG_STDS = (-5.0, 0.5)
# A short horizon learns fastest, but settles for dawdling. By steps made: the steps to look ahead.
_HORIZON = (200_000, 300_000), (100, 500)
_SLOWING = 1e5  # steps after which the rate begins to fall, as 1 / √steps


class Ppo(Learner):
    name = "ppo"

    def __init__(self, start: Start, settings: PlaySettings, random: np.random.Generator) -> None:
        super().__init__(start, settings, random)
        self.most_weights, policy = settings.model.max_weights or MAX_WEIGHTS, self.policy
        if not start.earlier:
            policy.log_std[:] = _LOG_STD
        elif policy.is_axis.any():
            low, high, _, factor = policy.parts[-1].head.scaling  # type: ignore[union-attr]
            half = (high - low) / np.maximum(abs(factor), 1e-30) * (2 if policy.squashed else 0.5)
            policy.log_std[policy.is_axis] = _TAUGHT_LOG_STD + np.log(half.clip(0.1, 5))
        self.critic = policy.actor.critic(_CRITIC)
        self.critic.randomise(random, 1.0)
        kind = AutogradLosses if self.settings.engine == "autograd" else Losses
        self.losses = kind(self.settings.ratio_clip, self.settings.entropy)

    def step(self, history: PlayHistory, most_steps: float, planned: float) -> dict[str, float]:
        assert self.explorer
        settings = self.settings
        steps = max(settings.rollout // self.explorer.count, 16)
        rollout, endings = self._explore(history, steps, most_steps, planned)

        rate = settings.lr / (1 + history.steps / _SLOWING) ** 0.5
        gamma = settings.gamma
        if gamma is None:
            gamma = 1 - 1 / float(np.interp(history.steps, *_HORIZON))
        gains, logs = self._fit_critic(rollout, gamma, rate, self.explorer.random)
        # Where nothing has made a difference, the actor would only follow the critic's noise.
        is_telling = endings or history.endings >= FEW_ENDINGS or np.ptp(rollout.rewards)
        is_warming_up = self.start.earlier and history.updates < _WARM_UP
        if is_telling and rollout.chose.any() and not is_warming_up:
            logs |= self._fit_actor(
                rollout, gains, rate, self._anchor(history), self.explorer.random
            )
        self._check(self.critic.weights)
        self._observe(np.concatenate(rollout.states))
        history.updates += 1
        return logs

    def _fit_critic(
        self, rollout: Rollout, gamma: float, rate: float, random: np.random.Generator
    ) -> tuple[Doubles, dict[str, float]]:
        """Gives the advantages [steps, copies], as the critic saw them before."""
        features, (mean, deviation) = np.concatenate(rollout.features), self.returns
        ends = self.policy.features(np.concatenate([rollout.ahead, rollout.cut_off]))
        scaled = self.critic(np.concatenate([features, ends]))[:, 0]
        values, cut_off = np.split(mean + deviation * scaled, [len(features) + len(rollout.ahead)])
        values = values.reshape(-1, len(rollout.ahead))
        gains = advantages(rollout, values, cut_off, gamma, self.settings.gae)
        returns = (gains + values[:-1]).ravel()
        targets = self._rescaled(returns)
        for _ in range(self.settings.epochs):
            for rows in self._batches(len(features), random):
                self.losses.critic_gradient(self.critic, features[rows], targets[rows])
                self.critic.descend(rate)
        return gains, {
            "ppo/explained_variance": float(1 - gains.var() / (returns.var() or 1)),
            "loss/critic": float(0.5 * np.mean((gains / (self.returns[1] or 1)) ** 2)),
        }

    def _fit_actor(
        self,
        rollout: Rollout,
        gains: Doubles,
        rate: float,
        anchor: float,
        random: np.random.Generator,
    ) -> dict[str, float]:
        """Only the steps in which it had a choice count."""
        policy, clip, chose = self.policy, self.settings.ratio_clip, rollout.chose
        scaled = ((gains[chose] - gains[chose].mean()) / (gains[chose].std() or 1)).astype("f")
        batch = Batch(
            rollout.features[chose], rollout.open[chose], rollout.taken[chose], scaled, scaled
        )
        earlier = self.losses.log_probabilities(policy, policy.actor(batch.features), batch)[0]
        batch = batch._replace(earlier=earlier)
        if self.anchors and anchor:
            count, weight = int(_ANCHORS * len(scaled)), anchor / _ANCHORS
            held = anchor_batch(policy, self.anchors, count, weight, random)
            batch = Batch._make(map(np.concatenate, zip(batch, held, strict=True)))
        for _ in range(self.settings.epochs):
            order, log_p = self._batches(len(batch.taken), random), []
            for rows in order:
                part = Batch._make(array.take(rows, axis=0) for array in batch)
                log_p.append(self.losses.actor_gradient(policy, part))
                policy.actor.descend(rate)
            policy.log_std.clip(*_LOG_STDS, out=policy.log_std)
            change = (log_p - batch.earlier[order]).clip(max=20)
            if (moved := float(np.nanmean(np.expm1(change) - change))) > _FAR:
                break
        ratio, gain = np.exp(change), batch.advantages[order]
        clipped = np.minimum(ratio * gain, ratio.clip(1 - clip, 1 + clip) * gain)
        return {"ppo/kl": moved, "loss/actor": -float(np.nanmean(clipped))}  # of the last pass

    def _batches(self, count: int, random: np.random.Generator) -> Any:
        """[batches, rows]. The kernels take whole vectors, so a few rows may come twice."""
        size = padded(min(self.settings.batch_size, count))
        return np.resize(random.permutation(count), (max(round(count / size), 1), size))

    def _rescaled(self, returns: Doubles) -> Floats:
        if not self._follow(returns.mean(), returns.var(), _FOLLOWING, self.critic.layers()[-1:]):
            return np.zeros(len(returns), np.float32)
        return np.asarray((returns - self.returns[0]) / self.returns[1], np.float32)

    def _observe(self, states: Floats) -> None:
        """A far-out value that only good play meets must not flatten what was learned before. So
        it gets a fine copy, to which its weights move, and the nets answer as they did."""
        policy = self.policy
        for place in () if policy.record.pools else policy.scales.flattened_by(states):
            if policy.record.weight_count + 2 * policy.actor.sizes[1] <= self.most_weights:
                specs = policy.record.values
                first, added = sum(spec.width for spec in specs[:place]), 1 + specs[place].optional
                policy.scales.add_copy(place)
                policy.actor = policy.actor.wider(first, added)
                self.critic = self.critic.wider(first, added)
        policy.observe(states)

    def _nets(self) -> dict[str, Any]:
        return {"actor": self.policy.actor, "critic": self.critic}
