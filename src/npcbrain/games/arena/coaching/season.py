"""Games against the league and the bot's own past selves, and what the nets learn from them.

Errands, tactics and fights are chosen many times a game, and each choice is judged by the seconds
that follow it. A skill, an item or caution shows only in the end. So those nets' biases get a
nudge that lasts a game, and move towards the nudges of the games that went well.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from npcbrain.bot import CommandCentre, Errand, Judgement, Nets, Offer, Outlook, Tactic
from npcbrain.bot.game import Table
from npcbrain.bot.perception.encounter import Encounter
from npcbrain.bot.perception.growth import Growth
from npcbrain.bot.perception.odds import ENEMIES, RISK_INPUTS, Odds
from npcbrain.brain.brain import Brain
from npcbrain.games.arena import lessons
from npcbrain.games.arena.coaching.beginner import BEGINNERS, learned_weights
from npcbrain.games.arena.coaching.critic import DISCOUNT, Critic, discounted, read_game
from npcbrain.games.arena.coaching.pupil import BIAS, Choices, Pupil
from npcbrain.games.arena.evolution import merit
from npcbrain.games.arena.labelling.rollout import SURE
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
    "battle_risk": Course(0.9, 1.5, 0.015),
}
NUDGES = {"explore_risk": 1.0, "skill_choice": 0.7, "item_choice": 1.0}
NUDGE_RATE = 1.2
WORST_MARGIN = -0.1  # the explore neuron's against five stronger enemies, at most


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
        nudges = {
            question: size * dice.choice((-1.0, 1.0), _biases(series.a.nets.brains[question]))
            for question, size in NUDGES.items()
        }
        for centre in match.centres_of(side):
            centre.judgement = self._exploring(centre, dice, notes, nudges)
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
        self,
        centre: CommandCentre,
        dice: np.random.Generator,
        notes: dict[str, list[Any]],
        nudges: dict[str, Table],
    ) -> Judgement:
        nets = self.series.a.nets

        def draw(question: str, scene: Encounter | Outlook) -> Any:
            possible: list[Tactic] | list[Errand] = scene.possible()
            names, beat = [option.value for option in possible], int(scene.view.time)
            pupil = self.pupils[question]
            return possible[pupil.choose(scene.pattern(), names, beat, dice, notes[question])]

        def grow(question: str, growth: Growth) -> Offer:
            brain, pattern = nets.brains[question], growth.pattern()
            logits = brain.decide([pattern[name] for name in brain.input_names]).logits
            scores = dict(zip(logits, list(logits.values()) + nudges[question], strict=True))
            return max(growth.offers, key=lambda offer: scores.get(growth.action(offer), -np.inf))

        def join(odds: Odds) -> float:
            assert centre.memory.survey  # which a hero makes before it chooses to fight
            view, pupil = centre.memory.survey.view, self.pupils["battle_risk"]
            if any(centre.player.hero in notice.allies for notice in view.notices):
                return nets.battle(odds)  # it is in the fight, whatever the answer
            answers, beat = ("lost", "won"), int(view.time)
            joins = pupil.choose(odds.pattern(), answers, beat, dice, notes["battle_risk"])
            return SURE if joins else -SURE

        (boldness,) = nudges["explore_risk"].tolist()
        return Judgement(
            explore_risk=lambda odds: nets.explore(odds) + boldness,
            battle_risk=join,
            skill_choice=partial(grow, "skill_choice"),
            item_choice=partial(grow, "item_choice"),
            tactic_choice=partial(draw, "tactic_choice"),
            errand_choice=partial(draw, "errand_choice"),
        )


class Season:
    """Improves the nets of the series' bot a."""

    def __init__(self, series: Series) -> None:
        self.series, self.start, self.critic = series, series.a.nets.brains, Critic()
        rules = series.board.rulebook
        # The battle neuron's table ranks the odds. Play moves its threshold, and the best odds.
        learned = {"battle_risk": [[("won", BIAS)], [("won", RISK_INPUTS[-1])]]}
        learned |= {name: [places for _, places in learned_weights(name)] for name in BEGINNERS}
        self.pupils = {
            name: Pupil(
                self.start[name], lessons.INPUTS[name], [*lessons.actions(name, rules)], own
            )
            for name, own in learned.items()
        }
        self.shifts = {name: np.zeros(_biases(self.start[name])) for name in NUDGES}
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
            practice = Practice(series, self.pupils, self.opponents(), self._nets(past))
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
        for name, shift in self.shifts.items():
            shift += pace * NUDGE_RATE * leads @ [game.nudges[name] for game in games] / len(games)
        # Its importance lets a hero go nearly anywhere, so nothing else stops this one's drift.
        worst = self.series.a.nets.explore(Odds(1.0, (2.0,) * ENEMIES))
        self.shifts["explore_risk"] = self.shifts["explore_risk"].clip(max=WORST_MARGIN - worst)
        for opponent, game in zip(opponents, games, strict=True):
            self.wins[opponent] += 0.03 * (game.won - self.wins[opponent])
            self._merits[opponent] += 0.05 * (game.merit - self._merits[opponent])

    def _numbers(self) -> dict[str, Table]:
        weights = {name: pupil.weights for name, pupil in self.pupils.items()}
        return {name: array.copy() for name, array in (weights | self.shifts).items()}

    def _nets(self, numbers: dict[str, Table]) -> Nets:
        brains = {name: pupil.brain(numbers[name]) for name, pupil in self.pupils.items()}
        return Nets(brains | {name: _shifted(self.start[name], numbers[name]) for name in NUDGES})


def _biases(brain: Brain) -> int:
    """One for each action, and one for a risk neuron."""
    return min(len(brain.output_names), brain.record.layers[-1].units)


def _shifted(brain: Brain, shifts: Table) -> Brain:
    *hidden, last = brain.record.layers
    weights, bias = last.arrays()
    last = last.with_arrays(weights, bias + np.repeat(shifts.round(4), last.units // len(shifts)))
    return Brain(brain.record.model_copy(update={"layers": (*hidden, last)}))
