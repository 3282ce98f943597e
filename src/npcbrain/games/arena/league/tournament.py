"""Everyone against everyone: shares, ratings and each one's worst case."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.contestant import Contestant
from npcbrain.games.arena.series import Outcome, Series
from npcbrain.games.win_rate import wilson

ELO = 400 / log(10)  # points per unit of log odds


@dataclass(frozen=True)
class Tournament:
    """Each pairing is the series that `arena match` plays with the same seed."""

    board: Board
    field: Sequence[Contestant]
    games: int  # per pairing
    seed: int
    first_only: bool = False  # just the games of the first in the field

    @property
    def pairings(self) -> list[tuple[int, int]]:
        every = combinations(range(len(self.field)), 2)
        return [pair for pair in every if not (self.first_only and pair[0])]

    def __len__(self) -> int:
        return len(self.pairings) * self.games

    def play(self, number: int) -> Outcome:
        # Game by game across the pairings, so that a team that crashes does so early.
        game, pairing = divmod(number, len(self.pairings))
        a, b = self.pairings[pairing]
        return Series(self.board, self.field[a], self.field[b], self.seed).play(game)

    def summarise(self, outcomes: Iterable[Outcome]) -> dict[str, Any]:
        """The teams, best first. In a share a draw is no win; in a rating it is half of one."""
        names, pairings = [contestant.kind for contestant in self.field], self.pairings
        wins, games = np.zeros((2, len(names), len(names)), int)
        warnings = [0] * len(names)
        for number, outcome in enumerate(outcomes):
            a, b = pairings[number % len(pairings)]
            for side, (one, other) in enumerate([(a, b), (b, a)]):
                games[one, other] += 1
                wins[one, other] += outcome.result == (-1 if side else 1)
                warnings[one] += outcome.counts[side]["warnings"]
        ratings, errors = rate(wins + (games - wins - wins.T) / 2)
        order = np.argsort(-ratings, kind="stable").tolist()
        teams = []
        for one in order:
            against = {
                names[other]: _share(int(wins[one, other]), self.games)
                for other in order
                if games[one, other]
            }
            worst = min(against, key=lambda name: against[name]["wins"])
            rating, margin = float(ratings[one]), 1.96 * float(errors[one])
            teams.append(
                {
                    "name": names[one],
                    "rating": rating,
                    "interval": [rating - margin, rating + margin],
                    "worst": {"opponent": worst, **against[worst]},
                    "warnings": warnings[one],
                    "against": against,
                }
            )
        return {"games": self.games, "seed": self.seed, "teams": teams}


def _share(wins: int, games: int) -> dict[str, Any]:
    return {"wins": wins, "share": wins / games, "interval": wilson(wins, games)}


def rate(points: Doubles) -> tuple[Doubles, Doubles]:
    """Bradley–Terry ratings on the Elo scale, with a mean of 0, and their standard errors.

    `points` is [team, opponent]. Each pairing gets a draw more, so that a sweep stays finite.
    """
    points = points + (points + points.T > 0) / 2
    games, strengths = points + points.T, np.zeros(len(points))
    for _ in range(30):  # Newton's method, with short steps
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * (1 - expected)
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10, True)
        step = covariance @ (points - games * expected).sum(axis=1)
        strengths += step / max(1.0, np.abs(step).max())
    return ELO * strengths, ELO * np.sqrt(np.diag(covariance))


def as_text(summary: dict[str, Any]) -> str:
    teams = summary["teams"]
    width = max(len(team["name"]) for team in teams)
    numbers = "".join(f"{number:5}" for number in range(1, len(teams) + 1))
    lines = [
        f"{summary['games']} games per pairing. Elo ratings with 95% intervals, and the percentage "
        "won against each.",
        "",
        f"{'':{width + 3}}  rating     {numbers}   worst case",
    ]
    for number, team in enumerate(teams, 1):
        shares = (team["against"].get(other["name"]) for other in teams)
        cells = "".join(f"{100 * s['share']:5.0f}" if s else f"{'-':>5}" for s in shares)
        worst, margin = team["worst"], team["interval"][1] - team["rating"]
        low, high = worst["interval"]
        lines.append(
            f"{number:2} {team['name']:{width}}  {team['rating']:5.0f} ±{margin:4.0f}{cells}   "
            f"{worst['share']:.0%} ({low:.0%}–{high:.0%}) against {worst['opponent']}"
        )
    warned = ", ".join(f"{team['name']} {team['warnings']:,}" for team in teams if team["warnings"])
    return "\n".join([*lines, "", f"Referee's warnings: {warned or 'none'}."])
