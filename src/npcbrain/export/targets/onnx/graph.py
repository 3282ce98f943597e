"""ONNX's graph, by hand: opset 15, with no If, Loop or integer product, for Unity's Sentis."""

from __future__ import annotations

import json
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from npcbrain.brain.encoding import Encoder
from npcbrain.brain.expressions.formulas import Term
from npcbrain.brain.expressions.tree import Node
from npcbrain.brain.heads import ChoiceHead, RiskHead, output_rules
from npcbrain.export import MARK
from npcbrain.export.build import Build

OPSET = 15
IR_VERSION = 8
_FLOAT, _BOOL, _INT64 = TensorProto.FLOAT, TensorProto.BOOL, TensorProto.INT64
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "<": "Less",
    "<=": "LessOrEqual",
    ">": "Greater",
    ">=": "GreaterOrEqual",
    "==": "Equal",
    "and": "And",
    "or": "Or",
}


class _Graph:
    """Builds the nodes. A tensor is known by its name, and holds a row for each character."""

    def __init__(self, build: Build, mask_has_default: bool) -> None:
        self.build, self.mask_has_default = build, mask_has_default
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.parts = {section.name: section.rows for section in build.table.sections}

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32, name: str = "") -> str:
        name = name or f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def part(self, name: str) -> str:
        name_taken = any(constant.name == name.lower() for constant in self.constants)
        return name.lower() if name_taken else self.constant(self.parts[name], name=name.lower())

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def columns(self, tensor: str, indices: ArrayLike) -> str:
        return self.op("Gather", tensor, self.constant(indices, np.int64), axis=1)

    def anywhere(self, flags: str) -> str:
        """[rows, n] → [rows, 1]."""
        most = self.op("ReduceMax", self.op("Cast", flags, to=_FLOAT), axes=[1])
        return self.op("Cast", most, to=_BOOL)

    def flat(self, column: str, name: str) -> None:
        self.op("Squeeze", column, self.constant([1], np.int64), name=name)

    def clamp(self, tensor: str, owner: str) -> str:
        raised = self.op("Max", tensor, self.part(f"{owner}_MIN"))
        return self.op("Min", raised, self.part(f"{owner}_MAX"))

    def encode(self) -> tuple[str, str, str]:
        """The features; then, each [rows, 1], whether a row is out of range, and has NaN."""
        is_nan = self.op("IsNaN", "inputs")
        held = self.clamp(self.op("Where", is_nan, self.part("INPUT_MIN"), "inputs"), "INPUT")
        shifted = self.op("Sub", held, self.part("INPUT_OFFSET"))
        features = self.op("Mul", shifted, self.part("INPUT_FACTOR"))
        if self.build.has_categories:
            encoder = Encoder(self.build.record)
            raw = self.columns("inputs", encoder.source)
            hot = self.op("Cast", self.op("Equal", raw, self.constant(encoder.code)), to=_FLOAT)
            one_hot = self.constant(encoder.one_hot, bool)
            features = self.op("Where", one_hot, hot, self.columns(features, encoder.source))
            is_category = self.constant([bool(x.values) for x in self.build.record.inputs], bool)
            held = self.op("Where", is_category, self.op("Floor", held), held)
        changed = self.op("Not", self.op("Equal", held, "inputs"))
        return features, self.anywhere(changed), self.anywhere(is_nan)

    def logits(self, values: str) -> str:
        build, head = self.build, self.build.head
        for layer in build.layers:
            rows, name = self.parts[f"LAYER{layer.number}"], f"layer{layer.number}"
            weights = self.constant(rows[1:], name=f"{name}_weights")
            values = self.op("Gemm", values, weights, self.constant(rows[0], name=f"{name}_bias"))
            if layer is not build.last:
                values = self.op(layer.activation.capitalize(), values)
        if isinstance(head, RiskHead):
            above = self.op("Sub", values, self.part("TOLERANCE"))
            return self.op("Mul", above, self.constant([-1, 1] if head.accept else [1, -1]))
        if build.group > 1:
            shape = self.constant([-1, len(build.output_names), build.group], np.int64)
            return self.op("ReduceMax", self.op("Reshape", values, shape), axes=[2], keepdims=0)
        return values

    def condition(self, node: Node | Term) -> str:
        if node.index is not None:
            return self.columns("inputs", [node.index])
        if node.value is not None:
            return self.constant(node.value)
        args = [self.condition(arg) for arg in node.args]
        if node.op in ("not", "!="):
            return self.op("Not", self.op("Equal", *args) if node.op == "!=" else args[0])
        return reduce(lambda left, right: self.op(_OPERATORS[node.op], left, right), args)

    def open_outputs(self, has_nan: str) -> str:
        """Adds the output `forbidden`, and returns [rows, outputs] of those that may be taken."""
        never = self.op("And", has_nan, self.constant(False, bool))  # It gives each its rows.
        flags = [never] * len(self.build.output_names)
        for index, rule in enumerate(output_rules(self.build.head)):
            if rule:
                flags[index] = self.op("Or", never, self.op("Not", self.condition(rule.tree)))
        self.op("Concat", *flags, axis=1, name="forbidden")
        if not self.mask_has_default:
            # No cast: Sentis holds flags as integers, and would make 0 of 0.5.
            masked = self.op("Equal", "allowed", self.constant(0))
            return self.op("Not", self.op("Or", "forbidden", masked))
        self.constant(np.ones((1, len(flags))), name="allowed")
        return self.op("And", self.op("Not", "forbidden"), self.op("Cast", "allowed", to=_BOOL))

    def connect(self) -> None:
        build, head = self.build, self.build.head
        features, outside, has_nan = self.encode()
        logits = scores = self.logits(features)
        if build.last.activation != "linear":
            scores = self.op(build.last.activation.capitalize(), logits)
        self.op("Where", has_nan, self.constant(0), scores, name="scores")
        falls = outside if build.record.out_of_range == "fallback" else has_nan
        if isinstance(head, ChoiceHead):
            open_ = self.open_outputs(has_nan)
            falls = self.op("Or", falls, self.op("Not", self.anywhere(open_)))
            ranked = self.op("Where", open_, logits, self.constant(np.finfo(np.float32).min))
            refusal_is_last = int(isinstance(head, RiskHead) and head.accept == 0)
            best = self.op("ArgMax", ranked, axis=1, select_last_index=refusal_is_last)
            self.flat(
                self.op("Where", falls, self.constant(head.fallback, np.int64), best), "action"
            )
        elif build.kind == "buttons":
            open_ = self.op("And", self.open_outputs(has_nan), self.op("Not", falls))
            self.op(
                "And", open_, self.op("Greater", logits, self.part("BUTTON_CUT")), name="buttons"
            )
        else:
            scaled = self.op("Mul", "scores", self.part("AXIS_FACTOR"))
            values = self.clamp(self.op("Add", scaled, self.part("AXIS_OFFSET")), "AXIS")
            self.op("Where", falls, self.part("AXIS_REST"), values, name="axes")
        self.flat(self.op("Not", outside), "in_range")
        self.flat(falls, "fell_back")


def model(build: Build, *, mask_has_default: bool) -> bytes:
    built = _Graph(build, mask_has_default)
    built.connect()
    count, wide = len(build.input_names), ["rows", len(build.output_names)]
    result = {
        "actions": ("action", _INT64, ["rows"]),
        "buttons": ("buttons", _BOOL, wide),
        "axes": ("axes", _FLOAT, wide),
    }[build.kind]
    inputs: list[Any] = [("inputs", _FLOAT, ["rows", count], "Raw game values; see `input_names`.")]
    outputs: list[Any] = [result, ("scores", _FLOAT, wide)]
    if build.masks:
        need = "Optional" if mask_has_default else "Required"
        inputs.append(("allowed", _FLOAT, ["masks", wide[1]], f"{need}: 0 rules an output out."))
        outputs.append(("forbidden", _BOOL, wide))
    outputs += [("in_range", _BOOL, ["rows"]), ("fell_back", _BOOL, ["rows"])]
    graph = helper.make_graph(
        built.nodes,
        build.symbol,
        [helper.make_tensor_value_info(*spec) for spec in inputs],
        [helper.make_tensor_value_info(*spec) for spec in outputs],
        built.constants,
    )
    whole = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="npcbrain",
        doc_string=f"{build.record.name}: {build.description}, with its ranges, rules and "
        f"fallback. Feed `inputs` and read `{result[0]}`. "
        f"{MARK}, and yours, with no licence or credit.",
    )
    end = count + build.result_count
    about = {
        "input_names": build.input_names,
        f"{build.output_word}_names": build.output_names,
        "categories": {spec.name: spec.values for spec in build.record.inputs if spec.values},
        "self_test": {
            "inputs": [row[:count] for row in build.self_test],
            result[0]: [
                int(row[count]) if build.chooses else row[count:end] for row in build.self_test
            ],
            "scores": [row[end:] for row in build.self_test],
        },
    }
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in about.items()})
    return bytes(whole.SerializeToString())
