"""What a game gives without a brain: random play, and the best constant choice."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.heads import Axis, ChoiceHead, output_rules, sections
from npcbrain.envs.game import Game, Step
from npcbrain.envs.playing import (
    Choice,
    Episodes,
    Player,
    brain_player,
    drawn,
    is_clearly_above,
    play,
    play_within,
)
from npcbrain.envs.wiring import slots

_LEAST_EPISODES = 4
_COMBINATIONS = 32  # With more than so many constant choices, each control is tried by itself.
_FINALISTS = 3
_SHORTEST_CUT, _LEAST_STEPS = 250, 4000  # for one episode, and for the least episodes together
_LEAST_TRY = 100  # steps of an episode that a constant choice is tried for, whatever the budget


@dataclass(frozen=True)
class Baselines:
    random: Episodes
    constant: Episodes
    choice: str  # the constant one, in words
    ruled: bool  # Both kept to a brain's rules.

    @property
    def means(self) -> dict[str, float]:
        """`baselines` in metrics.json."""
        return {"random": self.random.mean, "constant": self.constant.mean}

    def verdict(self, played: Episodes) -> str | None:
        """A sentence, unless the brain's episodes clearly beat both. Where a baseline's episodes
        were cut off, as many steps of the brain's count."""
        rivals = [
            ("chance", "random play", self.random),
            ("a constant choice", f"always choosing {self.choice}", self.constant),
        ]
        within = " within its rules" if self.ruled else ""
        for kind, name, baseline in rivals:
            steps = min(filter(None, (baseline.cut_at, played.cut_at)), default=None)
            own, other = played.rewards_until(steps), baseline.rewards_until(steps)
            if not is_clearly_above(own, other):
                how = "worse" if is_clearly_above(other, own) else "no better"
                part = f" in the first {steps:,} steps of an episode" if steps else ""
                return (
                    f"It plays {how} than {kind}: its mean reward{part} is {own.mean():.4g}, "
                    f"against {other.mean():.4g} for {name}{within}."
                )
        return None


def measure_baselines(
    game: Game,
    episodes: int,
    seed: int,
    steps: float = 40_000,
    rules: Brain | None = None,
    random: Episodes | None = None,
) -> Baselines:
    """Each plays up to `episodes`, within the game's mask and any brain's `rules`. All of it takes
    about `steps` at most, unless a few episodes are longer than that. Earlier `random` play is
    used if these steps would give little more."""
    blind, end = BlindPlay(game, rules), game.steps + steps
    if random is None or steps / 4 > 2 * len(random.gains):
        random = blind.at_random(episodes, seed, steps / 4)
    best = blind.best_constant(episodes, seed + (1 << 24), (end - game.steps) * 0.4)
    # It is measured in fresh episodes, since those that picked it flatter it.
    constant = blind.measured(blind.constant(best[None], seed), episodes, seed, end - game.steps)
    words = [
        f"{slot.name} {slot.choices[int(value)] if slot.choices else format(value, 'g')}"
        for slot, value in zip(blind.slots, best, strict=True)
    ]
    ruled = bool(rules and (rules.record.always or any(output_rules(rules.record.head))))
    return Baselines(random, constant, listing(words), ruled)


class BlindPlay:
    """Players that heed no input. With `rules`, their states and results are in that brain's terms,
    and otherwise in the game's."""

    def __init__(self, game: Game, rules: Brain | None) -> None:
        self.game, self.rules = game, rules
        self.head = rules.record.head if rules else game.head
        self.slots = slots(self.head)

    def _player(self, choose: Choice, seed: int) -> Player:
        if self.rules:
            return brain_player(self.game, self.rules, seed, choose)
        count = self.game.count

        def decide(step: Step, numbers: Indices, needed: Flags) -> tuple[Floats, Doubles, Doubles]:
            open_ = np.ones((count, self.head.units), bool) if step.mask is None else step.mask
            results = choose(open_, np.zeros((count, len(self.slots))), numbers)
            return step.inputs, results, results

        return decide

    def at_random(self, episodes: int, seed: int, steps: float) -> Episodes:
        """All that is open is equally likely, and so is each value of an axis."""
        random, axes = np.random.default_rng([seed, 2]), getattr(self.head, "axes", ())
        low, high = [axis.min for axis in axes], [axis.max for axis in axes]

        def choose(open_: Flags, ruled: Doubles, numbers: Indices) -> Doubles:
            results = drawn(self.head, np.zeros(open_.shape), open_, ruled, random)
            if axes:
                results[:, -len(axes) :] = random.uniform(low, high, (len(results), len(axes)))
            return results

        return self.measured(self._player(choose, seed), episodes, seed, steps)

    def constant(self, choices: Doubles, seed: int) -> Player:
        """The episodes take the `choices` [choices, results] in turn. In place of an action that is
        ruled out it takes the first that is open."""
        parts = sections(self.head)

        def choose(open_: Flags, ruled: Doubles, numbers: Indices) -> Doubles:
            results = choices[numbers % len(choices)]
            for _, head, own, place in parts:
                free = open_[:, own]
                if isinstance(head, ChoiceHead):
                    barred = ~free[np.arange(len(free)), results[:, place.start].astype(int)]
                    results[barred, place.start] = free[barred].argmax(axis=1)
                    free = np.asarray(free.any(axis=1, keepdims=True))
                results[:, place] = np.where(free, results[:, place], ruled[:, place])
            return results

        return self._player(choose, seed)

    def measured(self, player: Player, episodes: int, seed: int, steps: float) -> Episodes:
        """Standing still may never end an episode, so one that outlasts the `steps` is cut off."""
        longest = max(steps, _LEAST_STEPS) / self.game.filled(_LEAST_EPISODES)
        with self.game.cut_at(max(int(longest), _SHORTEST_CUT)):
            return play_within(self.game, player, (_LEAST_EPISODES, episodes), seed, steps)

    def best_constant(self, episodes: int, seed: int, steps: float) -> Doubles:
        """[results]. All candidates are tried briefly, and the best few for longer."""
        options = [_options(slot.part, len(slot.choices)) for slot in self.slots]
        if math.prod(map(len, options)) <= _COMBINATIONS:
            choices = np.array(list(itertools.product(*options)))
        else:
            changes = [(place, value) for place, own in enumerate(options) for value in own[1:]]
            choices = np.array([[own[0] for own in options]] * (1 + len(changes)))
            for row, (place, value) in enumerate(changes, 1):
                choices[row, place] = value
        if len(choices) > _FINALISTS:
            steps /= 2
            rewards = self._tried(choices, episodes, seed, steps)
            ranked = choices[np.argsort(-rewards, kind="stable")]
            # Each control as in the best candidate that moves it, if that beats standing still.
            combined = choices[0].copy()
            for choice in ranked[: (rewards > rewards[0]).sum()][::-1]:
                combined = np.where(choice != choices[0], choice, combined)
            choices = np.unique([*ranked[:_FINALISTS], combined], axis=0)
        return np.asarray(choices[self._tried(choices, episodes, seed + (1 << 23), steps).argmax()])

    def _tried(self, choices: Doubles, episodes: int, seed: int, steps: float) -> Doubles:
        """[choices]: mean rewards, in episodes that are cut short if `steps` allow no more."""
        game, count = self.game, self.game.filled(len(choices))
        player = self.constant(choices, seed)
        with game.cut_at(max(int(steps / count), _LEAST_TRY)):
            began = game.steps
            trials = [play(game, player, count, seed).rewards]
            more = (min(episodes, int(steps / (game.steps - began))) - 1) * count
            if more > 0:
                trials.append(play(game, player, more, seed + count).rewards)
        taken = np.concatenate([np.arange(len(each)) % len(choices) for each in trials])
        return np.asarray(np.bincount(taken, np.concatenate(trials)) / np.bincount(taken))


def _options(part: object, choices: int) -> list[float]:
    """The first is for standing still."""
    if isinstance(part, Axis):
        still = 0.0 if part.min <= 0 <= part.max else part.rest
        return list(dict.fromkeys([still, part.min, part.rest, part.max]))
    return [float(choice) for choice in range(choices)]
