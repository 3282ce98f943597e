"""Games against the league and the bot's own past selves, and what the nets learn from them.

Errands and tactics are chosen many times a game, and each choice is judged by the seconds that
follow it. A skill, an item or caution shows only in the end. So the other four nets get nudges that
last a game, and move towards the nudges of the games that went well.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from npcbrain.bot import Errand, Judgement, Nets, Outlook, Tactic
from npcbrain.bot.encounter import Encounter
from npcbrain.bot.game import Table
from npcbrain.games.arena import lessons
from npcbrain.games.arena.coaching.beginner import FIGHTING, learned_weights
from npcbrain.games.arena.coaching.critic import DISCOUNT, Critic, discounted, read_game
from npcbrain.games.arena.coaching.habit import HABITS, Habit
from npcbrain.games.arena.coaching.pupil import Choices, Pupil
from npcbrain.games.arena.coaching.weights import with_weights
from npcbrain.games.arena.evolution import merit
from npcbrain.games.arena.league.numbers import load_numbers
from npcbrain.games.arena.league.styles import HELD_OUT, STYLES
from npcbrain.games.arena.series import Series, outcome_of
from npcbrain.games.arena.state import UNIT, as_table
from npcbrain.games.arena.workers import Crew

PAST = "past selves"
OPPONENTS = ("scripted", *(name for name in STYLES if name not in HELD_OUT), PAST)
GAMES = 64  # in a step
LEAST_SHARE = 0.15  # an opponent is met as often as it wins, but as if it won at least this
VARIETY = 0.25  # in logarithms: a style's numbers are drawn afresh for each game


class Course(NamedTuple):
    trace: float  # per second: how much less a later surprise counts for a choice
    rate: float
    temperature: float


COURSES = {
    "errand_choice": Course(0.92, 3.5, 0.003),
    "tactic_choice": Course(0.8, 1.8, 0.012),
}
NUDGE_RATE = 0.6


class Game(NamedTuple):
    choices: dict[str, Choices]
    features: Table
    rewards: Table
    nudges: dict[str, Table]
    merit: float
    won: bool


@dataclass(frozen=True)
class Practice:
    """The games of one step. Bot a of `series` has the nets as they are now."""

    series: Series
    pupils: dict[str, Pupil]
    habits: dict[str, Habit]
    opponents: list[int]  # by game
    past: Nets

    def play(self, game: int) -> Game:
        series, opponent = self.series, self.opponents[game % len(self.opponents)]
        name, dice = OPPONENTS[opponent], np.random.default_rng([series.seed, game])
        if name == PAST:
            rival = replace(series.a, brains=self.past)
        else:
            usual = (series.b.league or load_numbers()).get(name, {})
            varied = {key: value * dice.lognormal(0, VARIETY) for key, value in usual.items()}
            rival = replace(series.b, kind=name, league={name: varied})
        match, side = replace(series, b=rival).match(game), game % 2
        notes: dict[str, list[Any]] = {question: [] for question in self.pupils}
        nudges = {question: habit.draw(dice) for question, habit in self.habits.items()}
        nudged = {name: habit.nudged(nudges[name]) for name, habit in self.habits.items()}
        judgement = self._exploring(_changed(series.a.nets, nudged), dice, notes)
        for centre in match.centres_of(side):
            centre.judgement = judgement
        units = as_table(match.arena.units)[: series.board.first_beast]
        states = [units.copy()]
        while not match.over:
            match.beat()
            states.append(units.copy())
        outcome = outcome_of(match, side)
        features, rewards = read_game(np.array(states).view(UNIT)[..., 0], side, outcome.result)
        who = np.tile(np.eye(len(OPPONENTS))[opponent], (len(rewards), 1))
        choices = {name: pupil.choices(notes[name]) for name, pupil in self.pupils.items()}
        features = np.hstack([features, who])
        return Game(choices, features, rewards, nudges, merit(outcome), outcome.result > 0)

    def _exploring(
        self, nets: Nets, dice: np.random.Generator, notes: dict[str, list[Any]]
    ) -> Judgement:
        def draw(question: str, scene: Encounter | Outlook) -> Any:
            possible: list[Tactic] | list[Errand] = scene.possible()
            names, beat = [option.value for option in possible], int(scene.view.time)
            pupil = self.pupils[question]
            return possible[pupil.choose(scene.pattern(), names, beat, dice, notes[question])]

        return replace(
            nets.judgement(),
            tactic_choice=partial(draw, "tactic_choice"),
            errand_choice=partial(draw, "errand_choice"),
        )


class Season:
    """Improves the nets of the series' bot a."""

    def __init__(self, series: Series) -> None:
        self.series, self.critic = series, Critic()
        rules, start = series.board.rulebook, series.a.nets.brains
        learned = {name: [places for _, places in learned_weights(name)] for name in FIGHTING}
        self.pupils = {
            name: Pupil(start[name], lessons.INPUTS[name], [*lessons.actions(name, rules)], own)
            for name, own in learned.items()
        }
        self.habits = {name: Habit(start[name], name, rules) for name in HABITS}
        self.history = [self._numbers()]
        self.wins = np.full(len(OPPONENTS), 0.5)  # recent shares, while it explores
        self._merits = np.zeros(len(OPPONENTS))

    def opponents(self) -> list[int]:
        """For each game of the next step, an index into OPPONENTS."""
        bounds = np.cumsum(np.maximum(1 - self.wins, LEAST_SHARE))
        marks = (np.arange(GAMES) + 0.5) / GAMES * bounds[-1]
        return [int(index) for index in np.searchsorted(bounds, marks)]

    def run(self, steps: int, crew: Crew) -> Iterator[Nets]:
        """After each step, the mean of the last fifth of the nets, which evens out luck."""
        dice = np.random.default_rng(self.series.seed)
        for step in range(steps):
            now, past = self.history[-1], self.history[dice.integers(step // 3, step + 1)]
            series = replace(self.series, a=replace(self.series.a, brains=self._nets(now)))
            practice = Practice(
                series, self.pupils, self.habits, self.opponents(), self._nets(past)
            )
            games = list(crew(practice.play, range(step * GAMES, (step + 1) * GAMES)))
            self._learn(games, practice.opponents, 1 - 0.7 * step / steps)
            self.history.append(self._numbers())
            late = self.history[len(self.history) * 4 // 5 :]
            yield self._nets({name: np.mean([h[name] for h in late], axis=0) for name in now})

    def _learn(self, games: list[Game], opponents: list[int], pace: float) -> None:
        surprises = self.critic.surprises([(game.features, game.rewards) for game in games])
        for name, (trace, rate, temperature) in COURSES.items():
            own = [game.choices[name] for game in games]
            advantages = [
                discounted(surprise, DISCOUNT * trace)[choices.beats]
                for surprise, choices in zip(surprises, own, strict=True)
            ]
            pooled = Choices(*map(np.concatenate, zip(*own, strict=True)))
            self.pupils[name].learn(pooled, np.concatenate(advantages), pace * rate, temperature)
        leads = np.array([game.merit for game in games]) - self._merits[opponents]
        leads = (leads - leads.mean()) / (leads.std() + 1e-9)
        for name, habit in self.habits.items():
            habit.learn(np.array([game.nudges[name] for game in games]), leads, pace * NUDGE_RATE)
        for opponent, game in zip(opponents, games, strict=True):
            self.wins[opponent] += 0.03 * (game.won - self.wins[opponent])
            self._merits[opponent] += 0.05 * (game.merit - self._merits[opponent])

    def _numbers(self) -> dict[str, Table]:
        return {name: own.weights.copy() for name, own in (self.pupils | self.habits).items()}

    def _nets(self, numbers: dict[str, Table]) -> Nets:
        return _changed(self.series.a.nets, numbers)


def _changed(nets: Nets, weights: dict[str, Table]) -> Nets:
    changed = {name: with_weights(nets.brains[name], own) for name, own in weights.items()}
    return Nets(nets.brains | changed)
