"""A designer's table as statements: one `if` for each row. `rows.py` has what they call."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

from npcbrain.brain.dice import SIDES
from npcbrain.brain.heads import ChoiceHead, result_outputs
from npcbrain.brain.rows import Cell, Row
from npcbrain.export.program import rows
from npcbrain.export.program.tree import (
    Expr,
    Statement,
    joined,
    negated,
    operation,
    provided,
    typed,
)

if TYPE_CHECKING:
    from npcbrain.export.program.authored import Authored

_RETURN = [Statement("return")]


class WrittenRows:
    def __init__(self, authored: Authored) -> None:
        self.authored, self.program, self.s = authored, authored.program, authored.s
        self.build, self.record = authored.build, authored.record
        self.results = result_outputs(self.record.head)

    def call(self) -> Expr | None:
        """A long table is split into functions of a size that every language takes."""
        program, s, pages = self.program, self.s, self.build.row_pages
        body = self._always() if self.build.chooses else self._rests()
        for number, page in enumerate(pages, 1):
            own = tuple(statement for row in page for statement in self._row(row))
            if len(pages) == 1:
                body += own
            elif made := program.invocation(program.define(f"rows{number}", [], own), {}):
                is_done = negated(s.falls_back) if self.build.chooses else self._is_settled()
                body += [Statement("do", (made,)), *provided(is_done, _RETURN)]
        return program.invocation(program.define("follow_table", [], tuple(body)), {})

    def _is_settled(self) -> Any:
        return self.program.call(rows.is_settled)

    def _always(self) -> list[Statement]:
        """Of one set of actions: the rules that come first, as rows with the line 0."""
        authored, s = self.authored, self.s
        body = provided(typed(s.has_nan), _RETURN)
        for number, rule in enumerate(self.record.always):
            taking = self.program.call(rows.takes, 0, s.OUTPUTS[rule.then])
            when = joined("and", [authored.term(authored.formulas.always[number]), taking])
            body += provided(when, _RETURN, authored.always_note(number))
        if self.record.out_of_range == "fallback":
            body += provided(s.gave_up, _RETURN)
        return body

    def _rests(self) -> list[Statement]:
        body, part = [], self.build.axes
        for j, spec in enumerate(self.build.axis_specs):
            assert part
            place = self.s.given[self.s.OUTPUTS[part.first + j]]
            body.append(Statement("=", (place, self.authored.number(spec.rest))))
        return body + provided(self._is_settled(), _RETURN)

    def _row(self, row: Row) -> list[Statement]:
        table, authored = self.record.rows, self.authored
        assert table
        conditions = [authored.term(authored.formulas.conditions[index]) for index in row.when]
        place = table.place(row) if len(table.files) > 1 else f"line {row.line}"
        note = authored.note(table.text(row), place)
        if self.build.chooses:
            return provided(joined("and", [*conditions, self._takes(row)]), _RETURN, note)
        body = []
        for cell, (head, own) in zip(row.then, self.results, strict=True):
            offers = [] if head.field == "picks" else self._offers(row.line, cell, head, own)
            if cell.value is None:
                body += [Statement("do", (offer,)) for offer in offers]
            else:
                given = self.s.given[self.s.OUTPUTS[own.start]], self._value(cell.value, own.start)
                body += provided(operation(">", offers[0], 0), [Statement("=", given)])
        body += provided(self._is_settled(), _RETURN)
        return provided(joined("and", conditions), body, note)

    def _takes(self, row: Row) -> Any:
        [cell], [(head, own)] = row.then, self.results
        if cell.actions and len(cell.actions) == 1:
            return self.program.call(rows.takes, row.line, self.s.OUTPUTS[cell.actions[0]])
        return operation(">", reduce(add, self._offers(row.line, cell, head, own)), 0)

    def _offers(self, line: int, cell: Cell, head: Any, own: slice) -> list[Expr]:
        call, outputs = self.program.call, self.s.OUTPUTS[own]
        if isinstance(head, ChoiceHead) and not cell.actions:
            return [call(rows.leave_to_net, line, own.start, own.stop)]
        indices = cell.actions or (0,)
        chances = cell.chances or [self.s.BY_NET if cell.is_open else SIDES] * len(indices)
        pairs = zip(indices, chances, strict=True)
        return [call(rows.offer, line, outputs[index], chance) for index, chance in pairs]

    def _value(self, value: float, output: int) -> Any:
        form, part = self.build.form, self.build.axes
        assert part
        return self.authored.number(form.axes[output - part.first].whole(value) if form else value)
