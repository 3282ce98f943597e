"""What the cells of a designer's table say of its actions, buttons and axes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.fields import BOOLEAN_WORDS, find_name, fold
from npcbrain.brain.heads import Head, Pick, result_sections
from npcbrain.brain.rows import Cell
from npcbrain.tasks.patterns.cells import read_cells
from npcbrain.tasks.roles import Roles
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import ANY, DASHES, OPEN, alternatives, unquoted
from npcbrain.tasks.tables.table import Table

_SHARE = r"(?P<share>\d+(?:\.\d+)?) ?%"
_FORMS = rf"(?P<name>.+?)(?:[ :=(]+|(?<![\d.])){_SHARE}\)?", rf"{_SHARE}[ :]*(?P<name>.+)"
_PRESSED = BOOLEAN_WORDS | dict.fromkeys(("", *DASHES), 0.0) | values.TICKS


def named_actions(table: Table, name: str, listed: list[str]) -> list[str]:
    """Those that each row of a column names, in order."""
    return [
        action for shares in read_cells(table, name, partial(_shares, listed)) for action in shares
    ]


def read_results(table: Table, roles: Roles, head: Head) -> list[tuple[Cell, ...]]:
    """Each row's cells."""
    columns = []
    for name, part, _, _ in result_sections(head):
        if isinstance(part, Pick):  # No row has a say in it.
            columns.append([Cell(actions=(part.fallback,))] * len(table))
        elif not part.discrete:
            given = ~table.column(name).holding([OPEN])
            numbers = iter(values.numbers(table.only(name, given), name).tolist())
            columns.append([Cell(value=next(numbers)) if on else Cell() for on in given])
        elif not part.exclusive:
            columns.append(read_cells(table, name, _button))
        elif len(own := roles.groups[name]) > 1:
            columns.append([Cell(actions=(n,)) for n in values.one_hot(table, part.names).tolist()])
        else:
            columns.append(read_cells(table, own[0], partial(_choice, part.names)))
    return list(zip(*columns, strict=True))


def _shares(listed: list[str], word: str) -> dict[str, float | None]:
    """Each action that it names, and its chance in percent, if the cell has chances."""
    if find_name(word, listed) is not None:
        return {word: None}
    shares: dict[str, float | None] = {}
    for part in alternatives(re.sub(r"(?<=\d),(?=\d+ ?%)", ".", word))[::2] if word != OPEN else ():
        found = re.fullmatch(_FORMS[0], part) or re.fullmatch(_FORMS[1], part)
        name = unquoted(found["name"] if found else part)
        if name in ("", ANY, OPEN, *DASHES) or "%" in name or re.fullmatch(_SHARE, part):
            raise UserError(
                "is no action (flee), chance (shoot 40%/chase 60%), choice (a/b) or ?. List a "
                "button's column in `buttons`."
            )
        if fold(name) in map(fold, shares):
            raise UserError(f"names {name!r} twice.")
        shares[name] = float(found["share"]) if found else None
    stems = [re.fullmatch(r"(.+?)[ :=(]+[\d.]+\)?", name) for name in shares]
    if not listed and all(stems) and len({stem[1] for stem in stems if stem}) > 1:
        raise UserError("may have chances. Write them as percentages, or list the `actions`.")
    total, left = sum(filter(None, shares.values())), [n for n in shares if shares[n] is None]
    if len(left) == len(shares):
        return shares
    if len(left) == 1 and total < 100:
        return shares | {left[0]: 100 - total}
    if left or abs(total - 100) > 1:  # Thirds may be 33%.
        raise UserError(f"has chances that add up to {total:g}%. Make them 100%.")
    return shares


def _choice(names: list[str], word: str) -> Cell:
    numbered = {}
    for name, share in _shares(names, word).items():
        if (index := find_name(name, names)) is None:
            raise UserError(f"is not among the task's actions. {suggestion(name, names)}")
        numbered[index] = share
    drawn = {index: share for index, share in numbered.items() if share}
    return _drawn(drawn) if drawn else Cell(actions=tuple(sorted(numbered)) or None)


def _drawn(weights: Mapping[int, float]) -> Cell:
    """However small its weight, an action keeps one side of the dice."""
    actions, total = tuple(sorted(weights)), sum(weights.values())
    chances = [max(round(weights[action] / total * SIDES), 1) for action in actions]
    chances[chances.index(max(chances))] += SIDES - sum(chances)
    return Cell(actions=actions, chances=tuple(chances) if len(actions) > 1 else None)


def _button(word: str) -> Cell:
    if word == OPEN:
        return Cell()
    number = re.fullmatch(r"(\d*\.?\d+) ?(%?)", word.replace(",", "."))
    share = float(number[1]) / (100 if number[2] else 1) if number else _PRESSED.get(fold(word))
    if share is None or share > 1:
        raise UserError("is not yes, no, a chance (30%) or ?. Mend the cell.")
    return Cell(chances=(round(share * SIDES),))


def blended(rows: Sequence[tuple[Cell, ...]], weights: Sequence[float]) -> tuple[Cell, ...] | None:
    """One row's cells that do what a draw among these rows would, if there is such a row."""
    results, first = list(zip(*rows, strict=True)), rows[0]
    differing = [place for place, cells in enumerate(results) if len(set(cells)) > 1]
    if not differing:
        return first
    place, *others = differing
    if others or any(cell.is_open or cell.value is not None for cell in results[place]):
        return None
    shares: dict[int, float] = defaultdict(float)
    for cell, weight in zip(results[place], weights, strict=True):
        for action, chance in zip(cell.actions or (0,), cell.chances or (SIDES,), strict=True):
            shares[action] += chance * weight / sum(weights)
    blend = _drawn(shares) if first[place].actions else Cell(chances=(round(shares[0]),))
    return (*first[:place], blend, *first[place + 1 :])
