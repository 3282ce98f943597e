"""What the cells of a designer's table say of its actions, buttons and axes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np

from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.fields import BOOLEAN_WORDS, find_name, fold
from npcbrain.brain.heads import ActionsHead, AxesHead, Head, SingleHead
from npcbrain.brain.limits import MAX_NAME_LENGTH
from npcbrain.brain.rows import Cell
from npcbrain.tasks.outputs import (
    axis_of,
    axis_values,
    buttons_of,
    choice_of,
    group_entry,
    whole_head,
)
from npcbrain.tasks.patterns.cells import Cells
from npcbrain.tasks.roles import Roles
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import ANY, DASHES, alternatives, unquoted
from npcbrain.tasks.tables.table import Table
from npcbrain.tasks.task import Task

OPEN = "?"
_SHARE = r"([0-9]+(?:\.[0-9]+)?) ?%"
_NAME_FIRST = re.compile(rf"(.+?)(?:[ :=(]+|(?<![0-9.])){_SHARE}\)?")
_SHARE_FIRST = re.compile(rf"{_SHARE}[ :]*(.+)")
_PRESSED = BOOLEAN_WORDS | dict.fromkeys(("", *DASHES), 0.0) | dict.fromkeys(values.TICKS, 1.0)


def read_results(
    task: Task, table: Table, roles: Roles, played: Table | None
) -> tuple[Head, list[tuple[Cell, ...]]]:
    """The head, as yet with no rules, and each row's cells. What is `played` may add to it."""
    heads: list[SingleHead] = []
    columns: list[list[Cell]] = []
    for name, own in roles.groups.items():
        head, cells = _actions(task, table, name, own, roles.kind == "mixed", played)
        heads.append(head)
        columns.append(cells)
    if roles.buttons:
        heads.append(buttons_of(task, roles.buttons))
        columns += [_button(Cells(table, name)) for name in roles.buttons]
    axes = []
    for name in roles.axes:
        given = ~table.column(name).holding([OPEN])
        sources = [table.only(name, given), *([played] if played else [])]
        numbers = np.concatenate([axis_values(task, source, name) for source in sources])
        axes.append(axis_of(task, name, numbers, None))
        left = iter(numbers.tolist())
        columns.append([Cell(value=next(left)) if on else Cell() for on in given])
    heads += [AxesHead(axes=tuple(axes))] if axes else []
    return whole_head(task, roles, heads), list(zip(*columns, strict=True))


def _actions(
    task: Task, table: Table, name: str, columns: list[str], mixed: bool, played: Table | None
) -> tuple[ActionsHead, list[Cell]]:
    names = list(group_entry(task, name).actions)
    if len(columns) > 1:
        names = names or sorted(columns, key=values.natural)
        cells = [Cell(actions=(int(label),)) for label in values.one_hot(table, names)]
    else:
        column, said, meanings = Cells(table, columns[0]), {}, {}
        for word in column.distinct:
            with column.at(word):
                said[word] = {word: SIDES} if find_name(word, names) is not None else _shares(word)
        if not names:
            seen = [action for shares in said.values() for action in shares]
            seen += values.sorted_labels(played, columns[0]) if played else []
            names = values.distinct_labels(seen, table, columns[0])
        for word, shares in said.items():
            with column.at(word):
                meanings[word] = _choice(shares, names)
        cells = [meanings[word] for word in column.words]
    # The last rows say what to do when nothing else applies, so they choose the fallback.
    last = [action for cell in reversed(cells) for action in cell.actions or ()]
    return choice_of(task, name, names, last, mixed), cells


def _shares(word: str) -> dict[str, float | None]:
    """Each action that it names, and its chance out of `SIDES`, if the cell has chances."""
    if word == OPEN:
        return {}
    shares: dict[str, float | None] = {}
    for part in alternatives(re.sub(r"(?<=[0-9]),(?=[0-9]+ ?%)", ".", word))[::2]:
        share = None
        if len(part) > MAX_NAME_LENGTH:
            raise UserError(f"has a name of over {MAX_NAME_LENGTH} characters.")
        if re.fullmatch(_SHARE, part):
            raise UserError("is a chance of no action. Name one, or list the column in `buttons`.")
        if found := _NAME_FIRST.fullmatch(part):
            part, share = found[1], float(found[2]) * SIDES / 100
        elif found := _SHARE_FIRST.fullmatch(part):
            part, share = found[2], float(found[1]) * SIDES / 100
        if part in ("", ANY, OPEN, *DASHES) or "%" in part:
            raise UserError("is no action (flee), chance (shoot 40%/chase 60%), choice (a/b) or ?.")
        if find_name(unquoted(part), list(shares)) is not None:
            raise UserError(f"names {part!r} twice.")
        shares[unquoted(part)] = share
    stems = [re.fullmatch(r"(.+?)[ :=(]+[0-9.]+\)?", name) for name in shares]
    if all(stems) and len({stem[1] for stem in stems if stem}) > 1:
        raise UserError("may have chances. Write them as percentages, or list the `actions`.")
    total, left = sum(filter(None, shares.values())), [n for n in shares if shares[n] is None]
    if len(left) == len(shares):
        return shares
    if len(left) == 1 and total < SIDES:
        return shares | {left[0]: SIDES - total}
    if left or abs(total - SIDES) > SIDES / 100:  # Thirds may be 33%.
        raise UserError(f"has chances that add up to {100 * total / SIDES:g}%. Make them 100%.")
    return shares


def _choice(shares: Mapping[str, float | None], names: list[str]) -> Cell:
    numbered = {}
    for name, share in shares.items():
        if (index := find_name(name, names)) is None:
            raise UserError(f"is not among the task's actions. {suggestion(name, names)}")
        numbered[index] = share
    if None in numbered.values() or not numbered:
        return Cell(actions=tuple(sorted(numbered)) or None)
    return _drawn({index: share for index, share in numbered.items() if share})


def _drawn(weights: Mapping[int, float]) -> Cell:
    """However small its weight, an action keeps one side of the dice."""
    actions, total = tuple(sorted(weights)), sum(weights.values())
    chances = [max(round(weights[action] / total * SIDES), 1) for action in actions]
    chances[chances.index(max(chances))] += SIDES - sum(chances)
    return Cell(actions=actions, chances=tuple(chances) if len(actions) > 1 else None)


def _button(column: Cells) -> list[Cell]:
    meanings = {OPEN: Cell()}
    for word in (word for word in column.distinct if word != OPEN):
        number = re.fullmatch(r"([0-9]*\.?[0-9]+) ?(%?)", word.replace(",", "."))
        share = float(number[1]) / (100 if number[2] else 1) if number else _PRESSED.get(fold(word))
        with column.at(word):
            if share is None or share > 1:
                raise UserError("is not yes, no, a chance (30%) or ?. Mend the cell.")
        meanings[word] = Cell(chances=(round(share * SIDES),))
    return [meanings[word] for word in column.words]


def blended(rows: Sequence[tuple[Cell, ...]], weights: Sequence[float]) -> tuple[Cell, ...]:
    """One row's cells that do what a draw among these rows would."""
    results = list(zip(*rows, strict=True))
    differing = [place for place, cells in enumerate(results) if len(set(cells)) > 1]
    if not differing:
        return rows[0]
    place, *others = differing
    if others or any(cell.is_open or cell.value is not None for cell in results[place]):
        raise UserError("can be a chance only of one set of actions or one button, with no `?`")
    shares: dict[int, float] = {}
    for cell, weight in zip(results[place], weights, strict=True):
        for action, chance in zip(cell.actions or (0,), cell.chances or (SIDES,), strict=True):
            shares[action] = shares.get(action, 0) + chance * weight / sum(weights)
    blend = _drawn(shares) if rows[0][place].actions else Cell(chances=(round(shares[0]),))
    return (*rows[0][:place], blend, *rows[0][place + 1 :])
