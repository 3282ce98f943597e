"""The map, its units and the fog."""

from math import dist, tau

import numpy as np
from pygame import SRCALPHA, Rect, Surface, draw, transform

from npcbrain.bot import Order
from npcbrain.bot.places import Place
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES
from npcbrain.games.arena.screen.ground import SIDES, paint_ground
from npcbrain.games.arena.state import BUILDING, CREEP, HERO, NOBODY, Record, Records
from npcbrain.games.paint import AMBER, GREEN, INK, NIGHT, box, point, text

PIXELS = 760
SHRINK = 5  # the fog is drawn this much smaller and enlarged, which softens its edge
TOKEN = 11  # a hero's radius, in pixels
JUMP = 3.0  # a longer move in one tick is a recall or a respawn, and is not shown as a walk


class Field:
    """Within it, a place or a pixel is a complex number."""

    def __init__(self, arena: Arena, surface: Surface) -> None:
        self.arena, self.surface = arena, surface.subsurface(0, 0, PIXELS, PIXELS)
        self.scale = PIXELS / arena.world.size[0]
        self._sight = arena.board.rulebook.combat.numbers.sight
        self._ground = paint_ground(arena.board, PIXELS)
        self._spots: dict[int, Place] = {}  # where each unit was last drawn
        self.remember()

    def place(self, pixel: tuple[int, int]) -> Place:
        return pixel[0] / self.scale, (PIXELS - pixel[1]) / self.scale

    def hero_at(self, pixel: tuple[int, int]) -> int | None:
        """The hero whose token was drawn there."""
        spans = {n: dist(pixel, at) for n, at in self._spots.items() if n < HEROES}
        return min((n for n in spans if spans[n] <= TOKEN + 3), key=spans.__getitem__, default=None)

    def remember(self) -> None:
        """Call before a tick, so that units glide from where they were."""
        self._before = _places(self.arena.units)

    def draw(self, fog: int | None, chosen: int, glide: float) -> None:
        """`glide` runs from 0 to 1 between one tick and the next."""
        surface, every = self.surface, self.arena.units
        shown = every["alive"] > 0
        if fog is not None:
            own = shown & (every["side"] == fog)
            near = abs(_places(every)[:, None] - _places(every[own])) <= self._sight
            seen = np.where(every["role"] == HERO, every["seen"] > 0, near.any(axis=1))
            shown &= own | seen | (every["role"] == BUILDING)
        spots = self._spots = self._laid_out(np.flatnonzero(shown), glide)
        surface.blit(self._ground)
        if fog is not None:
            self._draw_fog([spots[number] for number in np.flatnonzero(own).tolist()])
        for number, spot in spots.items():
            unit, target = every[number], int(every[number]["target"])
            striking = target in spots and unit["ready_at"] > self.arena.clock()
            if striking and abs(_places(unit) - _places(every[target])) <= unit["reach"] + 1:
                width = 1 if unit["role"] == CREEP else 2
                draw.line(surface, SIDES[int(unit["side"])], spot, spots[target], width)
        for number in reversed(spots):  # Heroes come last, to be on top.
            self._draw_unit(every[number], *spots[number])
        if chosen in spots:
            hero = every[chosen]
            draw.aacircle(surface, AMBER, spots[chosen], TOKEN + 3, 2)
            walking = hero["order"] in (Order.MOVE, Order.ADVANCE) and not hero["ended"]
            if walking and fog in (None, hero["side"]):
                goal = hero["order_x"] * self.scale, PIXELS - hero["order_y"] * self.scale
                draw.aaline(surface, AMBER, spots[chosen], goal)
                draw.aacircle(surface, AMBER, goal, 4, 1)

    def _laid_out(self, shown: Records, glide: float) -> dict[int, Place]:
        """Heroes may stand on one spot, so their tokens are pushed apart until each can be read."""
        places = _places(self.arena.units)
        moves = places - self._before
        places -= np.where(abs(moves) < JUMP, (1 - glide) * moves, 0)
        pixels, heroes = places.conj() * self.scale + PIXELS * 1j, shown[shown < HEROES]
        pixels[heroes] += 2 * np.exp(1j * tau * heroes / 5.3)  # Each leans its own way.
        for _ in range(8):
            gaps = pixels[heroes, None] - pixels[heroes]
            overlaps = (2 * TOKEN + 3 - abs(gaps)).clip(0)
            pixels[heroes] += 0.3 * (gaps / (abs(gaps) + 1e-9) * overlaps).sum(axis=1)
        return {int(number): point(pixels[number]) for number in shown}

    def _draw_fog(self, watchers: list[Place]) -> None:
        mist, sight = Surface((PIXELS // SHRINK,) * 2, SRCALPHA), self._sight * self.scale / SHRINK
        mist.fill((*NIGHT, 140))
        for alpha, radius in ((100, sight + 1), (50, sight), (0, sight - 1)):
            for x, y in watchers:
                draw.circle(mist, (*NIGHT, alpha), (x / SHRINK, y / SHRINK), radius)
        self.surface.blit(transform.smoothscale(mist, (PIXELS, PIXELS)))

    def _draw_unit(self, unit: Record, x: float, y: float) -> None:
        surface, colour = self.surface, SIDES[int(unit["side"])]
        if unit["role"] == BUILDING:
            half = 17 if unit["lane"] == NOBODY else 10
            walls = Rect(x - half, y - half, 2 * half, 2 * half)
            box(surface, walls, NIGHT if unit["exposed"] else INK, 3)
            box(surface, walls.inflate(-4, -4), colour, 2)
        elif unit["role"] == HERO:
            half = TOKEN
            draw.aacircle(surface, NIGHT, (x, y), TOKEN + 1)
            draw.aacircle(surface, colour, (x, y), TOKEN - 1)
            name = self.arena.world.kinds[int(unit["kind"])]
            text(surface, name[:2].title(), 11, NIGHT, center=(x, y + 1))
        else:
            radius, fitness = 4 if unit["role"] == CREEP else 7, unit["health"] / unit["max_health"]
            draw.aacircle(surface, NIGHT, (x, y), radius + 1)
            draw.aacircle(surface, colour, (x, y), radius * (0.5 + fitness / 2))
            return
        health_bar(surface, Rect(x - half, y - half - 6, 2 * half, 4), unit)


def health_bar(surface: Surface, bar: Rect, unit: Record) -> None:
    surface.fill(NIGHT, bar)
    surface.fill(
        GREEN, (bar.topleft, (bar.width * unit["health"] / unit["max_health"], bar.height))
    )


def spoken(name: str) -> str:
    return name.replace("_", " ")


def _places(units: Records) -> Records:
    return np.asarray(units["x"] + 1j * units["y"])
