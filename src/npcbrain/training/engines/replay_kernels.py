"""The replay learner's updates, as one compiled loop. `reinforce/replay.py` says what they do.

A `critic` is (its net, its slow copy, its hidden values after the norm and the ReLU, and each row's
1 / deviation [layers, tall]). It reads the features and then the axes, from -1 to 1. It gives a
gain for each action and button, and then the worth of the state with those axes.

`steps` is (features, open, taken, rewards, following), as `reinforce/experience.py` has them.
`head` is (the end of each set of actions, the first axis, and [2, axes]: their middles and half
ranges in the actor's units). `room` is (the actor's inputs, the critics', two rows of chances, and
the slopes by the critics' inputs).
"""

from typing import Any

import numpy as np

from npcbrain.training.engines.kernels import (
    EPSILON,
    INPUTS,
    LINEAR,
    VALUES,
    WIDE_INPUTS,
    WIDE_UNITS,
    descend_step,
    pass_back,
    pass_down,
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

ENDED, UNKNOWN = -1, -2  # in place of the row that follows
LOOK_AHEAD = 3  # steps whose rewards a target holds
NORM_EPSILON = 1e-5
_ZERO, _ONE = np.float32(0), np.float32(1)


@part
def _last(array: Any, layout: Any, tall: int) -> Any:
    """The last layer's values or deltas."""
    return at(pointer(array), tall * layout[-1, VALUES])


@part
def _judge(net: Any, critic: Any, layout: Any, x: Any, tall: int) -> None:
    """A hidden layer's values are left normalised, and before their ReLU."""
    for layer in range(len(layout)):
        pass_forward(net, layout[layer : layer + 1], LINEAR, LINEAR, x, tall, tall)
        if layer == len(layout) - 1:
            return
        wide, start = layout[layer, WIDE_UNITS], tall * layout[layer, VALUES]
        sums, x, share = at(pointer(net[3]), start), at(pointer(critic[2]), start), _ONE / wide
        for m in range(tall):
            first = second = splat(0.0)
            for j in range(m * wide, (m + 1) * wide, LANES):
                first, second = first + load(sums, j), fma(load(sums, j), load(sums, j), second)
            mean = total(first) * np.float32(share)
            variance = max(total(second) * np.float32(share) - mean * mean, np.float32(0))
            scale = critic[3][layer, m] = _ONE / np.sqrt(variance + np.float32(NORM_EPSILON))
            for j in range(m * wide, (m + 1) * wide, LANES):
                normed = (load(sums, j) - splat(mean)) * splat(scale)
                store(sums, j, normed)
                store(x, j, maximum(normed, splat(0.0)))


@part
def _judge_back(critic: Any, layout: Any, first: Any, tall: int, learns: bool) -> None:
    """To the first layer's deltas; and to the gradient, if it `learns`."""
    net = critic[0]
    for layer in range(len(layout) - 1, 0, -1):
        wide, start = layout[layer, WIDE_INPUTS], tall * layout[layer - 1, VALUES]
        normed, below = at(pointer(net[3]), start), at(pointer(net[4]), start)
        if learns:
            pass_back(net, layout[layer : layer + 1], 0, at(pointer(critic[2]), start), tall, tall)
        pass_down(
            net, layout, layer, at(pointer(net[4]), tall * layout[layer, VALUES]), below, tall
        )
        share = np.float32(_ONE / wide)
        for m in range(tall):
            plain = along = splat(0.0)
            for j in range(m * wide, (m + 1) * wide, LANES):
                slope = where_positive(load(normed, j), load(below, j))
                plain, along = plain + slope, fma(slope, load(normed, j), along)
            plain, along = splat(total(plain) * share), splat(total(along) * share)
            scale = splat(critic[3][layer - 1, m])
            for j in range(m * wide, (m + 1) * wide, LANES):
                slope = where_positive(load(normed, j), load(below, j))
                store(below, j, (slope - fma(load(normed, j), along, plain)) * scale)
    if learns:
        pass_back(net, layout[:1], 0, first, tall, tall)


@part
def _chances(out: Any, logits: Any, scale: float, open_: Any, head: Any) -> None:
    """Of each action and button, by `logits` times `scale`."""
    first = 0
    for end in head[0]:
        top, summed = np.float32(-np.inf), np.float32(1e-30)
        for j in range(first, end):
            top = max(top, logits[j]) if open_[j] else top
        for j in range(first, end):
            out[j] = np.exp(np.float32((logits[j] - top) * scale)) if open_[j] else 0
            summed += out[j]
        for j in range(first, end):
            out[j] /= summed
        first = end
    for j in range(first, head[1]):
        out[j] = 0.5 + 0.5 * np.tanh(np.float32(0.5 * logits[j] * scale)) if open_[j] else 0


@part
def _fetch(room: Any, features: Any, rows: Any) -> None:
    """The actor's and the critics' inputs."""
    for m in range(len(rows)):
        for j in range(0, features.shape[1], LANES):
            own = load(pointer(features), rows[m] * features.shape[1] + j)
            store(pointer(room[0]), m * features.shape[1] + j, own)
            store(pointer(room[1]), m * room[1].shape[1] + j, own)


@part
def _axis(value: float, head: Any, number: int) -> Any:
    return (value - head[2][0, number]) / head[2][1, number]


@part
def _act(actor: Any, steps: Any, head: Any, room: Any, rows: Any, noise: Any) -> None:
    """The critics' inputs get the actor's axes, with `noise` [rows, axes]."""
    net, layout, hidden = actor
    tall, inputs, wide = len(rows), layout[0, INPUTS], layout[-1, WIDE_UNITS]
    _fetch(room, steps[0], rows)
    pass_forward(net, layout, hidden, LINEAR, pointer(room[0]), tall, tall)
    given = _last(net[3], layout, tall)
    for m in range(tall):
        for j in range(noise.shape[1]):
            value = min(max(_axis(given[m * wide + head[1] + j], head, j), -_ONE), _ONE)
            value = min(max(value + noise[m, j], -_ONE), _ONE)
            room[1][m, inputs + j] = value * steps[1][rows[m], head[1] + j]


@kernel
def find_targets(
    nets: Any, steps: Any, head: Any, room: Any, rows: Any, noise: Any, rule: Any
) -> Any:
    """[rows], in the game's own units: some rewards, and then what the slow critics expect."""
    actor, critics, layout = nets
    tall, rewards, following = len(rows), steps[3], steps[4]
    targets, shares, later = np.zeros(tall), np.ones(tall), rows.copy()
    for m in range(tall):
        for _ in range(LOOK_AHEAD):
            after = following[later[m]]
            if after == UNKNOWN:
                break
            targets[m] += shares[m] * rewards[later[m]]
            shares[m] *= 0 if after == ENDED else rule.gamma
            if after == ENDED:
                break
            later[m] = after
    _act(actor, steps, head, room, later, noise)
    for critic in critics:
        _judge(critic[1], critic, layout, pointer(room[1]), tall)
    logits, chances, wide = _last(actor[0][3], actor[1], tall), room[2][0], layout[-1, WIDE_UNITS]
    one, other = _last(critics[0][1][3], layout, tall), _last(critics[1][1][3], layout, tall)
    for m in range(tall):
        a, b = one[m * wide + head[1]], other[m * wide + head[1]]
        if head[1]:
            _chances(chances, at(logits, m * actor[1][-1, WIDE_UNITS]), 1, steps[1][later[m]], head)
            for j in range(head[1]):
                a, b = a + chances[j] * one[m * wide + j], b + chances[j] * other[m * wide + j]
        targets[m] += shares[m] * (
            rule.mean + rule.deviation * (a + b - rule.doubt * abs(a - b)) / 2
        )
    return targets


@kernel
def critic_gradients(nets: Any, steps: Any, head: Any, room: Any, rows: Any, targets: Any) -> float:
    """Of half the mean squared error, which it gives summed over both."""
    (actor, critics, layout), tall, loss = nets, len(rows), 0.0
    (_, open_, taken, _, _), inputs, wide = steps, actor[1][0, INPUTS], layout[-1, WIDE_UNITS]
    _fetch(room, steps[0], rows)
    for m in range(tall):
        for j in range(head[2].shape[1]):
            value = min(max(_axis(taken[rows[m], head[1] + j], head, j), -_ONE), _ONE)
            room[1][m, inputs + j] = value * open_[rows[m], head[1] + j]
    for critic in critics:
        _judge(critic[0], critic, layout, pointer(room[1]), tall)
        said, deltas = _last(critic[0][3], layout, tall), _last(critic[0][4], layout, tall)
        for m in range(tall):
            error, row = said[m * wide + head[1]] - targets[m], rows[m]
            for j in range(head[1]):
                error += said[m * wide + j] * taken[row, j] * open_[row, j]
            for j in range(head[1]):
                deltas[m * wide + j] = error / tall * taken[row, j] * open_[row, j]
            deltas[m * wide + head[1]], loss = error / tall, loss + 0.5 * error**2 / tall
        _judge_back(critic, layout, pointer(room[1]), tall, True)
    return loss


@kernel
def actor_gradient(
    nets: Any, steps: Any, head: Any, room: Any, rows: Any, noise: Any, rule: Any, which: int
) -> float:
    """By one of the critics. Gives the chance that two of its draws differ, summed by result."""
    actor, critics, layout = nets
    critic, tall, axes, first = critics[which], len(rows), noise.shape[1], head[1]
    wide, own, strays = layout[-1, WIDE_UNITS], actor[1][-1, WIDE_UNITS], 0.0
    _act(actor, steps, head, room, rows, noise)
    _judge(critic[0], critic, layout, pointer(room[1]), tall)
    said, asked = _last(critic[0][3], layout, tall), _last(critic[0][4], layout, tall)
    given, deltas = _last(actor[0][3], actor[1], tall), _last(actor[0][4], actor[1], tall)
    chances, wanted = room[2][0], room[2][1]
    for m in range(tall):
        asked[m * wide + first] = 1
        if first:
            _chances(chances, at(given, m * own), 1, steps[1][rows[m]], head)
            _chances(wanted, at(said, m * wide), 1 / rule.temperature, steps[1][rows[m]], head)
            for j in range(first):
                deltas[m * own + j], asked[m * wide + j] = (
                    (chances[j] - wanted[j]) / tall,
                    chances[j],
                )
                strays += wanted[j] * (1 - wanted[j]) / tall
    if axes:
        _judge_back(critic, layout, pointer(room[1]), tall, False)
        pass_down(critic[0], layout, 0, pointer(critic[0][4]), pointer(room[3]), tall)
        slopes = room[3][:, actor[1][0, INPUTS] : actor[1][0, INPUTS] + axes]
        size = np.sqrt(np.mean(slopes * slopes)) + 1e-12
        for m in range(tall):
            for j in range(axes):
                value = _axis(given[m * own + first + j], head, j)
                slope = -slopes[m, j] / size
                if abs(value) > 1 and slope * value < 0:  # It is at its end already.
                    slope = 0
                slope += rule.spring * value + (value - min(max(value, -1), 1))
                is_open = steps[1][rows[m], first + j]
                deltas[m * own + first + j] = slope * is_open / (tall * head[2][1, j])
    pass_back(actor[0], actor[1], actor[2], pointer(room[0]), tall, tall)
    return strays


@kernel
def learn(
    nets: Any, steps: Any, head: Any, room: Any, order: Any, noise: Any, rule: Any, done: Any
) -> Any:
    """An update for each line of `order`. `done` counts those of the actor and of the critics.

    Gives the sums of the targets' means and mean squares, of the loss, and of the actor's strays.
    """
    (actor, critics, layout), found = nets, np.zeros(4)
    optimizer = np.float32(0.9), _ZERO, _ZERO, np.float32(np.inf), np.float32(EPSILON)
    for number in range(len(order)):
        rows, own = order[number], noise[number]
        targets = find_targets(nets, steps, head, room, rows, own, rule)
        found[0], found[1] = found[0] + targets.mean(), found[1] + np.mean(targets * targets)
        targets = (targets - rule.mean) / rule.deviation
        found[2] += critic_gradients(nets, steps, head, room, rows, targets)
        done[1] += 1
        for critic in critics:
            descend_step(critic[0], layout, optimizer, rule.critic_rate, done[1], range(0))
            quick, slow = pointer(critic[0][0]), pointer(critic[1][0])
            for i in range(0, len(critic[0][0]), LANES):
                gap = load(quick, i) - load(slow, i)
                store(slow, i, fma(gap, splat(rule.following), load(slow, i)))
        if rule.actor_rate and done[1] % rule.actor_every == 0:
            done[0] += 1
            strays = actor_gradient(nets, steps, head, room, rows, own, rule, done[0] % 2)
            found[3] += rule.actor_every * strays
            descend_step(actor[0], actor[1], optimizer, rule.actor_rate, done[0], range(0))
    return found
