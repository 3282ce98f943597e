"""FANN's training file: `PAIRS INPUTS OUTPUTS`, and then each pair's inputs and its outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from npcbrain.brain.errors import UserError
from npcbrain.tasks.tables.cells import ColumnBuilder
from npcbrain.tasks.tables.grid import Grid, Row, build, check_size, cut_off
from npcbrain.tasks.tables.text import lines_of

FANN_SUFFIXES = (".data", ".train", ".test", ".fann")
_COUNTS = re.compile(r"\s*([0-9]{1,12})[ \t]+([1-9][0-9]{0,8})[ \t]+([1-9][0-9]{0,8})[ \t]*[\r\n]")


def looks_like_fann(path: Path, text: str) -> bool:
    if not (counts := _COUNTS.match(text)):
        return False
    pairs, inputs, outputs = map(int, counts.groups())
    widths = [len(cells) for _, cells in islice(_lines(text), 1, 3)]
    if set(widths) == {3}:  # It may as well be a table of three columns.
        numbers = sum(len(cells) for _, cells in _lines(text)) - 3
        return path.suffix.lower() in FANN_SUFFIXES and numbers == pairs * (inputs + outputs)
    return widths[:1] in ([inputs], [inputs + outputs]) or path.suffix.lower() in FANN_SUFFIXES


def _lines(text: str) -> Iterator[Row]:
    return (row for row in enumerate(map(str.split, lines_of(text)), start=1) if row[1])


def read_fann(path: Path, text: str, warnings: list[str]) -> Grid:
    lines = _lines(text)
    pairs, inputs, outputs = map(int, next(lines)[1])
    check_size(path, 1, inputs + outputs)
    rows = _pairs(path, lines, inputs, outputs, warnings)
    columns, numbers = build(path, rows, ColumnBuilder(inputs + outputs, "."))
    if len(numbers) != pairs:
        warnings.append(
            f"{path.name} announces {pairs:,} pairs in its first line, and holds {len(numbers):,}."
        )
    targets = [replace(column, group="output") for column in columns[inputs:]]
    # For FANN's symmetric activations, an output that is off is -1.
    if outputs > 1 and all((np.abs(column.numbers) == 1).all() for column in targets):
        targets = [replace(column, numbers=column.numbers.clip(0)) for column in targets]
    names = [f"input.{n}" for n in range(inputs)] + [f"output.{n}" for n in range(outputs)]
    return Grid(names, columns[:inputs] + targets, numbers)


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
