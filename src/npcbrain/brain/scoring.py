"""How well decisions match a table's targets."""

from __future__ import annotations

from typing import Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import AxesHead, ChoiceHead, Head, MixedHead, sections

Array = np.ndarray[Any, Any]
_CHUNK_ROWS = 1 << 16


def taken(brain: Brain, states: Floats) -> Array:
    """The outputs alone, so that a million rows do not also hold their scores in memory."""
    starts = range(0, max(len(states), 1), _CHUNK_ROWS)
    return np.concatenate([brain.decide_many(states[i : i + _CHUNK_ROWS]).outputs for i in starts])


def score(brain: Brain, states: Floats, targets: Array) -> dict[str, Any]:
    """What `npcbrain evaluate --json` prints. The brain's rules apply, as they do in the game."""
    return score_outputs(brain.record.head, targets, taken(brain, states))


def wrong_rows(head: Head, targets: Array, outputs: Array) -> Flags:
    """[rows]: an action or a button differs. Axes do not count."""
    return np.asarray(head.differences(targets, outputs).any(axis=1))


def changed_rows(head: Head, targets: Array, follows: Flags) -> Flags:
    """[rows]: the decision is another than in the moment before. Axes count where they are all."""
    before = np.roll(targets, 1, axis=0)
    if isinstance(head, AxesHead):
        return np.asarray(follows & (targets != before).any(axis=1))
    return follows & wrong_rows(head, targets, before)


def score_changes(head: Head, targets: Array, outputs: Array, follows: Flags) -> dict[str, Any]:
    """For consecutive rows, in which a decision mostly repeats the last: the score of doing just
    that, and the score of `outputs` at the moments when that fails."""
    changed, found = changed_rows(head, targets, follows), {}
    if follows.any():
        repeated = np.roll(targets, 1, axis=0)[follows]
        found["repeat_last"] = brief(score_outputs(head, targets[follows], repeated))
    if changed.any():
        found["at_changes"] = brief(score_outputs(head, targets[changed], outputs[changed]))
        found["at_changes"]["rows"] = int(changed.sum())
    return found


def brief(scores: dict[str, Any]) -> dict[str, Any]:
    """Only the figures that stand for the whole."""
    return {key: value for key, value in scores.items() if key.endswith(("accuracy", "r2"))}


def score_outputs(
    head: Head, targets: Array, outputs: Array, weights: Floats | None = None
) -> dict[str, Any]:
    """Where the rows' `weights` differ, there is a `weighted_accuracy` too."""
    names = [output.name for output in head.outputs]
    if isinstance(head, AxesHead):
        return {"rows": len(targets)} | _score_axes(names, targets, outputs)
    wrong = wrong_rows(head, targets, outputs)
    result: dict[str, Any] = {"rows": len(targets), "accuracy": float(1 - wrong.mean())}
    if weights is not None and np.ptp(weights):
        result["weighted_accuracy"] = float(1 - np.average(wrong, weights=weights.astype(float)))
    if isinstance(head, MixedHead):
        balanced = []
        for each in sections(head):
            own = score_outputs(each.head, each.of(targets), each.of(outputs))
            balanced += [] if "axes" in own else [own["balanced_accuracy"]]
            if "confusion" in own:
                result.setdefault("groups", {})[each.name] = own
            result |= {key: own[key] for key in ("buttons", "r2", "axes") if key in own}
        return result | {"balanced_accuracy": float(np.mean(balanced))}
    if isinstance(head, ChoiceHead):
        confusion = confusion_matrix(targets, outputs, len(names))
        result["balanced_accuracy"] = _mean_recall(confusion)
        return result | {"names": names, "confusion": confusion.tolist()}
    tables = [confusion_matrix(*pair, 2) for pair in zip(targets.T, outputs.T, strict=True)]
    # A button that is never, or always, down would flatter the mean.
    used = [table for table in tables if table.sum(axis=1).all()] or tables
    result["balanced_accuracy"] = float(np.mean([_mean_recall(table) for table in used]))
    return result | {"buttons": dict(zip(names, map(_score_button, tables), strict=True))}


def confusion_matrix(targets: Array, outputs: Array, size: int) -> Array:
    """Row counts as [the table's action, the action taken]."""
    pairs = targets.astype(np.int64) * size + outputs
    return np.bincount(pairs, minlength=size * size).reshape(size, size)


def _mean_recall(confusion: Array) -> float:
    counts = confusion.sum(axis=1)
    return float((confusion.diagonal()[counts > 0] / counts[counts > 0]).mean())


def _score_button(confusion: Array) -> dict[str, Any]:
    (quiet, extra), (missed, hit) = confusion.tolist()
    return {
        "pressed": missed + hit,
        "accuracy": (quiet + hit) / (quiet + extra + missed + hit),
        "precision": hit / (hit + extra) if hit + extra else None,
        "recall": hit / (hit + missed) if hit + missed else None,
        "f1": 2 * hit / (2 * hit + extra + missed) if hit + extra + missed else None,
    }


def _score_axes(names: list[str], targets: Array, outputs: Doubles) -> dict[str, Any]:
    axes: dict[str, Any] = {}
    for name, wanted, given in zip(names, targets.T.astype(np.float64), outputs.T, strict=True):
        squared = float(((given - wanted) ** 2).mean())
        axes[name] = {
            "mae": float(np.abs(given - wanted).mean()),
            "rmse": squared**0.5,
            "r2": 1 - squared / float(wanted.var()) if np.ptp(wanted) else None,
        }
    explained = [axis["r2"] for axis in axes.values() if axis["r2"] is not None]
    r2 = float(np.mean(explained)) if explained else None
    return {"accuracy": None, "balanced_accuracy": None, "r2": r2, "axes": axes}
