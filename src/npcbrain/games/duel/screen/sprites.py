"""The pictures of the duel, all made of plain shapes."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import pygame
from pygame import Rect, Surface, draw

from npcbrain.games.duel import field
from npcbrain.games.duel.screen.paint import (
    ACTION_COLOURS,
    INK,
    NIGHT,
    ZOOM,
    Colour,
    glow,
    mix,
    point,
    smooth,
    text,
)

STEEL: Colour = (196, 206, 222)
STONE: Colour = (72, 84, 114)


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
def shadow(radius: int) -> Surface:
    image = Surface((4 * radius, 4 * radius), pygame.SRCALPHA)
    axis = np.linspace(-2, 2, 4 * radius)
    depth = ((1.35 - np.hypot(axis[:, None], axis)) / 0.6).clip(0, 1)
    pygame.surfarray.pixels_alpha(image)[:] = (130 * depth).astype(np.uint8)
    return image


@cache
def heart(colour: Colour) -> Surface:
    def paint(large: Surface) -> None:
        scale = large.get_width() / 34
        corners = [
            (
                (17 + 16 * math.sin(t) ** 3) * scale,
                (14 - sum(k * math.cos(n * t) for n, k in enumerate((0, 13, -5, -2, -1)))) * scale,
            )
            for t in np.linspace(0, math.tau, 64)
        ]
        draw.polygon(large, colour, corners)

    return smooth((26, 26), paint, colour)


@cache
def floor() -> Surface:
    """All that never moves."""
    width, height, tile = int(field.WIDTH), int(field.HEIGHT), int(field.METRE)
    random = np.random.default_rng(0)
    x, y = np.arange(width)[:, None], np.arange(height)
    shade = random.normal(1, 0.035, (width // tile, height // tile))[x // tile, y // tile]
    shade += random.normal(0, 0.012, (width, height))
    shade *= 1 - 0.2 * ((x % tile == 0) | (y % tile == 0))
    shade *= 1 + 0.09 * ((x % tile == 1) | (y % tile == 1))
    shade *= 1.2 - 0.42 * ((2 * x / width - 1) ** 2 + (2 * y / height - 1) ** 2) ** 0.9 / 1.5
    image = pygame.surfarray.make_surface((shade[..., None] * (35, 43, 64)).astype(np.uint8))
    for radius in (110, 14):
        draw.aacircle(image, (54, 66, 96), point(field.CENTRE), radius, 3)
    _supply_point(image)
    for pillar in field.PILLARS:
        dark = shadow(int(field.PILLAR))
        image.blit(dark, dark.get_rect(center=point(pillar + 7 + 10j)))
        rings = (
            (0, 1.5, -0.8),
            (0, 0, -0.3),
            (-2 - 3j, -4, 0.16),
            (-2 - 3j, -6, 0),
            (-2 - 3j, -19, -0.2),
        )
        for offset, growth, light in (*rings, (-1 - 2j, -21, 0.05)):
            fill = mix(STONE, INK if light > 0 else NIGHT, abs(light))
            draw.aacircle(image, fill, point(pillar + offset), field.PILLAR + growth)
    return image


def _supply_point(image: Surface) -> None:
    green, centre = ACTION_COLOURS["reload"], field.SUPPLY
    glow(image, centre, green, 110, 0.35)
    draw.aacircle(image, mix(green, NIGHT, 0.8), point(centre), field.SUPPLY_REACH)
    draw.aacircle(image, mix(green, NIGHT, 0.25), point(centre), field.SUPPLY_REACH, 2)

    def paint(large: Surface) -> None:
        draw.rect(large, mix(green, NIGHT, 0.55), large.get_rect(), border_radius=5 * ZOOM)
        draw.rect(large, green, large.get_rect(), 2 * ZOOM, 5 * ZOOM)
        for left in (10, 20, 30):
            shell = Rect(left * ZOOM, 8 * ZOOM, 6 * ZOOM, 20 * ZOOM)
            draw.rect(large, ACTION_COLOURS["shoot"], shell, 0, 0, 4 * ZOOM, 4 * ZOOM)

    crate = smooth((46, 36), paint, green)
    image.blit(crate, crate.get_rect(center=point(centre)))
    text(image, "SUPPLY", 11, green, center=point(centre + 57j))
