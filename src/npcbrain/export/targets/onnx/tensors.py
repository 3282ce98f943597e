"""ONNX's graph as expressions. A tensor holds a row for each character."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

FLOAT, BOOL, INT64 = TensorProto.FLOAT, TensorProto.BOOL, TensorProto.INT64
_serials = count()


def _operator(kind: str) -> Callable[..., Tensor]:
    return lambda *operands: Tensor(kind, *operands)


class Tensor:
    """One operator's result. An operand that is no tensor is a constant: flags, or float32.

    The kinds `input` and `constant` are no operators. They may have a `name`.
    """

    def __init__(self, kind: str, *operands: Any, **attributes: Any) -> None:
        self.kind, self.attributes = kind, attributes
        self.operands = [x if isinstance(x, Tensor) else constant(x) for x in operands]
        self.serial = next(_serials)  # above those of its operands

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("Add", "Sub", "Mul", "Div"))
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, __invert__ = map(_operator, ("And", "Or", "Not"))
    __matmul__, __abs__ = _operator("MatMul"), _operator("Abs")
    equals, is_nan, sign = map(_operator, ("Equal", "IsNaN", "Sign"))

    def columns(self, indices: ArrayLike) -> Tensor:
        return Tensor("Gather", self, whole(indices), axis=1)

    def cast(self, to: int = FLOAT) -> Tensor:
        return Tensor("Cast", self, to=to)

    def clip(self, low: Any, high: Any) -> Tensor:
        return Tensor("Min", Tensor("Max", self, low), high)

    def any(self) -> Tensor:
        """[rows, n] → [rows, 1], as are the next two."""
        return Tensor("ReduceMax", self.cast(), axes=[1]).cast(BOOL)

    def sum(self) -> Tensor:
        return Tensor("ReduceSum", self, whole([1]))

    def argmax(self, last: bool = False) -> Tensor:
        return Tensor("ArgMax", self, axis=1, select_last_index=int(last))

    def flat(self) -> Tensor:
        """[rows, 1] → [rows]."""
        return Tensor("Squeeze", self, whole([1]))


where = _operator("Where")  # Runtimes choose only among numbers, and not among flags.


def constant(value: ArrayLike, name: str = "") -> Tensor:
    array = np.asarray(value)
    return Tensor("constant", name=name, value=array if array.dtype == bool else np.float32(array))


def whole(value: ArrayLike) -> Tensor:
    return Tensor("constant", value=np.asarray(value, np.int64))


def joined(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else Tensor("Concat", *tensors, axis=1)


def listed(outputs: Mapping[str, Tensor]) -> tuple[list[NodeProto], list[TensorProto]]:
    """The nodes and constants that the outputs need. What is written twice is made once."""
    needed, waiting = set(), [*outputs.values()]
    while waiting:
        if (tensor := waiting.pop()) not in needed:
            needed.add(tensor)
            waiting += tensor.operands
    nodes, constants = [], []
    names: dict[Tensor, str] = {}
    made: dict[Any, str] = {}
    for tensor in sorted(needed, key=lambda tensor: tensor.serial):
        kind, attributes = tensor.kind, tensor.attributes
        inputs, value = [names[x] for x in tensor.operands], np.asarray(attributes.get("value", 0))
        key = kind, *inputs, repr(attributes), value.tobytes()
        if key not in made:
            name = made[key] = attributes.get("name") or f"{kind.lower()}{len(made)}"
            if kind == "constant":
                constants.append(numpy_helper.from_array(value, name))
            elif inputs:
                nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        names[tensor] = made[key]
    nodes += [helper.make_node("Identity", [names[x]], [name], name) for name, x in outputs.items()]
    return nodes, constants
