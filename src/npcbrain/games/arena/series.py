"""Paired games between two bots, and what they show."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any, NamedTuple

from npcbrain.bot import Tactic
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.games.arena.arena import Arena, draw_lineup
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.contestant import KINDS, Contestant
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import HEROES, TEAM
from npcbrain.games.arena.state import DRAW

Z_95 = 1.959964


class Outcome(NamedTuple):
    a_side: int
    winner: int
    seconds: float  # of game time
    cpu_seconds: float
    counts: tuple[Counter[str], Counter[str]]  # of a, then of b

    @property
    def result(self) -> int:
        """1 if a won, -1 if b did, and 0 for a draw."""
        return (self.winner == self.a_side) - (self.winner == 1 - self.a_side)


@dataclass(frozen=True)
class Series:
    """Games 2k and 2k + 1 are a pair: the same heroes on the same sides, with the bots swapped.

    Their dice differ. Otherwise a bot against itself would be even by construction.
    """

    board: Board
    a: Contestant
    b: Contestant
    seed: int

    def match(self, game: int) -> Match:
        name, title = f"{self.seed}/{game}", f"game {game} with seed {self.seed}"
        arena = Arena(self.board, name, draw_lineup(self.board, f"{self.seed}/{game // 2}"))
        bots = [self.a.bot(f"a {name}", title), self.b.bot(f"b {name}", title)]
        return Match(arena, bots[::-1] if game % 2 else bots)

    def with_human(self, hero: str | None) -> Match:
        """A match in which a person plays the middle hero of bot a's side."""
        kinds, human = self.board.world.kinds, TEAM // 2
        lineup = draw_lineup(self.board, f"{self.seed}/0")
        if hero is not None:
            if hero not in kinds:
                raise UserError(f"There is no hero {hero!r}. {suggestion(hero, kinds)}")
            wanted, other = kinds.index(hero), lineup[human]
            lineup = [other if kind == wanted else kind for kind in lineup]
            lineup[human] = wanted
        arena = Arena(self.board, f"{self.seed}/0", lineup)
        return Match(arena, [self.a.bot(self.seed), self.b.bot(-self.seed)], human)

    def play(self, game: int) -> Outcome:
        match = self.match(game)
        match.beat()  # may load the compiled step, which is no part of a match's cost
        began = time.process_time()
        match.play()
        return outcome_of(match, game % 2, time.process_time() - began)


def outcome_of(match: Match, a_side: int, cpu_seconds: float = 0.0) -> Outcome:
    counts = _count(match, a_side), _count(match, 1 - a_side)
    return Outcome(a_side, match.arena.winner, match.arena.clock(), cpu_seconds, counts)


def _count(match: Match, side: int) -> Counter[str]:
    heroes = match.arena.units[side * TEAM : (side + 1) * TEAM]
    counts = Counter(deaths=int(heroes["deaths"].sum()), earned=int(heroes["earned"].sum()))
    buildings = match.arena.units[HEROES : match.arena.board.first_beast]
    own = buildings[buildings["side"] == side]
    counts["standing"] = round(100 * own["health"].sum() / own["max_health"].sum())  # percent
    counts["warnings"] = sum(veto.hero // TEAM == side for veto in match.referee.warnings)
    for centre in match.centres_of(side):
        counts.update(centre.tactics_used)
        counts.update(fights_joined=centre.fights_joined, fights_declined=centre.fights_declined)
    return counts


def wilson(wins: int, games: int) -> tuple[float, float]:
    """Wilson's 95% score interval for a share."""
    centre = (wins + Z_95**2 / 2) / (games + Z_95**2)
    half = Z_95 * sqrt(wins * (games - wins) / games + Z_95**2 / 4) / (games + Z_95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def as_text(summary: dict[str, Any]) -> str:
    a, b, (low, high) = summary["a"], summary["b"], summary["interval"]
    lines = [
        f"{a['bot']} (a) won {summary['a_wins']} of {summary['games']} games against "
        f"{b['bot']} (b): {summary['a_win_rate']:.1%}, 95% interval {low:.1%} to {high:.1%}.",
        f"b won {summary['b_wins']}. Draws: {summary['draws']}, of which {summary['timeouts']} "
        f"timed out. Wins by side: {summary['side_wins'][0]} and {summary['side_wins'][1]}.",
        f"A game took {summary['mean_minutes']:.1f} minutes of play and "
        f"{summary['cpu_seconds_per_game']:.2f} s of one core.",
        "",
        f"{'':26}{'a':>8}{'b':>8}",
        f"{'referee warnings':26}{a['warnings']:8}{b['warnings']:8}",
    ]
    lines.append(f"{'deaths per game':26}{a['deaths_per_game']:8.1f}{b['deaths_per_game']:8.1f}")
    # Only a command centre counts its fights and tactics.
    columns = [
        [f"{bot[f'fights_{verb}_per_game']:.1f}" for verb in ("joined", "declined")]
        + [f"{share:.1%}" for share in bot["tactics"].values()]
        if bot["bot"] in KINDS
        else ["-"] * (2 + len(Tactic))
        for bot in (a, b)
    ]
    titles = ["fights joined per game", "fights declined per game"]
    titles += [f"tactic {name}" for name in a["tactics"]]
    if a["bot"] in KINDS or b["bot"] in KINDS:
        lines += [f"{t:26}{x:>8}{y:>8}" for t, x, y in zip(titles, *columns, strict=True)]
    return "\n".join(lines)


def summarise(series: Series, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """A draw is a win for neither, so it counts against `a_win_rate`."""
    games = len(outcomes)
    a_wins = sum(outcome.winner == outcome.a_side for outcome in outcomes)
    drawn = [outcome for outcome in outcomes if outcome.winner == DRAW]
    limit = series.board.rulebook.combat.numbers.time_limit
    summary = {
        "games": games,
        "seed": series.seed,
        "a_wins": a_wins,
        "b_wins": games - a_wins - len(drawn),
        "draws": len(drawn),
        "timeouts": sum(outcome.seconds >= limit for outcome in drawn),
        "a_win_rate": a_wins / games,
        "interval": list(wilson(a_wins, games)),
        "side_wins": [sum(outcome.winner == side for outcome in outcomes) for side in (0, 1)],
        "mean_minutes": sum(outcome.seconds for outcome in outcomes) / games / 60,
        "cpu_seconds_per_game": sum(outcome.cpu_seconds for outcome in outcomes) / games,
    }
    for index, (key, contestant) in enumerate((("a", series.a), ("b", series.b))):
        counts = sum((outcome.counts[index] for outcome in outcomes), Counter[str]())
        chosen = max(1, sum(counts[tactic.value] for tactic in Tactic))
        summary[key] = {
            "bot": contestant.kind,
            "scripted": list(contestant.scripted),
            "warnings": counts["warnings"],
            **{
                f"{name}_per_game": counts[name] / games
                for name in ("deaths", "fights_joined", "fights_declined")
            },
            "tactics": {tactic.value: counts[tactic.value] / chosen for tactic in Tactic},
        }
    return summary
