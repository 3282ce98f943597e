"""The replay learner: it keeps its steps, and learns from each many times.

Two critics learn what a step is worth, from a few rewards and then from slow copies of themselves.
The actor's axes climb a critic's slope, as in TD3 (Fujimoto et al., 2018). Its actions and buttons
learn the softmax of that critic's gains, at a temperature that keeps some of them in doubt.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.fields import Floats
from npcbrain.envs.game import Game
from npcbrain.training.engines.flat_net import padded, without_denormals, zeros
from npcbrain.training.engines.replay_kernels import UNKNOWN, learn
from npcbrain.training.reinforce.experience import Experience
from npcbrain.training.reinforce.history import PlayHistory
from npcbrain.training.reinforce.learner import Learner, anchor_batch
from npcbrain.training.reinforce.losses import Losses
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.policy import Policy
from npcbrain.training.reinforce.settings import PlaySettings
from npcbrain.training.reinforce.start import Start

BATCH = 128
_CRITIC = (64, 64)
_TURN = 32  # steps between two turns of updates
_RANDOM = 256  # the first steps, from which nothing is learned yet
_WARM_UP = 2000  # steps from which only the critics of a taught brain learn
_UPDATES = (30_000, 80_000), (3, 1)  # by steps made: the updates for each step
_GAMMA = 0.99
# Of an axis, where 1 is half of its range: at first, while no end is found, later, and in a target.
_NOISE = {"random": 1.0, "lost": 0.6, "usual": 0.4, "target": 0.3}
_STRAYS = 0.15  # the chance that two draws of an action or button differ
_TEMPERATURES = 1e-4, 0.1  # in deviations of the returns
_SETTLING = 500  # updates in which those two, and the critics' units, follow what is found


class Rule(NamedTuple):
    """What the kernels go by."""

    gamma: float
    mean: float  # of the returns
    deviation: float
    temperature: float
    actor_rate: float
    critic_rate: float
    doubt: float = 0.4  # A target takes the critics' mean at 0, and the lesser at 1.
    spring: float = 0.1  # It draws an axis to its middle, beside slopes of size 1.
    following: float = 0.02  # how far each update moves the slow copies
    actor_every: int = 2  # updates


class Replay(Learner):
    name, copies = "replay", 4

    def __init__(self, start: Start, settings: PlaySettings, random: np.random.Generator) -> None:
        super().__init__(start, settings, random)
        policy = self.policy
        actor, first_axis = policy.actor, int((~policy.is_axis).sum())
        sizes = [actor.inputs + len(policy.cuts) - first_axis, *_CRITIC, first_axis + 1]
        self.critics = [Mlp(sizes, True) for _ in range(2)]
        for critic in self.critics:
            critic.randomise(random, 0.01)
        self.slow = zeros(2, len(self.critics[0].weights))
        self.slow[:] = [critic.weights for critic in self.critics]
        self.experience = Experience(policy)
        self.temperature, self.owed = _TEMPERATURES[1], 0.0  # The latter are updates.
        self.scaled_at = 0  # steps

        # As the kernels take them.
        critics = tuple(
            (own.arrays, (slow, *own.arrays[1:]), zeros(BATCH * own.units), zeros(2, BATCH))
            for own, slow in zip(self.critics, self.slow, strict=True)
        )
        self.nets = (actor.arrays, actor.layout, actor.hidden), critics, self.critics[0].layout
        ends = [own.stop for _, head, own, _ in policy.parts if head.exclusive]
        self.head = np.array(ends, np.int64), first_axis, _ranges(policy)
        seen, slopes = zeros(2, BATCH, padded(sizes[0]))
        self.room = zeros(BATCH, padded(actor.inputs)), seen, zeros(2, first_axis + 1), slopes

    def begin_round(self, game: Game, history: PlayHistory, random: np.random.Generator) -> None:
        earlier = self.explorer
        super().begin_round(game, history, random)
        if self.explorer is not earlier:
            self.experience.waiting = None
        self._rescale(history)  # as a resumed run does

    def step(self, history: PlayHistory, most_steps: float, planned: float) -> dict[str, float]:
        assert self.explorer
        explorer, policy = self.explorer, self.policy
        spread = "lost" if explorer.holds_noise and not history.endings else "usual"
        spread = "random" if history.steps < _RANDOM and not self.start.earlier else spread
        policy.log_std[policy.is_axis] = np.log(_NOISE[spread] * self.head[2][1])
        rollout, _ = self._explore(history, -(-_TURN // explorer.count), most_steps, planned)
        self.experience.add(rollout)
        policy.scales.observe(np.concatenate(rollout.states))
        if history.steps > 1.05 * self.scaled_at + 100:
            self._rescale(history)
        each = self.settings.updates or float(np.interp(history.steps, *_UPDATES))
        self.owed += rollout.chose.size * each
        if history.steps < _RANDOM or self.owed < 1:
            return {}
        count, self.owed = divmod(self.owed, 1)
        loss = self._learn(int(count), history, explorer.random) if self._has_units() else 0
        history.updates += 1
        return {"loss/critic": loss} if history.updates % 16 == 1 else {}

    def _rescale(self, history: PlayHistory) -> None:
        """All rows are encoded again, so it is done ever more seldom."""
        self.policy.rescale()
        self.experience.encode()
        self.scaled_at = history.steps

    @property
    def _lasts(self) -> list[Any]:
        pairs = zip(self.critics, self.slow, strict=True)
        return [own.layers(flat)[-1] for own, slow in pairs for flat in (own.weights, slow)]

    def _has_units(self) -> bool:
        """The first are those of a few rewards, once any is seen."""
        if self.returns[1]:
            return True
        own = slice(self.experience.count)
        rewards = 3 * self.experience.rewards[own][self.experience.following[own] != UNKNOWN]
        return self._follow(rewards.mean(), np.mean(rewards**2), 1, self._lasts)

    def _learn(self, count: int, history: PlayHistory, random: np.random.Generator) -> float:
        """Gives the critics' loss."""
        actor, settings, (ends, first_axis, ranges) = self.policy.actor, self.settings, self.head
        rate = 0.0 if self.start.earlier and history.steps < _WARM_UP else settings.lr
        gamma = _GAMMA if settings.gamma is None else settings.gamma
        mean, deviation = self.returns.tolist()
        rule = Rule(gamma, mean, deviation, self.temperature, rate, settings.lr)
        order = self.experience.draw(random, count, BATCH)
        noise = random.standard_normal((*order.shape, ranges.shape[1]), np.float32).clip(-2, 2)
        noise *= _NOISE["target"]
        done = np.array([actor.updates, self.critics[0].updates])
        given = self.nets, self.experience.steps, self.head, self.room, order, noise, rule, done
        mean, square, loss, strays = without_denormals(learn, *given) / count
        actor.updates, self.critics[0].updates = done.tolist()
        self._check(self.critics[0].weights)

        share = min(count / _SETTLING, 1)
        self._follow(mean, max(square - mean**2, 0), share, self._lasts)
        if first_axis and rate:
            results = len(ends) + first_axis - max(ends, default=0)
            moved = self.temperature * np.exp(share * np.sign(_STRAYS * results - strays))
            self.temperature = float(np.clip(moved, *_TEMPERATURES))
        if self.anchors and rate and (anchor := self._anchor(history)):
            held = anchor_batch(self.policy, self.anchors, BATCH, anchor * count, random)
            Losses().actor_gradient(self.policy, held)
            actor.descend(rate)
        return float(loss) / 2

    def _nets(self) -> dict[str, Any]:
        return {"actor": self.policy.actor, "critic": self.critics[0], "other": self.critics[1]}

    def _arrays(self) -> dict[str, Any]:
        return super()._arrays() | {"slow": self.slow}

    def state(self) -> dict[str, Any]:
        pace = [self.temperature, self.owed]
        return super().state() | {"experience": self.experience.state(), "pace": pace}

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self.temperature, self.owed = state["pace"]
        self.experience.load_state(state["experience"])


def _ranges(policy: Policy) -> Floats:
    """[2, axes]: the middle and half the range of each, in the actor's units."""
    if not policy.is_axis.any():
        return np.zeros((2, 0), np.float32)
    low, high, offset, factor = policy.parts[-1].head.scaling  # type: ignore[union-attr]
    factor = np.where(factor, factor, 1)
    middle, half = ((low + high) / 2 - offset) / factor, (high - low) / 2 / abs(factor)
    if policy.squashed:  # A sigmoid is within 2% of its ends at ±4.
        middle, half = 0 * middle, 0 * half + 4
    return np.array([middle, np.maximum(half, 1e-6)], np.float32)
