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

from npcbrain.brain.decision import (
    RANDOM_FACTOR,
    RANDOM_SHIFT,
    RANDOM_STEPS,
    as_flags,
    best_actions,
)
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.fields import Flags, Indices
from npcbrain.brain.heads import ButtonsHead, ChoiceHead, RiskHead, sections
from npcbrain.brain.memory import Recall
from npcbrain.brain.network import MIXED
from npcbrain.brain.quantized.form import ONE, integer_form
from npcbrain.brain.quantized.memory import CLOCK_LIMIT, advance, tick, wrapped
from npcbrain.brain.quantized.rules import ABSENT, INT_MAX, evaluate
from npcbrain.brain.record import Record

TAIL_STEP = ONE // 16
TAIL_END = 10 * ONE  # from here on the sigmoid is 0 or ONE
# sigmoid(-t) at every step, with four more bits than ONE.
TAIL = tuple(round(16 * ONE / (1 + math.exp(t / ONE))) for t in range(0, TAIL_END + 1, TAIL_STEP))
MAX_TEMPERATURE = 128 * ONE
WHOLE_SHIFT = RANDOM_SHIFT * ONE // RANDOM_STEPS


@dataclass(frozen=True)
class IntegerDecisions:
    # Action indices [rows], button flags [rows, buttons], axis values at their scales, or the
    # results of a mixed head [rows, results].
    outputs: np.ndarray[Any, Any]
    logits: Indices  # [rows, outputs], at the last layer's own scale
    scores: Indices  # [rows, outputs], at the scale ONE
    permitted: Flags  # [rows, outputs]: the output's own rule holds
    in_range: Flags  # [rows]
    fell_back: Flags  # [rows]
    insisted: Flags  # [rows, outputs]: an `always` rule took it
    open: Flags  # [rows, outputs]: the net was free to take it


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


def next_random(random: int) -> int:
    return (max(0, min(random, ONE - 1)) * RANDOM_FACTOR + WHOLE_SHIFT) % ONE


class IntegerBrain:
    """`scales` declares those of float inputs and axes by name; the others are chosen."""

    def __init__(self, record: Record, scales: Mapping[str, int] | None = None) -> None:
        self.record = record
        self.form = integer_form(record, scales)
        self.sections = sections(record.head)
        self.layout = Recall.of(record, [whole.scale for whole in self.form.inputs])
        pairs = zip(record.memory, self.form.firsts, strict=True)
        self.memory = [spec.model_copy(update={"first": first}) for spec, first in pairs]

    def whole_states(self, states: ArrayLike) -> Indices:
        """[rows, inputs] of raw game values → what a game passes: each rounded at its scale, and
        `ABSENT` for NaN. What each memory reads may follow the inputs."""
        raw = np.asarray(states, np.float64)
        optional = np.array([spec.optional for spec in self.record.state[: raw.shape[-1]]])
        scaled = raw * [whole.scale for whole in self.form.inputs[: len(optional)]]
        if (np.isnan(scaled) & ~optional).any():
            raise UserError("The integer mode has no NaN: every input needs a number.")
        scaled = np.rint(scaled)
        if (clock := self.record.clock) is not None:
            scaled[..., clock] = wrapped(scaled[..., clock].clip(-(2**53), 2**53))
        held = np.clip(scaled, optional - INT_MAX, INT_MAX)
        return np.asarray(np.where(np.isnan(held), ABSENT, held), np.int64)

    def values(self, states: Indices) -> Indices:
        """[rows, state] → [rows, values]."""
        values = np.pad(states, [(0, 0), (0, len(self.record.derived))])
        for place in range(len(self.record.state), values.shape[1]):
            values[:, place] = evaluate(self.form.formulas.values[place][0], values)
        return values

    def read(self, memory: list[int], inputs: Sequence[int]) -> list[int]:
        """Moves a character's memory on by a moment, and gives the state for `decide_many`."""
        if len(memory) != self.layout.size:
            raise UserError(f"The memory of {self.record.name} has {self.layout.size} numbers.")
        if not self.layout.slots.fit(memory):
            raise UserError(f"This memory holds other things than {self.record.name} remembers.")
        state = np.array([[*inputs, *[0] * len(self.memory)]], np.int64)
        if self.memory:
            fresh, elapsed = self.layout.slots.begin(memory), 1
            if (clock := self.record.clock) is not None:
                state[0, clock] = time = wrapped(int(inputs[clock]))
                elapsed = tick(memory, time, fresh)
            pairs = zip(self.memory, self.layout.places, strict=True)
            for place, (spec, at) in enumerate(pairs, len(inputs)):
                values, terms = self.values(state), self.form.formulas.values[place]
                args = [evaluate(term, values).item() for term in terms]
                state[0, place] = advance(spec, memory, at, args, elapsed, fresh)
        return list(state[0].tolist())

    def note(self, memory: list[Any], results: ArrayLike) -> None:
        """After `read`: what was decided in that moment."""
        self.layout.note(memory, np.ravel(results).astype(np.int64).tolist())

    def decide_many(self, states: ArrayLike, allowed: ArrayLike = True) -> IntegerDecisions:
        """`states` is [rows, state] of whole numbers; `allowed` is [outputs] or per row."""
        record, form, head = self.record, self.form, self.record.head
        rows = np.asarray(states)
        if rows.ndim != 2 or rows.shape[1] != len(record.state) or rows.dtype.kind not in "iub":
            inputs = listing(spec.name for spec in record.state)
            raise UserError(f"Each state needs a whole number for each of: {inputs}.")
        values = self.values(rows.astype(np.int64))
        absent = (values <= ABSENT) & [spec.optional for spec in record.values]
        low, high = np.array([(whole.min, whole.max) for whole in form.inputs]).T
        counted = [index for index, spec in enumerate(record.inputs) if spec.bounded]
        in_range = ((values >= low) & (values <= high) | absent)[:, counted].all(axis=1)
        logits = self._logits(values, absent)
        scores = np.hstack([self._scores(logits[:, s.outputs], s.head.kind) for s in self.sections])
        permitted = np.ones(logits.shape, bool)
        for index, rule in enumerate(form.formulas.requires):
            if rule:
                permitted[:, index] = evaluate(rule, values)
        names = [output.name for output in head.outputs]
        free = permitted & (allowed if isinstance(allowed, bool) else as_flags(allowed, names))
        gave_up = ~in_range & (record.out_of_range == "fallback")
        open_, insisted = free & ~gave_up[:, None], np.zeros_like(free)

        parts, fell_back = [], np.zeros(len(rows), bool)
        for _, part, own, _ in self.sections:
            chooses, falls = isinstance(part, ChoiceHead), gave_up
            for always, when in zip(record.always, form.formulas.always, strict=True):
                if own.start <= always.then < own.stop:
                    taken = insisted[:, own].any(axis=1) & chooses
                    insisted[:, always.then] |= (
                        evaluate(when, values) & free[:, always.then] & ~taken
                    )
            if isinstance(part, ChoiceHead):
                ruled = insisted[:, own].any(axis=1)
                falls = ~open_[:, own].any(axis=1) & ~ruled
                best = best_actions(part, logits[:, own].astype(np.float64), open_[:, own])
                best = np.where(ruled, insisted[:, own].argmax(axis=1), best)
                parts.append(np.where(falls, part.fallback, best))
                open_[ruled, own] = False
            elif isinstance(part, ButtonsHead):
                parts.append((logits[:, own] > form.cuts) & open_[:, own] | insisted[:, own])
                open_[:, own] &= ~insisted[:, own]
            else:
                _, low, high, rest, offset, factor, reach = np.array([*map(astuple, form.axes)]).T
                moved = offset + divide(np.clip(scores[:, own], -reach, reach) * factor, ONE)
                parts.append(np.where(gave_up[:, None], rest, np.clip(moved, low, high)))
            fell_back |= falls
        outputs = np.column_stack(parts) * 1 if head.kind == "mixed" else parts[0]
        if self.layout.timing.subtracts:
            in_range &= abs(values[:, record.clock]) < CLOCK_LIMIT
        flags = permitted, in_range, fell_back, insisted, open_
        return IntegerDecisions(outputs, logits, scores, *flags)

    def vary_results(
        self,
        made: IntegerDecisions,
        row: int,
        current: Sequence[int | None],
        margin: int,
        temperature: int,
        random: int,
    ) -> list[int]:
        """`decision.vary_results`, with the options at the scale ONE."""
        results: list[int] = np.atleast_1d(made.outputs[row]).tolist()
        heat = min(temperature, MAX_TEMPERATURE)
        for _, head, own, place in self.sections:
            logits, scores, open_ = (
                x[row, own].tolist() for x in (made.logits, made.scores, made.open)
            )
            if isinstance(head, ChoiceHead):
                if any(open_):
                    options = current[place.start], margin, temperature, random
                    best = results[place.start]
                    results[place.start] = self.vary(best, logits, scores, open_, *options)
                random = next_random(random)
            elif isinstance(head, ButtonsHead) and temperature > 0:
                leads = divide(np.array(logits), self.form.layers[-1].divisor)
                chances = sigmoid(divide(leads.clip(-10 * heat, 10 * heat) * 256, heat) * 16)
                for at, (chance, free) in enumerate(zip(chances, open_, strict=True), place.start):
                    if free:
                        results[at] = int(max(0, min(random, ONE - 1)) < chance)
                    random = next_random(random)
        return results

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

    def _logits(self, known: Indices, absent: Flags) -> Indices:
        columns = []
        for place, (spec, whole) in enumerate(
            zip(self.record.values, self.form.inputs, strict=True)
        ):
            raw, present = known[:, [place]], ~absent[:, [place]]
            held = np.clip(raw, whole.min, whole.max)
            level = (held - whole.min) // whole.step - whole.centre
            own = raw == np.arange(len(spec.values)) if spec.values else level * present
            steps = np.where(held >= np.array(whole.steps), 1, -1) * present
            columns += [own, *[2 * present - 1] * spec.optional, steps] * spec.net
        values = np.hstack(columns).astype(np.int64)
        *hidden, last = self.form.layers
        for layer in hidden:
            z = divide(values @ layer.weights.T + layer.bias, layer.divisor)
            values = sigmoid(z) if layer.activation == "sigmoid" else np.maximum(z, 0)
        sums, head = values @ last.weights.T + last.bias, self.record.head
        if isinstance(head, RiskHead):
            return np.hstack([-sums, sums] if head.accept else [sums, -sums])
        count = len(head.outputs)
        return np.asarray(sums.reshape(len(known), count, head.units // count).max(axis=2))

    def _scores(self, logits: Indices, kind: str) -> Indices:
        last = self.form.layers[-1]
        activation = MIXED[kind] if last.activation == "mixed" else last.activation
        if activation == "softmax":
            powers = decay((logits.max(axis=1, keepdims=True) - logits) // last.divisor)
            return np.asarray(powers * ONE // powers.sum(axis=1, keepdims=True))
        z = divide(logits, last.divisor)
        return sigmoid(z) if activation == "sigmoid" else z
