"""The duel's window: drawn with no display, and played under Xvfb with real key presses."""

import os
import shutil
import subprocess
import sys
import time

import pygame
import pytest

from npcbrain.games import paint
from npcbrain.games.duel.corrections import Recording
from npcbrain.games.duel.game import Duel
from npcbrain.games.duel.npc import Npc
from npcbrain.games.duel.players import kiter
from npcbrain.games.duel.screen.sprites import ACTION_COLOURS
from npcbrain.games.duel.screen.window import FIELD, SIZE, Viewer

PLAY = [sys.executable, "-m", "npcbrain", "duel", "play"]


def pixels_of(screen, colour, area):
    return pygame.mask.from_threshold(screen.subsurface(area), colour, (2, 2, 2)).count()


def test_health_and_scores_on_screen_follow_the_match(tmp_path):
    pygame.font.init()
    screen, view, game = pygame.Surface(SIZE), Viewer(), Duel(Npc.load(), seed=4)
    hearts, phases = {}, set()
    while game.score.total() < 3:
        view.tick(game, kiter(game.match))
        if game.match.ticks % 30 == 1 or game.phase not in phases:
            phases.add(game.phase)
            view.draw(screen, game)
            lit = pixels_of(screen, paint.BLUE, (FIELD.left, 20, 200, 36))
            assert hearts.setdefault(game.match.player.health, lit) == lit
            panel = (FIELD.right + 20, 335, 320, 215)
            assert pixels_of(screen, ACTION_COLOURS[game.action], panel) > 400
    assert len(hearts) > 1
    assert [hearts[health] for health in sorted(hearts)] == sorted(set(hearts.values()))
    view.draw(screen, Duel(Npc.load(), recording=Recording(tmp_path / "play.csv")))


@pytest.fixture(scope="module")
def display():
    if missing := [name for name in ("Xvfb", "xdotool") if not shutil.which(name)]:
        required = os.environ.get("NPCBRAIN_REQUIRE_RUNTIMES") == "1"
        (pytest.fail if required else pytest.skip)(f"{missing[0]} is not on PATH")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {
            "DISPLAY": f":{server.stdout.readline().strip()}",
            "SDL_VIDEODRIVER": "x11",
            "SDL_VIDEO_X11_WMCLASS": "duel",
        }
        server.terminate()


def play(display, folder, arguments, keys, until):
    """Press `keys`, wait for the file `until`, and leave. Gives the game's stdout."""

    def xdotool(*words):
        subprocess.run(["xdotool", *words], env=display, check=True, timeout=60)

    pipes = {"stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*PLAY, *arguments], cwd=folder, env=display, **pipes) as game:
        try:
            focus = "search", "--sync", "--onlyvisible", "--class", "duel", "windowfocus", "--sync"
            try:
                xdotool(*focus)
            except subprocess.CalledProcessError:  # SDL replaced its first window meanwhile.
                xdotool(*focus)
            xdotool("key", "--delay", "300", *keys)
            deadline = time.monotonic() + 120
            while not (folder / until).exists() and time.monotonic() < deadline:
                time.sleep(0.1)
            xdotool("key", "Escape")
            out, _ = game.communicate(timeout=120)
        finally:
            game.kill()
    assert game.returncode == 0
    return out


def test_pausing_and_pressing_a_key_corrects_the_npc(display, tmp_path):
    state = Duel(Npc.load(), seed=4).state
    assert Npc.load().brain.decide(state).action != "flee"
    out = play(display, tmp_path, ["--seed", "4"], ["Down", "p", "4"], "my_npc/brain.json")
    assert "npcbrain audit my_npc" in out
    *row, flee = (tmp_path / "my_npc/table.csv").read_text().splitlines()[17].split(",")
    assert flee == "1"
    assert Npc.load(tmp_path / "my_npc").brain.decide(list(map(int, row[:4]))).action == "flee"


def test_recording_saves_the_keys_pressed(display, tmp_path):
    play(display, tmp_path, ["--record", "play.csv"], ["4"] * 5, ".")
    _, *rows = (tmp_path / "play.csv").read_text().splitlines()
    assert rows
    assert all(row.endswith(",0,0,0,1") for row in rows)


def test_with_no_display_it_says_so_and_never_loads_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", *PLAY[1:]]
    environment = os.environ | {"SDL_VIDEODRIVER": "offscreen"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "error: Cannot open a window" in done.stderr
    assert "torch" not in done.stderr
