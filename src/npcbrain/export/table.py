"""The one flat table that holds all of an export's numbers, laid out alike in every language.

Each layer is a row of biases, then a row of weights per input, so that a loop over the units reads
adjacent numbers. The input scaling and the head's numbers follow: they change with the weights
when a brain is retrained, so they are loaded and saved with them.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.heads import MixedHead, RiskHead, axes_of, buttons_of
from npcbrain.brain.quantized.form import IntegerForm
from npcbrain.brain.record import Record
from npcbrain.export.net import Dense, Net

VERSION = 1  # of the layout, which games store in their saves


@dataclass(frozen=True)
class Section:
    name: str
    about: str
    at: int  # where it starts in the table
    rows: np.ndarray[Any, Any]  # [rows, columns] of float32 or int32

    @property
    def is_layer(self) -> bool:
        return self.name.startswith("LAYER")


class Table:
    def __init__(self, net: Net, *, stamped: bool, without: Sequence[int] = ()) -> None:
        """A stamped table ends in the layout's version and the brain's `shape`. `without` numbers
        the layers whose weights stand elsewhere in the code."""
        record, form = net.record, net.form
        self.sections: list[Section] = []
        self.count = 0
        if not record.layers:  # What little a closed table needs stands in its code.
            return
        self.shape = _shape(record) if stamped else 0
        every = [*map(_layer, net.denses)]
        every += _whole_parts(record, form) if form else _float_parts(record)
        if net.stepped:
            order = (
                "every input's first step, then its second"
                if net.looks_up
                else "each input's steps"
            )
            every.append(("STEPS", f"{order}, rising", net.cuts))
        parts = [part for number, part in enumerate(every, 1) if number not in without]
        stamp = [("STAMP", "the layout's version, and the brain's shape", [VERSION, self.shape])]
        for name, about, numbers in [*parts, *(stamp if stamped else [])]:
            rows = np.atleast_2d(np.asarray(numbers, np.int32 if form else np.float32))
            self.sections.append(Section(name, about, self.count, rows))
            self.count += rows.size

    def numbers(self) -> np.ndarray[Any, Any]:
        return np.concatenate([section.rows.ravel() for section in self.sections])

    def to_bytes(self) -> bytes:
        """The content of `<name>.weights`."""
        return self.numbers().astype("<f4").tobytes()


def with_layers(record: Record, numbers: Sequence[float] | np.ndarray[Any, Any]) -> Record:
    """The record with the layers of a float table, such as one that has learned in a game."""
    layers, at = [], 0
    for layer in record.layers:
        size = (layer.inputs + 1) * layer.units
        rows = np.reshape(numbers[at : at + size], (-1, layer.units))
        layers.append(layer.with_arrays(rows[1:].T, rows[0]))
        at += size
    return record.model_copy(update={"layers": tuple(layers)})


def _shape(record: Record) -> int:
    """Equal for brains whose tables can stand in for each other. 24 bits, so exact as a float."""
    facts: list[Any] = [
        [(spec.name, spec.values) for spec in record.inputs],
        [record.head.kind, getattr(record.head, "accept", None)],
        [output.name for output in record.head.outputs],
        [(layer.units, layer.activation) for layer in record.layers],
    ]
    if record.memory or record.derived or any(spec.later_fields for spec in record.inputs):
        meaning = {"name", "values", "optional", "net", "op", "args", "length", "result", "tree"}
        facts.append([(s.model_dump(include=meaning), len(s.steps)) for s in record.values])
        facts.append([record.clock])
    if alphas := [layer.alpha for layer in record.layers if layer.alpha]:
        facts.append(alphas)
    if isinstance(head := record.head, MixedHead):
        facts.append([[group.units for group in head.groups], len(head.buttons)])
    return zlib.crc32(json.dumps(facts).encode()) >> 8


_Part = tuple[str, str, ArrayLike]


def _layer(layer: Dense) -> _Part:
    first = "the biases" if layer.start is None else "zeros"
    about = (
        f"layer {layer.number}: {first}, then a row of weights for each of {layer.inputs} inputs"
    )
    return f"LAYER{layer.number}", about, layer.rows


def _columns(owner: str, parts: Sequence[object], fields: str) -> Iterator[_Part]:
    for field in fields.split():
        numbers = [getattr(part, field) for part in parts]
        yield f"{owner}_{field}".upper(), f"each {owner}'s {field}", numbers


def _float_parts(record: Record) -> Iterator[_Part]:
    yield from _columns(
        "input", [spec for spec in record.values if not spec.item], "min max offset factor"
    )
    head = record.head
    if isinstance(head, RiskHead):
        yield "TOLERANCE", "how far above the threshold the sum must be", [head.tolerance]
    if buttons := buttons_of(head):
        yield "BUTTON_CUT", "the sum above which each button is down", [b.cut for b in buttons]
    if axes := axes_of(head):
        yield from _columns("axis", axes, "min max rest offset factor")


def _whole_parts(record: Record, form: IntegerForm) -> Iterator[_Part]:
    pairs = zip(record.values, form.inputs, strict=True)
    yield from _columns(
        "input", [whole for spec, whole in pairs if not spec.item], "min max step centre"
    )
    if form.cuts:
        yield "BUTTON_CUT", "the sum above which each button is down", form.cuts
    if form.axes:
        yield from _columns("axis", form.axes, "min max rest offset factor reach")
