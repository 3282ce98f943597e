"""A net that learns from what follows its choices, by the natural policy gradient."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npcbrain.bot.game import Table
from npcbrain.brain.brain import Brain
from npcbrain.games.arena.coaching.weights import BIAS, weights_of

RIDGE = 10.0  # in choices: what is seldom tried changes slowly
WILDEST = 4.0  # standard deviations at which an advantage is cut off


class Choices(NamedTuple):
    features: Table  # [choice, feature], the last of which is 1
    open: NDArray[np.bool_]  # [choice, action]
    taken: NDArray[np.int64]
    beats: NDArray[np.int64]


class Pupil:
    """While it learns, it draws each choice from the softmax of its logits."""

    def __init__(
        self,
        brain: Brain,
        inputs: Sequence[str],
        actions: Sequence[str],
        learned: Sequence[Sequence[tuple[str, str]]],
    ) -> None:
        """Each of `learned` lists the weights, by action and input, that change as one."""
        self.weights = weights_of(brain, inputs, actions)
        self._inputs, self._actions = tuple(inputs), {name: i for i, name in enumerate(actions)}
        self._basis = np.zeros((len(actions), len(inputs) + 1, len(learned)))
        for number, places in enumerate(learned):
            for action, name in places:
                self._basis[actions.index(action), [*inputs, BIAS].index(name), number] = 1
        specs = [(spec.min, spec.max, spec.offset, spec.factor) for spec in brain.record.inputs]
        self._low, self._high, self._offset, self._factor = np.array(
            [*specs, (1, 1, 0, 1)]
        ).T.copy()

    def choose(
        self,
        pattern: Mapping[str, float],
        names: Sequence[str],
        beat: int,
        dice: np.random.Generator,
        notes: list[Any],
    ) -> int:
        """A place in `names`. It adds the choice to `notes`."""
        raw = np.array([*map(pattern.__getitem__, self._inputs), 1.0])
        features = (
            np.minimum(np.maximum(raw, self._low), self._high) - self._offset
        ) * self._factor
        scores = (self.weights @ features + dice.gumbel(size=len(self._actions))).tolist()
        options = [self._actions[name] for name in names]
        taken = max(options, key=scores.__getitem__)
        notes.append((features, sum(1 << option for option in options), taken, beat))
        return options.index(taken)

    def choices(self, notes: Sequence[Any]) -> Choices:
        masks, taken, beats = np.array([note[1:] for note in notes], np.int64).reshape(-1, 3).T
        features = np.array([note[0] for note in notes]).reshape(-1, self.weights.shape[1])
        return Choices(
            features, masks[:, None] >> np.arange(len(self._actions)) & 1 > 0, taken, beats
        )

    def learn(self, choices: Choices, advantages: Table, rate: float, temperature: float) -> None:
        """Add to the logits `rate` times a regression of each action's advantage.

        Advantages are in standard deviations. The logits settle at advantage / temperature, so
        the pupil keeps trying whatever is nearly as good as the best.
        """
        if len(advantages) < 2:
            return
        features, rows = choices.features, np.arange(len(advantages))
        logits = np.where(choices.open, features @ self.weights.T, -np.inf)
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        gains = (advantages - advantages.mean()) / (advantages.std() + 1e-9)
        surprise = -np.log(chances[rows, choices.taken])
        gains = gains.clip(-WILDEST, WILDEST) + temperature * (surprise - surprise.mean())
        # [choice, number]: the logits' derivatives, for the action taken and on average.
        taken, mean = np.zeros((2, len(gains), self._basis.shape[2]))
        fisher = RIDGE * np.eye(self._basis.shape[2])
        for action, basis in enumerate(self._basis):
            used = basis.any(axis=0)
            slopes = features @ basis[:, used]
            weighted = slopes * chances[:, [action]]
            taken[np.ix_(choices.taken == action, used)] = slopes[choices.taken == action]
            mean[:, used] += weighted
            fisher[np.ix_(used, used)] += weighted.T @ slopes
        step = np.linalg.solve(fisher - mean.T @ mean, gains @ (taken - mean))
        self.weights += rate * self._basis @ step
