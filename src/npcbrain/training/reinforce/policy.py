"""The brain while it learns: it tries decisions at random, within its rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.decision import Decisions, decide_states
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.fields import Doubles, Flags, Floats
from npcbrain.brain.heads import AxesHead, ButtonsHead, ChoiceHead, output_rules, sections
from npcbrain.brain.inputs import NEVER
from npcbrain.brain.network import Network, activate
from npcbrain.brain.record import Layer, Record
from npcbrain.envs.outline import with_zero_net
from npcbrain.envs.playing import within_rules
from npcbrain.training.engines.flat_net import padded, zeros
from npcbrain.training.reinforce.kernels import ACTIONS, AXES, BUTTONS
from npcbrain.training.reinforce.mlp import Mlp
from npcbrain.training.reinforce.scales import Scales

_KINDS = {"actions": ACTIONS, "buttons": BUTTONS, "axes": AXES}


class Tried(NamedTuple):
    """A row for each copy of the game."""

    features: Floats  # [rows, padded features]
    open: Flags  # [rows, outputs]: the net was free to take it
    taken: Floats  # [rows, results]: as drawn, with an axis in the net's units
    results: Doubles  # [rows, results]: as the game gets them, before a table's chances are drawn
    ruled: Decisions | None  # what the rules say, if there are any


class Policy:
    """Its net has tanh in place of a brain's sigmoid, which learns better, and is the same but for
    a scale and a shift. A button's threshold is at 0, and `actor.extra` has each axis's log σ.
    """

    def __init__(self, record: Record, fixed: Flags, tall: int) -> None:
        self.scales = Scales(record, fixed)
        *hidden, last = record.layers
        sizes = [record.layers[0].inputs, *(layer.units for layer in record.layers)]
        self.actor = Mlp(sizes, all(layer.activation == "relu" for layer in hidden), tall)
        self.parts = sections(record.head)
        self.sections = np.array(
            [
                (_KINDS[s.head.kind], s.outputs.start, s.outputs.stop, s.results.start)
                for s in self.parts
            ]
        )
        outputs = record.head.outputs
        self.cuts = np.array([getattr(output, "cut", 0.0) for output in outputs])
        axes = [(a.min, a.max, a.offset, a.factor) for a in getattr(record.head, "axes", ())]
        self.axes, self.squashed = np.array(axes, np.float32).T, last.activation == "sigmoid"
        self.encoder = Encoder(self.scales.scaled())

        # The reference decides what is open, for a brain of the same rules and no opinion.
        wide = [
            spec if spec.declared or kept else spec.model_copy(update={"min": -NEVER, "max": NEVER})
            for spec, kept in zip(record.values, self.scales.fixed, strict=True)
        ]
        self.blank = with_zero_net(record.with_values(wide), (), "relu")
        self.referee = Network(self.blank)
        ruled = any(output_rules(record.head)) or record.always or record.rows or record.guards
        self.is_free = not ruled and record.out_of_range == "clamp"

    @property
    def record(self) -> Record:
        """Not yet scaled. Its layers give only the activations and the numbers of units."""
        return self.scales.record

    def observe(self, states: Floats) -> None:
        """Moves the scale of each value on, to all that has been seen."""
        self.scales.observe(states)
        self.encoder = Encoder(self.scales.scaled())

    def add_copy(self, place: int, critic: Mlp) -> Mlp:
        """Gives a value a fine copy, to which its weights move, so the nets answer as before.
        Gives the critic that fits."""
        specs = self.record.values
        first, added = sum(spec.width for spec in specs[:place]), 1 + specs[place].optional
        self.scales.add_copy(place)
        self.actor = self.actor.wider(first, added)
        layers = self.record.layers[0].with_arrays(*self.actor.layers()[0]), *self.record.layers[1:]
        self.scales.record = self.record.model_copy(update={"layers": layers})
        return critic.wider(first, added)

    def features(self, states: Floats) -> Floats:
        """[rows, state] → [rows, padded features], with 0 for what is broken."""
        rows = np.zeros((len(states), padded(self.actor.sizes[0])), np.float32)
        rows[:, : self.actor.sizes[0]] = self.encoder.features(states)
        rows[rows != rows] = 0
        return rows

    def ruled(self, states: Floats, mask: Flags | None) -> tuple[Flags, Decisions | None]:
        """What the net may take; and unless that is plainly all, what the rules decide."""
        if self.is_free and mask is None and not np.isnan(states).any():
            return np.ones((len(states), len(self.cuts)), bool), None
        made = decide_states(self.blank, self.referee, states, mask)
        return made.open, made

    def noise(self, random: np.random.Generator, *shape: int) -> Floats:
        """[*shape, outputs]. Added to the logits, it makes the best one a fair draw."""
        draws = {"actions": random.gumbel, "buttons": random.logistic, "axes": random.normal}
        parts = [draws[s.head.kind](size=(*shape, len(s.head.outputs))) for s in self.parts]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def explore(self, states: Floats, mask: Flags | None, noise: Floats) -> Tried:
        features = self.features(states)
        logits = self.actor(features)
        open_, made = self.ruled(states, mask)
        taken = np.empty((len(states), self.parts[-1].results.stop), np.float32)
        results = np.empty(taken.shape)
        for _, head, own, place in self.parts:
            drawn: Any
            if isinstance(head, AxesHead):
                drawn = logits[:, own] + noise[:, own] * np.exp(self.actor.extra[own])
                low, high, offset, factor = self.axes
                level = activate(drawn, "sigmoid") if self.squashed else drawn
                given = np.minimum(np.maximum(offset + level * factor, low), high)
            elif isinstance(head, ButtonsHead):
                given = drawn = logits[:, own] + noise[:, own] > 0
            else:
                scores = np.where(open_[:, own], logits[:, own] + noise[:, own], -np.inf)
                given = drawn = scores.argmax(axis=1)[:, None]
            taken[:, place], results[:, place] = drawn, given
        if made:
            results = within_rules(self.blank, states, made, results)
        return Tried(features, open_, taken, results, made)

    def greedy(self, states: Floats) -> tuple[Flags, Floats]:
        """`open` and `taken` with no noise."""
        return self.explore(states, None, zeros(len(states), len(self.cuts)))[1:3]

    def taking(self, states: Floats, mask: Flags | None, results: Doubles) -> tuple[Flags, Floats]:
        """`open` and `taken` that give these results. Where the net cannot, nothing is open."""
        open_, taken = self.ruled(states, mask)[0], results.astype(np.float32)
        for _, head, own, place in self.parts:
            if isinstance(head, AxesHead):
                _, _, offset, factor = self.axes
                taken[:, place] = (taken[:, place] - offset) / np.where(factor, factor, 1)
            elif isinstance(head, ChoiceHead):
                actions = taken[:, place].astype(np.int64)
                open_[:, own] &= np.take_along_axis(open_[:, own], actions, axis=1)
        return open_, taken

    def load(self, layers: Sequence[tuple[Any, Any]]) -> None:
        """From a brain's weights and biases."""
        own, tanh = self.actor.layers(), not self.actor.relu
        for number, (weights, bias) in enumerate(layers):
            if tanh and number:  # The sigmoid below is (tanh + 1) / 2.
                weights, bias = weights / 2, bias + weights.sum(axis=1, dtype=np.float64) / 2
            last = number + 1 == len(own)
            scale = 0.5 if tanh and not last else 1
            own[number][0][:], own[number][1][:] = (
                weights * scale,
                bias * scale - (last and self.cuts),
            )

    def to_brain(self, settings: dict[str, Any] | None = None) -> Brain:
        """The reverse of `load`, with the scales as they are now."""
        layers, tanh = [], not self.actor.relu
        for number, (pair, old) in enumerate(
            zip(self.actor.layers(), self.record.layers, strict=True)
        ):
            weights, bias = (part.astype(np.float64) for part in pair)
            if tanh and number:
                weights, bias = 2 * weights, bias - weights.sum(axis=1)
            last = number + 1 == len(self.record.layers)
            scale = 2 if tanh and not last else 1
            bias = bias * scale + (last and self.cuts)
            layers.append(Layer.from_arrays(weights * scale, bias, old.activation))
        fields = {"layers": tuple(layers), "settings": self.record.settings | (settings or {})}
        return Brain(Record.model_validate(dict(self.scales.scaled()) | fields))

    def soften(self, states: Floats, lead: float) -> None:
        """A taught net is too sure to try anything else. This scales its logits until the typical
        best one is at most `lead` ahead of the next, which changes no decision."""
        logits, (weights, bias) = self.actor(self.features(states)), self.actor.layers()[-1]
        for _, head, own, _ in self.parts:
            gaps = np.abs(logits[:, own])
            if isinstance(head, ChoiceHead):
                gaps = np.diff(np.sort(logits[:, own]))[:, -1:]
            if gaps.size and not isinstance(head, AxesHead):
                scale = lead / np.maximum(np.median(gaps, axis=0), lead)
                weights[own] *= scale[:, None]
                bias[own] *= scale
