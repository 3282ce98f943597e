"""The decision as tensors, with no If, Loop or integer product, for Unity's Sentis."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from npcbrain.brain.dice import SIDES
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.formulas import Term
from npcbrain.brain.fields import FLOAT32_MAX
from npcbrain.brain.heads import Pick, RiskHead, Section, picks_of, sections
from npcbrain.brain.pooling import BARRED, Layout
from npcbrain.brain.record import ItemList, Record
from npcbrain.export.targets.onnx.rows import Ruling, Table, outcome
from npcbrain.export.targets.onnx.tensors import Tensor, constant, joined, where, whole
from npcbrain.export.targets.onnx.values import Moment, present


class _Net(NamedTuple):
    logits: Tensor
    scores: Tensor


class _Made(NamedTuple):
    results: Tensor
    scores: Tensor
    falls: Tensor  # [rows, 1]: it is the fallback


def _encoded(record: Record, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The features; then, each [rows, 1], whether a row is out of range, and is broken."""
    encoder = Encoder(record)
    is_nan, source = values.is_nan(), encoder.source
    held = where(is_nan, encoder.low, values).clip(encoder.low, encoder.high)
    spread = held if encoder.plain and not encoder.one_hot.any() else held.columns(source)
    features = (spread - encoder.offset) * encoder.factor
    if encoder.one_hot.any():
        hot = values.columns(source).equals(encoder.code)
        features = where(encoder.one_hot, hot.cast(), features)
    if encoder.stepped.any():
        features = where(encoder.stepped, where(spread >= encoder.code, 1, -1), features)
    if any(is_category := [bool(spec.values) for spec in record.values]):
        held = where(is_category, Tensor("Floor", held), held)
    changed, broken = ~held.equals(values), is_nan
    bounded = np.pad(~encoder.unbounded, (0, len(encoder.derived)))
    if not bounded.all():
        changed = (changed & bounded) | is_nan
    if encoder.optional.any():
        absent = is_nan & encoder.optional
        broken, changed = is_nan & ~absent, changed & ~absent
        instead = np.where(encoder.kinds == "present", -1, 0)
        features = where(absent.columns(source), instead, features)
    return features, changed.any(), broken.any()


def _with_sound_items(record: Record, values: Tensor) -> Tensor:
    """In place of those that are not there."""
    lengths, least = np.zeros((2, len(record.values)))
    for items in (each.items for each in record.lists):
        lengths[items.room] = items.length
        least[items.room] = np.arange(1, items.max + 1).repeat(items.size)
    is_there = (values.columns(lengths) >= least) | (least == 0)
    return where(is_there, values, Encoder(record).low)


def _keys(record: Record, own: ItemList, values: Tensor, shared: Tensor) -> Tensor:
    """[rows, max, key], with 0 for no item."""
    items, fields = own.items, record.item_record(own.items)
    every = Tensor("Reshape", values.columns(np.r_[items.room]), whole([-1, items.size]))
    width, keys = sum(spec.width for spec in fields.inputs), _encoded(fields, every)[0]
    keys = Tensor("Reshape", keys, whole([-1, items.max, width]))
    for depth, (weights, bias) in enumerate(layer.arrays() for layer in own.layers):
        inputs = len(weights.T) if depth else width
        sums = keys @ weights.T[:inputs] + bias
        if inputs < len(weights.T):
            sums += Tensor("Unsqueeze", shared @ weights.T[inputs:], whole([1]))
        keys = Tensor("Relu", sums)
    return keys * Tensor("Unsqueeze", present(items).cast(), whole([2]))


def _pooled(record: Record, shared: Tensor, keys: Sequence[Tensor]) -> Tensor:
    """As `Layout.pooled`."""
    parts = [shared] if Layout(record).shared else []
    for own in keys:
        most = Tensor("ReduceMax", own, axes=[1], keepdims=0)
        if record.summed:
            is_sum = np.arange(record.key) >= record.key - record.summed
            most = where(is_sum, Tensor("ReduceSum", own, whole([1]), keepdims=0), most)
        parts.append(most)
    return joined(parts)


def _logits(record: Record, values: Tensor) -> Tensor:
    head = record.head
    for number, layer in enumerate(record.layers, 1):
        weights, bias = layer.arrays()
        stored = (
            constant(weights.T, f"layer{number}_weights"),
            constant(bias, f"layer{number}_bias"),
        )
        values = Tensor("Gemm", values, *stored)
        if layer.activation == "swish":
            values *= Tensor("Sigmoid", values)
        elif layer.alpha:
            kind = "Elu" if layer.activation == "elu" else "LeakyRelu"
            values = Tensor(kind, values, alpha=float(layer.alpha))
        elif number < len(record.layers):
            values = Tensor(layer.activation.capitalize(), values)
    if isinstance(head, RiskHead):
        return (values - head.tolerance) * head.signs
    if (each := head.units // len(head.outputs)) > 1:
        grouped = Tensor("Reshape", values, whole([-1, len(head.outputs), each]))
        return Tensor("ReduceMax", grouped, axes=[2], keepdims=0)
    return values


def _among(section: Section, outputs: Sequence[int], when: Tensor) -> Tensor:
    """[rows, the section's outputs]: these ones, where a condition holds."""
    return when & np.isin(np.r_[section.outputs], outputs)


class Graph:
    """As `decision.settle`. `mask` is [1 or rows, outputs] of flags."""

    def __init__(self, record: Record, mask: Tensor) -> None:
        self.record, self.moment = record, Moment(record)
        moment, parts = self.moment, sections(record.head)
        self.term, self.formulas = moment.term, moment.formulas
        values = _with_sound_items(record, moment.values) if record.lists else moment.values
        features, outside, self.broken = _encoded(record, values)
        keys = {x.items: _keys(record, x, values, features) for x in record.seen_lists if x.layers}
        features = _pooled(record, features, [*keys.values()]) if keys else features
        self.gave_up = outside if record.out_of_range == "fallback" else self.broken
        self.never = never = self.broken & False  # It gives a tensor its rows.
        self.table = Table(record.rows, moment) if record.rows else None
        barred = [never | ~self.term(x) if x else never for x in self.formulas.requires]
        forbidden, others = joined(barred), Layout(record).others
        logits, made, insisted = _logits(record, features), [], []
        query, rules = len(others), iter(self.formulas.picks)

        def own(tensor: Tensor) -> Tensor:
            return tensor.columns(np.r_[part.outputs]) if len(parts) > 1 else tensor

        for part in parts:
            if isinstance(pick := part.head, Pick):
                sums = None
                if not pick.least:
                    asked = Tensor(
                        "Unsqueeze", logits.columns(range(query, query + record.key)), whole([2])
                    )
                    sums, query = (
                        Tensor("Squeeze", keys[pick.of] @ asked, whole([2])),
                        query + record.key,
                    )
                left, taken = self.pick(next(rules), sums)
                made.append(taken)
                insisted.append(_among(part, (), never))
                barred[part.outputs] = [(~left).columns([n]) for n in range(pick.units)]
                continue
            possible = _among(part, np.r_[part.outputs], ~self.broken)
            if part.head.discrete:
                possible &= own(~forbidden & mask)
            allowed, pressed = self.guarded(part, possible)
            insisted.append(self.insisted(part, allowed))
            ruling, net = self.ruling(part, allowed, insisted[-1] | pressed), None
            if record.layers:
                kind, sums = record.activation_of(part.head), own(logits)
                if picks_of(record.head):
                    sums = logits.columns([*map(others.index, np.r_[part.outputs])])
                net = _Net(sums, sums if kind == "linear" else Tensor(kind.capitalize(), sums))
            # With no net, a result for which no row speaks falls back.
            falls = self.gave_up if net else self.gave_up | ruling.open.any()
            if part.head.exclusive:
                made.append(self.choose(part.head, net, ruling, possible, allowed))
            elif part.head.discrete:
                made.append(_Made(*self.press(part.head, net, ruling), falls))
            else:
                made.append(_Made(*self.move(part, net, ruling), falls))

        results, scores, fell_back = zip(*made, strict=True)
        numbers = joined([each.cast() for each in results])
        self.outputs = {
            "action": results[0].flat(),
            "buttons": results[0],
            "axes": numbers,
            "results": numbers,
            "scores": where(self.broken, 0, joined(scores)),
            "forbidden": joined(barred),
            "in_range": (~reduce(operator.or_, moment.doubts, outside)).flat(),
            "fell_back": reduce(operator.or_, fell_back).flat(),
            "insisted": joined(insisted),
        }
        if self.table:
            self.outputs["row"] = self.table.line()
        if moment.recall.size:
            self.outputs |= {"state": moment.state, "next_memory": moment.next_memory(numbers)}

    def guarded(self, part: Section, allowed: Tensor) -> tuple[Tensor, Tensor]:
        """As `guards.masked`."""
        pressed, own = _among(part, (), self.never), set(np.r_[part.outputs])
        for guard, when in zip(self.record.guards, self.formulas.guards, strict=True):
            if own.intersection(guard.pressed):
                pressed |= _among(part, guard.pressed, self.term(when))
            if own.intersection(guard.barred):
                left = allowed & ~_among(part, guard.barred, self.term(when))
                allowed = left | (allowed & ~left.any()) if part.head.exclusive else left
        return allowed, pressed & allowed

    def insisted(self, part: Section, allowed: Tensor) -> Tensor:
        taken = _among(part, (), self.never)
        for rule, when in zip(self.record.always, self.formulas.always, strict=True):
            if rule.then in np.r_[part.outputs]:
                applies = _among(part, [rule.then], self.term(when)) & allowed
                taken |= applies & ~taken.any() if part.head.exclusive else applies
        return taken

    def ruling(self, part: Section, allowed: Tensor, taken: Tensor) -> Ruling:
        ends = taken.any() if part.head.exclusive else taken
        free, sure = allowed & ~(ends | self.gave_up), taken.cast() * SIDES
        if not self.table:
            return Ruling(free, sure)
        open_, given, rolls = self.table.ruling(part, free)
        return Ruling(open_, given + sure, rolls)

    def pick(self, rule: Term, logits: Tensor | None) -> tuple[Tensor, _Made]:
        """First what `Pick.permitted` gives. With no `logits`, the least key is taken."""
        assert rule.items
        left = present(rule.items) & self.term(rule.args[0])
        if logits is None:
            logits = self.term(rule.args[1]) * -1
            left &= ~logits.is_nan()
            ranked = where(left, logits, -np.inf)
            left &= ranked >= Tensor("ReduceMax", ranked, axes=[1])
            left &= left.cast().argmax().equals(whole(range(rule.items.max)))
            logits = constant(0)
        none, ranked = ~left.any(), where(left, logits, BARRED)
        scores = Tensor("Softmax", joined([ranked, where(none, 0, BARRED)]))
        made = where(none | self.gave_up, whole(-1), ranked.argmax())
        return joined([left, none]), _Made(made, scores, self.gave_up)

    def choose(
        self, head: Any, net: _Net | None, ruling: Ruling, possible: Tensor, allowed: Tensor
    ) -> _Made:
        (open_, given, roll), size = ruling, len(head.outputs)
        made = whole(head.fallback)
        if self.record.guards:
            is_barred = (possible & ~allowed).columns([head.fallback])
            made = where(is_barred, allowed.cast().argmax(), made)
        falls = given.sum().equals(0)
        made = where(falls, made, outcome(given, size, roll) if roll else given.argmax())
        shares = given / Tensor("Max", given.sum(), 1)
        scores = where(falls, made.equals(whole(range(size))).cast(), shares)
        if not net:
            return _Made(made, scores, falls)
        by_net, ranked = open_.any(), where(open_, net.logits, -FLOAT32_MAX)
        made = where(by_net, ranked.argmax(last=getattr(head, "accept", None) == 0), made)
        scores = where(by_net, net.scores, scores) if self.table else net.scores
        return _Made(made, scores, falls & ~by_net)

    def press(self, head: Any, net: _Net | None, ruling: Ruling) -> tuple[Tensor, Tensor]:
        open_, given, rolls = ruling
        made, scores = given > (rolls or 0), given / SIDES
        if net:
            made |= open_ & (net.logits > [button.cut for button in head.buttons])
            scores = where(open_, net.scores, scores) if self.table else net.scores
        return made, scores

    def move(self, part: Any, net: _Net | None, ruling: Ruling) -> tuple[Tensor, Tensor]:
        low, high, offset, factor = part.head.scaling
        made = where(ruling.open | self.gave_up, part.head.fallback_results, ruling.given)
        scores = ruling.open.cast() * 0
        if net:
            made = where(ruling.open, (net.scores * factor + offset).clip(low, high), made)
            scores = where(ruling.open, net.scores, 0) if self.table else net.scores
        for limit in self.formulas.clamps:
            bound, when = self.term(limit.bound), self.term(limit.when) & ~self.broken
            is_past = made > bound if limit.upper else made < bound
            made = where(is_past & _among(part, [limit.axis], when), bound, made)
        return made.clip(low, high) if self.record.guards else made, scores
