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
from npcbrain.brain.heads import Pick, Section, sections
from npcbrain.brain.network import activate
from npcbrain.brain.record import Activation, Record
from npcbrain.nets import bpn, competitive
from npcbrain.tasks.balance import action_weights, button_gains
from npcbrain.training.engines.kernels import END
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


def calibrated_buttons(record: Record) -> list[str]:
    """Those whose scores are true chances, though they are rare. Weighting them again would lift
    their scores past their thresholds. The first release noted them under another name."""
    noted = record.settings.get("calibrated") or record.settings.get("balanced_thresholds")
    return list(map(str, noted)) if isinstance(noted, list | dict) else []


class TrainingData:
    def __init__(
        self,
        record: Record,
        output: Activation,
        states: Floats,
        labels: Array,
        weights: Floats,
        balance: bool = False,
        targets: Floats | None = None,
    ) -> None:
        """`labels` are the decisions, as the head has them. `targets` [rows, units] are what the
        last layer should give in their place, such as another net's scores."""
        self.record, self.output, self.rule = record, output, record.learning.rule
        self.labels, self.balance, self.states = labels, balance, states
        self._encode()
        self.permitted = permitted_outputs(record, states)
        self.insisted = insisted_outputs(record, states, self.permitted)
        if record.rows:  # A net is judged among the choices that its table leaves it.
            self.permitted = open_to_net(record, states)
        if not (overruled := overruled_rows(record, states, labels)).all():
            weights = weights * ~overruled

        head, self.sections = record.head, sections(record.head)
        self.has_axes = not self.sections[-1].head.discrete
        # A row's unit targets are `targets[which[row]]`, so one-hot rows are stored only once.
        self.which = np.arange(len(labels), dtype=np.int32)
        if targets is None and head.exclusive:
            self.which = labels.astype(np.int32)
            targets = head.unit_targets(np.arange(len(head.outputs)))
        self.targets = head.unit_targets(labels) if targets is None else targets
        self.gains = np.ones((2, head.units), np.float32)  # of a unit's error at targets 0 and 1
        # Whether an axis's target of ±1 is an end that it is clamped to, so that going past it is
        # no error. The Triton kernels do not heed it.
        self.clamped = False
        self.boosts = np.ones(len(head.outputs))  # what balancing multiplies each output by
        if balance and len(labels):
            for section in self.sections:
                self._balance(section, weights)
            if head.exclusive:  # Only an action that stands alone can lift its whole row.
                weights = (weights * self.boosts[labels]).astype(np.float32)
        self.weights = (weights / (weights.mean() if len(weights) else 1)).astype(np.float32)

    def _encode(self) -> None:
        encoder = Encoder(self.record)
        # [features]: the value that each comes from. A fine copy counts as its original.
        specs = self.record.values
        places = {spec.name: place for place, spec in enumerate(specs)}
        originals = [places[spec.original] for spec in specs]
        self.source = np.array(originals)[encoder.source]
        self.features = np.empty((len(self.states), encoder.width), np.float32)
        self.layout = encoder.layout
        for start in range(0, len(self.states), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            self.features[chunk] = encoder.features(self.states[chunk])
        self._stepped: dict[tuple[Cut, ...], TrainingData] = {}  # only the last that was asked for

    def _balance(self, section: Section, weights: Floats) -> None:
        head, own, labels = section.head, section.outputs, section.of(self.labels)
        if isinstance(head, Pick):  # An item's place in its list means nothing.
            return
        if head.exclusive and (self.record.head.exclusive or self.output == "mixed"):
            self.boosts[own] = action_weights(labels, weights, len(head.outputs))
            if self.output == "mixed":  # A softmax's loss grows with its target.
                boosts = self.boosts[own][labels]
                self.targets[:, own] *= (boosts / np.average(boosts, weights=weights))[:, None]
        elif head.discrete and not head.exclusive:
            is_calibrated = np.isin(head.names, calibrated_buttons(self.record))
            self.gains[:, own] = np.where(is_calibrated, 1, button_gains(labels, weights))
            self.boosts[own] = self.gains[1, own] / self.gains[0, own]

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
        self.record.require_no_lists("keep only some inputs; leave train.keep out")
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
        if self.clamped:
            is_axis = torch.arange(sums.shape[-1]) >= self.sections[-1].outputs.start
            is_past = is_axis & (targets.abs() > END) & (sums * targets > 1)
            targets = torch.where(is_past, sums.detach(), targets)
        gain = gains[0] + targets * (gains[1] - gains[0])
        if self.rule == "squared":
            return bpn.half_sum_of_squares(bpn.activate(sums, self.output), targets, gain)
        parts = [
            bpn.LOSSES[head.distribution](sums[..., own], targets[..., own], gain[..., own])
            for _, head, own, _ in self.sections
        ]
        return sum(parts[1:], parts[0])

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
        if not head.discrete:
            values = activate(logits, self.output)  # "mixed" leaves them as they are
            error = ((values - self.targets[self.which[rows], own]) ** 2).mean(axis=2) / 2
            return [error, error, np.zeros(error.shape, bool)]
        flat = logits.reshape(-1, len(head.outputs))

        def outputs(allowed: Flags | bool) -> Array:
            return head.choose(flat, flat, allowed).reshape(len(logits), *labels.shape)

        permitted, insisted = self.permitted[rows, own], self.insisted[rows, own]
        unaided = outputs(True)
        aided = unaided if permitted.all() else outputs(np.tile(permitted, (len(logits), 1)))
        if not head.exclusive:  # Each button counts, and a rare one more.
            wrong = (aided | insisted) != labels
            error = (wrong * np.where(labels, self.gains[1, own], self.gains[0, own])).mean(axis=2)
            return [error, error, np.asarray(wrong.any(axis=2))]
        wrong = np.where(insisted.any(axis=1), insisted.argmax(axis=1), aided) != labels
        if isinstance(head, Pick):
            wrong &= (labels != head.fallback) & (not head.least)
        share = self.targets[self.which[rows], own].sum(axis=1) if self.output == "mixed" else 1
        return [wrong * share, (unaided != labels) * share, wrong]

    @torch.no_grad()
    def evaluate(
        self, sums_of: Callable[[Indices], Tensor], rows: Indices, step: int
    ) -> list[Metrics]:
        """One per net. `sums_of` gives [nets, rows, units] on the CPU, `step` rows at a time."""
        axes, parts = not self.record.head.discrete, []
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
        if not section.head.discrete:
            return 0.0
        if not section.head.exclusive:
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
