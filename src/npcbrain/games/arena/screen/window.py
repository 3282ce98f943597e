"""The window: time, keys and mouse."""

from __future__ import annotations

import pygame
from pygame import Event, Rect, Surface

from npcbrain.bot import Order, Tactic
from npcbrain.brain.errors import UserError
from npcbrain.games.arena.pilot import Pilot
from npcbrain.games.arena.replay import Playback, Recording
from npcbrain.games.arena.rulebook import HEROES, SKILLS
from npcbrain.games.arena.screen.field import PIXELS, Field
from npcbrain.games.arena.screen.panel import INNER, LEFT, TACTIC_KEYS, WIDTH, Panel
from npcbrain.games.arena.screen.pen import FAINT, INK, PAPER, WARNING, Pen
from npcbrain.games.arena.state import TICK

SIZE = (PIXELS + WIDTH, PIXELS)
SPEEDS = (0.5, 1, 2, 4, 8, 16, 32)
WATCH_HELP = (
    "Large circles are heroes, small ones creeps, and squares buildings.",
    "Space pause   + − speed   F fog   Tab or click: hero   Esc quit",
)
PLAY_HELP = (
    "Right click: attack or walk   A + click: advance   Shift: queue it",
    "B recall   S stop   Space pause   + − speed   Tab hero   Esc quit",
)


class Viewer:
    """Shows a live match or a replay on a surface. With a pilot, the fog stays on."""

    def __init__(
        self, show: Recording | Playback, surface: Surface, pilot: Pilot | None = None
    ) -> None:
        self.show, self.pilot, self.pen = show, pilot, Pen(surface)
        self.field = Field(show.arena, self.pen)
        self.panel = Panel(show, pilot, self.pen, self.choose)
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
        if self.pilot and isinstance(self.show, Recording):  # orders given in a pause show at once
            self.show.read_minds()
        return event.type != pygame.QUIT and getattr(event, "key", None) != pygame.K_ESCAPE

    def draw(self) -> None:
        pen, arena = self.pen, self.show.arena
        pen.surface.fill(PAPER)
        self.field.draw(self.fog, self.chosen, min(1.0, self._owed / TICK))
        self.panel.draw(self.chosen, self.fog)
        sides = arena.board.rulebook.map.sides
        minutes, seconds = divmod(int(arena.clock()), 60)
        pen.text(f"{minutes}:{seconds:02}", INK, 26, midleft=(LEFT, 19))
        pace = "paused" if self.paused else f"speed ×{self.speed:g}"
        sight = "no fog" if self.fog is None else f"as {sides[self.fog]} sees it"
        pen.text(f"{pace}, {sight}", FAINT, midright=(LEFT + INNER, 19))
        for box, hint in self.panel.hints:
            if box.collidepoint(self._pointer):
                pen.text(hint, INK, 16, midleft=(LEFT, 688))
        if self.pilot:
            pen.text(self.pilot.message, WARNING, midleft=(LEFT, 706))
        for line, words in enumerate(reversed(PLAY_HELP if self.pilot else WATCH_HELP)):
            pen.text(words, FAINT, 16, midleft=(LEFT, PIXELS - 16 - 18 * line))
        if self.show.over:
            banner = Rect(0, 0, 360, 56).move(PIXELS // 2 - 180, 40)
            pen.card(banner)
            pen.text(arena.verdict(), INK, 26, center=banner.center)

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
            for box, action in self.panel.buttons:
                if box.collidepoint(pixel):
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


def open_window(show: Recording | Playback, pilot: Pilot | None = None) -> None:
    """Until the user leaves."""
    try:
        pygame.display.init()
        pygame.font.init()
        if pygame.display.get_driver() == "offscreen":  # what SDL falls back on
            raise pygame.error("there is no display")
        surface = pygame.display.set_mode(SIZE, pygame.SCALED | pygame.RESIZABLE)
    except pygame.error as error:
        raise UserError(f"Cannot open a window: {error}. `arena match` needs none.") from None
    pygame.display.set_caption("npcbrain arena")
    viewer, clock = Viewer(show, surface, pilot), pygame.Clock()
    try:
        while all(map(viewer.handle, pygame.event.get())):
            viewer.elapse(clock.tick(30) / 1000)
            viewer.draw()
            pygame.display.flip()
    finally:
        pygame.quit()
