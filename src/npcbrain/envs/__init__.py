"""A game, and a brain that plays it. Gymnasium is an extra, and loads when a game opens."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, require_extra
from npcbrain.brain.record import Record
from npcbrain.brain.storage import BRAIN_FILE, SIDES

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
    notes = record.play_notes
    kwargs = notes.get("env_kwargs")
    return kwargs if notes.get("game") == game_name(env) and isinstance(kwargs, dict) else {}


def brains_by_side(brain: Brain) -> dict[str, Brain]:
    """Those that learned together with it, as far as its run folder has them."""
    if (side := brain.record.side) is None:
        return {}
    if not brain.path:
        return {side: brain}
    folder = brain.path.resolve().parent
    run = folder.parent.parent if folder.parent.name == SIDES else folder
    files = [*run.glob(BRAIN_FILE), *sorted(run.glob(f"{SIDES}/*/{BRAIN_FILE}"))]
    found = {other.record.side: other for other in map(Brain.load, files)}
    return {name: other for name, other in found.items() if name is not None} | {side: brain}


def open_game(
    name: str,
    count: int,
    seed: int,
    *,
    own_player: bool = False,
    kwargs: Mapping[str, Any] | None = None,
    processes: int | None = None,
    ray: bool = False,
) -> closing[Game]:
    """`name` is one of the `KINDS`. The `count` of copies is shared among the `processes`. A Godot
    game's copies are its agents, and a program has a process for each."""
    require_extra("gymnasium", "games")
    from npcbrain.envs import remote
    from npcbrain.envs.several import open_several

    if name.startswith(COMMAND):
        count = processes or count
    processes = processes or (remote.ray_nodes() if ray else 1)
    if not ray and (processes == 1 or name.startswith(COMMAND)):
        game = _open(name, count, own_player, kwargs or {}, seed)
    else:
        start = partial(_open, name, -(-count // processes), own_player, kwargs or {})
        if ray:
            remote.ray_nodes()
            start = partial(remote.on_ray, name, start)
        elif not name.startswith(GODOT):
            start = partial(remote.in_process, name, start)
        game = open_several(start, processes, seed)
    if own_player and not game.has_player:
        game.close()
        raise UserError(f"{name} has no player of its own. Name one with --brain BRAIN.")
    return closing(game)


@contextmanager
def open_for(
    brain: Brain | None, name: str, count: int, seed: int, kwargs: Mapping[str, Any]
) -> Iterator[Game]:
    """A game in which the brain plays its own side, with the allies that it learned with. With
    none, the game's own player plays."""
    side = brain.record.side if brain else None
    kwargs = {**({} if side is None else {"side": side}), **kwargs}
    with open_game(name, count, seed, own_player=not brain, kwargs=kwargs) as game:
        game.join(None, partners=brains_by_side(brain) if brain else {})
        yield game


def _open(name: str, count: int, own_player: bool, kwargs: Mapping[str, Any], seed: int) -> Game:
    if name.startswith(GODOT):
        from npcbrain.envs.godot import open_godot

        return open_godot(name, seed, own_player, kwargs)
    if name.startswith(COMMAND):
        from npcbrain.envs.program import open_program

        return open_program(name, count, kwargs)
    if ":" in name and "" not in sys.path:  # The module may be a file where the user stands.
        sys.path.append("")
    if name.startswith(ZOO):
        from npcbrain.envs.zoo import open_zoo

        return open_zoo(name, count, kwargs)
    from npcbrain.envs.gym import GymGame

    return GymGame(name, count, kwargs)
