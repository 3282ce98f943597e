"""From a designer's table to the rows of a record."""

from __future__ import annotations

from collections.abc import Sequence

from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.limits import MAX_RULE_LENGTH
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Cell, Row, Rows
from npcbrain.tasks.patterns.cells import Cells, condition
from npcbrain.tasks.tables.table import Table


def read_rows(table: Table, record: Record, results: Sequence[tuple[Cell, ...]]) -> Rows:
    trees = [Node(op="input", index=index) for index in range(len(record.state))]
    trees += [spec.tree for spec in record.derived]
    conditions: list[Rule] = []
    whens: list[list[int]] = [[] for _ in results]
    for spec, value in zip(record.values, trees, strict=True):
        if not table.has(spec.name):
            continue
        cells, places = Cells(table, spec.name), dict[str, int]()
        for when, word, ways in zip(whens, cells.words, cells.read(spec), strict=True):
            if word not in places and (tree := condition(ways, value)):
                places[word] = len(conditions)
                text = f"{spec.name} {word or 'absent'}"[:MAX_RULE_LENGTH]
                conditions.append(Rule(text=text, tree=tree))
            when += [places[word]] if word in places else []
    rows = [
        Row(when=tuple(when), then=then, line=int(line), file=int(file))
        for when, then, line, file in zip(whens, results, table.lines, table.files, strict=True)
    ]
    files = tuple(path.name for path in table.paths)
    return Rows(files=files, conditions=tuple(conditions), rows=tuple(rows))
