"""What each tactic gains in an encounter, once the luck of single roll-outs is averaged out.

The luck of one roll-out is about as large as the difference between two tactics, so the best of
seven is often just the luckiest. Each gain is therefore estimated from the roll-outs of all similar
encounters, by ridge regression on the pattern and on its likeness to a set of typical encounters.
"""

from __future__ import annotations

import numpy as np

from npcbrain.bot.game import Table

LANDMARKS = 400
RIDGE = 1.0
OUTLIER = 1500.0  # gold; a larger swing is a whole match turning, not the tactic's doing


def pool_gains(patterns: Table, gains: Table) -> Table:
    """[encounter, input] and [encounter, tactic] → [encounter, tactic]; NaN where impossible.

    The result is relative to the mean of the tactics that are always possible.
    """
    always = ~np.isnan(gains).any(axis=0)
    leads = np.clip(gains - gains[:, always].mean(axis=1, keepdims=True), -OUTLIER, OUTLIER)
    scaled = (patterns - patterns.mean(axis=0)) / (patterns.std(axis=0) + 1e-9)
    landmarks = scaled[:: max(1, len(scaled) // LANDMARKS)]
    apart = (scaled**2).sum(axis=1)[:, None] + (landmarks**2).sum(axis=1) - 2 * scaled @ landmarks.T
    likeness = np.exp(-apart / scaled.shape[1])
    basis = np.column_stack([np.ones(len(scaled)), 0.1 * scaled, likeness])
    pooled = np.full(gains.shape, np.nan)
    for tactic, lead in enumerate(leads.T):
        tried = ~np.isnan(lead)
        rows = basis[tried]
        penalty = RIDGE * np.eye(basis.shape[1])
        pooled[tried, tactic] = rows @ np.linalg.solve(
            rows.T @ rows + penalty, rows.T @ lead[tried]
        )
    return pooled
