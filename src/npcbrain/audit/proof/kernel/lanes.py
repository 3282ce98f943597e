"""Two types for the kernel: thirty-two doubles as one value, and an array as a bare pointer.

Numba's own vectoriser is slow on loops this short, and its arrays take twice as long to compile.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from npcbrain.audit.proof.kernel.layout import LANES

# No reference counts and no Python entry point: the caller owns every array.
part: Callable[[Any], Any] = njit(  # type: ignore[call-overload]
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    error_model="numpy",
    _nrt=False,
    no_rewrites=True,
)

# For a part that calls others, which would all be optimised and compiled once more within it.
inlined: Callable[[Any], Any] = njit(inline="always", error_model="numpy")
_DOUBLES, _INT = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


class _LanesType(types.Type):
    pass


Lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


class _TableType(types.Type):
    """A contiguous array. `table[i, j]` is an item, and so is `table[j]` of its first row."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Table({item})")


@register_model(_TableType)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, kind: _TableType) -> None:
        fields = [("start", types.CPointer(kind.item)), ("width", types.intp)]
        super().__init__(manager, kind, fields)  # type: ignore[no-untyped-call]


def _table(_: Any, array: Any, first: Any) -> Any:
    """The whole array, or with three dimensions `array[first]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = context.make_array(array)(context, builder, values[0])
        shape, start = cgutils.unpack_tuple(builder, own.shape), own.data
        if array.ndim == 3:
            start = builder.gep(start, [builder.mul(values[1], builder.mul(*shape[1:]))])
        return cgutils.make_anonymous_struct(builder, [start, shape[-1]])

    return _TableType(array.dtype)(array, types.intp), generate


def _address(builder: Any, table: Any, *indices: Any) -> Any:
    start, width = (builder.extract_value(table, field) for field in range(2))
    if isinstance(indices[0].type, ir.Aggregate):
        indices = tuple(builder.extract_value(indices[0], field) for field in range(2))
    row = builder.mul(indices[0], width) if len(indices) > 1 else width.type(0)
    return builder.gep(start, [builder.add(row, indices[-1])])


def _index(kind: Any) -> Any:
    return types.intp if isinstance(kind, types.Integer) else types.UniTuple(types.intp, 2)


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        return args[0].item(args[0], _index(args[1])) if isinstance(args[0], _TableType) else None


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        is_own = isinstance(args[0], _TableType)
        return types.void(args[0], _index(args[1]), args[0].item) if is_own else None


def _get(_: Any, builder: Any, __: Any, values: Any) -> Any:
    return builder.load(_address(builder, *values))


def _set(_: Any, builder: Any, __: Any, values: Any) -> None:
    builder.store(values[2], _address(builder, *values[:2]))


table: Any = intrinsic(_table)
lower_builtin(operator.getitem, _TableType, types.Any)(_get)
lower_builtin(operator.setitem, _TableType, types.Any, types.Any)(_set)


def _primitive(result: Any, build: Callable[..., Any]) -> Any:
    """For kernels to call. `build` emits LLVM instructions."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *values)

    def typed(*kinds: Any) -> Any:
        return result(*map(types.unliteral, kinds)), generate

    by_count = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        3: lambda _, a, b, c: typed(a, b, c),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
    }
    return intrinsic(by_count[build.__code__.co_argcount - 1])


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments, **options)


def _load(builder: Any, table: Any, row: Any, column: Any) -> Any:
    """Floats become doubles."""
    start = _address(builder, table, row, column)
    kind = ir.VectorType(start.type.pointee, LANES)
    loaded = builder.load(builder.bitcast(start, kind.as_pointer()), align=4)
    return loaded if kind == _DOUBLES else builder.fpext(loaded, _DOUBLES)


def _store(builder: Any, table: Any, row: Any, column: Any, value: Any) -> None:
    place = builder.bitcast(_address(builder, table, row, column), _DOUBLES.as_pointer())
    builder.store(value, place, align=8)


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_DOUBLES, ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, LANES), None))


def _total(builder: Any, x: Any) -> Any:
    zero = ir.DoubleType()(0.0)
    return _call(builder, "vector.reduce.fadd", zero.type, zero, x, fastmath=("reassoc",))


def _if_positive(builder: Any, x: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, _DOUBLES(None)), then, otherwise)


width = _primitive(types.intp, lambda b, x: b.extract_value(x, 1))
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
