"""Two types for numba: a bare pointer into a table, and thirty-two doubles as one value.

Numba's own vectoriser is slow on loops this short, and its arrays take twice as long to compile.

`table[i]` is a view of an item, whose fields are read and set by name. `table[i].lanes` is the same
for that item and the next 31 at once, and `table.count` is the number of items.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, imputils, typeconv
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, models, register_model

from npcbrain.prover.kernel.layout import LANES, TABLES, Box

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


class _Lanes(types.Type):
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return typeconv.Conversion.safe if isinstance(other, types.Number) else None


class _View(types.Type):
    def __init__(self, layout: type, wide: bool = False) -> None:
        self.layout, self.wide = layout, wide
        super().__init__(f"View({layout.__name__}, {wide})")

    def field(self, name: str) -> Any:
        if name in ("lanes", "count"):
            return _View(self.layout, wide=True) if name == "lanes" else types.intp
        kind = self.layout.__annotations__[name]
        return Lanes if self.wide else types.intp if kind is int else types.float64

    def address(self, context: Any, builder: Any, view: Any, name: str) -> Any:
        start, count = cgutils.unpack_tuple(builder, view)
        row = count.type([*self.layout.__annotations__].index(name))
        kind = context.get_value_type(self.field(name))
        return builder.bitcast(builder.gep(start, [builder.mul(row, count)]), kind.as_pointer())


Lanes = _Lanes("Lanes")
_MEMBERS = [("start", types.CPointer(types.float64)), ("count", types.intp)]
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))
register_model(_View)(lambda manager, kind: models.StructModel(manager, kind, _MEMBERS))


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _View

    def generic_resolve(self, view: _View, name: str) -> Any:
        return view.field(name)


@imputils.lower_getattr_generic(_View)
def _get(context: Any, builder: Any, kind: _View, view: Any, name: str) -> Any:
    if name in ("lanes", "count"):
        return view if name == "lanes" else builder.extract_value(view, 1)
    return builder.load(kind.address(context, builder, view, name), align=8)


@imputils.lower_setattr_generic(_View)
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    builder.store(values[1], signature.args[0].address(context, builder, values[0], name), align=8)


@templates.infer_global(operator.getitem)
class _Item(templates.AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        if not isinstance(args[0], _View):
            return None
        is_pair = isinstance(args[1], types.BaseTuple)
        return args[0](args[0], types.UniTuple(types.intp, 2) if is_pair else types.intp)


@lower_builtin(operator.getitem, _View, types.Any)
def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, index = values
    start, count = cgutils.unpack_tuple(builder, view)
    if isinstance(index.type, ir.Aggregate):
        row, column = cgutils.unpack_tuple(builder, index)
        index = builder.add(builder.mul(row, count), column)
    return builder.insert_value(view, builder.gep(start, [index]), 0)


@intrinsic
def box_at(_: Any, arrays: Any, number: Any, last: Any, rows: Any) -> Any:
    """Views of that box of each array. One that has a single box serves for all."""
    kind = types.NamedTuple([*map(_View, TABLES), last, rows], Box)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        views = []
        for value in cgutils.unpack_tuple(builder, values[0]):
            array = context.make_array(arrays.dtype)(context, builder, value)
            boxes, fields, count = cgutils.unpack_tuple(builder, array.shape)
            index = builder.mul(builder.urem(values[1], boxes), builder.mul(fields, count))
            start = builder.gep(array.data, [index])
            views.append(cgutils.make_anonymous_struct(builder, [start, count]))
        return context.make_tuple(builder, kind, [*views, *values[2:]])

    return kind(arrays, number, last, rows), generate


@imputils.lower_cast(types.Number, Lanes)
def _splat(context: Any, builder: Any, kind: Any, _: Any, value: Any) -> Any:
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _define(function: Any, count: int, build: Callable[..., Any], result: Any = Lanes) -> None:
    """For lanes, and numbers beside them. `build` emits LLVM instructions."""

    class Typing(templates.AbstractTemplate):
        def generic(self, args: Any, _: Any) -> Any:
            is_ours = Lanes in args or function is splat
            return result(*[Lanes] * count) if is_ours and len(args) == count else None

    templates.infer_global(function)(Typing)
    lower_builtin(function, *[Lanes] * count)(lambda _, builder, __, args: build(builder, *args))


def _llvm(builder: Any, name: str, *args: Any, **options: Any) -> Any:
    """Its result has the type of its first argument."""
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, args, **options)


def splat(number: float) -> Any:
    """In every lane."""


def total(lanes: Any) -> Any:
    """Their sum."""


def if_positive(test: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane."""


def _total(builder: Any, lanes: Any) -> Any:
    return _llvm(builder, "vector.reduce.fadd", ir.DoubleType()(0.0), lanes, fastmath=("reassoc",))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, name)(x, y, flags=("contract",))


_define(splat, 1, lambda b, x: x)
_define(total, 1, _total, types.float64)
_define(if_positive, 3, lambda b, x, y, z: b.select(b.fcmp_ordered(">", x, _DOUBLES(None)), y, z))
_define(abs, 1, lambda b, x: _llvm(b, "fabs", x))
_define(min, 2, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(max, 2, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(operator.add, 2, _arithmetic("fadd"))
_define(operator.iadd, 2, _arithmetic("fadd"))
_define(operator.sub, 2, _arithmetic("fsub"))
_define(operator.mul, 2, _arithmetic("fmul"))
_define(operator.truediv, 2, _arithmetic("fdiv"))
