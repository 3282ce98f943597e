"""ONNX's driver, on onnxruntime."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.fields import Doubles
from npcbrain.export.build import Build
from npcbrain.export.verify.runtime import RunError, Runtime
from npcbrain.export.verify.trial import read_cases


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
        answers.append(_answer(build, session, *cases[:2]))
    np.concatenate(answers).tofile(folder / "out.bin")


def _answer(build: Build, session: Any, states: Doubles, allowed: Doubles) -> Doubles:
    result = "action" if build.chooses else build.kind
    test = json.loads(session.get_modelmeta().custom_metadata_map["self_test"])
    required = {tensor.name for tensor in session.get_inputs()}  # none that has a default
    feed = {"allowed": np.ones_like(allowed[:1], np.float32)} if "allowed" in required else {}
    got = session.run([result, "scores"], feed | {"inputs": np.array(test["inputs"], np.float32)})
    pairs = zip(got, (test[result], test["scores"]), strict=True)
    passed = all(np.allclose(have, wanted, rtol=0.001, atol=0.001) for have, wanted in pairs)

    with np.errstate(over="ignore"):
        feed |= {"inputs": states.astype(np.float32)}
    [plain] = session.run([result], feed)
    if build.kind == "axes":
        varied, scores, *flags = session.run(None, feed)
        rest = [varied, scores, 0 * scores, *flags]
    else:
        rest = session.run(None, feed | {"allowed": allowed.astype(np.float32)})
    return np.concatenate([[passed], np.column_stack([plain, *rest]).ravel()], dtype=np.float64)


RUNTIMES = (
    Runtime("onnxruntime", "onnx", run, module="onnxruntime"),
    Runtime("onnxruntime", "sentis", partial(run, suffix="_sentis"), module="onnxruntime"),
)
