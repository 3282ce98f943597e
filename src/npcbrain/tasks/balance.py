"""Weights that keep a rare action, such as one flap in seventy frames, from being ignored."""

from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats

SEVERE = 10  # An action is rare when the most frequent one is over this many times as frequent.
MOST_BOOST = 100


def action_weights(labels: np.ndarray[Any, Any], weights: Floats, actions: int) -> Doubles:
    """[actions]. The rare actions together are lifted to the weight of the most frequent one."""
    counts = np.bincount(labels, weights, actions)
    rare = (counts > 0) & (counts * SEVERE < counts.max())
    boosts = np.ones(actions)
    boosts[rare] = np.clip(counts.max() / (counts[rare] * rare.sum()), 1, MOST_BOOST)
    return boosts


def button_gains(pressed: Flags, weights: Floats) -> Doubles:
    """[2, buttons]: the weight of a row where the button is up, and down. Their mean stays 1."""
    gains = []
    for column in pressed.T.astype(np.int64):
        boosts = action_weights(column, weights, 2)
        gains.append(boosts / np.average(boosts[column], weights=weights))
    return np.array(gains).T
