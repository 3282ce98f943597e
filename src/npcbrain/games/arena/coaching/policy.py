"""A net that learns from what follows its choices, by the natural policy gradient."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.bot.policy.judgement import Scene
from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Indices
from npcbrain.games.arena.coaching.weights import BIAS
from npcbrain.games.arena.evolution import standardised

RIDGE = 10.0  # in choices: what is seldom tried changes slowly
WILDEST = 4.0  # standard deviations at which an advantage is cut off


class Choices(NamedTuple):
    features: Doubles  # [choice, feature], the last of which is 1
    open: Flags  # [choice, action]
    taken: Indices
    beats: Indices


class SoftmaxPolicy:
    """While it learns, it draws each choice from the softmax of its logits."""

    def __init__(
        self, brain: Brain, weights: Doubles, learned: Sequence[Sequence[tuple[str, str]]]
    ) -> None:
        """Each of `learned` lists the weights, by action and input, that change as one."""
        self.weights, self._inputs, self._actions = weights, brain.input_names, brain.output_names
        self._basis = np.zeros((*weights.shape, len(learned)))
        features = [*self._inputs, BIAS]
        for number, places in enumerate(learned):
            for action, name in places:
                self._basis[self._actions.index(action), features.index(name), number] = 1
        specs = [(spec.min, spec.max, spec.offset, spec.factor) for spec in brain.record.inputs]
        self._scaling = tuple(np.array([*specs, (1, 1, 0, 1)]).T.copy())

    def draw(self, dice: np.random.Generator, notes: list[Any], scene: Scene) -> Any:
        """One of the scene's options. It adds the choice to `notes`."""
        options, (low, high, offset, factor) = scene.options(), self._scaling
        raw = np.array([*map(scene.pattern().__getitem__, self._inputs), 1.0])
        features = (np.minimum(np.maximum(raw, low), high) - offset) * factor
        allowed = [name in options for name in self._actions]
        scores = self.weights @ features + dice.gumbel(size=len(allowed))
        taken = np.where(allowed, scores, -np.inf).argmax()
        notes.append((features, [*allowed, taken, int(scene.view.time)]))
        return options[self._actions[taken]]

    def choices(self, notes: Sequence[Any]) -> Choices:
        actions, width = self.weights.shape
        features = np.reshape([note[0] for note in notes], (-1, width))
        rest = np.array([note[1] for note in notes], np.int64).reshape(-1, actions + 2)
        return Choices(features, rest[:, :-2] > 0, rest[:, -2], rest[:, -1])

    def learn(self, choices: Choices, advantages: Doubles, rate: float, temperature: float) -> None:
        """Add to the logits `rate` times a regression of each action's advantage.

        Advantages are in standard deviations. The logits settle at advantage / temperature, so
        the policy keeps trying whatever is nearly as good as the best.
        """
        if len(advantages) < 2:
            return
        features, rows = choices.features, np.arange(len(advantages))
        logits = np.where(choices.open, features @ self.weights.T, -np.inf)
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        surprise = -np.log(chances[rows, choices.taken])
        gains = standardised(advantages).clip(-WILDEST, WILDEST)
        gains += temperature * (surprise - surprise.mean())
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
        self.weights = self.weights + rate * self._basis @ step
