"""Colours, text and bars."""

from __future__ import annotations

from pygame import Font, Rect, Surface, draw

Colour = tuple[int, int, int]

SIDES: tuple[Colour, ...] = ((86, 168, 255), (255, 122, 92), (226, 200, 96))  # and the beasts
PAPER, CARD, LIT = (20, 23, 29), (35, 40, 50), (60, 84, 120)
INK, FAINT, GOOD, WARNING = (232, 235, 240), (140, 148, 162), (112, 208, 124), (255, 208, 96)


class Pen:
    """Draws on one surface."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._fonts = {size: Font(None, size) for size in (16, 19, 26)}

    def text(
        self, words: str, colour: Colour = INK, size: int = 19, **anchor: tuple[float, float]
    ) -> None:
        """`anchor` is one attribute of a Rect, such as `midleft=(x, y)`."""
        image = self._fonts[size].render(words.replace("\0", ""), True, colour)
        self.surface.blit(image, image.get_rect(**anchor))

    def bar(self, box: Rect, share: float, colour: Colour) -> None:
        draw.rect(self.surface, (8, 9, 12), box)
        draw.rect(self.surface, colour, (*box.topleft, box.width * min(1, share), box.height))

    def card(self, box: Rect, lit: bool = False) -> None:
        draw.rect(self.surface, LIT if lit else CARD, box, border_radius=4)


def spoken(name: str) -> str:
    return name.replace("_", " ")
