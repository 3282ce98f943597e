"""A character's dice: three small whole numbers in its memory, alike in every language.

The generator is Wichmann and Hill's, with an increment, so that a memory of zeros is that of the
seed 0. Its numbers have five digits, and survive a float32 and any saved game. No product passes
31 bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral

from npcbrain.brain.errors import UserError

SIDES = 10_000  # A roll is a whole number below this, and a chance is so many hundredths of 1%.
MODULI, FACTORS, INCREMENT = (30269, 30307, 30323), (171, 172, 170), 13849
STIR = 12345  # A seed is squared, or neighbouring seeds would roll neighbouring numbers.
MAX_SEED = 2**31 - 1


def seeded(seed: int) -> list[int]:
    if not isinstance(seed, Integral) or not 0 <= seed <= MAX_SEED:
        raise UserError(f"A seed is a whole number from 0 to {MAX_SEED:,}, not {seed!r}.")
    parts = [int(seed) % modulus for modulus in MODULI]
    return [part * (part + STIR) % modulus for part, modulus in zip(parts, MODULI, strict=True)]


def rolled(dice: Sequence[float]) -> tuple[list[int], int]:
    """The dice after a roll, and its number."""
    parts = zip(dice, FACTORS, MODULI, strict=True)
    after = [(int(part) * factor + INCREMENT) % modulus for part, factor, modulus in parts]
    return after, sum(after) % SIDES


def outcome(chances: Sequence[int], roll: int) -> int:
    """The chances share the sides in order, also where some are gone and the rest fall short."""
    mark, start, drawn = roll * sum(chances), 0, 0
    for index, chance in enumerate(chances):
        if chance and start * SIDES <= mark:
            drawn = index
        start += chance
    return drawn
