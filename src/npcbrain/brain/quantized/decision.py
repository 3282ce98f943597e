"""Deciding in whole numbers: the reference that every `--integer` export matches bit for bit.

Every value fits 32 bits, and there is one rounding rule: a division drops its remainder, toward 0.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.decision import as_flags, best_actions
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Flags, Indices
from npcbrain.brain.heads import AxesHead, ButtonsHead, RiskHead
from npcbrain.brain.quantized.form import ONE, integer_form
from npcbrain.brain.quantized.rules import INT_MAX
from npcbrain.brain.record import Record

TAIL_STEP = ONE // 16
TAIL_END = 10 * ONE  # from here on the sigmoid is 0 or ONE
# sigmoid(-t) at every step, with four more bits than ONE.
TAIL = tuple(round(16 * ONE / (1 + math.exp(t / ONE))) for t in range(0, TAIL_END + 1, TAIL_STEP))
MAX_TEMPERATURE = 128 * ONE


@dataclass(frozen=True)
class IntegerDecisions:
    # Action indices [rows], button flags [rows, buttons], or axis values at their scales.
    outputs: np.ndarray[Any, Any]
    logits: Indices  # [rows, outputs], at the last layer's own scale
    scores: Indices  # [rows, outputs], at the scale ONE
    permitted: Flags  # [rows, outputs]: the output's own rule holds
    in_range: Flags  # [rows]
    fell_back: Flags  # [rows]


def divide(a: Any, b: Any) -> Indices:
    """Toward zero, for b above 0."""
    return np.asarray(np.sign(a) * (np.abs(a) // b))


def tail(t: Any) -> Indices:
    """sigmoid(-t) for t from 0, by a straight line between the table's entries."""
    table = np.array(TAIL)
    index, part = np.divmod(np.minimum(t, TAIL_END - 1), TAIL_STEP)
    fine = table[index] * (TAIL_STEP - part) + table[index + 1] * part
    return np.asarray((fine + 8 * TAIL_STEP) // (16 * TAIL_STEP))


def sigmoid(z: Indices) -> Indices:
    return np.where(z < 0, tail(np.abs(z)), ONE - tail(np.abs(z)))


def decay(t: Any) -> Indices:
    """exp(-t) for t from 0, which is sigmoid(-t) / sigmoid(t)."""
    return tail(t) * ONE // (ONE - tail(t))


class IntegerBrain:
    """`scales` declares those of float inputs and axes by name; the others are chosen."""

    def __init__(self, record: Record, scales: Mapping[str, int] | None = None) -> None:
        self.record = record
        self.form = integer_form(record, scales)

    def whole_states(self, states: ArrayLike) -> Indices:
        """[rows, inputs] of raw game values → what a game passes: each rounded at its scale."""
        scaled = np.asarray(states, np.float64) * [whole.scale for whole in self.form.inputs]
        if np.isnan(scaled).any():
            raise UserError("The integer mode has no NaN: every input needs a number.")
        return np.asarray(np.clip(np.rint(scaled), -INT_MAX, INT_MAX), np.int64)

    def decide_many(self, states: ArrayLike, allowed: ArrayLike = True) -> IntegerDecisions:
        """`states` is [rows, inputs] of whole numbers; `allowed` is [outputs] or per row."""
        record, form, head = self.record, self.form, self.record.head
        rows = np.asarray(states)
        if rows.ndim != 2 or rows.shape[1] != len(form.inputs) or rows.dtype.kind not in "iub":
            inputs = listing(spec.name for spec in record.inputs)
            raise UserError(f"Each state needs a whole number for each of: {inputs}.")
        rows = rows.astype(np.int64)
        low, high = np.array([(whole.min, whole.max) for whole in form.inputs]).T
        in_range = ((rows >= low) & (rows <= high)).all(axis=1)
        logits = self._logits(rows)
        scores = self._scores(logits)
        permitted = np.ones(logits.shape, bool)
        for index, rule in enumerate(form.rules):
            if rule:
                permitted[:, index] = rule.evaluate(rows)
        names = [output.name for output in head.outputs]
        open_ = permitted & (allowed if isinstance(allowed, bool) else as_flags(allowed, names))
        fell_back = ~in_range & (record.out_of_range == "fallback")

        outputs: np.ndarray[Any, Any]
        if isinstance(head, AxesHead):
            _, low, high, rest, offset, factor, reach = np.array(list(map(astuple, form.axes))).T
            values = offset + divide(np.clip(scores, -reach, reach) * factor, ONE)
            outputs = np.where(fell_back[:, None], rest, np.clip(values, low, high))
        elif isinstance(head, ButtonsHead):
            outputs = (logits > form.cuts) & open_ & ~fell_back[:, None]
        else:
            assert head.kind != "mixed"
            fell_back |= ~open_.any(axis=1)
            best = best_actions(head, logits.astype(np.float64), open_)
            outputs = np.where(fell_back, head.fallback, best)
        return IntegerDecisions(outputs, logits, scores, permitted, in_range, fell_back)

    def vary(
        self,
        best: int,
        logits: Sequence[int],
        scores: Sequence[int],
        allowed: Sequence[bool],
        current: int | None,
        margin: int,
        temperature: int,
        random: int,
    ) -> int:
        """`decision.vary`, with the margin, temperature and random number at the scale ONE."""
        holding = current is not None and margin > 0 and allowed[current]
        if current is not None and holding and scores[best] - scores[current] <= margin:
            return current
        if temperature > 0:
            heat = min(temperature, MAX_TEMPERATURE)
            gaps = np.maximum(logits[best] - np.array(logits), 0) // self.form.layers[-1].divisor
            shares = decay(np.minimum(gaps, 10 * heat) * 256 // heat * 16) * allowed
            # Exports split this product in two, to stay within 32 bits.
            left = int(shares.sum()) * max(0, min(random, ONE - 1)) // ONE
            return int(np.argmax(shares.cumsum() > left))
        return best

    def _logits(self, rows: Indices) -> Indices:
        columns = []
        for raw, spec, whole in zip(rows.T, self.record.inputs, self.form.inputs, strict=True):
            if spec.values:
                columns.append(raw[:, None] == np.arange(spec.width))
            else:
                level = (np.clip(raw, whole.min, whole.max) - whole.min) // whole.step
                columns.append(level[:, None] - whole.centre)
        values = np.hstack(columns).astype(np.int64)
        *hidden, last = self.form.layers
        for layer in hidden:
            z = divide(values @ layer.weights.T + layer.bias, layer.divisor)
            values = sigmoid(z) if layer.activation == "sigmoid" else np.maximum(z, 0)
        sums, head = values @ last.weights.T + last.bias, self.record.head
        if isinstance(head, RiskHead):
            return np.hstack([-sums, sums] if head.accept else [sums, -sums])
        count = len(head.outputs)
        return np.asarray(sums.reshape(len(rows), count, head.units // count).max(axis=2))

    def _scores(self, logits: Indices) -> Indices:
        last = self.form.layers[-1]
        if last.activation == "softmax":
            powers = decay((logits.max(axis=1, keepdims=True) - logits) // last.divisor)
            return np.asarray(powers * ONE // powers.sum(axis=1, keepdims=True))
        z = divide(logits, last.divisor)
        return sigmoid(z) if last.activation == "sigmoid" else z
