"""Small, quick nets that measure what some features tell of the player's decisions.

A decision mostly repeats the last, so plain accuracy would favour any feature that gives the last
one away, such as the character's own speed. Half of a probe's cost therefore lies in the moments
when the decision changes, while the net itself learns from all rows alike: what it gains by copying
in the one half, it loses in the other.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Action, Button, Group, MixedHead, result_sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.network import activate
from npcbrain.brain.record import Learning, Record
from npcbrain.training import defaults
from npcbrain.training.cloning.recording import Recording
from npcbrain.training.data import TrainingData
from npcbrain.training.engines.simd import kernel
from npcbrain.training.fit import Fitter
from npcbrain.training.models import net_sums
from npcbrain.training.settings import preset
from npcbrain.training.spec import FitSpec

BINS = 16
_HIDDEN = (32, 32)
_LEAST_CHANGES = 20  # An output that changes less often says too little.
_TABLE_WORK = 10**9  # tables × rows × units at one time; past that, rows are skipped
_PRIOR_ROWS = 10  # pull a cell of a look-up table towards 0


@dataclass(frozen=True)
class Fitted:
    misses: Floats  # [rows, units]: the target less the net's output
    costs: Doubles  # [held-out blocks]; they add up to 1 for a net that knows nothing
    at_changes: float  # the part of that which the moments of change add

    @property
    def cost(self) -> float:
        return float(self.costs.sum())

    def lead(self, other: Fitted, errors: float) -> float:
        """By how much it is better at least: the difference, less so many standard errors."""
        gains = other.costs - self.costs
        return float(gains.sum() - errors * gains.std() * len(gains) ** 0.5)


class Probe:
    def __init__(self, recording: Recording, seed: int, shown_rows: int, usable: Flags) -> None:
        """Each net is shown so many rows, of the `usable` ones."""
        self.recording, self.shown_rows = recording, shown_rows
        self.settings = preset("mlp", {"model": {"hidden": _HIDDEN}, "seed": seed})
        self.data = _bare_data(recording)
        self.targets = self.data.targets  # [rows, units]
        self.previous = recording.past.prev(self.targets) * ~recording.past.starts[:, None]
        usable = usable & (recording.weights > 0)
        held = recording.blocks % 3 == 1
        self.rows, self.held = np.flatnonzero(usable & ~held), np.flatnonzero(usable & held)
        self.halves = np.where(usable, recording.blocks % 2, -1)

        # [rows, units]: what a squared miss costs. Each group, button and axis counts alike.
        self.stakes = np.zeros_like(self.targets)
        self.changed = np.zeros_like(self.targets)  # the part of it that is for a change
        weights, self.outputs = recording.weights * usable, 0
        for _, _, units, _ in result_sections(self.data.record.head):
            own = self.targets[:, units]
            change = np.abs(own - recording.past.prev(own)).sum(axis=1) * weights
            if np.count_nonzero(change) < _LEAST_CHANGES:
                continue
            stakes = weights / weights.sum() + change / change.sum()
            spread = stakes @ ((own - np.average(own, 0, weights)) ** 2).sum(axis=1)
            self.stakes[:, units] = stakes[:, None] / spread
            self.changed[:, units] = change[:, None] / change.sum() / spread
            self.outputs += 1
        self.stakes /= max(self.outputs, 1)
        self.changed /= max(self.outputs, 1)

    @property
    def can_judge(self) -> bool:
        return bool(self.outputs) and len(np.unique(self.recording.blocks[self.held])) > 3

    def blind(self) -> Fitted:
        return self._measured(self.targets.mean(axis=0))

    def fit(self, features: Floats, start: int = 0) -> Fitted:
        data = copy(self.data)
        data.features, data.source = features, np.arange(features.shape[1])
        epochs = int(np.clip(self.shown_rows / len(self.rows), 2, 100))
        settings = defaults.complete(data, self.settings.changed(epochs=epochs), len(self.rows))
        (fit,) = Fitter(data).fit([FitSpec("probe", settings, start, self.rows, trial=True)])
        sums = net_sums(data, settings, fit.history.layers).astype(np.float64)
        parts = [activate(sums[:, s.outputs], s.head.activation) for s in data.sections]
        return self._measured(np.nan_to_num(np.hstack(parts)))

    def _measured(self, outputs: Any) -> Fitted:
        misses = (self.targets - outputs).astype(np.float32)
        squares = misses[self.held] ** 2 * ((self.halves >= 0).sum() / len(self.held))
        blocks = np.unique(self.recording.blocks[self.held], return_inverse=True)[1]
        costs = np.bincount(blocks, (self.stakes[self.held] * squares).sum(axis=1))
        return Fitted(misses, costs.astype("d"), float((self.changed[self.held] * squares).sum()))

    def promises(self, fitted: Fitted, columns: Sequence[Any], beside: Sequence[Any]) -> Doubles:
        """[columns]: a guess at the cost that each would save, far quicker than a net. It is what
        a look-up table of the misses saves, by the column's bin and that of one column `beside`."""
        contexts = np.array([np.zeros(len(self.halves)), *beside], np.uint8)
        step = 1 + len(columns) * len(contexts) * self.stakes.size // _TABLE_WORK
        arrays = self.halves, fitted.misses, self.stakes
        given = [contexts[:, ::step].copy(), *(each[::step].copy() for each in arrays)]
        columns = [np.zeros(len(self.halves), np.uint8), *columns]
        gains = np.array([_table_gains(bins[::step].copy(), *given) for bins in columns])
        return np.asarray((gains[1:] - gains[0]).max(axis=1) * step)


def binned(column: Floats, bins: int = BINS) -> Any:
    """[rows] of codes below `bins`. Values that are few get one each, and so does absence."""
    sample = column[:: max(len(column) // 2000, 1)]
    sample = np.sort(sample[np.isfinite(sample)])
    edges = np.unique(sample)
    if len(edges) >= bins:
        usual = sample[len(sample) // 2]
        rest = sample[sample != usual]  # One value may fill nearly all rows.
        edges = np.unique([usual, *rest[np.arange(bins - 2) * len(rest) // (bins - 2)]])
    return np.where(np.isnan(column), bins - 1, edges[1:].searchsorted(column, "right")).astype("B")


@kernel
def _table_gains(bins: Any, contexts: Any, halves: Any, misses: Any, stakes: Any) -> Any:
    """[contexts]. Each half of the blocks is corrected by the other half's table."""
    units, gains = misses.shape[1], np.zeros(len(contexts))
    for turn, context in enumerate(contexts):
        counts = np.zeros((2, BINS * BINS), np.float32)
        sums = np.zeros((2, BINS * BINS, units, 3), np.float32)
        for row, half in enumerate(halves):
            if half >= 0:
                cell = context[row] * BINS + bins[row]
                counts[half, cell] += 1
                for unit in range(units):
                    sums[half, cell, unit, 0] += misses[row, unit]
                    sums[half, cell, unit, 1] += misses[row, unit] * stakes[row, unit]
                    sums[half, cell, unit, 2] += stakes[row, unit]
        for half, cell, unit in np.ndindex(2, BINS * BINS, units):
            fix = sums[1 - half, cell, unit, 0] / (counts[1 - half, cell] + _PRIOR_ROWS)
            gains[turn] += fix * (2 * sums[half, cell, unit, 1] - fix * sums[half, cell, unit, 2])
    return gains


def _bare_data(recording: Recording) -> TrainingData:
    """The targets under a mixed head with no rules. Each fit brings its own features."""
    parts: dict[str, list[Any]] = {"groups": [], "buttons": [], "axes": []}
    for name, part, _, place in result_sections(recording.head):
        if part.exclusive:
            actions = tuple(Action(name=each) for each in part.names)
            parts["groups"].append(Group(name=name, actions=actions, fallback=0))
        elif part.discrete:
            parts["buttons"].append(Button(name=name))
        else:
            own = recording.results[:, place].astype(np.float64)
            scale = {"offset": own.mean(), "factor": own.std()}
            parts["axes"].append(part.outputs[0].model_copy(update=scale))
    record = Record.model_construct(  # type: ignore[call-arg]
        inputs=(Input(name="nothing", type="bool", min=0, max=1),),
        head=MixedHead.model_validate(parts),
        learning=Learning(rule="cross_entropy", rate=0.01),
    )
    nothing = np.zeros((len(recording), 1), np.float32)
    return TrainingData(record, "mixed", nothing, recording.results, recording.weights)
