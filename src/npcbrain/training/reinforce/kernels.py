"""The compiled loops of PPO. `ppo.reference_loss` and autograd are their reference.

A net's weights and its `layout` are as in `engines/kernels.py`, and all padding is 0. `values`
holds each layer's outputs, [tall, padded units] one after the other, and `deltas` is like it.
"""

from typing import Any

import numpy as np

from npcbrain.training.engines.kernels import (
    BIAS,
    INPUTS,
    UNITS,
    VALUES,
    WEIGHTS,
    WIDE_INPUTS,
    WIDE_UNITS,
    product,
)
from npcbrain.training.engines.simd import (
    LANES,
    at,
    fma,
    kernel,
    load,
    maximum,
    pointer,
    sigmoid,
    splat,
    store,
    total,
    where_positive,
)

ACTIONS, BUTTONS, AXES = range(3)
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-5  # of Adam


@kernel
def forward(packed: Any, layout: Any, relu: bool, rows: Any, values: Any, tall: int) -> None:
    """`rows` is [whole tiles, padded inputs]. The last layer is linear."""
    w, x, count = pointer(packed), pointer(rows), rows.shape[0]
    for layer in range(layout.shape[0]):
        wide, out = layout[layer, WIDE_UNITS], at(pointer(values), tall * layout[layer, VALUES])
        shape = (count, layout[layer, INPUTS], wide)
        product(out, x, layout[layer, WIDE_INPUTS], 1, at(w, layout[layer, WEIGHTS]), shape)
        hidden = layer + 1 < layout.shape[0]
        for j in range(0, wide, LANES):
            bias = load(w, layout[layer, BIAS] + j)
            for place in range(j, count * wide, wide):
                sums = load(out, place) + bias
                if hidden and relu:
                    sums = maximum(sums, splat(0.0))
                elif hidden:
                    sums = fma(sigmoid(sums + sums), splat(2.0), splat(-1.0))
                store(out, place, sums)
        x = out


@kernel
def backward(
    packed: Any, layout: Any, relu: bool, rows: Any, work: Any, tall: int, gradient: Any
) -> None:
    """From the last layer's deltas. `work` is (values, deltas, room for one layer)."""
    w, slopes, count = pointer(packed), pointer(gradient), rows.shape[0]
    values, deltas, spare = pointer(work[0]), pointer(work[1]), pointer(work[2])
    for layer in range(layout.shape[0] - 1, -1, -1):
        inputs, units = layout[layer, INPUTS], layout[layer, UNITS]
        across, wide = layout[layer, WIDE_INPUTS], layout[layer, WIDE_UNITS]
        delta, x = at(deltas, tall * layout[layer, VALUES]), pointer(rows)
        if layer:
            weights, start = at(w, layout[layer, WEIGHTS]), tall * layout[layer - 1, VALUES]
            x, below = at(values, start), at(deltas, start)
            for j in range(units):
                for i in range(across):
                    spare[j * across + i] = weights[i * wide + j]
            product(below, delta, wide, 1, spare, (count, units, across))
            for place in range(0, count * across, LANES):
                passed, y = load(below, place), load(x, place)
                store(below, place, where_positive(y, passed) if relu else passed - passed * y * y)
        product(at(slopes, layout[layer, WEIGHTS]), x, 1, across, delta, (inputs, count, wide))
        for j in range(0, wide, LANES):
            summed = splat(0.0)
            for place in range(j, count * wide, wide):
                summed = summed + load(delta, place)
            store(slopes, layout[layer, BIAS] + j, summed)


@kernel
def adam(weights: Any, gradient: Any, moments: Any, step: int, rate: float, clip: float) -> None:
    """`clip_grad_norm_`, and then one step of `torch.optim.Adam`. `moments` is [2, weights]."""
    squares = splat(0.0)
    for i in range(0, len(weights), LANES):
        squares = fma(load(pointer(gradient), i), load(pointer(gradient), i), squares)
    shrink = np.float32(min(clip / (np.sqrt(total(squares)) + 1e-6), 1.0))
    size, spread = np.float32(rate / (1 - BETA1**step)), np.float32(1 / (1 - BETA2**step))
    first, second, tiny = moments[0], moments[1], np.float32(1e-30)  # which keeps denormals away
    for i in range(len(weights)):
        slope = gradient[i] * shrink
        first[i] += np.float32(1 - BETA1) * (slope - first[i]) + tiny
        second[i] += np.float32(1 - BETA2) * (slope * slope - second[i]) + tiny
        weights[i] -= size * first[i] / (np.sqrt(second[i] * spread) + np.float32(EPSILON))


@kernel
def judge(
    logits: Any, log_std: Any, sections: Any, batch: Any, terms: Any, out: Any, chances: Any
) -> None:
    """The log chance of each row's decision, less a constant, and the slopes of the loss.

    sections  [sections, 4]: a kind, its first output, its end, and its first result
    batch     open [rows, outputs], taken [rows, results], earlier log chances, and advantages.
              A row whose earlier chance is NaN is simply imitated, with its advantage as weight
    terms     PPO's clip, and the weight of the choices' entropy
    out       the slopes of the logits [rows, padded outputs], and of `log_std`
    """
    open_, taken, earlier, advantages = batch
    clip, bonus = terms
    deltas, spread_slopes = out
    count = len(taken)
    unsure = np.zeros(open_.shape[1], np.float32)  # the entropy's slopes
    precision = np.exp(-log_std)
    spread_slopes[:] = 0
    for row in range(count):
        z, delta, chance = logits[row], deltas[row], 0.0
        for section in range(len(sections)):
            kind, first, end = sections[section, 0], sections[section, 1], sections[section, 2]
            shift = sections[section, 3] - first
            top, summed, entropy = np.float32(-np.inf), np.float32(0.0), np.float32(0.0)
            for j in range(first, end):
                delta[j] = unsure[j] = 0
                if not open_[row, j]:
                    continue
                if kind == ACTIONS:
                    top = max(top, z[j])
                elif kind == BUTTONS:
                    soft = max(z[j], 0.0) + np.log1p(np.exp(-abs(z[j])))
                    down, p = taken[row, j + shift], np.exp(z[j] - soft)
                    chance += down * z[j] - soft
                    delta[j], unsure[j] = down - p, -z[j] * p * (1 - p)
                else:
                    off = (taken[row, j + shift] - z[j]) * precision[j]
                    chance -= 0.5 * off * off + log_std[j]
                    delta[j] = off * precision[j]
            if top > -np.inf:
                for j in range(first, end):
                    if open_[row, j]:
                        delta[j] = np.exp(max(z[j] - top, np.float32(-50.0)))
                        summed += delta[j]
                top += np.log(summed)
                for j in range(first, end):
                    delta[j] /= summed
                    entropy -= delta[j] * (z[j] - top)
                for j in range(first, end):
                    delta[j], unsure[j] = -delta[j], -delta[j] * (z[j] - top + entropy)
                action = first + int(taken[row, first + shift])
                delta[action] += 1
                chance += z[action] - top
        chances[row] = chance

        gain, played = advantages[row], earlier[row] == earlier[row]
        if played:
            ratio = np.exp(min(chance - earlier[row], 20.0))
            gain = 0.0 if (ratio > 1 + clip if gain > 0 else ratio < 1 - clip) else gain * ratio
            if sections[-1, 0] == AXES:
                for j in range(sections[-1, 1], sections[-1, 2]):
                    spread_slopes[j] -= open_[row, j] * gain * ((delta[j] / precision[j]) ** 2 - 1)
        for j in range(len(unsure)):
            delta[j] = -(gain * delta[j] + played * bonus * unsure[j]) / count
    for j in range(len(spread_slopes)):
        spread_slopes[j] /= count
