"""From a state to the net's features. `inputs.py` says what each value gives."""

from __future__ import annotations

import numpy as np

from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import picks_of
from npcbrain.brain.inputs import Input
from npcbrain.brain.pooling import Layout
from npcbrain.brain.record import Record


def _features(spec: Input) -> list[tuple[str, float, float, float]]:
    """The kind, code, offset and factor of each."""
    own = [("value", float(code), 0.0, 1.0) for code in range(len(spec.values))]
    features = own or [("number", 0, spec.offset, spec.factor)]
    if spec.optional:
        features.append(("present", -np.inf, 0.5, 2.0))
    return features + [("step", cut, 0.5, 2.0) for cut in spec.steps]


class Encoder:
    """Encodes many states at once. Per-feature arrays spare a loop over the inputs.

    With lists, the features that those arrays describe are the first of `pooling.Layout`.
    """

    def __init__(self, record: Record) -> None:
        state, values = record.state, record.values
        self.layout = Layout(record) if record.pools else None
        self.picks = [pick for pick, _ in picks_of(record.head)] if record.lists else []
        self.lists = [(x.items, Encoder(record.item_record(x.items))) for x in record.lists]
        self.derived = [spec.tree for spec in record.derived]
        self.low = np.array([spec.min for spec in values], np.float32)  # [values]
        self.high = np.array([spec.max for spec in values], np.float32)
        self.optional = np.array([spec.optional for spec in values])
        self.categories = np.flatnonzero([bool(spec.values) for spec in state])
        # [state]: what `in_range` leaves out.
        self.unbounded = np.arange(len(state)) >= len(record.inputs)
        self.unbounded[: len(record.inputs)] = [not spec.bounded for spec in record.inputs]

        self.source = np.repeat(np.arange(len(values)), [spec.width for spec in values])
        features = [each for spec in values if spec.width for each in _features(spec)]
        self.kinds = np.array([kind for kind, *_ in features], str)  # [features], as are the rest
        self.one_hot, self.stepped = self.kinds == "value", np.isin(self.kinds, ("present", "step"))
        self.code, offset, factor = np.array([f[1:] for f in features], np.float32).reshape(-1, 3).T
        self.offset, self.factor = offset.astype(np.float64), factor.astype(np.float64)
        # Each input gives its number or its category, and there is nothing else.
        hides = not all(spec.net for spec in values)
        self.plain = not (self.derived or hides or self.unbounded.any() or self.stepped.any())

    @property
    def width(self) -> int:
        """Of a row of features."""
        return self.layout.width if self.layout else len(self.source)

    def values(self, states: Floats) -> Floats:
        """[rows, state] → [rows, values]: the state, and then all that is derived from it."""
        if not self.derived:
            return self._padded(states)
        derived = (tree.evaluate(states) for tree in self.derived)
        return np.column_stack([self._padded(states), *derived])

    def _padded(self, states: Floats) -> Floats:
        """With a sound item in place of each that is not there."""
        for items, own in self.lists:
            states = items.cleared(states, own.low)
        return states

    def broken(self, values: Floats) -> Flags:
        """[rows, values] → [rows]: one is NaN that may not be absent."""
        return np.asarray((np.isnan(values) & ~self.optional).any(axis=1))

    def in_range(self, states: Floats) -> Flags:
        """[rows, state] → [rows]. False where an input of the game is clamped or unknown."""
        size, states = states.shape[1], self._padded(states)
        inside = (states >= self.low[:size]) & (states <= self.high[:size])
        codes = states[:, self.categories]
        inside[:, self.categories] &= codes == np.floor(codes)
        if not self.plain:
            inside |= self.unbounded | (np.isnan(states) & self.optional[:size])
        return np.asarray(inside.all(axis=1))

    def features(self, states: Floats) -> Doubles:
        """[rows, state] → [rows, features]."""
        return self.encode(self.values(states))

    def encode(self, values: Floats) -> Doubles:
        """[rows, values] → [rows, features]."""
        if not self.layout:
            return self._shared(values)
        found = []
        for items, own in self.lists:
            if len(own.source):
                present = items.present(values)
                found.append((present, own.encode(items.of(values)[present])))
        flags = [pick.permitted(values, Node.evaluate) for pick in self.picks]
        return np.asarray(self.layout.row(self._shared(values), found, flags))

    def _shared(self, values: Floats) -> Doubles:
        if len(self.categories) or not self.plain:
            spread = values[:, self.source]
            held = np.clip(spread, self.low[self.source], self.high[self.source])
            held = np.where(self.one_hot, spread == self.code, held)
        else:
            held = np.clip(values, self.low, self.high)
        if self.plain:
            return np.asarray((held - self.offset) * self.factor)
        features = (np.where(self.stepped, held >= self.code, held) - self.offset) * self.factor
        return np.where(np.isnan(spread) & (self.code > -np.inf), 0.0, features)
