"""The kernels for a net that reads lists, from the parts of `kernels.py`.

The items of a whole batch go through their list's layers as one matrix, so the work goes by the
items that are there. `lists` is a `flat_net.Lists`, and `rows` picks the batch from `features`.
"""

from typing import Any

import numpy as np

from npcbrain.brain.pooling import BARRED
from npcbrain.training.engines.kernels import (
    LINEAR,
    RELU,
    VALUES,
    WEIGHTS,
    WIDE_INPUTS,
    WIDE_UNITS,
    descend_step,
    mixed,
    output_delta,
    pass_back,
    pass_forward,
)
from npcbrain.training.engines.simd import (
    LANES,
    at,
    fma,
    kernel,
    load,
    maximum,
    part,
    pointer,
    splat,
    store,
    total,
    where_positive,
)


@part
def _units(array: Any, layout: Any, lists: Any, layer: int, row: int) -> Any:
    """Where a row's values or deltas of a layer begin."""
    start = lists.tall * layout[layer, VALUES] + row * layout[layer, WIDE_UNITS]
    return at(pointer(array), start)


@part
def _dot(a: Any, b: Any, count: int) -> Any:
    """Of whole vectors."""
    summed = splat(0.0)
    for j in range(0, count, LANES):
        summed = fma(load(a, j), load(b, j), summed)
    return total(summed)


@part
def _read_items(net: Any, layout: Any, lists: Any, features: Any, rows: Any) -> None:
    for number in range(len(lists.places)):
        place, width, first = lists.places[number, 0], lists.places[number, 2], number * lists.depth
        x, across, count = pointer(lists.items[number]), layout[first, WIDE_INPUTS], 0
        for m in range(len(rows)):
            own = at(pointer(features), rows[m] * features.shape[1])
            for item in range(int(own[place])):
                for i in range(width):
                    x[count * across + i] = own[place + 1 + item * width + i]
                for i in range(lists.shared):
                    x[count * across + width + i] = own[i]
                count += 1
            lists.starts[number, m + 1] = count
        pass_forward(net, layout[first : first + lists.depth], RELU, RELU, x, count, lists.tall)


@kernel
def forward(net: Any, layout: Any, hidden: int, lists: Any, features: Any, rows: Any) -> None:
    """Fills `lists.logits`."""
    _read_items(net, layout, lists, features, rows)
    trunk, key, starts = len(lists.places) * lists.depth, lists.key, lists.starts
    x, across, is_sum = pointer(lists.pooled), layout[trunk, WIDE_INPUTS], pointer(lists.is_sum)
    for m in range(len(rows)):
        for i in range(lists.shared):
            x[m * across + i] = features[rows[m], i]
        for number in range(len(lists.places)):
            for j in range(0, key, LANES):  # What spills over is written anew after it.
                most = summed = splat(0.0)
                for item in range(starts[number, m], starts[number, m + 1]):
                    own = load(
                        _units(net[3], layout, lists, (number + 1) * lists.depth - 1, item), j
                    )
                    most, summed = maximum(most, own), summed + own
                pooled = most + where_positive(load(is_sum, j), summed - most)
                store(x, m * across + lists.shared + number * key + j, pooled)
    pass_forward(net, layout[trunk:], hidden, LINEAR, x, len(rows), lists.tall)
    for m in range(len(rows)):
        sums, query = _units(net[3], layout, lists, len(layout) - 1, m), len(lists.others)
        for unit in range(query):
            lists.logits[m, lists.others[unit]] = sums[unit]
        for pick in range(len(lists.picks)):
            number, flags, first = lists.picks[pick, 0], lists.picks[pick, 1], lists.picks[pick, 2]
            for k in range(lists.picks[pick, 3] - first):
                lists.logits[m, first + k] = 0.0 if features[rows[m], flags + k] else BARRED
            if number >= 0:
                for k in range(starts[number, m + 1] - starts[number, m]):
                    layer, item = (number + 1) * lists.depth - 1, starts[number, m] + k
                    own = _units(net[3], layout, lists, layer, item)
                    lists.logits[m, first + k] += _dot(own, at(sums, query), key)
                query += key


@part
def _back_to_queries(net: Any, layout: Any, lists: Any, m: int) -> None:
    """From a row's `lists.deltas` to those of the last layer, and to those of its keys."""
    sums, deltas = (
        _units(net[3], layout, lists, len(layout) - 1, m),
        _units(net[4], layout, lists, len(layout) - 1, m),
    )
    query, starts = len(lists.others), lists.starts
    for unit in range(query):
        deltas[unit] = lists.deltas[m, lists.others[unit]]
    for pick in range(len(lists.picks)):
        number, first = lists.picks[pick, 0], lists.picks[pick, 2]
        if number < 0:
            continue
        layer = (number + 1) * lists.depth - 1
        for j in range(0, lists.key, LANES):
            asked, summed = load(sums, query + j), splat(0.0)
            for item in range(starts[number, m], starts[number, m + 1]):
                slope = splat(lists.deltas[m, first + item - starts[number, m]])
                summed = fma(slope, load(_units(net[3], layout, lists, layer, item), j), summed)
                own = _units(net[4], layout, lists, layer, item)
                store(own, j, fma(slope, asked, load(own, j)))
            store(deltas, query + j, summed)
        query += lists.key


@part
def _back_to_keys(net: Any, layout: Any, lists: Any, number: int, m: int) -> None:
    """Through the pooling: a sum passes its slope to every item, a maximum to the first best."""
    trunk, layer = len(lists.places) * lists.depth, (number + 1) * lists.depth - 1
    first, wide = lists.shared + number * lists.key, layout[trunk, WIDE_UNITS]
    slopes, above = pointer(lists.slopes), _units(net[4], layout, lists, trunk, m)
    for j in range(lists.key):
        slopes[j] = _dot(
            at(pointer(net[0]), layout[trunk, WEIGHTS] + (first + j) * wide), above, wide
        )
    for j in range(0, lists.key, LANES):
        pooled = load(pointer(lists.pooled), m * layout[trunk, WIDE_INPUTS] + first + j)
        to_all = where_positive(load(pointer(lists.is_sum), j), load(slopes, j))
        left = load(slopes, j) - to_all
        for item in range(lists.starts[number, m], lists.starts[number, m + 1]):
            own, deltas = (
                load(_units(net[3], layout, lists, layer, item), j),
                _units(net[4], layout, lists, layer, item),
            )
            passed = where_positive(pooled - own, left)
            store(deltas, j, where_positive(own, load(deltas, j) + to_all + left - passed))
            left = passed


@kernel
def backward(net: Any, layout: Any, hidden: int, lists: Any, count: int) -> None:
    """After `forward`: from `lists.deltas` to the gradient."""
    depth, trunk = lists.depth, len(lists.places) * lists.depth
    for number in range(len(lists.places)):
        layer = (number + 1) * depth - 1
        deltas = _units(net[4], layout, lists, layer, 0)
        for j in range(0, lists.starts[number, count] * layout[layer, WIDE_UNITS], LANES):
            store(deltas, j, splat(0.0))
    for m in range(count):
        _back_to_queries(net, layout, lists, m)
    pass_back(net, layout[trunk:], hidden, pointer(lists.pooled), count, lists.tall)
    for number in range(len(lists.places)):
        for m in range(count):
            _back_to_keys(net, layout, lists, number, m)
        own, x = layout[number * depth : (number + 1) * depth], pointer(lists.items[number])
        pass_back(net, own, RELU, x, lists.starts[number, count], lists.tall)


@kernel
def by_batch(
    net: Any, layout: Any, kinds: Any, table: Any, order: Any, rates: Any, batches: Any
) -> None:
    """As `kernels.by_batch`, with `lists` in place of its room for a batch."""
    features, targets, which, row_weights, gains, sections = table
    (lists, size, optimizer, updates), wide = batches, targets.shape[1]
    firsts = range(0, len(lists.places) * lists.depth + 1, max(lists.depth, 1))
    for epoch in range(order.shape[0]):
        for start in range(0, order.shape[1], size):
            rows = order[epoch, start : start + size]
            forward(net, layout, kinds[0], lists, features, rows)
            for m in range(len(rows)):
                own, wanted = (
                    at(pointer(lists.logits), m * wide),
                    at(pointer(targets), which[rows[m]] * wide),
                )
                mixed(own, wanted, sections)
                scale, deltas = (
                    -row_weights[rows[m]] / np.float32(len(rows)),
                    at(pointer(lists.deltas), m * wide),
                )
                output_delta(deltas, own, wanted, pointer(gains), wide, scale, LINEAR)
            backward(net, layout, kinds[0], lists, len(rows))
            updates += 1
            descend_step(net, layout, optimizer, rates[epoch], updates, firsts)
