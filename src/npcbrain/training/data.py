"""A table as a net learns it, with its losses and metrics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from npcbrain.brain.decision import choose, permitted_outputs
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.heads import AxesHead, ButtonsHead, ChoiceHead
from npcbrain.brain.learning import unit_targets
from npcbrain.brain.network import output_logits
from npcbrain.brain.record import Activation, Record
from npcbrain.nets import bpn, competitive
from npcbrain.tasks.balance import action_weights, button_gains

Array = np.ndarray[Any, Any]
_CHUNK_ROWS = 1 << 14


@dataclass(frozen=True)
class Metrics:
    loss: float  # the weighted mean per row
    error: float  # the weighted share of wrong rows; for axes, the loss again
    net_error: float  # the same if no rule helped
    accuracy: float | None  # the plain share of right rows

    @property
    def cost(self) -> float:
        """The error is what counts, but it moves in coarse steps, which the loss smooths."""
        return self.error + 0.1 * self.loss


class TrainingData:
    def __init__(
        self,
        record: Record,
        output: Activation,
        states: Floats,
        labels: Array,
        weights: Floats,
        balance: bool,
    ) -> None:
        """`labels` are action indices [rows], or button flags or axis values [rows, outputs]."""
        self.record, self.output, self.rule = record, output, record.learning.rule
        self.labels, self.balance = labels, balance
        encoder = Encoder(record)
        self.source = encoder.source  # [features]: the input that each comes from
        self.features = np.empty((len(states), len(encoder.source)), np.float32)
        for start in range(0, len(states), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            self.features[chunk] = encoder.features(states[chunk])
        self.permitted = permitted_outputs(record, states)

        # A row's unit targets are `targets[which[row]]`, so one-hot rows are stored only once.
        head = record.head
        chooses = isinstance(head, ChoiceHead)
        self.which = (labels if chooses else np.arange(len(labels))).astype(np.int32)
        self.targets = unit_targets(head, np.arange(len(head.outputs)) if chooses else labels)
        self.gains = np.ones((2, head.units), np.float32)  # of a unit's error at targets 0 and 1
        self.boosts = np.ones(len(head.outputs))  # what balancing multiplies each output by
        balance = balance and len(labels) > 0
        if balance and chooses:
            self.boosts = action_weights(labels, weights, len(head.outputs))
            weights = (weights * self.boosts[labels]).astype(np.float32)
        elif balance and isinstance(head, ButtonsHead):
            self.gains = button_gains(labels, weights).astype(np.float32)
            self.boosts = self.gains[1] / self.gains[0]
        self.weights = (weights / (weights.mean() if len(weights) else 1)).astype(np.float32)

    def __len__(self) -> int:
        return len(self.features)

    def keeping(self, inputs: Sequence[int] | None) -> TrainingData:
        """The other inputs become 0, so their weights start at 0 and stay there."""
        if inputs is None:
            return self
        if max(inputs) >= len(self.record.inputs):
            raise UserError(
                f"train.keep counts the inputs from 0 to {len(self.record.inputs) - 1}."
            )
        narrowed = copy(self)
        narrowed.features = self.features * np.isin(self.source, inputs)
        return narrowed

    def row_losses(self, sums: Tensor, features: Tensor, targets: Tensor, gains: Tensor) -> Tensor:
        """The last layer's sums [..., units] → [...]."""
        learning = self.record.learning
        if self.rule == "winner":
            return competitive.winner_loss(sums, targets, learning.margin)
        if self.rule == "glvq":
            return competitive.glvq_loss(sums, features, targets, learning.steepness)
        gain = gains[0] + targets * (gains[1] - gains[0])
        if self.rule == "squared":
            return bpn.half_sum_of_squares(bpn.activate(sums, self.output), targets, gain)
        return bpn.cross_entropy(sums, targets, gain, self.output)

    def _errors(self, sums: Array, rows: Indices) -> list[Array]:
        """[nets, rows] each: a row's error, the same if no rule helped, and whether it is wrong."""
        head, labels = self.record.head, self.labels[rows]
        logits = output_logits(head, sums).reshape(-1, len(head.outputs))

        def missed(allowed: Flags | bool) -> Array:
            outputs = choose(head, logits, logits, allowed)
            return np.asarray(outputs.reshape(len(sums), *labels.shape) != labels)

        permitted = self.permitted[rows]
        unaided = missed(True)
        wrong = unaided if permitted.all() else missed(np.tile(permitted, (len(sums), 1)))
        if isinstance(head, ButtonsHead):  # Each button counts, and a rare one more.
            error = (wrong * np.where(labels, self.gains[1], self.gains[0])).mean(axis=2)
            return [error, error, np.asarray(wrong.any(axis=2))]
        return [wrong, unaided, wrong]

    @torch.no_grad()
    def evaluate(
        self, sums_of: Callable[[Indices], Tensor], rows: Indices, step: int
    ) -> list[Metrics]:
        """One per net. `sums_of` gives [nets, rows, units] on the CPU, `step` rows at a time."""
        axes, parts = isinstance(self.record.head, AxesHead), []
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            sums, weights = sums_of(chunk), self.weights[chunk].astype(np.float64)
            arrays = (self.features[chunk], self.targets[self.which[chunk]], self.gains)
            losses = self.row_losses(sums, *map(torch.from_numpy, arrays)).numpy()
            error, unaided, wrong = [losses] * 3 if axes else self._errors(sums.numpy(), chunk)
            parts.append([losses @ weights, error @ weights, unaided @ weights, wrong.sum(axis=1)])
        totals = [self.weights[rows].sum(dtype=np.float64)] * 3 + [len(rows)]
        return [
            Metrics(loss, error, unaided, None if axes else 1 - wrong)
            for loss, error, unaided, wrong in (np.sum(parts, axis=0).T / totals).tolist()
        ]

    def pool(self, measures: Sequence[Metrics], parts: Sequence[Indices]) -> Metrics:
        """The measure of all rows, from those of its parts."""
        shares = [self.weights[rows].sum(dtype=np.float64) for rows in parts]
        means = np.average([(m.loss, m.error, m.net_error) for m in measures], 0, shares).tolist()
        accuracy = float(np.average([m.accuracy or 0 for m in measures], 0, list(map(len, parts))))
        return Metrics(
            means[0], means[1], means[2], None if measures[0].accuracy is None else accuracy
        )

    def least_error(self, groups: Indices) -> float:
        """What contradictions leave wrong at best. `groups` numbers each row's distinct state."""
        weights = self.weights.astype(np.float64) / self.weights.sum(dtype=np.float64)
        if isinstance(self.record.head, AxesHead):
            return 0.0
        if isinstance(self.record.head, ButtonsHead):
            down = [np.bincount(groups, weights * column) for column in self.labels.T]
            pressed = np.array(down).T  # [states, buttons]
            released = np.bincount(groups, weights)[:, None] - pressed
            costs = np.minimum(pressed * self.gains[1], released * self.gains[0])
            return float(costs.mean(axis=1).sum())
        kinds = len(self.targets)
        pairs, pair_of_row = np.unique(groups * kinds + self.labels, return_inverse=True)
        best = np.zeros(groups.max() + 1)
        np.maximum.at(best, pairs // kinds, np.bincount(pair_of_row, weights))
        return float(1 - best.sum())
