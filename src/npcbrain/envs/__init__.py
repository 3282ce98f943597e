"""A game, and a brain that plays it. Gymnasium is an extra, and loads when a game opens."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from npcbrain.brain.errors import UserError, listing, require_extra
from npcbrain.brain.record import Record

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

GODOT, COMMAND, ZOO = "godot:", "cmd:", "pettingzoo:"
KINDS = "a Gymnasium id, module:id, godot:PATH, cmd:COMMAND or pettingzoo:MODULE"
RECORDED = "# Written by `npcbrain record`."  # the start of the task beside a recording


def game_name(env: str) -> str:
    """Of a run in it: `CartPole-v1`, or the name of a Godot project or a program."""
    if env.startswith(COMMAND):
        words = [x for x in env.removeprefix(COMMAND).split() if not x.startswith("-")] or [""]
        files = [x for x in words if re.search(r"[./\\]\D", x)] or words
        return PureWindowsPath(files[-1].strip("'\"")).name.partition(".")[0] or "game"
    if env.startswith(ZOO):
        return re.split("[:.]", env)[-1] or "game"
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


def open_game(
    name: str,
    count: int,
    seed: int,
    *,
    own_player: bool = False,
    kwargs: Mapping[str, Any] | None = None,
    processes: int = 1,
) -> closing[Game]:
    """`name` is one of the `KINDS`. A Godot game's `count` is that of its agents."""
    require_extra("gymnasium", "games")
    if name.startswith(GODOT):
        from npcbrain.envs.godot import GodotGame
        from npcbrain.envs.several import Several

        if kwargs:
            raise UserError(f"A Godot game takes no env_kwargs. Leave out {listing(kwargs)}.")
        start = partial(GodotGame, name, name.removeprefix(GODOT) or None, own_player=own_player)
        return closing(start(seed) if processes == 1 else Several(start, processes, seed))
    if name.startswith(COMMAND):
        from npcbrain.envs.program import ProgramGame

        return closing(ProgramGame(name, count, own_player, kwargs or {}))
    if ":" in name and "" not in sys.path:  # The module may be a file where the user stands.
        sys.path.append("")
    if name.startswith(ZOO):
        from npcbrain.envs.zoo import ZooGame

        return closing(ZooGame(name, count, own_player, kwargs or {}))
    from npcbrain.envs.gym import GymGame

    return closing(GymGame(name, count, own_player, kwargs or {}))
