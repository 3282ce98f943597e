"""A brain's layers and encoding as the arrays that the kernel reads."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy as np

from npcbrain.audit.proof.clauses import ROUNDING, SIGMOID_ERROR
from npcbrain.audit.proof.kernel import layout
from npcbrain.audit.proof.kernel.layout import LANES
from npcbrain.audit.proof.terms import Terms, after
from npcbrain.brain.fields import Doubles, Floats, Indices, float32
from npcbrain.brain.network import Network, activate
from npcbrain.brain.record import Record


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


class NoNet:
    """For clauses that only rules can rule out. It has no units, and bounds nothing."""

    def __init__(self, terms: Terms) -> None:
        self.starts, self.size, self.weights = [0, 0], 0, np.zeros(0, np.float32)
        self.coding, self.cuts = np.zeros((terms.count, 10)), np.zeros((0, 2))
        self.influence = np.zeros(terms.count)  # roughly, of its whole range on the first layer

    def fresh_units(self, boxes: int) -> Floats:
        """[boxes, 4, units]: what the kernel keeps of each box, before it knows anything."""
        first = np.array([-np.inf, np.inf, np.nan, np.nan], np.float32)
        return np.tile(first[:, None], (boxes, 1, self.size))

    def bound(self, sums: Doubles, clauses: Indices, units: Floats, *boxes: Doubles) -> None:
        pass

    def sums(self, states: Floats) -> list[Doubles]:
        return [np.zeros((len(states), 0))]


class Net(NoNet):
    def __init__(self, record: Record, network: Network, terms: Terms, slack: float) -> None:
        """`slack` is a further relative error of the last layer's sums."""
        super().__init__(terms)
        self.record, self.network = record, network
        sizes = [record.layers[0].inputs, *(layer.units for layer in record.layers)]
        self.starts = list(accumulate(map(padded, sizes), initial=0))
        self.size = self.starts[-1]
        self.shape = np.zeros((len(sizes), layout.SHAPE_COLUMNS), np.int64)
        self.shape[:, : layout.WEIGHTS] = np.c_[self.starts[:-1], self.starts[1:], sizes]
        self.alphas = np.array([0, *(float32(layer.alpha or 0) for layer in record.layers)], float)
        self.alphas[-1] = slack
        self.work = np.zeros((layout.WORK_ROWS, self.size))
        matrices: list[Any] = []
        for number, (weights, bias) in enumerate(network.layers, 1):
            for column, matrix in ((layout.WEIGHTS, weights), (layout.TRANSPOSED, weights.T)):
                self.shape[number, column] = sum(map(len, matrices))
                matrices.append(np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % LANES))).ravel())
            kind = record.layers[number - 1].activation
            hidden = number < len(record.layers)
            self.shape[number, layout.KIND] = (
                layout.KINDS.index(kind) if hidden else layout.PASSED_ON
            )
            self.work[layout.BIAS, self.starts[number] :][: len(bias)] = bias
            self.work[layout.LEAST_ERROR, self.starts[number] :][: len(bias)] = (
                1e-30  # for underflow
            )
        self.weights = np.concatenate(matrices).astype(np.float32)
        # An export that has doubles reads an offset from its decimals.
        offsets = np.abs(network.encoder.offset * network.encoder.factor) * 2 * ROUNDING
        self.work[layout.LEAST_ERROR, self.starts[1] :][: sizes[1]] += (
            abs(network.layers[0][0]) @ offsets
        )
        self._lay_coding(terms)

    def _lay_coding(self, terms: Terms) -> None:
        values = self.record.values
        firsts = dict(
            zip((s.name for s in values), accumulate([0, *(s.width for s in values)]), strict=False)
        )
        cuts = [(0.0, 0.0)]
        for coordinate, spec in terms.seen.items():
            first, own = firsts[spec.name], len(spec.values)
            flag = first + (own or 1) if spec.optional else 0
            numbers = map(float32, (spec.min, spec.max, spec.offset, spec.factor))
            self.coding[coordinate] = (
                first,
                spec.width,
                own,
                flag,
                len(cuts),
                len(spec.steps),
                *numbers,
            )
            for cut in map(float32, spec.steps):
                whole = terms.whole[coordinate] and abs(cut) < 1 << 24
                cuts.append((np.ceil(cut) - 1 if whole else after(cut, -np.inf), cut))
            weights = self.network.layers[0][0][:, first : first + spec.width]
            self.influence[coordinate] = np.abs(weights).sum()
        self.cuts = np.array(cuts, float)

    def want(self, units: slice) -> None:
        """Has the kernel bound these of the last layer closely."""
        self.work[layout.WANTED, self.starts[-2] :][units] = 1

    def bound(self, sums: Doubles, clauses: Indices, units: Floats, *boxes: Doubles) -> None:
        """See `bound_boxes`. It may be called from several threads at once."""
        from npcbrain.audit.proof.kernel.bound import bound_boxes, compile_kernel  # loads numba

        compile_kernel()
        stops = int(self.coding[:, layout.FEATURES].sum()) * 2 + 3 * len(self.coding)
        room = (
            self.shape.copy(),
            self.work.copy(),
            np.zeros(self.size, np.int64),
            np.zeros((layout.PATH_ROWS, stops)),
            np.zeros((self.size, len(self.coding))),
            np.zeros((layout.INVERSE + layout.PLAYERS, layout.PLAYERS)),
        )
        room[0][0, [layout.LAST, layout.ROWS]] = len(self.shape) - 1, sums.shape[1]
        fixed = self.alphas, self.weights, self.coding, self.cuts, sums
        bound_boxes(layout.Box(*fixed, *room, *boxes), clauses, units)

    def sums(self, states: Floats) -> list[Doubles]:
        """Each layer's [rows, units]."""
        found, values = [], self.network.encoder.features(states)
        for depth, (weights, bias) in enumerate(self.network.layers):
            found.append(values @ weights.T + bias)
            if depth + 1 < len(self.network.layers):
                values = self.network.activate(depth, found[-1])
        return found

    def axis_ranges(self, units: Floats) -> Doubles:
        """[2, boxes, axes]: the lowest and highest value, from the bounds on their sums."""
        axes, end = getattr(self.record.head, "axes", ()), self.starts[-2] + self.record.head.units
        ends = units[:, :2, end - len(axes) : end].transpose(1, 0, 2).astype(float)
        fields = [(axis.min, axis.max, axis.offset, axis.factor) for axis in axes]
        low, high, offset, factor = np.array(fields, np.float32).astype(float).T
        outward = np.array([-1, 1])[:, None, None]
        if self.record.layers[-1].activation == "sigmoid":
            ends = activate(ends, "sigmoid") + outward * SIGMOID_ERROR
        moved = np.sort(ends.clip(-1e39, 1e39) * factor, axis=0)
        room = 4 * ROUNDING * (abs(moved) + abs(offset)) + 1e-37
        return np.asarray((offset + moved + outward * room).clip(low, high))
