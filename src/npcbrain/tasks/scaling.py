"""How an input is brought to the size that a net learns best from, far-out values and all."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from npcbrain.brain.fields import FLOAT32_MAX, Doubles, Floats, shortest
from npcbrain.brain.inputs import Input, Memory
from npcbrain.tasks.dataset import SMALL_TABLE, Dataset
from npcbrain.tasks.splits import group_rows
from npcbrain.tasks.task import entry_for

Array = np.ndarray[Any, Any]
_REACH = 20  # No feature spans more than this, which is also how many deviations are not far out.
# Far-out values may shrink the usual ones this many times; more where the task names the range.
_FLATTENING, _DECLARED_FLATTENING = 5, 20
_SAMPLE_ROWS = 20_000
_SURE = 5  # standard errors


def mean_and_deviation(numbers: Array) -> tuple[float, float]:
    """The deviation is raised where a rare value would become a huge one."""
    numbers = numbers.astype(np.float64)
    return float(numbers.mean()), max(float(numbers.std()), float(np.ptp(numbers)) / _REACH)


def _median_and_deviation(numbers: Array) -> tuple[float, float]:
    """Of the distinct values, since a stand-in for "nothing there" may fill most rows."""
    distinct = np.unique(numbers[:: -(-len(numbers) // _SAMPLE_ROWS)]).astype(np.float64)
    median = float(np.median(distinct))
    return median, 1.4826 * float(np.median(np.abs(distinct - median)))  # as σ, for a bell curve


def scaled_inputs(
    inputs: Sequence[Input], states: Floats, raw: Collection[str]
) -> tuple[Input, ...]:
    """Numbers get mean 0 and deviation 1, and flags become ±1, but for the inputs named `raw`."""
    scaled = []
    for spec, given in zip(inputs, states.T, strict=True):
        given = given[~np.isnan(given)]
        numbers = np.clip(given, np.float32(spec.min), np.float32(spec.max))
        if not spec.factor:  # The net is to see only its steps.
            offset, factor = 0.0, 0.0
        elif spec.values or spec.name in raw or not spec.net:
            offset, factor = 0.0, 1.0
        elif not len(numbers):
            offset, factor = 0.0, 0.0
        elif spec.type == "bool" and np.ptp(numbers):
            offset, factor = 0.5, 2.0
        else:
            offset, deviation = mean_and_deviation(numbers)
            if (numbers != given).any():  # What is left of a tail would still flatten the rest.
                offset, usual = _median_and_deviation(numbers)
                deviation = max(usual, float(np.ptp(numbers.astype(np.float64))) / _REACH)
            deviation = deviation or (spec.max - spec.min) / 2
            factor = min(1 / deviation, FLOAT32_MAX) if deviation else 0.0
        scaled.append(
            spec.model_copy(update={"offset": shortest(offset), "factor": shortest(factor)})
        )
    return tuple(scaled)


def unscaled_names(dataset: Dataset) -> list[str]:
    task = dataset.task
    return [
        spec.name
        for spec in dataset.record.values
        if (getattr(entry_for(task.inputs, spec.name), "scale", None) or task.scale) == "none"
    ]


def narrowed_inputs(dataset: Dataset) -> tuple[tuple[Input, ...], list[str]]:
    """The values, with each range cut back where far-out values would flatten the usual ones; and
    a warning for each. The brain then clamps such values, in the game as in training."""
    inputs, warnings, raw = list(dataset.record.values), [], unscaled_names(dataset)
    columns = dataset.values()
    for index, spec in enumerate(() if dataset.patterns else dataset.record.values):
        known = np.isfinite(columns[:, index])
        if spec.type not in ("int", "float") or spec.name in raw or not (spec.net and known.any()):
            continue
        if isinstance(spec, Memory) and spec.op in ("since", "held"):  # Its tail is no surprise.
            continue
        numbers, targets = columns[known, index], dataset.targets[known]
        median, usual = _median_and_deviation(numbers)
        tolerated = _DECLARED_FLATTENING if spec.declared else _FLATTENING
        if not usual or mean_and_deviation(numbers)[1] <= tolerated * usual:
            continue
        values = numbers.astype(np.float64)
        farthest = values[np.abs(values - median).argmax()]
        found = f"The input {spec.name} is mostly {median:.3g} ± {2 * usual:.2g}, but reaches"
        top = _upper_limit(values, targets, median, usual)
        bottom = _upper_limit(-values, targets, -median, usual)
        low, high = max(spec.min, -bottom), min(spec.max, top)
        same = (low, high) == (spec.min, spec.max)
        # Under `fallback`, a narrower range would give up on those rows.
        if same or dataset.task.out_of_range == "fallback" or _merges(dataset, index, low, high):
            warnings.append(
                f"{found} {farthest:g}, so the net can hardly tell its usual values apart. Cap it, "
                "or use its logarithm, in the table and in the game."
                + " If it is a code, give it `type: category`."
                * (spec.type == "int")
            )
            continue
        inputs[index] = spec.model_copy(update={"min": low, "max": high, "declared": False})
        beyond = int(np.sum((numbers < np.float32(low)) | (numbers > np.float32(high))))
        warnings.append(
            f"{found} {farthest:g}, which would flatten it. The brain clamps it to the range "
            f"{low:g} to {high:g}; that concerns {beyond:,} row{'s' * (beyond != 1)}. If values "
            "beyond that must be told apart, use its logarithm in the table and in the game."
        )
    return tuple(inputs), warnings


def _upper_limit(values: Doubles, targets: Array, median: float, usual: float) -> float:
    """A round number a little above the last value that is usual or that matters; or infinity."""
    far = values > median + _REACH * usual
    distinct = len(np.unique(values[far]))
    if not distinct or distinct > max(2, len(np.unique(values)) / 4):  # a second cluster: no tail
        return math.inf
    rows = np.flatnonzero(far)[:: -(-np.count_nonzero(far) // _SAMPLE_ROWS)]
    rows, last = rows[values[rows].argsort()], float(values[~far].max())
    while count := _telling_step(values[rows], targets[rows]):
        last, rows = float(values[rows[count - 1]]), rows[count:]
    limit = last + max(usual, (last - median) / 4)
    unit = 10.0 ** math.floor(math.log10(limit - last))
    if (values == np.floor(values)).all():
        unit = max(unit, 1)
    limit = math.ceil(limit / unit) * unit
    return shortest(limit) if limit < values.max() else math.inf


def _telling_step(values: Doubles, targets: Array) -> int:
    """Of rows in rising order: how many come before the clearest change in the target, or 0."""
    counts = np.flatnonzero(np.diff(values)) + 1
    if not len(counts):
        return 0
    columns = (targets[:, None] == np.unique(targets) if targets.ndim == 1 else targets) * 1.0
    sums = (columns - columns.mean(axis=0)).cumsum(axis=0)[counts - 1]  # [steps, columns]
    # The deviation is that of a coin where a flag is rare, or one such row would seem a change.
    deviations = columns.std(axis=0) if targets.dtype.kind == "f" else np.full(len(sums.T), 0.5)
    noise = np.outer(np.sqrt(counts * (1 - counts / len(values))), deviations)
    sureness = (np.abs(sums) / np.where(noise, noise, np.inf)).max(axis=1)
    return int(counts[sureness.argmax()]) if sureness.max() > _SURE else 0


def _merges(dataset: Dataset, index: int, low: float, high: float) -> bool:
    """Whether clamping gives two rows of a designer's table one state and two answers."""
    if len(dataset) > SMALL_TABLE:
        return False

    def surplus(states: Floats) -> int:
        return int(
            group_rows(np.column_stack([states, dataset.targets])).max() - group_rows(states).max()
        )

    clamped = dataset.values().copy()
    clamped[:, index] = np.clip(clamped[:, index], low, high)
    return surplus(clamped) > surplus(dataset.values())
