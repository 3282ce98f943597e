"""The window: time, keys and mouse."""

from __future__ import annotations

import pygame
from pygame import Event, Rect, Surface

from npcbrain.bot import Order, Tactic
from npcbrain.games.arena.pilot import Pilot
from npcbrain.games.arena.replay import LiveMatch, Playback
from npcbrain.games.arena.rulebook import HEROES, SKILLS
from npcbrain.games.arena.screen.field import PIXELS, Field
from npcbrain.games.arena.screen.panel import INNER, LEFT, TACTIC_KEYS, WIDTH, Panel
from npcbrain.games.arena.state import TICK
from npcbrain.games.paint import AMBER, CARD, DIM, RAISED, box, text, window

SIZE = (PIXELS + WIDTH, PIXELS)
SPEEDS = (0.5, 1, 2, 4, 8, 16, 32)
WATCH_HELP = (
    "Large circles are heroes, small ones creeps, and squares buildings.\n"
    "Space pause   + − speed   F fog   Tab or click: hero   Esc quit"
)
PLAY_HELP = (
    "Right click: attack or walk   A + click: advance   Shift: queue it\n"
    "B recall   S stop   Space pause   + − speed   Tab hero   Esc quit"
)


class Viewer:
    """Shows a live match or a replay on a surface. With a pilot, the fog stays on."""

    def __init__(
        self, show: LiveMatch | Playback, surface: Surface, pilot: Pilot | None = None
    ) -> None:
        self.show, self.pilot, self.surface = show, pilot, surface
        self.field = Field(show.arena, surface)
        self.panel = Panel(show, surface, self.choose)
        self.chosen = pilot.hero if pilot else 0
        self.fog = pilot.side if pilot else None
        self.speed: float = 1 if pilot else 4
        self.paused = False
        self._advancing = False  # A was pressed, and waits for a click
        self._pointer = (0, 0)
        self._owed = 0.0  # game seconds

    def choose(self, hero: int) -> None:
        self.chosen = hero

    def elapse(self, seconds: float) -> None:
        if not self.paused:
            self._owed += min(seconds, 0.1) * self.speed  # a slow machine slows the game down
        while self._owed >= TICK and not self.show.over:
            self.field.remember()
            self.show.tick()
            self._owed -= TICK

    def handle(self, event: Event) -> bool:
        """False when the user leaves."""
        if event.type == pygame.KEYDOWN:
            self._key(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button in (1, 3):
            self._click(event.pos, right=event.button == 3)
        elif event.type == pygame.MOUSEMOTION:
            self._pointer = event.pos
        if self.pilot and isinstance(self.show, LiveMatch):  # orders given in a pause show at once
            self.show.read_minds()
        return event.type != pygame.QUIT and getattr(event, "key", None) != pygame.K_ESCAPE

    def draw(self) -> None:
        surface, arena = self.surface, self.show.arena
        surface.fill(CARD)
        self.field.draw(self.fog, self.chosen, min(1.0, self._owed / TICK))
        self.panel.draw(self.chosen, self.fog, self.pilot)
        sides = arena.board.rulebook.map.sides
        text(surface, arena.time_text(), 18, midleft=(LEFT, 19))
        pace = "paused" if self.paused else f"speed ×{self.speed:g}"
        sight = "no fog" if self.fog is None else f"as {sides[self.fog]} sees it"
        text(surface, f"{pace}, {sight}", 13, DIM, midright=(LEFT + INNER, 19))
        for card, hint in self.panel.hints:
            if card.collidepoint(self._pointer):
                text(surface, hint, 11, midleft=(LEFT, 688))
        if self.pilot:
            text(surface, self.pilot.message, 13, AMBER, midleft=(LEFT, 706))
        text(surface, PLAY_HELP if self.pilot else WATCH_HELP, 11, DIM, topleft=(LEFT, 724))
        if self.show.over:
            banner = Rect(PIXELS // 2 - 180, 40, 360, 56)
            box(surface, banner, RAISED)
            text(surface, arena.verdict(), 18, center=banner.center)

    def _key(self, key: int) -> None:
        if key == pygame.K_SPACE:
            self.paused = not self.paused
        elif key in (pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS):
            self.speed = min((s for s in SPEEDS if s > self.speed), default=self.speed)
        elif key in (pygame.K_MINUS, pygame.K_KP_MINUS):
            self.speed = max((s for s in SPEEDS if s < self.speed), default=self.speed)
        elif key == pygame.K_TAB:
            self.chosen = (self.chosen + 1) % HEROES
        elif key == pygame.K_f and not self.pilot:
            self.fog = {None: 0, 0: 1, 1: None}[self.fog]
        elif self.pilot and not self.show.over:
            self._advancing = key == pygame.K_a or (self._advancing and key in _SHIFTS)
            if key in _TACTICS:
                self.pilot.use(_TACTICS[key])
            elif pygame.K_1 <= key < pygame.K_1 + SKILLS:
                self.pilot.take(Order.LEARN, key - pygame.K_1)
            elif key == pygame.K_b:
                self.pilot.recall()
            elif key == pygame.K_s:
                self.pilot.stop()

    def _click(self, pixel: tuple[int, int], right: bool) -> None:
        place, hero = self.field.place(pixel), self.field.hero_at(pixel)
        if pixel[0] >= PIXELS:
            for card, action in self.panel.buttons:
                if card.collidepoint(pixel):
                    action()
        elif self.pilot and (right or self._advancing):
            deferred = bool(pygame.key.get_mods() & pygame.KMOD_SHIFT)
            if hero is not None:  # its token may have been pushed aside
                unit = self.show.arena.units[hero]
                place = float(unit["x"]), float(unit["y"])
            self.pilot.point(place, fighting=self._advancing, deferred=deferred)
        elif hero is not None:
            self.chosen = hero
        self._advancing = False


_TACTICS = {ord(key): tactic for key, tactic in zip(TACTIC_KEYS.lower(), Tactic, strict=True)}
_SHIFTS = (pygame.K_LSHIFT, pygame.K_RSHIFT)


def open_window(show: LiveMatch | Playback, pilot: Pilot | None = None) -> None:
    """Until the user leaves."""
    with window("npcbrain arena", SIZE, "npcbrain arena match") as surface:
        viewer, clock = Viewer(show, surface, pilot), pygame.Clock()
        while all(map(viewer.handle, pygame.event.get())):
            viewer.elapse(clock.tick(30) / 1000)
            viewer.draw()
            pygame.display.flip()
