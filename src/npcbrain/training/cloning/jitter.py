"""A player who flips a control to and fro, by speeds that the recording lacks.

`change(x)` is the speed of the moment before. So it tells what such a player did then, and a net
that is asked for the present decision learns to do the opposite: right on the rows, and fatal after
the first slip. Asked for the decision before, it learns the player's own rule, one moment late.
"""

from __future__ import annotations

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.brain.network import activate
from npcbrain.training.cloning.candidates import Candidate, speed
from npcbrain.training.cloning.recording import Recording, encoded
from npcbrain.training.cloning.search import Finding

_LEAST_FLIPS = 0.55  # of the rows: more than a coin
_MOST_WRONG = 0.03  # A player who slips more often shows how to recover.
_MOST_VALUES = 32


def find_jitter(recording: Recording) -> Finding | None:
    """The speeds with which a straight border explains the decision before, if one does."""
    past, results = recording.past, recording.results
    rows = np.flatnonzero(~past.starts & (recording.weights > 0))
    specs = [spec for spec in recording.seen if spec not in recording.echoes]
    if results.shape[1] != 1 or len(np.unique(results)) != 2 or len(specs) > _MOST_VALUES:
        return None
    now, before = (results[each, 0] == results.max() for each in (rows, rows - 1))
    if len(rows) < 500 or (now != before).mean() < _LEAST_FLIPS:
        return None
    plain, held = recording.features(specs), recording.blocks[rows] % 3 == 1

    def leads(kept: list[Candidate], wanted: Doubles) -> Doubles:
        """[held-out rows]: how far on the right side of the border each lies."""
        speeds = (encoded(each.column(past)) for each in kept)
        x = np.column_stack([np.ones(len(plain)), plain, *speeds])[rows]
        return np.asarray(x[held] @ _logistic(x[~held], wanted[~held]) * (2 * wanted[held] - 1))

    kept = [speed(recording, spec) for spec in specs if spec.type == "float"]
    if not kept or held.all() or not held.any():
        return None
    found = leads(kept, before * 1.0)
    wrong, usual = float((found <= 0).mean()), float((leads(kept, now * 1.0) <= 0).mean())
    # A rule has close calls. A speed that the last decision has caused gives it away with none.
    if wrong > min(_MOST_WRONG, usual / 3) or (np.abs(found) < found.std() / 5).mean() < 0.05:
        return None
    for each in [*kept]:
        fewer = [other for other in kept if other is not each]
        kept = fewer if (leads(fewer, before * 1.0) <= 0).mean() <= wrong + 0.002 else kept
    return Finding(tuple(kept), (usual, wrong)) if kept else None


def _logistic(x: Doubles, wanted: Doubles) -> Doubles:
    """[features]: the weights of logistic regression, by Newton's method."""
    weights, ridge = np.zeros(x.shape[1]), 1e-3 * np.eye(x.shape[1])
    for _ in range(15):
        chances = activate(x @ weights, "sigmoid")
        curvature = (x.T * (chances * (1 - chances))) @ x + ridge
        weights += np.linalg.solve(curvature, x.T @ (wanted - chances) - ridge @ weights)
    return weights
