"""The window: its layout, its keys and its loop."""

from __future__ import annotations

import math
from contextlib import closing

import pygame
from pygame import Rect, Surface

from npcbrain.games.duel import field, rules
from npcbrain.games.duel.game import Duel
from npcbrain.games.duel.rules import ACTIONS, Controls
from npcbrain.games.duel.screen import mind, sprites
from npcbrain.games.duel.screen.stage import Stage
from npcbrain.games.paint import (
    BLUE,
    CARD,
    DIM,
    INK,
    LINE,
    NIGHT,
    RAISED,
    RED,
    box,
    key_cap,
    text,
    text_width,
    window,
)

SIZE = (1280, 720)
FIELD = Rect(20, 68, field.WIDTH, field.HEIGHT)
_DIRECTIONS = {
    -1: (pygame.K_LEFT, pygame.K_a),
    1: (pygame.K_RIGHT, pygame.K_d),
    -1j: (pygame.K_UP, pygame.K_w),
    1j: (pygame.K_DOWN, pygame.K_s),
}
# By their place on the keyboard, since some layouts need Shift for a digit.
_ACTION_KEYS = {
    getattr(pygame, f"KSCAN_{pad}{number}"): action
    for number, action in enumerate(ACTIONS, 1)
    for pad in ("", "KP_")
}


class Viewer:
    """Draws a game on any surface of `SIZE`."""

    def __init__(self) -> None:
        self.stage = Stage()
        self._shown: object = None

    def tick(self, game: Duel, controls: Controls) -> None:
        events = game.tick(controls)
        if game.phase in ("playing", "over") or events:
            self.stage.advance(events)

    def draw(self, screen: Surface, game: Duel) -> None:
        screen.fill(NIGHT)
        screen.blit(self.stage.draw(game), FIELD)
        pygame.draw.rect(screen, LINE, FIELD.inflate(6, 6), 3, 6)
        if (shown := (game.decision, game.action, len(game.notes))) != self._shown:
            self._shown, self._mind = shown, mind.panel(game)
        screen.blit(self._mind, (FIELD.right + 20, 20))
        _top_bar(screen, game)
        _key_help(screen, game)
        if game.phase != "playing":
            _banner(screen, game)


def play(game: Duel) -> None:
    """Until the user leaves."""
    with closing(game), window("npcbrain duel", SIZE, "npcbrain duel simulate") as screen:
        pygame.display.set_icon(sprites.heart(RED))
        viewer, clock, owed = Viewer(), pygame.Clock(), 0.0
        tapped: set[int] = set()
        while _read_keys(game, tapped):
            # A slow machine draws fewer frames, and the game keeps its speed.
            # A still picture needs few, which leaves the processor to the retraining.
            frames = {"playing": 60, "over": 60, "learning": 4}.get(game.phase, 20)
            owed = min(owed + clock.tick(frames) * rules.TICKS_PER_SECOND / 1000, 5)
            while owed >= 0.5:
                viewer.tick(game, _controls(tapped))
                tapped.clear()
                owed -= 1
            viewer.draw(screen, game)
            pygame.display.flip()


def _read_keys(game: Duel, tapped: set[int]) -> bool:
    """False when the user leaves. `tapped` keeps a press that is shorter than one frame."""
    for event in pygame.event.get():
        pressed = event.type == pygame.KEYDOWN
        if event.type == pygame.QUIT or (pressed and event.key == pygame.K_ESCAPE):
            return False
        if pressed and event.key == pygame.K_p:
            game.pause()
        elif pressed and event.scancode in _ACTION_KEYS:
            game.pick(_ACTION_KEYS[event.scancode])
        elif pressed:
            tapped.add(event.key)
    return True


def _controls(tapped: set[int]) -> Controls:
    held = pygame.key.get_pressed()

    def down(*keys: int) -> bool:
        return any(held[key] or key in tapped for key in keys)

    move = sum((direction for direction, keys in _DIRECTIONS.items() if down(*keys)), 0j)
    return Controls(move, down(pygame.K_SPACE))


def _top_bar(screen: Surface, game: Duel) -> None:
    match, y = game.match, 38
    names = (game.player_name.upper(), "YOU") if game.recording else ("YOU", "NPC")
    left = text(screen, names[0], 16, BLUE, midleft=(FIELD.left, y)).right + 12
    right = text(screen, names[1], 16, RED, midright=(FIELD.right, y)).left - 12
    for n in range(rules.PLAYER_HEALTH):
        heart = sprites.heart(BLUE if n < match.player.health else RAISED)
        screen.blit(heart, heart.get_rect(midleft=(left + 30 * n, y)))
    for n in range(rules.NPC_HEALTH):
        heart = sprites.heart(RED if n < match.npc.health else RAISED)
        screen.blit(heart, heart.get_rect(midright=(right - 30 * n, y)))
    plate = Rect(0, 0, 190, 36)
    plate.center = FIELD.centerx, y
    box(screen, plate, CARD, 18, LINE)
    seconds = math.ceil((rules.MATCH_TICKS - match.ticks) / rules.TICKS_PER_SECOND)
    text(screen, f"0:{seconds:02}", 18, center=(plate.centerx, y + 1))
    text(screen, str(game.score["player"]), 18, BLUE, center=(plate.left + 30, y + 1))
    text(screen, str(game.score["npc"]), 18, RED, center=(plate.right - 30, y + 1))


def _key_help(screen: Surface, game: Duel) -> None:
    keys = {"Arrows / WASD": "move", "Space": "fire", "P": "pause", "1 – 4": "correct the NPC"}
    if game.recording:
        keys = {"1 – 4": "choose the NPC's action", "P": "pause"}
    left, y = FIELD.left, FIELD.bottom + 26
    for key, meaning in (keys | {"Esc": "quit"}).items():
        left = key_cap(screen, key, (left, y)).right + 8
        left = text(screen, meaning, 13, DIM, midleft=(left, y)).right + 24


def _banner(screen: Surface, game: Duel) -> None:
    winner, you = game.match.winner, "npc" if game.recording else "player"
    colour = INK
    if game.phase == "over":
        title = "Draw" if winner == "draw" else "You win" if winner == you else "You lose"
        colour = {"player": BLUE, "npc": RED}.get(winner or "", INK)
        line = "Next, the NPC gets another kit."
    elif game.phase == "learning":
        title, line = "Learning…", "The first time takes a few seconds."
    elif game.recording:
        title = "Paused" if game.phase == "paused" else "Your call"
        line = "Press 1 to 4: what does the NPC do now?"
    elif game.phase == "paused":
        title, line = "Paused", "Press 1 to 4 for what the NPC should do here, or P to go on."
    else:
        title, line = "Duel", "Move or fire to start. Your gun aims itself."
    # In the half of the field that the NPC is not in, since it is what the user looks at.
    rect = Rect(0, 0, text_width(line, 14) + 64, 92)
    low = game.match.npc.place.imag < field.HEIGHT * 0.6
    rect.center = FIELD.centerx, FIELD.bottom - 80 if low else FIELD.top + 80
    box(screen, rect, CARD, 14, LINE)
    text(screen, title, 28, colour, center=(rect.centerx, rect.top + 34))
    text(screen, line, 14, DIM, center=(rect.centerx, rect.top + 67))
