"""Games against the league and the bot's own past selves, and what the nets learn from them.

Errands and tactics are chosen many times a game, so a policy gradient judges each choice by the
seconds that follow it. A skill, an item or caution shows only in the end, so the other four nets
learn by an evolution strategy. All is NumPy: no arena command loads torch.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from npcbrain.bot import Nets
from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.coaching.critic import DISCOUNT, Critic, discounted, read_game
from npcbrain.games.arena.coaching.policy import Choices, SoftmaxPolicy
from npcbrain.games.arena.coaching.start import FIGHTING, NUDGES, learned_weights, nudges
from npcbrain.games.arena.coaching.weights import weights_of, with_weights
from npcbrain.games.arena.evolution import EvolutionStrategy, pace
from npcbrain.games.arena.league.styles import HELD_OUT, STYLES
from npcbrain.games.arena.series import Series, outcome_of
from npcbrain.games.arena.state import UNIT, as_table
from npcbrain.games.arena.tables import task_of
from npcbrain.games.arena.workers import Map

PAST = "past selves"
OPPONENTS = ("scripted", *(name for name in STYLES if name not in HELD_OUT), PAST)
GAMES = 64  # in a step
LEAST_SHARE = 0.15  # an opponent is met as often as it wins, but as if it won at least this
VARIETY = 0.25  # in logarithms: a style's numbers are drawn afresh for each game
#: The policy gradient's λ of GAE (per second), rate and temperature.
GRADIENT = {"errand_choice": (0.92, 3.5, 0.003), "tactic_choice": (0.8, 1.8, 0.012)}
NUDGE_RATE = 0.6

Weights = dict[str, Doubles]  # by question


class Episode(NamedTuple):
    choices: dict[str, Choices]
    features: Doubles  # the critic's
    rewards: Doubles
    signs: dict[str, Doubles]  # of the nudges
    merit: float
    won: bool


class SelfPlay:
    """Improves the nets of the series' bot a."""

    def __init__(self, series: Series) -> None:
        self.series = series
        rules, brains = series.board.rulebook, series.a.nets.brains
        start = {name: weights_of(brain, task_of(name, rules)) for name, brain in brains.items()}
        self.policies = {
            name: SoftmaxPolicy(brains[name], start[name], [x for _, x in learned_weights(name)])
            for name in FIGHTING
        }
        self.searches = {
            name: EvolutionStrategy(start[name], nudges(name, brains[name], rules))
            for name in NUDGES
        }
        self.wins = np.full(len(OPPONENTS), 0.5)  # recent shares, while it explores
        self._merits = np.zeros(len(OPPONENTS))

    def opponents(self) -> list[int]:
        """For each game of the next step, an index into OPPONENTS."""
        bounds = np.cumsum(np.maximum(1 - self.wins, LEAST_SHARE))
        return list(np.searchsorted(bounds, (np.arange(GAMES) + 0.5) / GAMES * bounds[-1]))

    def run(self, steps: int, run: Map) -> Iterator[Nets]:
        """After each step, the mean of the last fifth of the nets, which evens out luck."""
        dice, critic, history = np.random.default_rng(self.series.seed), Critic(), [self._weights()]
        for step in range(steps):
            past, opponents = history[dice.integers(step // 3, step + 1)], self.opponents()
            games = range(step * GAMES, (step + 1) * GAMES)
            episodes = list(run(partial(self._play, opponents, self._nets(past)), games))
            self._learn(episodes, opponents, critic, pace(step, steps))
            history.append(self._weights())
            late = history[len(history) * 4 // 5 :]
            yield self._nets({name: np.mean([own[name] for own in late], axis=0) for name in past})

    def _play(self, opponents: list[int], past: Nets, game: int) -> Episode:
        series, opponent, side = self.series, opponents[game % len(opponents)], game % 2
        name, dice = OPPONENTS[opponent], np.random.default_rng([series.seed, game])
        rival = replace(series.a, brains=past)
        if name != PAST:
            usual = series.b.league.get(name, {})
            varied = {key: value * dice.lognormal(0, VARIETY) for key, value in usual.items()}
            rival = replace(series.b, kind=name, league={name: varied})
        signs = {name: search.draw(dice) for name, search in self.searches.items()}
        nets = self._nets({name: self.searches[name].nudged(own) for name, own in signs.items()})
        match = replace(series.with_nets(nets), b=rival).match(game)
        notes: dict[str, list[Any]] = {name: [] for name in self.policies}
        drawn = {name: partial(own.draw, dice, notes[name]) for name, own in self.policies.items()}
        match.answer_by(match.centres_of(side), **drawn)
        units = as_table(match.arena.units)[: series.board.first_beast]
        states = [units.copy()]
        while not match.over:
            match.beat()
            states.append(units.copy())
        outcome = outcome_of(match, side)
        features, rewards = read_game(np.array(states).view(UNIT)[..., 0], side, outcome.result)
        features = np.hstack([features, np.eye(len(OPPONENTS))[[opponent] * len(rewards)]])
        choices = {name: policy.choices(notes[name]) for name, policy in self.policies.items()}
        return Episode(choices, features, rewards, signs, outcome.merit, outcome.result > 0)

    def _learn(
        self, episodes: list[Episode], opponents: list[int], critic: Critic, slowed: float
    ) -> None:
        errors = critic.td_errors([(episode.features, episode.rewards) for episode in episodes])
        for name, (trace, rate, temperature) in GRADIENT.items():
            own = [episode.choices[name] for episode in episodes]
            advantages = [
                discounted(error, DISCOUNT * trace)[choices.beats]
                for error, choices in zip(errors, own, strict=True)
            ]
            pooled = Choices(*map(np.concatenate, zip(*own, strict=True)))
            self.policies[name].learn(
                pooled, np.concatenate(advantages), slowed * rate, temperature
            )
        leads = np.array([episode.merit for episode in episodes]) - self._merits[opponents]
        for name, search in self.searches.items():
            signs = np.array([episode.signs[name] for episode in episodes])
            search.learn(signs, leads, slowed * NUDGE_RATE)
        for opponent, episode in zip(opponents, episodes, strict=True):
            self.wins[opponent] += 0.03 * (episode.won - self.wins[opponent])
            self._merits[opponent] += 0.05 * (episode.merit - self._merits[opponent])

    def _weights(self) -> Weights:
        weights = {name: policy.weights for name, policy in self.policies.items()}
        return weights | {name: search.numbers for name, search in self.searches.items()}

    def _nets(self, weights: Weights) -> Nets:
        brains = self.series.a.nets.brains
        return Nets(
            brains | {name: with_weights(brains[name], own) for name, own in weights.items()}
        )
