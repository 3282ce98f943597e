"""The values that feed a graph's columns. The task's and the graph's normalisation become their
scale, and the graph's clip their range."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Floats, find_name, float32, shortest
from npcbrain.brain.heads import Head
from npcbrain.brain.inputs import Derived, Input
from npcbrain.brain.limits import MAX_CATEGORIES
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record, TableLayout
from npcbrain.brain.unbounded import UNBOUNDED, usual_range
from npcbrain.importing.frames import frame_name, with_frames
from npcbrain.importing.layers import Net
from npcbrain.importing.pairing import Listed, Pairing
from npcbrain.importing.sums import Unit
from npcbrain.tasks.derived import with_expectations, with_ranges, with_rules
from npcbrain.tasks.task import Task, TaskInput

_MOMENTS = 500  # drawn to find the ranges of what only rules read


class Source(NamedTuple):
    """Of one of the graph's columns."""

    name: str  # of a value
    code: int | None  # the column is 1 where a category has this index; None: it is the number
    low: float  # The task's range, to which the brain clamps and the graph does not.
    high: float
    mean: float  # The graph is given (number - mean) / deviation.
    deviation: float


@dataclass
class Inputs:
    record: Record  # all but its layers
    sources: list[Source]
    features: Doubles  # [the net's features + 1, the record's + 1], each with the constant 1 last

    def columns(self, values: Floats) -> Doubles:
        """[rows, values] → [rows, columns]: what the graph is to be given."""
        names = [spec.name for spec in self.record.values]
        given = values[:, [names.index(source.name) for source in self.sources]]
        _, codes, low, high, mean, deviation = zip(*self.sources, strict=True)
        hot = np.array(codes, float)
        held = given.clip(*np.array([low, high], np.float32))
        return np.asarray(np.where(np.isnan(hot), (held - mean) / deviation, given == hot))


def read_inputs(
    net: Net, head: Head, task: Task, listed: Sequence[Listed], pairing: Pairing, raw_zeros: bool
) -> Inputs:
    """Frames from before an episode are zeros to the policy, or else before the normalisation."""
    counts: dict[int, int] = {}  # of the columns that the graph reads as a category
    for unit in net.units:
        if unit.kind == "is":
            column = int(unit.sources[0].units[0])
            counts[column] = max(counts.get(column, 0), int(unit.numbers[0]) + 1)
    if max(counts.values(), default=0) > MAX_CATEGORIES:
        raise net.graph.refusal(f"an input has more than {MAX_CATEGORIES} values, the limit")
    columns = [column for own in pairing.values() for column in own]
    entries = {one.name: one.entry for one in listed}
    for column, count in counts.items():
        if (entry := entries.get(columns[column].name)) and not entry.values:
            numbered = {"values": tuple(map(str, range(count)))}
            entries[columns[column].name] = entry.model_copy(update=numbered)
    record = outline(task, [Listed(*each) for each in entries.items()], head)
    record = _showing(record, task, {column.name for column in columns})
    starts = {} if raw_zeros else {name: entry.mean for name, entry in entries.items()}
    record = with_frames(record, columns, starts)
    record = with_expectations(task, record)  # They read the results, which follow the memory.

    specs, sources = {spec.name: spec for spec in record.values}, []
    for name, code, age in columns:
        spec, entry = specs[frame_name(name, age)], entries.get(name, TaskInput())
        scale = (entry.mean, entry.deviation) if code is None else (0, 1)
        sources.append(Source(spec.name, code, spec.min, spec.max, *scale))

    copies, readers = [], []
    for column, source in enumerate(sources):
        spec = specs[source.name]
        if column in counts and (len(spec.values) != counts[column] or source.code is not None):
            raise UserError(
                f"The policy reads {spec.name} as a category. In {task.origin}, give it "
                f"{counts[column]} `values`."
            )
        if not spec.values:
            specs[spec.name], *copy = _fitted(net, column, source, spec, record)
            copies += copy
            spec = (copy or [spec])[0]
        readers.append(spec.name)
    record = record.with_values([*specs.values(), *copies])
    return Inputs(record, sources, _features(net, record.values, readers, sources))


def outline(task: Task, listed: Sequence[Listed], head: Head) -> Record:
    """The record with its rules, and no layers."""
    clock = find_name(task.clock, [one.name for one in listed]) if task.clock else None
    if task.clock and clock is None:
        raise UserError(f"In {task.origin}, the clock {task.clock!r} is none of the `inputs`.")
    inputs = [
        _input(task, one.name, one.entry, one.entry.net and place != clock)
        for place, one in enumerate(listed)
    ]
    layout = TableLayout(
        target=task.target[0] if len(task.target) == 1 else None, episode=task.episode
    )
    fields: Any = {"inputs": tuple(inputs), "clock": clock, "head": head, "layers": ()}
    record = with_rules(
        task.model_copy(update={"stack": None, "inputs": {}}),  # Those are read here.
        Record.model_construct(
            name=task.name, out_of_range=task.out_of_range, table=layout, **fields
        ),
    )

    random = np.random.default_rng(0)
    low, high = np.transpose([*map(usual_range, inputs)])
    drawn = random.uniform(low, high, (_MOMENTS, len(inputs)))
    moments = np.where([spec.type == "float" for spec in inputs], drawn, drawn.round())
    starts, results = np.arange(_MOMENTS) == 0, np.zeros((_MOMENTS, head.units))
    states = Recall(inputs, record.memory, clock).recorded(moments.astype("f"), starts, results)
    return with_ranges(task, record, states)


def _showing(record: Record, task: Task, fed: set[str]) -> Record:
    def shown(spec: Input) -> Input:
        """What only a sample has bounded must not clamp what the policy sees."""
        entry = task.derived.get(spec.name)
        if not entry or spec.name not in fed or spec.type in ("bool", "category"):
            return spec.model_copy(update={"net": spec.name in fed})
        return spec.model_copy(update=_range(entry))

    return record.with_values([*map(shown, record.values)])


def _range(entry: Any) -> dict[str, Any]:
    return {
        "min": -UNBOUNDED if entry.min is None else entry.min,
        "max": UNBOUNDED if entry.max is None else entry.max,
        "declared": None not in (entry.min, entry.max),
    }


def _input(task: Task, name: str, entry: TaskInput, seen: bool) -> Input:
    values = entry.values
    kind = "category" if values else entry.type or "float"
    if kind == "category" and not values:
        raise UserError(f"In {task.origin}, inputs.{name} is a category, so list its `values`.")
    ends = {"min": 0, "max": len(values) - 1 if values else 1}
    ends = ends if kind in ("bool", "category") else _range(entry)
    scale = {"offset": entry.mean, "factor": 1 / entry.deviation} if not values else {}
    about = {"type": kind, "values": values, "optional": bool(entry.optional), "net": seen}
    return Input.model_validate({"name": name} | about | ends | scale)


def _fitted(net: Net, column: int, source: Source, spec: Input, record: Record) -> list[Input]:
    """The number with the graph's scale and clip. Where the task's range reaches past the clip, the
    input keeps that range for the rules and the audit, and the net sees a clipped copy."""
    weight, bias = net.units.scales.get(column, (1.0, 0.0))
    offset, factor = source.mean - source.deviation * bias / weight, weight / source.deviation
    scale = {"offset": shortest(offset) + 0.0, "factor": shortest(factor)}
    if column not in net.clips:
        return [spec.model_copy(update=scale)]
    least, most = source.mean + source.deviation * np.array(net.units[net.clips[column]].numbers)
    low, high = map(shortest, np.array([spec.min, spec.max]).clip(least, most))
    clipped = scale | {"min": low, "max": high, "declared": UNBOUNDED not in (-low, high)}
    pairs = ((spec.min, low), (spec.max, high))
    wider = any(abs(own) != UNBOUNDED and float32(own) != float32(end) for own, end in pairs)
    if spec not in record.inputs or not (wider or (spec.type != "float" and (low % 1 or high % 1))):
        return [spec.model_copy(update=clipped)]
    tree = Node(op="input", index=record.inputs.index(spec))
    about = {"name": f"{spec.name} (clipped)", "type": "float", "optional": spec.optional}
    copy = Derived.model_validate({"text": spec.name, "tree": tree} | about | clipped)
    return [spec.model_copy(update=scale | {"net": False}), copy]


def _features(
    net: Net, values: Sequence[Input], readers: Sequence[str], sources: Sequence[Source]
) -> Doubles:
    *starts, width = accumulate((spec.width for spec in values), initial=0)
    places = {spec.name: (spec, start) for spec, start in zip(values, starts, strict=True)}
    matrix = np.zeros((len(net.features) + 1, width + 1))
    matrix[-1, -1] = 1
    for row, number in zip(matrix, net.features, strict=False):
        unit = net.units[number]
        column = int(unit.sources[0].units[0]) if unit.sources else number
        (spec, start), source = places[readers[column]], sources[column]
        code, mean, deviation = source.code, source.mean, source.deviation
        if not spec.values:
            row[start] = 1 / float32(spec.factor) / deviation
            row[-1] = (float32(spec.offset) - mean) / deviation
        elif code is None:
            numbers = (np.arange(len(spec.values)) - mean) / deviation
            row[start : start + len(numbers)] = _of_numbers(unit, numbers)
        else:
            off, on = _of_numbers(unit, np.arange(2.0))
            row[start + code], row[-1] = on - off, off
    return matrix


def _of_numbers(unit: Unit, numbers: Doubles) -> Doubles:
    """Its value where its input is each of them."""
    if unit.kind == "is":
        return np.asarray(numbers == unit.numbers[0], np.float64)
    return numbers.clip(unit.numbers[0], unit.numbers[1]) if unit.kind == "clip" else numbers
