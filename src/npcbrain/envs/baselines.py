"""What a game gives without a brain: random play, and the best constant choice."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.heads import Axis, ButtonsHead, ChoiceHead, sections
from npcbrain.envs.game import Game, Step
from npcbrain.envs.playing import Episodes, Player, drawn, is_clearly_above, play, play_within
from npcbrain.envs.wiring import slots

_LEAST_EPISODES = 4
_COMBINATIONS = 32  # With more than so many constant choices, each control is tried by itself.
_FINALISTS = 3
_LEAST_TRY = 100  # steps of an episode that a constant choice is tried for, whatever the budget


@dataclass(frozen=True)
class Baselines:
    random: Episodes  # Its states are the game's inputs.
    constant: Episodes
    choice: str  # the constant one, in words

    @property
    def means(self) -> dict[str, float]:
        """`baselines` in metrics.json."""
        return {"random": self.random.mean, "constant": self.constant.mean}

    def verdict(self, played: Episodes) -> str | None:
        """A sentence, unless the brain's episodes clearly beat both."""
        for name, baseline in (("chance", self.random), ("a constant choice", self.constant)):
            if not is_clearly_above(played.rewards, baseline.rewards):
                worse = is_clearly_above(baseline.rewards, played.rewards)
                return (
                    f"It plays {'worse' if worse else 'no better'} than {name}: its mean reward is "
                    f"{played.mean:.4g}, against {self.random.mean:.4g} for random play and "
                    f"{self.constant.mean:.4g} for always choosing {self.choice}."
                )
        return None


def measure_baselines(game: Game, episodes: int, seed: int, steps: float = 40_000) -> Baselines:
    """Each plays up to `episodes`. All of it takes about `steps` at most, unless a few episodes
    are longer than that."""
    random = random_play(game, episodes, seed, steps / 4)
    return with_constant(game, random, episodes, seed, steps * 3 / 4)


def random_play(game: Game, episodes: int, seed: int, steps: float) -> Episodes:
    return play_within(game, random_player(game, seed), (_LEAST_EPISODES, episodes), seed, steps)


def with_constant(
    game: Game, random: Episodes, episodes: int, seed: int, steps: float
) -> Baselines:
    """The best choice is measured in fresh episodes, since those that picked it flatter it."""
    best = _best_constant(game, episodes, seed + (1 << 24), steps * 2 / 3)
    player = _constant_player(game, best[None])
    constant = play_within(game, player, (_LEAST_EPISODES, episodes), seed, steps / 3)
    every = slots(game.head)
    words = [
        f"{slot.name} {slot.choices[int(value)] if slot.choices else format(value, 'g')}"
        for slot, value in zip(every, best, strict=True)
    ]
    return Baselines(random, constant, listing(words))


def random_player(game: Game, seed: int) -> Player:
    """All that the mask allows is equally likely, and so is each value of an axis."""
    random, axes = np.random.default_rng([seed, 2]), getattr(game.head, "axes", ())
    shape, width = (game.count, game.head.units), len(slots(game.head))
    low, high = [axis.min for axis in axes], [axis.max for axis in axes]

    def decide(step: Step, numbers: Indices, needed: Flags) -> tuple[Floats, Doubles, Doubles]:
        results = np.zeros((game.count, width))
        results[:, width - len(axes) :] = random.uniform(low, high, (game.count, len(axes)))
        open_ = np.ones(shape, bool) if step.mask is None else step.mask
        results = drawn(game.head, np.zeros(shape), open_, results, random)
        return step.inputs, results, results

    return decide


def _constant_player(game: Game, choices: Doubles) -> Player:
    """The episodes take the `choices` [choices, results] in turn. Where the mask forbids an action
    it takes the first that is allowed, and a forbidden button stays up."""
    parts = sections(game.head)

    def decide(step: Step, numbers: Indices, needed: Flags) -> tuple[Floats, Doubles, Doubles]:
        results = choices[numbers % len(choices)]
        if step.mask is not None:
            for _, head, own, place in parts:
                free = step.mask[:, own]
                if isinstance(head, ChoiceHead):
                    wanted = results[:, place.start].astype(int)
                    barred = ~free[np.arange(game.count), wanted]
                    results[barred, place.start] = free[barred].argmax(axis=1)
                elif isinstance(head, ButtonsHead):
                    results[:, place] *= free
        return step.inputs, results, results

    return decide


def _best_constant(game: Game, episodes: int, seed: int, steps: float) -> Doubles:
    """[results]. All candidates are tried briefly, and the best few for longer."""
    options = [_options(slot.part, len(slot.choices)) for slot in slots(game.head)]
    if math.prod(map(len, options)) <= max(_COMBINATIONS, len(options[0])):
        choices = np.array(list(itertools.product(*options)))
    else:
        still = [own[0] for own in options]
        changes = [(place, value) for place, own in enumerate(options) for value in own[1:]]
        choices = np.array([still] * (1 + len(changes)))
        for row, (place, value) in enumerate(changes, 1):
            choices[row, place] = value
    if len(choices) > _FINALISTS:
        steps /= 2
        rewards = _tried(game, choices, episodes, seed, steps)
        ranked = choices[np.argsort(-rewards, kind="stable")]
        # Each control as in the best candidate that moves it, if that beats standing still.
        combined = choices[0].copy()
        for choice in ranked[: (rewards > rewards[0]).sum()][::-1]:
            combined = np.where(choice != choices[0], choice, combined)
        choices = np.unique([*ranked[:_FINALISTS], combined], axis=0)
    return np.asarray(choices[_tried(game, choices, episodes, seed + (1 << 23), steps).argmax()])


def _options(part: object, choices: int) -> list[float]:
    """The first is for standing still."""
    if isinstance(part, Axis):
        still = 0.0 if part.min <= 0 <= part.max else part.rest
        return list(dict.fromkeys([still, part.min, part.rest, part.max]))
    return [float(choice) for choice in range(choices)]


def _tried(game: Game, choices: Doubles, episodes: int, seed: int, steps: float) -> Doubles:
    """[choices]: mean rewards, in episodes that are cut short if `steps` allow no more."""
    player, count = _constant_player(game, choices), game.filled(len(choices))
    with game.cut_at(max(int(steps / count), _LEAST_TRY)):
        began = game.steps
        trials = [play(game, player, count, seed).rewards]
        turns = min(episodes, int(steps / (game.steps - began)))
        if turns > 1:
            trials.append(play(game, player, (turns - 1) * count, seed + count).rewards)
    taken = np.concatenate([np.arange(len(each)) % len(choices) for each in trials])
    return np.asarray(np.bincount(taken, np.concatenate(trials)) / np.bincount(taken))
