"""Sixteen floats as one value, for numba.

The kernels' loops are too short for the automatic vectoriser, whose set-up would cost more than
the work. LLVM turns this type into whatever the processor has: one AVX-512 register, two of AVX2,
or four of NEON.

Numba's cache does not notice a change to this file: delete `__pycache__` after editing it.
"""

import math
import operator
import os
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from npcbrain.kernel_cache import cached

LANES = 16
# Whether the kernels are compiled for registers that hold a whole vector.
WHOLE_REGISTERS = "+avx512f" in os.getenv("NUMBA_CPU_FEATURES", codegen.get_host_cpu_features())
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    pass


Vector = _VectorType("Vector")
Pointer = types.CPointer(types.float32)  # unlike an array, free of reference counting
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))

Build = Callable[..., Any]


def _primitive(result: Any, *arguments: Any) -> Callable[[Build], Any]:
    """Turns a function that emits LLVM instructions into one that kernels can call."""

    def define(build: Build) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return build(builder, *values)

        typed = (result(*arguments), generate)
        by_count = {1: lambda _, a: typed, 2: lambda _, a, b: typed, 3: lambda _, a, b, c: typed}
        return intrinsic(by_count[len(arguments)])

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


def _pointer(_: Any, array: Any) -> Any:
    """The start of a contiguous float32 array, which must outlive the pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return Pointer(array), generate


pointer: Any = intrinsic(_pointer)


@_primitive(Pointer, Pointer, types.int64)
def at(builder: Any, start: Any, offset: Any) -> Any:
    return builder.gep(start, [offset])


@_primitive(Vector, Pointer, types.int64)
def load(builder: Any, start: Any, offset: Any) -> Any:
    place = builder.bitcast(builder.gep(start, [offset]), _FLOATS.as_pointer())
    return builder.load(place, align=4)


@_primitive(types.void, Pointer, types.int64, Vector)
def store(builder: Any, start: Any, offset: Any, value: Any) -> None:
    place = builder.bitcast(builder.gep(start, [offset]), _FLOATS.as_pointer())
    builder.store(value, place, align=4)


@_primitive(types.void, Pointer)
def prefetch(builder: Any, place: Any) -> None:
    hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # to read, keep close, data
    raw = builder.bitcast(place, ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), raw, *hints)


@_primitive(Vector, types.float32)
def splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


@_primitive(Vector, Vector, Vector, Vector)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)


@_primitive(Vector, Vector)
def sqrt(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, value)


@_primitive(types.float32, Vector)
def total(builder: Any, value: Any) -> Any:
    name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
    return _call(builder, name, ir.FloatType(), zero, value, fastmath=("reassoc",))


@_primitive(Vector, Vector, Vector)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", b, a), b, a)


@_primitive(Vector, Vector, Vector)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", b, a), b, a)


@_primitive(Vector, Vector, Vector)
def where_positive(builder: Any, test: Any, value: Any) -> Any:
    """`value` in the lanes where `test` is above 0, and 0 in the others."""
    zeros = _FLOATS([0.0] * LANES)
    return builder.select(builder.fcmp_ordered(">", test, zeros), value, zeros)


@_primitive(Vector, Vector)
def _low_bits_as_exponent(builder: Any, value: Any) -> Any:
    shifted = builder.shl(builder.bitcast(value, _INTS), _INTS([23] * LANES))
    return builder.bitcast(shifted, _FLOATS)


def _define_operator(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: Vector if a == b == Vector else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

# For the parts of a kernel: no Python entry point, no checks for division by zero.
part: Callable[[Build], Any] = njit(  # type: ignore[call-overload]
    no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, error_model="numpy"
)


def kernel(function: Build) -> Any:
    return cached(njit(function, nogil=True, error_model="numpy"))


_LOG2_E = math.log2(math.e)
# 2**f is e**(f ln 2), whose series is within 1.3e-7 for f in ±½ when cut here.
_C1, _C2, _C3, _C4, _C5, _C6 = (math.log(2) ** n / math.factorial(n) for n in range(1, 7))
_ROUNDER = 1.5 * 2**23 + 127  # Adding it rounds to a whole number, with float32's exponent bias.


@part
def _power_of_two(x: Any) -> tuple[Any, Any]:
    """Two factors of 2**x, apart so that the caller can fuse their product with a sum."""
    x = minimum(maximum(x, splat(-60.0)), splat(60.0))
    rounded = x + splat(_ROUNDER)
    f = x - (rounded - splat(_ROUNDER))
    square = f * f
    # In pairs, which do not wait for each other as the terms of Horner's scheme do.
    low = fma(fma(splat(_C3), f, splat(_C2)), square, fma(splat(_C1), f, splat(1.0)))
    high = fma(splat(_C6), square, fma(splat(_C5), f, splat(_C4)))
    return fma(high, square * square, low), _low_bits_as_exponent(rounded)


@part
def exp(x: Any) -> Any:
    fraction, whole = _power_of_two(x * splat(_LOG2_E))
    return fraction * whole


@part
def sigmoid(x: Any) -> Any:
    fraction, whole = _power_of_two(x * splat(-_LOG2_E))
    return splat(1.0) / fma(fraction, whole, splat(1.0))
