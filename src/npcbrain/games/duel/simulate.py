"""Seeded matches against scripted players, with no screen."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from npcbrain.audit.outcomes import state_text
from npcbrain.games.duel.players import scripted_players
from npcbrain.games.duel.rules import Match, State
from npcbrain.games.win_rate import wilson

Policy = Callable[[Mapping[str, float]], str]  # from the signals to one of the duel's actions


def simulate(
    policy: Policy,
    games: int = 100,
    seed: int = 0,
    player: str | None = None,
    reset: Callable[[str], None] = lambda seed: None,
) -> dict[str, Any]:
    """`games` matches against each player. Match n starts alike for every policy and player."""
    taken: defaultdict[State, Counter[str]] = defaultdict(Counter)
    results: dict[str, Counter[str]] = {}
    for name, controls in scripted_players(player).items():
        results[name] = Counter()
        for game in range(games):
            match = Match(np.random.default_rng([seed, game]))
            reset(f"{seed}/{game}")
            while (winner := match.winner) is None:
                if match.decision_due:
                    action = policy(match.signals)
                    taken[match.state][action] += 1
                match.tick(controls(match), action)
            results[name][winner] += 1
    return {
        "seed": seed,
        **_tally(sum(results.values(), Counter())),
        "players": {name: _tally(winners) for name, winners in results.items()},
        "decisions": sum(actions.total() for actions in taken.values()),
        "impossible": sum(
            count
            for state, actions in taken.items()
            for action, count in actions.items()
            if not state.allows(action)
        ),
        "states_visited": len(taken),
        "states": [
            {"state": state._asdict(), "decisions": actions.total(), "actions": dict(actions)}
            for state, actions in sorted(taken.items(), key=lambda item: -item[1].total())
        ],
    }


def _tally(winners: Counter[str]) -> dict[str, Any]:
    games, wins = winners.total(), winners["npc"]
    return {
        "games": games,
        "npc_wins": wins,
        "player_wins": winners["player"],
        "draws": winners["draw"],
        "win_rate": wins / games,
        "win_rate_interval": wilson(wins, games),
    }


def as_text(result: dict[str, Any]) -> str:
    parts = ["player    matches  NPC wins  losses  draws  NPC's win rate (95% interval)"]
    for name, tally in (*result["players"].items(), ("all", result)):
        low, high = tally["win_rate_interval"]
        parts.append(
            f"{name:<8} {tally['games']:>8} {tally['npc_wins']:>9} {tally['player_wins']:>7} "
            f"{tally['draws']:>6}  {tally['win_rate']:.0%} ({low:.0%} to {high:.0%})"
        )
    parts.append(
        f"\n{result['decisions']:,} decisions, {result['impossible']:,} of them impossible, "
        f"in {result['states_visited']} states:"
    )
    for row in result["states"]:
        share, actions = row["decisions"] / result["decisions"], ", ".join(row["actions"])
        parts.append(f"{share:>7.1%}  {state_text(row['state'])} → {actions}")
    return "\n".join(parts)
