"""One step of a net's own learning rule on one example: the reference for an export's `learn`.

With `x` the features, every rule is plain: no momentum and no weight decay.

squared        The delta rule on ½ Σ (target − output)².
cross_entropy  The same, but the last layer's delta is just `target − output`.
winner         Take the best unit of a wrong action. Unless the right unit leads it by more than
               the margin, add `rate · x` to the right unit and take it from the wrong one.
glvq           Take the nearest right and the nearest wrong prototype, at squared distances `near`
               and `far`. With `s = sigmoid(steepness · (near − far) / (near + far))`, pull the
               first by `rate · 4s(1 − s) · far / (near + far)` of its way to `x`, and push the
               second away likewise with `near`. Their biases become −½‖w‖² again.
"""

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.network import Network, activate
from npcbrain.brain.record import Record
from npcbrain.brain.unbounded import usual_range

GLVQ_EPSILON = 1e-6  # added to near + far, which is 0 when both prototypes lie on the example
_PROBES = 16  # states


def learn(record: Record, state: Floats, target: ArrayLike, rate: float) -> Record:
    """The record after one step. A broken state, or a NaN in the target, teaches nothing."""
    network = Network(record)
    values, given = network.encoder.values(state[None]), np.asarray(target)[None]
    if network.encoder.broken(values)[0] or np.isnan(given).any():
        return record
    wanted = record.head.unit_targets(given)[0].astype(np.float64)
    features = network.encoder.encode(values)[0]
    with np.errstate(all="ignore"):
        if record.learning.rule in ("winner", "glvq"):
            _compete(record, *network.layers[0], features, wanted > 0, rate)
        else:
            _propagate(record, network, features, wanted, rate)
        if not all(np.isfinite(x.astype(np.float32)).all() for xs in network.layers for x in xs):
            raise UserError(f"At the rate {rate:g}, a weight grew past every number. Lower it.")
    layers = zip(record.layers, network.layers, strict=True)
    return record.model_copy(
        update={"layers": tuple(layer.with_arrays(*arrays) for layer, arrays in layers)}
    )


def with_steady_rate(record: Record) -> Record:
    """For a net that was trained elsewhere: with a lower rate, if one step could overshoot."""
    network, (low, high) = Network(record), np.transpose([*map(usual_range, record.values)])
    drawn = np.random.default_rng(0).uniform(low, high, (_PROBES, len(low)))
    drawn = np.where([spec.type == "float" for spec in record.values], drawn, drawn.round())
    steepest = 1.0  # how far a step of rate 1 moves the last sums, for an error of 1
    for x in network.encoder.encode(drawn.astype(np.float32)):
        values, sums = _forward(network, x)
        passed, moved = np.eye(record.head.units), 0.0
        for depth in reversed(range(len(sums))):
            reach = float(np.linalg.norm(passed @ passed.T, 2))
            moved += reach * (1 + float(values[depth] @ values[depth]))
            passed = passed @ network.layers[depth][0]
            if depth:
                passed *= _slope(network, depth - 1, sums[depth - 1], values[depth])
        steepest = max(steepest, moved)
    rate = min(record.learning.rate, float(f"{0.5 / steepest:.0e}"))
    return record.model_copy(update={"learning": record.learning.model_copy(update={"rate": rate})})


def _forward(network: Network, x: Doubles) -> tuple[list[Doubles], list[Doubles]]:
    """The features and each layer's values; and each layer's sums."""
    values, sums = [x], []
    for depth, (weights, bias) in enumerate(network.layers):
        sums.append(weights @ values[-1] + bias)
        values.append(network.activate(depth, sums[-1]))
    return values, sums


def _propagate(record: Record, network: Network, x: Doubles, wanted: Doubles, rate: float) -> None:
    values, sums = _forward(network, x)
    if network.activations[-1] == "mixed":
        values[-1] = network.scores(values[-1])
    delta = wanted - values[-1]
    if record.learning.rule == "squared" and network.activations[-1] == "sigmoid":
        delta *= values[-1] * (1 - values[-1])
    for depth in reversed(range(len(network.layers))):
        (weights, bias), below = network.layers[depth], values[depth]
        passed = weights.T @ delta  # through the weights as they were before this step
        weights += rate * np.outer(delta, below)
        bias += rate * delta
        if depth:
            delta = passed * _slope(network, depth - 1, sums[depth - 1], below)


def _slope(network: Network, depth: int, sums: Doubles, values: Doubles) -> Doubles:
    """Of a hidden layer, whose `sums` gave the `values`."""
    activation, alpha = network.activations[depth], network.alphas[depth]
    if activation == "sigmoid":
        return values * (1 - values)
    if activation == "swish":
        return values + activate(sums, "sigmoid") * (1 - values)
    if activation == "elu":
        return np.where(values > 0, 1.0, values + alpha)
    return np.where(values > 0, 1.0, alpha if activation == "leaky_relu" else 0.0)


def _compete(
    record: Record, weights: Doubles, bias: Doubles, x: Doubles, right: ArrayLike, rate: float
) -> None:
    if np.all(right):
        return
    sums = weights @ x + bias
    good = int(np.where(right, sums, -np.inf).argmax())
    bad = int(np.where(right, -np.inf, sums).argmax())
    if record.learning.rule == "winner":
        if sums[good] - sums[bad] <= record.learning.margin:
            for unit, step in ((good, rate), (bad, -rate)):
                weights[unit] += step * x
                bias[unit] += step
        return
    near, far = (float(((x - weights[unit]) ** 2).sum()) for unit in (good, bad))
    total = near + far + GLVQ_EPSILON
    s = activate(np.array(record.learning.steepness * (near - far) / total), "sigmoid")
    for unit, distance in ((good, far), (bad, -near)):
        weights[unit] += rate * 4 * s * (1 - s) * distance / total * (x - weights[unit])
        bias[unit] = -0.5 * weights[unit] @ weights[unit]
