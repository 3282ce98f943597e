"""A game as a Gymnasium environment, and a brain that plays it."""

import os
import re
import sys
from typing import Any

from npcbrain.brain.errors import UserError, require_extra
from npcbrain.brain.record import Record

GODOT = "godot:"
LONGEST_EPISODE = 10_000  # steps, where the game sets no limit
RECORDED = "# Written by `npcbrain record`."  # the start of the task beside a recording


class GameFailed(UserError):
    """In a run, whose checkpoint holds all that was learned until then."""


class OldGym(UserError):
    """The game cannot be played at all, so there is nothing to resume."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C in a run, which has saved its best brain so far."""


def game_name(env: str) -> str:
    """Of a run in it: `CartPole-v1`, or the name of a Godot project."""
    if not env.startswith(GODOT):
        return re.split("[:/]", env)[-1] or "game"
    path = os.path.abspath(env.removeprefix(GODOT) or "godot").removesuffix("project.godot")  # noqa: PTH100
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1].partition(".")[0] or "godot"


def kept_kwargs(record: Record, env: str) -> dict[str, Any]:
    """The arguments of the game that the brain learned in, if this is that game."""
    notes = record.settings.get("play")
    if not isinstance(notes, dict) or notes.get("game") != game_name(env):
        return {}
    kwargs = notes.get("env_kwargs")
    return kwargs if isinstance(kwargs, dict) else {}


def prepare_for(env: str) -> None:
    """`module:id` may name a file where the user stands, as it does under `python -m`."""
    require_extra("gymnasium", "games")
    if ":" in env and not env.startswith(GODOT) and "" not in sys.path:
        sys.path.append("")
