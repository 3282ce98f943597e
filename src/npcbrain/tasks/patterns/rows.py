"""From a designer's table to a record's rows."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.parser import parse_value
from npcbrain.brain.expressions.scope import Scope
from npcbrain.brain.expressions.tree import Rule
from npcbrain.brain.fields import fold
from npcbrain.brain.limits import MAX_RULE_LENGTH
from npcbrain.brain.record import Record
from npcbrain.brain.rows import Row, Rows
from npcbrain.tasks.derived import with_expectations
from npcbrain.tasks.patterns.cells import Conditions
from npcbrain.tasks.patterns.design import Design
from npcbrain.tasks.patterns.results import blended, read_results
from npcbrain.tasks.tables import values
from npcbrain.tasks.tables.conditions import ANY_WORDS


def with_rows(design: Design, record: Record, inputs: dict[str, Conditions]) -> Record:
    task, table, scope = design.task, design.table, Scope.of(record)
    scope.closed = False  # A column or a cell may ask for more memory.
    conditions: list[Rule] = []
    whens: list[list[int]] = [[] for _ in table.lines]
    for name in sorted([*inputs, *design.values], key=table.index):
        try:
            value = scope.find(design.values.get(name, name)) or parse_value(name, scope)
        except UserError as error:
            raise UserError(f"{table.paths[0]}, column {name!r}: {error}") from None
        derived = (spec for spec in scope.derived if fold(spec.name) == fold(name))
        spec = next(derived, None) or scope.state[value.index or 0]
        cells = inputs.get(name) or Conditions(task, table, name, spec.type, spec.values)
        places: dict[str, int] = {}
        for when, (word, tree) in zip(whens, cells.trees(spec, value, scope), strict=True):
            if tree and word not in places:
                text = (
                    f"{name} {word}"
                    if word[:1] in tuple("<>=!≤≥≠")
                    else f"{name} is {word or 'absent'}"
                )
                places[word] = len(conditions)
                conditions.append(Rule(text=text[:MAX_RULE_LENGTH], tree=tree))
            if tree:
                when.append(places[word])

    weights = np.ones(len(table))
    if task.weight:  # A row that is no chance needs none.
        given = ~table.cells(task.weight).holding(("", *ANY_WORDS))
        weights[given] = values.weights(table.only(task.weight, given), task.weight)
    alike: dict[object, list[int]] = {}  # With weights, the rows of one condition are a chance.
    for row, when in enumerate(whens):
        key = tuple(conditions[index].tree for index in when) if task.weight else row
        alike.setdefault(key, []).append(row)
    rows, results = [], read_results(table, design.roles, record.head)
    for own in alike.values():
        first = own[0]
        if not (then := blended([results[row] for row in own], weights[own].tolist())):
            raise UserError(
                f"{table.paths[0]}, lines {listing(table.lines[own])}: rows with one condition and "
                "weights can be a chance only of one set of actions or one button, with no `?`. "
                "Write the chances in the cells."
            )
        rows.append(
            Row(when=whens[first], then=then, line=table.lines[first], file=table.files[first])
        )
    made = Rows(files=[path.name for path in table.paths], conditions=conditions, rows=rows)
    record = record.model_copy(update={"rows": made, "memory": tuple(scope.memory)})
    return with_expectations(task, record)  # Their axes follow the state, which may have grown.
