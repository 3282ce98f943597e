"""Whether a game keeps something from its character that the past would tell, such as a speed."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.errors import listing
from npcbrain.brain.fields import Doubles
from npcbrain.brain.record import Record
from npcbrain.envs.playing import Episodes

_ROWS, _INPUTS = (300, 4000), 64  # at least and at most; at most
_UNITS = 128  # random ones, through which the present is read
_GAIN = 0.3  # of the variance of an input's next change


def memory_warnings(record: Record, played: Episodes) -> list[str]:
    """It tries to foretell each number's next change from the present, and then also from the
    last changes."""
    places = [n for n, spec in enumerate(record.given) if spec.type == "float" and spec.net]
    rows = np.flatnonzero(played.numbers[2:] == played.numbers[:-2])[: _ROWS[1]] + 1
    if record.memory or record.lists or len(rows) < _ROWS[0] or len(record.inputs) > _INPUTS:
        return []
    states = np.nan_to_num(played.states).astype(np.float64)
    before, after = (
        _standard((states[rows + n] - states[rows + n - 1])[:, places]) for n in (0, 1)
    )
    now = _standard(np.hstack([states[rows], played.results[rows]]))
    weights = np.random.default_rng(0).normal(size=(now.shape[1] + 1, _UNITS))
    units = np.maximum(now @ weights[1:] / now.shape[1] ** 0.5 + weights[0], 0)
    alone, with_past = (_errors(np.hstack([now, units, *past]), after) for past in ([], [before]))
    told = (np.minimum(alone, 1) - with_past > _GAIN) & (with_past < alone / 4)
    if not told.any():
        return []
    names = listing(record.inputs[place].name for place in np.compress(told, places))
    return [
        f"The last moment tells where {names} will go, and the inputs alone do not. The brain may "
        "lack a speed: try task.memory=auto."
    ]


def _standard(values: Doubles) -> Doubles:
    return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12))


def _errors(features: Doubles, targets: Doubles) -> Doubles:
    """[targets]: the mean squares of a ridge regression, in a quarter of short stretches."""
    held = np.arange(len(features)) // 25 % 4 == 0
    features = _standard(features)
    taught = features[~held]
    weights = np.linalg.solve(
        taught.T @ taught + np.eye(taught.shape[1]), taught.T @ targets[~held]
    )
    return np.asarray(np.mean((features[held] @ weights - targets[held]) ** 2, axis=0))
