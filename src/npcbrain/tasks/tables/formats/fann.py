"""FANN's training file: `PAIRS INPUTS OUTPUTS`, and then each pair's inputs and its outputs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from npcbrain.brain.errors import UserError
from npcbrain.tasks.tables.column import Column
from npcbrain.tasks.tables.table import Row, Table, check_size, cut_off, table_of
from npcbrain.tasks.tables.text import lines_of


def is_fann(path: Path, text: str) -> bool:
    """Of a text whose first line has three counts."""
    counts, *rows = (cells for _, cells in islice(_lines(text), 3))
    pairs, inputs, outputs = map(int, counts)
    is_named = path.suffix.lower() in (".data", ".train", ".test", ".fann")
    if set(map(len, rows)) == {3}:  # It may as well be a table of three columns.
        return is_named and len(text.split()) - 3 == pairs * (inputs + outputs)
    return is_named or any(len(cells) in (inputs, inputs + outputs) for cells in rows[:1])


def _lines(text: str) -> Iterator[Row]:
    return (row for row in enumerate(map(str.split, lines_of(text)), start=1) if row[1])


def read_fann(path: Path, text: str, warnings: list[str]) -> Table:
    lines = _lines(text)
    pairs, inputs, outputs = map(int, next(lines)[1])
    check_size(path, 1, inputs + outputs)
    names = [f"input.{n}" for n in range(inputs)] + [f"output.{n}" for n in range(outputs)]
    table = table_of(path, names, _pairs(path, lines, inputs, outputs, warnings))
    if len(table) != pairs:
        warnings.append(
            f"{path.name} announces {pairs:,} pairs in its first line, and holds {len(table):,}."
        )
    targets = table.columns[inputs:]
    # For FANN's symmetric activations, an output that is off is -1.
    if outputs > 1 and all((abs(column.numbers) == 1).all() for column in targets):
        targets = [Column.of_numbers(column.numbers.clip(0)) for column in targets]
    table.columns[inputs:] = [replace(column, group="output") for column in targets]
    return table


def _pairs(
    path: Path, lines: Iterator[Row], inputs: int, outputs: int, warnings: list[str]
) -> Iterator[Row]:
    """Inputs and outputs may each take several lines, but a line never runs on past them."""
    start, width = 0, inputs + outputs
    pair: list[str] = []
    for line, cells in lines:
        start = start if pair else line
        room = (inputs if len(pair) < inputs else width) - len(pair)
        if len(cells) > room and (pair or len(cells) != width):
            raise UserError(
                f"{path}: the pair that starts on line {start} does not have {inputs} inputs and "
                f"{outputs} outputs, as the first line says. Check up to line {line}."
            )
        pair += cells
        if len(pair) == width:
            yield start, pair
            pair = []
    if pair:
        warnings.append(cut_off(path, start, f"{len(pair)} of {width} numbers"))
