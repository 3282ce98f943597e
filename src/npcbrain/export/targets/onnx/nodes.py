"""Building a graph's nodes. A tensor is known by its name, and holds a row for each character."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

FLOAT, BOOL, INT64 = TensorProto.FLOAT, TensorProto.BOOL, TensorProto.INT64
Operand = str | float  # a tensor, or a constant


class Nodes:
    """The same constant, or the same operation on the same tensors, is made once."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._made: dict[Any, str] = {}

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32, name: str = "") -> str:
        array = np.asarray(value, dtype)
        key = name, array.dtype, array.shape, array.tobytes()
        if key not in self._made:
            self._made[key] = name or f"constant{len(self.constants)}"
            self.constants.append(numpy_helper.from_array(array, self._made[key]))
        return self._made[key]

    def op(self, kind: str, *operands: Operand, name: str = "", **attributes: Any) -> str:
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        key = name, kind, *inputs, repr(attributes)
        if key not in self._made:
            name = self._made[key] = name or f"{kind.lower()}{len(self.nodes)}"
            self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return self._made[key]

    def needed_for(self, outputs: list[str]) -> tuple[list[NodeProto], list[TensorProto]]:
        needed = set(outputs)
        for node in reversed(self.nodes):
            if node.name in needed:
                needed.update(node.input)
        nodes = [node for node in self.nodes if node.name in needed]
        return nodes, [constant for constant in self.constants if constant.name in needed]

    def columns(self, tensor: str, indices: ArrayLike) -> str:
        return self.op("Gather", tensor, self.constant(indices, np.int64), axis=1)

    def joined(self, tensors: list[str], name: str = "") -> str:
        is_whole = len(tensors) == 1 and not name
        return tensors[0] if is_whole else self.op("Concat", *tensors, axis=1, name=name)

    def number(self, flags: str) -> str:
        return self.op("Cast", flags, to=FLOAT)

    def anywhere(self, flags: str) -> str:
        """[rows, n] → [rows, 1]."""
        return self.op("Cast", self.op("ReduceMax", self.number(flags), axes=[1]), to=BOOL)

    def total(self, numbers: str) -> str:
        """[rows, n] → [rows, 1]."""
        return self.op("ReduceSum", numbers, self.constant([1], np.int64))

    def unless(self, flags: str, exceptions: str) -> str:
        return self.op("And", flags, self.op("Not", exceptions))

    def flat(self, column: str, name: str) -> None:
        self.op("Squeeze", column, self.constant([1], np.int64), name=name)
