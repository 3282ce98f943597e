"""The map, its units and the fog."""

from __future__ import annotations

import numpy as np
from pygame import SRCALPHA, Rect, Surface, draw, surfarray, transform

from npcbrain.bot import Order
from npcbrain.bot.commands import Place
from npcbrain.games.arena.arena import Arena
from npcbrain.games.arena.rulebook import HEROES
from npcbrain.games.arena.screen.pen import GOOD, INK, PAPER, SIDES, WARNING, Pen, spoken
from npcbrain.games.arena.state import BUILDING, CREEP, HERO, NOBODY, Record

PIXELS = 760
RIVER, PLAIN, HIGH = (48, 84, 110), (62, 92, 62), (96, 118, 80)
FOREST, ROAD = (26, 58, 38), (128, 118, 88)


class Field:
    def __init__(self, arena: Arena, pen: Pen) -> None:
        self.arena, self.pen = arena, pen
        self.scale = PIXELS / arena.world.size[0]
        self._ground = self._paint_ground()

    def pixel(self, x: float, y: float) -> Place:
        return x * self.scale, PIXELS - y * self.scale

    def place(self, pixel: tuple[int, int]) -> Place:
        return pixel[0] / self.scale, (PIXELS - pixel[1]) / self.scale

    def shown(self, fog: int | None) -> list[Record]:
        """The units that a side sees, or all of them. Heroes come last, to be drawn on top."""
        units = self.arena.units
        seen = (units["side"] == fog) | (units["seen"] > 0) | (units["role"] == BUILDING)
        if fog is not None:  # `seen` says nothing of who sees a beast
            own = units[(units["side"] == fog) & (units["alive"] > 0)]
            apart = np.hypot(units["x"][:, None] - own["x"], units["y"][:, None] - own["y"])
            near = (apart <= self.arena.board.rulebook.combat.numbers.sight).any(axis=1)
            seen = np.where(units["side"] > 1, near, seen)
        return list(units[(units["alive"] > 0) & (seen | (fog is None))][::-1])

    def draw(self, fog: int | None, chosen: int) -> None:
        surface = self.pen.surface
        surface.set_clip((0, 0, PIXELS, PIXELS))
        surface.blit(self._ground, (0, 0))
        units = self.shown(fog)
        if fog is not None:
            mist = Surface((PIXELS, PIXELS), SRCALPHA)
            mist.fill((6, 8, 14, 150))
            sight = self.arena.board.rulebook.combat.numbers.sight * self.scale
            for unit in units:
                if unit["side"] == fog:
                    draw.circle(mist, (0, 0, 0, 0), self._at(unit), sight)
            surface.blit(mist, (0, 0))
        visible = {unit["id"] for unit in units}
        for unit in units:
            if unit["target"] in visible and unit["ready_at"] > self.arena.clock():
                victim = self.arena.units[int(unit["target"])]
                if np.hypot(unit["x"] - victim["x"], unit["y"] - victim["y"]) <= unit["reach"] + 1:
                    colour, width = SIDES[int(unit["side"])], 1 if unit["role"] == CREEP else 2
                    draw.line(surface, colour, self._at(unit), self._at(victim), width)
        for unit in units:
            self._draw_unit(unit)
        hero = self.arena.units[chosen]
        if chosen in visible:
            draw.circle(surface, WARNING, self._at(hero), 15, 2)
            walking = hero["order"] in (Order.MOVE, Order.ADVANCE) and not hero["ended"]
            if walking and fog in (None, hero["side"]):
                goal = self.pixel(hero["order_x"], hero["order_y"])
                draw.aaline(surface, WARNING, self._at(hero), goal)
                draw.circle(surface, WARNING, goal, 4, 1)
        surface.set_clip(None)

    def _at(self, unit: Record) -> Place:
        return self.pixel(float(unit["x"]), float(unit["y"]))

    def _draw_unit(self, unit: Record) -> None:
        surface, (x, y) = self.pen.surface, self._at(unit)
        colour, fitness = SIDES[int(unit["side"])], float(unit["health"] / unit["max_health"])
        if unit["role"] == BUILDING:
            half = 17 if unit["lane"] == NOBODY else 10
            box = Rect(x - half, y - half, 2 * half, 2 * half)
            draw.rect(surface, colour, box, border_radius=3)
            draw.rect(surface, PAPER if unit["exposed"] else INK, box, 2, border_radius=3)
            self.pen.bar(Rect(box.left, box.top - 7, box.width, 4), fitness, GOOD)
        elif unit["role"] == HERO and unit["id"] < HEROES:
            draw.aacircle(surface, PAPER, (x, y), 12)
            draw.aacircle(surface, colour, (x, y), 10)
            name = spoken(self.arena.world.kinds[int(unit["kind"])])
            self.pen.text(name[:2].title(), PAPER, 16, center=(x, y + 1))
            self.pen.bar(Rect(x - 13, y - 19, 26, 4), fitness, GOOD)
        else:
            radius = 4 if unit["role"] == CREEP else 7
            draw.aacircle(surface, PAPER, (x, y), radius + 1)
            draw.aacircle(surface, colour, (x, y), radius * (0.5 + fitness / 2))

    def _paint_ground(self) -> Surface:
        board = self.arena.board
        cells = board.ground[:-1, -2::-1]  # the screen's y runs downwards
        level = board.rulebook.map.ground_height
        colours = np.array([RIVER, PLAIN, HIGH])[np.sign(cells[..., 0] - level).astype(int) + 1]
        colours[cells[..., 1] > 0] = FOREST
        ground = transform.scale(surfarray.make_surface(colours), (PIXELS, PIXELS))
        roads = Surface((PIXELS, PIXELS), SRCALPHA)
        for path in board.paths[0].tolist():
            points = [self.pixel(*place) for place in [board.rulebook.map.base, *path]]
            draw.lines(roads, (*ROAD, 130), False, points, 22)
            for point in points:
                draw.circle(roads, (*ROAD, 130), point, 11)
        for home, colour in zip(board.world.homes, SIDES, strict=False):
            radius = board.rulebook.combat.numbers.home_radius * self.scale
            draw.circle(roads, (*colour, 70), self.pixel(*home), radius)
        ground.blit(roads, (0, 0))
        return ground
