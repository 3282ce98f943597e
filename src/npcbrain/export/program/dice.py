"""A character's dice, for every export. `brain/dice.py` is the reference."""

from npcbrain.brain.dice import INCREMENT, MODULI, SIDES, STIR
from npcbrain.export.program.terms import memory, number, routine, s, whole


@routine
def seed_dice(seed: int) -> None:
    for k in range(len(MODULI)):
        part = (seed % s.MODULI[k] + s.MODULI[k]) % s.MODULI[k]
        memory[k + s.dice] = number(part * (part + STIR) % s.MODULI[k])


@routine
def roll() -> int:
    """A whole number below 10000. A die that a damaged memory holds counts as 0."""
    total: int = 0
    for k in range(len(MODULI)):
        kept = memory[k + s.dice]
        die = whole(kept) if kept >= 0 and kept < number(s.MODULI[k]) else 0
        die = (die * s.FACTORS[k] + INCREMENT) % s.MODULI[k]
        memory[k + s.dice] = number(die)
        total += die
    return total % SIDES
