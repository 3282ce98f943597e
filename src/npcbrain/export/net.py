"""The layers that an export works out, and where each one reads and writes among its values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from npcbrain.brain.inputs import Input
from npcbrain.brain.quantized.form import IntegerForm
from npcbrain.brain.record import Activation, Record

_LEAST_SHARED = 4  # features that are worth a layer of their own, which serves all items


@dataclass(frozen=True)
class Dense:
    """One of the brain's layers, or a part of its inputs where that takes two."""

    number: int  # from 1
    rows: Any = field(compare=False)  # [1 + inputs, units]: the biases, then each input's weights
    activation: Activation
    divisor: int  # in integer mode
    alpha: float  # of an ELU or a leaky ReLU
    source: int  # of its inputs among the values
    target: int  # of its units
    start: int | None  # of the first part's sums, which the second takes in place of biases
    lookups: (
        int  # If any, it reads no values. So many inputs are 1, `found` says which, the rest 0.
    )
    is_thin: bool  # Most of its inputs are a category's other values, and so 0.

    @property
    def inputs(self) -> int:
        return len(self.rows) - 1

    @property
    def units(self) -> int:
        return len(self.rows[0])

    @property
    def about(self) -> str:
        read = f"{self.lookups} rows of {self.inputs}" if self.lookups else f"{self.inputs} values"
        more = "" if self.start is None else f", on top of layer {self.number - 1}'s sums"
        return f"{read} to {self.units} units{more}."


class Net:
    """The values lie in one array: the features, then each hidden layer's units. With lists, one
    item's features stand before the others and the pooled keys after them.

    A net that `looks_up` has no features for a category or for steps. It adds one row of weights
    for each category's value, and one for the stretch between two steps in which a number lies.
    """

    def __init__(
        self, record: Record, form: IntegerForm | None = None, looks_up: bool = False
    ) -> None:
        self.record, self.form, self.looks_up = record, form, looks_up
        self.denses: list[Dense] = []
        places = [place for place, spec in enumerate(record.values) if not spec.item]
        specs = [record.values[place] for place in places]
        self.widths = [_own_features(spec) if looks_up else spec.width for spec in specs]
        owns = [[spec.width for spec in record.fields_of(each.items)] for each in record.lists]
        start, shared = max(map(sum, owns), default=0), sum(self.widths)
        self.firsts = list(accumulate(self.widths, initial=start))[:-1]  # of each one's features
        self.pooled = start + shared  # where the pooled keys start
        self.value_count = self.pooled + record.key * len(record.seen_lists)
        self._stored = iter(range(len(record.all_layers)))

        # For each list, the layers that it takes once, and those for each item.
        self.lists: list[tuple[list[Dense], list[Dense]]] = []
        for each, own in zip(record.lists, owns, strict=True):
            first, source = places.index(each.items.first), start - sum(own)
            self.firsts[first : first + len(own)] = list(accumulate(own, initial=source))[:-1]
            is_split = bool(each.layers) and sum(own) > 0 and shared >= _LEAST_SHARED
            fields = record.fields_of(each.items)
            made = self._layers(len(each.layers), source, fields, sum(own) if is_split else 0)
            self.lists.append((made[:is_split], made[is_split:]))

        self.first_flags = [
            first + (len(spec.values) * (not looks_up) if spec.values else 1)
            for first, spec in zip(self.firsts, specs, strict=True)
        ]

        seen = [place for place, spec in enumerate(record.values) if spec.net and not spec.item]
        self.stepped = [place for place in seen if record.values[place].steps]
        self.looked_up = self.stepped + [place for place in seen if record.values[place].values]
        self.first_rows: dict[int, int] = {}  # by each of those, among the rows that are looked up
        self.layers = self._layers(len(record.layers), start, record.values, looks_up=looks_up)
        self.value_count -= self.layers[-1].units if self.layers else 0  # Its sums lie apart.

    def _layers(
        self, count: int, source: int, specs: Sequence[Input], own: int = 0, looks_up: bool = False
    ) -> list[Dense]:
        """The next so many. If an item has `own` features, the others get a layer apart."""
        before = len(self.denses)
        for depth in range(count):
            place = next(self._stored)
            rows, start, lookups = self._rows(place), None, 0
            if depth == 0 and own:
                start = self._add(np.delete(rows, np.s_[1 : 1 + own], axis=0), source + own)
                rows = np.vstack([0 * rows[0], rows[1 : 1 + own]])
            elif depth == 0 and looks_up:
                (plain, found), lookups = self._divided(rows), len(self.looked_up)
                start = self._add(plain, source) if len(plain) > 1 else None
                rows = np.vstack([rows[0] * (start is None), found])
            zeros = sum(len(x.values) - 1 for x in specs if x.values and x.net and not x.item)
            is_thin = depth == 0 and not lookups and 2 * zeros >= len(rows)
            source = self._add(rows, source, place, start, lookups, is_thin)
        return self.denses[before:]

    def _rows(self, place: int) -> Any:
        layer = (self.form.layers if self.form else self.record.all_layers)[place]
        rows = np.vstack([layer.bias, np.transpose(layer.weights)])
        return rows.astype(np.int32 if self.form else np.float32)

    def _add(
        self,
        rows: Any,
        source: int,
        place: int | None = None,
        start: int | None = None,
        lookups: int = 0,
        is_thin: bool = False,
    ) -> int:
        """It is activated as the brain's layer at `place`, if any. Returns where its units go."""
        ending: tuple[Activation, int, float] = "linear", 1, 0.0
        if place is not None:
            layer = self.record.all_layers[place]
            divisor = self.form.layers[place].divisor if self.form else 1
            ending = layer.activation, divisor, layer.alpha or 0.0
        target, number = self.value_count, len(self.denses) + 1
        self.denses.append(Dense(number, rows, *ending, source, target, start, lookups, is_thin))
        self.value_count += len(rows[0])
        return target

    def _divided(self, rows: Any) -> tuple[Any, Any]:
        """The first layer's biases and other rows, and those that are looked up. Of these the first
        is for what is absent or unknown."""
        plain, found, values = [rows[:1]], [0 * rows[:1]], self.record.values
        ends = list(accumulate((spec.width for spec in values), initial=1))
        for place, spec in enumerate(values):
            own = rows[ends[place] : ends[place + 1]]
            coded, kept, steps = np.split(own, [len(spec.values), len(own) - len(spec.steps)])
            plain.append(kept)
            self.first_rows[place] = sum(map(len, found))
            found.append(self._stretches(place, steps) if len(steps) else coded)
        return np.vstack(plain), np.vstack(found)

    def _stretches(self, place: int, steps: Any) -> Any:
        """A row for each count of steps that a number has passed: the sum of their rows, less those
        of the others. One past its range counts as many as the range's end."""
        spec = (self.form.inputs if self.form else self.record.values)[place]
        below = np.cumsum(np.vstack([0 * steps[0], steps]), axis=0, dtype=np.float64)
        ends = np.searchsorted(spec.steps, [spec.min, spec.max], side="right")
        return (2 * below - below[-1])[np.arange(len(below)).clip(*ends)].astype(steps.dtype)

    @property
    def cuts(self) -> Any:
        """The steps, input by input. To look them up, they are [steps, inputs] instead, as deep as
        a search by halves goes; an input with fewer repeats its last."""
        specs = self.form.inputs if self.form else self.record.values
        steps = [specs[place].steps for place in self.stepped]
        if not (self.looks_up and steps):
            return [cut for own in steps for cut in own]
        depth = 2 ** max(map(len, steps)).bit_length() - 1
        return np.transpose([np.pad(own, (0, depth - len(own)), "edge") for own in steps])


def _own_features(spec: Input) -> int:
    """Those that are not looked up."""
    return spec.width and (not spec.values) + spec.optional
