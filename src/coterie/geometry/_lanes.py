"""A vector of floats for kernels, which LLVM maps onto whatever SIMD registers the machine has.

Spelling the vectors out keeps the number of columns a run-time value, so nothing is compiled per width of table.
Arithmetic works lane by lane and broadcasts scalars. A comparison gives an integer with one bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from coterie._runtime import inline

WIDE = 32
MEDIUM = 16  # For loops that carry two vectors, which would not both fit in AVX2's registers if they were wide.
NARROW = 8

intrinsic: Any = extending.intrinsic  # Its annotations count the typing context among the arguments of a call.


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks)))


def _vectors(context: Any, builder: Any, kinds: Any, values: Any, width: int) -> list[Any]:
    def broadcast(kind: Any, value: Any) -> Any:
        single = ir.Constant(ir.VectorType(ir.DoubleType(), 1), None)
        single = builder.insert_element(single, context.cast(builder, value, kind, types.float64), cgutils.int32_t(0))
        return _shuffle(builder, single, single, [0] * width)

    return [v if isinstance(kind, Lanes) else broadcast(kind, v) for kind, v in zip(kinds, values, strict=True)]


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _define(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach Numba `function` of two operands, of which at least one is a vector."""

    def typer(first: Any, second: Any) -> Any:
        lanes = _lanes_among(first, second)
        return lanes and (result or lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_vectors(context, builder, signature.args, values, _lanes_among(*signature.args).width))

    type_callable(function)(lambda context: typer)
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *operands)(lower)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(symbol, a, b), ir.IntType(a.type.count))
        return builder.zext(bits, ir.IntType(64))

    return emit


def _call(builder: Any, name: str, vectors: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{kind.count}f64")
    return builder.call(function, vectors, fastmath=flags)


def _extreme(name: str) -> Callable[..., Any]:
    # LLVM would turn a comparison and a choice into a masked store, which stalls the next load. No lane is ever NaN.
    return lambda builder, a, b: _call(builder, name, [a, b], ("nnan", "nsz"))


_smaller, _larger = _extreme("minnum"), _extreme("maxnum")


def minimum(first: Any, second: Any) -> Any:
    """The smaller value in each lane. Only for kernels."""


def maximum(first: Any, second: Any) -> Any:
    """The larger value in each lane. Only for kernels."""


def sqrt(lanes: Any) -> Any:
    """The square root in each lane. Only for kernels."""


def shift_up(below: Any, lanes: Any) -> Any:
    """Move every lane up by one, and fill the first with the last of `below`. Only for kernels."""


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, _comparison("<"), types.int64)
_define(operator.le, _comparison("<="), types.int64)
_define(operator.eq, _comparison("=="), types.int64)
_define(operator.gt, _comparison(">"), types.int64)
_define(minimum, _smaller)
_define(maximum, _larger)
_define(shift_up, lambda builder, a, b: _shuffle(builder, a, b, range(a.type.count - 1, 2 * a.type.count - 1)))


def _define_unary(function: Any, name: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, name, values)

    type_callable(function)(lambda context: lambda lanes: _lanes_among(lanes))
    lower_builtin(function, Lanes)(lower)


_define_unary(abs, "fabs")
_define_unary(sqrt, "sqrt")


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    builder.function.attributes.add("optsize")  # Unrolling loops that are already vectors only slows the compiler.
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    if kind.ndim == 1:
        index = [context.cast(builder, values[1], index_kind, types.intp)]
    else:
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
        index = [context.cast(builder, value, part, types.intp) for value, part in parts]
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], cgutils.intp_t(width - 1))]
        cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer())


def _loader(width: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        """The `width` values from `array[index]` on, as float64."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = builder.load(_address(context, builder, signature, values, width), align=1)
            convert = builder.sitofp if isinstance(array.dtype, types.Integer) else builder.fpext
            return convert(vector, ir.VectorType(ir.DoubleType(), width))

        return (Lanes(width)(array, index), emit) if array.layout == "C" else None

    return load


def _filler(width: int) -> Any:
    @intrinsic
    def fill(typing: Any, value: Any) -> Any:
        """`value` in each of `width` lanes."""
        return Lanes(width)(value), lambda context, builder, _, values: _vectors(
            context, builder, [value], values, width
        )[0]

    return fill


def _reducer(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(typing: Any, lanes: Any) -> Any:
        """Combine the lanes pairwise, always in the same order."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (vector,) = values
            while half := vector.type.count // 2:
                low, high = (_shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
                vector = combine(builder, low, high)
            return builder.extract_element(vector, cgutils.int32_t(0))

        return types.float64(lanes), emit

    return reduce


load, load_medium, load_narrow = _loader(WIDE), _loader(MEDIUM), _loader(NARROW)
fill, fill_medium, fill_narrow = _filler(WIDE), _filler(MEDIUM), _filler(NARROW)
smallest, largest, total = _reducer(_smaller), _reducer(_larger), _reducer(ir.IRBuilder.fadd)


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes to a float64 array, from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes.width), align=1)

    return (types.none(array, index, lanes), emit) if array.layout == "C" and array.dtype == types.float64 else None


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes whose bit is set in `mask`, `otherwise` in the rest."""
    lanes = _lanes_among(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(lanes.width))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes.width))
        return builder.select(flags, *_vectors(context, builder, signature.args[1:], values[1:], lanes.width))

    return lanes(types.int64, chosen, otherwise), emit


@intrinsic
def to_bits(typing: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda context, builder, _, values: builder.bitcast(values[0], ir.IntType(64))


@intrinsic
def from_bits(typing: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, _, values: builder.bitcast(values[0], ir.DoubleType())


@intrinsic
def count_bits(typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a mask that is not zero."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@inline
def first_lanes(count: int) -> int:
    """The mask of the first `count` lanes, or of all if there are fewer."""
    return (1 << (count if count < WIDE else WIDE)) - 1


def aligned_lanes(n_rows: int, value: float) -> np.ndarray:
    """Rows of lanes, all holding `value`, that start on a cache line: a vector that straddles two is twice as slow."""
    room = np.full(n_rows * WIDE + NARROW, value)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + n_rows * WIDE].reshape(n_rows, WIDE)
