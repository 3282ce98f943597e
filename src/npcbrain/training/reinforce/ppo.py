"""The learner: proximal policy optimisation (Schulman et al., 2017).

The run asks of it `prepare`, `begin_round` and `step`, its `policy`, the episodes of its
`explorer`, and its `state`. It knows nothing of trials, stopping or files.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.envs.game import Game
from npcbrain.training.engines.flat_net import padded
from npcbrain.training.reinforce.history import FEW_ENDINGS, PlayHistory
from npcbrain.training.reinforce.losses import AutogradLosses, Batch, Losses
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.rollout import Explorer, Rollout, advantages
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

Anchors = tuple[Floats, Flags, Floats]  # states, with the `open` and `taken` to keep to in them

_CRITIC = (64, 64)
_FOLLOWING = 0.1  # how far each rollout moves the critic's units
_FAR = 0.03  # The actor's passes end once it has moved this far, by the KL divergence.
_ANCHORS = 0.25  # rows of a taught brain, for each row of play
_WARM_UP = 4  # rollouts from which only the critic of a taught brain learns
_LEAD = 2.0  # of a taught brain's typical decision, in logits
_LOG_STD, _TAUGHT_LOG_STD = -0.5, -1.5  # of an axis at first, where 1 is half of its range
_LOG_STDS = (-5.0, 0.5)
# A short horizon learns fastest, but settles for dawdling. By steps made: the steps to look ahead.
_HORIZON = (200_000, 300_000), (100, 500)
_SLOWING = 1e5  # steps after which the rate begins to fall, as 1 / √steps


class Diverged(UserError):
    pass


def anchor_batch(
    policy: Policy, anchors: Anchors, count: int, weight: float, random: np.random.Generator
) -> Batch:
    rows = random.integers(len(anchors[0]), size=count)
    states, open_, taken = anchors
    earlier, weights = np.full(count, np.nan, np.float32), np.full(count, weight, np.float32)
    return Batch(policy.features(states[rows]), open_[rows], taken[rows], earlier, weights)


class Ppo:
    def __init__(self, start: Start, settings: PlaySettings, random: np.random.Generator) -> None:
        self.start, self.settings = start, settings.train
        self.most_weights = settings.model.max_weights or MAX_WEIGHTS
        self.policy = policy = Policy(start.record, start.fixed, self.settings.batch_size)
        if not start.earlier:
            policy.actor.randomise(random, 0.01)
            policy.log_std[:] = _LOG_STD
        elif policy.is_axis.any():
            low, high, _, factor = policy.parts[-1].head.scaling  # type: ignore[union-attr]
            half = (high - low) / np.maximum(abs(factor), 1e-30) * (2 if policy.squashed else 0.5)
            policy.log_std[policy.is_axis] = _TAUGHT_LOG_STD + np.log(half.clip(0.1, 5))
        self.critic = policy.actor.critic(_CRITIC)
        self.critic.randomise(random, 1.0)
        self.returns = np.zeros(2)  # their mean and deviation, in whose units the critic answers
        kind = AutogradLosses if self.settings.engine == "autograd" else Losses
        self.losses = kind(self.settings.ratio_clip, self.settings.entropy)
        self.anchors: Anchors | None = None
        self.explorer: Explorer | None = None

    def prepare(self, states: Floats) -> None:
        """Before the first step, with the states of a first look at the game."""
        if self.start.earlier:
            self.policy.soften(states, _LEAD)

    def begin_round(self, game: Game, history: PlayHistory, random: np.random.Generator) -> None:
        """The game starts afresh, so that a checkpoint needs nothing of it. One that cannot be
        restarted plays on."""
        if game.restarts or not self.explorer or self.explorer.left_at != game.steps:
            self.explorer = Explorer(game, self.policy, random)
        self.explorer.begin_round(
            random, not self.start.earlier and history.is_lost(game.threshold)
        )

    def step(self, history: PlayHistory, most_steps: float) -> dict[str, float]:
        """One rollout and its updates. Gives what TensorBoard shows of them."""
        assert self.explorer
        settings, count = self.settings, self.explorer.game.count
        steps = min(max(settings.rollout // count, 16), np.ceil(most_steps / count))
        rollout = self.explorer.collect(int(steps))
        endings = int((rollout.ended & ~rollout.truncated).sum())
        history.steps += rollout.chose.size
        history.choices += int(rollout.chose.sum())
        history.endings += endings

        rate = settings.lr / (1 + history.steps / _SLOWING) ** 0.5
        gamma = settings.gamma
        if gamma is None:
            gamma = 1 - 1 / float(np.interp(history.steps, *_HORIZON))
        gains, logs = self._fit_critic(rollout, gamma, rate, self.explorer.random)
        # Where nothing has made a difference, the actor would only follow the critic's noise.
        is_telling = endings or history.endings >= FEW_ENDINGS or np.ptp(rollout.rewards)
        is_warming_up = self.start.earlier and history.updates < _WARM_UP
        if is_telling and rollout.chose.any() and not is_warming_up:
            logs |= self._fit_actor(rollout, gains, rate, self.explorer.random)
        if not np.isfinite(self.policy.actor.weights.sum() + self.critic.weights.sum()):
            raise Diverged("Training diverged: the weights ran away. Lower train.lr.")
        self._observe(np.concatenate(rollout.states))
        history.updates += 1
        return logs

    def _fit_critic(
        self, rollout: Rollout, gamma: float, rate: float, random: np.random.Generator
    ) -> tuple[Doubles, dict[str, float]]:
        """Gives the advantages [steps, copies], as the critic saw them before."""
        features, (mean, deviation) = np.concatenate(rollout.features), self.returns
        scaled = self.critic(np.concatenate([features, rollout.ahead, rollout.cut_off]))[:, 0]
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
        self, rollout: Rollout, gains: Doubles, rate: float, random: np.random.Generator
    ) -> dict[str, float]:
        """Only the steps in which it had a choice count."""
        policy, clip, chose = self.policy, self.settings.ratio_clip, rollout.chose
        scaled = ((gains[chose] - gains[chose].mean()) / (gains[chose].std() or 1)).astype("f")
        batch = Batch(
            rollout.features[chose], rollout.open[chose], rollout.taken[chose], scaled, scaled
        )
        earlier = self.losses.log_probabilities(policy, policy.actor(batch.features), batch)[0]
        batch = batch._replace(earlier=earlier)
        if self.anchors and self.settings.anchor:
            count, weight = int(_ANCHORS * len(scaled)), self.settings.anchor / _ANCHORS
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
        """Rewards come in any size. The critic's units follow them, and its last layer makes up
        for each change (PopArt: van Hasselt et al., 2016)."""
        (mean, deviation), (weights, bias) = self.returns, self.critic.layers()[-1]
        share = _FOLLOWING if deviation else 1
        centre = mean + share * (returns.mean() - mean)
        squares = (1 - share) * (deviation**2 + (mean - centre) ** 2)
        spread = np.sqrt(squares + share * np.mean((returns - centre) ** 2))
        if spread <= 1e-6 * abs(centre) + 1e-30:  # No reward has been seen yet.
            return np.zeros(len(returns), np.float32)
        weights *= deviation / spread
        bias[:] = (deviation * bias + mean - centre) / spread
        self.returns[:] = centre, spread
        return np.asarray((returns - centre) / spread, np.float32)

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

    def _arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"worth": self.returns, "seen": self.policy.scales.seen}
        for name, net in (("actor", self.policy.actor), ("critic", self.critic)):
            arrays |= {f"{name} weights": net.weights, f"{name} moments": net.moments}
        return arrays

    def state(self) -> dict[str, Any]:
        return {
            "updates": [self.policy.actor.updates, self.critic.updates],
            "arrays": {name: torch.tensor(array) for name, array in self._arrays().items()},
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.policy.actor.updates, self.critic.updates = state["updates"]
        for name, array in self._arrays().items():
            array[:] = state["arrays"][name].numpy()
        self.policy.encoder = Encoder(self.policy.scales.scaled())
