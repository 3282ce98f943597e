"""Running a graph on sums in place of numbers.

onnxruntime also runs each node on a sample. That gives every shape and every constant. It also
moves the sums through slices and the like, by their numbers, however an opset spells those.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from npcbrain.brain.limits import MAX_WEIGHTS
from npcbrain.brain.network import activate
from npcbrain.importing.graph import Array, Graph, attributes, onnx, type_of
from npcbrain.importing.sums import Sum, Units, alone, as_matrix, constant, from_matrix, units_of

_MOST_NUMBERS = 16 * MAX_WEIGHTS  # in one constant, or in one tensor's sums
_MOST_SUMS = 1 << 16  # in one tensor
_RESHAPES = (
    "Identity",
    "Dropout",
    "Cast",
    "CastLike",
    "Reshape",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
)
# Operators that only move values about, and which of their inputs hold those.
_MOVES = {
    **dict.fromkeys(("Slice", "Split", "Gather", "GatherElements", "GatherND"), slice(1)),
    **dict.fromkeys(("Transpose", "Expand", "Tile"), slice(1)),
    "Concat": slice(None),
    "Where": slice(1, None),
}
_LINEAR_REDUCTIONS: dict[str, Any] = {"ReduceSum": np.sum, "ReduceMean": np.mean}


def trace(graph: Graph) -> tuple[Units, list[Sum]]:
    """The columns of the graph's chosen outputs. All actions are allowed."""
    tracer = _Tracer(graph)
    with np.errstate(all="ignore"):
        tracer.run(graph.nodes, graph.stored.values())
    return tracer.units, list(graph.picked({name: tracer.of(name) for name in graph.outputs}))


def _tensor(sums: Sequence[Sum], shape: Any = -1) -> Array:
    return np.array(sums, object).reshape(shape)


def _each(function: Callable[..., Sum], *tensors: Array) -> Array:
    return np.asarray(np.frompyfunc(function, len(tensors), 1)(*tensors), object)


class _Tracer:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.units = graph, Units(graph.width)
        self.samples = graph.fed(np.zeros(graph.width))
        fed = graph.fed(_tensor([alone(column) for column in range(graph.width)]))
        # Only the tensors that depend on the observations.
        self.sums = {name: tensor for name, tensor in fed.items() if tensor.dtype == object}
        for feed in graph.of_role("state"):  # It does no harm unless the decision depends on it.
            self.sums[feed.name] = feed.filled(_tensor([self.units.opaque(feed.name)]))
        opsets = graph.model.opset_import
        self.opset = next((x.version for x in opsets if x.domain in ("", "ai.onnx")), 0)

    def of(self, name: str) -> Array:
        if name not in self.sums:
            self._require_size(self.samples[name].size, _MOST_SUMS)
        return self.sums[name] if name in self.sums else _each(constant, self.samples[name])

    def _require_size(self, size: int, most: int) -> None:
        if size > most:
            raise self.graph.refusal(f"it is far larger than a brain ({MAX_WEIGHTS:,} weights)")

    def run(self, nodes: Sequence[Any], stored: Any) -> None:
        self.samples |= {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
        for node in nodes:
            if node.op_type == "If":
                self._branch(node)
                continue
            made = self._sample(node, {name: self.samples[name] for name in node.input if name})
            self.samples |= made
            if node.op_type in ("Shape", "Size") or not self.sums.keys() & set(node.input):
                continue
            self._require_size(max(sample.size for sample in made.values()), _MOST_SUMS)
            traced = self._traced(node, attributes(node))
            if traced is None:
                operands = (x for name in node.input for x in np.ravel(self.sums.get(name, ())))
                reason = self.units.first_reason(node.op_type, operands)
                traced = [_each(lambda _, r=reason: self.units.opaque(r), x) for x in made.values()]
            for (name, sample), tensor in zip(made.items(), traced, strict=False):
                tensor = tensor.reshape(sample.shape)
                if all(x.is_constant for x in tensor.flat):
                    self.samples[name] = np.asarray(_each(lambda x: x.bias, tensor), sample.dtype)
                else:
                    self.sums[name] = tensor

    def _branch(self, node: Any) -> None:
        """Exporters squeeze a dimension only if it is 1."""
        if node.input[0] in self.sums:
            raise self.graph.refusal("it branches on its inputs (If)")
        branch = attributes(node)["then_branch" if self.samples[node.input[0]] else "else_branch"]
        ends = zip(branch.output, node.output, strict=True)
        passed = [onnx.helper.make_node("Identity", [end.name], [name]) for end, name in ends]
        self.run([*branch.node, *passed], branch.initializer)

    def _sample(self, node: Any, given: dict[str, Array]) -> dict[str, Array]:
        """The node's outputs by name. One that would fill the memory is not run."""
        op, outputs = node.op_type, [name for name in node.output if name]
        if node.domain not in ("", "ai.onnx") or "Sequence" in op:
            raise self.graph.refusal(f"it uses {op}, which is none of a dense net's operators")
        small = {n: onnx.numpy_helper.from_array(x, n) for n, x in given.items() if x.size < 100}
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(op, self.opset),
            node,
            {name: type_of(array) for name, array in given.items()},
            small,
            opset_imports=list(self.graph.model.opset_import),
        )
        for each in types.values():
            sizes = (size.dim_value for size in each.tensor_type.shape.dim)
            self._require_size(math.prod(sizes), _MOST_NUMBERS)
        made = self.graph.session([node], given, outputs).run(None, given)
        return dict(zip(outputs, map(np.asarray, made), strict=True))

    def _traced(self, node: Any, given: dict[str, Any]) -> list[Array] | None:
        """Its outputs, in any shape; None if they are opaque."""
        op, names, units = node.op_type, list(node.input), self.units
        if op in _RESHAPES:
            return [self.of(names[0])]
        if op in _MOVES:
            return self._moved(node, names[_MOVES[op]])
        if op in ("MatMul", "Gemm"):
            return [self._dense(names, given)]
        if function := _elementwise(units, op, given):
            if op == "Clip":  # Before opset 11, its ends are attributes.
                ends = zip(
                    [*names[1:], "", ""], ("min", "max"), (-math.inf, math.inf), strict=False
                )
                rest = [
                    self.of(n) if n else _tensor([constant(given.get(k, d))], ())
                    for n, k, d in ends
                ]
                return [_each(function, self.of(names[0]), *rest)]
            return [_each(function, *map(self.of, names))]
        if self.sums.keys() & set(names[1:]):
            return None
        x, rest = self.sums[names[0]], [self.samples[name] for name in names[1:] if name]
        if op in ("Softmax", "LogSoftmax"):
            axis = given.get("axis", -1 if self.opset >= 13 else 1)
            if self.opset < 13:
                x, axis = x.reshape(math.prod(x.shape[:axis]), -1), 1
            logs = np.apply_along_axis(lambda row: _tensor(units.log_softmax([*row])), axis, x)
            return [_each(lambda y: units.make("exp", y), logs) if op == "Softmax" else logs]
        if op == "ArgMax":
            rows = np.moveaxis(x, given.get("axis", 0), -1)
            return [
                _tensor([units.make("choice", *row) for row in rows.reshape(-1, rows.shape[-1])])
            ]
        if op in (*_LINEAR_REDUCTIONS, "ReduceLogSumExp"):
            axes = list(rest[0].flat if rest else given.get("axes", ()))
            axes = axes or ([] if given.get("noop_with_empty_axes") else list(range(x.ndim)))
            reduction = _LINEAR_REDUCTIONS.get(op, np.sum)
            x = x if op in _LINEAR_REDUCTIONS else _each(lambda y: units.make("exp", y), x)
            made = self._linear(x, lambda m: reduction(m, tuple(a % x.ndim + 1 for a in axes)))
            return [made if op in _LINEAR_REDUCTIONS else _each(units.log, made)]
        if op == "BatchNormalization" and not given.get("training_mode"):
            scale, bias, mean, variance = (y.reshape(-1, *[1] * (x.ndim - 2)) * 1.0 for y in rest)
            factor = scale / np.sqrt(variance.astype(np.float64) + given.get("epsilon", 1e-5))
            return [_each(lambda y, m, f, b: (y - m) * f + b, x, mean, factor, bias)]
        if op == "OneHot" and given.get("axis", -1) in (-1, x.ndim):
            codes, (off, on) = _each(constant, np.arange(int(rest[0].item()))), rest[1].tolist()
            return [
                _each(lambda y, code: units.equals(y, code) * (on - off) + off, x[..., None], codes)
            ]
        return None

    def _moved(self, node: Any, moved: Sequence[str]) -> list[Array] | None:
        if self.sums.keys() & set(node.input) - set(moved):
            return None
        given = {name: self.samples[name] for name in node.input if name}
        pool: list[Sum] = []
        for name in dict.fromkeys(moved):
            tensor = self.of(name)
            given[name] = np.asarray(np.arange(tensor.size).reshape(tensor.shape) + len(pool), "f")
            pool += tensor.flat
        places = self._sample(node, given).values()
        return [_tensor(pool)[each.astype(np.int64).ravel()] for each in places]

    def _dense(self, names: list[str], given: dict[str, Any]) -> Array:
        a, b = (self.sums.get(name, self.samples[name]) for name in names[:2])
        a, b = a.T if given.get("transA") else a, b.T if given.get("transB") else b
        if a.dtype == b.dtype == object:
            raise self.graph.refusal(
                "it multiplies two computed tensors (MatMul), as attention or a hypernetwork does",
                "For a goal signal in ML-Agents, train with `goal_conditioning_type: none`.",
            )
        if object not in (a.dtype, b.dtype):
            made = _each(constant, a @ b)
        else:
            x = a if a.dtype == object else b
            for each in x.flat:
                if (column := self.units.column(each)) is not None:
                    self.units.scales.setdefault(column, (float(each.weights[0]), each.bias))
            if x is a:
                made = self._linear(x, lambda m: m @ b)
            else:
                made = self._linear(x, lambda m: m @ a.T if x.ndim == 1 else a @ m)
        made = _each(lambda y: y * given.get("alpha", 1.0), made)
        if not any(names[2:]):
            return made
        return _each(lambda y, bias: y + bias * given.get("beta", 1.0), made, self.of(names[2]))

    def _linear(self, x: Array, function: Callable[[Array], Array]) -> Array:
        """`function` takes the weights of every unit at once, [units + 1, *x.shape]."""
        units = units_of(x.flat)
        self._require_size(len(units) * x.size, _MOST_NUMBERS)
        weights = np.ascontiguousarray(as_matrix(list(x.flat), units).T)
        made = function(weights.reshape(-1, *x.shape))
        return _tensor(from_matrix(made.reshape(len(made), -1).T, units), made.shape[1:])


def _elementwise(units: Units, op: str, given: dict[str, Any]) -> Callable[..., Sum] | None:
    def unit(kind: Any, x: Sum, *alpha: float) -> Sum:
        if x.is_constant:
            return constant(float(activate(np.array(x.bias), kind, *alpha)))
        return units.make(kind, x, numbers=alpha)

    def two_relus(x: Sum, slope: float) -> Sum:
        return unit("relu", x) - unit("relu", x * -1.0) * slope

    def elu(x: Sum, alpha: float) -> Sum:
        return unit("elu", x, alpha) if alpha > 0 else units.opaque(op)

    def clip(x: Sum, low: Sum, high: Sum) -> Sum:
        fixed = low.is_constant and high.is_constant
        return units.clip(x, low.bias, high.bias) if fixed else units.opaque(op, x, low, high)

    def bounded(x: Sum, y: Sum) -> Sum:
        x, y = (y, x) if x.is_constant else (x, y)
        return clip(x, y, constant(math.inf)) if op == "Max" else clip(x, constant(-math.inf), y)

    def rounded(x: Sum) -> Sum:
        chance = units.only(x, "sigmoid") and (x.weights[0], x.bias) == (1, 0)
        return units.make("above", x - 0.5) if chance else units.opaque(op, x)

    alpha = given.get(
        "alpha", {"LeakyRelu": 0.01, "Selu": 1.6732632, "HardSigmoid": 0.2}.get(op, 1)
    )
    functions: dict[str, Callable[..., Sum]] = {
        "Add": Sum.__add__,
        "Sum": lambda *all_: reduce(Sum.__add__, all_),
        "Sub": Sum.__sub__,
        "Neg": lambda x: x * -1.0,
        "Mul": units.multiply,
        "Div": units.divide,
        "Exp": lambda x: constant(np.exp(x.bias)) if x.is_constant else units.make("exp", x),
        "Log": units.log,
        "Clip": clip,
        "Min": lambda *all_: reduce(bounded, all_),
        "Max": lambda *all_: reduce(bounded, all_),
        "Relu": lambda x: unit("relu", x),
        "Sigmoid": lambda x: unit("sigmoid", x),
        "Tanh": lambda x: unit("sigmoid", x * 2.0) * 2.0 - 1.0,
        "HardSigmoid": lambda x: units.clip(x * alpha + given.get("beta", 0.5), 0, 1),
        "Swish": lambda x: unit("swish", x * alpha) * (1 / alpha),
        "LeakyRelu": lambda x: unit("leaky_relu", x, alpha) if alpha > 0 else two_relus(x, alpha),
        "PRelu": lambda x, a: two_relus(x, a.bias) if a.is_constant else units.opaque(op),
        "Elu": lambda x: elu(x, alpha),
        "Celu": lambda x: elu(x * (1 / alpha), 1.0) * alpha,
        "Selu": lambda x: elu(x, alpha) * given.get("gamma", 1.050701),
        "Equal": units.equals,
        "Greater": lambda x, y: units.make("above", x - y),
        "Less": lambda x, y: units.make("above", y - x),
        "Round": rounded,
    }
    return functions.get(op)
