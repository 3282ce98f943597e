"""One state of a brain with one set of actions, in as few NumPy calls as possible.

Each call costs more than its arithmetic. So the input scaling is folded into the first layer, and
a hidden sigmoid becomes one call of tanh: sigmoid(z) = (1 + tanh(z / 2)) / 2, with the halves
folded into the layers on either side. Whatever is rare is left to `decide_states`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from npcbrain.brain.decision import Decision
from npcbrain.brain.expressions.tree import as_function
from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.heads import output_rules
from npcbrain.brain.network import Network

Fitting = Callable[[Sequence[float]], Iterator[int]]


def _folded(network: Network) -> list[tuple[Doubles, Doubles, Callable[[Doubles], Doubles]]]:
    """Each layer's weights, bias and activation. The last one gives the logits."""
    encoder, layers = network.encoder, []
    # The features that a layer expects are `scale * given + shift`.
    scale, shift = np.ones_like(encoder.factor), np.zeros_like(encoder.factor)
    if encoder.plain:
        scale, shift = encoder.factor, -encoder.offset * encoder.factor
    for depth, (weights, bias) in enumerate(network.layers):
        activate: Any = partial(network.activate, depth)
        half = 0.0
        if depth + 1 == len(network.layers):
            activate = network.head.logits
        elif network.activations[depth] == "sigmoid":
            activate, half = np.tanh, 0.5
        elif network.activations[depth] == "relu":
            activate = partial(np.maximum, np.zeros_like(bias))
        layers.append(
            (weights * scale * (1 - half), (bias + weights @ shift) * (1 - half), activate)
        )
        scale, shift = np.full(len(bias), 1 - half), np.full(len(bias), half)
    return layers


class Shortcut:
    def __init__(self, network: Network, fitting: Fitting | None) -> None:
        record = network.record
        self.network, self.encoder, self.layers = network, network.encoder, _folded(network)
        self.fitting, self.rows = fitting, record.rows.rows if record.rows else ()
        self.clamps = record.out_of_range == "clamp"
        self.requires = [as_function(x.tree) if x else None for x in output_rules(record.head)]
        self.always = [(as_function(always.when.tree), always.then) for always in record.always]
        self.barring = [  # for each action, the conditions of the guards that bar it
            [as_function(guard.when.tree) for guard in record.guards if index in guard.barred]
            for index in range(len(network.names))
        ]
        self.accept = getattr(record.head, "accept", None)  # It loses a tie.

    def decide(self, raw: Floats, allowed: Collection[str]) -> Decision | None:
        """None where a guard, a draw, an open cell or the fallback has a say."""
        features, in_range = self._features(raw)
        if features is None or not (in_range or self.clamps):
            return None
        state, names = raw.tolist(), self.network.names
        for index, logits, line in self._candidates(state, features):
            rule = self.requires[index]
            if names[index] in allowed and (not rule or rule(state)):
                for bars in self.barring[index]:
                    if bars(state):
                        return None
                return Decision(self.network, raw, index, in_range, logits, line)
        return None

    def _candidates(
        self, state: list[float], features: Any
    ) -> Iterator[tuple[int, Doubles | None, int | None]]:
        """In the order of their turns: each action, and the logits or the line that chose it."""
        for holds, index in self.always:
            if holds(state):
                yield index, None, None
        if self.fitting:
            for row in map(self.rows.__getitem__, self.fitting(state)):
                actions = row.then[0].actions or ()
                if len(actions) != 1:
                    return
                yield actions[0], None, row.line
            return
        logits = features.astype(np.float64)
        for weights, bias, activate in self.layers:
            logits = activate(weights.dot(logits) + bias)
        if self.accept is None or logits[0]:
            yield int(logits.argmax()), logits, None
            for index in (-logits).argsort(kind="stable").tolist():
                yield index, logits, None

    def _features(self, raw: Floats) -> tuple[Any, bool]:
        """What the folded net takes, and whether the state is in range. None if it is broken, or
        has an unknown category."""
        encoder = self.encoder
        if not encoder.plain:
            values = encoder.values(raw[None])
            if encoder.broken(values)[0]:
                return None, False
            features = values if self.fitting else encoder.encode(values)
            return features[0], bool(encoder.in_range(raw[None])[0])
        held = np.fmin(np.fmax(raw, encoder.low), encoder.high)
        in_range = held.tobytes() == raw.tobytes()
        if not in_range:
            if np.isnan(raw).any():
                return None, False
            in_range = bool((held == raw).all())  # Only the sign of a zero may differ.
        if len(encoder.categories):
            hot = raw[encoder.source] == encoder.code
            if np.count_nonzero(hot & encoder.one_hot) != len(encoder.categories):
                return None, False
            held = np.where(encoder.one_hot, hot, held[encoder.source])
        return held, in_range
