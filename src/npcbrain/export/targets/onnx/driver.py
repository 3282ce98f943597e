"""ONNX's driver, on onnxruntime."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles, Indices
from npcbrain.export.build import Build
from npcbrain.export.targets.onnx.names import RESULTS
from npcbrain.export.verify.runtime import RunError, Runtime
from npcbrain.export.verify.trial import begun, in_waves, read_cases

_BATCH = 1024  # A table's graph holds a number for each state and row.


def run(folder: Path, builds: Sequence[Build], suffix: str = "") -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # It warns that the mask, which has a default, is no constant.
    answers = []
    for build, cases in zip(
        builds, read_cases(builds, np.fromfile(folder / "in.bin")), strict=True
    ):
        try:
            session = onnxruntime.InferenceSession(folder / f"{build.symbol}{suffix}.onnx", options)
        except Exception as error:  # Its errors have no narrower common class.
            raise RunError(str(error)) from None
        answers.append(_answer(build, session, cases[0], cases[1], begun(build, cases[3])))
    np.concatenate(answers).tofile(folder / "out.bin")


def _answer(
    build: Build, session: Any, states: Doubles, allowed: Doubles, starts: Doubles
) -> Doubles:
    result, size = RESULTS[build.record.head.field], build.memory_count
    required = {tensor.name for tensor in session.get_inputs()}  # none that has a default
    names = [tensor.name for tensor in session.get_outputs()]

    def decide(inputs: Any, memories: Any, mask: Any = None) -> dict[str, Any]:
        feed = {"inputs": inputs} | ({"memory": memories} if size else {})
        if build.masks and (mask is not None or "allowed" in required):
            feed["allowed"] = np.ones_like(allowed[:1]) if mask is None else mask
        with np.errstate(over="ignore"):
            given = {name: np.array(value, np.float32) for name, value in feed.items()}
        return dict(zip(names, session.run(None, given), strict=True))

    def wave(rows: Indices, memories: Doubles) -> Doubles:
        if len(rows) > _BATCH:
            halves = zip(np.array_split(rows, 2), np.array_split(memories, 2), strict=True)
            return np.vstack([wave(*half) for half in halves])
        plain, made = (decide(states[rows], memories, mask) for mask in (None, allowed[rows]))
        made.setdefault("forbidden", 0 * made["scores"])
        report = ["scores", "forbidden", "in_range", "fell_back", "row", "insisted", "state"]
        columns = [plain[result], made[result], *(made[name] for name in report if name in made)]
        columns += [each["next_memory"] for each in (plain, made) if size]
        return np.column_stack(columns).astype(np.float64)

    test = json.loads(session.get_modelmeta().custom_metadata_map["self_test"])
    memory, passed = np.zeros((1, size)), True
    for row, inputs in enumerate(test["inputs"]):
        got = decide([inputs], memory)
        memory = got.get("next_memory", memory)
        passed &= all(np.allclose(got[x], test[x][row], 0.001, 0.001) for x in (result, "scores"))
    return np.concatenate([[passed], in_waves(starts, wave).ravel()])


RUNTIMES = (
    Runtime("onnxruntime", "onnx", run, module="onnxruntime", has_doubles=False),
    Runtime(
        "onnxruntime",
        "sentis",
        partial(run, suffix="_sentis"),
        module="onnxruntime",
        has_doubles=False,
    ),
)
