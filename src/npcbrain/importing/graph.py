"""Reading an ONNX file, and finding the part of it that decides."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npcbrain.brain.errors import UserError, listing, require_extra, suggestion
from npcbrain.brain.fields import Doubles
from npcbrain.brain.limits import MAX_BRAIN_BYTES, MAX_COLUMNS

onnx: Any = require_extra("onnx", "onnx")
runtime: Any = require_extra("onnxruntime", "onnx")

Array = np.ndarray[Any, Any]
MAX_NODES = 20_000
_DENSE = ("Gemm", "MatMul")
_SHAPES = ("Shape", "Size")
_REFUSED = {
    "a convolution": ("Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "FusedConv"),
    "a recurrent net": ("LSTM", "GRU", "RNN"),
    "a loop, as a recurrent net has": ("Loop", "Scan"),
    "attention": ("Attention", "MultiHeadAttention"),
}
# ML-Agents' outputs, the best first.
_KNOWN = (
    ("deterministic_continuous_actions", "deterministic_discrete_actions"),
    ("continuous_actions", "discrete_actions"),
    ("action", "action:0", "actions"),
)
_NO_POLICY = re.compile(r"(?<!q_)(?<!q)value|critic|^vf|state|recurrent|log_?prob|entropy", re.I)
_STATE = re.compile(r"recurrent_in|state_ins?\b|^(lstm|rnn|gru)_|hidden_state|^[hc]_in$", re.I)
_RLLIB = re.compile(r"(logits_layer|_logits|_hidden_layers\.\d+)\._model\.")  # its weights' names
_NOISE = re.compile(r"epsilon|noise", re.I)
_GAUSSIAN = math.log(math.sqrt(2 * math.pi))  # a term of every normal log-probability
_PICK = re.compile(r"(.+)\[(\d{1,6})(?::(\d{1,6}))?\]")


@dataclass(frozen=True)
class Feed:
    """One of the graph's inputs."""

    name: str
    shape: tuple[int, ...]  # with 1 for a size that is left open
    dtype: Any
    batch: int  # how many rows it takes at once
    role: str  # observation, mask, noise, state or unused

    @property
    def width(self) -> int:
        return math.prod(self.shape) // self.batch

    def filled(self, row: Any) -> Array:
        """With the same `width` values in each of its rows."""
        return np.broadcast_to(row, (self.batch, self.width)).reshape(self.shape)


class Graph:
    """The nodes that the chosen outputs need, with the likeliest value in place of each draw.

    Each of `keys` names all of a game's or a task's controls. The graph may have an output each.
    """

    def __init__(
        self, file: Path, outputs: Sequence[str] = (), keys: Sequence[Sequence[str]] = ()
    ) -> None:
        self.file, self.model = file, _read(file)
        graph = self.model.graph
        self.stored = {tensor.name: tensor for tensor in graph.initializer}
        given = [each for each in graph.input if each.name not in self.stored]
        self.all_outputs = [each.name for each in graph.output]
        self._makers = {name: node for node in graph.node for name in node.output if name}
        self.picks = [self._pick(text) for text in outputs or self._policy_outputs(given, keys)]
        self.outputs = list(dict.fromkeys(name for name, _ in self.picks))

        needed = self._behind(self.outputs, shapes=True)
        nodes = [node for node in graph.node if needed & set(node.output)]
        dense = [name for node in nodes if node.op_type in _DENSE for name in node.input[:2]]
        read, weighed = self._behind(self.outputs), self._behind(dense)
        self._refuse_by_name(nodes, weighed)
        self.feeds = [self._feed(each, read, weighed) for each in given if each.name in needed]
        self.nodes = [new for node in nodes for new in _without_sampling(node)]
        self.stored = {name: tensor for name, tensor in self.stored.items() if name in needed}
        self.observations = self.of_role("observation")
        self.batch = max((feed.batch for feed in self.observations), default=1)
        self.width = sum(feed.width for feed in self.observations)
        if not self.width:
            raise self.refusal(f"{listing(self.outputs)} comes from no dense layer on its inputs")
        if self.width > MAX_COLUMNS:
            raise self.refusal(f"it has {self.width:,} inputs, and the limit is {MAX_COLUMNS:,}")
        drawn = any(node.op_type.startswith("RandomNormal") for node in nodes)
        self.is_gaussian = drawn or bool(self.of_role("noise")) or _has_gaussian(graph)
        self.draws = any(node.op_type == "Multinomial" for node in nodes)
        self.is_rllib = any(_RLLIB.match(name) for name in self.stored)

    def refusal(self, reason: str, fix: str = "") -> UserError:
        return UserError(f"{self.file} cannot be imported: {reason}. {fix}".strip())

    def of_role(self, role: str) -> list[Feed]:
        return [feed for feed in self.feeds if feed.role == role]

    def _has_operator(self, output: str, operator: str) -> bool:
        makers = map(self._makers.get, self._behind([output]))
        return any(node.op_type == operator for node in makers if node)

    def _behind(self, names: Iterable[str], shapes: bool = False) -> set[str]:
        """These tensors and all that they are made from; with `shapes`, also for their shape."""
        found, open_ = set(), list(names)
        while open_:
            if (name := open_.pop()) not in found:
                found.add(name)
                node = self._makers.get(name)
                if node and (shapes or node.op_type not in _SHAPES):
                    open_ += _reads(node)
        return found - {""}

    def _policy_outputs(self, given: Sequence[Any], keys: Sequence[Sequence[str]]) -> list[str]:
        for names in keys:
            if names and set(names) <= set(self.all_outputs):
                return list(names)
        for names in _KNOWN:
            if found := [name for name in names if name in self.all_outputs]:
                # ML-Agents' SAC leaves the tanh out of its deterministic output.
                if found[0] == _KNOWN[0][0] and self._has_operator(_KNOWN[1][0], "Tanh"):
                    found[0] = _KNOWN[1][0]
                return found
        inputs = {each.name for each in given}
        live = [n for n in self.all_outputs if n in self._makers and inputs & self._behind([n])]
        if not live:
            raise self.refusal("none of its outputs depends on an input")
        return [min(live, key=lambda name: bool(_NO_POLICY.search(name)))]

    def _pick(self, text: str) -> tuple[str, slice]:
        """`name`, `name[2]` or `name[2:5]`. It may also be a tensor inside the graph."""
        part = None if text in self._makers else _PICK.fullmatch(text)
        name = part[1] if part else text
        if name not in self._makers:
            raise UserError(
                f"{self.file} has no output {name!r}. {suggestion(name, self.all_outputs)}"
            )
        return name, slice(int(part[2]), int(part[3] or int(part[2]) + 1)) if part else slice(None)

    def _refuse_by_name(self, nodes: Sequence[Any], weighed: set[str]) -> None:
        found = [(w, n) for w, kinds in _REFUSED.items() for n in nodes if n.op_type in kinds]
        found += [
            ("attention", n) for n in nodes if n.op_type == "Softmax" and n.output[0] in weighed
        ]
        if found:
            what, node = found[0]
            raise self.refusal(
                f"it has {what} ({node.op_type}), and a brain has only dense layers",
                "Train it with vector observations, and with no memory or attention.",
            )

    def _feed(self, given: Any, read: set[str], weighed: set[str]) -> Feed:
        name, tensor = given.name, given.type.tensor_type
        if not tensor.elem_type or not tensor.HasField("shape"):
            raise self.refusal(f"its input {name!r} is no tensor of a known shape")
        sizes = [size.dim_value for size in tensor.shape.dim]
        role = "observation" if name in weighed else "noise" if _NOISE.search(name) else "mask"
        role = "unused" if name not in read else "state" if _STATE.search(name) else role
        if role == "mask" and "mask" not in name.lower():
            role = "observation"
        shape = tuple(max(size, 1) for size in sizes)
        if role == "observation" and len(sizes) > 1 and sizes[-1] <= 0:
            raise self.refusal(f"its input {name!r} has no fixed width", "Export it with one.")
        if math.prod(shape) > MAX_COLUMNS**2:
            raise self.refusal(f"its input {name!r} has {math.prod(shape):,} numbers")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        return Feed(name, shape, dtype, shape[0] if len(shape) > 1 else 1, role)

    def fed(self, observation: Array, mask: Array | None = None) -> dict[str, Array]:
        """Each input's tensor for one row of the observations, and of the masks, side by side."""
        rows = {"observation": observation, "mask": mask}
        tensors = {}
        for feed in self.feeds:
            row, own = rows.get(feed.role), np.array(float(feed.role == "mask"))
            if row is not None:
                own, rows[feed.role] = row[: feed.width], row[feed.width :]
            tensors[feed.name] = feed.filled(own).astype(
                object if own.dtype == object else feed.dtype
            )
        return tensors

    def picked(self, tensors: Mapping[str, Array]) -> Array:
        """[columns]: the first row of the chosen outputs, side by side."""
        rows = [(tensors[n].ravel()[: tensors[n].size // self.batch], n, p) for n, p in self.picks]
        for row, name, part in rows:
            if not len(row[part]) or (part.stop or 0) > len(row):
                raise UserError(f"In {self.file}, {name} has {len(row)} columns, counted from 0.")
        return np.concatenate([row[part] for row, _, part in rows])

    def run(self, observations: Doubles, masks: Array | None) -> Doubles:
        """[rows, columns], by onnxruntime."""
        first = self.fed(observations[0])
        session = self.session(self.nodes, first, self.outputs, self.stored.values())
        rows = []
        for row, observation in enumerate(observations):
            given = self.fed(observation, None if masks is None else masks[row])
            made = dict(zip(self.outputs, session.run(None, given), strict=True))
            rows.append(self.picked(made))
        return np.array(rows, np.float64)

    def session(
        self, nodes: Any, given: Mapping[str, Array], outputs: Any, stored: Iterable[Any] = ()
    ) -> Any:
        """Some nodes as a model of their own, which onnxruntime runs as they stand."""
        helper = onnx.helper
        inputs = [helper.make_value_info(name, type_of(array)) for name, array in given.items()]
        ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(nodes, "policy", inputs, ends, stored)
        version = min(max(self.model.ir_version, 4), 10)  # onnx writes newer ones than this reads
        model = helper.make_model(graph, opset_imports=self.model.opset_import, ir_version=version)
        options = runtime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return runtime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


def type_of(array: Array) -> Any:
    helper = onnx.helper
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def attributes(node: Any) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def _reads(node: Any) -> list[str]:
    """Its inputs, and those that the branches of an `If` take from outside."""
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return [*node.input, *(name for each in inner for name in _reads(each))]


def _tensors(nodes: Iterable[Any], stored: Iterable[Any] = ()) -> Iterator[Any]:
    yield from stored
    for attribute in (each for node in nodes for each in node.attribute):
        if attribute.HasField("t"):
            yield attribute.t
        yield from _tensors(attribute.g.node, [*attribute.g.initializer, *attribute.tensors])


def _has_gaussian(graph: Any) -> bool:
    floats = (t for t in _tensors(graph.node, graph.initializer) if t.data_type == t.FLOAT)
    scalars = (onnx.numpy_helper.to_array(t).item() for t in floats if math.prod(t.dims) == 1)
    return any(abs(abs(scalar) - _GAUSSIAN) < 1e-7 for scalar in scalars)


def _without_sampling(node: Any) -> list[Any]:
    """Noise becomes its mean, and a draw of an action becomes the likeliest one."""
    make, given, out = onnx.helper.make_node, attributes(node), node.output[0]
    draft = f"{out} before npcbrain"
    if node.op_type == "Multinomial":
        best = make("ArgMax", node.input, [draft], axis=1, keepdims=1)
        return [best, make("Cast", [draft], [out], to=given.get("dtype", onnx.TensorProto.INT32))]
    if not node.op_type.startswith(("RandomNormal", "RandomUniform")):
        return [node]
    if node.op_type.startswith("RandomNormal"):
        mean = given.get("mean", 0.0)
    else:
        mean = (given.get("low", 0.0) + given.get("high", 1.0)) / 2
    value = onnx.numpy_helper.from_array(np.array([mean], np.float32))
    sizes = onnx.numpy_helper.from_array(np.array(given.get("shape", []), np.int64))
    like = node.input
    shape = make("Shape", like, [draft]) if like else make("Constant", [], [draft], value=sizes)
    return [shape, make("ConstantOfShape", [draft], [out], value=value)]


def _read(file: Path) -> Any:
    too_large = f"{file} is larger than a policy can be ({MAX_BRAIN_BYTES >> 20} MiB)."
    if file.stat().st_size > MAX_BRAIN_BYTES:
        raise UserError(too_large)
    content = file.read_bytes()
    if content.startswith(b"version https://git-lfs"):
        raise UserError(f"{file} is only a pointer of Git LFS. Get the policy with `git lfs pull`.")
    try:
        model = onnx.load_model_from_string(content)
    except Exception:  # Each of protobuf's parsers has errors of its own.
        model = None
    if not (model and model.graph.node and model.graph.output and model.opset_import):
        raise UserError(f"{file} is damaged, or is not an ONNX model. Export the policy again.")
    if model.functions:
        model = require_extra("onnx.inliner", "onnx").inline_local_functions(model)
    if len(model.graph.node) > MAX_NODES:
        raise UserError(f"{file} has more than {MAX_NODES:,} nodes, which is the limit.")
    room = MAX_BRAIN_BYTES
    for tensor in _tensors(model.graph.node, model.graph.initializer):
        if tensor.data_location == tensor.EXTERNAL:
            tensor.raw_data = _external_data(file, tensor, room)
            room -= len(tensor.raw_data)
            if room < 0:
                raise UserError(too_large)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    return model


def _external_data(file: Path, tensor: Any, room: int) -> bytes:
    """Recent exporters keep the weights in a second file. It reads one byte past `room` at most."""
    about, folder = {each.key: each.value for each in tensor.external_data}, file.parent.resolve()
    place = about.get("location", "")
    source = (folder / place).resolve()
    if not source.is_relative_to(folder):
        raise UserError(
            f"{file} takes weights from {place!r}, which lies outside its folder and is not read. "
            "Export the policy again, as one file or with its data beside it."
        )
    if not source.is_file():
        raise UserError(f"{file} keeps its weights in {place!r}. Put that file beside it.")
    with source.open("rb") as stream:
        stream.seek(int(about.get("offset", 0)))
        return bytes(stream.read(min(abs(int(about.get("length", room + 1))), room + 1)))
