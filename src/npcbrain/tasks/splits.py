"""Holding rows out for validation, so that nothing of them leaks into training."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Floats, Indices, fold
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.tasks.dataset import Dataset

FULL_TABLE = 1000
_CLOCK = re.compile(r"(^|[^a-z])(time|timer|timestamp|frame|tick|step|t|时间|帧)($|[^a-z])")


@dataclass(frozen=True)
class Split:
    method: str  # none, rows, time or files
    folds: list[Indices]  # disjoint sets of rows; each is held out in turn, or only the first

    def describe(self, used: int) -> str:
        held = sum(map(len, self.folds[:used]))
        how = {
            "rows": "at random, identical states together",
            "time": "in unbroken stretches of time",
            "files": "in whole files",
        }[self.method]
        turns = f", a part at a time in {used} turns" if used > 1 else ""
        return f"{held:,} rows held out {how}{turns}"


def group_rows(rows: np.ndarray[Any, Any]) -> Indices:
    """[rows, columns] → [rows]: equal rows get one number, counted in order of first appearance."""
    # A 64-bit hash spares sorting whole rows. Two of a million rows collide once in 3e7 tables.
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        hashes ^= (column.astype(np.float64) + 0.0).view(np.uint64)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes ^= hashes >> np.uint64(31)
            hashes *= np.uint64(multiplier)
        hashes += np.uint64(1)
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def looks_recorded(dataset: Dataset, distinct: int) -> bool:
    """Whether each row follows from the one before, as in play, and not by being sorted."""
    states: Floats = np.nan_to_num(dataset.states[:100_000, : len(dataset.inputs)])
    if dataset.task.is_recording or any(
        not dataset.table.has(m.name) for m in dataset.record.memory
    ):
        return True
    if any(_CLOCK.search(fold(name)) for name in dataset.roles.set_aside):
        return True
    levels, smooth = [], []
    for spec, column in zip(dataset.inputs, states.T.astype(np.float64), strict=True):
        steps = np.diff(column)
        if not steps.any():
            continue
        counts = np.unique(column, return_counts=True)[1]
        levels.append(len(counts))
        one_way = (steps >= 0).all() or (steps <= 0).all()
        if _CLOCK.search(fold(spec.name)) and one_way and len(counts) > len(column) / 10:
            return True
        # How much neighbours differ, beside how much two rows taken at random do.
        if spec.values:
            ratio = (steps != 0).mean() / (1 - ((counts / len(column)) ** 2).sum())
        else:
            ratio = (steps**2).mean() / (2 * column.var())
        smooth.append(ratio < 0.5 and not one_way)
    listed = distinct == len(dataset) and np.log(levels).sum() < np.log(10 * distinct)
    targets = dataset.targets
    by_action = targets.ndim == 1 and np.count_nonzero(np.diff(targets)) < len(np.unique(targets))
    return bool(smooth) and 3 * sum(smooth) >= len(smooth) and not listed and not by_action


def _is_designed(dataset: Dataset, distinct: int) -> bool:
    """Small, or a list of (nearly) all states, which leaves nothing to generalise to."""
    if distinct <= SMALL_TABLE:
        return True
    if not distinct == len(dataset) <= FULL_TABLE:
        return False
    levels = [len(np.unique(column)) for column in dataset.states.T]
    return max(levels) < distinct / 2 and distinct >= 0.9 * math.prod(levels)


def make_split(dataset: Dataset, groups: Indices, share: float, seed: int) -> Split:
    """`groups` numbers each row's distinct state."""
    method: str = dataset.task.split
    rows, distinct = len(dataset), int(groups.max(initial=-1)) + 1
    if method == "none" or not share or (method == "auto" and _is_designed(dataset, distinct)):
        return Split("none", [])
    files = dataset.table.files
    sizes = np.bincount(files)
    if method == "auto":
        method = "time" if looks_recorded(dataset, distinct) else "rows"
        # One file that holds nearly all rows, beside a few corrections, is no set of recordings.
        if sizes.max() <= 0.8 * rows and (method == "time" or len(sizes) > 2):
            method = "files"
    count = max(2, round(1 / share))
    random = np.random.default_rng([seed, 1])
    if method == "time":
        parts = count - 1 - np.arange(rows) * count // rows  # The last stretch comes first.
    elif method == "files":
        parts = _deal(sizes, random.permutation(len(sizes)), count)[files]
    else:
        order = random.permutation(distinct)
        if dataset.targets.ndim == 1:  # Each part gets its share of every action.
            action_of_group = np.zeros(distinct, np.int64)
            action_of_group[groups] = dataset.targets
            order = order[np.argsort(action_of_group[order], kind="stable")]
        parts = (np.argsort(order) % count)[groups]
    folds = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    if len(folds) < 2:
        raise UserError(
            f"`split: {method}` needs at least two {'files' if method == 'files' else 'states'}. "
            "Add more, or use `split: none`."
        )
    # A part that lacks an action says nothing about it, so one that has more of them comes first.
    return Split(method, sorted(folds, key=lambda fold: -_testable(dataset, fold)))


def _testable(dataset: Dataset, fold: Indices) -> int:
    """How many actions or buttons are taken both inside the fold and outside it."""
    taken = dataset.head.taken(dataset.targets)
    return int((taken[fold].any(axis=0) & np.delete(taken, fold, axis=0).any(axis=0)).sum())


def _deal(sizes: Indices, order: Indices, count: int) -> Indices:
    """Each file in turn joins the part that has the fewest rows so far."""
    parts, totals = np.zeros(len(sizes), np.int64), np.zeros(count)
    for file in order:
        parts[file] = totals.argmin()
        totals[parts[file]] += sizes[file]
    return parts
