"""The pictures of the duel, all made of plain shapes."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import pygame
from pygame import Rect, Surface, draw

from npcbrain.games.duel import field
from npcbrain.games.paint import (
    AMBER,
    GREEN,
    INK,
    NIGHT,
    ZOOM,
    Colour,
    box,
    disc,
    glow,
    mix,
    point,
    smooth,
    text,
)

ACTION_COLOURS = {
    "shoot": AMBER,
    "knife_attack": (255, 105, 150),
    "reload": GREEN,
    "flee": (160, 146, 255),
}
STEEL, STONE, FLOOR = (196, 206, 222), (72, 84, 114), (38, 47, 70)


@cache
def fighter(colour: Colour, held: str | None, stowed: str | None, thrust: int = 0) -> Surface:
    """Seen from above, facing right, at twice its size. A weapon is "gun" or "knife"."""
    dark, light = mix(colour, NIGHT, 0.55), mix(colour, INK, 0.45)

    def paint(large: Surface) -> None:
        unit, middle = 2 * ZOOM, large.get_width() // 2

        def slab(fill: Colour, x: float, y: float, width: float, height: float, r: float) -> None:
            rect = Rect(middle + x * unit, middle + y * unit, width * unit, height * unit)
            outline = rect.inflate(3 * unit, 3 * unit)
            draw.rect(large, NIGHT, outline, border_radius=round((r + 1.5) * unit))
            draw.rect(large, fill, rect, border_radius=round(r * unit))

        slab(dark, -21, -11, 14, 22, 4)  # the pack
        if stowed:
            slab(STEEL if stowed == "knife" else STONE, -20, -17, 4, 30, 1.5)
        if held == "gun":
            slab(mix(STONE, INK, 0.3), 22, -2, 20, 4, 1)
            slab(STONE, 8, -4, 22, 8, 2)
        hands = {"gun": ((21, -6), (13, 7)), "knife": ((11, -15), (16 + thrust, 11))}
        if held == "knife":
            blade = [(20, 7.5), (37, 7.5), (46, 13.5), (20, 13.5)]
            corners = [(middle + (x + thrust) * unit, middle + y * unit) for x, y in blade]
            draw.polygon(large, INK, corners)
            slab(STONE, 20 + thrust, 5, 2, 11, 1)
        for x, y in hands.get(held or "", ((10, -16), (10, 16))):
            slab(dark, 0, y - 3, x, 6, 3)
            slab(light, x - 4, y - 4, 8, 8, 4)
        slab(colour, -11, -21, 20, 42, 9.5)  # the shoulders
        slab(light, -11, -11, 22, 22, 11)  # the helmet
        visor = Rect(middle + 2 * unit, middle - 7 * unit, 7 * unit, 14 * unit)
        draw.rect(large, NIGHT, visor, border_radius=4 * unit)

    return smooth((256, 256), paint, NIGHT)


@cache
def heart(colour: Colour) -> Surface:
    def paint(large: Surface) -> None:
        t = np.linspace(0, math.tau, 64)
        x, y = 17 + 16 * np.sin(t) ** 3, 14 - np.cos(np.outer(t, range(1, 5))) @ (13, -5, -2, -1)
        draw.polygon(large, colour, (np.c_[x, y] * large.get_width() / 34).tolist())

    return smooth((26, 26), paint, colour)


@cache
def floor() -> Surface:
    """All that never moves."""
    width, height, tile = int(field.WIDTH), int(field.HEIGHT), int(field.METRE)
    x, y = np.arange(width)[:, None], np.arange(height)
    tiles = np.random.default_rng(0).normal(1.1, 0.035, (width // tile, height // tile))
    shade = np.where((x % tile == 0) | (y % tile == 0), 0.85, tiles[x // tile, y // tile])
    shade -= 0.25 * ((2 * x / width - 1) ** 2 + (2 * y / height - 1) ** 2)  # darker at the walls
    image = pygame.surfarray.make_surface((shade[..., None] * FLOOR).astype(np.uint8))
    disc(image, field.CENTRE, mix(FLOOR, STONE, 0.5), 110, 3)
    for pillar in field.PILLARS:
        glow(image, pillar + 7 + 10j, INK, 64, -0.5)
        disc(image, pillar, mix(STONE, NIGHT, 0.3), field.PILLAR)
        disc(image, pillar - 2 - 3j, mix(STONE, INK, 0.16), field.PILLAR - 4)
        disc(image, pillar - 2 - 3j, STONE, field.PILLAR - 6)
    glow(image, field.SUPPLY, GREEN, 110, 0.35)
    disc(image, field.SUPPLY, GREEN, field.SUPPLY_REACH)
    disc(image, field.SUPPLY, mix(GREEN, NIGHT, 0.8), field.SUPPLY_REACH - 2)
    for left in (-15, -4, 7):  # three shells
        box(image, Rect(point(field.SUPPLY + left - 14j), (8, 28)), AMBER, 4)
    text(image, "SUPPLY", 11, GREEN, center=point(field.SUPPLY + 57j))
    return image
