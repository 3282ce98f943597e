"""One step of a net's own rule, for every export. `brain/learning.py` is the reference."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from npcbrain.brain.learning import GLVQ_EPSILON
from npcbrain.export.build import Build
from npcbrain.export.program.arithmetic import clamp, sigmoid, slope
from npcbrain.export.program.decision import forward, score
from npcbrain.export.program.encoding import encode, take_state
from npcbrain.export.program.terms import (
    Index,
    b,
    dialect,
    inlined,
    is_finite,
    is_nan,
    number,
    routine,
    s,
    targets,
    w,
)
from npcbrain.export.table import VERSION


def entries(build: Build) -> dict[str, Callable[..., Any]]:
    return {"learn": train, "fits": is_loadable} if build.learn else {}


@routine
def is_loadable() -> bool:
    """Whether all weights are finite, and their stamp is this brain's."""
    for i in range(b.table.count):
        if not is_finite(w[i]):
            return False
    return w[s.AT_STAMP] == VERSION and w[s.AT_STAMP + 1] == b.table.shape


@routine
def train(action: Index, rate: float) -> None:
    take_state()
    encode()
    if s.has_nan or is_nan(rate):
        return
    forward()
    if b.record.learning.rule == "winner" or b.record.learning.rule == "glvq":
        compete(action, rate)
    else:
        propagate(action, rate)


@routine
def propagate(action: Index, rate: float) -> None:
    """Back-propagation: each layer passes its deltas down before its own weights change."""
    if not b.risk:
        score()
    if b.mixed or b.axes:
        for k in range(s.RESULT_COUNT):
            if is_nan(targets[k]):
                return
    for part in b.parts:
        for u in range(len(part.names) if b.mixed else b.last.units):
            output = sigmoid(s.sums[u]) if b.risk else s.outputs[u + part.first]
            if part.kind == "axes":
                held = clamp(targets[u + part.result], w[s.AT_AXIS_MIN + u], w[s.AT_AXIS_MAX + u])
                factor = w[s.AT_AXIS_FACTOR + u]
                wanted = (held - w[s.AT_AXIS_OFFSET + u]) / (factor if factor != 0 else 1.0)
            elif part.kind == "buttons":
                wanted = 1.0 if (targets[u + part.result] != 0 if b.mixed else targets[u]) else 0.0
            elif b.mixed:
                wanted = 1.0 if targets[part.result] == number(u) else 0.0
            else:
                wanted = 1.0 if action == (b.accept if b.risk else u) else 0.0
            if b.record.learning.rule == "squared" and b.last.activation == "sigmoid":
                s.deltas[b.last.target + part.first + u] = (wanted - output) * output * (1 - output)
            else:
                s.deltas[b.last.target + part.first + u] = wanted - output
    for layer in reversed(b.layers):
        if layer.activation == "swish":
            through_swish(s.AT_LAYERS[layer.number], layer.source, layer.inputs, layer.units)
        elif layer != b.last:
            for v in range(layer.target, layer.target + layer.units):
                s.deltas[v] *= slope(layer, s.values[v])
        update_layer(layer, s.AT_LAYERS[layer.number], rate)


@routine
def through_swish(at: int, source: int, size: int, units: int) -> None:
    """Multiplies a layer's deltas by its slopes. Those need its sums, which are not kept."""
    target = source + size
    for u in range(units):
        total = w[at + u]
        for i in range(size):
            total += w[at + (i + 1) * units + u] * s.values[source + i]
        gate = sigmoid(total)
        s.deltas[target + u] *= gate + total * gate * (1 - gate)


@inlined
def update_layer(layer: Any, at: int, rate: float) -> None:
    if layer.number > 1:
        for i in range(layer.inputs):
            row = at + (i + 1) * layer.units
            passed = 0.0
            for u in range(layer.units):
                passed += w[row + u] * s.deltas[layer.target + u]
            s.deltas[layer.source + i] = passed
    for u in range(layer.units):
        s.deltas[layer.target + u] *= rate
        w[at + u] += s.deltas[layer.target + u]
    for i in range(layer.inputs):
        x = s.values[layer.source + i]
        if dialect.vectorises or x != 0:
            changed = at + (i + 1) * layer.units
            for u in range(layer.units):
                w[changed + u] += s.deltas[layer.target + u] * x


@routine
def compete(action: Index, rate: float) -> None:
    """Moves the best unit of the right action toward the input, and the best other one away."""
    first: Index = action * b.group if b.group > 1 else action
    good = first
    bad: Index = 0 if action > 0 else b.group
    if b.last.units == b.group and bad > 0:
        return
    for u in range(b.last.units):
        is_right = u >= first and u < first + b.group if b.group > 1 else u == first
        if is_right and s.sums[u] > s.sums[good]:
            good = u
        if not is_right and s.sums[u] > s.sums[bad]:
            bad = u
    if b.record.learning.rule == "glvq":
        move_prototypes(good, bad, rate)
    elif s.sums[good] - s.sums[bad] <= b.record.learning.margin:
        w[good] += rate
        w[bad] -= rate
        for i in range(b.last.inputs):
            row = (i + 1) * b.last.units
            w[row + good] += rate * s.values[i]
            w[row + bad] -= rate * s.values[i]


@routine
def move_prototypes(good: Index, bad: Index, rate: float) -> None:
    """GLVQ. A prototype's bias is minus half its squared length."""
    # These are squared distances.
    to_good = 0.0
    to_bad = 0.0
    for i in range(b.last.inputs):
        row = (i + 1) * b.last.units
        to_good += (s.values[i] - w[row + good]) * (s.values[i] - w[row + good])
        to_bad += (s.values[i] - w[row + bad]) * (s.values[i] - w[row + bad])
    total = to_good + to_bad + GLVQ_EPSILON
    loss = sigmoid(b.record.learning.steepness * (to_good - to_bad) / total)
    pull = rate * 4 * loss * (1 - loss) / total
    w[good] = 0.0
    w[bad] = 0.0
    for i in range(b.last.inputs):
        row = (i + 1) * b.last.units
        w[row + good] += pull * to_bad * (s.values[i] - w[row + good])
        w[row + bad] -= pull * to_good * (s.values[i] - w[row + bad])
        w[good] -= 0.5 * w[row + good] * w[row + good]
        w[bad] -= 0.5 * w[row + bad] * w[row + bad]
