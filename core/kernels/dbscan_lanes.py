"""Tests on sixteen array entries at once, which answer with one bit for each.

numba vectorises only long loops, and a row of neighbouring cells is short. LLVM turns these vectors into
whatever the CPU has, with the same rounding everywhere. Arrays need LANES spare entries at their end.

Indices in these modules are cast to unsigned types, which spares numba's test for a negative index.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import inlined

LANES = 16
NO_LEAST = 2**32 - 1

_LONG = ir.IntType(64)


def _load(context: Any, builder: Any, kind: Any, values: Any, first: Any) -> Any:
    entries = context.make_array(kind)(context, builder, values)
    if context.enable_boundscheck:
        for index in (first, builder.add(first, _LONG(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, entries.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.load(builder.bitcast(builder.gep(entries.data, [first]), vector.as_pointer()), align=1)


def _repeat(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(None)
    single = builder.insert_element(vector, value, _LONG(0))
    return builder.shuffle_vector(single, vector, ir.VectorType(ir.IntType(32), LANES)(None))


def _bits(builder: Any, answers: Any) -> Any:
    return builder.zext(builder.bitcast(answers, ir.IntType(LANES)), _LONG)


def _comparison(relation: str) -> Callable[..., int]:
    def compare(_: Any, values: Any, first: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            entries = _load(context, builder, values, *arguments[:2])
            return _bits(builder, builder.icmp_signed(relation, entries, _repeat(builder, arguments[2])))

        return types.int64(values, types.int64, values.dtype), emit

    return cast(Any, intrinsic(compare))


def _ball(axes: int) -> Callable[..., int]:
    def within(_: Any, coordinates: Any, first: Any, centre: Any, limit: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            shape = context.make_array(coordinates)(context, builder, arguments[0]).shape
            total = None
            for axis in range(axes):
                offset = builder.add(arguments[1], builder.mul(builder.extract_value(shape, 1), _LONG(axis)))
                entries = _load(context, builder, coordinates, arguments[0], offset)
                step = builder.fsub(entries, _repeat(builder, builder.extract_value(arguments[2], axis)))
                square = builder.fmul(step, step)
                total = square if total is None else builder.fadd(total, square)
            return _bits(builder, builder.fcmp_ordered("<=", total, _repeat(builder, arguments[3])))

        return types.int64(coordinates, types.int64, centre, types.float64), emit

    return cast(Any, intrinsic(within))


def _bit_count(instruction: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def count(_: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, arguments: instruction(builder, arguments[0])

    return cast(Any, intrinsic(count))


def _least(_: Any, values: Any, first: Any, chosen: Any) -> Any:
    """The least int32 in the chosen lanes, read as unsigned. -1 reads as NO_LEAST, like no lane at all."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        entries = _load(context, builder, values, *arguments[:2])
        mask = builder.bitcast(
            builder.trunc(arguments[2], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES)
        )
        kind = ir.FunctionType(ir.IntType(32), [entries.type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.umin.v{LANES}i32")
        return builder.zext(builder.call(reduce, [builder.select(mask, entries, entries.type(-1))]), _LONG)

    return types.int64(values, types.int64, types.int64), emit


least: Callable[..., int] = cast(Any, intrinsic(_least))
below = _comparison("<")  # (integers, first, value)
differs = _comparison("!=")
_in_circle, _in_sphere = _ball(2), _ball(3)
count_bits = _bit_count(lambda builder, word: builder.ctpop(word))
lowest_bit = _bit_count(lambda builder, word: builder.cttz(word, cgutils.true_bit))


@inlined
def first_lanes(count: int) -> int:
    return (1 << min(count, LANES)) - 1


@inlined
def point_at(coordinates: np.ndarray, index: int | np.integer) -> tuple[float, float, float]:
    """`coordinates` has a row for each axis. In 2D the third number is not used."""
    column = np.uint64(index)
    return coordinates[0, column], coordinates[1, column], coordinates[len(coordinates) - 1, column]


@inlined
def near(coordinates: np.ndarray, first: int, centre: tuple[float, float, float], eps_squared: float) -> int:
    """Which of the points from `first` on lie within eps of `centre`."""
    if len(coordinates) == 2:
        return _in_circle(coordinates, first, centre, eps_squared)
    return _in_sphere(coordinates, first, centre, eps_squared)
