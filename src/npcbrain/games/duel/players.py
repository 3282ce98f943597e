"""Scripted players, who stand in for the person at the keyboard."""

from collections.abc import Callable

from npcbrain.brain.errors import require_known
from npcbrain.games.duel.field import escape, heading, pillar_between, unit
from npcbrain.games.duel.rules import BULLET, Controls, Match

Player = Callable[[Match], Controls]


def _clear_shot(match: Match) -> bool:
    return pillar_between(match.player.place, match.npc.place, BULLET) is None


def sentry(match: Match) -> Controls:
    """Stands still and fires whenever it sees the NPC."""
    return Controls(0j, _clear_shot(match))


def rusher(match: Match) -> Controls:
    """Runs at the NPC, firing, and never sidesteps."""
    here, there = match.player.place, match.npc.place
    return Controls(heading(here, there) if abs(there - here) > 130 else 0j, _clear_shot(match))


def kiter(match: Match) -> Controls:
    """Circles at a distance and sidesteps bullets."""
    here, there = match.player.place, match.npc.place
    if abs(there - here) < 240:
        move = escape(here, there)
    elif abs(there - here) > 380:
        move = heading(here, there)
    else:
        move = unit(there - here) * (1j if match.ticks // 150 % 2 else -1j)
    return Controls(match.sidestep(match.player) or move, _clear_shot(match))


PLAYERS: dict[str, Player] = {"sentry": sentry, "rusher": rusher, "kiter": kiter}


def scripted_players(name: str | None) -> dict[str, Player]:
    """The one of that name, or all of them."""
    if name is None:
        return PLAYERS
    require_known(name, PLAYERS, "scripted player")
    return {name: PLAYERS[name]}
