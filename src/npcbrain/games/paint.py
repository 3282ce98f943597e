"""The games' window, colours and brushes.

Shapes are drawn large and scaled down, which smooths their edges. A place is a complex number.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from unicodedata import east_asian_width

import numpy as np
import pygame
from pygame import Rect, Surface

from npcbrain.brain.errors import UserError

Colour = tuple[int, int, int]

NIGHT, CARD, RAISED, LINE = (11, 14, 22), (20, 25, 38), (31, 38, 56), (48, 58, 82)
DIM, INK = (134, 146, 172), (234, 239, 248)
BLUE, RED, AMBER, GREEN = (76, 201, 240), (255, 112, 88), (255, 183, 64), (62, 220, 160)
ZOOM = 4


@contextmanager
def window(title: str, size: tuple[int, int], headless: str) -> Iterator[Surface]:
    """`headless` is the command to suggest where there is no display."""
    try:
        pygame.display.init()
        pygame.font.init()
        if pygame.display.get_driver() == "offscreen":  # what SDL falls back on
            raise pygame.error("there is no display")
        pygame.display.set_caption(title)
        surface = pygame.display.set_mode(size, pygame.SCALED | pygame.RESIZABLE)
    except pygame.error as error:
        raise UserError(f"Cannot open a window: {error}. `{headless}` needs none.") from None
    try:
        yield surface
    finally:
        _font.cache_clear()  # Fonts do not outlive pygame.
        pygame.quit()


def mix(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def point(place: complex) -> tuple[float, float]:
    return place.real, place.imag


def smooth(size: tuple[int, int], draw: Callable[[Surface], object], edge: Colour) -> Surface:
    """`draw` paints at ZOOM times the size. Half-covered pixels tend to the colour `edge`."""
    large = Surface((size[0] * ZOOM, size[1] * ZOOM), pygame.SRCALPHA)
    large.fill((*edge, 0))
    draw(large)
    return pygame.transform.smoothscale(large, size)


@lru_cache(256)
def _box(size: tuple[int, int], colour: Colour, radius: int, border: Colour | None) -> Surface:
    def draw(large: Surface) -> None:
        pygame.draw.rect(large, colour, large.get_rect(), border_radius=radius * ZOOM)
        if border:
            pygame.draw.rect(large, border, large.get_rect(), ZOOM, radius * ZOOM)

    return smooth(size, draw, border or colour)


def box(
    on: Surface, rect: Rect, colour: Colour, radius: int = 8, border: Colour | None = None
) -> None:
    on.blit(_box(rect.size, colour, radius, border), rect)


@lru_cache(256)
def _glow(colour: Colour, radius: int) -> Surface:
    axis = np.linspace(-1, 1, 2 * radius)
    strength = (1 - np.hypot(axis[:, None], axis)).clip(0) ** 2
    return pygame.surfarray.make_surface((strength[..., None] * colour).astype(np.uint8))


def glow(on: Surface, place: complex, colour: Colour, radius: int, strength: float = 1.0) -> None:
    """With a negative strength, it is a shadow."""
    light = _glow(mix((0, 0, 0), colour, round(abs(strength) * 12) / 12), radius)
    blend = pygame.BLEND_RGB_ADD if strength > 0 else pygame.BLEND_RGB_SUB
    on.blit(light, light.get_rect(center=point(place)), special_flags=blend)


def disc(on: Surface, place: complex, colour: Colour, radius: float, width: int = 0) -> None:
    """With a `width`, it is a ring."""
    pygame.draw.aacircle(on, colour, point(place), radius, width)


@lru_cache(32)
def _font(size: int, east_asian: bool) -> pygame.Font:
    """The typeface that comes with pygame, so that the layout is the same everywhere.

    It has no Chinese, so a name in such a script takes one of the system's.
    """
    if east_asian:
        return pygame.font.SysFont("notosanscjksc,microsoftyahei,pingfangsc", size * ZOOM, True)
    return pygame.Font(None, round(size * 1.45 * ZOOM))


@lru_cache(1024)
def _text(words: str, size: int, colour: Colour, width: int) -> Surface:
    font = _font(size, any(east_asian_width(letter) == "W" for letter in words))
    large = font.render(words.replace("\0", ""), True, colour, None, width * ZOOM)
    return pygame.transform.smoothscale_by(large, 1 / ZOOM)


def text_width(words: str, size: int) -> int:
    return _text(words, size, INK, 0).get_width()


def text(
    on: Surface,
    words: str,
    size: int,
    colour: Colour = INK,
    width: int = 0,
    **anchor: tuple[float, float],
) -> Rect:
    """`anchor` is one of a rectangle's points, such as `midleft`. `width` wraps the lines."""
    image = _text(words, size, colour, width)
    return on.blit(image, image.get_rect(**anchor))


def key_cap(on: Surface, label: str, midleft: tuple[int, int], colour: Colour = INK) -> Rect:
    rect = Rect(0, 0, max(22, text_width(label, 12) + 14), 22)
    rect.midleft = midleft
    box(on, rect, RAISED, 5, mix(LINE, colour, 0.25))
    text(on, label, 12, colour, center=(rect.centerx, rect.centery + 1))
    return rect
