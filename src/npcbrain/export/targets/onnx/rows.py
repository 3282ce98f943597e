"""A designer's table as tensors. `brain/rows.py` is the reference.

A last row is added to the table, which fits any state and leaves all open.
"""

from __future__ import annotations

from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.dice import SIDES
from npcbrain.brain.heads import Section
from npcbrain.brain.rows import Cell, Rows
from npcbrain.export.targets.onnx.tensors import INT64, Tensor, joined, where, whole
from npcbrain.export.targets.onnx.values import Moment, for_each_row


class Ruling(NamedTuple):
    """What is settled for one section before the net is asked, each [rows, its outputs]."""

    open: Tensor  # the net may take it
    given: Tensor  # its chance, or for an axis its value
    rolls: Tensor | None = None  # [rows, its results], if the table ever draws


class Table:
    def __init__(self, table: Rows, moment: Moment) -> None:
        self.rows, self.moment = table.rows, moment
        self.turns: list[Tensor] = []  # [rows, 1] for each section: the index of its row
        holding = [moment.term(term).cast() for term in moment.formulas.conditions]
        holds, none = joined([*map(for_each_row, [*holding, 1])]), len(holding)
        whens = [*(row.when for row in self.rows), ()]
        self.fits = holds.columns([none] * len(whens))  # [rows, the table's rows], 1 or 0
        for nths in zip_longest(*whens, fillvalue=none):
            self.fits *= holds.columns(nths)

    def ruling(self, section: Section, free: Tensor) -> Ruling:
        cells = [row.then[section.results] for row in self.rows]
        cells.append((Cell(),) * len(cells[0]))
        size = len(section.head.outputs)
        offered, given = np.ones((len(cells), size)), np.zeros((len(cells), size))
        for number, own in enumerate(cells):
            if actions := own[0].actions:
                offered[number] = np.isin(range(size), actions)
                given[number, actions] = 0 if own[0].is_open else own[0].chances or SIDES
            else:
                given[number] = [sum(cell.chances or [cell.value or 0]) for cell in own]
        first = (self.fits * (free.cast() @ offered.T).sign()).argmax()
        self.turns.append(turn := where(free.any(), first, whole(len(self.rows))))

        def in_row(table: Any) -> Tensor:
            return Tensor("Gather", table * 1.0, turn.flat())

        is_open = np.array([[cell.is_open for cell in own] for own in cells])
        is_drawn = np.array([[cell.is_drawn for cell in own] for own in cells])
        draws, rolls = free & in_row(is_drawn).equals(1), None
        if is_drawn.any():
            each = [draws.any()] if len(own) == 1 else [draws.columns([k]) for k in range(size)]
            rolls = joined([*map(self.moment.roll, each)])
        return Ruling(
            free & in_row(offered * is_open).equals(1), in_row(given) * free.cast(), rolls
        )

    def line(self) -> Tensor:
        """[rows]: of the first row that had a turn, or 0."""
        first = Tensor(
            "ReduceMin",
            joined(self.turns or [for_each_row(len(self.rows))]).cast(),
            axes=[1],
            keepdims=0,
        )
        return Tensor("Gather", whole([*(row.line for row in self.rows), 0]), first.cast(INT64))


def outcome(chances: Tensor, size: int, roll: Tensor) -> Tensor:
    """As `dice.outcome`, whose products need whole numbers."""
    starts = (chances @ np.triu(np.ones((size, size)), 1)).cast(INT64) * whole(SIDES)
    reached = ~(starts > roll.cast(INT64) * chances.sum().cast(INT64))
    return (reached.cast() * chances.sign()).argmax(last=True)
