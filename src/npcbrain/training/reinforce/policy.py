"""The brain while it learns: an actor that tries decisions at random, within the rules."""

from __future__ import annotations

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import Pick, output_rules, sections
from npcbrain.brain.inputs import NEVER
from npcbrain.brain.network import activate
from npcbrain.brain.pooling import BARRED, Pooling
from npcbrain.brain.record import Record
from npcbrain.envs.outline import with_zero_net
from npcbrain.training.engines.flat_net import padded
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.scales import Scales

# Added to the logits, each makes the best outcome a fair draw from its distribution.
_NOISE = {"categorical": "gumbel", "bernoulli": "logistic", "normal": "normal"}


class Sample(NamedTuple):
    """A row for each copy of the game."""

    features: Floats  # [rows, padded features]
    open: Flags  # [rows, outputs]: the net was free to take it
    taken: Floats  # [rows, outputs]: 1 or 0, or an axis as it was drawn, in the net's units
    results: Doubles  # [rows, results]: the same as a decision
    ruled: Decisions | None  # what the rules say, if there are any


class Policy:
    """It begins with the record's weights. The actor has tanh in place of a brain's sigmoid, which
    learns better, and is the same but for a scale and a shift. A button's threshold is at 0."""

    def __init__(self, record: Record, fixed: Flags, batch_size: int = 0) -> None:
        self.scales, self.parts = Scales(record, fixed), sections(record.head)
        self.encoder = Encoder(self.scales.scaled())
        self.cuts = np.array([getattr(output, "cut", 0.0) for output in record.head.outputs])
        self.is_axis = np.array([not s.head.discrete for s in self.parts for _ in s.head.outputs])
        *hidden, last = record.layers
        self.squashed = last.activation == "sigmoid"
        sizes = [record.layers[0].inputs, *(layer.units for layer in record.layers)]
        relu, pooling = all(layer.activation == "relu" for layer in hidden), Pooling.of(record)
        self.actor = Mlp(sizes, relu, batch_size, pooling)
        # The output that each unit of the last layer gives. Queries follow them.
        self.units = pooling.layout.others if pooling else list(range(sizes[-1]))
        pairs = zip(record.all_layers, self.actor.layers(), strict=True)
        for number, (layer, own) in enumerate(pairs, -self.actor.first):
            weights, bias = (part.astype(np.float64) for part in layer.arrays())
            if number > 0 and not relu:  # The sigmoid below is (tanh + 1) / 2.
                weights, bias = weights / 2, bias + weights.sum(axis=1) / 2
            scale, shift = self._to_brain(number)
            own[0][:], own[1][:] = weights / scale, (bias - shift) / scale

        # What is open is decided by a brain with the same rules, no opinion and no seen ranges.
        wide = [
            spec if spec.declared or kept else spec.model_copy(update={"min": -NEVER, "max": NEVER})
            for spec, kept in zip(record.values, self.scales.fixed, strict=True)
        ]
        self.rules = Brain(with_zero_net(record.with_values(wide), (), "relu"))
        ruled = any(output_rules(record.head)) or record.always or record.rows or record.guards
        self.is_free = not ruled and record.out_of_range == "clamp"

    @property
    def record(self) -> Record:
        """Not yet scaled. Its layers give only the activations and the sizes."""
        return self.scales.record

    @property
    def log_std(self) -> Floats:
        """[outputs]: of each axis's noise."""
        return np.asarray(self.actor.extra[: len(self.cuts)])

    def _to_brain(self, layer: int) -> tuple[float, Any]:
        """The scale and shift from the actor's sums to the brain's. A list's layers are below 0."""
        if layer + 2 == len(self.actor.sizes):
            return 1, np.pad(self.cuts[self.units], (0, self.actor.sizes[-1] - len(self.units)))
        return 1 if self.actor.relu or layer < 0 else 2, 0

    def layers(self) -> list[tuple[Doubles, Doubles]]:
        """The weights and biases as a brain holds them."""
        layers = []
        for number, own in enumerate(self.actor.layers(), -self.actor.first):
            weights, bias = (part.astype(np.float64) for part in own)
            if number > 0 and not self.actor.relu:
                weights, bias = 2 * weights, bias - weights.sum(axis=1)
            scale, shift = self._to_brain(number)
            layers.append((weights * scale, bias * scale + shift))
        return layers

    def to_record(self, **changes: Any) -> Record:
        """With the weights and the scales as they are now."""
        pairs = zip(self.record.all_layers, self.layers(), strict=True)
        layers = tuple(layer.with_arrays(*arrays) for layer, arrays in pairs)
        return Record.model_validate(dict(self.scales.scaled().with_layers(layers)) | changes)

    def snapshot(self) -> Policy:
        """It samples as this one does now, in another thread."""
        other, actor = copy(self), self.actor
        other.actor = Mlp(actor.sizes, actor.relu, pooling=actor.pooling)
        other.actor.weights[:] = actor.weights
        return other

    def observe(self, states: Floats) -> None:
        """Moves the scale of each value on, to all that has been seen."""
        self.scales.observe(states)
        self.rescale()

    def rescale(self) -> None:
        self.encoder = Encoder(self.scales.scaled())

    def features(self, states: Floats) -> Floats:
        """[rows, state] → [rows, padded features], with 0 for what is broken."""
        rows = np.zeros((len(states), padded(self.actor.inputs)), np.float32)
        rows[:, : self.actor.inputs] = self.encoder.features(states)
        rows[np.isnan(rows)] = 0
        return rows

    def noise(self, random: np.random.Generator, *shape: int) -> Floats:
        """[*shape, outputs]"""
        parts = [
            getattr(random, _NOISE[head.distribution])(size=(*shape, head.units))
            for _, head, _, _ in self.parts
        ]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def sample(self, states: Floats, mask: Flags | None, noise: Floats | float) -> Sample:
        features, head = self.features(states), self.record.head
        drawn: Any = self.actor(features)[:, : len(self.cuts)]
        drawn += noise * np.exp(self.log_std * self.is_axis)
        open_, made = ~(drawn < BARRED / 2), None
        if not self.is_free or mask is not None or np.isnan(states).any():
            made = self.rules.decide_many(states, mask)
            open_ = made.open
        levels = activate(drawn, "sigmoid") if self.squashed else drawn
        results = head.choose(drawn + self.cuts, levels, open_)
        taken = np.where(self.is_axis, drawn, head.taken(results))
        return Sample(features, open_, taken, results.reshape(len(states), -1).astype(float), made)

    def soften(self, states: Floats, lead: float) -> None:
        """A taught net is too sure to try anything else. This scales its logits until the typical
        best one is at most `lead` ahead of the next, which changes no decision."""
        logits, (weights, bias) = self.actor(self.features(states)), self.actor.layers()[-1]
        first = len(self.units)  # of the next query
        for _, head, own, _ in self.parts:
            ranked = np.sort(logits[:, own])
            gaps = np.diff(ranked)[:, -1:] if head.exclusive else abs(logits[:, own])
            units = np.flatnonzero(np.isin(self.units, np.r_[own]))
            if isinstance(head, Pick) and not head.least:
                units, first = first + np.arange(self.record.key), first + self.record.key
                gaps = gaps[ranked[:, -2] > BARRED / 2]
            if gaps.size and head.discrete:
                scale = lead / np.maximum(np.median(gaps, axis=0), lead)
                weights[units] *= scale[:, None]
                bias[units] *= scale
