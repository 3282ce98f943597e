"""ONNX's graph, by hand: opset 15, with no If, Loop or integer product, for Unity's Sentis."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from npcbrain.brain.dice import SIDES
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.heads import RiskHead
from npcbrain.export import MARK
from npcbrain.export.build import Build, Part
from npcbrain.export.targets.onnx.nodes import BOOL, FLOAT, INT64
from npcbrain.export.targets.onnx.rows import Rows, Ruling

OPSET = 15
IR_VERSION = 8


class _Net(NamedTuple):
    logits: str
    scores: str


class _Made(NamedTuple):
    results: str
    scores: str
    falls: str  # [rows, 1]: it is the fallback


class _Graph(Rows):
    def own(self, tensor: str, part: Part) -> str:
        """A part's columns of [rows, outputs]."""
        return self.columns(tensor, range(part.first, part.stop)) if self.build.mixed else tensor

    def each(self, specs: Sequence[Any], field: str) -> str:
        return self.constant([getattr(spec, field) for spec in specs])

    def clamp(self, tensor: str, specs: Sequence[Any]) -> str:
        raised = self.op("Max", tensor, self.each(specs, "min"))
        return self.op("Min", raised, self.each(specs, "max"))

    def encode(self, known: str) -> tuple[str, str, str]:
        """The features; then, each [rows, 1], whether a row is out of range, and is broken."""
        op, encoder, specs = self.op, Encoder(self.build.record), self.build.record.values
        is_nan = broken = op("IsNaN", known)
        held = self.clamp(op("Where", is_nan, self.each(specs, "min"), known), specs)
        shifted = op("Sub", held, self.each(specs, "offset"))
        features = op("Mul", shifted, self.each(specs, "factor"))
        if any(spec.width != 1 or spec.values for spec in specs):
            features = self.columns(features, encoder.source)
        if encoder.one_hot.any():
            hot = op("Equal", self.columns(known, encoder.source), self.constant(encoder.code))
            features = op("Where", self.constant(encoder.one_hot, bool), self.number(hot), features)
        if encoder.stepped.any():
            above = op(
                "GreaterOrEqual", self.columns(held, encoder.source), self.constant(encoder.code)
            )
            features = op(
                "Where", self.constant(encoder.stepped, bool), op("Where", above, 1, -1), features
            )
        if any(is_category := [bool(spec.values) for spec in specs]):
            held = op("Where", self.constant(is_category, bool), op("Floor", held), held)
        changed = op("Not", op("Equal", held, known))
        bounded = np.pad(~encoder.unbounded, (0, len(encoder.derived)))
        if not bounded.all():
            changed = op("Or", op("And", changed, self.constant(bounded, bool)), is_nan)
        if encoder.optional.any():
            absent = op("And", is_nan, self.constant(encoder.optional, bool))
            broken, changed = self.unless(is_nan, absent), self.unless(changed, absent)
            instead = self.constant(np.where(encoder.kinds == "present", -1, 0))
            features = op("Where", self.columns(absent, encoder.source), instead, features)
        return features, self.anywhere(changed), self.anywhere(broken)

    def logits(self, values: str) -> str:
        build, head = self.build, self.build.head
        for number, layer in enumerate(build.record.layers, 1):
            weights, bias = layer.arrays()
            stored = self.constant(weights.T, name=f"layer{number}_weights")
            values = self.op(
                "Gemm", values, stored, self.constant(bias, name=f"layer{number}_bias")
            )
            if layer.activation == "swish":
                values = self.op("Mul", values, self.op("Sigmoid", values))
            elif layer.alpha:
                kind = "Elu" if layer.activation == "elu" else "LeakyRelu"
                values = self.op(kind, values, alpha=float(layer.alpha))
            elif number < len(build.record.layers):
                values = self.op(layer.activation.capitalize(), values)
        if isinstance(head, RiskHead):
            above = self.op("Sub", values, head.tolerance)
            return self.op("Mul", above, self.constant([-1, 1] if head.accept else [1, -1]))
        if build.group > 1:
            shape = self.constant([-1, len(build.output_names), build.group], np.int64)
            return self.op("ReduceMax", self.op("Reshape", values, shape), axes=[2], keepdims=0)
        return values

    def possible(self, never: str, mask_has_default: bool) -> str:
        """Adds the output `forbidden`, and returns [rows, outputs] of those that may be taken."""
        op, rules = self.op, self.formulas.requires
        self.joined(
            [op("Or", never, op("Not", self.term(x))) if x else never for x in rules], "forbidden"
        )
        if not mask_has_default:
            # No cast: Sentis holds flags as integers, and would make 0 of 0.5.
            return op("Not", op("Or", "forbidden", op("Equal", "allowed", 0)))
        self.constant(np.ones((1, len(rules))), name="allowed")
        return op("And", op("Not", "forbidden"), op("Cast", "allowed", to=BOOL))

    def among(self, part: Part, outputs: Sequence[int], when: str) -> str:
        """[rows, the part's outputs]: these ones, where a condition holds."""
        flags = np.isin(range(part.first, part.stop), outputs)
        return self.op("And", when, self.constant(flags, bool))

    def guarded(self, part: Part, allowed: str, never: str) -> tuple[str, str]:
        """As `guards.masked`."""
        pressed, own = self.among(part, (), never), set(range(part.first, part.stop))
        for guard, when in zip(self.build.record.guards, self.formulas.guards, strict=True):
            if own.intersection(guard.pressed):
                pressed = self.op("Or", pressed, self.among(part, guard.pressed, self.term(when)))
            if own.intersection(guard.barred):
                left = self.unless(allowed, self.among(part, guard.barred, self.term(when)))
                if part.kind == "actions":
                    left = self.op("Or", left, self.unless(allowed, self.anywhere(left)))
                allowed = left
        return allowed, self.op("And", pressed, allowed)

    def insisted(self, part: Part, allowed: str, never: str) -> str:
        taken = self.among(part, (), never)
        for rule, when in zip(self.build.record.always, self.formulas.always, strict=True):
            if part.first <= rule.then < part.stop:
                applies = self.op("And", self.among(part, [rule.then], self.term(when)), allowed)
                if part.kind == "actions":
                    applies = self.unless(applies, self.anywhere(taken))
                taken = self.op("Or", taken, applies)
        return taken

    def choose(self, part: Part, net: _Net | None, ruling: Ruling, spare: str) -> _Made:
        """`spare` is what is left to fall back on."""
        build, op, size = self.build, self.op, len(part.names)
        fallback = part.fallback - part.first
        made = self.constant(fallback, np.int64)
        if build.record.guards:
            is_barred = self.unless(self.anywhere(spare), self.columns(spare, [fallback]))
            made = op("Where", is_barred, op("ArgMax", self.number(spare), axis=1), made)
        falls = is_idle = op("Equal", self.total(ruling.given), 0)
        best = op("ArgMax", ruling.given, axis=1)
        if ruling.draws:
            best = self.outcome(ruling.given, size, self.roll(ruling.draws[0]))
        made = op("Where", is_idle, made, best)
        is_made = op("Equal", made, self.constant(range(size), np.int64))
        shares = op("Div", ruling.given, op("Max", self.total(ruling.given), 1))
        scores = op("Where", is_idle, self.number(is_made), shares)
        if net:
            by_net = self.anywhere(ruling.open)
            ranked = op("Where", ruling.open, net.logits, float(np.finfo(np.float32).min))
            last = int(build.risk and build.accept == 0)
            made = op("Where", by_net, op("ArgMax", ranked, axis=1, select_last_index=last), made)
            falls = self.unless(is_idle, by_net)
            scores = op("Where", by_net, net.scores, scores) if build.record.rows else net.scores
        return _Made(made, scores, falls)

    def press(self, net: _Net | None, ruling: Ruling, falls: str) -> _Made:
        op, buttons = self.op, getattr(self.build.head, "buttons", ())
        rolls = self.joined([*map(self.roll, ruling.draws)]) if ruling.draws else 0
        made, scores = op("Less", rolls, ruling.given), op("Div", ruling.given, SIDES)
        if net:
            cuts = self.each(buttons, "cut")
            made = op("Or", made, op("And", ruling.open, op("Greater", net.logits, cuts)))
            has_rows = self.build.record.rows
            scores = op("Where", ruling.open, net.scores, scores) if has_rows else net.scores
        return _Made(made, scores, falls)

    def move(self, part: Part, net: _Net | None, ruling: Ruling, falls: str, broken: str) -> _Made:
        op, record, axes = self.op, self.build.record, getattr(self.build.head, "axes", ())
        made = op(
            "Where", op("Or", ruling.open, self.gave_up), self.each(axes, "rest"), ruling.given
        )
        scores = op("Mul", self.number(ruling.open), 0)
        if net:
            moved = op(
                "Add", op("Mul", net.scores, self.each(axes, "factor")), self.each(axes, "offset")
            )
            made = op("Where", ruling.open, self.clamp(moved, axes), made)
            scores = op("Where", ruling.open, net.scores, 0) if record.rows else net.scores
        for limit in self.formulas.clamps:
            bound, when = self.term(limit.bound), self.unless(self.term(limit.when), broken)
            is_past = op("Greater" if limit.upper else "Less", made, bound)
            made = op(
                "Where", op("And", is_past, self.among(part, [limit.axis], when)), bound, made
            )
        return _Made(self.clamp(made, axes) if record.guards else made, scores, falls)

    def connect(self, mask_has_default: bool) -> None:
        """As `decision.settle`."""
        build, record, op = self.build, self.build.record, self.op
        features, outside, broken = self.encode(self.perceive())
        logits = self.logits(features)
        self.gave_up = outside if record.out_of_range == "fallback" else broken
        never = op("And", broken, self.constant(False, bool))  # It gives a tensor its rows.
        possible = self.possible(never, mask_has_default) if build.masks else ""
        results, insisting = [], []
        for part in build.parts:
            every = self.among(part, range(part.first, part.stop), op("Not", broken))
            own = every if part.kind == "axes" else op("And", every, self.own(possible, part))
            allowed, pressed = self.guarded(part, own, never)
            insisting.append(insisted := self.insisted(part, allowed, never))
            taken = op("Or", insisted, pressed)
            ends = self.anywhere(taken) if part.kind == "actions" else taken
            free = self.unless(allowed, op("Or", ends, self.gave_up))
            sure = op("Mul", self.number(taken), SIDES)
            ruling = Ruling(free, sure, [])
            if record.rows:
                ruling = self.ruling(part, free)
                ruling = ruling._replace(given=op("Add", ruling.given, sure))
            net, falls = None, op("Or", self.gave_up, self.anywhere(ruling.open))
            if part.scoring:
                sums, kind = self.own(logits, part), part.scoring.activation
                net = _Net(sums, sums if kind == "linear" else op(kind.capitalize(), sums))
                falls = self.gave_up
            if part.kind == "actions":
                is_possible = self.columns(own, [part.fallback - part.first])
                results.append(self.choose(part, net, ruling, op("And", allowed, is_possible)))
            elif part.kind == "buttons":
                results.append(self.press(net, ruling, falls))
            else:
                results.append(self.move(part, net, ruling, falls, broken))

        made, scores, fell_back = map(list, zip(*results, strict=True))
        numbers = self.joined([*map(self.number, made)], "results" if build.mixed else "")
        if build.chooses:
            self.flat(made[0], "action")
        elif not build.mixed:
            self.joined(made, build.kind)
        op("Where", broken, 0, self.joined(scores), name="scores")
        self.joined(insisting, "insisted")
        if record.rows:
            self.tell_row()
        if build.memory_count:
            self.note(numbers)
        self.flat(op("Not", reduce(partial(op, "Or"), self.doubts, outside)), "in_range")
        self.flat(reduce(partial(op, "Or"), fell_back), "fell_back")


def model(build: Build, sample: bool, *, mask_has_default: bool) -> bytes:
    built = _Graph(build)
    built.connect(mask_has_default)
    count, wide = len(build.input_names), ["rows", len(build.output_names)]
    result = {
        "actions": ("action", INT64, ["rows"]),
        "buttons": ("buttons", BOOL, wide),
        "axes": ("axes", FLOAT, wide),
        "results": ("results", FLOAT, ["rows", build.result_count]),
    }[build.kind]
    inputs: list[Any] = [("inputs", FLOAT, ["rows", count], "Raw game values; see `input_names`.")]
    outputs: list[Any] = [result, ("scores", FLOAT, wide)]
    if build.masks:
        need = "Optional" if mask_has_default else "Required"
        inputs.append(("allowed", FLOAT, ["masks", wide[1]], f"{need}: 0 rules an output out."))
        outputs.append(("forbidden", BOOL, wide))
    outputs += [("in_range", BOOL, ["rows"]), ("fell_back", BOOL, ["rows"])]
    if build.record.rows:
        outputs.append(("row", INT64, ["rows"], "The line of the table's row that decided, or 0."))
    if build.insists:
        outputs.append(("insisted", BOOL, wide))
    if size := build.memory_count:
        inputs.append(("memory", FLOAT, ["rows", size], "All 0 at first; then `next_memory`."))
        outputs.append(("state", FLOAT, ["rows", len(build.state_names)]))
        outputs.append(("next_memory", FLOAT, ["rows", size]))
    nodes, constants = built.needed_for([name for name, *_ in outputs])
    graph = helper.make_graph(
        nodes,
        build.symbol,
        [helper.make_tensor_value_info(*spec) for spec in inputs],
        [helper.make_tensor_value_info(*spec) for spec in outputs],
        constants,
    )
    drawing = "This brain plays by drawing its choices: take `scores` as their chances. "
    whole = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="npcbrain",
        doc_string=f"{build.record.name}: {build.description}, with its ranges, rules and "
        f"fallback. Feed `inputs` and read `{result[0]}`. "
        f"{drawing if sample else ''}{MARK}, and yours, with no licence or credit.",
    )
    end = count + build.result_count
    about: dict[str, Any] = {
        "input_names": build.input_names,
        f"{build.output_word}_names": build.output_names,
        "categories": {spec.name: spec.values for spec in build.record.inputs if spec.values},
        "sample": sample,
        "self_test": {
            "inputs": [[x if x == x else None for x in row[:count]] for row in build.self_test],
            result[0]: [
                int(row[count]) if build.chooses else row[count:end] for row in build.self_test
            ],
            "scores": [row[end : end + len(build.output_names)] for row in build.self_test],
        },
    }
    if any(build.claims.values()):
        about["proofs"] = build.claims | {"terms": build.proof_terms}
    if build.mixed:
        about |= {
            "result_names": build.result_names,
            "groups": {g.name: g.names for g in build.groups},
        }
    if build.memory_count:
        about["state_names"] = build.state_names
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in about.items()})
    return bytes(whole.SerializeToString())
