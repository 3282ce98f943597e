"""Thirty-two doubles as one value, for numba, whose own vectoriser is slow on loops this short.

Numba's cache does not notice a change to this file: delete `__pycache__` after editing it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
_DOUBLES, _INT = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


class _LanesType(types.Type):
    pass


Lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _primitive(result: Any, build: Callable[..., Any]) -> Any:
    """For kernels to call. `build` emits LLVM instructions, and is given an array as its start."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return build(builder, *given)

    by_count = {
        1: lambda _, a: (result(a), generate),
        2: lambda _, a, b: (result(a, b), generate),
        3: lambda _, a, b, c: (result(a, b, c), generate),
    }
    return intrinsic(by_count[build.__code__.co_argcount - 1])


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments, **options)


def _load(builder: Any, start: Any, index: Any) -> Any:
    """Floats become doubles."""
    kind = ir.VectorType(start.type.pointee, LANES)
    loaded = builder.load(builder.bitcast(builder.gep(start, [index]), kind.as_pointer()), align=4)
    return loaded if kind == _DOUBLES else builder.fpext(loaded, _DOUBLES)


def _store(builder: Any, start: Any, index: Any, value: Any) -> None:
    place = builder.bitcast(builder.gep(start, [index]), _DOUBLES.as_pointer())
    builder.store(value, place, align=8)


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_DOUBLES, ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, LANES), None))


def _total(builder: Any, x: Any) -> Any:
    zero = ir.DoubleType()(0.0)
    return _call(builder, "vector.reduce.fadd", zero.type, zero, x, fastmath=("reassoc",))


def _if_positive(builder: Any, x: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, _DOUBLES(None)), then, otherwise)


load = _primitive(Lanes, _load)
store = _primitive(types.void, _store)
splat = _primitive(Lanes, _splat)
total = _primitive(types.float64, _total)
if_positive = _primitive(Lanes, _if_positive)
size = _primitive(Lanes, lambda b, x: _call(b, "fabs", _DOUBLES, x))
fma = _primitive(Lanes, lambda b, x, y, z: _call(b, "fmuladd", _DOUBLES, x, y, z))
least = _primitive(Lanes, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
most = _primitive(Lanes, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda x, y: Lanes if x == y == Lanes else None)
    lower_builtin(symbol, Lanes, Lanes)(lambda _, b, __, xy: getattr(b, instruction)(*xy))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
