"""Deciding in whole numbers: the reference that every `--integer` export matches bit for bit.

Every value fits 32 bits, and there is one rounding rule: a division drops its remainder, toward 0.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npcbrain.brain.decision import (
    RANDOM_FACTOR,
    RANDOM_SHIFT,
    RANDOM_STEPS,
    Arithmetic,
    Decisions,
    as_flags,
    played,
    settle,
)
from npcbrain.brain.dice import SIDES
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.expressions.formulas import Term
from npcbrain.brain.expressions.tree import Node, Rule
from npcbrain.brain.fields import Doubles, Flags, Indices
from npcbrain.brain.heads import Axis, Head, Pick, RiskHead, output_rules, picks_of, sections
from npcbrain.brain.inputs import Input
from npcbrain.brain.items import Items
from npcbrain.brain.pooling import Layout
from npcbrain.brain.quantized.form import ONE, QuantizedInput, QuantizedLayer
from npcbrain.brain.quantized.memory import CLOCK_LIMIT, WholeRecall, wrapped
from npcbrain.brain.quantized.rules import ABSENT, INT_MAX, divide, evaluate
from npcbrain.brain.quantized.scales import integer_form
from npcbrain.brain.record import Record

TAIL_STEP = ONE // 16
TAIL_END = 10 * ONE  # from here on the sigmoid is 0 or ONE
# sigmoid(-t) at every step, with four more bits than ONE.
TAIL = tuple(round(16 * ONE / (1 + math.exp(t / ONE))) for t in range(0, TAIL_END + 1, TAIL_STEP))
MAX_TEMPERATURE = 128 * ONE
_BARRED = -(2**62)  # an item's logit. An export passes over such an item.
WHOLE_SHIFT = RANDOM_SHIFT * ONE // RANDOM_STEPS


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


def _held(random: int) -> int:
    return max(0, min(random, ONE - 1))


class IntegerBrain(Arithmetic):
    """`scales` declares those of float inputs and axes by name; the others are chosen.

    Scores, margins, temperatures and random numbers are at the scale ONE, and logits at the last
    layer's own.
    """

    one = ONE

    def __init__(self, record: Record, scales: Mapping[str, int] | None = None) -> None:
        super().__init__(record, sections(record.head))
        self.form = form = integer_form(record, scales)
        self.scales = [whole.scale for whole in form.inputs[: len(record.state)]]
        rules = [*output_rules(record.head), *(each.when for each in record.always)]
        rules += [each.when for each in record.guards]
        rules += record.rows.conditions if record.rows else ()
        own = form.formulas
        terms = [*own.requires, *own.always, *own.guards, *own.conditions]
        self._terms = {rule: term for rule, term in zip(rules, terms, strict=True) if term}
        picks = zip(record.pick_trees, own.picks, strict=True)
        self._of_items = {x: y for tree, term in picks for x, y in zip(tree.args, term.args)}  # noqa: B905
        self._axes = dict(enumerate(form.axes, len(record.head.outputs) - len(form.axes)))

        self.layout = WholeRecall.of(record, [whole.scale for whole in form.inputs])
        self.layout.memory = [
            spec.model_copy(update={"first": first, "length": length})
            for spec, first, length in zip(record.memory, form.firsts, form.lengths, strict=True)
        ]
        self.layout.arguments = [
            [partial(self._argument, term) for term in own.values[place]]
            for place in range(len(record.inputs), len(record.state))
        ]

    def whole_states(self, states: ArrayLike) -> Indices:
        """[rows, inputs] of raw game values → what a game passes: each rounded at its scale, and
        `ABSENT` for NaN. What each memory reads may follow the inputs."""
        raw: Any = np.asarray(states, np.float64)
        raw = self.record.cleared(raw.reshape(-1, raw.shape[-1])).reshape(raw.shape)
        optional = np.array([spec.optional for spec in self.record.state[: raw.shape[-1]]])
        scaled = raw * self.scales[: len(optional)]
        if (np.isnan(scaled) & ~optional).any():
            raise UserError("The integer mode has no NaN: every input needs a number.")
        scaled = np.rint(scaled)
        if (clock := self.record.clock) is not None and not self.record.delta:
            scaled[..., clock] = wrapped(scaled[..., clock].clip(-(2**53), 2**53))
        held = np.clip(scaled, optional - INT_MAX, INT_MAX)
        return np.asarray(np.where(np.isnan(held), ABSENT, held), np.int64)

    def values(self, states: Indices) -> Indices:
        """[rows, state] → [rows, values]. A state that is cut short is filled with 0."""
        values = np.zeros((len(states), len(self.form.inputs)), np.int64, order="F")
        values[:, : states.shape[1]] = states
        for place in range(len(self.record.state), values.shape[1]):
            values[:, place] = evaluate(self.form.formulas.values[place][0], values)
        return values

    def _argument(self, term: Term, state: Sequence[float]) -> Any:
        return evaluate(term, self.values(np.array([state]))).item()

    def fresh(self, seed: int = 0) -> list[int]:
        """The memory of a character with no past."""
        return list(map(int, self.layout.fresh(seed)))

    def step(self, memory: list[Any], inputs: Sequence[int]) -> list[int]:
        """A character's results at its next moment, with its dice."""
        made = self.decide_many([self.read(memory, inputs)])
        results, _ = played(self, made, 0, partial(self.layout.roll, memory))
        self.note(memory, results)
        return list(map(int, results))

    def read(self, memory: list[Any], inputs: Sequence[int]) -> list[int]:
        """Moves a character's memory on by a moment, and gives the state for `decide_many`."""
        if len(memory) != self.layout.size:
            raise UserError(f"The memory of {self.record.name} has {self.layout.size} numbers.")
        if not self.layout.slots.fit(memory):
            raise UserError(f"This memory holds other things than {self.record.name} remembers.")
        given: list[Any] = list(map(int, inputs))
        if (clock := self.record.clock) is not None and memory and not self.record.delta:
            given[clock] = wrapped(given[clock])
        state, _ = self.layout.read(memory, given)
        memory[:] = map(int, memory)
        return list(map(int, state))

    def note(self, memory: list[Any], results: ArrayLike) -> None:
        """After `read`: what was decided in that moment."""
        self.layout.note(memory, np.ravel(results).astype(np.int64).tolist())

    def decide_many(self, states: ArrayLike, allowed: ArrayLike = True) -> Decisions:
        """`states` is [rows, state] of whole numbers; `allowed` is [outputs] or per row."""
        record, rows = self.record, np.asarray(states)
        if rows.ndim != 2 or rows.shape[1] != len(record.state) or rows.dtype.kind not in "iub":
            inputs = listing(spec.name for spec in record.state)
            raise UserError(f"Each state needs a whole number for each of: {inputs}.")
        values = self.values(rows)
        absent = (values <= ABSENT) & [spec.optional for spec in record.values]
        low, high = np.array([(whole.min, whole.max) for whole in self.form.inputs]).T
        inside = (values >= low) & (values <= high) | absent | ~record.there(values)
        in_range = inside[:, [n for n, spec in enumerate(record.inputs) if spec.bounded]].all(
            axis=1
        )
        names = record.head.names
        logits, scores = np.zeros((2, len(rows), len(names)), np.int64)
        if record.layers:
            logits, queries = self._logits(values), iter(self.form.queries)
            for _, head, own, _ in self.sections:
                is_learned = isinstance(head, Pick) and not head.least
                divisor = (next(queries) if is_learned else self.form.layers[-1]).divisor
                scores[:, own] = self._scores(logits[:, own], record.activation_of(head), divisor)
        mask = as_flags([allowed] * len(names) if isinstance(allowed, bool) else allowed, names)
        made = settle(self, values, np.zeros_like(in_range), in_range, logits, scores, mask)
        if self.layout.timing.subtracts:
            in_range &= abs(values[:, record.clock]) < CLOCK_LIMIT
        outputs = made.outputs if made.outputs.dtype == bool else made.outputs.astype(np.int64)
        return replace(made, outputs=outputs, in_range=in_range)

    def holds(self, rule: Rule, states: Indices) -> Flags:
        return np.asarray(evaluate(self._terms[rule], states))

    def for_each(self, tree: Node, states: Indices, items: Items) -> Any:
        return np.broadcast_to(
            evaluate(self._of_items[tree], states, items), (items.max, len(states))
        )

    def choose(self, head: Head, logits: Any, scores: Any, allowed: Flags) -> Any:
        if head.exclusive:
            return head.choose(logits, scores, allowed)
        if head.discrete:
            return (logits > (self.form.cuts or 0)) & allowed
        _, low, high, _, offset, factor, reach = np.array([*map(astuple, self.form.axes)]).T
        return np.clip(offset + divide(np.clip(scores, -reach, reach) * factor, ONE), low, high)

    def score(self, shares: Any, total: Any) -> Any:
        return shares * ONE // total

    def axis(self, output: int, values: Doubles) -> Any:
        distinct, places = np.unique(values, return_inverse=True)
        return np.array([*map(self._axes[output].whole, distinct.tolist())])[places]

    def clamped(self, output: int, spec: Axis, states: Indices, values: Any) -> Any:
        for limit in self.form.formulas.clamps:
            if limit.axis == output:
                nearer = np.minimum if limit.upper else np.maximum
                held = nearer(values, evaluate(limit.bound, states))
                values = np.where(evaluate(limit.when, states), held, values)
        return np.clip(values, self._axes[output].min, self._axes[output].max)

    def random(self, roll: int) -> int:
        return roll * ONE // SIDES

    def next_random(self, random: int) -> int:
        return (_held(random) * RANDOM_FACTOR + WHOLE_SHIFT) % ONE

    def draw(self, best: int, logits: Any, allowed: Any, temperature: int, random: int) -> int:
        heat = min(temperature, MAX_TEMPERATURE)
        gaps = np.maximum(logits[best] - np.array(logits), 0) // self.form.layers[-1].divisor
        shares = decay(np.minimum(gaps, 10 * heat) * 256 // heat * 16) * allowed
        # Exports split this product in two, to stay within 32 bits.
        return int(np.argmax(shares.cumsum() > int(shares.sum()) * _held(random) // ONE))

    def presses(self, logit: int, temperature: int, random: int) -> bool:
        heat = min(temperature, MAX_TEMPERATURE)
        lead = divide(logit, self.form.layers[-1].divisor).clip(-10 * heat, 10 * heat)
        return bool(_held(random) < sigmoid(divide(lead * 256, heat) * 16))

    def _logits(self, values: Indices) -> Indices:
        record, form, head = self.record, self.form, self.record.head
        features = _features(record.values, form.inputs, values)
        if not record.pools:
            sums = _forward(form.layers, features)
            # A risk neuron's tolerance is in its bias.
            return np.asarray(
                sums * head.signs if isinstance(head, RiskHead) else head.logits(sums)
            )
        layout, items, keys, left = Layout(record), [], [], form.layers
        for own in (each.items for each in record.seen_lists):
            present, wholes = own.present(values), [form.inputs[place] for place in own.fields]
            fields = own.of(values)[present]
            items.append((present, _features(record.fields_of(own), wholes, fields)))
        flags = [pick.permitted(values, self.for_each) for pick, _ in picks_of(head)]
        features = layout.row(features, items, flags)
        for number, each in enumerate(record.seen_lists):
            layers, left = left[: len(each.layers)], left[len(each.layers) :]
            keys.append(layout.keys(features, number, partial(_forward, layers)))
        sums, start = (
            _forward(left, layout.pooled(features, keys, record.summed)),
            len(layout.others),
        )
        steps = np.repeat([query.step for query in form.queries], record.key).astype(np.int64)
        sums[:, start:] = divide(sums[:, start:], steps)
        return np.asarray(layout.logits(features, keys, sums, _BARRED))

    def _scores(self, logits: Indices, activation: str, divisor: int) -> Indices:
        if activation == "softmax":
            powers = decay((logits.max(axis=1, keepdims=True) - logits) // divisor)
            return np.asarray(powers * ONE // powers.sum(axis=1, keepdims=True))
        z = divide(logits, divisor)
        return sigmoid(z) if activation == "sigmoid" else z


def _features(specs: Sequence[Input], wholes: Sequence[QuantizedInput], known: Indices) -> Indices:
    columns = [known[:, :0]]
    for place, (spec, whole) in enumerate(zip(specs, wholes, strict=True)):
        if not spec.width:
            continue
        raw = known[:, [place]]
        present, held = (raw > ABSENT) | (not spec.optional), np.clip(raw, whole.min, whole.max)
        level = (held - whole.min) // whole.step - whole.centre
        columns.append(raw == np.arange(len(spec.values)) if spec.values else level * present)
        if spec.optional:
            columns.append(np.where(present, 1, -1))
        columns.append(np.where(held >= np.array(whole.steps), 1, -1) * present)
    return np.hstack(columns).astype(np.int64)


def _forward(layers: Sequence[QuantizedLayer], values: Indices) -> Indices:
    """It ends in the last sums, or in keys."""
    for depth, layer in enumerate(layers, 1):
        values = values @ layer.weights.T + layer.bias
        if layer.activation == "relu":
            values = np.maximum(values, 0) // layer.divisor
        elif depth < len(layers):
            values = sigmoid(divide(values, layer.divisor))
    return values
