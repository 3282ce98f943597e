"""The map, its units and the fog."""

from __future__ import annotations

from math import cos, dist, sin, tau

import numpy as np
from pygame import SRCALPHA, Rect, Surface, draw, transform

from npcbrain.bot import Order
from npcbrain.bot.places import Place
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.screen.ground import paint_ground
from npcbrain.games.arena.screen.pen import GOOD, INK, PAPER, SIDES, WARNING, Pen, spoken
from npcbrain.games.arena.state import BUILDING, CREEP, HERO, NOBODY, Record

PIXELS = 760
MIST_PIXELS = 152  # the fog is drawn small and enlarged, which softens its edge
TOKEN = 11  # a hero's radius, in pixels
JUMP = 3.0  # a longer move in one tick is a recall or a respawn, and is not shown as a walk


class Field:
    def __init__(self, arena: Arena, pen: Pen) -> None:
        self.arena, self.pen = arena, pen
        self.scale = PIXELS / arena.world.size[0]
        self._ground = paint_ground(arena.board, PIXELS)
        self._before = self._places()
        self._spots: dict[int, Place] = {}  # where each unit was last drawn

    def pixel(self, x: float, y: float) -> Place:
        return x * self.scale, PIXELS - y * self.scale

    def place(self, pixel: tuple[int, int]) -> Place:
        return pixel[0] / self.scale, (PIXELS - pixel[1]) / self.scale

    def hero_at(self, pixel: tuple[int, int]) -> int | None:
        """The hero whose token was drawn there."""
        heroes = [n for n in self._spots if self.arena.units[n]["role"] == HERO]
        nearest = min(heroes, key=lambda hero: dist(pixel, self._spots[hero]), default=None)
        return None if nearest is None or dist(pixel, self._spots[nearest]) > TOKEN + 3 else nearest

    def remember(self) -> None:
        """Call before a tick, so that units glide from where they were."""
        self._before = self._places()

    def shown(self, fog: int | None) -> list[Record]:
        """The units that a side sees, or all of them. Heroes come last, to be drawn on top."""
        units = self.arena.units
        seen = (units["side"] == fog) | (units["seen"] > 0) | (units["role"] == BUILDING)
        if fog is not None:  # `seen` is kept for heroes only
            own = units[(units["side"] == fog) & (units["alive"] > 0)]
            apart = np.hypot(units["x"][:, None] - own["x"], units["y"][:, None] - own["y"])
            near = (apart <= self.arena.board.rulebook.combat.numbers.sight).any(axis=1)
            seen = np.where(units["role"] > BUILDING, near, seen)
        return list(units[(units["alive"] > 0) & (seen | (fog is None))][::-1])

    def draw(self, fog: int | None, chosen: int, glide: float = 1.0) -> None:
        """`glide` runs from 0 to 1 between one tick and the next."""
        surface, units = self.pen.surface, self.shown(fog)
        self._lay_out(units, glide)
        surface.set_clip((0, 0, PIXELS, PIXELS))
        surface.blit(self._ground, (0, 0))
        if fog is not None:
            self._draw_fog([unit for unit in units if unit["side"] == fog])
        for unit in units:
            if unit["target"] in self._spots and unit["ready_at"] > self.arena.clock():
                victim = self.arena.units[int(unit["target"])]
                if np.hypot(unit["x"] - victim["x"], unit["y"] - victim["y"]) <= unit["reach"] + 1:
                    colour, width = SIDES[int(unit["side"])], 1 if unit["role"] == CREEP else 2
                    draw.line(surface, colour, self._at(unit), self._at(victim), width)
        for unit in units:
            self._draw_unit(unit)
        hero = self.arena.units[chosen]
        if chosen in self._spots:
            draw.aacircle(surface, WARNING, self._at(hero), TOKEN + 3, 2)
            walking = hero["order"] in (Order.MOVE, Order.ADVANCE) and not hero["ended"]
            if walking and fog in (None, hero["side"]):
                goal = self.pixel(hero["order_x"], hero["order_y"])
                draw.aaline(surface, WARNING, self._at(hero), goal)
                draw.aacircle(surface, WARNING, goal, 4, 1)
        surface.set_clip(None)

    def _places(self) -> np.typing.NDArray[np.float64]:
        return np.column_stack([self.arena.units["x"], self.arena.units["y"]])

    def _lay_out(self, units: list[Record], glide: float) -> None:
        """Heroes may stand on one spot, so their tokens are pushed apart until each can be read."""
        places = self._places()
        moves = places - self._before
        places -= (1 - glide) * moves * (np.hypot(*moves.T) < JUMP)[:, None]
        self._spots = {int(u["id"]): self.pixel(*places[int(u["id"])].tolist()) for u in units}
        heroes = [int(unit["id"]) for unit in units if unit["role"] == HERO]
        leanings = [(cos(tau * hero / 5.3), sin(tau * hero / 5.3)) for hero in heroes]
        spots = np.reshape([self._spots[hero] for hero in heroes], (-1, 2))
        spots += 2 * np.reshape(leanings, (-1, 2))
        for _ in range(8):
            gaps = spots[:, None] - spots  # [hero, other, (x, y)]
            spans = np.linalg.norm(gaps, axis=2, keepdims=True) + 1e-9
            spots += 0.3 * (gaps / spans * np.maximum(0, 2 * TOKEN + 3 - spans)).sum(axis=1)
        self._spots |= {hero: (x, y) for hero, (x, y) in zip(heroes, spots.tolist(), strict=True)}

    def _draw_fog(self, watchers: list[Record]) -> None:
        mist, shrink = Surface((MIST_PIXELS, MIST_PIXELS), SRCALPHA), MIST_PIXELS / PIXELS
        mist.fill((8, 12, 24, 140))
        sight = self.arena.board.rulebook.combat.numbers.sight * self.scale * shrink
        for alpha, radius in ((100, sight + 1), (50, sight), (0, sight - 1)):
            for x, y in map(self._at, watchers):
                draw.circle(mist, (8, 12, 24, alpha), (x * shrink, y * shrink), radius)
        self.pen.surface.blit(transform.smoothscale(mist, (PIXELS, PIXELS)), (0, 0))

    def _at(self, unit: Record) -> Place:
        return self._spots[int(unit["id"])]

    def _draw_unit(self, unit: Record) -> None:
        surface, (x, y) = self.pen.surface, self._at(unit)
        colour, fitness = SIDES[int(unit["side"])], float(unit["health"] / unit["max_health"])
        if unit["role"] == BUILDING:
            half = 17 if unit["lane"] == NOBODY else 10
            box = Rect(x - half, y - half, 2 * half, 2 * half)
            draw.rect(surface, colour, box, border_radius=3)
            draw.rect(surface, PAPER if unit["exposed"] else INK, box, 2, border_radius=3)
            self.pen.bar(Rect(box.left, box.top - 7, box.width, 4), fitness, GOOD)
        elif unit["role"] == HERO:
            draw.aacircle(surface, PAPER, (x, y), TOKEN + 1)
            draw.aacircle(surface, colour, (x, y), TOKEN - 1)
            name = spoken(self.arena.world.kinds[int(unit["kind"])])
            self.pen.text(name[:2].title(), PAPER, 16, center=(x, y + 1))
            self.pen.bar(Rect(x - TOKEN, y - TOKEN - 5, 2 * TOKEN, 4), fitness, GOOD)
        else:
            radius = 4 if unit["role"] == CREEP else 7
            draw.aacircle(surface, PAPER, (x, y), radius + 1)
            draw.aacircle(surface, colour, (x, y), radius * (0.5 + fitness / 2))
