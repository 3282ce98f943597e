"""A table as a net learns it, with its losses and metrics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from npcbrain.brain.decision import (
    insisted_outputs,
    open_to_net,
    overruled_rows,
    permitted_outputs,
)
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.errors import UserError
from npcbrain.brain.fields import Flags, Floats, Indices
from npcbrain.brain.heads import AxesHead, ButtonsHead, ChoiceHead, Section, sections
from npcbrain.brain.network import MIXED, activate
from npcbrain.brain.record import Activation, Record
from npcbrain.nets import bpn, competitive
from npcbrain.tasks.balance import action_weights, button_gains
from npcbrain.training.settings import Cut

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
        """`labels` are action indices [rows], or button flags, axis values or mixed results
        [rows, results]."""
        self.record, self.output, self.rule = record, output, record.learning.rule
        self.labels, self.balance = labels, balance
        self.states = states
        self._encode()
        self.permitted = permitted_outputs(record, states)
        self.insisted = insisted_outputs(record, states, self.permitted)
        if record.rows:  # A net is judged among the choices that its table leaves it.
            self.permitted = open_to_net(record, states)
        if not (overruled := overruled_rows(record, states, labels)).all():
            weights = weights * ~overruled

        # A row's unit targets are `targets[which[row]]`, so one-hot rows are stored only once.
        head, self.sections = record.head, sections(record.head)
        chooses = isinstance(head, ChoiceHead)
        self.has_axes = isinstance(self.sections[-1].head, AxesHead)
        self.which = (labels if chooses else np.arange(len(labels))).astype(np.int32)
        self.targets = head.unit_targets(np.arange(len(head.outputs)) if chooses else labels)
        self.gains = np.ones((2, head.units), np.float32)  # of a unit's error at targets 0 and 1
        self.boosts = np.ones(len(head.outputs))  # what balancing multiplies each output by
        balance = balance and len(labels) > 0
        if balance and chooses:
            self.boosts = action_weights(labels, weights, len(head.outputs))
            weights = (weights * self.boosts[labels]).astype(np.float32)
        elif balance:
            for section in self.sections:
                self._balance(section, weights)
        self.weights = (weights / (weights.mean() if len(weights) else 1)).astype(np.float32)

    def _encode(self) -> None:
        encoder = Encoder(self.record)
        # [features]: the value that each comes from. A fine copy counts as its original.
        specs = self.record.values
        places = {spec.name: place for place, spec in enumerate(specs)}
        originals = [places[spec.original] for spec in specs]
        self.source = np.array(originals)[encoder.source]
        self.features = np.empty((len(self.states), len(encoder.source)), np.float32)
        for start in range(0, len(self.states), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            self.features[chunk] = encoder.features(self.states[chunk])
        self._stepped: dict[tuple[Cut, ...], TrainingData] = {}  # only the last that was asked for

    def _balance(self, section: Section, weights: Floats) -> None:
        """Beside other outputs, a rare one cannot lift its whole row."""
        own, labels = section.outputs, section.of(self.labels)
        if isinstance(section.head, ButtonsHead):
            self.gains[:, own] = button_gains(labels, weights)
            self.boosts[own] = self.gains[1, own] / self.gains[0, own]
        elif isinstance(section.head, ChoiceHead) and self.output == "mixed":
            self.boosts[own] = action_weights(labels, weights, len(section.head.actions))
            # A softmax's loss grows with its target.
            boosts = self.boosts[own][labels]
            self.targets[:, own] *= (boosts / np.average(boosts, weights=weights))[:, None]

    def __len__(self) -> int:
        return len(self.features)

    def record_with(self, cuts: tuple[Cut, ...] | None) -> Record:
        values = list(self.record.values)
        for index, at in cuts or ():
            steps = tuple(sorted([*values[index].steps, at]))
            values[index] = values[index].model_copy(update={"steps": steps})
        return self.record.with_values(values)

    def stepped(self, cuts: tuple[Cut, ...] | None) -> TrainingData:
        """With a further feature for each cut."""
        if not cuts:
            return self
        if (wider := self._stepped.get(cuts)) is None:  # Several threads may be here.
            self._stepped.clear()
            wider = copy(self)
            wider.record = self.record_with(cuts)
            wider._encode()
            self._stepped[cuts] = wider
        return wider

    def keeping(self, inputs: Sequence[int] | None) -> TrainingData:
        """The other inputs become 0, so their weights start at 0 and stay there."""
        if inputs is None:
            return self
        if max(inputs) >= len(self.record.values):
            raise UserError(
                f"train.keep counts the inputs from 0 to {len(self.record.values) - 1}."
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
        if self.output == "mixed":
            parts = []
            for _, head, own, _ in self.sections:
                given = sums[..., own], targets[..., own], gain[..., own]
                if isinstance(head, AxesHead):
                    parts.append(bpn.half_sum_of_squares(*given))
                else:
                    parts.append(bpn.cross_entropy(*given, MIXED[head.kind]))
            return torch.stack(parts).sum(dim=0)
        if self.rule == "squared":
            return bpn.half_sum_of_squares(bpn.activate(sums, self.output), targets, gain)
        return bpn.cross_entropy(sums, targets, gain, self.output)

    def _errors(self, sums: Array, rows: Indices) -> list[Array]:
        """[nets, rows] each: a row's error, the same if no rule helped, and whether it is wrong."""
        logits = self.record.head.logits(sums)
        parts = [self._section_errors(s, logits[..., s.outputs], rows) for s in self.sections]
        if len(parts) == 1:
            return parts[0]
        errors, unaided, wrong = zip(*parts, strict=True)
        return [np.mean(errors, axis=0), np.mean(unaided, axis=0), np.any(wrong, axis=0)]

    def _section_errors(self, section: Section, logits: Array, rows: Indices) -> list[Array]:
        """The same for one section, from its logits [nets, rows, outputs]."""
        head, own, labels = section.head, section.outputs, section.of(self.labels[rows])
        if isinstance(head, AxesHead):
            values = activate(logits, self.output)  # "mixed" leaves them as they are
            error = ((values - self.targets[self.which[rows], own]) ** 2).mean(axis=2) / 2
            return [error, error, np.zeros(error.shape, bool)]
        flat = logits.reshape(-1, len(head.outputs))

        def outputs(allowed: Flags | bool) -> Array:
            return head.choose(flat, flat, allowed).reshape(len(logits), *labels.shape)

        permitted, insisted = self.permitted[rows, own], self.insisted[rows, own]
        unaided = outputs(True)
        aided = unaided if permitted.all() else outputs(np.tile(permitted, (len(logits), 1)))
        if isinstance(head, ButtonsHead):  # Each button counts, and a rare one more.
            wrong = (aided | insisted) != labels
            error = (wrong * np.where(labels, self.gains[1, own], self.gains[0, own])).mean(axis=2)
            return [error, error, np.asarray(wrong.any(axis=2))]
        wrong = np.where(insisted.any(axis=1), insisted.argmax(axis=1), aided) != labels
        share = self.targets[self.which[rows], own].sum(axis=1) if self.output == "mixed" else 1
        return [wrong * share, (unaided != labels) * share, wrong]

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
            # Not by BLAS, whose rounding depends on the number of cores.
            weighted = [np.einsum("nr,r->n", each, weights) for each in (losses, error, unaided)]
            parts.append([*weighted, wrong.sum(axis=1)])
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
        return float(np.mean([self._least_error(s, groups, weights) for s in self.sections]))

    def _least_error(self, section: Section, groups: Indices, weights: Array) -> float:
        labels, own = section.of(self.labels), section.outputs
        if isinstance(section.head, AxesHead):
            return 0.0
        if isinstance(section.head, ButtonsHead):
            down = [np.bincount(groups, weights * column) for column in labels.T]
            pressed = np.array(down).T  # [states, buttons]
            released = np.bincount(groups, weights)[:, None] - pressed
            costs = np.minimum(pressed * self.gains[1, own], released * self.gains[0, own])
            return float(costs.mean(axis=1).sum())
        if self.output == "mixed":
            weights = weights * self.targets[:, own].sum(axis=1)
        kinds = len(section.head.outputs)
        pairs, pair_of_row = np.unique(groups * kinds + labels, return_inverse=True)
        best = np.zeros(groups.max() + 1)
        np.maximum.at(best, pairs // kinds, np.bincount(pair_of_row, weights))
        return float(weights.sum() - best.sum())
