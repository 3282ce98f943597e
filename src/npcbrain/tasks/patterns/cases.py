"""The few cases that a table of patterns tells apart, so that it is never expanded in full.

The constants in a value's column cut its range into *stretches*, and the net sees only which one
the value lies in. A *case* is one stretch of each value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Flags, Floats, Indices, shortest
from npcbrain.brain.inputs import UNKNOWN_CATEGORY, Input
from npcbrain.brain.limits import MAX_STEPS
from npcbrain.tasks.derived import step_cuts
from npcbrain.tasks.patterns.cells import Ways, all_of, condition
from npcbrain.tasks.tables.conditions import ANY


@dataclass(frozen=True)
class Cases:
    """For each value of the record, its stretches, and which rows cover each."""

    points: list[Floats]  # [stretches]: a number from each
    covered: list[Flags]  # [stretches, rows]

    @property
    def count(self) -> int:
        return math.prod(map(len, self.points))

    def numbered(self, numbers: Indices) -> Indices:
        """[cases] → [cases, values] of stretches."""
        cases = np.zeros((len(numbers), len(self.points)), np.int64)
        for place, points in enumerate(self.points):
            if len(points) > 1:
                numbers, cases[:, place] = np.divmod(numbers, len(points))
        return cases

    def each_stretch(self) -> Indices:
        """Cases that differ from the first in one value: one for each stretch."""
        units = np.eye(len(self.points), dtype=np.int64)
        return np.concatenate(
            [np.outer(range(len(own)), unit) for own, unit in zip(self.points, units, strict=True)]
        )

    def values(self, cases: Indices) -> Floats:
        return np.column_stack(
            [own[stretches] for own, stretches in zip(self.points, cases.T, strict=True)]
        )

    def rows(self, cases: Indices) -> Flags:
        """[cases, rows]: which cover each."""
        found = np.ones((len(cases), self.covered[0].shape[1]), bool)
        for covered, stretches in zip(self.covered, cases.T, strict=True):
            if not covered.all():
                found &= covered[stretches]
        return found

    def draw(self, rows: Indices, random: np.random.Generator) -> Indices:
        """A case within each of these rows, or anywhere for -1."""
        columns = []
        for covered in self.covered:
            open_ = np.column_stack([covered, np.ones(len(covered), bool)]).T[rows]
            columns.append((random.random(open_.shape) + open_).argmax(axis=1))
        return np.column_stack(columns)


def cut_up(
    specs: Sequence[Input], columns: Sequence[list[Ways]], results: Floats
) -> tuple[list[Input], Cases]:
    """Each value with its steps, and with nothing else to show the net.

    A plain number has a stretch to itself where a wider row says otherwise of those beside it.
    Elsewhere its stretch reaches half way to the next, so that the net generalises from it.
    """
    exact = [
        _stretches(spec, _cuts(spec, column), column)
        for spec, column in zip(specs, columns, strict=True)
    ]
    clash = (results[:, None] != results).any(axis=2)  # [rows, rows]
    meets = np.array([(covered.T * 1.0) @ covered > 0 for _, covered in exact])
    apart = (~meets).sum(axis=0)  # by how many values two rows are kept apart
    cut, parts = [], []
    for spec, column, own in zip(specs, columns, meets, strict=True):
        plain = np.array([_is_plain(ways) and not spec.values for ways in column])
        rivals = clash & ~plain & (apart - ~own == 0)
        loose = plain & ~rivals.any(axis=1)
        cuts = _cuts(spec, [ways for ways, on in zip(column, loose, strict=True) if not on])
        marks = {row: np.float32(column[row][0][0].number) for row in np.flatnonzero(plain)}  # type: ignore[index]
        for low, high in pairwise(sorted(set(marks.values()))):
            if spec.type != "bool" and not any(low < np.float32(at) <= high for at in cuts):
                cuts.append(shortest(max(low / 2 + high / 2, np.nextafter(low, high))))
        cuts.sort()
        if len(cuts) > MAX_STEPS:
            raise UserError(
                f"The table cuts {spec.name!r} in {len(cuts)} places; the limit is {MAX_STEPS}."
            )
        seen = any(ways is not None for ways in column)
        muted = {} if spec.type == "bool" else {"factor": 0.0}
        cut.append(spec.model_copy(update={"steps": tuple(cuts), "net": seen} | muted))
        points, covered = _stretches(spec, cuts, column)
        for row in np.flatnonzero(loose * (spec.type != "bool")):
            stretch = np.searchsorted(np.array(cuts, np.float32), marks[row], side="right")
            covered[:, row] = np.arange(len(points)) == stretch
        parts.append((points, covered) if seen else (points[:1], covered[:1]))
    if not any(spec.net for spec in cut):
        raise UserError(f"Every cell of {listing(spec.name for spec in specs)} is {ANY}.")
    return cut, Cases(*map(list, zip(*parts, strict=True)))


def _is_plain(ways: Ways) -> bool:
    return ways is not None and [[bound.op for bound in way] for way in ways] == [["=="]]


def _cuts(spec: Input, column: Sequence[Ways]) -> list[float]:
    """An int that was only inferred is cut like a float, in case the game passes fractions."""
    like = (
        spec if spec.declared or spec.type != "int" else spec.model_copy(update={"type": "float"})
    )
    found = {
        cut
        for ways in filter(None, column)
        for way in ways
        for op, number, _ in way
        if op != "absent"
        for cut in step_cuts(like, op, number)
    }
    return sorted(
        cut for cut in found if np.float32(spec.min) < np.float32(cut) <= np.float32(spec.max)
    )


def _stretches(spec: Input, cuts: Sequence[float], column: Sequence[Ways]) -> tuple[Floats, Flags]:
    points = [0.0, 1.0] if spec.type == "bool" else [spec.min, *cuts]  # the lowest of each
    if spec.values:  # `*` also covers a value that the task does not list.
        points = [*range(len(spec.values)), UNKNOWN_CATEGORY]
    numbers = np.array([*points, *[np.nan] * spec.optional], np.float32)
    own = Node(op="input", index=0)
    return numbers, np.column_stack(
        [all_of("", [condition(ways, own)]).holds(numbers[:, None]) for ways in column]
    )
