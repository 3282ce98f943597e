"""Small ONNX graphs for the tests, and onnxruntime's own answers for them."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from npcbrain import Brain
from npcbrain.importing.policy import import_policy
from npcbrain.tasks.task import make_task, parse_yaml

GRAPHS = Path(__file__).with_name("graphs")


class Maker:
    """`g.Relu(x)` adds a node and gives its output's name. An array becomes an initializer."""

    def __init__(self, opset=17, **inputs):
        self.opset, self.inputs = opset, inputs or {"obs": ["batch", 4]}
        self.nodes, self.stored, self.random = [], [], np.random.default_rng(0)

    def __getattr__(self, op):
        def add(*inputs, **attributes):
            names, name = [self._name(x) for x in inputs], f"{op}{len(self.nodes)}"
            self.nodes.append(helper.make_node(op, names, [name], **attributes))
            return name

        return add

    def _name(self, x):
        if isinstance(x, str):
            return x
        x = np.asarray(x)
        x = x.astype("f") if x.dtype.kind == "f" else x
        self.stored.append(numpy_helper.from_array(x, f"stored{len(self.stored)}"))
        return self.stored[-1].name

    def dense(self, x, inputs, units):
        weights = self.random.normal(0, 1.5 / inputs**0.5, (units, inputs))
        return self.Gemm(x, weights, self.random.normal(0, 0.3, units), transB=1)

    def net(self, x="obs", inputs=4, outputs=3):
        return self.dense(self.Relu(self.dense(x, inputs, 6)), 6, outputs)

    def save(self, file, external=None, **outputs):
        named = [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        given = [helper.make_tensor_value_info(n, 1, shape) for n, shape in self.inputs.items()]
        ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes + named, "made", given, ends, self.stored)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        onnx.save(
            model, file, save_as_external_data=bool(external), location=external, size_threshold=0
        )
        return file


def run(file, output, **inputs):
    """The file as it is, one row at a time. An input that it has no use for is left out."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(file, options)
    names, rows = [each.name for each in session.get_inputs()], len(next(iter(inputs.values())))
    feeds = ({n: np.asarray(inputs[n][row], "f")[None] for n in names} for row in range(rows))
    return np.array([session.run([output], feed)[0].ravel() for feed in feeds])


def imported(file, task="", outputs=(), kind=None):
    fields = {"name": "policy"} | (parse_yaml(task, "the task") or {})
    return Brain(import_policy(Path(file), make_task(fields), outputs, kind)[0].record)


def normal(columns, spread=2.0, rows=200):
    return np.random.default_rng(1).normal(0, spread, (rows, columns)).astype("f")
