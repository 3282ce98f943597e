"""Anyone's team, named as `module:name`. Its faults end a match with a message, not a crash."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from math import isfinite
from numbers import Integral, Real
from pathlib import Path

from npcbrain.bot import Command, Order, Player, View, World
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.games.arena.match import Entry

_PACKAGE = str(Path(__file__).parents[2])
_SHAPE = "A team is a callable (players, world) that gives an object with think(view)."


def find_team(name: str) -> Entry:
    """What `module:name` means, with the current folder on Python's path."""
    path, _, attribute = name.partition(":")
    if path.endswith(".py") or not all(x.isidentifier() for x in (*path.split("."), attribute)):
        raise UserError(f"{name!r} is not module:name. For Rush in teams.py, write teams:Rush.")
    if "" not in sys.path:
        sys.path.append("")
    with _blaming(name, "could not be imported"):
        try:
            module = import_module(path)
        except ModuleNotFoundError as error:
            if not f"{path}.".startswith(f"{error.name}."):
                raise
            module = None
    if module is None:
        raise UserError(f"There is no module {path!r} in this folder or on Python's path.")
    if not hasattr(module, attribute):
        known = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        origin = getattr(module, "__file__", None) or path
        hint = suggestion(attribute, known) if known else _SHAPE
        raise UserError(f"{origin} has no {attribute!r}. {hint}")
    entry: Entry = getattr(module, attribute)
    if not callable(entry):
        raise UserError(f"{name} cannot be called. {_SHAPE}")
    return entry


class Guest:
    """Somebody's team in one match."""

    def __init__(self, name: str, game: str, players: Sequence[Player], world: World) -> None:
        self._name, self._game, self._players = name, game, players
        entry = find_team(name)
        with _blaming(name, "could not be made"):
            self.team = entry(list(players), world)
        if not callable(getattr(self.team, "think", None)):
            raise UserError(f"{name} gave {self.team!r:.60}, which cannot think. {_SHAPE}")

    def think(self, view: View) -> None:
        moment = f"at {view.time:.0f} s of {self._game}"
        with _blaming(self._name, f"crashed {moment}"):
            self.team.think(view)
        for player in self._players:
            for command in player.queue.slots:
                if command is not None and not _well_formed(command):
                    raise UserError(
                        f"The team {self._name} queued {command!r:.200} {moment}. A Command has an "
                        "Order, a whole number or None as its target, (x, y) or None as its "
                        "place, a finite timer, and text as its description and annotation."
                    )


def _well_formed(command: Command) -> bool:
    if not isinstance(command, Command):
        return False
    place = (0, 0) if command.place is None else command.place
    return (
        command.order in tuple(Order)
        and isinstance(command.target, Integral | None)
        and isinstance(place, tuple | list)
        and len(place) == 2
        and all(isinstance(x, Real) and isfinite(x) for x in (*place, command.timer))
        and all(isinstance(text, str) for text in (command.description, command.annotation))
    )


@contextmanager
def _blaming(name: str, event: str) -> Iterator[None]:
    """Runs a guest's code. What it prints goes to stderr, so that `--json` stays JSON."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            f
            for f in frames
            if not f.filename.startswith(_PACKAGE) and "importlib" not in f.filename
        ]
        lines = traceback.format_list(own[-5:]) + traceback.format_exception_only(error)
        raise UserError(f"The team {name} {event}:\n{''.join(lines).rstrip()}") from error
