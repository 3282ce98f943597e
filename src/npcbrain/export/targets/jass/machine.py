"""A simulator of Warcraft III's script machine: 32-bit reals and integers, and an operation count.

It runs many games in step, one per lane of a NumPy array. A mask holds the lanes that a statement
applies to. An integer that overflows is an error here, where the game would wrap it silently.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from npcbrain.brain.expressions.tree import ARITHMETIC, COMPARISONS
from npcbrain.brain.fields import Flags
from npcbrain.export.targets.jass import ARRAY_LIMIT, OPERATION_LIMIT
from npcbrain.export.targets.jass.parser import JassError, Tree, Variable, parse

Value = NDArray[Any]  # one per lane, or one for all
_DTYPES = {"integer": np.int64, "real": np.float32, "boolean": np.bool_, "string": np.object_}
_LITERALS = {int: "integer", float: "real", bool: "boolean", str: "string"}
# The bytecode operations of each kind of node, apart from those below it.
_COSTS = {"literal": 1, "variable": 1, "element": 1, "negate": 1, "not": 1, "and": 2, "or": 2}
_OPERATOR_COST = 3
_FUNCTIONS: dict[str, Any] = {"Pow": np.power, "SquareRoot": np.sqrt, "Atan2": np.arctan2}
_FUNCTIONS |= {"Sin": np.sin, "Cos": np.cos}


@dataclass
class _Frame:
    returns: str
    variables: dict[str, Value] = field(default_factory=dict)
    result: Value | None = None
    left_loop: Flags = field(default_factory=lambda: np.zeros((), bool))


class Machine:
    def __init__(self, source: str, lanes: int) -> None:
        script = parse(source)
        self.functions = script.functions
        self.everyone = np.ones(lanes, bool)
        self.operations = np.zeros(lanes, np.int64)  # of the running thread, or else the latest
        self._cost = 0  # not yet added to them
        self.variables: dict[str, Value] = {}
        self.arrays: dict[str, tuple[str, dict[int, Value]]] = {}
        for variable in script.globals:
            if variable.initial is None:
                self.arrays[variable.name] = variable.type, {}
            else:
                self._declare(variable, self.variables, _Frame("nothing"), self.everyone)

    def call(self, name: str, *arguments: ArrayLike) -> Value:
        """In a fresh thread."""
        kinds = [_DTYPES[parameter.type] for parameter in self.functions[name].parameters]
        values: list[Value] = list(map(np.asarray, arguments, kinds))
        self.operations, self._cost = self.operations * 0, 0
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._invoke(name, values, self.everyone), self.everyone.shape)

    def write(self, array: str, rows: NDArray[Any]) -> None:
        """[lanes, elements]."""
        kind, elements = self.arrays[array]
        elements.update(enumerate(rows.astype(_DTYPES[kind]).T))

    def read(self, array: str, count: int) -> NDArray[Any]:
        columns = (self._element(array, index) for index in range(count))
        return np.column_stack([np.broadcast_to(c, self.everyone.shape) for c in columns])

    def _element(self, array: str, index: int) -> Value:
        if not 0 <= index < ARRAY_LIMIT:
            raise JassError(f"{array}[{index}] is outside the array.")
        kind, elements = self.arrays[array]
        return elements[index] if index in elements else np.zeros((), _DTYPES[kind])

    def _charge(self, mask: Flags) -> None:
        """Called wherever the mask is about to change."""
        self.operations += self._cost * mask
        self._cost = 0
        if self.operations.max() > OPERATION_LIMIT:
            raise JassError(f"The thread died at {OPERATION_LIMIT:,} operations.")

    def _declare(
        self, variable: Variable, into: dict[str, Value], frame: _Frame, mask: Flags
    ) -> None:
        if variable.initial is None:
            raise JassError(f"The simulator has no local arrays, such as {variable.name}.")
        self._cost += 2
        into[variable.name] = _typed(self._value(variable.initial, frame, mask), variable.type)

    def _invoke(self, name: str, arguments: list[Value], mask: Flags) -> Value:
        self._cost += 4 + 2 * len(arguments)
        if name in _FUNCTIONS:
            return np.asarray(_FUNCTIONS[name](*(_typed(value, "real") for value in arguments)))
        if name == "I2R":
            return _typed(arguments[0], "integer").astype(np.float32)
        if name == "R2I":
            return _typed(arguments[0], "real").astype(np.int64)
        if name == "ExecuteFunc":
            self._charge(mask)
            counted, self.operations = self.operations, self.operations * 0
            self._invoke(arguments[0].item(), [], mask)
            self.operations = counted
            return np.zeros(())
        function = self.functions[name]
        frame = _Frame(function.returns)
        for parameter, value in zip(function.parameters, arguments, strict=True):
            frame.variables[parameter.name] = _typed(value, parameter.type)
        for variable in function.locals:
            self._declare(variable, frame.variables, frame, mask)
        self._charge(mask)
        if self._block(function.body, frame, mask).any() and function.returns != "nothing":
            raise JassError(f"{name} ends without a return.")
        return np.zeros(()) if frame.result is None else frame.result

    def _block(self, statements: list[Tree], frame: _Frame, mask: Flags) -> Flags:
        """Returns the lanes that reach its end."""
        for statement in statements:
            if not mask.any():
                break
            mask = self._statement(statement, frame, mask)
        return mask

    def _statement(self, tree: Tree, frame: _Frame, mask: Flags) -> Flags:
        kind = tree[0]
        if kind == "loop":
            outer, frame.left_loop = frame.left_loop, np.zeros_like(mask)
            while mask.any():
                mask = self._block(tree[1], frame, mask)
                self.operations += 2 * mask
            mask, frame.left_loop = frame.left_loop, outer
            return mask
        expression = tree[2] if kind == "set" else tree[1]
        value = np.zeros(()) if expression is None else self._value(expression, frame, mask)
        if kind == "set":
            self._store(tree[1], value, frame, mask)
        self._cost += 2 if kind == "if" else 1
        self._charge(mask)
        if kind == "if":
            holds = _typed(value, "boolean")
            then = self._block(tree[2], frame, mask & holds)
            return then | self._block(tree[3], frame, mask & ~holds)
        if kind == "exitwhen":
            holds = _typed(value, "boolean")
            frame.left_loop = (mask & holds) | frame.left_loop
            return mask & ~holds
        if kind == "return":
            # The game does not turn a returned integer into a real.
            if expression is not None and value.dtype != _DTYPES.get(frame.returns):
                raise JassError(f"A function that returns {frame.returns} returns {value.dtype}.")
            frame.result = value if frame.result is None else np.where(mask, value, frame.result)
            return np.zeros_like(mask)
        return mask

    def _store(self, place: Tree, value: Value, frame: _Frame, mask: Flags) -> None:
        name = place[1]
        if place[0] == "variable":
            scope = frame.variables if name in frame.variables else self.variables
            kind = next(kind for kind, dtype in _DTYPES.items() if dtype == scope[name].dtype)
            scope[name] = _merged(mask, _typed(value, kind), scope[name])
            return
        self._cost += 2
        kind, elements = self.arrays[name]
        for index, lanes in self._indices(place[2], frame, mask):
            elements[index] = _merged(lanes, _typed(value, kind), self._element(name, index))

    def _indices(self, tree: Tree, frame: _Frame, mask: Flags) -> list[tuple[int, Flags]]:
        """Each index that some lane uses, with those lanes."""
        index = _typed(self._value(tree, frame, mask), "integer")
        if index.ndim == 0:
            return [(int(index), mask)]
        return [(at, mask & (index == at)) for at in np.unique(index[mask]).tolist()]

    def _value(self, tree: Tree, frame: _Frame, mask: Flags) -> Value:
        kind, first = tree[:2]
        if kind == "invoke":
            return self._invoke(first, [self._value(arg, frame, mask) for arg in tree[2]], mask)
        self._cost += _COSTS.get(kind, _OPERATOR_COST)
        if kind == "literal":
            return np.asarray(first, _DTYPES[_LITERALS[type(first)]])
        if kind == "variable":
            return (frame.variables if first in frame.variables else self.variables)[first]
        if kind == "element":
            (index, _), *others = self._indices(tree[2], frame, mask)
            value = self._element(first, index)
            for index, lanes in others:
                value = np.where(lanes, self._element(first, index), value)
            return value
        left = self._value(first, frame, mask)
        if kind == "negate":
            return _operate("-", np.zeros((), left.dtype), left, mask)
        if kind == "not":
            return np.asarray(~_typed(left, "boolean"))
        if kind not in ("and", "or"):
            return _operate(kind, left, self._value(tree[2], frame, mask), mask)
        undecided = mask & (_typed(left, "boolean") == (kind == "and"))
        if not undecided.any():
            return left
        self._charge(mask)
        right = _typed(self._value(tree[2], frame, undecided), "boolean")
        self._charge(undecided)
        return np.where(undecided, right, left)


def _typed(value: Value, kind: str) -> Value:
    if kind == "real" and value.dtype == np.int64:
        return value.astype(np.float32)
    if value.dtype != _DTYPES[kind]:
        raise JassError(f"A {value.dtype} stands where a {kind} is needed.")
    return value


def _merged(mask: Flags, new: Value, old: Value) -> Value:
    return new if mask.all() else np.where(mask, new, old)


def _operate(operator: str, left: Value, right: Value, mask: Flags) -> Value:
    whole = left.dtype == right.dtype == np.int64
    if not whole:
        left, right = _typed(left, "real"), _typed(right, "real")
        if operator in ("==", "!="):
            return np.asarray((np.abs(left - right) < 0.001) == (operator == "=="))
    if operator in COMPARISONS:
        return np.asarray(COMPARISONS[operator](left, right))
    if operator != "/":
        result = ARITHMETIC[operator](left, right)
    elif (mask & (right == 0)).any():
        raise JassError("The thread died of a division by zero.")
    else:
        result = np.sign(left * right) * (np.abs(left) // np.abs(right)) if whole else left / right
    if whole and (mask & (np.abs(result) >= 2**31)).any():
        raise JassError("An integer overflowed 32 bits.")
    return np.asarray(result)
