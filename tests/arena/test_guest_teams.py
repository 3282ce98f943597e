"""`module:name` as a bot."""

import re
import sys
from pathlib import Path

import pytest
from staging import WARDEN, Scene, write_data

from npcbrain.bot import Command, Order

MANUAL = (Path(__file__).parents[2] / "docs/arena.md").read_text("utf-8")
OTHERS = """
import multiprocessing, os, sys

def thinking(think):
    return lambda players, world: type("Team", (), {"think": lambda _, v: think(players[0], v)})()

Divides = thinking(lambda player, view: 1 / (view.time - 7))
Exits = thinking(lambda player, view: sys.exit(3))
Dies = thinking(lambda player, view: multiprocessing.parent_process() and os._exit(1))
Untimed = thinking(lambda player, view: player.order(Command(Order.STAND, timer=None)))
Cheats = thinking(lambda player, view: print(player.order(Command(Order.GRANT_GOLD, 9))))
Aims = thinking(lambda player, view: player.order(Command(Order.MOVE, 7, (30, 30))))
Mindless = lambda players, world: 5
Narrow = lambda players: None
NUMBER = 5
"""


@pytest.fixture
def arena(command, tmp_path, monkeypatch):
    """Runs an arena command of one-minute games, beside the manual's teams.py."""
    (tmp_path / "teams.py").write_text(re.findall(r"```python\n(.*?)```", MANUAL, re.S)[0] + OTHERS)
    (tmp_path / "needy.py").write_text("import not_installed")
    (tmp_path / "typo.py").write_text("def team(:")
    write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(time_limit=60))
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield lambda *arguments, **how: command("arena", *arguments, "--data", "data", **how)
    sys.modules.pop("teams", None)


def test_the_manuals_team_beats_one_that_only_cheats_and_prints(arena, tmp_path):
    write_data(tmp_path / "data", "combat", lambda c: c["numbers"].update(crumbling=60))
    teams = "--a", "teams:Rush", "--b", "teams:Cheats"
    result = arena("match", *teams, "--games", 2, "--jobs", 1, "--json").json
    assert (result["a"]["bot"], result["a_wins"], result["a"]["warnings"]) == ("teams:Rush", 2, 0)
    assert result["b"]["warnings"] > 100


def test_a_guests_match_is_saved_and_replayed(arena, command):
    watched = arena("watch", "--a", "teams:Rush", "--b", "teams:Aims", "--no-window", "--save", "r")
    assert command("arena", "replay", "r", "--no-window").out == watched.out


def test_workers_find_the_team_and_one_that_dies_is_reported(arena):
    error = arena("match", "--b", "teams:Dies", "--games", 2, "--jobs", 2, fails=True).err
    assert "A worker process died. Try --jobs 1" in error


@pytest.mark.parametrize(
    ("team", "message"),
    [
        ("nowhere:Rush", "no module 'nowhere' in this folder"),
        ("teams.py:Rush", "write teams:Rush"),
        ("teams:", "is not module:name"),
        ("teams:Rash", "teams.py has no 'Rash'. Did you mean 'Rush'"),
        ("teams:NUMBER", "cannot be called"),
        ("needy:Team", "could not be imported:.*needy.py.*No module named 'not_installed'"),
        ("typo:team", "could not be imported:.*typo.py.*SyntaxError"),
        ("teams:Narrow", "could not be made:.*takes 1 positional argument"),
        ("teams:Mindless", "gave 5, which cannot think"),
        ("teams:Divides", "crashed at 7 s of game 0 with seed 0:.*teams.py.*ZeroDivisionError"),
        ("teams:Exits", "crashed at 0 s.*SystemExit"),
        ("teams:Untimed", "queued Command.*timer=None"),
    ],
)
def test_a_team_that_is_missing_or_crashes_gets_one_message(arena, team, message):
    error = arena("match", "--b", team, "--jobs", 1, fails=True).err
    assert re.search(message, error, re.S) and "guest.py" not in error


def test_a_guest_has_nothing_to_vary_or_label(arena):
    assert "no personality" in arena("match", "--a=teams:Rush", "--personality=1", fails=True).err
    assert "Labelling needs" in arena("label", "--opponent=teams:Rush", fails=True).err


def test_a_command_put_straight_into_the_queue_is_still_ruled_on():
    scene = Scene({WARDEN: (78, 5)})
    scene.players[WARDEN].queue.replace(Command(Order.MOVE, place=(500, 5)))
    scene.run(1)
    assert scene.place(WARDEN) == (78, 5)
