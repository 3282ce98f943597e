"""A game's symmetry: each recorded moment would have been played alike in the mirror."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, suggestion
from npcbrain.brain.fields import Floats, Indices, find_name
from npcbrain.brain.heads import Array, result_sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.memory import Recall
from npcbrain.brain.record import Record
from npcbrain.tasks.dataset import Dataset

Pairs = Mapping[str, float | str]  # a name, and the middle that it turns about or its counterpart


def columns_by_name(record: Record) -> dict[str, tuple[list[int], Input]]:
    """Each input and `list.field`, with its places in a row. The results follow the inputs."""
    lengths = [each.items.length for each in record.lists]
    found = {x.name: ([n], x) for n, x in enumerate(record.given) if n not in lengths}
    for items in (each.items for each in record.lists):
        for field, spec in enumerate(record.fields_of(items)):
            places = [*range(items.first + field, items.room.stop, items.size)]
            found[f"{record.inputs[items.length].name}.{spec.name}"] = places, spec
    for name, head, _, place in result_sections(record.head):
        if head.field != "picks":
            about: dict[str, Any] = {"type": "bool", "min": 0, "max": 1}
            if head.exclusive:
                about |= {"type": "category", "max": head.units - 1, "values": head.names}
            elif not head.discrete:
                about = head.outputs[0].model_dump(include={"min", "max"}) | {"type": "float"}
            found[name] = [len(record.inputs) + place.start], Input(name=name, **about)
    return found


class Mirror:
    """A value of a category or an action goes by `column.value`, or by itself if that is clear."""

    def __init__(self, record: Record, pairs: Pairs) -> None:
        self.record, self.columns = record, columns_by_name(record)
        self.turned: list[tuple[list[int], float]] = []
        self.swapped: list[tuple[list[int], list[int]]] = []
        self.renamed: list[tuple[list[int], int, int]] = []
        named: list[Any] = []
        for name, other in pairs.items():
            places, spec, value = own = self._find(name)
            named.append((places, value))
            if not isinstance(other, str):
                if spec.values or spec.type == "bool":
                    raise UserError(f"{name!r} is no number, so name its counterpart.")
                self.turned.append((places, other))
                continue
            theirs = self._find(other)
            named.append((theirs[0], theirs[2]))
            if value is not None and theirs[2] is not None and theirs[0] == places:
                self.renamed.append((places, value, theirs[2]))
            elif self._is_alike(own, theirs):
                self.swapped.append((places, theirs[0]))
            else:
                raise UserError(f"{name!r} and {other!r} are not alike, so they cannot swap.")
        if any(named.count(each) > 1 for each in named):
            raise UserError("name each thing once: `left: right` swaps both ways.")

    def _is_alike(self, *both: tuple[list[int], Input, int | None]) -> bool:
        kinds = {(len(at), x.values, at[0] < len(self.record.inputs), v) for at, x, v in both}
        return len(kinds) == 1 and both[0][2] is None

    def _find(self, name: str) -> tuple[list[int], Input, int | None]:
        """Its columns, and which value of theirs it is, if one."""
        if (index := find_name(name, [*self.columns])) is not None:
            return *[*self.columns.values()][index], None
        found = [
            (places, spec, value)
            for column, (places, spec) in self.columns.items()
            for value, word in enumerate(spec.values)
            if find_name(name, [word, f"{column}.{word}"]) is not None
        ]
        if len(found) > 1:
            raise UserError(f"several columns have a {name!r}. Write it as COLUMN.{name}.")
        if not found:
            words = [word for _, spec in self.columns.values() for word in spec.values]
            raise UserError(f"there is no {name!r}. {suggestion(name, [*self.columns, *words])}")
        return found[0]

    def moments(self, inputs: Floats, results: Array) -> tuple[Floats, Array]:
        given = np.hstack([inputs, results]).astype(np.float32)
        rows = given.copy()
        for places, middle in self.turned:
            rows[:, places] = 2 * middle - given[:, places]
        for first, second in self.swapped:
            rows[:, first + second] = given[:, second + first]
        for places, one, other in self.renamed:
            own = given[:, places]
            rows[:, places] = np.select([own == one, own == other], [other, one], rows[:, places])
        return self.record.cleared(rows[:, : inputs.shape[1]]), rows[:, inputs.shape[1] :]

    def rows(self, dataset: Dataset, rows: Indices) -> tuple[Floats, Array]:
        """The states and targets of some of its rows. What is remembered is that of the mirror."""
        record, moments, kept = self.record, dataset.moments, dataset.kept[rows]
        if not record.memory:
            states, results = self.moments(moments.inputs[kept], moments.results[kept])
            return states, record.head.typed(results)
        inputs, results = self.moments(moments.inputs, moments.results)
        recall = Recall(record.inputs, record.memory, record.clock, record.delta)
        states = recall.recorded(inputs, moments.starts, results)
        return states[kept], record.head.typed(results[kept])


def can_mirror(dataset: Dataset) -> bool:
    """Memory that a table spells out cannot be worked out again."""
    return not any(dataset.table.has(spec.name) for spec in dataset.record.memory)


def mirror_of(dataset: Dataset) -> Mirror | None:
    task = dataset.task
    if isinstance(task.mirror, str):
        return None
    with task.at("mirror"):
        if not can_mirror(dataset):
            raise UserError("the table has a column for a memory, which cannot be mirrored.")
        return Mirror(dataset.record, task.mirror)
