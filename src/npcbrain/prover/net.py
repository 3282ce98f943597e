"""A brain's layers and encoding as the tables that the kernel reads."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from npcbrain.brain.fields import Doubles, Floats, float32
from npcbrain.brain.network import Network
from npcbrain.brain.record import Record
from npcbrain.prover.kernel import layout
from npcbrain.prover.kernel.layout import LANES, MULTIPLIERS, ROUNDING, table
from npcbrain.prover.terms import Terms, after


def padded(matrix: Doubles) -> Doubles:
    """With zeros, until its last dimension is a multiple of LANES."""
    return np.pad(matrix, [(0, 0)] * (matrix.ndim - 1) + [(0, -matrix.shape[-1] % LANES)])


def _aligned(array: Doubles) -> Doubles:
    """A copy that begins on a cache line, so that no load of the kernel's spans two."""
    room = np.empty(array.size + 8)
    copy = room[-room.ctypes.data % 64 // 8 :][: array.size].reshape(array.shape)
    copy[:] = array
    return copy


class Net:
    def __init__(self, record: Record, terms: Terms) -> None:
        self.network = network = Network(record)
        sizes = np.array([record.layers[0].inputs, *(layer.units for layer in record.layers)])
        *starts, self.size = accumulate(sizes + -sizes % LANES, initial=0)
        self.layers, self.units = table(layout.Layer, len(sizes)), table(layout.Unit, self.size)
        layers, units = self.layers, self.units
        layers.start[0], layers.end[0], layers.stop[0] = (
            starts,
            starts + sizes,
            [*starts[1:], self.size],
        )
        matrices = [
            padded(x).ravel() for weights, _ in network.layers for x in (weights, weights.T)
        ]
        places = [*accumulate(map(len, matrices), initial=0)]
        layers.weights[0, 1:], layers.transposed[0, 1:] = places[:-1:2], places[1::2]
        self.weights = _aligned(np.concatenate(matrices)[None, None])
        for start, layer in zip(starts[1:], record.layers, strict=True):
            own = np.s_[0, start : start + layer.units]
            units.bias[own], units.leak[own] = layer.arrays()[1], float32(layer.alpha or 0)
            units.least_error[own] = 1e-30  # for underflow
            if layer.activation in layout.KINDS:
                units.kind[own] = layout.KINDS.index(layer.activation)
        # The last layer passes its sums on as they are.
        units.live[0], layers.live[0] = np.arange(self.size), sizes
        units.slope[own] = units.alpha[own] = 1
        # An export that has doubles reads an offset from its decimals.
        offsets = abs(network.encoder.offset * network.encoder.factor) * 2 * ROUNDING
        units.least_error[0, starts[1] :][: sizes[1]] += abs(network.layers[0][0]) @ offsets

        self.coding = coding = table(layout.Coding, terms.count)
        self.influence = np.zeros(terms.count)  # roughly, of each range on the first layer
        widths = accumulate((spec.width for spec in record.values), initial=0)
        firsts = dict(zip((spec.name for spec in record.values), widths, strict=False))
        steps = [(0.0, 0.0)]
        for c, spec in terms.seen.items():
            first, values = firsts[spec.name], len(spec.values)
            flag = first + (values or 1) if spec.optional else 0
            wholes = first, first + spec.width, values, flag, len(steps), len(spec.steps)
            coding.array[0, : len(wholes), c] = np.array(wholes, np.int64).view(float)
            coding.array[0, len(wholes) :, c] = np.array(
                [spec.min, spec.max, spec.offset, spec.factor], np.float32
            )
            for at in map(float32, spec.steps):
                whole = terms.whole[c] and abs(at) < 1 << 24
                steps.append((np.ceil(at) - 1 if whole else after(at, -np.inf), at))
            self.influence[c] = abs(network.layers[0][0][:, first : first + spec.width]).sum()
        self.steps = np.array(steps).T[None].copy()

    def bound(self, kept: Doubles, sums: Doubles, *boxes: Doubles) -> None:
        """The arguments are the last tables of a `Box`. Several threads may call it at once."""
        from npcbrain.prover.kernel.bound import bound_boxes, compile_kernel  # loads numba

        compile_kernel()
        coordinates = len(self.influence)
        tables = (
            *(self.layers.array.copy(), self.weights, self.coding.array, self.steps),
            _aligned(self.units.array),
            table(layout.Stop, 2 * self.layers.end[0, 0] + 3 * coordinates).array,
            np.zeros((1, self.size, coordinates)),
            table(layout.Multiplier, MULTIPLIERS).array,
            np.zeros((1, MULTIPLIERS, MULTIPLIERS)),
        )
        bound_boxes(
            (*tables, kept, sums, *boxes), len(kept), len(self.network.layers), sums.shape[1]
        )

    def results(self, states: Floats) -> Doubles:
        """[rows, results], before any rule."""
        logits = self.network.logits(states)
        return self.network.head.choose(logits, self.network.scores(logits))

    def sums(self, states: Floats) -> Doubles:
        """[rows, units], as the kernel numbers them."""
        values = self.network.encoder.features(states)
        found = [values]
        for depth, (weights, bias) in enumerate(self.network.layers):
            values = self.network.activate(depth - 1, found[-1]) if depth else values
            found.append(values @ weights.T + bias)
        return np.hstack([padded(each) for each in found])
