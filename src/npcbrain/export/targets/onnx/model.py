"""The file around the graph: its inputs, its outputs and its metadata."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from onnx import helper

from npcbrain.brain.heads import result_names, sections
from npcbrain.export.build import Build
from npcbrain.export.origin import MARK
from npcbrain.export.self_test import self_test_rows
from npcbrain.export.targets.onnx.graph import Graph
from npcbrain.export.targets.onnx.names import RESULTS
from npcbrain.export.targets.onnx.tensors import BOOL, FLOAT, INT64, Tensor, constant, listed

OPSET = 15
IR_VERSION = 8


def model(build: Build, sample: bool, *, mask_has_default: bool) -> bytes:
    record, head, size = build.record, build.record.head, build.recall.size
    result, wide = RESULTS[head.field], ["rows", len(head.outputs)]
    inputs: list[Any] = [
        ("inputs", FLOAT, ["rows", len(record.inputs)], "Raw game values; see `input_names`.")
    ]
    outputs: list[Any] = [
        (result, INT64, ["rows"])
        if head.exclusive
        else (result, BOOL if result == "buttons" else FLOAT, ["rows", len(result_names(head))]),
        ("scores", FLOAT, wide),
    ]
    if build.masks:
        need = "Optional" if mask_has_default else "Required"
        inputs.append(("allowed", FLOAT, ["masks", wide[1]], f"{need}: 0 rules an output out."))
    if build.forbids:
        outputs.append(("forbidden", BOOL, wide))
    outputs += [("in_range", BOOL, ["rows"]), ("fell_back", BOOL, ["rows"])]
    if record.rows:
        outputs.append(("row", INT64, ["rows"], "The line of the table's row that decided, or 0."))
    if record.always:
        outputs.append(("insisted", BOOL, wide))
    if size:
        inputs.append(("memory", FLOAT, ["rows", size], "All 0 at first; then `next_memory`."))
        outputs.append(("state", FLOAT, ["rows", len(record.state)]))
        outputs.append(("next_memory", FLOAT, ["rows", size]))

    if mask_has_default:
        mask = constant(np.ones((1, len(head.outputs))), "allowed").cast(BOOL)
    else:  # No cast: Sentis holds flags as integers, and would make 0 of 0.5.
        mask = ~Tensor("input", name="allowed").equals(0)
    tensors = Graph(record, mask).outputs
    nodes, constants = listed({name: tensors[name] for name, *_ in outputs})
    taken, given = (
        [helper.make_tensor_value_info(*spec) for spec in end] for end in (inputs, outputs)
    )
    drawing = "This brain plays by drawing its choices: take `scores` as their chances. "
    whole = helper.make_model(
        helper.make_graph(nodes, build.symbol, taken, given, constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="npcbrain",
        doc_string=f"{record.name}: {build.description}, with its ranges, rules and fallback. "
        f"Feed `inputs` and read `{result}`. "
        f"{drawing if sample else ''}{MARK}, and yours, with no licence or credit.",
    )
    about = _metadata(build, result) | {"sample": sample}
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in about.items()})
    return bytes(whole.SerializeToString())


def _metadata(build: Build, result: str) -> dict[str, Any]:
    record, head, rows = build.record, build.record.head, self_test_rows(build.record, None)
    count = len(record.inputs)
    end = count + len(result_names(head))
    about: dict[str, Any] = {
        "input_names": [spec.name for spec in record.inputs],
        f"{build.output_word}_names": head.names,
        "categories": {spec.name: spec.values for spec in record.inputs if spec.values},
        "self_test": {
            "inputs": [[x if x == x else None for x in row[:count]] for row in rows],
            result: [int(row[count]) if head.exclusive else row[count:end] for row in rows],
            "scores": [row[end : end + len(head.outputs)] for row in rows],
        },
    }
    if any(build.claims.values()):
        about["proofs"] = build.claims | {"terms": build.proof_terms}
    if result == "results":
        about["result_names"] = result_names(head)
        about["groups"] = {x.name: x.head.names for x in sections(head) if x.head.exclusive}
    if build.lists:
        about["lists"] = {each.name: each.items.model_dump() for each in build.lists}
    if build.recall.size:
        about["state_names"] = [spec.name for spec in record.state]
    return about
