"""Paired games between two bots, and what they show."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from pathlib import Path
from typing import Any, NamedTuple

from npcbrain.bot import Nets, Tactic
from npcbrain.brain.errors import require_known
from npcbrain.games.arena.arena import Arena, draw_lineup
from npcbrain.games.arena.board import Board
from npcbrain.games.arena.contestant import KINDS, Contestant
from npcbrain.games.arena.league.numbers import load_league
from npcbrain.games.arena.match import Match
from npcbrain.games.arena.rulebook import HEROES, TEAM, load_rulebook
from npcbrain.games.arena.state import DRAW
from npcbrain.games.win_rate import wilson


class Outcome(NamedTuple):
    a_side: int
    winner: int
    seconds: float  # of game time
    cpu_seconds: float
    counts: tuple[Counter[str], Counter[str]]  # of a, then of b

    @property
    def result(self) -> int:
        """1 if a won, -1 if b did, and 0 for a draw."""
        return {self.a_side: 1, 1 - self.a_side: -1}.get(self.winner, 0)

    @property
    def merit(self) -> float:
        """How well a did. Buildings and earnings say by how much, which a win alone does not."""
        ours, theirs = self.counts
        standing = (ours["standing"] - theirs["standing"]) / 100
        return self.result / 2 + standing + log((1 + ours["earned"]) / (1 + theirs["earned"])) / 2


@dataclass(frozen=True)
class Series:
    """Games 2k and 2k + 1 are a pair: the same heroes on the same sides, with the bots swapped.

    Their dice differ. Otherwise a bot against itself would be even by construction.
    """

    board: Board
    a: Contestant
    b: Contestant
    seed: int

    @classmethod
    def load(
        cls, a: str, b: str, seed: int = 0, data: Path | None = None, **changes: Any
    ) -> Series:
        """Under the data files of a folder. `changes` are fields of the contestant a."""
        rules, league = load_rulebook(data), load_league(data)
        first = Contestant(a, rules.bots, league=league, **changes)
        return cls(Board(rules), first, Contestant(b, rules.bots, league=league), seed)

    def with_nets(self, nets: Nets) -> Series:
        return replace(self, a=replace(self.a, brains=nets))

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
            require_known(hero, kinds, "hero")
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
    ]
    columns = [_facts(summary[key]) for key in "ab"]
    lines.append(f"{'':26}{'a':>8}{'b':>8}")
    for title in columns[0] | columns[1]:
        lines.append(f"{title:26}" + "".join(f"{own.get(title, '-'):>8}" for own in columns))
    return "\n".join(lines)


def _facts(bot: dict[str, Any]) -> dict[str, str]:
    facts = {
        "referee warnings": f"{bot['warnings']}",
        "deaths per game": f"{bot['deaths_per_game']:.1f}",
    }
    if bot["bot"] in KINDS:  # Only a command centre counts its fights and tactics.
        for verb in ("joined", "declined"):
            facts[f"fights {verb} per game"] = f"{bot[f'fights_{verb}_per_game']:.1f}"
        facts |= {f"tactic {name}": f"{share:.1%}" for name, share in bot["tactics"].items()}
    return facts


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
        "interval": wilson(a_wins, games),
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
