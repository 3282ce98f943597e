"""The window, drawn with no display, and played under Xvfb with a real mouse."""

import csv
import os
import shutil
import subprocess
import sys
import time

import pygame
import pytest
from staging import series

from npcbrain import UserError
from npcbrain.bot import Order, Tactic
from npcbrain.games.arena.pilot import Pilot
from npcbrain.games.arena.replay import LiveMatch, Playback, Replay, check_replay
from npcbrain.games.arena.screen.ground import SIDES
from npcbrain.games.arena.screen.window import SIZE, Viewer
from npcbrain.games.arena.tables import Notebook

HUMAN = 2


def viewer_of(match, folder=None):
    pygame.font.init()
    pilot = Pilot(match, Notebook(folder)) if folder else None
    return Viewer(LiveMatch(match, ("a", "b")), pygame.Surface(SIZE), pilot)


def press(viewer, *keys):
    for key in keys:
        viewer.handle(pygame.Event(pygame.KEYDOWN, key=key))


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_fog_hides_the_other_side_from_the_map():
    viewer = viewer_of(series().match(0))

    def heroes_shown():
        viewer.draw()
        corners = [viewer.surface.subsurface(x, y, 64, 64) for x, y in ((0, 696), (696, 0))]
        masks = map(pygame.mask.from_threshold, corners, SIDES, [(2, 2, 2)] * 2)
        return [mask.count() > 300 for mask in masks]

    for expected in ([True, True], [True, False], [False, True], [True, True]):
        assert heroes_shown() == expected
        press(viewer, pygame.K_f)


def test_pause_and_speed():
    viewer = viewer_of(series().match(0))
    press(viewer, pygame.K_SPACE)
    viewer.elapse(0.0625)
    assert viewer.show.arena.tick == 0
    press(viewer, pygame.K_SPACE, pygame.K_PLUS, pygame.K_PLUS, pygame.K_MINUS)
    viewer.elapse(0.0625)
    assert viewer.show.arena.clock() == 0.0625 * 8


def test_every_stage_of_a_match_and_of_its_replay_is_drawn_alike():
    live = viewer_of(series("scripted", "random").match(0))

    def run(viewer):
        viewer.speed = 200
        while not viewer.show.over:
            viewer.elapse(0.1)
            press(viewer, pygame.K_TAB, pygame.K_f)
            viewer.draw()
            yield hash(pygame.image.tobytes(viewer.surface, "RGB"))

    pictures = list(run(live))
    assert len(set(pictures)) == len(pictures) > 10
    again = list(run(Viewer(Playback(live.show.replay()), pygame.Surface(SIZE))))
    assert again == pictures


def test_a_person_meets_the_same_referee_and_queue(tmp_path):
    match = series().with_human("witch")
    pilot = Pilot(match, Notebook(tmp_path))
    pilot.take(Order.BUY, match.arena.world.items.index("sun_crown"))
    assert pilot.message == "Referee: not enough gold."
    pilot.point((49, 49))  # an undefended tower
    assert [veto.violation.name for veto in match.referee.warnings] == ["GOLD", "RAID"]
    for step in range(11):
        pilot.point((10 + step, 20), deferred=True)
    assert "all 10 slots" in pilot.message
    pilot.use(Tactic.ATTACK)
    assert "no fight" in pilot.message
    assert list(tmp_path.iterdir()) == []


def test_a_persons_choices_become_rows_and_their_match_replays(tmp_path):
    viewer = viewer_of(series().with_human("witch"), tmp_path)
    pilot, show = viewer.pilot, viewer.show
    press(viewer, pygame.K_4)
    pilot.take(Order.BUY, show.arena.world.items.index("dagger"))
    pilot.point((44, 44))
    while not pilot.encounter():
        assert not show.over
        show.tick()
    press(viewer, pygame.K_SPACE, pygame.K_y)
    viewer.draw()
    assert show.minds[HUMAN].tactic == "retreat"  # even in a pause
    assert "dagger: damage +7" in [hint for _, hint in viewer.panel.hints]
    show.tick()
    skill, item, tactic = (rows(tmp_path / f"{task}.csv") for task in Notebook.TASKS)
    assert [(row["hero"], row["plain_damage"], row["choice"]) for row in skill] == [
        ("witch", "45", "witch_hex")  # the state before the choice
    ]
    assert [(row["budget"], row["choice"]) for row in item] == [("300", "dagger")]
    assert [row["choice"] for row in tactic] == ["retreat"]
    assert check_replay(show.replay(), tmp_path).bags[HUMAN].sum() == 1


def test_another_table_in_the_way_is_refused_before_the_match(tmp_path):
    (tmp_path / "item_choice.csv").write_text("my,own\n1,2\n")
    with pytest.raises(UserError, match=r"item_choice\.csv does not have the columns"):
        Notebook(tmp_path)
    assert (tmp_path / "item_choice.csv").read_text() == "my,own\n1,2\n"


@pytest.fixture
def display():
    if missing := [name for name in ("Xvfb", "xdotool") if not shutil.which(name)]:
        required = os.environ.get("NPCBRAIN_REQUIRE_RUNTIMES") == "1"
        (pytest.fail if required else pytest.skip)(f"{missing[0]} is not on PATH")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        names = {"SDL_VIDEODRIVER": "x11", "SDL_VIDEO_X11_WMCLASS": "arena"}
        yield os.environ | names | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


def test_playing_with_a_real_mouse(display, tmp_path):
    def xdotool(*words):
        done = subprocess.run(
            ["xdotool", *map(str, words)], env=display, capture_output=True, check=True, timeout=120
        )
        return done.stdout.decode().strip()

    def click(x, y, button, until=None):
        deadline = time.monotonic() + 60
        while True:  # a click before the first frame finds no button yet
            xdotool("mousemove", "--window", window, x, y, "sleep", 0.2, "click", button)
            time.sleep(0.8)
            if not until or (tmp_path / until).exists() or time.monotonic() > deadline:
                return

    program = [sys.executable, "-m", "npcbrain", "arena", "play", "--hero", "witch", "--save", "r"]
    with subprocess.Popen(program, cwd=tmp_path, env=display, stdout=subprocess.PIPE) as game:
        try:
            window = xdotool("search", "--sync", "--onlyvisible", "--class", "arena")
            xdotool("windowfocus", "--sync", window)
            click(810, 468, 1, until="my_play/skill_choice.csv")
            click(190, 570, 3)
            click(810, 519, 1, until="my_play/item_choice.csv")
            xdotool("key", "Escape")
            out, _ = game.communicate(timeout=120)
        finally:
            game.kill()
    assert b"my_play" in out
    assert rows(tmp_path / "my_play/skill_choice.csv")[0]["choice"] == "witch_brew"
    assert rows(tmp_path / "my_play/item_choice.csv")[0]["choice"] == "tunic"
    orders = Replay.load(tmp_path / "r").orders
    walks = [order[4] for order in orders if order[1:3] == (HUMAN, Order.MOVE)]
    assert walks == [pytest.approx((20, 20), abs=0.2)]
