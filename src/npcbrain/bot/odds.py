"""The inputs of the two risk neurons."""

from __future__ import annotations

from typing import NamedTuple

ENEMIES = 5
RISK_INPUTS = tuple(f"beats_{rank}" for rank in range(1, ENEMIES + 1))


class Odds(NamedTuple):
    """Our strength against the enemies that matter at one place."""

    strength: float  # what can be brought against each enemy
    enemies: tuple[float, ...]  # the strength of each; the dead and the distant are left out

    def unbeaten(self) -> int:
        """How many of the enemies we are not stronger than."""
        return len([enemy for enemy in self.enemies if enemy >= self.strength])

    def pattern(self) -> dict[str, float]:
        """One bit per enemy, weakest first: 1 if we are the stronger, or it does not matter."""
        bits = [float(self.strength > enemy) for enemy in sorted(self.enemies)[-ENEMIES:]]
        return dict(zip(RISK_INPUTS, bits + [1.0] * (ENEMIES - len(bits)), strict=True))
