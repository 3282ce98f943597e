"""The scale and range of each value, which follow all that play has shown so far."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Doubles, Flags, Floats, shortest
from npcbrain.brain.inputs import NEVER, Input
from npcbrain.brain.limits import MAX_COLUMNS
from npcbrain.brain.record import Record
from npcbrain.tasks.scaling import FLAT, REACH, fine_copy, may_have_copies

_COUNT, _MEAN, _SQUARES, _LOW, _HIGH = range(5)


def with_added_values(record: Record, added: Sequence[Input]) -> Record:
    """They are derived, and have no weight."""
    first, width = record.layers[0], sum(spec.width for spec in added)
    first = first.model_copy(
        update={"weights": tuple(row + (0.0,) * width for row in first.weights)}
    )
    wider = record.with_values([*record.values, *added])
    return wider.model_copy(update={"layers": (first, *record.layers[1:])})


class Scales:
    """The values that are `fixed` keep the record's. A range that is not `declared` grows to hold
    all that is seen."""

    def __init__(self, record: Record, fixed: Flags) -> None:
        self.record = record
        self.fixed = np.pad(fixed, (0, len(record.values) - len(fixed)))  # for its fine copies
        self.seen = np.zeros((5, len(record.values)))
        self.seen[_LOW], self.seen[_HIGH] = np.inf, -np.inf

    def _values(self, states: Floats) -> Doubles:
        """[rows, values], with NaN for what is absent."""
        encoder, specs = Encoder(self.record), self.record.values
        values = encoder.values(states).astype(np.float64)
        declared = [spec.declared for spec in specs]
        values = np.where(declared, values.clip(encoder.low, encoder.high), values)
        # Infinity and FLT_MAX count as a value well past the others; `never` not at all.
        endless = np.abs(values) >= NEVER
        for place in np.flatnonzero(endless.any(axis=0)):
            column, far = values[:, place], endless[:, place]
            usual = column[np.abs(column) < NEVER]
            if specs[place].is_timer or not len(usual):
                column[far] = np.nan
            else:
                room = np.ptp(usual) / 2 or 1
                column[far] = column[far].clip(usual.min() - room, usual.max() + room)
        return values

    def observe(self, states: Floats) -> None:
        """A field counts once for each item that is there."""
        values, seen = self._values(states), self.seen
        given, inputs = len(self.record.given), len(self.record.inputs)
        for own in (slice(given), slice(inputs, None)):
            self._count(seen[:, own], values[:, own])
        for items in (each.items for each in self.record.lists):
            there = items.of(values)[items.present(states)]
            self._count(seen[:, items.first : items.fields.stop], there)

    @staticmethod
    def _count(seen: Doubles, values: Doubles) -> None:
        known = ~np.isnan(values)
        count = known.sum(axis=0)
        mean = np.sum(values, axis=0, where=known) / np.maximum(count, 1)
        share, gap = count / np.maximum(seen[_COUNT] + count, 1), mean - seen[_MEAN]
        seen[_SQUARES] += np.sum((values - mean) ** 2, axis=0, where=known)
        seen[_SQUARES] += gap**2 * seen[_COUNT] * share
        seen[_COUNT] += count
        seen[_MEAN] += gap * share
        seen[_LOW] = np.minimum(seen[_LOW], np.min(values, axis=0, where=known, initial=np.inf))
        seen[_HIGH] = np.maximum(seen[_HIGH], np.max(values, axis=0, where=known, initial=-np.inf))

    def flattened_by(self, states: Floats) -> list[int]:
        """The values that go so far out in these states that all earlier ones would look alike."""
        values, (count, _, squares, low, high) = self._values(states), self.seen
        reached = np.fmax.reduce([high, *np.fmax.reduce(values, keepdims=True)])
        reached -= np.fmin.reduce([low, *np.fmin.reduce(values, keepdims=True)])
        deviation = np.maximum(np.sqrt(squares / np.maximum(count, 1)), (high - low) / REACH)
        far = (deviation > 0) & (reached / REACH > FLAT * deviation) & ~self.fixed
        places = [n for n in np.flatnonzero(far).tolist() if may_have_copies(self.record.values[n])]
        return places[: MAX_COLUMNS - len(self.fixed)]

    def add_copy(self, place: int) -> None:
        """A fine copy takes over the scale that the value has had so far."""
        specs, (low, high) = self.record.values, self.seen[_LOW:, place]
        window = low - (high - low), high + (high - low)
        self.record = with_added_values(self.record, [fine_copy(specs, place, window)])
        self.fixed = np.append(self.fixed, False)
        self.seen = np.column_stack([self.seen, self.seen[:, place]])

    def scaled(self) -> Record:
        columns = zip(self.record.values, self.fixed, self.seen.T, strict=True)
        return self.record.with_values(
            [
                spec if kept or spec.values or spec.item else _scaled(spec, *seen)
                for spec, kept, seen in columns
            ]
        )


def _scaled(
    spec: Input, count: float, mean: float, squares: float, low: float, high: float
) -> Input:
    fields: dict[str, Any] = {"factor": 0.0}
    if spec.type == "bool":
        fields = {"offset": 0.5, "factor": 2.0}
    elif count and spec.is_timer and not spec.declared:
        # `never` is the top of its range, so that must stay where the net learned it.
        fields = {"offset": spec.max / 2, "factor": 2 / spec.max}
    elif count:
        deviation = max((squares / count) ** 0.5, (high - low) / REACH)
        fields = {"offset": mean, "factor": 1 / max(deviation or abs(mean) or 1, 1e-30)}
        if spec.min < spec.max:  # the game's own bounds, or both sides of the rules about it
            low, high = min(low, spec.min), max(high, spec.max)
        if not spec.declared:
            fields |= {"min": low, "max": high}
    return spec.model_copy(update={key: shortest(value) for key, value in fields.items()})
