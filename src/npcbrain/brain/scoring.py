"""How well decisions match a table's targets."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from npcbrain.brain.brain import Brain
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Head, Pick, picks_of, sections

Array = np.ndarray[Any, Any]
Count = Annotated[int, Field(ge=0, le=1 << 53)]
Share = Annotated[float, Field(ge=0, le=1)]
_CHUNK_ROWS = 1 << 16
_FIGURES = {"accuracy", "balanced_accuracy", "weighted_accuracy", "r2"}


class Score(BaseModel):
    """A field that does not apply to the brain's outputs stays unset, and out of its JSON."""

    model_config = ConfigDict(defer_build=True)
    rows: Count = 0
    column: str | None = None  # the one that a baseline looks at
    accuracy: Share | None = None  # A row is right if all its actions and buttons are.
    weighted_accuracy: Share | None = None  # where the rows' weights differ
    balanced_accuracy: Share | None = None
    r2: float | None = None
    names: list[str] = []
    confusion: list[list[Count]] = []  # [the table's action, the action taken]
    buttons: dict[str, dict[str, int | float | None]] = {}
    axes: dict[str, dict[str, float | None]] = {}
    groups: dict[str, Score] = {}
    picks: dict[str, Score] = {}  # of the rows in which the table picks an item

    @model_validator(mode="after")
    def _check(self) -> Score:
        if {len(self.confusion), *map(len, self.confusion)} != {len(self.names)}:
            raise ValueError("the confusion matrix needs a row and a column for each name")
        return self

    @property
    def choices(self) -> dict[str, Score]:
        """The score of each set of actions. The name is empty where that is the only output."""
        return {"": self} if self.confusion else self.groups

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def brief(self, **more: Any) -> Score:
        """Only the figures that stand for the whole."""
        return Score(**self.model_dump(include=_FIGURES, exclude_unset=True), **more)

    def headline(self, balanced: bool) -> float:
        """The one figure by which two results are compared."""
        plain = self.accuracy if self.weighted_accuracy is None else self.weighted_accuracy
        figures = self.r2, self.balanced_accuracy if balanced else plain
        return float(np.mean([figure for figure in figures if figure is not None] or [0.0]))

    def text(self, balanced: bool = True) -> str:
        parts = []
        if self.accuracy is not None:
            parts.append(f"accuracy {self.accuracy:.1%}")
            if self.weighted_accuracy is not None:
                parts[0] += f" ({self.weighted_accuracy:.1%} by weight)"
            if balanced:
                parts.append(f"balanced accuracy {self.balanced_accuracy:.1%}")
        if "r2" in self.model_fields_set:
            parts.append("R² undefined" if self.r2 is None else f"R² {self.r2:.3f}")
        return ", ".join(parts)


def taken(brain: Brain, states: Floats) -> Array:
    """The outputs alone, so that a million rows do not also hold their scores in memory."""
    starts = range(0, max(len(states), 1), _CHUNK_ROWS)
    return np.concatenate([brain.decide_many(states[i : i + _CHUNK_ROWS]).outputs for i in starts])


def score(brain: Brain, states: Floats, targets: Array) -> Score:
    """What `npcbrain evaluate --json` prints. The brain's rules apply, as they do in the game."""
    return score_outputs(brain.record.head, targets, taken(brain, states))


def wrong_rows(head: Head, targets: Array, outputs: Array) -> Flags:
    """[rows]: an action or a button differs. Axes do not count, nor does a pick that is empty."""
    differs = head.differences(targets, outputs)
    for _, section in picks_of(head):
        differs[:, section.results] &= targets[:, section.results] >= 0
    return np.asarray(differs.any(axis=1))


def changed_rows(head: Head, targets: Array, follows: Flags) -> Flags:
    """[rows]: the decision is another than in the moment before. Axes count where they are all."""
    before = np.roll(targets, 1, axis=0)
    return np.asarray(
        follows & head.differences(targets, before, np.inf if head.discrete else 0).any(axis=1)
    )


def score_changes(
    head: Head, targets: Array, outputs: Array, follows: Flags
) -> tuple[Score | None, Score | None]:
    """For consecutive rows, in which a decision mostly repeats the last: the score of doing just
    that, and the score of `outputs` at the moments when that fails."""
    changed, repeating, at_changes = changed_rows(head, targets, follows), None, None
    if follows.any():
        repeated = np.roll(targets, 1, axis=0)[follows]
        repeating = score_outputs(head, targets[follows], repeated).brief()
    if changed.any():
        at_changes = score_outputs(head, targets[changed], outputs[changed])
        at_changes = at_changes.brief(rows=at_changes.rows)
    return repeating, at_changes


def score_outputs(
    head: Head, targets: Array, outputs: Array, weights: Floats | None = None
) -> Score:
    result, balanced = Score(rows=len(targets), accuracy=None, balanced_accuracy=None), []
    for each in sections(head):
        names, wanted, given = each.head.names, each.of(targets), each.of(outputs)
        if not each.head.discrete:
            result.axes = dict(zip(names, map(_score_axis, wanted.T, given.T), strict=True))
            explained = [axis["r2"] for axis in result.axes.values() if axis["r2"] is not None]
            result.r2 = float(np.mean(explained)) if explained else None
        elif isinstance(each.head, Pick):
            right = (wanted == given)[wanted != each.head.fallback]
            balanced.append(float(right.mean()) if len(right) else 1.0)
            result.picks = result.picks | {each.name: Score(rows=len(right), accuracy=balanced[-1])}
        elif each.head.exclusive:
            confusion = confusion_matrix(wanted, given, len(names))
            balanced.append(_mean_recall(confusion))
            if each.head is not head:
                result.groups = result.groups | {each.name: score_outputs(each.head, wanted, given)}
            else:
                result.names, result.confusion = names, confusion.tolist()
        else:
            tables = [confusion_matrix(*pair, 2) for pair in zip(wanted.T, given.T, strict=True)]
            # A button that is never, or always, down would flatter the mean.
            used = [table for table in tables if table.sum(axis=1).all()] or tables
            balanced.append(float(np.mean([_mean_recall(table) for table in used])))
            result.buttons = dict(zip(names, map(_score_button, tables), strict=True))
    if balanced:
        wrong = wrong_rows(head, targets, outputs)
        result.accuracy = float(1 - wrong.mean())
        result.balanced_accuracy = float(np.mean(balanced))
        if weights is not None and np.ptp(weights):
            result.weighted_accuracy = float(np.average(~wrong, weights=weights.astype(float)))
    return result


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


def _score_axis(targets: Array, outputs: Doubles) -> dict[str, float | None]:
    wanted = targets.astype(np.float64)
    squared = float(((outputs - wanted) ** 2).mean())
    return {
        "mae": float(np.abs(outputs - wanted).mean()),
        "rmse": squared**0.5,
        "r2": 1 - squared / float(wanted.var()) if np.ptp(wanted) else None,
    }
