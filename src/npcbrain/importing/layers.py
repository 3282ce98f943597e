"""From the sums that decide to a brain's dense layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.brain.limits import MAX_LAYERS, MAX_WEIGHTS
from npcbrain.importing.graph import Graph
from npcbrain.importing.sums import Sum, Unit, Units, alone, as_matrix, total, units_of

_ACTIVATIONS = ("sigmoid", "relu", "swish", "elu", "leaky_relu")
_SOURCES = {"exp": "Exp or Softmax", "choice": "ArgMax", "above": "a comparison"}
_KNOWN = "A brain has dense layers with ReLU, leaky ReLU, ELU, swish, sigmoid or tanh."


class Dense(NamedTuple):
    matrix: Doubles  # [units, inputs + 1], with the bias last
    activation: Any = None  # None in the last layer
    alpha: float | None = None


class Net:
    """`layers` compute `outputs` from the units `features`: inputs, clipped or compared."""

    def __init__(self, graph: Graph, units: Units, outputs: Sequence[Sum]) -> None:
        self.graph, self.units = graph, units
        self.clips = self._input_clips(outputs)  # by the graph's column: its clip's unit
        clips = {number for number, unit in enumerate(units) if unit.kind == "clip"}
        self._inner = np.array(sorted(clips - {*self.clips.values()}), np.int64)
        self._replaced = {number: self._relus(number) for number in self._inner.tolist()}
        self._depths: dict[int, int] = {}
        rows = [self._without_clips(each) for each in outputs]
        # Each comes after its sources, if the ReLUs of a clip take its place.
        places: dict[int, int] = {
            n: clip for clip, x in reversed(self._replaced.items()) for n in x.units.tolist()
        }
        for number in sorted(
            self._behind(rows), key=lambda n: min(n, places[n]) if n in places else n
        ):
            self._depths[number] = self._depth(number)
        deepest = max(self._depths.values(), default=0)
        if deepest >= MAX_LAYERS:
            raise graph.refusal(f"it has more than {MAX_LAYERS} layers, which is the limit")

        self.layers: list[Dense] = []
        kind: tuple[Any, ...] = ()
        for depth in range(deepest, 0, -1):
            read = units_of(rows)
            own = np.array([self._depths[number] == depth for number in read])
            below = self._activation([units[number] for number in read[own]], not own.all())
            # What skips this layer goes through two more units, as f(x) − f(−x) is x (1 + alpha).
            matrix = as_matrix(rows, read)
            carried = matrix[:, :-1][:, ~own] / (1 + sum(below[1:]))
            parts = matrix[:, :-1][:, own], carried, -carried, matrix[:, -1:]
            self._add(Dense(np.hstack(parts), *kind))
            rows = [self._source(number) for number in read[own]]
            rows += [alone(number) * sign for sign in (1, -1) for number in read[~own]]
            kind = below
        self.features = units_of(rows)
        self._add(Dense(as_matrix(rows, self.features), *kind))

    def _add(self, layer: Dense) -> None:
        self.layers.insert(0, layer)
        if not np.isfinite(layer.matrix).all():
            raise self.graph.refusal("a weight is NaN or infinite", "Take an earlier checkpoint.")
        if sum(each.matrix.size for each in self.layers) > MAX_WEIGHTS:
            raise self.graph.refusal(f"it has more than {MAX_WEIGHTS:,} weights, the limit")

    def _behind(self, sums: Sequence[Sum], raw: bool = False) -> list[int]:
        """All units that they depend on; unless `raw`, once the inner clips are replaced."""
        found: set[int] = set()
        while fresh := set(units_of(sums).tolist()) - found:
            found |= fresh
            sums = [x for number in fresh for x in self.units[number].sources]
            sums = sums if raw else [self._without_clips(x) for x in sums]
        return sorted(found)

    def _input_clips(self, outputs: Sequence[Sum]) -> dict[int, int]:
        """Of the inputs that are read through one clip and in no other way."""
        readers: dict[int, set[int]] = {}
        pairs = [(n, self.units[n].sources) for n in self._behind(outputs, raw=True)]
        for number, sums in [(-1, tuple(outputs)), *pairs]:
            read = units_of(sums)
            clips = number >= 0 and self.units[number].kind == "clip" and len(read) == 1
            for column in read[read < self.graph.width].tolist():
                readers.setdefault(column, set()).add(number if clips else -1)
        return {
            column: max(own) for column, own in readers.items() if len(own) == 1 and max(own) > 0
        }

    def _without_clips(self, x: Sum) -> Sum:
        inner = np.isin(x.units, self._inner)
        if not inner.any():
            return x
        pairs = zip(x.units[inner].tolist(), x.weights[inner].tolist(), strict=True)
        return total([x.part(~inner, x.bias), *(self._replaced[n] * weight for n, weight in pairs)])

    def _relus(self, number: int) -> Sum:
        """A clip that is not an input's is the difference of two ReLUs."""
        _, (x,), (low, high), _ = self.units[number]
        if low == -math.inf:
            return self.units.make("relu", x * -1.0 + high) * -1.0 + high
        raised = self.units.make("relu", x - low) + low
        return raised if high == math.inf else raised - self.units.make("relu", x - high)

    def _source(self, number: int) -> Sum:
        return self._without_clips(self.units[number].sources[0])

    def _depth(self, number: int) -> int:
        unit = self.units[number]
        if unit.kind in ("input", "is", "clip"):
            return 0
        if unit.reason in (feed.name for feed in self.graph.of_role("state")):
            raise self.graph.refusal(
                f"it is a recurrent net: it reads its own state from {unit.reason!r}"
            )
        if unit.kind not in _ACTIVATIONS:
            operator = _SOURCES.get(unit.kind, unit.reason)
            raise self.graph.refusal(f"its decision goes through {operator}", _KNOWN)
        return 1 + max(map(self._depths.__getitem__, self._source(number).units.tolist()))

    def _activation(self, own: Sequence[Unit], is_skipped: bool) -> tuple[Any, ...]:
        """The kind, and the alpha if it has one."""
        kinds = sorted({(unit.kind, *unit.numbers) for unit in own})
        names = [" ".join(f"{part:.10}" for part in kind) for kind in kinds]
        if len(kinds) > 1:
            raise self.graph.refusal(f"one layer has both {names[0]} and {names[1]}")
        if is_skipped and kinds[0][0] in ("sigmoid", "elu"):
            name = "tanh or sigmoid" if kinds[0][0] == "sigmoid" else "ELU"
            raise self.graph.refusal(f"a connection skips a layer of {name}")
        return kinds[0]
