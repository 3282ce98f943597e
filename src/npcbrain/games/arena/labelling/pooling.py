"""What each option gains in a state, once the luck of single trials is averaged out.

The luck of one trial is larger than the difference between two options, so the best of seven is
often just the luckiest. Each gain is therefore estimated from the trials of all similar states, by
ridge regression on the pattern and on its likeness to a set of typical patterns.
"""

from __future__ import annotations

import numpy as np

from npcbrain.bot.game import Table

LANDMARKS = 400
WIDTH = 2.0  # of a landmark's bell, in variances per input
RIDGE = 2.0


def pool_gains(patterns: Table, gains: Table) -> Table:
    """[state, input] and [state, option] → [state, option]; NaN where an option was not open.

    The result is the lead over the state's mean option. Its unit is the spread of the state's own
    gains plus the typical spread, so that a few wild fights do not outweigh all others.
    """
    spread = np.nanstd(gains, axis=1, keepdims=True)
    leads = (gains - np.nanmean(gains, axis=1, keepdims=True)) / (spread + np.median(spread) + 1e-9)
    scaled = (patterns - patterns.mean(axis=0)) / (patterns.std(axis=0) + 1e-9)
    landmarks = scaled[:: max(1, len(scaled) // LANDMARKS)]
    apart = (scaled**2).sum(axis=1)[:, None] + (landmarks**2).sum(axis=1) - 2 * scaled @ landmarks.T
    likeness = np.exp(-apart / (WIDTH * scaled.shape[1]))
    basis = np.column_stack([np.ones(len(scaled)), 0.1 * scaled, likeness])
    penalty = RIDGE * np.eye(basis.shape[1])
    pooled = np.full(gains.shape, np.nan)
    for option, lead in enumerate(leads.T):
        tried = ~np.isnan(lead)
        rows = basis[tried]
        weights = np.linalg.solve(rows.T @ rows + penalty, rows.T @ lead[tried])
        pooled[tried, option] = rows @ weights
    return pooled
