"""ONNX's graph, by hand: opset 15, with no If, Loop or integer product, for Unity's Sentis."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from onnx import helper

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.heads import RiskHead
from npcbrain.export import MARK
from npcbrain.export.build import Build, Part
from npcbrain.export.targets.onnx.nodes import BOOL, FLOAT, INT64
from npcbrain.export.targets.onnx.values import Values

OPSET = 15
IR_VERSION = 8


class _Graph(Values):
    def __init__(self, build: Build, mask_has_default: bool) -> None:
        super().__init__(build)
        self.mask_has_default = mask_has_default
        self.parts = {section.name: section.rows for section in build.table.sections}

    def part(self, name: str) -> str:
        return self.constant(self.parts[name], name=name.lower())

    def own(self, tensor: str, part: Part) -> str:
        """A part's columns of [rows, outputs]."""
        return self.columns(tensor, range(part.first, part.stop)) if self.build.mixed else tensor

    def clamp(self, tensor: str, owner: str) -> str:
        raised = self.op("Max", tensor, self.part(f"{owner}_MIN"))
        return self.op("Min", raised, self.part(f"{owner}_MAX"))

    def encode(self, known: str) -> tuple[str, str, str]:
        """The features; then, each [rows, 1], whether a row is out of range, and is broken."""
        op, encoder, specs = self.op, Encoder(self.build.record), self.build.record.values
        is_nan = broken = op("IsNaN", known)
        held = self.clamp(op("Where", is_nan, self.part("INPUT_MIN"), known), "INPUT")
        shifted = op("Sub", held, self.part("INPUT_OFFSET"))
        features = op("Mul", shifted, self.part("INPUT_FACTOR"))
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
        for layer in build.layers:
            rows, name = self.parts[f"LAYER{layer.number}"], f"layer{layer.number}"
            weights = self.constant(rows[1:], name=f"{name}_weights")
            values = self.op("Gemm", values, weights, self.constant(rows[0], name=f"{name}_bias"))
            if layer.activation == "swish":
                values = self.op("Mul", values, self.op("Sigmoid", values))
            elif layer.alpha:
                kind = "Elu" if layer.activation == "elu" else "LeakyRelu"
                values = self.op(kind, values, alpha=layer.alpha)
            elif layer is not build.last:
                values = self.op(layer.activation.capitalize(), values)
        if isinstance(head, RiskHead):
            above = self.op("Sub", values, self.part("TOLERANCE"))
            return self.op("Mul", above, self.constant([-1, 1] if head.accept else [1, -1]))
        if build.group > 1:
            shape = self.constant([-1, len(build.output_names), build.group], np.int64)
            return self.op("ReduceMax", self.op("Reshape", values, shape), axes=[2], keepdims=0)
        return values

    def open_outputs(self, never: str) -> str:
        """Adds the output `forbidden`, and returns [rows, outputs] of those that may be taken."""
        op, rules = self.op, self.formulas.requires
        self.joined(
            [op("Or", never, op("Not", self.term(x))) if x else never for x in rules], "forbidden"
        )
        if not self.mask_has_default:
            # No cast: Sentis holds flags as integers, and would make 0 of 0.5.
            return op("Not", op("Or", "forbidden", op("Equal", "allowed", 0)))
        self.constant(np.ones((1, len(rules))), name="allowed")
        return op("And", op("Not", "forbidden"), op("Cast", "allowed", to=BOOL))

    def insist(self, possible: str, never: str) -> None:
        """Adds the output `insisted`."""
        build, op = self.build, self.op
        taken, settled = (
            [never] * len(build.output_names),
            dict.fromkeys(range(len(build.groups)), never),
        )
        for rule, when in zip(build.record.always, self.formulas.always, strict=True):
            applies = op("And", self.term(when), self.columns(possible, [rule.then]))
            for number, group in enumerate(build.groups):
                if group.first <= rule.then < group.stop:
                    applies = self.unless(applies, settled[number])
                    settled[number] = op("Or", settled[number], applies)
            taken[rule.then] = op("Or", taken[rule.then], applies)
        self.joined(taken, "insisted")

    def choose(self, part: Part, logits: str, open_: str) -> tuple[str, str]:
        """Each [rows, 1]: the action, and whether it is the fallback."""
        build, op = self.build, self.op
        falls = op("Not", self.anywhere(open_))
        ranked = op("Where", open_, logits, float(np.finfo(np.float32).min))
        best = op("ArgMax", ranked, axis=1, select_last_index=int(build.risk and build.accept == 0))
        best = op("Where", falls, self.constant(part.fallback - part.first, np.int64), best)
        if not build.insists:
            return best, falls
        insisted = self.own("insisted", part)
        ruled, first = self.anywhere(insisted), op("ArgMax", self.number(insisted), axis=1)
        return op("Where", ruled, first, best), self.unless(falls, ruled)

    def connect(self) -> None:
        build, op = self.build, self.op
        features, outside, broken = self.encode(self.perceive())
        logits, scores = self.logits(features), []
        for part in build.parts:
            own, activation = self.own(logits, part), part.scoring.activation
            scores.append(own if activation == "linear" else op(activation.capitalize(), own))
        op("Where", broken, 0, self.joined(scores), name="scores")
        gave_up = outside if build.record.out_of_range == "fallback" else broken
        fell_back = never = op("And", broken, self.constant(False, bool))  # It gives each its rows.
        if build.masks:
            allowed = self.open_outputs(never)
            open_ = self.unless(allowed, gave_up)
            if build.insists:
                self.insist(self.unless(allowed, broken), never)
        results = []
        for part in build.parts:
            own, falls = self.own(logits, part), gave_up
            if part.kind == "actions":
                made, falls = self.choose(part, own, self.own(open_, part))
            elif part.kind == "buttons":
                made = op("And", self.own(open_, part), op("Greater", own, self.part("BUTTON_CUT")))
                made = op("Or", made, self.own("insisted", part)) if build.insists else made
            else:
                scaled = op("Mul", self.own("scores", part), self.part("AXIS_FACTOR"))
                moved = self.clamp(op("Add", scaled, self.part("AXIS_OFFSET")), "AXIS")
                made = op("Where", falls, self.part("AXIS_REST"), moved)
            results.append(made)
            fell_back = op("Or", fell_back, falls)
        if build.chooses:
            self.flat(made, "action")
        else:
            self.joined([*map(self.number, results)] if build.mixed else results, build.kind)
        if build.memory_count:
            self.note(self.number(made if build.chooses else build.kind) if self.decided else "")
        for doubt in self.doubts:
            outside = op("Or", outside, doubt)
        self.flat(op("Not", outside), "in_range")
        self.flat(fell_back, "fell_back")


def model(build: Build, *, mask_has_default: bool) -> bytes:
    built = _Graph(build, mask_has_default)
    built.connect()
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
    outputs += [("insisted", BOOL, wide)] * build.insists
    if size := build.memory_count:
        inputs.append(("memory", FLOAT, ["rows", size], "All 0 at first; then `next_memory`."))
        outputs.append(("state", FLOAT, ["rows", len(build.state_names)]))
        outputs.append(("next_memory", FLOAT, ["rows", size]))
    graph = helper.make_graph(
        built.nodes,
        build.symbol,
        [helper.make_tensor_value_info(*spec) for spec in inputs],
        [helper.make_tensor_value_info(*spec) for spec in outputs],
        built.constants,
    )
    drawing = "This brain plays by drawing its choices: take `scores` as their chances. "
    whole = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="npcbrain",
        doc_string=f"{build.record.name}: {build.description}, with its ranges, rules and "
        f"fallback. Feed `inputs` and read `{result[0]}`. "
        f"{drawing if build.record.sample else ''}{MARK}, and yours, with no licence or credit.",
    )
    end = count + build.result_count
    about: dict[str, Any] = {
        "input_names": build.input_names,
        f"{build.output_word}_names": build.output_names,
        "categories": {spec.name: spec.values for spec in build.record.inputs if spec.values},
        "sample": build.record.sample,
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
