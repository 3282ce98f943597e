"""One in-range state in as few NumPy calls as possible, since each costs more than its arithmetic.

The input scaling is folded into the first layer, and a hidden sigmoid becomes one call of tanh:
sigmoid(z) = (1 + tanh(z / 2)) / 2, with the halves folded into the layers on either side.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from npcbrain.brain.fields import Doubles, Floats
from npcbrain.brain.network import Network


class Shortcut:
    def __init__(self, network: Network) -> None:
        encoder, head = network.encoder, network.head
        self.encoder = encoder
        self.categories = len(encoder.categories)
        self.regroup = head.logits
        # The features that a layer expects are `scale * given + shift`.
        scale, shift = encoder.factor, -encoder.offset * encoder.factor
        if not encoder.plain:
            scale, shift = np.ones_like(scale), np.zeros_like(shift)
        folded = []
        for (weights, bias), activation in zip(network.layers, network.activations, strict=True):
            folded.append((weights * scale, bias + weights @ shift, activation == "sigmoid"))
            half = 0.5 if activation == "sigmoid" else 0.0
            scale, shift = np.full(len(bias), 1 - half), np.full(len(bias), half)
        *hidden, (self.weights, self.bias, _) = folded
        self.hidden: list[tuple[Doubles, Doubles, Callable[[Doubles], Doubles]]] = []
        for depth, (weights, bias, sigmoid) in enumerate(hidden):
            if sigmoid:
                self.hidden.append((weights / 2, bias / 2, np.tanh))
            elif network.activations[depth] == "relu":
                self.hidden.append((weights, bias, partial(np.maximum, np.zeros_like(bias))))
            else:
                self.hidden.append((weights, bias, partial(network.activate, depth)))

    def clamped_logits(self, state: Floats) -> Doubles | None:
        """For a state that `logits` refused. None unless plain numbers are all that is amiss."""
        encoder = self.encoder
        if not encoder.plain:
            return None
        held = np.minimum(np.maximum(state, encoder.low), encoder.high)  # NaN stays, and is refused
        held[encoder.categories] = state[encoder.categories]
        return None if (held == state).all() else self.logits(held)

    def logits(self, state: Floats) -> Doubles | None:
        """[state] → [outputs], or None if it may be out of range."""
        encoder = self.encoder
        if not encoder.plain:
            known = encoder.values(state[None])
            if encoder.broken(known)[0] or not encoder.in_range(state[None])[0]:
                return None
            state = encoder.encode(known)[0]
        elif np.fmin(np.fmax(state, encoder.low), encoder.high).tobytes() != state.tobytes():
            return None
        elif self.categories:
            spread = state[encoder.source]
            hot = spread == encoder.code
            if np.count_nonzero(hot & encoder.one_hot) != self.categories:
                return None
            state = np.where(encoder.one_hot, hot, spread)
        values: Doubles = state.astype(np.float64)
        for weights, bias, activate in self.hidden:
            values = activate(weights.dot(values) + bias)
        return self.regroup(self.weights.dot(values) + self.bias)
