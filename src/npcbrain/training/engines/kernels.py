"""The compiled loops of the fused engine and of PPO. Autograd is their reference.

All weights lie in one flat array. A layer is [padded inputs][padded units] and then its bias, with
both sizes padded by zeros to whole vectors, so the inner loops run across units with no remainder.
`layout` has a row per layer, with the columns named below.

`net` is `FlatNet.arrays`: the weights, their gradient, the optimizer's two moments, each layer's
values [tall, padded units] one after the other, their deltas, and room for one layer's weights.

`table` is (features [rows, inputs], targets [kinds, padded units], which [rows] into targets,
row weights [rows], gains [2, padded units] for targets of 0 and of 1, and the head's sections
[sections, 3]: an activation, its first unit and its end). `order` is [epochs, rows].
"""

from typing import Any

import numpy as np

from npcbrain.brain.learning import GLVQ_EPSILON
from npcbrain.brain.pooling import BARRED
from npcbrain.training.engines.simd import (
    LANES,
    WHOLE_REGISTERS,
    at,
    exp,
    fma,
    kernel,
    load,
    maximum,
    part,
    pointer,
    prefetch,
    sigmoid,
    splat,
    sqrt,
    store,
    total,
    where_positive,
)

INPUTS, UNITS, WIDE_INPUTS, WIDE_UNITS, WEIGHTS, BIAS, VALUES = range(7)
LINEAR, SIGMOID, RELU, SOFTMAX, MIXED, TANH, CLAMPED = range(7)
END = 1 - 1e-6  # From here on, a clamped axis's target is at its end, but for rounding.
# Rows per tile of a product: enough independent sums to keep the multipliers busy, and few enough
# to stay in registers.
TILE = 8 if WHOLE_REGISTERS else 4
L1_SMOOTHING = 1e-4  # |w| is rounded off within this distance of 0
BETA2, EPSILON = 0.999, 1e-8  # of Adam, whose first beta is `train.momentum`
_AHEAD = 8  # rows are fetched this far ahead, since a shuffled table does not fit in the cache


@kernel
def shuffle(order: Any, key: Any, first_epoch: int, rows: Any) -> None:
    """Fills each line of `order` with `rows`, in an order that `key` and its epoch fix."""
    for epoch in range(order.shape[0]):
        state = key + np.uint64(first_epoch + epoch) * np.uint64(0xD1342543DE82EF95)
        for i in range(order.shape[1]):
            state += np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            j = ((bits >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
            order[epoch, i] = order[epoch, j]
            order[epoch, j] = rows[i]


@part
def _activate(sums: Any, activation: int) -> Any:
    if activation == SIGMOID:
        return sigmoid(sums)
    if activation == TANH:
        return fma(sigmoid(sums + sums), splat(2.0), splat(-1.0))
    return maximum(sums, splat(0.0)) if activation == RELU else sums


@part
def _slope(delta: Any, value: Any, activation: int) -> Any:
    if activation == SIGMOID:
        return delta * (value - value * value)
    if activation == TANH:
        return delta - delta * value * value
    return where_positive(value, delta) if activation == RELU else delta


@part
def _sums(x: Any, weights: Any, bias: Any, inputs: int, wide: int) -> Any:
    """One vector of units, in four partial sums that do not wait for each other."""
    a, b, c, d = bias, splat(0.0), splat(0.0), splat(0.0)
    i = 0
    while i + 4 <= inputs:
        a = fma(splat(x[i]), load(weights, i * wide), a)
        b = fma(splat(x[i + 1]), load(weights, (i + 1) * wide), b)
        c = fma(splat(x[i + 2]), load(weights, (i + 2) * wide), c)
        d = fma(splat(x[i + 3]), load(weights, (i + 3) * wide), d)
        i += 4
    while i < inputs:
        a = fma(splat(x[i]), load(weights, i * wide), a)
        i += 1
    return (a + b) + (c + d)


@part
def _softmax(values: Any, units: int, wide: int) -> None:
    top = values[0]
    for j in range(1, units):
        top = max(top, values[j])
    summed = splat(0.0)
    for j in range(0, wide, LANES):
        powers = exp(load(values, j) - splat(top))  # The padding's bias is hugely negative.
        store(values, j, powers)
        summed = summed + powers
    share = splat(np.float32(1.0) / total(summed))
    for j in range(0, wide, LANES):
        store(values, j, load(values, j) * share)


@part
def mixed(values: Any, wanted: Any, sections: Any) -> None:
    """A group's softmax is scaled to the sum of its targets, which is that group's weight."""
    for section in range(sections.shape[0]):
        activation, first, end = sections[section, 0], sections[section, 1], sections[section, 2]
        if activation == SIGMOID:
            for j in range(first, end):
                values[j] = 0.5 + 0.5 * np.tanh(0.5 * values[j])
        elif activation == CLAMPED:
            for j in range(first, end):
                if abs(wanted[j]) > END and values[j] * wanted[j] > 1:
                    values[j] = wanted[j]
        elif activation == SOFTMAX:
            top, summed, weight = values[first], 0.0, 0.0
            for j in range(first, end):
                top = max(top, values[j])
            for j in range(first, end):
                values[j] = np.exp(values[j] - top) if values[j] > BARRED / 2 else 0.0
                summed, weight = summed + values[j], weight + wanted[j]
            for j in range(first, end):
                values[j] *= weight / summed


@part
def output_delta(
    delta: Any, values: Any, wanted: Any, gains: Any, wide: int, scale: float, slope: int
) -> None:
    for j in range(0, wide, LANES):
        target, value, off = load(wanted, j), load(values, j), load(gains, j)
        gain = fma(target, load(gains, wide + j) - off, off) * splat(scale)
        store(delta, j, _slope((target - value) * gain, value, slope))


@part
def _fetch(rows: Any, row: int, inputs: int) -> None:
    for i in range(0, inputs + LANES - 1, LANES):
        prefetch(at(rows, row * inputs + i))


@kernel
def by_example(net: Any, layout: Any, kinds: Any, table: Any, order: Any, rates: Any) -> None:
    """The classic delta rule: an update after each example."""
    features, targets, which, row_weights, gains, sections = table
    hidden, output, output_slope = kinds
    rows, w, values, deltas = pointer(features), pointer(net[0]), pointer(net[3]), pointer(net[4])
    last = layout.shape[0] - 1
    count, width = order.shape[1], features.shape[1]
    far = features.size > 1 << 18
    for epoch in range(order.shape[0]):
        for step in range(count):
            row = order[epoch, step]
            if far and step + _AHEAD < count:
                _fetch(rows, order[epoch, step + _AHEAD], width)
            x = at(rows, row * width)
            for layer in range(last + 1):
                wide, out = layout[layer, WIDE_UNITS], at(values, layout[layer, VALUES])
                activation = output if layer == last else hidden
                for j in range(0, wide, LANES):
                    bias = load(w, layout[layer, BIAS] + j)
                    sums = _sums(
                        x, at(w, layout[layer, WEIGHTS] + j), bias, layout[layer, INPUTS], wide
                    )
                    store(out, j, _activate(sums, activation))
                x = out
            wide = layout[last, WIDE_UNITS]
            if output == SOFTMAX:
                _softmax(x, layout[last, UNITS], wide)
            wanted = at(pointer(targets), which[row] * wide)
            if output == MIXED:
                mixed(x, wanted, sections)
            scale = rates[epoch] * row_weights[row]  # The deltas carry the learning rate.
            delta = at(deltas, layout[last, VALUES])
            output_delta(delta, x, wanted, pointer(gains), wide, scale, output_slope)

            for layer in range(last, -1, -1):
                inputs, wide = layout[layer, INPUTS], layout[layer, WIDE_UNITS]
                weights, bias_at = at(w, layout[layer, WEIGHTS]), at(w, layout[layer, BIAS])
                delta = at(deltas, layout[layer, VALUES])
                x = at(rows, row * width)
                if layer:
                    x = at(values, layout[layer - 1, VALUES])
                    below = at(deltas, layout[layer - 1, VALUES])
                    for i in range(inputs):  # through the weights as they were before this update
                        passed = load(weights, i * wide) * load(delta, 0)
                        for j in range(LANES, wide, LANES):
                            passed = fma(load(weights, i * wide + j), load(delta, j), passed)
                        below[i] = total(passed)
                    for i in range(0, inputs, LANES):
                        store(below, i, _slope(load(below, i), load(x, i), hidden))
                for j in range(0, wide, LANES):
                    change = load(delta, j)
                    store(bias_at, j, load(bias_at, j) + change)
                    for i in range(inputs):
                        place = i * wide + j
                        store(weights, place, fma(splat(x[i]), change, load(weights, place)))


@part
def _product(out: Any, a: Any, down: int, along: int, b: Any, shape: Any) -> None:
    """out[m, n] = Σ a[m * down + k * along] * b[k, n], for whole tiles of m and vectors of n."""
    rows, depth, wide = shape
    for m in range(0, rows, TILE):
        for n in range(0, wide, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
            for k in range(depth):
                column, line = at(a, m * down + k * along), load(b, k * wide + n)
                s0 = fma(splat(column[0]), line, s0)
                s1 = fma(splat(column[down]), line, s1)
                s2 = fma(splat(column[2 * down]), line, s2)
                s3 = fma(splat(column[3 * down]), line, s3)
                if TILE == 8:
                    s4 = fma(splat(column[4 * down]), line, s4)
                    s5 = fma(splat(column[5 * down]), line, s5)
                    s6 = fma(splat(column[6 * down]), line, s6)
                    s7 = fma(splat(column[7 * down]), line, s7)
            corner = at(out, m * wide + n)
            store(corner, 0, s0)
            store(corner, wide, s1)
            store(corner, 2 * wide, s2)
            store(corner, 3 * wide, s3)
            if TILE == 8:
                store(corner, 4 * wide, s4)
                store(corner, 5 * wide, s5)
                store(corner, 6 * wide, s6)
                store(corner, 7 * wide, s7)


@part
def pass_forward(
    net: Any, layout: Any, hidden: int, output: int, x: Any, count: int, tall: int
) -> None:
    """`x` points to [count rounded up to whole tiles, padded inputs]."""
    w, values, last = pointer(net[0]), pointer(net[3]), layout.shape[0] - 1
    for layer in range(last + 1):
        wide, out = layout[layer, WIDE_UNITS], at(values, tall * layout[layer, VALUES])
        shape = (count, layout[layer, INPUTS], wide)
        _product(out, x, layout[layer, WIDE_INPUTS], 1, at(w, layout[layer, WEIGHTS]), shape)
        activation = output if layer == last else hidden
        for j in range(0, wide, LANES):
            bias = load(w, layout[layer, BIAS] + j)
            for place in range(j, count * wide, wide):
                store(out, place, _activate(load(out, place) + bias, activation))
        x = out


@part
def pass_down(net: Any, layout: Any, layer: int, delta: Any, below: Any, count: int) -> None:
    """From a layer's deltas to the slopes by its inputs."""
    weights, spare = at(pointer(net[0]), layout[layer, WEIGHTS]), pointer(net[5])
    across, units, wide = (
        layout[layer, WIDE_INPUTS],
        layout[layer, UNITS],
        layout[layer, WIDE_UNITS],
    )
    for block in range(0, across, LANES):  # transposed in blocks, for the cache
        for j in range(units):
            for i in range(LANES):
                spare[j * across + block + i] = weights[(block + i) * wide + j]
    _product(below, delta, wide, 1, spare, (count, units, across))


@part
def pass_back(net: Any, layout: Any, hidden: int, first: Any, count: int, tall: int) -> None:
    """From the last layer's deltas to the gradient. `first` is the `x` of `pass_forward`."""
    gradient, values, deltas = pointer(net[1]), pointer(net[3]), pointer(net[4])
    for layer in range(layout.shape[0] - 1, -1, -1):
        across, wide = layout[layer, WIDE_INPUTS], layout[layer, WIDE_UNITS]
        inputs, x, delta = layout[layer, INPUTS], first, at(deltas, tall * layout[layer, VALUES])
        if layer:
            x = at(values, tall * layout[layer - 1, VALUES])
            below = at(deltas, tall * layout[layer - 1, VALUES])
            pass_down(net, layout, layer, delta, below, count)
            for place in range(0, count * across, LANES):
                store(below, place, _slope(load(below, place), load(x, place), hidden))
        _product(at(gradient, layout[layer, WEIGHTS]), x, 1, across, delta, (inputs, count, wide))
        for j in range(0, wide, LANES):
            summed = splat(0.0)
            for place in range(j, count * wide, wide):
                summed = summed + load(delta, place)
            store(gradient, layout[layer, BIAS] + j, summed)


@part
def _span(net: Any, layout: Any, number: int) -> tuple[int, int]:
    """The ends of a layer's weights, or at an odd number of its bias, which the extra weights
    follow. Padded inputs are left out: their gradient may hold anything."""
    layer = number // 2
    if number % 2:
        is_last = layer == layout.shape[0] - 1
        return layout[layer, BIAS], len(net[0]) if is_last else layout[layer + 1, WEIGHTS]
    start = layout[layer, WEIGHTS]
    return start, start + layout[layer, INPUTS] * layout[layer, WIDE_UNITS]


@part
def descend_step(
    net: Any, layout: Any, optimizer: Any, rate: float, updates: int, firsts: Any
) -> None:
    """Clipping, and one step of `torch.optim.SGD`, with the L1 penalty's slope added to the
    gradient of the layers `firsts`. With an epsilon it is `Adam`, whose steps `updates` counts
    from 1."""
    momentum, decay, l1, clip, epsilon = optimizer
    w, gradients, velocity = pointer(net[0]), pointer(net[1]), pointer(net[2])
    squares, summed = at(velocity, len(net[0])), splat(0.0)
    for number in range(2 * layout.shape[0]):
        start, end = _span(net, layout, number)
        for i in range(start, end, LANES):
            summed = fma(load(gradients, i), load(gradients, i), summed)
    length = np.sqrt(total(summed))
    shrink, unbias = splat(clip / length if length > clip else 1.0), splat(1.0)
    if epsilon:  # The velocity sums the gradients, where Adam's first moment averages them.
        rate = rate * (1 - momentum) / (1 - np.float64(momentum) ** updates)
        unbias = splat(1 / (1 - BETA2**updates))
    for number in range(2 * layout.shape[0]):
        start, end = _span(net, layout, number)
        own_decay = splat(0.0 if number % 2 else decay)
        is_sparse = l1 and not number % 2 and number // 2 in firsts
        for i in range(start, end, LANES):
            weight = load(w, i)
            gradient = weight * own_decay + load(gradients, i) * shrink
            if is_sparse:
                size = maximum(maximum(weight, splat(0.0) - weight), splat(L1_SMOOTHING))
                gradient = fma(weight / size, splat(l1), gradient)
            speed = fma(load(velocity, i), splat(momentum), gradient)
            store(velocity, i, speed)
            if epsilon:
                fresh = gradient * gradient * splat(1 - BETA2)
                square = fma(load(squares, i), splat(BETA2), fresh)
                store(squares, i, square)
                speed = speed / (sqrt(square * unbias) + splat(epsilon))
            store(w, i, fma(speed, splat(-rate), weight))


@kernel
def forward(net: Any, layout: Any, hidden: int, rows: Any, tall: int) -> None:
    pass_forward(net, layout, hidden, LINEAR, pointer(rows), len(rows), tall)


@kernel
def backward(net: Any, layout: Any, hidden: int, rows: Any, tall: int) -> None:
    pass_back(net, layout, hidden, pointer(rows), len(rows), tall)


@kernel
def descend(net: Any, layout: Any, optimizer: Any, rate: float, updates: int) -> None:
    descend_step(net, layout, optimizer, rate, updates, range(1))


@kernel
def by_batch(
    net: Any, layout: Any, kinds: Any, table: Any, order: Any, rates: Any, batches: Any
) -> None:
    """Mini-batches. `batches` is (room for one [tall, padded inputs], its size, the optimizer as
    `descend_step` has it, and the updates made so far)."""
    features, targets, which, row_weights, gains, sections = table
    hidden, output, output_slope = kinds
    batch, size, optimizer, updates = batches
    rows, x, tall, width = pointer(features), pointer(batch), len(batch), features.shape[1]
    last = layout.shape[0] - 1
    wide, place = layout[last, WIDE_UNITS], tall * layout[last, VALUES]
    values, deltas = at(pointer(net[3]), place), at(pointer(net[4]), place)
    for epoch in range(order.shape[0]):
        for start in range(0, order.shape[1], size):
            count = min(size, order.shape[1] - start)
            for m in range(count):
                source, copy = at(rows, order[epoch, start + m] * width), at(x, m * batch.shape[1])
                for i in range(width):
                    copy[i] = source[i]
                if start + size + m < order.shape[1]:
                    _fetch(rows, order[epoch, start + size + m], width)
            pass_forward(net, layout, hidden, output, x, count, tall)
            for m in range(count):
                row, own = order[epoch, start + m], at(values, m * wide)
                wanted = at(pointer(targets), which[row] * wide)
                if output == SOFTMAX:
                    _softmax(own, layout[last, UNITS], wide)
                if output == MIXED:
                    mixed(own, wanted, sections)
                scale, delta = -row_weights[row] / np.float32(count), at(deltas, m * wide)
                output_delta(delta, own, wanted, pointer(gains), wide, scale, output_slope)
            pass_back(net, layout, hidden, x, count, tall)
            updates += 1
            descend_step(net, layout, optimizer, rates[epoch], updates, range(1))


@part
def _best(sums: Any, start: int, stop: int, best: int) -> int:
    """The first unit with the largest sum, among a range and `best` (-1 for none)."""
    top = sums[best] if best >= 0 else np.float32(-np.inf)
    for unit in range(start, stop):
        if sums[unit] > top or best < 0:
            best, top = unit, sums[unit]
    return best


@kernel
def compete(net: Any, layout: Any, rule: Any, table: Any, order: Any, rates: Any) -> None:
    """Winner-take-all with one unit per action, and GLVQ with several."""
    features, _, which, row_weights, _, _ = table
    per_action, margin, steepness = rule
    inputs, units, wide = layout[0, INPUTS], layout[0, UNITS], layout[0, WIDE_UNITS]
    w, sums = pointer(net[0]), pointer(net[3])
    bias = at(w, layout[0, BIAS])
    for epoch in range(order.shape[0]):
        for step in range(order.shape[1]):
            row = order[epoch, step]
            if step + _AHEAD < order.shape[1]:
                _fetch(pointer(features), order[epoch, step + _AHEAD], inputs)
            x = at(pointer(features), row * inputs)
            for j in range(0, wide, LANES):
                store(sums, j, _sums(x, at(w, j), load(bias, j), inputs, wide))
            own = which[row] * per_action
            good = _best(sums, own, own + per_action, -1)
            bad = _best(sums, own + per_action, units, _best(sums, 0, own, -1))
            rate = rates[epoch] * row_weights[row]
            if per_action == 1:
                if margin + sums[bad] - sums[good] >= 0:
                    for i in range(inputs):
                        w[i * wide + good] += rate * x[i]
                        w[i * wide + bad] -= rate * x[i]
                    bias[good] += rate
                    bias[bad] -= rate
                continue
            near = far = 0.0
            for i in range(inputs):
                near += (x[i] - w[i * wide + good]) ** 2
                far += (x[i] - w[i * wide + bad]) ** 2
            both = near + far + GLVQ_EPSILON
            s = 1 / (1 + np.exp(-steepness * (near - far) / both))
            for unit, distance in ((good, far), (bad, -near)):
                pull, length = rate * 4 * s * (1 - s) * distance / both, 0.0
                for i in range(inputs):
                    w[i * wide + unit] += pull * (x[i] - w[i * wide + unit])
                    length += w[i * wide + unit] ** 2
                bias[unit] = -0.5 * length
