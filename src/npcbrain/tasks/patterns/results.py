"""What the cells of a designer's table say of its actions, buttons and axes."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.fields import BOOLEAN_WORDS, find_name, fold
from npcbrain.brain.heads import AxesHead, ChoiceHead, Head, SingleHead
from npcbrain.brain.rows import Cell
from npcbrain.tasks.outputs import axis_of, buttons_of, choice_of, group_entry, whole_head
from npcbrain.tasks.patterns.cells import Cells
from npcbrain.tasks.roles import Roles
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

OPEN = "?"
_SHARE = r"([0-9]+(?:[.,][0-9]+)?) ?%"
_CHANCE = re.compile(rf"(.*?[^\d.,])[ :]*\(?{_SHARE}\)?")


def read_results(task: Task, table: Table, roles: Roles) -> tuple[Head, list[tuple[Cell, ...]]]:
    """The head, as yet with no rules, and each row's cells."""
    heads: list[SingleHead] = []
    columns: list[list[Cell]] = []
    for name, own in roles.groups.items():
        head, cells = _actions(task, table, name, own, roles.kind == "mixed")
        heads.append(head)
        columns.append(cells)
    if roles.buttons:
        heads.append(buttons_of(task, roles.buttons))
        columns += [_button(table, name) for name in roles.buttons]
    axes = []
    for name in roles.axes:
        given = ~table.column(name).holding([OPEN])
        own = table.only(name, given)
        axis, numbers = axis_of(task, own, name, np.ones(len(own), np.float32))
        axes.append(axis)
        left = iter(numbers.tolist())
        columns.append([Cell(value=next(left)) if on else Cell() for on in given])
    heads += [AxesHead(axes=tuple(axes))] if axes else []
    return whole_head(task, roles, heads), list(zip(*columns, strict=True))


def _actions(
    task: Task, table: Table, name: str, columns: list[str], mixed: bool
) -> tuple[ChoiceHead, list[Cell]]:
    names = list(group_entry(task, name).actions)
    if len(columns) > 1:
        names = names or sorted(columns, key=values.natural)
        cells = [Cell(actions=(int(label),)) for label in values.one_hot(table, names)]
    else:
        column = Cells(table, columns[0])
        said = {word: _outcomes(word, names) for word in dict.fromkeys(column.words)}
        spelled = {fold(n): n for own in reversed(said.values()) for n in own}
        names = names or sorted(spelled.values(), key=values.natural)
        meanings = {}
        for word, outcomes in said.items():
            try:
                meanings[word] = _choice(outcomes, names)
            except UserError as error:
                column.refuse(word, str(error))
        cells = [meanings[word] for word in column.words]
    taken = np.array([action for cell in cells for action in cell.actions or ()], np.int64)
    return choice_of(task, name, names, taken, mixed), cells


def _outcomes(word: str, known: Sequence[str]) -> dict[str, int | None]:
    if find_name(word, list(known)) is not None:
        return {word: None}
    found: dict[str, int | None] = {}
    for part in word.split("/") if word != OPEN else ():
        chance = _CHANCE.fullmatch(part.strip())
        found[(chance[1] if chance else part).strip()] = _sides(chance[2]) if chance else None
    return found


def _sides(percent: str) -> int:
    return round(float(percent.replace(",", ".")) * SIDES / 100)


def _choice(outcomes: dict[str, int | None], names: list[str]) -> Cell:
    chances = {}
    for name, chance in outcomes.items():
        if (index := find_name(name, names)) is None:
            raise UserError(f"is not among the task's actions. {suggestion(name, names)}")
        chances[index] = chance
    actions = tuple(sorted(chances))
    if len(actions) < 2 or not any(chances.values()):
        return Cell(actions=actions or None)
    if None in chances.values() or sum(filter(None, chances.values())) != SIDES:
        raise UserError("has chances that do not add up to 100%.")
    return Cell(actions=actions, chances=tuple(chances[action] or 0 for action in actions))


def _button(table: Table, name: str) -> list[Cell]:
    if (marks := values.as_marks(table.column(name))) is not None:
        return [Cell(chances=(SIDES * int(mark),)) for mark in marks]
    column, flags = Cells(table, name), BOOLEAN_WORDS | {"0": 0.0, "1": 1.0}

    def cell(word: str) -> Cell:
        if word == OPEN:
            return Cell()
        if fold(word) in flags:
            return Cell(chances=(SIDES * int(flags[fold(word)]),))
        if not (share := re.fullmatch(_SHARE, word)) or _sides(share[1]) > SIDES:
            column.refuse(word, "is not yes, no, a chance (30%) or ?. Mend the cell.")
        return Cell(chances=(_sides(share[1]),))

    return list(map(cell, column.words))
