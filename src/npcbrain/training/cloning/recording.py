"""As much of a recording as a search looks at, column by column."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from npcbrain.brain.decision import insisted_outputs, permitted_outputs
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices
from npcbrain.brain.heads import sections
from npcbrain.brain.inputs import NEVER, Input, Memory
from npcbrain.brain.memory import Recall
from npcbrain.tasks.dataset import Dataset
from npcbrain.tasks.derived import value_columns

_STRETCHES = 6  # of a recording that is too long to take whole
_BLOCKS = 36


@dataclass(frozen=True)
class Past:
    """The memories of `brain/memory.py` for whole columns, since a search tries hundreds."""

    starts: Flags  # [rows]: it has no past
    times: Doubles  # [rows]: the clock, which never runs back; or else the row's number

    @cached_property
    def rows(self) -> Indices:
        return np.arange(len(self.starts))

    @cached_property
    def first(self) -> Indices:
        """[rows]: the first of its episode."""
        return np.maximum.accumulate(self.rows * self.starts)

    def _latest(self, holds: Flags) -> tuple[Indices, Flags]:
        """The last row in which it held, and whether that is in this episode."""
        latest = np.maximum.accumulate(np.where(holds, self.rows, -1))
        return latest, latest >= self.first

    def prev(self, x: Any, moments: int = 1) -> Any:
        return x[np.maximum(self.rows - moments, self.first)]

    def change(self, x: Floats) -> Any:
        return x - self.prev(x)

    def last(self, x: Floats, holds: Flags | bool = True) -> Floats:
        latest, known = self._latest(holds & ~np.isnan(x))
        return np.where(known, x[latest], np.float32(np.nan))

    def since(self, holds: Flags) -> Floats:
        latest, known = self._latest(holds)
        return np.where(known, self.times - self.times[latest], NEVER).astype(np.float32)

    def held(self, holds: Flags) -> Floats:
        began = self._latest(holds & (self.starts | ~np.roll(holds, 1)))[0]
        return ((self.times - self.times[began]) * holds).astype(np.float32)

    def smooth(self, x: Floats, half_life: float) -> Floats:
        """Each average is `kept × the last + added`. Such steps are joined in pairs, fours, …"""
        present, unknown = ~np.isnan(x), np.isnan(self.last(x))
        kept = np.where(present, 0.5 ** (np.diff(self.times, prepend=0) / half_life), 1)
        kept *= ~(self.starts | np.roll(unknown, 1))
        added, span = np.where(present, x, 0) * (1 - kept), 1
        while span < len(x) and kept[span:].max() > 1e-7:
            added[span:] += kept[span:] * added[:-span]
            kept[span:] = kept[span:] * kept[:-span]
            span *= 2
        return np.asarray(np.where(unknown, np.nan, added), np.float32)


def encoded(column: Floats, categories: int = 0) -> Floats:
    """[rows] → [rows, features], much as a brain would encode it."""
    if categories:
        return np.asarray(column[:, None] == np.arange(categories), np.float32)
    present = np.isfinite(column)
    known = column[present].astype(np.float64)
    features = np.zeros((len(column), 1 if present.all() else 2), np.float32)
    if len(known) and known.std():
        features[present, 0] = np.clip((known - known.mean()) / known.std(), -8, 8)
    features[:, 1:] = 2 * present[:, None] - 1
    return features


def echoes(dataset: Dataset) -> list[Input]:
    """The values that tell the net of its previous decision: by memory, or as a log's column."""
    record = dataset.record
    tainted: set[int] = set()
    for place, spec in enumerate(record.values):
        trees = [*getattr(spec, "args", ()), *filter(None, [getattr(spec, "tree", None)])]
        reads = {node.index for tree in trees for node in tree.walk()}
        logged = place < len(record.inputs) and _logs_last_decision(dataset, place)
        if logged or reads & tainted or (isinstance(spec, Memory) and spec.op == "decided"):
            tainted.add(place)
    return [spec for place, spec in enumerate(record.values) if place in tainted and spec.net]


def _logs_last_decision(dataset: Dataset, place: int) -> bool:
    """Whether an input equals the previous row's decision at nearly all moments, changes too."""
    spec, column = dataset.inputs[place], dataset.states[:5000, place]
    for section in sections(dataset.head):
        own = section.of(dataset.targets[:5000]).reshape(len(column), -1)
        if section.head.exclusive:
            named = np.arange(len(section.head.outputs), dtype=np.float32)
            with suppress(UserError):  # A number stands for an action in words by its index.
                named = np.array([spec.raw(name) for name in section.head.names])
            own = named[own]
        same = column[1:, None] == own[:-1]
        changed = (own[1:] != own[:-1]) & dataset.follows[1 : len(column), None]
        at_changes = (same & changed).sum(axis=0) / np.maximum(changed.sum(axis=0), 10)
        if ((same.mean(axis=0) > 0.9) & (at_changes > 0.95)).any():
            return True
    return False


class Recording:
    def __init__(self, dataset: Dataset, most_rows: int) -> None:
        record, moments = dataset.record, dataset.moments
        self.head, self.lag = record.head, record.table.lag
        if len(dataset) < len(moments.starts) and not dataset.task.weight:
            # A row whose action a rule forbids is still a moment, and a lag may make it right.
            rows, starts = _stretches(moments.starts, most_rows)
            recall = Recall(record.inputs, record.memory, record.clock, record.delta)
            results, self.weights = moments.results[rows], np.ones(len(rows), np.float32)
            states = recall.recorded(moments.inputs[rows], starts, results)
        else:
            rows, starts = _stretches(~dataset.follows, most_rows)
            states, self.weights = dataset.states[rows], dataset.weights[rows]
            results = dataset.targets[rows].reshape(len(rows), -1)
        self.results: Floats = results.astype(np.float32)  # [rows, results]

        elapsed = np.ones(len(rows))
        self.clock = None if record.clock is None else record.inputs[record.clock].name
        if record.clock is not None:
            elapsed = np.diff(states[:, record.clock].astype(np.float64), prepend=0)
        self.elapsed = np.maximum(elapsed, 0) * ~starts
        self.tick = float(np.median(self.elapsed[self.elapsed > 0])) if self.elapsed.any() else 1.0
        self.past = Past(starts, self.elapsed.cumsum())

        columns = zip(record.values, value_columns(record, states).T, strict=True)
        self.seen = {spec: np.ascontiguousarray(column) for spec, column in columns if spec.net}
        self.echoes = echoes(dataset)
        # What rules explain needs no memory.
        permitted = permitted_outputs(record, states)
        ruled = np.hstack([permitted, insisted_outputs(record, states, permitted)])
        self.ruled: Floats = ruled[:, ruled.any(axis=0) & ~ruled.all(axis=0)].astype(np.float32)

        # Blocks end with an episode where they can, so that no memory tells a held-out row's block.
        whole = np.diff(np.flatnonzero(starts), append=len(rows)).max() < 3 * len(rows) / _BLOCKS
        places = self.past.first if whole else self.past.rows
        self.blocks: Indices = np.unique(places * _BLOCKS // len(rows), return_inverse=True)[1]

    def __len__(self) -> int:
        return len(self.results)

    def delayed(self, lag: int) -> Recording:
        """Each row with the decision that follows so many rows later."""
        later, past = copy(self), self.past
        answers = np.minimum(past.rows + lag, len(self) - 1)
        answered = (past.first[answers] == past.first) & (answers == past.rows + lag)
        later.results, later.weights = self.results[answers], self.weights[answers] * answered
        later.seen = self.seen | {spec: self.seen[spec][answers] for spec in self.echoes}
        later.lag += lag
        return later

    def features(self, specs: Sequence[Input]) -> Floats:
        """[rows, features]: of those values and of the rules. The first is always 0."""
        own = [encoded(self.seen[spec], len(spec.values)) for spec in specs]
        return np.hstack([np.zeros((len(self), 1), np.float32), self.ruled, *own])


def _stretches(starts: Flags, most: int) -> tuple[Indices, Flags]:
    """All rows, or some unbroken stretches from all over; and which of them have no past."""
    rows = np.arange(len(starts))
    if len(rows) > most:
        length, beginnings = most // _STRETCHES, np.flatnonzero(starts)
        wanted = np.linspace(0, len(rows) - length, _STRETCHES).astype(np.int64)
        nearby = beginnings[beginnings.searchsorted(wanted, "right") - 1]
        firsts = np.where(wanted - nearby < len(rows) // _STRETCHES - length, nearby, wanted)
        rows = np.unique(firsts[:, None] + np.arange(length))
    return rows, starts[rows] | (np.diff(rows, prepend=-2) > 1)
