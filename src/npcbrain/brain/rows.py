"""A designer's table, as rules: in order, on the raw values, for any value at all.

Each result of a decision (a set of actions, a button or an axis) goes to the first row that fits
and that offers it something allowed. The net chooses only where that row leaves a choice open, or
where there is no such row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from npcbrain.brain.dice import SIDES
from npcbrain.brain.expressions.tree import Holds, Node, Rule, all_of, as_function
from npcbrain.brain.fields import Doubles, Flags, Floats, Indices, Name, Number, Part, float32
from npcbrain.brain.heads import Head, Pick, result_outputs
from npcbrain.brain.limits import MAX_ROWS, MAX_RULE_LENGTH

Index = Annotated[int, Field(ge=0)]


class Cell(Part):
    """What a row says of one result. With nothing set it is `?`, and the net chooses.

    Of actions: one of `actions` is taken, several with `chances` are drawn from, and several with
    none are the net's to choose from. A button has one chance, that of being down. An axis has a
    `value`.
    """

    actions: tuple[Index, ...] | None = None  # numbers within their set, rising
    chances: tuple[Annotated[int, Field(ge=0, le=SIDES)], ...] | None = None  # out of `SIDES`
    value: Number | None = None

    @classmethod
    def plain(cls, head: Head, result: float) -> Cell:
        """That which gives just this result."""
        if head.exclusive:
            return cls(actions=(int(result),))
        return cls(chances=(int(result) * SIDES,)) if head.discrete else cls(value=result)

    @property
    def is_open(self) -> bool:
        return self.value is None and not self.chances and len(self.actions or ()) != 1

    @property
    def is_drawn(self) -> bool:
        return any(0 < chance < SIDES for chance in self.chances or ())


class Row(Part):
    when: tuple[Index, ...]  # of the table's `conditions`, which must all hold
    then: tuple[Cell, ...]  # one for each result
    line: int = Field(ge=1)
    file: Index = 0  # of the table's `files`


class Rows(Part):
    files: tuple[Name, ...] = Field(min_length=1)
    conditions: tuple[Rule, ...]  # each distinct cell once, with a text such as `distance <3`
    rows: tuple[Row, ...] = Field(min_length=1, max_length=MAX_ROWS)

    @model_validator(mode="after")
    def _check(self) -> Rows:
        for row in self.rows:
            if max(row.when, default=-1) >= len(self.conditions) or row.file >= len(self.files):
                raise ValueError(f"line {row.line} names a condition or a file that is not listed")
        return self

    @property
    def cells(self) -> Iterator[Cell]:
        return (cell for row in self.rows for cell in row.then)

    @property
    def open_lines(self) -> list[int]:
        return [row.line for row in self.rows if any(cell.is_open for cell in row.then)]

    def place(self, row: Row) -> str:
        return f"{self.files[row.file]}, line {row.line}"

    def text(self, row: Row) -> str:
        return ", ".join(self.conditions[index].text for index in row.when) or "any state"

    def tree(self, row: Row) -> Node:
        return all_of([self.conditions[index].tree for index in row.when])

    def rule(self, row: Row) -> Rule:
        return Rule(text=self.text(row)[:MAX_RULE_LENGTH], tree=self.tree(row))

    def check_cells(self, head: Head) -> None:
        results = result_outputs(head)
        for row in self.rows:
            pairs = zip(row.then, results, strict=False)
            if len(row.then) != len(results) or not all(
                _suits(cell, part, own.stop - own.start) for cell, (part, own) in pairs
            ):
                raise ValueError(f"the cells of line {row.line} do not fit the brain's outputs")


def _suits(cell: Cell, head: Head, size: int) -> bool:
    actions, chances = cell.actions or (), cell.chances or ()
    if not head.exclusive:
        foreign = cell.value is not None if head.discrete else chances
        return not (actions or foreign) and len(chances) <= 1
    drawn = len(chances) == len(actions) > 1 and all(chances) and sum(chances) <= SIDES
    listed = list(actions) == sorted(set(actions) & set(range(size)))
    return listed and cell.value is None and (drawn or not chances)


@dataclass(frozen=True)
class Ruling:
    """What a table says in many states."""

    rows: Indices  # [states, results]: the index of the row whose turn it is, or -1
    open: Flags  # [states, outputs]: the net may take it
    chances: Indices  # [states, outputs]: `SIDES` for a plain cell; 0 where the net chooses
    values: Doubles  # [states, outputs]: what a row gives an axis; else NaN


def fitting_rows(
    table: Rows, states: Floats, holds: Holds = Rule.holds
) -> Iterator[tuple[int, Flags]]:
    """Each row's index, and the states [states] that its conditions hold in."""

    @cache
    def is_met(condition: int) -> Flags:
        return holds(table.conditions[condition], states)

    for index, row in enumerate(table.rows):
        fits = np.ones(len(states), bool)
        for condition in row.when:
            fits &= is_met(condition)
        yield index, fits


def row_finder(table: Rows) -> Callable[[Sequence[float]], Iterator[int]]:
    """The same for one state, where NumPy's overhead would dominate: the rows that fit it."""
    tests = [as_function(condition.tree) for condition in table.conditions]
    rows = [[tests[index] for index in row.when] for row in table.rows]

    def fitting(state: Sequence[float]) -> Iterator[int]:
        for index, conditions in enumerate(rows):
            for holds in conditions:
                if not holds(state):
                    break
            else:
                yield index

    return fitting


def apply_rows(
    table: Rows, head: Head, fitting: Iterator[tuple[int, Flags]], allowed: Flags
) -> Ruling:
    """`allowed` is [states, outputs]. A pick gets no row, nor a result with nothing allowed."""
    results = result_outputs(head)
    waiting = np.column_stack([allowed[:, own].any(axis=1) for _, own in results])
    waiting &= [not isinstance(part, Pick) for part, _ in results]
    ruling = Ruling(
        np.full(waiting.shape, -1),
        allowed.copy(),
        np.zeros(allowed.shape, np.int64),
        np.full(allowed.shape, np.nan),
    )
    left = int(waiting.sum())
    for index, fits in fitting:
        cells = zip(table.rows[index].then, results, strict=True)
        for result, (cell, (_, own)) in enumerate(cells):
            at = np.flatnonzero(fits & waiting[:, result])
            if not len(at):
                continue
            offered = np.zeros(own.stop - own.start, np.int64)
            offered[list(cell.actions or range(len(offered)))] = cell.chances or SIDES
            if cell.actions:
                at = at[(allowed[at, own] & (offered > 0)).any(axis=1)]
            if cell.is_open:
                ruling.open[at, own] &= offered > 0
            else:
                ruling.open[at, own] = False
                if cell.value is None:
                    ruling.chances[at, own] = offered * allowed[at, own]
                else:
                    ruling.values[at, own] = float32(cell.value)
            ruling.rows[at, result], waiting[at, result] = index, False
            left -= len(at)
        if not left:
            break
    return ruling
