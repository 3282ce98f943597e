"""What PPO and the replay learner share.

The run asks of a learner `prepare`, `begin_round` and `step`, its `policy`, the episodes of its
`explorer`, and its `state`. It knows nothing of trials, stopping or files.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats
from npcbrain.envs.game import Game
from npcbrain.envs.several import Several
from npcbrain.training.reinforce.history import PlayHistory
from npcbrain.training.reinforce.losses import Batch
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.rollout import Explorer, Explorers, Rollout
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

Anchors = tuple[Floats, Flags, Floats]  # states, with the `open` and `taken` to keep to in them

_LEAD = 2.0  # of a taught brain's typical decision, in logits


class Diverged(UserError):
    pass


def anchor_batch(
    policy: Policy, anchors: Anchors, count: int, weight: float, random: np.random.Generator
) -> Batch:
    rows = random.integers(len(anchors[0]), size=count)
    states, open_, taken = anchors
    earlier, weights = np.full(count, np.nan, np.float32), np.full(count, weight, np.float32)
    return Batch(policy.features(states[rows]), open_[rows], taken[rows], earlier, weights)


class Learner:
    name: str
    copies: int | None = None  # the most that explore, where the others can stand still

    def __init__(self, start: Start, settings: PlaySettings, random: np.random.Generator) -> None:
        self.start, self.settings = start, settings.train
        self.policy = Policy(start.record, start.fixed, self.settings.batch_size)
        if not start.earlier:
            self.policy.actor.randomise(random, 0.01)
        self.returns = np.zeros(2)  # their mean and deviation, in whose units a critic answers
        self.anchors: Anchors | None = None
        self.explorer: Explorer | None = None

    def prepare(self, states: Floats) -> None:
        """Before the first step, with the states of a first look at the game."""
        if self.start.earlier:
            self.policy.soften(states, _LEAD)

    def begin_round(self, game: Game, history: PlayHistory, random: np.random.Generator) -> None:
        """The game starts afresh, so that a checkpoint needs nothing of it. One that cannot be
        restarted plays on."""
        count = min(self.copies or game.count, game.count) if game.can_pause else None
        plays_on = self.explorer and self.explorer.left_at == game.steps
        if game.restarts or game.has_others or not plays_on:
            kind: Any = Explorers if isinstance(game, Several) else Explorer
            self.explorer = kind(game, self.policy, random, count)
        assert self.explorer
        self.explorer.begin_round(
            random, not self.start.earlier and history.is_lost(game.threshold)
        )

    def step(self, history: PlayHistory, most_steps: float, planned: float) -> dict[str, float]:
        """One rollout and its updates. The run has `most_steps` left, and the round at least those
        that are `planned`. Gives what TensorBoard shows."""
        raise NotImplementedError

    def _explore(
        self, history: PlayHistory, steps: int, most_steps: float, planned: float
    ) -> tuple[Rollout, int]:
        """Up to so many `steps` of each copy. Also gives the episodes that have ended other than by
        a time limit."""
        assert self.explorer
        left = np.ceil(most_steps / self.explorer.count)
        steps = int(min(steps, left))
        then = int(min(steps, left - steps)) if steps * self.explorer.count < planned else 0
        rollout = self.explorer.explore(steps, then)
        endings = int((rollout.ended & ~rollout.truncated).sum())
        history.steps += rollout.chose.size
        history.choices += int(rollout.chose.sum())
        history.endings += endings
        return rollout, endings

    def _anchor(self, history: PlayHistory) -> float:
        given = self.settings.anchor
        return 0 if not self.anchors else history.anchor if given is None else given

    def _follow(self, mean: float, variance: float, share: float, lasts: list[Any]) -> bool:
        """Rewards come in any size. The critics' units follow the returns, and their `lasts` layers
        make up for each change (PopArt: van Hasselt et al., 2016). Their last unit has the mean.
        False while no reward has been seen."""
        before, deviation = self.returns
        share = share if deviation else 1
        centre = before + share * (mean - before)
        squares = (1 - share) * (deviation**2 + (before - centre) ** 2)
        spread = np.sqrt(squares + share * (variance + (mean - centre) ** 2))
        if spread <= 1e-6 * abs(centre) + 1e-30:
            return False
        for weights, bias in lasts:
            weights *= deviation / spread
            moved = deviation * bias
            moved[-1] = moved[-1] + before - centre
            bias[:] = moved / spread
        self.returns[:] = centre, spread
        return True

    def _check(self, critic_weights: Floats) -> None:
        if not np.isfinite(self.policy.actor.weights.sum() + critic_weights.sum()):
            raise Diverged("Training diverged: the weights ran away. Lower train.lr.")

    def _nets(self) -> dict[str, Any]:
        raise NotImplementedError

    def _arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"worth": self.returns, "seen": self.policy.scales.seen}
        for name, net in self._nets().items():
            arrays |= {f"{name} weights": net.weights, f"{name} moments": net.moments}
        return arrays

    def state(self) -> dict[str, Any]:
        return {
            "learner": self.name,
            "updates": [net.updates for net in self._nets().values()],
            "arrays": {name: torch.tensor(array) for name, array in self._arrays().items()},
        }

    def load_state(self, state: dict[str, Any]) -> None:
        for net, updates in zip(self._nets().values(), state["updates"], strict=True):
            net.updates = updates
        for name, array in self._arrays().items():
            array[:] = state["arrays"][name].numpy()
        self.policy.rescale()
