"""Rows of sums or means, which a spreadsheet keeps below its examples."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np

from npcbrain.brain.fields import Doubles, Flags, Indices, fold
from npcbrain.tasks.tables.cells import Column
from npcbrain.tasks.tables.conditions import ANY, resembles_condition
from npcbrain.tasks.tables.grid import Grid, left_out
from npcbrain.tasks.tables.quantities import read_quantities
from npcbrain.tasks.tables.spelling import MISSING

_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sums?|average|avg|mean|median|count|min(imum)?|max(imum)?|std(ev)?"
    r"|(gesamt|zwischen)?summe|gesamt(ergebnis)?|insgesamt|mittelwert|durchschnitt|anzahl|totaux"
    r"|somme|moyenne|totale|totaal|totalt|s[ou]mm?a|promedio|m[eé]dia|gemiddelde|razem|celkem"
    r"|toplam|yhteensä|összesen|итого?|всего|сумма|среднее|[合总總小][计計]|总和|平均值?|합계|총계|평균"
    r"|σ|∑)( \w+)?[.:：]?"
)
_ALSO_A_VALUE = re.compile(r"average|mean|median|count|min(imum)?|max(imum)?")
_CANDIDATES = 8  # rows at the end, and after each gap, that may be totals without saying so
_GLANCE = 50  # rows


def drop_totals(path: Path, grid: Grid, labels: Collection[str], warnings: list[str]) -> None:
    """A row of sums or means must also be unlike an example: 1,1 may well follow 1,0 and 0,1."""
    rows = len(grid.lines)
    columns = [c for c in grid.columns if 2 * c.blanks().sum() < rows or len(c.words) == 1]
    labelled = np.zeros(rows, bool)
    known = set(map(fold, labels))
    for column in columns:
        if 0 < len(column.words) < 10_000:
            words = list(map(fold, column.words))
            says = np.array([w not in known and bool(_TOTAL.fullmatch(w)) for w in words] + [False])
            labelled |= says[column.codes] if says.any() else False
    gaps = np.flatnonzero(np.diff(grid.lines) > 1)[-_CANDIDATES:] + 1
    candidates = {*np.flatnonzero(labelled)[-1000:], *gaps, *range(rows)[-_CANDIDATES:]}
    amounts = [_amounts(column) for column in columns]
    kept = np.ones(rows, bool)
    for row in sorted(candidates - {0}):
        # A glance at the rows just above shows how this one differs from them.
        near = np.flatnonzero(kept[max(0, row - _GLANCE) : row]) + max(0, row - _GLANCE)
        signs = Counter(_oddity(c, a, row, near) for c, a in zip(columns, amounts, strict=True))
        misplaced = bool(signs["word"] or signs["blank"]) and not signs["familiar"]
        ordinary = any(_ALSO_A_VALUE.fullmatch(fold(c.word(row) or "")) for c in columns)
        apart = ((labelled[row] and not ordinary) or row in gaps) and not signs["familiar"]
        beyond = len(near) > 2 and signs["beyond"] >= (1 if apart else 2)
        if labelled[row] and misplaced:
            kept[row] = False
        elif misplaced or (beyond and (apart or len(near) + signs["beyond"] > 5)):
            kept[row] = not _sums_up(amounts, row, kept & (np.arange(rows) < row), misplaced)
    warnings += left_out(path, grid.lines[~kept].tolist(), "a row of totals")
    grid.keep(kept)


def _amounts(column: Column) -> Doubles:
    """[rows]: what a spreadsheet would add up. NaN for a word."""
    worded = 1 < len(column.words) < 10_000 and ANY not in column.words
    if worded and (quantities := read_quantities(column)):
        return quantities.column.numbers
    return column.numbers


def _oddity(column: Column, amounts: Doubles, row: int, near: Indices) -> str:
    numbers, word = amounts[near], column.word(row)
    words = {column.word(other) for other in near[np.isnan(numbers)]}
    if not np.isnan(amounts[row]):
        if np.isnan(numbers).all():
            return "word" if words - {""} and len(near) > 1 else ""  # a count below words
        return "beyond" if abs(amounts[row]) > np.nanmax(np.abs(numbers)) else ""
    if not word:
        return "" if "" in words else "blank"
    if word in words or resembles_condition(word):
        return "familiar"
    return "" if words - {""} or MISSING.fullmatch(word) else "word"


def _sums_up(amounts: list[Doubles], row: int, above: Flags, or_means: bool) -> bool:
    """Whether each of the row's numbers is the sum, or else the mean, of those above it."""
    matches = []
    for column in amounts:
        numbers, value = column[above], column[row]
        numbers = numbers[~np.isnan(numbers)]
        if np.isnan(value) or len(numbers) < 1:
            continue
        decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
        slack = max(0.51 * 10.0**-decimals * bool(decimals), 1e-6 * abs(value))  # for rounding
        wanted = [numbers.sum(), *[numbers.mean()] * or_means]
        if not any(abs(value - each) <= slack for each in wanted):
            return False
        matches.append(np.ptp(numbers) > 0 or value != numbers[0])
    return above.sum() > 1 and any(matches)
