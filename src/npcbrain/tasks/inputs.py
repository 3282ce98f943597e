"""An input, as the task declares it, a designer's cells speak of it, and the examples show it."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import FLOAT32_MAX, Doubles, Flags, fold, shortest
from npcbrain.brain.inputs import Input
from npcbrain.brain.limits import SMALL_TABLE
from npcbrain.tasks.patterns.cells import Conditions
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE
from npcbrain.tasks.tables.states import absent_cells
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

_WIDTHS = (None, "bool", "int", "float")
_LEAST_ABSENT = 3  # Fewer empty cells in a long table are more likely slips.


def read_input(
    task: Task, name: str, cells: Conditions | None, examples: Table
) -> tuple[Input, Doubles]:
    """With its values [rows] in the examples. If those lack it, they get one value throughout, the
    net does not see it, and its range is yet to be guessed."""
    entry, is_clock = task.input(name), fold(name) == fold(task.clock or "")
    declared = entry.type or ("float" if is_clock else None)
    kind = declared or (cells.inferred_type() if cells else None)
    optional = bool(cells and cells.says_absent and kind != "category")
    present, is_recorded = np.zeros(len(examples), bool), len(examples) and examples.has(name)
    if is_recorded:
        worded = kind == "category" if kind else values.is_category(examples.column(name))
        absent = absent_cells(examples, name, worded)
        optional |= not is_clock and _is_often_absent(task, examples, name, absent)
    optional = optional if entry.optional is None else entry.optional
    if is_recorded:
        present = ~(absent & optional)
        if not (present.any() or cells or entry.is_described):
            raise UserError(
                f"{examples.paths[0]}: the column {name!r} is empty throughout. Leave it out with "
                f"task.ignore=[{name}], or declare its type and its range."
            )
    seen = examples.only(name, present) if present.any() else None
    if seen and worded:
        kind = "category"
    elif seen and not declared:
        shown = values.infer_type(seen.cells(name))
        kind = max(kind, "float" if shown == "category" else shown, key=_WIDTHS.index)
    if kind == "bool" and not declared and (entry.min, entry.max) != (None, None):
        kind = "int"

    raw = np.full(len(examples), np.nan)
    hidden = is_clock or (len(examples) and not is_recorded)
    fields = {
        "name": name,
        "type": kind or "float",
        "optional": optional,
        "net": entry.net and not hidden,
    }
    if kind == "category":
        found = [
            label
            for label in (cells.labels() if cells else ())
            if not (optional and fold(label) == "absent")
        ]
        found += values.labels(seen, name) if seen else []
        known = entry.values or tuple(
            values.sorted_labels(found, cells.table if cells else examples, name)
        )
        if seen:
            raw[present] = values.indices(seen, name, known, "not among the declared values")
        spec = Input(min=0, max=len(known) - 1, values=known, declared=bool(entry.values), **fields)
    elif kind == "bool":
        if seen:
            raw[present] = values.flags(seen, name)
        spec = Input(min=0, max=1, **fields)
    else:
        low, high = (None, None) if is_clock else (entry.min, entry.max)
        ends = np.array([min(0, high or 0), (low or 0) + 1])
        if seen:
            raw[present] = ends = _numbers(seen, name, kind == "int", low, high)
        fields["declared"] = None not in (low, high)
        low, high = extent(ends, low, high)
        spec = Input(min=low, max=high, **fields)
    if not is_recorded:
        raw[:] = np.clip(0, spec.min, spec.max)
    elif is_clock and not task.delta:
        _check_clock(examples, spec, raw)
    return spec, raw


def extent(numbers: ArrayLike, low: float | None, high: float | None) -> tuple[float, float]:
    """The declared ends, or else those of the numbers."""
    low, high = np.min(numbers) if low is None else low, np.max(numbers) if high is None else high
    return shortest(low), shortest(high)


def _is_often_absent(task: Task, examples: Table, name: str, absent: Flags) -> bool:
    said = examples.cells(name).holding(("absent", "nil", "null", "none"))  # These are no slips.
    often = len(examples) > SMALL_TABLE and absent.sum() >= _LEAST_ABSENT
    return bool(absent.any() and (often or task.is_recording or task.examples or said.any()))


def _numbers(
    table: Table, name: str, whole: bool, low: float | None, high: float | None
) -> Doubles:
    """Infinity is read as the largest float32, to which a brain will clamp it."""
    fix = "Mend the cell, or give the input `type: category` in a task."
    numbers = values.numbers(table, name, fix, inf=True).clip(-FLOAT32_MAX, FLOAT32_MAX)
    if whole and (broken := numbers % 1 != 0).any():
        fault = f"{numbers[broken.argmax()]:g} is not a whole number."
        table.refuse(name, broken, f"{fault} Mend it, or make the input a float.")
    return values.within(table, name, numbers, low, high)


def _check_clock(table: Table, spec: Input, times: Doubles) -> None:
    exact, rounded = np.diff(times), np.diff(times.astype(np.float32))
    ticks = exact > 0
    if ticks.any() and np.median(np.abs(rounded[ticks] / exact[ticks] - 1)) > 0.1:
        raise UserError(
            f"{table.paths[0]}: the clock {spec.name!r} reaches {spec.max:g}, where a 32-bit float "
            "cannot tell its moments apart. Count the time from the start of the game."
        )


def inferred_input(task: Task, spec: Input, unit: str | None, gaps: int, ranged: bool) -> list[str]:
    """A sentence about what the task did not say. A range is told only if it is `ranged`."""
    entry = task.input(spec.name)
    gaps = 0 if entry.optional else gaps
    is_told = entry.type and (spec.declared or not (ranged or spec.values))
    if fold(spec.name) == fold(task.clock or "") or (is_told and not gaps):
        return []
    text = f"input {spec.name}: {spec.type}"
    if spec.values:
        text += f" of {listing(spec.values)}"
    elif ranged and spec.type != "bool":
        text += f" from {spec.min:g} to {spec.max:g}"
    if unit:
        text += (
            f", where {PARTS_OF_ONE[unit]:g}{unit} is 1" if unit in PARTS_OF_ONE else f", in {unit}"
        )
    return [f"{text}, absent in {gaps:,} rows" if gaps else text]
