"""The GPU's loops, in Triton: one block of threads per net. Autograd is their reference.

Each net's weights lie in one line of `weights`, by `fused.Packing`, padded with zeros to whole
tiles. `order` is [nets, epochs, most rows], `counts` [nets] the rows that each has, and `rates`
[nets, epochs]. A launch learns the rows from `first` to `end` of each epoch.

`features` and `targets` are padded too. `head` is [4, OUTPUTS]: a unit's gains at targets of 0 and
of 1, its kind (below; from 0 on, its softmax group), and whether its delta takes the slope.

What the interpreter cannot show:
- It runs a block as one thread. A GPU needs a barrier between a store and another thread's load,
  and between a load and another thread's store.
- Offsets that grow with the nets or the table must be 64 bits wide.
- `tl.dot` rounds to ten bits unless it is told otherwise.
- A kernel is compiled anew for an integer that is 1 or a multiple of 16, unless that is listed.
"""

import math

import triton
import triton.language as tl

from npcbrain.training.engines import kernels

LINEAR, SIGMOID = tl.constexpr(-2), tl.constexpr(-1)
ROWS = tl.constexpr(32)  # of a batch, at one time
LINES = tl.constexpr(32)  # that a block shuffles: one for each thread of its one warp
_UNITS, _ACROSS = tl.constexpr(kernels.UNITS), tl.constexpr(kernels.WIDE_INPUTS)
_WIDE, _WEIGHTS = tl.constexpr(kernels.WIDE_UNITS), tl.constexpr(kernels.WEIGHTS)
_VALUES, _COLUMNS = tl.constexpr(kernels.VALUES), tl.constexpr(7)
_L1_SMOOTHING = tl.constexpr(kernels.L1_SMOOTHING)
_BETA2, _EPSILON = tl.constexpr(kernels.BETA2), tl.constexpr(kernels.EPSILON)
_LOG_BETA2 = tl.constexpr(math.log(kernels.BETA2))
_COUNTS = ["epochs", "most_rows", "first", "end", "size", "groups", "relu"]


@triton.jit(do_not_specialize=["lines", "epochs", "most_rows", "first_epoch"])
def shuffle(order, keys, rows, starts, counts, lines, epochs, most_rows, first_epoch):
    """`kernels.shuffle` for every net and epoch. A net's rows begin at `rows[starts[net]]`."""
    line = tl.program_id(0).to(tl.int64) * LINES + tl.arange(0, LINES)
    net = tl.minimum(line, lines - 1) // epochs
    count = tl.where(line < lines, tl.load(counts + net), 0)
    source, own = rows + tl.load(starts + net), order + line * most_rows
    epoch = (line % epochs + first_epoch).to(tl.uint64)
    state = tl.load(keys + net).to(tl.uint64) + epoch * 0xD1342543DE82EF95
    place = tl.zeros([LINES], tl.uint64)
    for i in range(most_rows):
        state += 0x9E3779B97F4A7C15
        place += 1
        bits = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
        j = (((bits >> 32) * place) >> 32).to(tl.int64)
        tl.store(own + i, tl.load(own + j, mask=j < tl.minimum(i, count), other=0), mask=i < count)
        tl.store(own + j, tl.load(source + i, mask=i < count), mask=i < count)


@triton.jit
def _activate(sums, relu, used):
    """A padded unit must give 0, or the padding behind it would learn."""
    return tl.where(used, tl.where(relu != 0, tl.maximum(sums, 0.0), tl.sigmoid(sums)), 0.0)


@triton.jit
def _slope(delta, value, relu):
    return tl.where(relu != 0, tl.where(value > 0, delta, 0.0), delta * (value - value * value))


@triton.jit
def _output_delta(sums, wanted, off, on, kind, sloped, groups):
    """[…, OUTPUTS]. A group's softmax is scaled to the sum of its targets, which is its weight."""
    values = tl.where(kind == SIGMOID, tl.sigmoid(sums), sums)
    for group in range(groups):
        own = kind == group
        top = tl.max(tl.where(own, sums, -float("inf")), -1, keep_dims=True)
        powers = tl.exp(tl.where(own, sums - top, -float("inf")))
        weight = tl.sum(tl.where(own, wanted, 0.0), -1, keep_dims=True)
        values = tl.where(own, powers * (weight / tl.sum(powers, -1, keep_dims=True)), values)
    delta = (wanted - values) * (off + wanted * (on - off))
    return tl.where(sloped != 0, delta * (values - values * values), delta)


@triton.jit(do_not_specialize=[*_COUNTS, "units"])
def by_example(
    weights, features, targets, which, row_weights, head, order, counts, rates,
    epochs, most_rows, first, end, size, groups, relu, units,
    INPUTS: tl.constexpr, HIDDEN: tl.constexpr, OUTPUTS: tl.constexpr,
):  # fmt: skip
    """The classic delta rule for one hidden layer, with all weights in registers."""
    net = tl.program_id(0).to(tl.int64)
    i, j, k = tl.arange(0, INPUTS), tl.arange(0, HIDDEN), tl.arange(0, OUTPUTS)
    lower = weights + net * size
    upper = lower + (INPUTS + 1) * HIDDEN
    w1_at, b1_at = lower + i[:, None] * HIDDEN + j[None, :], lower + INPUTS * HIDDEN + j
    w2_at, b2_at = upper + j[None, :] * OUTPUTS + k[:, None], upper + HIDDEN * OUTPUTS + k
    w1, b1, w2, b2 = tl.load(w1_at), tl.load(b1_at), tl.load(w2_at), tl.load(b2_at)
    off, on = tl.load(head + k), tl.load(head + OUTPUTS + k)
    kind, sloped = tl.load(head + 2 * OUTPUTS + k), tl.load(head + 3 * OUTPUTS + k)
    stop = tl.minimum(end, tl.load(counts + net))
    for epoch in range(epochs):
        line, rate = (
            order + (net * epochs + epoch) * most_rows,
            tl.load(rates + net * epochs + epoch),
        )
        for step in range(first, stop):
            row = tl.load(line + step).to(tl.int64)
            x = tl.load(features + row * INPUTS + i)[:, None]
            wanted = tl.load(targets + tl.load(which + row).to(tl.int64) * OUTPUTS + k)
            scale = rate * tl.load(row_weights + row)  # The deltas carry the learning rate.
            hidden = _activate(tl.sum(w1 * x, 0) + b1, relu, j < units)
            sums = tl.sum(w2 * hidden[None, :], 1) + b2
            delta = _output_delta(sums, wanted, off, on, kind, sloped, groups) * scale
            below = _slope(tl.sum(w2 * delta[:, None], 0), hidden, relu)
            w2 += delta[:, None] * hidden[None, :]
            b2 += delta
            w1 += x * below[None, :]
            b1 += below
    tl.debug_barrier()
    tl.store(w1_at, w1)
    tl.store(b1_at, b1)
    tl.store(w2_at, w2)
    tl.store(b2_at, b2)


@triton.jit
def _dot(a, b, sums):
    """Three products on the tensor cores keep about 21 of a float's 24 bits. The exact form reads
    shared memory four times as often, and a transposed tile from a single bank."""
    return tl.dot(a, b, sums, input_precision="tf32x3")


@triton.jit
def _layer(layout, layer, TILE: tl.constexpr):
    """Its padded inputs and units, and where its weights and its values begin, in whole tiles."""
    own = layout + layer * _COLUMNS
    across, wide = tl.load(own + _ACROSS) // TILE * TILE, tl.load(own + _WIDE) // TILE * TILE
    return (
        across,
        wide,
        tl.load(own + _WEIGHTS) // TILE * TILE,
        tl.load(own + _VALUES) // TILE * TILE,
    )


@triton.jit
def _descend(
    w, velocity, squares, downhill, places, rate, momentum, decay, l1, shrink, unbias,
    SHARED: tl.constexpr,
):  # fmt: skip
    """As `kernels._descend`."""
    weight = tl.load(w + places)
    gradient = weight * decay - tl.load(downhill + places) * shrink
    gradient += l1 * tl.minimum(tl.maximum(weight * (1 / _L1_SMOOTHING), -1.0), 1.0)
    speed = tl.load(velocity + places) * momentum + gradient
    square = tl.load(squares + places) * _BETA2 + gradient * gradient * (1 - _BETA2)
    if SHARED:  # There are more threads than places, so several hold each.
        tl.debug_barrier()
    tl.store(velocity + places, speed)
    tl.store(squares + places, square)
    if unbias > 0:
        speed = speed / (tl.sqrt(square * unbias) + _EPSILON)
    tl.store(w + places, weight - rate * speed)


@triton.jit(do_not_specialize=[*_COUNTS, "layers", "all_units", "batch", "adam", "first_epoch"])
def by_batch(
    weights, features, targets, which, row_weights, head, order, counts, rates,
    epochs, most_rows, first, end, size, groups, relu,
    layout, layers, all_units, batch, velocities, mean_squares, gradients, scratch, sgd,
    adam, first_epoch,
    TILE: tl.constexpr, OUTPUTS: tl.constexpr,
):  # fmt: skip
    """Mini-batches for any layers, with clipping, momentum, weight decay and an L1 penalty.

    Sizes are arguments, so a search compiles nothing for each shape. The weights pass through the
    block's cache a tile at a time. `velocities`, Adam's `mean_squares` and `gradients` are like
    `weights`, `sgd` is [nets, 4], and `scratch` [nets, 2, ROWS, all_units] holds the values, from
    the features on, and their deltas.
    """
    net = tl.program_id(0).to(tl.int64)
    size, all_units = size // TILE * TILE, all_units // TILE * TILE  # so that loads can be wide
    w, velocity, downhill = weights + net * size, velocities + net * size, gradients + net * size
    second = mean_squares + net * size
    m, t, k = tl.arange(0, ROWS), tl.arange(0, TILE), tl.arange(0, OUTPUTS)[None, :]
    values = scratch + net * 2 * ROWS * all_units
    deltas = values + ROWS * all_units
    tile = m[:, None] * all_units + t[None, :]  # [ROWS, TILE] of the values or the deltas
    width = _layer(layout, 0, TILE)[0]
    momentum, decay = tl.load(sgd + net * 4), tl.load(sgd + net * 4 + 1)
    l1, clip = tl.load(sgd + net * 4 + 2), tl.load(sgd + net * 4 + 3)
    stop = tl.minimum(end, tl.load(counts + net))
    for epoch in range(epochs):
        line, rate = (
            order + (net * epochs + epoch) * most_rows,
            tl.load(rates + net * epochs + epoch),
        )
        for start in range(first, stop, batch):
            count = tl.minimum(batch, stop - start)
            for part in range(0, count, ROWS):
                real = part + m < count  # The others are row 0 with no weight.
                row = tl.load(line + start + part + m, mask=real, other=0).to(tl.int64)
                for i in range(0, width, TILE):
                    x = tl.load(features + row[:, None] * width + i + t[None, :])
                    tl.store(values + i + tile, x)
                tl.debug_barrier()

                for layer in range(layers):  # forward
                    across, wide, at, out = _layer(layout, layer, TILE)
                    out += width
                    units = tl.load(layout + layer * _COLUMNS + _UNITS)
                    for j in range(0, wide, TILE):
                        sums = tl.zeros([ROWS, TILE], tl.float32)
                        for i in range(0, across, TILE):
                            matrix = tl.load(w + at + (i + t[:, None]) * wide + j + t[None, :])
                            sums = _dot(tl.load(values + out - across + i + tile), matrix, sums)
                        sums += tl.load(w + at + across * wide + j + t)[None, :]
                        if layer < layers - 1:
                            sums = _activate(sums, relu, j + t[None, :] < units)
                        tl.store(values + out + j + tile, sums)
                    tl.debug_barrier()

                last = _layer(layout, layers - 1, TILE)[1]
                outputs = m[:, None] * all_units + all_units - last + k
                wanted = tl.load(targets + tl.load(which + row).to(tl.int64)[:, None] * OUTPUTS + k)
                scale = tl.load(row_weights + row, mask=real, other=0.0) / count
                missed = _output_delta(
                    tl.load(values + outputs, mask=k < last, other=0.0), wanted,
                    tl.load(head + k), tl.load(head + OUTPUTS + k),
                    tl.load(head + 2 * OUTPUTS + k), tl.load(head + 3 * OUTPUTS + k), groups,
                )  # fmt: skip
                tl.store(deltas + outputs, missed * scale[:, None], mask=k < last)
                tl.debug_barrier()

                for depth in range(layers):  # backward; a batch's parts add up in `downhill`
                    across, wide, at, out = _layer(layout, layers - 1 - depth, TILE)
                    out += width
                    for j in range(0, wide, TILE):
                        delta = tl.load(deltas + out + j + tile)
                        bias_at = downhill + at + across * wide + j + t
                        bias = tl.load(bias_at, mask=part > 0, other=0.0)
                        tl.debug_barrier()  # Several threads hold each bias.
                        tl.store(bias_at, bias + tl.sum(delta, 0))
                        for i in range(0, across, TILE):
                            own = downhill + at + (i + t[:, None]) * wide + j + t[None, :]
                            way = tl.load(own, mask=part > 0, other=0.0)
                            x = tl.load(values + out - across + i + tile)
                            tl.store(own, _dot(tl.trans(x), delta, way))
                    if depth < layers - 1:
                        for i in range(0, across, TILE):
                            below = tl.zeros([ROWS, TILE], tl.float32)
                            for j in range(0, wide, TILE):
                                matrix = tl.load(w + at + (i + t[:, None]) * wide + j + t[None, :])
                                delta = tl.load(deltas + out + j + tile)
                                below = _dot(delta, tl.trans(matrix), below)
                            value = tl.load(values + out - across + i + tile)
                            tl.store(deltas + out - across + i + tile, _slope(below, value, relu))
                    tl.debug_barrier()

            squares = tl.zeros([TILE * TILE], tl.float32)
            for place in range(0, size, TILE * TILE):
                places = place + tl.arange(0, TILE * TILE)
                slopes = tl.load(downhill + places, mask=places < size, other=0.0)
                squares += slopes * slopes
            length = tl.sqrt(tl.sum(squares))
            shrink = tl.where(length > clip, clip / length, 1.0)
            batches = tl.cdiv(tl.load(counts + net), batch).to(tl.float32)
            updates = (first_epoch + epoch) * batches + start // batch + 1
            faded = tl.exp(updates * tl.log(tl.maximum(momentum, 1e-30)))
            pace = tl.where(adam != 0, rate * (1 - momentum) / (1 - faded), rate)
            unbias = tl.where(adam != 0, 1 / (1 - tl.exp(updates * _LOG_BETA2)), 0.0)
            for layer in range(layers):
                across, wide, at, out = _layer(layout, layer, TILE)
                penalty = tl.where(layer == 0, l1, 0.0)
                for place in range(0, across * wide, TILE * TILE):
                    places = at + place + tl.arange(0, TILE * TILE)
                    _descend(
                        w, velocity, second, downhill, places,
                        pace, momentum, decay, penalty, shrink, unbias, False,
                    )  # fmt: skip
                for j in range(0, wide, TILE):
                    biases = at + across * wide + j + t
                    _descend(
                        w, velocity, second, downhill, biases,
                        pace, momentum, 0.0, 0.0, shrink, unbias, True,
                    )  # fmt: skip
            tl.debug_barrier()
