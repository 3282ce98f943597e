"""How a value is brought to the size that a net learns best from, far-out values and all.

Scaled to the whole of its range, a value with a huge stand-in for "nobody", a heavy tail or a
player who mostly holds steady leaves its usual values almost equal. So the net sees it again in
*fine copies*, each clamped to a window in which many values crowd together.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import count

import numpy as np

from npcbrain.brain.expressions.tree import input_at
from npcbrain.brain.fields import FLOAT32_MAX, Doubles, Floats, fold, shortest
from npcbrain.brain.inputs import NEVER, Derived, Input
from npcbrain.brain.limits import MAX_COLUMNS, MAX_NAME_LENGTH
from npcbrain.brain.ranges import Range
from npcbrain.brain.record import Record
from npcbrain.tasks.derived import value_columns
from npcbrain.tasks.task import Task

REACH = 20  # deviations that the seen values span at most, so that a rare one is no huge feature
FLAT = 4  # A crowd is flattened where the whole's deviation is so many times its middle's width.
_WINDOW = 3  # widths of that middle, to each side: four deviations of a bell curve
_MOST_COPIES, _LEAST_ROWS = 4, 20  # of one value; and beside a window, to look for a further one
_FAVOURITES = 5  # The most frequent values count no more than the last of so many.
_SAMPLE_ROWS = 20_000


def mean_and_deviation(numbers: Floats | Doubles) -> tuple[float, float]:
    numbers = numbers.astype(np.float64)
    return float(numbers.mean()), max(float(numbers.std()), float(np.ptp(numbers)) / REACH)


def rescaled(record: Record, states: Floats, raw: Collection[str]) -> Record:
    """A field is scaled by all items that are there."""
    columns = list(value_columns(record, states).T)
    for items in (each.items for each in record.lists):
        columns[items.first : items.fields.stop] = items.of(states)[items.present(states)].T
    return record.with_values(scaled_inputs(record.values, columns, raw))


def scaled_inputs(
    inputs: Sequence[Input], columns: Iterable[Floats], raw: Collection[str]
) -> tuple[Input, ...]:
    """Numbers get mean 0 and deviation 1, and flags become ±1, but for the inputs named `raw`."""
    scaled = []
    for spec, given in zip(inputs, columns, strict=True):
        numbers = np.clip(given[~np.isnan(given)], np.float32(spec.min), np.float32(spec.max))
        if not spec.factor:  # The net is to see only its steps or its copies.
            offset, factor = 0.0, 0.0
        elif spec.values or spec.name in raw or not spec.net:
            offset, factor = 0.0, 1.0
        elif not len(numbers):
            offset, factor = 0.0, 0.0
        elif spec.type == "bool" and np.ptp(numbers):
            offset, factor = 0.5, 2.0
        else:
            offset, deviation = mean_and_deviation(numbers)
            deviation = deviation or (spec.max - spec.min) / 2
            factor = min(1 / deviation, FLOAT32_MAX) if deviation else 0.0
        scaled.append(
            spec.model_copy(update={"offset": shortest(offset), "factor": shortest(factor)})
        )
    return tuple(scaled)


def unscaled_names(task: Task, record: Record) -> list[str]:
    return [
        spec.name for spec in record.values if (task.input(spec.name).scale or task.scale) == "none"
    ]


def with_fine_copies(record: Record, states: Floats, left: Collection[str], final: bool) -> Record:
    """Of each number that needs them, but for those that are to be `left` as they are.

    If the states are `final`, all that the net will learn from, and the copies keep their values
    apart, the net sees only those. So it is with a lone stand-in, which may be FLT_MAX.
    """
    values, columns = list(record.values), value_columns(record, states).T
    for place, (spec, column) in enumerate(zip(record.values, columns, strict=True)):
        if spec.name in left or not may_have_copies(spec):
            continue
        numbers = column[~np.isnan(column)].astype(np.float64).clip(spec.min, spec.max)
        ends = (spec.min, spec.max) if final or spec.declared else (-NEVER, NEVER)
        windows = _windows(numbers, ends, spec.type == "int")[: MAX_COLUMNS - len(values)]
        for window in windows:
            values.append(fine_copy(values, place, window))
        if final and windows and _keep_apart(windows, np.unique(numbers)):
            values[place] = spec.model_copy(update={"factor": 0.0})
    return record.with_values(values)


def may_have_copies(spec: Input) -> bool:
    """A timer's long tail is no surprise."""
    return (
        bool(spec.width) and spec.type in ("int", "float") and not (spec.is_timer or spec.is_copy)
    )


def fine_copy(values: Sequence[Input], place: int, window: Range) -> Derived:
    spec, taken = values[place], {fold(spec.name) for spec in values}
    names = (f"{spec.name[: MAX_NAME_LENGTH - 20]} (fine {number})" for number in count(1))
    return Derived(
        name=next(name for name in names if fold(name) not in taken),
        type=spec.type,
        optional=spec.optional,
        min=shortest(window[0]),
        max=shortest(window[1]),
        text=spec.name,
        tree=spec.tree if isinstance(spec, Derived) else input_at(place),
        copy_of=spec.name,
    )


def with_copies_of(record: Record, earlier: Record) -> Record:
    """With the fine copies that an earlier brain has of its values."""
    trees = {spec.name: input_at(place) for place, spec in enumerate(record.state)}
    trees |= {spec.name: spec.tree for spec in record.derived}
    copies = [
        spec.model_copy(update={"tree": trees[spec.original]})
        for spec in earlier.fine_copies
        if spec.original in trees and spec.name not in trees
    ]
    return record.with_values([*record.values, *copies])


def _windows(numbers: Doubles, ends: Range, whole: bool) -> list[Range]:
    """One around the largest crowd that is flattened; then the same on each side of it."""
    if not len(numbers):
        return []
    deviation, found = mean_and_deviation(numbers)[1], list[Range]()
    waiting = [(numbers[:: -(-len(numbers) // _SAMPLE_ROWS)], *ends)]
    while waiting and len(found) < _MOST_COPIES:
        crowd, least, most = waiting.pop()
        centre, width = _densest_half(crowd)
        if not 0 < FLAT * width < deviation:
            continue
        unit = max(10.0 ** math.floor(math.log10(width)), whole)  # for round ends
        low = shortest(max(math.floor((centre - _WINDOW * width) / unit) * unit, least))
        high = shortest(min(math.ceil((centre + _WINDOW * width) / unit) * unit, most))
        found.append((low, high))
        sides = [(crowd[crowd < np.float32(low)], least, low)]
        sides += [(crowd[crowd > np.float32(high)], high, most)]
        waiting += [side for side in sides if len(side[0]) >= _LEAST_ROWS]
        waiting.sort(key=lambda side: len(side[0]))
    return found


def _densest_half(numbers: Doubles) -> tuple[float, float]:
    """The centre and width of the shortest range that holds over half of them."""
    values, counts = np.unique(numbers, return_counts=True)
    # A stand-in for "nothing there" may fill most rows.
    counts = np.minimum(counts, np.sort(counts)[-_FAVOURITES:][0])
    below = np.cumsum(counts) - counts
    lasts = np.searchsorted(below + counts, below + counts.sum() / 2, side="right")
    firsts = np.flatnonzero(lasts < len(values))
    widths = values[lasts[firsts]] - values[firsts]
    best = widths.argmin()
    return float(values[firsts[best]] + widths[best] / 2), float(widths[best])


def _keep_apart(windows: list[Range], distinct: Doubles) -> bool:
    clamped = np.sum([distinct.clip(low, high) - low for low, high in windows], axis=0)
    return bool((np.diff(clamped) > 0).all())
