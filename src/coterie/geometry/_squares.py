"""Squared distances between a few rows and a few others, with every running sum in a register.

Summing squared differences is as fast as a matrix product, needs no copy of the rows, loses no precision far from the
origin, and gives a pair the same distance in any company.
"""

from itertools import batched
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from coterie.geometry._lanes import _shuffle, intrinsic

_REGISTER_BYTES = 64  # The widest that there are. A load that straddles a multiple of this takes twice as long.


def aligned_rows(n_rows: int, n_columns: int, dtype: Any) -> np.ndarray:
    """An empty array that starts where loads are fastest."""
    size = np.dtype(dtype).itemsize
    values = np.empty(n_rows * n_columns + _REGISTER_BYTES // size, dtype)
    return values[-values.ctypes.data % _REGISTER_BYTES // size :][: n_rows * n_columns].reshape(n_rows, n_columns)


@intrinsic
def write_squares(typing: Any, first: Any, rows: Any, second: Any, others: Any, out: Any, at: Any) -> Any:
    """Set ``out[i, at + j]`` to the squared distance from ``first[rows[i]]`` to ``second[others[j]]``.

    The lengths of the tuples `rows` and `others` are powers of two. Only for kernels.
    """
    if not (first.layout == second.layout == out.layout == "C" and first.dtype == second.dtype == out.dtype):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(place: int, row: Any, column: Any) -> Any:
            array = context.make_array(signature.args[place])(context, builder, values[place])
            return cgutils.get_item_pointer(context, builder, signature.args[place], array, [row, column])

        def starts(place: int) -> list[Any]:
            indices = zip(cgutils.unpack_tuple(builder, values[place + 1]), signature.args[place + 1], strict=True)
            return [address(place, context.cast(builder, *index, types.intp), cgutils.intp_t(0)) for index in indices]

        features = context.codegen().magic_tuple()[2].split(",")
        register = _REGISTER_BYTES if "+avx512f" in features else 32 if "+avx" in features else 16
        width = builder.extract_value(context.make_array(first)(context, builder, values[0]).shape, 1)
        most_sums = 16 if "+avx512f" in features or "+neon" in features else 8  # Half of the registers.
        squares = _sum_squares(builder, starts(0), starts(2), width, register * 8 // first.dtype.bitwidth, most_sums)
        for row in range(len(rows)):
            part = _shuffle(builder, squares, squares, range(row * len(others), (row + 1) * len(others)))
            target = address(4, cgutils.intp_t(row), context.cast(builder, values[5], at, types.intp))
            builder.store(part, builder.bitcast(target, part.type.as_pointer()), align=1)

    return types.none(first, rows, second, others, out, at), emit


def _sum_squares(builder: Any, rows: list[Any], others: list[Any], width: Any, n_lanes: int, most_sums: int) -> Any:
    """One vector with a lane for each pair: whole registers of columns first, and then the few columns left over."""
    number = rows[0].type.pointee

    def zeros(count: int) -> Any:
        return ir.Constant(ir.VectorType(number, count), None)

    def load(start: Any, column: Any, count: int) -> Any:
        pointer = builder.bitcast(builder.gep(start, [column]), ir.VectorType(number, count).as_pointer())
        return builder.load(pointer, align=1)

    def add_square(total: Any, a: Any, b: Any) -> None:
        step = builder.fsub(a, b)
        square = builder.fmul(step, step, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)

    whole = builder.and_(width, cgutils.intp_t(-n_lanes))
    sums = [[cgutils.alloca_once_value(builder, zeros(n_lanes)) for _ in others] for _ in rows]
    for batch in batched(zip(rows, sums, strict=True), max(most_sums // len(others), 1), strict=False):
        with cgutils.for_range_slice(builder, cgutils.intp_t(0), whole, cgutils.intp_t(n_lanes)) as (column, _):
            theirs = [load(other, column, n_lanes) for other in others]
            for row, totals in batch:
                own = load(row, column, n_lanes)
                for total, other in zip(totals, theirs, strict=True):
                    add_square(total, own, other)
    squares = cgutils.alloca_once_value(builder, _fold(builder, [builder.load(s) for row in sums for s in row]))
    with cgutils.for_range_slice(builder, whole, width, cgutils.intp_t(1)) as (column, _):
        a, b = (_join(builder, [load(start, column, 1) for start in side]) for side in (rows, others))
        pairs = [(i, j) for i in range(len(rows)) for j in range(len(others))]
        add_square(
            squares, _shuffle(builder, a, a, [i for i, _ in pairs]), _shuffle(builder, b, b, [j for _, j in pairs])
        )
    return builder.load(squares)


def _fold(builder: Any, vectors: list[Any]) -> Any:
    """A vector of the totals of the vectors. Each is added up in the same order, however many there are."""
    n_totals = len(vectors)
    while (count := len(vectors) * vectors[0].type.count) > n_totals:
        pairs = zip(vectors[::2], vectors[1::2] or vectors, strict=True)
        span = min(count, 2 * vectors[0].type.count)
        vectors = [builder.fadd(*(_shuffle(builder, *pair, range(odd, span, 2)) for odd in (0, 1))) for pair in pairs]
    return _join(builder, vectors)


def _join(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [_shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return vectors[0]
