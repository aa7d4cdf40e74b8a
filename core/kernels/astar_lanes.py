"""Steps of the grid searches as vector instructions, which numba does not find by itself.

They are written in LLVM's portable vector types. None checks its bounds, even with NUMBA_BOUNDSCHECK.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    lanes = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(builder.gep(data, [index]), lanes.as_pointer())


def _nonzero(builder: Any, lanes: Any) -> Any:
    bits = builder.bitcast(builder.icmp_unsigned("!=", lanes, lanes.type(None)), ir.IntType(lanes.type.count))
    return builder.zext(bits, ir.IntType(64))


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _vector(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(ir.IntType(64), len(values)), ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


@intrinsic
def _raise_three(_typing: Any, values: Any, first: Any, outer: Any, inner: Any, allowed: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, first, outer, inner, allowed = arguments
        lanes = _lanes_at(context, builder, signature.args[0], values, first, 4)
        held, offered = builder.load(lanes, align=8), _vector(builder, [outer, inner, outer, inner])
        may = builder.bitcast(builder.trunc(allowed, ir.IntType(4)), ir.VectorType(ir.IntType(1), 4))
        raised = builder.and_(builder.icmp_signed(">", offered, held), may)
        builder.store(builder.select(raised, offered, held), lanes, align=8)
        return builder.zext(builder.bitcast(raised, ir.IntType(4)), ir.IntType(64))

    return types.int64(values, *[types.int64] * 4), emit


@intrinsic
def _add_eight(_typing: Any, sums: Any, first: Any, table: Any, entry: Any, term: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, first, table, entry, term = arguments
        terms = builder.load(_lanes_at(context, builder, signature.args[2], table, entry, 8), align=8)
        lanes = _lanes_at(context, builder, signature.args[0], sums, first, 8)
        builder.store(builder.add(terms, _vector(builder, [term] * 8)), lanes, align=8)
        return context.get_dummy_value()

    return types.none(sums, types.int64, table, types.int64, types.int64), emit


@intrinsic
def _nonzero_block(_typing: Any, values: Any, centre: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, centre, width = arguments

        def four_from(index: Any, back: int) -> Any:
            first = builder.sub(index, index.type(back))
            return builder.load(_lanes_at(context, builder, signature.args[0], values, first, 4), align=1)

        # The last row's spare lane comes first, so that nothing is read past the array's end.
        above, below = four_from(builder.sub(centre, width), 1), four_from(builder.add(centre, width), 2)
        upper = _shuffle(builder, above, four_from(centre, 1), [*range(8)])
        lower = _shuffle(builder, below, below.type(None), [*range(8)])
        return _nonzero(builder, _shuffle(builder, upper, lower, [0, 1, 2, 4, 5, 6, 9, 10, 11, *[12] * 7]))

    return types.int64(values, types.int64, types.int64), emit


@intrinsic
def _nonzero_word(_typing: Any, values: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _lanes_at(context, builder, signature.args[0], arguments[0], arguments[1], 64)
        return _nonzero(builder, builder.load(lanes, align=1))

    return types.int64(values, types.int64), emit


# raise_three(values, first, outer, inner, allowed): raise values[first : first + 3] to (outer, inner, outer)
# where the three low bits of `allowed` permit, and give the bits of those raised. It touches a fourth value.
raise_three = cast(Callable[[np.ndarray, int, int, int, int], int], _raise_three)
# add_eight(sums, first, table, entry, term): sums[first : first + 8] = table[entry : entry + 8] + term
add_eight = cast(Callable[[np.ndarray, int, np.ndarray, int, int], None], _add_eight)
# nonzero_block(values, centre, width): a bit for each of the 3 × 3 bytes round `centre`, row after row
nonzero_block = cast(Callable[[np.ndarray, int, int], int], _nonzero_block)
# nonzero_word(values, first): a bit for each of the 64 bytes from values.flat[first] on
nonzero_word = cast(Callable[[np.ndarray, int], int], _nonzero_word)
