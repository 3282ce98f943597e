"""One colour for each output, the same in every part of the report."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from npcbrain.brain.fields import Doubles

_FIRST = ("#f59e0b", "#ec4f8b", "#14b886", "#8172f2")
# Linear RGB → cone responses → OKLab, in which distance is how different two colours look.
_CONES = [[0.41222, 0.53633, 0.05145], [0.21190, 0.68070, 0.10740], [0.08830, 0.28172, 0.62998]]
_OKLAB = [[0.21045, 0.79362, -0.00407], [1.97800, -2.42859, 0.45059], [0.02590, 0.78277, -0.80868]]


def colour(index: int) -> str:
    return _palette(16 * (index // 16 + 1))[index]


def paint(outputs: Sequence[int]) -> str:
    """A CSS image with a band for each output, since several buttons can be down at once."""
    fills = [colour(index) for index in outputs] or ["var(--line)"]
    width = 100 / len(fills)
    bands = (f"{fill} {n * width:.4g}% {(n + 1) * width:.4g}%" for n, fill in enumerate(fills))
    return f"linear-gradient(90deg,{','.join(bands)})"


def _looks(rgb: Doubles) -> Doubles:
    """[colours, 3] from 0 to 255 → OKLab."""
    linear = np.where(rgb > 10, ((rgb / 255 + 0.055) / 1.055) ** 2.4, rgb / 255 / 12.92)
    return np.asarray(np.cbrt(linear @ np.transpose(_CONES)) @ np.transpose(_OKLAB))


@cache
def _palette(count: int) -> list[str]:
    """Each further colour is the one that looks least like any before it."""
    grid = np.mgrid[16:241:16, 16:241:16, 16:241:16].reshape(3, -1).T
    looks = _looks(grid)
    lightness, chroma = looks[:, 0], np.hypot(looks[:, 1], looks[:, 2])
    # These show on a light card and on a dark one, and are neither grey nor glaring.
    usable = (lightness > 0.46) & (lightness < 0.87) & (chroma > 0.07) & (chroma < 0.2)
    room = np.where(usable, np.inf, 0)
    palette = list(_FIRST)
    for index in range(count):
        if index == len(palette):
            palette.append("#" + bytes(grid[room.argmax()].tolist()).hex())
        taken = _looks(np.array([list(bytes.fromhex(palette[index][1:]))]))
        room = np.minimum(room, np.linalg.norm(looks - taken, axis=1))
    return palette
