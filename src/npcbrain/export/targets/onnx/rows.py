"""A designer's table and a character's dice as nodes. `brain/rows.py` is the reference."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from npcbrain.brain.dice import FACTORS, INCREMENT, MODULI, SIDES
from npcbrain.brain.rows import Cell
from npcbrain.export.build import Build, Part
from npcbrain.export.targets.onnx.nodes import INT64
from npcbrain.export.targets.onnx.values import Values


class Ruling(NamedTuple):
    """What the table says of one part, each [rows, its outputs]."""

    open: str  # the net may take it
    given: str  # its chance, or for an axis its value
    draws: list[str]  # [rows, 1] for each result: it takes a roll. Empty if it never does.


class Rows(Values):
    """A last row is added to the table, which fits any state and leaves all open."""

    def __init__(self, build: Build) -> None:
        super().__init__(build)
        self.turns: list[str] = []  # [rows, 1] for each part: the index of its row

    @cached_property
    def fits(self) -> str:
        """[rows, the table's rows], 1 or 0."""
        table = self.build.record.rows
        assert table
        holding = [self.for_each_row(self.number(self.term(x))) for x in self.formulas.conditions]
        holds, none = self.joined([*holding, self.for_each_row(1)]), len(holding)
        whens = [*(row.when for row in table.rows), ()]
        fits = self.columns(holds, [none] * len(whens))
        for nth in range(max(map(len, whens))):
            nths = [when[nth] if nth < len(when) else none for when in whens]
            fits = self.op("Mul", fits, self.columns(holds, nths))
        return fits

    def ruling(self, part: Part, free: str) -> Ruling:
        table = self.build.record.rows
        assert table
        op, size, chooses = self.op, len(part.names), part.kind == "actions"
        results = range(part.result, part.result + (1 if chooses else size))
        cells = [[row.then[result] for result in results] for row in table.rows]
        cells.append([Cell()] * len(results))
        offered, given = np.ones((len(cells), size)), np.zeros((len(cells), size))
        for number, own in enumerate(cells):
            if not chooses:
                given[number] = [sum(cell.chances or [cell.value or 0]) for cell in own]
            elif actions := own[0].actions:
                offered[number] = np.isin(range(size), actions)
                given[number, actions] = 0 if own[0].is_open else own[0].chances or SIDES
        offers = op("Sign", op("MatMul", self.number(free), self.constant(offered.T)))
        first = op("ArgMax", op("Mul", self.fits, offers), axis=1)
        turn = op("Where", self.anywhere(free), first, self.constant(len(table.rows), np.int64))
        self.turns.append(turn)
        turn = op("Squeeze", turn, self.constant([1], np.int64))

        def taken(flags: np.ndarray) -> str:
            return op("And", free, op("Equal", op("Gather", self.constant(flags), turn), 1))

        is_open, is_drawn = (
            np.array([[getattr(cell, name) for cell in own] for own in cells])
            for name in ("is_open", "is_drawn")
        )
        draws = [
            self.anywhere(taken(is_drawn) if chooses else self.columns(taken(is_drawn), [k]))
            for k in range(len(results) if is_drawn.any() else 0)
        ]
        stated = op("Mul", op("Gather", self.constant(given), turn), self.number(free))
        return Ruling(taken(offered * is_open), stated, draws)

    def tell_row(self) -> None:
        """Adds the output `row`."""
        table = self.build.record.rows
        assert table
        lines = self.constant([*(row.line for row in table.rows), 0], np.int64)
        first = self.op("ReduceMin", self.number(self.joined(self.turns)), axes=[1], keepdims=0)
        self.op("Gather", lines, self.op("Cast", first, to=INT64), name="row")

    def roll(self, draws: str) -> str:
        """[rows, 1]: the next number of the dice, which move on only where it `draws`."""
        slots = self.build.recall.slots.dice
        assert slots
        op, dice = self.op, self.kept[slots.start]
        # All of this is exact in float32.
        after = op("Add", op("Mul", dice, self.constant(FACTORS)), INCREMENT)
        after = op("Mod", after, self.constant(MODULI), fmod=1)
        self.kept[slots.start] = op("Where", draws, after, dice)
        return op("Mod", self.total(after), SIDES, fmod=1)

    def outcome(self, chances: str, size: int, roll: str) -> str:
        """As `dice.outcome`, whose products need whole numbers."""
        op = self.op
        starts = op("MatMul", chances, self.constant(np.triu(np.ones((size, size)), 1)))
        starts, roll, total = (op("Cast", x, to=INT64) for x in (starts, roll, self.total(chances)))
        starts = op("Mul", starts, self.constant(SIDES, np.int64))
        reached = self.number(op("Not", op("Greater", starts, op("Mul", roll, total))))
        return op("ArgMax", op("Mul", reached, op("Sign", chances)), axis=1, select_last_index=1)
